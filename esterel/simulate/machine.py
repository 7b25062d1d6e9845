"""What the Python interface and `esterel run` drive: an engine behind checks, with its host and its running tasks."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from esterel.diagnostics import EsterelError, ProgramError, UsageError
from esterel.files import StrPath, read_text
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import Uses
from esterel.simulate.engine import ENGINE_NAMES, NATIVE_ENGINES, NO_RESULTS, Engine, Inputs, Reaction, Results, Start
from esterel.simulate.host import Host, HostError, PythonHost, header_path
from esterel.simulate.interface import Interface
from esterel.support.record import replace
from esterel.support.recursion import deep_recursion, is_small

if TYPE_CHECKING:
    from esterel.backends.ffi import HostTable
    from esterel.passes.causality.levelise import Unproved
    from esterel.simulate.native.batch import Batch
    from esterel.simulate.native.code import NativeCode

LEVELS = ("0", "1", "area", "speed")
EVENTS = ("Started", "Suspended", "Killed")


class Stopped(EsterelError):
    """A reaction was asked of a machine that an error has stopped."""

    def __init__(self) -> None:
        super().__init__("no input until reset (see previous errors)")


class Task:
    """One run of a task. Its `state` is "running", "suspended", "returned" or "killed"."""

    def __init__(self, interface: Interface, start: Start) -> None:
        self._interface = interface
        self.start = start
        task = start.launch.task
        self.name = task.name
        self.signal = start.launch.signal.name
        self.references = tuple(map(interface.present, task.references, start.references))
        self.arguments = tuple(map(interface.present, task.parameters, start.arguments))
        self.state = "running"
        self.on_kill: Callable[[], object] | None = None
        self.outcome: tuple[Any, tuple[Any, ...]] | None = None  # the return signal's value, and the results

    def finish(self, *results: Any, value: Any = None) -> None:
        """Returns in the next reaction, with the new values of the references and the value of the return signal.

        The return is repeated while the task is suspended, and held back while it would break a relation.
        """
        given = self._interface.admit_inputs({self.signal: True if value is None else value})
        self.outcome = given.get(self.signal, True), self._interface.admit_results(self.signal, results)

    def __repr__(self) -> str:
        return f"<task {self.name} return {self.signal}: {self.state}>"


SavedTasks = tuple[tuple[Task, str, Any], ...]


class Tasks:
    """The live tasks, by the name of their return signal."""

    def __init__(self, interface: Interface, starters: PythonHost) -> None:
        self._interface = interface
        self._starters = starters
        self.live: dict[str, Task] = {}

    def with_returns(self, given: Inputs, given_results: Results) -> tuple[Inputs, Results]:
        """Adds the returns of finished tasks. A return without results leaves the references as they were."""
        inputs, results = dict(given), dict(given_results)
        for name, task in self.live.items():
            if task.outcome and name not in inputs and not self._interface.broken_relation({*inputs, name}):
                inputs[name], results[name] = task.outcome
            elif name in inputs:
                results.setdefault(name, task.outcome[1] if task.outcome else task.start.references)
        return inputs, results

    def update(self, reaction: Reaction, inputs: Inputs) -> list[tuple[str, Task]]:
        """Follows a reaction, and gives its events: a task is "Started", "Suspended" or "Killed"."""
        suspended = dict.fromkeys(self.live[launch.signal.name] for launch in reaction.suspended)
        killed = dict.fromkeys(self.live[launch.signal.name] for launch in reaction.killed)
        for name, task in list(self.live.items()):
            task.state = "suspended" if task in suspended else "running"
            if task in killed or name in inputs and task not in suspended:
                del self.live[name]
                task.state = "killed" if task in killed else "returned"
        started = [Task(self._interface, start) for start in reaction.started]
        self.live.update((task.signal, task) for task in started)
        groups = zip(EVENTS, (started, [*suspended], [*killed]), strict=True)
        return [(event, task) for event, tasks in groups for task in tasks]

    def notify(self, events: list[tuple[str, Task]]) -> None:
        for event, task in events:
            if event == "Killed" and task.on_kill:
                task.on_kill()
        for event, task in events:
            if event == "Started" and (starter := self._starters.find(task.name)):
                starter(task, *task.start.launch.task.as_declared(task.references + task.arguments))

    def save(self) -> SavedTasks:
        return tuple((task, task.state, task.outcome) for task in self.live.values())

    def restore(self, saved: SavedTasks) -> None:
        """Kills the tasks that were not alive then."""
        kept = {task.signal: task for task, _, _ in saved}
        dropped = [task for name, task in self.live.items() if kept.get(name) is not task]
        self.live = kept
        for task, state, outcome in saved:
            task.state, task.outcome = state, outcome
        for task in dropped:
            task.state = "killed"
        self.notify([("Killed", task) for task in dropped])


class Snapshot(NamedTuple):
    """What `Machine.save` gives."""

    kind: tuple[Program, str, str, Host | None]  # of the machines that can take it
    state: Hashable
    tasks: SavedTasks
    alive: bool


class Machine:
    """One running instance of a program. Without `engine`, it is native code if it can be, and interpreted if not."""

    @deep_recursion
    def __init__(
        self,
        program: Program,
        engine: str | None = None,
        level: str = "1",
        host: Host | None = None,
        tasks: object = None,
        code: NativeCode | None = None,
    ) -> None:
        """`code` is what a native engine of this program and level has compiled before."""
        check_level(level)
        host = host or PythonHost()
        self.program = program
        self.interface = Interface(program, host)
        self.engine: Engine
        if code and code.serves(program, host):
            from esterel.simulate.native.engine import NativeEngine

            self.engine_name, self.engine = code.target, NativeEngine(program, level, host, code)
        elif engine is None:
            self.engine_name, self.engine = _default_engine(program, level, host)
        else:
            self.engine_name, self.engine = engine, create_engine(engine, program, level, host)
        host.prepare(program)
        needs_room = self.engine_name not in NATIVE_ENGINES and not is_small((program.interface, program.body))
        self._react = deep_recursion(self.engine.react) if needs_room else self.engine.react
        self.alive = True  # until the instant in which the program ends
        self.stopped = False  # by an error
        self.events: list[tuple[str, Task]] = []  # the tasks "Started", "Suspended" or "Killed" in the last instant
        starters = host if tasks is None and isinstance(host, PythonHost) else PythonHost(tasks)
        self._tasks = Tasks(self.interface, starters)
        self._kind = program, self.engine_name, level, host if program.types else None

    @property
    def code(self) -> NativeCode | None:
        """What the engine has compiled, if it is a native one."""
        return getattr(self.engine, "code", None)

    @property
    def tasks(self) -> Mapping[str, Task]:
        """The live tasks, by the name of their return signal."""
        return self._tasks.live

    def react(self, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> dict[str, Any]:
        """Runs one instant, and gives the present outputs. Refused inputs raise InputError and change nothing."""
        return self.step(self.interface.admit_inputs({**inputs, **named} if inputs else named))

    def with_returns(self, inputs: Inputs, results: Results) -> tuple[Inputs, Results]:
        """All that the engine will be given for these inputs."""
        return self._tasks.with_returns(inputs, results)

    def step(self, inputs: Inputs, results: Results = NO_RESULTS) -> dict[str, Any]:
        """`react` for names and values that the interface has already admitted."""
        if self.stopped:
            raise Stopped
        if self._tasks.live:
            inputs, results = self.with_returns(inputs, results)
        if self.interface.has_relations and (broken := self.interface.broken_relation(inputs)):
            raise broken
        self.stopped = True  # and it stays so, whatever is raised
        reaction = self._react(inputs, results)
        self.stopped, self.alive = False, reaction.alive
        if self.program.launches:
            self.events = self._tasks.update(reaction, inputs)
            self._tasks.notify(self.events)
        return self.shown(reaction.outputs) if self.program.types or self.program.named_types else reaction.outputs

    def shown(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        """An engine's outputs as the user sees them."""
        signals = self.interface.outputs
        return {name: self.interface.present(signals[name].type, value) for name, value in outputs.items()}

    def batch(self, present: Any, values: Mapping[str, Any] | None = None) -> Batch:
        """Runs many instants without leaving native code.

        `present` has a row of 32-bit words for each, where the n-th input has bit n % 32 of word n // 32. `values`
        has an array, with an element per instant, for each valued input and sensor that is used.
        """
        from esterel.simulate.native.batch import PreparedBatch

        if self.stopped:
            raise Stopped
        prepared = PreparedBatch(self.engine, self.interface, present, values or {})
        self.stopped = True
        batch, self.alive = prepared.run(self.alive)
        self.stopped = False
        return batch

    def reset(self) -> None:
        """Goes back to before the first instant. Live tasks are killed."""
        self.engine.reset()
        self.alive, self.stopped, self.events = True, False, []
        self._tasks.restore(())

    def save(self) -> Snapshot:
        """The state of the program, but not that of the host's code."""
        if self.stopped:
            raise Stopped
        return Snapshot(self._kind, self.engine.save(), self._tasks.save(), self.alive)

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot) or snapshot.kind != self._kind:
            raise UsageError("this state was not saved by a machine of the same program, engine, level and host")
        self.engine.restore(snapshot.state)
        self.alive, self.stopped, self.events = snapshot.alive, False, []
        self._tasks.restore(snapshot.tasks)


