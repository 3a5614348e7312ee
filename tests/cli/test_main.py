"""The shell around every command, tried on small commands made here."""

import os
import signal
import subprocess
import sys

import pytest

import untaught as ut

SCRIPT = """
import sys, time, warnings, click
from untaught import InputError
from untaught.cli import main, options
from untaught.core import progress

@click.command()
@options.as_json
@options.seed
@options.threads
@options.quiet
def command(as_json, seed):
    {}

main.group = command
sys.exit(main.main())
"""
posix = pytest.mark.skipif(os.name == "nt", reason="needs signals and pseudo-terminals")


def start(body, *arguments, stderr=subprocess.PIPE):
    command = [sys.executable, "-c", SCRIPT.format(body), *arguments]
    env = {**os.environ, "TERM": "xterm"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=env)


def run(body, *arguments):
    process = start(body, *arguments)
    out, err = process.communicate(timeout=60)
    return process.returncode, out, err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "untaught", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "explore" in done.stdout and "apply" in done.stdout
    assert "click" in imported
    assert not imported & {"numpy", "numba", "polars", "sklearn", "rich", "jinja2"}


def test_every_public_name_resolves():
    assert {"KMeans", "explore", "load"} <= set(ut.__all__)
    assert [getattr(ut, name).__name__.rpartition(".")[2] for name in ut.__all__] == ut.__all__


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (r"raise InputError('bad \x1b[2J\x9b\n\u202ecell')", r"bad \x1b[2J\x9b\n\u202ecell"),
        ("open('absent.csv')", "absent.csv: No such file or directory"),
    ],
)
def test_bad_input_is_one_plain_line(body, message):
    assert run(body) == (2, "", f"Error: {message}\n")


@pytest.mark.parametrize("arguments", [["--threads", "0"], ["--seed", "-1"], ["--\x1b[2J"]])
def test_bad_usage_is_one_plain_line(arguments):
    status, _, err = run("pass", *arguments)
    assert (status, err.count("\n")) == (2, 1)
    assert "--help" in err and "\x1b" not in err


def test_a_fault_of_the_program_keeps_its_traceback():
    status, _, err = run("1 / 0")
    assert status == 1 and "Traceback" in err


def test_warnings_are_one_line_even_when_quiet():
    assert run(r"warnings.warn('few\n rows\a')", "--quiet") == (0, "", "Warning: few rows\\x07\n")


def test_what_json_and_quiet_print():
    body = "progress.notice('Wait'); progress.notice('Wait'); "
    body += r"options.print_result('a\n\x1bb', {'seed': seed}, as_json=as_json)"
    assert run(body) == (0, "a\n\\x1bb\n", "Wait\n")
    assert run(body, "--quiet") == (0, "", "")
    assert run(body, "--quiet", "--json") == (0, '{\n  "seed": 0\n}\n', "")


def test_threads_reach_the_kernels_polars_and_blas():
    body = "import numpy, polars, threadpoolctl; from untaught.core.threads import thread_count; "
    body += "print({thread_count(), polars.thread_pool_size(), "
    body += "*(pool['num_threads'] for pool in threadpoolctl.threadpool_info())})"
    assert run(body, "--threads", "1") == (0, "{1}\n", "")


@posix
def test_ctrl_c():
    body = "signal = __import__('signal'); signal.signal(2, signal.default_int_handler); "
    process = start(body + "print(flush=True); time.sleep(60)")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[1].strip() == "Interrupted."
    assert process.returncode == 130


@posix
def test_a_closed_pipe_is_quiet():
    process = start("options.print_result('line\\n' * 100_000, {}, as_json=False)")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


LONG_WORK = """
    with progress.task('Outer [red]', 4) as advance, progress.task('Inner'):
        advance(2)
        time.sleep({})
    print('rich' in sys.modules)
"""


def on_terminal(body, *arguments):
    reader, writer = os.openpty()
    process = start(body, *arguments, stderr=writer)
    os.close(writer)
    screen = b""
    try:
        while chunk := os.read(reader, 4096):
            screen += chunk
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(reader)
    return process.communicate()[0], screen.decode()


@posix
def test_bars_show_only_on_a_terminal_and_for_work_that_lasts():
    out, screen = on_terminal(LONG_WORK.format(1.2))
    assert out == "True\n"
    assert "Outer [red]" in screen and "50%" in screen and "Inner" in screen
    assert on_terminal(LONG_WORK.format(0)) == ("False\n", "")
    assert on_terminal(LONG_WORK.format(0.9), "--quiet") == ("False\n", "")
    assert run(LONG_WORK.format(0.9)) == (0, "False\n", "")
