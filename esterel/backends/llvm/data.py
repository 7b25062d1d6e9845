"""Expressions and effects as LLVM instructions.

A value has exactly the width of its type, such as `i5`, so arithmetic wraps by itself. A boolean is an `i1`. A
string, a structure or a value of an abstract type is its address. In memory and for the host, values are as in C.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import assert_never

from esterel.backends.c.aggregates import field_of, needs_admission
from esterel.backends.c.host import words_of
from esterel.backends.ffi import TypeHelpers, as_declared, is_pointed_to, signature_of
from esterel.backends.llvm import structures
from esterel.backends.llvm.module import POINTER, LlvmFunction, LlvmValue, constant, escaped
from esterel.backends.llvm.storage import LlvmStorage, parameter, passed_type, result_type
from esterel.files import encode
from esterel.ir.grc.actions import Cell, Effect, Invoke, Lifetime, Require, Store, cell_of
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal
from esterel.ir.kernel.uses import HostObject
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, STRING, Kind, Type, of_width, sized
from esterel.passes.expressions import as_table
from esterel.source import Place

_INSTRUCTIONS = {Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor"}
_PREDICATES = {Op.EQ: "eq", Op.NE: "ne", Op.LT: "lt", Op.LE: "le", Op.GT: "gt", Op.GE: "ge"}


def _hull(*types: Type) -> Type:
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types))


def _is_number(type_: Type) -> bool:
    return type_.is_whole and not type_.fields


class LlvmData:
    """Prints into one function. `port` gives the value of an input or a sensor as C would pass it."""

    def __init__(
        self, storage: LlvmStorage, code: LlvmFunction, port: Callable[[LlvmData, d.Signal], LlvmValue]
    ) -> None:
        self.storage, self.code, self._port = storage, code, port
        self._locals: dict[Cell, LlvmValue] = {}
        # In the body of many instances: the addresses and the error codes of the one at hand.
        self.own_cells: dict[Cell, Callable[[], LlvmValue]] = {}
        self.own_codes: dict[Failure, Callable[[], LlvmValue]] = {}

    # Memory

    def address(self, cell: Cell) -> LlvmValue:
        storage = self.storage
        if cell in self.own_cells:
            return self.own_cells[cell]()
        if cell in storage.homes:
            array, index = storage.homes[cell]
            return self.element(array, constant(32, index))
        is_scalar = passed_type(cell.type) != POINTER
        if cell.lifetime is Lifetime.KEPT or storage.split or not is_scalar or cell in storage.fields:
            return storage.address(self.code, cell)
        if cell not in self._locals:
            self._locals[cell] = self.code.variable(storage.stored_type(cell.type))
        return self._locals[cell]

    def element(self, array: Cell, index: LlvmValue) -> LlvmValue:
        """Its address."""
        code, type_ = self.code, array.type.element
        if type_ and type_.kind is Kind.ABSTRACT:
            size = self.storage.ask_c(code, f"sizeof({type_})")
            return code.offset(self.address(array), code.binary("mul", index, size))
        return code.element(self.address(array), index)

    def raw(self, type_: Type, address: LlvmValue) -> LlvmValue:
        """What is stored there, as it is passed."""
        return self.code.pointer(address) if passed_type(type_) == POINTER else self.code.load(address)

    def _read(self, type_: Type, address: LlvmValue) -> LlvmValue:
        code, value = self.code, self.raw(type_, address)
        if type_ == BOOLEAN:
            return code.resize(value, 1) if value.type == "i8" else code.is_set(value)
        if _is_number(type_):
            return code.resize(self._joined(type_, value) if type_.is_aggregate else value, type_.width)
        return value

    def _joined(self, vector: Type, address: LlvmValue) -> LlvmValue:
        """All the words of a wide vector as one number."""
        code, bits = self.code, MAX_WIDTH * words_of(vector)
        whole, first = constant(bits, 0), code.pointer(address, "i64")
        for n in range(words_of(vector)):
            word = code.resize(code.load(code.offset(first, n)), bits)
            whole = code.binary("or", whole, code.binary("shl", word, constant(bits, MAX_WIDTH * n)))
        return whole

    def write(self, type_: Type, value: LlvmValue, address: LlvmValue) -> None:
        """`type_` is that of the value. A string that is too long is cut."""
        code = self.code
        if type_ == STRING:
            code.call("void", "@esterel.copy_text", code.pointer(address), value, self._capacity)
        elif type_.kind is Kind.ABSTRACT:
            self.call_host(self._helpers(type_).assign, [address, value])
        elif type_.fields:
            structures.copy(self.storage, code, type_, code.pointer(address), value)
        elif type_.is_aggregate:
            first = code.pointer(address, "i64")
            for n in range(words_of(type_)):
                word = code.binary("lshr", value, constant(type_.width, MAX_WIDTH * n))
                code.store(code.resize(word, MAX_WIDTH), code.offset(first, n))
        else:
            code.store(value if type_.is_real else code.resize(value, int(address.type[1:-1]), type_.signed), address)

    def write_raw(self, type_: Type, passed: LlvmValue, address: LlvmValue) -> None:
        """Stores what `raw` has given, unchecked."""
        if type_.element or type_.is_aggregate:
            structures.copy(self.storage, self.code, type_, self.code.pointer(address), passed)
        else:
            self.write(type_, passed, address)

    def _room(self, type_: Type) -> LlvmValue:
        if type_.kind is Kind.ABSTRACT:  # only C can make room of a size and an alignment that it alone knows
            return self.address(Cell("result", type_, self.storage.program.place))
        return self.code.room(self.storage.stored_type(type_, is_shared=True))

    def _copy_of(self, type_: Type, value: LlvmValue) -> LlvmValue:
        self.write(type_, value, room := self._room(type_))
        return self.code.pointer(room)

    def _helpers(self, type_: Type) -> TypeHelpers:
        return TypeHelpers(type_, self.storage.program.place)

    @property
    def _capacity(self) -> LlvmValue:
        return constant(32, self.storage.program.string_capacity)

    # Errors and the host

    def fail_unless(self, condition: LlvmValue, failure: Failure | None) -> None:
        if failure:
            own = self.own_codes.get(failure)
            number = own() if own else constant(32, self.storage.code(failure))
            self.code.call("void", "@esterel.require", condition, self.code.member(self.storage.error), number)

    def admitted(self, type_: Type, value: LlvmValue, place: Place) -> LlvmValue:
        """The host may give anything that its C type holds, whereas indices rely on the declared range."""
        code, failure = self.code, Failure(Fault.RANGE, place) if self.storage.checks else None
        if type_ == BOOLEAN:
            return code.is_set(value)
        if not type_.is_whole:
            return value
        if type_.fields:
            if needs_admission(type_):
                value = self._copy_of(type_, value)
                for leaf, (address,) in structures.each_leaf(self.storage, code, type_, value):
                    self._readmit(leaf, address, place)
            return value
        if type_.enumerators:
            is_code = self.is_value(type_, value)
            self.fail_unless(is_code, failure)
            return code.select(is_code, code.resize(value, type_.width), constant(type_.width, type_.enumerators[0][1]))
        value = self._joined(type_, value) if type_.is_aggregate else value
        return self._restricted(Op.NARROW, type_, of_width(int(value.type[1:]), type_.signed), value, failure)

    def is_value(self, type_: Type, number: LlvmValue) -> LlvmValue:
        """Of a boolean or a whole type. The number has at least its width."""
        code, bits = self.code, int(number.type[1:])
        if type_.enumerators:
            tests = [code.binary("icmp eq", number, constant(bits, each)) for _, each in type_.enumerators]
            return reduce(partial(code.binary, "or"), tests)
        above_lowest = code.binary("sub", number, constant(bits, type_.low))
        return code.binary("icmp ule", above_lowest, constant(bits, type_.high - type_.low))

    def _readmit(self, type_: Type, address: LlvmValue, place: Place) -> None:
        if type_ == BOOLEAN or needs_admission(type_):
            self.write(type_, self.admitted(type_, self.raw(type_, address), place), address)

    def for_host(self, e: Expression, type_: Type) -> LlvmValue:
        return self._passed(type_, e.type, self.expression(e))

    def _passed(self, type_: Type, source: Type, value: LlvmValue) -> LlvmValue:
        if passed_type(type_) == POINTER:
            return self._copy_of(type_, self._converted(value, source, type_)) if _is_number(type_) else value
        return value if type_.is_real else self.code.resize(value, int(passed_type(type_)[1:]), source.signed)

    def call_host(self, item: HostObject, arguments: Sequence[LlvmValue]) -> LlvmValue:
        """The references come first. It gives the result as that is passed."""
        code, (result, references, parameters) = self.code, signature_of(item)
        passed = [str(code.pointer(address)) for address in arguments[: len(references)]]
        passed += map(parameter, parameters, (value.text for value in arguments[len(references) :]))
        symbol, passed = self.storage.symbol(item), as_declared(item, passed)
        if isinstance(item, d.Constant) and not self.storage.calls_constants:
            return code.load(LlvmValue(f"{passed_type(item.type)}*", symbol))
        if result and is_pointed_to(result):
            code.call("void", symbol, room := code.pointer(self._room(result)), *passed)
            return room
        return code.call(result_type(result), symbol, *passed)

    def _arguments(
        self, expressions: Sequence[Expression], types: Sequence[Type], copies: bool = False
    ) -> list[LlvmValue]:
        values = self._in_turn(expressions, copies)
        return [self._passed(t, e.type, value) for e, t, value in zip(expressions, types, values, strict=True)]

    def _in_turn(self, expressions: Sequence[Expression], copies: bool = False) -> list[LlvmValue]:
        """A string is copied if a later call may change it: the host may use its buffer again."""
        values = []
        for index, e in enumerate(expressions):
            value = self._lent_array(self._defined_array(e)) if e.type.element else self.expression(e)
            if e.type == STRING and not isinstance(e, Literal):
                later = [part for other in expressions[index + 1 :] for part in d.subexpressions(other)]
                if copies or any(isinstance(part, d.HostCall) for part in later):
                    length = self.code.call("i32", "@esterel.text_length", value)
                    room = self.code.let(POINTER, f"alloca i8, {self.code.binary('add', length, constant(32, 1))}")
                    self.code.call("void", "@esterel.copy_text", room, value, length)
                    value = room
            values.append(value)
        return values

    def _lent_array(self, array: Cell) -> LlvmValue:
        """Its own address, unless its booleans are stored in less than the host expects."""
        if array.type.element != BOOLEAN or array in self.storage.shared:
            return self.code.pointer(self.address(array))
        room = self._room(array.type)
        with self.code.counting(array.type.length) as index:
            self.write(BOOLEAN, self._element(array, index), self.code.element(room, index))
        return self.code.pointer(room)

    # Expressions

    def expression(self, e: Expression) -> LlvmValue:
        match e:
            case Literal():
                return self._literal(e)
            case d.Read():
                cell = cell_of(e)
                if cell in self.storage.shared:
                    value = self.admitted(cell.type, self.raw(cell.type, self.address(cell)), e.place)
                else:
                    value = self._read(cell.type, self.address(cell))
                return self._converted(value, cell.type, e.type)
            case Apply():
                return self._apply(e)
            case d.Value():
                assert e.signal.type
                return self._converted(
                    self.admitted(e.signal.type, self._port(self, e.signal), e.place), e.signal.type, e.type
                )
            case d.HostCall():
                result = self.call_host(e.function, self._arguments(e.operands, e.function.parameters))
                return self.admitted(e.type, result, e.place)
            case d.HostConstant():
                return self.admitted(e.type, self.call_host(e.constant, []), e.constant.place)
        assert_never(e)

    def _literal(self, e: Literal) -> LlvmValue:
        if isinstance(e.value, str):
            table = self.storage.module.table(f"[{len(encode(e.value)) + 1} x i8]", f'c"{escaped(e.value)}\\00"')
            return self.raw(STRING, table)
        if e.type.fields:
            stored = self.storage.stored_type(e.type)
            return self.code.pointer(self.storage.module.table(stored, self.storage.literal(e.type, e.value)))
        if e.type.is_real:
            return LlvmValue(e.type.name, self.storage.literal(e.type, e.value))
        return constant(e.type.width, int(e.value))

    def _converted(self, value: LlvmValue, source: Type, target: Type) -> LlvmValue:
        return self.code.resize(value, target.width, source.signed) if _is_number(target) else value

    def _as(self, type_: Type, e: Expression) -> LlvmValue:
        return self._converted(self.expression(e), e.type, type_)

    def _apply(self, e: Apply) -> LlvmValue:
        op, first, last, code, type_ = e.op, e.operands[0], e.operands[-1], self.code, e.type
        match op:
            case Op.NOT | Op.BIT_NOT:
                return code.binary("xor", self._as(type_, first), constant(type_.width, -1))
            case Op.AND:
                return self._choice(type_, first, last, Literal(BOOLEAN, False))
            case Op.OR:
                return self._choice(type_, first, Literal(BOOLEAN, True), last)
            case Op.CHOOSE:
                found = None if type_.is_aggregate else as_table(e)
                return self._entry(type_, *found) if found else self._choice(type_, first, e.operands[1], last)
            case Op.EQ | Op.NE | Op.LT | Op.LE | Op.GT | Op.GE:
                return self._comparison(op, first, last)
            case Op.NEG if type_.is_real:
                return code.let(type_.name, f"fneg {self.expression(first)}")
            case Op.NEG:
                return code.binary("sub", constant(type_.width, 0), self._as(type_, first))
            case Op.ADD | Op.SUB | Op.MUL | Op.DIV if type_.is_real:
                return code.binary("f" + _INSTRUCTIONS.get(op, "div"), self.expression(first), self.expression(last))
            case Op.ADD | Op.SUB | Op.MUL | Op.BIT_AND | Op.BIT_OR | Op.BIT_XOR:
                return code.binary(_INSTRUCTIONS[op], self._as(type_, first), self._as(type_, last))
            case Op.DIV | Op.MOD:
                return self._division(e)
            case Op.SHIFT_LEFT | Op.SHIFT_RIGHT:
                return self._shift(e)
            case Op.WRAP:
                return self._as(type_, first)
            case Op.SATURATE | Op.NARROW:
                return self._restricted(op, type_, first.type, self.expression(first), e.failure)
            case Op.INDEX:
                index = code.resize(self.expression(e.operands[1]), 32)
                if e.failure:
                    self.fail_unless(self._element(cell_of(last), index), e.failure)
                return self._element(cell_of(first), index)
            case Op.REQUIRE:
                self._require(e)
                return self.expression(last)
            case Op.FIT:
                text = self.expression(first)
                length = code.call("i32", "@esterel.text_length", text)
                self.fail_unless(code.binary("icmp ule", length, self._capacity), e.failure)
                return text
            case Op.FIELD:
                return self._field(e)
            case Op.WITH_FIELD:
                self._set_field(e, copy := self._copy_of(type_, self.expression(first)))
                return copy
            case Op.FILL | Op.REINTERPRET:
                raise AssertionError("a filled array is only ever stored, and only the dataflow reinterprets")
        assert_never(op)

    def _field_address(self, e: Apply, whole: LlvmValue) -> LlvmValue:
        code, field = self.code, field_of(e)
        address = structures.field_address(self.storage, code, e.operands[0].type, whole, field)
        index = code.resize(self.expression(e.operands[2]), 32)
        return code.element(address, index) if field.dimensions else address

    def _field(self, e: Apply) -> LlvmValue:
        """Of a variable that the host shares, only this field is checked."""
        whole = e.operands[0]
        if isinstance(whole, d.Read) and cell_of(whole) in self.storage.shared:
            address = self._field_address(e, self.address(cell_of(whole)))
            return self.admitted(e.type, self.raw(e.type, address), whole.place)
        return self._read(e.type, self._field_address(e, self.expression(whole)))

    def _set_field(self, e: Apply, whole: LlvmValue) -> None:
        type_, address = field_of(e).type, self._field_address(e, whole)
        self.write(type_, self._as(type_, e.operands[-1]), address)

    def _element(self, array: Cell, index: LlvmValue) -> LlvmValue:
        assert array.type.element
        return self._read(array.type.element, self.element(array, index))

    def _require(self, e: Apply) -> None:
        flags = e.operands[0]
        if flags.type.element:
            with self.code.counting(flags.type.length) as index:
                self.fail_unless(self._element(cell_of(flags), index), e.failure)
        else:
            self.fail_unless(self.expression(flags), e.failure)

    def _defined_array(self, e: Expression) -> Cell:
        if isinstance(e, Apply):
            self._require(e)
            e = e.operands[1]
        return cell_of(e)

    def _choice(self, type_: Type, test: Expression, yes: Expression, no: Expression) -> LlvmValue:
        code = self.code
        labels, after, arrivals = [code.fresh("yes"), code.fresh("no")], code.fresh("after"), []
        code.branch(self.expression(test), labels[0], labels[1])
        for label, alternative in zip(labels, (yes, no), strict=True):
            code.begin(label)
            value = self._as(type_, alternative)
            arrivals.append(f"[ {value.text}, %{code.block} ]")
            code.go(after)
        code.begin(after)
        return code.let(value.type, f"phi {value.type} {', '.join(arrivals)}")

    def _entry(self, type_: Type, index: Expression, entries: list[Literal]) -> LlvmValue:
        stored = self.storage.stored_type(type_)
        values = [f"{stored} {self.storage.literal(type_, e.value)}" for e in entries]
        table = self.storage.module.table(f"[{len(values)} x {stored}]", f"[{', '.join(values)}]")
        position = self.code.binary("sub", self._as(of_width(32, True), index), constant(32, index.type.low))
        return self._read(type_, self.code.element(table, position))

    def _comparison(self, op: Op, left: Expression, right: Expression) -> LlvmValue:
        code, predicate = self.code, _PREDICATES[op]
        if left.type.kind is Kind.ABSTRACT:
            helpers = self._helpers(left.type)
            comparison = helpers.equal if op is Op.EQ else helpers.differ
            return code.is_set(self.call_host(comparison, self._in_turn([left, right])))
        if left.type == STRING or left.type.fields:
            function = structures.equality(self.storage, left.type) if left.type.fields else "@esterel.same_text"
            same = code.call("i1", function, *self._in_turn([left, right]))
            return code.binary(f"icmp {predicate}", same, constant(1, 1))
        if left.type.is_real:  # only `<>` holds of a NaN
            return code.binary(f"fcmp {'u' if op is Op.NE else 'o'}{predicate}", *self._in_turn([left, right]))
        both = _hull(left.type, right.type)
        sign = "" if op in (Op.EQ, Op.NE) else "s" if both.signed else "u"
        return code.binary(f"icmp {sign}{predicate}", self._as(both, left), self._as(both, right))

    def _division(self, e: Apply) -> LlvmValue:
        """LLVM leaves a divisor of 0 undefined, and one of -1 if the quotient overflows. 1 stands in for both."""
        code, both = self.code, _hull(e.type, *(operand.type for operand in e.operands))
        both = of_width(max(2, both.width), both.signed)
        zero, one = constant(both.width, 0), constant(both.width, 1)
        dividend, divisor = [self._as(both, operand) for operand in e.operands]
        is_valid = code.binary("icmp ne", divisor, zero)
        self.fail_unless(is_valid, e.failure)
        dividend, divisor = code.select(is_valid, dividend, zero), code.select(is_valid, divisor, one)
        if both.signed:
            negates = code.binary("icmp eq", divisor, constant(both.width, -1))
            dividend = code.select(negates, code.binary("sub", zero, dividend), dividend)
            divisor = code.select(negates, one, divisor)
        instruction = ("s" if both.signed else "u") + ("div" if e.op is Op.DIV else "rem")
        return self._converted(code.binary(instruction, dividend, divisor), both, e.type)

    def _shift(self, e: Apply) -> LlvmValue:
        """LLVM leaves a shift by the whole width or more undefined."""
        code, (number, distance) = self.code, e.operands
        shifted = e.type if e.op is Op.SHIFT_LEFT else number.type
        value, far = self._as(shifted, number), self._as(of_width(64, False), distance)
        is_near = code.binary("icmp ult", far, constant(64, shifted.width))
        near = code.resize(code.select(is_near, far, constant(64, shifted.width - 1)), shifted.width)
        if e.op is Op.SHIFT_RIGHT and shifted.signed:
            return self._converted(code.binary("ashr", value, near), shifted, e.type)
        result = code.binary("shl" if e.op is Op.SHIFT_LEFT else "lshr", value, near)
        return self._converted(code.select(is_near, result, constant(shifted.width, 0)), shifted, e.type)

    def _restricted(self, op: Op, type_: Type, source: Type, value: LlvmValue, failure: Failure | None) -> LlvmValue:
        code, both = self.code, _hull(type_, source)
        if not type_.holds(source):
            value, sign = self._converted(value, source, both), "s" if both.signed else "u"
            low, high = constant(both.width, type_.low), constant(both.width, type_.high)
            above, below = code.binary(f"icmp {sign}ge", value, low), code.binary(f"icmp {sign}le", value, high)
            if op is Op.NARROW:
                self.fail_unless(code.binary("and", above, below), failure)
            value = code.select(above, code.select(below, value, low if op is Op.NARROW else high), low)
        return self._converted(value, source if type_.holds(source) else both, type_)

    # Effects

    def effect(self, effect: Effect) -> None:
        match effect:
            case Store():
                self._store(effect.cell, effect.value, effect.index)
            case Invoke():
                self._invoke(effect)
            case Require():
                self.fail_unless(self.expression(effect.condition), effect.failure)
            case _:
                assert_never(effect)

    def _store(self, cell: Cell, value: Expression, index: Expression | None) -> None:
        code, type_ = self.code, cell.type.element or cell.type
        if index:
            position = code.resize(self.expression(index), 32)
            self.write(type_, self._as(type_, value), self.element(cell, position))
        elif isinstance(value, Apply) and value.op is Op.WITH_FIELD and _reads(value.operands[0], cell):  # `p.x = e`
            self._set_field(value, self.address(cell))
        elif not cell.type.element:
            self.write(type_, self._as(type_, value), self.address(cell))
        elif isinstance(value, Apply) and value.op is Op.FILL:
            filling = self._as(type_, value.operands[0])
            with code.counting(cell.type.length) as position:
                self.write(type_, filling, self.element(cell, position))
        else:
            source = self._defined_array(value)
            assert source.type.element
            with code.counting(cell.type.length) as position:
                element = self._converted(self._element(source, position), source.type.element, type_)
                self.write(type_, element, self.element(cell, position))

    def _invoke(self, invoke: Invoke) -> None:
        """Each reference is then brought back into its type."""
        code, procedure = self.code, invoke.procedure
        arguments = self._arguments(invoke.arguments, procedure.parameters, copies=STRING in procedure.references)
        lent = {cell: self._lent(cell) for cell in dict.fromkeys(invoke.references)}
        self.call_host(procedure, [*map(lent.__getitem__, invoke.references), *arguments])
        for cell, address in lent.items():
            type_ = cell.type.element or cell.type
            if cell.type.element and (type_ == BOOLEAN or needs_admission(type_)):
                array = code.pointer(address, self.storage.stored_type(cell.type, is_shared=True))
                with code.counting(cell.type.length) as index:
                    given = self.raw(type_, code.element(array, index))
                    self.write(type_, self.admitted(type_, given, cell.place), self.element(cell, index))
            elif passed_type(cell.type) != POINTER or needs_admission(cell.type):
                self.write(type_, self.admitted(type_, self.raw(type_, address), cell.place), self.address(cell))

    def _lent(self, cell: Cell) -> LlvmValue:
        """A number is passed through a variable of C's type."""
        if passed_type(cell.type) == POINTER:
            return self._lent_array(cell)
        self.write(cell.type, self._read(cell.type, self.address(cell)), room := self._room(cell.type))
        return room


def _reads(e: Expression, cell: Cell) -> bool:
    return isinstance(e, d.Read) and e.variable is cell
