"""Writes one file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from untaught.core.errors import InputError


def write_atomic(path: str | os.PathLike[str], data: bytes, *, durable: bool = True) -> None:
    """Put `data` at `path`. If `durable`, the file is whole even after a power cut."""
    with atomic_path(path, durable=durable) as draft:
        draft.write_bytes(data)


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(8).hex()}.partial"
    try:
        with explain_write_errors(path):
            if target.exists() and not target.is_file():
                raise InputError(f"Cannot write {path}: it is not a file. Give a file name.")
            draft.touch(exist_ok=False)
            if target.exists():  # A private file stays private.
                shutil.copymode(target, draft)
            yield draft
            if durable:
                flush_to_disk(draft)
            os.replace(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()


def flush_to_disk(path: Path) -> None:
    """Wait until the disk holds the file. Some file systems report a full disk only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def explain_write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn a full disk, a missing permission and the like into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Fix that, or choose another place."
        ) from error
