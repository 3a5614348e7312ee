"""Lists what was done to each column of a table."""

from typing import Any

from untaught.report.wording import count, number
from untaught.tables.encoder import TableEncoder
from untaught.tables.read import Table


def describe_columns(
    table: Table, encoder: TableEncoder, gaps: dict[str, int]
) -> list[dict[str, Any]]:
    """The encoder's verdict on each of this table's columns, with the gaps that it filled."""
    known = {column["name"]: column for column in encoder.columns_}
    medians = dict(zip(encoder.used_, encoder.medians_.tolist(), strict=True))
    columns = []
    for name in table.values.columns:
        extra = {"name": name, "kind": "extra", "used": False, "why": "new to the model"}
        column = {**known.get(name, extra), "gaps_filled": gaps.get(name, 0)}
        if gaps.get(name):
            filled = f"{count(gaps[name], 'gap')} filled with the median, {number(medians[name])}"
            column["why"] += f"; {filled}"
        columns.append(column)
    return columns
