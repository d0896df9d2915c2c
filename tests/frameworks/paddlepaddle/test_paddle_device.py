"""Loading the plug-in, and its devices, memory, streams and errors."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import paddle
import pytest

import tenon

ANY_DRIVER = pytest.mark.parametrize("driver", ["cpu", "sim"])


def test_numbers_follow_the_list_of_devices():
    assert len(paddle.device.get_available_custom_device()) == len(tenon.devices())


def test_the_import_leaves_no_mark_and_keeps_every_kernel(python, tmp_path):
    script = """
        import logging, os
        import tenon

        warnings = []
        logging.getLogger("tenon").addFilter(lambda record: warnings.append(record.getMessage()))
        import tenon.paddle
        import paddle

        (paddle.ones([2, 2]) @ paddle.ones([2, 2])).numpy()
        assert warnings == [], warnings
        assert "CUSTOM_DEVICE_ROOT" not in os.environ
        print(paddle.get_device(), *paddle.get_flags("FLAGS_enable_api_kernel_fallback").values())
    """
    trace = tmp_path / "trace.json"
    printed = python(
        script, FLAGS_enable_api_kernel_fallback=None, TENON_DEVICE="sim", TENON_TRACE=str(trace)
    )
    assert printed == "tenon:0 False"
    assert any("matmul" in event["name"] for event in json.loads(trace.read_text()))


def test_the_wrong_order_of_imports_is_explained(python):
    script = """
        import paddle
        try:
            import tenon.paddle
        except ImportError as error:
            print(error)
    """
    assert "must come before `import paddle`" in python(script)


def test_another_release_of_paddle_is_refused(python, tmp_path):
    package = shutil.copytree(
        Path(tenon.__file__).parent,
        tmp_path / "tenon",
        ignore=shutil.ignore_patterns("*.p", "torch"),
    )
    (package / "paddle/built_for.txt").write_text("2.6.2+01234567\n")
    script = """
        try:
            import tenon.paddle
        except ImportError as error:
            print(error)
        import paddle
        print(paddle.ones([1]).place)
    """
    libraries = Path(tenon.__file__).parents[3]
    message, place = python(
        script, LD_LIBRARY_PATH=f"{libraries}/hal:{libraries}/bindings/models"
    ).splitlines()
    assert f"built for Paddle 2.6.2+01234567, and {paddle.__version__}+" in message
    assert "-Dpaddle=enabled" in message
    assert place == "Place(cpu)"


def test_a_missing_device_is_named(python):
    script = """
        import tenon.paddle, paddle
        try:
            paddle.ones([1])
        except RuntimeError as error:
            print(error)
    """
    assert "acme" in python(script, TENON_DEVICE="acme")


def test_a_missing_kernel_runs_on_the_cpu_only_when_allowed():
    x = paddle.eye(2) * 4
    with pytest.raises(RuntimeError, match=r"`inverse` is not registered.*api_kernel_fallback"):
        paddle.inverse(x)
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
    try:
        assert (paddle.inverse(x) + x).tolist() == [[4.25, 0], [0, 4.25]]
    finally:
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})


def test_a_missing_dtype_is_never_narrowed(device_named):
    exact = np.array([1 + 2.0**-40])
    assert (paddle.to_tensor(exact) * 2).tolist() == (exact * 2).tolist()
    paddle.set_device(device_named("sim"))
    with pytest.raises(NotImplementedError, match="the device has no f64"):
        paddle.to_tensor(exact) * 2


@ANY_DRIVER
@pytest.mark.parametrize(
    "call",
    [
        lambda table, index: paddle.nn.functional.embedding(index, table),
        lambda table, index: paddle.nn.functional.cross_entropy(table[:2], index),
        lambda table, index: paddle.nn.functional.one_hot(index, 3),
        lambda table, index: table[index],
        lambda table, index: table[index * 0, index],
    ],
)
def test_a_bad_index_is_raised_once(call, driver, device_named):
    paddle.set_device(device_named(driver))
    table = paddle.ones([3, 2])
    with pytest.raises(IndexError, match="out of range"):
        call(table, paddle.to_tensor([0, 3])).numpy()
    assert float(table.sum()) == 6


def test_a_lack_of_memory_is_survived():
    with pytest.raises(MemoryError, match="tenon:0"):
        paddle.ones([2**46])
    assert paddle.ones([2]).tolist() == [1, 1]


def test_statistics_follow_the_tensors():
    paddle.device.empty_cache()
    before, size = paddle.device.memory_allocated(), 64 << 20
    tensor = paddle.ones([size], "uint8")
    assert paddle.device.memory_allocated() == before + size
    held = paddle.device.memory_reserved()
    del tensor
    paddle.device.empty_cache()
    assert paddle.device.memory_allocated() == before
    assert paddle.device.max_memory_allocated() >= before + size
    assert paddle.device.memory_reserved() < held


def test_tensors_move_between_devices(device_named):
    x = paddle.arange(6).to(device_named("sim"))
    assert (x * 2).to(device_named("opencl")).to("tenon:0").cpu().tolist() == [0, 2, 4, 6, 8, 10]


@ANY_DRIVER
def test_an_event_orders_two_streams(driver, device_named):
    paddle.set_device(device_named(driver))
    side, done = paddle.device.Stream(), paddle.device.Event()
    with paddle.device.stream_guard(side):
        x = paddle.full([64, 64], 1 / 64)
        for _ in range(50):
            x = x @ x
        done.record(side)
    paddle.device.current_stream().wait_event(done)
    assert float(x.sum()) == 64
    done.synchronize()
    side.synchronize()
    assert (done.query(), side.query()) == (True, True)


@ANY_DRIVER
def test_writes_in_place_read_the_old_values(driver, device_named):
    paddle.set_device(device_named(driver))
    x = paddle.arange(6, dtype="float32")
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3, 4]
    x[1:].add_(x[:-1])
    assert x.tolist() == [0, 0, 1, 3, 5, 7]
    x.multiply_(x)
    x.reshape([2, 3]).T[1].fill_(-1)
    assert x.tolist() == [0, -1, 1, 9, -1, 49]
    x[::-1] = x
    assert x.cast_("int64").tolist() == [49, -1, 9, 1, -1, 0]


def test_a_number_is_not_narrowed_to_f16():
    assert paddle.scale(paddle.to_tensor([2.0**-10], "float16"), 131072).tolist() == [128]


def test_the_running_variance_is_the_biased_one():
    norm = paddle.nn.BatchNorm1D(1)
    norm(paddle.to_tensor([[0.0], [2], [4], [10]]))
    assert [float(norm._mean), float(norm._variance)] == pytest.approx([0.4, 2.3])


def test_the_high_level_model_fits_with_forked_workers():
    class Signs(paddle.io.Dataset):
        def __len__(self):
            return 64

        def __getitem__(self, index):
            return np.array([index - 31.5], np.float32), np.array([index // 32])

    model = paddle.Model(paddle.nn.Linear(1, 2))
    optimizer = paddle.optimizer.SGD(0.1, model.parameters())
    model.prepare(optimizer, paddle.nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    model.fit(Signs(), batch_size=8, epochs=2, verbose=0, num_workers=2)
    assert model.evaluate(Signs(), batch_size=8, verbose=0)["acc"] > 0.9


def test_the_sample_of_the_manual_trains(root, capsys):
    sample = re.search(r"```python\n(.*?)```", (root / "docs/paddle.md").read_text(), re.DOTALL)
    exec(sample[1], {})
    assert float(capsys.readouterr().out) < 0.1
