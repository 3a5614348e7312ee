"""What a new user does at the command line, from start to end."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import untaught as ut
from untaught.cli.main import main
from untaught.jobs.explore import DEMO_TABLE


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DEMO_TABLE, "birds.csv")


def test_the_demo_keeps_the_species_apart():
    command = [sys.executable, "-m", "untaught", "explore", "--demo"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    report = Path(done.stdout.splitlines()[-1].removeprefix("Report: "))
    names = {file.name for file in report.parent.glob("[!.]*")}
    assert names == {"report.html", "rows.csv", "summary.json", "model.untaught"}
    rows = pl.read_csv(report.parent / "rows.csv")
    commonest = pl.col("species").mode().first().over("cluster")
    assert rows.select((pl.col("species") == commonest).mean()).item() > 0.98
    assert rows["cluster"].max() < 6  # three species, of two sexes


def test_rows_come_back_as_typed_and_json_is_the_summary(capsys):
    assert main(["explore", "birds.csv", "--k", "3", "--out", "out", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary == json.loads(Path("out/summary.json").read_text())
    assert (summary["n_rows"], summary["clusters"]["k"]) == (344, 3)
    written, typed = (Path(name).read_text().splitlines() for name in ("out/rows.csv", "birds.csv"))
    assert written[0] == f"{typed[0]},cluster,anomaly_score,is_anomaly,anomaly_reason,map_x,map_y"
    assert all(line.startswith(f"{row},") for line, row in zip(written, typed, strict=True))


def test_apply_repeats_the_labels_on_a_reordered_parquet_file():
    assert main(["explore", "birds.csv", "--out", "out"]) == 0
    birds = pl.read_csv("birds.csv", null_values="NA")
    birds.select(*reversed(birds.columns), note=pl.lit("hi")).tail(150).write_parquet("new.parquet")
    assert main(["apply", "out/model.untaught", "new.parquet"]) == 0
    results = ["cluster", "map_x", "map_y"]
    applied = pl.read_csv("untaught-apply-new/rows.csv", columns=results)
    assert applied.equals(pl.read_csv("out/rows.csv", columns=results).tail(150))


def test_a_second_run_gets_its_own_folder(capsys):
    for _ in range(2):
        assert main(["explore", "birds.csv", "--quiet"]) == 0
    assert capsys.readouterr().out == ""
    folders = sorted(path.parent.name for path in Path().glob("*/report.html"))
    assert folders == ["untaught-explore-birds", "untaught-explore-birds-2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explore", "either a FILE or --demo"),
        ("explore birds.csv --demo", "either a FILE or --demo"),
        ("explore absent.csv --out out", "absent.csv"),
        ("explore birds.csv --k 999 --out out", "distinct rows"),
        ("explore out/rows.csv --out out", "its own input"),
        ("apply out birds.csv --out out", "its own input"),
        ("apply birds.csv birds.csv", "not an untaught model"),
        ("apply kmeans.untaught birds.csv", "holds a KMeans"),
        ("apply out narrow.csv", "bill_depth_mm"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(arguments, message, capsys):
    ut.explore("birds.csv").write("out")
    ut.KMeans(1).fit([[0.0], [1.0]]).save("kmeans.untaught")
    Path("narrow.csv").write_text("bill_length_mm\n40\n")

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    assert main(arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert snapshot() == before
