# RUN: rm -rf %t && mkdir %t && %python %s %t
"""-report=FILE.html and .json: what they hold, and that no name can break out of a string."""

import json
import os
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

os.chdir(sys.argv[1])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.scripts = [], []
        with open(path, encoding="utf-8") as file:
            self.feed(file.read())
        self.data = json.loads(self.scripts[0])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes))

    def handle_data(self, text):
        if self.cdata_elem == "script":
            self.scripts.append(text)


def save(path, nodes, inputs, outputs, weights=()):
    def declare(name):
        return helper.make_tensor_value_info(name, inputs.get(name, TensorProto.FLOAT), ["N", 8])

    graph = helper.make_graph(
        nodes, "g", [*map(declare, inputs)], [*map(declare, outputs)], weights
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def layer(path, names):
    """A product in f64, which a GPU leaves to its CPU, and then one with an epilogue."""
    x, wide, cast, product, relu, softmax, y = names
    weights = [numpy_helper.from_array(np.eye(8, dtype=t) + 1, f"w{t}") for t in ("f4", "f8")]
    nodes = [
        helper.make_node("MatMul", [x, "wf8"], ["a"], wide),
        helper.make_node("Cast", ["a"], ["b"], cast, to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["b", "wf4"], ["c"], product),
        helper.make_node("Relu", ["c"], [relu], relu),
        helper.make_node("Softmax", [relu], [y], softmax),
    ]
    save(path, nodes, {x: TensorProto.DOUBLE}, [y], weights)


def gopt(*flags, status=0, **environment):
    result = subprocess.run(["gopt", *flags], capture_output=True, env=os.environ | environment)
    assert result.returncode == status, result.stderr
    return result.stderr.decode(errors="replace")


def check_layout(graph):
    boxes = sorted(node["box"] for node in graph["nodes"])
    for at, (x, y, width, height) in enumerate(boxes):
        assert -1 <= x <= graph["size"][0] - width + 1 and -1 <= y <= graph["size"][1] - height + 1
        for other in boxes[at + 1 :]:
            assert other[0] >= x + width or other[1] >= y + height or other[1] + other[3] <= y
    for source, reader, *spline in graph["edges"]:
        assert not spline or graph["nodes"][source]["box"][1] < graph["nodes"][reader]["box"][1]


layer("plain.onnx", ["x", "wide", "cast", "product", "relu", "softmax", "y"])
gopt("plain.onnx", "-target=sm_80", "-report=plain.html")
plain = Page("plain.html")
data = plain.data
assert not any(key in ("src", "href") for _, attributes in plain.tags for key, _ in attributes)
assert [node["title"] for node in data["model"]["nodes"]] == [
    *("x", "MatMul", "Cast", "MatMul", "Relu", "Softmax", "y")
]
assert [edge[:2] for edge in data["model"]["edges"]] == [[n, n + 1] for n in range(6)]
kernels = [node for node in data["kernels"]["nodes"] if node["role"] == "kernel"]
[fused] = [kernel for kernel in kernels if "relu" in kernel["sources"]]
assert (kernels[0]["device"], kernels[0]["sources"][0], fused["device"]) == ("cpu", "wide", "gpu")
operators = [data["operators"]["nodes"][at] for at in fused["operators"]]
assert [operator["title"] for operator in operators] == ["MatMul", "Relu"]
assert "graph.Relu" in data["listings"][operators[1]["ir"]]
assert "tile.contract" in data["listings"][fused["ir"]]
for kernel in kernels:
    assert ("device>" in data["listings"][kernel["loop_ir"]]) == (kernel["device"] == "gpu")
assert any("softmax" in remark["sources"] for remark in data["missed"]), data["missed"]
assert "CPU island 1" in data["summary"]
for view in ("model", "operators", "kernels"):
    check_layout(data[view])

# The report changes nothing, and as JSON it needs no Graphviz.
gopt("plain.onnx", "-target=sm_80", "-o", "json.gopt", "-report=plain.json", GOPT_DOT="absent")
gopt("plain.onnx", "-target=sm_80", "-o", "bare.gopt")
subprocess.run(["cmp", "plain.gopt", "bare.gopt"], check=True)
with open("plain.json") as file:
    assert json.load(file)["listings"] == data["listings"]

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"]; a -> b [label=<<i>x</i>>] \\',
    "<!--<script>",
    "<img src=x onerror=alert(2)>&amp;",
    "@DATA@ %s%n \u2028 \U0001f600",
    "line\nbreak\x1b[2J ZZ",
    "__proto__" + "long" * 2000,
]
layer("<b>.onnx", HOSTILE)
with open("<b>.onnx", "r+b") as file:
    contents = file.read().replace(b"ZZ", b"\xff\xc0")
    file.seek(0)
    file.write(contents)
gopt("<b>.onnx", "-report=hostile.html")
hostile = Page("hostile.html")
assert hostile.tags == plain.tags and hostile.scripts[1:] == plain.scripts[1:]
assert "<" not in hostile.scripts[0] and hostile.data["input"] == "<b>.onnx"
shown = [(node["sources"] or [node["title"]])[0] for node in hostile.data["model"]["nodes"]]
assert shown == [*HOSTILE[:5], r"line\x0abreak\x1b[2J \xff\xc0", HOSTILE[6]], shown
assert "innerHTML" not in plain.scripts[1]

# An input that every node reads would cost dot hours.
chain = [
    helper.make_node(("Add", "Mul")[n % 2], [f"v{n}", "m"], [f"v{n + 1}"]) for n in range(2000)
]
save("chain.onnx", chain, {"v0": TensorProto.FLOAT, "m": TensorProto.FLOAT}, ["v2000"])
gopt("chain.onnx", "-passes", "-o", "chain.gir", "-report=chain.html")
edges = Page("chain.html").data["model"]["edges"]
assert len(edges) == 4001 and 2001 < sum(len(edge) > 2 for edge in edges) < 2100

said = gopt("plain.onnx", "-o", "none.gopt", "-report=none.html", status=1, GOPT_DOT="absent")
assert "cannot run absent" in said and "install Graphviz" in said
assert "could not lay out" in gopt("plain.onnx", "-report=none.html", status=1, GOPT_DOT="false")
assert not os.path.exists("none.gopt") and not os.path.exists("none.html")
assert "an .html or .json file" in gopt("plain.onnx", "-report=plain.txt", status=2)
assert "one target" in gopt("plain.onnx", "-report=a.html", "-target=aarch64,x86-64-v2", status=2)
