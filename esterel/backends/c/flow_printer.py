"""Prints a lowered flow as labels and jumps. A split one becomes several functions, which a loop calls in turn."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import assert_never

from esterel.backends.c.host import unsigned_type, value_type
from esterel.backends.c.layout import braced, source_comment
from esterel.backends.c.unit import CUnit, ReactionCode
from esterel.ir.flow import words as w
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, sized

MAX_NAMED = 6  # signals in the comment on a block
SHORT_VALUES = 1 << 16  # that `unsigned` is sure to hold

_COMPARISONS = {Op.EQ: "==", Op.NE: "!=", Op.LT: "<"}
_SYMBOLS = {op: op.value for op in w.WORD_OPERATORS} | _COMPARISONS
_ON_MASKS = (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, Op.EQ, Op.NE)  # their constants read best in hexadecimal
_WIDENING = (Op.ADD, Op.SUB, Op.SHIFT_LEFT)  # C computes these in `int`, which may have 16 bits, unless told otherwise


def print_routine(routine: w.Routine, unit: CUnit) -> ReactionCode:
    return _RoutinePrinter(routine, unit).reaction()


def _register_type(highest: int) -> str:
    """The cheapest type in which C computes, and that holds this value."""
    return "unsigned" if highest < SHORT_VALUES else "esterel_word"


class _RoutinePrinter:
    def __init__(self, routine: w.Routine, unit: CUnit) -> None:
        self._routine = routine
        self._unit = unit
        self._frame = unit.frame
        self._blocks = routine.blocks
        self._names: dict[w.Var, str] = {}
        self._commands: dict[w.Command, str] = {}  # printed once, since that may declare temporaries
        self._labelled: set[int] = set()
        self._current = 0
        # The address of a block is its function times the stride, plus its position among that function's entries.
        self._entries: dict[int, dict[int, int]] = defaultdict(dict, {0: {0: 0}})
        self._stride = 1 << (max(Counter(block.function for block in self._blocks).values()) - 1).bit_length()

    def reaction(self) -> ReactionCode:
        routine, unit = self._routine, self._unit
        opening = []
        for number, word in enumerate(routine.inputs):
            taking = unit.input_word(number, routine.word)
            opening.append(f"{self._var(word)} = {taking};" if word else f"(void){taking};")
        definitions, body = self._code()
        for number, mask in enumerate(routine.outputs or [0]):
            body += unit.export_word(number, self._term(mask))
        used = [item for item in routine.stale if not isinstance(item, Cell) or item in self._frame.cells]
        opening += [f"{self._target(item)} = 0;" for item in used]
        first = self._command(routine.first) if routine.first else ""
        tasks = {site: (self._int(active), self._int(returned)) for site, (active, returned) in routine.tasks.items()}
        return ReactionCode(
            definitions, opening, first, body, f"!{self._operand(routine.ended)}" if routine.ended else "1", tasks
        )

    def _code(self) -> tuple[list[str], list[str]]:
        """The definitions that the reaction needs, and its body."""
        unit, names = self._unit, self._unit.names
        texts = [self._block(number) for number in range(len(self._blocks))]
        at = names.private("at")
        bodies: dict[int, list[str]] = defaultdict(list)
        comment = ""  # the last one since the last label
        for number, (block, text) in enumerate(zip(self._blocks, texts, strict=True)):
            lines = bodies[block.function]
            if number in self._labelled:
                lines.append(f"{self._label(number)}:;")
                comment = ""
            if text and comment != (comment := source_comment(block.place)):
                lines.append(comment)
            lines.append(text)
        if len(bodies) == 1:
            return [], bodies[0]
        bodies[len(bodies) - 1].append("return -1;")
        parts = {}
        for function, lines in bodies.items():
            cases = [f"case {entry}: goto {self._label(number)};" for number, entry in self._entries[function].items()]
            name = names.private("part")
            parts[name] = unit.part_function("long", name, [f"switch ({at}) {{", *cases, "}", *lines], f"int {at}")
        pointer, comma = names.private("part_pointer"), ", " * bool(unit.parameters)
        table, definition = self._frame.function_table(pointer, list(parts))
        part = self._frame.entry(table, f"(unsigned long){at} / {self._stride}")
        call = f"{part}({unit.arguments}{comma}(int)((unsigned long){at} % {self._stride}))"
        definitions = [*parts.values(), f"typedef long (*{pointer})({unit.parameters}{comma}int);", definition]
        return definitions, [f"for (long {at} = 0; {at} >= 0;) {at} = {call};"]

    def _block(self, number: int) -> str:
        block, self._current = self._blocks[number], number
        if not number and self._blocks[-1].function:
            self._labelled.add(number)
        text = "\n".join(map(self._command, block.commands))
        if any(isinstance(command, w.SetWord) and command.defines for command in block.commands):
            text = braced("", [text])
        jump = "" if block.jump is None else self._jump(block.jump, may_fall=True)
        first, newline, rest = "\n".join(filter(None, [text, jump])).partition("\n")
        names = f" /* {' '.join([var.name for var in block.bits[:MAX_NAMED]])} */" if block.bits else ""
        return first + names + newline + rest

    # Jumps

    def _label(self, number: int) -> str:
        return f"{self._unit.names.prefix}{number}"

    def _address(self, number: int) -> int:
        function = self._blocks[number].function
        entries = self._entries[function]
        self._labelled.add(number)
        return function * self._stride + entries.setdefault(number, len(entries))

    def _jump(self, jump: w.Jump, may_fall: bool = False) -> str:
        """With `may_fall`, the next block follows this text."""
        match jump:
            case int() if self._blocks[jump].function != self._blocks[self._current].function:
                return f"return {self._address(jump)};"
            case int() if may_fall and jump == self._current + 1:
                return ""
            case int():
                self._labelled.add(jump)
                return f"goto {self._label(jump)};"
            case w.JumpIf():
                condition = self._condition(jump.condition)
                if jump.usually is not None:
                    condition = f"ESTEREL_EXPECT({condition}, {int(jump.usually)})"
                yes, no = self._jump(jump.yes), self._jump(jump.no, may_fall)
                return f"{braced(f'if ({condition})', [yes])}\n{no}".rstrip()
            case w.JumpTable():
                return self._jump_table(jump)
        assert_never(jump)

    def _condition(self, term: w.WordTerm) -> str:
        match term:
            case w.Combine(Op.EQ | Op.NE as op, (w.Datum(test), 0)) if test.type == BOOLEAN:
                return self._unit.data.condition(test, holds=op is Op.NE)
        return self._term(term)

    def _jump_table(self, jump: w.JumpTable) -> str:
        if jump.default is None:
            addresses = tuple([self._address(target) for values, target in jump.runs for _ in values])
            return f"return (long){self._load(addresses, f'{self._var(jump.var)} - {jump.runs[0][0].start}')};"
        cases = [
            "".join([f"case {value}: " for value in values]) + self._jump(target)
            for values, target in jump.runs
            if target != jump.default
        ]
        lines = [f"switch ({self._var(jump.var)}) {{", *cases, f"default: {self._jump(jump.default)}"]
        return "\n".join([*lines, "}"])

    # Commands and terms

    def _command(self, command: w.Command) -> str:
        if command not in self._commands:
            if isinstance(command, w.SetWord):
                self._commands[command] = self._assignment(command.target, command.value, command.defines)
            elif isinstance(command, w.Delivery):
                self._commands[command] = self._unit.deliver(command.signal, command.value)
            else:
                self._commands[command] = self._unit.data.effects([command])
        return self._commands[command]

    def _assignment(self, target: w.Var | Cell, value: w.WordTerm, defines: bool) -> str:
        if isinstance(target, Cell):
            return f"{self._frame.cell(target)} = ({value_type(target.type)}){self._operand(value)};"
        if defines:
            name = self._names[target] = self._names.get(target) or self._unit.names.private(target.name)
            return f"const {self._local_type(w.highest(value))} {name} = {self._term(value)};"
        match value:
            case w.Combine(op, (first, second)) if first is target and op not in _COMPARISONS:
                return f"{self._var(target)} {_SYMBOLS[op]}= {self._operand(second, op)};"
        return f"{self._var(target)} = {self._term(value)};"

    def _target(self, target: w.Var | Cell) -> str:
        return self._frame.cell(target) if isinstance(target, Cell) else self._var(target)

    def _var(self, var: w.Var) -> str:
        """What lies in the state is as narrow as it can be. A local variable is quicker as a whole register."""
        if var not in self._names:
            if var.kept or self._routine.split:
                self._names[var] = self._frame.kept(unsigned_type(var.width), var.name)
            else:
                self._names[var] = self._frame.temporary(self._local_type(var.size - 1), var.name)
        return self._names[var]

    def _local_type(self, highest: int) -> str:
        return "unsigned char" if self._routine.word == 8 and highest < 1 << 8 else _register_type(highest)

    def _load(self, table: w.ConstantTable, index: str) -> str:
        name = self._frame.table(value_type(sized(min(table), max(table))), map(str, table))
        return self._frame.entry(name, index)

    def _int(self, term: w.WordTerm) -> str:
        return f"(int){self._operand(term)}"

    def _operand(self, term: w.WordTerm, op: Op | None = None) -> str:
        if isinstance(term, int) and term and op in _ON_MASKS:
            return f"{term:#x}u"
        return f"({self._term(term)})" if isinstance(term, w.Combine) else self._term(term)

    def _term(self, term: w.WordTerm) -> str:
        match term:
            case int():
                return str(term)
            case w.Var():
                return self._var(term)
            case w.Combine(op, operands):
                cast = f"({_register_type(w.highest(term))})" * (op in _WIDENING)
                return cast + f" {_SYMBOLS[op]} ".join([self._operand(operand, op) for operand in operands])
            case w.Datum(expression):
                cast = f"({_register_type(w.highest(term))})" * (expression.type != BOOLEAN)
                return cast + self._unit.data.expression(expression)
            case Cell():
                self._frame.read.add(term)
                return f"({_register_type(w.highest(term))}){self._frame.cell(term)}"
            case w.Load():
                return self._load(term.table, self._term(term.index))
            case w.Packing():
                raise AssertionError("a routine has no packed variables")
        assert_never(term)
