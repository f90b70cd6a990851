"""Has gopt compute a model's outputs, by making every input a constant and folding."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx


def with_constants(model, inputs):
    bound = onnx.ModelProto()
    bound.CopyFrom(model)
    for declared, array in zip(model.graph.input, inputs, strict=True):
        tensor = onnx.numpy_helper.from_array(np.asarray(array), declared.name)
        bound.graph.initializer.append(tensor)
    del bound.graph.input[:]
    return bound


def fold(model, stem):
    """The outputs, with None for each that was left unfolded."""
    onnx.save(model, f"{stem}.onnx")
    command = ["gopt", f"{stem}.onnx", "-passes=fold-constants", "-verify-each"]
    subprocess.run([*command, "-o", f"{stem}.gir"], check=True)

    text = Path(f"{stem}.gir").read_text()
    constants = dict(re.findall(r"(%\S+) = constant {.*?value = (\w+<.*?>)", text))
    returned = re.findall(r"%[^\s,]+", text[text.rindex("return") :])
    return [read_tensor(constants[name], stem) if name in constants else None for name in returned]


def read_tensor(text, stem):
    form, elem, sizes, data = re.fullmatch(r"(\w+)<(\w+)\[(.*?)\], (.*)>", text).groups()
    dtype = np.dtype(bool if elem == "bool" else f"{elem[0]}{int(elem[1:]) // 8}")
    shape = [int(size) for size in sizes.split(",") if size]
    if form == "resource":
        count = int(np.prod(shape))
        return np.fromfile(f"{stem}.gir.weights", dtype, count, offset=int(data)).reshape(shape)
    words = re.findall(r"[^\s,\[\]]+", data)
    if dtype.kind == "f":
        numbers = [np.nan if word.startswith("0x") else float(word) for word in words]
    else:
        numbers = [int(word) for word in words]
    if form == "splat":
        return np.full(shape, numbers[0], dtype)
    return np.array(numbers, dtype).reshape(shape)


def assert_same(name, found, wanted):
    for got, expected in zip(found, map(np.asarray, wanted), strict=True):
        assert got is not None, f"{name} was not folded"
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape), (name, got, expected)
        if got.dtype.kind == "f":
            tolerance = 5e-3 if got.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(got, expected, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got, expected, err_msg=name)
