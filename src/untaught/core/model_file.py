"""The one model file: safetensors arrays and a JSON manifest. Loading it never runs code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from untaught.core.atomic import write_atomic
from untaught.core.errors import InputError
from untaught.core.model_values import Arrays, pack, unpack

FORMAT_VERSION = 1

# The checksum covers every byte of the file, with this in its own place.
_BLANK_CHECKSUM = "0" * 64


class Saved:
    """Gives `save` to a class that is listed in `model_values.KINDS`.

    The file keeps the constructor's parameters, read from attributes of the same names, and every
    attribute whose name ends in an underscore.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this model to one file, which `untaught.load` reads back."""
        arrays: Arrays = {}
        model = pack(self, arrays, type(self).__name__)
        manifest = {"sha256": _BLANK_CHECKSUM, "format": FORMAT_VERSION, "model": model}
        # One key only: safetensors writes several in a random order.
        blank = safetensors.numpy.save(arrays, {"untaught": json.dumps(manifest)})
        checksum = hashlib.sha256(blank).hexdigest()
        write_atomic(path, blank.replace(_BLANK_CHECKSUM.encode(), checksum.encode(), 1))

    def _check_loaded(self) -> None:
        """`require` the shapes and index ranges that kernels rely on: they do not check bounds."""


def require(condition: object, what: str) -> None:
    """Refuse the model being loaded unless `condition` holds. `what` names the thing checked."""
    if not condition:
        raise ValueError(f"it fails the check on {what}")


def load(path: str | os.PathLike[str]) -> Any:
    """Read back a model from its file, or from the result folder that holds it."""
    file = Path(path, "model.untaught") if os.path.isdir(path) else Path(path)
    try:
        manifest = _read_manifest(file)
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror or error}.") from error

    if manifest["format"] > FORMAT_VERSION:
        raise InputError(
            f"{file} has model format {manifest['format']}, newer than the format "
            f"{FORMAT_VERSION} that this version reads. Upgrade untaught."
        )
    blank = data.replace(manifest["sha256"].encode(errors="replace"), _BLANK_CHECKSUM.encode(), 1)
    if hashlib.sha256(blank).hexdigest() != manifest["sha256"]:
        raise InputError(
            f"{file} was altered or damaged after it was saved: its checksum does not match. "
            "Copy or fit the model again."
        )
    try:
        model = unpack(manifest["model"], safetensors.numpy.load(data))
        require(isinstance(model, Saved), "its kind")
    except ImportError:
        raise
    except Exception as error:  # Values of the wrong type can trip a check in any way.
        raise InputError(f"{file} is not a valid model: {error}. Fit the model again.") from error
    return model


def _read_manifest(file: Path) -> dict[str, Any]:
    """Read the header alone, so that a large file of another sort is refused at once."""
    file.open("rb").close()  # Python names the cause of a failure better than safetensors does.
    try:
        with safetensors.safe_open(file, "numpy") as opened:
            manifest = json.loads((opened.metadata() or {}).get("untaught", "null"))
    except (safetensors.SafetensorError, ValueError, RecursionError):
        manifest = None
    match manifest:
        case {"format": int(version)} if version > FORMAT_VERSION:
            return dict(manifest)
        case {"format": int(), "sha256": str(), "model": _}:
            return dict(manifest)
    raise InputError(
        f"{file} is not an untaught model, or it is cut short or damaged. "
        "Give the model.untaught of a result folder, or a file written by save()."
    )
