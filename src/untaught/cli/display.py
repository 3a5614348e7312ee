"""Shows progress on stderr: notices always, bars only on a terminal and for work that lasts."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from untaught.cli.terminal import one_line
from untaught.core.progress import Advance

if TYPE_CHECKING:
    from rich.console import RenderableType

PATIENCE_SECONDS = 0.7


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    started: float
    done: float = 0


class TerminalDisplay:
    """Tasks only count. A thread that lives as long as the outermost one does all the drawing."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._lock = threading.Lock()
        self._tasks: list[_Task] = []
        self._said: set[str] = set()

    def notice(self, message: str) -> None:
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                print(one_line(message), file=sys.stderr)  # Rich moves this above any bars.

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(one_line(label), total, monotonic())

        def advance(amount: float = 1, /) -> None:
            with self._lock:
                task.done += amount

        with self._lock:
            draws = self._on_terminal and not self._tasks
            self._tasks.append(task)
        if draws:
            finished = threading.Event()
            painter = threading.Thread(target=self._draw, args=[finished], daemon=True)
            painter.start()
        try:
            yield advance
        finally:
            with self._lock:
                self._tasks.remove(task)
            if draws:
                finished.set()
                painter.join()

    def _draw(self, finished: threading.Event) -> None:
        if finished.wait(PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        with Live(
            console=console, get_renderable=self._bars, transient=True, redirect_stdout=False
        ):
            finished.wait()

    def _bars(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        for task in self._tasks.copy():
            seconds = monotonic() - task.started
            if seconds >= PATIENCE_SECONDS:
                share = f"{min(task.done / task.total, 1):.0%}" if task.total else ""
                bar = ProgressBar(task.total, task.done, width=30)
                table.add_row(Text(task.label), bar, share, f"{seconds:.0f} s")
        return table
