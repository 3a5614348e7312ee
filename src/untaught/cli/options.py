"""The options that commands share, spelled once. Each is a decorator for a Click command.

`out`, `as_json` and `seed` pass a parameter of that name to the command. `threads` and `quiet` take
effect by themselves and pass nothing. A command imports its job inside its function: that keeps
`--help` quick, and lets `--threads` reach libraries that read their limit on import.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from untaught.cli import terminal

Command = TypeVar("Command", bound=Callable[..., Any])

_THREAD_VARIABLES = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def out(default: str | None) -> Callable[[Command], Command]:
    """`--out`, with the command's own default folder."""
    return click.option(
        "--out",
        type=click.Path(path_type=Path, readable=False),
        callback=lambda context, option, path: path and Path(os.path.expanduser(path)),
        default=default,
        show_default=True,
        metavar="FOLDER",
        help="Folder for the result.",
    )


def _limit_threads(context: click.Context, option: click.Parameter, count: int | None) -> None:
    if count is not None:
        from untaught.core.threads import limit_threads

        count = min(count, os.cpu_count() or 1)
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(count)))
        context.find_root().with_resource(limit_threads(count))


def _show_progress(context: click.Context, option: click.Parameter, quiet: bool) -> None:
    from untaught.cli.display import TerminalDisplay
    from untaught.core import progress

    context.meta["untaught.quiet"] = quiet
    context.find_root().with_resource(progress.shown_on(None if quiet else TerminalDisplay()))


as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
rows_format = click.option(
    "--format",
    type=click.Choice(["csv", "parquet", "xlsx"], case_sensitive=False),
    default="csv",
    show_default=True,
    help="File type of the result's rows.",
)
no_rows = click.option(
    "--no-rows", is_flag=True, help="Keep the values of single rows out of the report, to share it."
)
base_rate = click.option(
    "--base-rate",
    type=float,
    metavar="SHARE",
    help="The share of real anomalies that you expect; gives the chance that an alarm is real.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="Seed for random choices.",
)
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    callback=_limit_threads,
    expose_value=False,
    metavar="N",
    help="Use at most N threads.  [default: all cores]",
)
quiet = click.option(
    "--quiet",
    is_flag=True,
    callback=_show_progress,
    expose_value=False,
    help="Print only warnings, errors and what --json asks for.",
)


def print_result(text: str, summary: dict[str, Any], *, as_json: bool) -> None:
    """Print `summary` under `--json`, nothing under `--quiet`, and otherwise `text`."""
    if as_json:
        import json

        terminal.echo(json.dumps(summary, indent=2, allow_nan=False))
    elif not click.get_current_context().meta.get("untaught.quiet"):
        terminal.echo(text)
