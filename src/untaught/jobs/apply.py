"""Labels new rows with a saved model."""

import os
from pathlib import Path
from typing import Any

from untaught.core.errors import InputError
from untaught.core.model_file import load
from untaught.jobs.findings import Findings


def apply(
    model_path: str | os.PathLike[str], data: Any, base_rate: float | None = None, **reading: Any
) -> Findings:
    """What the model that a command saved at `model_path` makes of `data`."""
    model = load(model_path)
    if hasattr(model, "q_"):
        from untaught.jobs.agent import apply_agent  # Only agents need Gymnasium.

        if base_rate is not None or reading:
            raise InputError(f"{model_path} holds an agent, so options for tables do not apply.")
        return apply_agent(model, data.as_posix() if isinstance(data, Path) else data)
    if not hasattr(model, "findings_for"):
        raise InputError(
            f"{model_path} holds a {type(model).__name__}, but apply needs a model written by "
            "explore, rules, agent or bandit. In Python, untaught.load reads any."
        )
    if base_rate is not None:
        if not hasattr(model, "detector"):
            raise InputError(f"{model_path} finds no anomalies, so a base rate does not apply.")
        reading["base_rate"] = base_rate
    if {"layout", "basket", "item"} & reading.keys() and not hasattr(model, "recipe"):
        raise InputError(f"--layout, --basket and --item are for rules, and {model_path} has none.")
    findings: Findings = model.findings_for(data, **reading)
    return findings
