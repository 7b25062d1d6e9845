"""Prints a lowered flow as `@esterel.react`. A split one becomes several functions, which a loop calls in turn."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, assert_never

from esterel.backends.c.unit import is_zero
from esterel.backends.llvm.data import LlvmData
from esterel.backends.llvm.module import STATE, LlvmFunction, LlvmValue, constant
from esterel.backends.llvm.storage import LlvmStorage
from esterel.ir.flow import words as w
from esterel.ir.grc.actions import Cell, Lifetime, Store
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Signal
from esterel.ir.operators import Op
from esterel.ir.types import of_width, sized
from esterel.source import Place

_INSTRUCTIONS = {
    Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor", Op.ADD: "add", Op.SUB: "sub",
    Op.SHIFT_LEFT: "shl", Op.SHIFT_RIGHT: "lshr", Op.EQ: "icmp eq", Op.NE: "icmp ne", Op.LT: "icmp ult",
}  # fmt: skip
_END = -1  # in place of the number of a block


class ListFields(NamedTuple):
    """A NumberList in the state."""

    array: tuple[str, int]
    length: tuple[str, int]

    @contextmanager
    def each(self, code: LlvmFunction) -> Iterator[LlvmValue]:
        with code.up_to(code.resize(code.load(code.member(self.length)), w.WORD)) as index:
            yield code.resize(code.load(code.element(code.member(self.array), index)), w.WORD)


class LlvmInterface(ABC):
    """What the reaction asks of the code around it. Each method prints into the function of `data`."""

    parameters = [LlvmValue(f"{STATE}*", "%state")]  # of every function that holds part of the reaction

    def __init__(self, storage: LlvmStorage, inputs: list[Signal]) -> None:
        self.storage, self.module, self.program, self.inputs = storage, storage.module, storage.program, inputs
        self.input_words = max(1, -(-len(inputs) // w.WORD))

    def function(self, heading: str, name: str, *parameters: object, traits: str = "") -> tuple[LlvmFunction, LlvmData]:
        code = self.module.function(heading, name, list(map(str, parameters)), self.program.place, traits)
        return code, LlvmData(self.storage, code, self.port)

    @abstractmethod
    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        """The value of a sensor, or of an input that is present, as it is passed."""

    @abstractmethod
    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        """Takes these inputs. The reaction does so once in an instant."""

    @contextmanager
    def each_input_word(self, data: LlvmData) -> Iterator[LlvmValue]:
        """A loop over the numbers of the words in which an input may be present."""
        with data.code.counting(self.input_words) as number:
            yield number

    def take_inputs(self, data: LlvmData, receive: Callable[[LlvmValue], object]) -> None:
        """`receive` prints what is done with the number of each that is present."""
        code = data.code
        with self.each_input_word(data) as word:
            present, first = self.input_word(data, word), code.binary("mul", word, _word(w.WORD))
            with code.each_bit(present, first) as number:
                receive(number)

    def wants_masks(self, data: LlvmData) -> LlvmValue:
        """Of the outputs, although the reaction has their list."""
        return constant(1, 1)

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:  # noqa: B027
        """Hands over one word of the mask of outputs."""

    @abstractmethod
    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None: ...

    @abstractmethod
    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        """The address of the word that holds the bit fields of `__ExecStatus`."""


def print_reaction(routine: w.Routine, interface: LlvmInterface) -> ListFields | None:
    """The function takes the interface's `parameters`, and gives whether the program is alive.

    A wide one leaves a list of the present outputs.
    """
    printer = _ReactionPrinter(routine, interface)
    printer.print()
    return printer.list_fields(routine.emitted) if routine.emitted else None


def _word(number: int) -> LlvmValue:
    return constant(w.WORD, number)


class _ReactionPrinter:
    def __init__(self, routine: w.Routine, interface: LlvmInterface) -> None:
        self._routine, self._storage, self._interface = routine, interface.storage, interface
        self._fields: dict[w.Var | w.WordArray, tuple[str, int]] = {}
        self._names: dict[w.Subroutine, str] = {}
        self._entries: dict[int, dict[int, None]] = defaultdict(dict, {0: {0: None}})  # of each function of a split one

    def _open(self, result: str, name: str, place: Place, *parameters: str, traits: str = "") -> None:
        parameters = *map(str, self._interface.parameters), *parameters
        self._code = self._storage.module.function(f"internal {result}", f"esterel.{name}", parameters, place, traits)
        self._data = LlvmData(self._storage, self._code, self._interface.port)
        self._locals: dict[w.Var, LlvmValue] = {}

    def print(self) -> None:
        routine, place = self._routine, self._storage.program.place
        for subroutine, blocks in routine.subroutines.items():
            self._print_subroutine(subroutine, blocks)
        self._blocks, self._is_split = routine.blocks, routine.split
        if routine.split:
            self._print_parts()
        self._open("i1", "react", place)
        code, data = self._code, self._data
        for number, word in enumerate(routine.inputs):
            present = self._interface.input_word(data, _word(number))
            if word:
                self._assign(word, present)
        for item in routine.stale:
            self._assign(item, _word(0))
        started = code.member(self._storage.module.field("i8", "has there been an instant?"))
        with code.only_if(code.binary("icmp eq", code.load(started), constant(8, 0))):
            code.store(constant(8, 1), started)
            if routine.first:
                self._command(routine.first)
            code.call("void", "@esterel.initialise", *self._interface.parameters)
        if routine.split:
            self._call_parts()
        else:
            code.go("block0")
            self._print_blocks(range(len(self._blocks)))
        code.begin("end")
        with code.only_if(self._interface.wants_masks(data) if routine.emitted else constant(1, 1)):
            for number, mask in enumerate(routine.outputs or [0]):
                self._interface.export_word(data, number, self._term(mask))
        self._report_tasks()
        code.do(f"ret {code.binary('icmp eq', self._term(routine.ended), _word(0))}")
        self._open("void", "initialise", place)
        for cell in [*self._storage.fields, *self._storage.abstract_cells, *self._storage.homes]:
            if cell.lifetime is Lifetime.KEPT and cell.initial and not is_zero(cell.initial):
                self._data.effect(Store(cell, cell.initial))
        self._code.do("ret void")

    def list_fields(self, numbers: w.NumberList) -> ListFields:
        return ListFields(self._field(numbers.array), self._field(numbers.count))

    def _report_tasks(self) -> None:
        code, tasks, changed = self._code, self._routine.tasks, self._routine.changed_tasks

        def report(site: TaskSite) -> None:
            flags = self._interface.task_flags(self._data, site)
            code.call("void", "@esterel.report_task", flags, *map(self._test, tasks[site]))

        if not changed:
            for site in tasks:
                report(site)
            return
        with self.list_fields(changed).each(code) as number:
            code.switch(number, [(n, f"report{n}") for n in range(len(tasks))], "reported")
            for n, site in enumerate(tasks):
                code.begin(f"report{n}")
                report(site)
                code.go("reported")
            code.begin("reported")

    def _print_subroutine(self, subroutine: w.Subroutine, blocks: list[w.BasicBlock]) -> None:
        name = re.sub(r"\W", "_", subroutine.name, flags=re.ASCII) + f".{len(self._names)}"
        self._names[subroutine], self._blocks, self._is_split = f"@esterel.{name}", blocks, False
        self._open("void", name, blocks[0].place, "i32 %parameter")
        self._assign(subroutine.parameter, LlvmValue("i32", "%parameter"))
        self._data.own_cells = {cell: partial(self._home, cell, home) for cell, home in subroutine.cells.items()}
        for failure, failures in subroutine.failures.items():
            codes = w.Load(tuple(map(self._storage.code, failures)), subroutine.parameter)
            self._data.own_codes[failure] = partial(self._term, codes)
        self._code.go("block0")
        self._print_blocks(range(len(blocks)))
        self._code.begin("end")
        self._code.do("ret void")

    def _home(self, cell: Cell, home: w.ArrayElement | w.Load) -> LlvmValue:
        """A constant that differs among the instances gets a variable, so that it has an address too."""
        if isinstance(home, w.ArrayElement):
            return self._address(home)
        address = self._code.variable(self._storage.stored_type(cell.type))
        self._data.write(of_width(w.WORD, cell.type.signed), self._term(home), address)
        return address

    def _print_parts(self) -> None:
        """Each takes the number of the block to start at, and gives that of the block to go on with."""
        numbers = defaultdict(list)
        for number, block in enumerate(self._blocks):
            numbers[block.function].append(number)
        printed = {}
        for function, own in numbers.items():
            self._open("i32", f"part{function}", self._blocks[own[0]].place, "i32 %entry", traits="noinline")
            self._code.go("choose")
            self._print_blocks(own)
            self._code.begin("end")
            self._code.do(f"ret {_word(_END)}")
            printed[function] = self._code
        for function, code in printed.items():
            code.begin("choose")
            code.switch(LlvmValue("i32", "%entry"), [(n, f"block{n}") for n in self._entries[function]], "end")

    def _call_parts(self) -> None:
        code, at = self._code, self._code.variable("i32")
        code.go("next")
        code.begin("next")
        entry = code.load(at)
        code.switch(entry, [(n, f"part{function}") for function, own in self._entries.items() for n in own], "end")
        for function in self._entries:
            code.begin(f"part{function}")
            code.store(code.call("i32", f"@esterel.part{function}", *self._interface.parameters, entry), at)
            code.go("next")

    def _print_blocks(self, numbers: range | list[int]) -> None:
        code = self._code
        for number in numbers:
            block = self._blocks[number]
            self._function = block.function
            code.begin(f"block{number}")
            code.move_to(block.place)
            for command in block.commands:
                self._command(command)
            if block.jump is None:
                code.go("end")
            else:
                self._jump(block.jump)

    # Jumps

    def _jump(self, jump: w.Jump) -> None:
        code, ways = self._code, dict[w.Jump, str]()

        def label(target: w.Jump) -> str:
            if isinstance(target, int) and self._blocks[target].function == self._function:
                return f"block{target}"
            return ways.get(target) or ways.setdefault(target, code.fresh("way"))

        match jump:
            case int() if self._blocks[jump].function == self._function:
                code.go(f"block{jump}")
            case int():
                self._entries[self._blocks[jump].function][jump] = None
                code.do(f"ret {_word(jump)}")
            case w.JumpIf():
                code.branch(self._test(jump.condition), label(jump.yes), label(jump.no), jump.usually)
            case w.JumpTable():
                default = jump.runs[0][1] if jump.default is None else jump.default
                cases = [
                    (value, label(target)) for values, target in jump.runs if target != default for value in values
                ]
                code.switch(self._term(jump.var), cases, label(default))
            case _:
                assert_never(jump)
        for target, way in ways.items():
            code.begin(way)
            self._jump(target)

    # Commands and terms

    def _command(self, command: w.Command) -> None:
        if isinstance(command, w.SetWord):
            if command.defines and isinstance(command.target, w.Var) and command.target not in self._locals:
                self._locals[command.target] = self._variable(command.target)
            self._assign(command.target, self._term(command.value))
        elif isinstance(command, w.Delivery):
            self._interface.deliver(self._data, command.signal, command.value)
        elif isinstance(command, w.SubroutineCall):
            self._call(command)
        elif isinstance(command, w.TakeInputs):
            receive = partial(self._code.call, "void", self._names[command.receiver], *self._interface.parameters)
            self._interface.take_inputs(self._data, receive)
        else:
            self._data.effect(command)

    def _call(self, call: w.SubroutineCall) -> None:
        code, names = self._code, [self._names[choice] for choice in call.choices]
        parameters = self._interface.parameters
        callee, type_ = names[0], f"void ({', '.join([each.type for each in parameters])}, i32)*"
        if len(names) > 1:
            listed = ", ".join([f"{type_} {name}" for name in names])
            table = self._storage.module.table(f"[{len(names)} x {type_}]", f"[{listed}]")
            callee = code.load(code.element(table, self._term(call.which))).text
        code.call("void", callee, *parameters, self._term(call.argument))

    def _variable(self, var: w.Var) -> LlvmValue:
        return self._code.variable("i8" if var.size == w.BYTE_VALUES else "i32")

    def _address(self, item: w.Var | Cell | w.WordArray | w.ArrayElement) -> LlvmValue:
        if isinstance(item, Cell):
            return self._data.address(item)
        if isinstance(item, w.ArrayElement) and isinstance(item.array, Cell):
            return self._data.element(item.array, self._term(item.index))
        if isinstance(item, w.ArrayElement):
            return self._code.element(self._address(item.array), self._term(item.index))
        if isinstance(item, w.WordArray) or item not in self._locals and (item.kept or self._is_split):
            return self._code.member(self._field(item))
        return self._locals.get(item) or self._locals.setdefault(item, self._variable(item))

    def _field(self, item: w.Var | w.WordArray) -> tuple[str, int]:
        if item not in self._fields:
            type_ = f"i{_whole_bytes((item.size - 1).bit_length())}"
            type_ = f"[{item.length} x {type_}]" if isinstance(item, w.WordArray) else type_
            self._fields[item] = self._storage.module.field(type_, item.name)
        return self._fields[item]

    def _assign(self, target: w.Var | Cell | w.ArrayElement, value: LlvmValue) -> None:
        address, is_signed = self._address(target), isinstance(target, Cell) and target.type.signed
        self._code.store(self._code.resize(value, int(address.type[1:-1]), is_signed), address)

    def _test(self, term: w.WordTerm) -> LlvmValue:
        return self._code.is_set(self._term(term))

    def _term(self, term: w.WordTerm) -> LlvmValue:
        code = self._code
        match term:
            case int():
                return _word(term)
            case w.Var() | Cell() | w.ArrayElement():
                return code.resize(code.load(self._address(term)), w.WORD, isinstance(term, Cell) and term.type.signed)
            case w.Combine(op, (first, *others)):
                value = self._term(first)
                for other in others:
                    value = code.resize(code.binary(_INSTRUCTIONS[op], value, self._term(other)), w.WORD)
                return value
            case w.Datum(expression):
                return code.resize(self._data.expression(expression), w.WORD, expression.type.signed)
            case w.Load(entries, index):
                type_ = sized(min(entries), max(entries))
                bits = _whole_bytes(type_.width)
                listed = ", ".join([str(constant(bits, entry)) for entry in entries])
                table = self._storage.module.table(f"[{len(entries)} x i{bits}]", f"[{listed}]")
                return code.resize(code.load(code.element(table, self._term(index))), w.WORD, type_.signed)
            case w.LowestBit(word):
                return code.lowest_bit(self._term(word))
            case w.FlagBits(array, start):
                return code.flag_bits(code.load_bytes(self._address(w.ArrayElement(array, start)), w.WORD))
            case w.Packing() | w.Combine():
                raise AssertionError("a routine has no packed variables, and no operator without operands")
        assert_never(term)


def _whole_bytes(bits: int) -> int:
    return max(8, 1 << max(0, bits - 1).bit_length())
