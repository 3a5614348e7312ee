"""Scores a table's rows with a fitted detector, and weighs its alarms against chance."""

from typing import Any

import numpy as np
import polars as pl

from untaught.anomaly.detector import AnomalyDetector
from untaught.charts.wording import count, number
from untaught.core import progress
from untaught.tables.read import Table

_LISTED = 200  # in the summary; rows.csv has them all
_FULL_REASONS = 5_000  # the rest only name their column


def find_anomalies(
    detector: AnomalyDetector, table: Table, *, new: bool, base_rate: float | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The three result columns, and the summary's `anomalies`. `new` rows were not fitted on."""
    with progress.task("Scoring rows"):
        values = detector.values(table)
        scores = detector.scores(values)
        flagged = np.flatnonzero(scores > -detector.offset_)
        flagged = flagged[np.argsort(-scores[flagged], kind="stable")]
        texts = detector.reasons(values.take(flagged[:_FULL_REASONS]))
        texts += detector.reasons(values.take(flagged[_FULL_REASONS:]), brief=True)

    reasons = pl.repeat(None, len(scores), dtype=pl.String, eager=True)
    order = np.argsort(flagged)
    columns = {
        "anomaly_score": scores.round(3),
        "is_anomaly": scores > -detector.offset_,
        "anomaly_reason": reasons.scatter(flagged[order], pl.Series(texts, dtype=pl.String)[order]),
    }
    rate = detector.false_alarm_rate_
    summary = {
        "count": len(flagged),
        "threshold": round(-detector.offset_, 3),
        "false_alarms": detector.false_alarms,
        "expected_by_chance": round(rate * len(scores), 2),
        "base_rate": base_rate,
        "chance_real": None if base_rate is None else _chance_real(base_rate, rate),
        "least_chance_real": None
        if base_rate is None
        else _chance_real(base_rate, detector.false_alarms),
        "fitted_rows": detector.fitted_rows_,
        "too_few_rows": detector.shortage_,
        "ordered": detector.ordered_,
        "drifting_columns": detector.drifting_columns(),
        "backtest": detector.backtest_,
        "shifted_columns": detector.shift_.columns(values, detector.columns_) if new else [],
        "top": [
            {"row": int(row) + 1, "score": round(float(scores[row]), 3), "reason": text}
            for row, text in zip(flagged[:_LISTED], texts, strict=False)
        ],
    }
    return pl.DataFrame(columns), summary


def _chance_real(base_rate: float, false_alarms: float) -> float:
    """By Bayes's rule, if every real anomaly raises an alarm."""
    return round(base_rate / (base_rate + (1 - base_rate) * false_alarms), 4)


def about_anomalies(found: dict[str, Any]) -> list[str]:
    """The alarms beside what chance gives, then what qualifies them."""
    expected, ceiling = found["expected_by_chance"], _share(found["false_alarms"])
    by_chance = f"about {number(round(expected))}" if expected >= 1 else "less than one"
    sentences = [
        f"{count(found['count'], 'row')} stand{'s' * (found['count'] == 1)} out. Chance alone "
        f"would flag {by_chance}, under a ceiling of {ceiling} false alarms."
        if found["count"]
        else "No anomalies: no row stands out by more than chance explains."
    ]
    if found["base_rate"] is not None:
        sentences.append(
            f"If {_share(found['base_rate'])} of rows are real anomalies and all are caught, "
            f"an alarm is real with a chance of about {_share(found['chance_real'])}, or "
            f"{_share(found['least_chance_real'])} if false alarms reach their ceiling."
        )
    if found["too_few_rows"]:
        sentences.append(f"The fitted {found['too_few_rows']}")
    if test := found["backtest"]:
        drifting = found["drifting_columns"]
        where = f" in {_listed(drifting)}" if drifting else ""
        sentences.append(
            f"The fitted rows look ordered in time, so slow drift{where} raises no alarm. In a "
            "back-test, a detector fitted on the first two thirds flagged "
            f"{_share(test['flagged'])} of the rest."
        )
    if shifted := found["shifted_columns"]:
        moves = [f"{each['column']} ({each['how']})" for each in shifted]
        sentences.append(
            f"This batch as a whole has moved from the fitted rows, in {_listed(moves)}."
        )
    return sentences


def _share(share: float) -> str:
    return f"{number(float(f'{100 * share:.2g}'))}%"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)
