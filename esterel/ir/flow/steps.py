"""The steps of a flow, and the builder that shares equal ones. The graph is acyclic but for the hidden edge of Back."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, assert_never

from esterel.ir.flow.words import (
    ArrayElement,
    Command,
    ConstantTable,
    Delivery,
    NumberList,
    Subroutine,
    TaskTerms,
    Var,
    WordTerm,
)
from esterel.ir.grc.actions import Cell, Effect, Invoke, Require, Store, cell_of, operands
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, HostCall, HostConstant, Literal, Read, Value
from esterel.ir.operators import Op
from esterel.ir.types import STRING, Kind, Type, of_width
from esterel.source import Place
from esterel.support.graphs import topological_order
from esterel.support.record import fields, record

MERGED_COPIES = 32  # bits in one Copy: a word's worth
TABLE_OPERAND = of_width(32, signed=True)  # the literals that a table can supply

Cube = tuple[tuple[Var, bool], ...]  # all these variables are 1, or 0
# What the value of one input tells of the others. A cube may be shared, so its word on the input itself does not count.
Implications = dict[tuple[Var, bool], list[Cube]]


def consequences(implied: Implications, var: Var, value: bool) -> list[tuple[Var, bool]]:
    """The fact itself, and what follows from it."""
    return [(var, value), *[fact for cube in implied.get((var, value), ()) for fact in cube if fact[0] is not var]]


@record
class DataAction:
    """Evaluates the test, if there is one, then has the effects in order. Equal actions are one object.

    Actions with the same `pattern` differ only in whole literals, which a table could supply. Those with the
    same `form` may also differ in their `objects` and `ports`, as the actions of two instances of a module do.
    """

    place: Place  # of the first one that was made
    effects: tuple[Effect | Delivery, ...]
    test: Expression | None
    pattern: int
    form: int = 0
    objects: tuple[Cell | Failure, ...] = ()  # in the order of their first use
    literals: int = 0  # the same for two actions of one form if their literals are
    is_visible: bool = False  # does it call the host, or may it fail?
    ports: tuple[object, ...] = ()  # stand for the signals that it delivers, or whose values it takes from the host

    def written(self) -> list[Cell]:
        stored = [effect.cell for effect in self.effects if isinstance(effect, Store)]
        return stored + [cell for effect in self.effects if isinstance(effect, Invoke) for cell in effect.references]


@record
class FlowStep:
    targets: tuple[FlowStep, ...]
    place: Place  # where equal steps are shared, that of the first one that was made


@record
class End(FlowStep):
    pass


@record
class Branch(FlowStep):
    """Goes to the first target if the cube holds, and otherwise to the second."""

    cube: Cube


@record
class Switch(FlowStep):
    """Target n is for the values from `starts[n]` up to the next start. The variable is at most `last`."""

    var: Var
    starts: tuple[int, ...]
    last: int

    def side(self, value: int) -> int:
        return max(0, bisect_right(self.starts, value) - 1)

    def runs(self) -> Iterator[tuple[range, FlowStep]]:
        return zip(map(range, self.starts, (*self.starts[1:], self.last + 1)), self.targets, strict=True)


@record
class Put(FlowStep):
    var: Var
    value: int


@record
class Copy(FlowStep):
    """Copies the second variable of each pair to the first. No variable is on both sides."""

    pairs: tuple[tuple[Var, Var], ...]


@record
class Advance(FlowStep):
    """Adds to a variable, without a jump. With a `bit`, it does so only if that is set."""

    var: Var
    amount: int
    bit: Var | None


@record
class Do(FlowStep):
    """Runs a data action. With a test it has two targets, and goes to the first if the test holds."""

    action: DataAction


@record
class Tally(FlowStep):
    """Runs a data action, and adds 1 to the cell if its test holds: an automaton's way to decide without a jump."""

    action: DataAction
    cell: Cell


@record
class Head(FlowStep):
    """Where a Back returns to. It runs at most `rounds` times for one entry into the loop."""

    token: object
    rounds: int


