"""`untaught agent`."""

import re
from pathlib import Path
from typing import Any

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver


@click.command("agent")
@click.argument("env")
@click.option(
    "--method",
    type=click.Choice(["q"], case_sensitive=False),
    default="q",
    show_default=True,
    expose_value=False,
    help="How to learn: q is Q-learning with a table of values.",
)
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    metavar="N",
    help="Learn from N steps.  [default: 20,000,000 from a published table, else 500,000]",
)
@click.option("--seconds", type=float, metavar="S", help="Learn for at most S seconds.")
@click.option("--until", type=float, metavar="RETURN", help="Stop early at this mean return.")
@click.option("--resume", is_flag=True, help="Go on training the agent in the --out folder.")
@options.out(None)
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(env: str, resume: bool, out: Path | None, as_json: bool, **choices: Any) -> None:
    """Train an agent from reward, compare it with random actions, and audit the reward.

    ENV is a Gymnasium id such as FrozenLake8x8-v1, module:Name for an environment of your own, or
    a grid world's text file. Without --out, the result goes to a new folder named after it.
    """
    if resume and out is None:
        raise click.UsageError("--resume needs --out, the folder of the run to go on with.")

    from untaught.jobs.agent import agent

    named = Path(env if Path(env).is_file() else re.sub(r"[:.]", "-", env))
    folder = choose_folder(out, "agent", "csv", [named])
    findings = agent(env, resume=out if resume else None, **choices)
    deliver(findings, folder, "csv", as_json=as_json, no_rows=False)
