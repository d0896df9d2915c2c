"""An ordinary PyTorch loop, in which only the device is Tenon's."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import common
import torch
from common import Samples
from numpy.typing import NDArray
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset


def make_parser(description: str | None, *, epochs: int, batch: int) -> argparse.ArgumentParser:
    parser = common.make_parser(description, epochs=epochs, batch=batch)
    parser.add_argument(
        "--device", default="tenon", help="tenon, tenon:N, or cpu for PyTorch's own"
    )
    parser.add_argument("--f16", action="store_true", help="use autocast, and scale the loss")
    parser.add_argument("--compile", action="store_true", help='use torch.compile(backend="tenon")')
    parser.add_argument(
        "--distributed", action="store_true", help="share each batch among the ranks of mpirun"
    )
    return parser


def start(options: argparse.Namespace) -> torch.device:
    if options.device.startswith("tenon") or options.compile or options.distributed:
        import tenon.torch  # noqa: F401  # This is all that a script needs.
    if options.distributed:
        distributed.init_process_group("tenon")
    torch.manual_seed(options.seed)
    return torch.device(options.device)


def is_first_rank() -> bool:
    """The one that reports, evaluates and saves."""
    return not distributed.is_initialized() or distributed.get_rank() == 0


def shuffled(seen: Samples, options: argparse.Namespace) -> DataLoader[tuple[Tensor, ...]]:
    data = TensorDataset(*map(torch.from_numpy, seen.to_train_on(options)))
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
    progress = common.Progress(options.epochs, len(batches), is_quiet=not is_first_rank())
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: common.share_of_rate(step, progress.steps)
    )
    scaler = torch.amp.GradScaler(device.type, enabled=options.f16)
    shared = nn.parallel.DistributedDataParallel(model) if options.distributed else model
    forward = torch.compile(shared, backend="tenon") if options.compile else shared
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
            progress.add(loss.item())
    return progress.losses


@torch.no_grad()
def predict(model: nn.Module, inputs: NDArray[Any], batch: int) -> list[int]:
    device = next(model.parameters()).device
    model.eval()
    batches = torch.from_numpy(inputs).split(batch)
    return torch.cat([model(each.to(device)).argmax(1).cpu() for each in batches]).tolist()


def save(name: str, model: nn.Module, losses: Sequence[float], folder: Path) -> Path:
    """Writes the weights, whose path it gives, and a plot of the loss."""
    plot = common.plot_losses(name, losses, folder)
    weights = folder / f"{name}.pt"
    torch.save(model.state_dict(), weights)
    print(f"wrote {weights} and {plot}")
    return weights
