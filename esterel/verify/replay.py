"""Runs a script on the interpreter, with the parts wired as in the rig."""

from __future__ import annotations

from typing import Any

from esterel.ir.kernel.data import Failure
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Type
from esterel.simulate.engine import Reaction, ReactionError
from esterel.simulate.interpreter import Interpreter
from esterel.verify.hosts import StandIn, restart
from esterel.verify.parts import Duty, Part


class Run:
    """What the interpreter makes of some inputs. It stops after an error, or before a broken assumption."""

    def __init__(self) -> None:
        self.steps: list[Stimulus] = []
        self.outcomes: list[list[Reaction | Failure]] = []  # by instant, then by part
        self.failure: Failure | None = None  # in the last instant
        self.exact = 0  # how many instants owe nothing to a stand-in for the host
        self.emitted: dict[tuple[int, str], int] = {}  # for an output of a part, the length of the run that emits it

    def statuses(self) -> list[set[str]]:
        """The present inputs and outputs of the first part, in each instant that has no error."""
        instants = zip(self.steps[: len(self.steps) - bool(self.failure)], self.outcomes, strict=False)
        return [{*step.inputs, *first.outputs} for step, (first, *_) in instants if isinstance(first, Reaction)]


class Replayer:
    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._interpreters = [Interpreter(part.program, host=part.host) for part in parts]
        self._outputs = {signal.name for signal in parts[0].program.outputs}

    def replay(self, steps: list[Stimulus]) -> Run:
        run = Run()
        for part, interpreter in zip(self._parts, self._interpreters, strict=True):
            restart(part.host)
            interpreter.reset()
        stand_ins = [part.host for part in self._parts if isinstance(part.host, StandIn)]
        for step in steps:
            outcomes = self._react(step)
            if outcomes is None:
                break
            run.steps.append(step)
            run.outcomes.append(outcomes)
            run.exact += not any(host.consulted for host in stand_ins)
            run.failure = next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)
            if run.failure:
                break
            for number, outcome in enumerate(outcomes):
                for name in outcome.outputs if isinstance(outcome, Reaction) else ():
                    run.emitted.setdefault((number, name), len(run.steps))
        return run

    def _react(self, step: Stimulus) -> list[Reaction | Failure] | None:
        """None if the instant is not one that the environment may give."""
        outcomes: list[Reaction | Failure] = []
        seen: dict[str, Any] = {}
        for part, interpreter in zip(self._parts, self._interpreters, strict=True):
            if part.duty is Duty.SUBJECT:
                if (given := admitted(part, step)) is None:
                    return None
                seen = seen or {**given.inputs}
            elif isinstance(outcomes[0], Reaction) or self._assumes_of_inputs_alone(part):
                given = Stimulus({s.name: seen[s.name] for s in part.program.interface if s.name in seen})
            else:
                continue
            try:
                reaction = interpreter.react(*given)
            except ReactionError as error:
                if not part.is_error(error.failure):
                    return None
                outcomes.append(error.failure)
                continue
            if part.duty is Duty.ASSUMPTION and reaction.outputs:
                return None
            if not outcomes:
                seen |= reaction.outputs
            outcomes.append(reaction)
        return outcomes

    def _assumes_of_inputs_alone(self, part: Part) -> bool:
        """Then it can judge even an instant in which the program fails, and so has no outputs."""
        return part.duty is Duty.ASSUMPTION and not any(s.name in self._outputs for s in part.program.inputs)


def admitted(part: Part, step: Stimulus) -> Stimulus | None:
    """With the host's values for the texts of abstract ones, unless it refuses one."""
    program = part.program
    if not program.types:
        return step

    def admit(type_: Type | None, value: Any) -> Any:
        return part.host.admit(type_, value) if type_ and type_ in program.types else value

    tasks = {launch.signal.name: launch.task for launch in program.launches}
    try:
        inputs = {s.name: admit(s.type, step.inputs[s.name]) for s in program.interface if s.name in step.inputs}
        return Stimulus(
            inputs, {name: tuple(map(admit, tasks[name].references, r)) for name, r in step.results.items()}
        )
    except ValueError:
        return None
