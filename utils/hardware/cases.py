"""Stores the cases of test/numerics with ONNX Runtime's answers, so that NumPy can check them."""

import importlib
import json
import re
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from kit import PRECISIONS, Array, Kit

TESTS = Path(__file__).resolve().parents[2] / "test"


def gpu_cases(test: Path) -> list[Any]:
    """Empty for a test that lit runs only on the CPU."""
    text = test.read_text()
    if not re.search(r"^# RUN:.* gpu\b", text, re.MULTILINE):
        return []
    if "check_all(CASES)" not in text or "__main__" not in text:
        sys.exit(f"{test}: error: expected check_all(CASES), under a test for __main__")
    return list(runpy.run_path(str(test))["CASES"])


def save_arrays(sample: Path, role: str, arrays: Iterable[Array]) -> None:
    for k, array in enumerate(arrays):
        np.save(sample / f"{role}_{k}.npy", array)


def overflows_f16(array: Array) -> bool:
    return array.dtype.kind == "f" and bool(
        (np.abs(array[np.isfinite(array)]) > np.finfo(np.float16).max).any()
    )


def store_case(numerics: Any, case: Any, folder: Path) -> list[str]:
    """Stores samples for gopt-run's -input-dir and -expect. Gives the precisions that hold them."""
    model = case.model()
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    precisions = list(PRECISIONS)
    for number, sizes in enumerate(case.sizes):
        sample = folder / f"sample_{number}"
        sample.mkdir()
        feeds = case.feeds(model, sizes)
        if any(map(overflows_f16, feeds.values())):
            precisions = [each for each in PRECISIONS if each != "f16"]
        save_arrays(sample, "input", feeds.values())
        save_arrays(sample, "output", case.answers(feeds))
    tolerances = {
        precision: numerics.tolerance_for(case, ["-target=sm_80", f"-precision={precision}"])
        for precision in precisions
    }
    description = {"graph": case.graph, "sizes": case.sizes, "tolerances": tolerances}
    (folder / "case.json").write_text(json.dumps(description, indent=1))
    return precisions


def store_cases(kit: Kit) -> dict[str, list[str]]:
    """Gives the precisions of each, by its test's name and its position in the CASES there."""
    sys.path.append(str(TESTS / "Inputs"))
    numerics = importlib.import_module("numerics")
    stored = {}
    for test in sorted((TESTS / "numerics").glob("*.py")):
        for number, case in enumerate(gpu_cases(test)):
            name = f"{test.stem}-{number:02}"
            stored[name] = store_case(numerics, case, kit.cases / name)
    return stored
