"""What the scripts of a wheel and of the SDK call.

It lies outside the package so as to run before that is imported, during which Python would answer
Ctrl-C with a traceback.
"""

import signal
import sys
from typing import NoReturn


def _die_of_ctrl_c() -> None:
    """A command that a shell started in the background goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def command() -> NoReturn:
    _die_of_ctrl_c()
    try:
        from tenon._command import main
    except ImportError as error:
        sys.exit(f"tenon: {error}")
    main()


def generate() -> int:
    _die_of_ctrl_c()
    try:
        from tenon.generate import main

        return main()  # which imports more as it needs them
    except ImportError as error:
        sys.exit(f"tenon generate: {error} (the interpreter is {sys.executable})")
