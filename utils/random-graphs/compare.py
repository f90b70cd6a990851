"""Compares gopt with ONNX Runtime on random graphs. A seed always gives the same graph."""

import argparse
import importlib
import itertools
import multiprocessing
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path

from draft import GROUP, Draft, Sample, grow, join
from oracle import Rejected, all_nodes, run_whole
from reducer import as_text, reduce, save
from verdicts import Product, Simplifier, Verdict, judge

HERE = Path(__file__).resolve().parent
KINDS = {
    "equal": "equal to ONNX Runtime",
    "rounding": "within what rounding explains",
    "disputed": "equal to ONNX's reference, where ONNX Runtime is not",
    "lost": "not compared, since the oracle's process died",
    "wrong": "wrong",
    "unsettled": "changed by simplifying them again",
    "refused": "refused",
    "crashed": "crashed",
}

for path in sorted(HERE.glob("recipes_*.py")):
    importlib.import_module(path.stem)


@dataclass
class Outcome:
    seed: int
    verdict: Verdict
    operators: list[str] = field(default_factory=list)
    text: str = ""


def generate(seed: int) -> Sample:
    """The first of the seed's graphs that ONNX Runtime runs."""
    for attempt in itertools.count():
        g = Draft(seed, attempt)
        grow(g, g.between(2, 8))
        try:
            sample = g.finish()
            run_whole(sample.model, sample.feeds)
        except Rejected:
            continue
        break
    return sample


def examine(seeds: Sequence[int], options: argparse.Namespace) -> list[Outcome]:
    kind = Simplifier if options.simplify else Product
    product = kind(shlex.split(options.gopt), shlex.split(options.runner))
    samples = [generate(seed) for seed in seeds]
    verdicts = judge(samples, product)
    failures = [(k, verdict) for k, verdict in enumerate(verdicts) if verdict.failed]
    if failures and len(samples) > 1:
        verdicts = [judge([sample], product)[0] for sample in samples]
        if not any(verdict.failed for verdict in verdicts):  # it takes several of them
            k, verdicts[k] = failures[0]
            samples[k] = join(samples)
    results = []
    for seed, sample, verdict in zip(seeds, samples, verdicts, strict=True):
        operators, text = [node.op_type for node in all_nodes(sample.model.graph)], ""
        if verdict.kind in options.reduce:
            sample, verdict = reduce(sample, verdict, product)
            text = as_text(sample)
        if options.keep and (verdict.failed or text):
            save(sample, options.keep / str(seed))
        results.append(Outcome(seed, verdict, operators, text))
    return results


def work(groups: Sequence[list[int]], options: argparse.Namespace, pipe: Connection) -> None:
    for seeds in groups:
        pipe.send(examine(seeds, options))


def outcomes(seeds: range, options: argparse.Namespace) -> Iterator[Outcome]:
    """ONNX Runtime crashes on a few graphs, so a worker that dies by a signal is replaced."""
    workers: dict[Connection, tuple[multiprocessing.Process, list[list[int]]]] = {}

    def start(groups: list[list[int]]) -> None:
        if groups:
            ours, theirs = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=work, args=(groups, options, theirs))
            process.daemon = True
            process.start()
            theirs.close()
            workers[ours] = process, groups

    groups = [list(group) for _, group in itertools.groupby(seeds, lambda seed: seed // GROUP)]
    for job in range(options.jobs):
        start(groups[job :: options.jobs])
    while workers:
        ready = wait(list(workers))
        for pipe in [pipe for pipe in workers if pipe in ready]:
            process, (group, *left) = workers.pop(pipe)
            try:
                yield from pipe.recv()
            except EOFError:
                process.join()
                signal = -(process.exitcode or 0)
                if signal <= 0:
                    sys.exit(f"the generator failed on one of the seeds {group}")
                if len(group) == 1:
                    yield Outcome(group[0], Verdict("lost", f"signal {signal}"))
                start(left if len(group) == 1 else [[seed] for seed in group] + left)
            else:
                if left:
                    workers[pipe] = process, left


def parse_options() -> argparse.Namespace:
    tools = shlex.quote(str(HERE.parents[1] / "build/bin"))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the first seed")
    add("--count", type=int, default=100, help="the number of graphs")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="the number of processes")
    add("--gopt", default=f"{tools}/gopt -O3", help="the compiler, with flags")
    add("--runner", default=f"{tools}/gopt-run -threads=2", help="the runner, with flags")
    add("--simplify", action="store_true", help="write ONNX files, for ONNX Runtime to run")
    add("--keep", type=Path, metavar="FOLDER", help="save each failing graph and its data there")
    add("--operators", action="store_true", help="print how often each operator was used")
    add(
        "--reduce",
        nargs="*",
        choices=list(KINDS),
        default=["wrong", "unsettled", "refused", "crashed"],
        help="the verdicts whose graphs are cut down and printed",
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    kinds: Counter[str] = Counter()
    operators: Counter[str] = Counter()
    failures = 0
    for outcome in outcomes(range(options.seed, options.seed + options.count), options):
        verdict = outcome.verdict
        kinds[verdict.kind] += 1
        operators.update(outcome.operators)
        failures += verdict.failed
        if verdict.detail or outcome.text:
            print(f"seed {outcome.seed}: {verdict.kind}: {verdict.detail}", flush=True)
        if outcome.text:
            print(outcome.text, flush=True)
    if options.operators:
        print(", ".join(f"{name} {count}" for name, count in sorted(operators.items())))
    print(f"{kinds.total()} graphs, {operators.total()} nodes, {len(operators)} operators")
    for kind, meaning in KINDS.items():
        print(f"{kinds[kind]:7} {meaning}")
    return 1 if failures or kinds["lost"] * 100 > kinds.total() else 0


if __name__ == "__main__":
    sys.exit(main())
