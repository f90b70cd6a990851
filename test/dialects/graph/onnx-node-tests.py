# RUN: env PYTHONPATH=%S/Inputs:%{root}/test/conformance/Inputs:%{root}/test/Inputs \
# RUN:   %python %s %{root}/dialects/graph/operators %t
"""Checks the definitions against the answers in ONNX's own tests of single nodes, by folding.
conformance/onnx-tests.py runs the same tests as engines."""

import importlib
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from conformance import Case, batches, joined
from folding import assert_same, fold, with_constants
from onnx.backend.test.case import node as node_cases

folder, stem = sys.argv[1:]
TABLE = "".join(path.read_text() for path in Path(folder).glob("*.ops"))
OPERATORS = set(re.findall(r"^op (\w+)\([^;]*\bsince\b", TABLE, re.MULTILINE))
OPERATORS = {name.removeprefix("Onnx") for name in OPERATORS}
# These are rewritten and not folded; numerics/control.py and numerics/sequences.py check them.
OPERATORS = {
    name
    for name in OPERATORS
    if not re.search("^(If|Loop|Scan)$|(To|From)Sequence|^Sequence|^Optional", name)
}
# draws.py checks the random ones, and numerics/updates.py one that ONNX has no case for.
OPERATORS = {name for name in OPERATORS if not re.search("Random|Bernoulli|Multinomial", name)}
OPERATORS.remove("MaxRoiPool")
# These become loops, which are not folded.
OPERATORS -= {"RNN", "GRU", "LSTM"}
# Only the runtime decodes images; runtime/images.py checks that.
OPERATORS.remove("ImageDecoder")
TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
# This case counts as padding what a last window has beyond the padding. PyTorch and ONNX Runtime do
# not, and gopt follows them; random-geometry.py checks that.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def cases():
    """Importing one of ONNX's modules makes its cases; all of them together would take long."""
    wanted = {name.lower() for name in OPERATORS} | {"batchnorm", "rangeop"}
    wanted |= {"greaterequal", "lessequal"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for path in sorted(Path(node_cases.__file__).parent.glob("*.py")):
            if path.stem.replace("_", "") in wanted:
                importlib.import_module(f"{node_cases.__name__}.{path.stem}")
    return node_cases._NodeTestCases


def is_supported(graph):
    node = graph.node[0]
    if len(graph.node) > 1 or node.op_type not in OPERATORS:
        return False
    if node.op_type == "Dropout" and len(node.input) > 2:  # training, which is random
        return False
    return all(port.type.tensor_type.elem_type in TYPES for port in [*graph.input, *graph.output])


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


np.random.seed(0)
constant_cases = []
for case in cases():
    if case.name != DISPUTED and is_supported(case.model.graph):
        for data_set in case.data_sets:
            inputs, outputs = ([as_array(value) for value in values] for values in data_set)
            model = with_constants(case.model, inputs)
            constant_cases.append(Case(case.name, model, [([], outputs)]))

folded = set()
for batch in batches(constant_cases):
    results = iter(fold(joined(batch), stem))
    for case in batch:
        [(_, outputs)] = case.runs
        found = [next(results) for _ in outputs]
        # gopt leaves a result that is much larger than its operands.
        if all(array is not None for array in found):
            assert_same(case.name, found, outputs)
            folded.add(case.model.graph.node[0].op_type)

unchecked = {name for name in OPERATORS - folded if onnx.defs.has(name)}
assert not unchecked, unchecked
