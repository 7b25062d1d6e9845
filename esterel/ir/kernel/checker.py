"""Asserts what the docstrings of the kernel promise about a program. Tests run it on whatever is linked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Holds, Present, atoms, tests_data
from esterel.ir.operators import Op, is_well_typed, to_single
from esterel.ir.types import BOOLEAN, KINDS, MAX_WIDTH, Kind, Type, sized
from esterel.ir.values import is_value


def check_program(program: k.Program) -> None:
    """Before or after inlining."""
    for group in (program.types, program.constants, program.functions, program.procedures, program.tasks):
        assert len({each.name for each in group}) == len(group), "two host objects share a name"
    for signal in program.interface:
        assert signal.role is not d.Role.LOCAL, f"{signal.name} is local"
        parts = d.subexpressions(signal.initial) if signal.initial else ()
        assert all(isinstance(part, (d.Literal, d.HostConstant, d.Apply)) for part in parts), "a computed initial value"
    related = [signal for exclusion in program.exclusions for signal in exclusion.signals]
    related += [signal for each in program.implications for signal in (each.premise, each.conclusion)]
    assert set(related) <= set(program.inputs), "a relation is not about inputs"
    terms = k.statements(program.body, through_instances=True)
    launches = [launch for term in terms if isinstance(term, k.Exec) for launch in term.launches]
    assert len(launches) == len(program.launches), "launches differ"
    assert not program.instances or set(launches) == set(program.launches), "launches are not inlined"
    assert len({launch.signal for launch in program.launches}) == len(launches), "a return signal serves twice"
    assert len({(each.place.instance, each.name) for each in program.instances}) == len(program.instances), "same path"
    earlier: set[k.Module] = set()
    for module in program.modules:
        if module.body is not program.body:
            _Checker(program, [formal.signal for formal in module.formals], earlier).statement(module.body)
        earlier.add(module)
    _Checker(program, program.interface, set() if program.instances else earlier).statement(program.body)


class _Checker:
    def __init__(self, program: k.Program, interface: Sequence[d.Signal], callees: set[k.Module]) -> None:
        self.callees = callees
        self.host: set[object] = {*program.constants, *program.functions, *program.procedures, *program.tasks}
        self.types = set(program.types)
        self.seen: set[object] = set()
        self.visible: set[d.Signal | d.Variable | k.Label] = set()
        self.integer = program.integer
        self.traps = 0
        self.weak_suspensions = 0
        self.declare(interface)

    def once(self, item: object) -> None:
        assert item not in self.seen, f"{type(item).__name__} occurs twice"
        self.seen.add(item)

    def declare(self, declared: Sequence[d.Signal | d.Variable]) -> None:
        for each in declared:
            self.once(each)
            if each.initial:
                assert each.type, f"{each.name} is pure but has an initial value"
                self.value(each.initial, each.type)
            if each.type:
                self.type(each.type)
            if isinstance(each, d.Signal):
                assert not each.type or each.type.kind is not Kind.ARRAY, f"signal {each.name} carries an array"
                assert each.type or not each.combine, f"{each.name} is pure but combined"
                assert not isinstance(each.combine, d.Function) or each.combine in self.host, "an unknown function"
        self.visible.update(declared)

    def use(self, named: d.Signal | d.Variable | k.Label) -> None:
        assert named in self.visible, f"{named.name} is out of scope"

    def statement(self, s: k.Statement) -> None:
        self.once(s)
        self.actions(s)
        if isinstance(s, k.Trap):
            assert s.label.depth == self.traps, f"{s.place}: trap {s.label.name} has the wrong depth"
            self.once(s.label)
            self.visible.add(s.label)
            self.traps += 1
            self.statement(s.body)
            self.traps -= 1
            self.visible.remove(s.label)
            self.statement(s.handler)
            return
        declared = (
            s.signals if isinstance(s, k.DeclareSignals) else s.variables if isinstance(s, k.DeclareVariables) else ()
        )
        self.declare(declared)
        self.weak_suspensions += isinstance(s, k.WeakSuspend)
        for child in k.children(s):
            self.statement(child)
        self.weak_suspensions -= isinstance(s, k.WeakSuspend)
        self.visible.difference_update(declared)

    def actions(self, s: k.Statement) -> None:
        match s:
            case k.Emit():
                self.use(s.signal)
                assert s.signal.role not in (d.Role.SENSOR, d.Role.RETURN), (
                    f"{s.place}: {s.signal.name} cannot be emitted"
                )
                assert (s.value is None) == (s.signal.type is None), f"{s.place}: pure and valued are mixed"
                if s.value and s.signal.type:
                    self.value(s.value, s.signal.type)
            case k.Assign():
                self.use(s.variable)
                self.value(s.value, self.element(s.variable.type, s.index) if s.index else s.variable.type)
                if s.index:
                    self.expression(s.index)
                if s.part:
                    assert s.index and s.part.low.type.high + s.part.width <= s.value.type.width, "no such bits"
                    self.expression(s.part.low)
            case k.Call():
                self.invocation(s.procedure, s.references, s.arguments)
            case k.Exec():
                assert not self.weak_suspensions, f"{s.place}: exec is weakly suspended"
                for launch in s.launches:
                    assert launch.signal.role is d.Role.RETURN, f"{s.place}: not a return signal"
                    self.invocation(launch.task, launch.references, launch.arguments)
            case k.Exit():
                self.use(s.label)
            case k.If() | k.Assert() | k.WeakSuspend():
                self.delay(s.condition, None)
            case k.Suspend():
                self.delay(s.condition, s.count)
            case k.Repeat():
                self.value(s.count, self.integer)
            case k.Abort() | k.WeakAbort():
                for case in s.cases:
                    self.delay(case.condition, case.count)
                    assert not (case.count and case.immediate), f"{s.place}: a delay is immediate and counted"
                    plain = not case.count and not tests_data(case.condition)
                    assert plain or isinstance(s, k.Abort), f"{s.place}: a weak abortion involves data"
            case k.Run():
                assert s.module in self.callees, f"{s.place}: module {s.module.name} cannot be run here"
                for (name, _, formal), actual in zip(s.module.formals, s.actuals, strict=True):
                    self.use(actual)
                    kinds = [(each.type, each.combine, each.role is d.Role.SENSOR) for each in (formal, actual)]
                    assert kinds[0] == kinds[1], f"{s.place}: {actual.name} is not of the kind of {name}"
            case k.DeclareSignals():
                assert all(signal.role is d.Role.LOCAL for signal in s.signals), f"{s.place}: a signal is not local"

    def invocation(
        self, procedure: d.Procedure, references: Sequence[d.Variable], values: Sequence[d.Expression]
    ) -> None:
        assert procedure in self.host, f"{procedure.name} is not among the host objects"
        assert tuple(variable.type for variable in references) == procedure.references, "wrong reference arguments"
        for variable in references:
            self.use(variable)
        for value, type_ in zip(values, procedure.parameters, strict=True):
            self.value(value, type_)

    def delay(self, condition: Condition, count: d.Expression | None) -> None:
        for atom in atoms(condition):
            if isinstance(atom, Holds):
                self.value(atom.expression, BOOLEAN)
            else:
                self.use(atom.signal)
                where = atom.place if isinstance(atom, Present) else atom.signal.place
                assert atom.signal.role is not d.Role.SENSOR, f"{where}: a sensor is tested"
        if count:
            self.value(count, self.integer)

    def value(self, root: d.Expression, destination: Type) -> None:
        assert destination.holds(root.type), f"{root.type} does not fit {destination}"
        is_whole_array = isinstance(root, d.Read) or isinstance(root, d.Apply) and root.op is Op.FILL
        assert is_whole_array or destination.kind is not Kind.ARRAY, "an array is neither filled nor copied"
        self.expression(root)

    def type(self, type_: Type) -> None:
        type_ = type_.element or type_
        assert type_.low <= type_.high and (type_.width <= MAX_WIDTH or type_.is_aggregate), (
            f"{type_} is no machine type"
        )
        assert type_.kind is not Kind.INTEGER or type_ == self.integer, "an integer has another width"
        assert type_.kind is not Kind.ABSTRACT or type_ in self.types, f"{type_} is not among the host types"

    def element(self, array: Type, index: d.Expression) -> Type:
        assert array.element and sized(0, array.length - 1).holds(index.type), f"{index.type} cannot index {array}"
        return array.element

    def expression(self, root: d.Expression) -> None:
        for e in d.subexpressions(root):
            self.type(e.type)
            match e:
                case d.Literal():
                    assert type(e.value) is KINDS[e.type.kind].python, f"{e.value!r} is no {e.type}"
                    assert not e.type.is_whole or is_value(e.type, int(e.value)), f"{e.value} is no {e.type}"
                    assert e.type.kind is not Kind.FLOAT or to_single(float(e.value)) == e.value, "an unrounded float"
                case d.HostConstant():
                    assert e.constant in self.host and e.type == e.constant.type, f"constant {e.constant.name}"
                case d.Read():
                    self.use(e.variable)
                    assert e.type == e.variable.type, f"{e.place}: wrong type"
                case d.Value():
                    self.use(e.signal)
                    assert e.type == e.signal.type, f"{e.place}: wrong type"
                    assert not (e.previous and e.signal.role is d.Role.SENSOR), f"{e.place}: pre of a sensor"
                case d.HostCall():
                    assert e.function in self.host and e.type == e.function.result, f"{e.place}: wrong function"
                    assert _all_fit(e.operands, e.function.parameters), f"{e.place}: wrong arguments"
                case d.Apply():
                    assert e.op is not Op.FILL or e is root, f"{e.place}: FILL is an operand"
                    assert e.failure is None and e.op not in (Op.REQUIRE, Op.FIT), f"{e.place}: a run-time check"
                    assert e.op is not Op.INDEX or isinstance(e.operands[0], d.Read), (
                        f"{e.place}: no variable is indexed"
                    )
                    types = [operand.type for operand in e.operands]
                    assert is_well_typed(e.op, e.type, types), f"{e.place}: {e.op} is ill typed"


def _all_fit(values: Iterable[d.Expression], types: Iterable[Type]) -> bool:
    return all(type_.holds(value.type) for value, type_ in zip(values, types, strict=True))
