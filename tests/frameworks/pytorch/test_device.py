"""Numbering, streams, events, memory, checkpoints and processes."""

import io
import threading

import pytest
import torch

import tenon.torch


def test_numbers_follow_the_list_of_devices(python):
    script = """
        import tenon.torch
        count = tenon.torch.device_count()
        print(*(tenon.torch.get_device_name(index) for index in range(count)))
    """
    names = [each.name for each in tenon.devices()]
    assert python(script, TENON_DEVICE=None).split() == names
    names.remove("sim:1")
    assert python(script, TENON_DEVICE="sim:1").split() == ["sim:1", *names]


def test_each_thread_has_its_own_current_device():
    seen = []
    with torch.tenon.device(1):
        x = torch.ones(2, device="tenon")
        thread = threading.Thread(
            target=lambda: seen.extend([x + x, torch.ones(1, device="tenon")])
        )
        thread.start()
        thread.join()
    assert [each.device.index for each in (x, *seen)] == [1, 1, 0]
    assert seen[0].tolist() == [2, 2]
    assert torch.tenon.current_device() == 0


@pytest.mark.parametrize("driver", ["cpu", "sim"])
def test_an_event_orders_two_streams(driver, device_named):
    with torch.tenon.device(device_named(driver)):
        side, start, done = (
            torch.tenon.Stream(),
            *(torch.tenon.Event(enable_timing=True) for _ in range(2)),
        )
        x = torch.eye(128, device="tenon")
        side.wait_stream(torch.tenon.current_stream())
        with torch.tenon.stream(side):
            assert torch.tenon.current_stream() == side != torch.tenon.default_stream()
            start.record()
            for _ in range(20):
                x = x @ x + x - x
            x = x * 7
            done.record()
        done.wait()
        assert x.sum().item() == 7 * 128
        assert start.elapsed_time(done) > 0
        assert done.query()
        torch.tenon.synchronize()
        assert side.query()


def test_backward_follows_the_stream_of_its_forward():
    weight = torch.ones(256, 256, device="tenon", requires_grad=True)
    side = torch.tenon.Stream()
    with side:
        (weight @ weight).sum().backward()
    torch.tenon.current_stream().wait_stream(side)
    assert weight.grad.unique().tolist() == [512]


def test_statistics_count_the_bytes_of_tensors():
    torch.tenon.reset_peak_memory_stats()
    before = torch.tenon.memory_allocated()
    x = torch.empty(1 << 22, dtype=torch.uint8, device="tenon")
    assert torch.tenon.memory_allocated() == before + (1 << 22) <= torch.tenon.memory_reserved()
    del x
    assert torch.tenon.memory_allocated() == before
    assert torch.tenon.max_memory_allocated() == before + (1 << 22)
    reserved = torch.tenon.memory_reserved()
    torch.tenon.empty_cache()
    assert torch.tenon.memory_reserved() <= reserved - (1 << 22)
    free, total = torch.tenon.mem_get_info()
    assert 0 < free <= total


def test_steps_of_varying_shapes_leave_no_tensor_behind():
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU()).to("tenon")
    optimizer = torch.optim.AdamW(model.parameters())
    held = []
    for rows in range(1, 40):
        model(torch.randn(rows, 8, device="tenon")).sum().backward()
        optimizer.step()
        held.append(torch.tenon.memory_allocated())
    assert len(set(held)) == 1


def test_a_pinned_buffer_is_free_for_reuse_after_an_upload(device_named):
    host = torch.arange(4.0).pin_memory()
    assert host.is_pinned()
    assert not torch.ones(4).is_pinned()
    there = host.to(device_named("sim"), non_blocking=True)
    host.fill_(9)
    assert there.tolist() == [0, 1, 2, 3]


def test_a_checkpoint_loads_where_there_is_no_tenon(python, tmp_path):
    model = torch.nn.Linear(3, 2).to("tenon")
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model(torch.ones(3, device="tenon")).sum().backward()
    optimizer.step()
    state = {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "row": model.weight[1],
    }
    torch.save(state, tmp_path / "checkpoint.pt")
    script = """
        import importlib.util, torch
        assert importlib.util.find_spec("tenon") is None
        state = torch.load("checkpoint.pt")
        assert state["row"].data_ptr() == state["model"]["weight"][1].data_ptr()
        print(state["model"]["weight"].tolist(), state["optimizer"]["state"][0]["step"].item())
    """
    assert python(script, PYTHONPATH=None) == f"{model.weight.tolist()} 1.0"


def test_a_checkpoint_loads_onto_the_device_that_is_asked_for():
    x, file = torch.randn(3, 4, device="tenon").T, io.BytesIO()
    torch.save(x, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="tenon:1")
    assert loaded.device == torch.device("tenon:1")
    assert torch.equal(loaded.cpu(), x.cpu())


def test_importing_starts_nothing_and_workers_fork_safely(python):
    script = """
        import os, pathlib, torch
        threads = len(os.listdir("/proc/self/task"))
        import tenon.torch
        torch.manual_seed(1)
        assert "libtenon_cpu" not in pathlib.Path("/proc/self/maps").read_text()
        assert len(os.listdir("/proc/self/task")) == threads

        if os.fork() == 0:
            os._exit(int((torch.ones(2, device="tenon") + 2).sum().item()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))

        data = torch.utils.data.TensorDataset(torch.arange(64.0))
        loader = torch.utils.data.DataLoader(data, 8, shuffle=True, num_workers=2, pin_memory=True)
        weight = torch.ones([], device="tenon", requires_grad=True)
        for _ in range(2):
            for (batch,) in loader:
                (batch.to("tenon", non_blocking=True) * weight).sum().backward()
        print(weight.grad.item())
    """
    assert python(script).split() == ["6", "4032.0"]


def test_another_version_of_pytorch_is_refused_with_advice(python):
    message = python("""
        import torch
        torch.__version__ = "9.9.0"
        try:
            import tenon.torch
        except ImportError as error:
            print(error)
    """)
    assert f"built for PyTorch {torch.__version__}, and 9.9.0 is installed" in message
    assert "-Csetup-args=-Dtorch=enabled" in message


def test_a_tensor_prints_on_a_device_without_f64(device_named):
    x = torch.tensor([1.5, 2], device=device_named("sim"))
    assert repr(x) == f"tensor([1.5000, 2.0000], device='{x.device}')"
    with pytest.raises(NotImplementedError, match="no f64"):
        x.double()


def test_support_for_bf16_is_that_of_the_device(python):
    assert torch.tenon.is_bf16_supported()
    script = "import tenon.torch; print(tenon.torch.is_bf16_supported())"
    assert python(script, TENON_DEVICE="sim", TENON_SIM_PROFILE="kunlun") == "False"


def test_a_script_may_end_straight_after_a_backward_pass(python):
    script = """
        import os, sys, torch, tenon.torch
        # On one core, and never made to give way, it reaches its end before autograd's thread does.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        sys.setswitchinterval(100)
        x = torch.ones(1000, device="tenon", requires_grad=True)
        print(x.sum().item())
        x.sin().sum().backward()
    """
    assert python(script) == "1000.0"
