"""examples/classify.c, against Pillow's preparation of the photo and ONNX Runtime's answer."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from small_models import node, normal, save, value

CLASSES = 12


@pytest.fixture
def classify(cli, build_dir):
    def classify(*arguments, status=0):
        program = build_dir / "examples/classify"
        return cli(*arguments, program=program, env={"TENON_DEVICE": "cpu"}, status=status)

    return classify


@pytest.fixture
def model(tmp_path):
    """Every pixel has its own weights, so a shift, a swap or aliasing changes the answer."""
    nodes = [node("Flatten", "image", "pixels"), node("MatMul", "pixels w", "logits")]
    inputs = [value("image", ["batch", 3, 224, 224])]
    weights = normal(3 * 224 * 224, CLASSES) / 400
    return save(tmp_path / "m.onnx", nodes, inputs, [value("logits")], w=weights)


def write_photo(path, width, height, mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, len(mode)), np.uint8)
    Image.fromarray(pixels.squeeze()).save(path)
    return path


def prepared(path):
    photo = Image.open(path).convert("RGB")
    width, height = (side * 256 // min(photo.size) for side in photo.size)
    left, top = (width - 224) // 2, (height - 224) // 2
    # As floats, since Pillow rounds bytes between its two passes.
    planes = [plane.convert("F").resize((width, height), Image.BILINEAR) for plane in photo.split()]
    image = np.stack(planes, axis=-1)[top : top + 224, left : left + 224] / 255
    image = (image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return image.transpose(2, 0, 1)[None].astype(np.float32)


@pytest.mark.parametrize("form", [(800, 640, "RGB"), (100, 150, "RGBA"), (256, 256, "L")])
def test_the_top_five_are_onnx_runtimes(classify, model, tmp_path, form):
    photo = write_photo(tmp_path / "photo.png", *form)
    labels = tmp_path / "labels.txt"
    labels.write_bytes("\r\n".join(f"the class {index}" for index in range(CLASSES)).encode())
    [[logits]] = onnxruntime.InferenceSession(model).run(None, {"image": prepared(photo)})
    percents = 100 * np.exp(logits) / np.exp(logits).sum()
    best = np.argsort(-logits)[:5]

    rows = [line.split(maxsplit=2) for line in classify(model, photo, labels).stdout.splitlines()]
    assert [row[1:] for row in rows] == [[str(index), f"the class {index}"] for index in best]
    assert [float(row[0].rstrip("%")) for row in rows] == pytest.approx(percents[best], abs=0.01)


def test_a_jpeg_needs_no_labels_and_bad_files_are_named(classify, model, tmp_path):
    photo = tmp_path / "photo.jpg"
    Image.new("RGB", (3, 1), "teal").save(photo)
    assert [len(line.split()) for line in classify(model, photo).stdout.splitlines()] == [2] * 5
    assert "m.onnx: unknown image type" in classify(model, model, status=1).stderr
    assert "photo.jpg" in classify(photo, photo, status=1).stderr
    assert "absent: No such file" in classify(model, photo, tmp_path / "absent", status=1).stderr
    assert "usage" in classify(model, status=1).stderr

    nodes, inputs = [node("Relu", "x", "y")], [value("x", [1, 3, 224, 224])]
    other = save(tmp_path / "other.onnx", nodes, inputs, [value("y")])
    assert "[1, classes]" in classify(other, photo, status=1).stderr
