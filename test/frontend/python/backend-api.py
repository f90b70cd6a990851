# RUN: %{emulator} %python %s %t
"""What ONNX's runner does not show of gopt.backend: one prepared model on inputs of several forms."""

import gopt
import numpy as np
from harness import parse, raises
from onnx.helper import make_node

backend = gopt.backend
x = np.arange(6, dtype="f").reshape(2, 3)


def same(got, wanted):
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(same, got, wanted))
    return got.dtype == wanted.dtype and np.array_equal(got, wanted)


model = parse("g (float[N, 3] x) => (float[N, 3] y, float[N, 3] z) { y = Neg(x) z = Abs(y) }")
for device in "CPU", "CUDA:0":
    assert backend.supports_device(device) and backend.is_compatible(model, device)
    prepared = backend.prepare(model, device, rtol=1e-3)
    for inputs in x, [x], {"x": x}:
        results = prepared.run(inputs)
        assert same(results[0], -x) and same(results["z"], x) and results.z is results[1]
    # The runner allows no absolute error in a log-probability near 0.
    [logs] = backend.run_node(make_node("LogSoftmax", ["x"], ["y"]), [x[0] * 20], device)
    np.testing.assert_allclose(logs, [-40, -20, -np.exp(-20)], rtol=1e-5)
assert same(backend.run_model(model.SerializeToString(), x).y, -x)
for device in "TPU", "CUDA:99":
    assert not backend.supports_device(device) and not backend.is_compatible(model, device)
with raises(gopt.Error, "no device 'TPU'"):
    backend.prepare(model, "TPU")
for inputs, text in [
    ([x, x], "not 2 inputs"),
    ({}, "'x' is missing"),
    ({"x": x, "w": x}, "no input 'w'"),
    (x.astype("d"), "float64"),
    (x[0], "'x'"),
]:
    with raises(gopt.InputError, text):
        prepared.run(inputs)
with raises(gopt.CompileError, "-fast"):
    backend.prepare(model, flags=["-fast"])

# Neither an input that might be bound nor one of an open form hides a refusal.
for graph in [
    "g (float[] x, int64 n) => (float y) { y = Unknown(x, n) }",
    "g (string[] x) => (string[] y) { y = Identity(x) }",
    "g (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }",
]:
    assert not backend.is_compatible(parse(graph))

# Only `axes` is bound, so other data and another `n` compile nothing.
prepared = backend.prepare(
    parse("""g (int64[] x, int64[1] axes, int64 n) => (int64[] y)
             { a = ReduceSum<keepdims = 0>(x, axes) y = Add(a, n) }""")
)
for data, axis in (x, 0), (x, 1), (x[None], 2):
    data = data.astype("q")
    assert same(prepared.run([data, [axis], 5])[0], data.sum(axis) + 5)
    compiled = prepared._session.cache_info().misses
    assert same(prepared.run([2 * data, [axis], 6])[0], 2 * data.sum(axis) + 6)
    assert prepared._session.cache_info().misses == compiled
with raises(gopt.CompileError, "axis"):
    prepared.run([data, [7], 5])

# Sequences of any length, with items of any ranks and sizes.
prepared = backend.prepare(parse("g (seq(float[]) s) => (seq(float[]) y) { y = Identity(s) }"))
for items in [], [x], [x[:0], x[0], x[0, 0], x]:
    assert same(prepared.run([items])[0], items)
with raises(gopt.InputError, "as a list"):
    prepared.run([x])
prepared = backend.prepare(
    parse("g (float[N, 3] x) => (seq(float[1, 3]) y) { y = SplitToSequence(x) }")
)
for rows in 2, 0, 1:
    assert same(prepared.run(x[:rows])[0], [x[k : k + 1] for k in range(rows)])

# Optionals, as inputs and as outputs that data decide on.
for kind, value in ("float[2, 3]", x), ("seq(float[2, 3])", [x, x]):
    prepared = backend.prepare(
        parse(f"g (optional({kind}) o) => (optional({kind}) y) {{ y = Identity(o) }}")
    )
    assert same(prepared.run([value])[0], value) and prepared.run([None])[0] is None
prepared = backend.prepare(
    parse("""g (float[2, 3] x, bool c) => (optional(float[2, 3]) y) { y = If(c) <
        then_branch = t () => (a) { a = Optional(x) },
        else_branch = e () => (b) { b = Optional<type: type_proto = float[2, 3]>() }> }""")
)
assert same(prepared.run([x, True])[0], x) and prepared.run([x, False])[0] is None

clip = make_node("Clip", ["x", "", "high"], ["y"])
assert same(backend.run_node(clip, [x, np.float32(2)])[0], x.clip(max=2))
squeeze = make_node("Squeeze", ["x"], ["y"], axes=[0])
assert same(backend.run_node(squeeze, {"x": x[None]}, opset_version=11)["y"], x)
assert same(backend.run_node(make_node("SequenceErase", ["s"], ["y"]), [[x, -x]])[0], [x])
with raises(gopt.InputError, "not 1 inputs"):
    backend.run_node(clip, [x])
