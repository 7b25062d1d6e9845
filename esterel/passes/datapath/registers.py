"""The passes about flip-flops and their enables: registered outputs, held state, the clock enable, the error latch."""

from __future__ import annotations

from esterel.ir.circuit.netlist import Origin
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, Form, StateElement, Term, within_instant
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN
from esterel.passes.datapath.context import PassContext

HOLD_DEPTH = 3  # levels of gates: a register's hold is `frozen and itself or not frozen and ...`


def register_outputs(context: PassContext) -> None:
    """Takes the status and the value of each `reg` output straight from flip-flops.

    They are functions of the state alone, so they can be computed a cycle early, from the next state:

        output O = f(s)    becomes    initial r = f(initial s);  next r = f(next s);  output O = r

    Then r also serves whatever else read f(s), and s goes unless something reads it otherwise.
    """
    flow, builder = context.flow, context.builder
    ports = [(terms, signal) for terms in (flow.outputs, flow.values) for signal in terms if signal.registered]
    known = {(held.type, state.initial, whole_next(flow, builder, held)): held for held, state in flow.states.items()}
    replacements: dict[Term, Term] = {}
    for terms, signal in ports:
        if not _is_stored(term := terms[signal]):
            state, reads_inputs = computed_early(flow, builder, term)
            name = signal.name + "_value" * (terms is flow.values)
            if (term.type, *state) not in known:
                held = known[term.type, *state] = builder.register(name, term.type, signal.place)
                flow.states[held] = StateElement(*state)
            terms[signal] = known[term.type, *state]
            context.claim(None, term, terms[signal])
            if not reads_inputs:
                replacements[term] = terms[signal]
    driving = {terms[signal] for terms, signal in ports} | set(replacements)
    for term, held in list(replacements.items()):
        if term.op is Op.NOT and term.operands[0] not in driving:  # the new register is the inverse of an old one
            replacements[term.operands[0]] = builder.negation(held)
    builder.rewrite(flow, replacements)


def _is_stored(term: Term) -> bool:
    """Is each of its bits a flip-flop, or fixed? A WRAP only drops or repeats bits."""
    return term.op in (Form.HELD, Form.LITERAL) or term.op is Op.WRAP and _is_stored(term.operands[0])


def computed_early(flow: Dataflow, builder: TermBuilder, term: Term) -> tuple[tuple[Term, Term], bool]:
    """The term's value in the first instant and in the next one, and whether its logic reads an input.

    The optimiser may have made it read inputs that make no difference. No input at all obeys every relation.
    """
    cone = within_instant([term])
    quiet = {part: builder.zero(part.type) for part in cone if part.op in (Form.PRESENT, Form.PORT)}
    first, following = dict(quiet), dict(quiet)
    for held in filter(flow.states.__contains__, cone):
        state = flow.states[held]
        for values, value in (
            (first, state.initial or builder.zero(held.type)),
            (following, whole_next(flow, builder, held)),
        ):
            values[held] = builder.wrap(value, held.type) if held.type.is_whole else value
    return (builder.substituted(term, first), builder.substituted(term, following)), bool(quiet)


def whole_next(flow: Dataflow, builder: TermBuilder, held: Term) -> Term:
    """What it will hold in the next instant, whether it is enabled or not."""
    state = flow.states[held]
    value = builder.wrap(state.next, held.type) if held.type.is_whole else state.next
    return builder.choose(flow.enables[state.domain], value, held)


def drop_holds(context: PassContext) -> None:
    """Takes out of each next value the logic that holds it under weak suspension, since its enable does that.

    next x = choose frozen x v    becomes    next x = v
    """
    flow, builder = context.flow, context.builder

    def running(term: Term, frozen: Term, depth: int) -> Term:
        if term is frozen or term is builder.negation(frozen):
            return builder.false if term is frozen else builder.true
        if term.op is Op.CHOOSE and term.operands[0] is frozen:
            return term.operands[2]
        if term.op not in (Op.AND, Op.OR) or not depth:
            return term
        return builder.rebuilt(term, tuple([running(operand, frozen, depth - 1) for operand in term.operands]))

    for held, state in flow.states.items():
        if state.domain:
            frozen = builder.negation(flow.enables[state.domain])
            flow.states[held] = state._replace(next=running(state.next, frozen, HOLD_DEPTH))


def add_clock_enable(context: PassContext) -> None:
    """In a cycle that is no instant, no state changes and no output is present, but a `reg` output stays as it is."""
    flow, builder = context.flow, context.builder
    is_instant = builder.make(BOOLEAN, Form.CLOCK_ENABLE)
    flow.enables = {domain: builder.all_of([is_instant, enable]) for domain, enable in flow.enables.items()}
    flow.outputs |= {s: builder.all_of([is_instant, term]) for s, term in flow.outputs.items() if not s.registered}


def keep_assertions(context: PassContext) -> None:
    """Makes each assertion and assumption an output of its own."""
    flow = context.flow
    kept = (Fault.ASSERTION, Fault.ASSUMPTION)
    flow.assertions = {failure: term for failure, term in flow.failures.items() if failure.fault in kept}


def drop_checks(context: PassContext) -> None:
    """Without a port to report them, run-time errors get no logic."""
    context.flow.failures = {}


def latch_errors(context: PassContext) -> None:
    """Replaces the failures by one flag, which rises with the first of them and stays until reset."""
    flow, builder = context.flow, context.builder
    flow.error = builder.all_of([flow.enables[None], builder.any_of(flow.failures.values())])
    flow.failures = {}
    if flow.error is not builder.false:
        place = flow.circuit.program.place
        failed = builder.register("error", BOOLEAN, place)
        flow.error = builder.any_of([failed, flow.error])
        flow.labels[flow.error] = Origin("next", "error", place)
        flow.states[failed] = StateElement(builder.false, flow.error)
