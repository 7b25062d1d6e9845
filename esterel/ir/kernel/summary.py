"""What each module's emissions and completion can depend on within an instant, seen from outside.

An effect depends on each signal that is tested or read on a path to it in the same instant, and on all that those
signals depend on in turn. `pre` is no dependency. The answer is safe: it may list too much, but never too little. So an
instance can react as one unit wherever the summaries close no cycle around it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable, exit_code
from esterel.ir.kernel.conditions import Condition, Holds, Present, atoms
from esterel.ir.kernel.data import Expression, Signal, Value, subexpressions
from esterel.ir.kernel.uses import expressions_of
from esterel.support.graphs import strong_components

Outcomes = dict[int, int]  # the completion codes that a statement can give, each with the node that decides it
_FREE = 0  # the node that depends on nothing


class InstantSummary(NamedTuple):
    """The formals that can be emitted and the codes that can be given, each with the formals that it can depend on."""

    emissions: dict[Signal, list[Signal]]
    completions: dict[int, list[Signal]]


class ModuleSummary(NamedTuple):
    first: InstantSummary  # of the instant in which the module starts
    later: InstantSummary
    finalizes: bool  # then being killed can make it emit, so it also depends on whatever kills it


def summarise(program: k.Program) -> dict[k.Module, ModuleSummary]:
    """Each module is looked at once, through the summaries of those that it runs."""
    codes = CodeTable(program.modules[-1].body)
    summaries: dict[k.Module, ModuleSummary] = {}
    for module in program.modules:
        summaries[module] = _summary(module, _graphs(module, codes, summaries), summaries)
    return summaries


def has_no_cycle(program: k.Program) -> bool:
    """Do the summaries show that no signal can depend on itself? The work does not grow with the size of instances."""
    if program.finalizes or program.clocks:  # their expansions add dependencies
        return False
    codes = CodeTable(program.modules[-1].body)
    summaries: dict[k.Module, ModuleSummary] = {}
    for module in [each for each in program.modules if each.body in codes.first]:  # a model may not be run
        graphs = _graphs(module, codes, summaries)
        if any(graph.is_cyclic() for graph in graphs):
            return False
        if module is not program.modules[-1]:
            summaries[module] = _summary(module, graphs, summaries)
    return True


def _graphs(module: k.Module, codes: CodeTable, summaries: dict[k.Module, ModuleSummary]) -> list[_DependencyGraph]:
    return [_DependencyGraph(module, resumed, codes, summaries) for resumed in (False, True)]


def _summary(
    module: k.Module, graphs: list[_DependencyGraph], summaries: dict[k.Module, ModuleSummary]
) -> ModuleSummary:
    finalizes = any(
        isinstance(s, k.Finalize) or isinstance(s, k.Run) and summaries[s.module].finalizes
        for s in k.statements(module.body)
    )
    return ModuleSummary(graphs[0].summary(), graphs[1].summary(), finalizes)


class _DependencyGraph:
    """Of one instant. A node depends on its sources, and stands for a signal, a point of control or an outcome.

    A statement's outcomes leave out what starts it, so one copy serves every way in and the graph stays linear.
    """

    def __init__(
        self, module: k.Module, resumed: bool, codes: CodeTable, summaries: dict[k.Module, ModuleSummary]
    ) -> None:
        self.codes = codes
        self.summaries = summaries
        self.sources: list[list[int]] = [[]]
        self.signals: dict[Signal, int] = defaultdict(self._node)
        self.everything = self._node()  # depends on each formal
        self.reactions: dict[tuple[k.Statement, bool], tuple[int, Outcomes]] = {}
        self.outcomes = self._enter(module.body, _FREE, _FREE, resumed)
        self.formals = [formal.signal for formal in module.formals]
        self.sources[self.everything] += [self.signals[signal] for signal in self.formals]

    def is_cyclic(self) -> bool:
        signals = set(self.signals.values())
        return any(
            not signals.isdisjoint(component) and (len(component) > 1 or component[0] in self.sources[component[0]])
            for component in strong_components(signals, self.sources.__getitem__)
        )

    def summary(self) -> InstantSummary:
        formals, outcomes = self.formals, self.outcomes
        emitted = {signal: self._node(*self.sources[self.signals[signal]]) for signal in formals}
        reached = defaultdict(int, {self.signals[signal]: 1 << bit for bit, signal in enumerate(formals)})
        for component in strong_components([*emitted.values(), *outcomes.values()], self.sources.__getitem__):
            mask = 0  # a bit for each formal
            for node in {source for member in component for source in self.sources[member]}.union(component):
                mask |= reached[node]
            reached.update(dict.fromkeys(component, mask))

        def causes(node: int) -> list[Signal]:
            return [signal for bit, signal in enumerate(formals) if reached[node] >> bit & 1]

        emissions = {signal: causes(node) for signal, node in emitted.items() if self.sources[node]}
        return InstantSummary(emissions, {code: causes(outcomes[code]) for code in sorted(outcomes)})

    def _node(self, *sources: int) -> int:
        self.sources.append(list(sources))
        return len(self.sources) - 1

    def _reading(self, expressions: Iterable[Expression | None]) -> int:
        parts = [part for root in expressions if root for part in subexpressions(root)]
        return self._node(*[self.signals[e.signal] for e in parts if isinstance(e, Value) and not e.previous])

    def _testing(self, condition: Condition) -> int:
        tested = [self.signals[atom.signal] for atom in atoms(condition) if isinstance(atom, Present)]
        return self._node(
            *tested, self._reading(atom.expression for atom in atoms(condition) if isinstance(atom, Holds))
        )

    def _either(self, *alternatives: Outcomes) -> Outcomes:
        deciders = defaultdict(list)
        for outcomes in alternatives:
            for code, node in outcomes.items():
                deciders[code].append(node)
        return {code: self._node(*nodes) for code, nodes in deciders.items()}

    def _enter(self, s: k.Statement, control: int, guard: int, resumed: bool = False) -> Outcomes:
        """Starts or resumes a statement once its parent has `control`, and then `guard` is decided."""
        if resumed and not self.codes.resumes(s):
            return {}
        if (s, resumed) not in self.reactions:
            entry = self._node()
            self.reactions[s, resumed] = entry, self._react(s, entry, resumed)
        entry, outcomes = self.reactions[s, resumed]
        self.sources[entry] += control, guard
        possible = (self.codes.later if resumed else self.codes.first)[s]
        return {code: self._node(guard, node) for code, node in outcomes.items() if code in possible}

    def _follow(self, outcomes: Outcomes, code: int, s: k.Statement, control: int, resumed: bool) -> Outcomes:
        """Of something that starts `s` when it gives `code`."""
        started = self._enter(s, control, outcomes.pop(code)) if code in outcomes else {}
        return self._either(outcomes, started, self._enter(s, control, _FREE, True) if resumed else {})

    def _react(self, s: k.Statement, control: int, resumed: bool) -> Outcomes:
        data = _FREE if resumed else self._reading(expressions_of(s))
        possible = (self.codes.later if resumed else self.codes.first)[s]
        match s:
            case k.Emit():
                self.sources[self.signals[s.signal]] += control, data
            case k.Assert():
                data = self._testing(s.condition)
            case k.If():
                test = _FREE if resumed else self._testing(s.condition)
                taken = [branch for branch in (s.then, s.otherwise) if branch not in self.codes.cut_off]
                return self._either(*[self._enter(branch, control, test, resumed) for branch in taken])
            case k.Sequence():
                outcomes = {} if resumed else {ENDED: _FREE}
                for part in s.parts:
                    outcomes = self._follow(outcomes, ENDED, part, control, resumed)
                return outcomes
            case k.Parallel():
                branches = [self._enter(branch, control, _FREE, resumed) for branch in s.branches]
                data = self._node(*[node for outcomes in branches for node in outcomes.values()])
            case k.Loop() | k.Repeat():
                outcomes = self._enter(s.body, control, data, resumed)
                again = self._enter(s.body, control, outcomes[ENDED]) if ENDED in outcomes else {}
                return self._either(outcomes, again, {ENDED: data})
            case k.Trap():
                outcomes = self._enter(s.body, control, _FREE, resumed)
                return self._follow(outcomes, exit_code(s.label), s.handler, control, resumed)
            case k.Abort() | k.WeakAbort():
                return self._abortion(s, control, data, resumed)
            case k.Suspend():
                test = self._testing(s.condition) if resumed else data
                return self._either(self._enter(s.body, control, test, resumed), {PAUSED: test})
            case k.WeakSuspend():
                afresh = self._enter(s.body, control, _FREE) if s.immediate else {}
                outcomes = self._either(afresh, self._enter(s.body, control, _FREE, resumed))
                data = self._node(*outcomes.values(), self._testing(s.condition) if resumed or s.immediate else _FREE)
            case k.DeclareSignals() | k.DeclareVariables():
                return self._enter(s.body, control, data, resumed)
            case k.Finalize():  # whatever kills it may depend on any signal
                self._enter(s.ending, control, self.everything)
                data = self.everything
                self._enter(s.body, control, _FREE, resumed)
            case k.Run():
                return self._instance(s, control, resumed)
        return dict.fromkeys(possible, data)

    def _abortion(self, s: k.Abort | k.WeakAbort, control: int, counts: int, resumed: bool) -> Outcomes:
        weak = isinstance(s, k.WeakAbort)
        body = self._enter(s.body, control, _FREE, resumed) if weak else {}
        tests = self._node(*body.values())
        handlers = [self._enter(case.handler, control, _FREE, True) for case in s.cases if resumed]
        for case in s.cases:
            if self.codes.resumes(s.body) if resumed else case.immediate:
                tests = self._node(tests, self._testing(case.condition))
                handlers.append(self._enter(case.handler, control, tests))
        body = dict.fromkeys(body, tests) if weak else self._enter(s.body, control, self._node(tests, counts), resumed)
        return self._either(body, *handlers)

    def _instance(self, s: k.Run, control: int, resumed: bool) -> Outcomes:
        summary = self.summaries[s.module].later if resumed else self.summaries[s.module].first
        nodes = {
            formal.signal: self.signals[actual] for formal, actual in zip(s.module.formals, s.actuals, strict=True)
        }
        if self.summaries[s.module].finalizes:
            control = self._node(control, self.everything)
        for emitted, causes in summary.emissions.items():
            self.sources[nodes[emitted]] += control, *[nodes[cause] for cause in causes]
        return {code: self._node(*[nodes[cause] for cause in causes]) for code, causes in summary.completions.items()}
