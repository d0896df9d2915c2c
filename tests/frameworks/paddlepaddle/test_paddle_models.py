"""ResNet-50 and ERNIE-Tiny train, evaluate and predict as they do on Paddle's CPU."""

import itertools

import numpy as np
import paddle
import pytest
from paddle.nn.functional import cross_entropy
from paddle.vision.models.resnet import BottleneckBlock, ResNet
from paddle_ernie import Classifier

from training_checks import assert_match

CLASSES = 2
BATCH = 8


class Branches:
    """Keeps runs on the side of each ReLU that the first of them took.

    Of millions of inputs, a few are within rounding of zero. One that crosses it changes every
    earlier gradient by a hundred times the rounding, in whichever run has that luck.
    """

    CLOSE = 2e-3  # to zero, for an input that may cross

    def __init__(self):
        self.first = []

    def follow(self, model):
        turns = itertools.count()

        def steer(layer, inputs):
            [x], turn = inputs, next(turns)
            if turn == len(self.first):
                self.first.append(x.numpy())
            found, wanted = x.numpy(), self.first[turn]
            has_crossed = (found > 0) != (wanted > 0)
            assert np.abs(found - wanted)[has_crossed].max(initial=0) < self.CLOSE
            return x + paddle.to_tensor(has_crossed * (wanted - found), x.dtype)

        layers = [each for each in model.sublayers() if isinstance(each, paddle.nn.ReLU)]
        for layer in layers:
            layer.register_forward_pre_hook(steer)


