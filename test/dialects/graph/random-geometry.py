# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Compares the operators whose index arithmetic has many cases with ONNX Runtime: the numbers on
fixed sizes, and the result's shape when the sizes are symbols."""

import random
import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
from folding import assert_same, fold, with_constants
from onnx import helper

stem = sys.argv[1]
rng = random.Random(1)
np.random.seed(1)
onnxruntime.set_default_logger_severity(3)


def numbers(count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def data(*shape):
    return np.random.randn(*shape).astype(np.float32)


def slice_case():
    ends = [*range(-7, 8), -(2**63), 2**62]
    lists = [rng.choices(ends, k=2), rng.choices(ends, k=2), rng.sample([0, -1], 2)]
    steps = rng.choices([-3, -1, 1, 1, 2], k=2)
    return "Slice", data(*numbers(2, 0, 6)), [np.array(row) for row in [*lists, steps]], {}


def pad_case():
    mode = rng.choice(["constant", "edge", "reflect"])
    return "Pad", data(*numbers(2, 5, 7)), [np.array(numbers(4, -1, 2))], {"mode": mode}


def window(rank):
    taps = numbers(rank, 2, 3)
    attributes = {"kernel_shape": taps, "strides": numbers(rank, 1, 2)}
    if rng.random() < 0.3:
        return attributes | {"auto_pad": rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    return attributes | {"pads": numbers(2 * rank, 0, 1), "dilations": numbers(rank, 1, 2)}


def conv_case():
    rank, group = rng.randint(1, 3), rng.randint(1, 2)
    attributes = window(rank) | {"group": group}
    weights = data(2 * group, 3, *attributes["kernel_shape"])
    return "Conv", data(2, 3 * group, *numbers(rank, 5, 7)), [weights, data(2 * group)], attributes


def pool_case():
    rank = rng.randint(1, 3)
    attributes = window(rank)
    if "pads" in attributes:
        attributes["ceil_mode"] = rng.randint(0, 1)
    operator = rng.choice(["MaxPool", "AveragePool"])
    if operator == "AveragePool":
        attributes["count_include_pad"] = rng.randint(0, 1)
    return operator, data(1, 2, *numbers(rank, 5, 8)), [], attributes


def make_model(operator, rank, constants, attributes):
    names = [f"c{i}" for i in range(len(constants))]
    graph = helper.make_graph(
        [helper.make_node(operator, ["x", *names], ["y"], **attributes)],
        "geometry",
        [helper.make_tensor_value_info("x", 1, [f"n{d}" for d in range(rank)])],
        [helper.make_tensor_value_info("y", 1, None)],
        list(map(onnx.numpy_helper.from_array, constants, names)),
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])


def symbolic_shape(model, sizes):
    """A printed shape is a Python list, once its divisions round down."""
    onnx.save(model, f"{stem}.onnx")
    text = subprocess.check_output(["gopt", f"{stem}.onnx", "-passes=infer-shapes"], text=True)
    shape = re.search(r"%y = .* : f32(\[.*\])", text)[1].replace("/", "//")
    return eval(shape, {f"n{d}": size for d, size in enumerate(sizes)})


for case in [slice_case] * 30 + [pad_case, conv_case, pool_case] * 12:
    operator, x, constants, attributes = case()
    name = f"{operator} {x.shape} {[c for c in constants if c.dtype.kind == 'i']} {attributes}"
    model = make_model(operator, x.ndim, constants, attributes)
    wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert_same(name, fold(with_constants(model, [x]), stem), wanted)
    assert symbolic_shape(model, x.shape) == list(wanted[0].shape), name
