"""One job across two network namespaces, which a cable joins to each other and to nothing else."""

import contextlib
import os
import subprocess

import pytest

pytestmark = pytest.mark.full

ADDRESSES = ["192.0.2.1", "192.0.2.2"]
# Anyone but root needs a user namespace to own the others.
NEW_USER = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
SAME_USER = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]


@contextlib.contextmanager
def host(name, unshare):
    """Gives a process whose network and host name last as long as it does."""
    command = [*unshare, "--net", "--uts", "sh", "-c", f"hostname {name} && echo up && read _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"up\n", "namespaces cannot be created here"
        yield str(holder.pid)


def inside(holder):
    return ["nsenter", "--target", holder, *SAME_USER, "--net", "--uts"]


@pytest.fixture
def two_hosts(tmp_path):
    """Gives mpirun's keywords: it runs on the first host, and reaches the second as ssh would."""
    with (
        host("first", ["unshare", *NEW_USER]) as first,
        host("second", [*inside(first), "unshare"]) as second,
    ):
        cable = ["link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", second]
        subprocess.run([*inside(first), "ip", *cable], check=True)
        for holder, address in zip((first, second), ADDRESSES, strict=True):
            steps = f"address add {address}/24 dev cable\nlink set cable up\nlink set lo up\n"
            subprocess.run([*inside(holder), "ip", "-batch", "-"], input=steps.encode(), check=True)

        remote_shell = tmp_path / "remote-shell"
        enter = f"nsenter --target {second} --net --uts"
        remote_shell.write_text(f'#!/bin/sh\nshift\nexec {enter} sh -c "$*"\n')
        remote_shell.chmod(0o755)
        options = ["--host", ",".join(ADDRESSES), "--mca", "plm_rsh_agent", str(remote_shell)]
        options += ["--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "192.0.2.0/24"]
        yield {"through": inside(first), "options": options}


def test_collectives_cross_the_network(on_ranks, two_hosts):
    script = """
        def bytes_received():
            lines = pathlib.Path("/proc/self/net/dev").read_text().splitlines()
            return next(int(line.split()[1]) for line in lines if "cable:" in line)

        comm = tenon.Communicator(["cpu", "sim"][RANK], checking=True)
        say([os.readlink("/proc/self/ns/net"), comm.local_rank, comm.local_size])
        rows = np.arange(2_000_006, dtype=np.int64).reshape(2, -1)
        x = tenon.tensor(rows * (RANK + 1), device=comm.device)
        before = bytes_received()
        assert (comm.all_reduce(x).numpy() == 3 * rows).all()
        say((bytes_received() - before) / rows.nbytes)
        assert (comm.all_gather(x).numpy() == [rows, 2 * rows]).all()
        assert (comm.reduce_scatter(x, "maximum").numpy() == 2 * rows[RANK]).all()
        assert (comm.all_to_all(x).numpy() == [rows[RANK], 2 * rows[RANK]]).all()
        assert (comm.broadcast(x, 1).numpy() == 2 * rows).all()
        if RANK == 0:
            comm.send(x, 1)
        else:
            assert (comm.receive(0, rows.shape, "i64").numpy() == rows).all()
        comm.barrier()
        """
    (first, first_traffic), (second, second_traffic) = on_ranks(2, script, **two_hosts)
    assert first[0] != second[0]
    assert first[1:] == second[1:] == [0, 1]
    # Each takes in the other's half of the terms, and then its half of the sums.
    assert min(first_traffic, second_traffic) > 0.9


def test_a_cut_cable_is_an_error_in_time(on_ranks, two_hosts):
    script = """
        import subprocess
        comm = tenon.Communicator("cpu", timeout=3)
        x = tenon.zeros([1000], device="cpu")
        comm.all_reduce(x)
        cut = pathlib.Path(__file__).with_name("cut")
        if RANK == 0:
            time.sleep(0.5)
            subprocess.run(["ip", "link", "set", "cable", "down"], check=True)
            cut.touch()
        while not cut.exists():
            time.sleep(0.01)
        say(failure_of(lambda: comm.all_reduce(x)))
        if RANK == 0:
            time.sleep(1)
            subprocess.run(["ip", "link", "set", "cable", "up"], check=True)
        else:
            time.sleep(2)
        """
    for [failure] in on_ranks(2, script, fails=True, **two_hosts):
        assert failure.startswith("CommunicatorLostError")
