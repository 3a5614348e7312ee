import os

import pytest

from untaught import InputError
from untaught.core.atomic import atomic_path, write_atomic


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    write_atomic(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "file") as draft:
        draft.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"file": b"old"}


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_links_and_modes_are_kept(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    write_atomic(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [("absent/file", "No such file"), (".", "not a file")])
def test_bad_places_are_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"Cannot write .*{cause}"):
        write_atomic(tmp_path / name, b"")
