"""`untaught apply`."""

from pathlib import Path

import click

from untaught.cli import options
from untaught.cli.destination import choose_folder, deliver


@click.command("apply")
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@options.out(None)
@options.as_json
@options.threads
@options.quiet
def command(model: Path, file: Path, out: Path | None, as_json: bool) -> None:
    """Label new rows with a saved model.

    MODEL is a result folder of explore, or the model.untaught in it. FILE is a CSV or Parquet
    file. Without --out, the result goes to a new folder named after FILE.
    """
    from untaught.jobs.apply import apply

    model_file = model / "model.untaught" if model.is_dir() else model
    folder = choose_folder(out, "apply", [file, model_file])
    deliver(apply(model_file, file), folder, as_json=as_json)
