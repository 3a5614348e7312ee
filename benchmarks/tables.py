"""Reading and encoding tables, beside Polars' own CSV reader."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import header, main, row, timed

import untaught as ut

# Linux keeps ru_maxrss across exec, so the peak is taken from the process's own status.
PEAK = """
import re, sys, untaught as ut
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
work = {work}
before = peak()
work(sys.argv[1])
print(peak() - before)
"""


def customers(rows):
    """Eleven mixed columns: IDs, numbers with gaps, categories, a flag and a date."""
    random = np.random.default_rng(0)

    def category(*levels):
        return pl.Series(levels).gather(random.integers(len(levels), size=rows))

    income = np.where(random.random(rows) < 0.02, np.nan, random.lognormal(10.5, 0.6, rows))
    return pl.DataFrame(
        {
            "id": np.arange(rows) + 1_000_000,
            "account": "C-" + pl.Series(random.permutation(rows)).cast(pl.String),
            "age": random.integers(18, 90, rows),
            "income": pl.Series(income.round(2), nan_to_null=True),
            "spend": random.gamma(2, 300, rows).round(2),
            "visits": random.poisson(6, rows),
            "score": random.normal(size=rows).round(4),
            "region": category("North", "South", "East", "West", "Central"),
            "plan": category("basic", "plus", "family", "business"),
            "active": category("yes", "no"),
            "joined": np.datetime64("2015-01-01") + random.integers(3650, size=rows),
        }
    )


def speed(data):
    """1M rows x 11 mixed columns"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "customers.csv")
        customers(1_000_000).write_csv(path)
        peer, _ = timed(lambda: pl.read_csv(path, try_parse_dates=True))
        header("Step", "Seconds", "x Polars", "Peak memory, x file size")
        row("polars.read_csv(try_parse_dates=True)", peer, 1.0, "")
        steps = {
            "ut.read_table": ut.read_table,
            "ut.TableEncoder().fit_transform": ut.TableEncoder().fit_transform,
        }
        for work, call in steps.items():
            seconds, _ = timed(partial(call, path))
            peak = subprocess.check_output([sys.executable, "-c", PEAK.format(work=work), path])
            row(work, seconds, seconds / peer, int(peak) / path.stat().st_size)


def growth(data):
    """ten times the rows, and ten times the columns"""
    numbers = np.random.default_rng(0).normal(size=(200, 10_000)).round(2)
    wide = [pl.DataFrame(numbers[:, :width]) for width in (1_000, 10_000)]
    header("Rows", "Columns", "Seconds to read", "Seconds to read and encode")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for frame in (customers(100_000), customers(1_000_000), *wide):
            frame.write_csv(path)
            calls = (ut.read_table, ut.TableEncoder().fit_transform)
            row(*frame.shape, *(timed(partial(call, path), seconds=1)[0] for call in calls))


def public(data):
    """files as their publishers saved them"""
    header("File", "Rows", "Columns", "Seconds")
    for path in sorted((data / "tables").iterdir()):
        encoding = "cp1252" if "cp1252" in path.name else None
        seconds, values = timed(partial(ut.read_table, path, encoding=encoding), most=2)
        row(path.name, *values.shape, seconds)


if __name__ == "__main__":
    main(speed, growth, public)
