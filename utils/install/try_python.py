"""For utils/check-packages: the installed package runs demo.onnx, as its program gopt-run does."""

import subprocess
import sys
from typing import Any

import gopt
import numpy as np
from numpy.typing import NDArray

session = gopt.InferenceSession("demo.onnx")
feed: dict[str, NDArray[Any]] = {
    "x": np.random.default_rng(0).standard_normal((1, 128, 256), np.float32),
    "mask": np.ones((1, 128), np.int64),
}
(y,) = session.run(None, feed)
for name, array in feed.items():
    np.save(name, array)
np.save("output_0.npy", y)
subprocess.run([sys.executable, "-m", "gopt", "-O0", "demo.onnx"], check=True)
subprocess.run(["gopt-run", "demo.gopt", "-input-dir=.", "-expect=.", "-atol=1e-4"], check=True)
