# RUN: %python %s %t %{build}/lib/ptx-emulator %{timing}
"""Whatever -tune picks is right, and -tactics replays it.

The search starts from schedules that are several times slower than their neighbours. That it mends
them rests on measured times, so only `gopt-lit -Dtiming` insists on it.
"""

import os
import pty
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import onnx
from numerics import Case, assert_close, run_engine

WORK = Path(sys.argv[1])
shutil.rmtree(WORK, ignore_errors=True)
WORK.mkdir(parents=True)
EMULATED = ("env", f"LD_LIBRARY_PATH={sys.argv[2]}")
TRUSTS_TIMES = sys.argv[3] == "1"
# No stall uses this up, so each search ends for want of candidates.
BUDGET = 1000000
# Threads that wait for one another on a busy machine would drown any gain.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def gopt(*flags, prefix=(), status=0):
    command = [*prefix, "gopt", *flags]
    done = subprocess.run(command, cwd=WORK, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def spoil(name, case, flags, **values):
    """Writes the case as a tile file whose schedules have these values."""
    onnx.save(case.model(), WORK / f"{name}.onnx")
    gopt(f"{name}.onnx", *flags, "-emit=tile", "-o", f"{name}.gir")
    text = (WORK / f"{name}.gir").read_text()
    for parameter, value in values.items():
        text, count = re.subn(rf"\b{parameter} = \d+", f"{parameter} = {value}", text)
        assert count, parameter
    (WORK / f"{name}.gir").write_text(text)


def tune_and_replay(name, case, prefix=()):
    """Gives the file of tactics. The replay has no emulator, and so no device."""
    flags = [f"{name}.gir", f"-tactics={name}.tactics"]
    log = gopt(*flags, f"-tune={BUDGET}", "-o", "tuned.gopt", prefix=prefix)
    assert re.search(r"of 1 distinct kernels .* with [1-9]\d* candidates .*no more to try", log), (
        log
    )
    assert not TRUSTS_TIMES or re.search(r"tuned 1 of 1 .* becomes", log), log
    assert gopt(*flags, "-o", "replayed.gopt") == ""
    assert (WORK / "tuned.gopt").read_bytes() == (WORK / "replayed.gopt").read_bytes()
    feeds = case.feeds(case.model(), {})
    got = run_engine(WORK / "tuned.gopt", feeds.values(), WORK / name, runner=(*prefix, "gopt-run"))
    assert_close(got, case.answers(feeds), case.tolerance)
    return (WORK / f"{name}.tactics").read_text()


# Two layers are one distinct kernel.
layers = Case(
    "(float[48, 96] x) => (float[48, 96] y) { h = MatMul(x, u)  y = MatMul(h, v) }",
    {"u": (96, 96), "v": (96, 96)},
)
spoil("cpu", layers, [], rows=1, vectors=1)
tactics = tune_and_replay("cpu", layers)
assert re.fullmatch(r"gopt-tactics 1\n\S+ [0-9a-f]{16} product .* # 2 of .*\n", tactics)
assert not TRUSTS_TIMES or (" rows=1 " not in tactics and "tuned to" in tactics), tactics

# The emulator takes time for each instruction, and this tile is mostly padding.
small = Case("(float[24, 32] x) => (float[24, 32] y) { y = MatMul(x, u) }", {"u": (32, 32)})
spoil("gpu", small, ["-target=sm_80", "-precision=f32"], rows=128, columns=32)
tactics = tune_and_replay("gpu", small, EMULATED)
assert "tensor_cores=0" in tactics, tactics
assert not TRUSTS_TIMES or " rows=128 " not in tactics, tactics

# Winograd's algorithm would be far faster, but it rounds in another way, and none is allowed here.
conv = Case(
    "(float[1, 32, 16, 16] x) => (float[1, 32, 14, 14] y) { y = Conv(x, w) }", {"w": (32, 32, 3, 3)}
)
spoil("conv", conv, ["-Os"], rows=1, vectors=1)
os.mkfifo(WORK / "conv.tactics")
parent, child = pty.openpty()
command = ["gopt", "conv.gir", f"-tune={BUDGET}", "-tactics=conv.tactics", "-rtol=0", "-atol=0"]
with subprocess.Popen(command, cwd=WORK, stderr=child) as process:
    os.close(child)
    # Progress shows only after half a second, so gopt is kept waiting for its tactics.
    with open(WORK / "conv.tactics", "w") as pipe:
        time.sleep(0.6)
        pipe.write("gopt-tactics 1\n")
        os.unlink(pipe.name)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(parent, 1)
assert process.returncode == 0 and b"gave other results" in shown, shown
assert "winograd" not in (WORK / "conv.tactics").read_text()

# That was on a terminal, which shows how much of the budget is gone.
assert re.search(rb"tune \[#* *\] \d+/%d\r" % BUDGET, shown), shown
assert re.search(r"with 0 candidates .*out of time", gopt("conv.gir", "-tune=1e-9"))
