"""Compiles small ONNX models, runs their engines, and compares with ONNX Runtime.

Our evaluator shares the compiler's definitions, and so its mistakes; hence an outside oracle.
"""

import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

# The error, as a share of the largest output, that each precision is allowed.
ROUNDING = {"f32": 0.0, "tf32": 4e-3, "f16": 4e-3, "bf16": 3e-2}
GPU_FLAGS = [
    "-target=sm_80 -precision=f32",
    "-target=sm_80",
    "-target=sm_86 -precision=f16",
    "-target=sm_75 -precision=f16",
    "-target=sm_90 -precision=bf16",
    "-target=sm_75",
    "-target=sm_89 -O0",
]


def runnable_targets():
    """The native target and those below it, which have other vector widths."""
    if platform.machine() != "x86_64":
        return ["native"]
    flags = Path("/proc/cpuinfo").read_text().split()
    lower = [
        name for name, flag in [("x86-64-v3", "avx512vl"), ("x86-64-v2", "avx2")] if flag in flags
    ]
    return ["native", *lower]


@dataclass
class Case:
    """A graph in ONNX's text syntax. `weights` gives constants, as arrays or as random shapes."""

    graph: str
    weights: dict = field(default_factory=dict)
    sizes: list = field(default_factory=lambda: [{}])  # one run for each
    inputs: dict = field(default_factory=dict)  # arrays or functions of (rng, shape); else random
    opset: int = 18
    tolerance: float = 2e-5  # as a share of the largest output
    dear: bool = False  # slow to compile, so run only with the usual flags
    oracle: str = ""  # what ONNX Runtime is given instead, if it cannot run `graph`
    by_reference: bool = False  # ONNX's reference implementation stands in for ONNX Runtime

    def model(self, graph=""):
        header = f'<ir_version: 9, opset_import: ["" : {self.opset}, "com.microsoft" : 1]> case '
        model = parser.parse_model(header + (graph or self.graph))
        rng = np.random.default_rng(1)
        for name, value in self.weights.items():
            array = rng.standard_normal(value).astype("f4") if isinstance(value, tuple) else value
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return model

    def answers(self, feeds):
        model = self.model(self.oracle)
        if not self.by_reference:
            return reference(model, feeds)
        from onnx.reference import ReferenceEvaluator  # slow to load

        with np.errstate(all="ignore"):
            return ReferenceEvaluator(model).run(None, feeds)

    def feeds(self, model, sizes):
        rng = np.random.default_rng(2)
        feeds = {}
        for value in model.graph.input:
            tensor = value.type.tensor_type
            shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in tensor.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            given = self.inputs.get(value.name)
            if given is None:
                given = (
                    rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
                )
            feeds[value.name] = np.asarray(given(rng, shape) if callable(given) else given).astype(
                dtype
            )
        return feeds


def plain_session(model):
    """ONNX Runtime without its rewrites, on a file or on bytes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def reference(model, feeds):
    return plain_session(model.SerializeToString()).run(None, feeds)


def run_engine(engine, arrays, folder, threads=3, runner=("gopt-run",)):
    folder.mkdir()
    for k, array in enumerate(arrays):
        np.save(folder / f"input_{k}.npy", array)
    flags = [f"-input-dir={folder}", f"-output-dir={folder}", f"-threads={threads}"]
    subprocess.run([*runner, engine, *flags], check=True, stdout=subprocess.DEVNULL)
    count = len(list(folder.glob("output_*.npy")))
    return [np.load(folder / f"output_{k}.npy") for k in range(count)]


def run_altered(work, good, changes):
    """Runs work/model.gopt on the `good` inputs, some of them changed, and lets it fail."""
    for name, value in (good | changes).items():
        np.save(work / f"{name}.npy", np.asarray(value, good[name].dtype))
    command = ["gopt-run", work / "model.gopt", f"-input-dir={work}"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_close(got, wanted, tolerance):
    for actual, expected in zip(got, wanted, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (
            actual.shape,
            expected.shape,
        )
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(actual, expected)
            continue
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * float(scale))


def tolerance_for(case, flags):
    """The case's own, or what rounding the operands of products allows."""
    if not any(flag.startswith("-target=sm_") for flag in flags):
        return case.tolerance
    default = "f32" if "-target=sm_75" in flags else "tf32"
    chosen = [flag.partition("=")[2] for flag in flags if flag.startswith("-precision=")]
    return max(case.tolerance, ROUNDING[chosen[0] if chosen else default])


def check(case, flag_sets, runner=("gopt-run",)):
    model = case.model()
    feeds = [case.feeds(model, sizes) for sizes in case.sizes]
    wanted = [case.answers(feed) for feed in feeds]
    for flags in flag_sets:
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            onnx.save(model, work / "model.onnx")
            engine = work / "model.gopt"
            subprocess.run(
                ["gopt", "-verify-each", *flags, work / "model.onnx", "-o", engine], check=True
            )
            for k, feed in enumerate(feeds):
                try:
                    got = run_engine(engine, feed.values(), work / str(k), runner=runner)
                    assert_close(got, wanted[k], tolerance_for(case, flags))
                except (AssertionError, subprocess.CalledProcessError) as error:
                    raise AssertionError(f"with {flags} at {case.sizes[k]}: {error}") from None


def flag_sets_for(number, case, usual, others):
    if "all" in sys.argv:
        return [usual, *others]
    if case.dear:
        return [usual]
    if "SANITIZED" in os.environ:
        return [others[number // 3 % len(others)] if number % 3 == 2 else usual]
    return [usual, others[number % len(others)]]


def check_all(cases):
    """Runs each case with the usual flags and, in turn, with one of the others.

    The argument `gpu` chooses GPU targets, and `all` gives every case all of the others. Under the
    sanitizers, which look for stray accesses and not for wrong numbers, a case gets one of the two.
    """
    if "gpu" in sys.argv:
        usual, *others = (flags.split() for flags in GPU_FLAGS)
    else:
        usual, others = (
            ["-O3"],
            [["-O0"], *([f"-target={name}"] for name in runnable_targets()[1:])],
        )
    failed = 0
    for number, case in enumerate(cases):
        try:
            check(case, flag_sets_for(number, case, usual, others))
        except (AssertionError, subprocess.CalledProcessError) as error:
            print(f"FAILED: {case.graph}\n{case.weights.keys()}: {str(error)[:600]}")
            failed += 1
    sys.exit(1 if failed or not cases else 0)
