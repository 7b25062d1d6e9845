"""The classic simulator: plays commands from a file or a terminal on a machine, and prints the reactions."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from esterel.ir.kernel.terms import Program
from esterel.ir.stimulus import Stimulus
from esterel.simulate import transcript, vectors
from esterel.simulate.engine import ReactionError, classic_message
from esterel.simulate.host import HostCrash
from esterel.simulate.interface import Interface
from esterel.simulate.machine import Machine, Stopped
from esterel.simulate.script import Command, Instant, Line, Reset, ScriptError, ScriptParser, numbered, resolve
from esterel.source import Place


class Watcher(Protocol):
    def reset(self) -> None: ...

    def reaction(self, step: Stimulus, outputs: dict[str, Any] | None, place: Place) -> None:
        """`outputs` is None after a run-time error, and `place` is that of the command."""


class TranscriptPrinter:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._types = {signal.name: signal.type for signal in machine.program.outputs}

    def reset(self) -> None:
        print(transcript.format_reset(self._machine.program), flush=True)

    def reaction(self, step: Stimulus, outputs: dict[str, Any] | None, place: Place) -> None:
        if outputs is not None:
            print(transcript.format_outputs(self._types, outputs), flush=True)
            if self._machine.program.launches:
                print(transcript.format_events(self._machine.events), flush=True)


class VectorPrinter:
    def __init__(self, machine: Machine) -> None:
        self._signals = machine.program.outputs
        print(vectors.format_header(self._signals), flush=True)

    def reset(self) -> None:
        print(vectors.RESET, flush=True)

    def reaction(self, step: Stimulus, outputs: dict[str, Any] | None, place: Place) -> None:
        if outputs is not None:
            print(vectors.format_row(self._signals, outputs), flush=True)


def script_commands(program: Program, lines: Iterable[Line], echo: bool) -> Iterator[Command]:
    parser = ScriptParser()

    def echoed() -> Iterator[Line]:
        for line in lines:
            print(transcript.prompt(program, parser.within_command) + line.text, flush=True)
            yield line

    return parser.commands(echoed() if echo else lines)


def typed_commands(machine: Machine) -> Iterator[Command]:
    parser = ScriptParser()
    lines = typed_lines(machine.interface, lambda: transcript.prompt(machine.program, parser.within_command))
    return parser.commands(numbered("<stdin>", lines))


def play(machine: Machine, commands: Iterable[Command], watchers: list[Watcher]) -> bool:
    """Goes on after errors, and tells if there was none."""
    clean = True
    for command in commands:
        if isinstance(command, ScriptError):
            problem: ScriptError | ReactionError | Stopped | None = command
        elif isinstance(command, Reset):
            machine.reset()
            problem = None
            for watcher in watchers:
                watcher.reset()
        else:
            problem = _react(machine, command, watchers)
        if problem:
            _report(problem, machine.program)
            clean = False
    return clean


def _react(machine: Machine, instant: Instant, watchers: list[Watcher]) -> ScriptError | ReactionError | Stopped | None:
    if machine.stopped:
        return Stopped()
    step, outputs, problem = Stimulus({}), None, None
    try:
        step = Stimulus(*machine.with_returns(*resolve(instant, machine.interface)))
        outputs = machine.step(*step)
    except ScriptError as error:
        return error
    except (ReactionError, HostCrash) as error:
        first, *_ = error.diagnostics
        error.diagnostics = (first._replace(related=(*first.related, (instant.place, "in the reaction to this"))),)
        problem = error
    for watcher in watchers:
        watcher.reaction(step, outputs, instant.place)
    if isinstance(problem, HostCrash):
        raise problem
    return problem


def _report(problem: ScriptError | ReactionError | Stopped, program: Program) -> None:
    """The classic simulator's line, which scripts may look for, and then where it happened."""
    if isinstance(problem, ScriptError):
        first = problem.diagnostics[0]
        lines: list[object] = [first.message, first._replace(message="the command is skipped")]
    elif isinstance(problem, ReactionError):
        lines = [classic_message(problem.failure, program), problem]
    else:
        lines = [problem]
    print("*** Error:", "\n".join(map(str, lines)), file=sys.stderr, flush=True)


HELP = "Type the inputs of an instant and `;`. Tab completes a name, `!reset;` starts again, and `.` quits."


def typed_lines(interface: Interface, prompt: Callable[[], str]) -> Iterator[str]:
    with suppress(ImportError):
        _complete_among([signal.name + "(" * bool(signal.type) for signal in interface.inputs.values()] + ["!reset;"])
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="surrogateescape")
    print(HELP)
    while True:
        try:
            yield input(prompt())
        except EOFError:
            print()
            return


def _complete_among(words: list[str]) -> None:
    import readline

    def complete(start: str, index: int) -> str | None:
        matches = [word for word in words if word.startswith(start)]
        return matches[index] if index < len(matches) else None

    readline.set_completer(complete)
    readline.set_completer_delims(" \t,;)")
    readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")
