"""`untaught explore`."""

from pathlib import Path
from typing import Any

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver
from untaught.cli.reading import reading_options


def _kinds(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if any("=" not in each for each in given):
        raise click.BadParameter("write it as COLUMN=KIND, such as region=category.")
    return {each.rpartition("=")[0]: each.rpartition("=")[2].strip().lower() for each in given}


@click.command("explore")
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--demo", is_flag=True, help="Explore the Palmer penguins table instead of a file.")
@click.option(
    "--k",
    type=click.IntRange(min=1),
    metavar="N",
    help="Make N groups.  [default: chosen from the data]",
)
@click.option(
    "--method",
    type=click.Choice(["auto", "kmeans", "mixture", "kmedoids", "hierarchy"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="How to group the rows. With --k, auto means kmeans.",
)
@click.option(
    "--linkage",
    type=click.Choice(["ward", "average", "complete", "single"], case_sensitive=False),
    help="How the hierarchy method joins groups.",
)
@click.option("--distances", is_flag=True, help="FILE is a square matrix of distances.")
@click.option(
    "--map",
    type=click.Choice(["neighbors", "pca", "som", "elastic"], case_sensitive=False),
    default="neighbors",
    show_default=True,
    help="How to place the rows on the map.",
)
@click.option(
    "--false-alarms",
    type=float,
    default=0.01,
    show_default=True,
    metavar="SHARE",
    help="Flag at most this share of normal rows.",
)
@options.base_rate
@click.option(
    "--ordered/--unordered",
    default=None,
    help="Whether rows are in time order, so that slow drift is normal.  [default: told from them]",
)
@click.option("--ignore", multiple=True, metavar="COLUMNS", help="Describe, but do not use, these.")
@click.option("--only", multiple=True, metavar="COLUMNS", help="Use no others. Commas part names.")
@click.option(
    "--as",
    "kinds",
    multiple=True,
    callback=_kinds,
    metavar="COLUMN=KIND",
    help="Take a column as number, category, flag, date, identifier or text.",
)
@reading_options
@options.rows_format
@options.no_rows
@options.out(None)
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(
    file: Path | None,
    demo: bool,
    reading: dict[str, Any],
    format: str,
    no_rows: bool,
    out: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Find the groups and anomalies in a table, and write a report.

    FILE is CSV, TSV, Excel, Parquet, Arrow, JSON Lines or .npy, or - for standard input. Without
    --out, the result goes to a new folder named after it.
    """
    if demo == (file is not None):
        raise click.UsageError("Give either a FILE or --demo.")

    from untaught.jobs.explore import DEMO_TABLE, explore

    file = file or DEMO_TABLE
    folder = choose_folder(out, "explore", format, [file])
    deliver(explore(file, **choices, **reading), folder, format, as_json=as_json, no_rows=no_rows)
