"""Gives variables, signal values, counters and tasks their cells, and turns data statements into effects.

Each rule shows the source beside the effects that it becomes. `x_defined` exists only if some read of x may come
before any write (see `definedness.py`), and no check is made at all without `checks`.
"""

from __future__ import annotations

from esterel.ir.grc.actions import FALSE, TRUE, Action, Cell, Effect, Invoke, Lifetime, Require, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.grc.selection import SelectionTree
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal, Read, Signal, Value, Variable
from esterel.ir.kernel.uses import Uses
from esterel.ir.operators import OPERATORS, Fault, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Type, array, sized
from esterel.passes.grc.definedness import doubtful_reads
from esterel.passes.grc.lanes import Lanes
from esterel.source import Place
from esterel.support.record import record, replace


@record
class Slot:
    """A cell and, if some read of it must be checked, the flag that says whether it is defined."""

    cell: Cell
    defined: Cell | None


class Storage:
    def __init__(self, program: k.Program, tree: SelectionTree, checks: bool, latched_sensors: bool) -> None:
        self.checks = checks
        self.cells: list[Cell] = []
        self.slots: dict[Signal | Variable, Slot] = {}
        self.previous: dict[Signal, Slot] = {}  # for pre(?S)
        self.uses = Uses(program)
        self._tree = tree
        self._counters: dict[object, CountCell] = {}
        self._lowered: dict[Expression, Expression] = {}
        self._doubtful = doubtful_reads(program) if checks and _may_be_undefined(tree, self.uses) else set()
        self._lanes = self._lanes_to_check()
        self._masks: dict[Signal | Variable, Cell] = {}  # of the lanes that are written
        wholes = [e for e in self._doubtful if not self._is_checked_by_lanes(e)]
        self._flagged = {e.variable if isinstance(e, Read) else e.signal for e in wholes}
        # Reset cannot report an error, so the first instant gives these their initial values.
        self.unsettled = [signal for signal in program.interface if signal.initial and self._must_fit(signal.initial)]
        for signal in program.interface:
            if signal.role is not d.Role.SENSOR or latched_sensors:
                self._declare(signal, Lifetime.KEPT, None, by_reset=signal not in self.unsettled)
        for s in tree.declarations:
            lifetime = Lifetime.KEPT if s in tree.of else Lifetime.SCRATCH
            for item in s.signals if isinstance(s, k.DeclareSignals) else s.variables:
                self._declare(item, lifetime, s, by_reset=s in tree.spine)
        self.tasks = {launch: self._task_site(launch, tree.executions.get(launch)) for launch in program.launches}

    def _lanes_to_check(self) -> dict[Signal | Variable, Lanes]:
        found: dict[Signal | Variable, Lanes] = {}
        for variable, written in self.uses.written_parts.items():
            reads = [e for e in self._doubtful if isinstance(e, Read) and e.variable is variable]
            if reads and variable.type.element:
                parts = [part for e in reads for part in self.uses.read_parts.get(e, ())]
                found[variable] = Lanes(variable.type.element.width, written, parts)
        return found

    def _is_checked_by_lanes(self, e: Expression) -> bool:
        return isinstance(e, Read) and e in self._doubtful and e in self.uses.read_parts and e.variable in self._lanes

    def cell(self, name: str, type_: Type, place: Place, lifetime: Lifetime, owner: k.Statement | None = None) -> Cell:
        """`owner` is the statement outside which the cell is not needed."""
        cell = Cell(name, type_, place, None, True, lifetime)
        if owner:
            region = self._tree.region_around[owner]
            cell.domain = region and region.domain
            cell.scope = None if owner in self._tree.spine else self._tree.of.get(owner)
        self.cells.append(cell)
        return cell

    def _declare(self, item: Signal | Variable, lifetime: Lifetime, owner: k.Statement | None, by_reset: bool) -> None:
        if not item.type:
            return
        type_ = item.type
        flag_type = array(BOOLEAN, type_.length) if type_.kind is Kind.ARRAY else BOOLEAN

        def slot(name: str, lifetime: Lifetime) -> Slot:
            cell = self.cell(name, type_, item.place, lifetime, owner)
            cell.signal = item if isinstance(item, Signal) else None
            if item not in self._flagged:
                return Slot(cell, None)
            flag = self.cell(f"{name}_defined", flag_type, item.place, lifetime, owner)
            flag.signal = cell.signal
            return Slot(cell, flag)

        own = self.slots[item] = slot(item.name, lifetime)
        own.cell.hidden = item.hidden
        if by_reset:
            own.cell.initial = item.initial
            if own.defined:
                own.defined.initial = _all(own.defined, FALSE)
        if lanes := self._lanes.get(item):
            masks = self.cell(f"{item.name}_written", array(lanes.type, type_.length), item.place, lifetime, owner)
            masks.initial = _all(masks, lanes.none) if by_reset else None
            self._masks[item] = masks
        if isinstance(item, Signal) and item in self.uses.read_previous:
            self.previous[item] = slot(f"{item.name}_pre", Lifetime.SCRATCH)

    def _task_site(self, launch: k.Launch, statement: k.Exec | None) -> TaskSite:
        def cells(role: str, types: tuple[Type, ...]) -> tuple[Cell, ...]:
            return tuple(self.cell(f"{name}_{role}{n}", t, place, Lifetime.KEPT) for n, t in enumerate(types))

        name, place = launch.signal.name, launch.place
        started = self.cell(f"{name}_started", BOOLEAN, place, Lifetime.FLAG)
        resumed = self.cell(f"{name}_resumed", BOOLEAN, place, Lifetime.FLAG)
        stop = self._tree.of.get(statement) if statement else None
        references, arguments = cells("reference", launch.task.references), cells("argument", launch.task.parameters)
        return TaskSite(launch, stop, started, resumed, references, arguments)

    # Expressions

    def lower(self, e: Expression) -> Expression:
        """
        x, ?S      the cell, as require(x_defined, x) where it may be undefined
        pre(?S)    the cell S_pre, likewise
        x[i][j]    require(x_written[i] has bit j, x[i]), if x is assigned in parts
        a / b      the same, with a failure to report unless b is a literal other than 0
        """
        if e not in self._lowered:
            self._lowered[e] = self._lower(e)
        return self._lowered[e]

    def _lower(self, e: Expression) -> Expression:
        match e:
            case Read():
                return self._read(e, self.slots[e.variable], e.variable.name)
            case Value() if e.signal in self.slots:
                subject = f"pre(?{e.signal.name})" if e.previous else f"?{e.signal.name}"
                return self._read(e, (self.previous if e.previous else self.slots)[e.signal], subject)
            case d.HostCall():
                return d.HostCall(e.type, e.function, tuple([self.lower(operand) for operand in e.operands]), e.place)
            case Apply() if part := k.checked_bits(e):
                return self._element_for(e, part)
            case Apply():
                return self._apply(e.type, e.op, [self.lower(operand) for operand in e.operands], e.place)
        return e

    def _read(self, e: Read | Value, slot: Slot, subject: str) -> Expression:
        value = read(slot.cell)
        if e not in self._doubtful or not slot.defined:
            return value
        failure = Failure(Fault.UNDEFINED, e.place, subject)
        return Apply(e.type, Op.REQUIRE, (read(slot.defined), value), e.place, failure)

    def _element_for(self, e: Apply, part: k.BitRange) -> Expression:
        whole, index = e.operands[0], self.lower(e.operands[1])
        if not (isinstance(whole, Read) and self._is_checked_by_lanes(whole)):
            return self._apply(e.type, Op.INDEX, [self.lower(whole), index], e.place)
        variable = whole.variable
        written = _element(self._masks[variable], index)
        is_defined = self._lanes[variable].covers(written, replace(part, low=self.lower(part.low)), e.place)
        failure = Failure(Fault.UNDEFINED, whole.place, variable.name)
        return Apply(e.type, Op.REQUIRE, (is_defined, _element(self.slots[variable].cell, index)), e.place, failure)

    def _apply(self, type_: Type, op: Op, operands: list[Expression], place: Place) -> Expression:
        first, last = operands[0], operands[-1]
        if op is Op.INDEX and isinstance(first, Apply):  # check the one element, not the whole array
            return Apply(type_, op, (first.operands[1], last, first.operands[0]), place, first.failure)
        fault = OPERATORS[op].fault
        if op is Op.INDEX or fault is Fault.DIVISION and (type_.is_real or isinstance(last, Literal) and last.value):
            fault = None
        return Apply(type_, op, tuple(operands), place, Failure(fault, place) if fault and self.checks else None)

    # Effects

    def store(self, cell: Cell, value: Expression, place: Place, index: Expression | None = None) -> Store:
        return Store(cell, self._fitted(value, place, cell.name), index)

    def _fitted(self, value: Expression, place: Place, subject: str) -> Expression:
        if isinstance(value, Apply) and value.op is Op.FILL:
            return replace(value, operands=(self._fitted(value.operands[0], value.place, subject),))
        if not self._must_fit(value):
            return value
        return Apply(STRING, Op.FIT, (value,), place, Failure(Fault.STRING_LENGTH, place, subject))

    def _must_fit(self, value: Expression) -> bool:
        """Is it a string whose length must be checked? Even a literal is, since the C compiler may choose STRLEN."""
        if not self.checks or value.type != STRING or isinstance(value, Read):
            return False
        return not isinstance(value, Literal) or value.value != ""

    def assign(self, item: Signal | Variable, value: Expression, place: Place) -> list[Effect]:
        """x := e    x := e; x_defined := true         The value is already lowered. A string is stored as fit(e)."""
        return [self.store(self.slots[item].cell, value, place), *self._define(item)]

    def _define(self, item: Signal | Variable, state: Literal = TRUE) -> list[Effect]:
        flag = self.slots[item].defined
        effects: list[Effect] = [Store(flag, _all(flag, state))] if flag else []
        if lanes := self._lanes.get(item):
            effects.append(Store(self._masks[item], _all(self._masks[item], lanes.all if state.value else lanes.none)))
        return effects

    def assign_element(self, s: k.Assign) -> list[Effect]:
        """
        x[i] := e       index := i; x[index] := e; x_defined[index] := true
        x[i][j] := e    index := i; mask := x_written[index] with bit j; x[index] := x[i] with e at j;
                        x_written[index] := mask; x_defined[index] := mask is full
        """
        assert s.index
        slot, lanes, place = self.slots[s.variable], self._lanes.get(s.variable), s.place
        index, value = self.lower(s.index), self.lower(s.value)
        if not slot.defined and not lanes:
            return [self.store(slot.cell, value, place, index)]
        position = self.cell("index", index.type, place, Lifetime.SCRATCH)
        effects: list[Effect] = [Store(position, index)]
        index = read(position)
        is_full: Expression = TRUE
        mask: Expression | None = lanes.all if lanes else None
        if lanes and s.part:  # before the store, as the position may read the array
            part, held = (
                replace(s.part, low=self.lower(s.part.low)),
                self.cell("mask", lanes.type, place, Lifetime.SCRATCH),
            )
            effects.append(Store(held, lanes.with_part(_element(self._masks[s.variable], index), part, place)))
            mask, is_full = read(held), Apply(BOOLEAN, Op.EQ, (read(held), lanes.all), place)
        effects.append(self.store(slot.cell, value, place, index))
        if mask:
            effects.append(Store(self._masks[s.variable], mask, index))
        return [*effects, Store(slot.defined, is_full, index)] if slot.defined else effects

    def initialise(self, item: Signal | Variable) -> list[Effect]:
        """
        var x := e    x := e; x_defined := true
        var x         x_defined := false
        """
        if item not in self.slots:
            return []
        return self.assign(item, self.lower(item.initial), item.place) if item.initial else self._define(item, FALSE)

    def keep_previous(self, signal: Signal) -> list[Effect]:
        """pre(?S)    S_pre := S; S_pre_defined := S_defined         at the start of each instant of S"""
        if signal not in self.previous:
            return []
        old, now = self.previous[signal], self.slots[signal]
        pairs = (old.cell, now.cell), (old.defined, now.defined)
        return [Store(target, read(source)) for target, source in pairs if target and source]

    def call(self, s: k.Call) -> list[Effect]:
        """call P(x)(e)    call P(x)(e); x_defined := true"""
        references = tuple(self.slots[variable].cell for variable in s.references)
        invoke = Invoke(s.procedure, references, tuple(map(self.lower, s.arguments)))
        return [invoke, *(effect for variable in s.references for effect in self._define(variable))]

    def launch(self, launch: k.Launch) -> list[Effect]:
        """exec T(x)(e) return R    R_reference0 := x; R_argument0 := e; R_started := true"""
        site = self.tasks[launch]
        sources = [*(read(self.slots[v].cell) for v in launch.references), *map(self.lower, launch.arguments)]
        targets = site.references + site.arguments
        copies = [self.store(cell, source, launch.place) for cell, source in zip(targets, sources, strict=True)]
        return [*copies, Store(site.started, TRUE)]

    def collect(self, launch: k.Launch) -> list[Effect]:
        """when R arrives    x := R_reference0; x_defined := true"""
        pairs = zip(launch.references, self.tasks[launch].references, strict=True)
        return [effect for variable, copy in pairs for effect in self.assign(variable, read(copy), launch.place)]

    def hold_emitted(self, signal: Signal) -> Cell:
        """Declares where an emitted value waits for its turn to be combined."""
        assert signal.type
        cell = self.cell(f"{signal.name}_emitted", signal.type, signal.place, Lifetime.SCRATCH)
        self.slots[signal] = Slot(cell, None)
        return cell

    def emit_again(self, signal: Signal, value: Expression, written: Cell, place: Place) -> list[Effect]:
        """An emission that may not be the first of its instant.

        emit S(e), single             S := e; require not S_written
        emit S(e), combined with F    S_emitted := e; S := S_written ? F(S, S_emitted) : S_emitted
        """
        assert signal.type
        if not signal.combine:
            first = Apply(BOOLEAN, Op.NOT, (read(written),), place)
            check = Require(first, Failure(Fault.EMITTED_TWICE, place, signal.name))
            return [*self.assign(signal, value, place), check]
        effects: list[Effect] = []
        if not isinstance(value, Read):
            fresh = self.cell(f"{signal.name}_emitted", signal.type, place, Lifetime.SCRATCH)
            effects, value = [self.store(fresh, value, place)], read(fresh)
        operands = [read(self.slots[signal].cell), value]
        if isinstance(signal.combine, d.Function):
            combined: Expression = d.HostCall(signal.type, signal.combine, tuple(operands), place)
        else:
            combined = self._apply(signal.type, signal.combine, list(operands), place)
        chosen = Apply(signal.type, Op.CHOOSE, (read(written), combined, value), place)
        return effects + self.assign(signal, chosen, place)

    # Counters

    def counter(self, owner: k.Repeat | k.Suspend | k.Case, statement: k.Statement) -> CountCell:
        if owner not in self._counters:
            assert owner.count
            count = self.lower(owner.count)
            type_ = sized(0, max(0, int(count.value) - 1)) if isinstance(count, Literal) else count.type
            cell = self.cell(self._tree.names[owner], type_, statement.place, Lifetime.KEPT, statement)
            cell.counts_for = statement
            self._counters[owner] = CountCell(cell, count)
        return self._counters[owner]


