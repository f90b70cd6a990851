# RUN: gopt -check-rules=%S/Inputs/operators.rules
# RUN: %python %s %S/Inputs/operators.rules %t
# RUN: %{emulator} GOPT_PTXAS= %python %s %S/Inputs/operators.rules %t gpu
"""Operators from a loaded file import, fold, fuse, run on each target and are written back."""

import subprocess
import sys
from pathlib import Path

import onnx
from exported import simplify
from numerics import Case, assert_close, check, reference

RULES, WORK = f"-rules={sys.argv[1]}", Path(sys.argv[2])
INTERFACE = "(float[N, 16] x, float[24] t) => (float[N, 24] y, float[1, 24] sums)"
WEIGHTS = {"w": (24, 16), "b": (24,), "c": (24,)}


def snake(x, y, alpha):
    return f"""{y}_a = Constant<value_float = {alpha}>() {y}_m = Mul({x}, {y}_a) {y}_s = Sin({y}_m)
        {y}_q = Mul({y}_s, {y}_s) {y}_d = Div({y}_q, {y}_a) {y} = Add({x}, {y}_d)"""


CASE = Case(
    f"""{INTERFACE} {{
        floor = com.example.Snake(c)
        p = com.example.Linear(x, w) h = Add(p, b)
        s = com.example.Snake<alpha = 0.5>(h, floor) r = com.example.Relu(s)
        two = Constant<value_float = 2.0>() d = Sub(r, t) y = Pow(d, two)
        unused, sums = com.example.Linear<axis = 0>(x, w, c) }}""",
    WEIGHTS,
    sizes=[{"N": 1}, {"N": 7}],
    oracle=f"""{INTERFACE} {{
        {snake("c", "floor", 1.0)}
        wt = Transpose(w) p = MatMul(x, wt) h = Add(p, b)
        {snake("h", "z", 0.5)} s = Max(z, floor) r = LeakyRelu<alpha = 0.25>(s)
        d = Sub(r, t) y = Mul(d, d)
        zero = Constant<value_ints = [0]>() e = Add(p, c) sums = ReduceSum(e, zero) }}""",
)


def gopt(*words):
    done = subprocess.run(["gopt", *words], capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def custom_nodes(path):
    return sorted(node.op_type for node in onnx.load(path).graph.node if node.domain)


if "gpu" in sys.argv:
    check(CASE, [[RULES, "-target=sm_80", "-precision=f32", "-fno-fallback"]])
    sys.exit()
check(CASE, [[RULES], [RULES, "-O0"]])

WORK.mkdir(exist_ok=True)
source, written, model = WORK / "in.onnx", WORK / "out.onnx", CASE.model()
model.opset_import.add(domain="com.example", version=3)
onnx.save(model, source)
assert "unsupported operators: Snake (com.example" in gopt(source, "-o", WORK / "a.gopt")

graph = gopt(source, RULES, "-emit=graph", "-stats")
assert graph.count("graph.Snake(") == 1, "the one on a constant is folded"
assert "graph.Linear(" not in graph and "graph.Transpose(" not in graph, graph
assert "rule squared_difference: 1" in graph and "rule linear_takes_bias: 1" in graph, graph
assert "warning" not in graph, graph
assert "Snake" in next(
    line
    for line in gopt(source, RULES, "-report", "-o", WORK / "a.gopt").splitlines()
    if "MatMul +" in line
)

simplify(source, written, RULES)
assert custom_nodes(written) == ["Linear", "Linear", "Relu", "Snake"], custom_nodes(written)
assert [o.version for o in onnx.load(written).opset_import if o.domain == "com.example"] == [3]

simplify(source, written, RULES, "-avoid-ops=Snake,Linear,Relu")
assert not custom_nodes(written)
feed = CASE.feeds(model, {"N": 3})
assert_close(reference(onnx.load(written), feed), CASE.answers(feed), 2e-5)

# An element's rank is 0, so this body would mean something else on tensors.
(WORK / "rank.rules").write_text("op A(x) -> (y) [pointwise] = x + rank(x);")
(WORK / "rank.gir").write_text("func @main(%x: f32[3]) {\n%y = graph.A(%x)\nreturn %y\n}")
assert "cannot be expanded" in gopt(WORK / "rank.gir", f"-rules={WORK}/rank.rules", "-o", written)
assert "did you mean 'Snake'" in gopt(source, RULES, "-avoid-ops=Snak", "-o", written)
