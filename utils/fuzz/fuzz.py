"""Builds the fuzz targets and runs them. The exit status is 1 if one has a finding.

Arguments that begin with a dash and are not listed here go to libFuzzer.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import LARGEST, ROOT, gather

TARGETS = ["onnx", "ir", "rules", "npy", "engine"]
LIMITS = ["-timeout=20", "-rss_limit_mb=3000", "-malloc_limit_mb=1024", f"-max_len={LARGEST}"]


def build_targets(folder: Path) -> None:
    flags = ["-DGOPT_DEVELOP=ON", "-DGOPT_SANITIZE=ON", "-DGOPT_FUZZ=ON"]
    environment = {"CC": "clang-19", **os.environ}
    configure = ["cmake", "-S", str(ROOT), "-B", str(folder), "-G", "Ninja", *flags]
    subprocess.run(configure, env=environment, stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["ninja", "-C", folder, *(f"fuzz-{name}" for name in TARGETS)], check=True)


def fuzz(target: str, folder: Path, corpus: Path, flags: list[str]) -> bool:
    """Prints libFuzzer's last figures, or its report. The whole log is kept beside the findings."""
    findings = folder / "findings"
    findings.mkdir(exist_ok=True)
    log = findings / f"{target}.log"
    command = [str(folder / f"test/bin/fuzz-{target}"), str(corpus / target), *LIMITS]
    command += ["-close_fd_mask=3", f"-artifact_prefix={findings}/{target}-", *flags]
    with tempfile.TemporaryDirectory() as work, log.open("w") as out:
        environment = {
            "ASAN_OPTIONS": "detect_leaks=1",
            "UBSAN_OPTIONS": "print_stacktrace=1",
            **os.environ,
            "TMPDIR": work,
        }
        status = subprocess.run(command, env=environment, stderr=out, check=False).returncode
    text = re.sub(r"(?s)###### Recommended.*######\n", "", log.read_text(errors="replace"))
    last = max((line.start() for line in re.finditer(r"(?m)^#\d+:?\s+\w*\s*cov", text)), default=0)
    print(f"{target}: {'FINDING' if status else 'no finding'}\n{text[last:]}", flush=True)
    return not status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; the default is all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--build", type=Path, default=ROOT / "build/fuzz", help="where to build")
    parser.add_argument("--corpus", type=Path, help="the default is `corpus` in that folder")
    options, flags = parser.parse_known_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"unknown target {min(unknown)}")
    targets, folder = options.targets or TARGETS, options.build.resolve()
    corpus = options.corpus or folder / "corpus"

    build_targets(folder)
    if not all((corpus / target).exists() for target in targets):
        subprocess.run([ROOT / "utils/build"], check=True)
        print("gathering seeds", flush=True)
        gather(ROOT / "build", corpus)
    flags = [f"-max_total_time={options.seconds}", *flags]
    passed = [fuzz(target, folder, corpus, flags) for target in targets]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
