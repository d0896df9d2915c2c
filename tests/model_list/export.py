"""Exports a model from PyTorch, and checks the file against PyTorch before anything trusts it."""

import importlib
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from model_list.catalogue import Form, Model
from model_list.comparison import TOLERANCE, Outputs, largest_error, reference_session, run
from model_list.inputs import Feeds
from model_list.networks.seeding import least_influential_layer, seed


class ExportError(Exception):
    """The file or the seeded weights would make a worthless test."""


class Positional(nn.Module):
    """Gives every network the same signature, which the dynamic shapes have to mirror."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.network(*inputs)


def tensors(feeds: Feeds) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, feeds.values()))


def build(model: Model, form: Form) -> nn.Module:
    module, _, function = model.builder.partition(".")
    builder = getattr(importlib.import_module(f"model_list.networks.{module}"), function)
    if form.published:
        return Positional(builder(published=form.published)).eval()

    network = Positional(builder(**form.settings))
    seed(network, tensors(form.inputs.resized().feeds(seed=1)))
    layer, influence = least_influential_layer(network, tensors(form.inputs.feeds()))
    if not influence > TOLERANCE:
        raise ExportError(f"{model.name}: {layer} moves the outputs by only {influence:.1e}")
    return network


def write(network: nn.Module, form: Form, output_names: list[str], path: Path) -> None:
    # Tracing takes a dimension of 1 for a fixed one, and the resized inputs have none.
    feeds = form.inputs.resized().feeds()
    axes = form.inputs.axes()
    if form.exporter == "dynamo":
        options = {"dynamic_shapes": (tuple(axes[name] for name in feeds),), "verbose": False}
    else:
        options = {"dynamic_axes": axes, "do_constant_folding": form.folded}
    with warnings.catch_warnings():
        # The tracer warns of each branch that it fixes. The check at other sizes decides.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tensors(feeds),
            path,
            input_names=list(feeds),
            output_names=output_names,
            opset_version=form.opset,
            dynamo=form.exporter == "dynamo",
            external_data=False,
            **options,
        )


def export(model: Model, size: str, path: Path) -> None:
    form = model.form(size)
    names = model.output_names(size)
    feeds = form.inputs.feeds()
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # so that the calibrated statistics do not depend on the machine's
    try:
        network = build(model, form)
        with torch.no_grad():
            results = network(*tensors(feeds))
            write(network, form, names, path)
    finally:
        torch.set_num_threads(threads)

    expected: Outputs = dict(zip(names, map(Tensor.numpy, results), strict=True))
    error = largest_error(run(reference_session(path), feeds), expected)
    if not error <= TOLERANCE:
        raise ExportError(f"{model.name}: the export differs from PyTorch by {error:.1e}")
