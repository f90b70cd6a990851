# RUN: %python %s
"""Einsum, ONNX's transformer operators and fixed patterns of movement, on symbolic sizes."""

import numpy as np
from numerics import Case, check_all

SIZES = [{"N": 3, "S": 17}, {"N": 1, "S": 1}]


def below(limit):
    return lambda rng, shape: rng.integers(0, limit, shape)


check_all(
    [
        Case(
            """(float[N,S,5] a, float[N,5,7] b, float[7,7] c)
               => (float[?,?,?] chain, float[?,?] summed, float[?,?,?] implicit,
                   float[?,?] outer, float[?,?,?] swapped) {
                 chain = Einsum<equation = "nij, njk, kl -> lni">(a, b, c)
                 summed = Einsum<equation = "...sj,...jk->...s">(a, b)
                 implicit = Einsum<equation = "njk,ka">(b, c)
                 outer = Einsum<equation = "nsj,kk->sk">(a, c)
                 swapped = Einsum<equation = "kj,zaj->zak">(w, a) }""",
            {"w": (6, 5)},
            sizes=SIZES,
        ),
        Case(
            """(float[N,8,S,2] x, int64[N,3,S,2] at)
               => (float[?,?,?,?] tiled, float[?,?,?,?] back, float[?,?,?,?] cut,
                   float[?,?,?,?] lower, float[?,?,?,?] picked, float[?,?,?,?,?] hot) {
                 tiled = Tile(x, repeats)
                 spread = DepthToSpace<blocksize = 2, mode = "CRD">(x)
                 back = SpaceToDepth<blocksize = 2>(spread)
                 cut = CenterCropPad<axes = [2, 0]>(x, box)
                 lower = Trilu<upper = 0>(x, k)
                 picked = GatherElements<axis = 1>(x, at)
                 hot = OneHot<axis = 1>(at, depth, values) }""",
            {
                "repeats": np.array([2, 1, 3, 2], "i8"),
                "box": np.array([4, 2], "i8"),
                "k": np.array(-1, "i8"),
                "depth": np.array(6, "i8"),
                "values": (2,),
            },
            SIZES,
            {"at": lambda rng, shape: rng.integers(-8, 8, shape)},
        ),
        Case(
            """(float[N,S,32] q, float[N,S,16] k, float[N,S,16] v, float[N,2,P,8] past,
                int64[N,S] positions)
               => (float[?,?,?] y, float[?,?,?,?] keys, float[?,?,?,?] values) {
                 turned = RotaryEmbedding<num_heads = 4, rotary_embedding_dim = 6>(
                     q, cos, sin, positions)
                 y, keys, values = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(
                     turned, k, v, , past, past) }""",
            {"cos": (20, 3), "sin": (20, 3)},
            [{"N": 2, "S": 17, "P": 3}, {"N": 1, "S": 1, "P": 9}],
            {"positions": below(20)},
            opset=23,
        ),
        # Lanes in fixed patterns: two channel shuffles, and slices with steps.
        Case(
            """(float[N,22] a, float[N,22] b) => (float[] y, float[] thirds, float[] back) {
                 p = Concat<axis = 1>(a, b) q = Reshape(p, halves) r = Transpose<perm = [0, 2, 1]>(q)
                 s = Flatten(r) first, second = Split<axis = 1, num_outputs = 2>(s) n = Neg(second)
                 t = Concat<axis = 1>(first, n) u = Reshape(t, halves)
                 v = Transpose<perm = [0, 2, 1]>(u) y = Flatten(v)
                 thirds = Slice(y, one, end, one, three) back = Slice(y, end, one, one, minus) }""",
            {"halves": [0, 2, 22], "one": [1], "three": [3], "end": [44], "minus": [-2]},
            sizes=[{"N": 3}],
        ),
        # So many parts are joined in groups, of which the last has just one.
        Case(
            f"""(float[2,N] a, float[2,3] b, float[2,1] c) => (float[] y) {{
                  y = Concat<axis = -1>({"a, b, b, c, " * 32} a) }}""",
            sizes=[{"N": 2}, {"N": 0}],
        ),
    ]
)
