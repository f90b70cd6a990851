# RUN: %python %s %S/Inputs/negation.gir %t
"""Each mistake in a loaded file gets one error with a caret, at the place that `^` marks here."""

import subprocess
import sys
from pathlib import Path

MODEL, FILE = sys.argv[1], Path(sys.argv[2])


def rule(pattern, replacement="x", more=""):
    return f"rule r exact {{ match {pattern}; {more} => {replacement}; check x: f32[2]; }}"


NEVER = "so the rule r can never fire"
MISTAKES = {
    rule("^Relo(x)"): "no operation 'Relo'; did you mean 'Relu'?",
    rule("^relu(x)"): "did you mean 'Relu'?",
    rule("Relu(^onse(x))"): "did you mean 'once'?",
    rule("Softmax(x, ^axes = 1)"): "no attribute 'axes'; did you mean 'axis'?",
    rule("Reshape(x, ^shape = s)"): "'shape' is operand 2 of Reshape",
    rule("TopK(x, k).^indexes"): "did you mean 'indices'?",
    rule("-x", "^y"): "'y' is not defined",
    rule("x * scale", "^scael"): "did you mean 'scale'?",
    rule("-x", more="if ^rnak(x) == 1;"): "did you mean 'rank'?",
    rule("^Relu(x, y)"): "Relu takes at most 1 operands, but has 2",
    rule("-x", "^MatMul(x)"): "MatMul lacks its operand 'b'",
    rule("^If(x)"): "If has regions",
    rule("-x").replace("exact", "^exakt"): "did you mean 'exact'?",
    "set ^rais; " + rule("-x"): "did you mean 'raise'?",
    rule(
        "^Cast(x)"
    ): f"Cast always has `to`, which is neither named here nor taken by `.._`, {NEVER}",
    rule("-x", "^Cast(x)"): f"which is not given here, {NEVER}",
    rule("Transpose(x, perm = ^1)"): f"`perm` is a list, {NEVER}",
    rule("-const(^Abs(x))"): f"never a constant, {NEVER}",
    rule("-x", more="if ^false;"): f"always false, {NEVER}",
    rule("-x", more="if rank(^Abs(x)) == 1;"): f"a guard cannot build Abs, {NEVER}",
    rule("y @ -x", "Abs(^y)"): f"uses what it replaces, {NEVER}",
    "dialect ^mine = 1; " + rule("-x"): "adds to the dialect graph",
    "op ^Relu(x) -> (y) = x;": "there is a built-in operator Relu",
    'op ^A(x) -> (y) domain "" as "Relu" = x;': "Relu of the domain ai.onnx is defined already",
    "op ^a(x) -> (y) = x;": "needs a name that starts with a capital",
    "op ^A(x) -> (y) = native f;": "needs an expression that defines it",
    "op ^A(x) = x;": "needs a result",
    "op ^A(x) -> (y) [anchor] = x;": "traits other than pointwise and commutative",
    "op ^A(x?) -> (y) [pointwise] = 1;": "needs a first operand",
    "op ^A() {a: axis} -> (y) = 1;": "for its axes to refer to",
    "op A(x) -> (y) [pointwise] = ^tahn(x);": "did you mean 'tanh'?",
    "op A(x) -> (y) = x + ^RandomNormalLike(x);": "may give another result each time",
    "op A(x) -> (y) = ^A(x);": "A is defined in terms of itself",
    '\t\trule r exact { match Gelu(x, approximate = "é") ^=> x; }': "unexpected '=>'",
}


def gopt(text, *words):
    FILE.write_bytes(text.encode())
    command = ["gopt", f"-rules={FILE}", *(words or [MODEL, "-passes=canonicalize"])]
    done = subprocess.run(command, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


for marked, message in MISTAKES.items():
    before, after = marked.split("^")
    status, _, errors = gopt(f"// The first line.\r\n{before}{after}\r\n")
    error, *excerpt = errors.removesuffix("\n").split("\n")
    place = f"{FILE}:2:{len(before.encode()) + 1}: error: "
    assert status == 1 and error.startswith(place) and message in error, (marked, errors)
    caret = "".join(c if c == "\t" else " " for c in before) + "^"
    assert excerpt == [before + after, caret], (marked, errors)

# However an editor has saved it, a file means the same.
GOOD = """/// By subtraction.
rule by_sub rounding {
  match -x; // a comment
  => 0 - x;
  check x: f32[3];
}
// The end.
"""
wanted = gopt(GOOD), gopt(GOOD, "-list-rules")
assert "graph.Sub" in wanted[0][1] and not wanted[0][2], wanted
assert " ".join(wanted[1][1].split()).startswith("by_sub canonical rounding By subtraction. (")
for text in GOOD.replace("\n", "\r\n"), "\ufeff" + GOOD, GOOD.replace("  ", "\t"), GOOD.strip():
    assert (gopt(text), gopt(text, "-list-rules")) == wanted, repr(text)
assert gopt("\ufeffset mine; " + GOOD)[2].startswith(f"{FILE}:1:5: error")
