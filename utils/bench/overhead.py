"""Times the Python package on a BERT-like model: its second start, and what a call adds to C's.

python utils/bench/overhead.py build MODEL.onnx
"""

import argparse
import ctypes
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx.parser

START = """
import sys, time, numpy
began = time.perf_counter()
import gopt
imported = time.perf_counter()
gopt.InferenceSession(sys.argv[1])
print(imported - began, time.perf_counter() - imported)
"""
TINY = """<ir_version: 10, opset_import: ["": 21]>
tiny (int64[1, N] a, int64[1, N] b, int64[1, N] c) => (int64[1, N] y) { y = Max(a, b, c) }"""
STARTS, CALLS, TOKENS = 7, 2000, 8


def time_starts(model: Path) -> None:
    command = [sys.executable, "-c", START, str(model)]
    first, *runs = (subprocess.check_output(command).split() for _ in range(1 + STARTS))
    print(f"first start: {float(first[1]):.1f} s")
    imports, opens = ([1e3 * float(run[k]) for run in runs] for k in range(2))
    print(f"import after numpy: {statistics.median(imports):.0f} ms")
    median = statistics.median(opens)
    print(f"second start: {median:.0f} ms, from {min(opens):.0f} to {max(opens):.0f}")


def load_timed_extension(build: Path) -> ctypes.c_int64:
    """Puts a copy that times the C API in the extension's place, and gives its counter."""
    subprocess.run(["ninja", "--quiet", "-C", build, "gopt-python-timed"], check=True)
    path = build / "bench/_timed.abi3.so"
    spec = importlib.util.spec_from_file_location("gopt._runtime", path)
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    return ctypes.c_int64.in_dll(ctypes.CDLL(str(path)), "nanoseconds_in_c")


def time_calls(title: str, model: Path | onnx.ModelProto, in_c: ctypes.c_int64) -> None:
    """Both times are of the same call, since two sessions differ by more than is to be measured."""
    import gopt

    session = gopt.InferenceSession(model, gopt.SessionOptions(intra_op_num_threads=1))
    feed = {each.name: np.ones((1, TOKENS), np.int64) for each in session.get_inputs()}
    calls = []
    for _ in range(CALLS):
        in_c.value = 0
        start = time.perf_counter_ns()
        session.run(None, feed)
        whole = time.perf_counter_ns() - start
        calls.append((in_c.value, whole - in_c.value))
    alone, added = np.median(calls, axis=0) / 1e3
    print(f"{title}: {alone:.1f} us in C; run adds {added:.1f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("model", type=Path, help="whose inputs are all int64 [batch, length]")
    arguments = parser.parse_args()
    package = str(arguments.build.absolute() / "python")
    sys.path.insert(0, package)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GOPT_CACHE_DIR=folder, PYTHONPATH=package)
        time_starts(arguments.model)
        in_c = load_timed_extension(arguments.build.absolute())
        time_calls(f"a call of {TOKENS} tokens", arguments.model, in_c)
        time_calls("a call of one operator", onnx.parser.parse_model(TINY), in_c)


if __name__ == "__main__":
    main()
