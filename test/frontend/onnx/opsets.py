# RUN: %python %s | FileCheck %s
"""Conversions between opsets. Each result is valid, gives the original's answers in ONNX Runtime,
and stays as it is when it is simplified again."""

import tempfile

import numpy as np
import onnx
import onnxruntime
from exported import export
from onnx_cases import parse, refuse


def fused_operators(model):
    """Those that ONNX Runtime would run."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options.optimized_model_filepath = file.name
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return [node.op_type for node in onnx.load(file.name).graph.node]


def show(title, graph, opset, *flags, fused=False):
    """Prints the versions, and the nodes with their attributes."""
    model = parse(graph, opset, 8 if opset < 19 else 11)
    random, feed = np.random.default_rng(0), {}
    for port in model.graph.input:
        tensor = port.type.tensor_type
        shape = [dim.dim_value or 2 for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feed[port.name] = (random.normal(size=shape) * 3).astype(dtype)
    small = export(model, [feed], flags)
    nodes = [
        node.op_type + "".join(f":{a.name}" for a in node.attribute) for node in small.graph.node
    ]
    print(f"{title}: opset {small.opset_import[0].version}, IR {small.ir_version}:", *nodes, ".")
    if fused:
        print("fused:", *fused_operators(small), ".")


def refused(graph, opset, *flags):
    refuse("refused", parse(graph, opset), flags=("-o", "out.onnx", *flags))


FORMS = """(float[N, 3, 4] x) => (float[N, 2, 1] y, float[N, 1, 1] z)
    <int64[1] one = {1}, int64[1] three = {3}, int64[1] last = {-1}, float low = {-1},
     int64[6] pads = {0, 0, 1, 0, 0, 0}> {
  padded = Pad(x, pads, low)
  sliced = Slice(padded, one, three, last, one)
  clipped = Clip(sliced, low)
  sum = ReduceSum(clipped, last)
  y, z = Split<axis = 1, num_outputs = 2>(sum)
}"""
# CHECK: own: opset 18, IR 8: Pad Slice Clip ReduceSum Split:axis:num_outputs .
show("own", FORMS, 18)
# CHECK: down: opset 9, IR 4: Pad:pads:value Slice:axes:ends:starts Clip:min ReduceSum:axes Split:axis:split .
show("down", FORMS, 18, "-opset=9")
# CHECK: up: opset 23, IR 11: Pad Slice Clip ReduceSum Split:axis:num_outputs .
show("up", FORMS, 18, "-opset=23")

SOFTMAX = "(float[N, 3, 4] x) => (float[N, 3, 4] y) { y = Softmax<axis = 1>(x) }"
# CHECK: old: opset 11, IR 8: Softmax:axis .
show("old", SOFTMAX, 11)
# CHECK: flattened: opset 13, IR 8: {{Flatten|Reshape}} Softmax:axis Reshape .
show("flattened", SOFTMAX, 11, "-opset=13")
# CHECK: one axis: opset 11, IR 6: Transpose:perm Softmax:axis Transpose:perm .
show("one axis", SOFTMAX, 13, "-opset=11")

# CHECK: Upsample: opset 13, IR 8: Resize:coordinate_transformation_mode:nearest_mode .
SCALED = "(float[1, 1, 2, 3] x) => (float[1, 1, 4, 9] y) <float[4] s = {1, 1, 2, 3}> { y = %s }"
show("Upsample", SCALED % "Upsample(x, s)", 9, "-opset=13")
# CHECK: Resize: opset 7, IR 4: Upsample:scales .
ASYMMETRIC = 'Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, , s)'
show("Resize", SCALED % ASYMMETRIC, 13, "-opset=7")

# CHECK: Einsum: opset 11, IR 6: ReduceSum:axes:keepdims {{.*}}MatMul {{.*}}MatMul
EINSUM = """(float[N, 3, 4, 5] a, float[4, N, 6, 2] b, float[3, 7] c) => (float[7, 2, N, 6] y) {
  y = Einsum<equation = "nijs,jnkl,im->mlnk">(a, b, c)
}"""
show("Einsum", EINSUM, 13, "-opset=11")

# CHECK: types: opset 11, IR 6: Greater Where .
show("types", "(int64[3] a, int64[3] b) => (int64[3] y) { y = Max(a, b) }", 13, "-opset=11")

ACTIVATIONS = """(float[2, 8] x) => (float[2, 8] y)
    <float half = {0.5}, float root = {1.4142135}, float one = {1}> {
  a = Div(x, root)  b = Erf(a)  c = Add(b, one)  d = Mul(x, half)  e = Mul(d, c)
  f = HardSigmoid<alpha = 0.16666667>(e)  g = Mul(e, f)
  h = Softplus(g)  i = Tanh(h)  j = Mul(g, i)
  k = Sigmoid(j)  y = Mul(j, k)
}"""
# Where nothing would be gained, the model keeps its spelling.
# CHECK: kept: opset 13, IR 8: Div Erf Add Mul Mul HardSigmoid:alpha Mul Softplus Tanh Mul Sigmoid Mul .
show("kept", ACTIVATIONS, 13)
# CHECK: raised: opset 24, IR 12: Gelu HardSwish Mish Swish .
show("raised", ACTIVATIONS, 13, "-opset=24")
# CHECK: no Swish: opset 24, IR 11: Gelu HardSwish Mish Sigmoid Mul .
show("no Swish", ACTIVATIONS, 24)
# CHECK: later: opset 25, IR 13: Gelu HardSwish Mish Sigmoid Mul .
show("later", ACTIVATIONS, 13, "-opset=25")
# CHECK: f64: opset 20, IR 11: Pow Mul Add Mul Tanh Add Mul Mul .
WIDE = """(double[8] x) => (double[8] y) <double three = {3}, double c = {0.044715},
    double root = {0.7978845608028654}, double one = {1}, double half = {0.5}> {
  a = Pow(x, three)  b = Mul(a, c)  d = Add(x, b)  e = Mul(d, root)  f = Tanh(e)
  g = Add(f, one)  h = Mul(x, half)  y = Mul(h, g)
}"""
show("f64", WIDE, 20)
# CHECK: avoided: opset 24, IR 12: Div Erf Add Mul Mul HardSwish Softplus Tanh Mul Swish .
show("avoided", ACTIVATIONS, 13, "-opset=24", "-avoid-ops=Gelu,Mish")

LAYER = """(float[2, 3, 4] x) => (float[2, 3, 4] y)
    <float[4] w = {1, 2, 3, 4}, float[4] b = {4, 3, 2, 1}> {
  n = LayerNormalization(x, w, b)  g = Gelu(n)  r = RMSNormalization(g, w)
  t = Gelu<approximate = "tanh">(r)  y = Abs(t)
}"""
# CHECK: expanded: opset 13, IR 7: ReduceMean:axes Sub Pow
# CHECK-NEXT: fused: LayerNormalization Gelu SimplifiedLayerNormalization FastGelu Abs .
show("expanded", LAYER, 23, "-opset=13", fused=True)

ATTENTION = """(float[2, 2, 3, 4] q, float[2, 2, 5, 4] k, float[2, 2, 5, 4] v, float[2, 1, 1, 5] m)
    => (float[2, 2, 3, 4] y) <float s = {0.7}> {
  kt = Transpose<perm = [0, 1, 3, 2]>(k)  qs = Mul(q, s)  ks = Mul(kt, s)
  scores = MatMul(qs, ks)  masked = Add(scores, m)  p = Softmax(masked)  y = MatMul(p, v)
}"""
# CHECK: one scale: opset 17, IR 8: Mul Transpose:perm MatMul Add Softmax:axis MatMul .
show("one scale", ATTENTION, 17)
# CHECK: Attention: opset 23, IR 11: Mul Expand Attention:scale .
show("Attention", ATTENTION, 17, "-opset=23")

# A row that is masked by the least float throughout is the mean of the values.
# CHECK: least: opset 23, IR 11: Attention:scale .
LEAST = ATTENTION.replace(", float[2, 1, 1, 5] m", "").replace(
    "<float s", "<float[3, 1] m = {0, -3.4028235e38, 0}, float s"
)
show("least", LEAST, 17, "-opset=23")

CACHED = """(float[1, 2, 8] q, float[1, 2, 4] k, float[1, 2, 4] v, float[1, 2, 3, 2] past)
    => (float[1, 2, 8] y, float[1, 2, 5, 2] keys, float[1, 2, 5, 2] values) {
  y, keys, values = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, v, , past, past)
}"""
# CHECK: cached: opset 17, IR 8: {{.*}} Concat:axis {{.*}} Where Softmax:axis MatMul
show("cached", CACHED, 23, "-opset=17")

# With one query, heads share their keys without copies.
# CHECK: groups: opset 17, IR 8: Reshape Mul Transpose:perm MatMul Softmax:axis MatMul Reshape .
GROUPS = """(float[1, 6, 1, 4] q, float[1, 2, 5, 4] k, float[1, 2, 5, 4] v) => (float[1, 6, 1, 4] y) {
  y = Attention(q, k, v)
}"""
show("groups", GROUPS, 23, "-opset=17")

ROTARY = """(float[1, 2, 3, 4] x) => (float[1, 2, 3, 4] y)
    <float[4] cos = {1, 2, 1, %d}, float[4] sin = {3, 4, 3, 4},
     int64[1] zero = {0}, int64[1] two = {2}, int64[1] four = {4}, int64[1] last = {3}> {
  low = Slice(x, zero, two, last)  high = Slice(x, two, four, last)  negated = Neg(high)
  turned = Concat<axis = 3>(negated, low)  a = Mul(x, cos)  b = Mul(turned, sin)  y = Add(a, b)
}"""
# CHECK: rotary: opset 23, IR 11: RotaryEmbedding .
show("rotary", ROTARY % 2, 17, "-opset=23")
# CHECK: two angles: opset 23, IR 11: {{Slice Slice|Split.*}} Neg Concat:axis Mul Mul Add .
show("two angles", ROTARY % 5, 17, "-opset=23")

# No avoided operator comes back, whether by a rule or in the place of a dynamic Reshape.
# CHECK: no Gemm: opset 17, IR 8: MatMul Add .
GEMM = """(float[N, 2] x) => (float[N, 2] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}> {
  y = Gemm<transB = 1>(x, w, b)
}"""
show("no Gemm", GEMM, 17, "-avoid-ops=Gemm")
# CHECK: no Flatten: opset 17, IR 8: Shape{{.*}} Concat:axis Reshape
FLATTEN = "(float[N, M, K] x) => (float[?, ?] y) { y = Flatten<axis = 2>(x) }"
show("no Flatten", FLATTEN, 17, "-avoid-ops=Flatten")
# CHECK: no Split: opset 18, IR 8: Pad Slice Max ReduceSum Slice Slice .
show("no Split", FORMS, 18, "-avoid-ops=Split,Clip")
# CHECK: any bound: opset 18, IR 8: Less Where Min .
BOUND = """(float[N, 3] x, float low) => (float[N, 3] y) <float high = {2}> {
  y = Clip(x, low, high)
}"""
show("any bound", BOUND, 18, "-avoid-ops=Clip")

# CHECK: node "Round -> y": error: Round cannot be written in opset 9: it came with opset 11, and it cannot be expanded; -opset=11 has it
refused("(float[2] x) => (float[2] y) { y = Round(x) }", 17, "-opset=9")
# CHECK: error: Pad cannot be written in opset 10: `pads` must be a constant
refused("(float[2] x, int64[2] p) => (float[?] y) { y = Pad(x, p) }", 17, "-opset=10")
# CHECK: error: Add cannot be written in opset 13: `a` cannot be i8, {{.*}} -opset=14
refused("(int8[2] x) => (int8[2] y) { y = Add(x, x) }", 17, "-opset=13")
# CHECK: error: Softmax cannot be written in opset 13: it no longer flattens {{.*}} types of its inputs are unknown
refused("(float[2] x) => (float[2] y) { t = my.Op(x)  y = Softmax(t) }", 11, "-opset=13")
# CHECK: error: Einsum cannot be written in opset 11
refused('(float[2, 2] x) => (float[2] y) { y = Einsum<equation = "ii->i">(x) }', 13, "-opset=11")
# CHECK: error: Exp: -avoid-ops names it, but it cannot be expanded into the other operators of opset 17
refused("(float[2] x) => (float[2] y) { y = Exp(x) }", 17, "-avoid-ops=Exp")
# CHECK: error: a dynamic size has to be read by a Shape, which -avoid-ops
refused("(float[N] x) => (int64[1] y) { y = Shape(x) }", 17, "-avoid-ops=Shape")

# RUN: not gopt m.onnx -o s.onnx -avoid-ops=Relu,Gleu 2> %t
# RUN: not gopt m.onnx -o s.onnx -opset=6 2>> %t
# RUN: not gopt m.onnx -opset=13 2>> %t
# RUN: FileCheck %s --check-prefix=USAGE < %t
# USAGE: unknown operator 'Gleu'; did you mean 'Gelu'?
# USAGE: -opset{{.*}}7{{.*}}29
# USAGE: -opset and -avoid-ops are for ONNX files

# RUN: %python %{root}/utils/onnx-schemas.py 29 | diff - %{root}/frontend/onnx/schemas.inc
