"""An ONNX compiler, and sessions with ONNX Runtime's interface: `import gopt as ort`."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from gopt._compiler import compile, simplify
from gopt._errors import CompileError, Error, GoptWarning, InputError
from gopt._interface import ModelMetadata, NodeArg
from gopt._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from gopt._providers import get_all_providers, get_available_providers, get_device
from gopt._runtime import VERSION as _VERSION
from gopt._session import InferenceSession, prefill_cache

__version__ = _VERSION

__all__ = [
    "CompileError",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GoptWarning",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "compile",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "prefill_cache",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "simplify",
]


# A type checker would take this to mean that the package has every name.
if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """These import onnx, and so wait for their first use."""
        if name in ("backend", "onnxoptimizer", "onnxsim"):
            return _import_module(f"gopt.{name}")
        raise AttributeError(f"module 'gopt' has no attribute {name!r}")
