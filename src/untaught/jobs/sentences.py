"""Puts the figures of a summary into the plain sentences that open the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from untaught.charts.wording import count, group_noun, percent
from untaught.tables.read import Table


def about_matrix(table: Table) -> list[str]:
    """A hint for a matrix of distances that was given as an ordinary table."""
    numbers = [column for column in table.values if column.dtype.is_numeric()]
    if not 3 <= len(numbers) == table.values.height:
        return []
    cells = np.column_stack([column.cast(pl.Float64).to_numpy() for column in numbers])
    if cells.diagonal().any() or not np.array_equal(cells, cells.T):
        return []
    return ["This looks like a matrix of distances. If so, add --distances (distances=True)."]


def about_groups(summary: Mapping[str, Any]) -> list[str]:
    """The verdict, and its evidence beside what chance gives."""
    clusters, rows = summary["clusters"], count(summary["n_rows"], "row")
    k, natural = clusters["k"], clusters["natural_k"]
    if clusters["verdict"] == "groups":
        shaky = sum(group["tentative"] for group in clusters["groups"])
        found = f"{k} groups, {shaky} of them tentative" if shaky else f"{k} separate groups"
        sentences = [f"The {rows} fall into {found}.", _about_stability(clusters)]
    elif natural > 1:
        cut = f"were cut into {k} slices" if k > 1 else "stay together"
        sentences = [
            f"The {rows} {cut}, as you asked.",
            f"That does not follow the table's {natural} separate groups. To see those, choose "
            "neither k nor a method.",
        ]
    elif clusters["verdict"] == "slices":
        sentences = [
            f"No separate groups: the {rows} form one cloud, cut here into {k} slices.",
            "Slices are handy segments, but no gap lies between them. " + _about_link(clusters),
        ]
    else:
        outcome = f"The {k} slices that you asked for are arbitrary."
        sentences = [
            f"No groups were found in the {rows}.",
            f"{_about_link(clusters)} {outcome if k > 1 else 'Every row is in cluster 0.'}",
        ]
    if clusters["unstable_k"]:
        sentences.append(
            f"A split into {clusters['unstable_k']} groups appeared, but did not hold on resamples."
        )
    if clusters["fitted_rows"] < summary["n_rows"]:
        sample = count(clusters["fitted_rows"], "row")
        sentences.append(f"The model learned from a sample of {sample}, then labelled them all.")
    return sentences + _about_unassigned(summary)


def _about_stability(clusters: Mapping[str, Any]) -> str:
    sentence = (
        f"Their stability on resampled rows is {clusters['stability']:.2f}, where 1 means that "
        "the same groups come back and 0 that none does."
    )
    if shaky := [str(group["id"]) for group in clusters["groups"] if group["tentative"]]:
        sentence += f" Take group{'s' * (len(shaky) > 1)} {', '.join(shaky)} as tentative."
    return sentence


def _about_link(clusters: Mapping[str, Any]) -> str:
    link = clusters["strongest_link"]
    if link is None:
        return "No clear gap parts the rows, and there is no second column to relate them by."
    if link["chance"] >= 1:
        return "There are too few rows to tell whether the columns are related."
    pair = f"{' and '.join(link['columns'])}, at {link['correlation']:.2f}"
    chance = f"chance reaches {link['chance']:.2f}"
    if link["related"]:
        return f"The columns are related: the strongest rank correlation joins {pair}; {chance}."
    return f"The columns show no clear relation: the strongest joins {pair}, and {chance}."


def _about_unassigned(summary: Mapping[str, Any]) -> list[str]:
    if not (amount := summary["clusters"].get("unassigned")):
        return []
    share = percent(amount / summary["n_rows"])
    return [f"Unassigned, as empty or in no group: {count(amount, 'row')} ({share}), cluster -1."]


def about_columns(summary: Mapping[str, Any]) -> list[str]:
    """Which columns counted, and how many gaps were filled."""
    columns = summary["columns"]
    unused = [column["name"] for column in columns if not column["used"]]
    used = f"Used {len(columns) - len(unused):,} of {count(len(columns), 'column')}"
    if gaps := sum(column["gaps_filled"] for column in columns):
        used += f" and filled {count(gaps, 'gap')}"
    if not unused:
        return [f"{used}.", *summary["notes"]]
    more = f" and {len(unused) - 5:,} more" if len(unused) > 5 else ""
    return [f"{used}. Left out: {', '.join(unused[:5])}{more}.", *summary["notes"]]


def about_new_rows(summary: Mapping[str, Any]) -> list[str]:
    """Where new rows went, beside where the fitted ones did."""
    clusters = summary["clusters"]
    kind = group_noun(clusters["verdict"], clusters["k"])
    rows, top = summary["n_rows"], max(clusters["groups"], key=lambda group: group["size"])
    if clusters["k"] == 1:
        sentences = [f"Scored {count(rows, 'row')}. The model has no groups to sort rows into."]
    else:
        sentences = [f"Sorted {count(rows, 'row')} into the model's {count(clusters['k'], kind)}."]
    if clusters["k"] > 1 and top["size"]:
        took = f"{percent(top['share'])} of them" if rows > 1 else "it"
        sentences.append(
            f"{kind.title()} {top['id']} took {took}, and held {percent(top['fitted_share'])} of "
            "the rows when fitted."
        )
    if empty := [each["name"] for each in summary["columns"] if each["gaps_filled"] == rows]:
        more = f" and {len(empty) - 5} more" if len(empty) > 5 else ""
        sentences.append(
            f"No row has a value in {', '.join(empty[:5])}{more}, so the results lean on estimates."
        )
    return sentences + _about_unassigned(summary)
