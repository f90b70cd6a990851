# RUN: %python %s %t
"""Prefills, and generates 512 tokens with the cache in the session. They must be ONNX Runtime's.

With GOPT_LEAST_SPEEDUP in the environment, the engine must also be that many times faster.
"""

import ctypes
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from trained import Model, cached_path

PROMPT = [464, 2068, 7586, 21831, 18045, 625, 262]  # "The quick brown fox jumps over the"
TOKENS, TURN, VOCABULARY, INT64, THREADS = 512, 32, 50257, 7, 2

runtime = ctypes.CDLL(Path(shutil.which("gopt")).parent.parent / "lib/libgopt-runtime.so")
runtime.gopt_last_error.restype = ctypes.c_char_p


def call(name, *arguments):
    assert getattr(runtime, f"gopt_{name}")(*arguments) == 0, runtime.gopt_last_error()


def generate(step, tokens):
    """One turn, and its time. It is greedy, but repeats no recent token, lest the text cycle."""
    time.sleep(0.1)  # for the other side's workers to stop spinning
    start, ids = time.perf_counter(), PROMPT if tokens == PROMPT else tokens[-1:]
    for _ in range(TURN):
        positions = np.arange(len(tokens) - len(ids), len(tokens))
        scores = step(np.array([ids]), np.ones((1, len(tokens)), "i8"), positions[None])
        scores[tokens[-64:]] = -np.inf
        ids = [int(scores.argmax())]
        tokens += ids
    return time.perf_counter() - start


def our_step(*inputs):
    for index, array in enumerate(inputs):
        data = ctypes.c_void_p(array.ctypes.data)
        call("session_set_input", session, index, INT64, 2, array.ctypes.shape, data)
    call("session_run", session)
    logits = ctypes.POINTER(ctypes.c_float)()
    call("session_get_output", session, 0, None, None, None, ctypes.byref(logits))
    return np.ctypeslib.as_array(logits, (inputs[0].size, VOCABULARY))[-1].copy()


def their_step(*inputs):
    """The cache stays in ONNX Runtime's own values, so that Python copies none of it."""
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in inputs]
    feeds = dict(zip(names, values + cache, strict=True))
    logits, *cache[:] = reference.run_with_ort_values(None, feeds)
    return logits.numpy()[0, -1]


sys.argv.append("-state=present.*=past.*")
engine, session = ctypes.c_void_p(), ctypes.c_void_p()
call("engine_open", bytes(Model("distilgpt2").engine), None, ctypes.byref(engine))
call("session_create", engine, THREADS, ctypes.byref(session))

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = THREADS
reference = onnxruntime.InferenceSession(cached_path("distilgpt2"), options)
names = [value.name for value in reference.get_inputs()]
cache = [onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros((1, 12, 0, 64), "f4"))] * 12

# They take turns, since a machine's memory can be faster in one second than in the next.
ours, theirs, our_time, their_time = list(PROMPT), list(PROMPT), 0, 0
for _ in range(TOKENS // TURN):
    our_time += generate(our_step, ours)
    their_time += generate(their_step, theirs)

print(f"gopt {our_time:.2f} s, ONNX Runtime {their_time:.2f} s: {their_time / our_time:.2f} times")
assert ours == theirs and len(set(ours)) > 64
assert their_time / our_time >= float(os.environ.get("GOPT_LEAST_SPEEDUP", 0))
