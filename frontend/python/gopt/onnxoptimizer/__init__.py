"""gopt under the names of onnxoptimizer. docs/simplifiers.md says where the two differ."""

import argparse
from collections.abc import Sequence

import onnx

import gopt
from gopt import __version__, _graphs, _passes
from gopt._edits import EDITS, apply_edits
from gopt._errors import warn
from gopt.onnxoptimizer import _excess

__all__ = [
    "__version__",
    "get_available_passes",
    "get_fuse_and_elimination_passes",
    "main",
    "optimize",
]


def get_fuse_and_elimination_passes() -> list[str]:
    """The passes that run by default."""
    return [name for name in _passes.PASSES if name != "fuse_consecutive_squeeze_unsqueeze"]


def get_available_passes() -> list[str]:
    """All that onnxoptimizer has. `optimize` warns of three, and refuses two."""
    return [*get_fuse_and_elimination_passes(), *EDITS, *_passes.LACKING, *_passes.SPLITS]


def optimize(
    model: onnx.ModelProto, passes: Sequence[str] | None = None, fixed_point: bool = False
) -> onnx.ModelProto:
    """Returns a new model, to which gopt has applied only the rewrites that match these passes.

    They run until nothing changes, whatever their order and `fixed_point`. If some of the default
    passes are left out, a warning names any other operators that gopt has removed.
    """
    if not isinstance(model, onnx.ModelProto):
        raise ValueError(f"optimize takes a ModelProto, not {type(model).__name__}")
    defaults = get_fuse_and_elimination_passes()
    passes = defaults if passes is None else _passes.name_list("passes", passes)
    _passes.check_runnable(passes)

    if any(name in _passes.PASSES and name != "nop" for name in passes):
        disabled = _passes.all_rewrites() - _passes.rewrites_of(passes)
        flags = ["-mutable-initializers", *_passes.rewrite_flags(disabled, passes)]
        result = gopt.simplify(model, flags=flags)
    else:
        result = _graphs.copy_model(model)
    if "eliminate_unused_initializer" in passes:
        unused = _excess.unused_initializers(result.graph)  # those that are inputs too
        _graphs.drop_named(result.graph.initializer, unused)
        _graphs.drop_named(result.graph.input, unused)
    if not set(defaults) <= set(passes) and (
        gone := _excess.excess(model.graph, result.graph, passes)
    ):
        warn(f"gopt cannot run these passes alone, and has also removed {', '.join(gone)}")
    apply_edits(result, passes)
    return result


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m gopt.onnxoptimizer",
        description="Optimizes a model with gopt, and takes the arguments of onnxoptimizer.",
    )
    parser.add_argument("input_model", nargs="?")
    parser.add_argument("output_model", nargs="?")
    parser.add_argument("-p", "--passes", nargs="*", metavar="NAME", help="run only these")
    parser.add_argument("--fixed_point", action="store_true", help="gopt always runs to one")
    parser.add_argument("--print_all_passes", action="store_true")
    parser.add_argument("--print_fuse_elimination_passes", action="store_true")
    given = parser.parse_args(arguments)
    if given.print_all_passes:
        print(*get_available_passes())
    elif given.print_fuse_elimination_passes:
        print(*get_fuse_and_elimination_passes())
    elif not given.output_model:
        parser.error("an input model and an output model are needed")
    else:
        with _passes.reporting("gopt.onnxoptimizer"):
            model = optimize(_graphs.load(given.input_model), given.passes, given.fixed_point)
            _graphs.save(model, given.output_model)
