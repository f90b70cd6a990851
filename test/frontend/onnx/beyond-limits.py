# RUN: %python %s %t
"""A file keeps a valid node that is beyond a limit of gopt's. A malformed one is an error."""

import subprocess
import sys

import onnx
from onnx import parser


def simplify(inputs, node):
    source, written = f"{sys.argv[1]}.in.onnx", f"{sys.argv[1]}.out.onnx"
    model = parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 22, "com.microsoft": 1]>
        g ({inputs}) => (float[] y) {{ i = Identity(x) y = {node} }}"""
    )
    onnx.save(model, source)
    done = subprocess.run(["gopt", source, "-o", written], capture_output=True, text=True)
    return done.stderr, None if done.returncode else onnx.load(written).graph.node


IMAGE = "float[1, 1, 3, 3, 3, 3] x, float[1, 1, 2, 2, 2, 2] w"
for inputs, node, reason in [
    (IMAGE, "Conv(i, w)", "4 axes, but at most 3"),
    (IMAGE, "ConvTranspose(i, w)", "4 axes, but at most 3"),
    (IMAGE, "MaxPool<kernel_shape = [2, 2, 2, 2]>(i)", "4 axes, but at most 3"),
    ("float[2] x, int64[N] pads", "Pad(i, pads)", "must have a fixed length"),
    ("float[1, 2, N] x", "com.microsoft.MultiHeadAttention<num_heads = 1>(i, i, i)", "be fixed"),
]:
    said, nodes = simplify(inputs, node)
    assert "left as it is" in said and reason in said and len(nodes) == 1, (node, said)

for inputs, node, reason in [
    ("float[1, 1, 3, 3] x, float[1, 1, 2, 2, 2, 2] w", "Conv(i, w)", "does not fit"),
    ("float[2] x, int64[2] pads", 'Pad<mode = "not supported">(i, pads)', "`mode` must be"),
]:
    said, nodes = simplify(inputs, node)
    assert reason in said and nodes is None, (node, said)
