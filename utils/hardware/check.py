"""Checks gopt's results on this machine's GPU, and times it beside PyTorch and TensorRT."""

import argparse
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from driver import Driver, open_driver
from jobs import Job, Outcome, supervise
from kit import PRECISIONS, Kit, Manifest
from report import REHEARSAL, Report, as_markdown

TARGETS = (75, 80, 86, 89, 90)
MOST_WORKERS = 8
NUMERICS_SHARE = 0.4  # of the budget, at most
# The seconds after which a job is taken to hang. Compiling a network takes PyTorch about a minute.
PATIENCE = {"numerics": 60, "speed": 150}


def read_command_line() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="check", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=Path("results"), metavar="FOLDER", help="(%(default)s)")
    add("--budget", type=float, default=560, metavar="SECONDS", help="(%(default)s)")
    add("--only", type=re.compile, default="", metavar="REGEX", help="such as 'speed/bert'")
    add("--target", choices=[f"sm_{sm}" for sm in TARGETS], help="(the best for the card)")
    add("--rehearse", action="store_true", help="use the PTX emulator and small sizes")
    return parser.parse_args()


def best_target(capability: int) -> str:
    if capability < TARGETS[0]:
        raise RuntimeError(f"the card is sm_{capability}, but gopt needs sm_{TARGETS[0]} or later")
    # Cards from sm_120 on have no more shared memory than sm_89.
    return f"sm_{89 if capability >= 120 else max(sm for sm in TARGETS if sm <= capability)}"


def driver_release() -> str:
    """NVIDIA's own number for the driver, which its API does not tell."""
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True, timeout=10).partition("\n")[0]
    except (OSError, subprocess.SubprocessError):
        return "of unknown release"


def package_version(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "of unknown version" if importlib.util.find_spec(name) else "not installed"


def describe_machine(driver: Driver, target: str, manifest: Manifest) -> dict[str, str]:
    release = "emulated" if driver.is_emulator() else driver_release()
    return {
        "Card": f"{driver.card_name()} (sm_{driver.capability()})",
        "Driver": f"{release}, for CUDA {driver.cuda_version()}",
        "gopt": f"{manifest.revision}, with -target={target}",
        "PyTorch": package_version("torch"),
        "TensorRT": package_version("tensorrt"),
    }


def plan(manifest: Manifest, target: str, rehearse: bool) -> list[Job]:
    """The jobs, with the most wanted of each kind first."""
    precisions = ("f32", "f16") if target == "sm_75" else PRECISIONS
    cases = {name: [p for p in own if p in precisions] for name, own in manifest.cases.items()}
    # Each round gives every case another precision, and a rehearsal takes one round.
    jobs = [
        Job("numerics", name, own[(number + turn) % len(own)])
        for turn in range(1 if rehearse else len(precisions))
        for number, (name, own) in enumerate(cases.items())
        if turn < len(own)
    ]
    names = [name for name in manifest.benchmarks if target != "sm_75" or "tf32" not in name]
    jobs += [Job("speed", n, c) for n in names for c in ("gopt", "eager", "graph", "compile")]
    if importlib.util.find_spec("tensorrt"):
        jobs += [Job("speed", name, "tensorrt") for name in names]
    return jobs


class Check:
    def __init__(self, worker: Sequence[str], report: Report, output: Path) -> None:
        self.worker, self.report, self.output = worker, report, output
        self.lock = threading.Lock()

    def record(self, job: Job, outcome: Outcome) -> None:
        """Saves as it goes, so that a check which is stopped from outside leaves its results."""
        with self.lock:
            self.report.outcomes[job] = outcome
            self.report.save(self.output)
            if outcome.status in ("wrong", "failed"):
                print(f"{job}: {outcome.status}: {outcome.detail}", flush=True)
            elif outcome.status == "right" and job.kind == "speed":
                timing = f", {outcome.median_ms:.3f} ms" if outcome.median_ms else ""
                print(f"{job}: right{timing}", flush=True)

    def run(self, jobs: Sequence[Job], deadline: float) -> None:
        if jobs:
            log, patience = self.output / "log.txt", PATIENCE[jobs[0].kind]
            for job, outcome in supervise(self.worker, jobs, log, deadline, patience):
                self.record(job, outcome)

    def run_all(self, jobs: Sequence[Job], deadline: float) -> None:
        """The cases run side by side, but a benchmark has the machine to itself."""
        cases = [job for job in jobs if job.kind == "numerics"]
        benchmarks = [job for job in jobs if job.kind == "speed"]
        print(f"{len(cases)} numerical jobs, then {len(benchmarks)} benchmark jobs", flush=True)
        now = time.monotonic()
        cases_end = now + NUMERICS_SHARE * (deadline - now) if benchmarks else deadline
        workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
        # Daemons, so that an interrupt need not wait for them.
        threads = [
            threading.Thread(target=self.run, args=[cases[k::workers], cases_end], daemon=True)
            for k in range(workers)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.run(benchmarks, deadline)


def main() -> int:
    options = read_command_line()
    deadline = time.monotonic() + options.budget
    kit = Kit.unpacked()
    if not kit.manifest.exists():
        sys.exit("check: error: this is not an unpacked archive; make one with pack.py")
    manifest = Manifest.load(kit.manifest)
    try:
        driver = open_driver(kit, options.rehearse)
        target = options.target or best_target(driver.capability())
    except (OSError, RuntimeError) as error:
        sys.exit(f"check: error: no usable GPU: {error}; --rehearse does without one")
    jobs = [
        job for job in plan(manifest, target, options.rehearse) if options.only.search(str(job))
    ]
    if not jobs:
        sys.exit("check: error: --only matches no job; they look like numerics/products-03/f16")
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        (options.output / "log.txt").write_text("")
    except OSError as error:
        sys.exit(f"check: error: cannot write to {options.output}: {error.strerror}")

    machine = describe_machine(driver, target, manifest)
    if options.rehearse:
        print(REHEARSAL)
    print("\n".join(f"{key}: {value}" for key, value in machine.items()), flush=True)
    unfinished = dict.fromkeys(jobs, Outcome("failed", "the check stopped before this job ended"))
    report = Report(options.rehearse, machine, manifest.benchmarks, unfinished)
    report.save(options.output)
    with tempfile.TemporaryDirectory(prefix="gopt-check-", ignore_cleanup_errors=True) as work:
        worker = [sys.executable, str(kit.scripts / "worker.py"), target, work]
        worker += ["--rehearse"] if options.rehearse else []
        Check(worker, report, options.output).run_all(jobs, deadline)
    print(f"\n{as_markdown(report)}", end="")
    return 0 if report.passed() else 1


if __name__ == "__main__":
    sys.exit(main())
