"""Puts the figures of a summary into the plain sentences that open the report."""

from collections.abc import Mapping
from typing import Any

from untaught.charts.wording import count, percent


def about_groups(summary: Mapping[str, Any]) -> list[str]:
    """The verdict, and its evidence beside what chance gives."""
    clusters, rows = summary["clusters"], count(summary["n_rows"], "row")
    k, score, chance = clusters["k"], clusters["silhouette"], clusters["chance_silhouette"]
    if clusters["verdict"] == "none":
        reason = "as you asked" if clusters["chosen_by"] == "user" else "too few differ to split"
        return [f"The {rows} stay in one group: {reason}."]
    if clusters["verdict"] == "groups":
        sentences = [f"The {rows} fall into {k} groups that are more distinct than chance."]
    else:
        sentences = [f"The {rows} were cut into {k} slices, not clearly more distinct than chance."]
    if score is not None:
        sentences.append(
            f"Their silhouette is {score:.2f} out of 1; look-alike tables without groups score "
            f"up to {chance:.2f}."
        )
    return sentences


def about_columns(summary: Mapping[str, Any]) -> list[str]:
    """Which columns counted, and how many gaps were filled."""
    columns = summary["columns"]
    unused = [column["name"] for column in columns if not column["used"]]
    used = f"Used {len(columns) - len(unused)} of {count(len(columns), 'column')}"
    if gaps := sum(column["gaps_filled"] for column in columns):
        used += f" and filled {count(gaps, 'gap')}"
    if not unused:
        return [f"{used}.", *summary["notes"]]
    more = f" and {len(unused) - 5} more" if len(unused) > 5 else ""
    return [f"{used}. Left out: {', '.join(unused[:5])}{more}.", *summary["notes"]]


def about_new_rows(summary: Mapping[str, Any]) -> list[str]:
    """Where new rows went, beside where the fitted ones did."""
    clusters = summary["clusters"]
    kind = "slice" if clusters["verdict"] == "slices" else "group"
    top = max(clusters["groups"], key=lambda group: group["size"])
    return [
        f"Sorted {count(summary['n_rows'], 'row')} into the model's {count(clusters['k'], kind)}.",
        f"Group {top['id']} took {percent(top['share'])} of them; it held "
        f"{percent(top['fitted_share'])} of the rows when fitted.",
    ]
