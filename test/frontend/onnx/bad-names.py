# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Strings that are not UTF-8 are read, but a strict decoder would refuse a file that has them."""

import subprocess
from pathlib import Path

import onnx
from onnx_cases import parse


def export(model):
    """With each `Q` made the byte 0xff, which ONNX's own writer cannot do."""
    Path("m.onnx").write_bytes(model.SerializeToString().replace(b"Q", b"\xff"))
    return subprocess.run(["gopt", "m.onnx", "-O0", "-o", "s.onnx"], capture_output=True)


model = parse("(float[NQ] xQ) => (float[NQ] yQ) { tQ = Neg(xQ) u = Abs(tQ) yQ = Exp(u) }")
first, second, third = model.graph.node
first.name, second.name, third.name, model.doc_string = "aQ", "a\\xff", "é\0", "docQ"
second.output[0] = third.input[0] = "t\\xff"
assert export(model).returncode == 0
written = onnx.load("s.onnx")
onnx.checker.check_model(written, full_check=True)
assert b"\xff" not in Path("s.onnx").read_bytes() and written.doc_string == "doc\\xff"
assert [(node.name, *node.input, *node.output) for node in written.graph.node] == [
    ("a\\xff", "x\\xff", "t\\xff"),
    ("a\\xff_1", "t\\xff", "t\\xff_1"),
    ("é\0", "t\\xff_1", "y\\xff"),
]
assert written.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "N\\xff"

model = parse("(float[2] xQ, float[2] b) => (float[2] y) { y = Add(xQ, b) }")
model.graph.input[1].name = model.graph.node[0].input[1] = "x\\xff"
assert b"each input needs a name of its own" in export(model).stderr
