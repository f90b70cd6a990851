# RUN: env PYTHONPATH=%S/Inputs:%{root}/test/Inputs %{emulator} %python %s %S/Inputs/traps
"""Small models on which a tempting rewrite is wrong, each at several sizes."""

import sys
from pathlib import Path

import numpy as np
from conformance import Case, failures, fed_inputs
from exported import export_failures
from numerics import reference
from onnx import helper, parser

FLAGS = ["-O0", "-O3 -verify-each", "-target=sm_80 -precision=f32"]
SIZES = [(3, 5, 2), (1, 1, 1), (5, 3, 4)]


def draw(model, number):
    rng, symbols, feeds = np.random.default_rng(number), {}, {}

    def size(dim):
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return dim.dim_value
        return symbols.setdefault(dim.dim_param, SIZES[number][len(symbols) % 3])

    for value in fed_inputs(model):
        shape = [size(dim) for dim in value.type.tensor_type.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if dtype.kind == "f":
            data = rng.standard_normal(shape)
        else:
            data = rng.integers(0, 2 if dtype.kind == "b" else 4, shape)
        feeds[value.name] = np.asarray(data).astype(dtype)
    return list(feeds.values()), reference(model, feeds)


cases = []
for path in sorted(Path(sys.argv[1]).glob("*.onnxtxt")):
    model = parser.parse_model(path.read_text())
    cases.append(Case(path.stem, model, [draw(model, number) for number in range(len(SIZES))]))
found = {flags: failures(cases, flags.split()) for flags in FLAGS}
found["-o FILE.onnx"] = export_failures(cases)
for flags, problems in found.items():
    for name, problem in problems.items():
        print(f"{name}, with {flags}: {problem}")
sys.exit(not cases or any(found.values()))
