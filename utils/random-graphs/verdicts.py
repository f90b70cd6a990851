"""Runs a sample through gopt, and says whether a difference from ONNX Runtime has an excuse.

There are two. The graph may magnify rounding: that is measured, by running it again with noise of
the size of a rounding error in each inexact result. Or ONNX Runtime may be at fault: that is
believed only where ONNX's reference implementation disagrees with it, and agrees with gopt.
"""

import subprocess
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from draft import Sample, join
from onnx import ModelProto, NodeProto, checker, shape_inference
from oracle import Array, Arrays, Rejected, run_node, run_reference, run_stepwise, run_whole

# By the bytes of a float: the error of one operation, and the difference that needs no excuse, as a
# share of an output's largest element.
ROUNDING = {2: 1e-3, 4: 4e-7, 8: 1e-14}
TOLERANCE = {2: 2e-3, 4: 1e-5, 8: 1e-12}
TRIALS = 64
SECONDS = 120

# Operators whose error is a share of their result; is also absolute, as that of an approximation
# is; or is a share of the terms that they sum. All others are exact.
RELATIVE = {"Add", "Sub", "Mul", "Div", "Pow", "Sqrt", "Reciprocal", "Exp", "LeakyRelu", "PRelu"}
RELATIVE |= {"Softmax", "Softsign", "ReduceProd", "CumProd", "DequantizeLinear", "Cosh", "LRN"}
RELATIVE |= {"DynamicQuantizeLinear", "LpNormalization", "Shrink"}
ABSOLUTE = {"Sigmoid", "Tanh", "Erf", "Gelu", "Softplus", "Mish", "Elu", "Celu", "Selu", "Log"}
ABSOLUTE |= {"Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Asinh", "Acosh", "Atanh"}
ABSOLUTE |= {"HardSigmoid", "HardSwish"}
SUMMING = ["MatMul", "Gemm", "Conv", "Einsum", "Sum", "Mean", "AveragePool", "LpPool", "ReduceL"]
SUMMING += ["Normalization", "LogSoftmax", "Resize", "GridSample", "LSTM", "GRU", "RNN", "DFT"]
# These round inside, before a step that the rounding can decide.
NOISY_OPERAND = {"QuantizeLinear", "DynamicQuantizeLinear", "LayerNormalization"}
NOISY_OPERAND |= {"InstanceNormalization", "GroupNormalization"}
# Their weights are polynomials of coordinates that have been rounded.
INTERPOLATING = ("Resize", "GridSample")
# By ONNX's definition these have statistics or constants of 32 bits, even on doubles.
IN_SINGLE_PRECISION = {"LayerNormalization", "GroupNormalization", "RMSNormalization"}
IN_SINGLE_PRECISION |= {"Gelu", "HardSwish"}


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.kind in ("wrong", "unsettled", "refused", "crashed")


class Failure(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        self.verdict = Verdict(kind, detail)


@dataclass
class Product:
    """The two commands, with their flags."""

    gopt: list[str]
    runner: list[str]

    def outputs(self, sample: Sample) -> list[list[Array]]:
        results = []
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            (work / "model.onnx").write_bytes(sample.model.SerializeToString())
            call([*self.gopt, f"{work}/model.onnx", "-o", f"{work}/model.gopt"])
            for feed in sample.feeds:
                for k, array in enumerate(feed.values()):
                    np.save(work / f"input_{k}.npy", array)
                folders = [f"-input-dir={work}", f"-output-dir={work}"]
                call([*self.runner, f"{work}/model.gopt", *folders])
                count = len(sample.model.graph.output)
                results.append([np.load(work / f"output_{k}.npy") for k in range(count)])
        return results


class Simplifier(Product):
    """Writes an ONNX file, which ONNX Runtime then runs. It has no use for a runner."""

    def outputs(self, sample: Sample) -> list[list[Array]]:
        with tempfile.TemporaryDirectory() as name:
            paths = [Path(name, f"{stem}.onnx") for stem in ("model", "once", "twice")]
            paths[0].write_bytes(sample.model.SerializeToString())
            for source, written in pairwise(paths):
                call([*self.gopt, str(source), "-o", str(written)])
            once, twice = (path.read_bytes() for path in paths[1:])
        if (problem := complaint(once)) and not complaint(sample.model.SerializeToString()):
            raise Failure("wrong", f"the file is invalid: {problem[:400]}")
        try:
            results = run_whole(ModelProto.FromString(once), sample.feeds)
        except Rejected as error:
            raise Failure("wrong", f"ONNX Runtime rejects the file: {str(error)[:400]}") from None
        if once != twice:
            raise Failure("unsettled", "simplifying the result changes it")
        return results


def complaint(model: bytes) -> str:
    try:
        checker.check_model(model, full_check=True)
    except (checker.ValidationError, shape_inference.InferenceError) as error:
        return str(error)
    return ""


def call(command: list[str]) -> None:
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure("crashed", f"{command[0]} ran for over {SECONDS} seconds") from None
    if done.returncode != 0:
        message = done.stderr.strip()[:400] or f"{command[0]} ended with {done.returncode}"
        raise Failure("refused" if done.returncode == 1 else "crashed", message)


def magnitude(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype("f8")).max(initial=0))


