"""The models that transformers defines, with published weights or from a configuration."""

import inspect
from typing import Any

import torch
import transformers
from torch import Tensor, nn


def load(architecture: Any, published: str = "", **settings: Any) -> nn.Module:
    if published:
        return architecture.from_pretrained(published, dtype=torch.float32)
    return architecture(architecture.config_class(**settings))


class Classifier(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self.model(pixels).logits,)


class Encoder(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor) -> tuple[Tensor, ...]:
        return self.model(input_ids=ids, attention_mask=mask, token_type_ids=types).to_tuple()


class Decoder(nn.Module):
    """Takes and gives the cache as a key and a value for each layer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        # The argument's name depends on the version of transformers.
        arguments = inspect.signature(model.forward).parameters
        self.cache_argument = "cache" if "cache" in arguments else "past_key_values"

    def forward(
        self, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        result = self.model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            use_cache=True,
            **{self.cache_argument: cache},
        )
        present = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
        return (result.logits, *present)


def resnet(**settings: Any) -> nn.Module:
    return Classifier(load(transformers.ResNetForImageClassification, **settings))


def bert(**settings: Any) -> nn.Module:
    return Encoder(load(transformers.BertForMaskedLM, **settings))


def ernie(**settings: Any) -> nn.Module:
    model = load(transformers.ErnieModel, **settings)
    # Random attention averages the tokens. At full strength they would all be alike by the last
    # layers, whose queries and keys would then not matter.
    for layer in model.encoder.layer:
        layer.attention.output.dense.seeded_deviation = 0.4 * model.config.hidden_size**-0.5
    return Encoder(model)


def gpt2(**settings: Any) -> nn.Module:
    return Decoder(load(transformers.GPT2LMHeadModel, **settings))


def llama(**settings: Any) -> nn.Module:
    return Decoder(load(transformers.LlamaForCausalLM, **settings))
