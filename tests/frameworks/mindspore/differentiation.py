"""Runs a cell or function of MindSpore forward and backward, from seeded weights."""

import mindspore as ms
import seeded
from mindspore import nn, ops

PYTORCH_NAMES = {
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


def as_in_pytorch(name):
    return ".".join(PYTORCH_NAMES.get(part, part) for part in name.split("."))


def calling(function, *arguments, **keywords):
    """A maker of the function, with these arguments after the tensors."""

    def call(*tensors):
        return function(*tensors, *arguments, **keywords)

    return lambda: call


class Called(nn.Cell):
    def __init__(self, function):
        super().__init__(auto_prefix=False)
        self.function = function

    def construct(self, *inputs):
        return self.function(*inputs)


def differentiate(function, arrays, *, compiled=False):
    """By name: the result, the gradients of float inputs and weights, and the final parameters."""
    cell = Called(function).set_train()
    parameters = {
        as_in_pytorch(name.removeprefix("function.")): parameter
        for name, parameter in cell.parameters_and_names()
        if parameter.dtype == ms.float32
    }
    for name, parameter in parameters.items():
        parameter.set_data(ms.Tensor(seeded.parameter(name, parameter.shape)))
    weights = {name: parameter for name, parameter in parameters.items() if parameter.requires_grad}
    weight_tuple = ms.ParameterTuple(weights.values())
    gradients = ops.GradOperation(get_all=True, get_by_list=True, sens_param=True)

    def forward(*inputs):
        return cell(*inputs)

    def backward(*inputs):
        return gradients(cell, weight_tuple)(*inputs)

    inputs = [ms.Tensor(array) for array in arrays]
    result = (ms.jit(forward) if compiled else forward)(*inputs)
    inputs.append(ms.Tensor(seeded.gradient_of_result(result.shape), result.dtype))
    of_inputs, of_weights = (ms.jit(backward) if compiled else backward)(*inputs)

    tensors = {"result": result, **parameters}
    for place, array in enumerate(arrays):
        if array.dtype.kind == "f":
            tensors[f"gradient of {place}"] = of_inputs[place]
    for name, gradient in zip(weights, of_weights, strict=True):
        tensors[f"gradient of {name}"] = gradient
    return {name: tensor.asnumpy() for name, tensor in tensors.items()}
