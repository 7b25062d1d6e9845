"""Turns terms into wires and expressions, with every width explicit."""

from __future__ import annotations

from collections import Counter

from esterel.ir import rtl
from esterel.ir.circuit.netlist import Origin
from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.selection import stable_name
from esterel.ir.operators import COMPARISONS, OPERATORS, Fault, Op, Typing
from esterel.ir.ranges import hull
from esterel.ir.rtl import BIT, Driver, Expression, Net, NetKind, NetType, PartSelect, SizedNumber, WordOperation
from esterel.ir.types import Type
from esterel.passes.rtl.enumerations import constant_name, named_types
from esterel.passes.rtl.ports import Pinout, origin

LONGEST_EXPRESSION = 16  # operators and operands, or arms of a multiplexer, that a reader can take in
WIDEST_GATE = 32  # a wider one is split, since the tools parse a long chain of operators by recursion
WIDEST_DISTANCE = 16  # bits of a shift's distance, which VHDL makes an integer

OPPOSITES = {Op.EQ: Op.NE, Op.LT: Op.GE}
STEMS = {"next": "{}_next", "call": "{}_call", "value": "{}_new", "test": "test", "failure": "fails"}  # by role


class WireMaker:
    """A term has a wire of its own if it is used twice, is a signal of the source, or would make a line too long."""

    def __init__(self, flow: Dataflow, pinout: Pinout, nets: dict[Term, Net], terms: list[Term]) -> None:
        """`nets` has the ports, registers and tables among the live `terms`."""
        self._pinout = pinout
        self._nets = nets
        self._results: dict[Term, tuple[Net, ...]] = {}  # of each CALL
        self._labels = dict(flow.labels)
        self._safe_divisions = flow.safe_divisions
        self._synthesised: SizedNumber | None = None
        self._enumerators: dict[tuple[str, SizedNumber], SizedNumber] = {}
        self._named_types = named_types(flow, terms)
        self._lanes: dict[Term, Term] = {}  # the lane that a term depends on
        self.top = self.body = rtl.ModuleBody()  # new wires go to `body`
        self.label: Origin | None = None  # and their comments point to this
        self.loops = {term: self._loop(term) for term in terms if term.op is Form.LANE}
        named = self._choose_wires(flow, terms)
        for term in terms:
            self.body = self.loops[self._lanes[term]].body if term in self._lanes else self.top
            self.label = self._labels.get(term)
            if term.op is Form.CALL:
                self._instantiate(term)
            elif term.op is Form.RESULT:
                nets[term] = self._results[term.operands[0]][term.integer]
            elif term.op is Form.CONSTANT:
                # GHDL's synthesis folds an expression of generics alone, and stops at many operators there.
                nets[term] = self.wire(self.value(term, self._type(term)), f"{nets[term].name}_value")
            elif term in named:
                driver = self.named_arms(self.driver(term, self._type(term)), self._named_types.get(term))
                nets[term] = self.wire(driver, self._stem(term))

    def _loop(self, lane: Term) -> rtl.GenerateLoop:
        names = self._pinout.names
        self._nets[lane], self._lanes[lane] = Net(rtl.LOOP_COUNTER, names.fresh("k")), lane
        return rtl.GenerateLoop(names.fresh("elements"), self._nets[lane], lane.type.high + 1, rtl.ModuleBody())

    def _choose_wires(self, flow: Dataflow, terms: list[Term]) -> set[Term]:
        states = [flow.states[term] for term in terms if term in flow.states]
        ports = set(observed := flow.observed())
        uses = Counter([*observed, *[term for state in states for term in (state.initial, state.next) if term]])
        uses.update({flow.enables[state.domain]: 2 for state in states})
        for term in reversed(terms):
            for operand in term.operands:
                uses[operand] += uses[term] if term.op is Op.NOT else 1  # a negation is spelled out at each use
                if term in self._labels and operand not in self._labels:
                    self._labels[operand] = self._labels[term]._replace(role="part")
        named: set[Term] = set()
        sizes: dict[Term, int] = {}
        for term in terms:
            lane = next((self._lanes[operand] for operand in term.operands if operand in self._lanes), None)
            if lane:  # what does not depend on the lane is computed once, outside its loop
                named.update(operand for operand in term.operands if operand not in self._lanes)
                self._lanes[term] = lane
            parts = term.operands
            if term.op is Op.CHOOSE:  # a multiplexer goes on only in its last operand
                named.update(operand for operand in parts[:2] if operand.op is Op.CHOOSE)
                parts = parts[2:] if parts[2].op is Op.CHOOSE else ()
            sizes[term] = 1 + sum(1 if part in named else sizes[part] for part in parts)
            is_signal = term in self._labels and self._labels[term].role == "signal" and term not in ports
            if term.op is not Op.NOT and (uses[term] > 1 or is_signal or sizes[term] > LONGEST_EXPRESSION):
                named.add(term)
        return {term for term in named if term.operands and not term.type.element}

    def _stem(self, term: Term) -> str:
        label = self._labels.get(term)
        if label and label.role == "signal":
            name = stable_name(label.name, label.place)
            return name if self._pinout.names.is_free(name) else f"{name}_now"
        return stable_name(STEMS[label.role].format(label.name), label.place) if label and label.role in STEMS else "w"

    def _type(self, *terms: Term) -> NetType:
        """One that holds the values of them all."""
        return self._pinout.net_type(hull(*[term.type for term in terms]))

    def comment(self, *terms: Term) -> str:
        return next((origin(self._labels[term].place) for term in terms if term in self._labels and term.operands), "")

    # Wires

    def declare(self, type_: NetType, stem: str, driver: Driver | None = None) -> Net:
        net = Net(type_, self._pinout.names.fresh(stem), origin(self.label.place) if self.label else "")
        self.body.wires[net] = driver
        return net

    def wire(self, driver: Driver, stem: str = "w") -> Net:
        return self.declare(driver.type, stem, driver)

    def as_net(self, driver: Driver, stem: str = "w") -> Net:
        return driver if isinstance(driver, Net) else self.wire(driver, stem)

    def _instantiate(self, call: Term) -> None:
        component, stem = self._pinout.component(call.callee), self._stem(call)
        given = zip(component.inputs, call.operands, strict=True)
        inputs = [self.as_net(self.driver(operand, port.type), f"{stem}_{port.name}") for port, operand in given]
        outputs = self._results[call] = tuple(self.declare(p.type, f"{stem}_{p.name}") for p in component.outputs)
        name = self._pinout.names.fresh(stem)
        self.body.instances.append(rtl.Instantiation(component, name, (*inputs, *outputs), self.comment(call)))

    # Expressions

    def is_open_choice(self, term: Term) -> bool:
        return term.op is Op.CHOOSE and term not in self._nets

    def driver(self, term: Term, wanted: NetType) -> Driver:
        """As `value`, for where a multiplexer may stand."""
        if self.is_open_choice(term):
            condition, yes, no = term.operands
            arm, rest = (self.value(condition), self.value(yes, wanted)), self.driver(no, wanted)
            if isinstance(rest, rtl.Multiplexer):
                return rest._replace(arms=[arm, *rest.arms])
            return rtl.Multiplexer(wanted, [arm], rest)
        if _may_need_guard(term) and term not in self._nets:
            guarded = self._element(term) if term.op is Op.INDEX else self._division(term)
            return guarded if guarded.type == wanted else self._converted(self.wire(guarded), wanted)
        return self.value(term, wanted)

    def value(self, term: Term, wanted: NetType = BIT) -> Expression:
        """The term's value, wrapped to the wanted type."""
        if term.op is Form.LITERAL:
            return SizedNumber(wanted, wanted.wrap(int(term.value or 0)))
        if term in self._nets:
            return self._converted(self._nets[term], wanted)
        if term.op is Op.CHOOSE or _may_need_guard(term):
            return self._converted(self.wire(self.driver(term, self._type(term)), self._stem(term)), wanted)
        assert isinstance(term.op, Op), "every Form that has a value has a net"
        if term.op in COMPARISONS:
            return self._comparison(term.op, *term.operands)
        if wanted == BIT:
            return self.gate(term.op, [self.value(operand) for operand in term.operands])
        row, first, last = OPERATORS[term.op], term.operands[0], term.operands[-1]
        if term.op is Op.SHIFT_RIGHT:
            own = self._type(first)
            if is_literal(last) and last.integer + wanted.width <= own.width:
                return PartSelect(wanted, self.as_net(self.value(first, own)), last.integer)
        elif not row.modular:
            own = self._type(term, *term.operands)
        elif wanted.width <= (own := self._type(term)).width:  # compute no more bits than are wanted
            own = NetType(own.kind if wanted.kind is NetKind.VECTOR else wanted.kind, wanted.width)
        operands = [self.value(first, own)]
        for operand in term.operands[1:]:
            operands.append(self._distance(operand, own) if row.typing is Typing.SHIFT else self.value(operand, own))
        if term.op in (Op.BIT_AND, Op.BIT_OR) and (declared := self._named_types.get(term)) and declared.fields:
            operands = [self.named(operand, declared, term.op) for operand in operands]
        result = operands[0] if term.op is Op.WRAP else WordOperation(own, term.op, tuple(operands))
        if not row.modular and term.op is not Op.SHIFT_RIGHT:  # the exact result may have to wrap
            result = self._converted(result, self._type(term))
        return self._converted(result, wanted)

    def named(self, value: Expression, type_: Type | None, under: Op | None = None) -> Expression:
        """A number that goes to or is compared with a value of an enumeration, or of a structure, gets its name."""
        if not isinstance(value, SizedNumber) or not type_ or not (name := constant_name(type_, value, under)):
            return value
        if (name, value) not in self._enumerators:
            self._enumerators[name, value] = value._replace(name=self._pinout.names.fresh(name))
        return self._enumerators[name, value]

    def named_arms(self, driver: Driver, type_: Type | None) -> Driver:
        if not isinstance(driver, rtl.Multiplexer):
            return self.named(driver, type_)
        arms = [(test, self.named(value, type_)) for test, value in driver.arms]
        return rtl.Multiplexer(driver.type, arms, self.named(driver.otherwise, type_))

    def _converted(self, value: Expression, wanted: NetType) -> Expression:
        own = value.type
        if own == wanted:
            return value
        if isinstance(value, SizedNumber):
            return SizedNumber(wanted, wanted.wrap(value.value))
        if own.kind is NetKind.INTEGER and wanted != (as_bits := NetType(NetKind.SIGNED, own.width)):
            return self._converted(self.wire(rtl.Widening(as_bits, value)), wanted)
        if wanted.width < own.width:
            return PartSelect(wanted, self.as_net(value), 0)
        return rtl.Widening(wanted, self.as_net(value) if own.signed and wanted.width > own.width else value)

    def gate(self, op: Op, given: list[Expression]) -> Expression:
        if op is Op.NOT:
            return negated(given[0])
        operands: list[Expression] = []
        for operand in given:
            if isinstance(operand, WordOperation) and operand.op is op and op in (Op.AND, Op.OR):
                operands += operand.operands
            else:
                operands.append(operand)
        while len(operands) > WIDEST_GATE:
            parts = [operands[start : start + WIDEST_GATE] for start in range(0, len(operands), WIDEST_GATE)]
            operands = [self.wire(WordOperation(BIT, op, tuple(part))) if part[1:] else part[0] for part in parts]
        return WordOperation(BIT, op, tuple(operands))

    def several(self, bits: list[Net]) -> Expression:
        """Are two or more of them high?"""
        some, clashes = bits[0], list[Expression]()
        for bit in bits[1:]:
            clashes.append(WordOperation(BIT, Op.AND, (some, bit)))
            some = self.wire(WordOperation(BIT, Op.OR, (some, bit))) if bit is not bits[-1] else some
        return self.gate(Op.OR, clashes) if len(clashes) > 1 else clashes[0]

    def _comparison(self, op: Op, a: Term, b: Term) -> Expression:
        own = self._type(a, b)
        left, right = self.value(a, own), self.value(b, own)
        if op is Op.EQ and isinstance(left, PartSelect) and isinstance(right, SizedNumber) and own.width == 1:
            return left._replace(type=BIT) if right.value else negated(left._replace(type=BIT))
        return WordOperation(BIT, op, (left, self.named(right, a.type)))

    def _distance(self, term: Term, shifted: NetType) -> Expression:
        """One that is longer than the shifted word may be cut down to its width."""
        own, enough = self._type(term), NetType(NetKind.UNSIGNED, shifted.width.bit_length())
        if is_literal(term):
            return SizedNumber(enough, min(term.integer, shifted.width))
        value = self.value(term, NetType(NetKind.UNSIGNED, own.width))
        if own.width <= WIDEST_DISTANCE:
            return value
        net = self.as_net(value)
        arm = _below(net, shifted.width), PartSelect(enough, net, 0)
        return self.wire(rtl.Multiplexer(enough, [arm], SizedNumber(enough, shifted.width)))

    def _division(self, term: Term) -> Driver:
        """A zero divisor gives 0. If it is zero only while the result does not matter, only simulators need that."""
        assert isinstance(term.op, Op)
        own = self._type(term, *term.operands)
        dividend, divisor = [self.value(operand, own) for operand in term.operands]
        if isinstance(divisor, SizedNumber):
            return WordOperation(own, term.op, (dividend, divisor))
        divisor, zero = self.as_net(divisor), SizedNumber(own, 0)
        is_defined: Expression = WordOperation(BIT, Op.NE, (divisor, zero))
        if term in self._safe_divisions or not term.operands[1].type.low <= 0 <= term.operands[1].type.high:
            is_defined = self._unless_synthesised(is_defined)
        return rtl.Multiplexer(own, [(is_defined, WordOperation(own, term.op, (dividend, divisor)))], zero)

    def _unless_synthesised(self, guard: Expression) -> Expression:
        """Without the guard, Verilog would give X and VHDL would stop. Synthesis drops it, and gives some value."""
        self._synthesised = self._synthesised or SizedNumber(BIT, 0, self._pinout.names.fresh("synthesised"), True)
        return WordOperation(BIT, Op.OR, (self._synthesised, guard))

    def _element(self, term: Term) -> Driver:
        array = self._nets[term.operands[0]]
        position, inside = self.position(array, term.operands[1])
        element = rtl.ElementSelect(array.type, array, position)
        return rtl.Multiplexer(array.type, [(inside, element)], SizedNumber(array.type, 0)) if inside else element

    def position(self, array: Net, index: Term) -> tuple[Expression, Expression | None]:
        """The index, and the condition that it is inside the array where its bits could say otherwise."""
        if index in self.loops:
            return self._nets[index], None
        width = max(1, (array.length - 1).bit_length())
        position = self.value(index, NetType(NetKind.UNSIGNED, width))
        if array.length == 1 << width or isinstance(position, SizedNumber) and position.value < array.length:
            return position, None
        position = self.as_net(position)
        return position, self._unless_synthesised(_below(position, array.length))


def _may_need_guard(term: Term) -> bool:
    return term.op is Op.INDEX or isinstance(term.op, Op) and OPERATORS[term.op].fault is Fault.DIVISION


def _below(net: Net, bound: int) -> Expression:
    return WordOperation(BIT, Op.LT, (net, SizedNumber(net.type, bound)))


def negated(bit: Expression) -> Expression:
    if isinstance(bit, SizedNumber):
        return bit._replace(value=1 - bit.value)
    if isinstance(bit, WordOperation) and bit.op in OPPOSITES:
        return bit._replace(op=OPPOSITES[bit.op])
    if isinstance(bit, WordOperation) and bit.op is Op.NOT:
        return bit.operands[0]
    return WordOperation(BIT, Op.NOT, (bit,))
