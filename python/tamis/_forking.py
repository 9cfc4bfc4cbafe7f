"""Makes a fork wait for the calls in progress: the child could never finish one, nor start another."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_turns: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_changing = threading.RLock()
_held: list["threading.RLock"] = []


def new_turn() -> "threading.RLock":
    """The lock that one model's callers hold."""
    with _changing:
        _turns.add(turn := threading.RLock())
    return turn


@contextmanager
def holding(*turns: "threading.RLock") -> Iterator[None]:
    """Several at once. No other thread takes several meanwhile, so their order does not matter."""
    with ExitStack() as stack:
        with _changing:
            for turn in turns:
                stack.enter_context(turn)
        yield


def _hold_all() -> None:
    _changing.acquire()
    for turn in list(_turns):
        turn.acquire()
        _held.append(turn)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _changing.release()


os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
