# REQUIRES: python-package
# RUN: rm -rf %t && mkdir %t && env GOPT_CACHE_DIR=%t %python %s %{root}/examples/onnxruntime/embed.py
"""An ONNX Runtime script gives the same with only its import changed, also from the cache."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

SENTENCES = ["A dog runs.", "The puppy sprints across the wet lawn.", "", "Rates have risen. " * 90]
original = Path(sys.argv[1]).read_text()
saved = Path(os.environ["GOPT_CACHE_DIR"], "embeddings.npy")


def run(module, **environment):
    script = original.replace("\nimport onnxruntime as ort\n", f"\nimport {module} as ort\n")
    script += f"assert ort.__name__ == {module!r}\nnp.save({str(saved)!r}, embeddings)"
    command = [os.environ["GOPT_EXPORTER"], "-c", script, *SENTENCES]
    printed = subprocess.check_output(command, text=True, env=os.environ | environment)
    return printed.splitlines()[: -len(SENTENCES)], np.load(saved)


tensors, expected = run("onnxruntime")
for own_tensors, embeddings in run("gopt"), run("gopt", GOPT_NO_COMPILE="1"):
    assert own_tensors == tensors and len(tensors) == 4, own_tensors
    print("largest difference:", np.abs(embeddings - expected).max())
    np.testing.assert_allclose(embeddings, expected, rtol=0, atol=1e-5)
