# REQUIRES: python-package
# RUN: %python %s %{root}/docs/conformance.md --every %if backend-score %{ 1 %} %else %{ 61 %}
"""ONNX's own runner, on gopt.backend. The page's table says which tests fail and how, and a whole
run must also give its counts. The real models are left out, since the runner may download them."""

import argparse
import fnmatch
import re
import sys
import unittest
import warnings
from collections import Counter
from pathlib import Path

import gopt.backend
import numpy as np
import onnx.backend.test

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("page", type=Path)
parser.add_argument("--every", type=int, default=1, help="take only every so many tests")
parser.add_argument("--only", default="", help="take only the tests that match this expression")
parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
options = parser.parse_args()

warnings.simplefilter("ignore")
np.random.seed(0)
groups = onnx.backend.test.BackendTest(gopt.backend).test_cases
del groups["OnnxBackendRealModelTest"]
suffix = f"_{options.device}"
tests = {
    name.removeprefix("test_").removesuffix(suffix): group(name)
    for group in groups.values()
    for name in unittest.defaultTestLoader.getTestCaseNames(group)
    if name.endswith(suffix)
}
chosen = [name for name in sorted(tests) if re.search(options.only, name)][:: options.every]


def outcome(test):
    """The runner skips a model that is not compatible, which counts as a refusal here."""
    try:
        test.debug()
    except (unittest.SkipTest, gopt.CompileError) as error:
        return "Refused", error
    except AssertionError as error:
        return "Differs", error
    except Exception as error:
        return "Raises", error
    return "Passes", ""


page = options.page.read_text().partition("## ONNX's own runner")[2].partition("\n## ")[0]
score = re.search(r"([\d,]+) of the ([\d,]+) tests", page).groups()
passing, total = (int(number.replace(",", "")) for number in score)
rows = re.findall(r"^\| (\d+) \| (\w+) \| (.*?) \|", page, re.M)
listed = {
    name: row
    for row in rows
    for pattern in re.findall(r"`(.*?)`", row[2])
    for name in fnmatch.filter(tests, pattern)
}

problems, failed = [], Counter()
for name in chosen:
    found, error = outcome(tests[name])
    stated = listed[name][1] if name in listed else "Passes"
    if stated == "Random" and found in ("Passes", "Differs"):
        found = stated  # a match is luck, and does not count
    if found != "Passes":
        failed[listed.get(name)] += 1
        if found != stated:
            problems.append(f"{name}: {found}, but the page has {stated}: {error}")
passed = len(chosen) - failed.total()
if len(chosen) == len(tests):
    problems += [f"{failed[row]} tests fail of {row}" for row in rows if failed[row] != int(row[0])]
    if (passed, len(tests)) != (passing, total):
        problems.append(f"the page says that {passing} of {total} pass")
print(*problems, f"onnx {onnx.__version__}: {passed} of {len(chosen)} tests pass", sep="\n")
sys.exit(bool(problems) or not passed)
