# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Integer products and convolutions equal sums taken in int64. The data cover the whole
range, and some rows and filters are all one extreme, where a saturating instruction would fail."""

import numpy as np
from numerics import Case, check_all

RANDOM = np.random.default_rng(0)
NAMES = {"u1": "uint8", "i1": "int8", "i4": "int32"}


def full_range(dtype, shape, rng=RANDOM):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    if x.size and len(x) > 1:
        x[0] = limits.max
        x[1:][-1:] = limits.min
    return x


def convolve(x, w, groups, stride, pad):
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    patches = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))
    patches = patches[:, :, ::stride, ::stride]
    sums = [
        np.einsum("nchwij,mcij->nmhw", *pair)
        for pair in zip(np.split(patches, groups, 1), np.split(w, groups), strict=True)
    ]
    return np.concatenate(sums, 1)


class Exact(Case):
    """`node` gives the sums, as `compute` does from x and w less their zero points. With a `shift`
    they are scaled by a power of two, which is exact, and quantized."""

    def __init__(self, node, compute, x, w, zeros=(0, 0), sizes=({},), constant=True, shift=0):
        types = {"x": x[0], "w": w[0]}
        given = {"x": x} if constant else {"x": x, "w": w}
        inputs = ", ".join(
            f"{NAMES[dtype]}[{', '.join(map(str, shape))}] {name}"
            for name, (dtype, *shape) in given.items()
        )
        weights = {}
        if "xz" in node:
            weights = {"xz": np.array(zeros[0], x[0]), "wz": np.array(zeros[1], w[0])}
        if constant:
            # A matrix has its filters along the last axis.
            weights["w"] = full_range(w[0], w[1:]) if len(w) > 3 else full_range(w[0], w[:0:-1]).T
        graph = f"({inputs}) => (int32[] y) {{ y = {node} }}"
        if shift:
            weights |= {"step": np.float32(2**shift), "yz": np.uint8(128)}
            graph = f"""({inputs}) => (uint8[] y) {{
                s = {node} f = Cast<to = 1>(s) y = QuantizeLinear(f, step, yz) }}"""
        makers = {n: lambda rng, shape, n=n: full_range(types[n], shape, rng) for n in given}
        super().__init__(graph, weights, list(sizes), makers)
        self.compute, self.zeros, self.shift = compute, zeros, shift

    def answers(self, feeds):
        x, w = ((self.weights | feeds)[name].astype("i8") for name in "xw")
        sums = self.compute(x - self.zeros[0], w - self.zeros[1]).astype("i4")
        if not self.shift:
            return [sums]
        return [np.clip(np.rint(sums.astype("f4") / 2**self.shift) + 128, 0, 255).astype("u1")]


def product(x, w, **options):
    return Exact("MatMulInteger(x, w, xz, wz)", np.matmul, x, w, **options)


def convolution(x, w, groups=1, stride=1, pad=1, **options):
    attributes = f"group = {groups}, strides = {2 * [stride]}, pads = {4 * [pad]}"
    node = f"ConvInteger<{attributes}>(x, w, xz, wz)"
    return Exact(node, lambda a, b: convolve(a, b, groups, stride, pad), x, w, **options)


ROWS = [{"M": 0}, {"M": 1}, {"M": 67}]
CASES = [
    product(("u1", "M", 400), ("i1", 400, 70), sizes=ROWS),
    product(("i1", 130, 37), ("i1", 37, 1100), zeros=(-128, 0), shift=10),
    product(("u1", 3, 2100), ("i1", 2100, 9), zeros=(255, 0)),
    product(("i1", 1, 45), ("u1", 45, 5), zeros=(3, 128)),
    product(
        ("u1", 2, "M", "K"),
        ("u1", 2, "K", 21),
        zeros=(7, 200),
        sizes=[{"M": 5, "K": 0}, {"M": 17, "K": 131}],
        constant=False,
    ),
    convolution(("u1", 2, 32, 9, 9), ("i1", 40, 32, 3, 3), zeros=(131, 0), shift=12),
    convolution(
        ("i1", 3, 3, "H", "H"),
        ("i1", 10, 3, 5, 5),
        stride=2,
        pad=2,
        zeros=(-128, 0),
        sizes=[{"H": 1}, {"H": 12}],
    ),
    convolution(("u1", 3, 10, 7, 7), ("i1", 10, 1, 3, 3), groups=10, zeros=(255, 0), shift=9),
    convolution(("u1", 3, 32, 5, 5), ("i1", 48, 4, 3, 3), groups=8, zeros=(9, 0)),
    convolution(("i1", 3, 9, 5, 5), ("i1", 6, 3, 3, 3), groups=3, zeros=(9, -3), constant=False),
    # Too many narrow groups to merge.
    convolution(("u1", 1, 74, 3, 3), ("i1", 37, 2, 2, 2), groups=37, zeros=(77, 0)),
    # Weights of nine bits once centred, in blocks of depth with a ragged end.
    product(("u1", 9, 2603), ("u1", 2603, 35), zeros=(0, 255)),
    product(("u1", 5, 3), ("i1", 3, 20), zeros=(1, 127)),
    convolution(("u1", 3, 1, 6, 6), ("u1", 17, 1, 5, 5), pad=0, zeros=(200, 3)),
    convolution(("i1", 3, 18, 4, 4), ("i1", 36, 9, 3, 3), groups=2, zeros=(0, 0)),
    convolution(("u1", 3, 300, 3, 3), ("i1", 20, 300, 3, 3), zeros=(0, 0)),
    convolution(("u1", 3, 9, 12, 12), ("i1", 9, 1, 11, 11), groups=9, zeros=(0, 0)),
    convolution(("u1", 3, 9, 13, 13), ("u1", 9, 1, 13, 13), groups=9, zeros=(4, 0)),
    # Winograd's: in patches of 4 up to the heaviest filter that those allow, and beyond it of 2.
    convolution(("u1", 3, 113, 13, 13), ("i1", 24, 113, 3, 3), zeros=(255, 0)),
    convolution(("u1", 3, 116, 13, 13), ("i1", 24, 116, 3, 3), zeros=(0, 0)),
    convolution(("i1", 3, 64, "H", "H"), ("i1", 64, 64, 3, 3), sizes=[{"H": 1}, {"H": 6}]),
    Exact("MatMul(x, w)", np.matmul, ("i4", "M", 35), ("i4", 35, 19), sizes=ROWS),
    Exact("MatMul(x, w)", np.matmul, ("i4", 2, 35), ("i4", 35, 19)),
]

if __name__ == "__main__":
    check_all(CASES)