@record
class CountCell:
    """The counter of a delay or of `repeat`.

    await 5 S    c := 4    at each S: c = 0 ? elapsed; c := c - 1      in as few bits as that takes
    await n S    c := n    at each S: c <= 1 ? elapsed; c := c - 1     in the type of n
    """

    cell: Cell
    count: Expression

    def load(self) -> Action:
        start = Literal(self.cell.type, self.cell.type.high) if isinstance(self.count, Literal) else self.count
        return Action(self.cell.place, (Store(self.cell, start),))

    def is_positive(self) -> Action:
        """Tests the count that was just loaded."""
        if isinstance(self.count, Literal):
            return Action(self.cell.place, (), Literal(BOOLEAN, int(self.count.value) > 0))
        return Action(self.cell.place, (), self._apply(BOOLEAN, Op.GT, 0))

    def count_down(self, sticky: bool = False) -> Action:
        """Holds on the last occurrence and, if `sticky`, on every later one."""
        cell = self.cell
        last = self._apply(BOOLEAN, Op.EQ, 0) if isinstance(self.count, Literal) else self._apply(BOOLEAN, Op.LE, 1)
        value = self._apply(cell.type, Op.SUB, 1)
        if sticky:
            value = Apply(cell.type, Op.CHOOSE, (last, read(cell), value), cell.place)
        return Action(cell.place, (Store(cell, value),), last)

    def _apply(self, result: Type, op: Op, number: int) -> Apply:
        type_ = self.cell.type
        operand = Literal(type_ if type_.kind is Kind.INTEGER else sized(number, number), number)
        return Apply(result, op, (read(self.cell), operand), self.cell.place)


def _may_be_undefined(tree: SelectionTree, uses: Uses) -> bool:
    """If nothing may, the analysis is spared."""
    variables = (variable for s in tree.declarations if isinstance(s, k.DeclareVariables) for variable in s.variables)
    return not all(variable.initial for variable in variables) or not all(signal.initial for signal in uses.read)


def _element(cell: Cell, index: Expression) -> Expression:
    assert cell.type.element
    return Apply(cell.type.element, Op.INDEX, (read(cell), index), cell.place)


def _all(flag: Cell, state: Literal) -> Expression:
    return Apply(flag.type, Op.FILL, (state,), flag.place) if flag.type.kind is Kind.ARRAY else state
