# RUN: rm -rf %t && mkdir %t && cd %t && %{emulator} GOPT_PTXAS= %python %s
# REQUIRES: x86_64
"""Text IR that earlier releases printed still compiles, and gives the same results.

An archive in Inputs/ has one model at every level, for a CPU and a GPU, with a sample and ONNX
Runtime's answers. Never make one again: add one when a release changes what it prints.
"""

import subprocess
from pathlib import Path

archives = sorted(Path(__file__).parent.glob("Inputs/stored-*.tar.xz"))
assert archives
for archive in archives:
    folder = Path(archive.name)
    folder.mkdir()
    subprocess.run(["tar", "-C", folder, "-xf", archive], check=True)
    texts = sorted(folder.glob("*.gir"))
    assert {text.stem.split("-")[0] for text in texts} >= {"graph", "tile", "loop"}
    for text in texts:
        sample = folder / "sample"
        subprocess.run(["gopt", text, "-o", "stored.gopt"], check=True)
        replay = ["gopt-run", "stored.gopt", f"-input-dir={sample}", f"-expect={sample}"]
        subprocess.run(replay, check=True)
