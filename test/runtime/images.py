# RUN: %{emulator} GOPT_PTXAS= %python %s %t %{plain-cc}
"""ImageDecoder against Pillow. No run may print, whatever its streams hold."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numerics import Case
from PIL import Image

work = Path(sys.argv[1])
shutil.rmtree(work, ignore_errors=True)
work.mkdir(parents=True)
rng = np.random.default_rng(0)
NOISE = Image.fromarray(rng.integers(0, 256, (11, 21, 4), "u1"))
DEEP = rng.integers(0, 1 << 16, (3, 5), "u2")
NOTHING = np.zeros((0, 0, 3), "u1")


def gopt(graph, *flags):
    onnx.save(Case(graph, opset=20).model(), work / "model.onnx")
    command = ["gopt", "-verify-each", work / "model.onnx", *flags]
    return subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)


def attempt(*inputs, **environment):
    for k, x in enumerate(inputs):
        np.save(work / f"input_{k}.npy", np.frombuffer(x, "u1") if isinstance(x, bytes) else x)
    command = ["gopt-run", "model.gopt", "-input-dir=.", "-output-dir=.", "-threads=1"]
    environment = os.environ | environment
    return subprocess.run(command, cwd=work, capture_output=True, env=environment, check=False)


def run(*inputs, outputs=1):
    done = attempt(*inputs)
    assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", outputs), done
    return [np.load(work / f"output_{k}.npy") for k in range(outputs)]


def encode(kind, mode="RGB", **options):
    image = Image.fromarray(DEEP) if mode == "deep" else NOISE.convert(mode)
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def by_pillow(stream, mode="RGB"):
    return np.array(Image.open(io.BytesIO(stream)).convert(mode))


def expect(stream, wanted, tolerance=0):
    (got,) = run(stream)
    assert got.shape == wanted.shape, (stream[:40], got.shape)
    assert np.abs(got - wanted.astype(int)).max(initial=0) <= tolerance, stream[:40]


def gray(levels):
    return np.repeat(np.array(levels)[..., None], 3, 2)


def format_version():
    return (work / "model.gopt").read_bytes()[8]


PLAIN = "(uint8[N] x) => (uint8[] y) { y = ImageDecoder(x) }"
assert gopt("(uint8[N] x) => (uint8[] y) { y = Abs(x) }").returncode == 0 and format_version() == 1
assert gopt(PLAIN).returncode == 0 and format_version() == 2

MODES = {
    "BMP": "1 P RGB RGBA",
    "JPEG": "L RGB CMYK",
    "JPEG2000": "L LA RGB RGBA CMYK",
    "PNG": "1 LA P RGB RGBA",
    "PPM": "1 L RGB",
    "TIFF": "1 LA P RGB RGBA CMYK",
    "WEBP": "RGB RGBA",
}
for stream in [
    *(encode(kind, mode) for kind, modes in MODES.items() for mode in modes.split()),
    encode("JPEG", progressive=True, subsampling=1),
    encode("JPEG2000", no_jp2=True, signed=True),
    encode("JPEG2000", offset=(3, 5), tile_offset=(1, 2), tile_size=(16, 16)),
    encode("PNG", "L", transparency=7),
    encode("TIFF", compression="tiff_lzw"),
    encode("TIFF", big_tiff=True),
    *(encode("TIFF", tiffinfo={274: orientation}) for orientation in range(2, 9)),
    encode("WEBP", lossless=True),
    b"P4 8 2\n \n",
    b"P2 # 99999 99999\n2 1 15 0 15\n",
]:
    expect(stream, by_pillow(stream))
expect(stream := encode("JPEG2000", "YCbCr"), by_pillow(stream), tolerance=1)
for kind in ("PNG", "TIFF", "JPEG2000"):
    expect(encode(kind, "deep"), gray(DEEP >> 8))

# Pillow writes neither of these: an interlaced PNG, and a JPEG 2000 with a quarter of the chroma.
for name in ("interlaced.png", "subsampled.j2k"):
    stream = (Path(__file__).parent / "Inputs" / name).read_bytes()
    expect(stream, by_pillow(stream), tolerance=name.endswith("j2k"))

huge_bmp = bytearray(encode("BMP"))
huge_bmp[18:26] = np.array([30000, -30000], "<i4").tobytes()
for stream in [b"", b"P", b"BM", encode("GIF"), bytes(huge_bmp), b"P5 30000 30000 255 x"]:
    expect(stream, NOTHING)
for kind in MODES:
    stream = encode(kind)
    for length in (13, len(stream) // 2):
        expect(stream[:length], NOTHING)

# A library that cannot be opened, and one that is not what its name says.
library = work / "libwebp.so.7"
library.write_text("")
done = attempt(encode("WEBP"), LD_LIBRARY_PATH=work)
assert done.returncode == 1 and b"needs a library" in done.stderr and b"libwebp" in done.stderr
subprocess.run([sys.argv[2], "-shared", "-xc", os.devnull, "-o", library], check=True)
done = attempt(encode("WEBP"), LD_LIBRARY_PATH=work)
assert done.returncode == 1 and b"needs WebPGetInfo" in done.stderr

for graph, flags, message in [
    (PLAIN, ["-c"], "ImageDecoder needs the runtime"),
    (PLAIN, ["-target=sm_80", "-fno-fallback"], "no GPU schedule for ImageDecoder"),
    (PLAIN.replace("(x)", '<pixel_format = "HSV">(x)'), [], "must be RGB, BGR or Grayscale"),
]:
    done = gopt(graph, *flags)
    assert done.returncode == 1 and message in done.stderr, done

# The other pixel formats, a use of the sizes alone, and a loop over streams that lie end to end.
MIXED = """(uint8[N] x, uint8[M] all, int64[K] ends)
    => (uint8[] rgb, uint8[] bgr, uint8[] gray, int64[] shape, int64[] sums) {
    rgb = ImageDecoder(x)
    bgr = ImageDecoder<pixel_format = "BGR">(x)
    gray = ImageDecoder<pixel_format = "Grayscale">(x)
    first = ImageDecoder(all) shape = Shape(first)
    count = Size(ends) zero = Constant<value_ints = [0]>()
    last, sums = Loop(count, , zero) <body = round (int64 i, bool go, int64[1] start)
        => (bool again, int64[1] end, int64 sum) {
        again = Identity(go) at = Unsqueeze(i, zero) end = Gather(ends, at)
        stream = Slice(all, start, end) image = ImageDecoder(stream)
        wide = Cast<to = 7>(image) sum = ReduceSum<keepdims = 0>(wide) }> }"""
streams = [encode("PNG"), b"none", encode("JPEG"), b"P5 2 1 255 ab"]
sums = [0 if stream == b"none" else by_pillow(stream).sum() for stream in streams]
for flags in (["-O3"], ["-O0"], ["-target=sm_80"]):
    done = gopt(MIXED, *flags)
    assert done.returncode == 0 and ("runs on the CPU" in done.stderr) == ("sm_" in flags[0]), done
    for x in (streams[2], b"none"):
        rgb = NOTHING if x == b"none" else by_pillow(x)
        luma = NOTHING[..., 0] if x == b"none" else by_pillow(x, "L")
        got = run(x, b"".join(streams), np.cumsum([len(s) for s in streams]), outputs=5)
        wanted = [rgb, rgb[..., ::-1], luma[..., None], [11, 21, 3], sums]
        assert all(np.array_equal(*pair) for pair in zip(got, wanted, strict=True)), flags
