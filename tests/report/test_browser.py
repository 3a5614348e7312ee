"""The report as a reader meets it, in headless Chromium."""

import base64
import json
import os
import shutil

import numpy as np
import polars as pl
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import untaught as ut

MARKUP = '</script><img src=x onerror="alert(1)"><!--'
BLUE, ORANGE = (0, 114, 178), (230, 159, 0)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1200,1000",
]
COUNT_PIXELS = """
const [color, done] = arguments, canvas = document.querySelector("canvas");
requestAnimationFrame(() => {
  const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  pen.drawImage(canvas, 0, 0);
  const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4)
    count += data[at + 3] > 150 && color.every((part, c) => Math.abs(data[at + c] - part) < 8);
  done(count);
});
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not chromium or not driver:
        stop = pytest.fail if os.environ.get("UNTAUGHT_REQUIRE_BROWSER") else pytest.skip
        stop("The report's browser tests need chromium and chromedriver on PATH.")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def table():
    values = np.random.default_rng(0).normal(size=(2, 400)) + np.repeat([0, 14], [250, 150])
    values[0, [8, 99, 300]] = [-9, -14, 25]
    kinds = [f"{MARKUP} cell"] * 250 + ["plain"] * 150
    a, b = values.round(3)
    return pl.DataFrame({f"{MARKUP} name": a, "b": b, "kind": kinds})


@pytest.fixture(scope="module")
def findings(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "<img src=x onerror=alert(1)>.parquet"
    table.write_parquet(path)
    return ut.explore(path, k=2, ordered=False)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Whatever a test does with it, it may log no error and fetch nothing."""
    browser.get("about:blank")
    browser.get_log("performance")
    opened = set()

    def open_report(findings, **choices):
        address = findings.write(tmp_path / str(len(opened)), **choices).as_uri()
        opened.add(address)
        browser.get(address)
        return browser

    yield open_report
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    }
    assert {url for url in requests if not url.startswith(("data:", "chrome:"))} == opened


@pytest.fixture
def page(show, findings):
    return show(findings)


def one(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return page.execute_script(script, selector)


def centered(page, selector):
    page.execute_script("arguments[0].scrollIntoView({ block: 'center' })", one(page, selector))
    return one(page, selector)


def click(page, selector):
    centered(page, selector).click()


def pixels(page, color):
    return page.execute_async_script(COUNT_PIXELS, color)


def row_in_tip(page, table):
    """The row that the map shows, after a check of its values against the table."""
    assert one(page, ".tip").is_displayed()
    row = int(texts(page, ".tip b")[0].split()[1])
    shown = dict(zip(texts(page, ".tip dt"), texts(page, ".tip dd"), strict=True))
    for name, value in table.row(row - 1, named=True).items():
        assert type(value)(shown[name]) == value
    return row


def test_hovering_shows_the_row_under_the_pointer(page, findings, table):
    canvas = centered(page, "canvas")
    places = findings.rows.select("map_x", "map_y").to_numpy()
    room = np.array([canvas.size["width"], canvas.size["height"]]) - 48
    places = (places - (places.max(0) + places.min(0)) / 2) * min(room / np.ptp(places, axis=0))
    target = places[200].round()
    ActionChains(page, 0).move_to_element_with_offset(canvas, target[0], -target[1]).perform()
    assert np.hypot(*(places[row_in_tip(page, table) - 1] - target)) < 3
    ActionChains(page, 0).move_to_element(one(page, "select")).perform()
    assert not one(page, ".tip").is_displayed()


def test_the_keyboard_walks_from_dot_to_dot(page, findings, table):
    canvas = one(page, "canvas")
    canvas.send_keys(Keys.ARROW_LEFT * 3)
    first = row_in_tip(page, table)
    canvas.send_keys(Keys.ARROW_RIGHT)
    assert findings.rows["map_x"][row_in_tip(page, table) - 1] > findings.rows["map_x"][first - 1]
    canvas.send_keys(Keys.ESCAPE)
    assert not one(page, ".tip").is_displayed()


def test_zoom_and_pan_move_the_dots_and_reset_brings_them_back(page):
    def picture():
        pixels(page, BLUE)
        return page.execute_script("return document.querySelector('canvas').toDataURL()")

    start = picture()
    click(page, '[data-zoom="1.6"]')
    zoomed = picture()
    drag = ActionChains(page, 0).drag_and_drop_by_offset(one(page, "canvas"), 60, 20)
    drag.move_to_element(one(page, "select")).perform()
    assert len({start, zoomed, picture()}) == 3
    click(page, '[data-zoom="0"]')
    assert picture() == start


def test_coloring(page):
    yellow = (220, 213, 28)
    assert pixels(page, yellow) == 0 < pixels(page, BLUE)
    for choice in ("b", "Anomaly score"):
        Select(one(page, "select")).select_by_visible_text(choice)
        assert pixels(page, BLUE) == 0 < pixels(page, yellow)
    Select(one(page, "select")).select_by_visible_text("kind")
    assert texts(page, ".key p") == [f"{MARKUP} cell", "plain"]
    assert pixels(page, yellow) == 0 < pixels(page, ORANGE)


def test_a_group_is_shown_alone(page):
    click(page, '[data-group="1"]')
    assert pixels(page, BLUE) == 0 < pixels(page, ORANGE)
    click(page, '[data-group="1"]')
    assert pixels(page, BLUE) > 0
    click(page, '[data-isolate="0"]')
    assert pixels(page, ORANGE) == 0 < pixels(page, BLUE)


def test_anomalies_sort_and_show_on_the_map(page, table):
    def rows():
        return [int(text) for text in texts(page, "#anomalies td:first-child")]

    found = rows()
    assert {9, 100, 301} <= set(found)
    for backwards in (False, True):
        click(page, "#anomalies th button")
        assert rows() == sorted(found, reverse=backwards)
    click(page, '#anomalies [data-row="100"] button')
    assert row_in_tip(page, table) == 100
    assert f"{MARKUP} name is -14" in one(page, ".tip").text


def test_markup_shows_as_text(page):
    assert one(page, "h1").text == "<img src=x onerror=alert(1)>.parquet"
    assert f"{MARKUP} cell" in one(page, "#groups").text
    assert f"{MARKUP} name" in texts(page, "#columns tbody th")
    assert texts(page, "img") == []


def test_a_phone_needs_no_sideways_scrolling_and_the_page_prints(page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360
    assert base64.b64decode(page.print_page()).startswith(b"%PDF")


def test_every_kind_of_report_draws(show, findings, table):
    places = np.array([0, 1, 2, 20, 21, 23])
    matrix = abs(places[:, None] - places)
    items = ut.explore(matrix, distances=True, k=2)
    applied = [findings.model.findings_for(table[:1]), items.model.findings_for(matrix)]
    for each in (findings, items, *applied):
        for rows in (True, False):
            page = show(each, rows=rows)
            one(page, "canvas").send_keys(Keys.ARROW_LEFT)
            assert pixels(page, BLUE) > 0
            assert one(page, ".tip").is_displayed()
