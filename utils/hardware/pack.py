"""Builds gopt, and packs it with the hardware check into one archive that runs anywhere."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ADVICE = "use a Python that has torch, onnx 1.24 or later, and onnxruntime"

try:
    import programs
    from cases import store_cases
    from graphs import store_graphs
    from kit import Kit, Manifest
except ModuleNotFoundError as missing:
    sys.exit(f"pack: error: {missing}; {ADVICE}")

SOURCE = Path(__file__).resolve().parents[2]
FOLDER = "gopt-hardware"
MOST_BYTES = 50_000_000


def build(folder: Path) -> None:
    print(f"building in {folder}", flush=True)
    configure = ["cmake", "-S", str(SOURCE), "-B", str(folder), "-GNinja"]
    configure += ["-DGOPT_DEVELOP=ON", "-DGOPT_STATIC_LLVM=ON"]
    targets = ["gopt", "gopt-run", "gopt-runtime", "ptx-emulator"]
    for command in (configure, ["ninja", "-C", str(folder), *targets]):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}pack: error: {command[0]} failed")


def revision() -> str:
    describe = ["git", "-C", str(SOURCE), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(describe, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "of unknown revision"


def fill(kit: Kit, built: Path) -> None:
    print("storing the programs, the cases and the graphs", flush=True)
    programs.store_compiler(kit, built)
    programs.store_linker(kit)
    programs.store_runtime(kit, built)
    programs.store_scripts(kit)
    shutil.copy(SOURCE / "docs/hardware-check.md", kit.root / "README.md")
    Manifest(revision(), store_cases(kit), store_graphs(kit)).save(kit.manifest)


def compress(kit: Kit, archive: Path) -> None:
    """In the order of names, so that xz finds the random numbers that neighbouring cases share."""
    print("compressing", flush=True)
    flags = ["--sort=name", "--owner=0", "--group=0", "--use-compress-program=xz -3 -T0"]
    subprocess.run(["tar", *flags, "-cf", archive, "-C", kit.root.parent, FOLDER], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=SOURCE / f"build/{FOLDER}.tar.xz", metavar="FILE")
    add("--build", type=Path, default=SOURCE / "build/static", metavar="FOLDER")
    options = parser.parse_args()

    try:
        options.output.parent.mkdir(parents=True, exist_ok=True)
        build(options.build)
        with tempfile.TemporaryDirectory(dir=options.output.parent) as work:
            kit, archive = Kit(Path(work, FOLDER)), Path(work, "archive")
            fill(kit, options.build)
            compress(kit, archive)
            size = archive.stat().st_size
            if size > MOST_BYTES:
                sys.exit(f"pack: error: the archive has {size} bytes, but {MOST_BYTES} are allowed")
            os.replace(archive, options.output)
    except ImportError as missing:
        sys.exit(f"pack: error: {missing}; {ADVICE}")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"pack: error: {error}")
    print(f"wrote {options.output}, of {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
