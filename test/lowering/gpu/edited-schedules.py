# RUN: rm -rf %t && mkdir %t && cd %t && %{emulator} %python %s
"""An edited GPU schedule gives the same results, or a diagnostic."""

import re
import subprocess
from pathlib import Path

MODEL = """func @main(%x: f32[1, 2, N, 24], %w: f32[24, 32], %k: f32[1, 2, 32, 19], %v: f32[1, 2, 19, 64]) {
  %q = graph.MatMul(%x, %w)
  %s = graph.MatMul(%q, %k)
  %p = graph.Softmax(%s)
  %a = graph.MatMul(%p, %v)
  %y = graph.LogSoftmax(%a)
  return %y
}"""
subprocess.run(
    ["gopt", "-", "-target=sm_80", "-precision=f32", "-emit=tile", "-o", "chosen.gir"],
    input=MODEL,
    text=True,
    check=True,
)


def edit(changes, *flags):
    text = Path("chosen.gir").read_text()
    for kind, parameters in changes.items():
        schedule = f'{{kind = "{kind}", {parameters}}}'
        text, count = re.subn(rf'\{{[^{{]*kind = "{kind}".*?\}}', schedule, text)
        assert count == 1, kind
    Path("edited.gir").write_text(text)
    return subprocess.run(["gopt", "edited.gir", *flags], capture_output=True, text=True)


def product(rows, columns, warps_down, warps_across, stages, tensor_cores=0):
    return f"{rows=}, {columns=}, {warps_down=}, {warps_across=}, {stages=}, {tensor_cores=}"


for products, warps, block_keys, lanes, team in [
    (product(16, 16, 1, 1, 2), 2, 16, 1, 256),
    (product(32, 128, 1, 4, 5), 4, 64, 4, 32),
]:
    attention = f"{warps=}, {block_keys=}, tensor_cores=0"
    changes = {
        "gpu-product": products,
        "gpu-attention": attention,
        "gpu-rows": f"{lanes=}, {team=}",
    }
    result = edit(changes, "-verify", "-rtol=1e-4", "-atol=1e-4")
    assert result.returncode == 0, result.stderr

for kind, parameters, complaint in [
    ("gpu-product", product(24, 16, 1, 1, 2), "a multiple of 16"),
    ("gpu-product", product(256, 256, 4, 4, 6), "shared memory"),
    ("gpu-product", product(16, 16, 1, 1, 1), "`stages` must be an integer from 2"),
    ("gpu-attention", "warps=3, block_keys=17, tensor_cores=0", "`block_keys`"),
    ("gpu-rows", "lanes=1, team=64", "`team` must be 32 or 256"),
    ("gpu-rows", "lanes=1, teams=32", "no parameter `teams`; did you mean 'team'"),
    ("gpu-rows", "lanes=1, team=32, unroll=2", "no parameter `unroll`; it has `lanes`, `team`"),
]:
    result = edit({kind: parameters})
    assert result.returncode == 1 and complaint in result.stderr, result.stderr
