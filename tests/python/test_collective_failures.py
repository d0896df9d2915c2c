"""A job whose ranks die, stay away or disagree ends with an error, and so does one without MPI."""

import os
import re
import shutil
import subprocess
import sys

import pytest

# Past the launcher's time limit, so a job that waited for this rank would count as hung.
SLEEP = "time.sleep(600)"


@pytest.fixture
def with_nccl(build_dir, tmp_path):
    double = str(build_dir / "tests/unit/cuda/double/libcuda_double.so")
    libraries = {f"TENON_{name}_LIBRARY": double for name in ("CUDA", "CUBLASLT", "NVRTC", "NCCL")}
    return libraries | {"TMPDIR": str(tmp_path), "TENON_CACHE_DIR": str(tmp_path)}


def test_a_rank_that_never_starts_is_an_error_in_time(on_ranks):
    script = f"""
        if RANK == 1:
            {SLEEP}
        start = time.monotonic()
        say(failure_of(tenon.Communicator))
        say(time.monotonic() - start)
        raise SystemExit(1)
        """
    (failure, seconds), _ = on_ranks(2, script, fails=True, env={"TENON_COMM_TIMEOUT": "0.5"})
    assert failure.startswith("CommunicatorLostError: not every rank has started MPI")
    assert 0.5 <= seconds < 10


def test_a_rank_that_stays_away_is_named_and_the_job_ends(on_ranks):
    """Rank 0 swallows the errors and exits with 0, and still the job must fail."""
    script = f"""
        world = tenon.Communicator()
        comms = []
        for _ in range(3):
            world.barrier(stream=tenon.device("cpu").stream)
            comms.append(tenon.Communicator(timeout=1))
        if RANK == 1:
            {SLEEP}
        streams = tenon.Stream("cpu"), tenon.Stream("cpu", asynchronous=True), tenon.Stream("sim")
        for comm, stream in zip(comms, streams):
            x = tenon.zeros([5], stream=stream)
            start = time.monotonic()
            say(failure_of(lambda: comm.all_reduce(x, stream=stream).numpy()))
            assert 1 <= time.monotonic() - start < 10
            say(failure_of(stream.synchronize))
            stream.clear_error()
            say(failure_of(lambda: comm.barrier(stream=stream)))
        say(failure_of(lambda: world.subset([0, 1], timeout=0.1)))
        """
    first, _ = on_ranks(2, script, fails=True)
    cause = (
        "all_reduce (sum) of 5 f32 on rank 0: rank 1 has not answered within the time-out of 1 s"
    )
    assert [cause in failure for failure in first] == [True] * 9 + [False]
    assert all("the communicator is lost" in failure for failure in first[2:9:3])
    assert "rank 1 has not answered" in first[9]


@pytest.mark.parametrize("death", ["os.kill(os.getpid(), 9)", "raise RuntimeError", "os._exit(0)"])
def test_a_rank_that_dies_ends_the_job_long_before_the_time_out(on_ranks, death):
    script = f"""
        comm = tenon.Communicator("cpu")
        say("joined")
        comm.barrier()
        if RANK == 1:
            {death}
        comm.barrier()
        say("passed")
        """
    assert on_ranks(2, script, fails=True, timeout=60) == [["joined"]] * 2


