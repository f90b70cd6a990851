"""Writes the CHECK lines of a .gir test from what gopt prints for it now.

Each RUN line of the form `gopt ... | FileCheck %s` gives every function a block of checks, under
that line's prefix, in place of those that it had. Read the result, and cut it down to what the
test is about.
"""

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'
FUNCTION = re.compile(rf"func @({STRING}|[\w.]+)\(")
# A string comes before a value, so that nothing within one is taken for a value.
TOKEN = re.compile(rf"%(?:[\w.]+|{STRING})(?:#\d+)?|{STRING}")
SUFFIXES = r"(?:-(?:LABEL|NEXT|SAME|NOT|DAG|EMPTY|COUNT-\d+))?"


class Refusal(Exception):
    pass


def run_lines(text: str) -> list[tuple[list[str], str]]:
    """The arguments and the prefix of each line that pipes gopt into FileCheck."""
    runs = []
    for line in re.findall(r"^// RUN:(.*)", re.sub(r"\\\n// RUN:", "", text), re.M):
        stages = [shlex.split(stage) for stage in line.split(" | ")]
        if len(stages) == 2 and stages[0][:1] == ["gopt"] and stages[1][:1] == ["FileCheck"]:
            prefix = re.search(r"-check-prefix(?:es)?[= ](?:[\w-]+,)*([\w-]+)", " ".join(stages[1]))
            runs.append((stages[0][1:], prefix[1] if prefix else "CHECK"))
    if not runs:
        raise Refusal("it has no line like `// RUN: gopt %s -passes=... | FileCheck %s`")
    return runs


def printed_functions(gopt: str, arguments: list[str], path: Path) -> list[list[str]]:
    words = [word.replace("%s", str(path)).replace("%S", str(path.parent)) for word in arguments]
    result = subprocess.run([gopt, *words], stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise Refusal(f"gopt {shlex.join(words)} failed")
    return [body.split("\n") for body in re.findall(r"^func @.*?^\}", result.stdout, re.M | re.S)]


def literal(text: str) -> str:
    return re.sub(r"\[(?=\[)|\{(?=\{)", lambda found: "{{\\" + found[0] + "}}", text)


def capture_values(line: str, variables: dict[str, str]) -> str:
    pieces, done = [], 0
    for token in TOKEN.finditer(line):
        if token[0].startswith('"'):
            continue
        definition = ""
        if token[0] not in variables:
            name = re.sub(r"\W+", "_", token[0], flags=re.A).strip("_").upper()
            name = name if name[:1].isalpha() else "V" + name
            while name in variables.values():
                name += "_"
            variables[token[0]] = name
            definition = ':".*"[#0-9]*' if '"' in token[0] else ":[^ ,:)]+"
        pieces += [literal(line[done : token.start()]), f"%[[{variables[token[0]]}{definition}]]"]
        done = token.end()
    return "".join(pieces) + literal(line[done:])


def checks_of(function: list[str], prefix: str) -> list[str]:
    header = FUNCTION.match(function[0])
    assert header
    variables: dict[str, str] = {}
    lines = [
        f"// {prefix}-LABEL: {literal(header[0])}",
        f"// {prefix}-SAME:  {capture_values(function[0][header.end() :], variables)}",
    ]
    return lines + [
        f"// {prefix}-NEXT:  {capture_values(line, variables)}" for line in function[1:]
    ]


def update(path: Path, gopt: str, only: list[str]) -> None:
    text = path.read_text()
    lines = text.split("\n")
    heads = {at: found[1] for at, line in enumerate(lines) if (found := FUNCTION.match(line))}
    if missing := set(only) - set(heads.values()):
        raise Refusal(f"it has no function @{min(missing)}")
    runs = run_lines(text)
    blocks: dict[str, list[list[str]]] = {}
    for arguments, prefix in runs:
        functions = printed_functions(gopt, arguments, path)
        if len(functions) != len(heads):
            raise Refusal(f"gopt printed {len(functions)} functions, but it has {len(heads)}")
        checks = [checks_of(function, prefix) for function in functions]
        if blocks.setdefault(prefix, checks) != checks:
            raise Refusal(f"two RUN lines print different IR under the prefix {prefix}")

    old_check = re.compile(rf"\s*// ({'|'.join(map(re.escape, blocks))}){SUFFIXES}:")
    names, written, number = list(heads.values()), [], 0
    for at, line in enumerate(lines):
        is_chosen = not only or names[min(number, len(names) - 1)] in only
        if at in heads and is_chosen:
            written += [check for block in blocks.values() for check in block[number]]
        if not (is_chosen and old_check.match(line)):
            written.append(line)
        number += line.startswith("}") or (at in heads and line.rstrip().endswith("}"))
    path.write_text("\n".join(written))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", type=Path, metavar="TEST.gir")
    parser.add_argument("--function", action="append", default=[], help="write only its checks")
    parser.add_argument(
        "--gopt", default=str(Path(__file__).resolve().parents[1] / "build/bin/gopt")
    )
    arguments = parser.parse_args()
    status = 0
    for path in arguments.tests:
        try:
            update(path, arguments.gopt, arguments.function)
        except (Refusal, OSError, ValueError) as error:
            print(f"{path}: error: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
