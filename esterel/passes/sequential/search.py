"""Repeats resubstitution, or calls ABC, to get nearer to a goal, and keeps the best logic that it meets."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from esterel.ir.circuit.netlist import Gate
from esterel.passes.sequential.design import TimingGoal
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.export import draft
from esterel.passes.sequential.resubstitution import resubstitute

WORK_PER_VISIT = 1000  # with less, moves that gain nothing are not worth their proofs
UPHILL = 0.1  # the share of moves that may cost a gate while annealing
LEAST_GAIN = 0.5  # in gates; less is only noise in the cost of timing
DRIFT = 1.02  # annealing goes back to its best once it has grown by this factor
TIGHTENING = 0.75  # of the timing bound, at each success
PROGRESS = 0.97  # the factor on the heaviest weight that counts as one
STRICT = TimingGoal(bound=4, price=20, urgency=0.7)  # no sink needs to be lighter than one look-up table

LUTS_PER_REGISTER = 0.8  # a cell of an FPGA has one of each, and most designs run out of tables first
FEWEST_GATES_TO_MAP = 16  # below this there is hardly a choice
GATES_PER_LUT = 1.7  # about what the circuits of the benchmark have
WORK_TO_START_ABC = 20_000
WORK_TO_MAP_A_GATE = 200
FEWEST_GATES_FOR_ABC = 30  # below this ABC has nothing to add
ABC_FOR_AREA = "dc2 -b; resub -K 8 -N 2 -l; dc2; dch; if -a -K 4; mfs2; strash; dc2; resub -K 10 -N 2 -l -z; dc2"
ABC_FOR_SPEED = "if -g; strash; dch; if -g; strash; dch; if -K 4; mfs2; strash; balance"


def visit_all(editor: Editor, backwards: bool = True, uphill: float = 0) -> None:
    gates = editor.network.gates()
    greedy = editor.budget.left < WORK_PER_VISIT * len(gates)
    resubstitute(editor, gates[::-1] if backwards else gates, uphill, greedy)
    editor.design.remove_unobserved_latches()


def simplify(editor: Editor, rounds: int) -> None:
    """Stops early when a round gains nothing."""
    for number in range(rounds):
        before = editor.cost()
        visit_all(editor, backwards=number % 2 == 0)
        if editor.cost() >= before:
            return


def anneal(editor: Editor, patience: int) -> None:
    """Lets the logic grow a little and shrinks it again, until that has failed so many times in a row."""
    best, least, failures = editor.design.checkpoint(), editor.cost(), 0
    while failures < patience and editor.budget.left:
        visit_all(editor, backwards=failures % 2 == 0, uphill=UPHILL)
        simplify(editor, 3)
        cost = editor.cost()
        failures = 0 if cost < least - LEAST_GAIN else failures + 1
        if cost <= least:
            best, least = editor.design.checkpoint(), cost
        elif cost > least * DRIFT + 1:
            editor.restore(best)
    editor.restore(best)


def area(editor: Editor) -> float:
    """In 4-input look-up tables, with the registers counted in.

    Without ABC, the tables are estimated from the gates.
    """
    from esterel.logic.abc import count_luts, find_abc

    design, program = editor.design, find_abc()
    design.remove_unobserved_latches()
    if not program:
        return LUTS_PER_REGISTER * len(design.latches) + editor.cost() / GATES_PER_LUT
    editor.budget.charge(WORK_TO_START_ABC + WORK_TO_MAP_A_GATE * design.network.size)
    circuit = draft(design)
    registers, steps = circuit.registers(), circuit.steps()
    gates = {index: node.cubes for index, node in enumerate(circuit.nodes) if isinstance(node, Gate)}
    sources = [wire >> 1 for wire in [*circuit.inputs().values(), *steps, *registers]]
    outputs = [*circuit.observed(), *[step.trigger for step in steps.values()], *[r.next for r in registers.values()]]
    return LUTS_PER_REGISTER * len(registers) + count_luts(program, gates, sources, outputs)


def keep_smallest(editor: Editor, moves: Iterable[Callable[[], None]], patience: int) -> None:
    """Makes the moves in turn, and ends with the least `area` that it met. It stops after so many that gain nothing.

    The number of tables depends on the logic in ways that its size does not show, so it is measured after each move.
    """
    if editor.network.size < FEWEST_GATES_TO_MAP or not editor.budget.left:
        return
    best, least, failures = editor.design.checkpoint(), area(editor), 0
    try:
        for move in moves:
            if failures == patience or not editor.budget.left:
                return
            move()
            size = area(editor)
            failures = 0 if size < least else failures + 1
            if size <= least:
                best, least = editor.design.checkpoint(), size
            elif size > least * DRIFT + 1:
                editor.restore(best)
    finally:
        editor.restore(best)


def shake(editor: Editor, backwards: bool) -> None:
    """Finds other logic of about the same size."""
    visit_all(editor, backwards, UPHILL)
    simplify(editor, 1)


def tighten(editor: Editor, factor: float = TIGHTENING) -> float:
    """Sets a strict bound at this factor of the heaviest sink's weight, and returns that weight."""
    editor.timing.forget()
    heaviest = editor.timing.heaviest()
    editor.timing.goal = STRICT._replace(bound=max(STRICT.bound, heaviest * factor))
    return heaviest


def shorten_paths(editor: Editor, patience: int) -> None:
    """Lowers the timing bound as far as it will go, and leaves it there for the passes that follow."""
    timing = editor.timing
    best, lightest, failures = editor.design.checkpoint(), tighten(editor), 0
    while failures < patience and lightest > STRICT.bound and editor.budget.left:
        visit_all(editor, backwards=failures % 2 == 0)
        timing.forget()
        failures += 1
        if timing.heaviest() < lightest * PROGRESS:
            best, lightest, failures = editor.design.checkpoint(), tighten(editor), 0
    editor.restore(best)
    tighten(editor, factor=1)


def try_abc(editor: Editor, script: str) -> None:
    """Keeps ABC's logic if it is better, once simplified with the don't-cares that ABC does not know."""
    from esterel.logic.abc import find_abc, restructure

    program, network = find_abc(), editor.network
    before, cost = editor.design.checkpoint(), editor.cost()
    if program and network.size >= FEWEST_GATES_FOR_ABC:
        restructure(program, script, network, editor.design.sources())
        editor.refresh()
        simplify(editor, rounds=4)
        if editor.cost() > cost:
            editor.restore(before)


def try_abc_for_speed(editor: Editor) -> None:
    before, heaviest = editor.design.checkpoint(), tighten(editor)
    try_abc(editor, ABC_FOR_SPEED)
    if tighten(editor) > heaviest:
        editor.restore(before)
