"""The layout of the unpacked archive, which is all that packing and checking share."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy.typing

Array = numpy.typing.NDArray[Any]

PRECISIONS = ("f32", "tf32", "f16", "bf16")


@dataclass(frozen=True)
class Aim:
    """gopt is to run at `ratio` times the speed of `peer`."""

    peer: str
    ratio: float


@dataclass(frozen=True)
class Manifest:
    """What the archive holds. It lets the check plan its jobs without importing PyTorch."""

    revision: str
    cases: dict[str, list[str]]  # the precisions that each can run at
    benchmarks: dict[str, Aim | None]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def load(path: Path) -> "Manifest":
        fields = json.loads(path.read_text())
        aims = {name: aim and Aim(**aim) for name, aim in fields["benchmarks"].items()}
        return Manifest(fields["revision"], fields["cases"], aims)


class Kit:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest = root / "manifest.json"
        self.gopt = root / "bin/gopt"
        self.runtime = root / "lib/libgopt-runtime.so"
        self.emulator = root / "lib/ptx-emulator/libcuda.so.1"
        self.scripts = root / "scripts"
        self.cases = root / "cases"

    @staticmethod
    def unpacked() -> "Kit":
        """The kit that this script is a part of."""
        return Kit(Path(__file__).resolve().parent.parent)

    def graph(self, benchmark: str, small: bool) -> Path:
        return self.root / "graphs" / ("small" if small else "full") / f"{benchmark}.onnx"

    def compile(self, model: Path, target: str, precision: str, *flags: str) -> Path:
        """Returns the engine, which it puts beside the model."""
        engine = model.with_suffix(".gopt")
        command = [str(self.gopt), f"-target={target}", f"-precision={precision}", *flags]
        done = subprocess.run(
            [*command, str(model), "-o", str(engine)], capture_output=True, text=True
        )
        sys.stderr.write(done.stderr)
        if done.returncode:
            raise RuntimeError(f"gopt ended with status {done.returncode}: {done.stderr}")
        return engine
