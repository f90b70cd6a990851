"""Runs a page whose examples change gopt's source: extend.py PAGE FOLDER BUILD.

A whole build would take minutes. So the page's files are laid over the source in FOLDER, and only
they are compiled, and linked ahead of BUILD's libraries. The page's `ninja` has nothing left to do.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from page import blocks, run_commands

page, folder, build = map(Path, sys.argv[1:])
root = Path(__file__).resolve().parents[3]
library = (build / "lib/libgopt.so").resolve()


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
    [entry] = [entry for entry in entries if entry["file"].endswith("driver/pipeline.c")]
    words = shlex.split(entry["command"])
    compiler, *flags = words[: words.index("-o")]
    sources = [root / "frontend/driver/main.c", *sorted(folder.rglob("*.c"))]
    listing = ["ninja", "-C", build, "-t", "commands", "-s", library.relative_to(build.resolve())]
    words = shlex.split(subprocess.check_output(listing, text=True))
    libraries = [word for word in words if re.search(r"^-l|\.(a|so[.0-9]*)$", word)]
    libraries = [word for word in libraries if "libgopt.so" not in word]
    own = ["-O0", "-Wl,--wrap=__assert_fail", "-o", folder / "build/bin/gopt"]
    command = [compiler, f"-I{folder}", *flags, *sources, *libraries, *own]
    subprocess.run(command, cwd=build, check=True)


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
    for name in [word.removeprefix("rebuilds=") for word in words if word.startswith("rebuilds=")]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, folder / name)
    if words[:1] == ["console"]:
        if "$ ninja -C build\n" in text:
            link()
        run_commands(text.replace("$ ninja -C build\n", ""), folder, int("fails" in words))
