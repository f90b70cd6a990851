# RUN: %python %s %t
"""Each fault in a table or a rule gets one error, at the place that `^` marks here."""

import pathlib
import subprocess
import sys

TABLE = """dialect toy = 1;
op Neg(x: T) -> (y: T) where T: numeric [pointwise] = neg(x);
op Cut(x) {axis: int} -> (y) = native cut;
"""
CHECK = " check x: f32[2]; }"

TABLE_FAULTS = {
    "op A(x) ^}": "syntax error, unexpected '}'",
    "op A(x) ^$;": "unexpected character",
    'op A(x) {s: string = ^"open};': "does not end on its line",
    "op A(x) since ^99999999999999999999;": "does not fit in 64 bits",
    "op A(x: ^f23);": "'f23' is not an element type or a class: any, float",
    "op A(x: ^T);": "'T' needs a constraint",
    "op A(^xs..., y);": "'xs' is variadic, so it must be last",
    "op A(x, ^x);": "'x' is declared twice",
    "op A() {n: ^number};": "'number' is not a form of attribute",
    "op A() {n: int = ^0.5};": "the default of 'n'",
    "op A(x, y?) without y, ^x;": "'x' is not an operand, result or attribute that may be omitted",
    "op A() [^pure];": "'pure' is not a trait: effect",
    "op ^neg();": "'neg' is already declared on line 2",
    "op A(x) -> (y) = ^z;": "'z' is not defined",
    "op A(x) -> (y) = ^B(x);": "has no operation 'B'",
    "op A(x) -> (y) = ^A(x);": "A is defined in terms of itself",
    "op A(x) -> (y) = B(x); op B(x) -> (y) = Neg(^A(x));": "A is defined in terms of itself",
    "op A(x) -> (y) = B(x); op B(x) -> (y) = C(x); op C(x) -> (y) = ^B(x);": "B is defined in",
    "op A(x) -> (y) = ^Neg(x, x);": "Neg takes at most 1 operands, but has 2",
    "op A(x) -> (y) = ^Neg();": "Neg lacks its operand 'x'",
    "op A(x) -> (y) = Cut(x, ^axes = 1);": "Cut has no attribute 'axes'",
    "op A(x) -> (y) = Neg(x).^z;": "Neg has no result 'z'",
    "op A(x) -> (y) = ^rank(x, 1);": "there is no function 'rank' of 2 arguments",
    "op A(x) -> (y) = ^~1;": "this can stand only in a pattern",
    "op A(x) -> (y) [pointwise] = ^Cut(x);": "Cut cannot be inlined",
    "op A(x) -> (y) = native ^cut;": "'cut' also defines Cut",
}

RULE_FAULTS = {
    "rule r ^fast { match -x; => x;" + CHECK: "'fast' is not a fidelity",
    "set ^mine; rule r exact { match -x; => x;" + CHECK: "'mine' is not a set",
    "rule ^r exact { match -x; => x; }": "needs a 'check' line",
    "rule ^r exact { match -x | x; => x;" + CHECK: "must have an operation's first result",
    "rule r exact { match -x; => ^y;" + CHECK: "'y' is not defined",
    "rule r exact { match -^rank(x); => x;" + CHECK: "there is no pattern 'rank'",
    "rule r exact { match Neg(x ^< 1); => x;" + CHECK: "cannot stand for a value",
    "pattern p(x) = -^p(x); rule r exact { match p(x); => x;" + CHECK: "no pattern 'p' to use here",
    "pattern p(x) = -x; rule r exact { match ^p(); => x;" + CHECK: "takes 1 arguments, but has 0",
    f"rule r exact {{ match -x; => x;{CHECK} rule ^r exact {{ match -x; => x;{CHECK}": (
        "there is already a rule 'r'"
    ),
}


def expect(files, faulty, line, marked, message):
    output = faulty.with_name("output")
    run = subprocess.run(["gopt-gen", output, *files], capture_output=True, text=True, check=False)
    place = f"{faulty}:{line}:{marked.index('^') + 1}: error: "
    assert run.returncode == 1 and run.stderr.count(": error: ") == 1, (marked, run)
    assert run.stderr.startswith(place) and message in run.stderr, (marked, run.stderr)
    assert not output.with_suffix(".c").exists()


folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
table, rules = folder / "toy.ops", folder / "toy.rules"
for marked, message in TABLE_FAULTS.items():
    table.write_text(TABLE + marked.replace("^", ""))
    expect([table], table, 4, marked, message)
table.write_text(TABLE)
for marked, message in RULE_FAULTS.items():
    rules.write_text(marked.replace("^", ""))
    expect([table, rules], rules, 1, marked, message)
