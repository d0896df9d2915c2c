"""Records the public surface of this release, which every later one is then tested against.

Usage, after ./dev test: ./dev python tools/record_release.py
"""

import os
import sys
from pathlib import Path

import tenon
from surface import release

if __name__ == "__main__":
    folder = release.RELEASES / ".".join(tenon.__version__.split(".")[:2])
    if folder.exists():
        sys.exit(f"{folder} exists, and a release is recorded only once: raise the version first")
    release.record(folder, Path(os.environ["TENON_BUILD_DIR"]))
