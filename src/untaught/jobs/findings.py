"""The result of a job: its rows, its summary, and the folder that they make."""

import html
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from untaught.core import progress
from untaught.core.model_file import Saved
from untaught.core.result_folder import check_destination, result_files, result_folder
from untaught.report.page import render_page
from untaught.report.terminal import render_text
from untaught.tables.read import Table
from untaught.tables.write import check_format, with_results, write_rows


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """What a job found in `table`. `summary` is the content of summary.json."""

    summary: dict[str, Any]
    table: Table
    results: pl.DataFrame
    model: Saved

    @property
    def rows(self) -> pl.DataFrame:
        """The input's rows in order, with the result columns added."""
        return with_results(self.table.values, self.results)

    @property
    def stem(self) -> str:
        """The name of the file of rows, without its suffix."""
        return "rows"

    def write(
        self, folder: str | os.PathLike[str], format: str = "csv", *, rows: bool = True
    ) -> Path:
        """Write the result folder, whole or not at all, and return the report's path.

        `format` is that of the rows: "csv", "parquet" or "xlsx". With `rows=False` the report
        holds no values of single rows, so that it can be shared. The other files still do.
        """
        check_format(format, self.table.cells.height, self.table.cells.width + self.results.width)
        check_destination(
            folder,
            [self.table.path] if self.table.path else [],
            [name.replace("rows.", f"{self.stem}.") for name in result_files(format)],
        )
        with progress.task("Writing the result"), result_folder(folder) as staging:
            labelled = with_results(self.table.cells, self.results)
            write_rows(labelled, staging / f"{self.stem}.{format}", self.table.decimal)
            summary = json.dumps(self.summary, indent=2, allow_nan=False)
            (staging / "summary.json").write_text(summary + "\n", encoding="utf-8")
            (staging / "report.html").write_text(
                self._page(rows), encoding="utf-8", errors="replace"
            )
            self.model.save(staging / "model.untaught")
        return Path(folder, "report.html")

    def __repr__(self) -> str:
        return render_text(self.summary)

    def _repr_html_(self) -> str:
        # The frame keeps the report's styles and the notebook's apart.
        return (
            f'<iframe title="untaught report" srcdoc="{html.escape(self._page())}" '
            'sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"></iframe>'
        )

    def _page(self, rows: bool = True) -> str:
        return render_page(self.summary, self.results, self.table.values, rows=rows)
