"""One basket in each line: splits the lines, and tells them from the rows of a table."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain

import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.rules.baskets import Baskets
from untaught.rules.spellings import item_key, merge_spellings
from untaught.tables.delimited import SPELLED
from untaught.tables.header import COMMENT
from untaught.tables.spelling import tidy_all

Rows = list[list[str]]

SAMPLE = 2000
_PADDING = ("", "na", "n/a", "nan", "null")
_HEADING = re.compile(r"(item|product|article|basket|transaction|column|col|v)(s|\(s\))?[ _.]?\d*")
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


def split_lines(text: str, name: str, separator: str | None, known: Collection[str]) -> Rows:
    """The cells of each line. `known` holds the keys of a model's items, which stay whole."""
    lines = io.StringIO(text.rstrip("\x1a").replace("\r\r\n", "\n"), newline=None).readlines()
    if lines and (declared := _DECLARED.fullmatch(lines[0])):
        separator, lines[0] = separator or declared[1], "#"
    separator = SPELLED.get(separator.lower(), separator) if separator else None
    separator = separator or _separator(lines, known)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    try:
        if separator == " ":
            lines = [" ".join(line.split()) for line in lines]
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"Cannot split {name} into items: {error}. Check its quotes.") from error


def _separator(lines: list[str], known: Collection[str]) -> str:
    sample = [line for line in lines[:SAMPLE] if line.strip() and not COMMENT.match(line)]
    bare = [re.sub(r'"[^"]*"', "x", line).strip(" \n") for line in sample]
    uses = {mark: sum(mark in line for line in bare) for mark in "\t;|,"}
    best = max(uses, key=uses.__getitem__)
    if uses[best] * 10 > len(sample) or any(item_key(line) in known for line in sample):
        return best
    words = Counter(chain.from_iterable(set(line.split()) for line in set(bare)))
    # Words that never change company are the names of single items, such as "whole milk".
    mixing = sum(count > 1 for count in words.values()) * 2 > len(words)
    numbers = sum(map(str.isdigit, words)) * 2 > len(words)
    return " " if mixing or numbers or any(item_key(word) in known for word in words) else best


def _keys(row: list[str]) -> list[str]:
    """The row's cells as keys, without the padding at its end."""
    keys = ["" if key in _PADDING else key for key in map(item_key, row)]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def _is_heading(keys: list[str]) -> bool:
    """Such as `Item 1, Item 2`, perhaps after the name of a column of labels, or `0, 1, 2`."""
    counting = len(keys) > 1 and keys == [str(at) for at in range(len(keys))]
    return counting or all(map(_HEADING.fullmatch, keys[len(keys) > 2 :] or ["?"]))


def are_baskets(rows: Rows, name: str, header: bool | None, known: Collection[str]) -> bool:
    """Whether the rows are baskets. In a table, each column has values of its own instead."""
    rows = [keys for row in rows[:SAMPLE] if (keys := _keys(row)) and not COMMENT.match(keys[0])]
    start = next((at for at, row in enumerate(rows) if len(row) > 1), None)
    if start is None:
        return True
    top, body = rows[start], [row for row in rows[start + 1 :] if row != rows[start]]
    columns_of = defaultdict(set)
    for row in body:
        for column, key in enumerate(row):
            columns_of[key].add(column)
    cells = [key for row in body for key in row if key]
    count = max(len(body), 1)
    wandering = sum(len(columns_of[key]) > 1 for key in cells) > 0.4 * len(cells)
    repeating = sum(len(set(row)) < len(row) or "" in row for row in body) > 0.6 * count
    ragged = max(Counter(map(len, body)).values(), default=0) < 0.8 * count
    numeric = sum(key.isdigit() for key in cells) > 0.95 * len(cells)
    fresh = not any(key in columns_of or key[:1].isdigit() for key in top if key)
    spans = sum(len(row) > len(top) for row in body) <= 0.1 * count
    if known and all(key in known for key in top) and set(cells) <= {"0", "1"} and body:
        return False
    if any(key in known for key in top) and not repeating:
        return True
    if repeating and not (ragged and not spans):
        return False
    if ragged and (wandering or not spans):
        return True
    if (fresh and spans and header is not False) or header:
        return _is_heading(top) and wandering
    if ragged or not numeric:
        return ragged or len(body) < 5 or (wandering and not any("." in key for key in top))
    if len(top) > 2 and all(np.all(np.diff(_whole(row)) > 0) for row in body):
        return True
    raise InputError(
        f"Every line of {name} holds {len(top)} whole numbers, and no header says what they are. "
        "Add --layout lines if they are items, --layout long if they are a basket and an item, "
        "or --layout table."
    )


def _whole(row: list[str]) -> list[float]:
    return [float(key) for key in row if key.isdecimal()]


