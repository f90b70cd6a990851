"""An engine takes and gives only tensors of known ranks. These functions wrap a graph in nodes that
build its sequences and optionals from such tensors, and that pack those it gives into tensors."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, TypeProto, helper, numpy_helper

from gopt._errors import InputError

# The name and the rank of each tensor in an input.
Ranks = tuple[tuple[str, int], ...]

# Keeps the names that are made here apart from the model's.
_PREFIX = "gopt.backend/"


def _constant(name: str, elem_type: int, values: list[int]) -> onnx.NodeProto:
    array = np.array(values, helper.tensor_dtype_to_np_dtype(elem_type))
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))


def item_type(port: onnx.ValueInfoProto) -> TypeProto.Tensor:
    """That of the tensors in it. It is blank for a map, or a sequence of sequences."""
    kind = port.type.optional_type.elem_type if _is_optional(port) else port.type
    return (kind.sequence_type.elem_type if _holds_sequence(port) else kind).tensor_type


def _is_optional(port: onnx.ValueInfoProto) -> bool:
    return bool(port.type.HasField("optional_type"))


def _holds_sequence(port: onnx.ValueInfoProto) -> bool:
    kinds = port.type, port.type.optional_type.elem_type
    return any(kind.HasField("sequence_type") for kind in kinds)


def _is_container(port: onnx.ValueInfoProto) -> bool:
    return not port.type.HasField("tensor_type") and bool(item_type(port).elem_type)


def items_of(port: onnx.ValueInfoProto, value: Any) -> dict[str, Any] | None:
    """The tensors in an input, by their names in the wrapped graph, or None if it is absent."""
    if value is None and _is_optional(port):
        return None
    if not _is_container(port):
        return {port.name: value}
    if not _holds_sequence(port):
        value = [value]
    elif not isinstance(value, list | tuple):
        raise InputError(f"input {port.name!r} is a sequence, and must be given as a list")
    return {f"{_PREFIX}{port.name}/{k}": item for k, item in enumerate(value)}


def ranks_of(port: onnx.ValueInfoProto, items: Mapping[str, Any]) -> Ranks:
    """A declared rank counts, and the engine then refuses any other."""
    declared = item_type(port)
    return tuple(
        (name, len(declared.shape.dim) if declared.HasField("shape") else np.ndim(item))
        for name, item in items.items()
    )


def guess_ranks(port: onnx.ValueInfoProto) -> Ranks:
    """One item, with one axis unless the model says otherwise."""
    return ranks_of(port, items_of(port, [[0]] if _holds_sequence(port) else [0]) or {})


def open_input(
    port: onnx.ValueInfoProto, ranks: dict[str, int] | None
) -> tuple[list[onnx.ValueInfoProto], list[onnx.NodeProto]]:
    """The inputs that stand for `port` if it holds tensors of these ranks, and the nodes that
    build it from them."""
    item = item_type(port)
    if ranks is None:
        absent = helper.make_node(
            "Optional", [], [port.name], type=port.type.optional_type.elem_type
        )
        return [], [absent]
    if not _is_container(port) and (item.HasField("shape") or not item.elem_type):
        return [port], []
    # Items need not agree in a size that has a name, so names are dropped.
    declared = [d.dim_value if d.HasField("dim_value") else None for d in item.shape.dim]
    inputs = [
        helper.make_tensor_value_info(
            name, item.elem_type, declared if item.HasField("shape") else [None] * rank
        )
        for name, rank in ranks.items()
    ]
    nodes, names = [], list(ranks)
    if _holds_sequence(port):
        names = [f"{_PREFIX}{port.name}/items" if _is_optional(port) else port.name]
        nodes.append(
            helper.make_node("SequenceConstruct", list(ranks), names)
            if ranks
            else helper.make_node("SequenceEmpty", [], names, dtype=item.elem_type)
        )
    if _is_optional(port):
        nodes.append(helper.make_node("Optional", names, [port.name]))
    return inputs, nodes


def _graph(nodes: list[onnx.NodeProto], inputs: list[str], outputs: list[str]) -> onnx.GraphProto:
    ports = [[onnx.ValueInfoProto(name=name) for name in names] for names in (inputs, outputs)]
    return helper.make_graph(nodes, outputs[0], ports[0], ports[1])


def pack_output(
    port: onnx.ValueInfoProto,
) -> tuple[list[onnx.ValueInfoProto], list[onnx.NodeProto]]:
    """The outputs that stand for a container, and the nodes that compute them: whether an optional
    is present; the rank and the sizes of each item; and all the elements."""
    if not _is_container(port):
        return [port], []
    elem_type = item_type(port).elem_type
    node, at = helper.make_node, f"{_PREFIX}{port.name}/packed/"
    outputs, nodes, items = [], [], port.name
    if _is_optional(port):
        items = at + "items"
        get = [node("OptionalGetElement", [port.name], [at + "held"])]
        if not _holds_sequence(port):
            get.append(node("SequenceConstruct", [at + "held"], [at + "one"]))
        empty = node("SequenceEmpty", [], [at + "none"], dtype=elem_type)
        outputs.append(at + "present")
        nodes += [
            node("OptionalHasElement", [port.name], [at + "present"]),
            node(
                "If",
                [at + "present"],
                [items],
                then_branch=_graph(get, [], list(get[-1].output)),
                else_branch=_graph([empty], [], [at + "none"]),
            ),
        ]
    flatten = [
        node("Shape", [at + "item"], [at + "shape"]),
        node("Shape", [at + "shape"], [at + "rank"]),
        node("Concat", [at + "rank", at + "shape"], [at + "header"], axis=0),
        _constant(at + "rest", TensorProto.INT64, [-1]),
        node("Reshape", [at + "item", at + "rest"], [at + "flat"]),
    ]
    body = _graph(flatten, [at + "item"], [at + "header", at + "flat"])
    nodes.append(node("SequenceMap", [items], [at + "headers", at + "flats"], body=body))
    for parts, part_type in [(at + "headers", TensorProto.INT64), (at + "flats", elem_type)]:
        # An empty sequence cannot be joined, so each gets one more part, which has no elements.
        outputs.append(parts + "/joined")
        nodes += [
            _constant(parts + "/end", part_type, []),
            node("SequenceInsert", [parts, parts + "/end"], [parts + "/all"]),
            node("ConcatFromSequence", [parts + "/all"], [parts + "/joined"], axis=0),
        ]
    return [onnx.ValueInfoProto(name=name) for name in outputs], nodes


def unpack_output(port: onnx.ValueInfoProto, results: Iterator[Any]) -> Any:
    """Takes from `results` what the wrapped graph gives for `port`."""
    if not _is_container(port):
        return next(results)
    present = not _is_optional(port) or next(results)
    headers, elements = iter(next(results).tolist()), next(results)
    items, start = [], 0
    for rank in headers:
        shape = [next(headers) for _ in range(rank)]
        items.append(elements[start : start + math.prod(shape)].reshape(shape))
        start += items[-1].size
    if not present:
        return None
    return items if _holds_sequence(port) else items[0]