class Subject:
    """A model with seeded weights, which can be made on any device, and a batch for it."""

    def __init__(self, name, is_reduced):
        self.name, self.is_reduced = name, is_reduced
        random = np.random.default_rng(0)
        if name == "resnet":
            self.inputs = random.standard_normal([BATCH, 3, 48, 48], np.float32)
        else:
            self.inputs = random.integers(1, 500, [BATCH, 12])
            self.inputs[1, 7:] = 0
        self.labels = np.arange(BATCH) % CLASSES
        paddle.set_device("cpu")
        paddle.seed(0)
        self.weights = arrays(self._make().state_dict())

    def _make(self):
        if self.name == "resnet":
            return ResNet(BottleneckBlock, 50, 4 if self.is_reduced else 64, CLASSES)
        return Classifier(32, 0, 500) if self.is_reduced else Classifier(dropout=0)

    def on(self, device, dtype="float32"):
        paddle.set_device(device)
        paddle.set_default_dtype(dtype)
        try:
            model = self._make()
        finally:
            paddle.set_default_dtype("float32")
        model.set_state_dict({name: each.astype(dtype) for name, each in self.weights.items()})
        inputs = self.inputs.astype(dtype) if self.name == "resnet" else self.inputs
        return model, paddle.to_tensor(inputs), paddle.to_tensor(self.labels)

    def step(self, device, branches, dtype="float32"):
        """The gradients and running statistics, the losses, and then the logits in evaluation."""
        model, inputs, labels = self.on(device, dtype)
        branches.follow(model)
        losses = cross_entropy(model(inputs), labels, reduction="none")
        losses.mean().backward()
        found = {
            name: each if each.stop_gradient else each.grad
            for name, each in model.named_parameters()
        }
        model.eval()
        with paddle.no_grad():
            logits = model(inputs)
        assert logits.place.is_cpu_place() == (device == "cpu")
        return arrays(found), arrays({"losses": losses}), arrays({"logits": logits})

    def optimizer_for(self, model):
        if self.name == "resnet":
            return paddle.optimizer.Momentum(2e-4, 0.9, model.parameters(), weight_decay=1e-4)
        return paddle.optimizer.AdamW(
            2e-3 if self.is_reduced else 1e-5, parameters=model.parameters()
        )

    def train(self, device, steps, level=None, dtype="float16", through=lambda model: model):
        """The model, and its loss at each step."""
        model, inputs, labels = self.on(device)
        # With its branches at full strength, a new ResNet-50 magnifies rounding 300 times.
        for name, each in model.named_parameters():
            if name.endswith("bn3.weight"):
                each.set_value(each * 0.2)
        optimizer = self.optimizer_for(model)
        if level == "O2":
            paddle.amp.decorate(model, optimizer, level, dtype)
        scaler = paddle.amp.GradScaler(level is not None, 64.0)
        forward, losses = through(model), []
        for _ in range(steps):
            with paddle.amp.auto_cast(level is not None, level=level or "O1", dtype=dtype):
                loss = cross_entropy(forward(inputs).astype("float32"), labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()
            losses.append(float(loss))
        return model, losses


def arrays(tensors):
    return {name: each.numpy() for name, each in tensors.items()}


@pytest.fixture(scope="module", params=["resnet", "ernie"])
def whole(request):
    return Subject(request.param, is_reduced=False)


@pytest.fixture(scope="module", params=["resnet", "ernie"])
def reduced(request):
    return Subject(request.param, is_reduced=True)


def check_step(subject, device):
    branches = Branches()
    exact = subject.step("cpu", branches, "float64")
    steps = subject.step(device, branches), subject.step("cpu", branches), exact
    for found in zip(*steps, strict=True):
        assert_match(*found)


def check_learning(subject, device):
    model, losses = subject.train(device, 10)
    assert np.min(losses[-2:]) < 0.8 * losses[0]
    return model


def test_a_step_matches_the_cpu(whole):
    check_step(whole, "tenon")


@pytest.mark.parametrize("driver", ["opencl", "sim"])
def test_a_step_at_reduced_size_matches_the_cpu(reduced, driver, device_named):
    check_step(reduced, device_named(driver))


def test_it_learns_on_opencl(reduced, device_named):
    check_learning(reduced, device_named("opencl"))


def test_it_learns_and_plain_paddle_predicts_the_same_from_the_file(whole, python, tmp_path, root):
    model = check_learning(whole, "tenon")
    model.eval()
    expected = model(paddle.to_tensor(whole.inputs)).numpy()
    paddle.save(model.state_dict(), str(tmp_path / "weights.pdparams"))
    np.save(tmp_path / "inputs.npy", whole.inputs)
    make = (
        f"paddle.vision.resnet50(num_classes={CLASSES})"
        if whole.name == "resnet"
        else "Classifier()"
    )
    python(
        f"""
        import sys, types
        import numpy as np, paddle

        sys.modules["tenon"] = None  # so that any use of it fails
        sys.modules["paddle_loop"] = types.ModuleType("paddle_loop")
        from paddle_ernie import Classifier

        assert paddle.get_device() == "cpu"
        model = {make}
        assert model.set_state_dict(paddle.load("weights.pdparams")) == ([], [])
        model.eval()
        np.save("logits.npy", model(paddle.to_tensor(np.load("inputs.npy"))).numpy())
        """,
        PYTHONPATH=str(root / "examples/training"),
    )
    found = np.load(tmp_path / "logits.npy")
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    (tmp_path / "weights.pdparams").unlink()


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_it_learns_in_mixed_precision(whole, level):
    _, exact = whole.train("tenon", 1)
    with paddle.amp.debugging.collect_operator_stats():
        model, losses = whole.train("tenon", 10, level)
        counts = paddle.base.core.get_low_precision_op_list()
    in_f16, _, in_f32, _ = map(
        int, counts["conv2d" if whole.name == "resnet" else "matmul_v2"].split(",")
    )
    assert (in_f16 > 0, in_f32) == (True, 0)
    assert model.parameters()[0].dtype == (paddle.float16 if level == "O2" else paddle.float32)
    assert losses[0] == pytest.approx(exact[0], rel=0.01)
    assert np.min(losses[-2:]) < 0.8 * losses[0]


@pytest.fixture(scope="module")
def small_ernie():
    return Subject("ernie", is_reduced=True)


def to_static(model):
    return paddle.jit.to_static(model, full_graph=True)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-3),
        ({"through": to_static}, 1e-3),
        ({"level": "O1"}, 0.02),
        ({"level": "O2"}, 0.02),
        ({"level": "O1", "through": to_static}, 0.02),
        ({"level": "O2", "through": to_static}, 0.02),
        ({"level": "O2", "dtype": "bfloat16"}, 0.1),
    ],
    ids=str,
)
def test_the_loss_of_a_small_ernie_follows_that_of_the_cpu(small_ernie, options, tolerance):
    _, expected = small_ernie.train("cpu", 20)
    assert expected[-1] < 0.5 * expected[0]
    assert small_ernie.train("tenon", 20, **options)[1] == pytest.approx(expected, rel=tolerance)


def test_an_exported_model_runs_in_the_inference_library(reduced, tmp_path):
    model, inputs, _ = reduced.on("tenon")
    model.eval()
    described = paddle.static.InputSpec([None, *inputs.shape[1:]], inputs.dtype)
    paddle.jit.save(model, str(tmp_path / "model"), [described])
    config = paddle.inference.Config(
        str(tmp_path / "model.json"), str(tmp_path / "model.pdiparams")
    )
    config.enable_custom_device("tenon", 0)
    [logits] = paddle.inference.create_predictor(config).run([inputs])
    assert logits.place.is_custom_place()
    np.testing.assert_allclose(logits.numpy(), model(inputs).numpy(), rtol=1e-5, atol=1e-6)
