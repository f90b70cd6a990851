# RUN: %python %s %t && cd %t
# RUN: %python -m gopt.onnxsim norm.onnx out.onnx 2 --dynamic-input-shape --input-shape 1,1,2,2 \
# RUN:     2>&1 | FileCheck %s
# CHECK-DAG: gopt.onnxsim: warning: dynamic_input_shape has no effect
# CHECK-DAG: BatchNormalization 1 0
"""Every argument and flag of onnxsim has its effect, or gives a warning or an error."""

import inspect
import io
import os
import warnings
from contextlib import redirect_stderr, redirect_stdout

import gopt
import numpy as np
import onnx
from gopt import onnxsim
from gopt.onnxsim import _command
from harness import parse, raises, warns
from pass_cases import CASES, names, operators

parameters = list(inspect.signature(onnxsim.simplify).parameters)
# Scripts give these by position, and onnxsim has had this order since 0.4.
POSITIONAL = """model check_n perform_optimization skip_fuse_bn overwrite_input_shapes
    test_input_shapes skipped_optimizers skip_constant_folding skip_shape_inference input_data
    dynamic_input_shape custom_lib include_subgraph unused_output tensor_size_threshold
    mutable_initializer"""
assert parameters[:16] == POSITIONAL.split()
untested = set(parameters) - {"model"}


