"""The backend `tenon` of torch.distributed, under mpirun."""

import textwrap

import pytest

PRELUDE = """
import copy, datetime
import torch
import torch.distributed as dist
import tenon.torch
from torch import nn

tenon.torch.set_strict(True)

def error_of(call):
    try:
        call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""

TRAINING = """
dist.init_process_group("tenon")
torch.tenon.set_device(DEVICES[RANK])

def make_model(seed):
    torch.manual_seed(seed)
    layers = [nn.Linear(8, 32), nn.GELU(), nn.LayerNorm(32), nn.Linear(32, 3)]
    return nn.Sequential(*layers).to("tenon")

def train(model, rows):
    data = torch.Generator().manual_seed(9)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for _ in range(20):
        x = torch.randn(16, 8, generator=data)[rows].to("tenon")
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), x[:, :3].argmax(1)).backward()
        optimizer.step()
    return nn.utils.parameters_to_vector(model.parameters()).cpu()

start = nn.utils.parameters_to_vector(make_model(0).parameters()).cpu()
alone = train(make_model(0), slice(None))
for compiles in (False, True):
    # The ranks start apart, and the wrapper gives them the weights of the first.
    megabytes = 25 if compiles else 0.001
    model = nn.parallel.DistributedDataParallel(make_model(RANK), bucket_cap_mb=megabytes)
    model = torch.compile(model, backend="tenon") if compiles else model
    together = train(model, slice(RANK, None, 2))
    say([(together - alone).abs().max().item(), (alone - start).abs().max().item()])
