"""Ctrl-C ends a command as a shell expects, leaves nothing behind, and spoils no Python object."""

import contextlib
import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import numpy as np
import onnx_bytes
import pytest

import tenon


@pytest.fixture(autouse=True)
def _heed_ctrl_c():
    """A process that a shell started in the background inherits an ignored SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def members(session):
    """The ids of its living processes."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, own_session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(own_session) == session and state != b"Z":
                found.append(int(path.parent.name))
    return found


def has_loaded(process, library):
    try:
        return library.encode() in Path(f"/proc/{process}/maps").read_bytes()
    except OSError:
        return False


@pytest.fixture
def interrupt(program, tmp_path):
    """Runs `tenon` until `is_ready(its id)`, then signals it, by default as a terminal does."""

    def run(*arguments, is_ready, send=os.killpg):
        log = tmp_path / "log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [program, *arguments], stdout=file, stderr=file, start_new_session=True
            )
        try:
            wait_until(lambda: process.poll() is not None or is_ready(process.pid))
            assert process.returncode is None, log.read_text()
            send(process.pid, signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
            wait_until(lambda: not members(process.pid))
        finally:
            for orphan in members(process.pid):
                os.kill(orphan, signal.SIGKILL)
        assert "Traceback" not in log.read_text()

    return run


def test_generate_while_it_imports(interrupt, model_folder):
    command = ["generate", "--device", "cpu", "--model", model_folder, "x"]
    interrupt(*command, is_ready=lambda process: has_loaded(process, "numpy"))


@pytest.mark.parametrize("name", ["tenon", "tenon-generate"])
def test_a_script_of_the_wheel_while_it_imports(name, root, tmp_path):
    scripts = tomllib.loads((root / "pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts[name].split(":")
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    command = [sys.executable, "-c", f"from {module} import {function}; {function}()"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert (result.returncode, result.stderr) == (-signal.SIGINT, "")


def test_bench(interrupt, tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_bytes.chain([("Exp", b"y")], size=1 << 20))
    command = ["bench", tmp_path / "m.onnx", "--device", "cpu", "--runs", "1000000"]
    interrupt(*command, is_ready=lambda process: has_loaded(process, "libtenon_cpu"))


def test_run_finishes_the_file_that_it_is_writing(interrupt, tmp_path):
    size = 1 << 24
    (tmp_path / "m.onnx").write_bytes(onnx_bytes.chain([("Neg", b"y")], size))
    np.save(tmp_path / "x.npy", np.ones(size, np.float32))
    command = ["run", tmp_path / "m.onnx", f"x={tmp_path}/x.npy", "--device", "cpu", "-o", tmp_path]
    interrupt(*command, is_ready=lambda _: (tmp_path / "y.npy").exists())
    assert np.load(tmp_path / "y.npy").sum() == -size


def test_a_file_that_does_not_fit_is_removed(cli, program, tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_bytes.chain([("Neg", b"y")], size=10_000))
    limited = ["-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", program]
    command = ["run", "m.onnx", "--device", "cpu", "-o", "out"]
    result = cli(*limited, *command, program="sh", cwd=tmp_path, status=1)
    assert "cannot write out/y.npy: File too large" in result.stderr
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("cases", ["operators/add/*", "collectives/all_reduce/*ranks=2"])
def test_conformance_takes_its_children_with_it(interrupt, tmp_path, cases, send):
    def is_ready(runner):
        if cases.startswith("operators"):
            return "cases on" in (tmp_path / "log").read_text() and len(members(runner)) > 1
        return sum(has_loaded(member, "libmpi") for member in members(runner)) >= 2

    (tmp_path / "old.json").write_text("{}")
    command = ["conformance", "--device", "sim", "--option", "delay_us=60000000", "--filter", cases]
    reports = ["--json", tmp_path / "old.json", "--html", tmp_path / "new.html"]
    interrupt(*command, *reports, is_ready=is_ready, send=send)
    assert (tmp_path / "old.json").read_text() == "{}"
    assert not (tmp_path / "new.html").exists()


@contextlib.contextmanager
def interrupted_when(condition):
    has_begun = threading.Event()

    def watch():
        has_begun.wait()
        wait_until(condition)
        os.kill(os.getpid(), signal.SIGINT)

    watcher = threading.Thread(target=watch)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        watcher.start()
        has_begun.set()
        yield
    watcher.join()


def test_a_long_feed_stops_early_and_changes_nothing(write_model, tmp_path):
    device = tenon.Device("sim", delay_us=2000)
    model = tenon.LanguageModel(write_model(tmp_path, context=5000), device, capacity=5000)
    model.feed([1, 2])
    launches = device.query("sim.launches")
    with interrupted_when(lambda: device.query("sim.launches") > 2 * launches):
        model.feed([3] * 4900)
    # It has 20 pieces, each with about as many launches as the first feed.
    assert device.query("sim.launches") < 10 * launches
    assert model.length == 2
    resumed = model.feed([4])
    model.reset()
    model.feed([1, 2])
    np.testing.assert_array_equal(resumed, model.feed([4]))


def test_a_feed_in_pieces_is_still_one_feed(write_model, tmp_path):
    model = tenon.LanguageModel(write_model(tmp_path, context=600))
    ids = np.arange(520) % 200
    rows = model.score(ids)
    model.reset()
    for end in (200, 400, 520):
        np.testing.assert_allclose(model.feed(ids[model.length : end]), rows[end - 1], atol=1e-4)
    model.reset()
    np.testing.assert_allclose(model.feed(ids), rows[-1], atol=1e-4)
    with pytest.raises(tenon.InvalidArgumentError, match="520 new tokens after 520"):
        model.feed(ids)
    model.reset()
    with pytest.raises(tenon.OutOfRangeError, match="at index 520"):
        model.feed([*ids, -1])


def test_a_session_is_usable_afterwards():
    device = tenon.Device("sim", delay_us=100_000)
    session = tenon.InferenceSession(onnx_bytes.chain([("Neg", b"y")]), device)
    feeds = {"x": np.float32([1, 2, 3, 4])}
    with interrupted_when(lambda: device.query("sim.launches") > 0):
        session.run(None, feeds)
    assert session.run(None, feeds)[0].tolist() == [-1, -2, -3, -4]


@pytest.mark.parametrize(
    "wait",
    [
        lambda tensor: tensor.numpy(),
        lambda tensor: tensor.device.stream.clear_error(),
        lambda tensor: tensor.device.stream.record().synchronize(),
    ],
    ids=["read", "clear_error", "event"],
)
def test_a_wait_ends_before_its_work(wait):
    gc.collect()  # Collecting an earlier test's stream would wait for its work.
    tensor = tenon.zeros([1], device=tenon.Device("sim", delay_us=800_000))
    polls = itertools.count()
    with interrupted_when(lambda: next(polls) == 50):
        wait(tensor)
    assert not tensor.device.stream.is_done()
