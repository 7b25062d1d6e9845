"""Inlining: replaces each Run by a copy of its module's body, which leaves one flat term.

    module N: output O; signal S in emit O end end      signal S in emit A end
    run N [A / O] || run N [B / O]                      ||  signal S'2 in emit B end

Each copy has its own signals, variables and traps, and its places name its instance. The objects of the main module
stay as they are.
"""

from __future__ import annotations

from typing import Any, get_args

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition
from esterel.ir.kernel.data import Apply, HostCall, Read, Signal, Value, Variable
from esterel.source import Instance, Place
from esterel.support.record import fields, replace

_STATEMENTS = frozenset({tuple, k.Case, *k.Statement.__subclasses__()})
# All that belongs to one instance. Literals, types and host objects are shared.
_LOCAL = _STATEMENTS | {Place, Signal, Variable, k.Label, k.Launch, Read, Value, Apply, HostCall, *get_args(Condition)}


def inline(program: k.Program) -> k.Program:
    if len(program.modules) < 2:
        return program
    instances: dict[Instance, k.Expansion] = {}
    body = _Copier(instances, {}, _STATEMENTS).copy(program.body)
    k.number_labels(body)
    launches: dict[Signal, k.Launch] = {}
    for statement in k.statements(body) if program.launches else ():
        if isinstance(statement, k.Exec):
            launches |= {launch.signal: launch for launch in statement.launches}
    in_order = tuple(launches[launch.signal] for launch in program.launches)
    return replace(program, body=body, launches=in_order, instances=instances)


class _Copier:
    """Copies the records of one instance field by field, so that a new kind of statement needs nothing here."""

    def __init__(self, instances: dict[Instance, k.Expansion], copies: dict[Any, Any], copied: frozenset[type]) -> None:
        self.instances = instances
        self.copies = copies  # what is shared in the module is shared in the copy
        self.copied = copied

    def copy(self, original: Any) -> Any:
        kind, copies = type(original), self.copies
        if kind is Place:
            instance = copies.get(original.instance, original.instance)
            return original if instance is original.instance else tuple.__new__(Place, (*original[:3], instance))
        if kind is not tuple and original in copies:
            return copies[original]
        parts = list(original) if kind is tuple else [getattr(original, name) for name in fields(original)]
        for position, part in enumerate(parts):  # a comprehension would double the depth of the recursion
            if type(part) in self.copied:
                parts[position] = self.copy(part)
        if kind is tuple:
            return tuple(parts)
        build = (
            self._expand
            if kind is k.Run
            else k.sequence
            if kind is k.Sequence
            else k.parallel
            if kind is k.Parallel
            else kind
        )
        copies[original] = copy = build(*parts)
        return copy

    def _expand(self, place: Place, first: Instance, module: k.Module, actuals: tuple[Signal, ...]) -> Any:
        """The instance that the elaborator met first is kept, since the places of host objects name it."""
        instance = first if first.place == place else Instance(first.module, first.label, place, first.name)
        copies: dict[object, object] = {ALWAYS: ALWAYS, NEVER: NEVER, module.instance: instance}
        copies.update(zip([formal.signal for formal in module.formals], actuals, strict=True))
        self.instances[instance] = k.Expansion(module, copies)
        return _Copier(self.instances, copies, _LOCAL).copy(module.body)
