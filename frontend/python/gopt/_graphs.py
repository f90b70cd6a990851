"""Reads, writes and walks ONNX's messages."""

from __future__ import annotations

import os
import pathlib
import tempfile
from collections.abc import Container, Iterator, MutableSequence
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper as external

from gopt._source import Path

# Of weights. A message can have 2 GB, and the graph needs some of that.
MOST_INLINE_BYTES = 15 << 27
LEAST_EXTERNAL_BYTES = 1024  # of a tensor, as in onnx


def load(source: Path | bytes, load_external_data: bool = True) -> onnx.ModelProto:
    try:
        if isinstance(source, bytes):
            return onnx.load_from_string(source)
        model = onnx.load(source, load_external_data=False)
    except DecodeError as error:
        name = "the data" if isinstance(source, bytes) else source
        raise ValueError(f"{name} is not an ONNX model: {error}") from None
    if load_external_data:
        _load_linked_data(model, pathlib.Path(source))
        onnx.load_external_data_for_model(model, os.path.dirname(os.path.abspath(source)))
    return model


def _load_linked_data(model: onnx.ModelProto, path: pathlib.Path) -> None:
    """onnx follows no links, but in Hugging Face's cache a model and its data are links into one
    folder."""
    if not path.is_symlink():
        return
    folder = path.resolve().parent
    for tensor in filter(external.uses_external_data, all_tensors(model.graph)):
        location = next((e for e in tensor.external_data if e.key == "location"), None)
        if location and (data := (path.parent / location.value).resolve()).parent == folder:
            location.value = data.name
            external.load_external_data_for_tensor(tensor, str(folder))
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")


def save(model: onnx.ModelProto, path: Path, most_inline: int = MOST_INLINE_BYTES) -> None:
    """Weights of more bytes than that go to PATH.data. The files that it replaces, which may be
    the model's source, stay until both are written."""
    size = sum(len(tensor.raw_data) for tensor in all_tensors(model.graph))
    if size <= min(most_inline, MOST_INLINE_BYTES):
        onnx.save(model, path)
        return
    path, model = pathlib.Path(path), copy_model(model)
    # save_as_external_data would refuse the name if the working folder had such a file.
    for tensor in all_tensors(model.graph):
        if len(tensor.raw_data) >= LEAST_EXTERNAL_BYTES:
            external.set_external_data(tensor, f"{path.name}.data")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        onnx.save(model, os.path.join(folder, path.name))
        for written in sorted(pathlib.Path(folder).iterdir(), reverse=True):
            written.replace(path.with_name(written.name))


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


def all_tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    for inner in all_graphs(graph):
        yield from inner.initializer
        yield from (a.t for node in inner.node for a in node.attribute if a.HasField("t"))


def initializer_names(graph: onnx.GraphProto) -> set[str]:
    dense = {tensor.name for tensor in graph.initializer}
    return dense | {sparse.values.name for sparse in graph.sparse_initializer}


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Those that no initializer gives a value."""
    given = initializer_names(graph)
    return [port for port in graph.input if port.name not in given]


def copy_model(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def drop_named(entries: MutableSequence[Any], names: Container[str]) -> None:
    for index in reversed(range(len(entries))):
        if entries[index].name in names:
            del entries[index]
