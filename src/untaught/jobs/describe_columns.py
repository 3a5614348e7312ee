"""Lists what was done to each column of a table."""

from typing import Any

import numpy as np

from untaught.charts.wording import count
from untaught.tables.encoder import TableEncoder
from untaught.tables.levels import MISSING, UNSEEN, Levels
from untaught.tables.plans import Plan
from untaught.tables.read import Table


def describe_columns(table: Table, encoder: TableEncoder) -> list[dict[str, Any]]:
    """For each of this table's columns: how it was read, and what the encoder made of it."""
    plans = {plan.name: plan for plan in encoder.plans_}
    columns = []
    for name in table.values.columns:
        plan = plans.get(name) or Plan(name, "extra", False, "passed through: new to the model")
        gaps, unseen = _gaps_and_unseen(plan, table) if plan.used else (0, 0)
        remarks = [plan.why]
        if gaps:
            how = (
                "counted as average" if isinstance(plan.coder, Levels) else "estimated from the row"
            )
            remarks.append(f"{count(gaps, 'gap')} {how}")
        if unseen:
            remarks.append(f"{count(unseen, 'row')} with a value that the model does not know")
        columns.append(
            {
                "name": name,
                "kind": plan.kind,
                "used": plan.used,
                "why": "; ".join(remarks),
                "gaps_filled": gaps,
                "notes": table.column_notes.get(name, []),
            }
        )
    return columns


def _gaps_and_unseen(plan: Plan, table: Table) -> tuple[int, int]:
    values = plan.read(table)
    if isinstance(plan.coder, Levels):
        return int(np.sum(values == MISSING)), int(np.sum(values == UNSEEN)) * plan.coder.complete
    return int(np.isnan(values).sum()), 0
