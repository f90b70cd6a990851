# RUN: %python %s | FileCheck %s
"""A broken file gets exit status 1 and a message that names the cause."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx_cases import external_layer, field, layer, parse, refuse

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 24\n"
good = layer().SerializeToString()


def edited(edit):
    model = layer()
    edit(model.graph)
    return model


def with_weights(**fields):
    tensor = TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    return edited(lambda graph: graph.initializer[0].CopyFrom(tensor))


def node(text, inputs="float[2] x"):
    return parse(f"({inputs}) => (float y) {{ {text} }}")


# CHECK: folder/model.onnx: error: not an ONNX model: the file is empty
refuse("empty", b"")
# CHECK: the file is a Git LFS pointer
refuse("pointer", LFS)
# CHECK: the file is an HTML page
refuse("page", b"\n<!DOCTYPE html><html>404</html>")
# CHECK: the file is a zip archive or a PyTorch checkpoint
refuse("checkpoint", b"PK\x03\x04" + bytes(26))
# CHECK: the file is truncated: the field at byte [[#]] needs [[#]] bytes
refuse("cut off", good[:-40])
# CHECK: there is no graph
refuse("cut before the graph", good[:2])
# CHECK: does not say which opset
model = layer()
model.ClearField("opset_import")
refuse("cut before the opsets", model)
# CHECK: at byte 0, a field has the wrong encoding
refuse("wrong encoding", field(1, b"text"))
# CHECK: a ModelProto has a second `graph`
refuse("two graphs", good + good)
# CHECK: nested more than 100 deep
graph = b""
for _ in range(5000):
    graph = field(1, field(5, field(6, graph)))
refuse("deep", field(7, graph))
# CHECK: decoding takes over 64 MB plus 16 times
refuse("memory", field(7, field(1, field(5, b"") * 2_000_000)))

# CHECK: initializer "w": cannot read its external data "folder/w.bin": No such file
refuse("data missing", external_layer())
# CHECK: "folder/w.bin" is a Git LFS pointer
refuse("data pointer", external_layer(), files={"w.bin": LFS})
# CHECK: "w.bin" is too short: it has 24 bytes, and 24 are wanted at offset 1
refuse("data short", external_layer(offset="1"), files={"w.bin": bytes(24)})
# CHECK: the offset of its external data is "-1"
refuse("data offset", external_layer(offset="-1"), files={"w.bin": bytes(24)})
# CHECK: "./../w.bin" must be a relative path that stays within the model's folder
refuse("data outside", external_layer(location="./../w.bin"), files={"../w.bin": bytes(24)})
# CHECK: "/w.bin" must be a relative path
refuse("data absolute", external_layer(location="/w.bin"))

# CHECK: initializer "w": it holds 8 bytes, but f32[2, 3] takes 24
refuse("few bytes", with_weights(dims=[2, 3], raw_data=bytes(8)))
# CHECK: it holds 1 elements, but f32[2, 3] has 6
refuse("few elements", with_weights(dims=[2, 3], float_data=[1]))
# CHECK: axis 1 has the negative size -3
refuse("negative", with_weights(dims=[2, -3]))
# CHECK: the size of {{.*}} overflows
refuse("overflow", with_weights(dims=[1 << 40, 0, 1 << 40]))
# CHECK: sparse index 0 is outside [3]
parts = [numpy_helper.from_array(np.array([3]), name) for name in "si"]
sparse = helper.make_sparse_tensor(*parts, [3])
refuse("sparse", edited(lambda graph: graph.sparse_initializer.append(sparse)))

# CHECK: input "x": its rank is 11, and at most 10 is supported
refuse("rank", node("y = Identity(x)", f"float{[1] * 11} x"))
# CHECK: input "x": the name "x" is defined twice
refuse("two inputs", node("y = Identity(x)", "float x, float x"))

# CHECK: node "Relu -> y": error: it uses "typo", which no input, initializer or node defines
refuse("undefined", node("y = Relu(typo)"))
# CHECK: node "Neg -> r": error: it uses "typo"
refuse("undefined inside", node("y = If<then_branch = b () => (float r) { r = Neg(typo) }>(x)"))
# CHECK: output "y": no input, initializer or node defines it
refuse("no output", node("z = Relu(x)"))
# CHECK: the graph has a cycle
refuse("cycle", node("t = Add(x, y) y = Relu(t)"))
# CHECK: node "Neg -> y": error: the name "y" is defined twice
refuse("two results", node("y = Relu(x) y = Neg(x)"))
# CHECK: Relu: the attribute `slope` is unknown
refuse("unknown attribute", node("y = Relu<slope = 0.5>(x)"))
# CHECK: the attribute `alpha` is given twice
refuse("two attributes", node("y = LeakyRelu<alpha = 0.5, alpha = 0.1>(x)"))
# CHECK: Cast: there is no element type 99
refuse("cast", node("y = Cast<to = 99>(x)"))
