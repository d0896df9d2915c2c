"""Comparing every build of `cpu` with `reference`. The fixture `builds` gives the devices."""

import numpy as np
from graphs import launch, only, trace
from numpy.testing import assert_allclose, assert_array_equal


def whole(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def check(builds, function, *arrays, tolerance=0):
    graph = trace(function, *arrays)
    skipped = only("fold", "layout")
    expected = launch(graph.compile("reference", skip_passes=skipped), *arrays)
    for devices in builds:
        alone, shared = (graph.compile(device, skip_passes=skipped) for device in devices)
        assert {step.placement for step in alone.steps} == {"native"}
        results = launch(alone, *arrays)
        for result, wanted, again in zip(results, expected, launch(shared, *arrays), strict=True):
            assert_allclose(result, wanted, rtol=tolerance, atol=tolerance)
            assert_array_equal(result, again)
