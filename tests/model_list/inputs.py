"""The kinds of input that the models take: their names, dynamic dimensions and seeded values."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

Feeds = dict[str, np.ndarray]
Axes = dict[str, dict[int, str]]


class Inputs(Protocol):
    def feeds(self, seed: int = 0) -> Feeds: ...

    def axes(self) -> Axes:
        """The names of each input's dynamic dimensions."""

    def resized(self) -> Self:
        """With another size, above 1, for every dynamic dimension."""


def padding_mask(batch: int, length: int) -> np.ndarray:
    """Each row ends with two more positions of padding than the one before."""
    lengths = length - 2 * np.arange(batch)
    return (np.arange(length) < lengths[:, None]).astype(np.int64)


@dataclass(frozen=True)
class Images:
    batch: int
    height: int
    width: int
    dynamic: tuple[str, ...] = ("batch", "height", "width")

    STRIDE = 32  # what the networks' sides must be multiples of

    def __str__(self) -> str:
        return f"[{self.batch}, 3, {self.height}, {self.width}]"

    def feeds(self, seed: int = 0) -> Feeds:
        """Noise at several scales, so that pooling leaves something that tells images apart."""
        random = np.random.default_rng(seed)
        pixels = np.zeros([self.batch, 3, self.height, self.width], np.float32)
        for block in (1, 4, 16, 64):
            shape = [self.batch, 3, self.height // block + 1, self.width // block + 1]
            noise = random.normal(0, 0.5, shape).repeat(block, 2).repeat(block, 3)
            pixels += noise[:, :, : self.height, : self.width]
        return {"pixel_values": pixels}

    def axes(self) -> Axes:
        names = {0: "batch", 2: "height", 3: "width"}
        return {
            "pixel_values": {axis: names[axis] for axis in names if names[axis] in self.dynamic}
        }

    def resized(self) -> Self:
        steps = {"batch": 1, "height": self.STRIDE, "width": 2 * self.STRIDE}
        return replace(self, **{name: getattr(self, name) + steps[name] for name in self.dynamic})


@dataclass(frozen=True)
class Sentences:
    vocabulary: int
    batch: int
    length: int

    def __str__(self) -> str:
        return f"{self.batch} x {self.length} tokens"

    def feeds(self, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        shape = [self.batch, self.length]
        return {
            "input_ids": random.integers(0, self.vocabulary, shape),
            "attention_mask": padding_mask(*shape),
            "token_type_ids": np.sort(random.integers(0, 2, shape)),
        }

    def axes(self) -> Axes:
        return {name: {0: "batch", 1: "sequence"} for name in self.feeds()}

    def resized(self) -> Self:
        return replace(self, batch=self.batch + 1, length=self.length + 3)


@dataclass(frozen=True)
class Continuations:
    """New tokens for a decoder, after `past` tokens whose keys and values it is given."""

    vocabulary: int
    layers: int
    key_heads: int
    head_size: int
    batch: int
    length: int
    past: int

    def __str__(self) -> str:
        return f"{self.batch} x {self.length} tokens after {self.past}"

    def cache_names(self, prefix: str) -> list[str]:
        layers = range(self.layers)
        return [f"{prefix}.{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    def feeds_for(self, tokens: np.ndarray, cache: list[np.ndarray]) -> Feeds:
        batch, length = tokens.shape
        past = cache[0].shape[2]
        return {
            "input_ids": tokens,
            "attention_mask": np.ones([batch, past + length], np.int64),
            "position_ids": np.tile(np.arange(past, past + length), [batch, 1]),
            **dict(zip(self.cache_names("past_key_values"), cache, strict=True)),
        }

    def feeds(self, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        shape = [self.batch, self.key_heads, self.past, self.head_size]
        cache = [random.standard_normal(shape, np.float32) for _ in range(2 * self.layers)]
        tokens = random.integers(0, self.vocabulary, [self.batch, self.length])
        feeds = self.feeds_for(tokens, cache)
        # A decoder's padding is on the left.
        feeds["attention_mask"] = padding_mask(self.batch, self.past + self.length)[:, ::-1].copy()
        return feeds

    def axes(self) -> Axes:
        return {
            "input_ids": {0: "batch", 1: "sequence"},
            "attention_mask": {0: "batch", 1: "total"},
            "position_ids": {0: "batch", 1: "sequence"},
            **{name: {0: "batch", 2: "past"} for name in self.cache_names("past_key_values")},
        }

    def resized(self) -> Self:
        return replace(self, batch=self.batch + 1, length=self.length + 3, past=self.past + 4)


@dataclass(frozen=True)
class Translations:
    """Of fixed sizes, since tracing PyTorch's multi-head attention writes them into the graph."""

    vocabulary: int
    batch: int
    source: int
    target: int

    def __str__(self) -> str:
        return f"{self.batch} x {self.source} tokens to {self.target}"

    def feeds(self, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        return {
            "source_ids": random.integers(0, self.vocabulary, [self.batch, self.source]),
            "source_mask": padding_mask(self.batch, self.source),
            "target_ids": random.integers(0, self.vocabulary, [self.batch, self.target]),
        }

    def axes(self) -> Axes:
        return {}

    def resized(self) -> Self:
        return self


@dataclass(frozen=True)
class Clicks:
    """Rows in the form of Criteo's click logs, with every category hashed into one table."""

    features: int
    batch: int

    CATEGORIES = 26
    NUMBERS = 13

    def __str__(self) -> str:
        return f"{self.batch} rows"

    def feeds(self, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        return {
            "categories": random.integers(0, self.features, [self.batch, self.CATEGORIES]),
            "numbers": random.random([self.batch, self.NUMBERS], np.float32),
        }

    def axes(self) -> Axes:
        return {name: {0: "batch"} for name in self.feeds()}

    def resized(self) -> Self:
        return replace(self, batch=self.batch + 5)
