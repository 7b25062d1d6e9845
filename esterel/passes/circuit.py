"""Reads the raw constructive circuit off the GRC: a wire for each edge, a register for each pause.

It takes a GRC as built, before any simplification, and gives a circuit that is constructive in exactly the same
instants. So only rewrites that hold in three-valued logic are made here. Each rule shows a node, with the statement
that it comes from, beside its logic. `go` is the `or` of the edges that reach the node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from esterel.ir.circuit.netlist import (
    FALSE,
    TRUE,
    After,
    Circuit,
    Gate,
    Input,
    Node,
    Origin,
    Register,
    Step,
    Wire,
    Zero,
)
from esterel.ir.grc import graph as g
from esterel.ir.grc.selection import Region, Selection
from esterel.ir.kernel.codes import PAUSED
from esterel.ir.kernel.data import Role, Signal
from esterel.source import Place
from esterel.support.record import replace

# Control on an edge is the `and` of two wires. The second is the selection that the edge resumes: a narrower one
# simply replaces it, so resuming a statement costs no gate for each level around it.
_Edge = tuple[Wire, Wire]


def translate(graph: g.Graph) -> Circuit:
    return _Wiring(graph).circuit()


def with_probes(raw: Circuit) -> Circuit:
    """Shows each labelled pause as a hidden `reg` output, so that no optimisation takes its register away."""
    probes = {
        Signal(stop.name, Role.OUTPUT, None, stop.place, hidden=True, registered=True): wire
        for wire, register in raw.registers().items()
        for stop in register.stops
        if stop.is_labelled
    }
    if not probes:
        return raw
    program = replace(raw.program, interface=(*raw.program.interface, *probes))
    return replace(raw, program=program, outputs=raw.outputs | probes)


class _Wiring:
    def __init__(self, graph: g.Graph) -> None:
        self._graph = graph
        self._nodes: list[Node] = [Zero(None)]
        self._control = Origin("control", "", graph.program.place)  # for the gates of the node being translated
        self._statuses = {i: self._add(Input(Origin("signal", s.name, s.place), s)) for s, i in graph.inputs.items()}
        start = next(stop for thread in graph.threads for stop in thread.stops if stop.is_start)
        self._start = self._add(Register(Origin("start", "start", graph.program.place), True, FALSE, None, (start,)))
        self._registers: dict[Selection | g.Memory, Wire] = {}
        self._selected: dict[Selection, Wire] = {}
        self._readiness: dict[g.Incarnation, Wire] = {}
        self._terms: dict[Wire, list[Wire]] = {}  # of the gates that are read before all their terms are known
        self._arriving: dict[g.Node, list[_Edge]] = defaultdict(list, {graph.root: [(TRUE, TRUE)]})
        self._terminated: dict[g.Node, dict[int, dict[int, Wire]]] = defaultdict(lambda: defaultdict(dict))
        self._kills: dict[g.Node, Wire] = {}
        self._undone: dict[g.Fate | None, Wire] = {None: FALSE}
        self._lasting: dict[Selection | g.Memory | Region, list[tuple[Wire, g.Fate | None]]] = defaultdict(list)
        self._held: dict[Region | None, Wire] = {None: FALSE}
        self._frozen: dict[Region, Wire] = {}
        self._alive: list[Wire] = []

    def circuit(self) -> Circuit:
        graph = self._graph
        for node in g.in_control_order(graph.root):
            if node.place is not self._control.place:
                self._control = Origin("control", "", node.place)
            for successor, edge in zip(node.successors, self._leaving(node), strict=True):
                self._arriving[successor].append(edge)
        outputs = {signal: self._status(incarnation) for signal, incarnation in graph.outputs.items()}
        stops = [site.stop for site in graph.tasks if site.stop]
        nexts = {self._register(stop): FALSE for stop in stops}
        for owner, wire in self._registers.items():
            nexts[wire] = self._connect(owner, wire)
        for wire, terms in self._terms.items():
            gate = self._nodes[wire >> 1]
            assert isinstance(gate, Gate) and gate.label
            gate.cubes = (tuple(terms),) if gate.label.role == "value" else tuple((term,) for term in terms)
        for region in [owner for owner in self._lasting if isinstance(owner, Region)]:
            self._freeze(region.domain)
        for domain in [cell.domain for cell in graph.cells]:
            self._freeze(domain)
        tasks = {site: nexts[self._register(site.stop)] if site.stop else FALSE for site in graph.tasks}
        alive = self._or(self._alive) if graph.threads[0].over else TRUE
        program, nodes = graph.program, self._nodes
        return Circuit(program, nodes, outputs, graph.values, graph.cells, self._frozen, tasks, alive, graph)

    # Gates

    def _add(self, node: Node) -> Wire:
        self._nodes.append(node)
        return 2 * len(self._nodes) - 2

    def _and(self, wires: Iterable[Wire]) -> Wire:
        cube = dict.fromkeys(wires)
        cube.pop(TRUE, None)
        if FALSE in cube:
            return FALSE
        return self._add(Gate(self._control, (tuple(cube),))) if len(cube) > 1 else next(iter(cube), TRUE)

    def _or(self, wires: Iterable[Wire]) -> Wire:
        terms = dict.fromkeys(wires)
        terms.pop(FALSE, None)
        if TRUE in terms:
            return TRUE
        return self._add(Gate(self._control, tuple(zip(terms)))) if len(terms) > 1 else next(iter(terms), FALSE)

    def _marked(self, wire: Wire, role: str, name: str, place: Place) -> Wire:
        """A buffer that lets a causality error point at the source."""
        return wire if wire == FALSE else self._add(Gate(Origin(role, name, place), ((wire,),)))

    def _gathered(self, table: dict[g.Incarnation, Wire], incarnation: g.Incarnation, role: str) -> Wire:
        if incarnation not in table:
            table[incarnation] = self._add(Gate(Origin(role, incarnation.signal.name, incarnation.signal.place), ()))
            self._terms[table[incarnation]] = []
        return table[incarnation]

    def _status(self, incarnation: g.Incarnation) -> Wire:
        return self._gathered(self._statuses, incarnation, "signal")

    def _ready(self, incarnation: g.Incarnation) -> Wire:
        """True once every emission has run or is ruled out, and unknown until then."""
        return self._gathered(self._readiness, incarnation, "value")

    def _formula(self, formula: g.Formula) -> Wire:
        if isinstance(formula, g.Status):
            incarnation = formula.incarnation
            return self._marked(self._status(incarnation), "test", incarnation.signal.name, formula.place)
        if isinstance(formula, g.Memory):
            return self._register(formula)
        if isinstance(formula, g.Inverse):
            return self._formula(formula.operand) ^ 1
        return (self._and if formula.conjunctive else self._or)([self._formula(part) for part in formula.operands])

    # Control flow

    def _leaving(self, node: g.Node) -> list[_Edge]:
        """The control on each edge that leaves the node. Unless the rule says otherwise, that is go.

        present C       Test        yes = go and C; no = go and not C
        p || q          Fork        every branch gets go
        emit S          Emit        S = go or the other emissions
        pause           Enter       next of its register = go and not undone
        pre(S)          Remember    next of its register = go and S and not undone
        suspend         Hold        its region is held = go and not undone
        weak abort      Kill        the pauses of the body are undone = go
        end of branch   Terminate   the branch gives its code = go
        end of instant  Finish      alive = go, unless it is for good
        """
        edges = self._arriving.pop(node)
        if isinstance(node, g.Join):
            return self._synchronise(node)
        edge = edges[0] if len(edges) == 1 else (self._or([self._and(edge) for edge in edges]), TRUE)
        match node:
            case g.Dispatch():
                return [self._dispatched(edge, selection) for selection in node.selections]
            case g.Test():
                holds = self._formula(node.formula)
                return [(self._and([edge[0], holds ^ negated]), edge[1]) for negated in (0, 1)]
            case g.Fork() | g.Open() | g.Checkpoint():
                return [edge] * len(node.successors)
        go = self._and(edge)
        match node:
            case g.Act():
                return self._act(node, go)
            case g.Emit():
                emission = self._marked(go, "emit", node.incarnation.signal.name, node.place)
                self._terms[self._status(node.incarnation)].append(emission)
            case g.Enter():
                self._lasting[node.stop].append((go, node.fate))
            case g.Remember():
                status = self._status(node.incarnation) ^ node.memory.absent
                lasting = (status, None) if node.permanent else (self._and([go, status]), node.fate)
                self._lasting[node.memory].append(lasting)
            case g.Hold():
                self._lasting[node.region].append((go, node.fate))
                self._kills[node] = go
            case g.Kill():
                self._kills[node] = go
            case g.Terminate():
                self._terminated[node.successors[0]][node.branch][node.code] = go
            case g.Finish() if node.alive:
                self._alive.append(go)
        return [(go, TRUE)] * len(node.successors)

    def _dispatched(self, edge: _Edge, selection: Selection) -> _Edge:
        """
        resuming p               Dispatch    go and (a register of p is set)
        a branch that is over    Dispatch    go and not (a register of the branch is set), so `over` needs none
        """
        thread = selection.thread
        if selection is not thread.over:
            return edge[0], self._selection(selection)
        assert thread.body
        return self._and(edge), self._selection(thread.body) ^ 1

    def _act(self, node: g.Act, go: Wire) -> list[_Edge]:
        """
        x := ?S      step(go and ready(S)); done = after that step
        emit S(e)    the same, and ready(S) = (done or not done) and likewise for the other emissions
        if e         the same, and yes = done and the step's wire; no = done and not that wire

        In three-valued logic, `done or not done` is true only once the step has run or is ruled out.
        """
        if go == FALSE:
            return [(FALSE, TRUE)] * len(node.successors)
        reads = [self._marked(self._ready(i), "test", f"?{i.signal.name}", node.place) for i in node.awaits]
        label = Origin("action", node.writes.signal.name if node.writes else "", node.place)
        step = self._add(Step(label, self._and([go, *reads]), node.action))
        done = self._add(After(label, step))
        if node.writes:
            settled = self._marked(self._or([done, done ^ 1]), "emit", label.name, node.place)
            self._terms[self._ready(node.writes)].append(settled)
        if node.action.test:
            return [(self._and([done, step ^ negated]), TRUE) for negated in (0, 1)]
        return [(done, TRUE)]

    def _synchronise(self, join: g.Join) -> list[_Edge]:
        """p || q    Join    code k = (p gives k or q gives k) and (p gives at most k) and (q gives at most k)

        The first factor is left out if some branch has no lower code. Any exit undoes the pauses of the branches.
        """
        branches = list(self._terminated.pop(join).values())
        wires = []
        for code in join.codes:
            at_most = [self._or([wire for given, wire in branch.items() if given <= code]) for branch in branches]
            forced = any(min(branch) >= code for branch in branches)
            exactly = TRUE if forced else self._or([branch.get(code, FALSE) for branch in branches])
            wires.append(self._and([exactly, *at_most]))
        self._kills[join] = self._or([wire for code, wire in zip(join.codes, wires, strict=True) if code > PAUSED])
        return [(wire, TRUE) for wire in wires]

    # State

    def _register(self, owner: Selection | g.Memory) -> Wire:
        if owner not in self._registers:
            if isinstance(owner, g.Memory):
                label = Origin("pre", f"pre_{'not_' * owner.absent}{owner.signal.name}", owner.signal.place)
            else:
                label = Origin("pause", owner.name, owner.place)
            stops = (owner,) if isinstance(owner, Selection) else ()
            domain = owner.region and owner.region.domain
            self._registers[owner] = self._add(Register(label, False, FALSE, domain, stops))
        return self._registers[owner]

    def _selection(self, selection: Selection) -> Wire:
        if selection not in self._selected:
            parts = selection.alternatives or [thread.body for thread in selection.branches if thread.body]
            if parts:
                self._selected[selection] = self._or([self._selection(part) for part in parts])
            else:
                self._selected[selection] = self._start if selection.is_start else self._register(selection)
        return self._selected[selection]

    def _connect(self, owner: Selection | g.Memory, wire: Wire) -> Wire:
        """pause, pre(S)    next = (entered and not undone) or (set now, and a suspension around it is held)"""
        register = self._nodes[wire >> 1]
        assert isinstance(register, Register) and register.label
        self._control = Origin("control", "", register.label.place)
        register.next = self._or([self._survives(owner), self._and([wire, self._is_held(owner.region)])])
        self._freeze(register.domain)
        return register.next

    def _survives(self, owner: Selection | g.Memory | Region) -> Wire:
        by_fate: dict[g.Fate | None, list[Wire]] = defaultdict(list)
        for wire, fate in self._lasting.get(owner, ()):
            by_fate[fate].append(wire)
        return self._or([self._and([self._or(wires), self._is_undone(fate) ^ 1]) for fate, wires in by_fate.items()])

    def _is_undone(self, fate: g.Fate | None) -> Wire:
        if fate and fate not in self._undone:
            killed = [self._kills.get(node, FALSE) for node in fate.killers]
            self._undone[fate] = self._or([self._is_undone(fate.outer), *killed])
        return self._undone[fate]

    def _is_held(self, region: Region | None) -> Wire:
        if region and region not in self._held:
            self._held[region] = self._or([self._is_held(region.parent), self._survives(region)])
        return self._held[region]

    def _freeze(self, domain: Region | None) -> None:
        """weak suspend p when C    the cells of p keep their values = its region, or one around it, is held"""
        if domain and domain not in self._frozen:
            self._freeze(domain.parent and domain.parent.domain)
            self._frozen[domain] = self._is_held(domain)