def of_rows(
    rows: Rows, name: str, header: bool | None, known: Collection[str], notes: list[str]
) -> tuple[Baskets, pl.Series | None]:
    """The baskets, and their labels if each line starts with one. Adds to `notes`."""
    for number, row in enumerate(rows, 1):
        if row and "\n" in "".join(row).rstrip("\n"):
            raise InputError(f"A quote opens in row {number} of {name} and does not close there.")
    comments = {at for at, row in enumerate(rows) if row and COMMENT.match(row[0])}
    if comments:
        notes.append(f"Skipped comments ({len(comments):,} of the lines).")
    used = [at for at, row in enumerate(rows) if at not in comments and "".join(row).strip()]
    above = _lines_above(rows, used, name, header, known, notes)
    for at in used[:above]:
        notes.append(f"Skipped line {at + 1} as a heading: {' '.join(rows[at]).strip()[:60]!r}.")
    headings, used = [rows[at] for at in used[:above]], used[above:]
    if not used:
        raise InputError(f"There are no baskets in {name}.")
    if (
        empty := used[-1]
        - used[0]
        + 1
        - len(used)
        - sum(used[0] < at < used[-1] for at in comments)
    ):
        notes.append(f"Skipped empty lines ({empty:,}).")
    rows = [rows[at] for at in used if rows[at] not in headings]

    labels = None
    if len(rows) >= 10 and all(row[0].strip() == str(len(_keys(row)) - 1) for row in rows):
        notes.append("The first cell of each line counts its items, so it is not one of them.")
        rows = [row[1:] for row in rows]
    elif _start_with_labels(rows, known):
        notes.append("The first cell of each line is unique, so it names the basket.")
        labels, rows = pl.Series([row[0].strip() for row in rows]), [row[1:] for row in rows]
    values = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String)
    return of_text(values, np.fromiter(map(len, rows), np.int64, len(rows))), labels


def of_text(values: pl.Series, sizes: np.ndarray) -> Baskets:
    """Baskets from cells as typed. Items that are all plain whole numbers become numbers."""
    values = tidy_all(values.cast(pl.String))
    values = values.set(values.str.to_lowercase().is_in(_PADDING).fill_null(False), None)
    if values.count() and values.str.contains(r"^(0|[1-9][0-9]{0,17})$").all():
        values = values.cast(pl.Int64)
    return merge_spellings(Baskets.of_values(values, sizes))


def _start_with_labels(rows: Rows, known: Collection[str]) -> bool:
    firsts = {row[0] for row in rows}
    if len(firsts) < max(len(rows), 20) or any(item_key(first) in known for first in firsts):
        return False
    counting = all(row[0].strip() == str(at) for at, row in enumerate(rows, rows[0][0] != "0"))
    return counting or firsts.isdisjoint(chain.from_iterable(row[1:] for row in rows))


def _lines_above(
    rows: Rows,
    used: list[int],
    name: str,
    header: bool | None,
    known: Collection[str],
    notes: list[str],
) -> int:
    """How many of the `used` lines are titles or a header. Their cells occur in no basket."""
    if header is False:
        return 0
    sample = [_keys(rows[at]) for at in used[:SAMPLE]]
    seen = Counter(chain.from_iterable(map(set, sample)))
    headings = Counter(tuple(keys) for keys in sample if _is_heading(keys))

    def is_strange(keys: list[str]) -> bool:
        most = headings[tuple(keys)] if headings[tuple(keys)] * 20 < len(sample) else 1
        return all(seen[key] <= max(most, 1) and key not in known for key in keys)

    strange = [is_strange(keys) for keys in sample]
    leading = strange.index(False) if False in strange else len(strange)
    spaced = len(used) * 1.2 < len(rows) - 5
    above = 0
    for at in range(min(leading, 8, len(used) - 1)):
        if _is_heading(sample[at]) or (not spaced and used[at + 1] > used[at] + 1):
            above = at + 1
    if header:
        return above or max(min(leading, 8), 1)
    if above >= leading:
        return above
    # Where many lines are as strange, only its form gives a title away.
    rare = len(sample) >= 30 and sum(strange[leading:]) < 0.1 * len(sample)
    numbered = all(key.isdigit() for keys in sample[leading:] for key in keys if key)
    worded = leading < len(sample) and not all(map(str.isdigit, sample[above]))
    if rare or (numbered and worded):
        text = " ".join(rows[used[above]]).strip()[:60]
        raise InputError(
            f"Line {used[above] + 1} of {name}, {text!r}, shares no item with the other lines. "
            "Add --header if it is a title or a header, or --no-header if it is a basket."
        )
    notes.append(f"Read line {used[above] + 1} as a basket. If it is a heading, add --header.")
    return above
