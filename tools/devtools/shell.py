"""Messages, child processes and locks."""

import fcntl
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
IN_CI = os.environ.get("CI") == "true"
JOBS = int(os.environ.get("TENON_JOBS") or len(os.sched_getaffinity(0)))

Command = Sequence[str | Path]
Environment = Mapping[str, str]


class DevError(Exception):
    """A failure that one message explains."""


class UsageError(DevError):
    """A command line that makes no sense."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def succeeds(
    command: Command, environment: Environment | None = None, *, results: bool = False
) -> bool:
    """Runs a command in the root. Its output goes to stderr, unless it is the user's `results`."""
    process = subprocess.run(
        command,
        cwd=ROOT,
        env={**os.environ, **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=sys.stdout if results else sys.stderr,
    )
    return process.returncode == 0


def call(
    command: Command, environment: Environment | None = None, *, results: bool = False
) -> None:
    if not succeeds(command, environment, results=results):
        raise DevError(f"failed: {shlex.join(map(str, command))}")


def output_of(command: Command, standard_input: str = "") -> str:
    process = subprocess.run(
        command, cwd=ROOT, input=standard_input, capture_output=True, text=True
    )
    if process.returncode != 0:
        raise DevError(f"failed: {shlex.join(map(str, command))}\n{process.stderr}")
    return process.stdout


def replace_process(command: Command, environment: Environment | None = None) -> NoReturn:
    """Becomes the command, in the user's folder, so that signals and exit codes are its own."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(command[0], tuple(command), {**os.environ, **(environment or {})})


@contextmanager
def lock(name: str) -> Iterator[None]:
    """Keeps out any other ./dev of this checkout that asks for the same name."""
    (ROOT / "build").mkdir(exist_ok=True)
    with (ROOT / "build" / f".{name}.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./dev")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
