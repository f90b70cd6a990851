"""Small float models with samples, and what gopt makes of them at a lower precision."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numerics import reference, run_engine

WORK = Path(sys.argv[1])
shutil.rmtree(WORK, ignore_errors=True)
WORK.mkdir(parents=True)
rng = np.random.default_rng(0)


def weights(*shape, gain=1.0):
    """Those of a MatMul or a Conv that keeps the size of its input, times `gain`."""
    depth = shape[0] if len(shape) == 2 else np.prod(shape[1:])
    return (rng.standard_normal(shape) * gain / depth**0.5).astype("f4")


def noise(*shape):
    return rng.standard_normal(shape).astype("f4")


def error(got, wanted):
    return np.linalg.norm(got.astype("f8") - wanted) / np.linalg.norm(wanted.astype("f8"))


def gopt(*words, status=0):
    done = subprocess.run(["gopt", *words], capture_output=True, text=True, check=False)
    assert done.returncode == status, (words, done.returncode, done.stderr)
    return done


class Model:
    """Each node is named after its result. `make_input` gives samples, and one that is held out."""

    def __init__(self, case, make_input, count=4):
        self.folder = Path(tempfile.mkdtemp(dir=WORK))
        self.path, self.samples = self.folder / "model.onnx", self.folder / "samples"
        self.proto = case.model()
        for node in self.proto.graph.node:
            node.name = node.output[0]
        onnx.save(self.proto, self.path)
        self.samples.mkdir()
        for k in range(count):
            np.save(self.samples / f"{k}.npy", make_input())
        self.input = make_input()
        self.wanted = reference(self.proto, {"x": self.input})

    def narrow(self, name, *flags, status=0, calibrates=True):
        """Writes the file. `layers` then has each one's precision and the rest of its row."""
        self.output = self.folder / name
        flags += (f"-calibrate={self.samples}",) * calibrates
        done = gopt(self.path, "-verify-each", *flags, "-o", self.output, status=status)
        self.printed, self.said = done.stdout, done.stderr
        rows = re.findall(r"^(\S+) +[A-Z]\w+ +([a-z]\S+) +(.*)$", done.stdout, re.M)
        self.layers = {name: precision for name, precision, _ in rows}
        self.notes = {name: rest for name, _, rest in rows}
        found = re.findall(r"^error of (.*): (\S+)$", done.stdout, re.M)
        self.errors = {name: float(number) for name, number in found}
        assert self.output.exists() == (not status)
        return self

    def run(self):
        """On the held-out input: an engine by gopt-run, or a file by ONNX Runtime."""
        if self.output.suffix == ".onnx":
            onnx.checker.check_model(self.output, full_check=True)
            return onnxruntime.InferenceSession(self.output).run(None, {"x": self.input})
        return run_engine(self.output, [self.input], Path(tempfile.mkdtemp(dir=WORK), "run"))

    def error(self):
        return max(error(x, y) for x, y in zip(self.run(), self.wanted, strict=True))

    def written(self):
        """The ONNX file's nodes by their first result, and its initializers by name."""
        graph = onnx.load(self.output).graph
        arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        return {node.output[0]: node for node in graph.node}, arrays
