# RUN: %python %s
"""Chains of kernels that run line by line. Three threads begin in the middle of an image."""

import subprocess
import tempfile
from pathlib import Path

import onnx
from numerics import Case, check_all

IMAGES = [dict(N=n, H=h) for n, h in [(1, 1), (3, 2), (2, 41), (0, 5)]]


def block(x, wide, window, attributes, sizes=({},)):
    """Expands, filters each channel, and projects."""
    channels = int(x.split(",")[1])
    graph = f"""(float[{x}] x) => (float[] y) {{
        a = Conv(x, expand, bias) b = Relu(a) c = Conv<group = {wide}, {attributes}>(b, each, bias)
        d = HardSwish(c) y = Conv(d, project) }}"""
    weights = {"expand": (wide, channels, 1, 1), "each": (wide, 1, *window), "bias": (wide,)}
    return Case(graph, weights | {"project": (9, wide, 1, 1)}, list(sizes))


def pooled(x, pool, sizes=({},)):
    graph = f"""(float[{x}] x) => (float[] y) {{
        a = Conv<pads = [1, 1, 1, 1]>(x, w) b = {pool}(a) y = Conv(b, v) }}"""
    return Case(graph, {"w": (44, 3, 3, 3), "v": (7, 44, 1, 1)}, list(sizes))


def excited(x, sizes=({},)):
    graph = f"""(float[{x}] x) => (float[] y) {{
        a = Conv(x, expand) b = Conv<group = 64, pads = [1, 1, 1, 1]>(a, each)
        m = GlobalAveragePool(b) s = Conv(m, squeeze) g = Sigmoid(s) c = Mul(b, g)
        y = Conv(c, project) }}"""
    weights = {"expand": (64, 4, 1, 1), "each": (64, 1, 3, 3), "squeeze": (64, 64, 1, 1)}
    return Case(graph, weights | {"project": (5, 64, 1, 1)}, list(sizes))


CHAINS = [
    block("2, 5, 37, 53", 43, (3, 3), "pads = [1, 1, 1, 1]"),
    block("N, 16, H, 50", 48, (3, 3), "pads = [1, 1, 1, 1], strides = [2, 2]", IMAGES),
    block("1, 8, 90, 40", 40, (3, 2), "pads = [7, 0, 6, 1], dilations = [2, 1]"),
    pooled("N, 3, H, 61", "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>", IMAGES),
    pooled("1, 3, 65, 63", "AveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>"),
    excited("1, 4, 50, 45"),
    excited("N, 4, H, 45", IMAGES),
]  # fmt: skip

for case in CHAINS:
    with tempfile.TemporaryDirectory() as work:
        path = Path(work) / "model.onnx"
        onnx.save(case.model(), path)
        assert " ring = " in subprocess.check_output(["gopt", path, "-emit=tile"], text=True), case
check_all(CHAINS)
