# RUN: %{emulator} GOPT_EMULATOR_SM=87 %python %s %t
"""CUDAExecutionProvider, on the emulator."""

import pickle
from pathlib import Path

import gopt
import numpy as np
from harness import environment, factor_of, fork, parse, python, raises, same, scaling, warns

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
assert gopt.get_available_providers() == [CUDA, CPU] and gopt.get_device() == "GPU"

path = gopt.prefill_cache(scaling(), target="sm_86")
with environment(GOPT_NO_COMPILE=1), warns("TensorrtExecutionProvider is not available"):
    session = gopt.InferenceSession(
        scaling(), providers=["TensorrtExecutionProvider", (CUDA, {"device_id": 0}), CPU]
    )
assert session.get_providers() == [CUDA, CPU] and factor_of(session) == 2
assert session.get_provider_options() == {CUDA: {"device_id": "0"}, CPU: {}}


def in_child():
    global session
    with raises(gopt.Error, "CUDA does not survive a fork"):
        factor_of(session)
    session = None


fork(in_child)()
Path("session").write_bytes(pickle.dumps(session))
assert factor_of(pickle.loads(Path("session").read_bytes())) == 2
with environment(GOPT_EMULATOR_DEVICES=0):
    python(f"""
import pathlib, pickle, warnings, gopt
assert gopt.get_available_providers() == [{CPU!r}] and gopt.get_device() == "CPU"
with warnings.catch_warnings(record=True, action="always") as caught:
    assert pickle.loads(pathlib.Path("session").read_bytes()).get_providers() == [{CPU!r}]
assert "{CUDA} is not available" in str(caught[0].message)""")

session.set_providers([CPU, CUDA])
assert session.get_providers() == [CPU] and factor_of(session) == 2
assert gopt.InferenceSession(scaling()).get_providers() == [CPU]
with warns("not available: there is no GPU 1"):
    assert gopt.InferenceSession(
        scaling(), providers=[CUDA], provider_options=[{"device_id": "1"}]
    ).get_providers() == [CPU]
with warns(f"{CPU} is not used, since the engine is for sm_86"):
    assert factor_of(gopt.InferenceSession(path, providers=[CPU])) == 2

# Results outlive the next run, and use_tf32 is -precision=f32.
model = parse("g (float[N, 16] x, float[16, 16] w) => (float[N, 16] y) { y = MatMul(x, w) }")
exact = gopt.InferenceSession(model, providers=[(CUDA, {"use_tf32": 0})])
xs = [np.full((rows, 16), 1 + rows / 2**20, "f") for rows in (17, 17, 40, 0)]
xs[1] = -xs[1]
results = [exact.run(None, {"x": x, "w": np.eye(16, dtype="f")}) for x in xs]
for [y], x in zip(results, xs, strict=True):
    same(y, x)
