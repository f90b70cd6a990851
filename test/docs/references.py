# RUN: %python %s %{root}
"""What the pages refer to exists, the index has every page, and a program's page has its flags."""

import re
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
docs = root / "docs"
pages = [root / "README.md", *sorted(docs.glob("*.md")), *sorted(root.glob("examples/**/*.md"))]
folders = "|".join(path.name for path in root.iterdir() if path.is_dir() and path.name != "build")
problems = []


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


for page in pages:
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            problems.append(f"{page.name}: the link to {link} leads nowhere")
    written = re.findall(r"file=(\S+)", page.read_text())
    for path in re.findall(rf"[` ]((?:{folders})/[\w./*-]*)(?=[` ])", prose(page)):
        if path not in written and not any(root.glob(path)):
            problems.append(f"{page.name}: there is no {path}")

indexed = {link.partition("#")[0] for link in links(docs / "README.md")} | {"README.md"}
problems += [
    f"the index lacks {page.name}" for page in docs.glob("*.md") if page.name not in indexed
]

for program in ["gopt", "gopt-run", "gopt-engine"]:
    usage = subprocess.run([program, "-help"], capture_output=True, text=True, check=True).stdout
    flags = set(re.findall(r"^  (-[\w-]+)", usage, re.M))
    code = " ".join(re.findall(r"`([^`\n]*)`", prose(docs / f"{program}.md")))
    missing = flags - set(re.findall(r"(?<![\w-])-[\w-]+", code))
    if missing or not flags:
        problems.append(f"{program}.md lacks {sorted(missing)}")

sys.exit("\n".join(problems) or 0)
