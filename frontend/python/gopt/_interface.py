"""What a session tells of its model: inputs, outputs and metadata, as ONNX Runtime gives them."""

import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gopt import _runtime, _wire
from gopt._errors import Error

ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}


@dataclass(frozen=True, repr=False, eq=False)
class NodeArg:
    name: str
    type: str  # such as "tensor(float)"
    _sizes: list[int | str | None]

    @property
    def shape(self) -> list[int | str | None]:
        """A new list of numbers, names of dynamic sizes, and None for those without a name."""
        return list(self._sizes)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self._sizes})"


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


class Section:
    """Reads the values of docs/format.md. An engine that lacks the section has empty ones."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def number(self) -> int:
        if not self.data:
            return 0
        if self.at + 8 > len(self.data):
            raise Error("the engine's metadata is malformed; compile the model again")
        self.at += 8
        return int(struct.unpack_from("<q", self.data, self.at - 8)[0])

    def string(self) -> str:
        length = max(self.number(), 1)
        self.at += length
        return self.data[self.at - length : self.at - 1].decode(errors="replace")

    def items(self) -> range:
        return range(self.number())

    def size(self) -> int | str | None:
        name, size = self.string(), self.number()
        return size if size >= 0 else name or None


def type_name(element: str) -> str:
    """From NumPy's name to ONNX Runtime's."""
    return f"tensor({ONNX_NAMES.get(element, element.replace('_', ''))})"


def numpy_type(element: str) -> np.dtype[Any]:
    try:
        if element not in np.sctypeDict:
            import ml_dtypes  # noqa: F401  (which teaches NumPy the name)
        return np.dtype(element)
    except (ImportError, TypeError) as error:
        raise Error(f"NumPy has no {element}; install or update the package ml_dtypes") from error


def initializer_arg(given: _wire.Input) -> NodeArg:
    element = _runtime.type_name(given.element) or "undefined"
    return NodeArg(given.name, type_name(element), [axis.size for axis in given.axes])


def describe(engine: _runtime.Engine) -> tuple[list[NodeArg], list[NodeArg], ModelMetadata]:
    """An output's size is a number if gopt knows it, or else as declared, or else an input's."""
    section = Section(engine.metadata())
    producer, graph, domain, about, about_graph = (section.string() for _ in range(5))
    metadata = ModelMetadata(producer, graph, domain, about, about_graph, section.number())
    metadata.custom_metadata_map = {section.string(): section.string() for _ in section.items()}
    invented = {section.string() for _ in section.items()}
    declared = {
        section.string(): [section.size() for _ in section.items()] for _ in section.items()
    }

    inputs = [
        NodeArg(name, type_name(element), [None if size in invented else size for size in shape])
        for name, element, shape, _ in engine.inputs()
    ]
    symbols = {size for given in inputs for size in given.shape}
    outputs = []
    for name, element, shape, _ in engine.outputs():
        sizes = [size if isinstance(size, int) or size in symbols else None for size in shape]
        if len(declared.get(name, ())) == len(shape):
            for axis, size in enumerate(declared.get(name, ())):
                if size is not None and isinstance(shape[axis], str):
                    sizes[axis] = size
        outputs.append(NodeArg(name, type_name(element), sizes))
    return inputs, outputs, metadata
