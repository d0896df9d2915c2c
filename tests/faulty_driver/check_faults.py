"""Shows that the conformance kit flags each planted fault, and passes the driver without one.

Usage: check_faults.py KIT MODULE LIST_FAULTS [FAULT...]

A run is narrowed only to the fault's operator, or to the runtime level. To save time an
operator's quick cases go first, and the rest run only if those miss the fault.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

FEWEST_FAULTS = 40
RUNS_AT_ONCE = 3
# A hang costs its whole time-out, so that run gets a short one.
HANG_SECONDS = "5"
TIERS = {"quick": ["--quick"], "whole": [], "large": ["--large"]}


@dataclass(frozen=True)
class Fault:
    name: str
    operator: str
    outcome: str

    @property
    def pattern(self) -> str:
        return f"operators/{self.operator}/" if self.operator else "runtime/"


@dataclass(frozen=True)
class Kit:
    program: str
    module: str

    def run(self, fault: str, arguments: list[str]) -> tuple[int, list[dict[str, str]]]:
        """Gives the exit status, and the cases that neither passed nor were unsupported."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            process = subprocess.run(
                [self.program, "--driver", self.module, "--json", str(report), *arguments],
                env=os.environ | {"TENON_PLANTED_FAULT": fault},
                capture_output=True,
                text=True,
                check=False,
            )
            if not report.exists():
                sys.exit(f"the kit wrote no report:\n{process.stdout}{process.stderr}")
            cases = json.loads(report.read_text())["cases"]
        flagged = [case for case in cases if case["outcome"] not in ("pass", "unsupported")]
        return process.returncode, flagged


def read_faults(program: str) -> list[Fault]:
    listing = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    return [Fault(*line.split(",")) for line in listing.splitlines()]


def find_tier(kit: Kit, fault: Fault) -> str | None:
    """Gives the first tier that flags the fault with the outcome that it should have."""
    # One child runs the cases in one order, which matters to a fault that keeps state.
    arguments = ["--filter", fault.pattern, "--jobs", "1"]
    if fault.outcome == "timeout":
        arguments += ["--timeout", HANG_SECONDS]
    # An operator's large cases would take the reference's loops many minutes.
    for tier in ["quick", "whole"] if fault.operator else ["large"]:
        status, cases = kit.run(fault.name, [*arguments, *TIERS[tier], "--max-failures", "1"])
        if cases and cases[0]["outcome"] != fault.outcome:
            # A race can free memory that is in use, and crash an earlier case than its own.
            status, cases = kit.run(fault.name, arguments + TIERS[tier])
        for case in cases:
            print(f"{fault.name}: {case['outcome']} in {case['name']} ({tier})", flush=True)
            if status == 1 and case["outcome"] == fault.outcome:
                return tier
    print(f"{fault.name}: MISSED; no case had the outcome '{fault.outcome}'", flush=True)
    return None


def passes_without_faults(kit: Kit, tier: str, patterns: set[str]) -> bool:
    status, cases = kit.run("", [f"--filter={pattern}" for pattern in patterns] + TIERS[tier])
    for case in cases:
        print(f"FALSE ALARM: {case}")
    return status == 0 and not cases


def main(program: str, module: str, list_faults: str, *chosen: str) -> None:
    faults = read_faults(list_faults)
    names = {fault.name for fault in faults}
    if len(names) < FEWEST_FAULTS:
        sys.exit(f"there are {len(names)} faults, and there must be {FEWEST_FAULTS}")
    if unknown := set(chosen) - names:
        sys.exit(f"there is no fault called {', '.join(sorted(unknown))}")
    faults = [fault for fault in faults if not chosen or fault.name in chosen]

    kit = Kit(program, module)
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        tiers = list(pool.map(lambda fault: find_tier(kit, fault), faults))
    selections: dict[str, set[str]] = {}
    for fault, tier in zip(faults, tiers, strict=True):
        if tier:
            selections.setdefault(tier, set()).add(fault.pattern)
    flagged = len(faults) - tiers.count(None)
    clean = all(passes_without_faults(kit, *selection) for selection in selections.items())
    print(f"{flagged} of {len(faults)} flagged; with none the kit {'passes' if clean else 'FAILS'}")
    sys.exit(0 if clean and flagged == len(faults) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
