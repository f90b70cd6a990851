"""A folder of engines, KEY.gopt, that processes share.

An engine is compiled under the lock KEY.lock in a folder KEY.*.part, opened there, and renamed. An
open engine is a mapping, so deleting its file harms nobody. A hit renews the file's time, by which
the least recently used are evicted."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Generic, TypeVar

from gopt import _compiler, _fork
from gopt._errors import Error, Status
from gopt._key import key_of
from gopt._source import Source

DEFAULT_SIZE = "10G"
ABANDONED_SECONDS = 24 * 3600  # after which a lock or a part is that of a process that was killed
OWN_NAME = re.compile(r"[0-9a-f]{64}\.(gopt|lock|\w+\.part)")

Opened = TypeVar("Opened")


def size_limit() -> int:
    text = os.environ.get("GOPT_CACHE_SIZE") or DEFAULT_SIZE
    if not (size := re.fullmatch(r"([0-9]+)([KMG]?)", text)):
        raise Error(f"GOPT_CACHE_SIZE is {text!r}, but must be a size such as 512M or 20G")
    return int(size[1]) << 10 * ["", "K", "M", "G"].index(size[2])


def find_folder() -> str:
    """Whoever can write to it can run code in this process, so the default one is private."""
    if folder := os.environ.get("GOPT_CACHE_DIR"):
        os.makedirs(folder, exist_ok=True)
        return os.path.abspath(folder)
    base = os.environ.get("XDG_CACHE_HOME", "")
    folder = os.path.join(
        base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "gopt", "engines"
    )
    if not os.path.isabs(folder):
        raise OSError(0, "there is no home folder", folder)
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.stat(folder)
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise OSError(0, "other users can write to it", folder)
    return folder


@contextmanager
def locked(path: str) -> Iterator[None]:
    """The lock only saves work. So it may be deleted, though two might then compile at once."""
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            with suppress(OSError):
                os.unlink(path)


def evict(folder: str, limit: int) -> None:
    """Other processes may be doing the same."""
    engines = []
    for name in filter(OWN_NAME.fullmatch, os.listdir(folder)):
        path = os.path.join(folder, name)
        with suppress(OSError):
            status = os.stat(path)
            if name.endswith(".gopt"):
                engines.append((status.st_mtime_ns, status.st_size, path))
            elif status.st_mtime < time.time() - ABANDONED_SECONDS:
                (shutil.rmtree if name.endswith(".part") else os.unlink)(path)
    total = 0
    for _, size, path in sorted(engines, reverse=True):
        total += size
        if total > limit:
            with suppress(OSError):
                os.unlink(path)


def reason(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)


class Request(Generic[Opened]):
    """For one engine. `open_engine` takes a path, and raises the runtime's errors."""

    def __init__(
        self, source: Source, flags: list[str], open_engine: Callable[[str], Opened]
    ) -> None:
        self.source, self.flags, self.open_engine = source, flags, open_engine
        self.messages = _compiler.Messages("", "", [])
        self.key = self.path = ""
        self.obstacle = ""  # why the cache does not have the engine
        try:
            self.key = key_of(source, flags)
            self.path = os.path.join(find_folder(), f"{self.key}.gopt")
        except (OSError, ValueError) as error:
            self.obstacle = reason(error)

    def look_up(self) -> Opened | None:
        if not self.path:
            return None
        try:
            engine = self.open_engine(self.path)
        except Error as error:
            if error._status not in (Status.SYSTEM, Status.ENGINE):
                raise
            self.obstacle = str(error)
            return None
        with suppress(OSError):
            os.utime(self.path)
        self.obstacle = ""
        return engine

    def obtain(self) -> Opened:
        """Compiles it unless another process does. Afterwards `obstacle` is empty if it is kept."""
        with _fork.postponed(), ExitStack() as stack:
            scratch = None
            try:
                if self.path:
                    folder = os.path.dirname(self.path)
                    stack.enter_context(locked(os.path.join(folder, f"{self.key}.lock")))
                    if (engine := self.look_up()) is not None:
                        return engine
                    scratch = tempfile.TemporaryDirectory(".part", f"{self.key}.", folder)
            except OSError as error:
                self.obstacle = reason(error)
            path = os.path.join(
                stack.enter_context(scratch or tempfile.TemporaryDirectory(prefix="gopt-")),
                "model.gopt",
            )
            self.messages = _compiler.invoke(self.source, path, self.flags)
            engine = self.open_engine(path)
            if scratch:
                self.keep(path)
            return engine

    def keep(self, path: str) -> None:
        limit = size_limit()
        try:
            if key_of(self.source, self.flags) != self.key:
                raise ValueError("its files changed while it was compiled")
            if os.path.getsize(path) > limit:
                raise ValueError("it is larger than GOPT_CACHE_SIZE")
            os.replace(path, self.path)
            self.obstacle = ""
            evict(os.path.dirname(self.path), limit)
        except (OSError, ValueError) as error:
            self.obstacle = reason(error)
