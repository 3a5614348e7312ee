"""The whole `explore` command, from start-up to the written report."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import header, main, row

# What an analyst writes today. UMAP has its fastest layout, of as many rows as we lay out.
SCRIPT = """
import sys, numpy as np, pandas as pd, umap
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler
frame = pd.read_csv(sys.argv[1])
X = StandardScaler().fit_transform(frame).astype(np.float32)
fits = [KMeans(k, random_state=0).fit(X) for k in range(2, 11)]
frame["cluster"] = max(fits, key=lambda f: silhouette_score(X, f.labels_, sample_size=2000)).labels_
frame["anomaly_score"] = -IsolationForest(n_jobs=-1).fit(X).score_samples(X)
mapper = umap.UMAP(compatibility_layout=False).fit(X[:20_000])
places = [mapper.embedding_, *([mapper.transform(X[20_000:])] if len(X) > 20_000 else [])]
frame[["map_x", "map_y"]] = np.vstack(places)
frame.to_csv(sys.argv[2], index=False)
"""


def run(*arguments, **environment):
    """Seconds and peak gigabytes of a Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def table(folder, count):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 2, (6, 20))[rng.integers(0, 6, count)] + rng.normal(size=(count, 20))
    pl.DataFrame(X.round(4)).write_csv(path := Path(folder, "table.csv"))
    return path


def start_up(data):
    """seconds for --help, and for the demo with and without compiled kernels"""
    with tempfile.TemporaryDirectory() as folder:
        demo = "-m", "untaught", "explore", "--demo", "--quiet", "--out", Path(folder, "out")
        first, *warm = (run(*demo, NUMBA_CACHE_DIR=folder)[0] for _ in range(3))
        header("--help", "Demo, first time", "Demo, warm")
        row(min(run("-m", "untaught", "--help")[0] for _ in range(3)), first, min(warm))


def sizes(data):
    """warm, on a CSV file of 20 columns with six planted groups"""
    header("Rows", "Seconds", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for count, repeats in [(2_000, 2), (100_000, 2), (1_000_000, 1)]:
            job = "-m", "untaught", "explore", table(folder, count), "--out", Path(folder, "out")
            row(f"{count:,}", *min(run(*job, "--quiet") for _ in range(repeats)))


def script(data):
    """seconds for the same job with pandas, scikit-learn and umap-learn"""
    header("Rows", "Script", "untaught", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for count in (2_000, 100_000):
            path, out = table(folder, count), Path(folder, "out")
            ours = run("-m", "untaught", "explore", path, "--quiet", "--out", out)[0]
            theirs = run("-c", SCRIPT, path, Path(folder, "rows.csv"))[0]
            row(f"{count:,}", theirs, ours, theirs / ours)


if __name__ == "__main__":
    main(start_up, sizes, script)
