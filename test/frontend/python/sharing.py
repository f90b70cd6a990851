# RUN: %{plain-cc} -shared -fPIC -I%{build}/include %S/Inputs/meet.c -o %t.so
# RUN: %python %s %t %t.so
"""Sessions among threads and processes."""

import copy
import gc
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gopt
import numpy as np
import onnx
from gopt import _fork
from harness import environment, factor_of, fork, parse, python, raises, same, scaling

three = gopt.SessionOptions(intra_op_num_threads=3)
onnx.save(scaling(), "m.onnx")
session = gopt.InferenceSession("m.onnx", three)


def work(seed):
    for rows in 1, 700, seed:
        x = np.random.default_rng(seed).random((rows, 512), "f")
        same(session.run(None, {"x": x})[0], 2 * x)


with ThreadPoolExecutor(6) as threads:
    list(threads.map(work, range(60)))

# Meet writes a byte to one pipe and then waits for one from another, so a run can be held open.
arrivals, departures = os.pipe(), os.pipe()
pipes = np.array([arrivals[1], departures[0]], "i4")
model = parse("""g (int32[2] pipes, float[1] sum) => (int32[2] y, float[1] next, float[4] random) {
    y = test.Meet(pipes)  one = Constant<value = float {1}>()  next = Add(sum, one)
    random = RandomUniform<shape = [4], seed = 1.0>() }""")
model.opset_import.add(domain="test", version=1)
plugin = [f"-plugin={sys.argv[2]}"]
meeting = gopt.InferenceSession(model, three, flags=plugin)
counter = gopt.InferenceSession(model, flags=[*plugin, "-state=next=sum"])
feed = {"pipes": pipes, "sum": np.zeros(1, "f")}
unheld = {"pipes": np.array([-1, -1], "i4")}

with ThreadPoolExecutor(3) as threads:
    runs = []
    for each in meeting, meeting, counter:
        runs.append(threads.submit(each.run, None, feed))
        os.read(arrivals[0], 1)

    def in_child():
        meeting.run(None, feed | unheld)
        before = len(os.listdir("/proc/self/task"))
        work(1)
        assert len(os.listdir("/proc/self/task")) == before + 2
        with raises(gopt.Error, "holds state, and another thread"):
            counter.run(None, unheld)
        globals().update(session=None, meeting=None, counter=None, each=None)
        gc.collect()
        assert factor_of(gopt.InferenceSession(scaling(3))) == 3

    try:
        fork(in_child)()
        fork(lambda: globals().update(session=None))()
        with raises(gopt.Error, "holds state, and another thread"):
            counter.run(None, unheld)
    finally:
        os.write(departures[1], b"...")
runs[2].result()
assert not np.array_equal(runs[0].result()[2], runs[1].result()[2])

# There is one state, whichever thread runs next, and a child goes on from it.
same(counter.run(["next"], unheld)[0], np.float32([2]))
fork(lambda: same(counter.run(["next"], unheld)[0], np.float32([3])))()
same(counter.run(["next"], unheld | {"sum": [10]})[0], np.float32([11]))
same(counter.run(["next"], unheld)[0], np.float32([12]))
with raises(pickle.PicklingError, "state would be lost"):
    pickle.dumps(counter)
counter.reset_state()
same(copy.deepcopy(counter).run(["next"], unheld)[0], np.float32([1]))
growing = gopt.InferenceSession(
    parse("g (float[P] past, float[N] x) => (float[T] all) { all = Concat<axis = 0>(past, x) }"),
    flags=["-state=all=past"],
)
[first] = growing.run(None, {"x": [1, 2, 3]})
growing.truncate_state(1)
same(growing.run(None, {"x": [4]})[0], np.float32([1, 4]))
same(first, np.float32([1, 2, 3]))

# A fork waits for a compilation on another thread.
began, finished = threading.Event(), []


def compile_slowly():
    with _fork.postponed():
        began.set()
        finished.append(gopt.compile(scaling()))


threading.Thread(target=compile_slowly).start()
began.wait()
fork(lambda: same(gopt.compile(scaling()), finished[0]))()

# So does an exit. The thread is left behind once the compiler has begun to read its input.
python("""
import threading, gopt
threading.Thread(target=gopt.compile, args=["m.onnx", "last.gopt"], daemon=True).start()
maps = ""
while "m.onnx" not in maps and threading.active_count() > 1:
    with open("/proc/self/maps") as file:
        maps = file.read()""")
assert factor_of(gopt.InferenceSession("last.gopt")) == 2

# A pickle needs no cache, no model and no compiler.
sessions = [session, gopt.InferenceSession(scaling()), gopt.InferenceSession(finished[0])]
with open("sessions", "wb") as file:
    pickle.dump(sessions, file)
os.remove("m.onnx")
with environment(GOPT_CACHE_DIR="empty", GOPT_NO_COMPILE=1):
    python("""
import pathlib, pickle, numpy as np
sessions = pickle.loads(pathlib.Path("sessions").read_bytes())
assert sessions[0].get_session_options().intra_op_num_threads == 3
for session in sessions:
    assert (session.run(None, {"x": np.ones((1, 512), "f")})[0] == 2).all()
    assert session.get_modelmeta().graph_name == "scaling"
""")

# On a CPU that cannot run its engine, it compiles the model if it can.
foreign = gopt.compile(
    scaling(), target="aarch64" if os.uname().machine == "x86_64" else "x86-64-v2"
)


def moved(session):
    other = object.__new__(gopt.InferenceSession)
    other.__setstate__(session.__getstate__() | {"_program": foreign})
    return other


assert factor_of(moved(sessions[1])) == 2
for hopeless, message in (sessions[0], "changed or are gone"), (sessions[2], "CPU cannot run"):
    with raises(gopt.Error, message):
        moved(hopeless)
