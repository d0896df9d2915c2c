"""Collectives from Python, and among the passes. The conformance kit sweeps dtypes and lengths."""

import json
import re

import pytest


def test_each_collective_gives_the_known_values(on_ranks):
    first, second = on_ranks(
        2,
        """
        comm = tenon.Communicator(["cpu", "sim"][RANK])
        def put(values, dtype="f32"):
            return tenon.tensor(values, dtype, device=comm.device)
        def show(tensor):
            say(tensor.numpy("f64").tolist())

        x = put([[1, 2], [3, 4]][RANK])
        show(comm.all_to_all(x))
        show(comm.all_gather(x))
        show(comm.reduce_scatter(x, "product"))
        show(comm.broadcast(x, root=1))
        show(comm.all_reduce(x.as_strided([2], [-1], 1), "mean"))
        assert comm.all_reduce(x, out=x) is x
        show(x)
        comm.barrier()
        if RANK == 0:
            comm.send(x, 1)
        else:
            assert comm.receive(0, [2]).numpy().tolist() == [4, 6]
        say([comm.rank, comm.size, comm.local_rank, comm.local_size])
        say(failure_of(lambda: comm.all_gather(x, out=x)))
        say(failure_of(lambda: comm.all_reduce(x, "median")))
        say(failure_of(lambda: comm.all_to_all(put([1, 2, 3]))))
        """,
    )
    assert first[:7] == [[1, 3], [[1, 2], [3, 4]], 3, [3, 4], [3, 2], [4, 6], [0, 2, 0, 2]]
    assert second[:7] == [[2, 4], [[1, 2], [3, 4]], 8, [3, 4], [3, 2], [4, 6], [1, 2, 1, 2]]
    assert "out must be a dense f32 [2, 2]" in first[7]
    assert "'median', not one of" in first[8]
    assert "the number of ranks, 2" in first[9]


def test_reductions_are_wide_and_in_rank_order(on_ranks):
    reports = on_ranks(
        3,
        """
        comm = tenon.Communicator("cpu")
        def reduced(values, dtype, reduction="sum", length=1):
            x = tenon.tensor(np.full(length, values[RANK]), dtype, device="cpu")
            [result] = set(comm.all_reduce(x, reduction).numpy("f64").tolist())
            say(result)

        reduced([60000, 60000, 60000], "f16", "mean")
        reduced([2048, 1, 1], "f16")
        reduced([256, 1, 1], "bf16")
        reduced([200, 200, 203], "u8", "mean")
        reduced([-7, 0, 0], "i32", "mean")
        reduced([100, 100, 100], "i8", length=1000)
        reduced([2.0**24, 1, -(2.0**24)], "f32", length=100_003)
        """,
    )
    assert reports == [[60000, 2050, 258, 201, -2, 44, 0]] * 3


def test_passes_keep_every_collective_in_order(on_ranks):
    """Each rank's graph tempts the passes differently, and checking would report any slip."""
    reports = on_ranks(
        2,
        """
        comm = tenon.Communicator(checking=True)
        weight = np.eye(8, dtype=np.float32)
        graph = tenon.Graph()
        x = graph.input("x", [4, 8])
        total = graph.input("total", [4, 8])
        product = ops.matmul(ops.matmul(x, graph.constant(weight)), graph.constant(weight))
        # On sim this waits for a subgraph, and the next collective needs nothing of it.
        graph.output("late", comm.all_reduce(product))
        graph.output("early", comm.all_reduce(x, "maximum"))
        own = graph.constant(np.float32([RANK + 1.0001]))
        graph.output("constant", comm.all_reduce(own))
        graph.output("twins", ops.add(comm.all_gather(own), comm.all_gather(own)))
        comm.broadcast(ops.neg(x))
        graph.output("transposed", comm.all_reduce(ops.transpose(x, permutation=[1, 0]), "minimum"))
        graph.update_state(total, comm.all_reduce(total))
        comm.barrier(graph=graph)

        device = tenon.Device(["sim", "cpu"][RANK])
        rows = np.arange(32).reshape(4, 8)
        for precision in ("O0", "O2"):
            compiled = graph.compile(device, precision=precision)
            state = tenon.tensor(np.ones((4, 8)), "f32", device=device)
            results = compiled(tenon.tensor(rows * (RANK + 1), "f32", device=device), state)
            late, early, constant, twins, transposed = (each.numpy() for each in results)
            assert (late == 3 * rows).all() and (early == 2 * rows).all()
            assert (transposed == rows.T).all() and (state.numpy() == 2).all()
            assert constant == np.float32(1.0001) + np.float32(2.0001)
            np.testing.assert_allclose(twins, [[2], [4]], rtol=1e-3)
            say([step.operator[5:] for step in compiled.steps if step.operator[:5] == "comm."])
            assert RANK == 1 or "subgraph" in [step.placement for step in compiled.steps]
        """,
    )
    order = ["all_reduce"] * 3 + ["all_gather"] * 2 + ["broadcast"] + ["all_reduce"] * 2
    assert reports == [[[*order, "barrier"]] * 2] * 2


