# RUN: %python %s %t
"""What `-o FILE.onnx` keeps, and where it puts things. `export` also checks that each file is valid,
computes the same, and does not change when it is simplified again."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from exported import export, results, simplify
from onnx import TensorProto, helper, numpy_helper, parser
from onnx_cases import field, layer, parse

work = Path(sys.argv[1])
shutil.rmtree(work, ignore_errors=True)
work.mkdir()
X = {"x": np.array([[1, -2], [3, 4], [-5, 6]], "f4")}


def types(graph):
    return [node.op_type for node in graph.node]


def names(values):
    return [value.name for value in values]


def sizes(value):
    return [dim.dim_param or dim.dim_value or None for dim in value.type.tensor_type.shape.dim]


def refused(status, message, *arguments):
    done = subprocess.run(["gopt", *arguments], capture_output=True, text=True)
    assert (done.returncode, message in done.stderr) == (status, True), done


# A model that cannot be simplified comes back as it was, but for its value_info.
model = layer()
graph = model.graph
model.producer_name, model.producer_version = "maker", "1.0"
model.doc_string, model.domain, model.model_version = "model doc", "org.example", 3
helper.set_model_props(model, {"z": "1", "a": "2"})
graph.doc_string, graph.input[0].doc_string, graph.output[0].doc_string = "graph", "in", "out"
graph.input[0].type.denotation = "TENSOR"
graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
graph.output[0].type.tensor_type.shape.dim[0].dim_param = "rows"
graph.initializer[0].doc_string = "weights doc"
graph.node[0].name, graph.node[0].doc_string = "a -> b", "with a \0 in it"
for part in (graph, graph.node[0], graph.input[0], graph.initializer[0]):
    part.metadata_props.add(key="k", value="v")
graph.node[1].ClearField("domain")
graph.node[0].ClearField("domain")
model = onnx.ModelProto.FromString(model.SerializeToString() + field(99, b"from the future"))
model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, ["N", 7]))
small = export(model)
model.graph.value_info[0].type.tensor_type.shape.dim[1].dim_value = 3
assert small == model, small

# Sizes without a name get none, and those that a flag fixes lose theirs.
model = parse("(float[?, C] x) => (float[rows, ?] y) { t = Relu(x) y = Neg(t) }")
graph = export(model, [X]).graph
assert [sizes(v[0]) for v in (graph.input, graph.value_info)] == [[None, "C"]] * 2
assert sizes(graph.output[0]) == ["rows", "C"]
assert sizes(export(model, [X], ["-shape=x=3x2"]).graph.output[0]) == [3, 2]

# Outputs keep their names, whatever their values turn out to be. Names of nodes become distinct.
model = parse("""(float[N, 2] x) => (float[N, 2] a, float[N, 2] b, float[N, 2] c, float[N, 2] x,
                                     float[N, 2] a, float k, float l) {
    [n] t = Relu(x) a = Identity(t) [m] b = Relu(x) u = Abs(x) [n] c = Sin(u)
    k = Constant<value_float = 2.0>() l = Constant<value_float = 2.0>() }""")
graph = export(model, [X]).graph
assert types(graph) == ["Relu", "Abs", "Sin", "Identity", "Identity"], graph
assert names(graph.node) == ["n", "", "n_1", "", ""] and names(graph.initializer) == ["k"]

# An input that has an initializer can still be overridden, on request. Before IR version 4 it never could.
model = layer()
model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [2, 3]))
export(model, [X, X | {"w": np.ones((2, 3), "f4")}], ["-mutable-initializers"])
assert names(export(model, [X]).graph.input) == ["x"]
model = parse(
    "(float[N, 2] x, float[2] w) => (float[N, 2] y) <float[2] w = {1, 2}>"
    "{ v = Neg(w) y = Mul(x, v) }",
    opset=8,
    ir_version=3,
)
graph = export(model, [X]).graph
assert types(graph) == ["Mul"] and names(graph.input) == ["x", *names(graph.initializer)]

# A subgraph's outputs come from its own nodes, and no name is hidden. PyTorch's loops have lists
# for their counter and condition.
model = parse(
    """(float[N, 2] x, bool[1] c, int64 n) => (float[N, 2] y, float[N, 2] z, int64[?, 1] s) {
    y, z = If(c) <
      then_branch = a () => (float[N, 2] r, float[N, 2] q) { r = Identity(x) t = Neg(x) q = Neg(t) },
      else_branch = b () => (float[N, 2] r, float[N, 2] q) { r = Relu(x) q = Relu(x) }>
    s = Loop(n, c) <body = f (int64[1] i, bool[1] go) => (bool[1] on, int64[1] r) {
      on = Identity(go) r = Add(i, i) }> }""",
    opset=12,
)
export(model, [X | {"c": np.array([c]), "n": np.array(3)} for c in (True, False)])

# Old opsets forbid branches that differ in shape, so that is not pointed out to a runtime.
model = parse(
    """(float[3, 2] x, bool c) => (float[?, 2] y) {
    y = If(c) <then_branch = a () => (float[?, 2] r) { r = Neg(x) },
               else_branch = b () => (float[?, 2] r) {
                 t = Concat<axis = 0>(x, x) r = Abs(t) }> }""",
    opset=9,
)
branches = export(model).graph.node[0].attribute
assert [(sizes(a.g.output[0]), len(a.g.value_info)) for a in branches] == [([None, 2], 0)] * 2

# Functions are inlined, and bring along the domains that they use.
model = parser.parse_model("""<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
    g (float[N, 2] x) => (float[N, 2] y) { y = local.f<limit = 2.0>(x) }
    <domain: "local", opset_import: ["" : 17, "ai.onnx.ml" : 3]>
    f <limit> (a) => (b) { b = ai.onnx.ml.Binarizer<threshold: float = @limit>(a) }""")
small = export(model, [X])
assert types(small.graph) == ["Binarizer"] and not small.functions
assert helper.make_opsetid("ai.onnx.ml", 3) in small.opset_import

# An unknown operator keeps all of its attributes, and its subgraph follows a value that is renamed.
model = parse("""(float[N, 2] x, string[1] s) => (float[N, 2] y, string[2] z) <string[1] k = {"k"}> {
    t = Identity(x)
    u, "", v = com.example.Op<f = 0.5, fs = [1.0], g = b () => (float[N, 2] r) { r = Neg(t) }, i = 0,
                              is = [1], s = "a", ss = ["a"], t = float[1] {2.0}>(t, "", x)
    y = Relu(u)
    z = Concat<axis = 0>(s, k) }""")
model.opset_import.add(domain="com.example", version=2)
model.graph.value_info.append(helper.make_tensor_value_info("u", TensorProto.FLOAT, ["M", 2]))
unknown = model.graph.node[1]
unknown.attribute.add(name="z", type=onnx.AttributeProto.FLOATS)
graph = export(model).graph
unknown.input[0] = unknown.attribute[2].g.node[0].input[0] = "x"
assert unknown in graph.node and "Identity" not in types(graph), graph
assert graph.value_info == model.graph.value_info

# What follows one is simplified if its result has a declared rank. The sizes may be stale.
model = parse("""(float[N, 3, 8] x) => (float[N, 2, 8] y, int64[3] s)
    <float[1, 3, 8] t, float[2, 3, 1] w = {1, 2, 3, 4, 5, 6}, float[2] k = {1, 2}> {
    t = com.example.Op(x) u = Conv(t, w) y = BatchNormalization(u, k, k, k, k) s = Shape(t) }""")
assert types(export(model).graph) == ["Op", "Conv", "Shape"]
for stale in ([], [helper.make_tensor_value_info("t", TensorProto.FLOAT, [3, 8])]):
    model.graph.ClearField("value_info")  # the Conv's weights tell the rank too
    model.graph.value_info.extend(stale)
    assert types(export(model).graph) == ["Op", "Conv", "Shape"]
model = parse("""(float a) => (float d) { c = Neg(a)
    d = ai.onnx.preview.training.Gradient<xs = ["a"], y = "c">(a) }""")
onnx.save(model, work / "gradient.onnx")
refused(1, 'it refers to "c"', work / "gradient.onnx", "-o", work / "out.onnx")

# So does a known one in a form that gopt cannot read. ONNX Runtime's own are not opened up.
model = parse(
    """(float[N, 2] x) => (float[N, 2] y) {
    t = com.microsoft.QuickGelu(x) y = Relu<later = 1>(t) }""",
    opset=99,
)
small = export(model)
assert types(small.graph) == ["QuickGelu", "Relu"] and small.graph.node[1].attribute
assert helper.make_opsetid("com.microsoft", 1) in small.opset_import

# And one whose types are beyond gopt, or wrong in a branch that no run need take.
model = parse("""(float[N, 2] x, int64[K] pads) => (float[?, ?] y) {
    t = Neg(x) u = Neg(t) y = Pad(u, pads) }""")
assert types(export(model, [X | {"pads": np.array([1, 0, 2, 1])}]).graph) == ["Pad"]
misfit = "k = Constant<value_floats = [1.0, 2.0, 3.0]>() r = Add(x, k)"
model = parse(f"""(float[N, 2] x, bool c, int64 n) => (float[N, 2] y) {{
    y = Loop(n, "", x) <body = f (int64 i, bool go, float[N, 2] h) => (bool go, float[N, 2] g) {{
      g = If(c) <then_branch = a () => (float[N, 2] r) {{ {misfit} }},
                 else_branch = b () => (float[N, 2] r) {{ r = Neg(h) }}> }}> }}""")
assert "Add" in onnx.printer.to_text(export(model))
onnx.save(parse(f"(float[N, 2] x) => (float[N, 2] r) {{ {misfit} }}"), work / "misfit.onnx")
refused(1, "cannot broadcast", work / "misfit.onnx", "-o", work / "out.onnx")

# Elements of under a byte are packed again, and one that is repeated is written out.
model = parse(
    """(float s) => (float[9001] y, float[5] z) <int4[5] r = {51, 51, 3}> {
    y = DequantizeLinear(q, s) z = DequantizeLinear(r, s) }""",
    opset=21,
    ir_version=10,
)
nibbles = np.random.default_rng(0).bytes(4500) + b"\7"
model.graph.initializer.add(name="q", data_type=TensorProto.INT4, dims=[9001], raw_data=nibbles)
assert export(model, [{"s": np.array(2, "f4")}]).graph.initializer[0].raw_data == nibbles

# External data. Weights are read while the files that hold them are being replaced.
model = parse(
    "(float[N, 2] x) => (float[N, 300] y) { t = MatMul(x, w) u = Sub(b, t) y = Max(u, k) }"
)
for name, shape in {"w": (2, 300), "b": (1, 300), "k": ()}.items():
    weights = np.random.default_rng(0).standard_normal(shape).astype("f4")
    model.graph.initializer.append(numpy_helper.from_array(weights, name))
path, copy = work / "m.onnx", work / "copy.onnx"
onnx.save(model, path)
wanted = results(path, [X])
for _ in range(2):
    simplify(path, path, "-external-data")
    np.testing.assert_equal(results(path, [X]), wanted)
tensors = onnx.load(path, load_external_data=False).graph.initializer
assert [[entry.value for entry in tensor.external_data] for tensor in tensors] == [
    ["m.onnx.data", "0", "2400"],
    ["m.onnx.data", "2432", "1200"],
    [],
]
shutil.copy(path, copy)
refused(1, "the input needs this file", copy, "-o", path, "-external-data")
path.unlink()
path.hardlink_to(copy)
refused(1, "the input needs this file", copy, "-o", path, "-external-data")
link = work / "elsewhere" / "link.onnx"
link.parent.mkdir()
link.symlink_to(copy)
refused(1, "the input in another folder", copy, "-o", link, "-external-data")
copy.chmod(0o600)
simplify(copy, copy)
assert copy.stat().st_mode & 0o777 == 0o600
(work / "m.onnx.data").unlink()
np.testing.assert_equal(results(copy, [X]), wanted)

# Sizes that share a placeholder for a name need not be equal.
for placeholder in ("?", "None", "*", "dynamic"):
    model = parse("""(float[A, B] x) => (float[C, D] y) <int64[2] swap = {1, 0}> {
        sizes = Shape(x) to = Gather(sizes, swap) y = Reshape(x, to) }""")
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = placeholder
    export(model, [{"x": np.ones((2, 3), "f4")}], ["-fold-limit=0"])

# What an unknown operator has in external data moves into the file.
model = parse("(float x) => (float y) { y = com.example.Op(x) }")
table = numpy_helper.from_array(np.arange(500, dtype="f4"))
model.graph.node[0].attribute.append(helper.make_attribute("table", table))
onnx.save(model, path, save_as_external_data=True, location="table", convert_attribute=True)
subprocess.run(["gopt", path, "-passes", "-o", work / "kept.gir"], check=True)
simplify(work / "kept.gir", copy)
assert onnx.load(copy).graph.node[0].attribute[0].t.raw_data == table.raw_data
simplify(path, copy)
(work / "table").unlink()
assert onnx.load(copy).graph.node[0].attribute[0].t.raw_data == table.raw_data

# Text IR, with or without what a model left in it.
onnx.save(layer(), path)
text = work / "m.gir"
subprocess.run(["gopt", path, "-passes=dce", "-o", text], check=True)
simplify(text, copy)
assert onnx.load(copy) == export(layer())
text.write_text("func @f(%x: f32[N, 2]) { %y = graph.Relu(%x) return %y }")
simplify(text, copy)
np.testing.assert_equal(results(copy, [X]), [[np.maximum(X["x"], 0)]])
text.write_text("func @f() { return } func @g() { return }")
refused(1, "must have one function", text, "-o", copy)
refused(1, "ONNX is written from the graph level", path, "-passes=graph-to-tile", "-o", copy)
refused(1, "cannot write the file", path, "-o", work / "nowhere/m.onnx")
refused(2, "are for engines", path, "-target=sm_80", "-o", copy)
refused(2, "-external-data is for ONNX files", path, "-external-data")
assert not list(work.glob(".*")), "a temporary file is left"
