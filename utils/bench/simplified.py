"""Answers simplify.py's questions about files, as a last line of JSON.

`census FILE` counts nodes. `faults ORIGINAL SIMPLIFIED` lists what the original does better.
"""

import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from run import is_right, read_feeds, read_tensors

SESSIONS, ROUNDS, TURN_SECONDS = 3, 15, 0.05
NOISE = 1.05  # a time may be this many times the original's


def operators(graph: onnx.GraphProto) -> list[str]:
    found = [node.op_type for node in graph.node if node.op_type != "Constant"]
    for node in graph.node:
        for attribute in node.attribute:
            found += operators(attribute.g)
    return found


def census(path: Path) -> dict[str, int]:
    graph = onnx.load(path, load_external_data=False).graph
    dims = [dim for value in graph.input for dim in value.type.tensor_type.shape.dim]
    return {
        "nodes": len(operators(graph)),
        "dynamic": any(not dim.HasField("dim_value") or dim.dim_value < 0 for dim in dims),
    }


def session(path: Path) -> Any:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def turn(runner: Any, feeds: dict[str, Any]) -> float:
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = time.process_time()
        runner.run(None, feeds)
        times.append(time.process_time() - start)
    return statistics.median(times)


def runtime_faults(original: Path, simplified: Path, feeds: dict[str, Any]) -> list[str]:
    """Two sessions of one file can differ by more than the noise, by where their weights lie. So
    it is slower only if it is in three quarters of the turns, in each of several sessions."""
    wanted = read_tensors(original.parent, "output")
    for _ in range(SESSIONS):
        before, after = session(original), session(simplified)
        was_right = is_right(before.run(None, feeds), wanted)
        if was_right and not is_right(after.run(None, feeds), wanted):
            return ["ONNX Runtime gives other results"]
        ratios = [turn(after, feeds) / turn(before, feeds) for _ in range(ROUNDS)]
        low, middle = statistics.quantiles(ratios)[:2]
        verdict = f"ONNX Runtime takes {middle:.2f} times as long"
        print(f"{original.parent.name}: {verdict}", file=sys.stderr)
        if not was_right:
            print(f"{original.parent.name}: the original misses its sample too", file=sys.stderr)
        if low <= NOISE:
            return []
    return [verdict]


def load_in_openvino(path: Path, feeds: dict[str, Any], work: Path) -> None:
    import openvino

    openvino.Core().compile_model(path, "CPU")


def quantize(path: Path, feeds: dict[str, Any], work: Path) -> None:
    from onnxruntime.quantization import quantize_static

    class Samples:
        left = [feeds]

        def get_next(self) -> dict[str, Any] | None:
            return self.left.pop() if self.left else None

    # The quantizer writes files beside its input, unless it is given the model itself.
    quantize_static(onnx.load(path), work / "quantized.onnx", Samples())
    session(work / "quantized.onnx").run(None, feeds)


def faults(original: Path, simplified: Path) -> list[str]:
    feeds = read_feeds(original.parent)

    def failure(trial: Callable[[Path, dict[str, Any], Path], None], path: Path) -> str | None:
        try:
            trial(path, feeds, simplified.parent)
        except Exception as error:  # each tool has classes of its own
            return str(error)[:200] or repr(error)
        return None

    found = runtime_faults(original, simplified, feeds)
    trials = {"ONNX Runtime's quantizer": quantize}
    if importlib.util.find_spec("openvino"):
        trials["OpenVINO"] = load_in_openvino
    else:
        print("OpenVINO is not installed, so it is not tried", file=sys.stderr)
    for tool, trial in trials.items():
        if why := failure(trial, simplified):
            if failure(trial, original):
                print(f"{original.parent.name}: {tool} refuses the original too", file=sys.stderr)
            else:
                found.append(f"{tool} refuses it: {why}")
    return found


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[2:]]
    print(json.dumps(census(*files) if sys.argv[1] == "census" else faults(*files)))
