# RUN: %{emulator} %python %s %t
"""-precision=f16 and bf16, for a CPU, a GPU and a file, and the layers that f16 cannot hold."""

import numpy as np
import onnx
from narrowing import Model, gopt, noise, weights
from numerics import Case

plain = Model(
    Case(
        """(float[1, 8, 6, 6] x) => (float[1, 64] y) {
           conv = Conv(x, w0)
           relu = Relu(conv)
           flat = Flatten(relu)
           dense = MatMul(flat, w1)
           y = Exp(dense) }""",
        {"w0": weights(16, 8, 3, 3), "w1": weights(256, 64)},
    ),
    lambda: noise(1, 8, 6, 6),
)


def types_of(model):
    """Of each node's result."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(model.output)).graph
    known = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    known |= {value.name: value.type.tensor_type.elem_type for value in graph.output}
    return {node.name: onnx.TensorProto.DataType.Name(known[node.output[0]]) for node in graph.node}


plain.narrow("a.onnx", "-precision=f16", calibrates=False)
assert 1e-5 < plain.error() < 2e-3 and plain.run()[0].dtype == "f4"
assert plain.output.stat().st_size < 0.55 * plain.path.stat().st_size
types = types_of(plain)
assert [types[name] for name in ("conv", "relu", "dense", "y")] == ["FLOAT16"] * 3 + ["FLOAT"]
assert sum(node.op_type == "Cast" for node in plain.written()[0].values()) == 2

types = types_of(plain.narrow("a.onnx", "-precision=f16", "-keep-precision=^con", calibrates=False))
assert [types[name] for name in ("conv", "relu", "dense")] == ["FLOAT", "FLOAT", "FLOAT16"]

# Conv has bfloat16 from opset 22 on.
assert types_of(plain.narrow("a.onnx", "-precision=bf16"))["conv"] == "BFLOAT16"
onnx.checker.check_model(plain.output, full_check=True)
assert 1e-3 < plain.errors["y"] < 2e-2
plain.narrow("a.onnx", "-precision=bf16", "-opset=18")
assert plain.layers == {"conv": "f32", "dense": "bf16"} and "opset 18" in plain.notes["conv"]

for name, least in ("f16", 1e-5), ("bf16", 1e-4):
    plain.narrow("a.gopt", f"-precision={name}", calibrates=False)
    assert least < plain.error() < 100 * least
    assert f"{name}[" in gopt(plain.path, f"-precision={name}", "-emit=loop").stdout

# The middle layer's input is far beyond 65504, though all weights fit.
overflowing = Model(
    Case(
        """(float[8, 32] x) => (float[8, 32] y) {
           first = MatMul(x, w0)
           square = Mul(first, first)
           huge = MatMul(square, w1)
           root = Abs(huge)
           small = Sqrt(root)
           y = MatMul(small, w2) }""",
        {"w0": weights(32, 32, gain=600), "w1": np.abs(weights(32, 32)), "w2": weights(32, 32)},
    ),
    lambda: noise(8, 32),
)
for name, *flags in ["a.onnx"], ["a.gopt"], ["a.gopt", "-target=sm_80"]:
    overflowing.narrow(name, "-precision=f16", "-max-error=0.005", *flags)
    assert overflowing.layers == {"first": "f16", "huge": "f32", "y": "f16"}
    assert "f16 overflows" in overflowing.notes["huge"]
    assert overflowing.error() < 0.005

gpu = ["a.gopt", "-precision=f16", "-target=sm_80"]
assert not np.isfinite(overflowing.narrow(*gpu, calibrates=False).run()[0]).all()
assert overflowing.narrow(*gpu, "-keep-precision=huge", calibrates=False).error() < 0.005
assert overflowing.narrow(*gpu, "-keep-precision=.", calibrates=False).error() < 1e-5
assert "no layer is narrowed" in overflowing.said

# A GPU stores a product's input narrow, so residual sums are rounded too, and that is measured.
steps = "".join(f"m{k} = MatMul(t{k}, w) t{k + 1} = Add(m{k}, t{k}) " for k in range(4))
residual = Model(
    Case(
        f"(float[16, 32] x) => (float[16, 32] t4) {{ t0 = Tanh(x) {steps}}}",
        {"w": weights(32, 32, gain=0.1)},
    ),
    lambda: noise(16, 32),
)
assert 0.8 < residual.narrow(*gpu).error() / residual.errors["t4"] < 1.25

# What the model itself computes in float32, from float16, stays so.
mixed = Model(
    Case(
        """(float16[8, 32] x) => (float[8, 32] y) {
           wide = Cast<to = 1>(x) soft = Softmax(wide) y = MatMul(soft, w) }""",
        {"w": weights(32, 32)},
    ),
    lambda: noise(8, 32).astype("f2"),
)
assert types_of(mixed.narrow("a.onnx", "-precision=f16"))["soft"] == "FLOAT"

# Weights need no samples to be judged.
heavy = Model(
    Case(
        "(float[8, 32] x) => (float[8, 32] y) { h = MatMul(x, w0) r = Relu(h) y = MatMul(r, w1) }",
        {"w0": weights(32, 32), "w1": weights(32, 32, gain=1e6)},
    ),
    lambda: noise(8, 32),
)
for name in "a.onnx", "a.gopt":
    assert heavy.narrow(name, "-precision=f16", calibrates=False).error() < 2e-3
    assert 'node "y": warning: MatMul stays float32: its constant reaches' in heavy.said
