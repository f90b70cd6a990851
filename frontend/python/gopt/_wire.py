"""The little that a session reads from a model itself, since a cached one loads neither the
compiler nor onnx. Numbers are those of fields in onnx.proto. Bad bytes raise ValueError."""

from collections.abc import Iterator
from dataclasses import dataclass

VARINT, DELIMITED = 0, 2
FIXED_WIDTHS = {1: 8, 5: 4}
SHORT_MESSAGE = 1024  # bytes that are quicker to search than to walk

# The ways from each kind of message towards the tensors in it.
TOWARDS_TENSORS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "external"},
}


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in zip(range(0, 70, 7), data[at : at + 10], strict=False):
        value |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return value, at
    raise ValueError("it is not an ONNX model")


def write_varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + write_varint(value >> 7)


def fields(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Yields the number and the bytes of each field's value."""
    at = 0
    while at < len(data):
        tag, start = (data[at], at + 1) if data[at] < 128 else read_varint(data, at)
        if tag & 7 == DELIMITED:
            length, start = read_varint(data, start)
            at = start + length
        elif tag & 7 == VARINT:
            at = read_varint(data, start)[1]
        else:
            at = start + FIXED_WIDTHS.get(tag & 7, len(data))
        if at > len(data):
            raise ValueError("it is not an ONNX model")
        yield tag >> 3, data[start:at]


def find(data: memoryview, number: int, *rest: int) -> list[memoryview]:
    """All values at the end of a path of fields."""
    found = [value for own, value in fields(data) if own == number]
    return [inner for value in found for inner in find(value, *rest)] if rest else found


def text(data: memoryview, number: int) -> str:
    return next((str(value, "utf-8", "replace") for value in reversed(find(data, number))), "")


def data_files(model: memoryview) -> list[str]:
    """The locations of its external data."""
    if not find(model, 7):
        raise ValueError("it is not an ONNX model")
    locations = set()
    pending = [("model", model)]
    while pending:
        kind, message = pending.pop()
        if kind != "external":
            ways = TOWARDS_TENSORS[kind]
            pending += [
                (ways[number], value)
                for number, value in fields(message)
                if number in ways and (len(value) > SHORT_MESSAGE or b"location" in bytes(value))
            ]
        elif text(message, 1) == "location":
            locations.add(text(message, 2))
    return sorted(locations)


@dataclass
class Axis:
    size: int | str | None
    denotation: str


@dataclass
class Input:
    name: str
    element: int
    axes: list[Axis]
    has_initializer: bool


def read_axis(dimension: memoryview) -> Axis:
    sizes = [read_varint(value, 0)[0] for value in find(dimension, 1)]
    size = sizes[-1] if sizes and sizes[-1] < 1 << 63 else text(dimension, 2) or None
    return Axis(size, text(dimension, 3))


def number(data: memoryview, *path: int) -> int:
    return next((read_varint(value, 0)[0] for value in reversed(find(data, *path))), 0)


def inputs(model: memoryview) -> list[Input]:
    """Those that can be fed. Before version 4 of the format, none that has an initializer can."""
    graph = [field for each in find(model, 7) for field in fields(each)]
    tensors = [value for own, value in graph if own == 5]
    tensors += [values for own, value in graph if own == 15 for values in find(value, 1)]
    initializers = {text(tensor, 8) for tensor in tensors}
    found = []
    for info in (value for own, value in graph if own == 11):
        name, axes = text(info, 1), [read_axis(each) for each in find(info, 2, 1, 2, 1)]
        found.append(Input(name, number(info, 2, 1, 1), axes, name in initializers))
    return [given for given in found if not given.has_initializer or number(model, 1) >= 4]
