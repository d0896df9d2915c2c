"""One comparison: interleaved rounds, a printed line, and a record for the chart."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from paired import Round, interleave, ratio

import tenon
from peers.machine import Work

ROUNDS = int(os.environ.get("TENON_BENCH_ROUNDS", "15"))
BUILD = Path(os.environ["TENON_BUILD_DIR"])
RECORDS = BUILD / "peers.json"


def spread(seconds: np.ndarray) -> str:
    factor, unit = (1e3, "ms") if np.median(seconds) > 1e-4 else (1e6, "us")
    low, middle, high = factor * np.percentile(seconds, [25, 50, 75])
    return f"{middle:.3g} {unit} [{low:.3g}, {high:.3g}]"


def setting() -> str:
    device = tenon.device("cpu")
    return f"{device.query('threads')} threads of {device.query('description')}"


def stamp() -> str:
    """Records of another machine or another build of the driver are dropped."""
    return f"{setting()}, {(BUILD / 'drivers/cpu/libtenon_cpu.so').stat().st_mtime_ns}"


def read_records() -> dict[str, dict]:
    return json.loads(RECORDS.read_text()).get(stamp(), {}) if RECORDS.exists() else {}


def race(
    what: str,
    ours: Round,
    peers: Mapping[str, Sequence[Round]],
    work: Work | None = None,
    *,
    target: float | None = None,
    share_target: float | None = None,
) -> None:
    """A peer may enter several settings, and its fastest counts. `target` is for the first peer."""
    sides = [ours, *(side for settings in peers.values() for side in settings)]
    rows = iter(interleave(ROUNDS, *sides, *([work.least_seconds] if work else [])))
    seconds = next(rows)
    fastest = {
        name: min([next(rows) for _ in settings], key=np.median) for name, settings in peers.items()
    }
    share = (
        f", of the {work.limit} {ratio(next(rows) / seconds, least=share_target)}" if work else ""
    )
    print(f"{what}: {spread(seconds)}{share}")
    for position, (name, theirs) in enumerate(fastest.items()):
        least = target if position == 0 else None
        print(f"  {name} {spread(theirs)}, speed-up {ratio(theirs / seconds, least=least)}")
        if position == 0:
            quartiles = np.percentile(theirs / seconds, [25, 50, 75]).tolist()
            record = {what: {"peer": name, "quartiles": quartiles}}
            RECORDS.write_text(json.dumps({stamp(): read_records() | record}, indent=1))
