"""`untaught bandit`."""

from pathlib import Path
from typing import Any

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver
from untaught.cli.reading import reading_options


@click.command("bandit")
@click.argument("log", type=click.Path(path_type=Path, readable=False))
@click.option("--action", metavar="COLUMN", help="What was shown or done.")
@click.option("--reward", metavar="COLUMN", help="What came of it; higher is better.")
@click.option("--probability", metavar="COLUMN", help="The chance that the logged action had.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="No context. May be repeated.")
@reading_options
@options.rows_format
@options.out(None)
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(
    log: Path, reading: dict[str, Any], format: str, out: Path | None, as_json: bool, **choices: Any
) -> None:
    """Learn what to show whom from logged responses, and estimate what that would earn.

    LOG is a table with a row for each decision, or - for standard input. Columns that are not
    given are found by their usual names, and all others are context. Without --out, the result
    goes to a new folder named after it.
    """
    from untaught.jobs.bandit import bandit

    folder = choose_folder(out, "bandit", format, [log])
    deliver(bandit(log, **choices, **reading), folder, format, as_json=as_json, no_rows=False)
