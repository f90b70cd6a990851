# RUN: %python %s
# RUN: env GOPT_PTXAS= LD_LIBRARY_PATH=%{build}/lib/ptx-emulator %python %s gpu
"""Reductions, normalizations, losses and quantized products, on symbolic sizes."""

import numpy as np
from numerics import Case, check_all

SIZES = [{"N": 1, "L": 4}, {"N": 3, "L": 37}]
RANDOM = np.random.default_rng(0)


def between(low, high):
    return lambda rng, shape: rng.integers(low, high, shape)


def integers(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def scales(*shape):
    return RANDOM.uniform(0.01, 0.02, shape).astype("f4")


REDUCTIONS = Case(
    """(float[N, 6, L] x) => (float[] a, float[] b, float[] c, float[] d,
        int64[] first, int64[] last, float[] hard, float[] pooled, int64[] places, int64[] columns) {
        a = ReduceL1<keepdims = 0>(x, axes) b = ReduceL2(x, axes)
        huge = Mul(x, gain) c = ReduceLogSumExp<keepdims = 0>(huge, axes)
        d = LogSoftmax<axis = 1>(huge) first = ArgMax<axis = 2>(x)
        last = ArgMin<axis = 1, keepdims = 0, select_last_index = 1>(x)
        hard = Hardmax(x) image = Unsqueeze(x, one)
        pooled, places = MaxPool<kernel_shape = [3], pads = [1, 1], strides = [2]>(x)
        unused, columns = MaxPool<kernel_shape = [2, 3], storage_order = 1>(image) }""",
    {"axes": np.array([0, -1]), "gain": np.float32(100), "one": np.array([1])},
    SIZES,
    {"x": between(-3, 3)},  # so that there are ties
)
NORMALIZATIONS = Case(
    """(float[N, 6, L, 2] x, int64[N, L, 2] t) => (float[] a, float[] b, float[] c, float[] d,
                                                   float[] e, float[] f, float[] loss) {
        a = InstanceNormalization(x, scale, bias)
        b = GroupNormalization<num_groups = 2>(x, scale, bias)
        c = LpNormalization<axis = 2>(x) d = LRN<size = 3, alpha = 0.5>(x)
        e = MeanVarianceNormalization(x)
        f = LpPool<kernel_shape = [3, 1], p = 3, pads = [1, 0, 1, 0]>(x)
        size = Abs(scale) loss = SoftmaxCrossEntropyLoss<ignore_index = -1>(x, t, size) }""",
    {"scale": (6,), "bias": (6,)},
    SIZES,
    {"t": between(-1, 6)},
    opset=21,
)
REMAINDERS = Case(
    """(int32[N, L] i, float[N, L] x) => (int32[] a, float[] b, float[] c) {
        a = Mod(i, divisor) b = Mod<fmod = 1>(x, small)
        shape = Shape(x) left = Mod(shape, five) c = ConstantOfShape(left) }""",
    {"divisor": np.int32(-7), "small": np.float32(1e-9), "five": np.array([5])},
    [*SIZES, {"N": 0, "L": 2}],
    {"i": between(-99, 99)},
)
QUANTIZATION = Case(
    """(float[N, L, 5] x) => (float[] y, int32[] sums) {
        q = QuantizeLinear<axis = 2>(x, steps, zeros)
        y = DequantizeLinear<axis = -1>(q, steps, zeros)
        u, step, zero = DynamicQuantizeLinear(x) sums = MatMulInteger(u, w, zero, w_zeros) }""",
    {"steps": scales(5), "zeros": integers("i1", 5)}
    | {"w": integers("u1", 5, 19), "w_zeros": integers("u1", 19)},
    SIZES,
    opset=21,
)
CONVOLUTIONS = Case(
    """(uint8[N, 32, 5, L] x) => (int32[] sums, uint8[] y) {
        sums = ConvInteger<pads = [1, 1, 1, 1]>(x, w, zero, zero)
        y = QLinearConv<group = 32, pads = [0, 1, 2, 0]>(
            x, step, zero, taps, steps, zero, step, zero, b) }""",
    {"w": integers("u1", 32, 32, 3, 3), "taps": integers("u1", 32, 1, 3, 3), "zero": np.uint8(120)}
    | {"step": scales(), "steps": scales(32) / 9, "b": integers("i2", 32).astype("i4")},
    SIZES,
    {"x": between(0, 256)},
)
# The squares would overflow in 16 bits.
HALVES = Case(
    """(float16[N, 2, L] x) => (float16[] a, float16[] b) {
        a = ReduceL2(x, axes) b = Asinh(x) }""",
    {"axes": np.array([2])},
    [*SIZES, {"N": 0, "L": 2}],
    {"x": between(-999, 999)},
    tolerance=2e-3,
)
# A GPU cuts these into parts. The second reduction of a softmax needs the first.
LONG = Case(
    """(float[N, L, 131] x, float[2, 17000] rows) => (uint8[] q, float[] s, uint8[] z, float[] p,
        float[] least) { q, s, z = DynamicQuantizeLinear(x) p = Softmax(rows)
        above = Exp(x) least = ReduceMin(above) }""",
    sizes=[{"N": 1, "L": 1}, {"N": 3, "L": 37}],
)

CASES = [REDUCTIONS, NORMALIZATIONS, REMAINDERS, QUANTIZATION, CONVOLUTIONS, HALVES, LONG]

if __name__ == "__main__":
    check_all(CASES)
