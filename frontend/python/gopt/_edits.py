"""The passes that only change names, an order or a type. gopt keeps all those, so they are done
here."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator

import onnx

from gopt._graphs import all_graphs, all_nodes, fed_inputs


def _value_names(graph: onnx.GraphProto) -> set[str]:
    names = {name for node in all_nodes(graph) for name in node.output}
    for inner in all_graphs(graph):
        names |= {port.name for port in inner.input} | {tensor.name for tensor in inner.initializer}
    return names


def _fresh_names(stem: str, taken: set[str]) -> Iterator[str]:
    return (name for k in itertools.count() if (name := f"{stem}_{k}") not in taken)


def _rename(graph: onnx.GraphProto, new: dict[str, str]) -> None:
    """Changes every use of a name, so one that a subgraph hides stays hidden."""
    for inner in all_graphs(graph):
        for port in [*inner.input, *inner.output, *inner.value_info]:
            port.name = new.get(port.name, port.name)
        for tensor in inner.initializer:
            tensor.name = new.get(tensor.name, tensor.name)
        for sparse in inner.sparse_initializer:
            sparse.values.name = new.get(sparse.values.name, sparse.values.name)
        for node in inner.node:
            node.input[:] = [new.get(name, name) for name in node.input]
            node.output[:] = [new.get(name, name) for name in node.output]


def _adjust_add(model: onnx.ModelProto) -> None:
    constants = {tensor.name for tensor in model.graph.initializer}
    constants |= {node.output[0] for node in all_nodes(model.graph) if node.op_type == "Constant"}
    for node in all_nodes(model.graph):
        # An Add with attributes is from before opset 7, and broadcasts only its second operand.
        if node.op_type == "Add" and not node.domain and not node.attribute:
            node.input.sort(key=lambda name: name in constants)


def _rename_input_output(model: onnx.ModelProto) -> None:
    graph, new = model.graph, {}
    fed = {port.name for port in fed_inputs(graph)}
    for side, ports in [("input", graph.input), ("output", graph.output)]:
        variable = f"OPTIMIZER_RENAME_{side.upper()}_PATTERN"
        pattern = os.environ.get(variable) or f"{side}_%d"
        if "%d" not in pattern:
            raise ValueError(f"{variable} is '{pattern}', which has no %d for the number")
        for k, port in enumerate(ports):
            if side == "output" or port.name in fed:
                new[port.name] = pattern.replace("%d", str(k), 1)
    if len(set(new.values())) < len(new):
        raise ValueError("the patterns of rename_input_output give two values one name")
    names = _value_names(graph)
    in_the_way = sorted((names - new.keys()) & set(new.values()))
    fresh = _fresh_names("value", names | set(new.values()))
    _rename(graph, new | dict(zip(in_the_way, fresh, strict=False)))


def _name_nodes(model: onnx.ModelProto) -> None:
    fresh = _fresh_names("node", {node.name for node in all_nodes(model.graph)})
    for node in all_nodes(model.graph):
        node.name = node.name or next(fresh)


def _narrow_inputs(model: onnx.ModelProto) -> None:
    graph = model.graph
    fresh = _fresh_names("widened", _value_names(graph))
    outputs = {port.name for port in graph.output}
    for port in fed_inputs(graph):
        name, tensor = port.name, port.type.tensor_type
        if tensor.elem_type != onnx.TensorProto.INT64:
            continue
        if name in outputs:
            raise ValueError(f"rewrite_input_dtype cannot change '{name}', which is an output too")
        wide = next(fresh)
        _rename(graph, {name: wide})
        port.name, tensor.elem_type = name, onnx.TensorProto.INT32
        cast = onnx.helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.INT64)
        graph.node.insert(0, cast)


EDITS: dict[str, Callable[[onnx.ModelProto], None]] = {
    "adjust_add": _adjust_add,
    "rename_input_output": _rename_input_output,
    "set_unique_name_for_nodes": _name_nodes,
    "rewrite_input_dtype": _narrow_inputs,
}


def apply_edits(model: onnx.ModelProto, passes: Iterable[str]) -> None:
    for name in passes:
        if name in EDITS:
            EDITS[name](model)
