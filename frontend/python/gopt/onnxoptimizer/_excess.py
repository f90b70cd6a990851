"""Finds what gopt has removed beyond the passes that were asked for. Some things it does to every
model, and some of its rules do the work of several passes."""

from collections import Counter
from collections.abc import Collection

import onnx

from gopt._graphs import all_graphs, all_nodes, subgraphs
from gopt._passes import PASSES


def _reads(node: onnx.NodeProto) -> set[str]:
    inner = [graph for subgraph in subgraphs(node) for graph in all_graphs(subgraph)]
    names = {name for graph in inner for each in graph.node for name in each.input}
    return names | {port.name for graph in inner for port in graph.output} | set(node.input)


def _live_operators(graph: onnx.GraphProto) -> Counter[str]:
    needed = {port.name for port in graph.output}
    counts: Counter[str] = Counter()
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            needed |= _reads(node) - {""}
            counts += sum(map(_live_operators, subgraphs(node)), Counter([node.op_type]))
    return counts


def unused_initializers(graph: onnx.GraphProto) -> set[str]:
    read = {port.name for port in graph.output}.union(*map(_reads, graph.node))
    return {tensor.name for tensor in graph.initializer} - read


def _duplicates(graph: onnx.GraphProto) -> int:
    inline = [tensor for tensor in graph.initializer if not tensor.external_data]
    arrays = map(onnx.numpy_helper.to_array, inline)
    return len(inline) - len({(x.dtype, x.shape, hash(x.tobytes())) for x in arrays})


def excess(before: onnx.GraphProto, after: onnx.GraphProto, passes: Collection[str]) -> list[str]:
    """Such as ["Shape (2)", "unused initializers (1)"]."""
    left = Counter(node.op_type for node in all_nodes(after))
    had = Counter(node.op_type for node in all_nodes(before))
    if "eliminate_deadend" in passes:
        had = _live_operators(before)
    expected = {op for name in passes if name in PASSES for op in PASSES[name].operators.split()}
    if "eliminate_common_subexpression" in passes:
        expected |= left.keys()
    if "eliminate_if_with_const_cond" in passes:
        branches = [
            g for node in all_nodes(before) if node.op_type == "If" for g in subgraphs(node)
        ]
        expected |= {node.op_type for branch in branches for node in all_nodes(branch)}
    gone = Counter({op: count for op, count in (had - left).items() if op not in expected})
    if "eliminate_unused_initializer" not in passes:
        kept = {tensor.name for tensor in after.initializer}
        gone["unused initializers"] = len(unused_initializers(before) - kept)
    if "eliminate_duplicate_initializer" not in passes:
        gone["duplicate initializers"] = _duplicates(before) - _duplicates(after)
    return [f"{what} ({count})" for what, count in sorted(gone.items()) if count > 0]
