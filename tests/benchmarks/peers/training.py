"""Training steps of stock `transformers` models, beside the same script on PyTorch's CPU."""

import copy
import functools
import os
import random
from pathlib import Path

import torch
import transformers
from paired import repeated, verdict

import tenon.torch
from peers.machine import threads
from peers.parts import choose
from peers.race import race

LOSS_AGREEMENT = 1e-4
MEMORY_STEPS = 1000
FLAT_GROWTH = 1.05


def resnet18():
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    batch = {"pixel_values": torch.randn(16, 3, 64, 64), "labels": torch.randint(1000, [16])}
    optimizer = functools.partial(torch.optim.SGD, lr=1e-3, momentum=0.9)
    return transformers.ResNetForImageClassification(config), batch, optimizer


def bert_base():
    model = transformers.BertForSequenceClassification(transformers.BertConfig())
    batch = {"input_ids": torch.randint(30522, [8, 64]), "labels": torch.randint(2, [8])}
    return model, batch, functools.partial(torch.optim.AdamW, lr=1e-6)


class Trainer:
    def __init__(self, model, batch, make_optimizer, device, *, compiles=False):
        self.model = copy.deepcopy(model).to(device).train()
        self.forward = torch.compile(self.model, backend="tenon") if compiles else self.model
        self.batch = {name: tensor.to(device) for name, tensor in batch.items()}
        self.optimizer = make_optimizer(self.model.parameters())

    def step(self) -> float:
        self.optimizer.zero_grad()
        loss = self.forward(**self.batch).loss
        loss.backward()
        self.optimizer.step()
        torch.tenon.synchronize()
        return loss.item()

    def loss_without_dropout(self) -> float:
        with torch.no_grad():
            loss = self.model.eval()(**self.batch).loss.item()
        self.model.train()
        return loss


def race_steps(title: str, make, target: float) -> None:
    """Both sides have the same optimiser: PyTorch's default form, and then its fused one."""
    torch.manual_seed(0)
    model, batch, make_optimizer = make()
    for form, options in (("default", {}), ("fused", {"fused": True})):
        trainer = functools.partial(
            Trainer, model, batch, functools.partial(make_optimizer, **options)
        )
        theirs = trainer("cpu")
        expected = theirs.loss_without_dropout()
        for mode, least in (("compiled", target), ("eager", 0.8)):
            ours = trainer("tenon", compiles=mode == "compiled")
            if not abs(ours.loss_without_dropout() / expected - 1) <= LOSS_AGREEMENT:
                raise SystemExit(f"{title}: the losses differ")
            what = f"training {title}, {mode}, {form} optimiser"
            race(what, repeated(ours.step), {"PyTorch": [repeated(theirs.step)]}, target=least)


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def memory_over_steps(*, compiles: bool) -> None:
    """Each step draws one of 512 shapes, which is more than any cache holds."""
    config = transformers.BertConfig(
        hidden_size=128, num_hidden_layers=2, num_attention_heads=2, intermediate_size=512
    )
    model = transformers.BertForSequenceClassification(config)
    trainer = Trainer(model, {}, torch.optim.AdamW, "tenon", compiles=compiles)
    shapes = random.Random(0)
    resident, held = [], []
    for _ in range(MEMORY_STEPS):
        rows, tokens = shapes.randint(2, 9), shapes.randint(8, 71)
        trainer.batch = {
            "input_ids": torch.randint(config.vocab_size, [rows, tokens], device="tenon"),
            "labels": torch.randint(2, [rows], device="tenon"),
        }
        trainer.step()
        resident.append(resident_megabytes())
        held.append(torch.tenon.memory_reserved() / 2**20)
    quarter = MEMORY_STEPS // 4
    print(
        f"memory over {MEMORY_STEPS} {'compiled' if compiles else 'eager'} steps of varying shapes:"
    )
    for name, sizes in (("resident", resident), ("in the pool", held)):
        peaks = [max(sizes[start : start + quarter]) for start in range(0, MEMORY_STEPS, quarter)]
        growth = peaks[-1] / peaks[1]
        print(
            f"  {name}, most in each quarter: {', '.join(f'{peak:.0f}' for peak in peaks)} MiB; "
            f"last over second {growth:.3f}; target at most {FLAT_GROWTH} "
            f"{verdict(growth <= FLAT_GROWTH)}"
        )


def measure(chosen: str = "") -> None:
    os.environ["TENON_DEVICE"] = "cpu"
    tenon.torch.set_strict(True)
    torch.set_num_threads(threads())
    parts = {
        # First, while the process holds nothing else.
        "memory, eager": lambda: memory_over_steps(compiles=False),
        "memory, compiled": lambda: memory_over_steps(compiles=True),
        "resnet": lambda: race_steps("ResNet-18, 16x64x64, SGD", resnet18, 1.3),
        "bert": lambda: race_steps("BERT-base, 8x64, AdamW", bert_base, 1.1),
    }
    for part in choose(chosen, parts).values():
        part()
