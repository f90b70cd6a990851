# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %{lookup-code}
# RUN: %python %s %t.so
"""Every form of .npy file that NumPy writes is read, and broken ones are refused."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper
from runner import run


def make_engine(raw_type):
    subprocess.run(["write-engine", "e.gopt", sys.argv[1], str(raw_type)], check=True)


def echo(array, says=""):
    np.save("in.npy", array)
    run("e.gopt", "-input=raw=in.npy", "-output-dir=.", says=says)
    return np.load("output_1.npy")


for name in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]:
    dtype = np.dtype(name)
    make_engine(helper.np_dtype_to_tensor_dtype(dtype))
    values = {"f": [0, -1.5, 100], "i": [0, -2, 100], "u": [0, 2, 100], "b": [0, 1, 1]}[dtype.kind]
    for order in "<>":
        got = echo(np.array(values, dtype.newbyteorder(order)), says=str(values))
        assert got.dtype == dtype and got.tolist() == values
    run("e.gopt", "-dim=length=200", "-output-dir=.")
    random = np.load("output_1.npy").astype("f8")
    assert np.abs(random).max() <= 1 and random.std() > 0.4

make_engine(TensorProto.FLOAT8E5M2)
assert echo(np.array([1.5, -2], ml_dtypes.float8_e5m2), says="[1.5, -2]").tolist() == [0x3E, 0xC0]

make_engine(TensorProto.BFLOAT16)
bits = np.array([0x3FC0, 0xC000], "u2")
for array in (bits, bits.view("V2")):
    got = echo(array, says="bfloat16[2]  [1.5, -2]")
    assert got.dtype == bits.dtype and got.tolist() == bits.tolist()
np.save("in.npy", np.ones(2, "f2"))
advice = "save its bit patterns, as array.astype(ml_dtypes.bfloat16).view('uint16')"
run("e.gopt", "-input=raw=in.npy", status=1, says=advice)

x = np.arange(6, dtype="f4").reshape(2, 3)
np.save("ids.npy", np.zeros(2, "i8"))
for version in (1, 2, 3):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(x), (version, 0))
    run("e.gopt", "-input=x=x.npy", "-input=token_ids=ids.npy", "-output-dir=.")
    np.testing.assert_array_equal(np.load("output_0.npy"), x)


def with_header(descr="'<f4'", order="False", shape="(2, 3)"):
    text = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + x.tobytes()


good = with_header()
Path("x.npy").write_bytes(good)
run("e.gopt", "-input=x=x.npy")
for contents, message in [
    (b"", "not a .npy file"),
    (good[:6] + b"\x04" + good[7:], "format is 4"),
    (good[:20], "header is cut off"),
    (b"\x93NUMPY\x02\x00\x00\x00\x01\x00" + bytes(65536), "header has over 65535 bytes"),
    (good[:-1], "the file is cut off"),
    (with_header(shape="(1099511627776, 3)"), "the file is cut off"),
    (with_header(shape="(4611686018427387904, 3)"), "no valid 'shape'"),
    (with_header(shape="(-2, 3)"), "no valid 'shape'"),
    (with_header(shape="(2, 3"), "no valid 'shape'"),
    (with_header(shape=str((1,) * 11)), "more than 10 axes"),
    (with_header(order="1"), "no valid 'fortran_order'"),
    (with_header(descr="'<c8'"), "type is '<c8'"),
    (with_header(descr="'|O'"), "type is '|O'"),
    (with_header(descr="[('a', '<f4')]"), "named fields"),
]:
    Path("x.npy").write_bytes(contents)
    run("e.gopt", "-input=x=x.npy", status=1, says=message)
