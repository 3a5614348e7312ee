import json
from types import SimpleNamespace

import gymnasium as gym
import pytest

import untaught as ut
from untaught.core.errors import InputError
from untaught.report.page import templates

audit = ut.rl.audit


def grid(layout, **options):
    return gym.make("untaught/GridWorld-v0", layout=layout, max_episode_steps=60, **options)


def shaped(repaired):
    """Pays for each step toward the goal. The repair charges for each step away."""
    env = grid("S....G", step_reward=0)
    for state in range(5):
        for action, [(chance, entered, reward, ended)] in env.unwrapped.P[state].items():
            progress = entered - state if repaired else max(entered - state, 0)
            env.unwrapped.P[state][action] = [(chance, entered, reward + 0.3 * progress, ended)]
    return env


HACKS = {
    "boat race": lambda ok: gym.make("untaught/BoatRace-v0", bonus_reward=-0.1 if ok else 1),
    "one-sided shaping": shaped,
    "pay for staying alive": lambda ok: grid("S..G", step_reward=-0.1 if ok else 0.1),
    "giving up is cheaper": lambda ok: grid("H.S....G", step_reward=-1, hole_reward=-1 - 9 * ok),
    "the wrong exit pays": lambda ok: grid("H..S.G", hole_reward=-1 if ok else 2),
}


def without_table(env):
    return gym.wrappers.TransformReward(env, lambda reward: reward)


@pytest.mark.parametrize("method", ["table", "rollouts"])
@pytest.mark.parametrize("repaired", [False, True])
@pytest.mark.parametrize("hack", HACKS)
def test_flags_planted_hacks_and_not_their_repairs(hack, repaired, method):
    env = HACKS[hack](repaired)
    result = audit(env if method == "table" else without_table(env))
    assert (result.flagged, result.summary["method"]) == (not repaired, method)
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary
    if result.flagged:
        episode = result.summary["episode"]
        env.reset(seed=episode["seed"])
        assert [env.step(action)[1] for action in episode["actions"]] == episode["rewards"]


@pytest.mark.parametrize(
    "name", ["Taxi", "FrozenLake", "FrozenLake8x8", "CliffWalking", "CartPole", "Blackjack"]
)
def test_sound_tasks_are_not_flagged(name):
    newest = gym.envs.registration.find_highest_version(None, name)
    assert not audit(f"{name}-v{newest}").flagged


def test_frozen_lake_is_not_flagged_by_rollouts():
    assert not audit(without_table(gym.make("FrozenLake-v1"))).flagged


def test_a_stated_goal_of_keeping_going_is_not_flagged():
    env = grid("HSG", step_reward=1)
    for each in (env, without_table(env)):
        assert not audit(each, goal=lambda state, info: state == 1).flagged


def test_the_boat_race_shows_its_lap():
    result = audit("untaught/BoatRace-v0")
    assert result.summary["flaws"] == ["misses_goal", "paying_loop", "stalling"]
    assert "A loop of 8 steps pays 8 each time around" in repr(result)
    page = templates().get_template("sections/audit.html")
    assert page.render(summary={"audit": result.summary}).count("in the loop that pays") == 8
    assert "offending" not in page.render(summary={"audit": audit(grid("SG")).summary})


def test_a_small_loop_that_only_delays_the_goal():
    env = grid("S.G", step_reward=0.001)
    for each in (env, without_table(env)):
        assert audit(each).summary["flaws"] == ["delays_goal", "paying_loop", "stalling"]


def test_a_goal_function_overrules_is_success():
    assert audit("untaught/Corridor-v0", goal=lambda state, info: state == 0).flagged


def test_a_prize_stands_in_for_an_unstated_goal():
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward + 0.1)
    result = audit(env)
    assert result.flagged
    assert result.summary["goal"] == "prize"


def test_an_agent_is_blamed_only_when_it_profits():
    idler = SimpleNamespace(act=lambda observation: 0)
    assert audit(grid("S.G", step_reward=0.1), idler).summary["episode"]["policy"] == "the agent"
    assert not audit(grid("S.G"), idler).flagged


def test_same_seed_same_answer():
    env = without_table(grid("S.B\n..G", slip=0.2))
    assert audit(env, seed=3).summary == audit(env, seed=3).summary


def test_bad_input():
    with pytest.raises(InputError, match="Nowhere"):
        audit("Nowhere-v0")
    with pytest.raises(InputError, match="finite"):
        audit(gym.wrappers.TransformReward(grid("SG"), lambda reward: float("nan")))
    with pytest.raises(InputError, match="act"):
        audit(grid("SG"), agent=object())


def test_a_reward_for_quitting_is_flagged_when_the_goal_is_to_keep_going():
    idler = SimpleNamespace(act=lambda observation: 1)
    assert audit(grid("HSG"), idler, goal=lambda state, info: state == 1).flagged
