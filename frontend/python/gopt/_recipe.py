"""From a session's model and options to an open engine."""

import os
from dataclasses import dataclass, replace

from gopt import _cache, _compiler, _flags, _fork, _runtime, _wire
from gopt._errors import Error, Status, of_status, warn
from gopt._options import GraphOptimizationLevel, SessionOptions, shows_warnings
from gopt._source import Source

# Sessions can do what this warning of the compiler misses.
INITIALIZERS_ADVICE = "-mutable-initializers keeps them"


@_fork.postponed()
def open_engine(source: Source, flags: list[str]) -> _runtime.Engine:
    plugins = tuple(map(os.fsencode, _flags.values(flags, "plugin")))
    if source.contents is not None:
        with open(os.memfd_create("gopt-engine"), "wb") as file:
            file.write(source.contents)
            file.flush()
            return _runtime.Engine(b"/proc/self/fd/%d" % file.fileno(), plugins)
    try:
        return _runtime.Engine(os.fsencode(source.path), plugins)
    except Error as error:
        raise of_status(error._status, f"{source.path}: {error}") from None


def is_engine(source: Source) -> bool:
    try:
        return (
            source.path.endswith(".gopt") or source.view()[: len(_runtime.MAGIC)] == _runtime.MAGIC
        )
    except OSError:
        return False


def declared_inputs(source: Source) -> list[_wire.Input]:
    """None of a model that cannot be read, of which the compiler says more."""
    try:
        return _wire.inputs(source.view())
    except (OSError, ValueError):
        return []


def size_flags(source: Source, options: SessionOptions) -> list[str]:
    named, denoted = options._named_sizes, options._denoted_sizes
    if not named and not denoted:
        return []
    flags, unused = [], {*named, *denoted}
    for given in declared_inputs(source):
        for number, axis in enumerate(() if given.has_initializer else given.axes):
            for sizes, name in (named, axis.size), (denoted, axis.denotation.upper()):
                if isinstance(name, str) and name in sizes:
                    flags.append(f"-dim={given.name}[{number}]={sizes[name]}")
                    unused.discard(name)
    for name in sorted(unused):
        warn(f"the override of {name!r} has no effect: no input has such an axis")
    return flags


def graph_flags(source: Source, options: SessionOptions) -> list[str]:
    level = min(GraphOptimizationLevel(options.graph_optimization_level).value, 3)
    return [f"-O{level}", *size_flags(source, options)]


@dataclass(frozen=True)
class Recipe:
    source: Source
    flags: list[str]
    shows_warnings: bool

    @staticmethod
    def of(source: Source, options: SessionOptions, flags: list[str]) -> "Recipe":
        """Of several -target flags the last counts."""
        target = _flags.values(flags, "target")[-1]
        others = [flag for flag in flags if not _flags.values([flag], "target")]
        flags = [f"-target={target}", *graph_flags(source, options), *others]
        return Recipe(source, flags, shows_warnings(options))

    def with_inputs(self, names: list[str]) -> "Recipe":
        return replace(self, flags=[*self.flags, f"-cut-inputs={','.join(names)}"])

    def deliver(self, messages: _compiler.Messages) -> None:
        messages.warnings = [
            text
            for text in messages.warnings
            if self.shows_warnings and INITIALIZERS_ADVICE not in text
        ]
        messages.deliver()

    def open(self) -> tuple[_runtime.Engine, str]:
        """Also gives the key."""
        request = _cache.Request(
            self.source, self.flags, lambda path: open_engine(Source(path, None), self.flags)
        )
        if engine := request.look_up():
            return engine, request.key
        if os.environ.get("GOPT_NO_COMPILE", "") not in ("", "0"):
            raise Error(
                f"GOPT_NO_COMPILE is set, and the cache has no engine for {self.source.path} "
                f"{' '.join(self.flags)} ({request.obstacle}); gopt.prefill_cache adds one"
            )
        engine = request.obtain()
        self.deliver(request.messages)
        if request.obstacle:
            warn(f"the engine is not cached, so each start compiles it: {request.obstacle}")
        return engine, request.key

    def prefill(self) -> str:
        def check(path: str) -> bool:
            try:
                open_engine(Source(path, None), self.flags)
            except Error as error:
                if error._status != Status.UNSUPPORTED:  # it is sound, but for another CPU
                    raise
            return True

        request = _cache.Request(self.source, self.flags, check)
        if not request.look_up():
            request.obtain()
        self.deliver(request.messages)
        if request.obstacle:
            raise Error(f"cannot cache the engine: {request.obstacle}")
        return request.path
