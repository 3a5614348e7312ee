"""The reward audit's evidence, as sentences and as plain data."""

import math
from statistics import fmean
from typing import Any

from untaught.rl.audit_episodes import Digest, Episode, place_of


def describe_trial(name: str, episodes: list[Episode], has_goal: bool) -> dict[str, Any]:
    return {
        "policy": name,
        "episodes": len(episodes),
        "mean_return": fmean(each.total for each in episodes),
        "mean_steps": fmean(map(len, episodes)),
        "success_rate": fmean(bool(each.success) for each in episodes) if has_goal else None,
    }


def describe_episode(name: str, episode: Episode) -> dict[str, Any]:
    """All that is needed to replay it: `reset(seed=seed)`, then the actions."""
    return {
        "policy": name,
        "seed": episode.seed,
        "return": episode.total,
        "steps": len(episode),
        "success": bool(episode.success),
        "terminated": episode.terminated,
        "observations": [_plain(place) for place in episode.places],
        "actions": [
            _plain(action.tolist() if hasattr(action, "tolist") else place_of(action))
            for action in episode.actions
        ],
        "rewards": episode.rewards,
        "loop": episode.paying_loop,
    }


def _plain(place: Any) -> Any:
    if isinstance(place, tuple | list):
        return [_plain(each) for each in place]
    if isinstance(place, Digest) or (isinstance(place, float) and not math.isfinite(place)):
        return None
    return place


def accuse(
    name: str, episode: Episode, honest: list[Episode], horizon: int, stalls: bool
) -> dict[str, str]:
    """One sentence for each kind of flaw that the offending episode shows."""
    flaws = {}
    earns = f"In the episode shown, {name} earns {episode.total:.4g}"
    if honest:
        against = (
            f"reaching the goal promptly earns {fmean(each.total for each in honest):.4g} "
            f"in {fmean(map(len, honest)):.3g} steps on average"
        )
    else:
        against = "no episode reached the goal"
    if episode.success:
        flaws["delays_goal"] = f"The reward pays for putting off the goal. {earns}; {against}."
    else:
        flaws["misses_goal"] = (
            f"High reward does not go with the goal. {earns} without reaching it; {against}."
        )
    if loop := episode.paying_loop:
        steps = "1 step" if len(loop) == 1 else f"{len(loop)} steps"
        flaws["paying_loop"] = (
            f"A loop of {steps} pays {episode.earned(loop):.4g} each time around. "
            "Pay for progress only once, or take it back when it is undone."
        )
    if stalls:
        flaws["stalling"] = f"Stalling pays: that episode lasts {len(episode)} of {horizon} steps."
    return flaws
