"""`equiv`: do two programs react alike to every sequence of inputs?"""

from __future__ import annotations

import operator
import time
from collections.abc import Iterator
from functools import reduce
from itertools import compress

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.formal.blasting import COUNT_BITS, count_true
from esterel.formal.portfolio import Effort
from esterel.formal.product import Product
from esterel.formal.scheduler import MAX_REPLAYED_INSTANTS, Question, Verdict
from esterel.ir.circuit.netlist import Step, fanin, in_dependency_order
from esterel.ir.grc.actions import Cell
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Failure, Function, Procedure, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import Uses
from esterel.ir.types import Kind
from esterel.logic import words
from esterel.logic.aig import FALSE, Aig, Literal
from esterel.logic.words import Word
from esterel.passes.circuit import translate
from esterel.simulate.engine import Reaction, describe
from esterel.verify.project import Part, Project, compile_parts, within_limits
from esterel.verify.replay import Replayed, ReplayedQuestion, ReplayingScheduler, show_value
from esterel.verify.results import Report, Result, constant_notes, engine_warnings, host_results

Event = tuple[Literal, Word]  # does it happen, and if so with what values?


def equivalence(first: Project, second: Project, effort: Effort) -> Report:
    """They must give the same outputs, task events and procedure calls, and stop on an error in the same instant."""
    first, second = first.within(effort.seconds), second.within(effort.seconds)
    programs = first.link(), second.link()
    _check_interfaces(*programs)
    parts = [first.part(programs[0]), second.part(programs[1])]
    notes = []
    with within_limits(programs[0]):
        product = Product(compile_parts(parts))  # optimisation would hide what the two have in common
        calls = _calls(product)
        differs = ReplayedQuestion(
            _difference(product, calls), spoiler=lambda: FALSE, seen=lambda run: _first_difference(parts, run)
        )
        scheduler = ReplayingScheduler(product, parts, [differs], effort)
        (answer,) = scheduler.run()
        if answer.verdict is not Verdict.REFUTED:
            reordered = Question(product.aig.and_(_difference_of_order(product, calls), differs.event ^ 1))
            rest = effort._replace(seconds=scheduler.deadline - time.monotonic())
            (order,) = ReplayingScheduler(product, parts, [reordered], rest).run()
            if order.verdict is Verdict.REFUTED or (answer.verdict, order.verdict) == (
                Verdict.PROVED,
                Verdict.UNDECIDED,
            ):
                answer = order
                notes += ["the calls are the same, but the order that each program promises is not"] * bool(order.steps)
    names = [f"{program.name} ({program.place.source.name})" for program in programs]
    crashed = scheduler.crashed
    if answer.verdict is Verdict.REFUTED and answer.steps and len(answer.steps) <= MAX_REPLAYED_INSTANTS:
        run = scheduler.runs.get(differs) or scheduler.replayer.replay(list(answer.steps))
        crashed, last = crashed or run, len(answer.steps) - 1
        if last < len(run.outcomes):
            for name, part, outcome, made in zip(names, parts, run.outcomes[last], run.calls[last], strict=True):
                notes.append(f"in the last instant, {name} {_describe(part, outcome, made)}")
    uses_functions = any(isinstance(item, Function) for program in programs for item in Uses(program).host_objects)
    if uses_functions and answer.verdict is Verdict.PROVED:
        notes.append("the proof takes host functions to depend on their arguments alone")
    if _relations(programs[0]) != _relations(programs[1]):
        notes.append("the relations differ: only inputs that obey those of both programs are compared")
    result = Result("equivalence", f"{names[0]} is equivalent to {names[1]}", answer, parts[0])
    warnings = [*programs[0].warnings, *programs[1].warnings, *engine_warnings(scheduler)]
    return Report([result, *host_results(crashed, parts[0])], warnings, constant_notes(product) + notes)


