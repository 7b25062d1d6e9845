"""The product machine for other model checkers: in AIGER 1.9 bit by bit, and in BTOR2 with its words."""

from __future__ import annotations

from collections.abc import Sequence

from esterel.formal.blasting import Operand, Operation, SourceWord
from esterel.formal.product import Product
from esterel.formal.system import Problem, System
from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op
from esterel.logic.aig import FALSE, TRUE, Literal, encode_aiger

Bad = tuple[str, Literal]  # the name of a property, and the states that break it

# An operator that is not listed is written as its gates.
_BTOR_NAMES: dict[object, str] = {
    Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.NEG: "neg", Op.DIV: "sdiv", Op.MOD: "srem",
    Op.EQ: "eq", Op.LT: "slt", Op.SHIFT_LEFT: "sll", Op.SHIFT_RIGHT: "sra",
    Op.BIT_NOT: "not", Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor",
}  # fmt: skip


def format_aiger(product: Product, bads: Sequence[Bad], binary: bool) -> bytes:
    system = System(product.aig, Problem(dict(enumerate([literal for _, literal in bads])), product.permitted), {})
    constraints = [system.constraint] * (system.constraint != TRUE)
    header, body = encode_aiger(system.aig, [*system.goals.values(), *constraints], binary).split(b"\n", 1)
    *counts, _, gates = header.decode().split()  # the lines of the outputs serve as those of the two new sections
    names = product.environment.names
    symbols = [f"i{number} {names[origin]}" for number, origin in enumerate(system.origins) if origin in names]
    symbols += [f"b{number} {' '.join(name.split())}" for number, (name, _) in enumerate(bads)]
    first_line = " ".join([*counts, "0", gates, str(len(bads)), str(len(constraints))])
    return f"{first_line}\n".encode() + body + "".join([f"{symbol}\n" for symbol in symbols]).encode()


def format_btor2(product: Product, bads: Sequence[Bad]) -> str:
    writer = _Btor2(product)
    for name, literal in bads:
        writer.add("bad", writer.bit(literal), "_".join(name.replace(";", " ").split()))
    if product.permitted != TRUE:
        writer.add("constraint", writer.bit(product.permitted))
    writer.connect()
    return "".join([f"{number} {line}\n" for number, line in enumerate(writer.lines, 1)])


