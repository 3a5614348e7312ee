"""The `untaught` command, and how it ends: 0 done, 2 bad input or usage, 130 interrupted."""

import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

import click

from untaught import __version__
from untaught.cli.terminal import echo, one_line
from untaught.core.errors import InputError

# Each is a module beside this one that defines `command`.
COMMANDS = ("explore", "rules", "agent", "bandit", "apply")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"untaught.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="untaught %(version)s")
def group() -> None:
    """Learn from data that has no labels. To see how, run: untaught explore --demo"""


def run() -> int:
    """`main`, as a process of its own. The libraries make a million objects that last until it
    ends, and searching those for garbage would take a sixth of a small job's time."""
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if hasattr(sys.stdout, "reconfigure"):  # A name that the terminal cannot show is no failure.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return group.main(arguments, prog_name="untaught", standalone_mode=False) or 0
    except (click.Abort, KeyboardInterrupt):
        echo("Interrupted.", err=True)
        return 130
    except click.exceptions.NoArgsIsHelpError as error:
        echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" (see '{context.command_path} --help')" if context else ""
        return _fail(error.format_message() + hint)
    except InputError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("Out of memory. Close other programs, or use fewer rows or columns.")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}")


def _fail(message: str) -> int:
    echo(f"Error: {one_line(message)}", err=True)
    return 2


def _show_warning(message: Warning | str, *details: object, **more: object) -> None:
    # `print` finds the stream that Rich puts in place while it draws bars.
    print(f"Warning: {one_line(' '.join(str(message).split()))}", file=sys.stderr)