def sizes(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


def simplify(model, passes=True, **arguments):
    untested.difference_update(arguments)
    before = model.SerializeToString() if isinstance(model, onnx.ModelProto) else None
    result, same = onnxsim.simplify(model, **arguments)
    assert same is passes and (before is None or before == model.SerializeToString())
    return result


norm = CASES["fuse_bn_into_conv"][0]
plain = parse("g (float[N, K] x) => (float[N, K] y, float[N, K] z) { y = Relu(x) z = Neg(x) }")
foldable = parse("""g (float x, float w = {2}) => (float y) <float c = {3}>
    { k = Constant<value = float {4}>() m = Neg(k) n = Neg(c) i = Identity(x) y = Sum(i, m, n, w) }""")
fixed = onnx.ModelProto.FromString(foldable.SerializeToString())
del fixed.graph.input[1]

# What is rewritten.
assert operators(simplify(norm, check_n=1)) == "Conv"
assert operators(simplify(norm, skip_fuse_bn=True)) == "Conv BatchNormalization"
assert operators(simplify(fixed, perform_optimization=False)) == "Identity Sum"
assert operators(simplify(fixed, skip_constant_folding=True)) == "Neg Neg Sum"
with warns("did you mean 'fuse_bn_into_conv'"):
    simplify(norm, skipped_optimizers=["fuse_bn_into_convs"])
result = simplify(fixed, initializers_as_constants=False, check_n=1)
assert (operators(result), names(result.graph.input)) == ("Neg Sum", ["x"])
assert names(simplify(foldable, mutable_initializer=True, check_n=1).graph.input) == ["x", "w"]
old = parse("g (float x, float w = {2}) => (float y) { n = Neg(w) y = Add(x, n) }", 3, 9)
assert operators(simplify(old, mutable_initializer=True)) == "Neg Add"
for model in foldable, old:
    result = simplify(model)
    onnx.checker.check_model(result)
    assert names(result.graph.input) == ["x"]
assert names(simplify(plain, extra_optimizers=["rename_input_output"]).graph.input) == ["input_0"]
with raises(ValueError, "no pass 'nf4'"):
    simplify(plain, extra_optimizers=["nf4"])
with warns("extra_optimizers has no effect"):
    simplify(plain, extra_optimizers=["adjust_add"], perform_optimization=False)

large = parse("""g (float[100000] x) => (float[100000] y) <float a = {0}, float b = {100000},
                 float c = {1}> { r = Range(a, b, c) y = Add(x, r) }""")
assert operators(simplify(large)) == "Add"
assert operators(simplify(large, tensor_size_threshold="0.3 mb")) == "Range Add"
with warns("1KB is the least"):
    simplify(large, tensor_size_threshold="10B")
with raises(ValueError, "must be a size"):
    simplify(large, tensor_size_threshold="large")

half = parse("""g (float16[2, 3] x, float16[3, 5] w, float16[5] b) => (float16[2, 5] y)
                { a = MatMul(x, w) y = Add(a, b) }""")
assert operators(simplify(half)) == "MatMul Add"
assert operators(simplify(half, gemm_fusion_backend="webgpu")) == "Gemm"

branching = parse("""g (float x, bool c) => (float y) { y = If(c) <
    then_branch = t () => (float a) { i = Identity(x) a = Tanh(i) },
    else_branch = e () => (float b) { b = Relu(x) }> }""")
branches = simplify(branching, include_subgraph=True, check_n=3).graph.node[0].attribute
assert [len(branch.g.node) for branch in branches] == [1, 1]

calling = parse(
    """g (float x) => (float y) { a = my.Twice(x) y = my.Unknown(a) }
    <domain: "my", opset_import: ["": 21]> Twice (p) => (q) { q = Add(p, p) }""",
)
calling.opset_import.add(domain="my", version=1)
assert (
    operators(simplify(calling, inline_functions=True, import_custom_schemas=False))
    == "Add Unknown"
)
with warns("inline_functions=False has no effect"):
    simplify(calling)
with raises(gopt.CompileError, "check_n cannot run"):
    simplify(calling, inline_functions=True, check_n=1)

for wanted, opset in (13, 13), ("latest", onnx.defs.onnx_opset_version()):
    assert simplify(plain, target_opset_version=wanted).opset_import[0].version == opset

# Inputs and outputs.
result = simplify(plain, overwrite_input_shapes={"x": [2, 3]}, unused_output=["z"])
assert (operators(result), [sizes(port) for port in result.graph.output]) == ("Relu", [[2, 3]])
result = simplify(result, overwrite_input_shapes={None: [5, -1]}, check_n=1)
assert sizes(result.graph.input[0]) == sizes(result.graph.output[0]) == [5, 3]
shared = parse("g (float[N] a, float[N] b) => (float[N] y, float[N] z) { y = Neg(a) z = Neg(b) }")
result = simplify(shared, overwrite_input_shapes={"a": [2]})
assert [sizes(port) for port in result.graph.output] == [[2], ["N"]]
with warns("deprecated"):
    assert sizes(simplify(plain, input_shapes={"x": [-1, 3]}).graph.output[0]) == ["N", 3]
for arguments, text in [
    ({"overwrite_input_shapes": {"w": [1]}}, "has 'w'"),
    ({"overwrite_input_shapes": {"x": [1]}}, "has 2 axes"),
    ({"test_input_shapes": {"w": [1]}}, "has 'w'"),
    ({"unused_output": ["x"]}, "has 'x'"),
    ({"check_n": 1}, "needs the shape of input 'x'"),
    ({"check_n": -1}, "0 or more"),
    ({"input_fill": "twos"}, "has 'twos'"),
    ({"gemm_fusion_backend": "tpu"}, "has 'tpu'"),
    ({"function_rewrite_rules": [(onnx.FunctionProto(),) * 2]}, "-rules"),
]:
    with raises(ValueError, text):
        simplify(plain, **arguments)
assert sizes(simplify(plain, check_n=1, test_input_shapes={"x": [2, 3]}).graph.input[0]) == [
    "N",
    "K",
]


# The check, of a rewrite that is right only for 0.
def spoil(model):
    if operators(model) != "Sin":
        return False
    model.graph.node[0].op_type = "Tan"


sine = parse("g (float[N, 4] x) => (float[N, 4] y) { y = Sin(x) }")
for arguments, passes in [
    ({}, False),
    ({"check_atol": 1.0}, True),
    ({"check_rtol": 1.0}, True),
    ({"input_fill": "zeros"}, True),
    ({"input_fill": "arange"}, False),
    ({"input_data": {"x": np.zeros((3, 4), "f")}}, True),
]:
    with warns(*[] if passes else ["the check fails: output 'y' differs in"]):
        result = simplify(sine, passes, check_n=2, custom_rewriter=spoil, **arguments)
    assert operators(result) == "Tan"
assert operators(simplify(sine, custom_rewriter=lambda _: fixed)) == "Sum"
noise = "g (float[9] x) => (float[9] y) { i = Identity(x) y = RandomUniformLike(i) }"
assert not simplify(parse(noise), check_n=2).graph.node[0].attribute

# A weight of many pages, in a model that no file holds, is read more than once.
heavy = simplify(large)
assert simplify(heavy, check_n=1) == heavy

# Files. The second time, the data must not be appended.
onnx.save(large, "large.onnx")
for _ in range(2):
    result = simplify("large.onnx", output_path="out.onnx", external_data_threshold="1KB")
    assert os.path.getsize("out.onnx.data") == len(result.graph.initializer[0].raw_data) == 400000
assert operators(simplify("out.onnx", output_path="out.onnx")) == "Add"
assert os.path.getsize("out.onnx") > 400000

# The working folder has a file of the data's name, and a model replaces its own files.
os.mkdir("blobs")
for source in "out.onnx", "blobs/out.onnx":
    simplify(source, output_path="blobs/out.onnx", external_data_threshold="1KB")
    assert sorted(os.listdir("blobs")) == ["out.onnx", "out.onnx.data"]

# Links as in Hugging Face's cache. One to data in another folder is refused, as onnx does.
os.mkdir("snapshot")
os.rename("blobs/out.onnx.data", "blobs/1234")
os.symlink("../blobs/out.onnx", "snapshot/model.onnx")
os.symlink("../blobs/1234", "snapshot/out.onnx.data")
assert simplify("snapshot/model.onnx") == heavy
os.remove("snapshot/out.onnx.data")
os.symlink("../out.onnx.data", "snapshot/out.onnx.data")
with raises(onnx.checker.ValidationError, "out.onnx.data"):
    simplify("snapshot/model.onnx")

# What gopt cannot honour.
simplify(plain, providers=[("CPUExecutionProvider", {})], certify=False)
for name, value in {
    "skip_shape_inference": True,
    "dynamic_input_shape": True,
    "custom_lib": "ops.so",
    "providers": ["CUDAExecutionProvider"],
    "profile": "",
    "ort_profile": "",
    "merge_ort_profile": True,
    "certify": True,
    "check_hazards": True,
    "check_gradients": True,
    "gradient_precision": "fp16",
    "range_opt": True,
}.items():
    with warns(f"{name} has no effect"):
        simplify(plain, **{name: value})
assert not untested, untested

# Each flag becomes an argument, or a warning or an error that names it.
onnx.save(norm, "norm.onnx")
np.save("x.npy", np.float32(7))
untested = {flag for action in _command._parser()._actions for flag in action.option_strings}
warnings.simplefilter("always")


def command(words, status=None):
    untested.difference_update(words.split())
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        try:
            onnxsim.main(words.split())
            assert status is None
        except SystemExit as stop:
            assert str(status) in str(stop.code), stop
    return printed.getvalue()


assert "BatchNormalization" in command("norm.onnx out.onnx --skip-fuse-bn")
assert operators(onnx.load("out.onnx")) == "Conv BatchNormalization"
command("x.npy out.onnx", "x.npy is not an ONNX model")
command("absent.onnx out.onnx", "No such file")
assert len(command("--list-default-optimizers", 0).split()) == len(CASES)
assert "adjust_add" in command("--list-other-optimizers", 0)
assert gopt.__version__ in command("-v --version", 0) and "check_n" in command("-h --help", 0)

calls = []
_command.simplify = lambda *given, **named: calls.append(named) or (norm, not named["check_n"])
command("norm.onnx out.onnx 3", "has failed the check")
for words, arguments in {
    "--overwrite-input-shape a:0:1,2 b:3": {"overwrite_input_shapes": {"a:0": [1, 2], "b": [3]}},
    "--input-shape 1,2": {"overwrite_input_shapes": {None: [1, 2]}},
    "--test-input-shape x:4": {"test_input_shapes": {"x": [4]}},
    "--unused-output a b": {"unused_output": ["a", "b"]},
    "--skip-optimization": {"skipped_optimizers": [], "perform_optimization": False},
    "--skip-optimizer nop": {"skipped_optimizers": ["nop"]},
    "--enable-optimization nop": {"extra_optimizers": ["nop"]},
    "--no-large-tensor": {"tensor_size_threshold": "1KB"},
    "--no-large-tensor 2MB": {"tensor_size_threshold": "2MB"},
    "--initializers-as-non-constants": {"initializers_as_constants": False},
    "--target-opset 13": {"target_opset_version": 13},
    "--save-as-external-data": {"external_data_threshold": "0B"},
    "--external-data-threshold 1GB": {"external_data_threshold": "1GB"},
    "--input-data-path x:x.npy": {"input_data": {"x": 7}},
    "--input-fill ones": {"input_fill": "ones"},
    "--check-rtol 1 --check-atol 2": {"check_rtol": 1, "check_atol": 2},
    "--skip-schema-import": {"import_custom_schemas": False},
    "--custom-lib ops.so": {"custom_lib": "ops.so"},
    "--no-certify": {"certify": False},
    "--providers A B": {"providers": ["A", "B"]},
    "--cuda": {"providers": ["CUDAExecutionProvider"]},
    "--profile --ort-profile p": {"profile": "", "ort_profile": "p"},
}.items():
    command(f"norm.onnx out.onnx {words}")
    assert calls[-1] == {"check_n": 0, "output_path": "out.onnx", **arguments}, calls[-1]
for flag in sorted(untested):
    name = flag.removeprefix("--").replace("-", "_")
    if name in parameters:
        command(f"norm.onnx out.onnx {flag}")
        assert calls[-1][name] is True
    elif flag[2:] in _command._PASSED_OVER:
        assert f"warning: {flag} has no effect" in command(f"norm.onnx out.onnx {flag}")
    else:
        assert f"error: {flag} is not supported" in command(f"norm.onnx out.onnx {flag}", 2)
