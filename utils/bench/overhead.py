"""Times the Python package on a BERT-like model: its second start, and what a call adds to C's.

PYTHONPATH=build/python python utils/bench/overhead.py build MODEL.onnx
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gopt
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
STARTS, TOKENS = 7, 8


def time_starts(model: Path) -> None:
    command = [sys.executable, "-c", START, str(model)]
    runs = [subprocess.check_output(command).split() for _ in range(STARTS)]
    imports, opens = ([1e3 * float(run[k]) for run in runs] for k in range(2))
    print(f"import after numpy: {statistics.median(imports):.0f} ms")
    median = statistics.median(opens)
    print(f"second start: {median:.0f} ms, from {min(opens):.0f} to {max(opens):.0f}")


def build_caller(build: Path, folder: str) -> ctypes.CDLL:
    source, library = Path(__file__).with_name("timed_call.c"), f"{folder}/timed_call.so"
    places = [f"-I{build}/include", f"-L{build}/lib", f"-Wl,-rpath,{build}/lib"]
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", source, *places, "-lgopt-runtime", "-o", library],
        check=True,
    )
    caller = ctypes.CDLL(library)
    caller.timed_call.restype = ctypes.c_long
    return caller


def time_calls(title: str, engine: Path, caller: ctypes.CDLL, seconds: float) -> None:
    """The two take turns on one thread, and the figure is the median of their differences."""
    session = gopt.InferenceSession(engine, gopt.SessionOptions(intra_op_num_threads=1))
    feed = {each.name: np.ones((1, TOKENS), np.int64) for each in session.get_inputs()}
    own_engine, own_session = ctypes.c_void_p(), ctypes.c_void_p()
    caller.gopt_engine_open(os.fsencode(engine), None, ctypes.byref(own_engine))
    caller.gopt_session_create(own_engine, 1, ctypes.byref(own_session))
    pointers = (ctypes.c_void_p * len(feed))(*(array.ctypes.data for array in feed.values()))
    arguments = own_session, len(feed), pointers, ctypes.c_long(TOKENS)
    turns = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        first = time.perf_counter_ns()
        session.run(None, feed)
        second = time.perf_counter_ns()
        in_c = caller.timed_call(*arguments)
        third = time.perf_counter_ns()
        if in_c < 0:
            sys.exit("the call through the C API failed")
        turns.append((in_c, second - first - in_c, third - second - in_c))
    alone, added, by_ctypes = np.median(turns, axis=0) / 1e3
    print(f"{title}: {alone:.1f} us in C; run adds {added:.1f} us, and ctypes {by_ctypes:.1f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("model", type=Path, help="whose inputs are all int64 [batch, length]")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GOPT_CACHE_DIR"] = folder
        began = time.perf_counter()
        engine = gopt.prefill_cache(arguments.model)
        print(f"first start: {time.perf_counter() - began:.1f} s")
        time_starts(arguments.model)
        caller = build_caller(arguments.build.absolute(), folder)
        time_calls(f"a call of {TOKENS} tokens", engine, caller, 6)
        time_calls(
            "a call of one operator", gopt.prefill_cache(onnx.parser.parse_model(TINY)), caller, 0.5
        )


if __name__ == "__main__":
    main()
