"""Says why a row was flagged, in the user's columns and units."""

import numpy as np

from untaught.anomaly.columns import Columns, Seen, Values
from untaught.anomaly.scorer import Scorer
from untaught.charts.wording import number
from untaught.core.arrays import Array
from untaught.tables.levels import MISSING, UNSEEN

_WILD = 4.5
_TELLING = 3.0  # deviations, or nats beyond the usual


def reasons(
    values: Values, seen: Seen, columns: Columns, scorer: Scorer, allowance: Array, brief: bool
) -> list[str]:
    """For each row, its most telling fact, and a second one if that is about other columns.
    `brief` reasons only name a column, which is far quicker."""
    misses = scorer.relations.misses(seen)
    surprises, pairs = scorer.combinations.surprises(seen.levels)
    numbers = len(columns.numbers)
    alone = np.where(seen.gaps, 0, seen.features[:, :numbers] / np.hypot(1, allowance[:numbers]))
    # A wild value also spoils the predictions of its partners, so it speaks before them.
    all_strengths = np.maximum(np.abs(misses), np.abs(alone)) + 10 * np.abs(alone) * (
        np.abs(alone) > _WILD
    )
    if brief:
        firsts = np.column_stack([all_strengths, surprises]).argmax(axis=1)
        labels = np.array([f"unusual {plan.name}" for plan in columns.plans], object)
        return [
            *labels[
                np.minimum(
                    np.where(firsts < numbers, firsts, numbers + pairs[:, 0]), len(labels) - 1
                )
            ]
        ]
    texts = []
    for row, strengths in enumerate(all_strengths):
        facts: list[tuple[float, set[int], str]] = []
        order = np.argsort(-strengths, kind="stable")
        for column in order[~seen.gaps[row, order]][:3].tolist():
            given, text = _of_number(
                values.take(row),
                seen.features[row],
                column,
                misses[row, column],
                alone[row, column],
                columns,
                scorer,
            )
            facts.append((strengths[column], {column, *given}, text))
        if columns.categories:
            a, b = pairs[row].tolist()
            text = _of_levels(seen.levels[row], a, b, columns, scorer)
            facts.append((surprises[row], {numbers + a, numbers + b}, text))
        facts.sort(key=lambda fact: -fact[0])
        (strength, named, text), *others = facts or [(np.inf, set(), "all its values are missing")]
        if strength < _TELLING:
            text = f"an unusual mix of values, above all: {text}"
        more = [
            t
            for s, used, t in others
            if (s >= _TELLING or strength < _TELLING) and not used & named
        ]
        texts.append(". ".join([text, *more[:1]]))
    return texts


def _of_number(
    values: Values,
    features: Array,
    column: int,
    miss: float,
    alone: float,
    columns: Columns,
    scorer: Scorer,
) -> tuple[list[int], str]:
    """The other columns that the sentence cites, and the sentence."""
    scale, spread = columns.scales[column], scorer.relations.spreads[column]
    fact = f"{columns.plans[column].name} is {_shown(values, column, columns)}"
    if columns.plans[column].kind == "constant":
        return [], f"{fact}; it was always {number(scale.anchor)}"
    if abs(miss) > 1.2 * abs(alone) and abs(alone) <= _WILD:
        pulls = np.abs(np.bincount(columns.owners, scorer.relations.pulls(features, column)))
        # A partner at its average pulls nothing, yet it is why the prediction is so sure.
        if scorer.relations.weights.size:
            ties = np.abs(scorer.relations.weights[: len(columns.owners), column])
            pulls += np.bincount(columns.owners, ties) / np.bincount(columns.owners)
        pulls[column] = 0
        known = np.append(~np.isnan(values.numbers), values.levels != MISSING)
        given = [
            j
            for j in np.argsort(-pulls)[:2].tolist()
            if known[j] and pulls[j] > max(pulls.max() / 3, 0.1)
        ]
        if given:
            usual, beside = scale.restore(features[column] - miss * spread + np.array([0, spread]))
            cited = " and ".join(
                f"{columns.plans[j].name} {_shown(values, j, columns)}" for j in given
            )
            return (
                given,
                f"{fact}; given {cited}, about {number(usual, 10 * (beside - usual))} is usual",
            )
    low, high = columns.usual[column]
    if low == high:
        return [], f"{fact}; {number(low)} is usual"
    return [], f"{fact}; {number(low, high - low)} to {number(high, high - low)} is usual"


def _shown(values: Values, column: int, columns: Columns) -> str:
    numbers = len(columns.numbers)
    if column < numbers:
        low, high = columns.usual[column]
        return number(float(values.numbers[column]), (high - low) / 10)
    level = values.levels[column - numbers]
    return (
        "a new value"
        if level == UNSEEN
        else repr(columns.coders[column - numbers].names[level][:60])
    )


def _of_levels(levels: Array, a: int, b: int, columns: Columns, scorer: Scorer) -> str:
    values, numbers = Values(np.empty(0), levels), len(columns.numbers)
    first, second = (
        f"{columns.categories[j].name} is {_shown(values, numbers + j, columns)}" for j in (b, a)
    )
    if a != b:
        places, counts = scorer.combinations.places, scorer.combinations.counts
        i, j = places[a][levels[a]], places[b][levels[b]]
        rarer = int(min(counts[i, i], counts[j, j]))
        together = f"{int(counts[i, j]):,} of {rarer:,} possible rows"
        return f"{first} and {second}; they go together in {together}"
    coder = columns.coders[a]
    if levels[a] < 0:
        return first if levels[a] == UNSEEN else f"{columns.categories[a].name} is missing"
    return f"{first}, as in only {coder.counts[levels[a]]:,} of {coder.total:,} rows"
