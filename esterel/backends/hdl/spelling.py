"""What the languages have in common: one table of their operators, and the arrangement of lines."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, assert_never

from esterel.ir.operators import Op

INDENT = "  "
LINE_WIDTH = 100
# The attributes by which the tools of AMD and Intel know the registers of a synchroniser.
SYNCHRONISER = {"ASYNC_REG": '"TRUE"', "altera_attribute": '"-name SYNCHRONIZER_IDENTIFICATION FORCED"'}


class HdlSpelling(NamedTuple):
    """Templates of the operands {0} and {1}, which have one width, and of the result's {width}, which is the same.

    A comparison gives one bit in Verilog and a `boolean` in VHDL, where the distance of a shift is an `integer`.
    """

    verilog: str
    vhdl: str
    circt: tuple[str, int | None]  # the operation, and perhaps a constant that it takes as its first operand
    vhdl_is_call: bool = False  # it needs no brackets as an operand
    vhdl_takes_integer: bool = False  # as its last operand, so that a literal there can be a plain number


def spelling_of(op: Op, signed: bool) -> HdlSpelling:
    sign = "s" if signed else "u"  # of the operands, which CIRCT's types do not have
    match op:
        case Op.NOT | Op.BIT_NOT:
            return HdlSpelling("~{0}", "not {0}", ("comb.xor", -1))
        case Op.AND | Op.BIT_AND:
            return HdlSpelling("{0} & {1}", "{0} and {1}", ("comb.and", None))
        case Op.OR | Op.BIT_OR:
            return HdlSpelling("{0} | {1}", "{0} or {1}", ("comb.or", None))
        case Op.BIT_XOR:
            return HdlSpelling("{0} ^ {1}", "{0} xor {1}", ("comb.xor", None))
        case Op.EQ:
            return HdlSpelling("{0} == {1}", "{0} = {1}", ("comb.icmp eq", None), vhdl_takes_integer=True)
        case Op.NE:
            return HdlSpelling("{0} != {1}", "{0} /= {1}", ("comb.icmp ne", None), vhdl_takes_integer=True)
        case Op.LT | Op.LE | Op.GT | Op.GE | Op.ADD | Op.SUB:
            infix, name = f"{{0}} {op.value} {{1}}", op.name.lower()
            circt = f"comb.{name}" if op in (Op.ADD, Op.SUB) else f"comb.icmp {sign}{name}"
            return HdlSpelling(infix, infix, (circt, None), vhdl_takes_integer=True)
        case Op.NEG:
            return HdlSpelling("-{0}", "0 - {0}", ("comb.sub", 0))
        case Op.MUL:  # resizing a signed product would keep its sign, not its low bits
            low_bits = "signed(resize(unsigned({0} * {1}), {width}))" if signed else "resize({0} * {1}, {width})"
            return HdlSpelling("{0} * {1}", low_bits, ("comb.mul", None), vhdl_is_call=True)
        case Op.DIV:
            return HdlSpelling("{0} / {1}", "{0} / {1}", (f"comb.div{sign}", None))
        case Op.MOD:
            return HdlSpelling("{0} % {1}", "{0} rem {1}", (f"comb.mod{sign}", None))
        case Op.SHIFT_LEFT:
            return HdlSpelling("{0} << {1}", "shift_left({0}, {1})", ("comb.shl", None), vhdl_is_call=True)
        case Op.SHIFT_RIGHT:
            verilog = "{0} >>> {1}" if signed else "{0} >> {1}"
            return HdlSpelling(verilog, "shift_right({0}, {1})", (f"comb.shr{sign}", None), vhdl_is_call=True)
        case Op.CHOOSE | Op.WRAP | Op.INDEX | Op.FILL | Op.SATURATE | Op.NARROW | Op.REQUIRE | Op.FIT:
            raise AssertionError(f"{op} is no operation of the register-transfer model")
        case Op.FIELD | Op.WITH_FIELD | Op.REINTERPRET:
            raise AssertionError("a structure is a vector in the dataflow")
        case _:
            assert_never(op)


def filled(template: str, operands: list[str], width: int) -> str:
    """A gate of more than two operands repeats its operator."""
    while len(operands) > 2:
        operands = [template.format(*operands[:2]), *operands[2:]]
    return template.format(*operands, width=width)


# Lines


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else line for line in lines]


def statement(text: str, marker: str, comment: str) -> list[str]:
    """Breaks a long line at its spaces, and any line at its newlines. The comment follows the first."""
    lines = []
    for number, line in enumerate(text.split("\n")):
        margin = 2 * INDENT * bool(number)
        while len(line) > LINE_WIDTH and (cut := line.rfind(" ", 0, LINE_WIDTH)) > 0:
            lines.append(margin + line[:cut])
            line, margin = line[cut + 1 :], 2 * INDENT
        lines.append(margin + line)
    if comment:
        lines[0] += f"  {marker} {comment}"
    return lines


def listed(items: list[tuple[str, str]], separator: str, marker: str) -> list[str]:
    """One item a line, each with its comment."""
    last = len(items) - 1
    texts = [(text + separator * (number < last), comment) for number, (text, comment) in enumerate(items)]
    return [line for text, comment in texts for line in statement(text, marker, comment)]


def paragraphs(blocks: Iterable[list[str]]) -> list[str]:
    """The blocks that are not empty, a blank line apart."""
    return [line for block in blocks if block for line in ("", *block)][1:]
