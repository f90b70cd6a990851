# RUN: %python %s | FileCheck %s
"""-cut-inputs and -cut-outputs, and the table that ends a simplification."""

import numpy as np
from exported import export, results
from onnx import helper
from onnx_cases import external_layer, parse, refuse, show

MODEL = parse("""(float[N, 2, 3] x, float[3] bias) => (float[?, 3] y, float[N, 2, 3] other)
    <int64[2] rows = {-1, 3}, float[N, 3] declared> {
  wide = Relu(x)
  flat = Reshape(wide, rows)
  [add] sum = Add(flat, bias)
  left, right = Split<axis = 0>(sum)
  y = Sub(left, right)
  other = my.Unknown(wide)
  declared = my.Unknown(x)
  after = Neg(declared)
  untyped = my.Unknown(bias)
  late = Neg(untyped)
}""")
MODEL.opset_import.append(helper.make_opsetid("my", 1))
GRAPH = ("-O0", "-emit=graph")

# Unused inputs go, and so do the operators that no engine could hold.
# CHECK-LABEL: == outputs
# CHECK: func @main(%x: f32[N, 2, 3]) {inputs = ["x"], outputs = ["flat", "wide"]}
# CHECK: return %flat, %wide
show("outputs", MODEL, flags=(*GRAPH, "-cut-outputs=flat,wide"))
show("engine", MODEL, flags=("-O0", "-cut-outputs=flat", "-o", "m.gopt"))

# A size that is a formula gets a name, which -dim can fix. So can the old names.
# CHECK-LABEL: == inputs
# CHECK: func @main(%bias: f32[3], %flat: f32[flat_0, 3])
# CHECK: func @main(%bias: f32[3], %flat: f32[4, 3])
# CHECK: func @main(%bias: f32[3], %flat: f32[10, 3])
# CHECK: func @main(%bias: f32[3], %flat: f32[6, 3])
for flags in [(), ("-dim=flat_0=4",), ("-dim=N=5",), ("-shape=flat=6x3",)]:
    show("inputs", MODEL, flags=(*GRAPH, "-cut-inputs=flat", "-cut-outputs=sum", *flags))

# CHECK-LABEL: == declared
# CHECK: func @main(%declared: f32[N, 3])
show("declared", MODEL, flags=(*GRAPH, "-cut-inputs=declared", "-cut-outputs=after"))

# The Split stays for its other result.
part = export(MODEL, flags=("-cut-inputs=left", "-cut-outputs=y"))
feed = {"x": np.ones((1, 2, 3), "f4"), "bias": np.float32([1, 2, 3]), "left": np.ones((1, 3), "f4")}
assert [port.name for port in part.graph.input] == list(feed)
assert results(part.SerializeToString(), [feed])[0][0].tolist() == [[-1, -2, -3]]

# CHECK: error: -cut-outputs: the graph has no tensor named 'flta'; did you mean 'flat'?
refuse("mistyped", MODEL, flags=(*GRAPH, "-cut-outputs=flta"))
# CHECK: error: -cut-inputs: the graph has no tensor named 'add'; that is a node, whose output is 'sum'
refuse("node", MODEL, flags=(*GRAPH, "-cut-inputs=add"))
# CHECK: error: -cut-inputs: no output depends on 'sum'
refuse("beyond", MODEL, flags=(*GRAPH, "-cut-inputs=sum", "-cut-outputs=flat"))
# CHECK: error: -cut-inputs: the type of 'untyped' cannot be inferred
refuse("untyped", MODEL, flags=(*GRAPH, "-cut-inputs=untyped", "-cut-outputs=late"))

# The bytes include external data.
# CHECK-LABEL: == table
# CHECK-NEXT: operator before after change
# CHECK-NEXT: MatMul 1 1{{$}}
# CHECK-NEXT: Max 0 1 +1
# CHECK-NEXT: Relu 1 0 -1
# CHECK-EMPTY:
# CHECK-NEXT: nodes 2 2{{$}}
# CHECK-NEXT: initializers 1 2 +1
# CHECK-NEXT: bytes 100{{[0-9]{3}[ ]+[0-9]{3}[ ]+}}-
# CHECK-NEXT: opset 17 13 -4
show(
    "table",
    external_layer(length="24"),
    files={"w.bin": bytes(100000)},
    flags=("-o", "folder/model.onnx", "-opset=13", "-avoid-ops=Relu"),
)
