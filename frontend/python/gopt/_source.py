"""A model or an engine, in whichever form the caller has it."""

from __future__ import annotations

import mmap
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from gopt import _wire

if TYPE_CHECKING:
    from onnx import ModelProto

Path: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "Path | bytes | bytearray | memoryview | ModelProto"


@dataclass(frozen=True)
class Source:
    path: str  # with contents, only the place of diagnostics and of external data
    contents: bytes | None

    def view(self) -> memoryview:
        return map_file(self.path) if self.contents is None else memoryview(self.contents)


def map_file(path: str) -> memoryview:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file", path)
    with open(path, "rb") as file:
        return memoryview(
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if status.st_size else b""
        )


def pieces(message: Any) -> Iterator[bytes]:
    """Serializes a message. Protobuf stops at 2 GB, but gopt reads more if the bulk is raw data."""
    from google.protobuf.message import EncodeError
    from google.protobuf.message_factory import GetMessageClass

    try:
        yield message.SerializeToString()
        return
    except (EncodeError, ValueError):
        pass
    for field, value in message.ListFields():
        if field.message_type:
            items = [value] if hasattr(value, "ListFields") else value
            for item in items:
                yield from delimited(field.number, list(pieces(item)))
        elif isinstance(value, bytes):
            yield from delimited(field.number, [value])
        else:
            yield GetMessageClass(message.DESCRIPTOR)(**{field.name: value}).SerializeToString()


def delimited(number: int, parts: list[bytes]) -> list[bytes]:
    tag = _wire.write_varint(number << 3 | _wire.DELIMITED)
    return [tag + _wire.write_varint(sum(map(len, parts))), *parts]


def source_of(model: Model, folder: str = "") -> Source:
    """`folder` has the external data of a model that is in memory."""
    if isinstance(model, str | os.PathLike):
        return Source(os.fspath(model), None)
    if isinstance(model, bytes | bytearray | memoryview):
        contents = bytes(model)
    elif type(model).__name__ == "ModelProto":
        contents = b"".join(pieces(model))
    else:
        raise TypeError(f"expected a path, bytes or a ModelProto, not {type(model).__name__}")
    return Source(os.path.join(folder, "<model>.onnx"), contents)
