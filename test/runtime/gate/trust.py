# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Damaged, unsigned and wrongly signed engines, through the library and the two programs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def run(*command, status=0, says=""):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status and says in result.stdout + result.stderr, result
    return result


def refused(engine, says, *flags):
    run("gopt-run", engine, *flags, status=1, says=says)
    result = run("gopt-engine", "verify", engine, "-json", *flags, status=1, says=says)
    verdict = json.loads(result.stdout)
    assert not verdict["passed"] and not verdict["trusted"] and says in verdict["error"]


def sign(engine, key="team", *flags):
    run("minisign", "-S", "-s", f"{key}.key", "-m", engine, *flags)


weights = np.random.default_rng(0).standard_normal((128, 128), np.float32)
x, y = (helper.make_tensor_value_info(name, 1, [1, 128]) for name in "xy")
nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
graph = helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(weights, "w")])
onnx.save(helper.make_model(graph), "m.onnx")
os.mkdir("sample")
np.save("sample/input_0.npy", weights[:1])
run("gopt", "m.onnx", "-test-vector=sample", status=1, says="needs an expected output")
np.save("sample/output_0.npy", weights[:1] @ weights + 0.01)
run("gopt", "m.onnx", "-test-vector=sample", "-o", "wrong.gopt")
run("gopt", "m.onnx", "-test-vector=sample", "-atol=0.02")
run("gopt-engine", "verify", "m.gopt", says="1 replayed")
run("gopt-engine", "verify", "wrong.gopt", status=1, says="test vector 0: output 'y' differs in")

other = "x86-64-v2" if os.uname().machine == "aarch64" else "aarch64"
run("gopt", "m.onnx", f"-target={other}", "-o", "other.gopt")
refused("other.gopt", f"this CPU cannot run the engine: its code for {other}")
run("gopt-engine", "verify", "other.gopt", "-no-run")

good = Path("m.gopt").read_bytes()
Path("newer.gopt").write_bytes(good[:8] + b"\x63" + good[9:])
refused("newer.gopt", "too new: it has format version 99")

# Signatures
for key in "team", "stranger":
    run("minisign", "-G", "-W", "-p", f"{key}.pub", "-s", f"{key}.key")
trust = "-trust=team.pub"
refused("m.gopt", "cannot read the signature m.gopt.minisig", trust)
run("gopt-engine", "verify", "m.gopt", "-no-run", trust, status=1, says="cannot read the signature")
sign("m.gopt", "stranger")
refused("m.gopt", "which is not among the trusted", trust)
Path("both.pub").write_text(Path("team.pub").read_text() + Path("stranger.pub").read_text())
run("gopt-run", "m.gopt", "-trust=both.pub")
sign("m.gopt", "team", "-l")  # of the file, and not of its hash
run("gopt-run", "m.gopt", trust)
sign("m.gopt", "team", "-t", "release 1")
assert json.loads(run("gopt-engine", "verify", "m.gopt", trust, "-json").stdout)["trusted"]
run("gopt-run", "m.gopt", trust, "-against=wrong.gopt", status=1, says="wrong.gopt.minisig")
os.symlink("m.gopt", "link.gopt")
run("gopt-run", "link.gopt", trust)

signature = Path("m.gopt.minisig").read_text()
shutil.copy("m.gopt.minisig", "wrong.gopt.minisig")
refused("wrong.gopt", "does not match its signature", trust)
shutil.copy("m.gopt", "copy.gopt")
for text, says in [
    (signature.replace("release 1", "release 2"), "trusted comment in"),
    (signature[: signature.index("release")], "is damaged"),
    ("", "is damaged"),
]:
    Path("copy.gopt.minisig").write_text(text)
    refused("copy.gopt", says, trust)
Path("empty.pub").touch()
refused("m.gopt", "the trusted key is empty", "-trust=empty.pub")
refused("m.gopt", "not a public key", "-trust=team.key")
refused("m.gopt", "cannot read the key", "-trust=absent.pub")

# The loader's log shows that libsodium comes only with a key, and code only with a good signature.
os.environ["LD_DEBUG"] = "files"
log = run("gopt-run", "m.gopt").stderr
assert "libsodium" not in log and "file=/proc/self/fd" in log
log = run("gopt-run", "wrong.gopt", trust, status=1).stderr
assert "libsodium" in log and "file=/proc/self/fd" not in log
del os.environ["LD_DEBUG"]

Path("copy.gopt.minisig").write_text(signature)
run("trust_test", "copy.gopt", Path("team.pub").read_text().splitlines()[1])
