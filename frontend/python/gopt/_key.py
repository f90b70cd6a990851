"""The name of an engine in the cache: a hash of all that it is made from, and of no path."""

import hashlib
import os
import threading

from gopt import _flags, _providers, _runtime, _wire
from gopt._source import Source, map_file

PIECE_BYTES = 4 << 20
MOST_THREADS = 8
PATH_FLAGS = ("-bind", "-calibrate", "-plugin", "-rules", "-tactics", "-test-vector", "-verify")


def digest(data: memoryview) -> str:
    """In pieces, since one core takes longer to hash a model than the runtime takes to open it."""
    pieces = [data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES)]
    digests = [""] * len(pieces)
    count = min(len(pieces), len(os.sched_getaffinity(0)), MOST_THREADS)

    def work(first: int) -> None:
        for number in range(first, len(pieces), count or 1):
            digests[number] = hashlib.sha256(pieces[number]).hexdigest()

    # An executor would refuse the work once the main thread has ended.
    threads = [threading.Thread(target=work, args=[first]) for first in range(1, count)]
    for thread in threads:
        thread.start()
    work(0)
    for thread in threads:
        thread.join()
    if not all(digests):
        raise MemoryError
    return "+".join(digests)


def path_digest(path: str, depth: int = 2) -> object:
    """Of a file, or of a folder of samples, each of which may be a folder."""
    if not os.path.isdir(path):
        return digest(map_file(path))
    names = sorted(name for name in os.listdir(path) if depth and not name.startswith("."))
    return [(name, path_digest(os.path.join(path, name), depth - 1)) for name in names]


def flag_digest(flag: str, flags: list[str]) -> object:
    name, _, value = flag.partition("=")
    if name in ("-target", "-host"):
        return name, value.replace("native", _runtime.NATIVE_TARGET)
    if name == "-metric":
        return flag, [path_digest(word) for word in value.split() if os.path.isfile(word)]
    if name == "-tactics" and _flags.values(flags, "tune"):
        return name  # it is then written
    if name not in PATH_FLAGS or not value:
        return flag
    given, _, path = value.partition("=") if name == "-bind" else ("", "", value)
    return name, given, path_digest(path)


def key_of(source: Source, flags: list[str]) -> str:
    """The flags have one -target. Raises OSError or ValueError if a file cannot be read."""
    model = source.view()
    folder = os.path.dirname(source.path)
    parts: list[object] = [_runtime.VERSION, _runtime.SOURCE_DIGEST, digest(model)]
    parts += [digest(map_file(os.path.join(folder, name))) for name in _wire.data_files(model)]
    parts += [flag_digest(flag, flags) for flag in flags]
    if _providers.is_gpu(_flags.values(flags, "target")[0]):
        # Which ptxas there is does not count, since a machine that only runs engines has none.
        parts.append(os.environ.get("GOPT_PTXAS") == "")
        if not _flags.values(flags, "host"):
            parts.append(_runtime.BASELINE_TARGET)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
