"""Finds the actions, rewards and probabilities in a logged table."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from untaught.charts.wording import count
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.tables.read import Table
from untaught.tables.spelling import fold

_USUAL_NAMES = {
    "action": "action arm treatment variant offer item itemid shown ad adid",
    "reward": "reward click clicked converted conversion purchased revenue response outcome",
    "probability": "probability propensity propensityscore pscore prob actionprob "
    "actionprobability",
}
_FLAGS = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}
_MAX_ACTIONS = 1_000
_LEAST_ROWS = 10


@dataclass(frozen=True)
class Log:
    """The complete `rows` of a table. `actions` index `names`; `roles` name the columns."""

    rows: Array
    names: list[str]
    actions: Array
    rewards: Array
    probabilities: Array | None
    roles: dict[str, str | None]
    not_context: list[str]
    notes: list[str]


def read_log(table: Table, action: str | None, reward: str | None, probability: str | None) -> Log:
    """Columns that are not given are found by their usual names."""
    taken = [each for each in (action, reward, probability) if each is not None]
    action = _column(table, "action", action, taken)
    reward = _column(table, "reward", reward, taken)
    probability = _column(table, "probability", probability, taken)
    if action is None or reward is None:
        role = "action" if action is None else "reward"
        raise InputError(
            f"{table.name} has no {role} column by a usual name. Give it with --{role} COLUMN. "
            f"The columns are {', '.join(map(repr, table.values.columns[:20]))}."
        )
    if len({action, reward, probability}) < 3:
        raise InputError("The action, reward and probability must be different columns.")

    rewards = _numbers(table, reward)
    # As typed: "none" reads as a missing value elsewhere, but here it is an action.
    typed = _cells(table, action).fill_null("")
    complete = ~np.isnan(rewards) & ~typed.is_in(["", "NaN"]).to_numpy()
    probabilities = None
    if probability is not None:
        probabilities = _numbers(table, probability)
        if _cells(table, probability).str.contains("%").any() and np.nanmax(probabilities) > 1:
            probabilities = probabilities / 100
        wrong = complete & ~((probabilities >= 1e-12) & (probabilities <= 1))
        _refuse(table, probability, wrong, "a probability above 0 and at most 1")
    rows = np.flatnonzero(complete)
    if len(rows) < _LEAST_ROWS:
        raise InputError(
            f"{table.name} has {count(len(rows), 'row')} with an action and a reward; "
            f"it takes at least {_LEAST_ROWS}, and an estimate takes hundreds."
        )
    notes = []
    if missing := len(complete) - len(rows):
        notes.append(
            f"Left out {count(missing, 'row')} with no action or no reward. If a blank reward "
            "means no response, write 0 there."
        )
    outcomes = [name for name in _usual(table, "reward") if name not in (action, reward)]
    if outcomes:
        notes.append(f"Not used as context, as likely outcomes: {', '.join(map(repr, outcomes))}.")

    keys = pl.select(fold(pl.lit(typed.gather(rows)))).to_series()
    actions = keys.rank("dense").to_numpy().astype(np.int64) - 1
    first = np.unique(actions, return_index=True)[1]
    if not 2 <= len(first) <= _MAX_ACTIONS:
        raise InputError(
            f"Column {action!r} of {table.name} holds {count(len(first), 'different action')}; "
            f"it takes from 2 to {_MAX_ACTIONS:,}. Give the right column with --action."
        )
    names = typed.gather(rows[first]).to_list()
    roles = {"action": action, "reward": reward, "probability": probability}
    not_context = [*filter(None, roles.values()), *outcomes]
    logged = None if probabilities is None else probabilities[rows]
    return Log(rows, names, actions, rewards[rows], logged, roles, not_context, notes)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _usual(table: Table, role: str) -> list[str]:
    return [name for name in table.values.columns if _key(name) in _USUAL_NAMES[role].split()]


def _column(table: Table, role: str, given: str | None, taken: list[str]) -> str | None:
    columns = table.values.columns
    if given is None:
        found = [name for name in _usual(table, role) if _key(name) not in map(_key, taken)]
        found = [name for name in found if _key(name) == role] or found
    elif not (
        found := [given] * (given in columns) or [c for c in columns if _key(c) == _key(given)]
    ):
        raise InputError(
            f"{table.name} has no column {given!r}. "
            f"The columns are {', '.join(map(repr, columns[:20]))}."
        )
    if len(found) > 1:
        raise InputError(
            f"In {table.name}, the {role} could be {' or '.join(map(repr, found))}. "
            f"Choose with --{role} COLUMN."
        )
    return found[0] if found else None


def _cells(table: Table, name: str) -> pl.Series:
    return table.cells[:, table.values.columns.index(name)].cast(pl.String).str.strip_chars()


def _numbers(table: Table, name: str) -> Array:
    """Yes and no count as 1 and 0, and a blank is NaN."""
    column = table.values[name]
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars().str.to_lowercase().replace(_FLAGS)
    numbers = column.cast(pl.Float64, strict=False)
    wrong = column.is_not_null() & numbers.is_null()
    _refuse(table, name, wrong.to_numpy() | (np.abs(numbers.to_numpy()) > 1e100), "a finite number")
    return numbers.to_numpy()


def _refuse(table: Table, name: str, wrong: Array, wanted: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        cell = (_cells(table, name)[row] or "")[:40]
        raise InputError(
            f"Row {row + 1:,} of {table.name} has {cell!r} in column {name!r}; it must be {wanted}."
        )
