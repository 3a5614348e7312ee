"""Labels new rows with a saved model."""

import os
from typing import Any

import numpy as np

from untaught.core import progress
from untaught.core.errors import InputError
from untaught.core.model_file import load
from untaught.jobs import sentences
from untaught.jobs.describe_columns import describe_columns
from untaught.jobs.explore_model import ExploreModel
from untaught.jobs.findings import Findings


def apply(model_path: str | os.PathLike[str], data: Any, **reading: Any) -> Findings:
    """Put each row of `data` in one of the groups that `explore` saved at `model_path`."""
    model = load(model_path)
    if not isinstance(model, ExploreModel):
        raise InputError(
            f"{model_path} holds a {type(model).__name__}, but apply needs a model written by "
            "explore. In Python, untaught.load reads either."
        )

    with progress.task("Labelling rows"):
        table = model.read(data, **reading)
        features = model.encoder.transform(table)
        results = model.results(features)

    fitted = model.clusters
    sizes = np.bincount(results["cluster"].to_numpy(), minlength=fitted["k"]).tolist()
    groups = [
        {
            "id": group["id"],
            "name": group["name"],
            "size": size,
            "share": size / len(features),
            "fitted_share": group["share"],
        }
        for group, size in zip(fitted["groups"], sizes, strict=True)
    ]
    summary = {
        "job": "apply",
        "source": table.name,
        "n_rows": len(features),
        "columns": describe_columns(table, model.encoder),
        "notes": table.notes,
        "clusters": {"verdict": fitted["verdict"], "k": fitted["k"], "groups": groups},
        "map": model.map_summary(),
    }
    summary["findings"] = sentences.about_new_rows(summary) + sentences.about_columns(summary)
    return Findings(summary, table, results, model)
