"""The command line of onnxsim."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

import gopt
from gopt._edits import EDITS
from gopt._errors import warn
from gopt._graphs import all_nodes, load
from gopt._passes import PASSES, reporting
from gopt.onnxsim._check import FILLS
from gopt.onnxsim._simplify import EXTERNAL_DATA_THRESHOLD, TENSOR_SIZE_THRESHOLD, simplify

# Flags that ask for another product than a simplified model, by what to do about it.
_REFUSED = {
    "gopt writes no other format": """emit-mlir mlir-target onnx-mlir emit-coreml coreml-format
        coreml-compute-units coreml-io-dtype coreml-minimum-deployment-target emit-tflite
        tflite-optimize tflite-backend tflite-int8 tflite-calibration-samples tflite-io-dtype
        tflite-flex tflite-layout tflite-edgetpu tflite-edgetpu-compiler tflite-edgetpu-check""",
    "`gopt -precision=int8 -calibrate=DIR` quantizes in its own way": """dynamic-quantize
        dynamic-quantize-matmul-integer-to-float ternary-quantize static-quantize
        static-quantize-int16 qoperator-quantize qoperator-quantize-elementwise
        qoperator-quantize-activation qoperator-quantize-concat qoperator-quantize-softmax
        qoperator-quantize-pool qoperator-quantize-where qoperator-quantize-gemm
        calibration-dataset calibration-samples calibration-method""",
    "`gopt -weights=int8` or `-weights=int4` narrows weights in its own way": """
        weight-only-quantize weight-only-quantize-int4 weight-only-quantize-int16
        weight-only-quantize-int8-block""",
    "`gopt -precision=f16` or `-precision=bf16` narrows floats in its own way": """fp16-quantize
        bf16-quantize fp8-quantize fp8-format""",
}

# Flags that the model is simplified without, and why.
_PASSED_OVER = {
    "enable-fuse-bn": "BatchNormalization is fused unless that is skipped",
    "enable-onnxruntime-optimization": "gopt has rules of its own for ONNX Runtime's basic level",
    "graph-diff": "`gopt -report=FILE.html` shows the graph before and after",
    "node-reduction-plot": "`gopt -stats` counts the nodes after each pass",
}


class _Refuse(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        parser.error(f"{self.option_strings[0]} is not supported; {self.const}")


class _PassOver(argparse.Action):
    def __call__(self, *_: Any, **__: Any) -> None:
        flag = self.option_strings[0]
        warn(f"{flag} has no effect: {_PASSED_OVER[flag.removeprefix('--')]}")


class _List(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(*self.const, sep="\n")
        parser.exit()


def shape(text: str) -> tuple[str | None, list[int]]:
    name, _, sizes = text.rpartition(":")
    return name or None, [int(size) for size in sizes.split(",")]


def opset(text: str) -> int | str:
    return text if text == "latest" else int(text)


def _parser() -> argparse.ArgumentParser:
    """Each flag is stored under the name of simplify's argument, if it has one."""
    parser = argparse.ArgumentParser(
        "python -m gopt.onnxsim",
        description="Simplifies a model with gopt, and takes the arguments of onnxsim.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument

    def switch(flag: str, help: str) -> None:
        add(flag, action="store_true", help=help)

    def hidden(*flags: str, **more: Any) -> None:
        add(*flags, help=argparse.SUPPRESS, **more)

    add("input_model")
    add("output_model")
    add("check_n", nargs="?", type=int, default=0, help="compare on so many random inputs")
    names: dict[str, Any] = {"metavar": "NAME", "nargs": "+"}
    shapes: dict[str, Any] = {"metavar": "[NAME:]1,3,224,224", "nargs": "+", "type": shape}
    add("--overwrite-input-shape", "--input-shape", dest="overwrite_input_shapes", **shapes)
    add("--test-input-shape", dest="test_input_shapes", **shapes)
    add("--unused-output", help="remove these outputs", **names)
    add(
        "--skip-optimization",
        "--skip-optimizer",
        dest="skipped_optimizers",
        help="skip these passes, or all",
        metavar="NAME",
        nargs="*",
    )
    add("--enable-optimization", dest="extra_optimizers", help="run these passes too", **names)
    switch("--skip-fuse-bn", "skip fuse_bn_into_conv")
    switch("--skip-constant-folding", "fold nothing but sizes")
    add(
        "--no-large-tensor",
        dest="tensor_size_threshold",
        nargs="?",
        const="1KB",
        metavar="SIZE",
        help=f"the most that a fold may add: 1KB, or without this flag {TENSOR_SIZE_THRESHOLD}",
    )
    switch("--mutable-initializer", "keep the inputs that have initializers")
    add(
        "--initializers-as-non-constants",
        help="fold no initializer",
        dest="initializers_as_constants",
        action="store_false",
    )
    add("--target-opset", dest="target_opset_version", type=opset, metavar="N|latest")
    switch("--save-as-external-data", "write the weights to OUTPUT_MODEL.data")
    add(
        "--external-data-threshold",
        metavar="SIZE",
        help=f"do so for a model over this size, by default {EXTERNAL_DATA_THRESHOLD}",
    )
    add("--input-data-path", nargs="+", metavar="NAME:FILE.npy", help="the inputs of the check")
    add("--input-fill", choices=FILLS, help="how the check makes up inputs")
    add("--check-rtol", type=float, metavar="R")
    add("--check-atol", type=float, metavar="A")
    add("--list-default-optimizers", action=_List, nargs=0, const=PASSES)
    add("--list-other-optimizers", action=_List, nargs=0, const=EDITS)
    add("-v", "--version", action="version", version=f"gopt {gopt.__version__}")

    # What gopt always does, or warns of.
    for flag in [
        "skip-shape-inference",
        "dynamic-input-shape",
        "include-subgraph",
        "inline-functions",
    ]:
        hidden(f"--{flag}", action="store_true")
    hidden("--skip-schema-import", dest="import_custom_schemas", action="store_false")
    hidden("--custom-lib")
    hidden("--certify", action=argparse.BooleanOptionalAction)
    hidden("--providers", nargs="+")
    hidden("--cuda", dest="providers", action="store_const", const=["CUDAExecutionProvider"])
    hidden("--profile", nargs="?", const="")
    hidden("--ort-profile", nargs="?", const="")
    hidden("--merge-ort-profile", action="store_true")
    for flag in _PASSED_OVER:
        takes_path = flag == "node-reduction-plot"
        hidden(f"--{flag}", action=_PassOver, nargs="?" if takes_path else 0)
    for advice, flags in _REFUSED.items():
        for flag in flags.split():
            hidden(f"--{flag}", action=_Refuse, nargs="*", const=advice)
    return parser


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    for name in "overwrite_input_shapes", "test_input_shapes":
        if name in given:
            given[name] = dict(given[name])
    if given.get("skipped_optimizers") == []:
        given["perform_optimization"] = False
    if given.pop("save_as_external_data", False):
        given["external_data_threshold"] = "0B"
    if "input_data_path" in given:
        pairs = [text.rpartition(":") for text in given.pop("input_data_path")]
        given["input_data"] = {name: np.load(path) for name, _, path in pairs}
    return given


def _operators(model: onnx.ModelProto) -> Counter[str]:
    return Counter(node.op_type for node in all_nodes(model.graph))


def main(arguments: Sequence[str] | None = None) -> None:
    with reporting("gopt.onnxsim"):
        given = vars(_parser().parse_args(arguments))
        source, target = given.pop("input_model"), given.pop("output_model")
        before = _operators(load(source, load_external_data=False))
        model, same = simplify(source, output_path=target, **_arguments(given))
    after = _operators(model)
    rows = [(op, before[op], after[op]) for op in sorted(before | after)]
    for row in [("operator", "before", "after"), *rows, ("nodes", before.total(), after.total())]:
        print("{:32}{:>12}{:>12}".format(*row))
    if not same:
        sys.exit(f"gopt.onnxsim: error: {target} is written, but has failed the check")
