"""Splits delimited text into a grid: with Polars when it is regular, and line by line when not."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.tables.content import Content, MappedFile
from untaught.tables.header import COMMENT
from untaught.tables.layout import Layout, find_layout
from untaught.tables.rectangle import (
    MAX_CELL_BYTES,
    MAX_COLUMNS,
    Cells,
    Hints,
    check_width,
    oversized,
)
from untaught.tables.values import looks_like_value

_SAMPLE_BYTES = 2**16
_UNSPLIT = "\x1f"  # the separator of a file with one column
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Each separator with the signs, in a cell, that another one is meant. The rarest in text is first.
_RIVALS = {
    "\t": re.compile(r"[;|]|(?<!\d),\S|,[^\d\s]"),
    ";": re.compile(r"[\t|]|(?<!\d),\S|,[^\d\s]"),
    "|": re.compile(r"[\t;]|(?<!\d),\S|,[^\d\s]"),
    ",": re.compile(r"[\t;|]"),
}
_DECLARED = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"(?:[^"]|"")++"\s*')
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def from_delimited(content: Content, name: str, hints: Hints) -> Cells:
    """The table in UTF-8 text."""
    separator = hints.separator and SPELLED.get(hints.separator.lower(), hints.separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    if content[-1:] == b"\x1a":  # DOS marks the end of a file
        content = content[:-1]
    if declared := _DECLARED.match(content):
        separator, content = separator or declared[1].decode(), content[declared.end() :]
    if not re.search(rb"\S", content):
        raise InputError(f"There is nothing in {name}: it is empty.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    lines = _first_lines(content)
    if not separator and _is_wrapped(lines):
        cells = _split_irregular(content, _UNSPLIT, name).to_series().fill_null("")
        content = "\n".join(cells).encode()
        lines = _first_lines(content)
    separator = separator or _choose_separator(lines)
    width = max(map(len, _sampled(lines, separator)), default=1)
    check_width(width, name)

    grid = _split_regular(content, separator, width)
    if grid is None:
        grid = _split_irregular(content, separator, name)
    place = _line_numbers(grid)
    layout = find_layout(grid, name, hints, place)
    if layout.header_rows and not layout.names[-1]:
        _check_long_rows(layout, grid, _sampled(lines, separator), name, place)
    found = layout.cells(layout.cut(grid), place)
    found.separator = None if separator == _UNSPLIT else separator
    return found


def _first_lines(content: Content) -> list[str]:
    """Whole lines from the start: several even of a wide table, but never very many bytes."""
    size = _SAMPLE_BYTES
    while size < min(len(content), 2**22) and content[:size].count(b"\n") < 10:
        size *= 2
    text = content[:size].decode(errors="ignore")
    lines = io.StringIO(text, newline="").readlines()
    return (lines[:-1] or lines if size < len(content) else lines)[:600]


def _sampled(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.strip() for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _is_wrapped(lines: list[str]) -> bool:
    """Whether a spreadsheet took each line for one cell, and saved it in quotes."""
    if len(lines) < 2 or not all(_QUOTED_LINE.fullmatch(line) for line in lines):
        return False
    rows = _sampled([row[0] for row in _sampled(lines, _UNSPLIT)], ",")
    return ", " not in lines[0] and len(set(map(len, rows))) == 1 and len(rows[0]) > 2


def _choose_separator(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of clean cells."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    scores = {}
    for separator, rivals in _RIVALS.items():
        rows = _sampled(lines, separator)
        counts = Counter(len(row) for row in rows if len(row) > 1)
        if not counts:
            continue
        first = next(index for index, row in enumerate(rows) if len(row) > 1)
        split = [row for row in rows if len(row) > 1]
        # Under a lone name, commas are parts of numbers or sentences.
        if first and separator == "," and _is_one_column(rows[first - 1 :], len(split)):
            continue
        if len(split) * 4 < len(rows) - first and (first or separator != ","):
            continue
        width = max(counts, key=lambda count: (counts[count], count))
        clean = sum(not any(map(rivals.search, row[:50])) for row in split if len(row) == width)
        scores[separator] = len(split) + counts[width] + 2 * clean + (first == 0) / 2
    if scores:
        return max(scores, key=scores.__getitem__)
    rows = _sampled(lines, " ")
    aligned = len(rows) > 1 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    if aligned and not looks_like_value(lines[-1].strip()):
        numeric = (any(map(looks_like_value, row[:50])) for row in rows[1:30])
        return " " if all(numeric) else _UNSPLIT
    return " " if aligned and len(rows[0]) > 2 and "." in rows[-1][0] else _UNSPLIT


def _is_one_column(rows: list[list[str]], split: int) -> bool:
    if all(looks_like_value(",".join(row)) for row in rows[1:30]):
        return True
    widths = Counter(map(len, rows[1:]))
    if widths[1] >= split:
        return not any(looks_like_value(cell) for row in rows[1:30] for cell in row[1:])
    return False


def _split_regular(content: Content, separator: str, width: int) -> pl.DataFrame | None:
    """None unless quotes and line ends are by the book: Polars would join or cut rows otherwise."""
    if separator == " " or not separator.isascii() or content[:1] in (b"\r", b"\n"):
        return None
    if content.find(b"\r") >= 0 and _LONE_RETURN.search(content):
        return None
    if content.find(b'"') >= 0 and not _quotes_are_regular(content, separator):
        return None
    try:
        return pl.read_csv(
            content.path if isinstance(content, MappedFile) else content,
            glob=False,
            has_header=False,
            separator=separator,
            schema={str(position): pl.String for position in range(width)},
            missing_columns="insert",
            truncate_ragged_lines=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _quotes_are_regular(content: Content, separator: str) -> bool:
    """Whether quotes, taken in pairs, each open at a cell's start and close at its end."""
    data = np.frombuffer(content, np.uint8)
    border = np.zeros(256, dtype=bool)
    border[list(f'{separator}"\r\n'.encode())] = True
    inside, step = 0, 2**20
    for start in range(0, len(data), step):
        quotes = np.flatnonzero(data[start : start + step] == ord('"')) + start
        before = data.take(quotes[inside::2] - 1, mode="clip")
        after = data.take(quotes[1 - inside :: 2] + 1, mode="clip")
        if not (border[before].all() and border[after].all()):
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def _split_irregular(content: Content, separator: str, name: str) -> pl.DataFrame:
    """Takes any line ending, rows of any length, and quotes as typed: 5" nail, "Big" Joe."""
    lines = io.StringIO(str(content, "utf-8").replace("\r\r\n", "\r\n"), newline="").readlines()
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    padded = separator == " " or content.find(f'{separator} "'.encode()) >= 0
    source = iter(lines)
    blocks, rows, done, width = [], [], 0, 1
    while done < len(lines):
        reader = csv.reader(source, delimiter=separator, skipinitialspace=padded, strict=True)
        start = done
        try:
            for row in islice(reader, 20_000):
                rows.append(row)
                done = start + reader.line_num
        except csv.Error as error:
            if "field limit" in str(error):
                raise oversized(f"line {done + 1}", name) from error
            if start + reader.line_num > done + 1 or lines[done].count('"') % 2:
                raise InputError(
                    f"A quote opens on line {done + 1} of {name} and does not close at the end of "
                    'a cell. Close it, or write it twice ("") inside a quoted cell.'
                ) from error
            rows.append(_split_loosely(lines[done], separator))
            done += 1
        if len(rows) >= 20_000 or done == len(lines):
            width = max(width, *map(len, rows))
            _check_padding(width, len(lines), len(content), name)
            columns = list(zip_longest(*rows)) or [(None,) * len(rows)]
            schema = {str(position): pl.String for position in range(len(columns))}
            blocks.append(pl.DataFrame(columns, schema=schema, orient="col"))
            rows = []
    return pl.concat(blocks, how="diagonal").select(pl.all().replace("", None))


