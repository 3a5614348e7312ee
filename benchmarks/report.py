"""The size of a report on a million rows, and the time to write it and to draw it in Chromium.

The findings come from 5,000 rows, which are then repeated: only the report is measured.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from selenium import webdriver

import untaught as ut
from untaught.report.page import render_page

ROWS, FITTED = 1_000_000, 5_000
DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def page_for(numbers, texts):
    random = np.random.default_rng(0)
    groups = random.integers(6, size=FITTED)
    small = pl.DataFrame(random.normal(size=(6, numbers))[groups] * 4)
    small += pl.DataFrame(random.normal(size=(FITTED, numbers)))
    words = np.array([f"word{index}" for index in range(3000)])
    for index in range(texts):
        cells = [" ".join(each) for each in random.choice(words, (FITTED, 60))]
        small = small.with_columns(pl.Series(f"text_{index}", cells))
    findings = ut.explore(small, k=6)

    rows = np.arange(ROWS) % FITTED
    values = pl.concat([findings.table.values] * (ROWS // FITTED), rechunk=False)
    for index in range(texts):
        name = f"text_{index}"
        values = values.with_columns(
            (pl.int_range(ROWS).cast(pl.String) + pl.col(name).str.head(99)).alias(name)
        )
    start = time.perf_counter()
    page = render_page(findings.summary | {"n_rows": ROWS}, findings.results[rows], values)
    return page, time.perf_counter() - start


def main():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    for flag in [*flags, "--window-size=1200,1000"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as browser, tempfile.TemporaryDirectory() as folder:
        for numbers, texts in ((20, 0), (200, 0), (5, 3)):
            page, seconds = page_for(numbers, texts)
            path = Path(folder, f"{numbers}.html")
            path.write_text(page, encoding="utf-8")
            browser.get(path.as_uri())
            drawn = browser.execute_async_script(DRAWN) / 1000
            dots = browser.find_element("id", "embedded").text.split()[5]
            size = path.stat().st_size / 1e6
            print(
                f"{numbers} numbers, {texts} texts: {dots} dots, {size:.1f} MB, "
                f"written in {seconds:.2f} s, drawn in {drawn:.2f} s"
            )


if __name__ == "__main__":
    main()
