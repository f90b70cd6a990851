# RUN: %python %s
# RUN: %{emulator} GOPT_PTXAS= %python %s gpu
"""Attention as exporters spell it, at lengths around its blocks, with every kind of mask."""

import numpy as np
from numerics import Case, check_all

GUARD = "bad = IsNaN(soft) p = Where(bad, zero, soft)"


def attention(s, t, d, e, mask="", guard="p = Identity(soft)", sizes=({},), values=None):
    masking = (
        "masked = Add(scaled, mask)"
        if mask.startswith("float")
        else "masked = Where(mask, scaled, fill)"
    )
    graph = f"""(float[2, 3, {s}, {d}] q, float[2, 3, {t}, {d}] k, float[2, 3, {t}, {e}] v
                 {mask and f", {mask} mask"}) => (float[] y) {{
        kt = Transpose<perm = [0, 1, 3, 2]>(k) raw = MatMul(q, kt) scaled = Mul(raw, scale)
        {masking if mask else "masked = Identity(scaled)"}
        soft = Softmax(masked) {guard} heads = MatMul(p, v) y = Transpose<perm = [0, 2, 1, 3]>(heads) }}"""
    numbers = {"scale": np.float32(0.3), "zero": np.float32(0), "fill": np.float32(-1e9)}
    return Case(graph, numbers, list(sizes), {"mask": values} if values else {})


def hide_first_keys(rng, shape):
    """Whole blocks of minus infinity come first, and row 1 has nothing else."""
    mask = rng.standard_normal(shape)
    mask[..., :140] = -np.inf
    mask[..., 1, :] = -np.inf
    return mask


def hide_one_query(rng, shape):
    """The first batch sees only its last keys, and the second none."""
    mask = rng.standard_normal(shape)
    mask[0, ..., :-3] = mask[1] = -np.inf
    return mask


def hide_a_row(rng, shape):
    mask = rng.integers(0, 2, shape)
    mask[2] = 0
    return mask


def causal(rng, shape):
    """Whole blocks are hidden, but row 3 has nothing else, and one key shows through a block."""
    mask = np.triu(np.full(shape, np.finfo("f4").min), 1)
    mask[3] = np.finfo("f4").min
    mask[40, 140] = 0
    return mask


KEY_COUNTS = [dict(T=t) for t in (1, 16, 43)]
LENGTHS = [dict(S=s, T=t) for s, t in [(1, 1), (7, 7), (16, 65), (17, 3), (65, 133), (0, 4)]]
CASES = [
    attention(1, 129, 64, 64),
    attention(1, "T", 16, 32, "float[2, 1, 1, T]", GUARD, values=hide_one_query, sizes=KEY_COUNTS),
    attention(64, 64, 32, 32),
    attention(67, 197, 20, 7),
    attention(5, 9, 300, 4),
    attention(33, 40, 8, 8, "float[2, 1, 1, 40]"),
    attention(19, 150, 8, 24, "float[19, 150]", values=hide_first_keys),
    attention(19, 150, 8, 24, "float[19, 150]", GUARD, values=hide_first_keys),
    attention(150, 150, 8, 12, "float[150, 150]", values=causal),
    attention(6, 70, 4, 4, "bool[6, 70]", values=hide_a_row),
    # A mask that is computed from a tokenizer's, and expanded.
    Case(
        """(float[B, 2, S, 16] q, int64[B, 1, 1, S] keep) => (float[] y) {
            length = Shape<start = 2, end = 3>(q) square = Concat<axis = 0>(length, length)
            rows = Expand(keep, square) ones = Cast<to = 1>(rows) hidden = Sub(one, ones)
            mask = Mul(hidden, fill) kt = Transpose<perm = [0, 1, 3, 2]>(q) raw = MatMul(q, kt)
            masked = Add(raw, mask) p = Softmax(masked) y = MatMul(p, q) }""",
        {"one": np.float32(1), "fill": np.float32(-30)},
        [dict(B=b, S=s) for b, s in [(1, 1), (3, 33), (2, 72)]],
    ),
    attention("S", "T", 32, 32, "float[2, 1, 1, T]", sizes=LENGTHS),
    attention("S", "T", 12, 40, "float[2, 1, S, T]", GUARD, sizes=LENGTHS),
]

if __name__ == "__main__":
    check_all(CASES)
