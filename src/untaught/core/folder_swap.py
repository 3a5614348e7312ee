"""Replaces several files of a folder in one step, leaving its other files where they are.

No system call does that. So each name first becomes a link through `current`, which points at the
old files. One rename points `current` at the new files, and the links then give way to the files
themselves. Wherever the process dies, all names show the same run.

Where links are not to be had (FAT, most Windows accounts), the old files all move aside before any
new one moves in. Two runs still never mix, and `settle` completes whichever was showing.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

WORK = ".untaught"


def swap(folder: Path, staging: Path, old_names: Collection[str]) -> None:
    """Replace the files `old_names` by those in `staging`. The caller holds the folder's lock."""
    work = folder / WORK
    try:
        if _link_old_files(folder, old_names):
            for name in sorted({*old_names, *os.listdir(staging)}):
                _put_link(folder / name, Path(WORK, "current", name), work)
            os.replace(staging, work / "new")
            _put_link(work / "current", Path("new"), work)
        else:
            for name in old_names:
                os.replace(folder / name, work / "old" / name)
            os.replace(staging, work / "new")
        settle(folder)
    except BaseException:
        settle(folder)
        raise


def settle(folder: Path) -> None:
    """Finish a swap that passed its decisive rename, or undo one that did not."""
    work = folder / WORK
    current, old, new = work / "current", work / "old", work / "new"
    source = current if current.is_symlink() else new if new.exists() else old
    for file in list(source.iterdir()) if source.is_dir() else ():
        if _is_swap_link(folder / file.name) or not os.path.lexists(folder / file.name):
            os.replace(file, folder / file.name)
    for file in filter(_is_swap_link, list(folder.iterdir())):
        file.unlink()
    # In this order, an interruption here cannot make the next call pick another source.
    for leftover in (old, new):
        if leftover.exists():
            shutil.rmtree(leftover)
    for link in (current, work / "link"):
        link.unlink(missing_ok=True)


def _is_swap_link(file: Path) -> bool:
    """Whether `file` is a link that stands in for a result file during a swap."""
    try:
        return file.readlink() == Path(WORK, "current", file.name)
    except OSError:
        return False


def _link_old_files(folder: Path, names: Collection[str]) -> bool:
    """Make the old files reachable through `current`, if this file system has links."""
    work = folder / WORK
    (work / "old").mkdir()
    if os.name == "nt":  # Windows cannot rename one folder link over another.
        return False
    try:
        for name in names:
            os.link(folder / name, work / "old" / name)
        os.symlink("old", work / "current")
    except OSError:
        for file in list((work / "old").iterdir()):
            file.unlink()
        return False
    return True


def _put_link(path: Path, target: Path, work: Path) -> None:
    os.symlink(target, work / "link")
    os.replace(work / "link", path)
