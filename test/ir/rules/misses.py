# RUN: %python %s %t
"""Each way of spoiling attention or GELU gives one remark, which names the node and the cause."""

import re
import subprocess
import sys
from pathlib import Path

import onnx
from onnx_cases import parse

ATTENTION = """(float[1, 2, 8, 4] q, float[1, 2, 4, 8] kt, float[1, 2, 8, 4] v, float[8, 8] m)
    => (float[1, 2, 8, 4] y) {
    root = Constant<value_float = 2.0>()
    qk = MatMul(q, kt) scaled = Div(qk, root) masked = Add(scaled, m)
    softmax = Softmax<axis = -1>(masked) y = MatMul(softmax, v) }"""
GELU = """(float[3, 8] x, float[3, 8] z) => (float[3, 8] y) {
    root = Constant<value_float = 1.4142135>() one = Constant<value_float = 1.0>()
    half = Constant<value_float = 0.5>()
    div = Div(x, root) erf = Erf(div) add = Add(erf, one) mul = Mul(x, add) y = Mul(mul, half) }"""
SECOND_OUTPUT = ("4] y)", "4] y, float[1, 2, 8, 8] other)")

# What is replaced, in pairs, and then the remark.
SPOILED_ATTENTION = [
    (
        *SECOND_OUTPUT,
        "y = ",
        "other = Neg(softmax) y = ",
        "/softmax: its result has a second user, /other",
    ),
    ("4] y)", "4] y, float[1, 2, 8, 8] softmax)", "/softmax: its result is also an output"),
    (*SECOND_OUTPUT, "y = ", "other = Neg(qk) y = ", "/qk: its result has a second user, /other"),
    (
        "axis = -1",
        "axis = 2",
        "/y: the condition `n == rank(q) - 1` (attention.rules:LINE) is false, where n is 2 (`axis` of /softmax), rank(q) is 4",
    ),
    (
        "y = MatMul(softmax",
        "cap = Tanh(softmax) y = MatMul(cap",
        "/cap: this Tanh stands between Softmax and MatMul",
    ),
    (
        "y = MatMul(softmax",
        "half = Cast<to = 10>(softmax) back = Cast<to = 1>(half) y = MatMul(back",
        "/back: this Cast and /half stand between Softmax and MatMul",
    ),
    (
        "masked = Add(scaled",
        "low = Div(scaled, root) cap = Tanh(low) high = Mul(cap, root) masked = Add(high",
        "/cap: this Tanh, /low and /scaled stand between MatMul and Mul",
    ),
    ("Softmax<", "LogSoftmax<", "/softmax: it is LogSoftmax, not Softmax"),
    (
        "Div(qk, root)",
        "Div(qk, m)",
        "/scaled: its operand from the input 'm' is not a constant, but must be one number",
    ),
    (
        "float",
        "double",
        "value_double = 2.0",
        "value = double {2.0}",
        "/y: the condition `elem(q) != f64` (attention.rules:LINE) is false, where elem(q) is f64",
    ),
]
SPOILED_GELU = [
    ("1.4142135", "1.5", "/div: its constant is 1.5, not ~sqrt(2)"),
    ("= 0.5", "= 0.6", "/y: its constant is 0.6, not 0.5"),
    ("= 1.0", "= 2.0", "/add: its constant is 2, not 1"),
    ("Erf(", "Atan(", "/erf: it is Atan, not Erf"),
    (
        "Div(x",
        "Div(z",
        "/div: its operand from the input 'z' is not the input 'x', which is `x` elsewhere in the pattern",
    ),
    (
        "add = Add(erf",
        "relu = Relu(erf) add = Add(relu",
        "/relu: this Relu stands between Erf and Add",
    ),
]
SOURCE = Path(sys.argv[1] + ".onnx")


def remarks(graph, *flags):
    model = parse(graph)
    for node in model.graph.node:
        node.name = "/" + node.output[0]
    onnx.save(model, SOURCE)
    command = ["gopt", SOURCE, "-emit=graph", *flags]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return [re.sub(r"rules:\d+", "rules:LINE", line.partition(": remark: ")[2]) for line in lines]


for name, whole, spoiled in (
    ("attention", ATTENTION, SPOILED_ATTENTION),
    ("gelu_erf", GELU, SPOILED_GELU),
):
    (done,) = remarks(whole, "-Rpass", "-Rpass-missed")
    assert done.startswith(f"{name} replaced /") and done.endswith(f"[-Rpass={name}]"), done
    for *changes, cause in spoiled:
        graph = whole
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in graph, old
            graph = graph.replace(old, new)
        got = remarks(graph, "-Rpass", "-Rpass-missed")
        if "Cast" in cause:
            assert "w is f16 (`to` of /half) [-Rpass-missed=cast_through_wider]" in got.pop()
        assert got == [f"{name} not fused at {cause} [-Rpass-missed={name}]"], (cause, got)
    assert not remarks(graph, "-Rpass-missed=^layer_norm$")
