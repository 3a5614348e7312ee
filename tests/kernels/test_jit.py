"""The disk cache matters between processes, so most of these tests start new ones."""

import os
import subprocess
import sys

import numpy as np
import pytest

from untaught.kernels.jit import kernel

CALLEE = """
from untaught.kernels.jit import kernel
OFFSET = {offset}
@kernel
def scaled(x):
    return x * {factor}
"""
CALLER = """
import callee
from callee import OFFSET
from untaught.kernels.jit import kernel
@kernel
def answer(x):
    return callee.scaled(x) + OFFSET
"""
WATCHED = """
from untaught.cli.display import TerminalDisplay
from untaught.core import progress
with progress.shown_on(TerminalDisplay()):
    {}
"""
ONCE = "Compiling for this CPU. This happens only once.\n"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(offset=1, factor=2))
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def run(folder, line="import caller; print(caller.answer(10))", **variables):
    home = str(folder / "home")
    env = {**os.environ, "NUMBA_CACHE_DIR": "", "HOME": home, "XDG_CACHE_HOME": home, **variables}
    command = [sys.executable, "-B", "-c", WATCHED.format(line)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_options_reach_numba_and_division_follows_numpy(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    @kernel(boundscheck=True)
    def inverse(values, index):
        return 1 / values[index]

    assert inverse(np.zeros(1), 0) == np.inf
    assert inverse.targetoptions["nogil"]
    assert len(list(tmp_path.rglob("*.kernel"))) == 1
    with pytest.raises(IndexError):
        inverse(np.zeros(1), 5)


def test_compiles_once_and_again_when_another_file_changes(package):
    assert run(package) == ("21", ONCE)
    assert run(package) == ("21", "")
    (package / "callee.py").write_text(CALLEE.format(offset=1, factor=3))
    assert run(package) == ("31", ONCE)
    assert len(list(package.rglob("*.kernel"))) == 2


def test_a_file_replaced_after_import_leaves_no_stale_code(package):
    upgrade = f"open('callee.py', 'w').write({CALLEE.format(offset=1, factor=3)!r})"
    assert run(package, f"import caller; {upgrade}; print(caller.answer(10))")[0] == "21"
    assert run(package)[0] == "31"


def test_damaged_files_are_compiled_again(package):
    run(package)
    emptied, altered = sorted(package.rglob("*.kernel"))
    emptied.write_bytes(b"")
    data = bytearray(altered.read_bytes())
    data[len(data) // 2] ^= 1
    altered.write_bytes(data)
    assert run(package) == ("21", ONCE)
    assert run(package) == ("21", "")


@pytest.mark.skipif(os.name == "nt", reason="Windows does not find the cache folder through HOME")
def test_unwritable_package_and_home(package):
    # A file in a folder's place stops root too, which permissions would not.
    (package / "__pycache__").touch()
    (package / "home").touch()
    answer, said = run(package)
    assert answer == "21"
    assert "set NUMBA_CACHE_DIR" in said
    (package / "home").unlink()
    assert run(package) == ("21", ONCE)
    assert run(package) == ("21", "")


def test_products_of_a_factory_stay_apart_and_load_without_the_compiler(package):
    (package / "factory.py").write_text("""
import numpy as np
from untaught.kernels.jit import kernel
def make(value):
    @kernel
    def filled():
        out = np.empty(1)
        out[0] = value
        return out
    @kernel
    def first():
        return filled()[0]
    return first
""")
    assert run(package, "from factory import make; print(make(1)())") == ("1.0", ONCE)
    assert run(package, "from factory import make; print(make(2)())") == ("2.0", ONCE)
    both = "import sys; from factory import make; "
    both += "print(make(2)(), make(1)(), 'numba.np.linalg' in sys.modules)"
    assert run(package, both) == ("2.0 1.0 False", "")
