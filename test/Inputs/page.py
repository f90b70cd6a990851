"""Runs the examples on a page of the docs: page.py PAGE FOLDER.

A fenced block that opens with `LANGUAGE file=NAME` is written to NAME in FOLDER. In one that opens
with `console`, each line after `$ ` is a command for bash, run in FOLDER. It must succeed, or with
`console fails` exit with 1. The lines under it must be found in order among those that it prints,
where `...` stands for any text.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def blocks(page):
    """Yields the words that open each fenced block, and its text."""
    for opening, text in re.findall(r"^```(.*)\n((?:.*\n)*?)```$", page.read_text(), re.M):
        yield opening.split(), text


def pattern(line):
    return r".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))


def run_commands(text, folder, status):
    for entry in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, *expected = entry.replace("\\\n", "").splitlines()
        print("$", command, flush=True)
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        print(result.stdout, flush=True)
        assert result.returncode == status, f"it exited with {result.returncode}"
        printed = (" ".join(line.split()) for line in result.stdout.splitlines())
        for line in expected:
            if line.strip() not in ("", "..."):
                assert any(re.fullmatch(pattern(line), got) for got in printed), f"no line {line!r}"


def run_page(page, folder):
    ran = False
    for words, text in blocks(page):
        for name in [word.removeprefix("file=") for word in words if word.startswith("file=")]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if words[:1] == ["console"]:
            run_commands(text, folder, int("fails" in words))
            ran = True
    assert ran, f"{page} has no commands"


if __name__ == "__main__":
    # So that `python` has the packages of the tests.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    folder = Path(sys.argv[2])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    run_page(Path(sys.argv[1]), folder)
