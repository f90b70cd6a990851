# REQUIRES: ray, python-package
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env HOME=%t %{ray} %s %{root}/examples/ray/infer.py
"""Runs the example on a cluster that listens on loopback only, and contacts no other host."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# On any system, this makes loopback the node's address.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# Without this file in its home, Ray asks the clouds' metadata services where it runs, even with
# statistics off.
assert Path.home().samefile(".")
Path("ray_bootstrap_config.yaml").write_text("{}\n")

import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
import ray.data  # noqa: E402

ROWS = 1000
Path("model.gir").write_text("""
func @main(%features: f32[N, 8], %shift: f32[N]) {outputs = ["softmax", "raised"]} {
  %softmax = graph.Softmax(%features)
  %raised = graph.Exp(%shift)
  return %softmax, %raised
}
""")
features = np.random.default_rng(0).normal(size=(ROWS, 8)).astype("f")
table = pa.table({"id": np.arange(ROWS), "features": list(features), "shift": features[:, 0]})
Path("input").mkdir()
for part in range(4):
    pq.write_table(table.slice(part * ROWS // 4, ROWS // 4), f"input/{part}.parquet")

# The paths of Ray's sockets must be short.
with tempfile.TemporaryDirectory(prefix="ray") as folder:
    cluster = ray.init(
        address="local",
        num_cpus=5,
        num_gpus=0,
        include_dashboard=False,
        object_store_memory=100 << 20,
        _temp_dir=folder,
    )
    try:
        address = cluster.address_info["gcs_address"]
        assert address.startswith("127.0.0.1:"), address
        folders = [Path(name).absolute() for name in ("input", "output")]
        subprocess.run(
            [sys.executable, sys.argv[1], "model.gir", *folders, "--cpus=2", "--batch-size=97"],
            env=os.environ | {"RAY_ADDRESS": address},
            check=True,
        )
    finally:
        ray.shutdown()

result = pq.read_table("output").sort_by("id").to_pydict()
assert list(result) == ["id", "softmax", "raised"] and result["id"] == list(range(ROWS))
powers = np.exp(features)
np.testing.assert_allclose(result["softmax"], powers / powers.sum(1, keepdims=True), rtol=1e-5)
np.testing.assert_allclose(result["raised"], powers[:, 0], rtol=1e-5)
