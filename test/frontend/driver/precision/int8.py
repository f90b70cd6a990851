# RUN: %{emulator} %python %s %t
"""-precision=int8: where the pairs go, what their numbers are, and how near the results stay."""

import numpy as np
from narrowing import Model, noise, weights
from numerics import Case

INT8 = "-precision=int8"


def quantized_from(nodes, name):
    """What the tensor is the dequantized form of, or None."""
    node = nodes.get(name)
    if not node or node.op_type != "DequantizeLinear" or node.input[0] not in nodes:
        return None
    return nodes[node.input[0]].input[0]


def node_named(nodes, name):
    return next(node for node in nodes.values() if node.name == name)


def first_quantizer(model):
    """Its scale and zero point."""
    nodes, arrays = model.written()
    node = next(node for node in nodes.values() if node.op_type == "QuantizeLinear")
    return arrays[node.input[1]], arrays[node.input[2]]


# A residual block, a pool, and a head that is too small to gain. Opset 11 has no scales by channel.
network = Model(
    Case(
        """(float[1, 32, 24, 24] x) => (float[1, 3] y) {
           stem = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w0, b0)
           a = Relu(stem)
           pool = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
           inner = Conv<group = 2>(pool, w1)
           sum = Add(inner, pool)
           last = Conv(sum, w2)
           mean = GlobalAveragePool(last)
           flat = Flatten(mean)
           y = Gemm<transB = 1>(flat, w3) }""",
        {
            "w0": weights(128, 32, 3, 3),
            "b0": (128,),
            "w1": weights(128, 64, 1, 1),
            "w2": weights(64, 128, 1, 1),
            "w3": weights(3, 64),
        },
        opset=11,
    ),
    lambda: noise(1, 32, 24, 24),
)
network.narrow("a.onnx", INT8)
assert network.layers == {"stem": "int8", "inner": "int8", "last": "int8", "y": "f32"}
assert "would not be faster" in network.notes["y"]
assert 1e-4 < network.error() < 0.04
nodes, arrays = network.written()
assert quantized_from(nodes, node_named(nodes, "pool").input[0])
assert all(quantized_from(nodes, name) for name in node_named(nodes, "sum").input)
assert node_named(nodes, "y").input[1] in arrays
integers, scales, _ = (arrays[name] for name in nodes[node_named(nodes, "stem").input[1]].input)
assert scales.shape == (128,) and (np.abs(integers).max((1, 2, 3)) == 64).all()
assert first_quantizer(network)[1].dtype == "u1"

network.narrow("gpu.onnx", INT8, "-target=sm_80")
zero = first_quantizer(network)[1]
assert zero.dtype == "i1" and zero == 0
assert max(np.abs(a).max() for a in network.written()[1].values() if a.ndim == 4) == 127

for flags in [], ["-target=sm_80", "-fno-fallback"]:
    network.narrow("a.gopt", INT8, *flags)
    assert network.layers["stem"] == "int8"
    assert 0.3 < network.error() / network.errors["y"] < 3 and network.errors["y"] < 0.04

# Channels of unlike sizes are scaled. Still, the pool and the residual sum read bytes, so that no
# image is stored in float. The depthwise Conv gains nothing alone, but follows its neighbours.
gains = np.where(np.arange(128) % 16 == 0, 50, 1).astype("f4").reshape(-1, 1, 1)
block = Model(
    Case(
        """(float[1, 64, 16, 16] x) => (float[1, 64, 8, 8] y) {
           stem = Conv(x, w0)
           pool = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(stem)
           wider = Conv(pool, w1)
           depthwise = Conv<group = 128, pads = [1, 1, 1, 1]>(wider, w2)
           narrower = Conv(depthwise, w3)
           sum = Add(narrower, pool)
           last = Conv(sum, w4)
           y = Conv<group = 64, pads = [1, 1, 1, 1]>(last, w5) }""",
        {
            "w0": weights(128, 64, 1, 1) * gains[:, None],
            "w1": weights(128, 128, 1, 1) / gains,
            "w2": weights(128, 1, 3, 3),
            "w3": weights(128, 128, 1, 1),
            "w4": weights(64, 128, 1, 1) / gains,
            "w5": weights(64, 1, 3, 3),
        },
    ),
    lambda: noise(1, 64, 16, 16),
)
assert block.narrow("a.gopt", INT8, "-report").error() < 0.06
assert block.layers["depthwise"] == "int8" and block.layers["y"] == "f32"
assert "8[1, 128," in block.printed and "f32[1, 128," not in block.printed, block.printed

# A few channels are far from 0, or far larger than the rest, and have small weights.
size = np.where(np.arange(128) % 32 == 0, 200, 1).astype("f4")
offset = np.roll(size - 1, 1)
outliers = Model(
    Case(
        "(float[N, 128] x) => (float[N, 96] y) { product = MatMul(x, w) y = Add(product, b) }",
        {"w": weights(128, 96) / (size + offset)[:, None], "b": (96,)},
    ),
    lambda: noise(100, 128) * size + offset,
)
for name in "a.gopt", "a.onnx":
    assert outliers.narrow(name, INT8).error() < 0.04 and " int8 " in outliers.printed

# Inputs that are far from 0 magnify the weights' rounding, unless the bias is corrected. There are
# too few rows here to treat channels apart.
biased = Model(
    Case("(float[24, 256] x) => (float[24, 64] y) { y = MatMul(x, w) }", {"w": weights(256, 64)}),
    lambda: noise(24, 256) / 10 + 1,
)
assert biased.narrow("a.onnx", INT8).error() < 0.005 and biased.layers["y"] == "int8"


def with_one_spike():
    x = noise(30, 512)
    x[0, 0] = 40
    return x


spiked = Model(
    Case("(float[30, 512] x) => (float[30, 64] y) { y = MatMul(x, w) }", {"w": weights(512, 64)}),
    with_one_spike,
)
for method, least, most in [
    ("minmax", 40, 46),
    ("percentile:100", 40, 46),
    ("percentile:99", 4.5, 4.8),
    ("entropy", 6, 14),
]:
    scale, _ = first_quantizer(spiked.narrow("a.onnx", INT8, f"-ranges={method}"))
    assert least < scale * 255 < most, (method, scale * 255)
