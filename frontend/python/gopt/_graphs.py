"""Reads, writes and walks ONNX's messages."""

import os
import pathlib
from collections.abc import Container, Iterator, MutableSequence
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from gopt._source import Path

# Of weights. A message can have 2 GB, and the graph needs some of that.
MOST_INLINE_BYTES = 15 << 27


def load(path: Path, load_external_data: bool = True) -> onnx.ModelProto:
    try:
        return onnx.load(path, load_external_data=load_external_data)
    except DecodeError as error:
        raise ValueError(f"{path} is not an ONNX model: {error}") from None


def save(model: onnx.ModelProto, path: Path, most_inline: int = MOST_INLINE_BYTES) -> None:
    """Weights of more bytes than that go to PATH.data."""
    size = sum(len(tensor.raw_data) for tensor in model.graph.initializer)
    if size <= min(most_inline, MOST_INLINE_BYTES):
        onnx.save(model, path)
        return
    data = pathlib.Path(f"{os.fspath(path)}.data")
    data.unlink(missing_ok=True)  # onnx would append to it
    onnx.save(copy_model(model), path, save_as_external_data=True, location=data.name)


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for inner in all_graphs(graph):
        yield from inner.node


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Those that no initializer gives a value."""
    given = {tensor.name for tensor in graph.initializer}
    given |= {sparse.values.name for sparse in graph.sparse_initializer}
    return [port for port in graph.input if port.name not in given]


def copy_model(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def drop_named(entries: MutableSequence[Any], names: Container[str]) -> None:
    for index in reversed(range(len(entries))):
        if entries[index].name in names:
            del entries[index]
