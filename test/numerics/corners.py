# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Models on which a definition or a rule is easily wrong: odd slices, f16's range, infinity."""

import numpy as np
from numerics import Case, check_all

LARGEST = 2**63 - 1
LENGTHS = [{"N": length} for length in (5, 2, 1, 0)]


def lists(**numbers):
    return {name: np.array([number], "i8") for name, number in numbers.items()}


def half(number, shape=()):
    return np.full(shape, number, "f2")


def up_to(limit):
    return lambda rng, shape: rng.random(shape) * limit


CASES = [
    # x[1:2] has one element to broadcast, though it is x[1:] but for its clamping.
    Case(
        "(float[N] x) => (float[] y) { a = Slice(x, s, all) b = Slice(x, s, e) y = Sub(a, b) }",
        lists(s=1, e=2, all=LARGEST),
        LENGTHS,
    ),
    Case(
        """(float[N] x) => (float[] up, float[] down) {
                up = Slice(x, one, most, zero, most) down = Slice(x, last, least, zero, least) }""",
        lists(zero=0, one=1, last=-1, most=LARGEST, least=-LARGEST - 1),
        LENGTHS,
    ),
    # No keys give zeros, and not 0 / 0.
    Case(
        """(float[1, 2, 3, 4] q, float[1, 2, 4, N] k, float[1, 2, N, 5] v) => (float[] y) {
                s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v) }""",
        sizes=LENGTHS,
    ),
    # With three axes, a mask's first one goes with the heads.
    Case(
        """(float[3, N, 4] q, float[3, 4, N] k, float[3, N, 5] v, float[3, 1, N] mask)
                => (float[] y) {
                s = MatMul(q, k) m = Add(s, mask) p = Softmax(m) y = MatMul(p, v) }""",
        sizes=LENGTHS,
    ),
    Case(
        "(float[1, 2, 4, 4] x) => (float[] y) { c = Conv(x, w) y = Mul(c, k) }",
        {"w": (3, 2, 2, 2), "k": np.array([np.inf, 1, 0], "f4").reshape(3, 1, 1)},
    ),
    # In the rest, the result fits in f16 but a step on the way to it might not.
    Case(
        """(float16[3, 64] a, float16[64, 5] b) => (float16[] y) {
                y = Gemm<alpha = 0.001>(a, b) }""",
        inputs={"a": up_to(100), "b": up_to(100)},
        tolerance=4e-3,
    ),
    Case(
        "(float16[1, 2, 4, 4] x) => (float16[] y) { c = Conv(x, w) y = Mul(c, k) }",
        {"w": half(1e-4, (3, 2, 2, 2)), "k": half(1e-4)},
        inputs={"x": up_to(6e4)},
        tolerance=4e-3,
    ),
    Case(
        """(float16[1, 2, 4, 4] x) => (float16[] y) {
                c = Conv(x, w) y = BatchNormalization(c, scale, zero, zero, zero) }""",
        {"w": half(0.01, (3, 2, 2, 2)), "scale": half(300, 3), "zero": half(0, 3)},
        inputs={"x": up_to(1)},
        tolerance=4e-3,
    ),
    # Statistics for each element do not fold into the convolution.
    Case(
        """(float[N, 2, 4, 5] x) => (float[] y) {
                c = Conv(x, w) y = BatchNormalization<spatial = 0>(c, scale, bias, mean, var) }""",
        {"w": (3, 2, 2, 2), "scale": (3, 3, 4), "bias": (3, 3, 4), "mean": (3, 3, 4)}
        | {"var": np.arange(1, 37, dtype="f4").reshape(3, 3, 4)},
        [dict(N=2)],
        opset=7,
    ),
    Case(
        """(float16[9] x, float16[9] z) => (float16[] s, float16[] g) {
                s = Sigmoid(x) g = Gelu(z) }""",
        inputs={"x": np.linspace(-14, -11, 9), "z": np.linspace(-4, -3, 9)},
        opset=20,
        tolerance=1e-2,
    ),
]

if __name__ == "__main__":
    check_all(CASES)
