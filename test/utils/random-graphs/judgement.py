# RUN: env PYTHONPATH=%{root}/utils/random-graphs %python %s %S/Inputs/faulty.py %t
# UNSUPPORTED: sanitize
"""The comparison excuses rounding, and nothing else; and a failure is cut down to its cause."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from compare import generate
from draft import DRAWS, Sample
from onnx import parser
from oracle import run_whole
from reducer import reduce, save
from verdicts import Product, judge, weigh

faulty, folder = sys.argv[1], Path(sys.argv[2])
X = np.random.default_rng(0).standard_normal(64).astype("f4")


def sample(nodes, opset=18, x=X):
    header = f'<ir_version: 9, opset_import: ["" : {opset}]>'
    signature = "g (float[64] x) => (float[] y) <float big = {4096}, float one = {1}>"
    return Sample(parser.parse_model(f"{header} {signature} {{ {nodes} }}"), [{"x": x}] * DRAWS)


def verdict(graph, y):
    return weigh(graph, [[np.asarray(y)]] * DRAWS).kind


def answer(graph):
    return run_whole(graph.model, graph.feeds)[0][0]


tanh = sample("y = Tanh(x)")
assert verdict(tanh, np.tanh(X)) == "equal"
assert verdict(tanh, np.tanh(X) * np.float32(1.0001)) == "wrong"
assert verdict(tanh, np.where(X[5] == X, np.nan, np.tanh(X))) == "wrong"
assert verdict(tanh, np.tanh(X)[None]) == "wrong"
assert verdict(tanh, np.tanh(X).astype("f8")) == "wrong"

cancelling = sample("t = Add(x, big) y = Sub(t, big)")
assert verdict(cancelling, X) == "rounding"
assert verdict(cancelling, X + np.float32(0.05)) == "wrong"

# A step may go either way only where a computed value lies on it.
halves = np.arange(64, dtype="f4") / 2
floor = sample("t = Mul(x, one) y = Floor(t)", x=halves)
assert verdict(floor, np.where(halves == 3, 2, answer(floor))) == "rounding"
assert verdict(floor, np.where(halves == 3.5, 2, answer(floor))) == "wrong"
assert verdict(sample("y = Round(x)", x=halves), np.floor(halves + 0.5)) == "wrong"

assert generate(7).model == generate(7).model != generate(8).model

long = sample("a = Sin(x) b = Sub(a, x) y = Neg(b)")
for fault, kind in [("swap", "wrong"), ("crash", "crashed")]:
    product = Product([sys.executable, faulty, fault], ["gopt-run"])
    [found] = judge([long], product)
    assert found.kind == kind, found
    if kind == "wrong":
        small, _ = reduce(long, found, product)
        assert [node.op_type for node in small.model.graph.node] == ["Sub"]

save(small, folder)
subprocess.run(["gopt", folder / "model.onnx", "-o", folder / "model.gopt"], check=True)
flags = [f"-input-dir={folder}/1", f"-expect={folder}/1"]
subprocess.run(["gopt-run", folder / "model.gopt", *flags], check=True)
