import numpy as np
import polars as pl
import pytest

import untaught as ut
from untaught.cli.main import main


def log(effect=0.4, epsilon=0.6, rows=6000):
    """The young like <b>, the old like mail, and the logger prefers the opposite."""
    random = np.random.default_rng(0)
    age = random.integers(20, 60, rows)
    usual = age < 40
    mail = usual ^ (random.random(rows) < epsilon / 2)
    return pl.DataFrame(
        {
            "age": age,
            "plan": random.choice(["a", "b", "c"], rows),
            "Offer": np.where(mail, "mail", "<b>"),
            "clicked": np.where(random.random(rows) < 0.2 + effect * (mail != usual), "yes", "no"),
            "propensity": np.where(mail == usual, 1 - epsilon / 2, epsilon / 2),
        }
    )


@pytest.mark.parametrize("dropped", [[], ["propensity"]])
def test_verdicts(dropped):
    summary = ut.bandit(log().drop(dropped)).summary
    assert summary["verdict"] == "better"
    assert summary["value"]["doubly_robust"]["value"] == pytest.approx(0.6, abs=0.05)
    assert summary["value"]["logged"]["value"] == pytest.approx(0.32, abs=0.03)
    assert ut.bandit(log(effect=0).drop(dropped)).summary["verdict"] == "no_difference"
    fixed = ut.bandit(log(epsilon=0).drop(dropped)).summary
    assert "deterministic" in fixed["problem"] and fixed["value"]["doubly_robust"] is None


def test_command_then_apply(tmp_path):
    log().write_csv(tmp_path / "log.csv")
    (tmp_path / "new.csv").write_text("plan,age\na,22\nb,58\n")
    out, new = str(tmp_path / "out"), tmp_path / "new"
    assert main(["bandit", str(tmp_path / "log.csv"), "--out", out]) == 0
    assert "<td>&lt;b&gt;" in (tmp_path / "out/report.html").read_text()
    assert main(["apply", out, str(tmp_path / "new.csv"), "--out", str(new)]) == 0
    assert pl.read_csv(new / "rows.csv")["chosen_action"].to_list() == ["<b>", "mail"]


def test_percentages_read_as_shares():
    typed = log().with_columns(pl.format("{}%", (pl.col("propensity") * 100).round()))
    gains = [ut.bandit(each).summary["value"]["gain"] for each in (typed, log())]
    assert gains[0] == pytest.approx(gains[1])


def test_without_context_one_action_is_chosen():
    findings = ut.bandit(log().filter(pl.col("age") > 40).drop("age", "plan"))
    assert set(findings.rows["chosen_action"]) == {"mail"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"propensity": 0.0}, "Row 1 .* above 0"),
        ({"clicked": pl.lit("maybe")}, "finite number"),
        ({"revenue": 1.0}, "--reward"),
        ({"Offer": pl.lit("one")}, "1 different action"),
    ],
)
def test_bad_logs(change, message):
    with pytest.raises(ut.InputError, match=message):
        ut.bandit(log(rows=50).with_columns(**change))


@pytest.mark.parametrize("names", [("none", "mail"), ("None", "10"), ("NA", "007")])
def test_doing_nothing_is_an_action(names, tmp_path):
    log().with_columns(pl.col("Offer").replace(["<b>", "mail"], names)).write_csv(tmp_path / "log")
    summary = ut.bandit(tmp_path / "log").summary
    assert {each["name"] for each in summary["actions"]} == set(names)
    assert sum(each["logged"] for each in summary["actions"]) == 6000
