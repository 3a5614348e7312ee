"""How a column is spelled, and which clue decides where a cell reads two ways."""

from collections.abc import Mapping
from dataclasses import dataclass

from untaught.core.model_file import require

KINDS = ("number", "date", "time", "boolean", "text", "empty", "other")
_MARK_BY_SEPARATOR = {",": ".", ";": ","}


@dataclass(frozen=True)
class ColumnFormat:
    """How a column was read, so that later rows are read alike. Empty text means "not known"."""

    kind: str
    unit: str = ""
    decimal: str = ""
    date_order: str = ""
    separator: str = ""
    fractions: bool = False  # All numbers lay between -1 and 1, so a later 12% is 0.12.
    code_width: int = 0  # All codes had this many digits, so lost zeros can be put back.
    kept_words: tuple[str, ...] = ()  # Words for a gap that are values here, in lower case.

    def _check_loaded(self) -> None:
        require(self.kind in KINDS and self.decimal in ("", ".", ","), "a column's format")
        require(self.date_order in ("", "dmy", "mdy", "ymd"), "a column's date order")
        require(0 <= self.code_width <= 400, "a column's code width")


class Clues:
    """What a table says about one choice: the decimal mark, or the order of day and month.

    `proven` holds the choice in each column that shows it, and `fitted` the choice at fitting.
    """

    def __init__(self, option: str | None, proven: Mapping[str, str], fitted: Mapping[str, str]):
        self.option, self._fitted = option, fitted
        self.seen = set(proven.values())
        self._changed = {
            now for key, now in proven.items() if fitted.get(key) not in (None, "", now)
        }
        self._new = {now for key, now in proven.items() if not fitted.get(key)}

    def choices(self, column: str) -> set[str]:
        """For a column without a clue of its own. Several mean that the clues disagree."""
        if self.option:
            return {self.option}
        if fitted := self._fitted.get(column):
            return self._changed or {fitted} | self._new
        return self.seen


def decimal_marks(
    clues: Clues, column: str, separator: str, known: ColumnFormat | None
) -> set[str]:
    """`Clues.choices`, with the file's separator as the weakest clue."""
    choices = clues.choices(column)
    hint = _MARK_BY_SEPARATOR.get(separator)
    # A new separator may well have come with a new decimal mark.
    is_new = known is None or known.separator != separator or not known.decimal
    return choices | {hint} if hint and is_new and not (clues.option or clues.seen) else choices
