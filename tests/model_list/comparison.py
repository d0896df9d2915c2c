"""ONNX Runtime as the reference, and how far a model's outputs are from its."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from model_list.inputs import Feeds

Outputs = dict[str, np.ndarray]

# The most that an output may differ in f32, as a share of the reference's largest element.
TOLERANCE = 1e-4
DETECTIONS = ("detected_boxes", "detected_labels", "detected_scores")


def reference_session(model: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors only
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(session: Any, feeds: Feeds) -> Outputs:
    """Takes a session of Tenon's or of ONNX Runtime's."""
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Infinite for a NaN, for an infinity on one side only, or for another shape or dtype.

    It is never NaN, which `max` would pass over.
    """
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return np.inf
    finite = np.isfinite(actual) & np.isfinite(expected)
    if not (finite | (actual == expected)).all():
        return np.inf
    error = float(np.abs(actual[finite].astype(np.float64) - expected[finite]).max(initial=0))
    scale = float(np.abs(expected[finite]).max(initial=0))
    if scale == 0:
        return np.inf if error else 0
    return error / scale


def in_the_order_of(expected: Outputs, actual: Outputs) -> Outputs:
    """Pairs each detection with the nearest of its label, since near ties may swap places."""
    boxes, labels, _ = DETECTIONS
    if actual[boxes].shape != expected[boxes].shape:
        return actual
    distances = np.abs(expected[boxes][:, None] - actual[boxes]).max(-1)
    distances[expected[labels][:, None] != actual[labels]] = np.inf
    order = distances.argmin(-1)
    return actual | {name: actual[name][order] for name in DETECTIONS}


def largest_error(actual: Outputs, expected: Outputs, *, detections: bool = True) -> float:
    """The worst of the outputs, each on its own scale.

    Without `detections` it leaves out what non-maximum suppression chose, which 16 bits may change.
    """
    if detections and DETECTIONS[0] in expected:
        actual = in_the_order_of(expected, actual)
    names = [name for name in expected if detections or name not in DETECTIONS]
    return max(relative_error(actual[name], expected[name]) for name in names)
