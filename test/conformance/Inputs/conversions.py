"""Converts ONNX's backend tests to other opsets. Each is either refused with a reason, or comes out
valid and, where ONNX Runtime runs it, with the stored answers."""

import argparse
import copy
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime
from backend_tests import all_cases
from conformance import difference, fed_inputs

REFUSAL = re.compile(r"error: \w+( cannot be written in opset \d+:|: -avoid-ops names it).*")
# What ONNX Runtime says when it lacks a kernel, an element type or a version.
LACKS = re.compile(r"NOT_IMPLEMENTED|under development|Unsupported model IR|not supported")


def run(model, case):
    """What is wrong with the answers, or None."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [port.name for port in fed_inputs(model)]
    inputs, outputs = case.runs[0]
    return difference(case, session.run(None, dict(zip(names, inputs, strict=True))), outputs)


def bind_operands(case):
    """Old opsets have as attributes what the tests feed as inputs."""
    inputs, outputs = case.runs[0]
    for port, array in list(zip(fed_inputs(case.model), inputs, strict=True))[1:]:
        case.model.graph.initializer.append(onnx.numpy_helper.from_array(array, port.name))
        case.model.graph.input.remove(port)
    case.runs = [(inputs[:1], outputs)]


def problem_of(check, *arguments):
    try:
        return check(*arguments)
    except Exception as error:  # onnx and onnxruntime raise unrelated classes
        return str(error)[:300]


def validate(model):
    return onnx.checker.check_model(model, full_check=True)


def convert(case, opset, work, has_oracle, options):
    """The outcome, and the details."""
    command = ["gopt", work / "in.onnx", "-o", work / "out.onnx", *options.flag]
    command += [f"-opset={opset}"] if opset else []
    avoided = case.model.graph.node[-1].op_type
    if options.avoid and onnx.defs.has(avoided):
        command.append(f"-avoid-ops={avoided}")
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if (
        done.returncode == 1
        and (opset or options.avoid)
        and (refusal := REFUSAL.search(done.stderr))
    ):
        return "refused", refusal[0]
    if done.returncode:
        return "WRONG", f"status {done.returncode}: {done.stderr}"
    model = onnx.load(work / "out.onnx")
    if opset and any(o.version != opset for o in model.opset_import if not o.domain):
        return "WRONG", f"it imports {model.opset_import}"
    if problem := problem_of(validate, model):
        return "WRONG", problem
    problem = problem_of(run, model, case) if case.runs else "NOT_IMPLEMENTED"
    if not problem:
        return "right", ""
    # Before opset 12, ONNX Runtime fills Dropout's mask with zeros.
    has_oracle = has_oracle and not ("mask" in case.name and "dropout" in case.name and opset < 12)
    if not has_oracle:
        return "valid", ""
    return ("valid" if LACKS.search(problem) else "WRONG"), problem


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--every", type=int, default=1, help="take only every so many cases")
parser.add_argument("--only", default="", help="a regular expression for the cases' names")
parser.add_argument("--opsets", default="0,7,9,11,13,17,20,23", help="0 is the model's own")
parser.add_argument("--feed-all", action="store_true", help="make no input a constant")
parser.add_argument("--avoid", action="store_true", help="also avoid the last node's operator")
parser.add_argument("--flag", action="append", default=[], help="for gopt")
parser.add_argument("--verbose", action="store_true", help="say why cases were refused or not run")


def conversions_pass(cases, arguments):
    """Prints what goes wrong, and the count of each outcome."""
    options, outcomes = parser.parse_args(arguments), Counter()
    onnxruntime.set_default_logger_severity(4)
    chosen = [case for case in cases if re.search(options.only, case.name)][:: options.every]
    with tempfile.TemporaryDirectory() as folder:
        for case in map(copy.deepcopy, chosen):
            if case.runs and case.model.ir_version >= 4 and not options.feed_all:
                bind_operands(case)
            if problem_of(validate, case.model):
                continue
            onnx.save(case.model, Path(folder, "in.onnx"))
            has_oracle = case.runs and not problem_of(run, case.model, case)
            for opset in map(int, options.opsets.split(",")):
                outcome, details = convert(case, opset, Path(folder), has_oracle, options)
                outcomes[outcome] += 1
                if outcome == "WRONG" or (options.verbose and details):
                    print(f"{outcome} {case.name} in opset {opset}: {details!r}", flush=True)
    print(f"conversions: {dict(outcomes)}")
    return not outcomes["WRONG"] and outcomes["right"] > outcomes["refused"]


if __name__ == "__main__":
    sys.exit(not conversions_pass(all_cases(), sys.argv[1:]))
