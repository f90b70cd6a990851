"""Compares `gopt model.onnx -o small.onnx` with onnxsim, OnnxSlim and onnxoptimizer, or those of
them that are installed: the nodes that each leaves, and the time and peak memory of its process.

A model is a folder with model.onnx and a sample in test_data_set_0. A child's peak memory is never
below its parent's, so this process imports nothing large, and simplified.py looks at the files.
"""

import argparse
import html
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PEERS = {"onnxsim": "onnxsim", "onnxslim": "OnnxSlim", "onnxoptimizer": "onnxoptimizer"}
# Only these fold constants, so only their time and memory are the bar.
FOLDERS = ("onnxsim", "onnxslim")


@dataclass
class Run:
    nodes: int
    seconds: float
    mebibytes: float


@dataclass
class Row:
    model: str
    nodes: int
    is_dynamic: bool
    own: Run
    peers: dict[str, Run | None]  # None for one that failed

    def runs(self) -> list[Run | None]:
        return [self.own, *self.peers.values()]

    def fewest(self) -> int:
        """The best peer's nodes. One that fails leaves the model as it is."""
        return min((run.nodes if run else self.nodes for run in self.peers.values()), default=0)

    def speedup(self) -> float | None:
        times = [run.seconds for who in FOLDERS if (run := self.peers.get(who))]
        return min(times) / self.own.seconds if times else None


def inspect(question: str, *files: Path) -> Any:
    command = [sys.executable, str(HERE / "simplified.py"), question, *map(str, files)]
    answer = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(answer.splitlines()[-1])


def measure(command: list[str], written: Path) -> Run | None:
    written.unlink(missing_ok=True)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
    seconds = time.perf_counter() - start
    if status or not written.exists():
        return None
    return Run(inspect("census", written)["nodes"], seconds, usage.ru_maxrss / 1024)


def compare(folder: Path, options: argparse.Namespace, work: Path) -> tuple[Row | None, list[str]]:
    """The model's row, and what is wrong with gopt's result."""
    model, written = folder / "model.onnx", work / "simplified.onnx"
    census = inspect("census", model)  # this also brings the file into memory, for all alike
    own = measure([options.gopt, str(model), "-o", str(written)], written)
    if not own:
        return None, ["gopt failed"]
    faults = inspect("faults", model, written) if options.check else []
    peers = {
        who: measure([sys.executable, "-m", who, str(model), str(written)], written)
        for who in options.peers
    }
    row = Row(folder.resolve().name, census["nodes"], census["dynamic"], own, peers)
    return row, faults + ["a peer leaves fewer nodes"] * (bool(peers) and own.nodes > row.fewest())


def line(*cells: object) -> str:
    return f"| {' | '.join(html.escape(str(cell)).replace('|', '&#124;') for cell in cells)} |"


def nodes_line(row: Row) -> str:
    counts = (run.nodes if run else "failed" for run in row.runs())
    return line(row.model, "yes" if row.is_dynamic else "", row.nodes, *counts)


def costs_line(row: Row) -> str:
    costs = (f"{run.seconds:.2f} / {run.mebibytes:.0f}" if run else "failed" for run in row.runs())
    return line(row.model, *costs, f"{ratio:.1f}" if (ratio := row.speedup()) else "-")


def nodes_section(rows: list[Row], titles: list[str]) -> list[str]:
    lines = [
        "## Nodes",
        "",
        "Each keeps the model's opset. Nodes in subgraphs count, and Constant nodes do not.",
        "",
        line("Model", "Dynamic axes", "Original", *titles),
        "|---" * (len(titles) + 3) + "|",
        *map(nodes_line, rows),
    ]
    dynamic = [row for row in rows if row.is_dynamic]
    own, theirs = sum(row.own.nodes for row in dynamic), sum(row.fewest() for row in dynamic)
    if theirs:
        lines += [
            "",
            f"On the models with dynamic axes gopt leaves {own} nodes, and the best peer for each",
            f"leaves {theirs}: a difference of {own / theirs - 1:+.1%}.",
        ]
    return lines


def costs_section(rows: list[Row], titles: list[str]) -> list[str]:
    from results import processor  # large, but nothing more is measured

    lines = [
        "## Time and memory",
        "",
        f"Seconds / peak MiB of one whole process, on {processor()}.",
        "The ratio is the time of the faster of onnxsim and OnnxSlim over gopt's.",
        "",
        line("Model", *titles, "Ratio"),
        "|---" * (len(titles) + 2) + "|",
        *map(costs_line, rows),
    ]
    if ratios := [ratio for row in rows if (ratio := row.speedup())]:
        leaner = sum(
            all(row.own.mebibytes < run.mebibytes for who in FOLDERS if (run := row.peers.get(who)))
            for row in rows
        )
        lines += [
            "",
            f"The geometric mean of the ratios is {statistics.geometric_mean(ratios):.1f}.",
            f"gopt needs less memory than either on {leaner} of {len(rows)} models.",
        ]
    return lines


def write_page(path: Path, rows: list[Row], peers: list[str], timed: bool) -> None:
    titles = ["gopt", *(PEERS[who] for who in peers)]
    versions = ", ".join(f"{PEERS[who]} {version(who)}" for who in peers) or "no peer"
    lines = [
        "# Simplifiers compared",
        "",
        f"`gopt model.onnx -o small.onnx` beside {versions},",
        "all with their default flags. `utils/bench/simplify.py` wrote this page;",
        "[simplifiers.md](simplifiers.md#measuring) has the method.",
        "",
        *nodes_section(rows, titles),
        *(["", *costs_section(rows, titles)] if timed else []),
    ]
    path.write_text("\n".join(lines) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    installed = [name for name in PEERS if importlib.util.find_spec(name)]
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--peers", nargs="*", choices=installed, default=installed)
    parser.add_argument("--gopt", default=str(HERE.parents[1] / "build/bin/gopt"))
    parser.add_argument("--check", action="store_true", help="try gopt's files in other tools")
    parser.add_argument("--table", type=Path, help="a Markdown file to write")
    parser.add_argument("--untimed", action="store_true", help="write only the nodes there")
    options = parser.parse_args()
    for folder in options.models:
        if not (folder / "model.onnx").exists():
            parser.error(f"{folder} must hold model.onnx")
        if options.check and not (folder / "test_data_set_0").is_dir():
            parser.error(f"for --check, {folder} must hold test_data_set_0")
    rows, failed = [], False
    for folder in options.models:
        with tempfile.TemporaryDirectory() as work:
            row, faults = compare(folder, options, Path(work))
        if row:
            rows.append(row)
            print(nodes_line(row), costs_line(row), sep="\n", flush=True)
        for fault in faults:
            print(f"{folder}: {fault}", flush=True)
        failed |= bool(faults)
    if options.table:
        write_page(options.table, rows, options.peers, not options.untimed)
    return failed


if __name__ == "__main__":
    raise SystemExit(main())
