import errno
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from untaught import InputError
from untaught.core.result_folder import check_destination, result_folder

OLD = {"report.html": "old", "rows.csv": "old", "stale.txt": "old"}
NEW = {"report.html": "new", "rows.csv": "new", "summary.json": "new"}


def publish(folder, files):
    with result_folder(folder) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def shown(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.is_file()}


def fail_with(code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture(params=["links", "no links"])
def links(request, monkeypatch):
    if request.param == "no links":
        monkeypatch.setattr(os, "symlink", fail_with(errno.EPERM))
    return request.param == "links" and os.name != "nt"


def test_stale_files_go_and_the_users_stay(tmp_path, monkeypatch, links):
    monkeypatch.chdir(tmp_path)
    publish(".", OLD | {"edited.txt": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "edited.txt").write_text("mine")
    check_destination(".", ["notes.txt"])
    publish(".", NEW)
    assert shown(tmp_path) == NEW | {"notes.txt": "mine", "edited.txt": "mine"}
    assert not any(file.is_symlink() for file in tmp_path.rglob("*"))


@pytest.mark.parametrize(("before", "cause"), [({}, "not written by"), (OLD, "has changed")])
def test_a_users_file_is_never_replaced(tmp_path, before, cause):
    publish(tmp_path, before)
    (tmp_path / "rows.csv").write_text("own")
    with pytest.raises(InputError, match=rf"rows\.csv .*{cause}"):
        check_destination(tmp_path)
    with pytest.raises(InputError, match=rf"rows\.csv .*{cause}"):
        publish(tmp_path, NEW)
    assert shown(tmp_path) == before | {"rows.csv": "own"}


@pytest.mark.parametrize("name", ["rows.csv", "stale.txt"])
def test_an_input_is_never_replaced(tmp_path, name):
    publish(tmp_path / "out", OLD)
    with pytest.raises(InputError, match="its own input"):
        check_destination(tmp_path / "out", [tmp_path / "out" / ".." / "out" / name])


def test_bad_places_are_refused_early(tmp_path, monkeypatch):
    check_destination(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_destination(tmp_path / "a" / "b")
    monkeypatch.setattr(os, "access", lambda *args: False)  # Root may write anywhere.
    with pytest.raises(InputError, match="No permission"):
        check_destination(tmp_path / "c")


def test_a_failed_job_or_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    with pytest.raises(TypeError):
        publish(tmp_path, NEW | {"last.txt": None})
    monkeypatch.setattr(os, "fsync", fail_with(errno.ENOSPC))
    with pytest.raises(InputError, match="No space left"):
        publish(tmp_path, NEW)
    assert shown(tmp_path) == OLD


def before_step(step, action, patch):
    """Run `action` just before the file system's change number `step`."""
    steps = itertools.count()
    for name in ("replace", "link", "symlink", "unlink", "mkdir", "rmdir"):

        def counted(*args, real=getattr(os, name), **kwargs):  # noqa: B008
            if next(steps) == step:
                action()
            return real(*args, **kwargs)

        patch.setattr(os, name, counted)
    return steps


@pytest.mark.parametrize("action", [fail_with(errno.EIO), sys.exit], ids=["error", "interrupt"])
def test_a_failure_at_any_step_leaves_one_whole_result(tmp_path, monkeypatch, links, action):
    for step in itertools.count():
        folder = tmp_path / str(step)
        publish(folder, OLD)
        with monkeypatch.context() as patch:
            steps = before_step(step, action, patch)
            try:
                publish(folder, NEW)
                allowed = [NEW]
            except (InputError, SystemExit):
                allowed = [OLD, NEW]
        assert shown(folder) in allowed
        if next(steps) <= step:
            break
    assert step > 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_death_at_any_step_never_mixes_two_runs(tmp_path, monkeypatch, links):
    for step in itertools.count():
        folder = tmp_path / str(step)
        publish(folder, OLD)
        if not (child := os.fork()):
            try:
                before_step(step, lambda: os._exit(9), monkeypatch)
                publish(folder, NEW)
            finally:
                os._exit(0)
        died = os.waitpid(child, 0)[1]
        left = shown(folder)
        assert left in (OLD, NEW) if links else len(set(left.values())) <= 1
        check_destination(folder)
        assert shown(folder) in (OLD, NEW)
        publish(folder, {"report.html": "third"})
        assert set(os.listdir(folder)) == {".untaught", "report.html"}
        if not died:
            break
    assert step > 10
    assert left == NEW


def test_runs_at_once_take_turns(tmp_path):
    script = """
import sys
from untaught.core.result_folder import check_destination, result_folder
for _ in range(15):
    check_destination(sys.argv[1])
    with result_folder(sys.argv[1]) as staging:
        for name in ("rows.csv", "report.html", sys.argv[2]):
            (staging / name).write_text(sys.argv[2])
"""

    def run(name):
        subprocess.run([sys.executable, "-c", script, tmp_path / "out", name], check=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, "abc"))
    whole = [dict.fromkeys(["rows.csv", "report.html", name], name) for name in "abc"]
    assert shown(tmp_path / "out") in whole
