# RUN: %python %s %t
"""-max-error, -keep-precision and -metric."""

import json
import os
import subprocess
import sys

import numpy as np
from narrowing import WORK, Model, error, noise, weights
from numerics import Case

INT8 = "-precision=int8"
TEMPORARY = WORK / "it's $(temporary)"
TEMPORARY.mkdir()
os.environ["TMPDIR"] = str(TEMPORARY)


def uneven_rows():
    x = noise(30, 256)
    x[0] *= 15
    return x


# The scores are a ten-thousandth of the boxes, and their layer rounds most rows to a few steps.
detector = Model(
    Case(
        """(float[30, 256] x) => (float[30, 128] y) {
           tame = Tanh(x)
           hidden = MatMul(tame, w0)
           active = Relu(hidden)
           boxes = MatMul(active, w1)
           logits = MatMul(x, w2)
           scores = Tanh(logits)
           joined = Concat<axis = 1>(boxes, scores)
           y = Identity(joined) }""",
        {"w0": weights(256, 256), "w1": weights(256, 64, gain=1e4), "w2": weights(256, 64)},
    ),
    uneven_rows,
)


def score_error():
    return error(detector.run()[0][:, 64:], detector.wanted[0][:, 64:])


detector.narrow("a.gopt", INT8)
assert set(detector.layers.values()) == {"int8"}
assert detector.errors["y"] < 0.04 < detector.errors["y, part scores"] and score_error() > 0.04

for name in "a.gopt", "a.onnx":
    detector.narrow(name, INT8, "-max-error=0.04", f"-report={WORK}/report.json")
    assert detector.layers == {"hidden": "int8", "boxes": "int8", "logits": "f32"}
    alone, note = detector.notes["logits"].split("  ")
    assert float(alone) > 0.04 and note == "kept for -max-error"
    assert max(detector.errors.values()) <= 0.04 and score_error() < 1e-5
    report = json.loads((WORK / "report.json").read_text())["precision"]
    assert {row["name"]: row["precision"] for row in report["layers"]} == detector.layers
    assert report["outputs"][2].keys() == {"name", "part", "error"}

detector.narrow("a.gopt", INT8, "-keep-precision=^hid", "-keep-precision=xes$", "-report")
assert detector.layers == {"hidden": "f32", "boxes": "f32", "logits": "int8"}
detector.narrow("b.gopt", INT8, "-keep-precision=hiden", status=1)
assert "'hiden' matches the name of no node" in detector.said
detector.narrow("b.gopt", INT8, "-max-error=1e-4", status=1)
assert "-max-error=0.0001 cannot hold" in detector.said

# The budget governs -weights too. Errors of the two layers in a row add up.
for name in "a.gopt", "a.onnx":
    detector.narrow(name, "-weights=int4", "-max-error=0.09", "-keep-precision=logits")
    assert sorted(detector.layers.values()) == ["f32", "f32", "f32/i4"], detector.printed
    assert 0.05 < detector.error() < 0.09 and score_error() < 1e-5

# This user cares only for the scores, on an input of their own.
np.save(WORK / "input_0.npy", detector.input)
np.save(WORK / "output_0.npy", detector.wanted[0])
(WORK / "score.sh").write_text(f"""
gopt-run "$1" -input-dir={WORK} -output-dir={WORK}/got
{sys.executable} -c "
import numpy as np
got, wanted = np.load('{WORK}/got/output_0.npy'), np.load('{WORK}/output_0.npy')
print(1 - np.abs(got - wanted)[:, 64:].mean())"
""")
detector.narrow("a.gopt", INT8, "-max-error=0.001", f"-metric=sh {WORK}/score.sh")
assert detector.layers == {"hidden": "int8", "boxes": "int8", "logits": "f32"}
assert "score: 1, and 1 in float" in detector.printed

for command, message in [
    ("echo 'no luck' >&2; false", "failed: no luck"),
    ("basename", "printed '0.onnx' last, but expected a line with just its score"),
    ("echo nan; test -s", "the float model's score is nan"),
    ("wc -c <", "cannot hold: with only the least sensitive layer narrow"),
]:
    detector.narrow("b.onnx", INT8, "-max-error=0.01", f"-metric={command}", status=1)
    assert message in detector.said, detector.said

# A progress bar is for terminals, and for work that takes a while.
slow = [INT8, "-max-error=0.5", "-metric=sleep 0.3; echo 1; true"]
assert not detector.narrow("a.onnx", *slow).said
ours, theirs = os.openpty()
command = ["gopt", detector.path, *slow, f"-calibrate={detector.samples}", "-o", detector.output]
subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
assert b"measure errors [#######" in os.read(ours, 4096)
assert not list(TEMPORARY.iterdir())
