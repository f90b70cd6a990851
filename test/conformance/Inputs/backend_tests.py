"""Reads the backend tests in the onnx package as cases."""

import warnings
from pathlib import Path

import numpy as np
import onnx
from conformance import Case, all_nodes, fed_inputs
from onnx import numpy_helper
from onnx.backend.test import loader


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def stored_runs(folder):
    def read(data_set, stem):
        count = len(list(data_set.glob(f"{stem}_*.pb")))
        return [onnx.load_tensor(data_set / f"{stem}_{k}.pb") for k in range(count)]

    return [
        (read(path, "input"), read(path, "output")) for path in sorted(folder.glob("test_data*"))
    ]


def bind_axes(case):
    """An engine needs its axes as constants, so inputs that give them become initializers."""
    names = set()
    for node in all_nodes(case.model.graph):
        formals = onnx.defs.get_schema(node.op_type).inputs if onnx.defs.has(node.op_type) else []
        pairs = zip(node.input, formals, strict=False)
        names.update(name for name, formal in pairs if formal.name in ("axis", "axes"))
    ports = fed_inputs(case.model)
    if not case.runs or not names.intersection(port.name for port in ports):
        return
    (inputs, outputs), fed = case.runs[0], []
    for port, array in zip(ports, inputs, strict=True):
        if port.name in names:
            case.model.graph.initializer.append(numpy_helper.from_array(array, port.name))
            case.model.graph.input.remove(port)
        else:
            fed.append(array)
    case.runs = [(fed, outputs)]


def read_case(test):
    folder = test.model_dir and Path(test.model_dir)
    model = onnx.load(folder / "model.onnx") if folder else test.model
    case = Case(test.name.removeprefix("test_"), model, [], test.rtol)
    if "dft" in test.name or "stft" in test.name:
        case.atol = 1e-3  # large terms that sum to 0
    if all(port.type.HasField("tensor_type") for port in [*model.graph.input, *model.graph.output]):
        runs = stored_runs(folder) if folder else test.data_sets
        case.runs = [[[as_array(value) for value in values] for values in run] for run in runs]
    bind_axes(case)
    return case


def all_cases():
    np.random.seed(0)
    stored = [path.name for path in Path(loader.DATA_DIR).glob("pytorch-*")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = [
            t for kind in ["node", "simple", *stored] for t in loader.load_model_tests(kind=kind)
        ]
    return [read_case(test) for test in sorted(tests, key=lambda test: test.name)]
