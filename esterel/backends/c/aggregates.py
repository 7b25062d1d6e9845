"""Enumerations, structures and vectors wider than 64 bits, in C: their types, and the functions that work on them.

type Phase = enum { Idle, Busy }        typedef unsigned char Phase;  enum { Phase_Idle = 0, Phase_Busy = 1 };
type Point = struct { ok : bool }       typedef struct { unsigned char ok; } Point;
bool[100]                               typedef struct { unsigned long long word[2]; } esterel_bits128;
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from esterel.backends.c.frame import Frame
from esterel.backends.c.host import (
    enumerator_name,
    field_type,
    is_narrower_than_c,
    literal,
    value_type,
    whole_literal,
    words_of,
)
from esterel.backends.c.layout import function
from esterel.files import runtime_text
from esterel.ir.kernel.data import Apply, Literal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, StructField, Type, bits
from esterel.ir.values import field_values, first_value

_WORDWISE = {Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor"}
_SHIFTS = {Op.SHIFT_LEFT: "left", Op.SHIFT_RIGHT: "right"}
_ON_WORDS = (*_WORDWISE, *_SHIFTS, Op.BIT_NOT, Op.WRAP, Op.EQ, Op.NE)  # all that a wide vector can take part in
_WORD = (1 << MAX_WIDTH) - 1


def field_of(e: Apply) -> StructField:
    """That which a FIELD reads or a WITH_FIELD writes."""
    return e.operands[0].type.field_at(e.operands[1].type.low)


def is_on_words(e: Apply) -> bool:
    """Is this an operation on a wide vector?"""
    return e.op in _ON_WORDS and any(each.type.is_aggregate and not each.type.fields for each in (e, *e.operands))


def needs_admission(type_: Type) -> bool:
    """Can its C type hold something that is no value of it?"""
    if type_.fields:
        return any(field.type == BOOLEAN or needs_admission(field.type) for field in type_.fields)
    if type_.is_aggregate:
        return type_.width % MAX_WIDTH > 0
    return bool(type_.enumerators) or is_narrower_than_c(type_)


class AggregatePrinter:
    """Each method gives an expression, and has the frame define the function that it calls."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def _helper(self, hints: tuple[str, ...], key: object, define: Callable[[str], str]) -> str:
        helpers = self._frame.helpers
        if (hints, key) not in helpers:
            name = self._frame.names.private(*hints)
            helpers[hints, key] = name, define(name)  # after those that it calls
        return helpers[hints, key][0]

    def member(self, field: StructField, index: str = "") -> str:
        """An array of several dimensions is stored in one."""
        return f".{self._frame.names.field(field.name)}" + f"[+{index}]" * bool(field.dimensions)

    def _for_each(self, field: StructField, statement: Callable[[str], str]) -> str:
        i = self._frame.names.prefix + "i"
        text = statement(self.member(field, i))
        return f"for (long {i} = 0; {i} < {field.length}; {i}++) {{ {text} }}" if field.dimensions else text

    def literal(self, type_: Type, value: int) -> str:
        c_type, v = value_type(type_), self._frame.names.prefix + "v"
        body = [f"{c_type} {v} = {initialiser(type_, value)};", f"return {v};"]
        return (
            self._helper(("literal",), (type_, value), lambda name: function(f"static {c_type} {name}(void)", body))
            + "()"
        )

    def with_field(self, type_: Type, field: StructField, whole: str, index: str, value: str) -> str:
        c_type, (a, i, v) = value_type(type_), [self._frame.names.prefix + name for name in "aiv"]
        parameters = [f"{c_type} {a}", *[f"long {i}"] * bool(field.dimensions), f"{field_type(field.type)} {v}"]
        body = [f"{a}{self.member(field, i)} = {v};", f"return {a};"]
        name = self._helper(
            (c_type, "with", field.name),
            type_,
            lambda name: function(f"static {c_type} {name}({', '.join(parameters)})", body),
        )
        return f"{name}({', '.join([whole, *[index] * bool(field.dimensions), value])})"

    def equal(self, type_: Type, left: str, right: str) -> str:
        """The bytes between fields hold anything, so it goes field by field."""
        if not type_.is_aggregate:
            return f"({left} == {right})"
        if not type_.fields:
            return self._on_words(type_, "equal", left, right)
        c_type, (a, b) = value_type(type_), [self._frame.names.prefix + name for name in "ab"]

        def differs(field: StructField) -> str:
            return self._for_each(field, lambda at: f"if (!{self.equal(field.type, a + at, b + at)}) return 0;")

        def define(name: str) -> str:
            return function(
                f"static int {name}({c_type} {a}, {c_type} {b})", [*map(differs, type_.fields), "return 1;"]
            )

        return f"{self._helper((c_type, 'equal'), type_, define)}({left}, {right})"

    def admitted(self, type_: Type, given: str, reporting: str) -> str:
        """What the host gave if it is a value of the type. Otherwise that is an error, and this gives some value."""
        c_type, (v, error, code) = value_type(type_), [self._frame.names.prefix + name for name in ("v", "at", "code")]

        def define(name: str) -> str:
            checks = self._admission(type_, v, f"{error}, {code}")
            signature = f"static {c_type} {name}({c_type} {v}, int *{error}, int {code})"
            return function(signature, [f"(void){error}; (void){code};", *checks, f"return {v};"])

        return f"{self._helper((c_type, 'admit'), type_, define)}({given}, {reporting})"

    def _admission(self, type_: Type, place: str, reporting: str) -> Iterator[str]:
        def check(part: Type, at: str) -> str:
            if part == BOOLEAN:
                return f"{at} = {at} != 0;"
            return f"{at} = {self.admitted(part, at, reporting)};"

        for field in type_.fields:
            if field.type == BOOLEAN or needs_admission(field.type):
                yield self._for_each(field, lambda at, part=field.type: check(part, place + at))  # type: ignore[misc]
        if type_.fields:
            return
        harmless = literal(Literal(type_, first_value(type_))) if type_.enumerators else "0"
        if type_.is_aggregate:
            place = f"{place}.word[{words_of(type_) - 1}]"
            wrong = f"{place} >> {type_.width % MAX_WIDTH}"
        elif type_.enumerators:
            wrong = " && ".join(f"{place} != {enumerator_name(type_, name)}" for name, _ in type_.enumerators)
        else:
            wrong = " || ".join(
                [*[f"{place} < {whole_literal(type_.low)}"] * type_.signed, f"{place} > {whole_literal(type_.high)}"]
            )
        error, code = reporting.split(", ")
        yield f"if ({wrong}) {{\nif (!*{error}) *{error} = {code};\n{place} = {harmless};\n}}"

    # Wide vectors

    def _on_words(self, type_: Type, operation: str, *arguments: str) -> str:
        """A call of a function of runtime/c/wide.c."""
        c_type = value_type(type_)

        def define(name: str) -> str:
            text = (
                runtime_text("c/wide.c").partition(f"/* --- {operation} */\n")[2].partition("\n\n")[0].rstrip() + "\n"
            )
            text = text.replace("@NAME", name).replace("@TYPE", c_type).replace("@WORDS", str(words_of(type_)))
            return text.replace("@", self._frame.names.prefix)

        return (
            f"{self._helper((f'bits{MAX_WIDTH * words_of(type_)}', operation), None, define)}({', '.join(arguments)})"
        )

    def _widened(self, source: Type, text: str, type_: Type) -> str:
        """To the words of a wide type that has at least as many."""
        if source.is_aggregate and words_of(source) == words_of(type_):
            return text
        if source.is_aggregate:
            return self._resized(source, text, type_)
        if source.signed:
            return self._on_words(type_, "of_signed", text)
        return self._on_words(type_, "of_unsigned", text)

    def _resized(self, source: Type, text: str, type_: Type) -> str:
        c_type, (a, v) = value_type(type_), [self._frame.names.prefix + name for name in "av"]
        words = ", ".join(f"{a}.word[{n}]" for n in range(min(words_of(source), words_of(type_))))
        signature, body = f"({value_type(source)} {a})", [f"{c_type} {v} = {{{{{words}}}}};", f"return {v};"]
        key = words_of(source), words_of(type_)
        return (
            self._helper(("resize",), key, lambda name: function(f"static {c_type} {name}{signature}", body))
            + f"({text})"
        )

    def bitwise(self, op: Op, type_: Type, operands: list[tuple[Type, str]]) -> str:
        """Where the result or an operand is a wide vector. A result that is not comes as its lowest word."""
        distance = [operands.pop()[1]] if op in _SHIFTS else []
        common = bits(max(each.width for each in (type_, *(source for source, _ in operands))))
        given = [self._widened(source, text, common) for source, text in operands]
        if op in (Op.EQ, Op.NE):
            return f"({'!' * (op is Op.NE)}{self._on_words(common, 'equal', *given)})"
        if op is Op.WRAP:
            result = given[0]
        else:
            result = self._on_words(common, "not" if op is Op.BIT_NOT else (_WORDWISE | _SHIFTS)[op], *given, *distance)
        if not type_.is_aggregate:
            return f"{result}.word[0]"
        result = self._widened(common, result, type_)
        if spare := -type_.width % MAX_WIDTH:
            return self._on_words(type_, "cut", result, str(spare))
        return result


def initialiser(type_: Type, value: int) -> str:
    if not type_.fields:
        return "{{" + ", ".join(f"{value >> MAX_WIDTH * n & _WORD:#x}u" for n in range(words_of(type_))) + "}}"
    parts = []
    for field in type_.fields:
        texts = [
            initialiser(field.type, int(each)) if field.type.is_aggregate else literal(Literal(field.type, each))
            for each in field_values(field, value)
        ]
        parts.append("{" + ", ".join(texts) + "}" if field.dimensions else texts[0])
    return "{" + ", ".join(parts) + "}"
