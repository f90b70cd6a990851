# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{root}/utils/bench/simplify.py
# UNSUPPORTED: sanitize
"""The comparison writes both tables, and tells of a better peer and of a wrong result."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case


def save(path, nodes):
    onnx.save(Case(f"(float[N] x) => (float[N] y) {{ {nodes} }}").model(), path)


def compare(gopt, *flags):
    command = [sys.executable, sys.argv[1], "m", f"--gopt={gopt}", *flags]
    environment = os.environ | {"PYTHONPATH": "."}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def copier(path, source):
    """A simplifier that always writes one file."""
    Path(path).write_text(
        f"#!{sys.executable}\nimport shutil, sys\nshutil.copy('{source}', sys.argv[-1])"
    )
    Path(path).chmod(0o755)


Path("m/test_data_set_0").mkdir(parents=True)
save("m/model.onnx", "a = Identity(x) b = Neg(a) y = Relu(b)")
x = np.float32([-1, 2])
onnx.save_tensor(onnx.numpy_helper.from_array(x), "m/test_data_set_0/input_0.pb")
onnx.save_tensor(onnx.numpy_helper.from_array(np.maximum(-x, 0)), "m/test_data_set_0/output_0.pb")
save("short.onnx", "y = Neg(x)")
copier("onnxsim.py", "short.onnx")
Path("onnxsim-0.dist-info").mkdir()
Path("onnxsim-0.dist-info/METADATA").write_text("Name: onnxsim\nVersion: 0\n")

done = compare(shutil.which("gopt"), "--peers=onnxsim", "--table=t.md")
assert done.returncode == 1 and "a peer leaves fewer nodes" in done.stdout, done
page = Path("t.md").read_text()
assert "| m | yes | 3 | 2 | 1 |" in page and "+100.0%" in page, page
assert re.search(r"\| m( \| [\d.]+ / \d+){2} \| [\d.]+ \|", page), page

done = compare("./onnxsim.py", "--peers", "--check")
assert done.returncode == 1 and "ONNX Runtime gives other results" in done.stdout, done