@record
class Back(FlowStep):
    """Returns to the Head with the same token. Its target is only there to keep the graph in one piece."""

    token: object
    reads: tuple[Var, ...]  # by the loop


@record
class Wake(FlowStep):
    """Skips to the second target unless one of `masks[value of var]` is set. A mask of None never skips.

    It changes nothing: the first target leads to the second, with no effect, whenever it skips.
    """

    var: Var | None
    masks: tuple[tuple[Var, ...] | None, ...]


@record
class LookUp(FlowStep):
    """Sets the target of each column to its entry at `index`, and raises `raised[n]` if that of `masks` has bit n."""

    index: WordTerm
    given: tuple[Var, ...]  # the variables in the index
    columns: tuple[tuple[Var | Cell, ConstantTable], ...]
    raised: tuple[Var, ...]
    masks: ConstantTable


@record
class Masked(FlowStep):
    """Runs every step of a region, in order and without a jump, under a mask that says whether control reaches it.

    The region is entered at its first step. Targets outside it stand for the target of this step.
    """

    region: tuple[FlowStep, ...]


@record
class Boundary(FlowStep):
    """Does nothing but keep threads apart while the flow of a wide program is analysed.

    One with two targets opens a stretch that stays in one piece, and its second target is the Boundary that closes it.
    The `count` stretches of one `unit` can only sleep together: they are the slices of a strand, or of the strands that
    a cycle ties together. A stretch without a unit stays where it is.
    """

    unit: object
    count: int
    is_opaque: bool  # nothing in the stretch may be moved


@record
class Compute(FlowStep):
    """This and TestWord come only from the passes for wide programs, after which no other pass runs."""

    commands: tuple[Command, ...]


@record
class TestWord(FlowStep):
    """Goes to the first target unless the term is 0."""

    term: WordTerm


def details(step: FlowStep) -> tuple[object, ...]:
    """What a step does: all its fields but its targets and its place."""
    return tuple([getattr(step, name) for name in fields(step)[2:]])


def reads(step: FlowStep) -> Iterable[Var]:
    if isinstance(step, Branch):
        return [var for var, _ in step.cube]
    if isinstance(step, Switch):
        return (step.var,)
    if isinstance(step, (Put, Do)):  # the commonest of the rest
        return ()
    match step:
        case Copy():
            return [source for _, source in step.pairs]
        case Advance():
            return (step.var, step.bit) if step.bit else (step.var,)
        case Back():
            return step.reads
        case Wake():
            return [var for mask in ([step.var] if step.var else [], *step.masks) for var in mask or ()]
        case LookUp():
            return step.given
        case Masked():
            return [var for inner in step.region for var in reads(inner)]
    return ()


def writes(step: FlowStep) -> Iterable[Var]:
    """A LookUp or a Masked step may also leave a variable as it was."""
    if isinstance(step, (Put, Advance)):
        return (step.var,)
    if isinstance(step, Copy):
        return [var for var, _ in step.pairs]
    if isinstance(step, LookUp):
        return [*(target for target, _ in step.columns if isinstance(target, Var)), *step.raised]
    return [var for inner in step.region for var in writes(inner)] if isinstance(step, Masked) else ()


def run_step(step: FlowStep, values: dict[Var, int]) -> int:
    """Does what a step does to the variables, as far as they decide it, and gives its target. A missing value is 0."""
    if isinstance(step, Branch):
        for var, wanted in step.cube:
            if values.get(var, 0) != wanted:
                return 1
    elif isinstance(step, Put):
        values[step.var] = step.value
    elif isinstance(step, Switch):
        return step.side(values.get(step.var, 0))
    elif isinstance(step, Copy):
        values |= {var: values.get(source, 0) for var, source in step.pairs}
    elif isinstance(step, Advance):
        values[step.var] = values.get(step.var, 0) + step.amount * (values.get(step.bit, 0) if step.bit else 1)
    elif isinstance(step, LookUp) and isinstance(step.index, Var):
        index = values.get(step.index, 0)
        values |= {target: column[index] for target, column in step.columns if isinstance(target, Var)}
    return 0


