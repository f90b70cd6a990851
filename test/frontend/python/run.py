# RUN: %python %s %t
"""What InferenceSession.run takes and gives."""

import gc
import sys
import tracemalloc
from collections import OrderedDict

import gopt
import ml_dtypes
import numpy as np
import onnx
from harness import parse, raises, same

session = gopt.InferenceSession(
    parse("""g (float[N, 3] x, int64 k) => (float[N, 3] y, int64[2, M] where, int64 next) {
        y = Neg(x)  where = NonZero(x)  one = Constant<value_int = 1>()  next = Add(k, one) }""")
)
x, k = np.arange(12, dtype="f").reshape(4, 3), np.array(6)


def check(given, k=k, feed=dict):
    plain = np.asarray(given, "f")
    results = session.run(None, feed(x=given, k=k))
    for result, expected in zip(
        results, [-plain, np.array(plain.nonzero()), np.array(7)], strict=True
    ):
        same(result, expected)
        assert type(result) is np.ndarray and result.flags.writeable and result.flags.owndata
    return results


# The same shapes with more and fewer nonzeros, and other shapes, leave earlier results alone.
first = check(x)
for other in x * 0, x + 1, x[:0], x[:1], np.ones((9000, 3), "f"):
    check(other)
check(first[0])
same(first[0], -x)
same(first[1], np.array(x.nonzero()))

frozen = np.frombuffer(x.tobytes(), "f").reshape(4, 3)
misaligned = np.frombuffer(b"\0" + x.tobytes(), "f", offset=1).reshape(4, 3)
for form in (
    frozen,
    misaligned,
    x[::-2],
    np.asfortranarray(x),
    x.astype(">f"),
    np.broadcast_to(x[1], (4, 3)),
):
    check(form)
check(np.ma.array(x), feed=OrderedDict)
check([[1, 0, 2.5]], 6)
check(x, np.int64(6))
check(x, np.array(6, np.longlong))

feed = {"x": x, "k": k}
for names in ["next", "y"], ("next", "y"), iter(["next", "y"]):
    after, y = session.run(names, feed)
    same(y, -x)
    same(after, np.array(7))
assert len(session.run([], feed)) == 3
one, two = session.run(output_names=["y", "y"], input_feed=feed, run_options=gopt.RunOptions())
same(one, two)
assert not np.shares_memory(one, two)

# An output that is not asked for does not go to the array of an earlier call.
session.run(["next"], {"x": x + 5, "k": k})
same(one, -x)

# A dense input is not copied, and a call holds on to nothing.
large = np.zeros((100_000, 3), "f")
tracemalloc.start()
references = sys.getrefcount(large)
for _ in range(20):
    session.run(["next"], {"x": large, "k": k})
    session.run(["next"], {"x": large, "k": 6})
assert tracemalloc.get_traced_memory()[1] < large.nbytes / 10
assert sys.getrefcount(large) == references
tracemalloc.stop()

for bad, message in [
    ({"x": x}, r"\['k'\] are missing"),
    ({"x": x, "K": k}, r"\['k'\] are missing.*'K'"),
    ({**feed, "z": x}, "no input 'z'; it has 'x', 'k'"),
    ({**feed, "x": x.astype("d")}, "'x' has type float64, but the engine wants float32.*astype"),
    ({**feed, "x": x.astype("i4")}, "has type int32"),
    ({**feed, "x": x.T}, r"'x' has shape \[3, 4\], but the engine wants \[N, 3\]"),
    ({**feed, "x": np.ones((1,) * 20, "f")}, "rank 20"),
    ({**feed, "x": [[1], [2, 3]]}, "not a tensor of float32"),
    ({**feed, "x": None}, "has type object"),
    ({**feed, "x": "text"}, "has type str"),
    ({**feed, "k": 1.5}, "has type float64"),
    ({**feed, "k": 2**63}, "not a tensor of int64"),
]:
    with raises(gopt.InputError, message):
        session.run(None, bad)
with raises(ValueError, "no output 'z'; it has 'y', 'where', 'next'"):
    session.run(["z"], feed)
with raises(TypeError, "must be None or a list"):
    session.run("y", feed)
with raises(TypeError, "must map names"):
    session.run(None, [x, k])
with raises(gopt.Error, "terminate"):
    session.run(None, feed, gopt.RunOptions(terminate=True))
results = check(x)
session = None
gc.collect()
same(results[0], -x)

lookup = gopt.InferenceSession(
    parse("g (float[3] t, int64[1] i) => (float[1] y) { y = Gather(t, i) }")
)
with raises(gopt.InputError, "index"):
    lookup.run(None, {"t": x[1], "i": [3]})
same(lookup.run(None, {"t": x[1], "i": [2]})[0], x[1, 2:])

# More inputs and outputs than a call has room for without allocating. Some outputs are inputs,
# constants or each other, and a failure holds on to nothing either.
ports = ", ".join(f"float[N] x{n}" for n in range(12))
many = gopt.InferenceSession(
    parse(f"""g ({ports}) => ({ports}, float c, float[N] y, float[N] y) <float c = {{5}}>
        {{ y = Neg(x11) }}""")
)
feed = {f"x{n}": np.full(2, n, "f") for n in range(12)}
expected = [*feed.values(), np.array(5, "f"), -feed["x11"], -feed["x11"]]
references = [*map(sys.getrefcount, expected)]
for bad in x[0], x[0, :2].astype("d"):
    with raises(gopt.InputError, "x11"):
        many.run(None, feed | {"x11": bad})
for _ in range(2):
    results = many.run(None, feed)
    for n in range(len(expected)):
        same(results[n], expected[n])
        results[n].fill(-1)
assert references == [*map(sys.getrefcount, expected)]

# As in NumPy, any byte but 0 is true.
logic = gopt.InferenceSession(
    parse("g (bool[3] a, bool[3] b) => (float[3] y) { e = Equal(a, b) y = Cast<to = 1>(e) }")
)
a, b = np.uint8([[0, 2, 255], [128, 1, 4]]).view(bool)
same(logic.run(None, {"a": a, "b": b})[0], np.float32([0, 1, 1]))

# Every element type, in both directions.
numbers = [n for n in onnx.TensorProto.DataType.values() if n not in (0, 8, 14, 15)]
info = onnx.helper.make_tensor_value_info
nodes, inputs, outputs, feed = [], [], [], {}
for n in numbers:
    nodes += [
        onnx.helper.make_node("Cast", [f"x{n}"], [f"f{n}"], to=1),
        onnx.helper.make_node("Cast", [f"f{n}"], [f"y{n}"], to=n),
    ]
    inputs.append(info(f"x{n}", n, [3]))
    outputs += [info(f"f{n}", 1, [3]), info(f"y{n}", n, [3])]
    feed[f"x{n}"] = np.array([1, 2, -1]).astype(onnx.helper.tensor_dtype_to_np_dtype(n))
feed["x24"] = np.array([1, 2, 0.5], ml_dtypes.float8_e8m0fnu)
casts = gopt.InferenceSession(
    onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", inputs, outputs))
)
results = iter(casts.run(None, feed))
for n, declared, given in zip(numbers, casts.get_inputs(), feed.values(), strict=True):
    assert declared.type == f"tensor({onnx.TensorProto.DataType.Name(n).lower()})", declared
    same(next(results), given.astype("f"))
    back = next(results)
    assert back.dtype == given.dtype and (back == given).all(), (back, given)
