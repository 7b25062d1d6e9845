"""Turns terms into wires and expressions, with every width explicit."""

from __future__ import annotations

from collections import Counter

from esterel.backends.hdl import rtl
from esterel.backends.hdl.interface import Interface
from esterel.backends.hdl.names import origin
from esterel.backends.hdl.rtl import BIT, Body, Expression, Net, Number, Operation, Shape, Slice, Style
from esterel.ir.circuit.netlist import Label
from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Form, Term
from esterel.ir.operators import Op
from esterel.ir.ranges import hull
from esterel.passes.datapath.fitting import Machine

LONGEST_EXPRESSION = 16  # operators and operands, or arms of a multiplexer
WIDEST_GATE = 32
WIDEST_DISTANCE = 16  # bits of a shift's distance, which VHDL makes an integer

# The low bits of their results depend only on the low bits of their operands.
MODULAR = (Op.NEG, Op.ADD, Op.SUB, Op.MUL, Op.BIT_NOT, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, Op.SHIFT_LEFT, Op.WRAP)
OPPOSITES = {Op.EQ: Op.NE, Op.LT: Op.GE}
STEMS = {
    "next": "{name}_next",
    "call": "{name}_{line}",
    "value": "{name}_{line}",
    "test": "test_{line}",
    "failure": "fails_{line}",
}


