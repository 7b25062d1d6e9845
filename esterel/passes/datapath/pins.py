"""Decides what goes to the enables and resets of flip-flops. They save logic, but take longer to reach than a table."""

from __future__ import annotations

from math import ceil, inf, log
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, Form, StateElement, Term
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Type, of_width
from esterel.passes.datapath.context import PassContext, has_words
from esterel.passes.datapath.costs import TABLE_INPUTS, Arrivals, area, path_ends, pin_delay, pins_of, weight
from esterel.passes.datapath.memory_reads import registered_reads
from esterel.support.record import replace

AFFORDABLE = {"1": 0.04, "area": 0, "speed": inf}  # as a share of all the logic
# Levels. Synthesis sees no delay in a pin, so to save tables it may make the logic before one deeper than it need be.
SUSPICION = 0.3
LEAST_GAIN = 0.3  # levels
NEARLY_LONGEST = 1.05  # levels
ROUNDS = 3
FEWEST_ENABLED = 3  # registers; their enable needs a table, to let reset in


class _Form(NamedTuple):
    """One way to load a register."""

    following: Term
    levels: float
    tables: float  # more than with the pins


def infer_enables(context: PassContext) -> None:
    """Registers of the control that only change with some input get that as their enable, if it saves gates.

    next s = Tick and a or not Tick and s    becomes    next s = choose(Tick, a, s)
    """
    flow, builder = context.flow, context.builder
    if not has_words(flow) or not context.liveness().space.is_exact:
        return
    liveness, manager = context.liveness(), context.liveness().manager
    registers = [h for h in liveness.terms if liveness.space.is_control(h) and not flow.states[h].domain]
    changes = {held: manager.xor(liveness.function(held), liveness.next_function(held)) for held in registers}
    enabled: dict[Term, Term] = {}
    inputs = [term for term in liveness.terms if term.op is Form.PRESENT] if len(registers) >= FEWEST_ENABLED else []
    groups = {
        signal: [held for held in registers if liveness.exclude(changes[held], ~liveness.function(signal))]
        for signal in inputs
    }
    for signal, group in sorted(groups.items(), key=lambda each: -len(each[1])):
        if len(group := [held for held in group if held not in enabled]) >= FEWEST_ENABLED:
            for held in group:
                loaded = builder.substituted(flow.states[held].next, {signal: builder.true})
                enabled[held] = builder.choose(signal, loaded, held)
    states = flow.states | {held: flow.states[held]._replace(next=following) for held, following in enabled.items()}
    before, after = (sum(map(area, replace(flow, states=each).live())) for each in (flow.states, states))
    if context.variant == "all" or after - len(enabled) + 1 < before:  # those multiplexers are free
        flow.states = states


def avoid_pins(context: PassContext) -> None:
    """Writes the multiplexers that synthesis would turn into those pins as gates, on the longest paths.

    next x = choose(c, v, x)    becomes    next x = v & m | x & ~m,  with  m = choose(c, -1, 0)
    """
    flow, arrivals = context.flow, Arrivals()
    if not AFFORDABLE[context.level]:
        return
    terms, memory_outputs = flow.live(), set(registered_reads(flow).values())
    registers = [
        t for t in terms if t in flow.states and t not in memory_outputs and (t.type.is_whole or t.type == BOOLEAN)
    ]
    forms = {held: _forms(context, arrivals, held, flow.states[held]) for held in registers}
    if all(len(ways) == 1 for ways in forms.values()):
        return
    if context.level == "speed" and context.mapped().pins:
        _open_by_mapping(context, forms)
        return
    nexts = {flow.states[held].next for held in registers}
    fixed = {end: after for end, after in path_ends(flow, with_pins=False).items() if end not in nexts}
    floor = max([arrivals.longest(fixed), *[min([form.levels for form in ways]) for ways in forms.values()]])
    now = max([ways[0].levels for ways in forms.values()])
    affordable = AFFORDABLE[context.level] * sum(map(area, terms)) + 2
    for goal in sorted({floor, *[form.levels for ways in forms.values() for form in ways if form.levels > floor]}):
        chosen = {held: next(form for form in ways if form.levels <= goal) for held, ways in forms.items()}
        if goal <= now - LEAST_GAIN and sum([form.tables for form in chosen.values()]) <= affordable:
            _load(flow, chosen)
            return


def _load(flow: Dataflow, chosen: dict[Term, _Form]) -> None:
    flow.states |= {held: flow.states[held]._replace(next=form.following) for held, form in chosen.items()}


def _open_by_mapping(context: PassContext, forms: dict[Term, list[_Form]]) -> None:
    """Each round gives up the pins that end the longest paths of the mapped design. The best round is kept."""
    chosen = {held: ways[0] for held, ways in forms.items()}
    best, least = chosen, context.mapped().score(context.level)
    for _ in range(ROUNDS):
        pins, before = context.mapped().pins, chosen
        late = [
            pin for pin, levels in pins.items() if levels >= max(pins.values()) - NEARLY_LONGEST and pin[0] in forms
        ]
        for held, pin in sorted(late, key=lambda each: each[1]):
            is_sooner = pins.get((held, "data"), 0) + 1 < pins[held, pin]
            if is_sooner and chosen[held] is not forms[held][-1]:
                is_second = pin == "clear" and chosen[held] is forms[held][0]
                chosen = chosen | {held: forms[held][1 if is_second else -1]}
        if chosen is before:
            break
        _load(context.flow, chosen)
        if (score := context.mapped().score(context.level)) < least:
            best, least = chosen, score
    _load(context.flow, best)


def _forms(context: PassContext, arrivals: Arrivals, held: Term, state: StateElement) -> list[_Form]:
    """With both pins, with only the enable, and with neither."""
    builder, following = context.builder, state.next
    enable, clear, data = pins_of(held, following)
    loaded = following.operands[1 + (following.operands[1] is held)] if enable else following

    def at_pin(signal: Term | None) -> float:
        if not signal:
            return 0
        levels = log(weight(arrivals[signal]) + bool(state.initial), TABLE_INPUTS)  # reset joins it
        return (levels and ceil(levels - 0.01) + SUSPICION) + pin_delay(held)

    forms = [_Form(following, max(_whole(arrivals[data]), at_pin(enable), at_pin(clear)), 0)]
    if clear:
        gated = _as_gates(builder, loaded, held.type)
        if enable:
            gated = builder.choose(enable, *[gated if arm is loaded else arm for arm in following.operands[1:]])
        tables = held.type.width * (data is not loaded)
        forms.append(_Form(gated, max(_whole(arrivals[loaded]), at_pin(enable)), tables))
    if enable:
        tables_in_all = held.type.width + forms[-1].tables / 2
        forms.append(_Form(_as_gates(builder, following, held.type), _whole(arrivals[following]), tables_in_all))
    return forms


def _whole(levels: float) -> float:
    """A path ends in a whole table."""
    return levels + 0.4 if levels > 1 else 1


def _as_gates(builder: TermBuilder, choice: Term, type_: Type) -> Term:
    select, yes, no = choice.operands
    if type_ == BOOLEAN:
        return builder.any_of([builder.all_of([select, yes]), builder.all_of([builder.negation(select), no])])
    bits, ones, zero = of_width(type_.width, type_.signed), builder.number(-1), builder.number(0)
    sides = (yes, builder.choose(select, ones, zero)), (no, builder.choose(select, zero, ones))
    return builder.apply(bits, Op.BIT_OR, *[builder.apply(bits, Op.BIT_AND, *side) for side in sides])
