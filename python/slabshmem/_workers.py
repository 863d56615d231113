"""Lets a forked worker of multiprocessing leave its job as any other process does at its exit."""

import os
import signal
import sys
from typing import NoReturn

from . import _core

_exit_at_once = os._exit


def leave_job_at_exit() -> None:
    """Such a worker ends in os._exit, which skips the library's exit handler."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        from multiprocessing.util import Finalize

        # A finalizer is too early to leave: the status is not known, and threads may still run.
        Finalize(None, setattr, (os, "_exit", _leave_and_exit), exitpriority=-sys.maxsize)


def _leave_and_exit(status: int) -> NoReturn:
    try:
        # No handler of Python's could run during the wait for the other PEs.
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        _core.before_exit(status)
    finally:
        _exit_at_once(status)