def test_checking_reports_how_ranks_disagree(on_ranks):
    script = """
        def zeros(count=4, dtype="f32"):
            return tenon.zeros([count], dtype, device="cpu")
        world = tenon.Communicator()
        cases = [
            (lambda comm: comm.all_reduce(zeros()), lambda comm: comm.all_gather(zeros())),
            (lambda comm: comm.all_reduce(zeros()), lambda comm: comm.all_reduce(zeros(), "mean")),
            (lambda comm: comm.all_reduce(zeros()), lambda comm: comm.all_reduce(zeros(0))),
            (lambda comm: comm.all_reduce(zeros()), lambda comm: comm.all_reduce(zeros(4, "i32"))),
            (lambda comm: comm.broadcast(zeros()), lambda comm: comm.broadcast(zeros(), 1)),
        ]
        for usual, odd in cases:
            comm = tenon.Communicator("cpu", checking=RANK == 1)
            say(failure_of(lambda: (odd if RANK == 2 else usual)(comm)))
            comm.device.stream.clear_error()
        if RANK != 1:
            pair = world.subset([0, 2], "cpu", checking=True)
            say(failure_of(lambda: pair.send(zeros(), 1 - pair.rank)))
        """
    first, second, third = on_ranks(3, script)
    complaints = [
        "operation: it runs all_gather of 4 f32",
        "operation: it runs all_reduce (mean) of 4 f32",
        "count: it runs all_reduce (sum) of 0 f32",
        "dtype: it runs all_reduce (sum) of 4 i32",
        "root: it runs broadcast of 4 f32 from rank 1",
    ]
    for index, complaint in enumerate(complaints):
        assert first[index].endswith(f"rank 2 disagrees on the {complaint}")
        assert second[index].endswith(f"rank 2 disagrees on the {complaint}")
        assert "rank 0 disagrees" in third[index]
        assert "rank 1 disagrees" in third[index]
    assert first[5].endswith("rank 1 disagrees on the operation: it runs send of 4 f32 to rank 0")


def test_without_checking_a_message_of_another_length_is_still_an_error(on_ranks):
    script = """
        comms = [tenon.Communicator("cpu") for _ in range(2)]
        for comm, length in zip(comms, (3, 5)):
            if RANK == 0:
                comm.send(tenon.zeros([length], device="cpu"), 1)
            else:
                say(failure_of(lambda: comm.receive(0, [4])))
                comm.device.stream.clear_error()
        """
    _, (short, long) = on_ranks(2, script, fails=True)
    assert "rank 0 sent 12 bytes where 16 were expected" in short
    assert "sent 20 bytes where 16 were expected" in long


def test_a_collective_that_a_failed_stream_skips_loses_the_communicator(on_ranks):
    script = """
        blocked, skipped, halted = (tenon.Communicator("cpu") for _ in range(3))
        stream = tenon.Stream("cpu", asynchronous=True)
        x, bad_index = tenon.zeros([4], stream=stream), tenon.tensor([9], stream=stream)
        submitted = pathlib.Path(__file__).with_name("submitted")
        while RANK == 1 and not submitted.exists():
            time.sleep(0.01)
        blocked.barrier(stream=stream)
        if RANK == 0:
            ops.gather(x, bad_index, stream=stream)
            skipped.barrier(stream=stream)
            submitted.touch()
            stream.clear_error()
            say(failure_of(skipped.barrier))

            graph = tenon.Graph()
            halted.all_reduce(ops.gather(graph.input("x", [4]), graph.input("i", [1], "i64")))
            say(failure_of(lambda: graph.compile("cpu")(x, bad_index)))
            say(failure_of(lambda: halted.barrier(stream=stream)))
        stream.synchronize()
        """
    (skipped, launch, halted), _ = on_ranks(2, script)
    assert "barrier was skipped, since its stream had failed" in skipped
    assert launch.startswith("OutOfRangeError")
    assert "the communicator is lost: a launch failed on this rank: gather" in halted


def test_nccl_is_used_where_it_can_be_and_is_held_to_the_time_out(on_ranks, with_nccl):
    script = f"""
        import logging
        class Reporter(logging.Handler):
            def emit(self, record):
                say(record.getMessage())
        logging.getLogger("tenon").addHandler(Reporter(logging.WARNING))

        mixed = tenon.Communicator(["cuda", "cpu"][RANK])
        say(mixed.query("engine"))
        say(failure_of(lambda: tenon.Communicator("cuda")))
        device = tenon.device(f"cuda:{{RANK}}")
        mixed.barrier()
        comm = tenon.Communicator(device, timeout=2)
        say(comm.query("engine"))
        x = tenon.tensor([RANK + 1.0], "f32", device=device)
        say(comm.all_reduce(x).numpy().tolist() + comm.all_reduce(x, "maximum").numpy().tolist())
        if RANK == 1:
            {SLEEP}
        for _ in range(2):
            result = comm.all_reduce(x)
        assert not device.stream.is_done()
        say(failure_of(result.numpy))
        device.stream.clear_error()
        say(failure_of(lambda: comm.all_reduce(x)))
        raise SystemExit(1)
        """
    first, _ = on_ranks(2, script, fails=True, env=with_nccl)
    warning, mixed, shared_gpu, engine, declined, results, late, lost = first
    assert "not every rank has the collectives of cuda" in warning
    assert (mixed, engine, results) == ("mpi", "cuda", [3, 2])
    assert shared_gpu.startswith("UnsupportedError")
    assert "invalid usage" in shared_gpu
    assert declined == "cuda leaves all_reduce (maximum) of 1 f32, and all like it, to mpi"
    assert "all_reduce (sum) of 1 f32: it has not ended after 2 s" in late
    assert "the communicator is lost" in lost


