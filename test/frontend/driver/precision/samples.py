# RUN: %python %s %t
"""The forms that -calibrate takes, and what it refuses."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from narrowing import WORK, gopt, noise, weights
from numerics import Case

model, engine = WORK / "model.onnx", WORK / "model.gopt"
graph = """(float[N, 8] x, int64[N] ids) => (float[N, 4] y) {
           rows = Gather(table, ids) sum = Add(x, rows) y = MatMul(sum, w) }"""
onnx.save(Case(graph, {"table": (5, 8), "w": weights(8, 4)}).model(), model)
x, ids = noise(3, 8), np.array([0, 4, 2])


def calibrate(files, status=0):
    folder = Path(tempfile.mkdtemp(dir=WORK))
    for name, contents in files.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(contents, bytes):
            path.write_bytes(contents)
        elif path.suffix == ".pb":
            onnx.save_tensor(onnx.numpy_helper.from_array(contents), path)
        else:
            np.save(path, contents)
    engine.unlink(missing_ok=True)
    done = gopt(model, "-precision=f16", f"-calibrate={folder}", "-o", engine, status=status)
    assert engine.exists() == (not status)
    return done.stderr if status else done.stdout


table = calibrate({"input_0.npy": x, "input_1.npy": ids})
assert "error of y" in table
assert table == calibrate({"x.pb": x, "ids.npy": ids, "output_0.pb": x})
assert table == calibrate({"a/input_0.pb": x, "a/input_1.pb": ids, "notes.txt": b"", ".git/a": b""})
assert table != calibrate({"a/x.npy": x, "a/ids.npy": ids, "b/x.npy": -x, "b/ids.npy": ids})

good = {"input_0.npy": x, "input_1.npy": ids}
for files, message in [
    ({}, "found no sample"),
    ({"picture.npy": x}, "found no sample"),
    ({"x.npy": x}, "there is no input_1.npy or input_1.pb for input 'ids'"),
    ({"a/x.npy": x, "a/ids.npy": ids, "b/other.npy": x}, "/b: error: there is no input_0.npy"),
    (good | {"input_2.npy": x}, "the model has only 2 inputs"),
    (good | {"input_0.npy": x[0]}, "has the shape [8], but the model takes [N, 8]"),
    (good | {"input_0.npy": x[:, :7]}, "has the shape [3, 7], but the model takes [N, 8]"),
    (good | {"input_1.npy": ids[:2]}, "and N is 3 elsewhere in the sample"),
    (good | {"input_0.npy": x.astype("f8")}, "holds float64, but float32 is wanted"),
    ({"x.npy": x, "ids.pb": ids.astype("i4")}, "holds i32, but i64 is wanted"),
    (good | {"input_0.npy": b""}, "input_0.npy: error: input 'x'"),
    ({"x.pb": b"\x0a\x7f", "ids.npy": ids}, "x.pb: error:"),
    ({"x.npy": x[:0], "ids.npy": ids[:0]}, "the sample is empty"),
    (good | {"input_0.npy": np.where(x > 0, x, np.nan)}, "is nan, but nothing can be measured"),
    (good | {"input_1.npy": ids + 1}, "the model does not run on these inputs"),
]:
    said = calibrate(files, status=1)
    assert message in said, said
missing = gopt(model, "-precision=int8", f"-calibrate={WORK}/none", "-o", engine, status=1)
assert "cannot read the folder of samples" in missing.stderr
