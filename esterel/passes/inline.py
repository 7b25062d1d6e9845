"""Inlining: replaces each Run by a copy of its module's body, which leaves one flat term.

    module N: output O; signal S in emit O end end      signal S in emit A end
    run N [A / O] || run N [B / O]                      ||  signal S'2 in emit B end

Each copy has its own signals, variables and traps, and its places name its instance. The objects of the main module
stay as they are. Last, `finalize.py` expands each Finalize.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, get_args

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition
from esterel.ir.kernel.data import Apply, HostCall, Read, Signal, Value, Variable
from esterel.passes.finalize import expand_finalizers
from esterel.source import Instance, Place
from esterel.support.record import fields, replace

_STATEMENTS = frozenset({tuple, k.Case, *k.Statement.__subclasses__()})
# All that belongs to one instance. Literals, types and host objects are shared.
_LOCAL = _STATEMENTS | {Place, Signal, Variable, k.Label, k.Launch, Read, Value, Apply, HostCall, *get_args(Condition)}


Enclosure = Callable[[k.Run, Callable[[k.Run], k.Statement]], k.Statement]


def inline(program: k.Program, enclose: Enclosure | None = None) -> k.Program:
    """`enclose` gives what replaces each Run. It is given the function that makes the copy, and need not call it."""
    flat = flattened(program, enclose)
    if not program.clocks:
        return flat
    from esterel.passes.clocks import on_base_tick

    return on_base_tick(flat)


def flattened(program: k.Program, enclose: Enclosure | None = None) -> k.Program:
    """With several clocks, the main module's objects are copied too, since `clocks.py` changes them."""
    if len(program.modules) < 2 and not program.finalizes:
        return program
    inliner = _Inliner(enclose)
    copied = _STATEMENTS | {k.Label} if program.finalizes else _STATEMENTS  # the depths of its traps will change
    body = _Template(program.modules[-1], _LOCAL if program.clocks else copied, inliner).fill(None, program.interface)[
        -1
    ]
    if any(template.has_traps for template in inliner.templates.values()):
        k.number_labels(body)
    if program.finalizes:
        body = expand_finalizers(body)
        k.number_labels(body)
    execs = [each for each in k.statements(body) if isinstance(each, k.Exec)] if program.launches else []
    launches = {launch.signal: launch for each in execs for launch in each.launches}
    in_order = tuple(launches[launch.signal] for launch in program.launches)
    return replace(program, body=body, launches=in_order, instances=inliner.instances)


class _Inliner:
    def __init__(self, enclose: Enclosure | None) -> None:
        self._enclose = enclose
        self.templates: dict[k.Module, _Template] = {}
        self.instances: dict[Instance, k.Expansion] = {}

    def expand(self, place: Place, first: Instance, module: k.Module, actuals: tuple[Signal, ...]) -> object:
        """The instance that the elaborator met first is kept, since the places of host objects name it."""
        instance = first if first.place == place else Instance(first.module, first.label, place, first.name)
        run = k.Run(place, instance, module, actuals)
        return self._enclose(run, self._copy) if self._enclose else self._copy(run)

    def _copy(self, run: k.Run) -> k.Statement:
        instance, module = run.instance, run.module
        if module not in self.templates:
            self.templates[module] = _Template(module, _LOCAL, self)
        template = self.templates[module]
        expansion = self.instances[instance] = k.Expansion(module, template.slots, [])
        expansion.copies = template.fill(instance, run.actuals)
        body = expansion.copies[-1]
        assert isinstance(body, k.Statement)
        return body


class _Template:
    """A module's body as a list of constructor calls, parts first, which is several times quicker to run than a walk.

    Each object has a slot: first the instance, then the formals, and last the body. It goes by the fields of records,
    so a new kind of statement needs nothing here. What is shared in the module is shared in each copy.
    """

    def __init__(self, module: k.Module, copied: frozenset[type], inliner: _Inliner) -> None:
        self._copied = copied
        self._instance = module.instance
        self._builders: dict[type, Callable[..., object]] = {tuple: lambda *items: items, k.Run: inliner.expand}
        self._shared: list[object] = [module.instance, *[formal.signal for formal in module.formals]]
        self._calls: list[tuple[int, Callable[..., object], Callable[[list[object]], Sequence[object]]]] = []
        self.slots = {original: slot for slot, original in enumerate(self._shared)}
        self.has_traps = False
        self._add(module.body)

    def fill(self, instance: Instance | None, actuals: tuple[Signal, ...]) -> list[Any]:
        copies = [instance, *actuals, *self._shared[len(actuals) + 1 :]]
        for slot, build, arguments in self._calls:
            copies[slot] = build(*arguments(copies))
        return copies

    def _add(self, original: Any) -> int:
        kind = type(original)
        if kind is Place and original.instance is not self._instance:  # of a constant that a caller has given
            return self._share(original)
        if kind not in self._copied or original is ALWAYS or original is NEVER or original == ():
            return self._share(original)
        if original not in self.slots:
            parts = original if isinstance(original, tuple) else [getattr(original, name) for name in fields(original)]
            slots = []
            for part in parts:  # a comprehension would double the depth of the recursion
                slots.append(self._add(part))
            if kind is Place:
                slots[-1] = 0
            elif kind is k.Run:  # it may turn out to be `nothing`, or a sequence within a sequence
                self._builders |= {k.Sequence: k.sequence, k.Parallel: k.parallel}
            self.has_traps |= kind is k.Trap
            self.slots[original] = self._share(None)
            arguments = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))
            self._calls.append((self.slots[original], self._builders.get(kind, kind), arguments))
        return self.slots[original]

    def _share(self, original: object) -> int:
        self._shared.append(original)
        return len(self._shared) - 1