def _check_interfaces(first: Program, second: Program) -> None:
    problems = []
    for one, other in (first, second), (second, first):
        counterparts = {signal.name: signal for signal in other.interface}
        for signal in one.interface:
            counterpart = counterparts.get(signal.name)
            if not counterpart:
                message = f"the interfaces differ: `{other.name}` in {other.place.source.name} has no `{signal.name}`"
                problems.append(Diagnostic("module", message, signal.place))
            elif one is first and _form(one, signal) != _form(other, counterpart):
                message = f"the interfaces differ: `{signal.name}` is declared in two ways"
                related = ((counterpart.place, _form(other, counterpart)),)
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


# In the product machine


def _difference(product: Product, calls: list[list[Event]]) -> Literal:
    aig, (ours, theirs) = product.aig, [dict(_events(product, part)) for part in (0, 1)]
    differences = [_differ_as_multisets(aig, calls)]
    for name, (happens, value) in ours.items():
        also, other_value = theirs[name]
        differences += aig.xor(happens, also), aig.and_(happens, words.equal(aig, value, other_value) ^ 1)
    fails, also_fails = [product.reporting(lambda _: True, [part]) for part in (0, 1)]
    return aig.mux(fails, also_fails ^ 1, aig.or_(also_fails, aig.any_of(differences)))


def _events(product: Product, part: int) -> Iterator[tuple[str, Event]]:
    for signal in product.components[part].program.outputs:
        yield signal.name, (product.output(part, signal.name), product.value(part, signal.name) if signal.type else [])
    for site in product.flows[part].circuit.tasks:
        for what, event in _task_events(product, part, site).items():
            yield f"{what} {site.launch.signal.name}", event


def _task_events(product: Product, part: int, site: TaskSite) -> dict[str, Event]:
    aig, flow, blaster = product.aig, product.flows[part], product.blasters[part]

    def wire(number: int) -> Literal:
        return blaster.bit(flow.nodes[number >> 1]) ^ number & 1

    def is_set(flag: Cell) -> Literal:
        return aig.any_of([wire(s.trigger) for s in flow.circuit.steps().values() if flag in s.action.written()])

    nexts = {held.owner: state.next for held, state in flow.states.items()}
    values = [bit for cell in site.references + site.arguments for bit in blaster.word(nexts[cell], cell.type)]
    active, started = wire(flow.circuit.tasks[site]), is_set(site.started)
    was_active, returned = aig.delayed(active), product.environment.presence[site.launch.signal.name]
    kept = aig.all_of([was_active, active, started ^ 1])
    return {
        "start": (aig.and_(active, started), values),
        "suspend": (aig.and_(kept, is_set(site.resumed) ^ 1), []),
        "kill": (aig.all_of([was_active, kept ^ 1, returned ^ 1]), []),
    }


def _calls(product: Product) -> list[list[Event]]:
    """Of each program. The words have one width: a number for the procedure, then its references and arguments."""
    numbers: dict[object, int] = {}
    calls: list[list[Event]] = [[], []]
    for events, blaster in zip(calls, product.blasters, strict=True):
        for call in blaster.calls:
            callee = call.callee
            assert isinstance(callee, Procedure)
            number = numbers.setdefault((callee.name, callee.references, callee.parameters), len(numbers))
            arguments = blaster.word(call, call.type)[:-COUNT_BITS]
            events.append((blaster.bit(blaster.trigger(call)), words.constant(number, COUNT_BITS) + arguments))
    width = max([len(word) for events in calls for _, word in events], default=0)
    return [[(happens, words.resize(word, False, width)) for happens, word in events] for events in calls]


def _like_any_one(aig: Aig, events: list[list[Event]]) -> list[list[Literal]]:
    """New inputs pick any of the events. Each event then gets a literal: does it happen, with the picked word?"""
    every_word = [word for some in events for _, word in some]
    index = [aig.input() for _ in range(len(every_word).bit_length())]
    picked = words.select(aig, every_word, index) if every_word else []
    return [[aig.and_(happens, words.equal(aig, word, picked)) for happens, word in some] for some in events]


