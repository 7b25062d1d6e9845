"""The classic simulator: plays commands from a file or a terminal on a machine, and prints the reactions.

Any line can be read in full and run instant by instant, and every error is found that way. But a long file is mostly
plain lines that come again and again. Their meaning is remembered, and a *runner* takes their instants many at a time.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from esterel.diagnostics import ProgramError
from esterel.ir.kernel.terms import Program
from esterel.ir.stimulus import Stimulus
from esterel.simulate import transcript, vectors
from esterel.simulate.engine import ReactionError, classic_message
from esterel.simulate.host import HostCrash, PythonHost
from esterel.simulate.interface import Interface
from esterel.simulate.machine import Machine, Stopped
from esterel.simulate.runners import Runner, choose_runner
from esterel.simulate.script import (
    Command,
    CommandReader,
    Instant,
    Line,
    Memo,
    NotPlain,
    Repetition,
    Reset,
    ScriptError,
    ScriptParser,
    TextFile,
    plain_value,
    resolve,
)
from esterel.simulate.transcript import Expectation, Mismatch, Outcome
from esterel.source import Place

if TYPE_CHECKING:
    from esterel.simulate.waveform import Recorder

LINES_AT_ONCE = 1024  # more would gain nothing, and be read in vain after each run-time error


class _PlainLine(NamedTuple):
    echo: str
    instants: Sequence[object]  # as the runner has prepared them, or else each a Stimulus


class _Stop(NamedTuple):
    """Where a runner has stopped among some lines, which may be past them all."""

    line: int
    instant: int  # of that line
    problem: ProgramError | None  # with the recording


class Simulator:
    """Prints to standard output, and goes on after errors. `on_reaction` is called after each that the engine makes."""

    def __init__(
        self,
        machine: Machine,
        prints_vectors: bool = False,
        expectation: Expectation | None = None,
        recorder: Recorder | None = None,
        on_reaction: Callable[[], None] | None = None,
    ) -> None:
        self.is_clean = True  # no error has been reported
        self._machine, self._program = machine, machine.program
        self._expectation, self._recorder, self._on_reaction = expectation, recorder, on_reaction
        self._prints_vectors = prints_vectors
        self._format: Callable[[dict[str, Any]], str]
        if prints_vectors:
            self._format = partial(vectors.format_row, self._program.outputs)
        else:
            self._format = transcript.outputs_formatter(self._program.outputs)
        self._host_may_print = type(machine.interface.host) is not PythonHost  # that of `run` is then empty
        self._runner: Runner | None = None
        if not self._host_may_print:
            self._runner = choose_runner(machine, self._outcome, is_observed=bool(recorder or on_reaction))
        self._prompt = transcript.prompt(self._program, within_command=False)
        self._has_relations = bool(self._program.exclusions or self._program.implications)
        self._convert = partial(plain_value, machine.interface)

    def play_script(self, script: TextFile) -> None:
        self._play(script, ScriptParser(self._convert), echoes=not self._prints_vectors)

    def play_vectors(self, rows: TextFile) -> None:
        self._play(rows, vectors.VectorReader(self._machine.interface.inputs, "input", self._convert), echoes=False)

    def play_typed(self) -> None:
        parser = ScriptParser(self._convert)
        lines = typed_lines(self._machine.interface, lambda: transcript.prompt(self._program, parser.within_command))
        self._play(TextFile("<stdin>", ([line] for line in lines)), parser, echoes=False)

    def _play(self, file: TextFile, reader: CommandReader, echoes: bool) -> None:
        self._name, self._reader, self._echoes = file.name, reader, echoes
        self._plain_lines, self._layout = Memo(self._read_plain), reader.layout
        self._number = 1  # of the next line
        try:
            if self._prints_vectors:
                print(vectors.format_header(self._program.outputs), flush=True)
            for texts in file.blocks:
                self._play_block(texts)
                sys.stdout.flush()  # whoever writes to a pipe may be waiting for this
                if reader.has_ended:
                    return
            for command in reader.finish():
                self._obey(command)
        finally:
            sys.stdout.flush()

    def _play_block(self, texts: list[str]) -> None:
        first, end = self._number, self._number + len(texts)
        while self._number < end and not self._reader.has_ended:
            start = self._number - first
            window = texts[start : start + LINES_AT_ONCE]
            plain = self._leading_plain_lines(window)
            if not plain:
                self._play_in_full(window[0])
            elif self._runner:
                self._run_lines(self._runner, window, plain)
            else:
                self._run_in_turn(window, plain)

    def _leading_plain_lines(self, texts: list[str]) -> list[Any]:
        if (layout := self._reader.layout) is None or self._machine.stopped:
            return []
        if self._runner and self._runner.has_given_up:
            self._runner, self._layout = None, None
        if layout != self._layout:
            self._layout = layout
            self._plain_lines.clear()
        return list(takewhile(bool, map(self._plain_lines.__getitem__, texts)))

    def _read_plain(self, text: str) -> _PlainLine | None:
        try:
            instants = self._reader.read_plain(text)
        except NotPlain:
            return None
        if self._has_relations and any(map(self._machine.interface.broken_relation, instants)):
            return None
        echo = f"{self._prompt}{text}\n" if self._echoes else ""
        return _PlainLine(echo, list(map(self._runner.prepare if self._runner else Stimulus, instants)))

    def _play_in_full(self, text: str, done: int | None = None) -> None:
        """`done` is the number of its instants that a runner has played, after its echo."""
        if self._echoes and done is None:
            print(transcript.prompt(self._program, self._reader.layout is None) + text)
        for command in islice(self._reader.read(Line(self._name, self._number, text)), done, None):
            self._obey(command)
        self._number += 1

    def _run_in_turn(self, texts: list[str], lines: list[_PlainLine]) -> None:
        for text, line in zip(texts, lines, strict=False):
            sys.stdout.write(line.echo)
            for index, step in enumerate(line.instants):
                self._react(step, partial(self._place_of, text, index))
            self._number += 1

    def _run_lines(self, runner: Runner, texts: list[str], lines: list[_PlainLine]) -> None:
        stop = self._run_together(runner, lines)
        self._number += stop.line
        if stop.problem:
            raise _with_cause(stop.problem, self._place_of(texts[stop.line], stop.instant))
        if stop.line < len(lines):
            self._play_in_full(texts[stop.line], done=stop.instant)

    def _repeat(self, repetition: Repetition) -> None:
        """Each plain instant in it is like a line without an echo."""
        runner, commands = self._runner, repetition.played()
        plain = {id(command): self._as_plain(command) for command in repetition.written()}
        while some := list(islice(commands, LINES_AT_ONCE)):
            while some:
                stop = _Stop(0, 0, None)
                if runner and not runner.has_given_up and not self._machine.stopped:
                    lines: list[Any] = list(takewhile(bool, map(plain.__getitem__, map(id, some))))
                    stop = self._run_together(runner, lines)
                if stop.problem:
                    raise _with_cause(stop.problem, some[stop.line].place)
                if stop.line < len(some):
                    self._obey(some[stop.line])
                del some[: stop.line + 1]

    def _as_plain(self, command: Instant | Reset) -> _PlainLine | None:
        with suppress(ScriptError):
            if self._runner and isinstance(command, Instant):
                return _PlainLine("", [self._runner.prepare(resolve(command, self._machine.interface).inputs)])
        return None

    def _run_together(self, runner: Runner, lines: list[_PlainLine]) -> _Stop:
        """Stops before an instant that fails, or after one that differs from the recording."""
        instants = list(chain.from_iterable(map(attrgetter("instants"), lines)))
        outcomes, problem = runner.run(instants), None
        if self._expectation:
            checked = self._expectation.count
            try:
                self._expectation.check(outcomes)
            except ProgramError as error:
                problem = error
                del outcomes[self._expectation.count - checked :]
        if self._recorder:
            self._recorder.waveform.add_frames(map(attrgetter("frame"), outcomes))
        stop = _Stop(len(lines), 0, None)
        if problem or len(outcomes) < len(instants):
            stop = _Stop(*_position(lines, len(outcomes) - bool(problem)), problem)
        sys.stdout.write(_interleaved(lines[: stop.line + 1], outcomes))
        return stop

    def _place_of(self, text: str, index: int) -> Place:
        """Of an instant of the current line, which is plain."""
        command = next(islice(self._reader.read(Line(self._name, self._number, text)), index, None))
        assert isinstance(command, Instant)
        return command.place

    def _obey(self, command: Command | Repetition) -> None:
        if isinstance(command, ScriptError):
            self._report(command)
        elif isinstance(command, Repetition):
            self._repeat(command)
        elif isinstance(command, Reset):
            self._machine.reset()
            print(vectors.RESET if self._prints_vectors else transcript.format_reset(self._program))
            if self._recorder:
                self._recorder.reset()
        else:
            self._react(command, lambda: command.place)

    def _react(self, given: Any, place: Callable[[], Place]) -> None:
        """To an Instant or a Stimulus."""
        if problem := Stopped() if self._machine.stopped else self._try_instant(given, place):
            self._report(problem)

    def _try_instant(self, given: Instant | Stimulus, place: Callable[[], Place]) -> ScriptError | ReactionError | None:
        machine, step = self._machine, Stimulus({})
        if self._host_may_print:
            sys.stdout.flush()
        try:
            step = resolve(given, machine.interface) if isinstance(given, Instant) else given
            step = Stimulus(*machine.with_returns(*step)) if machine.tasks else step
            outcome = self._outcome(step, machine.step(*step))
        except ScriptError as error:
            return error
        except (ReactionError, HostCrash) as error:
            if self._recorder:
                self._recorder.waveform.add_frames([self._recorder.frame(step, {})])
            _relate(error, place(), "in the reaction to this")
            if isinstance(error, HostCrash):
                raise
            return error
        sys.stdout.write(outcome.text)
        if self._recorder:
            self._recorder.waveform.add_frames([outcome.frame])
        if self._expectation:
            try:
                self._expectation.check([outcome])
            except Mismatch as error:
                raise _with_cause(error, place()) from None
        return None

    def _outcome(self, step: Stimulus, outputs: dict[str, Any]) -> Outcome:
        """Of the instant that the engine has just run."""
        text = self._format(outputs) + "\n"
        if self._program.launches and not self._prints_vectors:
            text += transcript.format_events(self._machine.events) + "\n"
        if self._on_reaction:
            self._on_reaction()
        return Outcome(outputs, text, self._recorder.frame(step, outputs) if self._recorder else ())

    def _report(self, problem: ScriptError | ReactionError | Stopped) -> None:
        self.is_clean = False
        sys.stdout.flush()
        _report(problem, self._program)


def _interleaved(lines: list[_PlainLine], outcomes: list[Outcome]) -> str:
    """Each echo, followed by the outputs of its instants, as far as there are any."""
    texts = map(attrgetter("text"), outcomes)
    if len(lines) == len(outcomes) and set(map(len, map(attrgetter("instants"), lines))) == {1}:
        return "".join(chain.from_iterable(zip(map(attrgetter("echo"), lines), texts, strict=True)))
    return "".join([line.echo + "".join(islice(texts, len(line.instants))) for line in lines])


def _position(lines: list[_PlainLine], instant: int) -> tuple[int, int]:
    """The line that has an instant, and the index of the instant in it."""
    for number, line in enumerate(lines):
        if instant < len(line.instants):
            return number, instant
        instant -= len(line.instants)
    raise AssertionError("the lines have no such instant")


def _relate(error: ProgramError, place: Place, label: str) -> None:
    first, *_ = error.diagnostics
    error.diagnostics = (first._replace(related=(*first.related, (place, label))),)


def _with_cause(error: ProgramError, place: Place) -> ProgramError:
    if isinstance(error, Mismatch):
        _relate(error, place, "the inputs of this reaction")
    return error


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
