# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""What an engine records, that a build repeats, and that a failed one leaves the last alone."""

import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def inspect(engine):
    result = json.loads(subprocess.check_output(["gopt-engine", "inspect", engine, "-json"]))
    assert result["schema_version"] == 1 and result["sha256"] == sha256(engine)
    return result, {entry["key"]: entry["value"] for entry in result["provenance"]}


def has_unnamed_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


random = np.random.default_rng(0)
os.makedirs("here/samples")
weights = [random.standard_normal((160, 160), np.float32) for _ in range(2)]
nodes = [
    helper.make_node("MatMul", ["x", "w0"], ["a"], 'odd "name"\n'),
    helper.make_node("Add", ["a", "bias"], ["b"]),
    helper.make_node("Softmax", ["b"], ["c"]),
    helper.make_node("MatMul", ["c", "w1"], ["y"]),
]
x, y = (helper.make_tensor_value_info(name, 1, ["n", 160]) for name in "xy")
bias = helper.make_tensor_value_info("bias", 1, [160])
initializers = [numpy_helper.from_array(w, f"w{i}") for i, w in enumerate(weights)]
model = helper.make_model(helper.make_graph(nodes, "g", [x, bias], [y], initializers))
onnx.save(model, "here/m.onnx", save_as_external_data=True, location="m.data")
np.save("here/bias.npy", weights[0][0])
for i in range(2):
    np.save(f"here/samples/{i}.npy", weights[i][:4])
Path("here/my.rules").write_text(
    "rule twice exact { match Neg(Neg(Abs(x))); => Abs(x); check x: f32[3]; }\n"
)


def command(folder, *flags):
    files = [f"-bind=bias={folder}/bias.npy", f"-rules={folder}/my.rules"]
    files += [f"-calibrate={folder}/samples", f"{folder}/m.onnx"]
    return ["gopt", "-precision=int8", *files, *flags]


subprocess.run(command("here", "-o", "a.gopt"), check=True)
result, entries = inspect("a.gopt")
version = subprocess.check_output(["gopt", "--version"], text=True)
assert version == f"gopt {entries.pop('gopt')} (LLVM {entries.pop('llvm')})\n"
lines = "".join(sha256(f"here/samples/{i}.npy") + "\n" for i in range(2))
assert entries == {
    "model": sha256("here/m.onnx"),
    "model-data": sha256("here/m.data"),
    "bound-input": sha256("here/bias.npy"),
    "rules": sha256("here/my.rules"),
    "calibration": hashlib.sha256(lines.encode()).hexdigest(),
    "flags": "-precision=int8 -bind=bias -rules -calibrate",
}, entries
(x,) = result["inputs"]
assert (x["name"], x["type"], x["shape"]) == ("x", "float32", ["n", 160])
(report,) = result["reports"]
assert report["target"] == result["cpus"][0]["target"] and "arena:" in report["text"]
assert any(kernel["precision"].endswith("x i8") for kernel in report["kernels"]), report

# Another folder, one core, and flags that only watch.
elsewhere = Path("some/other place").absolute()
shutil.copytree("here", elsewhere)
subprocess.run(
    command(elsewhere, "-o", "b.gopt", "-report", "-time-passes", "-verify-each"),
    cwd=elsewhere,
    env={**os.environ, "TMPDIR": str(elsewhere)},
    preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    check=True,
)
good = Path("a.gopt").read_bytes()
assert (elsewhere / "b.gopt").read_bytes() == good

subprocess.run(["gopt", "here/m.onnx", "-o", "here/m.gir"], check=True)
subprocess.run(["gopt", "here/m.gir"], check=True)
assert inspect("m.gopt")[1]["model-data"] == sha256("here/m.gir.weights")

# Text of each length around the end of a block of SHA-256.
for length in 119, 120, 128:
    Path("t.gir").write_text("func @main(%x: f32[2]) {\n  return %x\n}\n".ljust(length))
    subprocess.run(["gopt", "t.gir"], check=True)
    assert inspect("t.gopt")[1]["model"] == sha256("t.gir")

# A limit on the size of files stands in for a full disk, or with its signal for a kill in mid-write.
for limit in 100_000, 65536 + 2 * weights[0].nbytes + 512:
    for handler, status in (signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ):

        def restrict(limit=limit, handler=handler):
            signal.signal(signal.SIGXFSZ, handler)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        failed = subprocess.run(
            ["gopt", "here/m.onnx", "-o", "a.gopt"], preexec_fn=restrict, capture_output=True
        )
        assert failed.returncode == status, failed
        assert status < 0 or b"a.gopt: error: cannot write the file" in failed.stderr
        assert Path("a.gopt").read_bytes() == good
        assert not list(Path().glob(".gopt-*")) or (status < 0 and not has_unnamed_files())
