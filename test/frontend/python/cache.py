# RUN: %python %s %t %{build}/lib/libgopt-example-plugin.so %S/../../runtime/plugins/Inputs/gate.gir
"""The cache of engines."""

import ctypes
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import gopt
import numpy as np
import onnx
from gopt import _compiler, _key, _runtime
from gopt._source import Source
from harness import (
    cache,
    environment,
    factor_of,
    folder,
    fork,
    parse,
    python,
    raises,
    scaling,
    warns,
)

log, invoke = folder / "compilations", _compiler.invoke
log.touch()


def counting_invoke(*arguments):
    with log.open("a") as file:
        file.write(".")
    return invoke(*arguments)


_compiler.invoke = counting_invoke


def opened(compiles, *arguments, **keywords):
    log.write_text("")
    session = gopt.InferenceSession(*arguments, **keywords)
    assert len(log.read_text()) == compiles
    return session


def save(model, path, **options):
    """Leaves the file's time as it was."""
    for old in Path(path).parent.glob("*.bin"):
        old.unlink()
    Path(path).parent.mkdir(exist_ok=True)
    onnx.save(model, path, **options)
    os.utime(path, (0, 0))


# The key is the content: not the path, the form or the time.
save(scaling(2), "m.onnx")
assert factor_of(opened(1, "m.onnx")) == 2
for same_model in "m.onnx", scaling(2), scaling(2).SerializeToString():
    opened(0, same_model)
opened(
    0,
    "m.onnx",
    gopt.SessionOptions(intra_op_num_threads=3),
    flags=["--target", _runtime.NATIVE_TARGET],
)
opened(1, "m.onnx", flags=["-O1"])
python("""
import sys, gopt
gopt.InferenceSession("m.onnx").get_outputs()
assert "onnx" not in sys.modules
maps = open("/proc/self/maps").read()
assert "libgopt.so" not in maps and "LLVM" not in maps""")
save(scaling(3), "m.onnx")
assert factor_of(opened(1, "m.onnx")) == 3


def key_of(flags):
    return _key.key_of(Source("m.onnx", None), flags.split())


for name, flags in [
    ("VERSION", "-target=native"),
    ("SOURCE_DIGEST", "-target=native"),
    ("NATIVE_TARGET", "-target=native"),
    ("NATIVE_TARGET", "-target=sm_80 -host=native"),
    ("BASELINE_TARGET", "-target=sm_80"),
]:
    with mock.patch.object(_runtime, name, getattr(_runtime, name) + "+later"):
        key = key_of(flags)
    assert key != key_of(flags)

# Asking for no cubins counts. Where ptxas is does not.
keys = []
for ptxas in "", "/here/ptxas", "/there/ptxas":
    with environment(GOPT_PTXAS=ptxas):
        keys.append(key_of("-target=sm_80"))
assert keys[0] != keys[1] == keys[2]

large = bytearray(2 * _key.PIECE_BYTES + 1)
digests = {_key.digest(memoryview(large))}
for at in 0, _key.PIECE_BYTES, -1:
    large[at] = 1
    digests.add(_key.digest(memoryview(large)))
assert len(digests) == 4


def nested(factor):
    model = parse("""g (float[1, 512] x) => (float[1, 512] y) { c = Constant<value = bool {1}>()
        y = If(c) <then_branch = a () => (t) { w = Constant<value = float {0}>() t = Mul(x, w) },
                   else_branch = b () => (x) {}> }""")
    constant = model.graph.node[1].attribute[0].g.node[0]
    constant.attribute[0].t.CopyFrom(scaling(factor).graph.initializer[0])
    return model


# External data counts, wherever its tensor is.
for make in scaling, nested:
    for factor, compiles in (4, 1), (5, 1), (4, 0):
        save(
            make(factor),
            "e/m.onnx",
            save_as_external_data=True,
            location="w.bin",
            convert_attribute=True,
        )
        assert Path("e/w.bin").stat().st_size == 2048
        assert factor_of(opened(compiles, "e/m.onnx")) == factor
options = gopt.SessionOptions()
options.add_session_config_entry("session.model_external_initializers_file_folder_path", "e")
opened(0, Path("e/m.onnx").read_bytes(), options)
os.remove("e/w.bin")
with raises(gopt.CompileError, "w.bin"):
    gopt.InferenceSession("e/m.onnx")

# So do the files that flags name, though not their names.
product = parse("g (float[1, 512] x, float w) => (float[1, 512] y) { y = Mul(x, w) }")
for name, factor, compiles in ("a.npy", 6, 1), ("a.npy", 7, 1), ("b.npy", 7, 0):
    np.save(name, np.float32(factor))
    assert factor_of(opened(compiles, product, flags=["-bind", f"w={name}"])) == factor
