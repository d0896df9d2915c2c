"""Measures each model on each device at each precision, and writes docs/model-list.md."""

import importlib.metadata
import json
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import tenon
from model_list.cache import export_path, onnx_file
from model_list.catalogue import MODELS, Model
from model_list.comparison import TOLERANCE, largest_error, reference_session, run

# For each target, a device and the options that it is opened with.
TARGETS = {
    "cpu": ("cpu", {"kernels": "native"}),
    "portable": ("cpu", {"kernels": "portable"}),
    "opencl": ("opencl", {}),
    "sim": ("sim", {}),
}
PRECISIONS = {
    "O0": {"precision": "O0"},
    "O2-f16": {"precision": "O2", "precision_dtype": "f16"},
    "O2-bf16": {"precision": "O2", "precision_dtype": "bf16"},
}

PAGE = """\
# Model list

`./dev models` generates this page: see [development.md](development.md#the-model-list).

## Errors

Each figure is the largest difference from ONNX Runtime {onnxruntime} in f32, as a share of the
largest element, for the model's worst output. Fallback is off, so every node runs on the device.
O0 is f32, where the tests allow {tolerance:g}. "portable" is `cpu` with `kernels=portable`, which
shows what a new driver gets from the [portable kernels](kernel-primitives.md).

{errors}

SSD's figures at O0 include the detections that non-maximum suppression chose. Those at O2 cover
every decoded box and score, and leave that choice out.

## Models

These are the {size} sizes, exported by PyTorch {torch} and checked against it. Seeded weights have
the model's shapes, and batch norms calibrated on seeded images. They show that the graph is
computed rightly; their errors in 16 bits say little about a trained model's. Inputs are seeded.

{models}
"""


@dataclass(frozen=True)
class Column:
    target: str
    precision: str

    def __str__(self) -> str:
        return f"{self.target} {self.precision}"


COLUMNS = [
    Column(target, precision)
    for target in TARGETS
    for precision in PRECISIONS
    if target != "portable" or precision == "O0"
]


class Results:
    """Errors by export and column, saved as each arrives."""

    def __init__(self, path: Path, size: str) -> None:
        self.size = size
        self._path = path
        self._errors: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}

    def _key(self, name: str, column: Column) -> str:
        return f"{export_path(name, self.size).stem} {column}"

    def get(self, name: str, column: Column) -> float | None:
        return self._errors.get(self._key(name, column))

    def set(self, name: str, column: Column, error: float | None) -> None:
        if error is None:
            self._errors.pop(self._key(name, column), None)
        else:
            self._errors[self._key(name, column)] = error
        unfinished = self._path.with_suffix(".new")
        unfinished.write_text(json.dumps(self._errors, indent=1))
        unfinished.replace(self._path)

    def missing(self) -> int:
        return sum(self.get(name, column) is None for name in MODELS for column in COLUMNS)


def is_acceptable(column: Column, error: float | None) -> bool:
    """In 16 bits, any error that is smaller than the outputs is reported as it is."""
    return error is not None and error <= (TOLERANCE if column.precision == "O0" else 1)


def measure(name: str, columns: Sequence[Column], results: Results) -> None:
    path = onnx_file(name, results.size)
    feeds = MODELS[name].form(results.size).inputs.feeds()
    expected = run(reference_session(path), feeds)
    for column in columns:
        start = time.perf_counter()
        device, options = TARGETS[column.target]
        try:
            session = tenon.InferenceSession(
                path,
                tenon.Device(device, **options),
                fallback=False,
                **PRECISIONS[column.precision],
            )
            actual = run(session, feeds)
        except tenon.Error as failure:
            error, outcome = None, f"failed: {failure}"
        else:
            error = largest_error(actual, expected, detections=column.precision == "O0")
            outcome = f"{error:.1e}"
        results.set(name, column, error)
        seconds = time.perf_counter() - start
        print(f"{name}, {column}: {outcome} ({seconds:.1f} s)", file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def error_table(names: Iterable[str], columns: Sequence[Column], results: Results) -> str:
    def cell(name: str, column: Column) -> str:
        error = results.get(name, column)
        if error is None:
            return "failed"
        text = f"{error:.1e}".replace("e-0", "e-")
        return text if is_acceptable(column, error) else f"**{text}, too large**"

    rows = ([MODELS[name].title, *(cell(name, column) for column in columns)] for name in names)
    return table(["Model", *(str(column).replace("-", " ") for column in columns)], rows)


def description(model: Model, size: str) -> list[str]:
    form = model.form(size)
    weights = f"published: `{form.published}`" if form.published else "seeded"
    megabytes = f"{onnx_file(model.name, size).stat().st_size / 1e6:.0f}"
    return [model.title, f"`{model.name}`", weights, megabytes, str(form.opset), str(form.inputs)]


def page(results: Results) -> str:
    header = ["Model", "Name", "Weights", "File, MB", "Opset", "Input"]
    return PAGE.format(
        onnxruntime=importlib.metadata.version("onnxruntime"),
        torch=importlib.metadata.version("torch"),
        tolerance=TOLERANCE,
        size=results.size,
        errors=error_table(MODELS, COLUMNS, results),
        models=table(header, (description(model, results.size) for model in MODELS.values())),
    )
