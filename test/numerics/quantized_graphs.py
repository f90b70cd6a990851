# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Graphs of QuantizeLinear and DequantizeLinear, which become integer kernels. Scales are powers of
two, so the floats of the original are exact too, and the results must be equal."""

import numpy as np
from numerics import Case, check_all

RANDOM = np.random.default_rng(0)


def quantized(graph, w, axis=0, signed=False, **options):
    """`graph` may use xs and xz, the weights w, ws and wz, a bias b, and ys and yz."""
    byte, filters = np.int8 if signed else np.uint8, w[axis]
    weights = {
        "xs": np.float32(1 / 32),
        "xz": byte(-3 if signed else 120),
        "w": RANDOM.integers(-128, 127, w, np.int8, endpoint=True),
        "ws": 2 ** RANDOM.integers(-9, -6, filters).astype("f4"),
        "wz": RANDOM.integers(-2, 3, filters, np.int8) * np.int8(signed),
        "b": RANDOM.integers(-99, 99, filters).astype("f4") / 64,
        "ys": np.float32(1 / 16),
        "yz": byte(7),
    }
    start = f"""{{ xq = QuantizeLinear(x, xs, xz) xd = DequantizeLinear(xq, xs, xz)
        wd = DequantizeLinear<axis = {axis}>(w, ws, wz)"""
    return Case(graph.replace("{", start, 1), weights, tolerance=0, **options)


def again(x, y):
    return f"{y}q = QuantizeLinear({x}, ys, yz) {y} = DequantizeLinear({y}q, ys, yz)"


RESIDUAL = f"""(float[N, 16, 7, 7] x) => (float[] y) {{
    c = Conv<pads = [1, 1, 1, 1]>(xd, wd, b) {again("c", "d")}
    s = Add(d, xd) r = Relu(s) {again("r", "e")}
    f = Conv<pads = [1, 0, 0, 1], strides = [2, 2]>(e, wd) {again("f", "y")} }}"""
BATCHES = [{"N": 1}, {"N": 3}]


def activated(shape, x, signed):
    """HardSwish and more between two quantizations, which make a table."""
    graph = f"""(float[{shape}] x) => (float[] y) {{
        c = Conv(xd, wd, b) {again(x, "d")} h = HardSigmoid<alpha = 0.25>(d) {again("h", "g")}
        m = Mul(d, g) n = Neg(m) {again("n", "y")} }}"""
    return quantized(graph, (19, 5, 1, 1), signed=signed, sizes=[{"W": 1}, {"W": 37}])


CASES = [
    activated("2, 5, 3, W", "c", signed=False),
    activated("2, 5, 3, W", "c", signed=True),
    activated("2, 5, 64, 64", "x", signed=True),
    quantized(RESIDUAL, (16, 16, 3, 3), sizes=BATCHES),
    quantized(RESIDUAL, (16, 16, 3, 3), signed=True, sizes=BATCHES),
    quantized(
        f"""(float[2, 3, 9, 9] x) => (float[] y) {{
        c = Conv<dilations = [1, 2]>(xd, wd, b) r = Relu(c)
        p = MaxPool<kernel_shape = [2, 2], pads = [1, 1, 0, 0]>(r)
        d = Conv<dilations = [1, 2]>(xd, wd) {again("d", "e")} f = Relu(e)
        j = Concat<axis = 1>(p, f) {again("j", "k")}
        pads = Constant<value_ints = [0, 0, 1, 0, 0, 0, 0, 2]>() l = Pad(k, pads)
        m = MaxPool<kernel_shape = [3, 3]>(l) y = Flatten(m) }}""",
        (10, 3, 3, 3),
    ),
    quantized(
        "(float[1, 5, 20] x) => (float[] y) { y = Conv<pads = [2, 2]>(xd, wd, b) }", (6, 5, 5)
    ),
    quantized(
        f"""(float[1, 64, 96, 96] x) => (float[] y) {{
        c = Conv<group = 64, pads = [1, 1, 1, 1]>(xd, wd, b) {again("c", "d")}
        e = Conv<group = 64, pads = [1, 1, 1, 1], strides = [2, 2]>(d, wd) {again("e", "y")} }}""",
        (64, 1, 3, 3),
        dear=True,
    ),
    quantized(
        """(float[30, 5] x) => (float[] y) {
        y = Gemm<transA = 1, transB = 1, alpha = 0.5, beta = 2.0>(xd, wd, b) }""",
        (11, 30),
    ),
    quantized(
        f"""(float[2, S, 24] x) => (float[] y) {{
        t = Transpose(wd) p = MatMul(xd, t) {again("p", "q")}
        u = Transpose<perm = [0, 2, 1]>(q) y = MatMul(q, u) }}""",
        (8, 24),
        signed=True,
        sizes=[{"S": 1}, {"S": 13}],
    ),
    # The scales vary along the sum, so this one stays in floats.
    quantized("(float[3, 8] x) => (float[] y) { y = MatMul(xd, wd) }", (8, 8)),
    # The zero point that the padding stands for is known only to the run.
    Case(
        """(float[2, 20, 6, 6] x) => (int32[] y) {
        q, s, z = DynamicQuantizeLinear(x) y = ConvInteger<pads = [1, 1, 1, 1]>(q, w, z, wz) }""",
        {"w": RANDOM.integers(0, 256, (9, 20, 3, 3), np.uint8), "wz": np.uint8(100)},
        by_reference=True,
    ),
    Case(
        """(float[7, 40] x) => (int32[] y) {
        q, s, z = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, z) }""",
        {"w": RANDOM.integers(-128, 128, (40, 33), np.int8)},
        by_reference=True,
    ),
    # 41 times the float nearest to 1 / 41 is below 1.
    Case(
        """(uint8[3, 8] x) => (float[] y) {
        p = MatMulInteger(x, w) c = Cast<to = 1>(p) q = Div(c, d) y = Floor(q) }""",
        {"w": np.full((8, 5), 41, np.int8), "d": np.float32(41)},
    ),
]

if __name__ == "__main__":
    check_all(CASES)
