# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""The limits of docs/limits.md. Most of these inputs are small, and ask for a huge amount of work.
onnx/broken.py and onnx/functions.py have the limits on decoding, rank and subgraphs."""

import resource
import subprocess
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper, parser
from onnx_cases import field_prefix, parse

NEGATION = "func @main(%x: f32[2]) { %y = graph.Neg(%x) return %y }"
MOST_SECONDS = 30  # of CPU time, under the sanitizers too; without its limit, no case would end


def gopt(*words, status, says):
    done = subprocess.run(
        ["gopt", *words],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS)),
    )
    assert done.returncode == status and says in done.stderr, (says, done)
    return done.stdout


def model(proto, says, *words, status=1):
    Path("m.onnx").write_bytes(proto.SerializeToString())
    return gopt("m.onnx", *(words or ["-emit=graph"]), status=status, says=says)


def text(source, says, *words, status=1):
    Path("m.gir").write_text(source)
    return gopt("m.gir", *(words or ["-emit=graph"]), status=status, says=says)


def rules(source, says, status=1, graph=NEGATION):
    Path("r.rules").write_text(source)
    flags = "-rules=r.rules", "-passes=canonicalize,fold-constants", "-Rpass-missed=fold-constants"
    return text(graph, says, *flags, status=status)


def rule(pattern="-x", replacement="x", more=""):
    return f"rule r rounding {{ match {pattern}; {more} => {replacement}; check x: f32[2]; }}"


def chain(first, link, length):
    """`link` makes number {n} from number {m}, the one before."""
    return first + "".join(link.format(m=m, n=m + 1) for m in range(length))


def calls(leaf, link, depth):
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    first, link = (
        f"{header} F0 (p) => (r) {{ {leaf} }}",
        f"{header} F{{n}} (p) => (r) {{{{ {link} }}}}",
    )
    return parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17, "local": 1]>'
        f"g (float[2] x) => (float[2] y) {{ y = local.F{depth}(x) }}" + chain(first, link, depth)
    )


def large_models():
    for number in 6, 1000:  # the doc string, and a field that ONNX lacks
        with open("huge.onnx", "wb") as file:
            file.truncate(file.write(b"\x08\x08" + field_prefix(number, 2**31)) + 2**31)
        gopt("huge.onnx", status=1, says="the model has over 2 GB besides raw data")
    Path("huge.onnx").unlink()


def functions():
    once, twice = "r = local.F{m}(p)", "t = local.F{m}(p) r = local.F{m}(t)"
    model(calls("r = Neg(p)", once, 99), "", status=0)
    model(calls("r = Neg(p)", once, 100), "calls of functions are nested over 100 deep")
    model(calls("r = Neg(p)", twice, 60), "functions expand to over 1048576 nodes")
    numbers = f"c = Constant<value_floats = {[1.0] * 20000}>() r = Neg(p)"
    model(calls(numbers, twice, 17), "functions expand to over 256 MB")
    named = calls(f"{'t' * 50000} = Neg(p) r = Sum({', '.join(['t' * 50000] * 20)})", twice, 17)
    model(named, "functions expand to over 256 MB")


def tensors():
    sparse = parse("(float[1] x) => (float[N] y) { y = Add(x, w) }")
    parts = numpy_helper.from_array(np.ones(1, "f4"), "w"), numpy_helper.from_array(np.array([3]))
    sparse.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2**26 + 1025]))
    model(sparse, "may have 67108864 elements and 1024 for each value")
    text(
        "func @main(%x: f32[2], %s: i64[65537]) { %y = graph.Split(%x, %s) return %y }",
        "has over 65536 sizes",
    )


def loops(depth):
    body = "yield %k0"
    for n in range(1, depth + 1):
        end = "return %c" if n == depth else f"yield %k{n}"
        body = f"graph.Loop(_, %c) [](%i{n - 1}: ?, %k{n - 1}: ?) {{ {body} }} {end}"
    return f"func @main(%c: bool[]) {{ {body} }}"


def texts():
    with open("huge.gir", "w") as file:
        file.truncate(2**30 + 1)
    gopt("huge.gir", status=1, says="the text is larger than 1 GB")
    gopt("m.gir", "-tactics=huge.gir", status=1, says="the text is larger than 1 GB")
    gopt("m.gir", "-rules=huge.gir", status=1, says="the text is larger than 1 GB")
    Path("huge.gir").unlink()
    text(loops(12), "", status=0)
    text(loops(13), "loops may be nested at most 12 deep")
    text(NEGATION.replace("[2]", f"[{'(' * 500}2{')' * 500}]"), "nested over 500 deep")
    for size in (
        " * ".join(f"(a{n} + b{n})" for n in range(30)),
        " * ".join(f"a{n}" for n in range(17)),
        "min("
        + " + ".join(" * ".join(f"a{n}_{k}" for k in range(16)) for n in range(250))
        + ", b)",
    ):
        text(
            NEGATION.replace("[2]", f"[{size}]"),
            "over 256 terms, 16 factors in a term or 4000 parts",
        )


def folds():
    def sum_of_ones(size):
        return parse(
            f"() => (float y) {{ s = Constant<value_ints = [{size}, {size}]>()"
            "c = ConstantOfShape<value = float[1] {1}>(s) y = ReduceSum<keepdims = 0>(c) }"
        )

    flags = "-emit=graph", "-Rpass-missed=fold-constants"
    assert "ReduceSum" not in model(sum_of_ones(1000), "", *flags, status=0)
    steps = "not folded: that takes over 8388640 steps"
    assert "ReduceSum" in model(sum_of_ones(10**6), steps, *flags, status=0)

    sampled = parse(
        "() => (float[1, 1, 1, 1] y) <float[1, 1, 1, 1] x = {1}, float[1, 4] r = {0, 0, 30000, 30000},"
        "int64[1] i = {0}> { y = RoiAlign(x, r, i) }"
    )
    assert "RoiAlign" in model(
        sampled, "not folded: that takes over 8388800 steps", *flags, status=0
    )

    joined = parse(
        f"() => (float[N] y) {{ s = Constant<value_ints = [{2**40}]>() a = ConstantOfShape(s)"
        "b = ConstantOfShape<value = float[1] {1}>(s) y = Concat<axis = 0>(a, b) }"
    )
    elements = f"not folded: that takes over {2**26 + 2} elements"
    assert "Concat" in model(joined, elements, *flags, status=0)

    step = "%n{m} = graph.Neg(%a{m}) %a{n} = graph.Concat(%a{m}, %n{m}) {{axis = 0}}"
    doubled = chain("func @main() { %a0 = constant {value = dense<i8[2], [1, 2]>}", step, 40)
    assert "Concat" in text(doubled + " return %a40 }", "elements", *flags, status=0)

    total = "x * ReduceSum(Range(0.0, {}, 1.0), keepdims = 0)"
    assert "Range" not in rules(rule(replacement=total.format("1e3")), "", status=0)
    assert "Range" in rules(rule(replacement=total.format("1e12")), "", status=0)


def rule_files():
    assert "Abs" in rules("/// Words.\n" * 300000 + rule(replacement="Abs(x)"), "", status=0)
    rules(rule("-" * 2000 + "x"), "this declaration has over 2000 tokens")
    rules(rule("-op", "+".join(["op"] * 100000)), "this declaration has over 2000 tokens")
    rules(rule(more="if rank(x) == 1;" * 100000), "this declaration has over 2000 tokens")
    for link in "p{m}(x) | p{m}(x)", "p{m}(x | x)", "-" * 1900 + "p{m}(x)":
        patterns = chain("pattern p0(x) = -x;", f"pattern p{{n}}(x) = {link};", 60)
        rules(patterns + rule("p60(x)"), "the rule has over 2048 terms")

    first, link = "op A0(x) -> (y) = x + 1;", "op A{n}(x) -> (y) = A{m}(x);"
    assert "A64" in rules(chain(first, link, 64) + rule(replacement="A64(x)"), "", status=0)
    rules(chain(first, link, 65), "the definitions that A65 uses are nested over 64 deep")
    rules(chain(first, link, 4096), "the loaded files define over 4096 operators")
    rules(chain(first, link.replace("A{m}(x)", "A{m}(A{m}(x))"), 60), "A9 has over 2048 terms")


def rules_at_work():
    """Such a rule is passed over, and the warning that it never fired says why."""
    steps = "it takes over 1048576 steps"
    doubled = chain("let a0 = [1.0, 2.0];", "let a{n} = [a{m}..., a{m}...];", 60)
    rules(rule(replacement="x * a60[0]", more=doubled), steps, status=0)
    rules(rule(more="if [[1 for j in range(60000)] for i in range(60000)] == [];"), steps, status=0)
    choices = rule(f"Sum({', '.join(['x | x'] * 60)})", more="if rank(x) == 7;")
    summed = NEGATION.replace("Neg(%x)", f"Sum({', '.join(['%x'] * 60)})")
    rules(choices, steps, status=0, graph=summed)
    rules(rule(replacement="x * range(65537)[0]"), "a range has over 65536 items", status=0)


large_models()
functions()
tensors()
texts()
folds()
rule_files()
rules_at_work()
