"""Progress on standard error, for jobs that turn out to be long."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TextIO

QUIET_SECONDS = 1.0
SECONDS_BETWEEN_UPDATES = 0.1
QUIET_PROCESSOR_SECONDS = 0.4
SECONDS_BETWEEN_LOGGED_LINES = 2.0
ERASE_LINE = "\r\x1b[K"


class Progress:
    """Shows nothing unless the stream is a terminal, and leaves nothing behind.

    with Progress("optimising") as progress:
        progress.show("35 registers")
    """

    def __init__(self, title: str, stream: TextIO | None = None) -> None:
        self._title = title
        self._stream = stream or sys.stderr
        self._enabled = bool(self._stream) and self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._started = time.monotonic()
        self._due = self._started + QUIET_SECONDS
        self._shown = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, status: str) -> None:
        """Cheap enough to call for every step of the job."""
        if not self._enabled or (now := time.monotonic()) < self._due:
            return
        self._due = now + SECONDS_BETWEEN_UPDATES
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        self._shown = True
        self._write(self._line(status)[: columns - 1])

    def _line(self, status: str) -> str:
        return f"{self._title} ({time.monotonic() - self._started:.0f} s): {status}"

    def clear(self) -> None:
        """Makes room for other output."""
        if self._shown:
            self._shown = False
            self._write("")

    def _write(self, line: str) -> None:
        self._stream.write(ERASE_LINE + line)
        self._stream.flush()


class BackgroundProgress(Progress):
    """For a wait that the user did not ask for, and that must be explained even in a log.

    Once the job has had a moment of the processor, a thread prints the `introduction`, whatever the job is busy with.
    Where there is no terminal, the status then comes as whole lines, now and then.
    """

    def __init__(self, title: str, introduction: Callable[[], str], stream: TextIO | None = None) -> None:
        super().__init__(title, stream)
        self._status = ""
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._report, args=[introduction, time.process_time()], daemon=True)

    def __enter__(self) -> Self:
        if self._stream:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._stream:
            self._thread.join()
        self.clear()

    def show(self, status: str) -> None:
        self._status = status

    def _report(self, introduction: Callable[[], str], processor_start: float) -> None:
        while time.process_time() - processor_start < QUIET_PROCESSOR_SECONDS:
            if self._ended.wait(SECONDS_BETWEEN_UPDATES / 2):
                return
        with suppress(OSError):  # the job's own output will meet the same fault
            print(introduction(), file=self._stream, flush=True)
            logged = ""
            while not self._ended.wait(SECONDS_BETWEEN_UPDATES if self._enabled else SECONDS_BETWEEN_LOGGED_LINES):
                if self._enabled:
                    super().show(self._status)
                elif self._status != logged:
                    print(self._line(logged := self._status), file=self._stream, flush=True)
