"""Gathers the inputs that fuzzing starts from: those of gopt's tests, and ONNX's operator tests.

Most tests make their inputs as they run. So some are run with programs that first copy each file
that they are given.
"""

import hashlib
import re
import shlex
import struct
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from onnx.backend.test import loader

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 16 << 10
RECORDED_TESTS = "frontend/onnx|ir/|runtime/(npy|gopt_run|engines|gate|state|plugins|format/)"
SLOW_TESTS = "large|mutations|check.rules|wrong.rules"
RECORDER = """#!/bin/sh
for word; do
    file=${{word##*=}}
    [ -f "$file" ] && [ -z "$(find "$file" -size +1M)" ] && cp "$file" {folder}/$$-"${{file##*/}}"
done 2>/dev/null
exec {program} "$@"
"""
HEADER = struct.Struct("<8sIIQQ24x")
SECTION = struct.Struct("<QQQ")
WEIGHTS_OFFSET, CODE_SECTION = 64 << 10, 5


def record_tests(build: Path, work: Path) -> None:
    """Runs them on a copy of the build that is made of links, but for the recording programs."""
    for folder in "bin", "test", "recorded":
        (work / folder).mkdir()
    for name in "gopt", "gopt-run", "gopt-engine":
        paths = {"folder": work / "recorded", "program": build / "bin" / name}
        script = work / "bin" / name
        script.write_text(RECORDER.format_map({k: shlex.quote(str(v)) for k, v in paths.items()}))
        script.chmod(0o755)
    for original in [*build.iterdir(), *build.glob("bin/*"), build / "test/bin"]:
        link = work / original.relative_to(build)
        if not link.exists():
            link.symlink_to(original)
    lit = [str(build / "bin/gopt-lit"), f"-Dbuild={work}", "-j1", str(ROOT / "test")]
    filters = [f"--filter=:: ({RECORDED_TESTS})", f"--filter-out={SLOW_TESTS}"]
    subprocess.run([*lit, *filters], stdout=subprocess.DEVNULL, check=False)


def text_parts(text: bytes, start: bytes) -> Iterator[bytes]:
    """Each declaration that begins with `start`, after what precedes the first. Comments go."""
    for part in text.split(b"\n// -----"):
        bare = re.sub(rb"(?m)^ *//(?!/).*\n", b"", part)
        head, *declarations = re.split(rb"(?m)^(?=%s)" % start, bare)
        yield bare
        yield from (head + declaration for declaration in declarations)


def lean_engine(data: bytes) -> bytes:
    """Without the header's padding and the machine code, in which mutations would be wasted."""
    try:
        magic, version, count, weights_bytes, _ = HEADER.unpack_from(data)
        table = WEIGHTS_OFFSET + weights_bytes
        entries, sections = b"", b""
        for number in range(count):
            kind, offset, size = SECTION.unpack_from(data, table + number * SECTION.size)
            section = data[table + count * SECTION.size + offset :][:size]
            if kind == CODE_SECTION:
                section = section.partition(b"\x7fELF")[0][:-8] + bytes(8)
            entries += SECTION.pack(kind, len(sections), len(section))
            sections += section
    except struct.error:
        return data
    header = HEADER.pack(magic, version, count, weights_bytes, 0)
    return header + data[WEIGHTS_OFFSET:table] + entries + sections


def seeds_in(path: Path) -> tuple[str, list[bytes]]:
    """The target that the file suits, and inputs for it."""
    match path.suffix:
        case ".onnx" | ".npy":
            return path.suffix[1:], [path.read_bytes()]
        case ".gir":
            return "ir", list(text_parts(path.read_bytes(), b"func "))
        case ".rules":
            return "rules", list(text_parts(path.read_bytes(), b"rule "))
        case ".ops":
            return "rules", re.findall(rb"(?ms)^op .*?;$", path.read_bytes())
        case ".gopt":
            return "engine", [lean_engine(path.read_bytes())]
    return "", []


def operator_tests() -> list[bytes]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = loader.load_model_tests(kind="node")
    return [case.model.SerializeToString() for case in cases if case.model]


def gather(build: Path, corpus: Path) -> None:
    """Adds to the folder of each target in `corpus`."""
    with tempfile.TemporaryDirectory() as work:
        record_tests(build, Path(work))
        folders = ROOT / "test", ROOT / "dialects", Path(work, "recorded"), Path(work, "test")
        found = [seeds_in(path) for top in folders for path in top.rglob("*") if path.is_file()]
    for target, seeds in [*found, ("onnx", operator_tests())]:
        for seed in seeds:
            if len(seed) <= LARGEST:
                (corpus / target).mkdir(parents=True, exist_ok=True)
                (corpus / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
