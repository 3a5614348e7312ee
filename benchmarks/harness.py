"""What all benchmarks share: timing, tables, and the choice of parts to run."""

import argparse
import gzip
import subprocess
import time
from pathlib import Path

import numpy as np


def timed(work, seconds=2.0, most=7):
    """The best time of as many runs as fit in `seconds`, and the last result."""
    time.sleep(0.2)  # a peer's idle threads spin for a while
    times = []
    while not times or (len(times) < most and sum(times) + min(times) < seconds):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(ratios))))


def fashion_mnist(part="train-images"):
    """One file of Debian's dataset-fashion-mnist (Zalando Research), a row for each image."""
    listed = subprocess.check_output(["dpkg", "-L", "dataset-fashion-mnist"], text=True).split()
    raw = gzip.decompress(Path(next(path for path in listed if part in path)).read_bytes())
    if "labels" in part:
        return np.frombuffer(raw, np.uint8, offset=8)
    return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784)


def main(*parts):
    """Run the parts named on the command line, or all. Each takes the folder of public data."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(by_name)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    for name in options.parts or by_name:
        print(f"\n## {name}: {by_name[name].__doc__}")
        by_name[name](options.data)
