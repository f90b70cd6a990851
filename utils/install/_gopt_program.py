"""Starts the wheel's program gopt, which lies in the package, where it can find libgopt.

This module is outside the package, so that starting the program does not import NumPy.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "gopt", "lib", "gopt")
    os.execv(program, [program, *sys.argv[1:]])
