"""`equiv`: do two programs react alike to every sequence of inputs?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.formal.effort import Effort
from esterel.ir.grc.actions import Cell
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Constant, Failure, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import format_value
from esterel.ir.types import Kind, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, Literal
from esterel.logic.words import Word
from esterel.simulate.engine import Reaction, describe
from esterel.simulate.host import Host
from esterel.verify.parts import Part
from esterel.verify.product import Rig
from esterel.verify.project import Project
from esterel.verify.replay import Run
from esterel.verify.results import Report, Result, constant_notes, within_limits
from esterel.verify.scheduler import Question, Verdict, decide

Event = tuple[Literal, Word]  # does it happen, and if so with what values?


def equivalence(first: Project, second: Project, effort: Effort) -> Report:
    """They must give the same outputs, values and task events, and stop on a run-time error in the same instant."""
    programs = first.link(), second.link()
    _check_interfaces(*programs)
    parts = [first.part(programs[0]), second.part(programs[1])]
    with within_limits(programs[0]):
        rig = Rig(parts, "0")  # optimisation would hide what the two have in common
        question = Question(_difference(rig), lambda run: _first_difference(rig, run), spoiler=lambda: FALSE)
        (answer,) = decide(rig, [question], effort)
    names = [f"{program.name} ({program.place.source.name})" for program in programs]
    result = Result("equivalence", f"{names[0]} is equivalent to {names[1]}", answer, parts[0])
    notes = constant_notes(rig)
    if answer.run and answer.steps:
        outcomes = zip(names, parts, answer.run.outcomes[len(answer.steps) - 1], strict=True)
        notes += [f"in the last instant, {name} {_describe(part, outcome)}" for name, part, outcome in outcomes]
    calls = [item for program in programs for item in Uses(program).host_objects if not isinstance(item, Constant)]
    if calls and answer.verdict is Verdict.PROVED:
        notes.append(
            "the proof takes host functions and procedures to depend on their arguments alone, "
            "and does not compare the calls themselves"
        )
    if _relations(programs[0]) != _relations(programs[1]):
        notes.append("the relations differ: only inputs that obey those of both programs are compared")
    return Report([result], [*programs[0].warnings, *programs[1].warnings], notes)


def _check_interfaces(first: Program, second: Program) -> None:
    problems = []
    for one, other in (first, second), (second, first):
        counterparts = {signal.name: signal for signal in other.interface}
        for signal in one.interface:
            twin = counterparts.get(signal.name)
            if not twin:
                message = f"the interfaces differ: `{other.name}` in {other.place.source.name} has no `{signal.name}`"
                problems.append(Diagnostic("module", message, signal.place))
            elif one is first and _form(one, signal) != _form(other, twin):
                message = f"the interfaces differ: `{signal.name}` is declared in two ways"
                related = ((twin.place, _form(other, twin)),)
                problems.append(Diagnostic("module", message, signal.place, _form(one, signal), related))
    if problems:
        raise ProgramError(*problems)


def _form(program: Program, signal: Signal) -> str:
    text = f"{signal.role.value} : {signal.type}" if signal.type else f"pure {signal.role.value}"
    if signal.type and signal.type.kind is Kind.SIZED:
        text += f" from {signal.type.low} to {signal.type.high}"
    for task in [launch.task for launch in program.launches if launch.signal is signal]:
        text += f" of {task.name}({', '.join(map(str, task.references))})({', '.join(map(str, task.parameters))})"
    return text


def _relations(program: Program) -> set[object]:
    exclusions = {frozenset(signal.name for signal in relation.signals) for relation in program.exclusions}
    return {*exclusions, *((relation.premise.name, relation.conclusion.name) for relation in program.implications)}


# In the circuit


def _difference(rig: Rig) -> Literal:
    aig, (ours, theirs) = rig.aig, [dict(_events(rig, part)) for part in (0, 1)]
    differences: list[Literal] = []
    for name, (happens, value) in ours.items():
        also, other_value = theirs[name]
        differences += aig.xor(happens, also), aig.and_(happens, words.equal(aig, value, other_value) ^ 1)
    fails, also_fails = [rig.reporting(lambda _: True, [part]) for part in (0, 1)]
    return aig.mux(fails, also_fails ^ 1, aig.or_(also_fails, aig.any_of(differences)))


def _events(rig: Rig, part: int) -> Iterator[tuple[str, Event]]:
    for signal in rig.parts[part].program.outputs:
        yield signal.name, (rig.output(part, signal.name), rig.value(part, signal.name) if signal.type else [])
    for site in rig.flows[part].circuit.tasks:
        for what, event in _task_events(rig, part, site).items():
            yield f"{what} {site.launch.signal.name}", event


def _task_events(rig: Rig, part: int, site: TaskSite) -> dict[str, Event]:
    aig, flow, blaster = rig.aig, rig.flows[part], rig.blasters[part]

    def wire(number: int) -> Literal:
        return blaster.bit(flow.nodes[number >> 1]) ^ number & 1

    def is_set(flag: Cell) -> Literal:
        return aig.any_of([wire(s.trigger) for s in flow.circuit.steps().values() if flag in s.action.written()])

    nexts = {state.owner: state.next for state in flow.states.values()}
    values = [bit for cell in site.references + site.arguments for bit in blaster.word(nexts[cell], cell.type)]
    active, started = wire(flow.circuit.tasks[site]), is_set(site.started)
    was_active, returned = aig.delayed(active), rig.environment.presence[site.launch.signal.name]
    kept = aig.all_of([was_active, active, started ^ 1])
    return {
        "start": (aig.and_(active, started), values),
        "suspend": (aig.and_(kept, is_set(site.resumed) ^ 1), []),
        "kill": (aig.all_of([was_active, kept ^ 1, returned ^ 1]), []),
    }


# On the interpreter


def _first_difference(rig: Rig, run: Run) -> int | None:
    for length, outcomes in enumerate(run.outcomes, 1):
        ours, theirs = [
            sorted(_shown(part, outcome)) if isinstance(outcome, Reaction) else None
            for part, outcome in zip(rig.parts, outcomes, strict=True)
        ]
        if ours != theirs:
            return length
    return None


def _shown(part: Part, reaction: Reaction) -> list[str]:
    types = {signal.name: signal.type for signal in part.program.outputs}
    shown = [
        f"emits {name}({_text(part.host, type_, value)})" if (type_ := types[name]) else f"emits {name}"
        for name, value in reaction.outputs.items()
    ]
    for launch, references, arguments in reaction.started:
        task = launch.task
        values = zip(task.references + task.parameters, references + arguments, strict=True)
        listed = ", ".join(_text(part.host, *pair) for pair in values)
        shown.append(f"starts {task.name}({listed}) return {launch.signal.name}")
    for verb, launches in ("suspends", reaction.suspended), ("kills", reaction.killed):
        shown += [f"{verb} {launch.task.name} return {launch.signal.name}" for launch in launches]
    return shown


def _text(host: Host, type_: Type, value: Any) -> str:
    is_abstract = type_.kind is Kind.ABSTRACT and value is not None
    return format_value(type_, host.present(type_, value) if is_abstract else value, exact=True)


def _describe(part: Part, outcome: Reaction | Failure) -> str:
    if isinstance(outcome, Failure):
        return f"stops on an error at {outcome.place}: {describe(outcome)}"
    return ", ".join(_shown(part, outcome)) or "emits nothing"
