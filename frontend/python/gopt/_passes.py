"""The passes of onnxoptimizer and onnxsim, in gopt's terms. A test holds docs/simplifiers.md to
this table."""

import contextlib
import difflib
import functools
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import onnx

from gopt._compiler import call
from gopt._edits import EDITS
from gopt._errors import Error, warn


class Pass(NamedTuple):
    # What -disable calls the rewrites that do it. With none, gopt does it to every model.
    rewrites: str
    # The operators that it may remove.
    operators: str
    # Rewrites that do other things, but would do this one too if it were skipped.
    bypasses: str = ""


_SIZES = "Shape Size Gather Slice Unsqueeze Squeeze Concat Cast"

# Those that run by default, in the order in which onnxsim lists them.
PASSES = {
    "nop": Pass("", ""),
    "eliminate_nop_cast": Pass("cast_to_same cast_through_wider", "Cast"),
    "eliminate_nop_dropout": Pass("dropout", "Dropout"),
    "eliminate_nop_flatten": Pass("reshape_nothing", "Flatten"),
    "extract_constant_to_initializer": Pass("", "Constant"),
    "eliminate_consecutive_idempotent_ops": Pass(
        "idempotent reshape_twice", "Ceil Floor Round Relu Sign Reshape"
    ),
    "eliminate_if_with_const_cond": Pass("", "If"),
    "eliminate_nop_monotone_argmax": Pass(
        "argmax_softmax argmax_monotone", "Softmax LogSoftmax Exp Log Sqrt"
    ),
    "eliminate_nop_pad": Pass("move_nothing", "Pad"),
    "eliminate_nop_concat": Pass("concat_one", "Concat"),
    "eliminate_nop_split": Pass("move_nothing", "Split"),
    "eliminate_nop_expand": Pass("expand_nothing expand_operand", "Expand"),
    "eliminate_shape_gather": Pass("", "Shape Gather"),
    "eliminate_slice_after_shape": Pass("", "Shape Slice"),
    "eliminate_nop_transpose": Pass(
        "transpose_nothing", "Transpose", "transpose_unit_axes sink-transposes"
    ),
    "fuse_add_bias_into_conv": Pass("conv_bias deconv_bias", "Add"),
    "fuse_bn_into_conv": Pass("conv_batchnorm deconv_batchnorm", "BatchNormalization"),
    "fuse_consecutive_concats": Pass("concat_nested", "Concat"),
    "fuse_consecutive_log_softmax": Pass("log_softmax", "Log Softmax"),
    "fuse_consecutive_reduce_unsqueeze": Pass("reduce_keepdims", "Unsqueeze"),
    "fuse_consecutive_squeezes": Pass("reshape_twice", "Squeeze"),
    "fuse_consecutive_squeeze_unsqueeze": Pass(
        "reshape_twice reshape_nothing", "Squeeze Unsqueeze"
    ),
    "fuse_consecutive_transposes": Pass("transpose_twice", "Transpose", "sink-transposes"),
    "fuse_matmul_add_bias_into_gemm": Pass("gemm_add", "MatMul Add"),
    "fuse_pad_into_conv": Pass("pad_conv", "Pad"),
    "fuse_pad_into_pool": Pass("pad_average_pool pad_max_pool", "Pad"),
    "fuse_transpose_into_gemm": Pass("gemm_transposed_factor", "Transpose"),
    "fuse_concat_into_reshape": Pass("", _SIZES),
    "eliminate_nop_reshape": Pass("reshape_nothing", "Reshape"),
    "eliminate_nop_with_unit": Pass(
        "add_zero multiply_by_one power_one logic_unit concat_empty",
        "Add Sub Mul Div Pow And Or Concat",
    ),
    "eliminate_common_subexpression": Pass("cse", ""),
    "fuse_qkv": Pass("merge-plain-products", "MatMul"),
    "fuse_consecutive_unsqueezes": Pass("reshape_twice", "Unsqueeze"),
    "eliminate_deadend": Pass("", ""),
    "eliminate_identity": Pass("identity", "Identity"),
    "eliminate_shape_op": Pass("", "Shape"),
    "fuse_consecutive_slices": Pass("slice_twice slice_same_axis", "Slice"),
    "eliminate_unused_initializer": Pass("", ""),
    "eliminate_duplicate_initializer": Pass("cse", ""),
    "rewrite_where": Pass("where_not", "Not"),
}

# The other passes of onnxoptimizer, but for those in _edits.py. The first give the same function in
# another spelling, and the second another model.
LACKING = ["replace_einsum_with_matmul", "lift_lexical_references", "adjust_slice_and_matmul"]
SPLITS = ["split_init", "split_predict"]

# What simplifies a file besides the rules.
_OPTIONAL_PASSES = ["fold-constants", "cse", "sink-transposes", "merge-plain-products"]


def unknown_pass(name: str) -> str:
    nearest = difflib.get_close_matches(name, [*PASSES, *EDITS], n=1, cutoff=0.8)
    return f"gopt has no pass '{name}'" + "".join(f"; did you mean '{each}'?" for each in nearest)


def name_list(argument: str, names: Iterable[str] | None) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"{argument} is a string, and must be a list of names")
    return list(names or [])


def check_runnable(names: Iterable[str]) -> None:
    for name in names:
        if name in SPLITS:
            raise ValueError(f"gopt lacks '{name}'; its -cut-inputs and -cut-outputs cut a model")
        if name in LACKING:
            warn(f"'{name}' is not run, since gopt lacks it")
        elif name not in PASSES and name not in EDITS:
            raise ValueError(unknown_pass(name))


def rewrites_of(names: Iterable[str]) -> set[str]:
    return {each for name in names if name in PASSES for each in PASSES[name].rewrites.split()}


@functools.cache
def all_rewrites() -> frozenset[str]:
    """The rules that expand an operator are not among them, since an opset may need those."""
    rows = [line.split() for line in call(["-list-rules"]).output.splitlines()]
    return frozenset([row[0] for row in rows if row[1] != "expand"] + _OPTIONAL_PASSES)


def rewrite_flags(disabled: Iterable[str], named: Iterable[str]) -> list[str]:
    """A pass that is asked for by name may use its `approx` rule, as the original does."""
    enabled = (rewrites_of(named) & {"argmax_monotone"}).difference(disabled)
    lists = {"disable": sorted(disabled), "enable": sorted(enabled)}
    return [f"-{flag}={','.join(names)}" for flag, names in lists.items() if names]


@contextlib.contextmanager
def reporting(program: str) -> Iterator[None]:
    """Has a command print warnings and errors as a line each."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        print(f"{program}: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield
        except (Error, OSError, ValueError, onnx.checker.ValidationError) as error:
            sys.exit(f"{program}: error: {error}")