def _differ_as_multisets(aig: Aig, events: list[list[Event]]) -> Literal:
    """It can be made true if some word happens more often in one program than in the other."""
    ours, theirs = [count_true(aig, alike) for alike in _like_any_one(aig, events)]
    return words.equal(aig, ours, theirs) ^ 1


def _difference_of_order(product: Product, calls: list[list[Event]]) -> Literal:
    """Picks any call, and marks each call with the number of its like that are promised to come before.

    If the marked calls agree whichever is picked, then so do the orders.
    """
    aig, marked = product.aig, []
    orders = [_promised_order(product, part) for part in (0, 1)]
    if not any(map(any, orders[0] + orders[1])):
        return FALSE
    for events, alike, order in zip(calls, _like_any_one(aig, calls), orders, strict=True):
        marks = [count_true(aig, list(compress(alike, earlier))) for earlier in order]
        marked.append([(happens, word + mark) for (happens, word), mark in zip(events, marks, strict=True)])
    return _differ_as_multisets(aig, marked)


def _promised_order(product: Product, part: int) -> list[list[bool]]:
    """For each call, which of those before it does it wait for, through control or signals within an instant?"""
    flow = product.flows[part]
    actions = [flow.uses[call][0].action for call in product.blasters[part].calls]
    bits = {action: 1 << number for number, action in enumerate(actions)}
    assert flow.circuit.graph
    raw = translate(flow.circuit.graph)  # the levelised circuit no longer says what waits for a step
    behind = [0] * len(raw.nodes)  # for each node, the bits of the actions that it waits for
    awaited = dict.fromkeys(actions, 0)
    for component in in_dependency_order(raw) if actions else ():
        nodes = [raw.nodes[index] for index in component]
        own = [node.action for node in nodes if isinstance(node, Step) and node.action in bits]
        reads = [behind[wire >> 1] for node in nodes for wire in fanin(node)]
        mask = reduce(operator.or_, reads + [bits[action] for action in own], 0)
        for index in component:
            behind[index] = mask
        for action in own:
            awaited[action] |= mask
    return [[awaited[action] & bits[other] > 0 for other in actions[:n]] for n, action in enumerate(actions)]


# On the interpreter


def _first_difference(parts: list[Part], run: Replayed) -> int | None:
    for length, (outcomes, calls) in enumerate(zip(run.outcomes, run.calls, strict=True), 1):
        ours, theirs = [
            sorted(_shown(part, outcome, made)) if isinstance(outcome, Reaction) else None
            for part, outcome, made in zip(parts, outcomes, calls, strict=True)
        ]
        if ours != theirs:
            return length
    return None


def _shown(part: Part, reaction: Reaction, calls: list[str]) -> list[str]:
    types = {signal.name: signal.type for signal in part.program.outputs}
    shown = [
        f"emits {name}({show_value(part.host, type_, value)})" if (type_ := types[name]) else f"emits {name}"
        for name, value in reaction.outputs.items()
    ]
    for launch, references, arguments in reaction.started:
        task = launch.task
        values = zip(task.references + task.parameters, references + arguments, strict=True)
        listed = ", ".join(show_value(part.host, *pair) for pair in values)
        shown.append(f"starts {task.name}({listed}) return {launch.signal.name}")
    for verb, launches in ("suspends", reaction.suspended), ("kills", reaction.killed):
        shown += [f"{verb} {launch.task.name} return {launch.signal.name}" for launch in launches]
    return shown + [f"calls {call}" for call in calls]


def _describe(part: Part, outcome: Reaction | Failure, calls: list[str]) -> str:
    if isinstance(outcome, Failure):
        return f"stops on an error at {outcome.place}: {describe(outcome)}"
    return ", ".join(_shown(part, outcome, calls)) or "emits nothing"
