"""Turns C into a loaded library with the system's compiler: $CC, or else `cc`, with $CFLAGS and $LDFLAGS."""

from __future__ import annotations

import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from functools import cache
from typing import Any, NamedTuple

import cffi

from esterel.diagnostics import UsageError
from esterel.files import decode, encode, runtime_text
from esterel.ir.kernel.terms import Program
from esterel.simulate.engine import NoCompiler
from esterel.simulate.host import HostError
from esterel.simulate.native import cache as store

# Hidden symbols keep a host function called `step` or `index` from being bound to the C library's.
FLAGS = ("-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-w")
# What nothing calls is dropped, so a host file may also hold a `main` that uses the classic interface.
_STRICT_LINKING = ("-ffunction-sections", "-fdata-sections", "-Wl,-z,defs,--gc-sections")
LINK_FLAGS = ("-shared", "-lm", *(_STRICT_LINKING if sys.platform == "linux" else ()))
PREBUILT = (".o", ".a", ".so", ".dylib")
SHOWN_LINES = 20
OWN_HEADER = "esterel-host"  # the base of the header that a program includes when the user has none

_UNDEFINED = re.compile(
    r"""undefined reference to [`'](\w+)'|undefined (?:hidden )?symbol: (\w+)|"_(\w+)", referenced"""
)


class Build(NamedTuple):
    source: str
    headers: Mapping[str, str]  # generated ones, by name
    host_files: Sequence[str] = ()
    include_folder: str | None = None  # that of the user's header
    flags: Sequence[str] = ()
    private: bool = False  # its global variables must not be shared with another loading of it


@cache
def foreign() -> Any:
    """The cffi object. Parsing the declarations takes ten times as long as loading them, so they are cached too."""
    declarations = "".join(map(runtime_text, ("slots.h", "engine.h", "c/sliced.h"))) + "int fflush(void *);"
    name = store.digest([encode(declarations), encode(cffi.__version__)]) + ".py"
    with suppress(OSError, KeyError, SyntaxError, ValueError):
        if path := store.find(name):
            return runpy.run_path(path)["ffi"]
    parser = cffi.FFI()
    parser.cdef(declarations)
    parser.set_source("declarations", None)
    with store.workspace() as work, redirect_stdout(io.StringIO()):
        parser.emit_python_code(draft := os.path.join(work, name))
        ffi = runpy.run_path(draft)["ffi"]
        store.publish(draft, name)
    return ffi


@cache
def c_library() -> Any:
    return foreign().dlopen(None)


def without_builtins(program: Program) -> list[str]:
    """Flags that keep the compiler from taking the host's `abs` or `round` for its own."""
    names = [function.name for function in program.functions] + [procedure.name for procedure in program.procedures]
    return [f"-fno-builtin-{name}" for name in names]


def find_compiler() -> list[str]:
    command = _words("CC") or ["cc"]
    if not (path := shutil.which(command[0])):
        raise NoCompiler(f"cannot find the C compiler `{command[0]}`: install one, or name it in CC")
    return [path, *command[1:]]


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise UsageError(f"cannot read the environment variable {variable}: {error}") from None


def load(build: Build) -> Any:
    """The library, from the cache if it is there. It is unloaded when the last reference to it goes."""
    compiler = [*find_compiler(), *FLAGS, *build.flags, *_words("CFLAGS")]
    if build.include_folder is not None:
        compiler += ["-iquote", build.include_folder or os.curdir]
    with store.workspace() as work:
        main = os.path.join(work, "esterel-program.c")
        for name, text in {main: build.source, **build.headers}.items():
            with open(os.path.join(work, name), "wb") as file:
                file.write(encode(text))
        files = [main, *(os.path.join(os.curdir, path) if path[:1] in "-@" else path for path in build.host_files)]
        key = _key(build, compiler, files)
        with suppress(OSError):  # the file may have just been evicted, or be damaged
            if path := store.find(key):
                return _open(path, work, build.private)
        draft = os.path.join(work, key)
        _run(build, [*compiler, *files, "-o", draft, *LINK_FLAGS, *_words("LDFLAGS")])
        library = _open(draft, work, build.private)
        if key == _key(build, compiler, files):  # or the user has saved a file in the meantime
            store.publish(draft, key)
        return library


def _open(path: str, work: str, private: bool) -> Any:
    return foreign().dlopen(shutil.copy(path, os.path.join(work, "private.so")) if private else path)


def _key(build: Build, compiler: list[str], files: list[str]) -> str:
    binary = os.stat(compiler[0])
    settings = compiler, _words("LDFLAGS"), LINK_FLAGS, os.uname().machine, binary.st_size, binary.st_mtime_ns
    parts = [repr(settings), build.source, *build.headers.values()]
    if build.include_folder is not None:
        parts.append(_run(build, [*compiler, "-E", "-P", *(path for path in files if not path.endswith(PREBUILT))]))
    prebuilt = []
    for path in filter(lambda path: path.endswith(PREBUILT), files):
        with open(path, "rb") as file:
            prebuilt.append(file.read())
    return store.digest([*map(encode, parts), *prebuilt]) + ".so"


def _run(build: Build, command: list[str]) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    except OSError as error:
        raise NoCompiler(f"cannot run the C compiler {command[0]}: {error.strerror}") from None
    if done.returncode == 0:
        return decode(done.stdout)
    complaints = done.stderr.decode(errors="replace")
    shown = "".join(f"\n    {line}" for line in complaints.splitlines()[:SHOWN_LINES])
    if build.include_folder is None:
        raise NoCompiler(f"the C compiler {command[0]} fails with status {done.returncode}{shown}")
    if missing := dict.fromkeys("".join(groups) for groups in _UNDEFINED.findall(complaints)):
        raise HostError(f"the host's C does not define {', '.join(missing)}")
    raise HostError(f"the host's C does not compile:{shown}")
