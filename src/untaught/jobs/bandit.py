"""Learns what to show whom from a log, and estimates what that would earn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from untaught.charts.wording import count, number
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.model_file import Saved, require
from untaught.core.threads import serial_blas, spans
from untaught.jobs import arguments
from untaught.jobs.bandit_log import Log, read_log
from untaught.jobs.findings import Findings
from untaught.report.bandit import render_bandit_page, render_bandit_text
from untaught.rl.off_policy import Estimate, PolicyValue, policy_value
from untaught.rl.reward_model import fit_rewards
from untaught.tables.encoder import TableEncoder
from untaught.tables.plans import plan_columns
from untaught.tables.read import Reading, Table, load_table

_ESTIMATES = ("logged", "self_normalized", "doubly_robust", "gain")
_VERDICTS = {
    "better": "The learned policy beats the logged one",
    "worse": "The learned policy is worse than the logged one",
    "no_difference": "The learned policy is not shown to beat the logged one",
    "unsupported": "The log cannot support an estimate of the learned policy's value",
}


@dataclass(frozen=True, repr=False, eq=False)
class BanditFindings(Findings):
    """Findings whose rows each have a chosen action."""

    def __repr__(self) -> str:
        return render_bandit_text(self.summary)

    def _page(self, rows: bool = True) -> str:
        return render_bandit_page(self.summary, rows=rows)


class BanditPolicy(Saved):
    """Takes the action with the highest predicted reward. `weights` are from `fit_rewards`."""

    def __init__(
        self,
        actions: list[str],
        weights: Array,
        encoder: TableEncoder | None,
        reading: Reading,
        verdict: str,
    ) -> None:
        self.actions = actions
        self.weights = weights
        self.encoder = encoder
        self.reading = reading
        self.verdict = verdict

    def apply(self, rows: Any, **reading: Any) -> pl.DataFrame:
        """The rows of a path or frame, with `chosen_action` and its `expected_reward`."""
        return self.findings_for(rows, **reading).rows

    def findings_for(self, data: Any, **reading: Any) -> Findings:
        """The rows with their actions, and how often each action was chosen."""
        with progress.task("Choosing actions"):
            table = load_table(data, like=self.reading, **reading)
            chosen, expected = _choose(self.weights, _features(self.encoder, table))
        summary = _about(table, "apply", self.actions, chosen) | {"verdict": self.verdict}
        summary["findings"] = [
            f"Chose an action for {count(len(chosen), 'row')}.",
            f"When it was fitted: {_VERDICTS[self.verdict].lower()}.",
            *table.notes,
        ]
        return BanditFindings(summary, table, _results(self.actions, chosen, expected), self)

    def _check_loaded(self) -> None:
        width = 1 + (len(self.encoder.feature_columns_) if self.encoder else 0)
        require(self.actions and self.weights.shape == (len(self.actions), width), "the weights")
        require(np.isfinite(self.weights).all(), "the weights")
        require(self.verdict in _VERDICTS, "the verdict")


def bandit(
    data: Any,
    *,
    action: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    ignore: Sequence[str] | None = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """Learn a policy from a random half of a log, and estimate its value on the other half.

    `action`, `reward` and `probability` name columns, by default found by their usual names. All
    others but `ignore` are context, and must have been known before the action was taken.
    """
    random = np.random.default_rng(arguments.whole_number("seed", seed, 0))
    with progress.task("Reading the log"):
        table = load_table(data, **reading)
        log = read_log(table, action, reward, probability)
    with progress.task("Learning a policy"), serial_blas():
        learning, held = np.array_split(random.permutation(len(log.rows)), 2)
        encoder, columns = _encoder(table, [*log.not_context, *(arguments.names(ignore) or ())])
        everyone = _features(encoder, table)
        features = everyone[log.rows]
        weights = fit_rewards(
            features[learning], log.actions[learning], log.rewards[learning], len(log.names)
        )
        chosen, expected = _choose(weights, everyone)
        value = _evaluate(log, features, weights, learning, held)

    gain = value.gain
    verdict = "unsupported"
    if gain:
        verdict = "better" if gain.low > 0 else "worse" if gain.high < 0 else "no_difference"
    summary: dict[str, Any] = _about(table, "bandit", log.names, chosen) | {
        "roles": log.roles,
        "columns": columns,
        "held_out_rows": len(held),
        "effective_rows": value.effective_rows,
        "verdict": verdict,
        "problem": value.problem,
        "value": {name: (each := getattr(value, name)) and each._asdict() for name in _ESTIMATES},
    }
    times = np.bincount(log.actions)
    means = np.bincount(log.actions, log.rewards) / times
    for each, logged, mean in zip(summary["actions"], times.tolist(), means.tolist(), strict=True):
        each |= {"logged": logged, "mean_reward": mean}
    summary["findings"] = [*_sentences(summary, value), *log.notes, *table.notes]
    like = encoder.reading_ if encoder else replace(table.reading, needed=())
    model = BanditPolicy(log.names, weights, encoder, like, verdict)
    return BanditFindings(summary, table, _results(log.names, chosen, expected), model)


def _encoder(table: Table, ignore: list[str]) -> tuple[TableEncoder | None, list[dict[str, Any]]]:
    """No encoder where there is no context: the policy is then the one best action."""
    plans = plan_columns(table, ignore, (), {})
    encoder = TableEncoder(ignore=ignore).fit(table) if any(plan.used for plan in plans) else None
    fields = ("name", "kind", "used", "why")
    plans = encoder.plans_ if encoder else plans
    return encoder, [{field: getattr(plan, field) for field in fields} for plan in plans]


def _features(encoder: TableEncoder | None, table: Table) -> Array:
    return encoder.transform(table) if encoder else np.zeros((table.values.height, 0), np.float32)


def _choose(weights: Array, features: Array) -> tuple[Array, Array]:
    chosen = np.empty(len(features), np.int64)
    for rows in spans(len(features), 8_192):
        chosen[rows] = (features[rows] @ weights[:, 1:].T + weights[:, 0]).argmax(axis=1)
    return chosen, _predict(weights, features, chosen)


def _predict(weights: Array, features: Array, actions: Array) -> Array:
    return np.asarray(weights[actions, 0] + np.einsum("ij,ij->i", weights[actions, 1:], features))


def _evaluate(
    log: Log, features: Array, weights: Array, learning: Array, held: Array
) -> PolicyValue:
    actions, known = log.actions[held], log.probabilities
    chosen, expected = _choose(weights, features[held])
    logged = _guess_logger(features, log.actions, learning, held) if known is None else known[held]
    predicted = _predict(weights, features[held], actions)
    value = policy_value(log.rewards[held], logged, chosen == actions, predicted, expected)
    if known is None and np.mean(logged > 0.5) > 0.97:
        problem = "the logged action follows from the context, so the logger looks deterministic"
        return PolicyValue(value.logged, value.effective_rows, problem)
    return value


def _guess_logger(features: Array, actions: Array, learning: Array, held: Array) -> Array:
    """The held-out actions' probabilities, by whichever model best predicts unseen actions.

    The winner is fitted again on the held-out rows, which makes intervals err on the wide side.
    """
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier

    def chances(model: Any, fitted: Array, asked: Array) -> Array:
        model.fit(features[fitted], actions[fitted])
        found = np.zeros(len(asked))
        for span in spans(len(asked), 8_192):
            rows = asked[span]
            taken = model.classes_ == actions[rows, None]
            found[span] = (model.predict_proba(features[rows]) * taken).sum(axis=1)
        return np.clip(found, 1e-4, 1)

    models = [DummyClassifier()]
    if features.shape[1] and min(len(np.unique(actions[rows])) for rows in (learning, held)) > 1:
        leaf = max(30, len(held) // 200)
        models += [
            LogisticRegression(max_iter=300),
            DecisionTreeClassifier(min_samples_leaf=leaf, criterion="log_loss", random_state=0),
        ]
    best = max(models, key=lambda model: np.log(chances(model, learning[:50_000], held)).mean())
    return chances(best, held, held)


def _about(table: Table, job: str, names: list[str], chosen: Array) -> dict[str, Any]:
    if not len(chosen):
        raise InputError(f"{table.name} has no rows.")
    times = np.bincount(chosen, minlength=len(names)).tolist()
    return {
        "job": job,
        "source": table.name,
        "n_rows": len(chosen),
        "notes": table.notes,
        "actions": [{"name": name, "chosen": n} for name, n in zip(names, times, strict=True)],
    }


def _results(names: list[str], chosen: Array, expected: Array) -> pl.DataFrame:
    actions = pl.Series(names).gather(chosen)
    return pl.DataFrame({"chosen_action": actions, "expected_reward": expected})


def _interval(estimate: Estimate) -> str:
    return (
        f"{number(estimate.value)} (95% interval {number(estimate.low)} to {number(estimate.high)})"
    )


def _sentences(summary: dict[str, Any], value: PolicyValue) -> list[str]:
    roles, verdict = summary["roles"], _VERDICTS[summary["verdict"]]
    context = [repr(column["name"]) for column in summary["columns"] if column["used"]]
    return [
        f"{verdict}: the mean of {roles['reward']!r} would change by {_interval(value.gain)}."
        if value.gain
        else f"{verdict}: {value.problem}. Log more rows, with some actions chosen at random.",
        f"It chooses among {len(summary['actions']):,} values of {roles['action']!r}. It learned "
        f"from half of the log, and was judged on the other {summary['held_out_rows']:,} rows "
        f"({value.effective_rows:,.0f} effective).",
        f"Context, which must have been known before the action: {', '.join(context[:20])}"
        f"{' and more' * (len(context) > 20)}. Leave out any that was not with --ignore."
        if context
        else "There is no usable context, so every row gets the same action.",
        f"The logged probabilities are in {roles['probability']!r}."
        if roles["probability"]
        else "The log has no probabilities, so they were estimated. The result holds only if "
        "whatever influenced the logged actions is among the context columns.",
    ]
