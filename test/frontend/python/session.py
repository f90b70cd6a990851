# RUN: %python %s %t
"""A session's description and options, beside ONNX Runtime's."""

import lzma
from pathlib import Path

import gopt
import numpy as np
import onnx
import onnxruntime as ort
from harness import cache, factor_of, parse, raises, same, scaling, warns

ort.set_default_logger_severity(3)
model = parse("""graph_name (float[batch, ?, 3] x, float16[batch] h, bool b, float[3] bias)
    => (float[rows, ?, 3] y, float16[?] g, bool c, int64[3, ?] where) <float[3] bias = {1, 2, 3}> {
    y = Add(x, bias)  g = Identity(h)  c = Not(b)  where = NonZero(x) }""")
model.producer_name, model.domain, model.model_version = "maker", "org.example", 2**40
model.doc_string, model.graph.doc_string = "größe", "of the graph"
onnx.helper.set_model_props(model, {"labels": "{0: 'cat'}", "empty": ""})
model.graph.input[0].type.tensor_type.shape.dim[1].denotation = "DATA_TIME"
onnx.save(model, "m.onnx")
feed = {"x": np.ones((2, 5, 3), "f"), "h": np.ones(2, "e"), "b": np.array(True)}


def described(session):
    lists = session.get_inputs(), session.get_outputs()
    meta = session.get_modelmeta()
    return (
        [[(each.name, each.type, each.shape) for each in args] for args in lists],
        {name: getattr(meta, name) for name in dir(ort.ModelMetadata) if name[0] != "_"},
        session.get_providers(),
        session.get_provider_options(),
    )


def both(change=lambda options: None):
    sessions = []
    for module in gopt, ort:
        options = module.SessionOptions()
        change(options)
        sessions.append(module.InferenceSession("m.onnx", options, ["CPUExecutionProvider"]))
    assert described(sessions[0]) == described(sessions[1]), [*map(described, sessions)]
    return sessions


ours, theirs = both()
with warns("taken as constants"):
    Path("engine").write_bytes(gopt.compile(model))
gopt.compile(scaling(), "stripped.gopt", flags=["-strip"])
stored = Path(__file__).parents[2] / "runtime/format/Inputs/version1-metadata.gopt.xz"
assert gopt.InferenceSession(
    lzma.decompress(stored.read_bytes())
).get_modelmeta() == gopt.ModelMetadata(
    "maker", "negate", "org.example", "about", "", 7, {"key": "value"}
)
assert described(gopt.InferenceSession("engine")) == described(theirs)
assert gopt.InferenceSession("stripped.gopt").get_modelmeta() == gopt.ModelMetadata()

# An initializer that is also an input may be fed.
assert [*map(str, ours.get_overridable_initializers())] == [
    *map(str, theirs.get_overridable_initializers())
]
for more in {}, {"bias": np.array([7, 8, 9], "f")}, {}:
    for got, expected in zip(
        ours.run(None, feed | more), theirs.run(None, feed | more), strict=True
    ):
        same(got, expected)
with raises(gopt.InputError, "no input 'bais'; it has 'x', 'h', 'b', 'bias'"):
    ours.run(None, feed | {"bais": 1})
stale = gopt.InferenceSession("m.onnx")
onnx.save(scaling(), "m.onnx")
with raises(gopt.Error, "changed or are gone"):
    stale.run(None, feed | {"bias": [1, 1, 1]})
onnx.save(model, "m.onnx")


def override(options):
    options.add_free_dimension_override_by_name("batch", 2)
    options.add_free_dimension_override_by_denotation("data_time", 5)


ours, _ = both(override)
ours.get_inputs()[0].shape[0] = 1
assert ours.get_inputs()[0].shape == [2, 5, 3]
with raises(gopt.InputError, r"wants \[2, 5, 3\]"):
    ours.run(None, feed | {"x": np.ones((2, 4, 3), "f")})

# The options have ONNX Runtime's names and defaults.
for kind in "SessionOptions", "RunOptions":
    own, other = getattr(gopt, kind)(), getattr(ort, kind)()
    for name in own.__slots__:
        if name[0] != "_":
            value = getattr(other, name)
            assert getattr(own, name) == getattr(value, "value", value), name
with raises(AttributeError, "intra_op_threads"):
    gopt.SessionOptions().intra_op_threads = 1
with raises(TypeError, "gopt.SessionOptions"):
    gopt.InferenceSession("m.onnx", ort.SessionOptions())
with raises(gopt.Error, "number of threads is -1"):
    gopt.InferenceSession("m.onnx", gopt.SessionOptions(intra_op_num_threads=-1))

options = gopt.SessionOptions(optimized_model_filepath="simple.onnx")
options.graph_optimization_level = gopt.GraphOptimizationLevel.ORT_ENABLE_BASIC
gopt.InferenceSession(scaling(), options)
assert b"-O1" in max(cache.iterdir(), key=lambda path: path.stat().st_mtime_ns).read_bytes()
assert factor_of(ort.InferenceSession("simple.onnx")) == 2

# What cannot be honoured warns.
with warns("graph_optimization_level .* engine", "optimized_model_filepath", "-Os"):
    gopt.InferenceSession("engine", options, flags=["-Os"])
options = gopt.SessionOptions(enable_profiling=True, execution_mode=gopt.ExecutionMode.ORT_PARALLEL)
options.add_session_config_entry("session.set_denormal_as_zero", "1")
options.add_free_dimension_override_by_name("bacth", 1)
with warns("execution_mode", "enable_profiling", "denormal", "disabled_optimizers", "'bacth'"):
    gopt.InferenceSession("m.onnx", options, disabled_optimizers=["Fusion"])
with warns("CoreMLExecutionProvider is not available", "no effect in gopt: arena"):
    session = gopt.InferenceSession(
        "m.onnx", providers=["CoreMLExecutionProvider", ("CPUExecutionProvider", {"arena": 1})]
    )
assert session.get_providers() == ["CPUExecutionProvider"]
gopt.InferenceSession("m.onnx", providers="CPUExecutionProvider")
with raises(ValueError, "device_id is 'first'"):
    gopt.InferenceSession("m.onnx", providers=[("CUDAExecutionProvider", {"device_id": "first"})])
cpu = ["CPUExecutionProvider"]
for providers, each in ([3], None), (cpu, [{}, {}]), (cpu, [None]):
    with raises(ValueError, "provider_options"):
        gopt.InferenceSession("m.onnx", None, providers, each)

with warns("opset 99"):
    gopt.InferenceSession(parse("g (float[2] x) => (float[2] y) { y = Abs(x) }", opset=99))
gopt.set_default_logger_severity(3)
gopt.InferenceSession(parse("g (float[2] x) => (float[2] y) { y = Neg(x) }", opset=99))

for source, message in [
    ("missing.onnx", "missing.onnx.*No such file"),
    ("missing.gopt", "missing.gopt.*No such file"),
    (".", "cannot read"),
    (b"", "ONNX model"),
    (model.SerializeToString()[:-30], "truncated"),
    (Path("engine").read_bytes()[:-1], "cut off"),
]:
    with raises(gopt.Error, message):
        gopt.InferenceSession(source)
