"""The Python interface."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from esterel.diagnostics import Diagnostic, UsageError
from esterel.elaborate.search import completed, read_sources
from esterel.files import StrPath
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.passes.externs import ExternUse
from esterel.pipeline import link
from esterel.simulate.machine import Machine, choose_host, with_header
from esterel.source import Source
from esterel.support.recursion import deep_recursion

if TYPE_CHECKING:
    from esterel.simulate.models import Models
    from esterel.simulate.native.code import NativeCode
    from esterel.simulate.sliced import SlicedMachine
    from esterel.verify.coverage import Coverage
    from esterel.verify.project import Project
    from esterel.verify.results import Report
    from esterel.verify.testgen import Tests

Names = str | Iterable[str]


class Design:
    """A linked program. `inputs`, `outputs` and `sensors` map names to the names of types, or to None if pure."""

    def __init__(self, sources: list[Source], main: str | None, first_source: str | None, integer_bits: int) -> None:
        self.program = program = with_header(link(sources, main, integer_bits=integer_bits), first_source)
        self.name = program.name
        self.inputs = _types(program.inputs)
        self.outputs = _types(program.outputs)
        self.sensors = _types(program.sensors)
        self.input_bits = {name: bit for bit, name in enumerate(self.inputs)}  # in the rows of a batch
        self.output_bits = {name: bit for bit, name in enumerate(self.outputs)}
        self.warnings = program.warnings
        self._sources = sources
        self._compiled: dict[tuple[str | None, str], NativeCode] = {}  # by engine and level
        self._modelled: dict[frozenset[str], Program] = {}  # by the modules that have a model in Python
        self._first_source = first_source

    @deep_recursion
    def machine(
        self,
        engine: str | None = None,
        level: str | int = 1,
        host: object = None,
        tasks: object = None,
        models: Models | None = None,
    ) -> Machine:
        """A new machine, before its first instant.

        `engine` is "c", "c-eq", "llvm", "circuit" or "interpreter", and `level` is 0, 1, "area" or "speed". `host`
        is the path of a C file or a list of them, or else Python definitions in a mapping, module or other object.
        `tasks` holds the callables of tasks, if `host` does not. `models` has, by the name of an extern module, the
        class that stands for it.
        """
        chosen, level = choose_host(self.program, self._first_source, host), str(level)
        if models:
            from esterel.simulate.models import ModelHost

            program = self._with_models(frozenset(models))
            return Machine(program, engine, level, ModelHost(program, models, chosen), host if tasks is None else tasks)
        machine = Machine(self.program, engine, level, chosen, tasks, self._compiled.get((engine, level)))
        if machine.code and not self.program.types:  # with abstract types, the engine depends on the host
            self._compiled[engine, level] = machine.code
        return machine

    def _with_models(self, names: frozenset[str]) -> Program:
        if names not in self._modelled:
            if unknown := names - {module.name for module in self.program.modules if module.extern}:
                raise UsageError(f"the program runs no extern module called {min(unknown)}")
            bits, externs = self.program.integer.width, ExternUse(in_python=names)
            program = link(self._sources, self.name, integer_bits=bits, externs=externs)
            self._modelled[names] = with_header(program, self._first_source)
        return self._modelled[names]

    @deep_recursion
    def sliced(self, instances: int = 512, level: str | int = 1) -> SlicedMachine:
        """Many independent machines that react together, for a program without data."""
        from esterel.simulate.sliced import SlicedMachine

        return SlicedMachine(self.program, instances, str(level))

    @deep_recursion
    def check(self) -> list[Diagnostic]:
        """As `esterel check`: raises ProgramError, or gives the warnings."""
        from esterel.elaborate.analysis import mistakes_in
        from esterel.verify.check import check_program

        return [*self.warnings, *mistakes_in(self._sources), *check_program(self.program, self._first_source)]

    @deep_recursion
    def verify(
        self,
        never: Names = (),
        always: Names = (),
        observer: Names = (),
        assume: Names = (),
        response: Iterable[tuple[str, str, int | str] | tuple[str, str, int | str, str]] = (),
        *,
        eventually: Iterable[tuple[str, str] | tuple[str, str, str]] = (),
        fair: Names = (),
        checks: bool = True,
        dead_code: bool = False,
        host: object = None,
        timeout: float | None = None,
    ) -> Report:
        """As `esterel verify`. The report is true if all is proved. `host` is as for `machine`."""
        from esterel.formal.portfolio import within
        from esterel.verify.properties import Request, verify
        from esterel.verify.requirements import responses_of

        responses = responses_of(response, eventually)
        request = Request(
            _names(never), _names(always), _names(observer), _names(assume), responses, checks, dead_code, _names(fair)
        )
        return verify(self._project(host), request, within(timeout))

    @deep_recursion
    def equiv(self, other: Design, *, host: object = None, timeout: float | None = None) -> Report:
        """As `esterel equiv`. The report is true if the two are proved equivalent."""
        from esterel.formal.portfolio import within
        from esterel.verify.equivalence import equivalence

        return equivalence(self._project(host), other._project(host), within(timeout))

    @deep_recursion
    def testgen(
        self,
        assume: Names = (),
        *,
        values: Mapping[str, Sequence[object]] | None = None,
        host: object = None,
        timeout: float | None = None,
    ) -> Tests:
        """As `esterel testgen`. `values` lists, by the name of an abstract type, the values for its inputs."""
        from esterel.formal.portfolio import within
        from esterel.verify.testgen import generate_tests

        return generate_tests(self._project(host)._replace(values=values or {}), _names(assume), within(timeout))

    @deep_recursion
    def coverage(self, script: str, *, host: object = None) -> Coverage:
        """As `esterel run --coverage`, for the text of a script. Raises the first error that the script meets."""
        from esterel.verify.coverage import measure

        return measure(self.program, script, choose_host(self.program, self._first_source, host))

    def _project(self, host: object) -> Project:
        from esterel.verify.hosts import HostCode
        from esterel.verify.project import Project

        return Project(self._sources, self.name, HostCode(self._first_source, host), self.program.integer.width)

    def __repr__(self) -> str:
        return f"<Esterel module {self.name}>"


def _search(path: Iterable[StrPath], constants: Mapping[str, object] | None) -> tuple[list[StrPath], list[str]]:
    texts = {
        name: str(value).lower() if isinstance(value, bool) else value for name, value in (constants or {}).items()
    }
    return [path] if isinstance(path, (str, os.PathLike)) else list(path), [
        f"{name}={text}" for name, text in texts.items()
    ]


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _types(signals: list[Signal]) -> dict[str, str | None]:
    return {signal.name: str(signal.type) if signal.type else None for signal in signals}


@deep_recursion
def load(
    *paths: StrPath | Iterable[StrPath],
    main: str | None = None,
    integer_bits: int = 32,
    path: Iterable[StrPath] = (),
    constants: Mapping[str, object] | None = None,
) -> Design:
    """Links files, given one by one or as a list. Raises ProgramError if they are not a valid program.

    `path` and `constants` are as `--path` and `--set`. A constant is a number, a boolean, or else Esterel text.
    """
    groups = [[group] if isinstance(group, (str, os.PathLike)) else group for group in paths]
    names = [os.fspath(path) for group in groups for path in group]
    if not names:
        raise UsageError("load needs at least one file")
    return Design(read_sources(names, *_search(path, constants)), main, os.path.abspath(names[0]), integer_bits)


@deep_recursion
def loads(
    text: str,
    main: str | None = None,
    integer_bits: int = 32,
    path: Iterable[StrPath] = (),
    constants: Mapping[str, object] | None = None,
) -> Design:
    """Like `load`, from source text."""
    return Design(
        completed([Source("<string>", text.removeprefix("\ufeff"))], *_search(path, constants)),
        main,
        None,
        integer_bits,
    )
