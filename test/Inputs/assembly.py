"""Reads the assembly of CPU kernels."""

import re

# How each target stores a vector.
STORES = {
    "x86-64-v2": r"mov\w+\s+%xmm\d+, .*\(",
    "x86-64-v3": r"vmov\w+\s+%[xy]mm\d+, .*\(",
    "x86-64-v4": r"vmov\w+\s+%[xyz]mm\d+, .*\(",
    "aarch64": r"\bst[upr]+\s+[qds]\d",
}


def inner_loops(assembly):
    """Blocks that jump back to their own start."""
    blocks = re.findall(r"^(\.LBB\w+):.*\n((?:\t.*\n)+)", assembly, re.MULTILINE)
    ends = [(re.search(rf"{re.escape(label)}\n", body), body) for label, body in blocks]
    return [body[: end.end()] for end, body in ends if end]
