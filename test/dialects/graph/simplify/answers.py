# RUN: %python %s
"""Each simplified file has just the operators listed, gives ONNX Runtime the answers that the
original gives it, and comes through a second run unchanged."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from numerics import Case, assert_close, reference

SIZES = [{"N": 2, "S": 3}, {"N": 1, "S": 7}]
OR_EMPTY = [*SIZES, {"N": 0, "S": 3}, {"N": 2, "S": 0}]
END = 2**63 - 1
CASES = []


def case(inputs, outputs, nodes, wanted, sizes=SIZES, opset=18, **weights):
    """Integers and lists among the weights are of int64, and tuples are random shapes."""
    weights = {k: np.float32(v) if isinstance(v, float) else v for k, v in weights.items()}
    graph = f"({inputs}) => ({outputs}) {{ {nodes} }}"
    CASES.append((Case(graph, weights, sizes, opset=opset), sorted(wanted.split())))


# Sizes

LENGTHS = "s = Shape(x) n = Gather(s, i0) l = Gather(s, i1)"
LISTS = {"i0": [0], "i1": [1]}
case(
    "float[N, S, 6] x",
    "float[N, S, 2, 3] y",
    f"{LENGTHS} t = Concat<axis = 0>(n, l, rest) y = Reshape<allowzero = 1>(x, t)",
    "Reshape",
    OR_EMPTY,
    rest=[2, 3],
    **LISTS,
)
# A -1 for 6 * S would fail on an empty batch.
case(
    "float[N, S, 6] x",
    "float[N, 1, W] y",
    f"{LENGTHS} w = Mul(l, six) t = Concat<axis = 0>(n, i1, w) y = Reshape<allowzero = 1>(x, t)",
    "Flatten Unsqueeze",
    OR_EMPTY,
    six=[6],
    **LISTS,
)
# Without `allowzero`, one Reshape would fail on an empty batch.
case(
    "float[N, S, 6] x",
    "float[1, N, W] y, float[1, N, W] z",
    "a = Flatten(x) y = Unsqueeze(a, i0) e = Exp(x) b = Flatten(e) z = Unsqueeze(b, i0)",
    "Flatten Unsqueeze Exp Flatten Unsqueeze",
    OR_EMPTY,
    opset=13,
    **LISTS,
)
case(
    "float[1, N, S, 6] x",
    "float[N, S, 2, 3] y",
    "a = Squeeze(x, i0) y = Reshape(a, to)",
    "Squeeze Reshape",
    OR_EMPTY,
    opset=13,
    to=[0, 0, 2, 3],
    **LISTS,
)
case(
    "float[N, S, 6] x",
    "float[N, W] y",
    f"{LENGTHS} w = Mul(l, six) t = Concat<axis = 0>(n, w) y = Reshape<allowzero = 1>(x, t)",
    "Flatten",
    OR_EMPTY,
    six=[6],
    **LISTS,
)
case(
    "float[N, S] x",
    "float[1, N, 1, S] y",
    "a = Unsqueeze(x, i1) y = Unsqueeze(a, i0)",
    "Unsqueeze",
    OR_EMPTY,
    **LISTS,
)
case(
    "float[N, 1, S] x",
    "float[1, N, S] y",
    "y = Transpose<perm = [1, 0, 2]>(x)",
    "Transpose",
    OR_EMPTY,
)
case(
    "float[N, 1, S] x",
    "float[N, 4, S] y",
    "s = Shape(x) t = Mul(s, k) y = Expand(x, t)",
    "Expand",
    OR_EMPTY,
    k=[1, 4, 1],
)
# In symbols, this quotient would take nine nodes.
case(
    "float[N, S] x",
    "int64[1] y",
    "s = Shape(x) l = Gather(s, i1) d = Sub(l, five) y = Div(d, two)",
    "Shape Add Div",
    OR_EMPTY,
    i1=[1],
    five=[5],
    two=[2],
)
# Only its size is needed of the Slice.
case(
    "float[N, S] x",
    "int64[2] y",
    "t = Slice(x, five, e, i1, two) y = Shape(t)",
    "Shape Shape Div Add Max Concat",
    OR_EMPTY,
    i1=[1],
    five=[5],
    two=[2],
    e=[END],
)
case(
    "float[N, S] x",
    "int64[1] y",
    "p = NonZero(x) s = Shape(p) c = Gather(s, i1) d = Add(c, c) y = Add(d, c)",
    "NonZero Shape Mul",
    i1=[1],
)
POOLED = "p = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(x) s = Shape(p)"
case(
    "float[N, 1, S, S] x",
    "float[N, 1, H, W] p, int64[4] y",
    f"{POOLED} y = Mul(s, k)",
    "MaxPool Shape Mul",
    k=[1, 1, 2, 2],
)
case(
    "float[N, 1, S, S] x",
    "float[N, 1, H, W] p, int64[1] y",
    f"{POOLED} h = Gather(s, k) d = Add(h, h) y = Add(d, k)",
    "MaxPool Shape Mul Add",
    k=[3],
)
# The pads are no tensor's sizes.
case(
    "float[S] x, int64[2] p",
    "int64[1] y",
    "z = Pad(x, p) s = Shape(z) y = Add(s, i1)",
    "Pad Shape Add",
    i1=[1],
)

# Slices

for ends in [(1, END, 1, END), (1, 5, -2, END), (-3, END, 1, 9), (1, -1, 1, -1), (5, 2, 0, 3)]:
    case(
        "float[N, 7] x",
        "float[N, K] y",
        "t = Slice(x, a, b, i1) y = Slice(t, c, d, i1)",
        "Slice",
        i1=[1],
        **dict(zip("abcd", ([n] for n in ends), strict=True)),
    )
case(
    "float[N, S] x",
    "float[J, K] y",
    "t = Slice(x, i1, e, i0) y = Slice(t, m, low, m, m)",
    "Slice",
    OR_EMPTY[:3],
    e=[END],
    m=[-1],
    low=[-END],
    **LISTS,
)

# Windows

IMAGE, ANY_IMAGE = "float[N, 4, 5, S] x", "float[N, C, H, W] y"
BORDER = [0, 0, 1, 2, 0, 0, 0, 1]
NORM = {"g": (6,), "h": (6,), "m": (6,), "v": np.linspace(0.5, 2, 6, dtype="f4")}
case(
    IMAGE,
    ANY_IMAGE,
    "p = Pad(x, border) y = Conv<pads = [1, 0, 0, 2], strides = [2, 1]>(p, w)",
    "Conv",
    border=BORDER,
    w=(3, 4, 2, 2),
)
for pool, value, wanted in [
    ("AveragePool<", 0.0, ""),
    ("AveragePool<pads = [1, 0, 0, 0], ", 0.0, "Pad"),
    ("AveragePool<ceil_mode = 1, ", 0.0, "Pad"),
    ("MaxPool<", -np.inf, ""),
    ("MaxPool<", 0.0, "Pad"),
]:
    case(
        IMAGE,
        ANY_IMAGE,
        f"p = Pad(x, border, value) y = {pool}kernel_shape = [3, 3], strides = [2, 2]>(p)",
        f"{pool.partition('<')[0]} {wanted}",
        border=BORDER,
        value=value,
    )
case(
    IMAGE,
    ANY_IMAGE,
    """c = ConvTranspose<group = 2, strides = [2, 2]>(x, w) n = BatchNormalization(c, g, h, m, v)
       s = Mul(n, k) y = Add(k, s)""",
    "ConvTranspose",
    w=(4, 3, 2, 3),
    k=(6, 1, 1),
    **NORM,
)

# Products

case(
    "float[4, N] x",
    "float[N, 6] y",
    """t = Transpose(x) p = MatMul(t, w) q = Add(p, g) n = BatchNormalization(q, g, h, m, v)
       s = Mul(n, h) y = Add(s, m)""",
    "Gemm",
    w=(4, 6),
    **NORM,
)
case(
    "float[N, 4] x, float[6, 4] w",
    "float[6, N] y",
    "t = Transpose(w) p = Gemm<alpha = 0.5>(x, t) y = Transpose(p)",
    "Gemm",
)
case(
    "int32[N, 4] x, int32[4, 3] w",
    "int32[N, 3] y",
    "p = MatMul(x, w) y = Add(p, b)",
    "MatMul Add",
    b=np.int32([1, 2, 3]),
)
case(
    "float[N, S, 4] x",
    "float[N, 2, S, 3] y",
    """p = MatMul(x, w) q = Add(p, b) r = Reshape(q, heads) t = Transpose<perm = [0, 2, 1, 3]>(r)
       y = Mul(t, k)""",
    "MatMul Add Reshape Transpose",
    w=(4, 6),
    b=(6,),
    heads=[0, 0, 2, 3],
    k=0.3,
)

# Transposes

LAST, FIRST = "Transpose<perm = [0, 2, 3, 1]>", "Transpose<perm = [0, 3, 1, 2]>"
case(
    f"{IMAGE}, float[N, 4, 5, S] z",
    ANY_IMAGE,
    f"""a = {LAST}(x) b = {LAST}(z) c = Relu(a) d = Tanh(b) e = Mul(c, k) f = Add(e, d)
        g = Concat<axis = 3>(f, c) h = Pad(g, border) i = Slice(h, i1, e7, m1)
        j = Softmax<axis = 1>(i) l, n = Split<axis = -1, num_outputs = 2>(j) o = Sub(l, n)
        y = {FIRST}(o)""",
    "Relu Tanh Mul Add Concat Pad Slice Softmax Split Sub",
    k=(4,),
    border=[0, 1, 2, 0, 0, 0, 3, 1],
    i1=[1],
    e7=[7],
    m1=[-1],
)
case(
    IMAGE,
    "float[N, 4] y",
    f"a = {LAST}(x) b = Relu(a) y = ReduceMean<keepdims = 0>(b, axes)",
    "Relu ReduceMean",
    axes=[1, 2],
)
case(
    IMAGE,
    "int64[N, 4, S] y",
    f"a = {LAST}(x) b = ArgMax<axis = 1, keepdims = 0>(a) y = Transpose<perm = [0, 2, 1]>(b)",
    "ArgMax",
)

# Pairs

case(
    "float[N, S] x",
    "float[N, 1] y",
    "r = ReduceL2<keepdims = 0>(x, i1) y = Unsqueeze(r, i1)",
    "ReduceL2",
    OR_EMPTY[:3],
    i1=[1],
)
case(
    "float[N, S] x",
    "float[N, S] y",
    "r = Relu(x) y = Clip(r, low, high)",
    "Clip",
    low=-1.0,
    high=0.5,
)
for zero, wanted in [(-128, ""), (-100, "Relu")]:
    case(
        "float[N, S] x",
        "int8[N, S] y",
        """r = Relu(x) q = QuantizeLinear(r, s, z) d = DequantizeLinear(q, s, z)
           y = QuantizeLinear(d, s, z)""",
        f"QuantizeLinear {wanted}",
        s=0.01,
        z=np.int8(zero),
    )

# Constants and control

case(
    "float[N, 2] x",
    "float[N, 3] y",
    "d = DequantizeLinear(q, s) y = MatMul(x, d)",
    "DequantizeLinear MatMul",
    q=np.int8([[1, 2, 3], [4, 5, 6]]),
    s=0.5,
)
case(
    "float[N, 200] x",
    "float[N, 300] y",
    "w = ConstantOfShape<value = float[1] {0.5}>(extents) t = Transpose(w) y = MatMul(x, t)",
    "ConstantOfShape MatMul",
    extents=[300, 200],
)
case(
    "float[N, 200] x",
    "float[N, 300] y",
    "w = Expand(half, extents) y = MatMul(x, w)",
    "Expand MatMul",
    opset=8,
    half=0.5,
    extents=[200, 300],
)
BODY = """body = round (int64 i, bool go, float[N, S] h) => (bool on, float[N, S] next, float[N, S] row) {
    on = Identity(go) f = Cast<to = 1>(i) g = Add(h, f) next = Tanh(g) row = Neg(h) }"""
case(
    "float[N, S] x",
    "float[N, S] y, float[1, N, S] z",
    f"y, z = Loop<{BODY}>(trips, yes, x)",
    "Tanh Neg Unsqueeze",
    trips=1,
    yes=True,
)
case(
    "float[N, S] x",
    "float[N, S] y",
    f"l, z = Loop<{BODY}>(trips, no, x) y = Abs(l)",
    "Abs",
    trips=5,
    no=False,
)
case(
    "float[N, S] x",
    "float[N, S] y",
    f"y, z = Loop<{BODY}>(trips, yes, x)",
    "Loop Identity Cast Add Tanh Neg",
    trips=2,
    yes=True,
)
case(
    "float[N, S, 6] x, bool c",
    "float[N, S, 2, 3] y",
    f"""{LENGTHS} t = Concat<axis = 0>(n, l, rest) y = If(c) <
        then_branch = a () => (float[N, S, 2, 3] r) {{
            u = Transpose(x) v = Exp(u) w = Transpose(v) r = Reshape(w, t) }},
        else_branch = b () => (float[N, S, 2, 3] z) {{ z = ConstantOfShape(t) }}>""",
    "If Exp Reshape Shape Concat ConstantOfShape",
    rest=[2, 3],
    **LISTS,
)
case(
    "float[N, 2, S] x, float[N, 2] first",
    "float[N, 2] last, float[N, S, 2] y, int64[3] sizes",
    """last, stack = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [-1],
        scan_output_axes = [1], body = step (float[N, 2] s, float[N, 2] e)
                                    => (float[N, 2] o, float[N, 2] p) {
            a = Neg(e) b = Neg(a) k = Add(one, one) c = Mul(b, k) o = Add(s, c) p = Exp(s) }>
       t = Transpose(stack) y = Transpose(t) sizes = Shape(t)""",
    "Scan Mul Add Exp Shape Shape Concat",
    one=1.0,
)
# ONNX Runtime reverses the axis, where ONNX would give nothing.
case(
    "float[N, S] x",
    "float[N, S] y, int64[2] sizes",
    "y = Slice(x, back, end, i1, back) sizes = Shape(y)",
    "Slice Shape",
    back=[-1],
    end=[END],
    **LISTS,
)


def operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


def check(test, wanted, work):
    files = [work / f"{k}.onnx" for k in range(3)]
    onnx.save(test.model(), files[0])
    for source, written in zip(files, files[1:], strict=False):
        done = subprocess.run(
            ["gopt", "-verify-each", source, "-o", written], capture_output=True, check=False
        )
        assert not done.returncode, done.stderr
    model = onnx.load(files[1])
    onnx.checker.check_model(model, full_check=True)
    for sizes in test.sizes:
        feeds = test.feeds(model, sizes)
        assert_close(reference(model, feeds), test.answers(feeds), test.tolerance)
    assert sorted(operators(model.graph)) == wanted, list(operators(model.graph))
    assert files[1].read_bytes() == files[2].read_bytes(), "a second run changes it"


failures = 0
for test, wanted in CASES:
    with tempfile.TemporaryDirectory() as work:
        try:
            check(test, wanted, Path(work))
        except Exception as error:  # onnx and onnxruntime raise unrelated classes
            print(f"FAILED: {test.graph}\n{str(error)[:400]}")
            failures += 1
sys.exit(failures > 0)
