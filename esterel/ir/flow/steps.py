"""The flow: one instant as sequential code over small control variables. Data is opaque C text.

It is an acyclic graph, apart from the hidden edge of `Back`, and equal nodes are shared.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from esterel.support.graphs import topological_order
from esterel.support.record import fields, record

MERGED_COPIES = 32


@record
class Var:
    """Holds 0 to size - 1. If `kept`, it is zero after reset; otherwise it is zero until the instant writes it."""

    name: str
    size: int = 2
    kept: bool = False
    packed: bool = False  # one bit of a word
    owner: tuple[Var, int] | None = None  # it is dead unless this variable has this value
    counts: Counter[int] | None = None  # how often the cost model has seen a Switch on each value


Cube = tuple[tuple[Var, bool], ...]  # all these variables are 1, or 0


@record
class Step:
    targets: tuple[Step, ...]


@record
class End(Step):
    pass


@record
class Branch(Step):
    cube: Cube


@record
class Switch(Step):
    """Target n is for the values from `starts[n]` up to the next start. The variable is at most `last`."""

    var: Var
    starts: tuple[int, ...]
    last: int

    def side(self, value: int) -> int:
        return max(0, bisect_right(self.starts, value) - 1)

    def runs(self) -> Iterator[tuple[range, Step]]:
        return zip(map(range, self.starts, (*self.starts[1:], self.last + 1)), self.targets, strict=True)


@record
class Put(Step):
    var: Var
    value: int


@record
class Copy(Step):
    """Copies the second variable of each pair to the first. No variable is on both sides."""

    pairs: tuple[tuple[Var, Var], ...]


@record
class Do(Step):
    """`masked`, if not empty, does the same under a guard and without a jump (see `predication`)."""

    code: str
    masked: str


@record
class Decide(Step):
    """Runs `code`, then goes to the first target if `condition` holds, which it does with roughly these `odds`."""

    code: str
    condition: str
    masked: str  # if not empty, the condition in a form that is harmless when its guard is 0
    odds: float


@record
class Head(Step):
    """Where a Back returns to."""

    token: object


@record
class Back(Step):
    """Returns to the Head with the same token. Its target is only there to keep the graph in one piece."""

    token: object
    reads: tuple[Var, ...]  # by the loop


@record
class Code(Step):
    """Straight-line C on control variables. It is written last, given the layout and a way to define a table."""

    reads: tuple[Var, ...]
    writes: tuple[Var, ...]
    code: Callable[..., str]


@record
class Wake(Step):
    """Skips to the second target unless one of `masks[value of var]` is set. A mask of None never skips.

    It changes nothing: the first target leads to the second, with no effect, whenever it skips.
    """

    var: Var | None
    masks: tuple[tuple[Var, ...] | None, ...]


class Builder:
    def __init__(self) -> None:
        self.end = End(())
        self._known: dict[tuple[object, ...], Step] = {}

    def _shared(self, kind: type[Step], targets: tuple[Step, ...], *fields: object) -> Step:
        key = (kind, targets, *fields)
        if not (step := self._known.get(key)):
            step = self._known[key] = kind(targets, *fields)
        return step

    def branch(self, cube: Cube, yes: Step, no: Step) -> Step:
        if yes is no or not cube:
            return yes
        if len(cube) > 1:
            values = dict(cube)
            if any(values[var] != value for var, value in cube):
                return no
            cube = tuple(values.items())
        if len(cube) == 1 and not cube[0][1]:
            cube, yes, no = ((cube[0][0], True),), no, yes
        return self._shared(Branch, (yes, no), cube)

    def switch(self, var: Var, runs: Iterable[tuple[int, Step]], last: int) -> Step:
        starts: list[int] = []
        targets: list[Step] = []
        for start, target in runs:
            if not targets or target is not targets[-1]:
                starts.append(start)
                targets.append(target)
        if len(targets) == 1:
            return targets[0]
        if var.size == 2:
            return self.branch(((var, True),), targets[1], targets[0])
        return self._shared(Switch, tuple(targets), var, tuple(starts), last)

    def put(self, var: Var, value: int, then: Step) -> Step:
        """Skips a decision that the new value settles, and gives way to a later write."""
        if isinstance(then, Switch) and then.var is var:
            return self.put(var, value, then.targets[then.side(value)])
        if isinstance(then, Branch) and len(then.cube) == 1 and then.cube[0][0] is var:
            return self.put(var, value, then.targets[not value])
        if isinstance(then, Put) and then.var is var:
            return then
        return self._shared(Put, (then,), var, value)

    def copy(self, var: Var, source: Var, then: Step) -> Step:
        """Neighbouring copies to different variables of the state merge, so that whole words can move at once."""
        pairs = ((var, source), *then.pairs) if isinstance(then, Copy) else ()
        if (
            0 < len(pairs) <= MERGED_COPIES
            and len(dict(pairs)) == len(pairs)
            and all(a.kept > b.kept for a, b in pairs)
        ):
            return self._shared(Copy, then.targets, pairs)
        return self._shared(Copy, (then,), ((var, source),))

    def do(self, code: str, then: Step, masked: str = "") -> Step:
        return self._shared(Do, (then,), code, masked) if code else then

    def decide(self, code: str, condition: str, yes: Step, no: Step, masked: str = "", odds: float = 0.5) -> Step:
        return self._shared(Decide, (yes, no), code, condition, masked, odds)

    def wake(self, var: Var | None, masks: tuple[tuple[Var, ...] | None, ...], awake: Step, idle: Step) -> Step:
        return self._shared(Wake, (awake, idle), var, masks)

    def retargeted(self, step: Step, targets: tuple[Step, ...]) -> Step:
        if targets == step.targets:
            return step
        if isinstance(step, Branch):
            return self.branch(step.cube, *targets)
        if isinstance(step, Switch):
            return self.switch(step.var, zip(step.starts, targets, strict=True), step.last)
        if isinstance(step, Put):
            return self.put(step.var, step.value, targets[0])
        return self._shared(type(step), targets, *[getattr(step, field) for field in fields(step)[1:]])


def in_order(root: Step, stop: Step | None = None) -> list[Step]:
    return topological_order(root, attrgetter("targets"), stop)


def is_like(step: Step, other: Step) -> bool:
    """Do they differ in their targets alone?"""
    return type(step) is type(other) and all(getattr(step, name) == getattr(other, name) for name in fields(step)[1:])


def reads(step: Step) -> Iterable[Var]:
    if isinstance(step, Branch):
        return [var for var, _ in step.cube]
    if isinstance(step, Switch):
        return (step.var,)
    if isinstance(step, (Code, Back)):
        return step.reads
    if isinstance(step, Wake):
        return [var for mask in ([step.var] if step.var else [], *step.masks) for var in mask or ()]
    return [source for _, source in step.pairs] if isinstance(step, Copy) else ()


def writes(step: Step) -> Iterable[Var]:
    if isinstance(step, Put):
        return (step.var,)
    if isinstance(step, Copy):
        return [var for var, _ in step.pairs]
    return step.writes if isinstance(step, Code) else ()


def post_dominators(order: list[Step]) -> dict[Step, Step]:
    """For each step of a whole flow but the last, the first one that all its paths go through."""
    position = {step: number for number, step in enumerate(order)}
    after: dict[Step, Step] = {}
    for step in reversed(order[:-1]):
        meeting = step.targets[0]
        for other in step.targets[1:]:
            while meeting is not other:
                if position[meeting] < position[other]:
                    meeting = after[meeting]
                else:
                    other = after[other]
        after[step] = meeting
    return after


@record
class Flow:
    """`inputs` and `first` (is this the first instant?) are given. `results` are read once the flow has ended."""

    builder: Builder
    root: Step
    inputs: list[Var]
    outputs: list[Var]
    first: Var
    results: list[Var]
    exports: bool  # are the outputs read at the end too?
    cleared: set[Var]  # the flow clears these itself, when nothing else does
