"""Two one-thread ranks under DistributedDataParallel, against one. It runs under mpirun.

The model is the ResNet of the examples, and each rank has a batch of the same size.
"""

import os
import time

import numpy as np
import torch
from fashion_mnist import CLASSES
from paired import milliseconds, ratio
from pytorch_resnet import make_resnet
from torch import distributed, nn

import tenon.torch

BATCH = 128
STEPS_IN_A_ROUND = 3
ROUNDS = 21
TARGET = 1.7


def round_of(model):
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, fused=True)
    images = torch.randn(BATCH, 1, 28, 28).to("tenon")
    labels = torch.randint(len(CLASSES), [BATCH]).to("tenon")

    def run():
        start = time.perf_counter()
        for _ in range(STEPS_IN_A_ROUND):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        torch.tenon.synchronize()
        return (time.perf_counter() - start) / STEPS_IN_A_ROUND

    return run


def main():
    os.environ["TENON_DEVICE"] = "cpu"
    tenon.torch.set_strict(True)
    distributed.init_process_group("tenon")
    rank = distributed.get_rank()
    # The device takes a thread for each processor that it may use.
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [allowed[rank % len(allowed)]])
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    shared = nn.parallel.DistributedDataParallel(make_resnet().to("tenon"))
    together, alone = round_of(shared), round_of(make_resnet().to("tenon"))

    rounds = []
    for _ in range(1 + ROUNDS):
        distributed.barrier()
        both = together()
        if rank == 0:
            rounds.append([both, alone()])
        else:
            # Waiting in a collective would spin, and slow the lone rank.
            time.sleep(1.2 * both * STEPS_IN_A_ROUND)

    weights = nn.utils.parameters_to_vector(shared.parameters()).detach()
    first = weights.clone()
    distributed.broadcast(first, 0)
    if not torch.equal(weights, first):
        raise SystemExit("the ranks' weights differ")
    if rank == 0:
        both, one = np.array(rounds[1:]).T
        print(f"a step of {BATCH}: {milliseconds(one)} alone, {milliseconds(both)} on each rank")
        print(f"  two ranks over one: {ratio(2 * one / both, least=TARGET)}")


if __name__ == "__main__":
    main()
