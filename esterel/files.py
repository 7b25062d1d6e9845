"""Reading users' files, writing ours, and the fixed text that ships in `runtime/`."""

from __future__ import annotations

import io
import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import BinaryIO

from esterel.diagnostics import UsageError

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 64 << 20
SOURCE_SUFFIX = ".strl"
PATH_VARIABLE = "ESTEREL_PATH"  # of the environment: more folders in which units are looked for

# What tells a generated file from one that somebody wrote: a line that begins in one of these ways.
_GENERATED_LINES = (
    rb"(/\*|//|--|#|<!--|;)? ?Module \S+( of \S+)?, compiled by esterel \d",
    rb"(//|--) Plays \S+ on \S+, and stops at the first wrong output",  # a test bench
    rb"<meta .*<style>/\* The palette and the colours of source text",  # a page of `esterel doc`
    rb"(\.latch \S+ (start|pause_line\d\w*) [01]|l\d+ (start|pause_line\d\w*))$",  # BLIF and AIGER of version 0.1
    rb"/\* \w+ : C CODE OF (SORTED EQUATIONS|EQUATIONS|AUTOMATON) ",  # v5's C
    rb"\.latch \S+ BOOT_REGISTER_ ",  # v5's BLIF
)


def as_text(stream: BinaryIO, newline: str | None = None) -> io.TextIOWrapper:
    """The one way from bytes to text. A byte that is not UTF-8 stays as an escape, which `encode` writes back."""
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline)


def decode(data: bytes) -> str:
    return as_text(io.BytesIO(data), newline="").read()


def encoding_advice(rejected: str) -> str:
    """What to tell the user if some text that could not be parsed holds bytes that are not text; otherwise nothing."""
    if found := re.search("[\0\udc80-\udcff]", rejected):
        return f"the byte 0x{encode(found[0]).hex()} is not UTF-8 text: save the file as UTF-8, not UTF-16 or Latin-1"
    return ""


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(path: StrPath, limit: int = MAX_FILE_BYTES) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UsageError(f"cannot read {path}: it is larger than the limit of {limit >> 20} MiB")
    return decode(data)


def check_outputs(paths: Iterable[str], inputs: Iterable[StrPath] = (), chosen: Collection[str] = ()) -> None:
    """Refuses to lose a user's file. `chosen` are the paths that the user did not name, which may replace less."""
    protected = [source for source in inputs if os.path.exists(source)]
    for path in paths:
        if not os.path.basename(path) or os.path.isdir(path):
            raise UsageError(f"cannot write {path}: it names a folder")
        if not os.path.isfile(path):
            continue
        if any(os.path.samefile(path, source) for source in protected):
            raise UsageError(f"cannot write {path}: it is an input file")
        if any(name.lower().endswith(SOURCE_SUFFIX) for name in (path, os.path.realpath(path))):
            raise UsageError(f"cannot write {path}: it is an Esterel source")
        if path in chosen and not _is_generated(path):
            advice = "move it away, or choose another name for the output"
            raise UsageError(f"cannot write {path}: it would replace a file that esterel did not generate; {advice}")


def _is_generated(path: str) -> bool:
    """An empty file counts too."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return not data or bool(re.search(rb"^(%s)" % b"|".join(_GENERATED_LINES), data, re.MULTILINE))


def write_files(
    contents: Mapping[str, str | bytes], inputs: Iterable[StrPath] = (), chosen: Collection[str] = ()
) -> None:
    """Writes every file whole or leaves them all alone, by the rules of `check_outputs`.

    Missing folders are made. A file that would not change is left untouched, so that nothing is rebuilt from it.
    """
    check_outputs(contents, inputs, chosen)
    drafts: dict[str, str] = {}
    try:
        for path, content in contents.items():
            data = encode(content) if isinstance(content, str) else content
            mode = os.stat(path).st_mode if os.path.exists(path) else None
            if mode is not None and not stat.S_ISREG(mode):  # a device or a pipe must not be replaced
                with open(path, "wb") as file:
                    file.write(data)
                continue
            if mode is not None and _holds(path, data):
                continue
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
            drafts[path] = os.path.join(os.path.dirname(os.path.realpath(path)), f".esterel-{os.urandom(8).hex()}")
            with open(drafts[path], "xb") as file:
                file.write(data)
            if mode is not None:
                os.chmod(drafts[path], stat.S_IMODE(mode))
        for path, draft in drafts.items():
            os.replace(draft, os.path.realpath(path))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.unlink(draft)


def _holds(path: str, data: bytes) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(len(data) + 1) == data
    return False


def runtime_path(name: str) -> str:
    """A file or folder of `runtime/`, which is inside the package once installed and beside it in a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    installed = os.path.join(package, "runtime")
    return os.path.join(installed if os.path.isdir(installed) else os.path.dirname(package) + "/runtime", name)


def runtime_text(name: str) -> str:
    return read_text(runtime_path(name))
