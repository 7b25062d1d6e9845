"""Reachability by BDDs. It finds shortest traces, and one exploration serves all the goals within its cone."""

from __future__ import annotations

from esterel.formal.engines import CHECKING_WORK, EngineContext
from esterel.formal.system import Lemma, System
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.logic.bdd import Bdd, Manager, create_manager
from esterel.logic.bdd.reachability import Reachability
from esterel.support.budget import OutOfBudget
from esterel.support.graphs import cone

NODES_PER_WORK = 6  # the manager's units in one of the engines'
WORTH_SIMPLIFYING = 30  # nodes of a function, which is then made to agree only where the facts hold
WORTH_REORDERING = 1_000  # nodes of an invariant, whose check may otherwise take far longer than its search
MAX_FACT_NODES = 5_000
MAX_WORK = 1 << 32  # beyond this, only the room for nodes can have run out


def bdd(system: System, context: EngineContext) -> None:
    for part, work in context.attempts(system):
        with context.budget.at_most(work):
            _explore(part, context)
        if work > MAX_WORK and context.open(part.goals):
            return


def _explore(system: System, context: EngineContext) -> None:
    manager = create_manager(context.budget.remaining * NODES_PER_WORK)

    def account() -> None:
        context.budget.spend(context.budget.remaining - manager.budget.remaining // NODES_PER_WORK)

    try:
        encoding = _Encoding(system, manager)
        care = encoding.function(system.constraint)
        targets = {goal: manager.and_(care, encoding.function(literal)) for goal, literal in system.goals.items()}
        context.unreachable(system, [goal for goal, target in targets.items() if target == manager.false])
        exploration, inputs = encoding.reachability(care), [encoding.variables[literal] for literal in system.inputs]
        while goals := context.open(targets):
            for goal in goals:
                if manager.meet(exploration.rings[-1], targets[goal]) and context.open([goal]):
                    instants = exploration.search(targets.pop(goal)) or []
                    context.reached(goal, [system.instant(map(values.get, inputs)) for values in instants])
            context.explored(targets, len(exploration.rings))
            account()
            if context.open(targets) and not exploration.advance():
                context.unreachable(system, context.open(targets), [encoding.lemma(exploration.reached)])
                return
    except OutOfBudget:
        account()
        raise


class _Encoding:
    """Control comes first. Below it, the words of data are interleaved, so that sums and comparisons stay small."""

    def __init__(self, system: System, manager: Manager) -> None:
        self.variables: dict[Literal, int] = {}
        self._system = system
        self._aig = system.aig
        self._manager = manager
        self._following: dict[int, int] = {}
        self._functions = {0: manager.false}  # by node
        for literal in sorted(system.sources, key=lambda literal: system.sources[literal][1:]):
            variable = self.variables[literal] = manager.new_variable()
            self._functions[literal >> 1] = manager.variable(variable)
            if literal in system.aig.nexts:
                self._following[variable] = manager.new_variable(beside_last=True)
        possible = manager.true
        for fact in system.facts:
            if manager.size(joined := manager.and_(possible, self.function(fact))) <= MAX_FACT_NODES:
                possible = joined
        for node in range(1, system.size):
            if manager.size(function := self.function(2 * node)) > WORTH_SIMPLIFYING:
                self._functions[node] = manager.restrict(function, possible)
                manager.reorder_if_grown()

    def function(self, literal: Literal) -> Bdd:
        if literal >> 1 not in self._functions:
            for node in self._aig.gates_behind([literal], self._functions):
                self._functions[node] = self._manager.all_of(map(self.function, self._aig.fanins[node]))
        return ~self._functions[literal >> 1] if literal & 1 else self._functions[literal >> 1]

    def reachability(self, care: Bdd) -> Reachability:
        nexts = {self.variables[latch]: self.function(to) for latch, to in self._aig.nexts.items()}
        initial = self._manager.cube(dict.fromkeys(self._following, False))
        return Reachability(self._manager, self._following, nexts.__getitem__, initial, care)

    def lemma(self, states: Bdd) -> Lemma:
        if self._manager.size(states) > WORTH_REORDERING:
            self._manager.budget.remaining += CHECKING_WORK * NODES_PER_WORK
            self._manager.reorder()
        aig, latches = self._aig.copy(), {variable: literal for literal, variable in self.variables.items()}
        images = {self._manager.false: FALSE, self._manager.true: TRUE}
        for function in cone([states], lambda function: self._manager.branches(function)[1:], images):
            variable, low, high = self._manager.branches(function)
            images[function] = aig.mux(latches[variable], images[high], images[low])
        return self._system.lemma(aig, images[states])
