# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""W + s * (B A) becomes one weight, though the product is far larger than its factors."""

import subprocess

import numpy as np
import onnx
from onnx import numpy_helper, parser
from onnx.reference import ReferenceEvaluator

random = np.random.default_rng(0)
SHAPES = {"w": (200, 160), "a": (4, 160), "b": (200, 4), "s": (), "v": (160, 200), "row": (160,)}
SHAPES["several"] = (4, 1, 1)
WEIGHTS = {name: random.standard_normal(shape).astype("f4") for name, shape in SHAPES.items()}
X = random.standard_normal((3, 200)).astype("f4")


def products(body, *flags):
    """How many are left in an engine, and in a file. Both must give the model's results."""
    model = parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]>'
        f"g (float[3, 200] x) => (float[3, 160] y) {{ p = MatMul(b, a) {body} }}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in WEIGHTS.items())
    onnx.save(model, "m.onnx")
    np.save("x.npy", X)
    for output in "m.gopt", "m.gir", "small.onnx":
        level = ["-emit=graph"] * (output == "m.gir")
        subprocess.run(["gopt", "m.onnx", "-o", output, *level, *flags], check=True)
    subprocess.run(["gopt-run", "m.gopt", "-input=x=x.npy", "-output-dir=."], check=True)
    small = onnx.load("small.onnx")
    [expected] = ReferenceEvaluator(model).run(None, {"x": X})
    for got in np.load("output_0.npy"), *ReferenceEvaluator(small).run(None, {"x": X}):
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())
    with open("m.gir") as graph:
        in_engine = graph.read().count("graph.MatMul")
    return in_engine, sum(node.op_type in ("MatMul", "Gemm") for node in small.graph.node)


scaled = "q = Mul(p, s) m = Add(w, q) y = MatMul(x, m)"
assert products(scaled, "-disable=scale_into_weights") == (1, 1)
plain = "m = Add(w, p) y = MatMul(x, m)"
assert products(plain, "-Os") == (1, 1)
assert products("t = Transpose(p) m = Sub(v, t) u = Transpose(m) y = MatMul(x, u)") == (1, 1)

# No weight of its size goes away, so storing the product would cost room.
assert products("m = Add(row, p) y = MatMul(x, m)") == (2, 2)
# Nor does one that is read elsewhere. An engine spends that room, unless it is to be small.
tied = "f = MatMul(x, m) r = Relu(x) g = MatMul(r, w) y = Mul(f, g)"
assert products(f"m = Add(w, p) {tied}") == (2, 3)
assert products(f"m = Add(w, p) {tied}", "-Os") == (3, 3)
# The rule that moves a factor into a product keeps to -fold-limit too.
assert products(f"q = Mul(p, s) m = Add(w, q) {tied}") == (2, 3)
# The sum would be larger than the weight.
spread = "q = Mul(p, several) m = Add(w, q) f = MatMul(x, m) y = ReduceMax<keepdims = 0>(f, first)"
assert products("first = Constant<value_ints = [0]>() " + spread) == (2, 2)
