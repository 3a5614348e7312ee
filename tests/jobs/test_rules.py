import json

import numpy as np
import polars as pl
import pytest

import untaught as ut
from untaught.cli.main import main
from untaught.jobs.rules import rules
from untaught.jobs.table_rules import table_rules
from untaught.tables.plans import plan_columns
from untaught.tables.read import load_table


def shop(tea="green tea"):
    """Tea always comes with lemon, and half of the lemons with tea."""
    random = np.random.default_rng(0)
    others = [f"thing {at}" for at in range(20)]
    firsts = [[tea, "lemon"], ["lemon"], [], [], [], [], [], []] * 100
    return [first + random.permutation(others)[: 4 - len(first)].tolist() for first in firsts]


def test_from_a_file_to_suggestions_in_both_directions(tmp_path, capsys):
    (tmp_path / "shop.csv").write_text("\n".join(map(",".join, shop())))
    assert main(["rules", str(tmp_path / "shop.csv"), "--out", str(tmp_path / "out")]) == 0
    assert "green tea -> lemon" in capsys.readouterr().out
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["layout"], summary["n_baskets"]) == ("lines", 800)
    found = pl.read_csv(tmp_path / "out/rules.csv").select("if", "then", "count", "lift")
    assert found.rows() == [("green tea", "lemon", 100, 4.0)]

    new = [["Lemon "], ["lemon", "green tea"], [], ["green tea", "new"]]
    assert ut.load(tmp_path / "out").apply(new).rows() == [
        (1, "green tea", ["lemon"], 0.5, 4.0),
        (4, "lemon", ["green tea"], 1.0, 4.0),
    ]
    (tmp_path / "new.txt").write_text("green tea\nthing 1\n")
    paths = [str(tmp_path / name) for name in ("out", "new.txt", "next")]
    assert main(["apply", *paths[:2], "--out", paths[2]]) == 0
    assert pl.read_csv(tmp_path / "next/rows.csv").rows() == [(1, "lemon", "green tea", 1.0, 4.0)]


def test_no_rules_is_a_result(tmp_path):
    findings = rules([basket[2:] for basket in shop()])
    assert "No rules" in findings.write(tmp_path).read_text()
    assert ut.load(tmp_path).findings_for([["thing 1"]]).rows.is_empty()


def test_items_stay_text(tmp_path):
    page = rules(shop("=<b>tea")).write(tmp_path).read_text()
    assert "=&lt;b&gt;tea" in page
    assert "<b>tea" not in page
    assert "'=<b>tea" in (tmp_path / "rules.csv").read_text()


def customers():
    random = np.random.default_rng(0)
    age, town = random.integers(18, 80, 2000), random.integers(6, size=2000)
    student = (age < 38) & (random.random(2000) < 0.8) | (random.random(2000) < 0.05)
    return pl.DataFrame(
        {
            "age": age,
            "born": 2020.5 - age,
            "plan": np.where(student, "student", "full"),
            "town": [f"town {at}" for at in town],
            "land": [f"land {at // 2}" for at in town],
        }
    )


def short_list(frame):
    table = load_table(frame)
    return table_rules(table, plan_columns(table, (), (), {}))


def test_a_table_gets_suggestions_for_its_empty_cells(tmp_path):
    rules(customers().select("age", "plan")).write(tmp_path)
    new = pl.DataFrame({"age": [20, 20], "plan": ["full", None]})
    assert ut.load(tmp_path).apply(new)[:, :2].rows() == [(2, "plan=student")]


def test_explore_leaves_out_restatements_and_repeats():
    (rule,), search, _ = short_list(customers())
    sides = " ".join(rule["if"] + rule["then"])
    assert "plan=student" in sides
    assert "age <" in sides
    assert search["restated"] == [["age", "born"], ["town", "land"]]


@pytest.mark.parametrize("seed", range(5))
def test_explore_finds_no_rules_in_noise(seed):
    noise = np.random.default_rng(seed).normal(size=(1000, 5 + 10 * seed))
    assert short_list(noise)[0] == []


def test_explore_leaves_out_values_that_restate_each_other():
    line, backup = np.random.default_rng(0).integers(3, size=(2, 900))
    backups = np.where(line == 0, "no line", np.where(backup, "on", "off"))
    frame = pl.DataFrame({"line": np.array(["none", "dsl", "fibre"])[line], "backup": backups})
    assert all("backup=no line" not in each["if"] + each["then"] for each in short_list(frame)[0])
