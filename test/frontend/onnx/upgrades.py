# RUN: %python %s | FileCheck %s
"""Operators of old opsets take the form of the newest."""

from onnx_cases import parse, refuse, run, show


def model(opset, nodes, inputs="float[2, 4, 6] x"):
    return parse(f"({inputs}) => (float y) {{ {nodes} }}", opset)


def same(old, new):
    assert run(old)[0] == 0 and run(old) == run(new), (run(old), run(new))


# CHECK-LABEL: == old softmax
# CHECK: graph.Softmax(%x) {axis = 1, flatten = 1}
show("old softmax", model(12, "y = Softmax(x)"))
# CHECK-LABEL: == new softmax
# CHECK: graph.Softmax(%x)
# CHECK-NOT: flatten
show("new softmax", model(13, "y = Softmax(x)"))

# CHECK-LABEL: == clip
# CHECK: %[[MAX:[0-9]+]] = constant {{.*}}f16[]
# CHECK: graph.Clip(%r, _, %[[MAX]])
show("clip", model(6, "h = Cast<to = 10>(x) r = Relu(h) y = Clip<max = 6.0>(r)"))
# CHECK-LABEL: == clip of unknown type
# CHECK: graph.Opaque(%u) {attributes = {max = 6.0}, op_type = "Clip"}
show("clip of unknown type", model(6, "u = Mystery(x) y = Clip<max = 6.0>(u)"))
# CHECK-LABEL: == pad
# CHECK: graph.Pad(%x, %{{[0-9]+}}, %{{[0-9]+}}) : f64[5]
show("pad", model(2, "y = Pad<pads = [1, 2], value = 1.5>(x)", "double[2] x"))
# CHECK-LABEL: == slice
# CHECK: graph.Slice({{.*}}) : f32[2, 4, 3]
show("slice", model(9, "y = Slice<starts = [1], ends = [4], axes = [2]>(x)"))
# CHECK-LABEL: == split by sizes
# CHECK: graph.Split(%x, %{{[0-9]+}}) {axis = 1} : f32[2, 1, 6], f32[2, 3, 6]
show("split by sizes", model(11, "y, z = Split<axis = 1, split = [1, 3]>(x)"))

same(model(13, "y, z = Split(x)"), model(18, "y, z = Split<num_outputs = 2>(x)"))
same(model(1, "y = Relu<consumed_inputs = [0]>(x)"), model(14, "y = Relu(x)"))
same(model(6, "y = Add<broadcast = 1>(x, x)"), model(14, "y = Add(x, x)"))
same(model(1, 'y = Cast<to = "INT32">(x)'), model(13, "y = Cast<to = 6>(x)"))
same(model(1, "y = Concat(x, x)"), model(13, "y = Concat<axis = 1>(x, x)"))
row = "float[2] x"
same(model(1, "y = Pad<paddings = [1, 2]>(x)", row), model(2, "y = Pad<pads = [1, 2]>(x)", row))


def norm(opset, attributes="", results="y"):
    node = f"{results} = BatchNormalization{attributes}(x, c, c, c, c)"
    return model(opset, node, "float[2, 4, 6] x, float[4] c")


same(norm(6, "<is_test = 1, spatial = 1>"), norm(15))
# CHECK: training mode is not supported
refuse("training", norm(9, results="y, a, b, d, e"))
# CHECK: training mode is not supported
refuse("dropout", model(6, "y = Dropout<is_test = 0>(x)"))
# CHECK: does not fit into {{.*}} from axis 1
refuse("axis", model(6, "y = Add<broadcast = 1, axis = 1>(x, x)"))
# CHECK: broadcasting along `axis` takes an integer and two inputs
refuse("axis alone", model(6, "y = Add<broadcast = 1, axis = 0>(x)"))
# CHECK: the attribute `broadcast` is unknown
refuse("too late", model(7, "y = Add<broadcast = 1>(x, x)"))
# CHECK: `min` is given both as an input and as an attribute
refuse("both", model(11, "y = Clip<min = 0.0>(x, x)"))
# CHECK: warning: opset 1000 is newer than gopt
show("future", model(1000, "y = Relu(x)"))