def check_level(level: str) -> None:
    if level not in LEVELS:
        raise UsageError(f"there is no level {level!r}: choose among {', '.join(LEVELS)}")


def create_engine(name: str, program: Program, level: str = "1", host: Host | None = None) -> Engine:
    if name not in ENGINE_NAMES:
        raise UsageError(f"there is no engine {name!r}: choose among {', '.join(ENGINE_NAMES)}")
    if name == "interpreter":
        from esterel.simulate.interpreter import Interpreter

        return Interpreter(program, level, host)
    if name == "circuit":
        from esterel.simulate.circuit_engine import CircuitEngine

        return CircuitEngine(program, level, host)
    return _native_engine(program, name, level, host, unproved="monitor")


def _native_engine(program: Program, target: str, level: str, host: Host | None, unproved: Unproved) -> Engine:
    from esterel.simulate.native.code import compile_native
    from esterel.simulate.native.engine import NativeEngine
    from esterel.simulate.native.jit import require_llvmlite
    from esterel.toolchain import find_compiler

    if target != "llvm":
        find_compiler()
    elif host is None or isinstance(host, PythonHost):
        require_llvmlite()
    else:
        raise UsageError("the engine llvm cannot call a host in C: choose another")
    return NativeEngine(program, level, host, compile_native(program, target, level, unproved))


