# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Operators and corners for which ONNX's reference implementation stands in for ONNX Runtime."""

from functools import partial

import numpy as np
from numerics import Case, check_all
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

Newest = partial(Case, opset=29, by_reference=True)


def blocks():
    """Two blocks in each format, from bytes whose scales are moderate."""
    rng = np.random.default_rng(3)
    for name, kind in GGUF_FORMATS.items():
        elements, size = GGUF_BLOCK_SIZES[kind]
        data = rng.integers(0, 256, 2 * size, "u1")
        data[1::2] &= 0xBF
        if name == "gguf:mxfp4":
            data[::size] = 126
        yield name[5:], f'<format = "{name}", shape = [2, {elements}]>', data


BLOCKS = list(blocks())
CASES = [
    Newest(
        f"""({", ".join(f"uint8[{data.size}] {name}" for name, _, data in BLOCKS)})
            => ({", ".join(f"float[] y_{name}" for name, _, _ in BLOCKS)}) {{
            {" ".join(f"y_{name} = DequantizePacked{how}({name})" for name, how, _ in BLOCKS)}
        }}""",
        inputs={name: data for name, _, data in BLOCKS},
        tolerance=0,
        dear=True,
    ),
    Newest(
        """(uint8[N,3] x) => (uint32[] y, uint8[] z, uint8[] w, uint8[] v) {
            shape = Shape(x) count = Gather(shape, zero)
            y = Pack<axis = 0, radix = 5, group_size = 27, output_type = 12>(x)
            z = Unpack<axis = 0, radix = 5, group_size = 27>(y, count)
            w = Pack<axis = 0, bits = 3>(x)
            v = Unpack<axis = 0, bits = 3>(w, count) }""",
        {"zero": np.array(0, "i8")},
        [dict(N=n) for n in (0, 1, 83)],
        {"x": lambda rng, shape: rng.integers(0, 5, shape)},
    ),
    # The sums of these means do not fit in 64 bits.
    Newest(
        """(int64[3] x, int64[9] i, int64[9] u, float[3] f, float[9] g) => (int64[] y, float[] z) {
            y = ScatterElements<reduction = "mean">(x, i, u)
            z = ScatterElements<reduction = "mean">(f, i, g) }""",
        inputs={"u": lambda rng, shape: rng.integers(-(2**63), -(2**62), shape)},
    ),
    Newest(
        """(float[2,7] x, float[3,9,2] half) => (float[] y, float[] z, float[] w) {
            y = LogCumSumExp<axis = 1>(x)
            z = DFT<inverse = 1, onesided = 1>(half, seven)
            w = DFT<onesided = 1>(z, long) }""",
        {"seven": np.array(7, "i8"), "long": np.array(1000, "i8")},
        inputs={"x": [[-np.inf, -np.inf, 1, 90, 90, np.inf, np.inf], [0, -20, 3, np.nan, 1, 1, 1]]},
    ),
    Newest(
        """(float[2,N,12] q, float[2,N,6] k, float[2,N,38] v, float[2,2,3,19] past,
            float[2,N,6] decay, float[2,N,1] beta) => (float[] y, float[] state, float[] all) {
            y, state, all = LinearAttention<q_num_heads = 4, kv_num_heads = 2>
                (q, k, v, past, decay, beta) }""",
        sizes=[dict(N=n) for n in (0, 1, 5)],
    ),
    Newest(
        """(float[2,3,N] x, float[2,3,4] past, float[N,5] t, int64[N,2] i)
            => (float[] y, float[] state, float[] z) {
            y, state = CausalConvWithState<dilation = 2, activation = "silu">(x, w, b, past)
            z = GroupedMatMul(t, experts, i, biases) }""",
        {"w": (3, 1, 3), "b": (3,), "experts": (2, 5, 19), "biases": (2, 19)},
        [dict(N=n) for n in (1, 21)],
    ),
]

if __name__ == "__main__":
    check_all(CASES)
