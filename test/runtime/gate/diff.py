# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""gopt-engine diff, on exports of one small transformer that differ in one way each."""

import json
import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper

KINDS = [
    "lost-fusion",
    "new-copy",
    "new-fallback",
    "more-launches",
    "more-memory",
    "io-change",
    "precision-change",
    "target-change",
]


def export(prefix, layers=3, broken=None, batch="batch", reorder=False, output="y", width=8):
    """The nodes are named PREFIX.LAYER.PART. `broken` is a layer and the part to respell."""
    nodes, weights = [], []
    random = np.random.default_rng(len(prefix))

    def constant(value):
        weights.append(numpy_helper.from_array(np.asarray(value), f"{prefix}.c{len(weights)}"))
        return weights[-1].name

    def normal(*shape):
        return constant(random.standard_normal(shape, np.float32))

    def node(part, kind, *inputs, **attributes):
        name = f"{prefix}.{layer}.{part}"
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def rotate(x, part):
        low = node(f"{part}.low", "Slice", x, constant([0]), constant([4]), constant([3]))
        high = node(f"{part}.high", "Slice", x, constant([4]), constant([8]), constant([3]))
        sine = normal(5, 8)
        if broken == (layer, part):  # the same, since the table could hold the sign
            high = node(f"{part}.neg", "Mul", high, normal(4))
        else:
            high = node(f"{part}.neg", "Neg", high)
        turned = node(f"{part}.cat", "Concat", high, low, axis=3)
        terms = (
            node(f"{part}.cos", "Mul", x, normal(5, 8)),
            node(f"{part}.sin", "Mul", turned, sine),
        )
        return node(part, "Add", *terms)

    x = "x"
    for layer in range(layers):
        parts = {}
        for part in "vkq" if reorder else "qkv":
            parts[part] = node(f"{part}.linear", "MatMul", x, normal(8, 8))
            if part != "v":
                parts[part] = rotate(parts[part], part)
        keys = node("keys", "Transpose", parts["k"], perm=[0, 1, 3, 2])
        scores = node("scores", "MatMul", parts["q"], keys)
        if broken == (layer, "attention"):
            powers = node("softmax", "Exp", scores)
            sums = node("sums", "ReduceL1", powers, constant([3]))
            scores = node("shares", "Div", powers, sums)
        else:
            scores = node("softmax", "Softmax", scores, axis=3)
        x = node("mix", "MatMul", scores, parts["v"])
        product = node("up", "MatMul", x, normal(8, width))
        x = node("act", "Tanh", product)
        if broken == (layer, "act"):
            x = node("again", "Add", x, node("mirror", "Softmax", product, axis=2))
        x = node("down", "MatMul", x, normal(width, 8))
    nodes[-1].output[0] = output
    x, y = (helper.make_tensor_value_info(name, 1, [batch, 2, 5, 8]) for name in ("x", output))
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "m.onnx")
    return "m.onnx"


def build(name, source, *flags):
    subprocess.run(["gopt", source, "-o", name, *flags], check=True)
    return name


def diff(old, new, *flags):
    return subprocess.run(["gopt-engine", "diff", old, new, *flags], capture_output=True, text=True)


def findings(old, new):
    """Gives them by kind, once each gate has been seen to follow them."""
    result = json.loads(diff(old, new, "-json").stdout)
    assert result["schema_version"] == 1 and result["passed"]
    found = {}
    for finding in result["findings"]:
        found.setdefault(finding["kind"], []).append(finding)
    for kind in KINDS:
        gate = diff(old, new, f"-fail-on={kind}")
        assert gate.returncode == (kind in found), (kind, gate)
        if kind in found:
            assert found[kind][0]["reason"] in gate.stdout and f"fails on {kind}" in gate.stderr
    print(new, json.dumps(found, indent=1))
    return found


def only_loss(new, layer, reason):
    (loss,) = [f for f in findings(old, new)["lost-fusion"] if reason in f["reason"]]
    assert any(name.startswith(f"old.{layer}.") for name in loss["old_nodes"]), loss
    assert any(name.startswith(f"fresh.{layer}.") for name in loss["new_nodes"]), loss
    return loss


old = build("old.gopt", export("old"))

# Other names, weights and order are no finding. Nor is a layer fewer.
assert not findings(old, build("renamed.gopt", export("fresh", batch="s77", reorder=True)))
assert not findings(old, build("shorter.gopt", export("fresh", layers=2)))
assert set(findings("shorter.gopt", old)) >= {"more-launches", "more-memory"}
assert "lost-fusion" not in findings("shorter.gopt", old)

rotary = build("rotary.gopt", export("fresh", broken=(1, "k"), reorder=True))
assert "old.1.k" in only_loss(rotary, 1, "Rotary f32[batch, 2, 5, 8] is no longer")["old_nodes"]
assert "in the new model at fresh.1.k" in diff(old, rotary).stdout
assert "lost-fusion" not in findings(rotary, old)
attention = build("attention.gopt", export("fresh", broken=(2, "attention")))
assert (
    "old.2.softmax" in only_loss(attention, 2, "Attention f32[batch, 2, 5, 8] is no")["old_nodes"]
)
only_loss(build("epilogue.gopt", export("fresh", broken=(0, "act"))), 0, "with the MatMul before")

wider = build("wider.gopt", export("fresh", width=64))
assert set(findings(old, wider)) == {"more-memory"}
assert diff(old, wider, "-fail-on=more-memory:1%").returncode == 1
assert diff(old, wider, "-fail-on=more-memory:900%").returncode == 0

(change,) = findings(old, build("named.gopt", export("fresh", output="z")))["io-change"]
assert "output 0 was 'y', float32[batch, 2, 5, 8], and is now 'z'" in change["reason"]
fixed = findings(old, build("fixed.gopt", export("fresh"), "-dim=batch=1"))
assert len(fixed["io-change"]) == 2 and "lost-fusion" not in fixed

stripped = build("stripped.gopt", "m.onnx", "-strip")
assert diff(old, stripped, "-fail-on=io-change,target-change").returncode == 0
unknown = diff(old, stripped, "-fail-on=all")
assert unknown.returncode == 1 and "the new engine stores no report" in unknown.stdout

weights = [
    numpy_helper.from_array(np.random.default_rng(0).random((128, 128), np.float32) + i, f"w{i}")
    for i in range(3)
]
nodes = [helper.make_node("MatMul", ["x", f"w{i}"], [f"p{i}"]) for i in range(3)]
nodes += [helper.make_node("Mul", ["p0", "p1"], ["q"]), helper.make_node("Div", ["q", "p2"], ["y"])]
x, y = (helper.make_tensor_value_info(name, 1, [4, 128]) for name in "xy")
onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], [y], weights)), "m.onnx")
merged = build("merged.gopt", "m.onnx")
(loss,) = findings(merged, build("apart.gopt", "m.onnx", "-disable=merge-products"))["lost-fusion"]
assert "did the work of 3 products" in loss["reason"]
(change,) = findings(merged, build("narrow.gopt", "m.onnx", "-weights=f16"))["precision-change"]
assert "works in f32 x f16, and before in f32 x f32" in change["reason"]
