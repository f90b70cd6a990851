"""Runs a model and its simplified form on the same inputs. Both are compiled at -O0, so that a
wrong rule cannot spoil them alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

import gopt
from gopt._errors import warn
from gopt._graphs import all_nodes, copy_model, fed_inputs
from gopt.backend._prepared import PreparedModel

FILLS = ["random", "ones", "zeros", "arange"]

_RANDOM = ["Bernoulli", "Dropout", "Multinomial", "RandomNormal", "RandomUniform"]


def _sizes(graph: onnx.GraphProto, given: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """A size that is still open is taken for the batch if it is an input's first, and is 1."""
    shapes = {port.name: port.type.tensor_type.shape.dim for port in fed_inputs(graph)}
    known = {dims[0].dim_param: 1 for dims in shapes.values() if dims}
    for name, sizes in given.items():
        known |= {dim.dim_param: size for dim, size in zip(shapes[name], sizes, strict=False)}
    known.pop("", None)
    found = {name: list(sizes) for name, sizes in given.items()}
    for port in fed_inputs(graph):
        if port.name in given:
            continue
        found[port.name] = [
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else known.get(dim.dim_param, -1 if axis else 1)
            for axis, dim in enumerate(shapes[port.name])
        ]
        if -1 in found[port.name] or not port.type.tensor_type.HasField("shape"):
            raise ValueError(
                f"the check needs the shape of input '{port.name}'; give test_input_shapes "
                "(--test-input-shape) or input_data (--input-data-path)"
            )
    return found


def made_up_inputs(
    graph: onnx.GraphProto, shapes: Mapping[str, Sequence[int]], fill: str, count: int
) -> Iterator[dict[str, Any]]:
    """Random floats are in [0, 1). Integers are 0 or 1, which suits both indices and masks."""
    sizes, random = _sizes(graph, shapes), np.random.default_rng(0)

    def make(port: onnx.ValueInfoProto) -> Any:
        shape = sizes[port.name]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        if fill == "arange":
            return np.arange(math.prod(shape)).reshape(shape).astype(dtype)
        if fill != "random":
            return np.full(shape, fill == "ones").astype(dtype)
        values = random.integers(2, size=shape) if dtype.kind in "biu" else random.random(shape)
        return values.astype(dtype)

    return ({port.name: make(port) for port in fed_inputs(graph)} for _ in range(count))


def _seeded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Random operators without a seed get one, so that both models draw the same numbers."""

    def unseeded(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
        return [
            node
            for node in all_nodes(graph)
            if node.op_type.removesuffix("Like") in _RANDOM
            and (node.op_type != "Dropout" or len(node.input) == 3)
            and all(attribute.name != "seed" for attribute in node.attribute)
        ]

    if unseeded(model.graph):
        model = copy_model(model)
    for node in unseeded(model.graph):
        seed = 1 if node.op_type == "Dropout" else 1.0
        node.attribute.append(onnx.helper.make_attribute("seed", seed))
    return model


def _difference(got: Any, wanted: Any, rtol: float, atol: float) -> str | None:
    if isinstance(got, list) and isinstance(wanted, list):
        if len(got) != len(wanted):
            return f"has {len(got)} items, not {len(wanted)}"
        found = (_difference(a, b, rtol, atol) for a, b in zip(got, wanted, strict=True))
        return next(filter(None, found), None)
    got, wanted = np.asarray(got), np.asarray(wanted)
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    if got.dtype.kind in "biuO":
        close = got == wanted
    else:
        close = np.isclose(got.astype("f8"), wanted.astype("f8"), rtol, atol, equal_nan=True)
    if np.all(close):
        return None
    at = np.unravel_index(np.argmin(close), got.shape)
    return (
        f"differs in {got.size - np.count_nonzero(close)} of {got.size} elements; "
        f"at {[int(k) for k in at]} it is {got[at]}, not {wanted[at]}"
    )


def _start(model: onnx.ModelProto) -> gopt.InferenceSession:
    """The engine is of no use later, and so stays out of the cache."""
    return gopt.InferenceSession(gopt.compile(model, optimize=0))


def agree(
    original: onnx.ModelProto,
    result: onnx.ModelProto,
    samples: Iterator[Mapping[str, Any]],
    rtol: float,
    atol: float,
) -> bool:
    """If they do not, a warning says where."""
    try:
        wanted, got = (PreparedModel(_seeded(each), _start) for each in (original, result))
        for sample in samples:
            answers, results = wanted.run(sample), got.run(sample)
            for port in result.graph.output:
                if problem := _difference(results[port.name], answers[port.name], rtol, atol):
                    warn(f"the check fails: output '{port.name}' {problem}")
                    return False
    except gopt.Error as error:
        raise type(error)(f"check_n cannot run the models, and 0 would not: {error}") from None
    return True
