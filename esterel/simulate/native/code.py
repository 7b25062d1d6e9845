"""A program as a native engine needs it, and how that is kept from one run to the next."""

from __future__ import annotations

import copy
import io
import os
import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from esterel import toolchain
from esterel.backends.ffi import OWN_HEADER, Binding, HostTable, probe_macros
from esterel.diagnostics import UsageError
from esterel.files import PATH_VARIABLE, read_text
from esterel.ir.kernel.data import Failure, Signal
from esterel.ir.kernel.terms import Nothing, Program
from esterel.ir.types import STRING_CAPACITY
from esterel.simulate.host import Host, PythonHost
from esterel.support.record import fields, replace
from esterel.support.recursion import depth_of

if TYPE_CHECKING:
    from esterel.passes.causality.levelise import Unproved
    from esterel.simulate.probes import Probing

MAX_KEPT_DEPTH = 500  # `pickle` recurses in C


class NativeCode(NamedTuple):
    """When it has been kept, `program` has its interface and its declarations, but an empty body."""

    program: Program
    target: str  # c, c-eq or llvm
    source: str
    table: HostTable
    failures: Sequence[Failure] | bytes  # once kept, they stay pickled until one happens
    string_capacity: int  # LLVM IR has it built in

    def failure(self, number: int) -> Failure:
        failures: Sequence[Failure] = pickle.loads(self.failures) if isinstance(self.failures, bytes) else self.failures
        return failures[number - 1]

    def serves(self, program: Program, host: Host) -> bool:
        return self.target != "llvm" or isinstance(host, PythonHost) and program.string_capacity == self.string_capacity


def compile_native(
    program: Program, target: str, level: str, unproved: Unproved, probing: Probing | None = None
) -> NativeCode:
    """Probes are only for C, and need a player."""
    from esterel.pipeline import build_routine, compile_c

    table = HostTable(program, whole=program.needs_host)
    if target == "llvm":
        from esterel.backends.llvm.engine import EngineLlvm

        routine = build_routine(program, level, reentrant=True, latched_sensors=True, unproved=unproved)
        module = EngineLlvm(program, routine, table)
        source, failures = module.source, list(module.storage.failures)
    else:
        probed = probing.probed if probing else program
        c = compile_c(probed, target, level, reentrant=True, latched_sensors=True, base=OWN_HEADER, unproved=unproved)
        source, failures = Binding(c, OWN_HEADER).library(), c.failures
        source = probe_macros(probing.procedures.values()) + source if probing else source
    return NativeCode(program, target, source, table, failures, program.string_capacity)


class KeptCode:
    """The entry of the cache for these source files, as they are now, and these options."""

    def __init__(self, paths: Sequence[str], search_path: Sequence[str], options: Mapping[str, object]) -> None:
        self._paths = paths
        self._folders = [
            *map(os.path.dirname, paths),
            *search_path,
            *os.environ.get(PATH_VARIABLE, "").split(os.pathsep),
        ]
        self._sources = self._read_sources()
        self._key = [sys.version, repr(list(_own_files())), repr(options), *self._sources]

    def _read_sources(self) -> list[str]:
        """Their texts, and what tells of the files in which more units may be found.

        Nothing if one is unreadable, or a pipe, which can be read only once.
        """
        with suppress(UsageError):
            if all(map(os.path.isfile, self._paths)):
                return [*map(read_text, self._paths), repr([*map(_listing, dict.fromkeys(self._folders))])]
        return []

    def find(self) -> NativeCode | None:
        entry = toolchain.find(self._key, ".pickle") if self._sources else None
        code: NativeCode | None = pickle.loads(entry) if entry else None
        return code

    def keep(self, code: NativeCode) -> None:
        program = code.program
        outline = replace(
            program, body=Nothing(program.place), instances={}, modules=(), externs=(), string_capacity=STRING_CAPACITY
        )
        is_unchanged = self._sources and self._sources == self._read_sources()
        if is_unchanged and depth_of((outline, *code.failures), MAX_KEPT_DEPTH) < MAX_KEPT_DEPTH:
            table = copy.copy(code.table)
            table.program = outline
            with suppress(RecursionError):
                kept = code._replace(program=outline, table=table, failures=pickle.dumps(code.failures))
                toolchain.store(self._key, ".pickle", _pickled(kept))


def _pickled(code: NativeCode) -> bytes:
    """A signal loads twice as fast through its constructor, and an interface may have many thousands."""
    pickler = pickle.Pickler(file := io.BytesIO())
    values = attrgetter(*fields(Signal))
    pickler.dispatch_table = {Signal: lambda signal: (Signal, values(signal))}
    pickler.dump(code)
    return file.getvalue()


def _listing(folder: str) -> list[object]:
    with suppress(OSError), os.scandir(folder or os.curdir) as entries:
        sources = sorted(
            (entry.name, entry.stat()) for entry in entries if entry.name.endswith(".strl") and entry.is_file()
        )
        return [folder, *((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in sources)]
    return []


def _own_files() -> Iterator[tuple[str, int, int]]:
    """What stands for the compiler itself, which may change while its version does not."""
    package = os.path.dirname(toolchain.__file__)
    for root in (package, os.path.join(package, os.pardir, "runtime")):  # in a checkout, that is beside the package
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(names):
                status = os.stat(os.path.join(folder, name))
                yield name, status.st_size, status.st_mtime_ns
