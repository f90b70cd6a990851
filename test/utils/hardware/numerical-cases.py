# A sanitized runtime does not load into Python.
# UNSUPPORTED: sanitize
# RUN: rm -rf %t && env PYTHONPATH=%{root}/utils/hardware %python %s %t %{build}
"""The part of the check that needs no PyTorch, in a kit that has this build's gopt and GNU ld."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import programs
from cases import store_cases
from kit import Kit, Manifest

work, build = map(Path, sys.argv[1:])
kit = Kit(work / "packed")
programs.store_linker(kit)
programs.store_runtime(kit, build)
programs.store_scripts(kit)
programs.write_script(kit.gopt, programs.GOPT)
(kit.root / "libexec/gopt").symlink_to(build / "bin/gopt")
stored = store_cases(kit)
assert "f16" in stored["pointwise-00"] and stored["narrow-weights-30"] == ["f32", "tf32", "bf16"]
Manifest("a revision", stored, {"network": None}).save(kit.manifest)
kit = Kit(kit.root.rename(work / "moved elsewhere"))

# Whatever this Python has installed, the check finds no PyTorch.
(work / "torch.py").write_text("raise ImportError('hidden')")


def check(*flags, **variables):
    variables |= {"PYTHON": sys.executable, "PYTHONPATH": str(work), "GOPT_PTXAS": ""}
    command = [kit.root / "check", "--output", work / "results", *flags]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode, done.stdout + done.stderr


def statuses():
    results = json.loads((work / "results/results.json").read_text())
    return {(job["name"], job["variant"]): job["status"] for job in results["jobs"]}


code, text = check("--rehearse", "--only", "pointwise-0[0-3]|network/gopt")
assert code == 0 and "Card: PTX emulator (sm_90)" in text and " ms" not in text
assert "`speed/network/gopt`: skipped: PyTorch cannot be imported" in text
assert sorted(statuses().values()) == 4 * ["right"] + ["skipped"]
assert {variant for _, variant in statuses()} == {"f32", "tf32", "f16", "bf16", "gopt"}

code, text = check("--rehearse", "--only", "pointwise-0[0-3]", GOPT_EMULATOR_SM="75")
assert code == 0 and {variant for _, variant in statuses()} == {"f32", "f16"}

answer = kit.cases / "pointwise-00/sample_1/output_0.npy"
np.save(answer, -np.load(answer))
(kit.cases / "pointwise-01/model.onnx").write_text("damaged")
code, text = check("--rehearse", "--only", "pointwise-0[0-2]")
assert code == 1 and "wrong: sample_1" in text and "FAILED" in text
assert list(statuses().values()) == ["wrong", "failed", "right"]

code, text = check("--rehearse", "--budget", "0")
assert code == 1 and set(statuses().values()) == {"skipped"}

code, text = check("--rehearse", "--only", "nothing")
assert code == 1 and "--only matches no job" in text

code, text = check(LD_LIBRARY_PATH=str(kit.emulator.parent))
assert code == 1 and "libcuda.so.1 is the PTX emulator" in text
