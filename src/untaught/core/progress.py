"""Lets long work report how far it is. Silent, and almost free, until a display is switched on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: float = 1, /) -> None: ...


class Display(Protocol):
    """What the command line provides. Any thread may call it."""

    def task(self, label: str, total: float | None) -> AbstractContextManager[Advance]: ...

    def notice(self, message: str) -> None: ...


def _ignore(amount: float = 1, /) -> None:
    """Advance a task that nobody watches."""


_SILENT: AbstractContextManager[Advance] = nullcontext(_ignore)
_display: Display | None = None


def task(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` steps, or of unknown length. Tasks may nest.

    >>> with task("Finding groups", total=3) as advance:
    ...     advance()
    ...     advance(2)
    """
    return _SILENT if _display is None else _display.task(label, total)


def notice(message: str) -> None:
    """Explain a wait to whoever watches. A repeated message is shown once."""
    if _display is not None:
        _display.notice(message)


@contextmanager
def shown_on(display: Display | None) -> Iterator[None]:
    """Send every task and notice inside the block to `display`."""
    global _display
    previous, _display = _display, display
    try:
        yield
    finally:
        _display = previous
