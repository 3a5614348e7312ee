import json
import re
from datetime import date, datetime, time, timedelta
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import untaught as ut
from untaught.charts import svg as charts
from untaught.charts.wording import number, percent
from untaught.cli import apply, explore
from untaught.report.page import render_page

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


def points_in(page):
    return json.loads(re.search(r'<script type="application/json".*?>(.*?)</script>', page)[1])


def rendered(findings, values, results=None, kind="number"):
    """The findings' page, as if they had come from another table."""
    about = {"kind": kind, "used": True, "why": "", "notes": []}
    columns = [{"name": name, **about} for name in values.columns]
    summary = findings.summary | {"n_rows": values.height, "columns": columns}
    return render_page(summary, findings.results if results is None else results, values)


@pytest.mark.parametrize(("numbers", "texts"), [(20, 0), (200, 0), (5, 3), (0, 200)])
def test_a_million_rows_stay_small_and_keep_a_rare_group(findings, numbers, texts):
    count = 1_000_000
    x, y = np.random.default_rng(0).normal(size=(2, count))
    results = pl.DataFrame({"map_x": x, "map_y": y, "cluster": (np.arange(count) >= count - 3) * 1})
    number = pl.Series(x)
    text = pl.select(pl.int_range(count).cast(pl.String) + " <é>" * 30).to_series()
    values = pl.DataFrame(
        {f"c{at}": each for at, each in enumerate([number] * numbers + [text] * texts)}
    )
    page = rendered(findings, values, results)
    points = points_in(page)
    assert len(page.encode()) < 5_000_000
    assert points["group"].count(1) == 3
    assert f"values from {len(points['x']):,} of your 1,000,000 rows" in page
    if numbers:
        assert len(points["columns"]) == numbers + texts
        assert points["columns"][0]["values"] == pytest.approx(x[np.array(points["row"]) - 1])
    else:
        assert f"carry {len(points['columns'])} of the 200 columns" in page


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (date(2024, 2, 29), "2024-02-29"),
        (datetime(2024, 2, 29, 8, 30), "2024-02-29 08:30:00"),
        (time(8, 30), "08:30:00"),
        (timedelta(hours=2), "2:00:00"),
        (True, "true"),
        ([1, 2], "[1, 2]"),
        (1700000000.25, 1700000000.25),
        (2**62 + 1, "4611686018427387905"),
        (float("inf"), None),
        (None, None),
    ],
)
def test_dots_carry_every_type_of_value(findings, value, shown):
    [column] = points_in(rendered(findings, pl.DataFrame({"^a.*$": [value] * 60})))["columns"]
    first = column["values"][0]
    assert (column["levels"][first] if column.get("levels") else first) == shown


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("neighbors", "nearest neighbors"),
        ("som", "self-org"),
        ("elastic", "sheet"),
        ("mds", "scaling"),
    ],
)
def test_the_caption_names_the_map(findings, method, words):
    summary = findings.summary | {"map": {"method": method, "fitted_rows": 50}}
    page = render_page(summary, findings.results, findings.table.values)
    assert words in page
    assert "laid out on 50 rows" in page


def test_distributions_are_the_true_shares():
    frame = pl.DataFrame(
        {
            "level": [0, 1] * 30 + [9, 10] * 10,
            "size": np.repeat([0.0, 50.0], [60, 20]) + np.linspace(0, 1, 80) ** 2,
            "kind": ["a"] * 60 + ["b"] * 20,
        }
    )
    small = ut.explore(frame, k=2, kinds={"level": "number"}).summary["clusters"]["groups"][1]
    [bars] = [trait["histogram"] for trait in small["numbers"] if trait["column"] == "level"]
    assert (bars["low"], bars["high"]) == (0, 10)
    assert bars["shares"] == [0] * 9 + [0.5, 0.5]
    assert bars["overall_shares"] == [0.375, 0.375] + [0] * 7 + [0.125, 0.125]
    assert small["categories"][0]["levels"] == [
        {"value": "b", "share": 1, "overall_share": 0.25},
        {"value": "a", "share": 0, "overall_share": 0.75},
    ]


def test_no_rows_leaves_out_every_value_of_a_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = np.repeat([10.0, 90.0], 200) + np.random.default_rng(0).normal(size=400)
    cells = [f"{size:.5f}" for size in sizes]
    cells[7], cells[9] = "7654321", "unreadable"
    kinds = ["common"] * 200 + ["usual"] * 199 + ["onlyone"]
    lines = [f"person{row:04},{cells[row]},{kinds[row]}" for row in range(400)]
    (tmp_path / "t.csv").write_text("\n".join(["# by Somebody", "id,size,kind", *lines]))

    def report(job, *arguments):
        assert CliRunner().invoke(job.command, arguments, catch_exceptions=False).exit_code == 0
        return (tmp_path / arguments[-1] / "report.html").read_text(encoding="utf-8")

    private = ["person0", "7654321", "7,654,321", "unreadable", "onlyone", "Somebody", cells[0]]
    full = report(explore, "t.csv", "--out", "full")
    assert [word for word in private if word not in full] == []
    for page in (
        report(explore, "t.csv", "--no-rows", "--out", "shared"),
        report(apply, "full", "t.csv", "--no-rows", "--out", "applied"),
    ):
        assert [word for word in private if word in page] == []
        assert "none of your 400 rows" in page
        assert "unusual size" in page


def test_no_rows_does_not_describe_a_tiny_group(tmp_path):
    findings = ut.explore(pl.DataFrame({"pay": [*np.linspace(1, 2, 50) ** 2, 987, 987]}), k=2)
    assert "<b>987</b>" in findings.write(tmp_path).read_text(encoding="utf-8")
    page = findings.write(tmp_path, rows=False).read_text(encoding="utf-8")
    assert ">987<" not in page
    assert "too few rows to describe" in page


def test_no_rows_leaves_out_the_names_of_items(tmp_path):
    places, names = np.array([0, 1, 2, 20, 21, 23]), [f"town{letter}" for letter in "abcdef"]
    matrix = pl.DataFrame(abs(places[:, None] - places), names).insert_column(
        0, pl.Series("n", names)
    )
    findings = ut.explore(matrix, distances=True, method="hierarchy", k=2)
    assert "towna" in findings.write(tmp_path).read_text(encoding="utf-8")
    assert "town" not in findings.write(tmp_path, rows=False).read_text(encoding="utf-8")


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
