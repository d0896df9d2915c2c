"""The `tenon` command of a wheel, which becomes the program that the package holds."""

import os
import signal
import sys
from importlib import resources
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    program = str(resources.files("tenon") / "_programs/libexec/tenon/tenon")
    # The program looks in PATH for tenon-generate, which lies beside this script. The environment
    # that has them both need not be active.
    scripts = Path(sys.argv[0]).resolve().parent
    os.environ["PATH"] = os.pathsep.join([str(scripts), *os.get_exec_path()])
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
