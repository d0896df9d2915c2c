"""How the Python benchmarks take and report their figures, as measure.h does for the others."""

import time
from collections.abc import Callable

import numpy as np

Round = Callable[[], float]  # runs one round and gives seconds: less is better

ROUND_SECONDS = 0.04  # short, so that a pair of rounds meets the same load
PAUSE_SECONDS = 0.1  # ONNX Runtime's threads spin for tens of milliseconds after a run
RESAMPLES = 2000


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result  # only now, so that destroying a session is not timed
    return seconds


def repeated(work: Callable[[], object]) -> Round:
    """A round that repeats `work`, and gives the seconds of one call."""

    def one_round() -> float:
        times = [seconds_of(work)]
        while sum(times) < ROUND_SECONDS:
            times.append(seconds_of(work))
        return sum(times) / len(times)

    return one_round


def interleave(rounds: int, *sides: Round) -> np.ndarray:
    """A row of seconds for each side, after a round to warm up. They take turns to go first."""
    seconds = np.zeros([len(sides), 1 + rounds])
    for turn in range(1 + rounds):
        for side in np.roll(range(len(sides)), turn):
            time.sleep(PAUSE_SECONDS)
            seconds[side, turn] = sides[side]()
    return seconds[:, 1:]


def milliseconds(seconds: np.ndarray) -> str:
    return f"{1000 * np.median(seconds):.1f} ms"


def ratio(ratios: np.ndarray, *, least: float | None = None, most: float | None = None) -> str:
    """The median of the rounds' ratios, with its 95% bootstrap interval, and any target's verdict.

    With a row for each of several subjects, it is the geometric mean of their medians. A missed
    target is no failure, since the machine may be busy.
    """

    def statistic(samples: np.ndarray) -> np.ndarray:
        return np.exp(np.log(np.median(samples, axis=-1)).mean(axis=-1))

    rows = np.atleast_2d(ratios)
    picks = np.random.default_rng(0).integers(0, rows.shape[1], [RESAMPLES, *rows.shape])
    low, high = np.percentile(statistic(np.take_along_axis(rows[None], picks, -1)), [2.5, 97.5])
    middle = statistic(rows)
    text = f"{middle:.2f} [{low:.2f}, {high:.2f}]"
    if least is not None:
        text += f"; target at least {least:g} {verdict(middle >= least, low < least <= high)}"
    if most is not None:
        text += f"; target at most {most:g} {verdict(middle <= most, low <= most < high)}"
    return text


def verdict(is_met: bool, is_unclear: bool = False) -> str:
    return ("met" if is_met else "MISSED") + (", within the noise" if is_unclear else "")
