import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import untaught as ut
from untaught.charts import svg as charts
from untaught.charts.wording import number, percent
from untaught.report.points import map_points

MARKUP = '</script><img src=x onerror="alert(1)">'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def findings():
    column = np.repeat([0.0, 9.0], 30) + np.linspace(0, 1, 60)
    kinds = [f"{MARKUP} cell"] * 30 + ["plain"] * 30
    return ut.explore(pl.DataFrame({f"{MARKUP} name": column, "kind": kinds, "\x1b[2J\nkind": 1}))


def test_users_text_stays_text_and_nothing_is_fetched(findings, tmp_path):
    page = Page(findings.write(tmp_path).read_text(encoding="utf-8"))
    assert f"{MARKUP} cell" in page.text
    assert f"high {MARKUP} name" in page.text
    links = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert links == ["data:,"]
    assert r"\x1b[2J\nkind" in repr(findings)


def test_a_notebook_gets_the_report_in_a_frame(findings, tmp_path):
    [(tag, attributes)] = Page(findings._repr_html_()).tags
    assert tag == "iframe"
    assert attributes["srcdoc"] == findings.write(tmp_path).read_text(encoding="utf-8")


def test_a_million_points_stay_small_and_keep_a_rare_group():
    places = np.random.default_rng(0).normal(size=(2, 1_000_000))
    groups = (np.arange(1_000_000) < 3).astype(int)
    points = map_points(pl.DataFrame({"map_x": places[0], "map_y": places[1], "cluster": groups}))
    assert len(json.dumps(points)) < 400_000
    assert points["group"].count(1) == 3


def test_line_chart_is_valid_svg_with_points_in_proportion():
    chart = charts.line_chart([1, 2, 3], [100, 50, 0], x_label=MARKUP, y_label="y")
    root = ElementTree.fromstring(chart)
    heights = [float(dot.get("cy")) for dot in root.findall("{*}circle")]
    assert heights[0] < heights[1] == (heights[0] + heights[2]) / 2
    assert MARKUP in "".join(root.itertext())


@pytest.mark.parametrize(
    ("value", "step", "text"),
    [
        (0, None, "0"),
        (4201.75, None, "4,202"),
        (-0.012345, None, "-0.0123"),
        (100, None, "100"),
        (2008.034, 0.05, "2,008.034"),
        (1.234e25, None, "1.23e+25"),
    ],
)
def test_numbers(value, step, text):
    assert number(value, step) == text


def test_shares_do_not_round_to_none_or_all():
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
