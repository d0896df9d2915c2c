"""Peak memory, growth with the size of the work, and manners on a busy or idle machine."""

import functools
import itertools
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
from paired import Round, interleave, ratio, repeated, verdict

import tenon
from peers import language_models, onnx_models
from peers.machine import threads
from peers.parts import choose
from peers.race import ROUNDS

GROWTH = 10
# How much more than in step with the work a time may grow, since larger work leaves the caches.
IN_STEP = 1.25
MOST_SLOWDOWN = 3


def peak_megabytes(runtime: str, *arguments: object) -> float:
    command = [sys.executable, "-m", "peers.peak_memory", runtime, threads(), *arguments]
    return int(subprocess.check_output(list(map(str, command)))) / 1e6


def onnx_peak(runtime: str, case: onnx_models.Case) -> float:
    with tempfile.NamedTemporaryFile(suffix=".npz") as feeds:
        np.savez(feeds.name, **case.feeds())
        return peak_megabytes(runtime, case.path, feeds.name)


def report_peak(what: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{what}: {ours:.0f} MB; {peer} {theirs:.0f} MB; target no higher {verdict(ours <= theirs)}"
    )


def onnx_peaks(case: onnx_models.Case, what: str) -> None:
    report_peak(what, onnx_peak("tenon", case), "ONNX Runtime", onnx_peak("peer", case))


def language_peaks(weights: str, tokens: int, what: str) -> None:
    ours = peak_megabytes("tenon", language_models.folder(), weights, tokens)
    theirs = peak_megabytes("peer", language_models.gguf(weights), weights, tokens)
    report_peak(what, ours, "llama.cpp", theirs)


def memory(chosen: str = "") -> None:
    parts = {case.title: functools.partial(onnx_peaks, case) for case in onnx_models.CASES}
    for weights, tokens in itertools.product(language_models.FORMATS, [128, 2040]):
        title = f"SmolLM2-135M in {weights}, {tokens:,} tokens"
        parts[title] = functools.partial(language_peaks, weights, tokens)
    for title, part in choose(chosen, parts).items():
        part(title)


def resnet_round(case: onnx_models.Case, device: tenon.Device | str = "cpu") -> Round:
    session = tenon.InferenceSession(case.path, device)
    return repeated(functools.partial(session.run, None, case.feeds()))


def report_times(what: str, rounds: list[Round], work: float) -> None:
    small, large = interleave(ROUNDS // 2, *rounds)
    time_for_each = ratio(large / small / work, most=IN_STEP)
    print(f"{what}: {work:.1f} times the work; time for each part of it {time_for_each}")


def report_peaks(peaks: dict[int, float]) -> None:
    """Each peak comes with its batch or length. The first is the least work, so mostly weights."""
    (base_size, base), (small_size, small), (large_size, large) = peaks.items()
    growth = (large - base) / (large_size - base_size) / ((small - base) / (small_size - base_size))
    print(
        f"  peak {small:.0f} to {large:.0f} MB, from {base:.0f}; memory for each part of it "
        f"{growth:.2f}; target at most {IN_STEP:g} {verdict(growth <= IN_STEP)}"
    )


def growth() -> None:
    cases = [replace(onnx_models.CASES[0], sizes={"batch": batch}) for batch in (1, 4, 4 * GROWTH)]
    report_times("ResNet-50, batch 4 to 40", list(map(resnet_round, cases[1:])), GROWTH)
    report_peaks({case.sizes["batch"]: onnx_peak("tenon", case) for case in cases})

    lengths = [200, 200 * GROWTH]
    folder = language_models.folder()
    model = tenon.LanguageModel(folder, "cpu", cache="f16")
    rounds = [language_models.feeding(model.sequence(), 0, length) for length in lengths]
    small, large = (language_models.prompt_work(length).flops for length in lengths)
    report_times("SmolLM2-135M, prompt of 200 to 2,000", rounds, large / small)
    report_peaks({size: peak_megabytes("tenon", folder, "f32", size) for size in [1, *lengths]})
    rounds = [language_models.feeding(model.sequence(), length, 1) for length in lengths]
    small, large = (language_models.decoding_work(model, length).bytes for length in lengths)
    report_times("SmolLM2-135M, decoding after 200 to 2,000", rounds, large / small)


def beside_a_busy_process(one_round: Round) -> Round:
    def crowded() -> float:
        script = "print(flush=True)\nwhile True: pass"
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as busy:
            try:
                busy.stdout.readline()
                return np.mean([one_round() for _ in range(3)])
            finally:
                busy.kill()

    return crowded


def crowding() -> None:
    def decoding(device: tenon.Device | str) -> Round:
        model = tenon.LanguageModel(language_models.folder(), device, "q4", cache="f16")
        return language_models.feeding(model, 128, 1)

    doubled = tenon.Device("cpu", threads=2 * threads())
    for what, make in [
        ("ResNet-50", functools.partial(resnet_round, onnx_models.CASES[0])),
        ("SmolLM2-135M in q4, decoding", decoding),
    ]:
        usual = make("cpu")
        alone, twice, beside = interleave(
            ROUNDS, usual, make(doubled), beside_a_busy_process(usual)
        )
        print(f"{what}, slowdown:")
        print(
            f"  with {doubled.query('threads')} threads {ratio(twice / alone, most=MOST_SLOWDOWN)}"
        )
        print(f"  beside a busy process {ratio(beside / alone, most=MOST_SLOWDOWN)}")

    time.sleep(0.1)
    before = time.process_time()
    time.sleep(2)
    print(
        f"idle for 2 s after that: {1000 * (time.process_time() - before):.1f} ms of processor time"
    )
