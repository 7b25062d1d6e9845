"""Prints a lowered flow as labels and jumps. A split one becomes several functions, which a loop calls in turn."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from typing import assert_never

from esterel.backends.c.frame import CVariable
from esterel.backends.c.host import unsigned_type, value_type
from esterel.backends.c.layout import braced, function, source_comment
from esterel.backends.c.unit import CUnit, ListCode, ReactionCode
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
        self._names: dict[w.Var | w.WordArray | w.Subroutine, str] = {}
        self._local_names: dict[w.Var, str] = {}  # one that several subroutines have gets the same name in each
        self._temporaries: set[w.Var] = set()
        self._definitions: list[str] = []
        self._pointer = ""  # the type of a pointer to a subroutine
        self._parameter_type = _register_type(max([each.parameter.size - 1 for each in routine.subroutines], default=0))
        self._begin(routine.blocks, routine.split)
        # The address of a block is its function times the stride, plus its position among that function's entries.
        self._entries: dict[int, dict[int, int]] = defaultdict(dict, {0: {0: 0}})
        self._stride = 1 << (max(Counter(block.function for block in self._blocks).values()) - 1).bit_length()

    def _begin(self, blocks: list[w.BasicBlock], split: bool) -> None:
        """Makes ready for the blocks of the reaction, or of one subroutine."""
        self._blocks = blocks
        self._split = split
        self._locals: dict[w.Var, str] = {}
        self._commands: dict[w.Command, str] = {}  # printed once, since that may declare temporaries
        self._labelled: set[int] = set()
        self._current = 0

    def reaction(self) -> ReactionCode:
        routine, unit = self._routine, self._unit
        if routine.subroutines:
            self._frame.split = True
            self._frame.cells |= {cell: self._element(home) for cell, home in routine.homes.items()}
            for subroutine, blocks in routine.subroutines.items():
                self._subroutine(subroutine, blocks)
            self._begin(routine.blocks, routine.split)
        opening = []
        for number, word in enumerate(routine.inputs):
            taking = unit.input_word(number, routine.word)
            opening.append(f"{self._var(word)} = {taking};" if word else f"(void){taking};")
        body = self._code()
        masks = [self._term(mask) for mask in routine.outputs or [0]]
        exports = [line for number, mask in enumerate(masks) for line in unit.export_word(number, mask)]
        body += unit.unless_listed(exports) if routine.emitted else exports
        tasks = {site: list(map(self._int, terms)) for site, terms in routine.tasks.items()}
        used = [item for item in routine.stale if not isinstance(item, Cell) or item in self._frame.cells]
        opening += [f"{self._target(item)} = 0;" for item in used]
        first = self._command(routine.first) if routine.first else ""
        lists = self._list(routine.changed_tasks), self._list(routine.emitted)
        alive = f"!{self._operand(routine.ended)}" if routine.ended else "1"
        self._share_arrays(routine.homes)
        return ReactionCode(self._definitions, [*self._declarations(), *opening], first, body, alive, tasks, *lists)

    def _list(self, numbers: w.NumberList | None) -> ListCode | None:
        return ListCode(self._array(numbers.array), self._var(numbers.count)) if numbers else None

    def _subroutine(self, subroutine: w.Subroutine, blocks: list[w.BasicBlock]) -> None:
        unit, frame = self._unit, self._frame
        self._begin(blocks, split=False)
        name = self._names[subroutine] = unit.names.private(subroutine.name)
        parameter = self._var(subroutine.parameter)
        outside = {cell: frame.cells[cell] for cell in subroutine.cells if cell in frame.cells}
        frame.cells |= {cell: self._term(home) for cell, home in subroutine.cells.items()}
        for failure, failures in subroutine.failures.items():
            codes = [frame.code(each) for each in failures]
            frame.stand_ins[failure] = f"(int){self._load(tuple(codes), parameter)}"
        body = self._code()
        for cell in subroutine.cells:
            del frame.cells[cell]
        frame.cells |= outside
        frame.stand_ins.clear()
        self._share_arrays(subroutine.cells)
        del self._locals[subroutine.parameter]
        unused = [f"(void){each};" for each in (*unit.arguments.split(", "), parameter) if each]
        parameters = ", ".join(filter(None, [unit.parameters, f"{self._parameter_type} {parameter}"]))
        self._definitions.append(function(f"static void {name}({parameters})", [*self._declarations(), *unused, *body]))

    def _declarations(self) -> list[str]:
        variables = [CVariable(self._local_type(var, var.size - 1), name) for var, name in self._locals.items()]
        return self._frame.declared(variables)

    def _share_arrays(self, homes: Mapping[Cell, w.WordTerm]) -> None:
        """An array has the type that the host expects, if that gets the address of one of its cells."""
        for cell, home in homes.items():
            if cell in self._frame.shared and isinstance(home, w.ArrayElement) and isinstance(home.array, Cell):
                self._frame.shared.add(home.array)

    def _code(self) -> list[str]:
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
            return bodies[0]
        bodies[len(bodies) - 1].append("return -1;")
        parts = {}
        for part_number, lines in bodies.items():
            cases = [
                f"case {entry}: goto {self._label(number)};" for number, entry in self._entries[part_number].items()
            ]
            name = names.private("part")
            parts[name] = unit.part_function("long", name, [f"switch ({at}) {{", *cases, "}", *lines], f"int {at}")
        pointer, comma = names.private("part_pointer"), ", " * bool(unit.parameters)
        table, definition = self._frame.function_table(pointer, list(parts))
        part = self._frame.entry(table, f"(unsigned long){at} / {self._stride}")
        call = f"{part}({unit.arguments}{comma}(int)((unsigned long){at} % {self._stride}))"
        self._definitions += [*parts.values(), f"typedef long (*{pointer})({unit.parameters}{comma}int);", definition]
        return [f"for (long {at} = 0; {at} >= 0;) {at} = {call};"]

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
            elif isinstance(command, w.SubroutineCall):
                self._commands[command] = self._call(self._callee(command), self._term(command.argument))
            elif isinstance(command, w.TakeInputs):
                self._commands[command] = self._unit.for_each_input(partial(self._call, self._names[command.receiver]))
            elif isinstance(command, w.Delivery):
                self._commands[command] = self._unit.deliver(command.signal, command.value)
            else:
                self._commands[command] = self._unit.data.effects([command])
        return self._commands[command]

    def _call(self, callee: str, argument: str) -> str:
        return f"{callee}({', '.join(filter(None, [self._unit.arguments, argument]))});"

    def _callee(self, call: w.SubroutineCall) -> str:
        names, unit = [self._names[choice] for choice in call.choices], self._unit
        if len(names) == 1:
            return names[0]
        if not self._pointer:
            self._pointer = unit.names.private("body_pointer")
            parameters = ", ".join(filter(None, [unit.parameters, self._parameter_type]))
            self._definitions.append(f"typedef void (*{self._pointer})({parameters});")
        table, definition = self._frame.function_table(self._pointer, names)
        self._definitions.append(definition)
        return self._frame.entry(table, self._term(call.which))

    def _assignment(self, target: w.Var | Cell | w.ArrayElement, value: w.WordTerm, defines: bool) -> str:
        if isinstance(target, Cell):
            return f"{self._frame.cell(target)} = ({value_type(target.type)}){self._operand(value)};"
        if defines and isinstance(target, w.Var):
            name = self._names[target] = self._names.get(target) or self._unit.names.private(target.name)
            self._temporaries.add(target)
            return f"const {self._local_type(target, w.highest(value))} {name} = {self._term(value)};"
        match value:
            case w.Combine(op, (first, second)) if first is target and op not in _COMPARISONS:
                return f"{self._term(target)} {_SYMBOLS[op]}= {self._operand(second, op)};"
        return f"{self._term(target)} = {self._term(value)};"

    def _target(self, target: w.Var | Cell) -> str:
        return self._frame.cell(target) if isinstance(target, Cell) else self._var(target)

    def _var(self, var: w.Var) -> str:
        """What lies in the state is as narrow as it can be. A local variable is quicker as a whole register."""
        if var in self._temporaries:
            return self._names[var]
        if var.kept or self._split:
            if var not in self._names:
                self._names[var] = self._frame.kept(unsigned_type(var.width), var.name)
            return self._names[var]
        if var not in self._locals:
            self._locals[var] = self._local_names.get(var) or self._unit.names.private(var.name)
            self._local_names[var] = self._locals[var]
        return self._locals[var]

    def _local_type(self, var: w.Var, highest: int) -> str:
        is_byte = var.size == w.BYTE_VALUES or self._routine.word == 8 and highest < w.BYTE_VALUES
        return "unsigned char" if is_byte else _register_type(highest)

    def _array(self, array: w.WordArray | Cell) -> str:
        if isinstance(array, Cell):
            return self._frame.cell(array)
        if array not in self._names:
            type_ = unsigned_type((array.size - 1).bit_length())
            self._names[array] = self._frame.kept(type_, array.name, f"[{array.length}]", array.length)
        return self._names[array]

    def _element(self, element: w.ArrayElement) -> str:
        return f"{self._array(element.array)}[{self._term(element.index)}]"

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
            case w.ArrayElement():
                return self._element(term)
            case w.LowestBit():
                return self._frame.call("lowest_bit", self._term(term.word))
            case w.FlagBits():
                return self._frame.call("flag_bits", f"&{self._element(w.ArrayElement(term.array, term.start))}")
            case w.Packing():
                raise AssertionError("a routine has no packed variables")
        assert_never(term)
