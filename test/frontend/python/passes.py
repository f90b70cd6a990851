# RUN: %python %s %t %{root}/docs/simplifiers.md
"""Each pass of onnxoptimizer and onnxsim runs when it is named, and not when it is skipped, or else
there is a warning or an error."""

import io
import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from gopt import backend, onnxoptimizer, onnxsim
from gopt._passes import PASSES
from gopt.onnxoptimizer import optimize
from harness import parse, raises, scaling, warns
from pass_cases import CASES, names, operators

DEFAULTS = onnxoptimizer.get_fuse_and_elimination_passes()


def contents(model):
    return operators(model), len(model.graph.initializer)


assert CASES.keys() == PASSES.keys()
for name, (model, left) in CASES.items():
    print(name)
    result = optimize(model, [name])
    onnx.checker.check_model(result, full_check=True)
    assert operators(result) == left, operators(result)
    if name == "nop":
        assert result == model and result is not model
        continue
    assert contents(result) != contents(model)
    # Unlike optimize, this folds the Concat of fuse_qkv's weights.
    assert operators(onnxsim.simplify(model)[0]) in (left, left.removeprefix("Concat "))
    other = "rewrite_where" if name != "rewrite_where" else "eliminate_identity"
    if PASSES[name].rewrites and name != "eliminate_duplicate_initializer":
        assert operators(optimize(model, [other])) == operators(model)
        assert contents(onnxsim.simplify(model, skipped_optimizers=[name])[0]) == contents(model)
    else:
        with warns("has also removed"):
            optimize(model, [other])
        with warns(f"'{name}' is not skipped"):
            onnxsim.simplify(model, skipped_optimizers=[name])

# The page's table is the package's.
page = Path(sys.argv[2]).read_text().partition("## onnxoptimizer and onnxsim")[2]
documented = {}
for row in re.search(r"^\|---.*\n((?:\|.*\n)+)", page, re.M)[1].splitlines():
    theirs, ours = (re.findall(r"`(.*?)`", cell) for cell in row.split("|")[1:3])
    documented |= dict.fromkeys(theirs, ours)
assert documented == {name: each.rewrites.split() for name, each in PASSES.items()}

# A rule that serves two passes is owned up to.
with warns(r"removed Flatten \(1\)$"):
    optimize(CASES["eliminate_nop_flatten"][0], ["eliminate_nop_reshape"])

# Only a pass that is named uses an `approx` rule.
model = parse("g (float[3] x) => (int64[1] y) { a = Exp(x) y = ArgMax(a) }")
assert operators(optimize(model, ["eliminate_nop_monotone_argmax"])) == "ArgMax"
assert operators(onnxsim.simplify(model)[0]) == "Exp ArgMax"

# The default passes fold no constants, and keep the inputs that have initializers and are used.
model = parse("""g (float x, float w = {2}, float unused = {3}) => (float y) <float c = {4}>
                 { n = Neg(c) i = Identity(x) a = Mul(i, w) y = Add(a, n) }""")
result = optimize(model)
assert (operators(result), names(result.graph.input)) == ("Neg Mul Add", ["x", "w"])
assert result == optimize(model, DEFAULTS, True) and optimize(model, []) == model
with raises(ValueError, "takes a ModelProto"):
    optimize("model.onnx")
with raises(TypeError, "must be a list"):
    optimize(model, "eliminate_identity")
with raises(ValueError, "did you mean 'eliminate_identity'"):
    optimize(model, ["eliminate_identty"])

# The passes that do not run by default.
model = parse("""g (int64[2] x, bool c) => (int64[2] y) <int64 input_0 = {3}> {
    a = Sub(input_0, x)
    b = Add(input_0, a)
    y = If(c) <then_branch = t () => (int64[2] p) { p = Mul(x, b) },
               else_branch = e () => (int64[2] q) { q = Neg(x) }> }""")
untested = set(onnxoptimizer.get_available_passes()) - set(DEFAULTS)


def edited(name, dtype=np.int64):
    untested.discard(name)
    result = optimize(model, [name])
    onnx.checker.check_model(result, full_check=True)
    assert backend.run_model(result, [np.array([1, 2], dtype), True])[0].tolist() == [5, 8]
    return result.graph


assert [node.input for node in edited("adjust_add").node[:2]] == [
    ["input_0", "x"],
    ["a", "input_0"],
]
assert len(set(names(edited("set_unique_name_for_nodes").node)) - {""}) == 3
assert edited("rewrite_input_dtype", np.int32).node[0].op_type == "Cast"
os.environ["OPTIMIZER_RENAME_OUTPUT_PATTERN"] = "out%d"
graph = edited("rename_input_output")
assert names([*graph.input, *graph.output]) == ["input_0", "input_1", "out0"]
for name in "replace_einsum_with_matmul", "lift_lexical_references", "adjust_slice_and_matmul":
    untested.remove(name)
    with warns(f"'{name}' is not run"):
        assert optimize(model, [name]) == model
for name in "split_init", "split_predict":
    untested.remove(name)
    with raises(ValueError, f"lacks '{name}'"):
        optimize(model, [name])
assert not untested and len(onnxoptimizer.get_available_passes()) == 48

# Weights that are not loaded come from the working folder.
onnx.save(scaling(), "external.onnx", save_as_external_data=True)
unloaded = onnx.load("external.onnx", load_external_data=False)
[weight] = onnxoptimizer.optimize(unloaded, ["eliminate_identity"]).graph.initializer
assert weight.raw_data == scaling().graph.initializer[0].raw_data
assert not unloaded.graph.initializer[0].raw_data

# The command line.
source, target = "in.onnx", "out.onnx"
onnx.save(CASES["eliminate_nop_cast"][0], source)
for flags, left in [([], "Tanh"), (["--fixed_point", "-p", "eliminate_identity"], "Cast Tanh")]:
    onnxoptimizer.main([source, target, *flags])
    assert operators(onnx.load(target)) == left
with redirect_stdout(io.StringIO()) as printed:
    onnxoptimizer.main(["--print_fuse_elimination_passes"])
    onnxoptimizer.main(["--print_all_passes"])
assert printed.getvalue().split() == DEFAULTS + onnxoptimizer.get_available_passes()
with raises(SystemExit, "error: gopt has no pass 'fuse'"):
    onnxoptimizer.main([source, target, "--passes", "fuse"])
