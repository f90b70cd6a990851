"""Runs a page whose examples change gopt's source: extend.py PAGE FOLDER BUILD.

A whole build would take minutes. So the page's files are laid over the source in FOLDER, and only
they are compiled, and linked ahead of BUILD's libraries. The page's `ninja` has nothing left to do.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from page import blocks, run_commands

page, folder, build = map(Path, sys.argv[1:])
root = Path(__file__).resolve().parents[3]


def patched(source, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert source.count(old) == 1, f"the source must have this once:\n{old}"
    return source.replace(old, new)


def generate_graph_table(tables):
    """New operators come last, so the others keep the codes that the libraries know."""
    graph = root / "dialects/graph"
    (folder / "dialects/graph").mkdir(parents=True, exist_ok=True)
    stem = folder / "dialects/graph/graph_ops"
    parts = sorted((graph / "operators").glob("*.ops"))
    subprocess.run(["gopt-gen", stem, graph / "graph.ops", *parts, *tables], check=True)


def link():
    if tables := sorted(folder.rglob("*.ops")):
        generate_graph_table(tables)
    entries = json.loads((build / "compile_commands.json").read_text())
    [entry] = [entry for entry in entries if entry["file"].endswith("driver/main.c")]
    compiler, *flags = shlex.split(entry["command"])
    objects = []
    for source in sorted(folder.rglob("*.c")):
        objects.append(str(source.with_suffix(".o")))
        own = ["-O0", "-c", source, "-o", objects[-1]]
        subprocess.run([compiler, f"-I{folder}", *flags[: flags.index("-o")], *own], check=True)
    listing = ["ninja", "-C", build, "-t", "commands", "-s", "bin/gopt"]
    command = subprocess.run(listing, check=True, capture_output=True, text=True).stdout
    output = shlex.join([*objects, "-o", str(folder / "build/bin/gopt")])
    assert command.count(" -o bin/gopt ") == 1
    subprocess.run(command.replace("-o bin/gopt", output), shell=True, cwd=build, check=True)


shutil.rmtree(folder, ignore_errors=True)
for made in ("build/bin", "utils"):
    (folder / made).mkdir(parents=True)
(folder / "build/lib").symlink_to(build / "lib")
shutil.copy(root / "utils/write_checks.py", folder / "utils")
os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)

for words, text in blocks(page):
    for name in [word.removeprefix("file=") for word in words if word.startswith("file=")]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if words[0] == "diff":
            source = folder / name if (folder / name).exists() else root / name
            text = patched(source.read_text(), text)
        (folder / name).write_text(text)
    if words[:1] == ["console"]:
        if "$ ninja -C build\n" in text:
            link()
        run_commands(text.replace("$ ninja -C build\n", ""), folder, int("fails" in words))
