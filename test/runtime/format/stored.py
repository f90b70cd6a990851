# RUN: rm -rf %t && mkdir %t && cd %t && %{emulator} %python %s %{root}
"""Engines that earlier builds wrote still run, and docs/format.md describes all their bytes.

Inputs/ has at least one of each format version, each with a test vector. Never make them again: add
one when the version rises. Each CPU engine has code for x86-64-v2 and for aarch64.
"""

import io
import lzma
import platform
import re
import struct
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
page = (root / "docs/format.md").read_text()
sections = dict(re.findall(r"^\| (\d+) \| [A-Z][\w ]+ \| `(.*?)` \|", page, re.M))
parts = dict(re.findall(r"^\| `(\w+)` \| `(.*?)` \|", page, re.M))


def decode(encoding, stream):
    values, tokens = [], iter(re.findall(r"\w+|[][]", encoding))
    for token in tokens:
        if token == "[":
            inner, depth = [], 1
            while depth := depth + {"[": 1, "]": -1}.get(word := next(tokens), 0):
                inner.append(word)
            values.append([decode(" ".join(inner), stream) for _ in range(number(stream))])
        elif token in ("blob", "string"):
            values.append(stream.read(length := number(stream)))
            assert len(values[-1]) == length and (token == "blob" or values[-1][-1] == 0)
        elif token in ("number", "flag", "double"):
            values.append(number(stream))
            assert token != "flag" or values[-1] in (0, 1)
        elif token != "arrays":
            values.append(decode(parts[token], stream))
    return values


def number(stream):
    return struct.unpack("<q", stream.read(8))[0]


def read(path):
    """Gives the version, and the kinds of the sections."""
    data, found = Path(path).read_bytes(), {}
    magic, version, count, weights, tail = struct.unpack_from("<8sIIQQ", data)
    assert magic == b"\x89GOPT\r\n\x1a" and len(data) == 65536 + weights + tail
    table = 65536 + weights
    for row in range(count):
        kind, offset, size = struct.unpack_from("<3Q", data, table + 24 * row)
        stream = io.BytesIO(data[table + 24 * count + offset :][:size])
        found[kind] = decode(sections[str(kind)], stream)
        if sections[str(kind)].endswith("arrays"):
            decode("array " * len(found[2][0]), stream)
            for _ in found[3][0]:
                decode("array " * number(stream), stream)
        assert not stream.read(), (path, kind)
    return version, set(found)


versions, kinds = set(), set()
for packed in sorted(Path(__file__).parent.glob("Inputs/*.gopt.xz")):
    name = packed.stem
    Path(name).write_bytes(lzma.decompress(packed.read_bytes()))
    version, own = read(name)
    versions.add(version)
    kinds |= own
    subprocess.run(["gopt-engine", "inspect", name], check=True)
    subprocess.run(["gopt-engine", "diff", name, name, "-fail-on=all"], check=True)
    if "gpu" not in name or platform.machine() == "x86_64":
        verdict = subprocess.check_output(["gopt-engine", "verify", name], text=True)
        assert "1 replayed" in verdict, verdict

layout = (root / "runtime/format/layout.h").read_text()
newest = int(re.search(r"ENGINE_NEWEST_VERSION = (\d+)", layout)[1])
assert versions == set(range(1, newest + 1)), versions
assert len(sections) == len(re.findall(r"^    ENGINE_SECTION_", layout, re.M))

# What gopt writes today follows the page too.
source = Path(__file__).parent.parent / "state/Inputs/cache.gir"
subprocess.run(
    ["gopt", source, "-state=present=past", "-target=sm_80", "-o", "new.gopt"], check=True
)
assert read("new.gopt")[1] <= kinds
