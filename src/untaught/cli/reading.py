"""The options that say how to read a table, for every command that takes one."""

import functools
from collections.abc import Callable
from typing import Any

import click

_OPTIONS = {
    "sheet": click.option(
        "--sheet",
        metavar="NAME",
        help="Worksheet, by name or number.  [default: the first with a table]",
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Text encoding, such as cp1252.  [default: UTF-8]"
    ),
    "separator": click.option(
        "--separator", metavar="CHAR", help="Character between cells, or 'tab' or 'space'."
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether a row names the columns."
    ),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark."),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="Order of day, month and year in dates.",
    ),
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass those given as `reading`: keyword arguments for `load_table`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> Any:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        return command(reading=given, **arguments)

    decorated: Callable[..., Any] = gathered
    for option in reversed(_OPTIONS.values()):
        decorated = option(decorated)
    return decorated
