# RUN: %python %s
# UNSUPPORTED: sanitize
"""On every CPU, the inner loops of real kernels keep their sums in registers. For the two that tests
cannot time, llvm-mca estimates how busy a product keeps the multipliers."""

import re
import subprocess

from assembly import STORES, inner_loops

MODEL = """func @main(%x: f32[2, N, 384], %image: f32[1, 64, 28, 28],
    %any: f32[N, 64, H, W], %q: f32[1, 2, N, 64]) {
  %w = constant {value = splat<f32[384, 384], 0.5>}
  %filters = constant {value = splat<f32[64, 64, 3, 3], 0.5>}
  %product = graph.MatMul(%x, %w)
  %activated = graph.Gelu(%product)
  %strided = graph.Conv(%image, %filters) {pads = [1, 1, 1, 1], strides = [2, 2]}
  %patched = graph.Conv(%image, %filters) {pads = [1, 1, 1, 1]}
  %unpadded = graph.Conv(%any, %filters) {strides = [2, 2]}
  %attended = graph.Attention(%q, %q, %q) {scale = 0.1}
  return %activated, %strided, %patched, %unpadded, %attended
}"""
# The multiplications in four steps of a whole register tile.
TARGETS = {
    "x86-64-v2": (32, "mulps"),
    "x86-64-v3": (48, "vfmadd"),
    "x86-64-v4": (96, "vfmadd"),
    "aarch64": (80, "fmla"),
}
# A core, and the multiplications that it starts in a cycle.
CORES = {"x86-64-v4": ("x86_64", "skylake-avx512", 2), "aarch64": ("aarch64", "neoverse-v2", 4)}


def cycles(loop, triple, cpu):
    command = ["llvm-mca", f"-mtriple={triple}", f"-mcpu={cpu}", "-iterations=100"]
    report = subprocess.run(command, input=loop, text=True, capture_output=True, check=True).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / 100


for target, (count, multiply) in TARGETS.items():
    command = ["gopt", "-", "-S", f"-target={target}"]
    loops = inner_loops(subprocess.check_output(command, input=MODEL, text=True))
    tiles = [loop for loop in loops if loop.count(multiply) == count and "div" not in loop]
    assert len(tiles) >= 6, (target, len(tiles))  # attention has two
    for loop in tiles:
        assert not re.search(STORES[target], loop), f"{target} spills in\n{loop}"
        assert "imul" not in loop, f"{target} computes addresses in\n{loop}"
    if target in CORES:
        triple, cpu, rate = CORES[target]
        share = count / rate / cycles(tiles[0], triple, cpu)
        print(f"{target} on {cpu}: {share:.0%}")
        assert share >= 0.9
