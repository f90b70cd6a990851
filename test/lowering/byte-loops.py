# RUN: %python %s
# UNSUPPORTED: sanitize
"""Each CPU multiplies bytes by its own instruction, with its sums in registers. Few machines have
VNNI, so its loops also run here with that instruction written out."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from assembly import STORES, inner_loops
from numerics import Case, run_engine

# The instruction, and how many of it a round of a whole register tile has.
TARGETS = {
    "x86-64-v2": ("pmaddubsw", 12),
    "x86-64-v3": ("vpmaddubsw", 12),
    "x86-64-v4": ("vpmaddubsw", 32),
    "x86-64-v3+vnni": ("vpdpbusd", 24),
    "x86-64-v4+vnni": ("vpdpbusd", 48),
    "aarch64": ("sadalp", 8),
    "aarch64+dotprod": ("sdot", 40),
}
random = np.random.default_rng(0)
x = random.integers(0, 256, (61, 203), np.uint8)
w = random.normal(0, 30, (203, 128)).clip(-128, 127).astype("i1")
w[:, 0], w[:, 1] = -128, 127
x[0] = 255
w[:100] //= 8
case = Case("(uint8[61, 203] x) => (int32[] y) { y = MatMulInteger(x, w) }", {"w": w})

with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    onnx.save(case.model(), work / "m.onnx")

    def compile_to(level, target):
        path = work / ("m.s" if level == "asm" else "m.gir")
        command = ["gopt", work / "m.onnx", f"-emit={level}", f"-target={target}", "-o", path]
        subprocess.run(command, check=True)
        return path.read_text()

    for target, (instruction, count) in TARGETS.items():
        loops = inner_loops(compile_to("asm", target))
        tiles = [loop for loop in loops if loop.count(instruction) == count]
        assert tiles, (target, [loop.count(instruction) for loop in loops])
        for loop in tiles:
            assert not re.search(STORES[target.partition("+")[0]], loop), f"{target}:\n{loop}"

    for target in ("x86-64-v3+vnni", "x86-64-v4+vnni"):
        text = compile_to("loop", target)
        assert "loop.dot" in text
        (work / "m.gir").write_text(text.replace(target, "native"))
        subprocess.run(["gopt", work / "m.gir", "-o", work / "m.gopt"], check=True)
        (y,) = run_engine(work / "m.gopt", [x], work / target)
        np.testing.assert_array_equal(y, x.astype("i8") @ w.astype("i8"))
