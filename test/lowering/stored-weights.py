# RUN: %python %s
"""The bits that an engine spends on each narrow weight, and the kernels that read them."""

import importlib
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from ml_dtypes import bfloat16, int4, uint4

sys.path.append(str(Path(__file__).parents[1] / "numerics"))
cases = importlib.import_module("narrow-weights")
K, N = 256, 128


def check(case, bits, kernels, *flags, count=K * N):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(case.model(), file.name)
        command = ["gopt", file.name, "-target=x86-64-v3", "-emit=loop", *flags]
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    constants = re.findall(r"= constant .* : buffer<[a-z]+(\d+)\[([\d, ]+)\]>", text)
    total = sum(
        max(int(size), 8) * math.prod(map(int, shape.split(","))) for size, shape in constants
    )
    assert bits <= total / count < bits + 0.3, (case.graph, total / count)
    assert " ".join(re.findall(r'label = "(\S+)', text)) == kernels, (case.graph, text)


def reading(inputs, body, shape=(K, N), axis=0):
    return cases.other(inputs, body, shape, int4, axis, 32)


# A block of 32 adds one bit for its scale, and a quarter for its zero point.
check(cases.product(1, K, N, int4, 32), 5, "matrix-vector")
check(cases.product(1, K, N, int4, 32), 5, "matrix-vector", "-O2")
check(cases.product(1, K, N, np.int8), 8, "matrix-vector")
check(cases.n_bits(16, K, N, 4, 32, "packed"), 5.25, "matrix-vector")
check(cases.n_bits(1, K, N, 4, 32, "float"), 6, "matrix-vector")
check(cases.n_bits(1, K, N, 2, 32), 3, "matrix-vector")
check(cases.n_bits(1, K, N, 8, 32), 9, "matrix-vector")
check(cases.widened(1, K, N, np.float16), 16, "matrix-vector")
check(cases.widened(1, K, N, bfloat16), 16, "matrix-vector", "-O1")

# Many rows, any number of rows, and convolutions.
check(cases.product(17, K, N, int4, 32), 5, "product")
check(cases.product(512, K, N, int4, 32), 5, "product", "-Ofast")
check(cases.product("M", K, N, uint4, 32, zeros=True), 5.25, "product product")
conv = cases.conv((64, 64, 3, 3), np.int8, 0, 0, "pads = [1, 1, 1, 1]", "1, 64, 28, 28")
check(conv, 8, "pointwise product pointwise", "-Os", count=64 * 64 * 9)

# A table, alone and tied to a product, which has a copy in its own order.
check(reading("int64[2] ids", "y = Gather(w, ids)", axis=1), 5.25, "pointwise")
tied = reading("int64[2] ids", "e = Gather(w, ids) t = Transpose(w) y = MatMul(e, t)", axis=1)
check(tied, 10.5, "pointwise matrix-vector")

# Products of one input are merged as far as their weights are alike.
alike, unlike = (int4, 16, False), (np.int8, 0, False)
check(cases.merged(alike, alike, alike), 8.2, "matrix-vector pointwise", count=48 * 72)
check(cases.merged(unlike, alike, unlike), 11.2, "matrix-vector product pointwise", count=48 * 72)

# What is widened by the compiler: short blocks, blocks across the columns, and other readers.
check(cases.product(1, K, N, int4, 4), 32, "product")
check(reading(f"float[1, {K}] x", "y = MatMul(x, w)", axis=1), 32, "product")
check(reading(f"float[1, {N}] x", "y = Add(x, w)"), 32, "pointwise")
check(reading(f"float[1, {K}] x", "r = Relu(w) y = MatMul(x, r)"), 32, "product")