def in_order(root: FlowStep, stop: FlowStep | None = None) -> list[FlowStep]:
    return topological_order(root, attrgetter("targets"), stop)


def post_dominators(order: list[FlowStep]) -> dict[FlowStep, FlowStep]:
    """For each step of a whole flow but the last, the first one that all its paths go through."""
    return _meeting_points(order[::-1], attrgetter("targets"))


def dominators(order: list[FlowStep]) -> dict[FlowStep, FlowStep]:
    """For each step of a whole flow but the first, the last one that all paths to it go through."""
    sources: dict[FlowStep, list[FlowStep]] = {step: [] for step in order}
    for step in order:
        for target in step.targets:
            sources[target].append(step)
    return _meeting_points(order, sources.__getitem__)


def _meeting_points(order: list[FlowStep], edges: Callable[[FlowStep], Sequence[FlowStep]]) -> dict[FlowStep, FlowStep]:
    """A tree in which the parent of each step is the common ancestor of its edges, which lead to earlier steps.

    Each step also has a `leap` to a higher ancestor (Myers's skew-binary pointers), so a climb takes logarithmic time.
    """
    parent: dict[FlowStep, FlowStep] = {}
    leap, depth = {order[0]: order[0]}, {order[0]: 0}
    for step in order[1:]:
        meeting, *others = edges(step)
        for other in others:
            while meeting is not other:
                if depth[meeting] < depth[other]:
                    meeting, other = other, meeting
                if depth[meeting] > depth[other]:
                    meeting = leap[meeting] if depth[leap[meeting]] >= depth[other] else parent[meeting]
                else:
                    upwards = parent if leap[meeting] is leap[other] else leap
                    meeting, other = upwards[meeting], upwards[other]
        parent[step], depth[step], above = meeting, depth[meeting] + 1, leap[meeting]
        leap[step] = leap[above] if depth[meeting] - depth[above] == depth[above] - depth[leap[above]] else meeting
    return parent


