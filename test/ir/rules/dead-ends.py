# RUN: %python %s %t
"""Among many rules, one that failed at an operation is still tried at each that differs from it."""

import subprocess
import sys
from pathlib import Path

ONES = ", ".join(["1.0"] * 299)
# A pattern under Exp, and two definitions of %a: one that it must leave, and one that it matches.
CASES = [
    ("Sin(x) if rank(x) > 1", "%a = graph.Sin(%v)", "%a = graph.Sin(%x)"),
    ("Max(x, x)", "%a = graph.Max(%x, %y)", "%a = graph.Max(%y, %y)"),
    (
        "Elu(x, alpha = k) if k > 2",
        "%a = graph.Elu(%x) {alpha = 2.0}",
        "%a = graph.Elu(%x) {alpha = 3.0}",
    ),
    (
        "Cos(once(Sin(x)))",
        "%s = graph.Sin(%x) %t = graph.Tan(%s) %a = graph.Cos(%s)",
        "%s = graph.Sin(%y) %a = graph.Cos(%s)",
    ),
    (
        "Cos(s @ Sin(x)) if uses(s) > 2",
        "%s = graph.Sin(%x) %t = graph.Tan(%s) %a = graph.Cos(%s)",
        "%s = graph.Sin(%y) %t = graph.Max(%s, %s) %a = graph.Cos(%s)",
    ),
    (
        "Sub(x, scalar(k)) if k > 2",
        "%c = constant {value = splat<f32[], 2.0>} %a = graph.Sub(%x, %c)",
        "%c = constant {value = splat<f32[], 3.0>} %a = graph.Sub(%x, %c)",
    ),
    (
        "Max(x, const(c)) if is_finite(c)",
        f"%c = constant {{value = dense<f32[300], [{ONES}, inf]>}} %a = graph.Max(%x, %c)",
        f"%c = constant {{value = dense<f32[300], [{ONES}, 2.0]>}} %a = graph.Max(%x, %c)",
    ),
    (
        "Sin(Sin(Sin(Sin(Max(x, x)))))",
        *(
            f"%m = graph.Max(%x, %{other}) %b = graph.Sin(%m) %c = graph.Sin(%b) "
            "%d = graph.Sin(%c) %a = graph.Sin(%d)"
            for other in "yx"
        ),
    ),
]
RULES, SOURCE = Path(sys.argv[1] + ".rules"), Path(sys.argv[1] + ".gir")


def rule(name, pattern):
    return f"rule {name} exact {{ match Exp({pattern}); => Erf(x); check x: f32[2]; }}\n"


for pattern, *bodies in CASES:
    idle = [rule(f"idle{i}", f"x if rank(x) > {i + 9}") for i in range(40)]
    RULES.write_text("".join(idle) + rule("wanted", pattern))
    text, outputs = "func @main(%x: f32[2, 300], %y: f32[2, 300], %v: f32[300]) {\n", []
    for n, body in enumerate(bodies):
        body += " %e = graph.Exp(%a)\n"
        outputs += [f"%{name}{n}" for name in "et" if f"%{name} =" in body]
        for name in "abcdemst":
            body = body.replace(f"%{name}", f"%{name}{n}")
        text += body
    SOURCE.write_text(f"{text} return {', '.join(outputs)} }}")
    command = ["gopt", SOURCE, f"-rules={RULES}", "-passes=canonicalize"]
    graph = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "%e0 = graph.Exp" in graph and graph.count("graph.Erf") == 1, (pattern, graph)
