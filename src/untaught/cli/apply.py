"""`untaught apply`."""

from pathlib import Path
from typing import Any

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver
from untaught.cli.reading import reading_options
from untaught.cli.rules import basket_options


@click.command("apply")
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@options.base_rate
@basket_options
@reading_options
@options.rows_format
@options.no_rows
@options.out(None)
@options.as_json
@options.threads
@options.quiet
def command(
    model: Path,
    file: Path,
    base_rate: float | None,
    reading: dict[str, Any],
    format: str,
    no_rows: bool,
    out: Path | None,
    as_json: bool,
    **layout: str | None,
) -> None:
    """Label new rows, or suggest items for new baskets, with a saved model.

    MODEL is a result folder of explore or rules, or the model.untaught in it. FILE is a table or
    baskets, or - for standard input. Without --out, the result goes to a new folder named after it.

    With the result of agent as MODEL, FILE names the environment to evaluate it in.
    With that of bandit, each row of FILE gets an action.
    """
    from untaught.jobs.apply import apply

    reading |= {name: value for name, value in layout.items() if value is not None}
    model_file = model / "model.untaught" if model.is_dir() else model
    folder = choose_folder(out, "apply", format, [file, model_file])
    deliver(
        apply(model_file, file, base_rate, **reading),
        folder,
        format,
        as_json=as_json,
        no_rows=no_rows,
    )
