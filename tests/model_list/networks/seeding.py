"""Seeded weights under which a fault in any layer shows in the outputs."""

import torch
from torch import Tensor, nn

# Norms' offsets lean above zero. A deep random network whose units are off half of the time is
# chaotic, as no trained one is, and would magnify rounding.
BATCH_NORM_OFFSET = 0.5
# A share of the mean variance is added to each channel's, since a few small images say little.
VARIANCE_FLOOR = 0.5


def seed_parameters(network: nn.Module, generator: torch.Generator) -> None:
    """Nothing is left at 0 or 1. A module's `seeded_deviation` overrides its matrices' spread."""
    for module in network.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if parameter.ndim > 1:
                deviation = getattr(module, "seeded_deviation", parameter[0].numel() ** -0.5)
                parameter.normal_(0, deviation, generator=generator)
            elif name == "weight":
                parameter.uniform_(0.6, 1.2, generator=generator)
            else:
                mean = BATCH_NORM_OFFSET if isinstance(module, nn.BatchNorm2d) else 0
                parameter.normal_(mean, 0.1, generator=generator)


def calibrate(norm: nn.BatchNorm2d, arguments: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(arguments[0], dim=[0, 2, 3], correction=0)
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance + VARIANCE_FLOOR * variance.mean())


@torch.no_grad()
def seed(network: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Sets every parameter, and gives each batch norm the statistics that it meets on `inputs`."""
    network.eval()
    seed_parameters(network, torch.Generator().manual_seed(0))
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    if norms:
        hooks = [norm.register_forward_pre_hook(calibrate) for norm in norms]
        network(*inputs)
        for hook in hooks:
            hook.remove()


def least_influential_layer(network: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[str, float]:
    """The matrix or filter that matters least, and how much it does.

    That is, to first order, the root mean square change of the outputs, each as a share of its
    largest element, if every weight of the layer changed by its own size with a random sign.
    """
    generator = torch.Generator().manual_seed(0)
    projection = sum(
        (output * torch.randn(output.shape, generator=generator)).sum()
        / (output.detach().abs().max() * output.numel() ** 0.5)
        for output in network(*inputs)
        if output.requires_grad
    )
    layers = {name: weight for name, weight in network.named_parameters() if weight.ndim > 1}
    gradients = torch.autograd.grad(projection, list(layers.values()), materialize_grads=True)
    influences = {
        name: float((gradient * weight.detach()).norm())
        for (name, weight), gradient in zip(layers.items(), gradients, strict=True)
    }
    return min(influences.items(), key=lambda item: item[1])
