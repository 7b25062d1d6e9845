"""One line of progress on a terminal, for jobs that turn out to be long."""

from __future__ import annotations

import os
import sys
import time
from typing import Self, TextIO

QUIET_SECONDS = 1.0
SECONDS_BETWEEN_UPDATES = 0.1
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
        self._write(f"{self._title} ({now - self._started:.0f} s): {status}"[: columns - 1])

    def clear(self) -> None:
        """Makes room for other output."""
        if self._shown:
            self._shown = False
            self._write("")

    def _write(self, line: str) -> None:
        self._stream.write(ERASE_LINE + line)
        self._stream.flush()
