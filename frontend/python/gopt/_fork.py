"""Makes a fork wait for the threads that compile or load code. The child would otherwise inherit
the locks of the cache, LLVM and the loader, without the threads that release them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

changed = threading.Condition()
busy: list[int] = []  # threads, once for each `postponed` that they are in
forking: list[int] = []


@contextmanager
def postponed() -> Iterator[None]:
    thread = threading.get_ident()
    with changed:
        changed.wait_for(lambda: thread in busy or not forking)
        busy.append(thread)
    try:
        yield
    finally:
        with changed:
            busy.remove(thread)
            changed.notify_all()


def before_fork() -> None:
    thread = threading.get_ident()
    with changed:
        forking.append(thread)
        changed.wait_for(lambda: set(busy) <= {thread})


def in_parent() -> None:
    with changed:
        forking.remove(threading.get_ident())
        changed.notify_all()


def in_child() -> None:
    global changed
    changed = threading.Condition()
    forking.clear()
    busy[:] = [thread for thread in busy if thread == threading.get_ident()]


os.register_at_fork(before=before_fork, after_in_parent=in_parent, after_in_child=in_child)