dist.destroy_process_group()
"""


@pytest.fixture
def run(on_ranks):
    return lambda ranks, script, **options: on_ranks(
        ranks, PRELUDE + textwrap.dedent(script), **options
    )


@pytest.mark.parametrize("drivers", [("cpu", "cpu"), ("cpu", "sim")], ids="+".join)
def test_two_ranks_train_as_one_does_with_twice_the_batch(drivers, run, device_named):
    devices = [device_named(name).index for name in drivers]
    reports = run(2, f"DEVICES = {devices}\n{TRAINING}")
    assert [len(each) for each in reports] == [2, 2]
    for difference, progress in reports[0] + reports[1]:
        assert difference < 1e-4
        assert progress > 0.1


def test_every_call_of_torch_distributed_gives_its_result(run):
    script = """
        dist.init_process_group("tenon")
        assert (dist.get_rank(), dist.get_world_size(), dist.get_backend()) == (RANK, 3, "tenon")
        pair = dist.new_group([0, 2])
        for device in ("tenon", "cpu"):
            def own(*values, dtype=torch.float32):
                return torch.tensor(values, dtype=dtype, device=device) * (RANK + 1)

            def check(found, expected):
                found = [each.tolist() for each in found]
                assert found == expected, (found, expected)

            for name, expected in dict(SUM=6, AVG=2, PRODUCT=6, MIN=1, MAX=3).items():
                x = own(1, 5, 1)
                dist.all_reduce(x[::2], getattr(dist.ReduceOp, name), async_op=True).wait()
                check(x, [expected, 5 * (RANK + 1), expected])
            dist.all_reduce(flags := own(1, 0) > 2)
            check(flags, [True, False])
            dist.reduce(x := own(1, dtype=torch.bfloat16), 1)
            check(x, [6 if RANK == 1 else RANK + 1])
            dist.broadcast(x := own(7, dtype=torch.int64), 2)
            check(x, [21])

            dist.all_gather(parts := [own(0) for _ in range(3)], own(1))
            check(parts, [[1], [2], [3]])
            dist.all_gather(parts := [own(*[0] * size) for size in range(3)], own(*[1] * RANK))
            check(parts, [[], [2], [3, 3]])
            dist.all_gather_into_tensor(x := own(0, 0, 0), own(1))
            check(x, [1, 2, 3])
            dist.reduce_scatter_tensor(x := own(0), own(1, 2, 3))
            check(x, [6 * (RANK + 1)])
            dist.reduce_scatter(x, [own(2), own(4), own(6)])
            check(x, [12 * (RANK + 1)])
            dist.all_to_all_single(x := own(0, 0, 0), own(1, 10, 100))
            check(x, [10**RANK * each for each in (1, 2, 3)])
            dist.all_to_all_single(x := own(*[0] * 3 * RANK), own(1, 10, 10), [RANK] * 3, [0, 1, 2])
            check(x, [[], [1, 2, 3], [10, 10, 20, 20, 30, 30]][RANK])
            parts = [own(0) for _ in range(3)]
            dist.gather(own(1), parts if RANK == 1 else None, 1)
            check(parts, [[1], [2], [3]] if RANK == 1 else [[0]] * 3)
            dist.scatter(x := own(0), [own(4), own(5), own(6)] if RANK == 0 else None, 0)
            check(x, [4 + RANK])

            # Everyone sends first, and more than any buffer of MPI holds.
            sent, received = own(1).repeat(1 << 20), own(0).repeat(1 << 20)
            works = [dist.isend(sent, (RANK + 1) % 3), dist.irecv(received, (RANK - 1) % 3)]
            for work in works:
                work.wait()
            check(received[-1:], [(RANK - 1) % 3 + 1])
            # A receive that is posted early holds up neither a collective nor the other direction.
            early = dist.irecv(received, (RANK + 1) % 3)
            assert not early.is_completed()
            dist.barrier()
            dist.send(sent, (RANK - 1) % 3)
            early.wait()
            check(received[-1:], [(RANK + 1) % 3 + 1])
            dist.reduce_scatter(x := own(*[0] * RANK), [own(), own(1), own(2, 3)])
            check(x, [[], [6], [12, 18]][RANK])
            if RANK != 1:
                dist.all_reduce(x := own(1), group=pair)
                check(x, [4])
            dist.barrier()
            say(device)

        dist.all_gather_object(objects := [None] * 3, {"rank": RANK})
        say(objects)
        say(error_of(lambda: dist.all_reduce(own(1, dtype=torch.int32), dist.ReduceOp.BXOR)))
        say(error_of(lambda: dist.all_gather_into_tensor(own(0, 0), own(1))))
    """
    for *devices, objects, no_reduction, wrong_size in run(3, script):
        assert devices == ["tenon", "cpu"]
        assert objects == [{"rank": rank} for rank in range(3)]
        assert no_reduction == "ValueError: the backend tenon has no reduction BXOR"
        assert "an output of 2 do not suit 3 ranks" in wrong_size


def test_synchronised_batch_norm_is_batch_norm_over_all_ranks(run):
    script = """
        dist.init_process_group()
        torch.manual_seed(0)
        x, weights = torch.randn(2, 5, 3, 4, 2) + 3
        rows = slice(0, 2) if RANK == 0 else slice(2, 5)

        def results(norm, x, weights):
            y = norm(x.requires_grad_())
            (y * weights).sum().backward()
            return y, x.grad, norm.weight.grad, norm.bias.grad, norm.running_mean, norm.running_var

        y, of_x, *others = results(nn.BatchNorm2d(3), x.clone(), weights)
        norm = nn.SyncBatchNorm(3).to("tenon")
        found = results(norm, x[rows].to("tenon"), weights[rows].to("tenon"))
        dist.all_reduce(found[2])
        dist.all_reduce(found[3])
        expected = y[rows], of_x[rows], *others
        say([(a.cpu() - b).abs().max().item() for a, b in zip(found, expected, strict=True)])
    """
    [first], [second] = run(2, script)
    assert all(error < 1e-4 for error in first + second), (first, second)


def test_checking_tells_a_barrier_from_a_reduction(run):
    script = """
        dist.init_process_group("tenon")
        x = torch.ones(2, device="tenon")
        say(error_of(lambda: dist.all_reduce(x) if RANK else dist.barrier()))
        time.sleep(1)
        raise SystemExit(1)
    """
    [first], [second] = run(2, script, fails=True, env={"TENON_COMM_CHECKING": "1"})
    assert "rank 1 disagrees on the operation: it runs all_reduce" in first
    assert "rank 0 disagrees on the operation: it runs barrier" in second


def test_a_rank_that_stays_away_ends_the_job_within_the_time_out(run):
    script = """
        dist.init_process_group("tenon")
        dist.barrier()
        impatient = dist.new_group(timeout=datetime.timedelta(seconds=2))
        dist.barrier(impatient)
        if RANK == 1:
            time.sleep(100)
        say(error_of(lambda: dist.all_reduce(torch.ones(2), group=impatient)))
        raise SystemExit(1)
    """
    [[message], []] = run(2, script, fails=True, timeout=60)
    assert message.startswith("DistBackendError: torch.distributed: all_reduce")


def test_a_process_on_its_own_is_a_job_of_one_and_other_backends_are_as_they_were(python):
    script = """
        print(error_of(lambda: dist.init_process_group("gloo")))
        told = {"store": dist.HashStore(), "rank": 1, "world_size": 2}
        print(error_of(lambda: dist.init_process_group("tenon", **told)))
        dist.init_process_group("tenon")
        print(dist.get_world_size())
    """
    gloo, wrong_rank, size = python(PRELUDE + textwrap.dedent(script)).splitlines()
    assert "environment variable RANK expected" in gloo
    assert "told that it is rank 1 of 2, but is rank 0 of 1" in wrong_rank
    assert size == "1"