os.makedirs("samples/first")
for value, compiles in (1, 1), (1, 0), (2, 1):
    np.save("samples/first/input_0.npy", np.full((1, 512), value, "f"))
    np.save("samples/first/output_0.npy", np.full((1, 512), 3 * value, "f"))
    opened(compiles, "m.onnx", flags=["-test-vector=samples"])

# Text IR has no key, since its weights may be elsewhere. A plugin goes to the runtime too.
with warns("not cached.*not an ONNX model"):
    opened(1, sys.argv[3], flags=[f"-plugin={sys.argv[2]}"])

# A model that changes while it is compiled is not kept under the old key.
save(scaling(8), "m.onnx")
_compiler.invoke = lambda *arguments: save(scaling(9), "m.onnx") or invoke(*arguments)
with warns("changed while"):
    gopt.InferenceSession("m.onnx")
_compiler.invoke = counting_invoke
assert factor_of(opened(1, scaling(8))) == 8

# Processes and threads that start together compile once.
shutil.rmtree(cache)
log.write_text("")


def start_two():
    with ThreadPoolExecutor(2) as threads:
        assert [*map(factor_of, threads.map(gopt.InferenceSession, ["m.onnx"] * 2))] == [9, 9]


for wait in [fork(start_two) for _ in range(3)]:
    wait()
[entry] = cache.iterdir()
assert log.read_text() == "."

# A damaged entry is replaced.
sound = entry.read_bytes()
for damaged in b"", sound[:-1], sound[:65540] + b"?" + sound[65541:]:
    entry.unlink()
    entry.write_bytes(damaged)
    with (
        environment(GOPT_NO_COMPILE=1),
        raises(gopt.Error, "GOPT_NO_COMPILE.*(not an engine|cut off|damaged)"),
    ):
        gopt.InferenceSession("m.onnx")
    assert factor_of(opened(1, "m.onnx")) == 9 and entry.read_bytes() == sound

# The least recently used go first, and so do leftovers. Open sessions and others' files stay.
evicted = opened(1, scaling(10))
for age, path in enumerate([*set(cache.iterdir()) - {entry}, entry]):
    os.utime(path, (100 - age, 100 - age))
opened(0, "m.onnx")
leftover, stranger = cache / f"{'0' * 64}.x.part", cache / "mine.gopt"
leftover.mkdir()
stranger.write_bytes(sound)
for path in leftover, stranger:
    os.utime(path, (0, 0))
with environment(GOPT_CACHE_SIZE=f"{len(sound) * 5 // 2 >> 10}K"):
    opened(1, scaling(11))
assert len([*cache.iterdir()]) == 3 and entry.exists() and stranger.exists()
assert factor_of(evicted) == 10
with environment(GOPT_CACHE_SIZE=0), warns("larger than GOPT_CACHE_SIZE"):
    assert factor_of(opened(1, scaling(10))) == 10
with environment(GOPT_CACHE_SIZE="lots"), raises(gopt.Error, "GOPT_CACHE_SIZE is 'lots'"):
    gopt.InferenceSession(scaling(10))

# A cache is prefilled, for any machine, and then read by a user who cannot write to it.
with environment(GOPT_CACHE_DIR="filled", GOPT_NO_COMPILE=1):
    with raises(gopt.Error, "no engine for .*m.onnx -target=.*prefill_cache"):
        gopt.InferenceSession("m.onnx")
    paths = {
        gopt.prefill_cache("m.onnx", target=each)
        for each in ("native", "aarch64", "x86-64-v2", "sm_80")
    }
    assert paths == {*(folder / "filled").iterdir()} and len(paths) >= 3
    assert factor_of(opened(0, "m.onnx")) == 9


def without_writing():
    if os.geteuid() == 0:  # who may write anywhere
        ctypes.CDLL(None).capset((ctypes.c_int * 2)(0x20080522, 0), (ctypes.c_int * 6)())
    assert factor_of(opened(0, "m.onnx")) == 9
    with warns("not cached.*Permission denied"):
        assert factor_of(opened(1, scaling(12))) == 12
    with raises(gopt.Error, "cannot cache"):
        gopt.prefill_cache(scaling(12))
    os.environ["GOPT_CACHE_DIR"] = "filled/missing"
    with warns("not cached.*filled/missing: Permission denied"):
        opened(1, "m.onnx")
    with environment(GOPT_NO_COMPILE=1), raises(gopt.Error, "no engine.*filled/missing"):
        gopt.InferenceSession("m.onnx")


os.chmod("filled", 0o555)
try:
    with environment(GOPT_CACHE_DIR="filled"):
        fork(without_writing)()
finally:
    os.chmod("filled", 0o755)

# The default folder is private, and is not used otherwise.
default = folder / "home/gopt/engines"
with environment(GOPT_CACHE_DIR="", XDG_CACHE_HOME=folder / "home"):
    opened(1, "m.onnx")
    opened(0, "m.onnx")
    assert default.stat().st_mode & 0o777 == 0o700
    default.chmod(0o777)
    with warns("other users can write"):
        opened(1, "m.onnx")
