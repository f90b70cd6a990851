"""gopt's flags, as the package takes and reads them."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from gopt._source import Path

Flags: TypeAlias = "Sequence[Path]"

QUERIES = "check-rules", "help", "list-passes", "list-rules", "version"


def normalize(flags: Flags) -> list[str]:
    """One word a flag, with one dash, so that each has one spelling."""
    if isinstance(flags, str | bytes):
        raise TypeError(f"flags must be a list, such as {flags.split()!r}")
    words: list[str] = []
    for word in (os.fspath(flag) for flag in flags):
        if word.startswith("-"):
            words.append(word.removeprefix("-") if word.startswith("--") else word)
        elif words and "=" not in words[-1]:
            words[-1] += f"={word}"
        else:
            raise ValueError(f"{word!r} is not a flag, since it has no dash")
    if values(words, "o"):
        raise ValueError("-o cannot be among the flags; compile and simplify take an `output`")
    for name in QUERIES:
        if values(words, name):
            raise ValueError(f"-{name} compiles nothing; give it to the program gopt")
    return words


def values(flags: list[str], name: str) -> list[str]:
    """Of each use of that flag."""
    return [flag.partition("=")[2] for flag in flags if flag.partition("=")[0] == f"-{name}"]


def of_keywords(
    optimize: int | str | None,
    dims: Mapping[str, int] | None,
    shapes: Mapping[str, Sequence[int]] | None,
    **others: object,
) -> list[str]:
    flags = [] if optimize is None else [f"-O{optimize}"]
    flags += [f"-dim={name}={size}" for name, size in (dims or {}).items()]
    flags += [
        f"-shape={name}={'x'.join(map(str, sizes))}" for name, sizes in (shapes or {}).items()
    ]
    for name, value in others.items():
        if value is not None:
            flags.append(f"-{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return flags
