"""The system's C compiler ($CC, or else `cc`, with $CFLAGS), and a cache of what it builds. C goes in, bytes come out.

An entry of the cache is named by a hash of all that went into it, and ends with a checksum. It appears whole or not at
all, so concurrent runs need no lock: at worst both build it. It is only ever read, and a copy of it is loaded.
"""

from __future__ import annotations

import hashlib
import io
import marshal
import os
import re
import shlex
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, lru_cache
from typing import Any

from esterel.diagnostics import UsageError
from esterel.files import decode, encode, read_text, runtime_text

# Hidden symbols keep a function called `step` or `index` from being bound to the C library's.
FLAGS = ("-fPIC", "-fvisibility=hidden", "-ffp-contract=off")
SHOWN_LINES = 20  # of the compiler's complaints

MAX_CACHE_BYTES = 256 << 20
MAX_CACHE_FILES = 2000
ABANDONED_AFTER = 24 * 3600  # seconds, for the workspace of a run that was killed
SETTLED_NANOSECONDS = 2 * 10**9  # a file that changed so lately could change again within one tick of its clock
_CHECKSUM_BYTES = 32
_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT")
_SYSTEM_FOLDERS = ("/usr/local/include",)  # searched before the folders of the system's own headers


class NoCompiler(UsageError):
    """The system has no working C compiler."""


class CompilerFailure(NoCompiler):
    """Whoever gave the compiler a user's C catches this, since the fault is then likely to be the user's."""

    def __init__(self, failure: str, complaints: str) -> None:
        self.complaints = complaints
        self.excerpt = "".join(f"\n    {line}" for line in complaints.splitlines()[:SHOWN_LINES])
        super().__init__(failure + self.excerpt)


