"""The package's exceptions and warnings."""

import sys
import warnings
from enum import IntEnum
from types import FrameType


class Status(IntEnum):
    """Those of the runtime's statuses that the package tells apart."""

    SYSTEM = 2
    ENGINE = 4
    UNSUPPORTED = 5
    INPUT = 6
    FAULT = 7


class Error(RuntimeError):
    """Any failure of gopt."""

    __module__ = "gopt"
    _status = 0


class CompileError(Error):
    """The compiler refused a model or a flag. The message has its diagnostics."""

    __module__ = "gopt"


class InputError(Error, ValueError):
    """A run's names, types, shapes or indices do not fit the model."""

    __module__ = "gopt"


class GoptWarning(UserWarning):
    """A warning of the compiler, or a request that gopt cannot honour."""

    __module__ = "gopt"


def of_status(status: int, message: str) -> Error:
    error = (InputError if status in (Status.INPUT, Status.FAULT) else Error)(message)
    error._status = status
    return error


def warn(message: str) -> None:
    """Blames the first caller outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_globals.get("__package__") or "").split(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, GoptWarning, level)
