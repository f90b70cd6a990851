"""Checks what `gopt model.onnx -o small.onnx` writes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from numerics import plain_session


def simplify(source, written, *flags):
    """Returns the diagnostics."""
    command = ["gopt", source, "-o", written, *flags]
    done = subprocess.run(command, capture_output=True, errors="replace")
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr.strip()}"
    return done.stderr


def complaint(path):
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def results(path, feeds):
    session = plain_session(path)
    return [session.run(None, feed) for feed in feeds]


def assert_same(got, wanted):
    if isinstance(wanted, list):
        for x, y in zip(got, wanted, strict=True):
            assert_same(x, y)
    elif isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f":
        least = 4e-3 if wanted.itemsize == 2 else 1e-4
        np.testing.assert_allclose(got, wanted, 10 * least, least, strict=True)
    else:
        np.testing.assert_equal(got, wanted, strict=True)


def interface(model):
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.name for value in model.graph.input if value.name not in constants]
    return inputs, [value.name for value in model.graph.output], model.ir_version


def export(model, feeds=(), flags=()):
    """The simplified model. It must have the same interface, and simplify to the same bytes. As far
    as ONNX's checker and ONNX Runtime take the original, they must take it and find it equal."""
    with tempfile.TemporaryDirectory() as folder:
        source, written, again = (Path(folder, f"{name}.onnx") for name in ("in", "out", "again"))
        source.write_bytes(model.SerializeToString())
        simplify(source, written, *flags)
        small = onnx.load(written)
        assert flags or interface(small) == interface(model), f"it has {interface(small)}"
        problem = complaint(written)
        assert not problem or complaint(source), f"it is invalid: {problem}"
        try:
            wanted = feeds and results(source, feeds)
        except Exception:  # its exceptions have no common class
            wanted = None
        if wanted:
            assert_same(results(written, feeds), wanted)
        simplify(
            written, again, *[flag for flag in flags if flag.startswith(("-avoid-ops", "-mutable"))]
        )
        assert again.read_bytes() == written.read_bytes(), "a second run changes it"
    return small


def export_failures(cases):
    """What went wrong, by the name of the case."""
    found = {}
    for case in cases:
        constants = {tensor.name for tensor in case.model.graph.initializer}
        names = [value.name for value in case.model.graph.input if value.name not in constants]
        try:
            export(case.model, [dict(zip(names, run[0], strict=True)) for run in case.runs])
        except Exception as error:
            found[case.name] = " ".join(str(error).split())[:300]
    return found