class _Btor2:
    """Each method gives the number of a line. An array is one long word."""

    def __init__(self, product: Product) -> None:
        self.lines: list[str] = []
        self._graph = product.environment.graph
        self._names = product.environment.names
        self._known: dict[object, int] = {}
        self._comparing: set[int] = set()
        self._unconnected: list[tuple[int, Sequence[Literal]]] = []
        sources = [one.bits for one in self._graph.meanings.values() if isinstance(one, SourceWord)]
        self._owners = {bit >> 1: (tuple(bits), position) for bits in sources for position, bit in enumerate(bits)}

    def add(self, *parts: object) -> int:
        self.lines.append(" ".join(map(str, parts)).rstrip())
        return len(self.lines)

    def _shared(self, *parts: object) -> int:
        return self._known.get(parts) or self._known.setdefault(parts, self.add(*parts))

    def _node(self, keyword: str, width: int, *operands: object) -> int:
        return self._shared(keyword, self._shared("sort", "bitvec", width), *operands)

    def _constant(self, value: int, width: int) -> int:
        return self._node("const", width, f"{value:0{width}b}")

    def bit(self, literal: Literal) -> int:
        node = literal >> 1
        if literal <= TRUE:
            return self._constant(literal, 1)
        if node not in self._known:
            own, comparison = self._graph.comparisons.get(node, (FALSE, None))
            if comparison and node not in self._comparing:
                self._comparing.add(node)  # the bits of an operand may include its own
                line = self._operation(comparison, 1) or self.bit(own)
            elif fanins := self._graph.aig.fanins[node]:
                own, line = FALSE, self._node("and", 1, *[self.bit(part) for part in fanins])
            else:
                bits, position = self._owners.get(node, ((2 * node,), 0))
                own, line = bits[position], self._source(bits)
                line = self._node("slice", 1, line, position, position) if len(bits) > 1 else line
            self._known[node] = self._node("not", 1, line) if own & 1 else line
        return self._node("not", 1, self._known[node]) if literal & 1 else self._known[node]

    def _source(self, bits: tuple[Literal, ...]) -> int:
        if (key := ("source", bits)) not in self._known:
            sort, name = self._shared("sort", "bitvec", len(bits)), self._names.get(bits[0], "")
            if bits[0] & ~1 not in self._graph.aig.nexts:
                self._known[key] = self.add("input", sort, name.removesuffix("[0]") if len(bits) > 1 else name)
            else:
                initial = self._constant(sum([(bit & 1) << n for n, bit in enumerate(bits)]), len(bits))
                self._known[key] = self.add("state", sort)
                self.add("init", sort, self._known[key], initial)
                self._unconnected.append((self._known[key], bits))
        return self._known[key]

    def connect(self) -> None:
        while self._unconnected:
            state, bits = self._unconnected.pop()
            following = self._word([self._graph.aig.nexts[bit & ~1] ^ bit & 1 for bit in bits])
            self.add("next", self._shared("sort", "bitvec", len(bits)), state, following)

    def _word(self, word: Sequence[Literal]) -> int:
        bits = tuple(word)
        if (key := ("word", bits)) not in self._known:
            meaning, line = self._graph.meanings.get(bits), 0
            if max(bits) <= TRUE:
                line = self._constant(sum([bit << n for n, bit in enumerate(bits)]), len(bits))
            elif isinstance(meaning, SourceWord) and tuple(meaning.bits) == bits:
                line = self._source(bits)
            elif isinstance(meaning, Operation) and len(bits) > 1:
                line = self._operation(meaning, len(bits))
            self._known[key] = line or self._joined([(self.bit(bit), 1) for bit in bits])
        return self._known[key]

    def _joined(self, pieces: list[tuple[int, int]]) -> int:
        """Lines and their widths, the lowest first."""
        (line, width), *higher = pieces
        for other, more in higher:
            line, width = self._node("concat", width + more, other, line), width + more
        return line

    def _resized(self, operand: Operand, width: int) -> int:
        line, own = self._word(operand.word), len(operand.word)
        if own < width:
            return self._node("sext" if operand.type.signed else "uext", width, line, width - own)
        return self._node("slice", width, line, width - 1, 0) if own > width else line

    def _operation(self, operation: Operation, width: int) -> int:
        """Zero if BTOR2 has no such operator. Arithmetic is signed, and wide enough to be exact."""
        op, type_, operands = operation
        if op is Op.WRAP:
            return self._resized(operands[0], width)
        if op is Op.CHOOSE:
            arms = [
                self._word(arm.converted(type_)) if type_.element else self._resized(arm, width) for arm in operands[1:]
            ]
            return self._node("ite", width, self.bit(operands[0].word[0]), *arms)
        if op in (Op.INDEX, Form.WRITE):
            return self._on_an_array(operation, width)
        if op not in _BTOR_NAMES:
            return 0
        wide = max([width, *[len(operand.word) for operand in operands]]) + 1
        lines = [self._resized(operand, wide) for operand in operands]
        if op in (Op.EQ, Op.LT):
            return self._node(_BTOR_NAMES[op], 1, *lines)
        result, zero = self._node(_BTOR_NAMES[op], wide, *lines), self._constant(0, wide)
        if op in (Op.DIV, Op.MOD):
            result = self._node("ite", wide, self._node("eq", 1, lines[1], zero), zero, result)
        return self._node("slice", width, result, width - 1, 0)

    def _on_an_array(self, operation: Operation, width: int) -> int:
        op, _, (array, *others) = operation
        cells, whole = array.elements(), self._word(array.word)
        size, index = len(cells[0]), others[0] if op is Op.INDEX else others[1]
        wide = max(len(index.word), len(cells).bit_length())
        result, pieces = 0, []
        for number in range(len(cells)):
            cell = self._node("slice", size, whole, (number + 1) * size - 1, number * size)
            hit = self._node("eq", 1, self._resized(index, wide), self._constant(number, wide))
            if op is Op.INDEX:
                result = self._node("ite", size, hit, cell, result) if result else cell
            else:
                written = self._node("and", 1, hit, self.bit(others[0].word[0]))
                pieces.append((self._node("ite", size, written, self._resized(others[2], size), cell), size))
        return self._joined(pieces) if pieces else result if size == width else 0