def words_of(variable: str) -> list[str]:
    """An environment variable, split as the system's shell would. On Windows a backslash is part of a path."""
    lexer = shlex.shlex(os.environ.get(variable, ""), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise UsageError(f"cannot read the environment variable {variable}: {error}") from None


def find_compiler() -> list[str]:
    if path := shutil.which(os.environ.get("CC", "").strip()):  # a whole path may hold blanks without quotes
        return [path]
    name, *arguments = words_of("CC") or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    if not (path := shutil.which(name)):
        raise NoCompiler(f"cannot find the C compiler `{name}`: install one, or name it in CC")
    return [path, *arguments]


class Compiler:
    """The compiler with some flags, and a scratch folder for the files that it is given."""

    def __init__(self, folder: str, flags: Sequence[str]) -> None:
        self.folder = folder
        self.command = [*find_compiler(), *FLAGS, *flags, *words_of("CFLAGS")]
        self.warnings = ""  # of the last run

    def run(self, *arguments: str) -> bytes:
        """Gives the output file."""
        import subprocess

        output, environment = os.path.join(self.folder, "esterel-output.bin"), os.environ | {"LC_ALL": "C"}
        command = [*self.command, *arguments, "-o", output]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
        except OSError as error:
            raise NoCompiler(f"cannot run the C compiler {command[0]}: {error.strerror}") from None
        self.warnings = done.stderr.decode(errors="replace").replace(self.folder + os.sep, "")
        if done.returncode or not os.path.exists(output):
            raise CompilerFailure(f"the C compiler {command[0]} fails with status {done.returncode}", self.warnings)
        with open(output, "rb") as file:
            return file.read()

    def _identity(self) -> str:
        binary = os.stat(self.command[0])
        return repr((self.command, _machine(), binary.st_size, binary.st_mtime_ns))

    def cached(self, inputs: Iterable[str | bytes], suffix: str, make: Callable[[], bytes]) -> bytes:
        """Like `cached`, for what also depends on this compiler and its flags."""
        return cached([self._identity(), *inputs], suffix, make)

    def preprocessed(self, path: str) -> str:
        """With its definitions of macros. It is kept for as long as the files that were read are unchanged, and so are
        the folders in which another could come to hide one of them."""
        is_scratch = path.startswith(self.folder)
        variables = [os.environ.get(name) or "" for name in _INCLUDE_VARIABLES]
        key = [self._identity(), os.getcwd(), *variables, read_text(path) if is_scratch else path]
        if entry := find(key, ".i"):
            stamps, text = marshal.loads(entry)
            if stamps == _stamps(stamps):
                return str(text)
        started, text = time.time_ns(), decode(self.run("-E", "-dD", "-w", path))
        files = {
            name for name in re.findall(r'^# \d+ "([^<].*)"', text, re.MULTILINE) if not name.startswith(self.folder)
        }
        options = [re.sub("^-(I|iquote|isystem|idirafter)", "", word) for word in self.command]
        folders = [
            *map(os.path.dirname, files),
            *options,
            *os.pathsep.join(variables).split(os.pathsep),
            *_SYSTEM_FOLDERS,
        ]
        stamps = _stamps([*files, *filter(os.path.isdir, {folder or os.curdir for folder in folders})])
        text = text.replace(os.path.basename(self.folder), "")
        if all(stamp and stamp[-1] < started - SETTLED_NANOSECONDS for stamp in stamps.values()):
            store(key, ".i", marshal.dumps((stamps, text)))
        return text


def _stamps(paths: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """What tells that a file or a folder has changed, with the time of that last. It is empty for a missing one."""
    stamps: dict[str, tuple[int, ...]] = dict.fromkeys(paths, ())
    for path in stamps:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = (
                status.st_ino,
                status.st_size,
                status.st_mtime_ns,
                max(status.st_mtime_ns, status.st_ctime_ns),
            )
    return stamps


def _machine() -> str:
    return os.uname().machine if hasattr(os, "uname") else os.environ.get("PROCESSOR_ARCHITECTURE", "")


def build(
    source: str,
    flags: Sequence[str],
    suffix: str = ".so",
    headers: Mapping[str, str] | None = None,
    last_flags: Sequence[str] = (),
) -> bytes:
    """A library, or with another suffix an executable, from C that includes none of the user's files."""
    linking = [*last_flags, *(["-shared", "-lm", *words_of("LDFLAGS")] if suffix == ".so" else [])]
    files = {"esterel-program.c": source, **(headers or {})}
    with workspace() as folder:
        compiler = Compiler(folder, ["-w", *flags])

        def make() -> bytes:
            main, *_ = [write(folder, name, text) for name, text in files.items()]
            return compiler.run(main, *linking)

        return compiler.cached([*files.values(), *linking], suffix, make)


@cache
def foreign(declarations: str) -> Any:
    """The cffi object. Parsing the declarations takes ten times as long as loading them, so they are cached too."""
    import cffi

    def parse() -> bytes:
        parser = cffi.FFI()
        parser.cdef(declarations)
        parser.set_source("declarations", None)
        with workspace() as folder, redirect_stdout(io.StringIO()):
            parser.emit_python_code(path := os.path.join(folder, "declarations.py"))
            with open(path, "rb") as file:
                return file.read()

    scope: dict[str, Any] = {}
    exec(cached([declarations, cffi.__version__], ".py", parse), scope)
    return scope["ffi"]


def load(ffi: Any, library: bytes) -> Any:
    """A copy with its own global variables. It is unloaded when the last reference to it goes."""
    with workspace() as folder:
        return ffi.dlopen(write(folder, "esterel.so", library))


load_shared = lru_cache(maxsize=16)(load)


def load_runtime(name: str, declarations: str) -> tuple[Any, Any]:
    """The cffi object and the library for one fixed file of `runtime/`. Raises NoCompiler."""
    ffi = foreign(declarations)
    return ffi, load_shared(ffi, build(runtime_text(name), ["-O2", "-fvisibility=default"]))


def write(folder: str, name: str, content: str | bytes) -> str:
    with open(path := os.path.join(folder, name), "wb") as file:
        file.write(_as_bytes(content))
    return path


def _as_bytes(content: str | bytes) -> bytes:
    return encode(content) if isinstance(content, str) else content


@contextmanager
def workspace() -> Iterator[str]:
    """A scratch folder. It is in the cache if it can be, since the system may forbid running files from its own."""
    try:
        with tempfile.TemporaryDirectory(prefix="work-", dir=_cache_folder(), ignore_cleanup_errors=True) as path:
            yield path
    except OSError as error:
        raise UsageError(f"cannot build native code: {error}") from None


def _cache_folder() -> str | None:
    """None if the user's cache cannot be had, or is not private."""
    path = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "esterel")
    with suppress(OSError):
        if not os.path.isabs(path):
            return None
        os.makedirs(path, mode=0o700, exist_ok=True)
        if hasattr(os, "getuid"):  # on Windows, a home folder is private by its access list
            status = os.stat(path)
            if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                return None
            if stat.S_IMODE(status.st_mode) != 0o700:
                os.chmod(path, 0o700)
        if os.access(path, os.W_OK):
            return path
    return None


def _checksum(parts: Iterable[str | bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(_as_bytes(part)).digest() for part in parts)).digest()


def cached(inputs: Sequence[str | bytes], suffix: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, or once gave for the same inputs."""
    if (content := find(inputs, suffix)) is None:
        store(inputs, suffix, content := make())
    return content


def _entry_name(inputs: Iterable[str | bytes], suffix: str) -> str:
    return f"built-{_checksum(inputs).hex()[:40]}{suffix}"


def find(inputs: Iterable[str | bytes], suffix: str) -> bytes | None:
    """None also for an entry that is damaged."""
    if folder := _cache_folder():
        name = _entry_name(inputs, suffix)
        with suppress(OSError), open(path := os.path.join(folder, name), "rb") as file:
            entry = file.read()
            content, checksum = entry[:-_CHECKSUM_BYTES], entry[-_CHECKSUM_BYTES:]
            if checksum == _checksum([name, content]):
                os.utime(path)
                return content
    return None


def store(inputs: Iterable[str | bytes], suffix: str, content: bytes) -> None:
    if folder := _cache_folder():
        name = _entry_name(inputs, suffix)
        with workspace() as work, suppress(OSError):
            os.replace(write(work, name, content + _checksum([name, content])), os.path.join(folder, name))
            _trim(folder)


def _trim(folder: str) -> None:
    """Removes the entries that were used longest ago. Another run may be doing the same."""
    built = []
    for entry in os.scandir(folder):
        with suppress(OSError):
            status = entry.stat()
            if entry.name.startswith("built-"):
                built.append((status.st_mtime, status.st_size, entry.path))
            elif entry.name.startswith("work-") and status.st_mtime < time.time() - ABANDONED_AFTER:
                shutil.rmtree(entry.path)
    total = 0
    for rank, (_, size, path) in enumerate(sorted(built, reverse=True), 1):
        total += size
        if total > MAX_CACHE_BYTES or rank > MAX_CACHE_FILES:
            with suppress(OSError):
                os.unlink(path)
