"""What the statements around an instance can do to it: suspend it, kill it, and start it again in one instant."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable, exit_code
from esterel.ir.kernel.data import Signal
from esterel.passes.hierarchy.callee import KeptModule, SignalUse


class Surroundings:
    def __init__(self, body: k.Statement) -> None:
        self._codes = CodeTable(body)
        self._parents = {child: parent for parent in k.statements(body) for child in k.children(parent)}
        declarations = [each for each in k.statements(body) if isinstance(each, k.DeclareSignals)]
        self.scopes = {signal: scope for scope in declarations for signal in scope.signals}

    def _ancestors(self, statement: k.Statement) -> Iterator[k.Statement]:
        while statement in self._parents:
            yield (statement := self._parents[statement])

    def restarting_loops(self, statement: k.Statement) -> list[k.Statement]:
        """The loops that may start it in an instant in which it has already run."""
        first, later = self._codes.first, self._codes.later
        codes, at_once, loops = first[statement] | later[statement], True, list[k.Statement]()
        for parent in self._ancestors(statement):
            following: list[k.Statement] = []  # what may start once it has given its code
            if isinstance(parent, k.Sequence):
                position = parent.parts.index(statement)
                at_once &= all(ENDED in first[part] for part in parent.parts[:position])
                for part in parent.parts[position + 1 :]:
                    codes = codes - {ENDED} | first[part] if ENDED in codes else codes
            elif isinstance(parent, k.Parallel):
                codes |= {code for code in first[parent] | later[parent] if code > min(codes, default=code)}
            elif isinstance(parent, (k.Loop, k.Repeat)):
                loops += [parent] * (at_once and ENDED in codes)
                if ENDED in codes:
                    codes = (codes - {ENDED} if isinstance(parent, k.Loop) else codes) | first[statement]
            elif isinstance(parent, k.Trap) and statement is parent.body and exit_code(parent.label) in codes:
                following = [parent.handler]
            elif isinstance(parent, k.WeakAbort) and statement is parent.body:
                following = [case.handler for case in parent.cases]
            elif isinstance(parent, (k.Abort, k.WeakAbort)) and statement is not parent.body:
                at_once &= any(case.immediate for case in parent.cases if case.handler is statement)
            elif isinstance(parent, k.WeakSuspend):
                codes |= {PAUSED}
            codes, statement = codes.union(*[first[handler] for handler in following]), parent
        return loops

    def obstacle(self, holder: k.Statement, callee: KeptModule, actuals: tuple[Signal, ...]) -> str:
        if any(isinstance(around, k.WeakSuspend) for around in self._ancestors(holder)):
            return "it is inside a `weak suspend`, which takes back a whole reaction"
        loops = self.restarting_loops(holder)
        for (position, use), port in callee.ports.items():
            scope = self.scopes.get(actuals[position])
            if scope and not set(loops).isdisjoint(self._ancestors(scope)):
                return f"it can be restarted on a new `{actuals[position].name}` in the instant in which it ends"
            if use is SignalUse.EMISSION and port.type and len(loops) > 1:
                return (
                    f"nested loops can start it twice in an instant, and each start can emit `{actuals[position].name}`"
                )
        return ""

    def suspensions(self, statement: k.Statement) -> int:
        return sum(isinstance(around, k.Suspend) for around in self._ancestors(statement))

    def killers(self, statement: k.Statement) -> Iterator[k.Trap | k.Case]:
        """Whatever preempts it runs the handler of one of these in the same instant."""
        for around in self._ancestors(statement):
            if isinstance(around, k.Trap) and statement is around.body:
                yield around
            elif isinstance(around, (k.Abort, k.WeakAbort)) and statement is around.body:
                yield from around.cases
            statement = around

    def parallel_of(self, statement: k.Statement) -> k.Parallel | None:
        """The one of which it is a whole branch."""
        parent = self._parents.get(statement)
        return parent if isinstance(parent, k.Parallel) else None