def _default_engine(program: Program, level: str, host: Host) -> tuple[str, Engine]:
    """Native code, unless the program may have a causality error, which the interpreter explains better."""
    if not (isinstance(host, PythonHost) and program.types):  # native code cannot hold Python's objects
        from esterel.toolchain import NoCompiler

        try:
            try:
                return "c", _native_engine(program, "c", level, host, unproved="refuse")
            except NoCompiler as error:
                if not isinstance(host, PythonHost):
                    raise
                with suppress(NoCompiler):
                    return "llvm", _native_engine(program, "llvm", level, host, unproved="refuse")
                print(f"esterel: warning: {error}; interpreting the program", file=sys.stderr)
        except HostError:
            raise
        except ProgramError as error:
            first = error.diagnostics[0]
            notes = ("note: the program is interpreted instead of compiled; `esterel check` tells more",)
            print(first._replace(severity="warning", related=(), notes=notes), file=sys.stderr)
    return "interpreter", create_engine("interpreter", program, level, host)


def with_header(program: Program, first_source: StrPath | None) -> Program:
    """The program with strings as long as the user's header, or $CFLAGS, makes STRLEN."""
    header = header_path(first_source) if first_source else None
    text = read_text(header) if header and os.path.isfile(header) else ""
    if not re.search(r"STRLEN|include", text + os.environ.get("CFLAGS", "")):
        return program
    from esterel.simulate.native.c_host import string_capacity

    return replace(program, string_capacity=string_capacity(program, header, text))


def choose_host(
    program: Program,
    first_source: StrPath | None,
    given: object = None,
    quiet: bool = False,
    deadline: float = math.inf,
    table: HostTable | None = None,
) -> Host:
    """The host for paths of C files, or for Python definitions. With neither, the user's header may define it all.

    `quiet`, `deadline` and `table` are as for CHost.
    """
    paths = [given] if isinstance(given, (str, os.PathLike)) else given or []
    if not isinstance(paths, (list, tuple)):
        return PythonHost(given)
    header = header_path(first_source) if first_source else None
    if not paths:
        has_header = header is not None and os.path.isfile(header)
        if not has_header or not (table.objects if table else program.types or Uses(program).host_objects):
            return PythonHost()
    from esterel.simulate.native.c_host import CHost

    return CHost(program, [os.fspath(path) for path in paths], header, quiet, deadline, table)
