"""A text file's bytes. A large file is mapped, since copying it takes as long as splitting it."""

import mmap
from pathlib import Path

import numpy as np

_LEAST_MAPPED_BYTES = 2**22


class MappedFile(mmap.mmap):
    """Slices give bytes. Polars maps the file for itself, by its `path`."""

    path: Path


Content = bytes | MappedFile


def file_content(path: Path) -> Content:
    """Nothing that is read from the result refers to the file afterwards."""
    if path.stat().st_size < _LEAST_MAPPED_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        content = MappedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
    content.path = path.absolute()
    return content


def is_ascii(content: Content) -> bool:
    return bool(np.frombuffer(content, np.uint8).max(initial=0) < 128)