def test_without_nccl_cuda_says_so_and_uses_mpi(on_ranks, with_nccl):
    script = """
        import io, logging
        logging.basicConfig(stream=(log := io.StringIO()))
        comm = tenon.Communicator(f"cuda:{RANK}")
        total = comm.all_reduce(tenon.tensor([RANK + 1], device=comm.device))
        say([comm.query("engine"), total.numpy().tolist(), log.getvalue()])
        """
    for [[engine, total, log]] in on_ranks(
        2, script, env=with_nccl | {"TENON_NCCL_LIBRARY": "/no"}
    ):
        assert (engine, total) == ("mpi", [3])
        assert "without NCCL" in log
        assert "TENON_NCCL_LIBRARY" in log


def creation_failure(**variables):
    """Gives why a process that can compute cannot create a communicator."""
    script = (
        "import tenon\n"
        "assert tenon.ops.neg(tenon.tensor([2], device='cpu')).numpy() == -2\n"
        "tenon.Communicator()"
    )
    command = [sys.executable, "-c", script]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=60
    )
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


def test_another_launcher_is_noticed():
    assert "PMI_SIZE is 4, and Open MPI finds this process alone" in creation_failure(PMI_SIZE="4")


def test_a_malformed_setting_is_named():
    assert 'TENON_COMM_TIMEOUT is "soon"' in creation_failure(TENON_COMM_TIMEOUT="soon")
    assert 'TENON_COMM_CHECKING is "yes"' in creation_failure(TENON_COMM_CHECKING="yes")


def test_without_mpi_the_rest_works_and_the_error_says_what_is_missing(build_dir, tmp_path):
    drivers = tmp_path / "tenon-drivers"
    drivers.mkdir()
    (drivers / "cpu").symlink_to(build_dir / "drivers/cpu")
    elsewhere = {"LD_PRELOAD": shutil.copy(build_dir / "hal/libtenon.so.1", tmp_path)}
    unbuilt = creation_failure(**elsewhere)
    assert unbuilt.startswith("tenon.NotFoundError")
    assert "libopenmpi-dev" in unbuilt

    # As on a machine from which Open MPI was removed after the build.
    module = (build_dir / "drivers/mpi/libtenon_mpi.so").read_bytes()
    (drivers / "libtenon_mpi.so").write_bytes(module.replace(b"libmpi.so", b"libnot.so"))
    uninstalled = creation_failure(**elsewhere)
    assert "collectives need Open MPI" in uninstalled
    assert "libnot.so" in uninstalled
    assert "install openmpi-bin" in uninstalled


@pytest.mark.parametrize("name", ["all_reduce", "all_gather", "broadcast"])
def test_a_longer_message_than_expected_is_refused_unread(on_ranks, name):
    script = f"""
        comm = tenon.Communicator("cpu", timeout=5)
        x = tenon.zeros([800_000 >> RANK], device="cpu")
        if RANK == 0:
            failure_of(lambda: comm.{name}(x))
            time.sleep(5)
        say(failure_of(lambda: comm.{name}(x)))
        raise SystemExit(1)
        """
    [message] = on_ranks(2, script, fails=True)[1]
    sent, expected = map(int, re.search(r"sent (\d+) bytes where (\d+) were", message).groups())
    assert sent > expected
