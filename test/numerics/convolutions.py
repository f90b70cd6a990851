# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Convolutions and pooling, alone and in chains that keep their channels innermost."""

from numerics import Case, check_all


def conv(x, w, attributes="", sizes=({},), constant=True):
    """Behind a 1x1 convolution, so that it reads channels-last, and again straight from the input."""
    channels = int(x.split(",")[1])
    weights = {"first": (channels, channels) + (1,) * (len(w) - 2), "b": (w[0],)}
    inputs = f"float[{x}] x"
    if constant:
        weights["w"] = w
    else:
        inputs += f", float{list(w)} w"
    attributes = attributes and f"<{attributes}>"
    graph = f"""({inputs}) => (float[] y, float[] z) {{
        t = Conv(x, first) c = Conv{attributes}(t, w, b) y = Relu(c) z = Conv{attributes}(x, w) }}"""
    return Case(graph, weights, list(sizes))


SAME = "pads = [1, 1, 1, 1]"
IMAGES = [dict(N=n, H=h, W=w) for n, h, w in [(1, 1, 1), (2, 5, 3), (1, 9, 17), (0, 4, 4)]]
CASES = [
    conv("1, 3, 23, 19", (20, 3, 7, 7), "pads = [3, 3, 3, 3], strides = [2, 2]"),
    conv("2, 16, 7, 7", (65, 16, 3, 3), SAME),
    conv("1, 130, 6, 5", (33, 130, 3, 3), SAME),
    conv("1, 64, 17, 18", (64, 64, 3, 3), SAME),
    conv("1, 24, 9, 8", (48, 24, 1, 1), "strides = [2, 2]"),
    conv("1, 20, 11, 9", (7, 20, 3, 2), "pads = [2, 0, 1, 3], dilations = [2, 3]"),
    conv("1, 34, 6, 6", (10, 17, 3, 3), SAME + ", group = 2"),
    conv("1, 4, 6, 6", (8, 1, 3, 3), SAME + ", group = 4"),
    conv("1, 17, 5, 5", (9, 17, 3, 3), SAME, constant=False),
    conv("2, 9, 31", (16, 9, 5), "pads = [2, 2]"),
    conv("1, 16, 4, 5, 3", (6, 16, 3, 2, 3), "pads = [1, 0, 1, 1, 1, 1]"),
    conv("N, 16, H, W", (24, 16, 3, 3), SAME, IMAGES),
    conv("N, 32, H, W", (32, 32, 3, 3), SAME, IMAGES),
    conv("N, 3, H, W", (8, 3, 3, 3), 'auto_pad = "SAME_UPPER", strides = [2, 2]', IMAGES),
    # Depthwise.
    conv("1, 32, 14, 14", (32, 1, 3, 3), SAME + ", group = 32"),
    conv("2, 19, 9, 23", (19, 1, 5, 5), "pads = [2, 2, 2, 2], strides = [2, 2], group = 19"),
    conv("1, 8, 20", (8, 1, 3), "pads = [4, 0], dilations = [2], group = 8"),
    conv("2, 11, 40", (11, 1, 31), "pads = [15, 15], group = 11"),
    Case(
        """(float[N, 3, H, W] x) => (float[] y) {
            a = Conv(x, first) b = Reshape(a, groups) c = InstanceNormalization(b, scale, bias)
            back = Shape(a) d = Reshape(c, back) y = Conv(d, last) }""",
        {
            "first": (12, 3, 1, 1),
            "groups": [0, 3, -1],
            "scale": (3,),
            "bias": (3,),
            "last": (2, 12, 1, 1),
        },
        [dict(N=2, H=5, W=3), dict(N=1, H=1, W=1)],
    ),
    conv("N, 16, H, W", (9, 16, 1, 1), "strides = [2, 3]", IMAGES),
    conv("1, 20, 9, 11", (20, 4, 3, 3), SAME + ", group = 5"),
    conv("N, 9, H, W", (24, 3, 3, 3), SAME + ", strides = [2, 1], group = 3", IMAGES),
    conv("2, 10, 17", (32, 5, 4), "pads = [1, 2], group = 2"),
    conv("N, 24, H, W", (24, 1, 3, 3), SAME + ", group = 24", IMAGES),
    # A residual block, pooling, squeeze and excite, and a classifier.
    Case(
        """(float[N, 5, 13, 11] x) => (float[N, 3] y) {
                a = Conv<pads = [1, 1, 1, 1]>(x, w1) r = Relu(a)
                p = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(r)
                c = Conv<pads = [1, 1, 1, 1]>(p, w2) s = Add(c, p) g = Sigmoid(s) m = Mul(s, g)
                mean = GlobalAveragePool(m) e = Conv(mean, w3) gate = Sigmoid(e) scaled = Mul(m, gate)
                both = Concat<axis = 1>(scaled, p)
                small = AveragePool<kernel_shape = [2, 2], ceil_mode = 1, strides = [2, 2]>(both)
                flat = Flatten(small) y = MatMul(flat, w4) }""",
        {"w1": (20, 5, 3, 3), "w2": (20, 20, 3, 3), "w3": (20, 20, 1, 1), "w4": (480, 3)},
        [{"N": 1}, {"N": 3}],
        tolerance=1e-4,
    ),
    # Pieces that are computed in place, of which one is read elsewhere too; one that comes twice;
    # an input; and a concatenation within another.
    Case(
        """(float[N, 20, 24, 23] x) => (float[] y, float[] p) {
            a = Conv<pads = [1, 1, 1, 1]>(x, w1) c = Conv(a, w2) b = Relu(c)
            inner = Concat<axis = 1>(a, b) d = Conv<group = 40, pads = [1, 1, 1, 1]>(inner, w3)
            p = MaxPool<kernel_shape = [2, 2]>(b) all = Concat<axis = 1>(d, inner, x, d)
            y = Conv(all, w4) }""",
        {"w1": (20, 20, 3, 3), "w2": (20, 20, 1, 1), "w3": (40, 1, 3, 3), "w4": (3, 140, 1, 1)},
        [{"N": 1}, {"N": 2}, {"N": 0}],
    ),
    # Most taps of most tiles lie in the padding.
    Case(
        """(float[2, 64, 9, 14] x) => (float[] y) {
            c = Conv<dilations = [5, 11], pads = [5, 11, 5, 11]>(x, w) y = Mish(c) }""",
        {"w": (19, 64, 3, 3)},
        tolerance=1e-4,
    ),
]

if __name__ == "__main__":
    check_all(CASES)
