"""Read a grid that is drawn as text."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from untaught.core.errors import InputError

MAX_TILES = 250_000
_LEGEND = "S start, G goal, H hole, B bonus, # wall, . or F floor"


def read_grid(path: str | Path) -> NDArray[np.bytes_]:
    """The letters of the grid drawn in a UTF-8 text file."""
    try:
        drawing = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    return parse_grid(drawing, source=str(path))


def parse_grid(drawing: str, source: str = "The grid") -> NDArray[np.bytes_]:
    """One capital letter a tile, with F for floor. Blanks around the rows do not count."""
    rows: list[str] = []
    for number, line in enumerate(drawing.splitlines(), start=1):
        row = line.strip()
        if not row:
            continue
        indent = len(line) - len(line.lstrip())
        if len(row) * (len(rows) + 1) > MAX_TILES:
            raise InputError(f"{source} has more than {MAX_TILES:,} tiles. Draw a smaller one.")
        for column, letter in enumerate(row, start=indent + 1):
            if letter not in "SGHBFsghbf#.":
                raise InputError(
                    f"{source}, line {number}, column {column}: {letter!r} is not a tile. "
                    f"Use {_LEGEND}."
                )
        if rows and len(row) != len(rows[0]):
            raise InputError(
                f"{source}, line {number}, column {indent + min(len(row), len(rows[0])) + 1}: "
                f"this row has {len(row)} tiles and the first has {len(rows[0])}. "
                "Make all rows equally long."
            )
        rows.append(row.upper().replace(".", "F"))
    for letter, name in (("S", "start"), ("G", "goal")):
        if not any(letter in row for row in rows):
            raise InputError(f"{source} has no {name}. Mark a tile with {letter}.")
    return np.array([list(row) for row in rows], dtype="S1")
