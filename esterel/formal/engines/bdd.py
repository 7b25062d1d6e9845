"""Reachability by BDDs. It finds shortest runs, and one exploration serves all the goals within its cone."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.formal.engines.context import Board, Spent
from esterel.formal.engines.netlist import as_circuit
from esterel.formal.reachability import Reachability
from esterel.formal.symbolic import Model
from esterel.formal.system import System
from esterel.logic.bdd import Function, Manager, OutOfBudget, create_manager

NODES_PER_WORK = 6  # the manager's units in one of the board's
WORTH_SIMPLIFYING = 30  # nodes of a function, which is then made to agree only where the facts hold
MAX_FACT_NODES = 5_000
MAX_EFFORT = 1 << 32  # beyond this, only the room for nodes can have run out


def bdd(system: System, board: Board) -> None:
    for part, effort in board.attempts(system):
        with board.at_most(effort):
            _explore(part, board)
        if effort > MAX_EFFORT and board.open(part.goals):
            return


def _explore(system: System, board: Board) -> None:
    manager = create_manager(board.remaining * NODES_PER_WORK)

    def account() -> None:
        board.spend(board.remaining - manager.remaining // NODES_PER_WORK)

    try:
        model = _model(system, manager)
        care = model.function(system.constraint)
        targets = {goal: manager.and_(care, model.function(literal)) for goal, literal in system.goals.items()}
        board.unreachable([goal for goal, target in targets.items() if target == manager.false])
        exploration = Reachability(model, system.latches, care)
        while goals := board.open(targets):
            for goal in goals:
                if manager.meet(exploration.rings[-1], targets[goal]) and board.open([goal]):
                    instants = exploration.search(targets.pop(goal)) or []
                    board.reached(goal, [system.instant(map(values.get, system.inputs)) for values in instants])
            board.explored(targets, len(exploration.rings))
            account()
            if board.open(targets) and not exploration.advance():
                board.unreachable(targets)
                return
    except OutOfBudget:
        account()
        raise Spent from None


def _model(system: System, manager: Manager) -> Model:
    """Control comes first. Below it, the words of data are interleaved, so that sums and comparisons stay small."""
    model = Model(as_circuit(system.aig, {}), manager, roots=[])
    for literal in sorted(system.sources, key=lambda literal: system.sources[literal][1:]):
        model.free(literal)
        if literal in system.aig.nexts:
            model.following[literal] = manager.new_variable(beside_last=True)
    possible = _conjoin_while_small(manager, map(model.function, system.facts))
    for wire in range(2, 2 * system.size, 2):
        if manager.size(function := model.function(wire)) > WORTH_SIMPLIFYING:
            model.define(wire, manager.restrict(function, possible))
            manager.reorder_if_grown()
    return model


def _conjoin_while_small(manager: Manager, functions: Iterable[Function]) -> Function:
    product = manager.true
    for function in functions:
        if manager.size(joined := manager.and_(product, function)) <= MAX_FACT_NODES:
            product = joined
    return product
