# RUN: rm -rf %t && mkdir %t && cd %t && env GOPT_BUILD=%{build} %python %s %{root}/utils/bench/run.py
# UNSUPPORTED: sanitize
"""The benchmark writes its table and chart, and gives no time for a wrong result."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
from numerics import Case

x = np.arange(4, dtype="f4")
for name, y in [("a<b", -x), ("mistaken", x)]:
    sample = Path(name, "test_data_set_0")
    sample.mkdir(parents=True)
    onnx.save(Case("(float[4] x) => (float[4] y) { y = Neg(x) }").model(), f"{name}/model.onnx")
    onnx.save_tensor(onnx.numpy_helper.from_array(x), sample / "input_0.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(y), sample / "output_0.pb")

flags = ["--peers=onnxruntime", "--rounds=1", "--table=t.md", "--chart=c.svg"]
assert subprocess.run([sys.executable, sys.argv[1], "a<b", "mistaken", *flags]).returncode == 1
table = Path("t.md").read_text()
assert re.search(r"\| a&lt;b( \| [\d.e-]+){3} \|", table), table
assert "| mistaken | wrong | wrong | - |" in table
assert "a<b" in [element.text for element in ElementTree.parse("c.svg").iter()]
