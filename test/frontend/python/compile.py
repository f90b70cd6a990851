# RUN: %python %s %t
"""gopt.compile and gopt.simplify."""

import contextlib
import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gopt
import onnx
from google.protobuf.message import EncodeError
from gopt import _source
from harness import factor_of, folder, parse, raises, scaling, warns

model = scaling()
onnx.save(model, "-m.onnx")

# Each form of a model gives the same engine, on any thread.
forms = ["-m.onnx", Path("-m.onnx"), model, bytearray(model.SerializeToString())]
with ThreadPoolExecutor(4) as threads:
    [engine] = set(threads.map(gopt.compile, forms))
assert factor_of(gopt.InferenceSession(engine)) == 2
assert gopt.compile(model, "m.gopt") == Path("m.gopt") and Path("m.gopt").read_bytes() == engine

# Keywords are flags.
keywords = gopt.compile(model, target=["x86-64-v2", "aarch64"], optimize=1, dims={"N": 3})
assert keywords == gopt.compile(model, flags=["-O1", "--dim", "N=3", "-target=x86-64-v2,aarch64"])
assert gopt.InferenceSession(gopt.compile(model, shapes={"x": (5, 512)})).get_inputs()[0].shape == [
    5,
    512,
]
with contextlib.redirect_stdout(io.StringIO()) as printed:
    gopt.compile(model, flags=["-report"])
assert "compile time" in printed.getvalue()

# A failure has the compiler's message, and leaves the old file and no other.
files = sorted(os.listdir())
with raises(gopt.CompileError, "Frobnicate"):
    gopt.compile(parse("g (float[2] x) => (float[2] y) { y = Frobnicate(x) }"), "m.gopt")
with raises(gopt.CompileError, "unknown target 'sm80'.*sm_80"):
    gopt.compile(model, "other.gopt", target="sm80")
with raises(gopt.CompileError, "-dim: x.1. is 512, so it cannot be 3"):
    gopt.compile(model, "other.gopt", dims={"x[1]": 3})
with raises(gopt.CompileError, "missing.onnx.*No such file"):
    gopt.simplify("missing.onnx", "other.onnx")
for garbage in b"", b"\xff" * 9:
    with raises(gopt.CompileError, "ONNX model|truncated"):
        gopt.compile(garbage, "other.gopt")
assert sorted(os.listdir()) == files and Path("m.gopt").read_bytes() == engine
with raises(TypeError, "a path, bytes or a ModelProto, not GraphProto"):
    gopt.compile(model.graph)
with raises(TypeError, "must be a list"):
    gopt.compile(model, flags="-O1")
with raises(ValueError, "-o cannot"):
    gopt.compile(model, flags=["-o", "x.gopt"])
with raises(ValueError, "-help compiles nothing"):
    gopt.compile(model, flags=["--help"])
with raises(ValueError, "null byte"):
    gopt.compile(model, "a\0.gopt")
with raises(ValueError, r"\.onnx file"):
    gopt.simplify(model, "m.gopt")

with warns("opset 99 is newer"):
    gopt.compile(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=99))

# simplify is silent, and leaves its argument alone.
chain = parse("g (float[N] x) => (float[N] y) { a = Identity(x) y = Relu(a) }")
with contextlib.redirect_stdout(io.StringIO()) as printed:
    simple = gopt.simplify(chain, dims={"N": 4}, opset=18)
    assert gopt.simplify(chain.SerializeToString(), "s.onnx", dims={"N": 4}, opset=18) == Path(
        "s.onnx"
    )
    gopt.simplify("s.onnx")
assert not printed.getvalue() and len(chain.graph.node) == 2 and onnx.load("s.onnx") == simple
assert [node.op_type for node in simple.graph.node] == ["Relu"]
assert simple.opset_import[0].version == 18
assert simple.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 4

# External data is beside a path, and in the working folder for a model in memory.
onnx.save(scaling(3), "e.onnx", save_as_external_data=True, location="e.bin")
for external in folder / "e.onnx", onnx.load("e.onnx", load_external_data=False):
    whole = gopt.simplify(external, flags=["-external-data"])
    assert factor_of(gopt.InferenceSession(gopt.compile(whole))) == 3


class Huge:
    """A message that protobuf refuses to write, as it does those of over 2 GB."""

    def __init__(self, message):
        self.message = message

    def SerializeToString(self):
        raise EncodeError

    def ListFields(self):
        inner = {"graph": Huge, "initializer": lambda tensors: [*map(Huge, tensors)]}
        fields = self.message.ListFields()
        return [(field, inner.get(field.name, lambda v: v)(value)) for field, value in fields]

    DESCRIPTOR = property(lambda self: self.message.DESCRIPTOR)


assert b"".join(_source.pieces(Huge(model))) == model.SerializeToString()
