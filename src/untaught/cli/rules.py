"""`untaught rules`."""

from pathlib import Path
from typing import Any

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver
from untaught.cli.reading import reading_options


def basket_options(command: options.Command) -> options.Command:
    """Add `--layout`, `--basket` and `--item`."""
    layout = click.option(
        "--layout",
        type=click.Choice(["lines", "long", "flags", "table"], case_sensitive=False),
        help="A basket in each line, an item in each row, a 0/1 column for each item, or an "
        "ordinary table.  [default: told from the content]",
    )
    basket = click.option("--basket", metavar="COLUMNS", help="What tells baskets apart.")
    item = click.option("--item", metavar="COLUMN", help="The column that holds the items.")
    return layout(basket(item(command)))


@click.command("rules", context_settings={"show_default": True})
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@basket_options
@click.option(
    "--min-support",
    type=float,
    metavar="SHARE",
    help="Share of baskets that a rule must hold in.  [default: as low as is quick]",
)
@click.option(
    "--min-confidence", default=0.0, metavar="SHARE", help="How often a rule must be right."
)
@click.option("--min-lift", default=1.0, metavar="TIMES", help="Confidence over the usual share.")
@click.option("--max-length", default=4, metavar="N", help="Most items in a rule.")
@click.option("--max-rules", default=200, metavar="N", help="Keep the strongest N; 0 keeps all.")
@click.option(
    "--alpha",
    default=0.05,
    metavar="SHARE",
    help="Accepted chance of even one accidental rule; 1 skips the test.",
)
@reading_options
@options.rows_format
@options.out(None)
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(
    file: Path,
    max_rules: int,
    alpha: float,
    reading: dict[str, Any],
    format: str,
    out: Path | None,
    as_json: bool,
    seed: int,
    **choices: Any,
) -> None:
    """Find the items that go together more often than by chance, and write a report.

    FILE holds baskets or a table, or is - for standard input. Without --out, the result goes to a
    new folder named after it. Nothing here is random, so every seed gives the same rules.
    """
    from untaught.jobs.rules import rules

    folder = choose_folder(out, "rules", format, [file])
    choices |= {"max_rules": max_rules or None, "alpha": None if alpha == 1 else alpha}
    deliver(rules(file, **choices, **reading), folder, format, as_json=as_json, no_rows=False)
