"""A library that runs in a process of its own, as one with the user's C must."""

from __future__ import annotations

import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from esterel import toolchain
from esterel.backends.ffi import preamble
from esterel.diagnostics import Diagnostic, UsageError
from esterel.ir.kernel.uses import HostObject
from esterel.simulate.host import HostCrash, HostError, HostTimeout
from esterel.simulate.native.library import CData, LoadedLibrary, foreign
from esterel.source import Place

_MAP, _LOAD, _MEASURE, _COPY = range(16, 20)  # the last commands of runtime/engine.h
_WORKER_LIBRARIES = ["-ldl"] if sys.platform == "linux" else []
_NO_SANITISER = "-fno-sanitize=all"  # $CFLAGS may ask for one, which the worker can have and Python cannot
_FIRST_WINDOWS_FAULT = 0x80000000  # there, the exit status tells of a crash

ALIGNMENT = 64  # enough for any type
FIRST_SHARED_BYTES = 1 << 16
SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_PAST_DEADLINE = 1.0  # what was found just in time is still replayed
SECONDS_TO_EXIT = 2.0  # for the host's `atexit` functions and destructors


class Worker(LoadedLibrary):
    """Runs in a process of its own (runtime/worker.c), where the user's C can crash, exit or hang.

    The memory that the two share holds the channel, then the attached arrays, then what is lent. Each process has it at
    its own address, and every pointer that is stored in it is one of the worker's.
    """

    def __init__(self, objects: Sequence[HostObject], place: Place, quiet: bool, deadline: float) -> None:
        """`objects` are those that the library's `calling` counts, and `place` is the program's."""
        self.ffi, self.sizes = foreign(), {}
        self._objects, self._place, self._deadline = objects, place, deadline
        self._parent = os.getpid()
        self._mappings: list[CData] = []
        build = partial(toolchain.build, preamble("engine.h", "worker.c"), ["-O2", "-D_GNU_SOURCE"])
        self._asker = toolchain.load_shared(self.ffi, build(".so", last_flags=[*_WORKER_LIBRARIES, _NO_SANITISER]))
        with ExitStack() as ours, ExitStack() as theirs, toolchain.workspace() as folder:
            self._file = ours.enter_context(_anonymous_file())
            self._map_here(FIRST_SHARED_BYTES)
            self._channel = self.ffi.cast("esterel_channel *", self._mappings[0])
            self.context = self._channel.context
            self._socket, other_end = socket.socketpair()
            ours.enter_context(self._socket).settimeout(SECONDS_BETWEEN_LOOKS)
            theirs.enter_context(other_end).setblocking(True)
            lifeline, held = os.pipe()
            theirs.callback(os.close, lifeline)
            ours.callback(os.close, held)
            os.chmod(
                path := toolchain.write(folder, "esterel-host.exe", build(".exe", last_flags=_WORKER_LIBRARIES)), 0o700
            )
            self._process = _spawn(path, other_end, [self._file.fileno(), lifeline], quiet)
            weakref.finalize(self, _dismiss, self._process, self._socket, ours.pop_all(), self._parent)
            self._address = self.perform(_MAP, FIRST_SHARED_BYTES)
        self._used: int = self.ffi.sizeof("esterel_channel")
        self._attached = self._used

    def load_player(self, image: bytes) -> None:
        self.load(image, is_player=True)

    def load(self, image: bytes, is_player: bool = False) -> None:
        """Later commands go to a new copy of the library, with its own variables."""
        with toolchain.workspace() as folder:
            self._channel.source = self.lend(os.fsencode(toolchain.write(folder, "host.so", image)) + b"\0")
            if complaint := self.perform(_LOAD, is_player):
                reason = os.fsdecode(self.read(self.ffi.cast("void *", complaint))).replace(folder + os.sep, "")
                raise HostError(f"the host's C cannot be loaded: {reason}")

    def _map_here(self, size: int) -> None:
        """Earlier mappings stay, since arrays point into them. They show the same bytes."""
        self._file.truncate(size)
        self._memory = mmap.mmap(self._file.fileno(), size)
        self._mappings.append(self.ffi.from_buffer(self._memory))

    def _reserve(self, size: int) -> int:
        start = self._used + -self._used % ALIGNMENT
        self._used = start + size
        if self._used > len(self._memory):
            self._map_here(max(self._used, 2 * len(self._memory)))
            self._address = self.perform(_MAP, len(self._memory))
        return start

    def attach(self, member: str, element: str, count: int, owner: CData = None) -> CData:
        self.release()
        start = self._reserve(size := count * self.ffi.sizeof(element))
        self._attached = end = start + size
        self._memory[start:end] = bytes(size)
        setattr(self.context if owner is None else owner, member, self.ffi.cast("void *", self._address + start))
        return self.ffi.cast(f"{element} *", self._mappings[-1] + start)[0:count]

    def lend(self, buffer: Any) -> CData:
        start = self._reserve(size := memoryview(buffer).nbytes)
        self._memory[start : start + size] = buffer
        return self.ffi.cast("void *", self._address + start)

    def collect(self, buffer: Any, pointer: CData) -> None:
        size = memoryview(buffer).nbytes
        self.ffi.memmove(buffer, self.read(pointer, size), size)

    def release(self) -> None:
        self._used = self._attached

    def read(self, pointer: CData, size: int | None = None) -> bytes:
        start = int(self.ffi.cast("uintptr_t", pointer)) - self._address
        if not 0 <= start < len(self._memory):
            self._channel.source = pointer
            size = self.perform(_MEASURE) if size is None else size
            start = self._reserve(size)
            self._channel.target = self.ffi.cast("void *", self._address + start)
            self.perform(_COPY, size)
        return self._memory[start : self._memory.find(b"\0", start) if size is None else start + size]

    def perform(self, command: int, number: int = 0) -> int:
        if os.getpid() != self._parent:
            raise UsageError("a machine with a C host serves only the process that made it: make one after the fork")
        try:
            if not self._asker.esterel_ask(self._channel, self._socket.fileno(), command, number):
                self._wait()
        except BaseException as problem:
            self.has_ended = True
            self._process.kill()
            self._process.wait()
            if isinstance(problem, KeyboardInterrupt) and self.context.calling > 0:
                problem.add_note(self._blame("was interrupted").message)
            raise
        result: int = self._channel.result
        return result

    def _wait(self) -> None:
        """The socket may outlive the worker, if the host has forked, or close before it, if the host closes it."""
        earliest = time.monotonic() + SECONDS_PAST_DEADLINE
        while (status := self._process.poll()) is None:
            with suppress(TimeoutError, ConnectionError, subprocess.TimeoutExpired):
                if self._socket.recv(1):
                    return
                self._process.wait(SECONDS_BETWEEN_LOOKS)
            if time.monotonic() > max(self._deadline, earliest):
                raise HostTimeout(self._blame("was stopped, since it did not return in time"))
        if 0 <= status < _FIRST_WINDOWS_FAULT:
            raise HostCrash(self._blame(f"exited with status {status}", "a host function must return to the program"))
        cause = signal.strsignal(-status) if status < 0 else f"exception {status:#x}"
        advice = "look for a bad pointer, or a stack overflow" if status > 0 or -status == signal.SIGSEGV else ""
        raise HostCrash(self._blame(f"crashed ({cause})", advice))

    def _blame(self, event: str, advice: str = "") -> Diagnostic:
        calling, notes = self.context.calling, (f"help: {advice}",) if advice else ()
        if not 0 < abs(calling) <= len(self._objects):
            return Diagnostic("host", f"the host's C {event} outside the program's calls", self._place, notes=notes)
        item = self._objects[abs(calling) - 1]
        message = f"`{item.name}` {event}" if calling > 0 else f"C {event} after `{item.name}` had returned"
        return Diagnostic("host", f"the host's {message}", item.place, notes=notes)


def _anonymous_file() -> Any:
    """One that is never written to disk, where the system has such files."""
    return open(os.memfd_create("esterel"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()  # noqa: SIM115


def _spawn(path: str, connection: socket.socket, files: Sequence[int], quiet: bool) -> subprocess.Popen[bytes]:
    """The worker inherits these alone, and is told their numbers."""
    output = subprocess.DEVNULL if quiet else None
    if sys.platform == "win32":
        import msvcrt

        handles = [connection.fileno(), *map(msvcrt.get_osfhandle, files)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return subprocess.Popen([path, *map(str, handles)], startupinfo=inherited, stdout=output, stderr=2)
    descriptors = [connection.fileno(), *files]
    return subprocess.Popen([path, *map(str, descriptors)], pass_fds=descriptors, stdout=output)


def _dismiss(process: subprocess.Popen[bytes], connection: socket.socket, descriptors: ExitStack, parent: int) -> None:
    with descriptors:
        if os.getpid() == parent:
            with suppress(OSError, subprocess.TimeoutExpired):
                connection.shutdown(socket.SHUT_WR)
                process.wait(SECONDS_TO_EXIT)
            process.kill()
            process.wait()
