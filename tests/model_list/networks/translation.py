"""The original encoder-decoder Transformer, from PyTorch's own layers."""

import torch
from torch import Tensor, nn

LONGEST_SENTENCE = 256


def sinusoids(width: int) -> Tensor:
    frequencies = 10000 ** (-torch.arange(0, width, 2) / width)
    angles = torch.arange(LONGEST_SENTENCE)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class Transformer(nn.Module):
    def __init__(self, vocabulary: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.scale = width**0.5
        self.embedding = nn.Embedding(vocabulary, width)
        self.register_buffer("positions", sinusoids(width))
        shape = {"d_model": width, "nhead": heads, "dim_feedforward": 4 * width}
        self.encoder = nn.ModuleList(nn.TransformerEncoderLayer(**shape) for _ in range(layers))
        self.decoder = nn.ModuleList(nn.TransformerDecoderLayer(**shape) for _ in range(layers))
        self.head = nn.Linear(width, vocabulary, bias=False)

    def embed(self, ids: Tensor) -> Tensor:
        """With the sequence first, as the layers take it."""
        return (self.embedding(ids) * self.scale + self.positions[: ids.shape[1]]).transpose(0, 1)

    def forward(self, source: Tensor, source_mask: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        padding = source_mask == 0
        memory = self.embed(source)
        for layer in self.encoder:
            memory = layer(memory, src_key_padding_mask=padding)

        length = target.shape[1]
        future = torch.full([length, length], -torch.inf).triu(1)
        x = self.embed(target)
        for layer in self.decoder:
            x = layer(x, memory, tgt_mask=future, memory_key_padding_mask=padding)
        return (self.head(x.transpose(0, 1)),)
