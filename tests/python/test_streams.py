import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tenon
from tenon import ops


def delay(stream, pieces=5):
    for _ in range(pieces):
        tenon.zeros([1], stream=stream)


def test_devices_are_listed_best_first_and_shared_by_name():
    listed = {info.name: info for info in tenon.devices()}
    assert listed["cpu"].automatic
    assert not listed["reference"].automatic
    assert tenon.device().name == tenon.devices()[0].name
    assert tenon.device("sim") is tenon.device("sim:0")
    assert not tenon.skipped_drivers().keys() & {"cpu", "reference", "sim"}


def test_an_unknown_device_option_or_property_is_named():
    with pytest.raises(tenon.NotFoundError, match="abacus"):
        tenon.device("abacus")
    with pytest.raises(tenon.Error, match="thread_count"):
        tenon.Device("cpu", thread_count=2)
    with pytest.raises(LookupError, match="colour"):
        tenon.device("cpu").query("colour")
    with pytest.raises(ValueError, match="null character"):
        tenon.device("cpu\0:1")


def test_a_read_waits_for_the_stream_that_wrote(slow_device):
    target = tenon.zeros([4], device=slow_device)
    sevens = tenon.tensor([7] * 4, "f32", device=slow_device)
    stream = tenon.Stream(slow_device)
    delay(stream)
    ops.copy(sevens, out=target, stream=stream)
    assert target.numpy().tolist() == [7] * 4


def test_streams_that_share_a_tensor_keep_the_order_of_the_program(slow_device):
    first, second, third = (tenon.Stream(slow_device) for _ in range(3))
    nines = tenon.tensor([9, 9], "f32", stream=third)
    delay(first)
    shared = tenon.tensor([1, 2], "f32", stream=first)
    copy = ops.copy(shared, stream=second)
    ops.copy(nines, out=shared, stream=third)
    assert (shared.numpy().tolist(), copy.numpy().tolist()) == ([9, 9], [1, 2])


def test_a_wait_times_out_and_the_work_goes_on():
    device = tenon.Device("sim", delay_us=1_000_000)
    tensor = tenon.zeros([1], device=device)
    event = device.stream.record()
    other = tenon.Stream(device)
    other.wait(event)
    with pytest.raises(TimeoutError):
        other.synchronize(timeout=0.01)
    assert not event.is_done()
    event.synchronize()
    assert device.stream.is_done()
    assert tensor.numpy() == 0


def test_events_time_the_work(slow_device):
    start = slow_device.stream.record(tenon.Event(slow_device, timing=True))
    delay(slow_device.stream)
    end = slow_device.stream.record(tenon.Event(slow_device, timing=True))
    assert end.seconds_since(start) >= 0.1


def test_a_wait_lets_other_threads_run_and_ends_on_ctrl_c():
    device = tenon.Device("sim", delay_us=2_000_000)
    delay(device.stream, 1)
    # A process that a shell started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        device.stream.synchronize()
    assert not device.stream.is_done()


def test_dropping_a_busy_stream_lets_other_threads_run(run_python):
    run_python("""
        import sys, threading, tenon
        stream = tenon.Stream(tenon.Device("sim", delay_us=500_000))
        tenon.zeros([1], stream=stream)
        sys.setswitchinterval(100)  # So the other thread runs only if the GIL is released.
        ran = threading.Event()
        threading.Timer(0.05, ran.set).start()
        del stream
        assert ran.is_set()
    """)


def test_threads_share_operators_and_devices():
    def work(number):
        stream = tenon.Stream("cpu", asynchronous=True)
        total = tenon.zeros([64], stream=stream)
        for _ in range(200):
            ops.add(total, number, out=total, stream=stream)
        return set(total.numpy().tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1, 2, 3, 4])) == [{200}, {400}, {600}, {800}]


def test_a_lost_device_stays_lost():
    device = tenon.Device("sim", lose_device=20)
    with pytest.raises(tenon.DeviceLostError):
        [tenon.tensor([1], device=device).numpy() for _ in range(20)]
    with pytest.raises(tenon.DeviceLostError):
        tenon.tensor([1], device=device).numpy()


def test_an_array_that_a_worker_drops_is_freed_on_a_python_thread(run_python):
    run_python("""
        import threading, weakref, numpy, tenon
        stream = tenon.Stream("reference", asynchronous=True)
        freed_on = []
        for _ in range(20):
            array = numpy.ones([64, 64], numpy.float32)
            weakref.finalize(array, lambda: freed_on.append(threading.current_thread().name))
            shared = tenon.from_dlpack(array, stream=stream, copy=False)
            tenon.ops.matmul(shared, shared, stream=stream)
        del array, shared, stream
        assert freed_on == ["MainThread"] * 20, freed_on
    """)


def test_the_interpreter_exits_cleanly_with_work_and_threads_running(run_python):
    run_python("""
        import threading, numpy, tenon
        stream = tenon.Stream("cpu", asynchronous=True)
        shared = tenon.from_dlpack(numpy.ones([64, 64], numpy.float32), stream=stream)
        started = threading.Barrier(3)

        def work():
            started.wait()
            while True:
                tenon.ops.matmul(shared, shared, stream=stream).numpy()

        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        results = [tenon.ops.matmul(shared, shared, stream=stream) for _ in range(100)]
    """)


def test_a_forked_child_gets_an_error_once_the_driver_has_started(run_python):
    output = run_python("""
        import os, warnings, tenon
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
        x = tenon.ops.add(tenon.tensor([1], "f32", device="cpu"), 2)
        if os.fork() == 0:
            try:
                tenon.ops.add(x, 2)
            except tenon.ForkedError:
                print("refused")
        else:
            print(os.wait()[1], x.numpy().item())
    """)
    assert output == "refused\n0 3.0\n"
