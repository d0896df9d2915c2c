"""What differentiation.py gives, from PyTorch in f64. MindSpore's CPU has few kernels for that."""

import mint_cases
import networks
import seeded
import torch


def differentiate(function, arrays):
    parameters = {}
    if isinstance(function, torch.nn.Module):
        state = function.double().state_dict(keep_vars=True)
        parameters = {name: each for name, each in state.items() if each.is_floating_point()}
    for name, parameter in parameters.items():
        parameter.data.copy_(torch.from_numpy(seeded.parameter(name, parameter.shape)))
    inputs = [
        torch.tensor(array).double().requires_grad_()
        if array.dtype.kind == "f"
        else torch.tensor(array)
        for array in arrays
    ]
    result = function(*inputs)
    function(*inputs).backward(torch.tensor(seeded.gradient_of_result(result.shape)).double())

    tensors = {"result": result, **parameters}
    for name, tensor in (*enumerate(inputs), *parameters.items()):
        if tensor.requires_grad:
            tensors[f"gradient of {name}"] = tensor.grad
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


class Residual(torch.nn.Module):
    def __init__(self, body, shortcut):
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class WatchedReLU(torch.nn.Module):
    def forward(self, x):
        self.is_positive = (x > 0).numpy()
        return x.relu()


class Layers:
    sequence, residual, identity = torch.nn.Sequential, Residual, torch.nn.Identity
    norm, dense = torch.nn.BatchNorm2d, torch.nn.Linear

    def __init__(self):
        self.relus = []

    def relu(self):
        self.relus.append(WatchedReLU())
        return self.relus[-1]

    def convolution(self, inputs, outputs, kernel, stride, groups):
        padding = kernel // 2
        return torch.nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)

    def max_pool(self):
        return torch.nn.MaxPool2d(3, 2, 1)

    def average(self):
        return torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())


def optimize(name):
    weight = torch.tensor(mint_cases.ROWS).double().requires_grad_()
    optimizer = getattr(torch.optim, name.split()[0])([weight], **mint_cases.OPTIMIZERS[name])
    for rate, gradient in mint_cases.STEPS:
        optimizer.param_groups[0]["lr"] = rate
        weight.grad = torch.tensor(gradient).double()
        optimizer.step()
    return {"weight": weight.detach().numpy()}


def run_all(names):
    """Every case and the named networks, and also the branches that those take."""
    results = {name: optimize(name) for name in mint_cases.OPTIMIZERS}
    for name, (layer, keywords, *arrays) in mint_cases.CASES.items():
        if layer.islower():
            function = getattr(torch.nn.functional, layer)
            results[name] = differentiate(lambda *x, f=function, k=keywords: f(*x, **k), arrays)
        else:
            results[name] = differentiate(getattr(torch.nn, layer)(**keywords), arrays)
    branches = {}
    for name in names:
        settings, images = networks.ALL[name]
        layers = Layers()
        results[name] = differentiate(networks.resnet(layers, **settings), [images])
        branches[name] = [relu.is_positive for relu in layers.relus]
    return results, branches
