# RUN: %python %s %t %{build}/lib/ptx-emulator
"""Engines with profiles: right at every boundary, refused beyond, and served by the right variant."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case, assert_close, run_engine

WORK = Path(sys.argv[1])
shutil.rmtree(WORK, ignore_errors=True)
WORK.mkdir(parents=True)
EMULATED = ("env", f"LD_LIBRARY_PATH={sys.argv[2]}")

# `b` is fixed in the specialized variants, which must still find `n` and `open`.
CASE = Case(
    """(float[b, n, 40] x, float[open] z) => (float[b, n, 48] y, int64[1, k] found) {
        p = MatMul(x, w)  y = Softmax(p)  r = Relu(z)  found = NonZero(r) }""",
    {"w": (40, 48)},
)
MODEL = CASE.model()
onnx.save(MODEL, WORK / "m.onnx")
PROFILES = ["-shape-profile=b=1:2:3,x[1]=4:20:33", "-shape-profile=n=30:32:40,b=0:1:1"]


def run(*command, status=0):
    done = subprocess.run(command, cwd=WORK, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def check_engine(name, flags, prefix):
    run("gopt", "m.onnx", *PROFILES, *flags, "-o", name)
    runner = (*prefix, "gopt-run")
    for b, n in [(1, 4), (2, 20), (3, 33), (2, 21), (3, 4), (0, 30), (1, 32), (1, 34), (1, 40)]:
        feeds = CASE.feeds(MODEL, {"b": b, "n": n, "open": n + 3})
        got = run_engine(WORK / name, feeds.values(), WORK / f"{name}-{b}-{n}", runner=runner)
        assert_close(got, CASE.answers(feeds), CASE.tolerance)
    for b, n in [(1, 3), (4, 20), (2, 34), (0, 29), (1, 41)]:
        refused = run(*runner, name, f"-dim=b={b},n={n},open=1", status=1).stderr
        ranges = "1 <= b <= 3 and 4 <= n <= 33; or 30 <= n <= 40 and 0 <= b <= 1"
        assert f"profiles: {ranges} (b = {b}, n = {n}" in refused, refused


def product_of(sizes):
    """The shape that the kernel which ran was compiled for."""
    table = run("gopt-run", "cpu.gopt", f"-dim={sizes},open=1", "-per-kernel").stdout
    return re.search(r"(?:product|matrix-vector) f32(\[.*?\])", table)[1]


check_engine("cpu.gopt", [], ())
check_engine("gpu.gopt", ["-target=sm_80", "-precision=f32"], EMULATED)
assert product_of("b=2,n=20") == "[2, 20, 48]"
assert product_of("b=2,n=21") == "[b, n, 48]"
# The first profile holds these sizes too, but the second is specialized to them.
assert product_of("b=1,n=32") == "[1, 32, 48]"

# Sizes that are not given are the typical ones of a profile that holds those which are.
assert "[2, 20, 48]" in run("gopt-run", "cpu.gopt").stdout
assert "[1, 38, 48]" in run("gopt-run", "cpu.gopt", "-dim=n=38").stdout

bench = json.loads(run("gopt-run", "cpu.gopt", "-bench=0.001", "-json").stdout)
corners = [(row["profile"], row["corner"], row["sizes"]["n"]) for row in bench["profiles"]]
assert corners == [
    (1, "least", 4), (1, "typical", 20), (1, "greatest", 33),
    (2, "least", 30), (2, "typical", 32), (2, "greatest", 40),
]  # fmt: skip
assert re.search(r"2 +greatest .* n=40,b=1", run("gopt-run", "cpu.gopt", "-bench=0.001").stdout)
assert "greatest" not in run("gopt-run", "cpu.gopt", "-bench=0.001", "-dim=n=5").stdout

# Each sample goes to the variant that would serve it, and the corners are tried besides.
samples = WORK / "samples"
samples.mkdir()
for folder in ["cpu.gopt-2-20", "cpu.gopt-3-4"]:
    shutil.copytree(WORK / folder, samples / folder)
verified = run("gopt", "m.onnx", PROFILES[0], "-verify=samples").stderr
for variant in ["b=1:2:3,n=4:20:33", "b=2,n=20"]:
    assert f"verified for {variant} against the stored outputs on 1 sample" in verified, verified
    assert f"verified for {variant} against -O0 on 3 random samples" in verified, verified
np.save(samples / "cpu.gopt-3-4/input_0.npy", np.zeros((3, 3, 40), "f4"))
refused = run("gopt", "m.onnx", PROFILES[0], "-verify=samples", status=1).stderr
assert "cpu.gopt-3-4: error: the sizes lie outside the engine's profile" in refused, refused
