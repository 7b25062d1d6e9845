"""The classic simulator: plays commands from a file or a terminal on a machine, and prints the reactions.

Any line can be read in full and run instant by instant, and every error is found that way. But a long file is mostly
plain lines that come again and again. Their meaning is remembered, and a *runner* takes their instants many at a time.
Once that has cost Python some time, the *player* takes over: native code that also reads and prints the plain lines.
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
from esterel.ir.stimulus import Stimulus, format_stimulus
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
    from esterel.simulate.player import LineForm, Player
    from esterel.simulate.waveform import Recorder

LINES_AT_ONCE = 1024  # more would gain nothing, and be read in vain after each run-time error
MOST_LINES_FOR_THE_PLAYER = 16 * LINES_AT_ONCE
EFFORT_BEFORE_THE_PLAYER = 2_000  # instants that Python has read or run one by one
REMEMBERED_PER_EFFORT = 5  # instants that a runner takes in the same time
UNCHECKED_COST = 20  # instants that the player must run for each that it hands back, to be of use


class _PlainLine(NamedTuple):
    echo: str
    instants: Sequence[object]  # as the runner has prepared them, or else each a Stimulus


class _Stop(NamedTuple):
    """Where a runner has stopped among some lines, which may be past them all."""

    line: int
    instant: int  # of that line
    problem: ProgramError | None  # with the recording


class Simulator:
    """Prints to standard output, and goes on after errors. `on_reaction` is called after each that the engine makes.

    A program with probes comes with its `player`, which follows them.
    """

    def __init__(
        self,
        machine: Machine,
        prints_vectors: bool = False,
        expectation: Expectation | None = None,
        recorder: Recorder | None = None,
        on_reaction: Callable[[], None] | None = None,
        player: Player | None = None,
    ) -> None:
        self.is_clean = True  # no error has been reported
        self._machine, self._program = machine, machine.program
        self._expectation, self._recorder, self._on_reaction = expectation, recorder, on_reaction
        self._prints_vectors = prints_vectors
        self._format: Callable[[dict[str, Any]], str]
        if prints_vectors:
            self._format = partial(vectors.format_row, self._program.outputs)
        else:
            self._format = transcript.outputs_formatter(machine.interface.outputs)
        self._host_may_print = type(machine.interface.host) is not PythonHost  # that of `run` is then empty
        self._runner: Runner | None = None
        self._listener = self._player = player
        self._effort = 0.0
        self._awaits_player = machine.engine_name in ("c", "c-eq") and not (recorder or on_reaction or player)
        if self._program.launches or not _prints_in_order(machine):
            self._player, self._awaits_player = None, False
        self._credit = 100 * UNCHECKED_COST  # the player goes on while it has some
        if not self._host_may_print and not player:
            self._runner = choose_runner(machine, self._outcome, is_observed=bool(recorder or on_reaction))
        self._prompt = transcript.prompt(self._program, within_command=False)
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
        offered, stride = MOST_LINES_FOR_THE_PLAYER, 1  # each follows how far the player has lately got
        while self._number < end and not self._reader.has_ended:
            start = self._number - first
            if self._reader.layout is not None and (player := self._ready_player()):
                self._play_natively(player, texts[start : start + offered])
                done = self._number - first - start
                offered, stride = 4 * done + 16, 1 if done else min(2 * stride, LINES_AT_ONCE)
                if done:
                    continue
            window = texts[start : start + (stride if self._player else LINES_AT_ONCE)]
            plain = self._leading_plain_lines(window)
            if not plain:
                self._play_in_full(window[0])
            elif self._runner:
                self._run_lines(self._runner, window, plain)
            else:
                self._run_in_turn(window, plain)

    def _ready_player(self) -> Player | None:
        if self._awaits_player and self._effort >= EFFORT_BEFORE_THE_PLAYER:
            from esterel.simulate.player import Player
            from esterel.toolchain import NoCompiler

            self._awaits_player = False
            with suppress(NoCompiler):  # the run is then only slower
                self._player = Player(self._program, self._machine.engine)
        return None if self._machine.stopped else self._player

    def _play_natively(self, player: Player, texts: list[str]) -> None:
        from esterel.simulate.player import LineForm

        reader, number = self._reader, self._number
        cells = reader.cells if isinstance(reader, vectors.VectorReader) else None

        def place(line: int, instant: int) -> Place:
            self._number = number + line
            return self._place_of(texts[line], instant)

        form = LineForm.ROWS if cells else LineForm.ECHOED_COMMANDS if self._echoes else LineForm.COMMANDS
        line, over = self._let_play(player, texts, form, cells, place)
        self._number = number + line
        if over is not None:
            self._play_in_full(texts[line], done=over)

    def _let_play(
        self,
        player: Player,
        texts: list[str],
        form: LineForm,
        cells: vectors.CellLayout | None,
        place: Callable[[int, int], Place],
    ) -> tuple[int, int | None]:
        """Gives the lines that are over, and the instants of the next that are, if that has been begun."""
        from esterel.simulate.player import Halt

        expectation, line, instant = self._expectation, 0, -1
        printed = vectors.CellLayout([*self._program.outputs] or [None], "", ".") if self._prints_vectors else None
        while True:
            player.arrange(
                self._prompt, self._host_may_print, cells, printed, expectation.cells if expectation else None
            )
            if self._host_may_print:
                sys.stdout.flush()
            try:
                halt = player.play(texts[line:], form, instant, expectation.upcoming() if expectation else None)
            except HostCrash as error:
                _relate(error, place(line + player.position.line, player.position.instant), "in the reaction to this")
                raise
            line, instant = line + player.position.line, player.position.instant
            if expectation:
                expectation.pass_over(player.played)
            self._credit += player.played - UNCHECKED_COST * (halt is Halt.UNCHECKED)
            if halt in (Halt.PLAYED, Halt.NOT_PLAIN):
                return line, None
            if halt is Halt.REFUSED:
                return line, instant
            if halt is Halt.FAILED:
                self._machine.stopped, engine = True, player.engine
                failure = ReactionError(engine.failure(engine.library.context.status))
                _relate(failure, place(line, instant), "in the reaction to this")
                self._report(failure)
                return line, instant + 1
            if halt is Halt.UNCHECKED:
                self._check(
                    Outcome(self._machine.shown(player.engine.present_outputs()), ""), partial(place, line, instant)
                )
                instant += 1
                if self._credit < 0:  # the recording is spelled in another way
                    self._player = None
                    return line, instant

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
        if self._machine.interface.has_relations and any(map(self._machine.interface.broken_relation, instants)):
            return None
        self._effort += len(instants)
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
        texts: dict[int, str] = {}
        while some := list(islice(commands, LINES_AT_ONCE)):
            while some:
                stop = _Stop(0, 0, None)
                if player := self._ready_player():
                    texts = texts or {id(command): self._as_line(command) for command in repetition.written()}
                    del some[: self._repeat_natively(player, some, texts)]
                elif runner and not runner.has_given_up and not self._machine.stopped:
                    lines: list[Any] = list(takewhile(bool, map(plain.__getitem__, map(id, some))))
                    stop = self._run_together(runner, lines)
                if stop.problem:
                    raise _with_cause(stop.problem, some[stop.line].place)
                if stop.line < len(some):
                    self._obey(some[stop.line])
                del some[: stop.line + 1]

    def _repeat_natively(self, player: Player, commands: list[Instant | Reset], texts: dict[int, str]) -> int:
        """Gives how many of the commands are over."""
        from esterel.simulate.player import LineForm

        if not (lines := list(takewhile(bool, map(texts.__getitem__, map(id, commands))))):
            return 0
        whole, begun = self._let_play(player, lines, LineForm.COMMANDS, None, lambda n, _: commands[n].place)
        return whole + (begun or 0)

    def _as_line(self, command: Instant | Reset) -> str:
        """Empty unless it is an instant that calls for nothing but a reaction."""
        with suppress(NotPlain):
            if isinstance(command, Instant) and not any(item.results for item in command.items):
                inputs = {item.name: self._convert(item.name, item.value) for item in command.items}
                return format_stimulus(self._program, Stimulus(inputs)) * (len(inputs) == len(command.items))
        return ""

    def _as_plain(self, command: Instant | Reset) -> _PlainLine | None:
        with suppress(ScriptError):
            if self._runner and isinstance(command, Instant):
                return _PlainLine("", [self._runner.prepare(resolve(command, self._machine.interface).inputs)])
        return None

    def _run_together(self, runner: Runner, lines: list[_PlainLine]) -> _Stop:
        """Stops before an instant that fails, or after one that differs from the recording."""
        instants = list(chain.from_iterable(map(attrgetter("instants"), lines)))
        outcomes, problem = runner.run(instants), None
        self._effort += len(instants) / REMEMBERED_PER_EFFORT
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
            if self._listener:
                self._listener.note_reset()
        else:
            self._react(command, lambda: command.place)

    def _react(self, given: Any, place: Callable[[], Place]) -> None:
        """To an Instant or a Stimulus."""
        if problem := Stopped() if self._machine.stopped else self._try_instant(given, place):
            self._report(problem)

    def _try_instant(self, given: Instant | Stimulus, place: Callable[[], Place]) -> ScriptError | ReactionError | None:
        machine, step = self._machine, Stimulus({})
        self._effort += 1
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
            if self._listener and machine.stopped:
                self._listener.note_instant(has_failed=True)
            _relate(error, place(), "in the reaction to this")
            if isinstance(error, HostCrash):
                raise
            return error
        sys.stdout.write(outcome.text)
        if self._recorder:
            self._recorder.waveform.add_frames([outcome.frame])
        self._check(outcome, place)
        return None

    def _check(self, outcome: Outcome, place: Callable[[], Place]) -> None:
        if self._expectation:
            try:
                self._expectation.check([outcome])
            except Mismatch as error:
                raise _with_cause(error, place()) from None

    def _outcome(self, step: Stimulus, outputs: dict[str, Any]) -> Outcome:
        """Of the instant that the engine has just run."""
        text = self._format(outputs) + "\n"
        if self._program.launches and not self._prints_vectors:
            text += transcript.format_events(self._machine.events) + "\n"
        if self._on_reaction:
            self._on_reaction()
        if self._listener:
            self._listener.note_instant(has_failed=False)
        return Outcome(outputs, text, self._recorder.frame(step, outputs) if self._recorder else ())

    def _report(self, problem: ScriptError | ReactionError | Stopped) -> None:
        self.is_clean = False
        sys.stdout.flush()
        _report(problem, self._program)


def _prints_in_order(machine: Machine) -> bool:
    """Would the player? Beside a host in C it writes to the descriptor that they share."""
    host = machine.interface.host
    if type(host) is PythonHost:
        return True
    with suppress(OSError):
        return getattr(host, "runs_apart", False) and sys.stdout.fileno() == 1
    return False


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
