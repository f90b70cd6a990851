"""For utils/check-packages: the installed package runs demo.onnx, as its program gopt-run does."""

import subprocess
import sys

import gopt
import numpy as np

session = gopt.InferenceSession("demo.onnx")
(argument,) = session.get_inputs()
x = np.random.default_rng(0).standard_normal(argument.shape, np.float32)
(y,) = session.run(None, {argument.name: x})
np.save("input_0.npy", x)
np.save("output_0.npy", y)
subprocess.run([sys.executable, "-m", "gopt", "-O0", "demo.onnx"], check=True)
subprocess.run(["gopt-run", "demo.gopt", "-input-dir=.", "-expect=.", "-atol=1e-4"], check=True)
