"""`untaught explore`."""

from pathlib import Path

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver


@click.command("explore")
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--demo", is_flag=True, help="Explore the Palmer penguins table instead of a file.")
@click.option(
    "--k",
    type=click.IntRange(min=1),
    metavar="N",
    help="Make N groups.  [default: chosen from the data]",
)
@options.out(None)
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(
    file: Path | None, demo: bool, k: int | None, out: Path | None, as_json: bool, seed: int
) -> None:
    """Find the groups in a table and write a report.

    FILE is a CSV or Parquet file. Without --out, the result goes to a new folder named after it.
    """
    if demo == (file is not None):
        raise click.UsageError("Give either a FILE or --demo.")

    from untaught.jobs.explore import DEMO_TABLE, explore

    file = file or DEMO_TABLE
    folder = choose_folder(out, "explore", [file])
    deliver(explore(file, k=k, seed=seed), folder, as_json=as_json)
