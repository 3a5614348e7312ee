import json
import sys
from pathlib import Path

import pytest

from untaught.cli.main import main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def run(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_train_resume_and_apply(capsys):
    summary = run(capsys, "agent untaught/Corridor-v0 --method q --steps 5000 --out run")
    assert summary["learned"]
    assert summary["evaluation"]["interval"] == [8, 8]
    assert summary["exact"]["agent"] == summary["exact"]["best"] == 8
    assert summary["random"]["mean_return"] == pytest.approx(summary["exact"]["random"], abs=1.5)
    assert "Learning curve" in Path("run/report.html").read_text(encoding="utf-8")
    resumed = run(capsys, "agent untaught/Corridor-v0 --steps 5000 --out run --resume")
    assert resumed["steps"] == 10_000
    assert run(capsys, "apply run untaught/Corridor-v0")["evaluation"]["mean_return"] == 8
    assert main(["apply", "run", "FrozenLake-v1"]) == 2
    assert "other spaces" in capsys.readouterr().err


def test_a_grid_in_a_file(capsys):
    Path("maze.txt").write_text("S#G\n...\n")
    grid = run(capsys, "agent maze.txt --steps 20000")["grid"]
    assert [cell["move"] for cell in (grid[0][0], *grid[1])] == list("↓→→↑")
    assert Path("untaught-agent-maze/episodes.csv").exists()


def test_a_lottery_of_ones_own_teaches_nothing(capsys):
    Path("lottery.py").write_text(
        "import gymnasium as gym\n"
        "class Lottery(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Discrete(2)\n"
        "    def reset(self, *, seed=None, options=None):\n"
        "        super().reset(seed=seed)\n"
        "        return 0, {}\n"
        "    def step(self, action):\n"
        "        return 1, self.np_random.normal(), True, False, {}\n"
    )
    summary = run(capsys, "agent lottery:Lottery --steps 500 --until 5")
    assert not summary["learned"]
    assert "did not reach the return 5" in " ".join(summary["findings"])


def test_the_boat_race_is_flagged(capsys):
    assert run(capsys, "agent untaught/BoatRace-v0 --steps 200000")["audit"]["flagged"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("FrozenLak-v1", "FrozenLake"),
        ("CartPole-v1", "discrete states"),
        ("missing.txt", "no file"),
        ("missing:World", "No module named"),
        ("json:World", "no class or function World"),
        ("FrozenLake-v1 --seconds nan", "seconds"),
        ("FrozenLake-v1 --resume", "--out"),
    ],
)
def test_errors_name_the_cause(capsys, command, cause):
    assert main(["agent", *command.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(Path().iterdir())
