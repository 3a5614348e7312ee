"""Prints lines that may hold users' text, which must never steer the terminal."""

import os
import re
import sys

import click

# Control characters, line separators, marks that reorder text, and undecodable bytes of file names.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """`text` with every control character, line breaks included, spelled out as an escape."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def echo(text: str, *, err: bool = False) -> None:
    """Print `text`, keeping its line breaks and spelling out any other control character."""
    try:
        click.echo("\n".join(map(one_line, text.split("\n"))), err=err)
    except OSError as error:
        # Python would try the unwritten rest again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` has seen enough.
            raise
