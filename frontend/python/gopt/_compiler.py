"""compile and simplify, over libgopt, which is loaded by the first call."""

from __future__ import annotations

import os
import pathlib
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

from gopt import _flags, _fork
from gopt._errors import CompileError, warn
from gopt._flags import Flags
from gopt._source import Model, Path, Source, source_of

if TYPE_CHECKING:
    from onnx import ModelProto

ERROR, WARNING, REMARK = range(3)


@dataclass
class Messages:
    output: str  # what the program would print on standard output
    log: str  # and on standard error, remarks included
    warnings: list[str]

    def deliver(self) -> None:
        for stream, text in (sys.stdout, self.output), (sys.stderr, self.log):
            if text:
                print(text, end="", file=stream)
        for warning in self.warnings:
            warn(warning)


def invoke(source: Source, output: Path, flags: list[str]) -> Messages:
    name = os.path.join(".", source.path) if source.path == "-" else source.path
    return call([f"-o={os.fspath(output)}", *flags, "--", name], source.contents)


def call(words: list[str], contents: bytes | None = None) -> Messages:
    """Runs the compiler, and leaves it to the caller to deliver what it said."""
    arguments = tuple(map(os.fsencode, words))
    with _fork.postponed():
        from gopt import _libgopt

        status, printed, log, diagnostics = _libgopt.compile(arguments, contents)
    texts = [(severity, text.decode(errors="replace")) for severity, text in diagnostics]
    if status:
        first_errors = sorted(texts, key=lambda each: each[0])
        raise CompileError("".join(text for _, text in first_errors).rstrip())
    return Messages(
        printed.decode(errors="replace"),
        log.decode(errors="replace") + "".join(text for kind, text in texts if kind == REMARK),
        [text.rstrip().replace("warning: ", "", 1) for kind, text in texts if kind == WARNING],
    )


@overload
def compile(
    model: Model,
    output: None = None,
    *,
    target: str | Sequence[str] | None = None,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    precision: str | None = None,
    weights: str | None = None,
    calibrate: Path | None = None,
    flags: Flags = (),
) -> bytes: ...
@overload
def compile(
    model: Model,
    output: Path,
    *,
    target: str | Sequence[str] | None = None,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    precision: str | None = None,
    weights: str | None = None,
    calibrate: Path | None = None,
    flags: Flags = (),
) -> pathlib.Path: ...
def compile(
    model: Model,
    output: Path | None = None,
    *,
    target: str | Sequence[str] | None = None,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    precision: str | None = None,
    weights: str | None = None,
    calibrate: Path | None = None,
    flags: Flags = (),
) -> bytes | pathlib.Path:
    """Compiles a model to the file `output` and returns its path, or else an engine's bytes.

    The keywords are gopt's -target, -O, -dim, -shape, -precision, -weights and -calibrate. `flags`
    takes any others, such as `["-verify"]`. InferenceSession opens either result.
    """
    if not (target is None or isinstance(target, str)):
        target = ",".join(target)
    words = _flags.of_keywords(
        optimize,
        dims,
        shapes,
        target=target,
        precision=precision,
        weights=weights,
        calibrate=calibrate,
    )
    words += _flags.normalize(flags)
    if output is not None:
        invoke(source_of(model), output, words).deliver()
        return pathlib.Path(output)
    with tempfile.TemporaryDirectory(prefix="gopt-") as folder:
        engine = pathlib.Path(folder, "model.gopt")
        invoke(source_of(model), engine, words).deliver()
        return engine.read_bytes()


@overload
def simplify(
    model: Model,
    output: None = None,
    *,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    opset: int | None = None,
    flags: Flags = (),
) -> ModelProto: ...
@overload
def simplify(
    model: Model,
    output: Path,
    *,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    opset: int | None = None,
    flags: Flags = (),
) -> pathlib.Path: ...
def simplify(
    model: Model,
    output: Path | None = None,
    *,
    optimize: int | str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    opset: int | None = None,
    flags: Flags = (),
) -> ModelProto | pathlib.Path:
    """Simplifies a model to the .onnx file `output` and returns its path, or else a new ModelProto.

    The keywords are gopt's -O, -dim, -shape and -opset. `flags` takes any others, such as
    `["-external-data"]`.
    """
    words = _flags.of_keywords(optimize, dims, shapes, opset=opset) + _flags.normalize(flags)
    if output is not None:
        write_simplified(source_of(model), output, words)
        return pathlib.Path(output)
    import onnx

    with tempfile.TemporaryDirectory(prefix="gopt-") as folder:
        path = os.path.join(folder, "model.onnx")
        write_simplified(source_of(model), path, words)
        return onnx.load(path)


def write_simplified(source: Source, output: Path, flags: list[str]) -> None:
    if not os.fspath(output).endswith(".onnx"):
        raise ValueError(f"a simplified model goes to an .onnx file, not to {os.fspath(output)!r}")
    messages = invoke(source, output, flags)
    if not _flags.values(flags, "report"):
        messages.output = ""  # the table of operators before and after
    messages.deliver()
