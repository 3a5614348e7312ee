"""Reads columns of text: gaps, spellings of one category, and true and false."""

import re
from collections.abc import Iterable

import polars as pl

from untaught.tables.spelling import GAP_WORDS, are_missing, fold, tidy_all, tidy_words

TRUTH = {"true": True, "false": False}
ANY_TRUTH = TRUTH | {"yes": True, "y": True, "t": True, "1": True, "1.0": True}
ANY_TRUTH |= {"no": False, "n": False, "f": False, "0": False, "0.0": False}
_REGIONS = {"EMEA", "APAC", "LATAM", "EU"}
_GAP_SPELLINGS = sorted({*GAP_WORDS, *map(str.upper, GAP_WORDS), "NaN", "NaT", "Null"})


def gap_words_in_use(labels: Iterable[str]) -> tuple[str, ...]:
    """The words for a gap that are values here: NA among country codes, a minus beside a plus."""
    others = {label for label in labels if label.lower() not in GAP_WORDS}
    codes = [label for label in others if re.fullmatch("[A-Z]{2}|[a-z]{2}", label)]
    is_answer = any(label.lower() in ("yes", "ja", "si") for label in others)
    has_codes = (len(codes) > 0.8 * len(others) and not is_answer) or bool(others & _REGIONS)
    return (*(["na"] if has_codes else []), *(["-", "--"] if "+" in others else []))


def read_names(cells: pl.Series) -> pl.Series:
    """Identifiers and free text, where letter case may matter: only trimmed, with gaps as null."""
    text = tidy_words(cells)
    gaps = text.is_in(_GAP_SPELLINGS).arg_true()
    return text.clone().scatter(gaps, None) if len(gaps) else text


def read_labels(
    cells: pl.Series, distinct: pl.Series, kept: tuple[str, ...] | None
) -> tuple[pl.Series, tuple[str, ...], list[str]]:
    """Categories in their commonest spelling, the gap words `kept` as values, and notes."""
    distinct = distinct.drop_nulls()
    labels = pl.DataFrame({"typed": distinct, "text": tidy_words(distinct)})
    labels = labels.with_columns(key=fold(pl.col("text")))
    if kept is None:
        kept = gap_words_in_use(labels["text"].sort().head(1000))
    is_gap = labels["key"].is_in(list(GAP_WORDS.difference(kept)))
    if not is_gap.any() and labels["key"].is_unique().all() and distinct.equals(labels["text"]):
        return cells, kept, []
    labels = labels.filter(~is_gap).with_columns(best="text")
    notes = []
    if not labels["key"].is_unique().all():
        counts = cells.rename("typed").value_counts(name="count")
        labels = (
            labels.join(counts, on="typed")
            .sort([pl.col("count").sum().over("text"), "text"], descending=[True, False])
            .with_columns(best=pl.col("text").first().over("key"))
        )
        merged = labels.filter(pl.col("text") != pl.col("best"))
        if merged.height:
            notes.append(
                "Spellings that differ only in case or spaces count as one: "
                f"{merged['text'][0][:40]!r} as {merged['best'][0][:40]!r}"
            )
    values = cells.replace_strict(
        labels["typed"], labels["best"], default=None, return_dtype=pl.String
    )
    return values, kept, notes


def read_truth(cells: pl.Series, words: dict[str, bool]) -> tuple[pl.Series, pl.Series]:
    """Booleans, and the rows that hold another word."""
    distinct = cells.unique().drop_nulls()
    text = tidy_all(distinct)
    truth = text.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)
    others = distinct.filter(truth.is_null() & ~are_missing(text))
    values = cells.replace_strict(distinct, truth, default=None, return_dtype=pl.Boolean)
    unread = cells.is_in(others.implode()).arg_true() if len(others) else pl.Series(dtype=pl.UInt32)
    return values, unread
