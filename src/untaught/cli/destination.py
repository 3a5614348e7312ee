"""Where a command's result goes, and how the command says so."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from untaught.cli import options
from untaught.cli.terminal import one_line

if TYPE_CHECKING:
    from untaught.jobs.findings import Findings


def choose_folder(out: Path | None, job: str, format: str, inputs: Sequence[Path]) -> Path:
    """`out`, or else an unused name after the first input. Refuses a bad one before any work."""
    from untaught.core.result_folder import check_destination, result_files

    if out is None:
        base = f"untaught-{job}-{inputs[0].stem[:50].strip('-') or 'input'}"
        names = (base if number == 1 else f"{base}-{number}" for number in count(1))
        out = Path(next(name for name in names if not os.path.lexists(name)))
    check_destination(out, inputs, result_files(format))
    return out


def deliver(
    findings: "Findings", folder: Path, format: str, *, as_json: bool, no_rows: bool
) -> None:
    """Write the result folder, then print the findings and where the report is."""
    report = findings.write(folder, format, rows=not no_rows)
    text = f"{findings!r}\n\nReport: {one_line(str(report.absolute()))}"
    options.print_result(text, findings.summary, as_json=as_json)
