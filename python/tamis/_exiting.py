"""Ends other threads' calls at exit: one that left the engine any later would abort the process."""

import atexit
import os
import threading
from typing import Self

_calls: set[threading.Event] = set()
_exiting = threading.Event()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def stop_if_exiting() -> None:
    """A thread ends quietly on SystemExit. The main one may still have handlers to run."""
    if _exiting.is_set() and not _on_main_thread():
        raise SystemExit


class Call:
    """A context manager that the exit waits for."""

    def __enter__(self) -> Self:
        self._done = threading.Event()
        if not _on_main_thread():
            _calls.add(self._done)
        try:
            stop_if_exiting()
        except SystemExit:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        _calls.discard(self._done)
        self._done.set()


@atexit.register
def _end_calls() -> None:
    _exiting.set()
    for done in list(_calls):
        done.wait()


os.register_at_fork(after_in_child=_calls.clear)
