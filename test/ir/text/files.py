# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Resource files, and texts that are irregular, cut short or too deep."""

import subprocess
from pathlib import Path

import numpy as np


def gopt(*arguments, text=None, status=0):
    result = subprocess.run(["gopt", *arguments], input=text, capture_output=True, check=False)
    assert result.returncode == status, (arguments, text, result.stderr)
    return (result.stderr if status else result.stdout).decode()


def module(*tensors):
    constants = "".join(f"  %{i} = constant {{value = {t}}}\n" for i, t in enumerate(tensors))
    return f'module {{level = "tile"}}\nfunc @f() {{\n{constants}  return\n}}\n'.encode()


def ramp(count):
    return f"dense<i32[{count}], {list(range(count))}>"


def large_tensors_go_to_a_resource_file():
    gopt("-", "-passes", "-o", "small.gir", text=module(ramp(256)))
    assert not Path("small.gir.weights").exists()

    gopt("-", "-passes", "-o", "a.gir", text=module(ramp(257), ramp(5000)))
    text = Path("a.gir").read_text()
    assert "resource<i32[257], 0>" in text and "resource<i32[5000], 1088>" in text
    stored = np.fromfile("a.gir.weights", np.int32)
    assert (stored[272:] == np.arange(5000)).all()

    Path("sub").mkdir()
    gopt("a.gir", "-passes", "-o", "sub/a.gir")
    assert Path("sub/a.gir").read_text() == text
    assert Path("sub/a.gir.weights").read_bytes() == stored.tobytes()

    printed = gopt("sub/a.gir", "-passes")
    assert ramp(257) in printed and "elided<i32[5000]>" in printed

    Path("twice.gir").write_text(
        text.replace("i32[257], 0", "i32[5000], 1088").replace("257", "5000")
    )
    gopt("twice.gir", "-passes", "-o", "once.gir")
    assert Path("once.gir.weights").stat().st_size == 4 * 5000

    Path("a.gir.weights").write_bytes(stored.tobytes()[:-1])
    assert "outside the resource file" in gopt("a.gir", "-passes", status=1)
    Path("a.gir.weights").unlink()
    assert "cannot read the resource file" in gopt("a.gir", "-passes", status=1)


def every_float_reads_back():
    """Any bits at all, through the printer and the parser and back into a resource file."""
    noise = np.random.default_rng(0).bytes(8192)
    Path("noise").write_bytes(noise)
    for elem, size in (("f16", 2), ("bf16", 2), ("f32", 4), ("f64", 8)):
        text = module(f"resource<{elem}[{len(noise) // size}], 0>")
        text = text.replace(b"{level", b'{resources = "noise", level')
        gopt("-", "-passes", "-o", "back.gir", text=gopt("-", "-passes", text=text).encode())
        assert Path("back.gir.weights").read_bytes() == noise, elem


def irregular_texts():
    plain = module(ramp(2))
    windows = b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n")
    assert gopt("-", "-passes", text=windows) == gopt("-", "-passes", text=plain)
    assert "<stdin>:2:1: error: unexpected byte 0x00" in gopt("-", text=b"\n\0", status=1)
    for end in range(plain.index(b"func") + 1, len(plain) - 1, 5):
        assert "<stdin>:" in gopt("-", "-passes", text=plain[:end], status=1)
    for deep in ("[" * 100000, "[" * 1000 + "]" * 1000, "1" + " + 1" * 100000):
        assert "nested over 500 deep" in gopt("-", text=module(deep), status=1)


large_tensors_go_to_a_resource_file()
every_float_reads_back()
irregular_texts()