class FlowBuilder:
    """Builds a flow from its end. What it makes gets the `place` that was set last."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.end = End((), place)
        self._steps: dict[tuple[object, ...], FlowStep] = {}
        self._numbers: dict[tuple[object, ...], int] = {}
        self._actions: dict[tuple[int, int], DataAction] = {}

    def step(self, kind: type[FlowStep], targets: tuple[FlowStep, ...], *details: object) -> FlowStep:
        key = (kind, targets, *details)
        if not (step := self._steps.get(key)):
            step = self._steps[key] = kind(targets, self.place, *details)
        return step

    def branch(self, cube: Cube, yes: FlowStep, no: FlowStep) -> FlowStep:
        if yes is no or not cube:
            return yes
        if len(cube) > 1:
            values = dict(cube)
            if any(values[var] != value for var, value in cube):
                return no
            cube = tuple(values.items())
        if len(cube) == 1 and not cube[0][1]:
            cube, yes, no = ((cube[0][0], True),), no, yes
        return self.step(Branch, (yes, no), cube)

    def if_set(self, var: Var, yes: FlowStep, no: FlowStep) -> FlowStep:
        return self.branch(((var, True),), yes, no)

    def if_equal(self, var: Var, value: int, yes: FlowStep, no: FlowStep) -> FlowStep:
        runs = [(0, no)] * (value > 0) + [(value, yes)] + [(value + 1, no)] * (value + 1 < var.size)
        return self.switch(var, runs, var.size - 1)

    def switch(self, var: Var, runs: Iterable[tuple[int, FlowStep]], last: int) -> FlowStep:
        starts: list[int] = []
        targets: list[FlowStep] = []
        for start, target in runs:
            if not targets or target is not targets[-1]:
                starts.append(start)
                targets.append(target)
        if len(targets) == 1:
            return targets[0]
        if var.size == 2:
            return self.if_set(var, targets[1], targets[0])
        return self.step(Switch, tuple(targets), var, tuple(starts), last)

    def put(self, var: Var, value: int, then: FlowStep) -> FlowStep:
        """Skips a decision that the new value settles, and gives way to a later write."""
        if isinstance(then, Switch) and then.var is var:
            return self.put(var, value, then.targets[then.side(value)])
        if isinstance(then, Branch) and len(then.cube) == 1 and then.cube[0][0] is var:
            return self.put(var, value, then.targets[not value])
        if isinstance(then, Put) and then.var is var:
            return then
        return self.step(Put, (then,), var, value)

    def copy(self, var: Var, source: Var, then: FlowStep) -> FlowStep:
        """Neighbouring copies to different variables of the state merge, so that whole words can move at once."""
        pairs = ((var, source), *then.pairs) if isinstance(then, Copy) else ()
        are_independent = len(dict(pairs)) == len(pairs) and all(a.kept and not b.kept for a, b in pairs)
        if are_independent and 0 < len(pairs) <= MERGED_COPIES:
            return self.step(Copy, then.targets, pairs)
        return self.step(Copy, (then,), ((var, source),))

    def action(self, effects: Iterable[Effect | Delivery], test: Expression | None = None) -> DataAction:
        effects, key = tuple(effects), _ActionKey()
        for effect in effects:
            key.add_effect(effect)
        if test:
            key.add(test)
        form, literals = self._number(*key.form), self._number(*key.literals)
        pattern = self._number(form, *key.objects, *key.ports)
        objects, ports = tuple(key.objects), tuple(key.ports)
        action = DataAction(self.place, effects, test, pattern, form, objects, literals, key.is_visible, ports)
        return self._actions.setdefault((pattern, literals), action)

    def _number(self, *key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def compute(self, commands: Iterable[Command], then: FlowStep) -> FlowStep:
        commands = tuple(commands)
        return self.step(Compute, (then,), commands) if commands else then

    def test(self, term: WordTerm, yes: FlowStep, no: FlowStep) -> FlowStep:
        return yes if yes is no else self.step(TestWord, (yes, no), term)

    def loop(self, rounds: int, body: Callable[[FlowStep], FlowStep], after: FlowStep) -> FlowStep:
        """The `body` is given the step that begins the next round."""
        again = Back((after,), self.place, object(), ())
        return Head((body(again),), self.place, again.token, rounds)

    def do(self, effects: Iterable[Effect | Delivery], then: FlowStep) -> FlowStep:
        action = self.action(effects)
        return self.step(Do, (then,), action) if action.effects else then

    def retargeted(self, step: FlowStep, targets: tuple[FlowStep, ...]) -> FlowStep:
        if targets == step.targets:
            return step
        if isinstance(step, Branch):
            return self.branch(step.cube, *targets)
        if isinstance(step, Switch):
            return self.switch(step.var, zip(step.starts, targets, strict=True), step.last)
        if isinstance(step, Put):
            return self.put(step.var, step.value, targets[0])
        return self.step(type(step), targets, *details(step))


class _ActionKey:
    """What makes two actions equal, in prefix order. `literals` has those that may vary, and the ranges."""

    def __init__(self) -> None:
        self.form: list[object] = []
        self.objects: dict[Cell | Failure, int] = {}
        self.literals: list[object] = []
        self.ports: list[object] = []
        self.is_visible = False

    def _object(self, item: Cell | Failure | None) -> object:
        if item is None:
            return None
        self.is_visible |= isinstance(item, Failure)
        return self.objects.setdefault(item, len(self.objects)), isinstance(item, Cell) and item.type

    def add_effect(self, effect: Effect | Delivery) -> None:
        self.is_visible |= not isinstance(effect, Store)
        match effect:
            case Delivery():
                self.form.append((Delivery, self._object(effect.value)))
                self.ports.append(effect.signal)
                return
            case Store():
                self.form.append((Store, self._object(effect.cell), bool(effect.index)))
                self.is_visible |= effect.cell.type.kind is Kind.ABSTRACT
            case Invoke():
                references = [(self._object(c), is_range_checked(c.type) and c.place) for c in effect.references]
                self.form.append((effect.procedure, *references))
            case Require():
                self.form.append((Require, self._object(effect.failure)))
            case _:
                assert_never(effect)
        for operand in operands(effect):
            self.add(operand)

    def add(self, e: Expression, may_vary: bool = True) -> None:
        match e:
            case Literal() if may_vary and e.type.is_word and TABLE_OPERAND.low <= int(e.value) <= TABLE_OPERAND.high:
                self.form.append(Kind.SIZED if e.type.kind is Kind.SIZED else e.type)
                self.literals.append((e.type, e.value))
            case Literal():
                self.form.append((e.type, repr(e.value)))  # 0.0 == -0.0
            case Read():
                self.form.append((e.type, self._object(cell_of(e))))
            case HostConstant():
                self.form.append(e.constant)
                self.is_visible |= is_range_checked(e.type)
            case Value():
                self.form.append((Value, e.type))
                self.ports.append((e.signal, is_range_checked(e.type) and e.place))
                self.is_visible = True
            case HostCall():
                self.form.append((e.function, (is_range_checked(e.type) or e.type == STRING) and e.place))
                self.is_visible = True
                for operand in e.operands:
                    self.add(operand, may_vary)
            case Apply():
                # A sized result depends on its width alone, unless the operator holds it to the range.
                only_wraps = e.type.kind is Kind.SIZED and e.op not in (Op.SATURATE, Op.NARROW)
                type_ = (e.type.signed, e.type.width) if only_wraps else e.type
                self.form.append((e.op, len(e.operands), self._object(e.failure), type_))
                self.literals.append(e.type)
                for operand in e.operands:  # a choice among literals may be an array of constants, and so a table
                    self.add(operand, may_vary and e.op not in (Op.CHOOSE, Op.FIELD, Op.WITH_FIELD))
            case _:
                assert_never(e)


def is_range_checked(type_: Type) -> bool:
    """May a value of this type that comes from the host be out of range, which is an error at its place?"""
    return type_.is_whole and (type_.kind is not Kind.INTEGER or type_.width < TABLE_OPERAND.width)


@record
class SharedCode:
    """What the flow of a wide program has beside its main steps. See `Routine`."""

    bodies: dict[Subroutine, FlowStep]
    homes: dict[Cell, ArrayElement]
    outputs: list[WordTerm]  # the words of the mask, if that is read at the end
    tasks: dict[TaskSite, TaskTerms]
    changed_tasks: NumberList | None
    emitted: NumberList | None


class WatchedTask(NamedTuple):
    """See `passes.flow.tasks`."""

    phase: Var
    started: Var
    returned: Var
    changed: Var


Images = dict[FlowStep, FlowStep]  # what a pass has made of each step


@record
class Flow:
    """`inputs` and `first` (is this the first instant?) are given. The `results` are read once the flow has ended."""

    builder: FlowBuilder
    root: FlowStep
    inputs: list[Var]
    implied: Implications
    first: Var
    outputs: list[Var]
    exports: bool  # are the outputs read at the end too?
    ended: Var
    tasks: dict[TaskSite, tuple[Var, Var]]  # is it active, and is its return signal present?
    split: bool  # is it too large for one function? Then no variable is zero unless something clears it
    cleared: set[Var]  # those that the steps of a split flow clear themselves
    stale_flags: list[Cell]  # the cells that must be false at the start of an instant, and that they do not clear
    odds: dict[FlowStep, float]  # that a decision goes to its first target, where the cost model has seen it
    watched: dict[TaskSite, WatchedTask]  # in place of `tasks`, in the flow for the wide passes
    shared: SharedCode | None = None
    is_automaton: bool = False

    @property
    def results(self) -> list[Var]:
        return [self.ended, *(active for active, _ in self.tasks.values()), *chain(*self.watched.values())]

    def rewrite(self, order: list[FlowStep], image: Callable[[FlowStep, Images], FlowStep]) -> Images:
        """Replaces each step by its `image`, which is given those of all later steps."""
        images: Images = {}
        for step in reversed(order):
            self.builder.place = step.place
            images[step] = image(step, images)
        self.root = images[self.root]
        return images

    def rebuilt(self, step: FlowStep, images: Images) -> FlowStep:
        """The image of a step that stays as it is."""
        return self.builder.retargeted(step, tuple([images[target] for target in step.targets]))
