"""What the scripts of a wheel and of the SDK call.

It lies outside the package so as to run before that is imported, during which Python would answer
Ctrl-C with a traceback.
"""

import signal
from typing import NoReturn


def _die_of_ctrl_c() -> None:
    """A command that a shell started in the background goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def command() -> NoReturn:
    _die_of_ctrl_c()
    from tenon._command import main

    main()


def generate() -> int:
    _die_of_ctrl_c()
    from tenon.generate import main

    return main()
