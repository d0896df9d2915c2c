"""What the two examples share: an ordinary PyTorch loop, in which only the device is Tenon's."""

import argparse
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

REPORTS_PER_EPOCH = 10


def make_parser(description: str | None, *, epochs: int, batch: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--device", default="tenon", help="tenon, tenon:N, or cpu for PyTorch's own"
    )
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--samples", type=int, help="train on only this many")
    parser.add_argument("--f16", action="store_true", help="use autocast, and scale the loss")
    parser.add_argument("--compile", action="store_true", help='use torch.compile(backend="tenon")')
    parser.add_argument(
        "--output", type=Path, default=Path(), help="folder for the weights and plot"
    )
    parser.add_argument(
        "--distributed", action="store_true", help="share each batch among the ranks of mpirun"
    )
    parser.add_argument("--seed", type=int, default=0)
    return parser


def start(options: argparse.Namespace) -> torch.device:
    if options.device.startswith("tenon"):
        import tenon.torch  # noqa: F401  # This is all that a script needs.
    if options.distributed:
        distributed.init_process_group("tenon")
    torch.manual_seed(options.seed)
    return torch.device(options.device)


def is_first_rank() -> bool:
    """The one that reports, evaluates and saves."""
    return not distributed.is_initialized() or distributed.get_rank() == 0


def shuffled(data: TensorDataset, options: argparse.Namespace) -> DataLoader[tuple[Tensor, ...]]:
    data = TensorDataset(*(tensor[: options.samples] for tensor in data.tensors))
    if len(data) < options.batch:
        raise SystemExit(f"a batch of {options.batch} needs more than {len(data)} samples")
    if options.distributed:
        share = DistributedSampler[tuple[Tensor, ...]](data, seed=options.seed, drop_last=True)
        if options.batch % share.num_replicas:
            raise SystemExit(f"{share.num_replicas} ranks cannot share a batch of {options.batch}")
        return DataLoader(data, options.batch // share.num_replicas, sampler=share, drop_last=True)
    order = torch.Generator().manual_seed(options.seed)
    return DataLoader(data, options.batch, shuffle=True, drop_last=True, generator=order)


def train(
    model: nn.Module,
    batches: DataLoader[tuple[Tensor, ...]],
    optimizer: torch.optim.Optimizer,
    options: argparse.Namespace,
) -> list[float]:
    """The rate rises to the optimiser's and then falls to nothing. Gives the loss of each step."""
    device = next(model.parameters()).device
    steps = options.epochs * len(batches)
    warm_up = math.ceil(steps / 5)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / max(steps - warm_up, 1))
    )
    scaler = torch.amp.GradScaler(device.type, enabled=options.f16)
    shared = nn.parallel.DistributedDataParallel(model) if options.distributed else model
    forward = torch.compile(shared, backend="tenon") if options.compile else shared
    interval = math.ceil(len(batches) / REPORTS_PER_EPOCH)
    losses: list[float] = []
    began = time.monotonic()
    model.train()
    for epoch in range(options.epochs):
        if isinstance(batches.sampler, DistributedSampler):
            batches.sampler.set_epoch(epoch)
        for inputs, labels in batches:
            with torch.autocast(device.type, torch.float16, enabled=options.f16):
                loss = nn.functional.cross_entropy(forward(inputs.to(device)), labels.to(device))
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            losses.append(loss.item())
            if len(losses) % interval == 0 and is_first_rank():
                recent = sum(losses[-interval:]) / interval
                elapsed = time.monotonic() - began
                print(
                    f"step {len(losses)} of {steps}: loss {recent:.3f}, {elapsed:.0f} s", flush=True
                )
    return losses


@torch.no_grad()
def predict(model: nn.Module, batches: Iterable[Tensor]) -> Tensor:
    device = next(model.parameters()).device
    model.eval()
    return torch.cat([model(batch.to(device)).argmax(1).cpu() for batch in batches])


def evaluate(model: nn.Module, data: TensorDataset, batch: int) -> None:
    inputs, labels = data.tensors
    accuracy = (predict(model, inputs.split(batch)) == labels).double().mean()
    print(f"accuracy on {len(labels)} unseen samples: {100 * accuracy:.2f}%")


def save(name: str, model: nn.Module, losses: Sequence[float], folder: Path) -> Path:
    """Writes the weights, whose path it gives, and a plot of the loss."""
    folder.mkdir(parents=True, exist_ok=True)
    weights, plot = folder / f"{name}.pt", folder / f"{name}-loss.png"
    torch.save(model.state_dict(), weights)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(range(1, len(losses) + 1), losses, linewidth=0.8)
    axes.set(title=f"Training {name}", xlabel="step", ylabel="cross-entropy", ylim=(0, None))
    figure.savefig(plot)
    print(f"wrote {weights} and {plot}")
    return weights
