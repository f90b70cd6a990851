# RUN: %{emulator} GOPT_PTXAS= %python %s %t
# RUN: %if cuda-toolkit %{ %python %s %t ptxas %}
"""Bytes and narrow weights get the instructions and the storage that they should. By the emulator's
counters they meet no bank conflicts and waste little memory, and by ptxas they spill nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from ml_dtypes import int4
from numerics import Case

STEM = sys.argv[1]
RANDOM = np.random.default_rng(0)
SCALES = {"s": np.float32(0.02), "z": np.uint8(120), "wz": np.int8(0)}


def codes(elem, *shape):
    return RANDOM.integers(-8, 8, shape).astype(elem)


def byte_product(rows, columns=768):
    graph = f"""(uint8[{rows}, 256] x, uint8[{rows}, {columns}] r) => (uint8[] y) {{
        p = QLinearMatMul(x, s, z, w, s, wz, s, z) a = DequantizeLinear(p, s, z)
        b = DequantizeLinear(r, s, z) c = Add(a, b) d = Gelu(c) y = QuantizeLinear(d, s, z) }}"""
    return Case(graph, SCALES | {"w": codes("i1", 256, columns)}, opset=21)


def byte_convolution(images, channels, groups=1):
    graph = f"""(uint8[{images}, 14, 14, {channels}] x) => (uint8[] y) {{
        t = Transpose<perm = [0, 3, 1, 2]>(x)
        c = QLinearConv<group = {groups}, pads = [1, 1, 1, 1]>(t, s, z, w, s, wz, s, z)
        y = Transpose<perm = [0, 2, 3, 1]>(c) }}"""
    return Case(graph, SCALES | {"w": codes("i1", channels, channels // groups, 3, 3)})


def narrow_product(rows, elem, block):
    graph = f"""(float[{rows}, 512] x) => (float[] y) {{
        w = DequantizeLinear<axis = 0, block_size = {block}>(q, s, z) y = MatMul(x, w) }}"""
    blocks = (512 // block, 768)
    weights = {"q": codes(elem, 512, 768), "s": blocks, "z": codes(elem, *blocks)}
    return Case(graph, weights, opset=21)


def half_product(rows):
    graph = f"(float[{rows}, 512] x) => (float[] y) {{ w = Cast<to = 1>(h) y = MatMul(x, w) }}"
    return Case(graph, {"h": codes("f2", 512, 768)})


def compile_to(suffix, case, flags):
    onnx.save(case.model(), STEM + ".onnx")
    command = ["gopt", "-fno-fallback", *flags.split(), STEM + ".onnx", "-o", STEM + suffix]
    subprocess.run(command, check=True)
    return Path(STEM + suffix)


def check_counters(case, flags, instruction, most_bytes):
    engine = compile_to(".gopt", case, flags)
    assert instruction.encode() in engine.read_bytes(), (flags, case.graph)
    assert engine.stat().st_size < most_bytes, (engine.stat().st_size, flags, case.graph)
    environment = {**os.environ, "GOPT_EMULATOR_COUNTERS": STEM + ".json"}
    subprocess.run(["gopt-run", engine], check=True, env=environment, stdout=subprocess.DEVNULL)
    launches = json.loads(Path(STEM + ".json").read_text())["launches"]
    total = max((launch["total"] for launch in launches), key=lambda t: t["global_requests"])
    assert total["bank_conflicts"] == 0, (total, flags, case.graph)
    assert total["global_bytes_used"] >= 0.7 * total["global_bytes_touched"], (total, case.graph)


def check_spills(case, flags):
    ptx = compile_to(".ptx", case, flags)
    strict = ["--warn-on-spills", "-Werror", flags.split()[0].replace("-target", "-arch")]
    subprocess.run(["ptxas", *strict, ptx, "-o", STEM + ".cubin"], check=True)


if "ptxas" in sys.argv:
    for flags in ["-target=sm_75 -precision=f16", "-target=sm_80", "-target=sm_90 -precision=bf16"]:
        check_spills(byte_product(2048, 2048), flags)
        check_spills(byte_convolution(64, 256), flags)
        check_spills(narrow_product(8192, int4, 32), flags)
    sys.exit()

# An engine's code and padding take less than this.
SLACK = 300_000
for flags, mma in [("-target=sm_80", "m16n8k32"), ("-target=sm_75", "m8n8k16")]:
    check_counters(byte_product(256), flags, mma + ".row.col.s32.u8.s8", 256 * 768 + SLACK)
    check_counters(byte_convolution(2, 64), flags, mma + ".row.col.s32.u8.s8", SLACK)
check_counters(byte_convolution(2, 128, groups=32), "-target=sm_80", "m16n8k32", SLACK)
check_counters(byte_product(1), "-target=sm_80", "dp4a.u32.s32", 256 * 768 + SLACK)

WEIGHTS = 512 * 768
for flags, instruction in [
    ("-target=sm_80", "tf32.tf32"),
    ("-target=sm_80 -precision=f32", "fma"),
    ("-target=sm_75 -precision=f16", "f16.f16"),
]:
    check_counters(narrow_product(40, int4, 16), flags, instruction, WEIGHTS // 2 + SLACK)
check_counters(narrow_product(40, "i1", 128), "-target=sm_80", "tf32.tf32", WEIGHTS + SLACK)
check_counters(half_product(40), "-target=sm_80", "tf32.tf32", 2 * WEIGHTS + SLACK)
