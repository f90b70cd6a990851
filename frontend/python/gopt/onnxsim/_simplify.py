"""Turns the arguments of onnxsim's `simplify` into gopt's flags and edits of the model."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx

import gopt
from gopt import _graphs, _passes
from gopt._edits import EDITS, apply_edits
from gopt._errors import warn
from gopt._passes import PASSES
from gopt._source import Path
from gopt.onnxsim import _check

TENSOR_SIZE_THRESHOLD = "1.5GB"
EXTERNAL_DATA_THRESHOLD = "100MB"

_Shapes = Mapping[str, Sequence[int]] | Mapping[str | None, Sequence[int]]
_Rewriter = Callable[[onnx.ModelProto], onnx.ModelProto | bool | None]

_LEAST_FOLD_LIMIT = 1024
_MOST_ROUNDS = 50
_GEMM_BACKENDS = ["ort_cpu", "unrestricted", "webgpu", "webnn"]


def _bytes(argument: str, size: str) -> int:
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT]?B)\s*", size.upper())
    if not found:
        raise ValueError(f"{argument} is '{size}', and must be a size such as '1KB' or '1.5GB'")
    return int(float(found[1]) * 1024 ** "BKMGT".index(found[2][0]))


def _check_choice(argument: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{argument} has {value!r}, and must have one of {choices}")


def _by_input(argument: str, shapes: _Shapes | None, graph: onnx.GraphProto) -> dict[str, Any]:
    """The key None stands for the only input."""
    names = [port.name for port in _graphs.fed_inputs(graph)]
    only = names[0] if len(names) == 1 else None
    found: dict[Any, Any] = {name or only: sizes for name, sizes in (shapes or {}).items()}
    for name in found:
        _check_choice(argument, name, names)
    return found


def _overwrite_shapes(graph: onnx.GraphProto, shapes: Mapping[str, Sequence[int]]) -> None:
    """Unlike -shape, this changes fixed sizes too. A size that is not positive stays as it is."""
    overwritten = set()
    for port in graph.input:
        if port.name not in shapes:
            continue
        tensor, sizes = port.type.tensor_type, shapes[port.name]
        if not tensor.HasField("shape"):
            tensor.shape.dim.extend(onnx.TensorShapeProto.Dimension() for _ in sizes)
            tensor.shape.SetInParent()
        if len(sizes) != len(tensor.shape.dim):
            raise ValueError(f"input '{port.name}' has {len(tensor.shape.dim)} axes, not {sizes}")
        for dim, size in zip(tensor.shape.dim, sizes, strict=True):
            if size > 0:
                overwritten.add(dim.dim_param)
                dim.dim_value = size
    # gopt would keep the names that outputs give to sizes which are now fixed.
    names = {dim.dim_param for port in graph.input for dim in port.type.tensor_type.shape.dim}
    for port in graph.output if shapes else []:
        for dim in port.type.tensor_type.shape.dim:
            if dim.dim_param in overwritten or dim.dim_param not in names:
                dim.ClearField("dim_param")


def _skipped_rewrites(names: Sequence[str]) -> set[str]:
    for name in names:
        if name == "eliminate_duplicate_initializer":
            warn(f"'{name}' is not skipped for tensors of up to 1KB, which gopt always merges")
        elif name in PASSES:
            if not PASSES[name].rewrites and name != "nop":
                warn(f"'{name}' is not skipped: gopt does that to every model")
        elif name not in [*EDITS, *_passes.LACKING, *_passes.SPLITS]:
            warn(f"nothing is skipped for '{name}': {_passes.unknown_pass(name)}")
    bypasses = [each for name in names if name in PASSES for each in PASSES[name].bypasses.split()]
    return _passes.rewrites_of(names).union(bypasses)


def _has_halves(model: onnx.ModelProto) -> bool:
    types = [tensor.data_type for tensor in _graphs.all_tensors(model.graph)]
    types += [port.type.tensor_type.elem_type for port in model.graph.input]
    return onnx.TensorProto.FLOAT16 in types


def _simplify_around_weights(
    model: onnx.ModelProto, flags: Sequence[str], mutable: bool
) -> onnx.ModelProto:
    """gopt leaves an initializer alone if it is an input too, so for a while they all are."""
    inputs = {port.name for port in model.graph.input}
    listed = _graphs.copy_model(model)
    listed.graph.input.extend(
        onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in model.graph.initializer
        if tensor.name not in inputs
    )
    result = gopt.simplify(listed, flags=[*flags, "-mutable-initializers"])
    weights = {tensor.name for tensor in model.graph.initializer}
    _graphs.drop_named(result.graph.input, weights - inputs if mutable else weights)
    return result


def _alternate(
    model: onnx.ModelProto, step: Callable[[onnx.ModelProto], onnx.ModelProto], rewriter: _Rewriter
) -> onnx.ModelProto:
    """`model` has been through `step`."""
    for _ in range(_MOST_ROUNDS):
        given = _graphs.copy_model(model)
        rewritten = rewriter(given)
        if rewritten is False:
            return model
        before, model = model, step(rewritten if isinstance(rewritten, onnx.ModelProto) else given)
        if model == before:
            return model
    warn(f"custom_rewriter still changes the model after {_MOST_ROUNDS} rounds")
    return model


def simplify(
    model: Path | onnx.ModelProto,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: _Shapes | None = None,
    test_input_shapes: _Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str = TENSOR_SIZE_THRESHOLD,
    mutable_initializer: bool = False,
    *,
    initializers_as_constants: bool = True,
    inline_functions: bool = False,
    import_custom_schemas: bool = True,
    input_shapes: _Shapes | None = None,
    target_opset_version: int | str | None = None,
    extra_optimizers: Sequence[str] | None = None,
    custom_rewriter: _Rewriter | None = None,
    function_rewrite_rules: Sequence[tuple[onnx.FunctionProto, onnx.FunctionProto]] | None = None,
    check_rtol: float = 1e-4,
    check_atol: float = 1e-5,
    input_fill: str = "random",
    providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
    gemm_fusion_backend: str = "ort_cpu",
    profile: str | None = None,
    ort_profile: str | None = None,
    merge_ort_profile: bool = False,
    output_path: Path | None = None,
    external_data_threshold: str = EXTERNAL_DATA_THRESHOLD,
    certify: bool | None = None,
    check_hazards: bool = False,
    check_gradients: bool = False,
    gradient_precision: str = "fp32",
    range_opt: bool = False,
) -> tuple[onnx.ModelProto, bool]:
    """Returns the simplified model, and whether it agrees with `model` on `check_n` inputs.

    The arguments are onnxsim's. One that gopt cannot honour gives a warning or an error.
    """
    if function_rewrite_rules:
        raise ValueError("gopt cannot apply function_rewrite_rules; `gopt -rules=FILE` loads rules")
    if check_n < 0:
        raise ValueError(f"check_n is {check_n}, and must be 0 or more")
    _check_choice("input_fill", input_fill, _check.FILLS)
    _check_choice("gemm_fusion_backend", gemm_fusion_backend, _GEMM_BACKENDS)
    fold_limit = _bytes("tensor_size_threshold", tensor_size_threshold)
    most_inline = _bytes("external_data_threshold", external_data_threshold)
    skipped = _passes.name_list("skipped_optimizers", skipped_optimizers)
    extra = _passes.name_list("extra_optimizers", extra_optimizers)
    _passes.check_runnable(extra)
    model = _graphs.copy_model(model) if isinstance(model, onnx.ModelProto) else _graphs.load(model)

    devices = {each if isinstance(each, str) else each[0] for each in providers or []}
    no_profile = "`gopt -time-passes` times the passes"
    for argument, is_given, reason in [
        ("skip_shape_inference", skip_shape_inference, "gopt always infers shapes"),
        ("dynamic_input_shape", dynamic_input_shape, "sizes stay dynamic unless overwritten"),
        ("custom_lib", custom_lib, "operators that gopt does not know pass through"),
        ("inline_functions=False", model.functions and not inline_functions, "gopt inlines them"),
        ("tensor_size_threshold under 1KB", fold_limit < _LEAST_FOLD_LIMIT, "1KB is the least"),
        ("extra_optimizers", extra and not perform_optimization, "perform_optimization is off"),
        ("providers", devices - {"CPUExecutionProvider"}, "gopt folds and checks on the CPU"),
        ("profile", profile is not None, no_profile),
        ("ort_profile", ort_profile is not None, no_profile),
        ("merge_ort_profile", merge_ort_profile, no_profile),
        ("certify", certify, "gopt proves nothing; check_n compares results"),
        ("check_hazards", check_hazards, "gopt has no such check"),
        ("check_gradients", check_gradients, "gopt has no such check"),
        ("gradient_precision", gradient_precision != "fp32", "gopt checks no gradients"),
        ("range_opt", range_opt, "gopt assumes no ranges of inputs"),
    ]:
        if is_given:
            warn(f"{argument} has no effect: {reason}")

    if input_shapes is not None:
        warn("input_shapes is deprecated, and stands for overwrite_input_shapes")
        overwrite_input_shapes = test_input_shapes = input_shapes
    # Before version 4, every initializer is listed as an input, and yet is a constant.
    model.ir_version = max(model.ir_version, 4)
    graph = model.graph
    test_shapes = _by_input("test_input_shapes", test_input_shapes, graph)
    _overwrite_shapes(graph, _by_input("overwrite_input_shapes", overwrite_input_shapes, graph))
    for name in _passes.name_list("unused_output", unused_output):
        _check_choice("unused_output", name, [port.name for port in graph.output])
    _graphs.drop_named(graph.output, unused_output or [])
    if not mutable_initializer:
        _graphs.drop_named(graph.input, _graphs.initializer_names(graph))

    disabled = _skipped_rewrites(skipped + ["fuse_bn_into_conv"] * skip_fuse_bn)
    if not perform_optimization:
        disabled, extra = set(_passes.all_rewrites()) - {"fold-constants"}, []
    if skip_constant_folding:
        disabled.add("fold-constants")
    # ONNX Runtime's CPU provider has a fast MatMul for f16, but no such Gemm.
    if gemm_fusion_backend == "ort_cpu" and _has_halves(model):
        disabled |= _passes.rewrites_of(["fuse_matmul_add_bias_into_gemm"])
    flags = _passes.rewrite_flags(disabled, extra)
    flags += [f"-fold-limit={max(fold_limit, _LEAST_FOLD_LIMIT)}"]
    flags += ["-mutable-initializers"] * mutable_initializer
    if target_opset_version == "latest":
        target_opset_version = onnx.defs.onnx_opset_version()
    if target_opset_version is not None:
        flags.append(f"-opset={target_opset_version}")

    def step(model: onnx.ModelProto) -> onnx.ModelProto:
        if initializers_as_constants:
            return gopt.simplify(model, flags=flags)
        return _simplify_around_weights(model, flags, mutable_initializer)

    result = _alternate(step(model), step, custom_rewriter) if custom_rewriter else step(model)
    same = True
    if check_n:
        samples = (
            _check.made_up_inputs(graph, test_shapes, input_fill, check_n)
            if input_data is None
            else iter([input_data])
        )
        same = _check.agree(model, result, samples, check_rtol, check_atol)
    apply_edits(result, extra)
    if output_path is not None:
        _graphs.save(result, output_path, most_inline)
    return result, same
