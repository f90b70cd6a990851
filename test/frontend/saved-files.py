# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""However an editor or NumPy has saved a file, gopt reads the same from it. ir/rules/loading.py has
more on rules, and runtime/npy.py on arrays."""

import subprocess
from pathlib import Path

import numpy as np

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t").replace("//\t-----", "// -----"),
    "unended": lambda text: text.rstrip("\n"),
    "all": lambda text: "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
}
MODEL = """// A comment.
func @main(%x: f32[2, 3], %y: f32[2, 3]) {
  %z = graph.Sub(%x, %y) // another
  %s = graph.Softmax(%z) {axis // and one within
    = 0}
  return %s
}
// The end.
"""
RULES = "/// Its summary.\nrule r rounding {\n  match a - b; // so\n  => a + -b;\n  check a, b: f32[2];\n}\n"
PARTS = """func @f() { return %a } // expected-error {{defined}}
// -----
// expected-error @+1 {{'$'}}
func @g() { $ }
// -----
func @h() { return } // expected-warning {{unmet}}
"""


def run(*command, data=None):
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def read(text, name, *words, encoding="utf-8"):
    """What gopt gives with the text in that file, or on standard input for `-`."""
    if name != "-":
        Path(name).write_bytes(text.encode(encoding))
    return run("gopt", *words, data=text.encode(encoding))


def same_in_all_forms(text, name, *words, says, forms=FORMS):
    wanted = read(text, name, *words)
    assert says in wanted[1] + wanted[2], wanted
    for form, save in forms.items():
        assert read(save(text), name, *words) == wanted, (form, name, wanted)


def refuses_utf16(text, name, *words):
    for encoding in "utf-16-le", "utf-16-be":
        status, _, errors = read("\ufeff" + text, name, *words, encoding=encoding)
        assert status == 1 and "error: the text is in UTF-16; save it as UTF-8" in errors, errors


def texts():
    # A comment ends at a lone carriage return too, or it would swallow the whole file.
    with_returns = {**FORMS, "CR": lambda text: text.replace("\n", "\r")}
    for name in "m.gir", "no-extension", "-":
        same_in_all_forms(MODEL, name, name, "-passes", says="axis = 0", forms=with_returns)
    same_in_all_forms("func @f() { $ }\n", "-", "-", says="<stdin>:1:13: error")
    same_in_all_forms(MODEL.replace("Sub", "Sud"), "-", "-", says="<stdin>:3:8: error")
    split = "-passes", "-split-input-file"
    for name in "parts.gir", "-":
        same_in_all_forms(PARTS, name, name, *split, says=":4:13: error: unexpected character")
        unmet = ":6:25: error: the expected warning did not appear: unmet"
        same_in_all_forms(PARTS, name, name, *split, "-verify-diagnostics", says=unmet)
    first = "// expected-error {{unmet}}\n"
    same_in_all_forms(first, "-", "-", "-passes", "-verify-diagnostics", says="<stdin>:1:4: error")
    refuses_utf16(MODEL, "wide.gir", "wide.gir")

    Path("m.gir").write_text(MODEL)
    flags = "m.gir", "-rules=r.rules", "-passes=canonicalize", "-Rpass=^r$"
    same_in_all_forms(RULES, "r.rules", *flags, says="r replaced", forms=with_returns)
    refuses_utf16(RULES, "r.rules", *flags)

    tactics = "gopt-tactics 1\n\nx86-64-v2 0123456789abcdef product rows=4  # a comment\n"
    flags = "m.gir", "-target=x86-64-v2", "-emit=tile", "-tactics=t"
    same_in_all_forms(tactics, "t", *flags, says="t:3:1: warning")
    refuses_utf16(tactics, "t", *flags)


def save(path, array, version=1):
    with open(path, "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))


def arrays():
    Path("m.gir").write_text("func @main(%x: f32[2, 3, 4]) { %y = graph.Neg(%x) return %y }")
    Path("sample").mkdir()
    assert run("gopt", "m.gir")[0] == 0
    users = [
        ("gopt", "m.gir", "-verify=sample", "-o", "verified.gopt"),
        ("gopt-run", "m.gopt", "-input-dir=sample", "-expect=sample"),
    ]
    bind = "gopt", "m.gir", "-bind=x=sample/input_0.npy", "-emit=graph"
    x = np.arange(1, 25, dtype="f4").reshape(2, 3, 4)
    save("sample/input_0.npy", x)
    bound = run(*bind)
    assert "[-1.0, -2.0, -3.0" in bound[1], bound

    odd = np.asfortranarray(x.astype(">f4"))
    for given, expected, version in (odd, -x, 2), (x, np.asfortranarray((-x).astype(">f4")), 3):
        save("sample/input_0.npy", given, version)
        save("sample/output_0.npy", expected, version)
        assert run(*bind) == bound
        assert [run(*command)[0] for command in users] == [0, 0]

    advice = "the file holds float64, but float32 is wanted; save it as array.astype('float32')"
    for name, commands in ("output_0", users), ("input_0", [*users, bind]):
        save(f"sample/{name}.npy", x.astype("f8"))
        for status, _, errors in (run(*command) for command in commands):
            assert status == 1 and f"{name}.npy" in errors and advice in errors, errors


texts()
arrays()
