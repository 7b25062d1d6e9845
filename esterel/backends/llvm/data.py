"""Expressions and effects as LLVM instructions.

A value has exactly the width of its type, such as `i5`, so arithmetic wraps by itself. A boolean is an `i1`, and a
string the address of its characters. In memory and for the host, values have the sizes that C gives them.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import assert_never

from esterel.backends.llvm.module import LlvmFunction, LlvmModule, LlvmValue, constant, escaped
from esterel.files import encode
from esterel.ir.grc.actions import Cell, Effect, Invoke, Lifetime, Require, Store, cell_of
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Type, of_width, sized
from esterel.passes.expressions import as_table
from esterel.source import Place

TEXT = "i8*"
_INSTRUCTIONS = {Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor"}
_PREDICATES = {Op.EQ: "eq", Op.NE: "ne", Op.LT: "lt", Op.LE: "le", Op.GT: "gt", Op.GE: "ge"}


def passed_type(type_: Type) -> str:
    """How C passes a value."""
    match type_.kind:
        case Kind.BOOLEAN | Kind.INTEGER:
            return "i32"
        case Kind.SIZED | Kind.BITS | Kind.ENUM | Kind.STRUCT:  # only stored, if C would hold it in a `struct`
            return f"i{max(8, 1 << (type_.width - 1).bit_length())}"
        case Kind.FLOAT | Kind.DOUBLE:
            return type_.name
        case Kind.STRING:
            return TEXT
        case Kind.ABSTRACT | Kind.ARRAY:
            raise AssertionError("such programs are refused")
    assert_never(type_.kind)


def extension(type_: Type) -> str:
    """Many ABIs want a small number to fill its register."""
    if passed_type(type_) not in ("i8", "i16", "i32"):
        return ""
    return "signext " if type_.signed or passed_type(type_) == "i32" else "zeroext "


def result_type(type_: Type | None) -> str:
    return extension(type_) + passed_type(type_) if type_ else "void"


def parameter(type_: Type, name: str = "") -> str:
    return f"{passed_type(type_)} {extension(type_)}{name}".rstrip()


def _hull(*types: Type) -> Type:
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types))


class LlvmStorage:
    """What the functions of one module share: the cells in the state, the error codes, and the host's objects."""

    def __init__(self, program: Program, module: LlvmModule, checks: bool, split: bool) -> None:
        self.program, self.module, self.checks, self.split = program, module, checks, split
        self.error = module.field("i32", "the first run-time error")
        self.failures: dict[Failure, int] = {}
        self.fields: dict[Cell, tuple[str, int]] = {}
        self.shared: set[Cell] = set()  # the host writes these, in the types of C
        self.homes: dict[Cell, tuple[Cell, int]] = {}  # of the cells that are elements of an array
        self.host_objects: dict[d.Constant | d.Function | d.Procedure, None] = {}
        self.calls_constants = False  # each is a function, rather than a variable

    def stored_type(self, type_: Type, is_shared: bool = False) -> str:
        if type_.element:
            return f"[{type_.length} x {self.stored_type(type_.element, is_shared)}]"
        if type_ == STRING:
            return f"[{self.program.string_capacity + 1} x i8]"
        return "i8" if type_ == BOOLEAN and not is_shared else passed_type(type_)

    def code(self, failure: Failure) -> int:
        return self.failures.setdefault(failure, len(self.failures) + 1)

    def field(self, cell: Cell) -> tuple[str, int]:
        if cell not in self.fields:
            self.fields[cell] = self.module.field(self.stored_type(cell.type, cell in self.shared), cell.name)
        return self.fields[cell]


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
            return self.code.element(self.address(array), constant(32, index))
        is_scalar = cell.type != STRING and not cell.type.element
        if cell.lifetime is Lifetime.KEPT or storage.split or not is_scalar or cell in storage.fields:
            return self.code.member(storage.field(cell))
        if cell not in self._locals:
            self._locals[cell] = self.code.variable(storage.stored_type(cell.type))
        return self._locals[cell]

    def raw(self, type_: Type, address: LlvmValue) -> LlvmValue:
        """What is stored there, in its size in memory."""
        return self.code.element(address, constant(32, 0)) if type_ == STRING else self.code.load(address)

    def _read(self, type_: Type, address: LlvmValue) -> LlvmValue:
        value = self.raw(type_, address)
        return self.code.resize(value, type_.width) if value.type[-1].isdigit() else value

    def write(self, type_: Type, value: LlvmValue, address: LlvmValue) -> None:
        """`type_` is that of the value. A string that is too long is cut."""
        code = self.code
        if type_ == STRING:
            code.call("void", "@esterel.copy_text", self.raw(STRING, address), value, self._capacity)
        else:
            code.store(value if type_.is_real else code.resize(value, int(address.type[1:-1]), type_.signed), address)

    @property
    def _capacity(self) -> LlvmValue:
        return constant(32, self.storage.program.string_capacity)

    # Errors and the host

    def fail_unless(self, condition: LlvmValue, failure: Failure | None) -> None:
        if failure:
            number = (
                self.own_codes[failure]() if failure in self.own_codes else constant(32, self.storage.code(failure))
            )
            self.code.call("void", "@esterel.require", condition, self.code.member(self.storage.error), number)

    def admitted(self, type_: Type, value: LlvmValue, place: Place) -> LlvmValue:
        """The host may give anything that its C type holds, whereas indices rely on the declared range."""
        if type_ == BOOLEAN:
            return self.code.binary("icmp ne", value, LlvmValue(value.type, "0"))
        if not type_.is_whole:
            return value
        failure = Failure(Fault.RANGE, place) if self.storage.checks else None
        if type_.enumerators:
            codes = [constant(int(value.type[1:]), code) for _, code in type_.enumerators]
            is_code = reduce(partial(self.code.binary, "or"), [self.code.binary("icmp eq", value, c) for c in codes])
            self.fail_unless(is_code, failure)
            return self.code.resize(self.code.select(is_code, value, codes[0]), type_.width)
        return self._restricted(Op.NARROW, type_, of_width(int(value.type[1:]), type_.signed), value, failure)

    def for_host(self, e: Expression, type_: Type, value: LlvmValue | None = None) -> LlvmValue:
        value = value or self.expression(e)
        is_number = value.type[-1].isdigit()
        return self.code.resize(value, int(passed_type(type_)[1:]), e.type.signed) if is_number else value

    def call_host(self, result: Type | None, name: str, arguments: Sequence[str]) -> LlvmValue:
        return self.code.call(result_type(result), f"@{name}", *arguments)

    def _arguments(self, expressions: Sequence[Expression], types: Sequence[Type], copies: bool = False) -> list[str]:
        values = self._in_turn(expressions, copies)
        return [
            parameter(t, self.for_host(e, t, value).text)
            for e, t, value in zip(expressions, types, values, strict=True)
        ]

    def _in_turn(self, expressions: Sequence[Expression], copies: bool = False) -> list[LlvmValue]:
        """A string is copied if a later call may change it: the host may use its buffer again."""
        values = []
        for index, e in enumerate(expressions):
            value = self.expression(e)
            if e.type == STRING and not isinstance(e, Literal):
                later = [part for other in expressions[index + 1 :] for part in d.subexpressions(other)]
                if copies or any(isinstance(part, d.HostCall) for part in later):
                    length = self.code.call("i32", "@esterel.text_length", value)
                    room = self.code.let(TEXT, f"alloca i8, {self.code.binary('add', length, constant(32, 1))}")
                    self.code.call("void", "@esterel.copy_text", room, value, length)
                    value = room
            values.append(value)
        return values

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
                self.storage.host_objects[e.function] = None
                result = self.call_host(e.type, e.function.name, self._arguments(e.operands, e.function.parameters))
                return self.admitted(e.type, result, e.place)
            case d.HostConstant():
                self.storage.host_objects[e.constant] = None
                if self.storage.calls_constants:
                    return self.admitted(e.type, self.call_host(e.type, e.constant.name, []), e.constant.place)
                variable = LlvmValue(f"{passed_type(e.type)}*", f"@{e.constant.name}")
                return self.admitted(e.type, self.code.load(variable), e.constant.place)
        assert_never(e)

    def _literal(self, e: Literal) -> LlvmValue:
        if isinstance(e.value, str):
            table = self.storage.module.table(f"[{len(encode(e.value)) + 1} x i8]", f'c"{escaped(e.value)}\\00"')
            return self.raw(STRING, table)
        if e.type.is_real:  # LLVM writes the bits of a double for either
            return LlvmValue(e.type.name, "0x" + struct.pack(">d", e.value).hex().upper())
        return constant(e.type.width, int(e.value))

    def _converted(self, value: LlvmValue, source: Type, target: Type) -> LlvmValue:
        return self.code.resize(value, target.width, source.signed) if target.is_whole else value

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
                found = as_table(e)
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
                    self.fail_unless(self._element(last, index), e.failure)
                return self._element(first, index)
            case Op.REQUIRE:
                self._require(e)
                return self.expression(last)
            case Op.FIT:
                text = self.expression(first)
                length = code.call("i32", "@esterel.text_length", text)
                self.fail_unless(code.binary("icmp ule", length, self._capacity), e.failure)
                return text
            case Op.FIELD | Op.WITH_FIELD:
                return self._field(e)
            case Op.FILL | Op.REINTERPRET:
                raise AssertionError("a filled array is only ever stored, and only the dataflow reinterprets")
        assert_never(op)

    def _field(self, e: Apply) -> LlvmValue:
        """A structure is the number that `ir/values.py` describes."""
        code, (whole, offset, index, *replacement) = self.code, e.operands
        field, size = whole.type.field_at(offset.type.low), whole.type.width
        width, number = field.type.storage_width, self.expression(whole)
        far = code.binary("mul", code.resize(self.expression(index), size), constant(size, width))
        far = code.binary("add", far, constant(size, field.offset))
        if not replacement:
            part = code.resize(code.binary("lshr", number, far), width)
            return code.cast("bitcast", part, field.type.name) if field.type.is_real else part
        part = self._as(field.type, replacement[0])
        part = code.resize(code.cast("bitcast", part, f"i{width}") if field.type.is_real else part, size)
        others = code.binary("xor", code.binary("shl", constant(size, (1 << width) - 1), far), constant(size, -1))
        return code.binary("or", code.binary("and", number, others), code.binary("shl", part, far))

    def _element(self, array: Expression, index: LlvmValue) -> LlvmValue:
        cell = cell_of(array)
        assert cell.type.element
        return self._read(cell.type.element, self.code.element(self.address(cell), index))

    def _require(self, e: Apply) -> None:
        flags = e.operands[0]
        if flags.type.element:
            with self.code.counting(flags.type.length) as index:
                self.fail_unless(self._element(flags, index), e.failure)
        else:
            self.fail_unless(self.expression(flags), e.failure)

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
        values = [self._literal(e) if type_.is_real else constant(int(stored[1:]), int(e.value)) for e in entries]
        table = self.storage.module.table(f"[{len(values)} x {stored}]", f"[{', '.join(map(str, values))}]")
        position = self.code.binary("sub", self._as(of_width(32, True), index), constant(32, index.type.low))
        return self._read(type_, self.code.element(table, position))

    def _comparison(self, op: Op, left: Expression, right: Expression) -> LlvmValue:
        code, predicate = self.code, _PREDICATES[op]
        if left.type == STRING:
            same = code.call("i1", "@esterel.same_text", *self._in_turn([left, right]))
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
        code = self.code
        if index:
            position = code.resize(self.expression(index), 32)
            self.write(value.type, self.expression(value), code.element(self.address(cell), position))
        elif not cell.type.element:
            self.write(value.type, self.expression(value), self.address(cell))
        elif isinstance(value, Apply) and value.op is Op.FILL:
            filling = self.expression(value.operands[0])
            with code.counting(cell.type.length) as position:
                self.write(value.operands[0].type, filling, code.element(self.address(cell), position))
        else:
            if isinstance(value, Apply):  # all of it must be defined
                self._require(value)
                value = value.operands[1]
            with code.counting(cell.type.length) as position:
                element, source = cell_of(value).type.element, self._element(value, position)
                assert element
                self.write(element, source, code.element(self.address(cell), position))

    def _invoke(self, invoke: Invoke) -> None:
        """A number is passed through a variable of C's type, and then brought back into its own."""
        code, procedure = self.code, invoke.procedure
        self.storage.host_objects[procedure] = None
        arguments = self._arguments(invoke.arguments, procedure.parameters, copies=STRING in procedure.references)
        lent = {}
        for cell in dict.fromkeys(invoke.references):
            value = self._read(cell.type, self.address(cell))
            lent[cell] = value if cell.type == STRING else code.variable(passed_type(cell.type))
            if cell.type != STRING:
                self.write(cell.type, value, lent[cell])
        self.call_host(
            None, procedure.name, procedure.as_declared([*(str(lent[cell]) for cell in invoke.references), *arguments])
        )
        for cell, address in lent.items():
            if cell.type != STRING:
                self.write(cell.type, self.admitted(cell.type, code.load(address), cell.place), self.address(cell))
