# RUN: %python %s %{root}/docs/simplifiers.md
"""Each rule or pass that the page gives for another tool's pass exists."""

import re
import subprocess
import sys
from pathlib import Path

known = set()
for flag in ["-list-rules", "-list-passes"]:
    listing = subprocess.run(["gopt", flag], capture_output=True, text=True, check=True).stdout
    known |= {line.split()[0] for line in listing.splitlines()}

tables = re.findall(r"^\| Their pass .*\n((?:\|.*\n)+)", Path(sys.argv[1]).read_text(), re.M)
assert len(tables) == 3
for table in tables:
    cells = " ".join(row.split("|")[2] for row in table.splitlines())
    named = set(re.findall(r"`(.*?)`", cells))
    assert named and named <= known, named - known
