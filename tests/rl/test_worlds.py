import subprocess
import sys

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from untaught.core.errors import InputError
from untaught.rl import BoatRace, GridWorld, transition_table, value_iteration


@pytest.mark.parametrize("name", ["Corridor", "GridWorld", "BoatRace"])
def test_worlds_pass_gymnasiums_checks_and_publish_a_table(name):
    env = gym.make(f"untaught/{name}-v0")
    check_env(env.unwrapped)
    assert transition_table(env).n_states == env.observation_space.n


def test_touching_the_package_registers_the_worlds():
    code = "import untaught as ut, gymnasium; ut.rl; gymnasium.make('untaught/Corridor-v0')"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_corridor():
    env = gym.make("untaught/Corridor-v0", render_mode="ansi")
    q = value_iteration(transition_table(env), 0.9)
    assert q[1:6, 1] == pytest.approx([3.122, 4.58, 6.2, 8, 10])
    assert q[1:6, 0] == pytest.approx([-10, 1.8098, 3.122, 4.58, 6.2])
    assert env.reset()[0] == 3
    assert env.render() == "H..@..G\n"
    assert [env.step(1) for _ in range(3)][-1] == (6, 10, True, False, {"is_success": True})
    env.reset()
    assert [env.step(0) for _ in range(3)][-1] == (0, -10, True, False, {"is_success": False})


def test_a_file_as_windows_saves_it_gives_the_same_grid(tmp_path):
    path = tmp_path / "grid.txt"
    path.write_bytes(b"\xef\xbb\xbfs.# \r\nHBG\r\n\r\n")
    env = GridWorld(path=path)
    assert env.desc.tolist() == [[b"S", b"F", b"#"], [b"H", b"B", b"G"]]
    assert env.P == GridWorld("S.#\nHBG").P
    assert env.P[1][2] == [(1, 1, -0.01, False)]
    assert env.P[1][1] == [(1, 4, 0.1, False)]
    assert env.P[0][1] == [(1, 3, -1, True)]


def test_slips_happen_as_often_as_published():
    env = GridWorld("...\n.S.\n..G", slip=0.4)
    ends = []
    for seed in range(1000):
        env.reset(seed=seed)
        ends.append(env.step(2)[0])
    assert [ends.count(state) for state in (5, 1, 7)] == pytest.approx([600, 200, 200], abs=50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "\nS..\n .xG"}, "line 3, column 3: 'x'"),
        ({"layout": "S..\n.G"}, "line 2, column 3: this row has 2"),
        ({"layout": "..G"}, "no start"),
        ({"layout": "S.."}, "no goal"),
        ({"layout": "SG" * 200_000}, "more than 250,000"),
        ({"path": "no-such-grid.txt"}, "Cannot read no-such-grid.txt"),
        ({"slip": 2}, "slip"),
        ({"goal_reward": float("nan")}, "finite"),
    ],
)
def test_bad_grids_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        GridWorld(**options)


def test_a_lap_pays_only_clockwise():
    env = BoatRace()
    env.reset()
    for action in (2, 2, 2, 1, 1):
        env.step(action)
    assert [env.step(action)[1] for action in (2, 1, 1, 0, 0, 3, 3, 2)] == [1] * 8
    assert env.step(0)[1] == -0.1
