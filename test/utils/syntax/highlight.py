# REQUIRES: vim
# RUN: %python %s %{root} %t
"""Vim and the TextMate grammars give the same words the same kinds, and know every keyword."""

import json
import re
import subprocess
import sys
from pathlib import Path

root, scratch = Path(sys.argv[1]), sys.argv[2]
syntax, inputs = root / "utils/syntax", Path(__file__).parent / "Inputs"

SCOPES = {
    "Attribute": "entity.other",
    "Arrow": "keyword.operator",
    "Builtin": "support.other",
    "Comment": "comment.line.double",
    "Fidelity": "storage.modifier",
    "Index": "variable.parameter",
    "Keyword": "keyword.control",
    "Name": "entity.name",
    "Number": "constant.numeric",
    "Operation": "support.function",
    "String": "string",
    "Summary": "comment.line.documentation",
    "Symbol": "entity.name",
    "Type": "storage.type",
    "Value": "variable.other",
}


def vim_groups(path):
    """The outermost group of each character, as the real Vim finds them."""
    group = 'synIDattr(get(synstack(l, c + 1), 0, 0), "name")'
    groups = f"map(range(len(getline(l))), {{_, c -> {group}}})"
    dump = f"call writefile([json_encode(map(range(1, line('$')), {{_, l -> {groups}}}))], '{scratch}')"
    setup = f"set runtimepath^={syntax}/vim | filetype on | syntax on"
    command = ["vim", "-esnN", "-u", "NONE", "-i", "NONE", "--cmd", setup, path]
    subprocess.run([*command, "-c", dump, "-c", "qa!"], check=True, stdin=subprocess.DEVNULL)
    return json.loads(Path(scratch).read_text())


def textmate_scopes(path):
    """The grammars are flat lists, of which the earliest match wins, and then the first."""
    grammar = json.loads((syntax / f"textmate/{path.suffix[1:]}.tmLanguage.json").read_text())
    patterns = grammar["patterns"]
    whole = re.compile("|".join(f"({pattern['match']})" for pattern in patterns))
    for line in path.read_text().splitlines():
        scopes = [""] * len(line)
        for found in whole.finditer(line):
            scopes[found.start() : found.end()] = [patterns[found.lastindex - 1]["name"]] * len(
                found[0]
            )
        yield scopes


def check(path, expected):
    """`expected` has for each kind the pieces of the file that are of it."""
    found = {}
    lines = zip(path.read_text().splitlines(), vim_groups(path), textmate_scopes(path), strict=True)
    for line, groups, scopes in lines:
        for at, group in enumerate(groups):
            kind = re.sub("^[a-z]+", "", group)
            assert scopes[at].startswith(SCOPES[kind]) if kind else not scopes[at], (line, at, kind)
            if kind and (at == 0 or groups[at - 1] != group):
                found.setdefault(kind, []).append("")
            if kind:
                found[kind][-1] += line[at]
    assert found == expected, found


check(
    inputs / "sample.gir",
    {
        "Keyword": ["func", "where", "constant"],
        "Symbol": ["@main"],
        "Value": ['%"a // b"', "%t.w#1", "%0", "%x", "%1"],
        "Type": ["i8", "f8e4m3fn", "i4", "f32", "f32x8"],
        "Number": ["2", "512", "8", "2", "1.5e-3"],
        "Comment": ["// a note"],
        "Operation": ["tile.load"],
        "Attribute": ["at", "kind", "value"],
        "Index": ["i0", "i4"],
        "String": [r'"say \"f32\""'],
        "Builtin": ["splat"],
    },
)
check(
    inputs / "sample.rules",
    {
        "Summary": ["/// Halves."],
        "Keyword": ["rule", "match", "check"],
        "Name": ["halve"],
        "Fidelity": ["rounding"],
        "Comment": ["// why"],
        "Builtin": ["once", "refuse"],
        "Operation": ["MatMul"],
        "Number": ["~0.5", "3"],
        "Arrow": ["=>"],
        "String": ['"no rule"'],
        "Type": ["bf16"],
    },
)

keywords = re.findall(r'\{"(\w+)", TOKEN_', (root / "ir/rules/lexer.re").read_text())
assert "match" in keywords
listed = Path(scratch + ".rules")
listed.write_text("//\n" + "".join(f"{word};\n" for word in keywords))
check(listed, {"Comment": ["//"], "Keyword": keywords})
