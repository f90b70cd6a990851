# RUN: %python %s %t
"""An int8 MiniLM, as an engine and as an ONNX file, on sentences that it was not calibrated on."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import sentences
from exports import cached_path
from trained import Model


def inputs_of(ids):
    return np.array([ids], "i8"), np.ones((1, len(ids)), "i8")


def cosines(first, second):
    return (
        (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
    )


work = Path(sys.argv[1])
tokens = subprocess.check_output([os.environ["GOPT_EXPORTER"], sentences.__file__])
calibration, unseen = json.loads(tokens)
for number, ids in enumerate(calibration):
    sample = work / "samples" / str(number)
    sample.mkdir(parents=True, exist_ok=True)
    for k, array in enumerate(inputs_of(ids)):
        np.save(sample / f"input_{k}.npy", array)

flags = ["-precision=int8", f"-calibrate={work / 'samples'}", "-max-error=0.1"]
sys.argv += flags
model = Model("minilm")
command = ["gopt", *flags, cached_path("minilm"), "-o", work / "int8.onnx"]
table = subprocess.check_output(command, text=True)
assert table.count(" int8 ") >= 30, table  # of 36 products with weights
session = onnxruntime.InferenceSession(work / "int8.onnx")

for name, run in [
    ("engine", model.run),
    (
        "ONNX Runtime",
        lambda ids, mask: session.run(None, {"input_ids": ids, "attention_mask": mask}),
    ),
]:
    pairs = [(run(*inputs_of(ids))[0][0], model.reference(*inputs_of(ids))[0][0]) for ids in unseen]
    pooled = np.mean([cosines(got.mean(0), wanted.mean(0)) for got, wanted in pairs])
    by_token = np.concatenate([cosines(got, wanted) for got, wanted in pairs]).mean()
    print(f"{name}: mean cosine {pooled:.4f} of sentences, {by_token:.4f} of tokens")
    assert min(pooled, by_token) >= 0.99
