# RUN: rm -rf %t && mkdir %t
# RUN: %{plain-cc} -shared -fPIC -I%{build}/include %S/Inputs/others.c -o %t/others.so
# RUN: %python %s %t %{build}
"""Custom operators among others, against ONNX Runtime on a graph that spells them out."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case, assert_close, run_engine

work, build = map(Path, sys.argv[1:])
os.environ |= {"LD_LIBRARY_PATH": f"{build}/lib/ptx-emulator", "GOPT_PTXAS": ""}
PLUGINS = [f"-plugin={build}/lib/libgopt-example-plugin.so", f"-plugin={work}/others.so"]
GPU = "-target=sm_80 -precision=f32"
rng = np.random.default_rng(0)


def check(graph, spelled, weights, flag_sets, shape_sets, warning=""):
    oracle = graph
    for custom, plain in spelled.items():
        oracle = oracle.replace(custom, plain)
    case = Case(graph, weights, oracle=oracle)
    model = case.model()
    model.opset_import.extend(onnx.helper.make_opsetid(d, 1) for d in ("com.example", "test"))
    onnx.save(model, work / "m.onnx")
    for flags in flag_sets:
        command = ["gopt", work / "m.onnx", *PLUGINS, *flags.split(), "-o", work / "m.gopt"]
        log = subprocess.run(command, capture_output=True, text=True)
        assert log.returncode == 0 and (flags != GPU or warning in log.stderr), log.stderr
        for number, shapes in enumerate(shape_sets):
            inputs = [rng.standard_normal(shape).astype("f4") for shape in shapes]
            names = [value.name for value in model.graph.input]
            folder = work / f"{len(list(work.iterdir()))}.{number}"
            got = run_engine(work / "m.gopt", inputs, folder, runner=("gopt-run", *PLUGINS))
            assert_close(got, case.answers(dict(zip(names, inputs, strict=True))), 2e-5)


def gate(y, x, alpha):
    return {
        f"{y} = com.example.Gate<alpha = {alpha}>({x})": f"""
        {y}a, {y}b = Split<axis = -1, num_outputs = 2>({x})
        {y}l = LeakyRelu<alpha = {alpha}>({y}a)
        {y} = Mul({y}l, {y}b)"""
    }


GATES = """(float[N, 5] x, float[N, W] free) => (float[N, 3] y, float[N, H] z, float[N, 6] r) {
    h = MatMul(x, w)
    g = com.example.Gate<alpha = 0.25>(h)
    y = Add(g, g)
    z = com.example.Gate<alpha = 2.0>(free)
    r = Loop<body = round (int64 i, bool go, float[N, 6] a) => (bool on, float[N, 6] b) {
        on = Identity(go)
        twice = Concat<axis = 1>(a, h)
        b = com.example.Gate<alpha = 0.5>(twice)
    }>(trips, , h)
}"""
spelled = gate("g", "h", 0.25) | gate("z", "free", 2.0) | gate("b", "twice", 0.5)
weights = {"w": (5, 6), "trips": np.int64(2)}
flags = ["", "-O0", GPU + " -fno-fallback"]
check(GATES, spelled, weights, flags, [[(67, 5), (67, 10)], [(0, 5), (0, 2)]])

JOIN = """(float[A] a, float[B] b) => (float[C, 3] y, int64 n) {
    minus = Neg(a)
    rows, n = test.Join<times = 3, mode = "plain">(minus, , b)
    y = Transpose(rows)
}"""
spelled = {
    'rows, n = test.Join<times = 3, mode = "plain">(minus, , b)': """
    row = Concat<axis = 0>(minus, b)
    rows = Expand(row, three)
    n = Size(row)"""
}
flags = ["-verify", GPU]
check(
    JOIN,
    spelled,
    {"three": np.array([3, 1])},
    flags,
    [[(4,), (7,)]],
    "no CUDA launch for test::Join",
)

ONES = """(float[256] x) => (float[64, 256] y) {
    ones = test.Ones()
    y = Add(ones, x)
}"""
weights = {"table": np.ones((64, 256), "f4")}
check(ONES, {"test.Ones()": "Identity(table)"}, weights, ["", GPU], [[(256,)]])
