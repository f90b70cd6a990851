# RUN: rm -rf %t && mkdir %t && %python %s %t %S/Inputs/wrong.rules
"""What -verify takes for a fault and what it does not, and the blame on passes and schedules."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case

os.chdir(sys.argv[1])
RULES = f"-rules={sys.argv[2]}"
rng = np.random.default_rng(0)


def gopt(*words, status=0, says=()):
    result = subprocess.run(["gopt", *words], capture_output=True, text=True)
    print(words, result.stderr)
    assert result.returncode == status and all(text in result.stderr for text in says)
    return result.stderr


def model(graph, **weights):
    onnx.save(Case(graph, weights).model(), "m.onnx")
    return "m.onnx"


def sample(folder, inputs, outputs):
    os.makedirs(folder)
    for role, arrays in (("input", inputs), ("output", outputs)):
        for k, array in enumerate(arrays):
            np.save(f"{folder}/{role}_{k}.npy", np.asarray(array, "f4"))
    return f"-verify={folder}"


def blames(culprit, *words):
    return gopt(*words, status=1, says=[f"comes in with {culprit}", "avoids it"])


def repeats(said, culprit):
    """The printed command must find the same culprit."""
    gopt(*shlex.split(re.search(r"operations?: gopt (.*)", said)[1]), status=1, says=[culprit])


# NaNs and infinities must be the same ones, and they alone prove nothing.
logarithm = model("(float[3] x) => (float[] y) { l = Log(x) y = Exp(l) }")
blames("the rule exp_of_log", logarithm, "-verify", RULES)
odd = [-1, np.inf, 2]
gopt(logarithm, sample("odd", [odd], [[np.nan, np.inf, 2]]), says=["the stored outputs on 1"])
gopt(
    logarithm,
    "-O0",
    sample("sign", [odd], [[np.nan, -np.inf, 2]]),
    status=1,
    says=["no rewrite or"],
)
gopt(logarithm, "-O0", sample("shape", [odd], [[1, 2]]), status=1, says=["shape [3], but [2] is"])
nothing = "(float[3] x) => (float[] y) { e = Exp(x) n = Neg(e) y = Sqrt(n) }"
gopt(model(nothing), "-verify", says=["warning: -verify compared no number"])

# Only these inputs show the fault, so the small file comes with its own.
clip = model(
    "(float[2] x) => (float[] y) { a = Abs(x) c = Clip(a, low, high) y = Sin(c) }",
    low=np.float32(0),
    high=np.float32(6),
)
said = blames("the rule clip_is_relu", clip, sample("large", [[-9, 1]], []), RULES)
repeats(said, "the rule clip_is_relu")
assert "-verify=m.fault\n" in said and list(np.load("m.fault/input_0.npy")) == [9, 1]

# A mask's fill does not widen the tolerance of its neighbours.
fill = model(
    "(float[8] x) => (float[] y) { t = Tanh(x) y = Concat<axis = 0>(t, fill) }",
    fill=np.full(50, -3e38, "f4"),
)
gopt(fill, "-verify", RULES, status=1)

# Sizes obey the guards, and integers are tamed until the model takes them.
related = """(float[1, 1, H, W] x, float[P] p, float[2] q, float[T] t, int64[2] i) => (float[] y, float[] z, float[] g) {
    y = MaxPool<kernel_shape = [40, 40]>(x) c = Concat<axis = 0>(p, q) r = Reshape(c, rows)
    z = MatMul(t, r) g = GatherElements(q, i) }"""
gopt(model(related, rows=np.array([-1, 1])), "-verify", says=["on 3 random samples"])
never = "(float[2] x, int64[1] i) => (float[] y) { j = Add(i, far) y = GatherElements(x, j) }"
gopt(model(never, far=np.array([9])), "-verify", status=1, says=["could not make up inputs"])

# Rounding that a threshold magnifies is no fault.
steps = model(
    "(float[256, 64] x) => (float[] y) { t = MatMul(x, w) s = Mul(t, k) y = Floor(s) }",
    w=(64, 64),
    k=np.float32(1000.1),
)
assert "error is 0\n" not in gopt(steps, "-verify")

# Quantized models, and flags that narrow, are held to looser bounds, but to some.
QUANTIZED = """(float[64, 64] x) => (float[] y) { t = MatMul(x, w) s = Mul(t, k) q = QuantizeLinear(s, step, zero)
    d = DequantizeLinear(q, step, zero) n = Neg(d) y = Relu(n) }"""
quantized = model(QUANTIZED, w=(64, 64), k=np.float32(1.1), step=np.float32(0.1), zero=np.int8(0))
gopt(quantized, "-verify", RULES, status=1, says=["the rule relu_of_neg"])
grid = model(
    "(float[3] x) => (float[] y) { q = QuantizeLinear(x, step) y = DequantizeLinear(q, step) }",
    step=np.float32(1),
)
gopt(grid, sample("step", [[10, 20, 30]], [[10, 21, 30]]))
gopt(grid, "-O0", sample("leap", [[10, 20, 30]], [[10, 30, 30]]), status=1)
dense = model("(float[4, 64] x) => (float[] y) { y = MatMul(x, w) }", w=(64, 64))
gopt(dense, "-verify", "-weights=int4:32", says=["verified without", "the narrowed model"])
gopt(dense, "-verify", "-weights=int4:32", "-rtol=1e-3", status=1, says=["too tight"])

# An expansion is no optional step, but it is found too.
Path("expand.rules").write_text(
    "set expand; rule half_swish rounding { match HardSwish(x); => x * 0.5; check x: f32[3]; }"
)
swish = model("(float[9] x) => (float[] y) { s = Sin(x) h = HardSwish(s) y = Cos(h) }")
flags = ["-verify", "-rules=expand.rules", "-avoid-ops=HardSwish", "-o", "out.onnx"]
assert "in 1 operation" in blames("the rule half_swish", swish, *flags)

# With no tolerance at all, even good schedules are at fault.
EXACT = ["-verify", "-rtol=0", "-atol=0"]
conv = model(
    "(float[1, 32, 24, 24] x) => (float[] y) { s = Sin(x) c = Conv(s, w) y = Cos(c) }",
    w=(32, 32, 3, 3),
)
assert "in 2 operations" in blames(
    "the schedule winograd", conv, "-verify", "-rtol=0", "-atol=1e-6"
)
gopt(
    dense := model("(float[9, 300] x) => (float[] y) { s = Sin(x) y = MatMul(s, w) }", w=(300, 40)),
    "-emit=tile",
    "-o",
    "t.gir",
)
edited = re.sub(
    r'\{[^{]*kind = "product".*?\}',
    '{kind = "strassen", rows = 3, vectors = 1, block_patches = 6, stages = 1}',
    Path("t.gir").read_text(),
)
Path("t.gir").write_text(edited)
gopt("t.gir", "-verify")
said = blames("the `schedule` that the file gives a strassen kernel", "t.gir", *EXACT)
assert "removing that `schedule` avoids it" in said

# A loop that waits for a lucky draw ends, and in the same round on both sides.
lucky = model("""(float[3] x) => (float[3] y) <int64 n = {1000000000}, bool yes = {1}> {
  y = Loop(n, yes, x) <body = g (int64 i, bool c, float[3] s) => (bool again, float[3] sum) {
    limit = Constant<value_float = 0.95>() one = RandomUniform<shape = [1]>() u = Squeeze(one)
    again = Less(u, limit) sum = Add(s, u) }>
}""")
gopt(lucky, "-verify", says=["the relative error is 0\n"])
