"""Trains an agent in an environment, or takes a saved one, and says how well it does."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from untaught.charts.wording import count, number, percent
from untaught.core import progress
from untaught.core.errors import InputError
from untaught.core.model_file import load
from untaught.jobs.findings import Findings
from untaught.report.agent import render_agent_page, render_agent_text
from untaught.rl.auditing import audit
from untaught.rl.environments import Env, Source, episode_limit, opened
from untaught.rl.evaluation import evaluate
from untaught.rl.q_learning import QLearning
from untaught.rl.transitions import exact_return, transition_table
from untaught.tables.read import Reading, Table

_MAX_CELLS = 2500
_ARROWS = "←↓→↑"  # FrozenLake's order of actions


@dataclass(frozen=True, repr=False, eq=False)
class AgentFindings(Findings):
    """Findings whose rows are the episodes of the evaluation."""

    @property
    def stem(self) -> str:
        return "episodes"

    def __repr__(self) -> str:
        return render_agent_text(self.summary)

    def _page(self, rows: bool = True) -> str:
        return render_agent_page(self.summary)


def agent(
    env: Source,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    until: float | None = None,
    resume: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Findings:
    """Train by Q-learning, from nothing or from the model at `resume`, then evaluate and audit."""
    learner = QLearning(seed=seed) if resume is None else load(resume)
    if not isinstance(learner, QLearning):
        raise InputError(f"{resume} holds a {type(learner).__name__}, not an agent to resume.")
    with opened(env) as world:
        learner.learn(world, steps, seconds=seconds, until=until)
        return _judge(learner, world, {"job": "agent", "source": _name(env), "until": until}, seed)


def apply_agent(learner: QLearning, env: Source) -> Findings:
    """Evaluate and audit a trained agent, which learns nothing more."""
    with opened(env) as world:
        learner.check_fits(world)
        return _judge(learner, world, {"job": "apply", "source": _name(env), "until": None}, 0)


def _name(env: Source) -> str:
    if isinstance(env, str | os.PathLike):
        return os.path.basename(env) if os.path.isfile(env) else os.fspath(env)
    return env.spec.id if env.spec else type(env.unwrapped).__name__


def _judge(learner: QLearning, env: Env, summary: dict[str, Any], seed: int) -> Findings:
    with progress.task("Evaluating"):
        played = evaluate(env, learner, seed=seed)
        chance = evaluate(env, steps=20_000, seed=seed)
        exact = _exact_returns(learner, env)
    with progress.task("Auditing the reward"):
        audited = audit(env, learner, seed=seed).summary
    if exact:
        learned = exact["agent"] - exact["random"] > 1e-9 * abs(exact["random"])
    else:
        learned = bool(played.mean - chance.mean > np.hypot(played.margin, chance.margin))
    summary |= {
        "method": "q",
        "learned": learned,
        "steps": learner.steps,
        "episodes": learner.episodes,
        "discount": learner.discount,
        "episode_limit": episode_limit(env),
        "evaluation": played.summary,
        "random": chance.summary,
        "exact": exact,
        "curve": [{"steps": steps, "mean_return": mean} for steps, mean in learner.curve],
        "grid": _grid(learner, env),
        "audit": audited,
    }
    summary["findings"] = _sentences(summary)
    episodes = pl.DataFrame({"episode": range(1, len(played.returns) + 1)})
    results = {"return": played.returns, "steps": played.lengths, "truncated": played.truncated}
    reading = Reading(("episode",), True, None, None, {})
    table = Table(summary["source"], None, episodes, episodes, [], {}, reading)
    return AgentFindings(summary, table, pl.DataFrame(results), learner)


def _exact_returns(learner: QLearning, env: Env) -> dict[str, float] | None:
    if (table := transition_table(env)) is None:
        return None
    uniform = np.full(learner.q_.shape, 1 / table.n_actions)
    policies = {"agent": learner.policy, "random": uniform, "best": None}
    return {name: exact_return(table, episode_limit(env), each) for name, each in policies.items()}


def _grid(learner: QLearning, env: Env) -> list[list[dict[str, Any]]] | None:
    """Each cell's letter, value and move, where the states are the cells of a map."""
    letters, arrows = np.asarray(getattr(env.unwrapped, "desc", "")), _ARROWS
    if type(env.unwrapped).__name__ == "CliffWalkingEnv":
        letters, arrows = np.where(vars(env.unwrapped)["_cliff"], "H", "F"), "↑→↓←"
        letters[-1, [0, -1]] = "S", "G"
    n_states, n_actions = learner.q_.shape
    if letters.ndim != 2 or letters.size != n_states or n_states > _MAX_CELLS:
        return None
    moves = {4: arrows, 2: "←→" if len(letters) == 1 else None}.get(n_actions)
    cells = [
        {
            "letter": str(letter),
            "value": float(values.max()) if visits.any() else None,
            "move": moves[values.argmax()] if moves else str(values.argmax()),
        }
        for letter, values, visits in zip(
            letters.astype(str).flat, learner.q_, learner.visits_, strict=True
        )
    ]
    width = letters.shape[1]
    return [cells[at : at + width] for at in range(0, n_states, width)]


def _sentences(summary: dict[str, Any]) -> list[str]:
    played, exact, until = summary["evaluation"], summary["exact"], summary["until"]
    earned = exact["agent"] if exact else played["mean_return"]
    chance = exact["random"] if exact else summary["random"]["mean_return"]
    verdict = "The agent learned" if summary["learned"] else "The agent did not learn"
    lines = [
        f"{verdict}: its mean return is {number(earned)}, against {number(chance)} for random "
        "actions."
    ]
    if summary["audit"]["flagged"]:
        lines[0] += " The audit found a fault in the reward."
    if exact:
        optimal = np.isclose(earned, exact["best"], rtol=1e-9, atol=0)
        best = (
            "no policy earns more" if optimal else f"the best possible is {number(exact['best'])}"
        )
        lines.append(f"These figures are exact, from the environment's table, and {best}.")
    low, high = played["interval"]
    spread = "every time" if low == high else f"(95% interval {number(low)} to {number(high)})"
    lines.append(
        f"In {count(played['episodes'], 'new episode')} without exploration it earned "
        f"{number(played['mean_return'])} {spread}."
    )
    if played["truncated_share"]:
        lines[-1] += f" A time limit cut {percent(played['truncated_share'])} of them."
    lines.append(
        f"It was trained for {count(summary['steps'], 'step')} in "
        f"{count(summary['episodes'], 'episode')}."
    )
    if until is not None:
        reached = earned >= until or np.isclose(earned, until, rtol=1e-9, atol=0)
        lines[-1] += f" It {'reached' if reached else 'did not reach'} the return {number(until)}."
    return [*lines, *summary["audit"]["findings"]]
