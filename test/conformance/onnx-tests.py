# DEFINE: %{run} = env PYTHONPATH=%S/Inputs:%{root}/test/Inputs %{emulator} %python %s %S/Inputs/exceptions.txt
# RUN: %{run} --every %if sanitize %{ 8 %} %else %{ 1 %} --gpu-every %if sanitize %{ 80 %} %else %{ 10 %}
"""All the backend tests in the onnx package. Each must pass, unless exceptions.txt says how it fails;
and then it must fail in just that way, so that the list stays true. A sample is also converted to
other opsets."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

import onnx
from backend_tests import all_cases
from conformance import attempt, failures
from conversions import conversions_pass
from exported import export_failures

GPU_FLAGS = ["-target=sm_80", "-precision=f32"]


def read_exceptions(path):
    """Pairs of regular expressions: for the name of a case, and for what goes wrong."""
    pairs, problem = [], None
    for line in path.read_text().splitlines():
        if line.startswith(" "):
            pairs += [(name, problem) for name in line.split()]
        elif line and not line.startswith("#"):
            problem = line
    return pairs


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("exceptions", type=Path)
parser.add_argument("--every", type=int, default=1, help="take only every so many cases")
parser.add_argument("--gpu-every", type=int, default=1, help="likewise for the emulated GPU")
parser.add_argument("--export-all", action="store_true", help="also simplify every case")
options = parser.parse_args()

exceptions = read_exceptions(options.exceptions)
cases = all_cases()
expected = {
    case.name: problem
    for name, problem in exceptions
    for case in cases
    if re.fullmatch(name, case.name)
}
usual = [case for case in cases if case.name not in expected]
surprises = failures(usual[:: options.every], ["-O3"])
for name, problem in failures(usual[:: options.gpu_every], GPU_FLAGS).items():
    surprises[f"{name}, on the GPU"] = problem
kinds = Counter()
for case in [case for case in cases if case.name in expected][:: options.every]:
    problem = attempt([case], ["-O3"]) or "passes"
    kinds[problem.partition(":")[0]] += 1
    if not re.match(expected[case.name], problem, re.DOTALL):
        surprises[case.name] = f"{problem}, but is listed as {expected[case.name]}"
# What no engine takes must still pass through to an ONNX file.
refused = [case for case in cases if expected.get(case.name, "").startswith("refused")]
exported = cases if options.export_all else refused[:: 2 * options.every]
for name, problem in export_failures(exported).items():
    surprises[f"{name}, as an ONNX file"] = problem

for name, problem in surprises.items():
    print(f"{name}: {problem}")
print(f"onnx {onnx.__version__} has {len(cases)} cases, and {len(usual)} must pass; {dict(kinds)}")
converts = conversions_pass(cases, [f"--every={53 * options.every}"])
sys.exit(bool(surprises) or not converts or len(usual) < 1000)