def misfits(got: Array, opinions: Sequence[Array]) -> Array:
    """Marks the elements that lie outside the spread of the opinions, widened by itself."""
    alike = [x for x in opinions if (x.shape, x.dtype) == (got.shape, got.dtype)]
    if not alike:
        return np.array(True)
    stack = np.stack(alike)
    fits = (stack == got).any(axis=0)
    if got.dtype.kind == "b":
        return np.asarray(~fits)
    with np.errstate(all="ignore"):
        numbers = stack.astype("f8")
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        margin = 2 * (high - low)
        if got.dtype.kind == "f":
            underflow = float(np.finfo(got.dtype).smallest_normal)
            margin = margin + TOLERANCE[got.itemsize] * magnitude(alike[0]) + underflow
            fits |= np.isnan(got) & np.isnan(stack).any(axis=0)
        fits |= (margin > 0) & (got >= low - margin) & (got <= high + margin)
    return np.asarray(~fits)


def agree(got: Sequence[Array], opinions: Sequence[Sequence[Array]]) -> bool:
    columns = zip(*opinions, strict=True)
    return not any(misfits(x, column).any() for x, column in zip(got, columns, strict=True))


def describe(names: Sequence[str], got: Sequence[Array], wanted: Sequence[Array]) -> str:
    texts = []
    for name, x, y in zip(names, got, wanted, strict=True):
        if (x.shape, x.dtype) != (y.shape, y.dtype):
            texts.append(f"{name} is {x.dtype}{list(x.shape)}, expected {y.dtype}{list(y.shape)}")
        elif (bad := misfits(x, [y])).any():
            at = np.unravel_index(bad.argmax(), bad.shape)
            texts.append(f"{name}{list(map(int, at))} is {x[at]!s}, expected {y[at]!s}")
    return "; ".join(texts[:3])


class Inquiry:
    """Second opinions on one draw of a sample."""

    def __init__(self, sample: Sample, feed: Arrays) -> None:
        self.sample, self.feed = sample, feed
        self.numbers = np.random.default_rng(0)

    def noisy(self, array: Array, floor: float, strength: float) -> Array:
        if array.dtype.kind != "f":
            return array
        noise = self.numbers.uniform(-strength, strength, array.shape) * ROUNDING[array.itemsize]
        with np.errstate(all="ignore"):
            moved = array + noise * (np.abs(array.astype("f8")) + floor)
            return np.where(np.isfinite(array), moved, array).astype(array.dtype)

    def trial(self, strength: float, distrusted: Collection[str]) -> list[Array]:
        """Runs with noise, and with the reference for the operators that are `distrusted`."""

        def step(node: NodeProto, scope: Arrays) -> list[Array]:
            kind = node.op_type
            boost = 4.0 if kind in INTERPOLATING else 1.0
            if kind in IN_SINGLE_PRECISION and scope[node.input[0]].dtype == np.float64:
                boost = ROUNDING[4] / ROUNDING[8]
            if kind in NOISY_OPERAND:
                scope = scope | {
                    node.input[0]: self.noisy(scope[node.input[0]], 0, strength * boost)
                }
            if kind in distrusted:
                results = run_reference(node, self.sample.opset, scope)
            else:
                results = run_node(node, self.sample.opset, [scope])[0]
            if kind in RELATIVE or kind in ABSOLUTE:
                floor = float(kind in ABSOLUTE)
            elif any(part in kind for part in SUMMING):
                floor = max(map(magnitude, [scope[node.input[0]], results[0]]))
            else:
                return results
            return [self.noisy(result, floor, strength * boost) for result in results]

        scope = run_stepwise(self.sample.model, self.feed, step)
        return [scope[output.name] for output in self.sample.model.graph.output]

    def explains(self, got: Sequence[Array], distrusted: Collection[str] = ()) -> bool:
        opinions = []
        for number in range(TRIALS + 1):
            try:
                opinions.append(self.trial(self.numbers.random() if number else 0, distrusted))
            except Rejected:
                continue
            if number in (0, 4, 16, TRIALS) and agree(got, opinions):
                return True
        return False

    def disputed(self) -> list[str]:
        """The operators on which ONNX Runtime and the reference disagree."""
        found = set()

        def step(node: NodeProto, scope: Arrays) -> list[Array]:
            results = run_node(node, self.sample.opset, [scope])[0]
            try:
                if not agree(run_reference(node, self.sample.opset, scope), [results]):
                    found.add(node.op_type)
            except Rejected:
                pass
            return results

        run_stepwise(self.sample.model, self.feed, step)
        return sorted(found)

    def excuse(self, got: Sequence[Array]) -> Verdict | None:
        if self.explains(got):
            return Verdict("rounding")
        disputed = self.disputed()
        for distrusted in [[kind] for kind in disputed] + [disputed] * (len(disputed) > 1):
            if self.explains(got, distrusted):
                return Verdict("disputed", ", ".join(distrusted))
        return None


def weigh(sample: Sample, found: Sequence[Sequence[Array]]) -> Verdict:
    expected = run_whole(sample.model, sample.feeds)
    verdict = Verdict("equal")
    for draw, (feed, got, wanted) in enumerate(zip(sample.feeds, found, expected, strict=True)):
        if agree(got, [wanted]):
            continue
        excuse = Inquiry(sample, feed).excuse(got)
        if not excuse:
            names = [output.name for output in sample.model.graph.output]
            return Verdict("wrong", f"in draw {draw}, {describe(names, got, wanted)}")
        verdict = verdict if verdict.kind == "disputed" else excuse
    return verdict


def judge(samples: Sequence[Sample], product: Product) -> list[Verdict]:
    """Compiles the samples as one model, since starting LLVM and the linker takes as long as a
    small graph does. Raises Rejected if ONNX Runtime cannot run one."""
    try:
        found = [iter(outputs) for outputs in product.outputs(join(samples))]
    except Failure as failure:
        return [failure.verdict] * len(samples)
    return [
        weigh(sample, [list(islice(outputs, len(sample.model.graph.output))) for outputs in found])
        for sample in samples
    ]
