"""Finds the rules in baskets, and suggests items for new baskets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from untaught.charts.wording import count, number, percent
from untaught.core import progress
from untaught.core.model_file import Saved, require
from untaught.jobs.findings import Findings
from untaught.report.rules import render_rules_page, render_rules_text
from untaught.rules.association import find_rules
from untaught.rules.baskets import Baskets
from untaught.rules.sources import LAYOUTS, Loaded, Recipe, load_baskets
from untaught.rules.spellings import item_key
from untaught.rules.suggestions import directions, suggest
from untaught.tables.read import Reading, Table


@dataclass(frozen=True, repr=False, eq=False)
class BasketFindings(Findings):
    """Findings whose rows are rules or suggestions."""

    @property
    def stem(self) -> str:
        return "rules" if self.summary["job"] == "rules" else "rows"

    def __repr__(self) -> str:
        return render_rules_text(self.summary)

    def _page(self, rows: bool = True) -> str:
        return render_rules_page(self.summary, rows=rows)


class RulesModel(Saved):
    """Rules in each direction in which they suggest, and the keys of all the fitted `items`."""

    def __init__(self, rules: list[dict[str, Any]], items: list[str], recipe: Recipe) -> None:
        self.rules = rules
        self.items = items
        self.recipe = recipe

    def apply(self, baskets: Any, *, top: int = 5, **reading: Any) -> pl.DataFrame:
        """Up to `top` items for each basket, the likeliest first, one in each row.

        The columns are `basket` (its label, or its number from 1), `suggestion`, `because` (the
        rule's `if` side), `confidence` and `lift`. Keywords are those of `read_baskets`.
        """
        return self._suggestions(self._read(baskets, reading), top)

    def findings_for(self, data: Any, **reading: Any) -> Findings:
        """The suggestions, and the rules that made them."""
        with progress.task("Suggesting items"):
            loaded = self._read(data, reading)
            rows = self._suggestions(loaded, 5)
        served, size = rows["basket"].n_unique(), len(loaded.baskets)
        uses = {
            (tuple(given), then): times
            for given, then, times in rows.group_by("because", "suggestion").len().iter_rows()
        }
        used = [
            rule | {"suggested": times}
            for rule in self.rules
            if (times := uses.get((tuple(rule["if"]), rule["then"][0])))
        ]
        known = set(self.items)
        unseen = sum(item_key(item) not in known for item in loaded.baskets.items)
        summary: dict[str, Any] = _about(loaded, "apply") | {
            "suggestions": len(rows),
            "baskets_with_suggestions": served,
            "unseen_items": unseen,
            "rules": sorted(used, key=lambda rule: -rule["suggested"]),
        }
        summary["findings"] = [
            f"Made {count(len(rows), 'suggestion')} for {served:,} of {count(size, 'basket')}."
            if self.rules
            else "No suggestions: the model holds no rules.",
            *([f"The model has never seen {unseen:,} of the items."] if unseen else []),
            *summary["findings"],
        ]
        return _findings(summary, loaded, rows, 3, self)

    def _read(self, source: Any, reading: dict[str, Any]) -> Loaded:
        return load_baskets(source, like=self.recipe, known=set(self.items), **reading)

    def _suggestions(self, loaded: Loaded, top: int) -> pl.DataFrame:
        rows = suggest(loaded.baskets, self.rules, top)
        labels = np.arange(1, len(loaded.baskets) + 1) if loaded.labels is None else loaded.labels
        return rows.with_columns(pl.Series("basket", labels).gather(rows["basket"]))

    def _check_loaded(self) -> None:
        require(self.recipe.layout in LAYOUTS, "the layout")
        for rule in self.rules:
            require(len(rule["if"]) >= 1 == len(rule["then"]), "a rule's sides")
            require(0 <= rule["confidence"] <= 1 and rule["lift"] >= 0, "a rule's figures")


def rules(
    data: Any,
    *,
    min_support: float | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_length: int = 4,
    max_rules: int | None = 200,
    alpha: float | None = 0.05,
    **reading: Any,
) -> Findings:
    """`association_rules` with a summary, a report and a model. `rows` holds the rules."""
    with progress.task("Reading the baskets"):
        loaded = load_baskets(data, **reading)
    baskets = loaded.baskets
    with progress.task("Finding rules"):
        found, figures = find_rules(
            baskets, min_support, min_confidence, min_lift, max_length, max_rules, alpha
        )
    listed = found.to_dicts()
    summary = _about(loaded, "rules") | {"search": figures | {"alpha": alpha}, "rules": listed}
    summary["findings"] = [*_sentences(listed, figures, baskets, alpha), *summary["findings"]]
    items = list(map(item_key, baskets.items))
    model = RulesModel(directions(listed, baskets, min_confidence), items, loaded.recipe)
    return _findings(summary, loaded, found, 2, model)


def about_rule(rule: dict[str, Any], noun: str) -> str:
    """Such as `of the baskets with tea, 80% also have lemon, against 20% of all`."""
    given, overall = " and ".join(map(str, rule["if"])), rule["confidence"] / rule["lift"]
    return (
        f"of the {noun}s with {given}, {percent(rule['confidence'])} also have {rule['then'][0]}, "
        f"against {percent(overall)} of all"
    )


def _sentences(
    listed: list[dict[str, Any]], figures: dict[str, int], baskets: Baskets, alpha: float | None
) -> list[str]:
    among = f"{count(len(baskets), 'basket')} of {count(len(baskets.items), 'item')}"
    searched = f"Searched the sets of items in at least {count(figures['least_count'], 'basket')}."
    if not listed:
        why = "is stronger than chance and within" if alpha else "is within"
        return [f"No rules: among {among}, none {why} the thresholds.", searched]
    total = figures["rules_found"]
    shown = f" These are the strongest {len(listed):,}." if total > len(listed) else ""
    tested = (
        f"The chance that even one is an accident is at most {number(100 * alpha)}%."
        if alpha
        else "They were not tested against chance."
    )
    return [
        f"Found {count(total, 'rule')} in {among}.{shown}",
        f"The strongest: {about_rule(listed[0], 'basket')}.",
        f"{searched} {tested}",
    ]


def _about(loaded: Loaded, job: str) -> dict[str, Any]:
    recipe = loaded.recipe
    how = LAYOUTS[recipe.layout]
    how += f", baskets by {' and '.join(map(repr, recipe.basket))}" if recipe.basket else ""
    how += f", items from {recipe.item!r}" if recipe.item else ""
    return {
        "job": job,
        "source": loaded.name,
        "layout": recipe.layout,
        "n_baskets": len(loaded.baskets),
        "n_items": len(loaded.baskets.items),
        "notes": loaded.notes,
        "findings": [f"Read as {how} (layout {recipe.layout}).", *loaded.notes],
    }


def _findings(
    summary: dict[str, Any], loaded: Loaded, rows: pl.DataFrame, words: int, model: RulesModel
) -> Findings:
    """The first `words` columns of `rows` are the table, with lists as plain text in its cells."""
    values = rows[:, :words]
    lists = [column for column in values if column.dtype.is_nested()]
    cells = values.with_columns(each.cast(pl.List(pl.String)).list.join(" + ") for each in lists)
    reading = Reading(tuple(values.columns), True, None, None, {})
    table = Table(loaded.name, loaded.path, cells, values, loaded.notes, {}, reading)
    return BasketFindings(summary, table, rows[:, words:], model)
