# REQUIRES: cuda-toolkit
# RUN: %{emulated} %t.ptx
"""The emulator and ptxas agree on which targets have an instruction."""

import subprocess
import sys
from pathlib import Path

from emulated import CudaError, context, load, small_ptx

FOUR, TWO = "{%r0, %r1, %r2, %r3}", "{%r0, %r1}"
INSTRUCTIONS = [
    f"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {FOUR}, {TWO}, {{%r0}}, {FOUR}",
    f"mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {FOUR}, {TWO}, {{%r0}}, {FOUR}",
    f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}",
    f"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}",
    f"mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {FOUR}, {FOUR}, {TWO}, {FOUR}",
    f"mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {TWO}, {{%r0}}, {{%r0}}, {TWO}",
    f"mma.sync.aligned.m16n8k16.col.row.f32.f16.f16.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}",
    f"ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {TWO}, [%slot]",
    "cp.async.cg.shared.global [%slot], [%own], 16",
    "cp.async.cg.shared.global [%slot], [%own], 8",
    "cvt.rna.tf32.f32 %r0, %r1",
    "cvt.rn.tf32.f32 %r0, %r1",
    "cvt.rn.f16x2.f32 %r0, %r1, %r2",
    "cvt.rn.bf16.f32 h, %r1",
    "cvt.rn.bf16.s32 h, %r1",
    "cvt.f32.bf16 %r0, h",
    "cvt.f32.s32 %r0, %r1",
    "cvt.rn.f32.f16 %r0, h",
    "max.NaN.f32 %r0, %r1, %r2",
    "max.f16 h, h, h",
    "add.rn.bf16 h, h, h",
    "fma.rn.bf16x2 %r0, %r1, %r2, %r3",
    "setp.lt.bf16 %p0, h, h",
    "tanh.approx.f32 %r0, %r1",
    "div.f32 %r0, %r1, %r2",
]

path = Path(sys.argv[2])
with context():
    for instruction in INSTRUCTIONS:
        for target in [75, 80, 90]:
            ptx = small_ptx(f".reg .b16 h; {instruction};", target)
            path.write_text(ptx)
            command = ["ptxas", f"-arch=sm_{target}", "-O0", path, "-o", f"{path}.cubin"]
            assembles = subprocess.run(command).returncode == 0
            try:
                loads = bool(load(ptx, "k"))
            except CudaError:
                loads = False
            assert loads == assembles, (instruction, target, loads)
