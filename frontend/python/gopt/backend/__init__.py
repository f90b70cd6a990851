"""ONNX's Backend API. The module itself is the backend: `BackendTest(gopt.backend)`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import BackendRep

from gopt import _graphs, _runtime
from gopt._errors import CompileError, Error, InputError
from gopt._providers import CPU, CUDA, Providers
from gopt._session import InferenceSession
from gopt._source import Path
from gopt.backend._prepared import PreparedModel

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_Model: TypeAlias = "onnx.ModelProto | Path | bytes"


def _providers(device: str) -> Providers:
    found = re.fullmatch(r"CPU(?::0)?|CUDA(?::(\d{1,9}))?", device)
    if not found:
        raise Error(f"gopt has no device {device!r}; it has 'CPU', 'CUDA' and 'CUDA:N'")
    if device.startswith("CPU"):
        return [CPU]
    number = int(found[1] or 0)
    _runtime.gpu_target(number)  # a session would only warn that it is not there
    return [(CUDA, {"device_id": number, "use_tf32": 0})]


def supports_device(device: str) -> bool:
    """Whether this machine has "CPU", "CUDA" or "CUDA:N"."""
    try:
        _providers(device)
    except Error:
        return False
    return True


def prepare(model: _Model, device: str = "CPU", **kwargs: Any) -> BackendRep:
    """Compiles the model, as far as that can be done without its inputs. The keywords are those of
    InferenceSession: `sess_options` and `flags`."""
    providers = _providers(device)
    # ONNX's test runner passes on its own tolerances.
    options = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
    return PreparedModel(
        model if isinstance(model, onnx.ModelProto) else _graphs.load(model),
        lambda wrapped: InferenceSession(wrapped, providers=providers, **options),
    )


def is_compatible(model: _Model, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether `prepare` takes the model. What it compiles to find out is cached."""
    if not supports_device(device):
        return False
    try:
        prepare(model, device, **kwargs)
    except CompileError:
        return False
    return True


def run_model(model: _Model, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    return prepare(model, device, **kwargs).run(inputs)


def _port(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list) and value and all(isinstance(x, np.ndarray) for x in value):
        elem_type = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_tensor_sequence_value_info(name, elem_type, None)
    array = np.asarray(value)
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def run_node(
    node: onnx.NodeProto,
    inputs: Sequence[Any] | Mapping[str, Any],
    device: str = "CPU",
    outputs_info: object = None,
    *,
    opset_version: int | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """`inputs` has a value for each input of the node that has a name. gopt infers what
    `outputs_info` would say."""
    if not isinstance(inputs, Mapping):
        names = [name for name in node.input if name]
        if len(inputs) != len(names):
            raise InputError(f"the node takes {names}, not {len(inputs)} inputs")
        inputs = dict(zip(names, inputs, strict=True))
    ports = [_port(name, value) for name, value in inputs.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    opset = opset_version or (1 if node.domain else onnx.defs.onnx_opset_version())
    model = helper.make_model(
        helper.make_graph([node], node.op_type, ports, outputs),
        opset_imports=[helper.make_opsetid(node.domain, opset)],
    )
    # That tells which outputs are sequences or optionals.
    return run_model(onnx.shape_inference.infer_shapes(model), inputs, device, **kwargs)
