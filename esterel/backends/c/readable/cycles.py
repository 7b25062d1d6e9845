"""A cycle of signals, which no order suits, as a loop that applies the constructive rules.

do {
  if (at_test_S && (S || S_settled)) { at_test_S = false; ... }        run what can run
  may_emit_S = at_emit_S || (may_test_T && !(T_settled && !T));        find what may still run
  if (!may_emit_S) { S_settled = true; }                               and rule out the rest
} while (a test is waiting, and something was learnt);
"""

from __future__ import annotations

from collections import defaultdict

from esterel.backends.c.readable.code import Code, headed, when
from esterel.backends.c.readable.data import CText, choice, junction, negation
from esterel.backends.c.readable.layout import Layout, Span
from esterel.backends.c.readable.nodes import NodePrinter, place_of
from esterel.ir.grc import graph as g
from esterel.ir.operators import Fault
from esterel.passes.grc.schedule import Island

MAX_DEPTH = 6  # of tests within one step of the loop

Channel = tuple[g.Incarnation, bool]  # the status or, with True, the value


class CyclePrinter:
    def __init__(self, island: Island, nodes: NodePrinter, layout: Layout) -> None:
        self._island = island
        self._nodes = nodes
        self._layout = layout
        self._members = set(island.members)
        self._opening: Code = []
        self._writers: dict[Channel, list[g.Node]] = defaultdict(list)
        self._sources: dict[g.Node, list[g.Node]] = defaultdict(list)
        for node in island.members:
            for successor in node.successors:
                self._sources[successor].append(node)
            if isinstance(node, g.Emit):
                self._writers[node.incarnation, False].append(node)
            elif isinstance(node, g.Act) and node.writes:
                self._writers[node.writes, True].append(node)
        self._settled: dict[Channel, CText] = {}
        self._samples: dict[object, str] = {}  # of the state, which the loop may overwrite
        self._given: dict[g.Node, CText] = {}  # for a Terminate or a Join: has it run?
        self._progress = self._declare("progress", "false")
        self._waiting = self._declare("waiting", "false")
        self._at: dict[g.Node, CText] = {}  # for each node that begins a step: is control there?
        depths: dict[g.Node, int] = {}
        for node in island.members:
            sources = self._sources[node]
            depths[node] = depths[sources[0]] + (len(sources[0].successors) > 1) if sources else 0
            if isinstance(node, (g.Terminate, g.Join)):
                self._given[node] = self._declare("joined" if isinstance(node, g.Join) else "branch_done", "false")
            is_head = node in island.entries or len(sources) != 1 or self._waits(node) or depths[node] > MAX_DEPTH
            if is_head and not isinstance(node, g.Join):
                entry = island.entries.get(node)
                self._at[node] = self._declare(
                    f"at_{self._nodes.description(node)}", nodes.bit(entry).read if entry else "false"
                )
            depths[node] *= not is_head

    def code(self, monitor: bool) -> Code:
        island, progress, waiting = self._island, self._progress, self._waiting
        steps = [line for node in island.members for line in self._step(node)]
        blocked = junction("||", [at for node, at in self._at.items() if self._waits(node)])
        loop: Code = [f"{progress.text} = false;", *steps, f"{waiting.text} = {blocked.text};"]
        loop += when(waiting.text, ["/* What may still run? What cannot is ruled out. */", *self._rule_out()])
        body = [*self._opening, "do {", loop, f"}} while ({junction('&&', [waiting, progress]).text});"]
        if monitor:
            body += when(waiting.text, [self._nodes.data.failure(Fault.CAUSALITY)])
        entered = junction("||", [CText(self._nodes.bit(entry).read, "bool") for entry in island.entries.values()])
        return [
            "/* These signals depend on each other, so each statement runs as soon as it can. */",
            *when(entered.text, body),
        ]

    def _declare(self, name: str, value: str, type_: str = "bool", code: Code | None = None) -> CText:
        token = self._layout.variable(name, type_, None, Span.TEMPORARY).read
        (self._opening if code is None else code).append(f"{type_} {token} = {value};")
        return CText(token, type_)

    def _waits(self, node: g.Node) -> list[Channel]:
        """What it reads that is written on the cycle."""
        channels = [(incarnation, True) for incarnation in node.awaits] if isinstance(node, g.Act) else []
        if isinstance(node, g.Test):
            channels = [(leaf.incarnation, False) for leaf in g.leaves(node.formula) if isinstance(leaf, g.Status)]
        return [channel for channel in channels if self._writers.get(channel)]

    def _is_settled(self, channel: Channel) -> CText:
        if channel not in self._settled:
            self._settled[channel] = self._declare(f"{channel[0].signal.name}{'_value' * channel[1]}_settled", "false")
        return self._settled[channel]

    def _known(self, leaf: g.Status | g.Memory, holds: bool) -> CText:
        if isinstance(leaf, g.Memory):
            bit = self._nodes.bit(leaf)
            if leaf not in self._samples:
                self._samples[leaf] = self._declare(bit.name, bit.read, "const bool").text
            sample = CText(self._samples[leaf], "bool")
            return sample if holds else negation(sample)
        value = self._nodes.leaf(leaf, holds)
        if holds or not self._writers.get((leaf.incarnation, False)):
            return value
        return junction("&&", [self._is_settled((leaf.incarnation, False)), value])

    def _rests_in(self, node: g.Dispatch) -> list[CText]:
        thread = node.selections[0].thread
        if thread not in self._samples:
            state = self._nodes.state(thread)
            self._samples[thread] = self._declare(f"{state.name}_was", state.read, f"const {state.type}").text
        return [self._nodes.rests_in(self._samples[thread], selection) for selection in node.selections]

    def _branches(self, join: g.Node) -> list[list[g.Terminate]]:
        branches = defaultdict(list)
        for end in self._sources[join]:
            assert isinstance(end, g.Terminate)
            branches[end.branch].append(end)
        return list(branches.values())

    # Running

    def _step(self, node: g.Node) -> Code:
        if isinstance(node, g.Join):
            done = [junction("||", [self._given[end] for end in branch]) for branch in self._branches(node)]
            joined = self._given[node]
            return when(junction("&&", [negation(joined), *done]).text, [f"{joined.text} = true;", *self._join(node)])
        if node not in self._at:
            return []
        ready = [self._is_settled(channel) for channel in self._waits(node) if channel[1]]
        if isinstance(node, g.Test) and self._waits(node):
            ready = [junction("||", [self._nodes.formula(node.formula, self._known, holds) for holds in (True, False)])]
        at = self._at[node]
        return headed(
            place_of(node), when(junction("&&", [at, *ready]).text, [f"{at.text} = false;", *self._run(node)])
        )

    def _join(self, join: g.Join) -> Code:
        code = self._go_to(join.successors[0])
        for number, successor in zip(join.codes[1:], join.successors[1:], strict=True):
            ends = [self._given[end] for branch in self._branches(join) for end in branch if end.code == number]
            code = choice(junction("||", ends), self._go_to(successor), code)
        return code

    def _go_to(self, node: g.Node) -> Code:
        if node in self._members:
            return [f"{self._at[node].text} = true;"] if node in self._at else self._run(node)
        return self._leave(node)

    def _leave(self, node: g.Node) -> Code:
        signal = self._island.exits.get(node)
        return [f"{self._nodes.bit(signal).written} = true;"] if signal else []

    def _run(self, node: g.Node) -> Code:
        if isinstance(node, g.Terminate):
            return [f"{self._given[node].text} = true;"]
        if isinstance(node, g.Fork):
            inside = [successor for successor in node.successors if successor in self._members]
            return [*self._leave(node), *(line for successor in inside for line in self._go_to(successor))]
        arms = [self._go_to(successor) for successor in node.successors]
        if isinstance(node, g.Dispatch):
            tests = self._rests_in(node) if any(arms) else []
            return [line for test, arm in zip(tests, arms, strict=False) for line in when(test.text, arm)]
        if isinstance(node, g.Test):
            code = choice(self._nodes.formula(node.formula, self._known), *arms) if any(arms) else []
        elif len(arms) > 1:
            code = self._nodes.code(node, arms)
        else:
            learns = [f"{self._progress.text} = true;"] * isinstance(node, g.Emit)
            return [*headed(place_of(node), self._nodes.code(node, [])), *learns, *(arms[0] if arms else [])]
        return headed(place_of(node), code)

    # Ruling out

    def _rule_out(self) -> Code:
        """Only what leads to an emission that somebody waits for is looked at."""
        channels = list(self._settled)
        needed = {node for channel in channels for node in self._writers[channel]}
        for node in reversed(self._island.members):
            if node in needed:
                needed.update(self._sources[node])
        code: Code = []
        may: dict[g.Node, CText] = {}
        for node in filter(needed.__contains__, self._island.members):
            if isinstance(node, g.Join):
                continue
            ways = [self._at[node]] if node in self._at else []
            for source in dict.fromkeys(self._sources[node]):
                ways += [self._may_take(source, n, may) for n, target in enumerate(source.successors) if target is node]
            way = junction("||", ways + [self._given[node]] if isinstance(node, g.Terminate) else ways)
            may[node] = (
                self._declare(f"may_{self._nodes.description(node)}", way.text, "const bool", code) if way.sign else way
            )
        for channel in channels:
            settled = self._settled[channel]
            test = junction(
                "&&", [negation(fact) for fact in (settled, *[may[node] for node in self._writers[channel]])]
            )
            code += when(test.text, [f"{settled.text} = true;", f"{self._progress.text} = true;"])
        return code

    def _may_take(self, node: g.Node, edge: int, may: dict[g.Node, CText]) -> CText:
        """A parallel may give a code if some branch may give it, and each may give no higher one."""
        if isinstance(node, g.Join):
            code, branches = node.codes[edge], self._branches(node)
            exactly = junction("||", [may[end] for branch in branches for end in branch if end.code == code])
            at_most = [junction("||", [may[end] for end in branch if end.code <= code]) for branch in branches]
            return junction("&&", [negation(self._given[node]), exactly, *at_most])
        if isinstance(node, g.Test):
            return junction("&&", [may[node], negation(self._nodes.formula(node.formula, self._known, edge == 1))])
        return junction("&&", [may[node], self._rests_in(node)[edge]]) if isinstance(node, g.Dispatch) else may[node]
