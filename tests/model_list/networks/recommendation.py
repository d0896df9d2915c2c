"""Models of click-through rate: DeepFM and Wide&Deep."""

import itertools

import torch
from torch import Tensor, nn

from model_list.inputs import Clicks

EMBEDDING_SIZE = 10
# Small enough that the sums over all fields do not saturate the last sigmoid.
EMBEDDING_DEVIATION = 0.1


def embedding(rows: int, size: int) -> nn.Embedding:
    table = nn.Embedding(rows, size)
    table.seeded_deviation = EMBEDDING_DEVIATION
    return table


def perceptron(inputs: int, widths: list[int]) -> nn.Module:
    layers = nn.Sequential()
    for before, after in itertools.pairwise([inputs, *widths]):
        layers.extend([nn.Linear(before, after), nn.ReLU()])
    return layers.append(nn.Linear(widths[-1], 1))


class FirstOrder(nn.Module):
    """A weight for each category and each number."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.categories = embedding(features, 1)
        self.numbers = nn.Linear(Clicks.NUMBERS, 1)

    def forward(self, categories: Tensor, numbers: Tensor) -> Tensor:
        return self.categories(categories).sum(1) + self.numbers(numbers)


class DeepFM(nn.Module):
    def __init__(self, features: int, widths: list[int]) -> None:
        super().__init__()
        self.first_order = FirstOrder(features)
        self.categories = embedding(features, EMBEDDING_SIZE)
        self.numbers = embedding(Clicks.NUMBERS, EMBEDDING_SIZE)
        self.deep = perceptron((Clicks.CATEGORIES + Clicks.NUMBERS) * EMBEDDING_SIZE, widths)

    def forward(self, categories: Tensor, numbers: Tensor) -> tuple[Tensor, ...]:
        scaled = numbers.unsqueeze(2) * self.numbers.weight
        fields = torch.cat([self.categories(categories), scaled], dim=1)
        pairs = 0.5 * (fields.sum(1).square() - fields.square().sum(1)).sum(1, keepdim=True)
        logits = self.first_order(categories, numbers) + pairs + self.deep(fields.flatten(1))
        return (logits.sigmoid(),)


class WideAndDeep(nn.Module):
    def __init__(self, features: int, widths: list[int]) -> None:
        super().__init__()
        self.wide = FirstOrder(features)
        self.categories = embedding(features, EMBEDDING_SIZE)
        self.deep = perceptron(Clicks.CATEGORIES * EMBEDDING_SIZE + Clicks.NUMBERS, widths)

    def forward(self, categories: Tensor, numbers: Tensor) -> tuple[Tensor, ...]:
        fields = torch.cat([self.categories(categories).flatten(1), numbers], dim=1)
        return ((self.wide(categories, numbers) + self.deep(fields)).sigmoid(),)
