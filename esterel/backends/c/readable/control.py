"""The scheduled GRC as nested statements. An instance's slice is a function, and any other branch stands in line.

The source, on the left, becomes:

    await A; emit O    if (self->thread == M_at_start) { self->thread = M_at_await_A; }
                       else if (A) { *O = true; self->thread = M_at_ended; }
    p || q             p; q; if (exit_T) { ... } else if (paused) { ... } else { ... }
    await 5 S          if (S) { if (count_S == 0u) { ... } else { count_S--; } }
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from esterel.backends.c.readable.code import Code, headed, when
from esterel.backends.c.readable.cycles import CyclePrinter
from esterel.backends.c.readable.data import CText, choice, junction
from esterel.backends.c.readable.layout import CFunction, CVariable, Layout, Span
from esterel.backends.c.readable.nodes import NodePrinter, place_of
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Store
from esterel.ir.grc.dependencies import Strand
from esterel.ir.grc.selection import Selection
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import PAUSED, exit_code
from esterel.ir.kernel.data import Literal, Read
from esterel.passes.grc.schedule import BranchSlices, Island, Schedule, StrandSlice
from esterel.passes.instances import thread_place
from esterel.passes.structure import Block, Guarded, Nesting, Piece, Placed, structure
from esterel.source import Instance

MAX_BRANCH_DEPTH = 4  # parallels that nest deeper within a module get functions of their own
MAX_LABELS = 6  # a case with more stops is the `default`

Item = g.Node | BranchSlices

_REMARKS = {
    "start": "The instant in which an instance starts",
    "resume": "An instant after the first",
    "react": "Any instant of an instance that starts with the program",
}


class ControlPrinter:
    """With `monitor`, a cycle that does not settle is a run-time error."""

    def __init__(self, graph: g.Graph, schedule: Schedule, nodes: NodePrinter, layout: Layout, monitor: bool) -> None:
        self._schedule = schedule
        self._nodes = nodes
        self._layout = layout
        self._monitor = monitor
        self._threads = {thread_place(instance): instance for instance in graph.program.instances}
        starts = [stop for thread in graph.threads for stop in thread.stops if stop.is_start]
        self._opening = {instance for stop in starts for instance in stop.place.instances()}
        self._traps: dict[tuple[Instance | None, int], list[tuple[int, str]]] = defaultdict(list)
        for s in k.statements(graph.program.body):
            if isinstance(s, k.Trap):
                self._traps[s.place.instance, exit_code(s.label)].append((s.place.start, s.label.name))
        self._nestings: dict[Strand, Nesting] = {}
        self._instances: dict[Strand, Instance | None] = {}
        self._openers: dict[Strand, CFunction] = {}
        self._groups: dict[g.Dispatch, list[list[Selection]]] = {}  # the stops for each successor of its block
        self._flags: dict[object, CVariable] = {}

    def slice(self, current: StrandSlice, function: CFunction, depth: int = 0) -> Code:
        strand = current.strand
        if strand not in self._nestings:
            self._nestings[strand] = self._structured(self._schedule.slices[strand])
        nesting = self._nestings[strand]
        pieces = nesting.sections[self._schedule.slices[strand].index(current)]
        return self._pieces(pieces, nesting, function, depth, None)

    # From slices to blocks

    def _structured(self, slices: list[StrandSlice]) -> Nesting:
        following: dict[Item, Item] = {}  # a Fork leads through the slices of its branches to its Join
        last: dict[g.Fork, Item] = {}
        for item in [item for current in slices for item in current.items]:
            if isinstance(item, BranchSlices):
                following[last.get(item.fork, item.fork)] = last[item.fork] = item
                following[item] = item.fork.join
        blocks: dict[Item, Block | None] = {}
        for section in reversed(range(len(slices))):
            own = set(slices[section].items)
            for item in reversed(slices[section].items):
                if isinstance(item, g.Dispatch):
                    targets = self._dispatched(item, own, blocks)
                elif isinstance(item, (BranchSlices, g.Fork)):
                    targets = [blocks[following[item]]]
                else:
                    targets = [] if isinstance(item, g.Terminate) else [blocks[node] for node in item.successors]
                targets = targets or [None]
                is_idle = len(set(targets)) == 1 and self._is_idle(item)
                blocks[item] = targets[0] if is_idle else Block(item, targets, section, _size(item))
        return structure(blocks[slices[0].items[0]], len(slices))

    def _dispatched(self, node: g.Dispatch, own: set[Item], blocks: dict[Item, Block | None]) -> list[Block | None]:
        """One switch for a Dispatch and those that come straight after it."""
        groups: dict[Block | None, list[Selection]] = defaultdict(list)
        pending = list(zip(node.selections, node.successors, strict=True))[::-1]
        while pending:
            selection, target = pending.pop()
            if isinstance(target, g.Dispatch) and target in own:
                pending += list(zip(target.selections, target.successors, strict=True))[::-1]
            else:
                groups[blocks[target]].append(selection)
        self._groups[node] = list(groups.values())
        return list(groups)

    def _is_idle(self, item: Item) -> bool:
        if isinstance(item, g.Terminate):
            return self._code_flag(item.successors[0], item.code) is None
        return not isinstance(item, (BranchSlices, Island)) and self._nodes.is_idle(item)

    def _code_flag(self, join: g.Node, code: int) -> CVariable | None:
        """The lowest code of a parallel needs no flag."""
        assert isinstance(join, g.Join)
        if code not in join.codes[1:]:
            return None
        if (join, code) not in self._flags:
            name = "paused"
            if code != PAUSED:
                traps = self._traps[join.place.instance, code]
                name = f"exit_{traps[bisect_right(traps, join.place.start, key=lambda trap: trap[0]) - 1][1]}"
            self._flags[join, code] = self._layout.variable(name, "bool", join.place.instance, Span.FLAG)
        return self._flags[join, code]

    # From blocks to statements

    def _pieces(
        self, pieces: list[Piece], nesting: Nesting, function: CFunction, depth: int, at: Selection | None
    ) -> Code:
        """`at` is the stop that the thread's variable is known to hold. Entering it again takes no statement."""
        code: Code = []
        for piece in pieces:
            if isinstance(piece, Placed):
                item = piece.block.item
                stops = [at] * len(piece.arms)
                if isinstance(item, g.Dispatch):
                    stops = [group[0] if group[0].low == group[-1].high else None for group in self._groups[item]]
                pairs = zip(piece.arms, stops, strict=True)
                arms = [self._pieces(arm, nesting, function, depth, stop) for arm, stop in pairs]
                if not (isinstance(item, g.Enter) and item.stop is at):
                    code += self._placed(item, arms, function, depth)
                at = at if isinstance(item, (g.Emit, g.Act, g.Remember)) and not arms else None
            elif isinstance(piece, Guarded):
                body, at = self._pieces(piece.body, nesting, function, depth, None), None
                code += when(self._guard(piece.block, function).read, body)
            elif piece.target and piece.target in nesting.guarded:
                code.append(f"{self._guard(piece.target, function).written} = true;")
        return code

    def _guard(self, block: Block, function: CFunction) -> CVariable:
        if block not in self._flags:
            name = self._nodes.description(block.item) if isinstance(block.item, g.Node) else "parallel"
            self._flags[block] = self._layout.variable(f"reached_{name}", "bool", function.instance, Span.FLAG)
        return self._flags[block]

    def _placed(self, item: object, arms: list[Code], function: CFunction, depth: int) -> Code:
        match item:
            case BranchSlices():
                return [line for inner in item.slices for line in self._branch(inner, function, depth)]
            case g.Dispatch():
                return self._switch(self._groups[item], arms)
            case g.Terminate():
                flag = self._code_flag(item.successors[0], item.code)
                return [f"{flag.written} = true;"] if flag else []
            case g.Join():
                code = arms[0]
                for number, arm in zip(item.codes[1:], arms[1:], strict=True):
                    flag = self._code_flag(item, number)
                    code = choice(CText(flag.read, "bool"), arm, code) if flag else code
                return code
            case Island():
                return CyclePrinter(item, self._nodes, self._layout).code(self._monitor)
        assert isinstance(item, g.Node)
        return headed(place_of(item), self._nodes.code(item, arms))

    def _switch(self, groups: list[list[Selection]], arms: list[Code]) -> Code:
        thread = groups[0][0].thread
        state = self._nodes.state(thread).read
        stops = [[stop for part in group for stop in thread.stops[part.low : part.high + 1]] for group in groups]
        cases = sorted(zip(stops, arms, strict=True), key=lambda case: len(case[0]) > MAX_LABELS)
        if len(cases) == 2 and min(map(len, stops)) == 1:
            ((stop,), yes), (_, no) = sorted(cases, key=lambda case: len(case[0]))
            return choice(junction("||", [self._nodes.rests_in(state, stop)]), yes, no)
        body: Code = []
        for own, arm in cases:
            is_last = own is cases[-1][0]
            labels = [f"case {self._nodes.constant(stop)}:" for stop in own]
            if is_last and len(own) > MAX_LABELS:
                labels = [f"/* {self._nodes.constant(own[0])} to {self._nodes.constant(own[-1])} */"]
            *others, final = labels + ["default:"] * is_last
            body += [*others, final + " {", [*arm, "break;"], "}"]
        return [f"switch ({state}) {{", body, "}"] if any(arms) else []

    def _branch(self, current: StrandSlice, caller: CFunction, depth: int) -> Code:
        strand, slices = current.strand, self._schedule.slices[current.strand]
        if strand not in self._instances:
            ends = [item for each in slices for item in each.items if isinstance(item, g.Terminate)]
            self._instances[strand] = self._threads.get(ends[0].place) if ends else None
        instance, number = self._instances[strand], slices.index(current) + 1
        part = f", part {number} of {len(slices)}" * (len(slices) > 1)
        if instance and strand.fork:
            role = "react" if instance in self._opening and strand.fork.resumes else "resume"
            role = role if strand.fork.resumes else "start"
            function = CFunction(instance, role + f"_part_{number}" * bool(part), caller, self._openers.get(strand))
            function.remark = f"{_REMARKS[role]}{part}."
            self._openers.setdefault(strand, function)
            code = self.slice(current, function)
            return headed(instance.place, [self._layout.add(function, code)] if code or part else [])
        if depth < MAX_BRANCH_DEPTH:
            code = self.slice(current, caller, depth + 1)
            return [f"/* A branch of the parallel{part}. */", *code] if code else []
        function = CFunction(caller.instance, "branch", caller, caller.opener)
        function.remark = f"A branch of a deeply nested parallel{part}."
        code = self.slice(current, function)
        return [self._layout.add(function, code)] if code else []


def _size(item: Item) -> int | None:
    """How many statements a copy takes, if it is simple enough for one and waits for nothing."""
    if isinstance(item, g.Act):
        effects = item.action.effects
        is_simple = all(isinstance(e, Store) and isinstance(e.value, (Literal, Read)) and not e.index for e in effects)
        return len(effects) if is_simple and not item.action.test and not item.awaits else None
    return 1 if isinstance(item, (g.Emit, g.Enter, g.Terminate, g.Remember)) else None
