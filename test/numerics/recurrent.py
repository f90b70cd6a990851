# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""RNN, GRU and LSTM, with each of their operands and attributes."""

import numpy as np
from numerics import Case, check_all

WIDTH, UNITS = 5, 19
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
SIZES = [{"T": 7, "N": 3}, {"T": 1, "N": 1}]
BOTH = 'direction = "bidirectional"'


def layer(name, attributes, operands, sizes=SIZES, elem="float", units=UNITS, **options):
    """`operands` follow x, w and r: b, the lengths n, the states h and c, and the peepholes p."""
    directions = 2 if BOTH in attributes else 1
    rows = GATES[name] * units
    shapes = {"w": (rows, WIDTH), "r": (rows, units), "b": (2 * rows,), "p": (3 * units,)}
    state = f"{elem}[{directions},N,{units}]"
    types = {"x": f"{elem}[T,N,{WIDTH}]", "n": "int32[N]", "h": state, "c": state}
    used = ["x", "w", "r", *operands.split(",")]
    rng = np.random.default_rng(3)
    bound = 0.4 * (UNITS / units) ** 0.5
    dtype = {"float": "f4", "float16": "f2"}[elem]
    results = ["y", "last", "cell"][: 3 if name == "LSTM" else 2]
    return Case(
        f"""({", ".join(f"{types[k]} {k}" for k in used if k in types)})
            => ({", ".join(f"{elem}[] {k}" for k in results)}) {{
              {", ".join(results)} = {name}<hidden_size = {units}, {attributes}>(
                  {", ".join(used).rstrip(", ")}) }}""",
        {
            k: rng.uniform(-bound, bound, (directions, *shapes[k])).astype(dtype)
            for k in used
            if k in shapes
        },
        sizes,
        {"n": lambda rng, shape: [4, 0, 7][: shape[0]] if shape[0] > 1 else [1]},
        **options,
    )


CASES = [
    layer("LSTM", 'direction = "forward"', "b,,h,c"),
    # With no steps the states are 0. ONNX Runtime does not write the cell then, so it is no oracle.
    layer(
        "LSTM",
        'direction = "forward"',
        "b,,h,c",
        [{"T": 0, "N": 2}],
        oracle=f"""(float[T,N,{WIDTH}] x, float[1,N,{UNITS}] h, float[1,N,{UNITS}] c)
            => (float[] y, float[] last, float[] cell) {{
              shape = Constant<value_ints = [0, 1, 2, {UNITS}]>()  y = ConstantOfShape(shape)
              last = Sub(h, h)  cell = Sub(c, c) }}""",
    ),
    layer("LSTM", f"{BOTH}, clip = 0.7", "b,n,h,c,p"),
    layer(
        "LSTM",
        f"""{BOTH}, input_forget = 1,
            activations = ["HardSigmoid", "ScaledTanh", "Softsign", "Sigmoid", "Elu", "Affine"],
            activation_alpha = [0.3, 1.5, 0.8, 0.6], activation_beta = [0.4, 0.7, 0.1]""",
        "",
    ),
    layer("GRU", 'direction = "reverse", clip = 0.9', "b,n,h"),
    layer("GRU", f"{BOTH}, linear_before_reset = 1", "b,,h", elem="float16", tolerance=2e-3),
    layer("RNN", f'{BOTH}, activations = ["Relu", "Tanh"]', "b,n,h"),
    # These are large enough to be split into their directions.
    layer("LSTM", f"{BOTH}, clip = 0.7", "b,n,h,c,p", units=210),
    layer("RNN", f'{BOTH}, activations = ["Relu", "Tanh"]', "b,n,h", units=410),
    # ONNX Runtime has neither the other layout nor f64.
    Case(
        f"""(double[N,T,2] x, double[N,2,3] h, double[2,12,2] w, double[2,12,3] r, int32[N] n)
            => (double[] y, double[] cell) {{
              y, , cell = LSTM<hidden_size = 3, {BOTH}, layout = 1>(x, w, r, , n, h, h) }}""",
        sizes=[{"T": 4, "N": 3}],
        inputs={"n": [4, 1, 3]},
        oracle=f"""(double[N,T,2] x, double[N,2,3] h, double[2,12,2] w, double[2,12,3] r, int32[N] n)
            => (double[] y, double[] cell) {{
              xf = Cast<to = 1>(x)  hf = Cast<to = 1>(h)  wf = Cast<to = 1>(w)  rf = Cast<to = 1>(r)
              xt = Transpose<perm = [1, 0, 2]>(xf)  ht = Transpose<perm = [1, 0, 2]>(hf)
              yf, , cf = LSTM<hidden_size = 3, {BOTH}>(xt, wf, rf, , n, ht, ht)
              yt = Transpose<perm = [2, 0, 1, 3]>(yf)  ct = Transpose<perm = [1, 0, 2]>(cf)
              y = Cast<to = 11>(yt)  cell = Cast<to = 11>(ct) }}""",
    ),
    Case(
        f"""(float[N,T,2] x, float[N,2,240] h) => (float[] y, float[] last) {{
              y, last = GRU<hidden_size = 240, {BOTH}, layout = 1>(x, w, r, , , h) }}""",
        {
            "w": (2, 720, 2),
            "r": np.random.default_rng(4).normal(0, 0.05, (2, 720, 240)).astype("f4"),
        },
        [{"T": 4, "N": 3}],
        oracle=f"""(float[N,T,2] x, float[N,2,240] h) => (float[] y, float[] last) {{
              xt = Transpose<perm = [1, 0, 2]>(x)  ht = Transpose<perm = [1, 0, 2]>(h)
              yt, lt = GRU<hidden_size = 240, {BOTH}>(xt, w, r, , , ht)
              y = Transpose<perm = [2, 0, 1, 3]>(yt)  last = Transpose<perm = [1, 0, 2]>(lt) }}""",
    ),
]

if __name__ == "__main__":
    check_all(CASES)
