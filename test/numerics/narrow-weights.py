# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Products and tables whose weights stay narrow, in each spelling, at sizes around a panel's."""

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn, int4, uint4
from numerics import Case, check_all

RNG = np.random.default_rng(3)
RANGES = {int4: (-8, 8), uint4: (0, 16), np.int8: (-128, 128), np.uint8: (0, 256)}
ROWS = [{"M": m} for m in (0, 1, 2, 7, 16, 17, 270)]


def codes(elem, *shape):
    return RNG.integers(*RANGES[elem], shape).astype(elem)


def scales(*shape):
    return RNG.uniform(-1, 1, shape).astype("f4")


def quantized(elem, shape, axis, block, zeros, name="w"):
    """The text of a DequantizeLinear that gives `name`, and its constants."""
    steps = [shape[axis]]
    if block:
        steps = [-(-n // block) if d == axis else n for d, n in enumerate(shape)]
    weights = {f"{name}q": codes(elem, *shape), f"{name}s": scales(*steps)}
    if zeros:
        weights[f"{name}z"] = codes(elem, *steps)
    attributes = f"axis = {axis}, block_size = {block}"
    return f"{name} = DequantizeLinear<{attributes}>({', '.join(weights)})", weights


def case(given, body, weights, outputs="float[] y", **rest):
    sizes = ROWS if "M" in given else [{}]
    graph = f"({given}) => ({outputs}) {{ {body} }}"
    return Case(graph, weights, sizes, **{"opset": 21, **rest})


def product(m, k, n, elem, block=0, zeros=False):
    text, weights = quantized(elem, (k, n), 0 if block else 1, block, zeros)
    body = f"{text} p = MatMul(x, w) q = Add(p, b) y = Relu(q)"
    return case(f"float[{m}, {k}] x", body, weights | {"b": (n,)})


def n_bits(m, k, n, bits, block, zeros=None, level=0, **rest):
    blocks = -(-k // block)
    weights = {"b": codes(np.uint8, n, blocks, block * bits // 8), "s": scales(n * blocks)}
    if zeros == "packed":
        weights["z"] = codes(np.uint8, n * -(-blocks * bits // 8))
    if zeros == "float":
        weights["z"] = RNG.uniform(0, 15, n * blocks).astype("f4")
    attributes = f"K = {k}, N = {n}, bits = {bits}, block_size = {block}, accuracy_level = {level}"
    body = f"y = com.microsoft.MatMulNBits<{attributes}>(x, {', '.join(weights)})"
    return case(f"float[{m}, {k}] x", body, weights, **rest)


def widened(m, k, n, elem):
    weights = {"h": RNG.standard_normal((k, n)).astype(elem)}
    weights["h"][0, :3] = [0.0, 6e-8, -3e-6]
    return case(f"float[{m}, {k}] x", "w = Cast<to = 1>(h) y = MatMul(x, w)", weights)


def merged(*parts):
    """Three projections, which are merged as far as they are alike."""
    body, weights = "", {}
    for name, n, (elem, block, zeros) in zip("uvw", (40, 8, 24), parts, strict=True):
        text, own = quantized(elem, (n, 48), 1 if block else 0, block, zeros, name)
        body += f"{text} {name}t = Transpose({name}) {name}p = MatMul(x, {name}t) "
        weights |= own
    return case("float[2, 48] x", body + "y = Concat<axis = 1>(wp, up, vp)", weights)


def tied(elem, width, zeros):
    text, weights = quantized(elem, (50, width), 1, 16, zeros)
    body = f"{text} e = Gather(w, ids) t = Transpose(w) y = MatMul(e, t)"
    inputs = {"ids": lambda rng, shape: rng.integers(-50, 50, shape)}
    return case("int64[M] ids", body, weights, "float[] y, float[] e", inputs=inputs)


def conv(shape, elem, axis, block, attributes, image="1, 40, 9, 7"):
    text, weights = quantized(elem, shape, axis, block, True)
    return case(f"float[{image}] x", f"{text} y = Conv<{attributes}>(x, w)", weights)


def other(inputs, body, shape, elem, axis, block):
    text, weights = quantized(elem, shape, axis, block, True)
    return case(inputs, f"{text} {body}", weights)


def extreme(m, elem, block, size=1e34, scale=1.0):
    """Inputs that overflow when they meet codes, though not when they meet weights."""

    def inputs(rng, shape):
        x = rng.standard_normal(shape) * size
        x[1:2, 70] = np.inf
        return x

    text, weights = quantized(elem, (77, 45), 0, block, True)
    weights["ws"] *= scale
    body = f"{text} y = MatMul(x, w)"
    return case(f"float[{m}, 77] x", body, weights, inputs={"x": inputs}, dear=True)  # not in f16


CASES = [
    product(1, 96, 200, int4, 32),
    product(3, 75, 70, uint4, 16, zeros=True),
    product("M", 700, 37, int4, 128, zeros=True),
    product("M", 67, 130, np.int8),
    product(2, 1001, 5, np.uint8, zeros=True),
    product(40, 72, 100, np.int8, 24, zeros=True),
    product(1, 70, 70, int4, 5),
    n_bits(1, 100, 65, 4, 32),
    n_bits("M", 100, 65, 4, 16, "packed"),
    n_bits(2, 77, 66, 4, 32, "float"),
    n_bits("M", 77, 66, 2, 16, "packed"),
    n_bits(1, 130, 40, 8, 64, "packed"),
    widened("M", 77, 70, np.float16),
    widened("M", 77, 70, bfloat16),
    merged((int4, 16, False), (int4, 16, False), (int4, 16, False)),
    merged((np.int8, 0, True), (uint4, 16, True), (np.int8, 0, True)),
    tied(int4, 100, False),
    tied(uint4, 64, True),
    conv((20, 40, 3, 3), np.int8, 0, 0, "pads = [2, 2, 2, 2], dilations = [2, 2]"),
    conv((120, 20, 1, 3), int4, 0, 0, "group = 2"),
    conv((120, 40, 1, 1), uint4, 1, 16, "strides = [2, 1]"),
    conv((20, 40, 3, 3), int4, 1, 16, "pads = [1, 1, 1, 1]"),
    conv((40, 1, 3, 3), np.int8, 0, 0, "group = 40"),
    other(
        "float[80, 2] x",
        "y = Gemm<transA = 1, transB = 1, alpha = 0.5>(x, w)",
        (60, 80),
        int4,
        1,
        32,
    ),
    other("float[3, 1, 48] x", "y = MatMul(x, w)", (3, 48, 40), uint4, 1, 16),
    other("float[1, 64] x", "y = MatMul(x, w)", (64, 80), uint4, 1, 16),
    case(
        "float16[2, 64] x",
        "w = DequantizeLinear<axis = 0, block_size = 32>(q, s) y = MatMul(x, w)",
        {"q": codes(int4, 64, 70), "s": scales(2, 70).astype("f2")},
        "float16[] y",
        tolerance=2e-3,
    ),
    case(
        "float[1, 64] x",
        "c = Cast<to = 1>(q) d = Sub(c, z) e = Mul(s, d) w = Reshape(e, to) y = Gemm<transB = 1>(x, w)",
        {"q": codes(np.uint8, 70, 4, 16), "z": (70, 4, 1), "s": (70, 4, 1), "to": [70, 64]},
    ),
    case(
        "float[1, 64] x",
        "w = DequantizeLinear(q, s) y = MatMul(x, w)",
        {"q": RNG.standard_normal((64, 70)).astype(float8_e4m3fn), "s": np.float32(0.3)},
    ),
    extreme("M", np.uint8, 32),
    extreme(2, int4, 16),
    extreme(1, np.uint8, 32, size=1e37, scale=1e-4),
]

if __name__ == "__main__":
    check_all(CASES)