def _split_loosely(line: str, separator: str) -> list[str]:
    """Quotes count only around a whole cell, spaces aside."""
    mark = re.escape(separator)
    cell = re.compile(rf' *"((?:[^"]|"")*)" *{mark}|([^{mark}]*){mark}')
    found = cell.findall(line.rstrip("\r\n") + separator)
    return [plain or quoted.replace('""', '"') for quoted, plain in found]


def _check_padding(width: int, lines: int, size: int, name: str) -> None:
    check_width(width, name)
    if width * lines > 20 * max(size, 100 * MAX_COLUMNS):
        raise InputError(f"One line of {name} has {width:,} cells, far more than all the others.")


def _line_numbers(grid: pl.DataFrame) -> Callable[[int], str]:
    @cache
    def place(row: int) -> str:
        above = pl.concat(grid.head(row).get_columns()) if row else pl.Series([""])
        breaks = above.str.count_matches("\n", literal=True).sum()
        return f"line {row + 1 + int(breaks)}"

    return place


def _check_long_rows(
    layout: Layout,
    grid: pl.DataFrame,
    sample: list[list[str]],
    name: str,
    place: Callable[[int], str],
) -> None:
    """Cells past the header's end are a column without a name, or a separator typed in a cell."""
    named = max((len(sample[row]) for row in layout.header_rows if row < len(sample)), default=0)
    if not named or layout.columns[-1] < named:
        return
    beyond = grid[:, named:].select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    long = layout.rows[beyond.to_series().fill_null(False).to_numpy()[layout.rows]]
    lengths = {len(sample[row]) for row in layout.rows[: len(sample)] if row < len(sample)}
    if len(lengths) > 1 or (len(long) < len(layout.rows) and max(lengths, default=0) <= named):
        raise InputError(
            f"There are more cells on {place(int(long[0]))} of {name} than the {named} that the "
            "header names. Put quotes around the cell that holds a separator, or name the column."
        )
    labels = grid.to_series(0).gather(layout.rows)
    if lengths == {named + 1} and layout.columns[0] == 0 and labels.is_unique().all():
        layout.names = ["", *layout.names[:-1]]
        layout.notes.append("The header is one name short, so the first column holds row labels.")
