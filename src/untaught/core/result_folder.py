"""Publishes a job's files to a result folder, all together, sparing every file of the user's.

The hidden folder `.untaught` inside it holds a lock, the checksums of the files that were written
here, and the work in progress.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from untaught.core.atomic import explain_write_errors, flush_to_disk, write_atomic
from untaught.core.errors import InputError
from untaught.core.folder_swap import WORK, settle, swap

_LOCK_WAIT_SECONDS = 600

# File name -> checksums. There are two while a new result takes the place of the old.
Record = dict[str, list[str]]


def result_files(format: str = "csv") -> tuple[str, ...]:
    return "model.untaught", "report.html", f"rows.{format}", "summary.json"


def check_destination(
    path: str | os.PathLike[str],
    inputs: Iterable[str | os.PathLike[str]] = (),
    names: Collection[str] = result_files(),
) -> None:
    """Refuse, before the long work, a folder that cannot take the files `names`."""
    folder = Path(path)
    with explain_write_errors(folder):
        _require_writable(folder)
        if not folder.is_dir():
            return
        with _locked(folder) if (folder / WORK).is_dir() else nullcontext():
            ours = _our_files(folder)
            targets = [folder / name for name in {*names, *ours} if (folder / name).exists()]
            for source in filter(os.path.exists, inputs):
                if any(target.samefile(source) for target in targets):
                    raise InputError(
                        f"The result would replace its own input, {source}. Choose another folder."
                    )
            _refuse_to_overwrite(folder, names, ours)


@contextmanager
def result_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder to write files in. If the block succeeds, they replace the result.

    Another run into the same folder waits until the block ends, so do the long work before it.
    """
    folder = Path(path).absolute()
    staging = folder / WORK / "staging"
    with explain_write_errors(path):
        _require_writable(Path(path))
        staging.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            staging.mkdir()
            try:
                yield staging
                _publish(staging, folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Have the folder to ourselves, cleared of whatever a killed run left."""
    with FileLock(folder / WORK / "lock", timeout=_LOCK_WAIT_SECONDS):
        settle(folder)
        shutil.rmtree(folder / WORK / "staging", ignore_errors=True)
        yield


def _require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose another place for the result.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"No permission to write in {nearest}. Choose another folder.")


def _publish(staging: Path, folder: Path) -> None:
    new = {file.name: _checksum(file) for file in staging.iterdir()}
    old = _our_files(folder)
    _refuse_to_overwrite(folder, new, old)
    for name in new:
        if name in old:  # A private file stays private.
            (staging / name).chmod(stat.S_IMODE((folder / name).stat().st_mode) | stat.S_IWUSR)
        flush_to_disk(staging / name)
    _write_record(folder, old, new)
    swap(folder, staging, old)


def _refuse_to_overwrite(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    for file in sorted(folder / name for name in names if name not in ours):
        if os.path.lexists(file):
            why = "has changed since untaught wrote it"
            if file.name not in _read_record(folder):
                why = "was not written by untaught"
            raise InputError(
                f"{file} {why}, so it will not be replaced. Move it, or choose another folder."
            )


def _our_files(folder: Path) -> dict[str, str]:
    """The checksums of the files that untaught wrote here, and that nobody has changed since."""
    record = _read_record(folder)
    found = {
        file.name: _checksum(file)
        for file in folder.iterdir()
        if file.name in record and file.is_file() and not file.is_symlink()
    }
    return {name: checksum for name, checksum in found.items() if checksum in record[name]}


def _read_record(folder: Path) -> Record:
    try:
        record = json.loads((folder / WORK / "written.json").read_bytes())
        return {name: list(checksums) for name, checksums in record.items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}  # Without a record every file counts as the user's, which is the safe side.


def _write_record(folder: Path, *results: dict[str, str]) -> None:
    record: Record = {}
    for result in results:
        for name, checksum in sorted(result.items()):
            record.setdefault(name, []).append(checksum)
    write_atomic(folder / WORK / "written.json", json.dumps(record).encode())


def _checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
