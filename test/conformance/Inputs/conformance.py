"""Runs cases with known answers through gopt and gopt-run.

Starting LLVM and the linker takes longer than compiling a node does, so cases with the same opsets
are compiled side by side in one model. Where that fails, its halves are tried, down to one case.
"""

import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numerics import run_engine

TOGETHER = 32


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    runs: list  # of the inputs and the outputs, each a list in the order of the graph
    rtol: float = 1e-3
    atol: float = 1e-5


def fed_inputs(model):
    constants = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def rename(graph, prefix):
    """Puts `prefix` before the names of values and of symbolic sizes."""
    for value in [*graph.input, *graph.output, *graph.value_info]:
        value.name = prefix + value.name
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param:
                dim.dim_param = prefix + dim.dim_param
    for tensor in [*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)]:
        tensor.name = prefix + tensor.name
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                rename(attribute.g, prefix)


def joined(cases):
    if len(cases) == 1:
        return cases[0].model
    model = onnx.ModelProto(ir_version=cases[0].model.ir_version)
    model.opset_import.extend(cases[0].model.opset_import)
    for number, case in enumerate(cases):
        graph = onnx.GraphProto()
        graph.CopyFrom(case.model.graph)
        rename(graph, f"case{number}_")
        model.graph.MergeFrom(graph)
    return model


def as_stored(array):
    """Types that NumPy lacks travel as their bits."""
    return array if array.dtype.type.__module__ == "numpy" else array.view(f"u{array.itemsize}")


def difference(case, found, wanted):
    for k, (got, expected) in enumerate(zip(found, wanted, strict=True)):
        if (got.dtype, got.shape) != (as_stored(expected).dtype, expected.shape):
            return f"output {k} is {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}"
        got = got.view(expected.dtype)
        if expected.dtype.kind in "biu":
            close = got == expected
        else:
            least = {"float16": 2e-3, "bfloat16": 2e-2}.get(expected.dtype.name, 0)
            rtol, atol = max(case.rtol, least), max(case.atol, least / 2)
            close = np.isclose(got.astype("f8"), expected.astype("f8"), rtol, atol, equal_nan=True)
        if not close.all():
            at = np.unravel_index(np.argmin(close), close.shape)
            return f"output {k} at {list(map(int, at))} is {got[at]}, not {expected[at]}"
    return None


def attempt(cases, flags):
    """None if all pass, or else what went wrong first."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        onnx.save(joined(cases), work / "model.onnx")
        command = ["gopt", *flags, work / "model.onnx", "-o", work / "model.gopt"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return f"{'refused' if done.returncode == 1 else 'crashed'}: {done.stderr.strip()}"
        for number, runs in enumerate(zip(*(case.runs for case in cases), strict=True)):
            arrays = [as_stored(array) for inputs, _ in runs for array in inputs]
            try:
                found = run_engine(work / "model.gopt", arrays, work / str(number), threads=2)
            except subprocess.CalledProcessError as error:
                return f"crashed: gopt-run ended with {error.returncode}"
            for case, (_, wanted) in zip(cases, runs, strict=True):
                own, found = found[: len(wanted)], found[len(wanted) :]
                if problem := difference(case, own, wanted):
                    return f"wrong: {problem}"
    return None


def failures_among(cases, flags):
    problem = attempt(cases, flags)
    if not problem:
        return {}
    half = len(cases) // 2
    parts = [cases[:half], cases[half:]] if half else []
    found = {name: text for part in parts for name, text in failures_among(part, flags).items()}
    return found or {" + ".join(case.name for case in cases): problem}


def batches(cases):
    """Lists of cases that can be joined."""
    groups = defaultdict(list)
    for case in cases:
        opsets = sorted((opset.domain, opset.version) for opset in case.model.opset_import)
        alone = case.name if case.model.functions else ""
        groups[tuple(opsets), case.model.ir_version < 4, len(case.runs), alone].append(case)
    for group in groups.values():
        for first in range(0, len(group), TOGETHER):
            yield group[first : first + TOGETHER]


def failures(cases, flags):
    """What went wrong, by the name of the case."""
    found = {}
    for batch in batches(cases):
        found |= failures_among(batch, flags)
    return found