class Logic:
    """A term has a wire of its own if it is used twice, is a signal of the source, or would make a line too long."""

    def __init__(self, machine: Machine, interface: Interface, nets: dict[Term, Net], terms: list[Term]) -> None:
        self._machine = machine
        self._interface = interface
        self._nets = nets
        self._results: dict[Term, tuple[Net, ...]] = {}
        self._labels = dict(machine.labels)
        self._lanes: dict[Term, Term] = {}  # the lane that a term depends on
        self.top = self.body = Body()  # new wires go to `body`
        self.label: Label | None = None  # and are named after this
        self.loops = {lane: self._loop(lane, array) for array, lane in machine.lanes.items() if array in nets}
        named = self._choose_wires(terms)
        for term in terms:
            self.body = self.loops[self._lanes[term]].body if term in self._lanes else self.top
            self.label = self._labels.get(term)
            if term.op is Form.CALL:
                self._instantiate(term)
            elif term.op is Form.RESULT:
                nets[term] = self._results[term.operands[0]][term.detail]
            elif term.op is Form.CONSTANT and term not in self.loops:
                nets[term] = self._through_wire(term)
            elif term in named:
                nets[term] = self.wire(self.whole_value(term, self._shape(term)), self._stem(term))

    def _loop(self, lane: Term, array: Term) -> rtl.Loop:
        names = self._interface.names
        self._nets[lane], self._lanes[lane] = Net(rtl.INTEGER, names.fresh("k")), lane
        return rtl.Loop(names.fresh("elements"), self._nets[lane], array.type.length, Body())

    def _through_wire(self, parameter: Term) -> Net:
        """GHDL's synthesis folds an expression of generics alone, and stops at many operators there."""
        net, shape = self._nets[parameter], self._shape(parameter)
        return self.wire(self._converted(net, shape), f"{net.name}_value")

    def _choose_wires(self, terms: list[Term]) -> set[Term]:
        machine = self._machine
        states = [machine.states[term] for term in terms if term in machine.states]
        uses = Counter([*machine.outputs.values(), *[term for s in states for term in (s.initial, s.next) if term]])
        uses.update({machine.enables[state.domain]: 2 for state in states})
        for term in reversed(terms):
            for operand in term.operands:
                uses[operand] += uses[term] if term.op is Op.NOT else 1
                if term in self._labels and operand not in self._labels:
                    self._labels[operand] = self._labels[term]._replace(role="part")
        named: set[Term] = set()
        sizes: dict[Term, int] = {}
        ports = set(machine.outputs.values())
        for term in terms:
            lane = next((self._lanes[operand] for operand in term.operands if operand in self._lanes), None)
            if lane:
                named.update(operand for operand in term.operands if operand not in self._lanes)
                self._lanes[term] = lane
            parts = term.operands
            if term.op is Op.CHOOSE:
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
            return label.name if self._interface.names.is_free(label.name) else f"{label.name}_now"
        return STEMS.get(label.role, "w{line}").format(name=label.name, line=label.place.line) if label else "w"

    def _shape(self, term: Term) -> Shape:
        return self._interface.shape(term.type)

    def comment(self, *terms: Term) -> str:
        return next((origin(self._labels[term].place) for term in terms if term in self._labels and term.operands), "")

    # Wires

    def declare(self, shape: Shape, stem: str, value: Expression | None = None) -> Net:
        net = Net(shape, self._interface.names.fresh(stem), origin(self.label.place) if self.label else "")
        self.body.wires[net] = value
        return net

    def wire(self, value: Expression, stem: str = "") -> Net:
        return self.declare(value.shape, stem or f"w{self.label.place.line if self.label else ''}", value)

    def _as_net(self, value: Expression) -> Net:
        return value if isinstance(value, Net) else self.wire(value)

    def _instantiate(self, call: Term) -> None:
        cell, stem = self._interface.cell(call.detail), self._stem(call)
        inputs = []
        for port, operand in zip(cell.inputs, call.operands, strict=True):
            value = self.whole_value(operand, port.shape)
            inputs.append(value if isinstance(value, Net) else self.wire(value, f"{stem}_{port.name}"))
        self._results[call] = tuple(self.declare(port.shape, f"{stem}_{port.name}") for port in cell.outputs)
        name = self._interface.names.fresh(stem)
        self.body.instances.append(rtl.Instance(cell, name, (*inputs, *self._results[call]), self.comment(call)))

    # Expressions

    def is_open_choice(self, term: Term) -> bool:
        return term.op is Op.CHOOSE and term not in self._nets

    def whole_value(self, term: Term, shape: Shape) -> Expression:
        """`value`, for where a CHOOSE may stand."""
        if self.is_open_choice(term):
            condition, yes, no = term.operands
            operands = self.value(condition), self.value(yes, shape), self.whole_value(no, shape)
            return Operation(shape, Op.CHOOSE, operands)
        if term.op in (Op.DIV, Op.MOD, Op.INDEX) and term not in self._nets:
            guarded = self._element(term) if term.op is Op.INDEX else self._division(term)
            return guarded if guarded.shape == shape else self._converted(self.wire(guarded), shape)
        return self.value(term, shape)

    def value(self, term: Term, shape: Shape = BIT) -> Expression:
        """The term's value, wrapped to the shape."""
        if term.op is Form.LITERAL:
            return Number(shape, shape.wrap(int(term.detail or 0)))
        if term in self._nets:
            return self._converted(self._nets[term], shape)
        if term.op in (Op.CHOOSE, Op.DIV, Op.MOD, Op.INDEX):
            return self._converted(self.wire(self.whole_value(term, self._shape(term)), self._stem(term)), shape)
        if shape == BIT:
            return self._truth(term)
        if term.op is Op.SHIFT_RIGHT:
            return self._shifted_right(term, shape)
        assert term.op in MODULAR
        own = self._shape(term)
        if shape.width <= own.width:  # compute no more bits than are wanted
            own = Shape(own.style if shape.style is Style.VECTOR else shape.style, shape.width)
        first = self.value(term.operands[0], own)
        if term.op is Op.WRAP:
            return self._converted(first, shape)
        rest = [
            self._distance(operand, own) if term.op is Op.SHIFT_LEFT else self.value(operand, own)
            for operand in term.operands[1:]
        ]
        return self._converted(Operation(own, term.op, (first, *rest)), shape)

    def _converted(self, value: Expression, shape: Shape) -> Expression:
        own = value.shape
        if own == shape:
            return value
        if isinstance(value, Number):
            return Number(shape, shape.wrap(value.value))
        if own == rtl.INTEGER and shape != (number := Shape(Style.SIGNED, own.width)):
            return self._converted(self.wire(Operation(number, Op.WRAP, (value,))), shape)
        if shape.width < own.width:
            return Slice(shape, self._as_net(value), 0)
        return Operation(shape, Op.WRAP, (self._as_net(value) if own.signed and shape.width > own.width else value,))

    def _truth(self, term: Term) -> Expression:
        assert isinstance(term.op, Op)
        if term.op in (Op.EQ, Op.LT):
            return self._comparison(term.op, *term.operands)
        if term.op is Op.NOT:
            return _negated(self.value(term.operands[0]))
        operands: list[Expression] = []
        for operand in map(self.value, term.operands):
            operands += operand.operands if isinstance(operand, Operation) and operand.op is term.op else [operand]
        while len(operands) > WIDEST_GATE:
            parts = [operands[start : start + WIDEST_GATE] for start in range(0, len(operands), WIDEST_GATE)]
            operands = [self.wire(Operation(BIT, term.op, tuple(part))) if part[1:] else part[0] for part in parts]
        return Operation(BIT, term.op, tuple(operands))

    def _comparison(self, op: Op, a: Term, b: Term) -> Expression:
        shape = self._interface.shape(hull(a.type, b.type))
        left, right = self.value(a, shape), self.value(b, shape)
        if op is Op.EQ and isinstance(left, Slice) and isinstance(right, Number) and shape.width == 1:
            return left._replace(shape=BIT) if right.value else _negated(left._replace(shape=BIT))
        return Operation(BIT, op, (left, right))

    def _shifted_right(self, term: Term, shape: Shape) -> Expression:
        operand, distance = term.operands
        own = self._shape(operand)
        value = self.value(operand, own)
        if is_literal(distance) and distance.detail + shape.width <= own.width:
            return Slice(shape, self._as_net(value), distance.detail)
        return self._converted(Operation(own, Op.SHIFT_RIGHT, (value, self._distance(distance, own))), shape)

    def _distance(self, term: Term, shifted: Shape) -> Expression:
        shape, enough = self._shape(term), Shape(Style.UNSIGNED, shifted.width.bit_length())
        if is_literal(term):
            return Number(enough, min(term.detail, shifted.width))
        value = self.value(term, Shape(Style.UNSIGNED, shape.width))
        if shape.width <= WIDEST_DISTANCE:
            return value
        net = self._as_net(value)
        short = Operation(BIT, Op.LT, (net, Number(net.shape, shifted.width)))
        return self.wire(Operation(enough, Op.CHOOSE, (short, Slice(enough, net, 0), Number(enough, shifted.width))))

    def _division(self, term: Term) -> Expression:
        assert isinstance(term.op, Op)
        shape = self._interface.shape(hull(term.type, *[operand.type for operand in term.operands]))
        dividend, divisor = [self.value(operand, shape) for operand in term.operands]
        if isinstance(divisor, Number):
            return Operation(shape, term.op, (dividend, divisor))
        divisor, zero = self._as_net(divisor), Number(shape, 0)
        result = Operation(shape, term.op, (dividend, divisor))
        return Operation(shape, Op.CHOOSE, (Operation(BIT, Op.EQ, (divisor, zero)), zero, result))

    def _element(self, term: Term) -> Expression:
        array = self._nets[term.operands[0]]
        position, inside = self.position(array, term.operands[1])
        element = Operation(array.shape, Op.INDEX, (array, position))
        return Operation(array.shape, Op.CHOOSE, (inside, element, Number(array.shape, 0))) if inside else element

    def position(self, array: Net, index: Term) -> tuple[Expression, Expression | None]:
        """The index, and the condition that it is inside the array where its bits could say otherwise."""
        if index in self.loops:
            return self._nets[index], None
        shape = Shape(Style.UNSIGNED, max(1, (array.length - 1).bit_length()))
        position = self.value(index, shape)
        if array.length == 1 << shape.width or isinstance(position, Number) and position.value < array.length:
            return position, None
        position = self._as_net(position)
        return position, Operation(BIT, Op.LT, (position, Number(shape, array.length)))


def _negated(bit: Expression) -> Expression:
    if isinstance(bit, Operation) and bit.op in OPPOSITES:
        return bit._replace(op=OPPOSITES[bit.op])
    return bit.operands[0] if isinstance(bit, Operation) and bit.op is Op.NOT else Operation(BIT, Op.NOT, (bit,))
