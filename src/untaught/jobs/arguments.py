"""Checks the arguments of jobs, with messages that suit both Python and the command line."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from untaught.core.errors import InputError


def whole_number(name: str, value: Any, lowest: int) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not lowest <= int(value) < 2**32:
        raise InputError(
            f"{name} must be a whole number from {lowest} to 2**32 - 1, not {value!r}."
        )
    return int(value)


def share(name: str, value: Any, lowest: float, highest: float) -> float:
    if not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(
            f"{name} must be a share from {lowest:g} to {highest:g}, such as 0.01 for 1%, "
            f"not {value!r}."
        )
    return float(value)


def names(given: Sequence[str] | None) -> list[str] | None:
    return None if given is None else [given] if isinstance(given, str) else [*map(str, given)]