def test_a_worker_stream_does_not_wait_in_the_call(on_ranks):
    reports = on_ranks(
        2,
        """
        comm = tenon.Communicator("cpu")
        stream = tenon.Stream("cpu", asynchronous=True)
        x = tenon.tensor([RANK + 1], stream=stream)
        submitted = pathlib.Path(__file__).with_name("submitted")
        while RANK == 1 and not submitted.exists():
            time.sleep(0.01)
        comm.all_reduce(x, out=x, stream=stream)
        if RANK == 0:
            assert not stream.is_done()
            submitted.touch()
        say(x.numpy().tolist())
        """,
    )
    assert reports == [[[3]], [[3]]]


def test_the_next_piece_is_fetched_before_the_last_is_stored(on_ranks, tmp_path):
    script = """
        os.environ["TENON_TRACE"] = f"{os.environ['TRACES']}/trace{RANK}.json"
        comm = tenon.Communicator("sim")
        x = tenon.empty([4 << 20], device="sim")
        comm.all_reduce(x, out=x)
        """
    on_ranks(2, script, env={"TRACES": str(tmp_path)})
    events = json.loads((tmp_path / "trace0.json").read_text())
    copies = [event["name"] for event in events if event.get("cat") == "transfer"]
    assert copies == ["read", "read", "write", "read", "write", "read", "write", "write"]


@pytest.mark.parametrize("level", ["single", "serialized", "multiple"])
def test_an_application_may_own_mpi(on_ranks, level):
    script = """
        import concurrent.futures, ctypes
        mpi = ctypes.CDLL("libmpi.so")
        level = ["single", "funneled", "serialized", "multiple"].index(os.environ["LEVEL"])
        assert mpi.MPI_Init_thread(None, None, level, ctypes.byref(ctypes.c_int())) == 0
        comm = tenon.Communicator("cpu")
        stream = tenon.Stream("cpu", asynchronous=True)
        x = tenon.tensor([RANK + 1], stream=stream)
        say(comm.all_reduce(x, stream=stream).numpy().tolist())
        other = comm.subset([0, 1], "cpu")
        say(concurrent.futures.ThreadPoolExecutor().submit(failure_of, other.barrier).result())
        assert mpi.MPI_Finalize() == 0
        say(failure_of(lambda: comm.all_reduce(x, stream=stream).numpy()))
        """
    for total, from_a_thread, after_the_end in on_ranks(2, script, env={"LEVEL": level}):
        assert total == [3]
        assert ("for one thread" in from_a_thread) if level == "single" else not from_a_thread
        assert "MPI has been finalised" in after_the_end


def test_a_process_without_a_launcher_is_a_job_of_one_and_its_child_is_refused(run_python):
    output = run_python("""
        import os
        import tenon
        comm = tenon.Communicator()
        print(comm.size, comm.all_gather(tenon.tensor([5], device="cpu")).numpy(), flush=True)
        if os.fork() == 0:
            for use in (lambda: comm.query("rank"), tenon.Communicator):
                try:
                    use()
                except tenon.ForkedError:
                    print("refused")
            raise SystemExit
        assert os.wait()[1] == 0
        """)
    assert output == "1 [[5]]\nrefused\nrefused\n"


def test_the_example_of_the_manual_runs(root, on_ranks):
    [example] = re.findall(
        r"```python\n(.*?)```", (root / "docs/distribution.md").read_text(), re.S
    )
    reports = on_ranks(2, f"print = say\n{example}", env={"TENON_DEVICE": "cpu"})
    assert reports == [[[3, 6], [1.5, 3]]] * 2
