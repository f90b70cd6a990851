# RUN: %python %s %t
"""-weights: what engines and files store, that they agree, and how near the floats they stay."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from numerics import Case, assert_close, reference, run_engine
from onnx import numpy_helper

WORK = Path(sys.argv[1])
shutil.rmtree(WORK, ignore_errors=True)
WORK.mkdir(parents=True)


def gopt(*flags, status=0):
    done = subprocess.run(["gopt", *flags], cwd=WORK, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def error(got, wanted):
    return np.linalg.norm(got.astype("f8") - wanted) / np.linalg.norm(wanted.astype("f8"))


def narrow(case, flag):
    """The file and its results, which the engine must share, and those of the floats."""
    model = case.model()
    onnx.save(model, WORK / "in.onnx")
    gopt("in.onnx", flag, "-verify-each", "-o", "out.onnx")
    gopt("in.onnx", flag, "-verify-each", "-o", "out.gopt")
    onnx.checker.check_model(WORK / "out.onnx", full_check=True)
    written, feeds = onnx.load(WORK / "out.onnx"), case.feeds(model, {})
    got = reference(written, feeds)
    shutil.rmtree(WORK / "run", ignore_errors=True)
    assert_close(run_engine(WORK / "out.gopt", feeds.values(), WORK / "run"), got, case.tolerance)
    return written, got, reference(model, feeds)


def size(name):
    return (WORK / name).stat().st_size


def language_model(opset):
    """A tied table, a layer that is used twice, and a depth that ends within a block."""
    graph = """(int64[3] ids) => (float[3, 4096] y, float[3, 70] e) {
        e = Gather(table, ids)
        p = Gemm<transB = 1>(e, up, bias)  q = MatMul(p, down)
        r = Gemm<transB = 1>(q, up, bias)  s = MatMul(r, down)
        t = Transpose(table)  y = MatMul(s, t) }"""
    weights = {"table": (4096, 70), "up": (600, 70), "bias": (600,), "down": (600, 70)}
    return Case(graph, weights, inputs={"ids": [0, 77, 4095]}, opset=opset)


# The flag, the opset, the bits of a weight, its relative error, and operators that the file has.
FORMATS = [
    ("f16", 13, 16, 3e-4, {"Cast": 4}),
    ("bf16", 13, 16, 2e-3, {"Cast": 4}),
    ("int8", 13, 9, 9e-3, {"DequantizeLinear": 3}),
    ("int4", 21, 7, 0.09, {"DequantizeLinear": 4}),
    ("int4:16", 18, 7, 0.08, {"MatMulNBits": 5, "GatherBlockQuantized": 1}),
]
for name, opset, bits, rounding, operators in FORMATS:
    written, got, wanted = narrow(language_model(opset), f"-weights={name}")
    assert rounding / 2 < error(got[1], wanted[1]) < rounding, (name, error(got[1], wanted[1]))
    assert error(got[0], wanted[0]) < 4 * rounding, name
    counts = Counter(node.op_type for node in written.graph.node)
    assert all(counts[op] == count for op, count in operators.items()), (name, counts)
    assert opset == 18 or not any(node.domain for node in written.graph.node), name
    count = 2 * 4096 * 70 + 2 * 600 * 70
    assert size("out.onnx") < count * bits / 8 + 8000, (name, size("out.onnx"))
    assert size("out.gopt") < 1.15 * count * bits / 8 + 70000, (name, size("out.gopt"))

# The scales leave less error than those that just cover each block.
eye = np.eye(64, dtype="f4")
case = Case("(float[64, 64] x) => (float[64, 50] y) { y = MatMul(x, w) }", {"w": (64, 50)})
case.inputs, case.opset = {"x": eye}, 21
_, (got,), (w,) = narrow(case, "-weights=int4")
blocks = w.reshape(2, 32, 50)
steps = np.take_along_axis(blocks, np.abs(blocks).argmax(1, keepdims=True), 1) / -8
plain = np.clip(np.round(blocks / steps), -8, 7) * steps
assert error(got, w) < 0.96 * error(plain, blocks)

# The simplifier leaves the Cast of small weights too.
written, _, _ = narrow(case, "-weights=bf16")
assert [node.op_type for node in written.graph.node] == ["Cast", "MatMul"]

# Blocks of zeros, and of numbers whose squares do not fit a float, are as good as any.
w = w * np.array([0, 1e-30, 1e25, 1, 1] * 10, "f4")
case.weights = {"w": w}
_, (got,), _ = narrow(case, "-weights=int4")
assert not got[:, ::5].any() and all(error(got[:, k::5], w[:, k::5]) < 0.1 for k in (1, 2, 3))

# Weights that do not fit stay as they are.
said = gopt("in.onnx", "-weights=f16", "-o", "out.onnx").stderr
assert "warning: MatMul: a weight is" in said and "this layer keeps f32" in said, said
np.testing.assert_array_equal(reference(onnx.load(WORK / "out.onnx"), {"x": eye})[0], w)

# The scores of a vocabulary get eight bits, but not a layer as wide that another follows.
for opset in (18, 21):
    graph = "(float[1, 20] x) => (float[1, 16384] y) { p = MatMul(x, words) y = Neg(p) }"
    case = Case(graph, {"words": (20, 16384)}, opset=opset, tolerance=2e-5 if opset == 21 else 0.01)
    _, (got,), (wanted,) = narrow(case, "-weights=int4")
    assert 0.001 < error(got, wanted) < 0.01
graph = (
    "(float[1, 20] x, float[16384, 99] v) => (float[1, 99] y) { p = MatMul(x, w) y = MatMul(p, v) }"
)
_, (got,), (wanted,) = narrow(Case(graph, {"w": (20, 16384)}), "-weights=int4")
assert 0.04 < error(got, wanted) < 0.12

# Convolutions and short tables get eight bits. A table of factors, as in a rotation, is left.
case = Case(
    """(float[1, 16, 6, 6] x, int64[2] at) => (float[1, 20, 2, 2] y, float[2, 32] z) {
        y = Conv<strides = [2, 2]>(x, w)  a = Gather(places, at)  c = Gather(cosines, at)
        r = Relu(a)  z = Mul(r, c) }""",
    {"w": (20, 16, 3, 3), "places": (100, 32), "cosines": (5000, 32)},
    opset=21,
)
written, got, wanted = narrow(case, "-weights=int4")
stored = {tuple(t.dims): numpy_helper.to_array(t).dtype for t in written.graph.initializer}
assert (stored[20, 16, 3, 3], stored[100, 32], stored[5000, 32]) == ("i1", "i1", "f4"), stored
assert all(error(a, b) < 0.01 for a, b in zip(got, wanted, strict=True))

# A model in f16 has scales of f16.
half = np.random.default_rng(0).standard_normal((64, 50)).astype("f2")
case = Case("(float16[2, 64] x) => (float16[2, 50] y) { y = MatMul(x, w) }", {"w": half})
case.opset, case.tolerance = 21, 2e-3
_, (got,), (wanted,) = narrow(case, "-weights=int4")
assert 0.04 < error(got, wanted) < 0.12

gopt("in.onnx", "-emit=tile", "-o", "tile.gir")
assert "-weights works on a graph" in gopt("tile.gir", "-weights=int8", status=1).stderr

for wrong in ("int3", "int4:", "int4:24", "int4:512", "int8:32"):
    said = gopt("in.onnx", f"-weights={wrong}", status=2).stderr
    assert f"found '{wrong}', but expected f16, bf16, int8, int4, or int4:BLOCK" in said, said
