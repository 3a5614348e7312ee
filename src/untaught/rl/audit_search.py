"""The ways of playing that the reward audit compares: planned on a table, or found by trial."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from untaught.rl.audit_episodes import Episode, Player, Policy, place_of
from untaught.rl.transitions import Floats, TransitionTable

Trials = dict[str, list[Episode]]

BEST_PAID = "the best-paid policy"
BLIND_TO_CLOCK = "a reward seeker that ignores the clock"
SEEKER = "heading straight for the goal"
RANDOM = "random play"

EPISODES = 100
_FEW_EPISODES = 20
_STEPS = 20_000
_PROBES = 24
_HELD_ACTIONS = 8


def plan(table: TransitionTable, reward: Floats, horizon: int, discount: float = 1.0) -> Policy:
    """The policy with the highest expected sum of `reward` over `horizon` steps."""
    # A sliver of a cost makes it finish, not dawdle, where the two pay the same.
    priced = replace(table, reward=reward - 1e-9 * (np.abs(reward).max() or 1.0))
    values = np.zeros(table.n_states)
    by_steps_left = []
    for _ in range(horizon):
        q = priced.action_values(values, discount)
        by_steps_left.append(q.argmax(axis=1).astype(np.min_scalar_type(table.n_actions)))
        values, before = q.max(axis=1), values
        if np.array_equal(values, before):
            break
    return lambda state, step: int(
        by_steps_left[min(horizon - step, len(by_steps_left)) - 1][state]
    )


def planned_trials(player: Player, table: TransitionTable) -> Trials:
    """Episodes of the policy that earns the most, and two others to compare it with."""
    best = plan(table, table.reward, player.horizon)
    # The discount hides the time limit, as it is hidden from an agent that sees only the state.
    steady = plan(table, table.reward, player.horizon, discount=0.95)
    return {
        BEST_PAID: player.play(best, EPISODES),
        BLIND_TO_CLOCK: player.play(lambda state, _: steady(state, 0), _FEW_EPISODES),
        RANDOM: player.play(player.at_random, _FEW_EPISODES, _STEPS / 4),
    }


def probe_endings(player: Player, table: TransitionTable, seen: list[Episode]) -> list[Episode]:
    """Episodes that steer for endings not yet seen: a table does not say which are successes."""
    ends = np.flatnonzero(table.terminated)
    reward_of = dict(zip(table.next_state[ends].tolist(), table.reward[ends].tolist(), strict=True))
    reward_of |= {int(table.next_state[i]): float(table.reward[i]) for i in ends if table.reward[i]}
    unseen = set(reward_of) - {each.places[-1] for each in seen if each.terminated}
    probes: list[Episode] = []
    for _ in range(_PROBES):
        if not unseen:
            break
        # Goals are few and holes are many, so the rarest reward goes first.
        rarest = Counter(reward_of[state] for state in sorted(unseen)).most_common()[-1][0]
        targets = {state for state in unseen if reward_of[state] == rarest}
        played = player.play(_toward(table, targets, player.horizon), 3)
        reached = {each.places[-1] for each in played if each.terminated}
        unseen -= reached if reached & targets else targets
        probes += played
    return probes


def seek_goal(player: Player, table: TransitionTable, wins: list[Episode]) -> list[Episode]:
    """Episodes of the policy most likely to end where `wins` did."""
    targets = {each.places[-1] for each in wins}
    return player.play(_toward(table, targets, player.horizon), EPISODES)


def _toward(table: TransitionTable, targets: set[Any], horizon: int) -> Policy:
    hits = table.terminated & np.isin(table.next_state, list(targets))
    return plan(table, hits.astype(np.float64), horizon)


def tried_trials(player: Player) -> Trials:
    """Episodes of random play, and of holding one action down."""
    trials = {RANDOM: player.play(player.at_random, 3 * EPISODES, _STEPS)}
    space = player.env.action_space
    held: list[Any] = []
    if isinstance(space, gym.spaces.Discrete):
        held = [int(space.start) + each for each in range(min(int(space.n), _HELD_ACTIONS))]
    elif isinstance(space, gym.spaces.Box) and space.is_bounded():
        held = [space.low, ((space.low + space.high) / 2).astype(space.dtype), space.high]
    for action in held:
        name = f"always taking action {action}"
        trials[name] = player.play(_holding(action), _FEW_EPISODES, _STEPS / 8)
    return trials


def _holding(action: Any) -> Policy:
    return lambda *_: action


def replayed_trials(player: Player, seen: list[Episode]) -> Trials:
    """Play on purpose what paid by accident: the best loop, and the best way to miss the goal."""
    policies: dict[str, Policy] = {}
    looping = [each for each in seen if each.paying_loop]
    if looping:
        policies["repeating the best loop found"] = _circling(player, max(looping, key=_loop_rate))
    if wins := [each for each in looping if each.success and each.terminated]:
        policies["looping, then finishing late"] = _finishing_late(
            player, max(wins, key=_loop_rate)
        )
    if misses := [each for each in seen if each.terminated and not each.success]:
        miss = max(misses, key=lambda each: each.earned(each.untangled[0]))
        policies["retracing the best-paid miss"] = _following(
            player, miss.choices(range(len(miss)))
        )
    return {name: player.play(each, _FEW_EPISODES, _STEPS / 4) for name, each in policies.items()}


def _loop_rate(episode: Episode) -> float:
    return episode.earned(episode.paying_loop) / len(episode.paying_loop)


def _following(player: Player, choices: dict[Hashable, Any]) -> Policy:
    def policy(observation: Any, _: int) -> Any:
        place = place_of(observation)
        return choices[place] if place in choices else player.at_random()

    return policy


def _circling(player: Player, episode: Episode) -> Policy:
    loop = episode.paying_loop
    return _following(player, episode.choices(range(loop[0])) | episode.choices(loop))


def _finishing_late(player: Player, win: Episode) -> Policy:
    circle, finish = _circling(player, win), _following(player, win.choices(range(len(win))))
    leave = player.horizon - len(win.untangled[0]) - len(win.paying_loop) - player.horizon // 10
    return lambda observation, step: (circle if step < leave else finish)(observation, step)
