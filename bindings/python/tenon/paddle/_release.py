"""Finds Paddle without importing it, which would settle its devices.

The build runs this as a script, for the folder and the release.
"""

import importlib.util
import re
from pathlib import Path


def find_folder() -> Path | None:
    found = importlib.util.find_spec("paddle")
    return Path(found.origin).parent if found and found.origin else None


def find_release() -> str | None:
    """Such as "3.3.1+76884955". Every nightly build has the version 0.0.0, so the commit counts."""
    folder = find_folder()
    if folder is None:
        return None
    described = folder / "version/__init__.py"
    text = described.read_text(encoding="utf-8") if described.exists() else ""
    facts = dict(re.findall(r"^(\w+) *= *['\"](.*)['\"]", text, re.MULTILINE))
    release = f"{facts.get('full_version', 'unknown')}+{facts.get('commit', 'unknown')[:8]}"
    # A build for GPUs lays its classes out in another way.
    cuda = facts.get("cuda_version", "False")
    return release if cuda == "False" else f"{release}.cuda{cuda}"


if __name__ == "__main__":
    print(find_folder() or "", find_release() or "", sep="\n")
