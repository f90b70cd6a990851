# RUN: %python %s %t %{build}
"""Three steps of each model in one session, against ONNX Runtime with the state passed by hand."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case, assert_close

work = Path(sys.argv[1])
os.environ |= {"LD_LIBRARY_PATH": f"{sys.argv[2]}/lib/ptx-emulator", "GOPT_PTXAS": ""}
GPU = "-target=sm_80 -precision=f32"
rng = np.random.default_rng(0)


def check(case, flag_sets, first, shape, warns=False):
    """The inputs are x, of `shape(tokens)`, and then the states, which start as `first`."""
    shutil.rmtree(work, ignore_errors=True)
    model, state, steps = case.model(), [np.zeros(s, "f4") for s in first], []
    names = [value.name for value in model.graph.input]
    for number, tokens in enumerate([5, 1, 2]):
        given = [rng.standard_normal(shape(tokens)).astype("f4")]
        wanted = case.answers(dict(zip(names, given + state, strict=True)))
        state = wanted[-len(state) :]
        (work / str(number)).mkdir(parents=True)
        for index, array in enumerate(given):
            np.save(work / f"{number}/input_{index}.npy", array)
        steps.append(f"-{'prefill' if number < 2 else 'input-dir'}={work}/{number}")
    if not warns and first[0].count(0):  # a wrong turn, which is taken back
        steps[1:1] = [steps[0], "-truncate=5"]
    onnx.save(model, work / "m.onnx")
    for flags in flag_sets:
        command = ["gopt", work / "m.onnx", "-state=present_*=past_*", "-o", work / "m.gopt"]
        log = subprocess.run(command + flags.split(), capture_output=True, text=True)
        assert log.returncode == 0 and ("cannot be truncated" in log.stderr) == warns, log.stderr
        run = ["gopt-run", work / "m.gopt", steps[0], "-truncate=0", *steps, f"-output-dir={work}"]
        subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
        got = [np.load(work / f"output_{index}.npy") for index in range(len(wanted))]
        assert_close(got, wanted, 4e-3 if "f16" in flags else 2e-5)


# The keys are kept transposed, as some exports do.
SPELLED = """(float[B, 2, S, 16] x, float[B, 2, 16, P] past_k, float[B, 2, P, 16] past_v)
          => (float[B, 2, S, 16] y, float[B, 2, 16, T] present_k, float[B, 2, T, 16] present_v) {
    v = MatMul(x, w)
    k = Transpose<perm = [0, 1, 3, 2]>(x)
    present_k = Concat<axis = -1>(past_k, k)
    all = Concat<axis = 2>(past_v, v)
    present_v = Identity(all)
    scores = MatMul(x, present_k)
    weights = Softmax(scores)
    y = MatMul(weights, all)
}"""
PROFILE = "-shape-profile=B=1:2:2,S=1:1:8,P=0:5:64"
flags = ["", "-O0", GPU, f"{PROFILE} -verify", f"{PROFILE} {GPU}"]
caches = [(2, 2, 16, 0), (2, 2, 0, 16)]
check(Case(SPELLED, {"w": (16, 16)}), flags, caches, lambda tokens: (2, 2, tokens, 16))

ATTENTION = """(float[B, 2, S, 16] x, float[B, 2, P, 16] past_k, float[B, 2, P, 16] past_v)
            => (float[B, 2, S, 16] y, float[B, 2, T, 16] present_k, float[B, 2, T, 16] present_v) {
    v = Neg(x)
    y, present_k, present_v = Attention<is_causal = 1>(x, x, v, , past_k, past_v)
}"""
flags = ["", "-target=sm_80 -precision=f16"]
check(Case(ATTENTION, opset=23), flags, [(1, 2, 0, 16)] * 2, lambda tokens: (1, 2, tokens, 16))

# Rows of 12 bytes misalign the end. The state is a plain output too, and a loop reads it.
ROWS = """(float[S, 3] x, float[P, 3] past_r) => (float[T, 3] y, float[T, 3] z, float[T, 3] present_r) {
    present_r = Concat<axis = 0>(past_r, x)
    y = Identity(present_r)
    z = Loop<body = round (int64 i, bool go, float[T, 3] a) => (bool on, float[T, 3] b) {
        on = Identity(go)
        b = Add(a, present_r)
    }>(trips, , present_r)
}"""
check(Case(ROWS, {"trips": np.int64(2)}), ["", GPU], [(0, 3)], lambda tokens: (tokens, 3))

# On a GPU target, a product of doubles runs on the CPU, and both reads and extends the state.
ISLAND = """(float[S, 3] x, float[P, 3] past_d) => (float[S, T] y, float[T, 3] present_d) {
    a = Cast<to = 11>(x)
    old = Cast<to = 11>(past_d)
    square = Gemm<transA = 1>(old, old)
    b = Gemm(a, square, a)
    new = Cast<to = 1>(b)
    present_d = Concat<axis = 0>(past_d, new)
    all = Cast<to = 11>(present_d)
    wide = Gemm<transB = 1>(a, all)
    y = Cast<to = 1>(wide)
}"""
check(Case(ISLAND), [GPU], [(0, 3)], lambda tokens: (tokens, 3))

RECURRENT = """(float[S, B, 4] x, float[1, B, 4] past_h, float[1, B, 4] past_c)
            => (float[S, 1, B, 4] y, float[1, B, 4] present_h, float[1, B, 4] present_c) {
    y, present_h, present_c = LSTM<hidden_size = 4>(x, w, r, , , past_h, past_c)
}"""
weights = {"w": (1, 16, 4), "r": (1, 16, 4)}
check(Case(RECURRENT, weights), ["", GPU], [(1, 3, 4)] * 2, lambda tokens: (tokens, 3, 4))

# A window that slides, and a state whose length depends on data.
CHANGING = """(float[S] x, float[P] past_w, float[Q] past_p) => (float[A] present_w, float[C] present_p) {
    all = Concat<axis = 0>(past_w, x)
    present_w = Slice(all, start, end)
    positive = Greater(x, zero)
    picked = Compress(x, positive)
    present_p = Concat<axis = 0>(past_p, picked)
}"""
weights = {"start": np.array([-6]), "end": np.array([1 << 40]), "zero": np.float32(0)}
check(Case(CHANGING, weights), ["", GPU], [(0,), (0,)], lambda tokens: (tokens,), warns=True)
