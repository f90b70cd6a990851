"""gopt under the names of onnxsim. docs/simplifiers.md says where the two differ."""

from gopt import __version__
from gopt.onnxsim._command import main
from gopt.onnxsim._simplify import simplify

__all__ = ["__version__", "main", "simplify"]
