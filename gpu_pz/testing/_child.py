"""Runs the rules in a child process, where a crash or an endless loop does no harm.

It is forked, so it needs nothing pickled and no script imported again. It never touches CUDA.
"""

import contextlib
import ctypes
import faulthandler
import gc
import io
import os
import resource
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Generator, Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

import psutil

from gpu_pz.testing._watch import STACK_BYTES, Finding, Watch

Item = TypeVar("Item")

_SECONDS_BETWEEN_LOOKS = 0.05
# Long enough to see an endless loop go round.
_SECONDS_TO_TRACE = 0.3


class ChildDied(Exception):
    """The Watch says where."""

    def __init__(self, exit_code: int) -> None:
        names = {-number.value: number.name for number in signal.Signals}
        super().__init__(names.get(exit_code, f"exit code {exit_code}"))


def from_child(
    items: Iterator[Item], watch: Watch, timeout: float, echo: bool
) -> Generator[Item, None, None]:
    """Runs a generator there, and with `echo` prints here what it prints. Close the result."""
    ctypes.memset(ctypes.addressof(watch), 0, ctypes.sizeof(watch))
    receiving, sending = Pipe(duplex=False)
    parent, child = os.getpid(), 0
    try:
        with sending, _signals_held(), warnings.catch_warnings():
            # Python warns of a fork beside any thread. The child takes none of their locks.
            warnings.simplefilter("ignore")
            child = os.fork()
            if not child:
                receiving.close()
                _be_the_child(items, sending, watch, timeout, echo, parent)
        while message := _receive(receiving, child):
            kind, content = message
            if kind == "end":
                return
            if kind == "error":
                raise content
            if kind == "text":
                print(content, end="")
            else:
                yield content
        dead, child = child, 0
        raise ChildDied(_reap(dead))
    finally:
        receiving.close()
        if child:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            _reap(child)


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """Until the parent knows its child's id, and the child has dropped its parent's handlers."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _receive(connection: Connection, child: int) -> Any:
    """None once the child is dead. Another thread's fork may be holding the pipe open."""
    with contextlib.suppress(EOFError, psutil.NoSuchProcess):
        while not connection.poll(1):
            if psutil.Process(child).status() == psutil.STATUS_ZOMBIE and not connection.poll():
                return None
        return connection.recv()
    return None


def _reap(child: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:  # The program ignores SIGCHLD.
        return 1


class _Output(io.TextIOBase):
    def __init__(self, parent: Connection | None) -> None:
        self._parent = parent

    def write(self, text: str) -> int:
        if text and self._parent:
            self._parent.send(("text", text))
        return len(text)


def _be_the_child(
    items: Iterator[Any], out: Connection, watch: Watch, timeout: float, echo: bool, parent: int
) -> NoReturn:
    """One thread plays, on a stack of a known size, and this one keeps the time."""
    try:
        gc.freeze()  # The parent's garbage may hold a GPU's memory.
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        sys.stdout = _Output(out if echo else None)
        threading.stack_size(STACK_BYTES)
        player = threading.Thread(target=_send_all, args=(items, out))
        player.start()
        while player.is_alive() and os.getppid() == parent:
            player.join(_SECONDS_BETWEEN_LOOKS)
            if (began := watch.call_began) and time.process_time() - began > timeout:
                _trace(watch, player)
                break
    finally:
        os._exit(0)


def _trace(watch: Watch, player: threading.Thread) -> None:
    began, step, until = watch.call_began, watch.step, time.process_time() + _SECONDS_TO_TRACE
    watch.finding, watch.overdue = Finding.OVERDUE, True
    while player.is_alive() and watch.call_began == began and time.process_time() < until:
        player.join(_SECONDS_BETWEEN_LOOKS)
    watch.step = step


def _send_all(items: Iterator[Any], out: Connection) -> None:
    try:
        for item in items:
            out.send(("item", item))
        out.send(("end", None))
    except BaseException as error:
        try:
            out.send(("error", error))
        except Exception:
            out.send(("error", RuntimeError("".join(traceback.format_exception(error)))))
