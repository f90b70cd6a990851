"""Starts a test in the empty folder that its first argument names, with a cache of its own. Any
warning that it does not expect is an error."""

import os
import re
import shutil
import signal
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import gopt
import numpy as np
import onnx.parser

folder = Path(sys.argv[1]).absolute()
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)
os.chdir(folder)
cache = folder / "cache"
os.environ["GOPT_CACHE_DIR"] = str(cache)
warnings.simplefilter("error", gopt.GoptWarning)


def parse(graph, ir_version=10, opset=21):
    return onnx.parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["": {opset}]> {graph}'
    )


def scaling(factor=2.0):
    """y = x * w, with w large enough to be stored as external data."""
    model = parse("scaling (float[N, 512] x) => (float[N, 512] y) { y = Mul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, factor, "f"), "w"))
    return model


def factor_of(session):
    [y] = session.run(None, {"x": np.ones((1, 512), "f")})
    return y[0, 0]


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error), re.S), str(error)
    else:
        raise AssertionError(f"nothing raised {pattern!r}")


@contextmanager
def warns(*patterns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", gopt.GoptWarning)
        yield
    texts = [str(warning.message) for warning in caught]
    assert len(texts) == len(patterns) and all(map(re.search, patterns, texts)), texts
    assert all(warning.filename == sys.argv[0] for warning in caught), caught[0].filename


@contextmanager
def environment(**values):
    before = dict(os.environ)
    os.environ.update({name: str(value) for name, value in values.items()})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def python(code):
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


def fork(work):
    """Starts a child, and gives a function that waits for its success."""
    if child := os.fork():
        return lambda: same(os.waitpid(child, 0)[1], 0)
    signal.alarm(120)
    try:
        work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)
