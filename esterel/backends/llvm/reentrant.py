"""The re-entrant interface in LLVM IR. Its structures are those of the C, but for the state's private members."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from esterel.backends.c.frame import CVariable
from esterel.backends.c.interfaces import ReentrantUnit
from esterel.backends.llvm.data import LlvmData
from esterel.backends.llvm.module import STATE, LlvmFunction, LlvmValue, constant
from esterel.backends.llvm.reaction import ListFields, LlvmInterface, print_reaction
from esterel.backends.llvm.storage import EXEC_STATUS, LlvmStorage
from esterel.ir.flow.words import WORD, Routine
from esterel.ir.grc.actions import Cell, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Signal
from esterel.ir.types import Kind

_INPUTS, _OUTPUTS = LlvmValue("%esterel.inputs*", "%in"), LlvmValue("%esterel.outputs*", "%out")
_STATE = LlvmValue(f"{STATE}*", "%state")
_EVENTS = LlvmValue("i32*", "%events")  # the count and the numbers of the inputs, then of the outputs; or null
_NO_EVENTS = LlvmValue("i32*", "null")


class _Ports:
    """The structure of the inputs or of the outputs: words of presence bits, then the values."""

    def __init__(self, storage: LlvmStorage, unit: ReentrantUnit, role: str, words: int, signals: list[Signal]) -> None:
        self._storage, self._unit, self._role = storage, unit, role
        self._structure = _INPUTS if role == "inputs" else _OUTPUTS
        self._types = [f"[{words} x i32]"]
        self._indices: dict[Signal, int] = {}  # of those before the first whose size only C knows
        for signal in signals:
            if signal.type and signal.type.kind is Kind.ABSTRACT:
                break
            if signal.type:
                self._indices[signal] = len(self._types)
                self._types.append(storage.stored_type(signal.type, is_shared=True))
        storage.module.types[self._structure.type[:-1]] = ", ".join(self._types)

    def word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        return data.code.element(data.code.part(self._structure, self._types[0], 0), number)

    def value(self, data: LlvmData, signal: Signal) -> LlvmValue:
        assert signal.type
        code, type_ = data.code, self._storage.stored_type(signal.type, is_shared=True)
        if signal in self._indices:
            return code.part(self._structure, type_, self._indices[signal])
        return code.pointer(self._storage.c_member(code, self._structure, self._role, self._unit.fields[signal]), type_)


class ReentrantLlvm(LlvmInterface):
    """`unit` names the members of the structures."""

    def __init__(self, storage: LlvmStorage, routine: Routine, unit: ReentrantUnit) -> None:
        program = storage.program
        super().__init__(storage, program.inputs)
        self.parameters = [_STATE, _INPUTS, _OUTPUTS, *[_EVENTS] * unit.has_lists]
        self._takes_list = False  # the reaction reads that of the inputs itself
        self._inputs = _Ports(storage, unit, "inputs", unit.input_words, program.inputs + program.sensors)
        self._outputs = _Ports(storage, unit, "outputs", unit.output_words, program.outputs)
        self._statuses = {site: self.module.field(EXEC_STATUS, site.launch.signal.name) for site in routine.tasks}
        self.public = {  # members of the state, by their index
            index: CVariable("__ExecStatus", unit.statuses[site.launch]) for site, (_, index) in self._statuses.items()
        }
        for cell in storage.task_cells:
            storage.public_names[cell] = unit.names.unique(cell.name)
            storage.declare(cell)
        emitted = print_reaction(routine, self)
        self._controls()
        if unit.has_lists:
            self._react_to_list(emitted, unit.output_words)

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        assert signal.type
        return data.raw(signal.type, self._inputs.value(data, signal))

    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        """The caller's bits past the last input may hold anything."""
        code, last = data.code, self.input_words - 1
        is_last, used = code.binary("icmp eq", number, constant(32, last)), (1 << len(self.inputs) - last * WORD) - 1
        mask = code.select(is_last, constant(WORD, used), constant(WORD, -1))
        return code.binary("and", code.load(self._inputs.word(data, number)), mask)

    def wants_masks(self, data: LlvmData) -> LlvmValue:
        has_lists = _EVENTS in self.parameters
        return data.code.binary("icmp eq", _EVENTS, _NO_EVENTS) if has_lists else super().wants_masks(data)

    def take_inputs(self, data: LlvmData, receive: Callable[[LlvmValue], object]) -> None:
        code, self._takes_list = data.code, _EVENTS in self.parameters
        with code.only_if(from_masks := self.wants_masks(data)):
            super().take_inputs(data, receive)
        if self._takes_list:
            with code.only_if(code.binary("xor", from_masks, constant(1, 1))), self._each_listed_input(code) as number:
                receive(number)

    @contextmanager
    def _each_listed_input(self, code: LlvmFunction) -> Iterator[LlvmValue]:
        """A number that is no input's is passed over."""
        count, most = code.load(_EVENTS), constant(32, len(self.inputs))
        with code.up_to(code.select(code.binary("icmp ult", count, most), count, most)) as index:
            number = code.load(code.offset(code.offset(_EVENTS, 1), index))
            with code.only_if(code.binary("icmp ult", number, most)):
                yield number

    def _react_to_list(self, emitted: ListFields | None, output_words: int) -> None:
        """Where the reaction has no list of its own, this goes through the mask."""
        code, data = self.function("i32", self.storage.names.public("reactToList"), *self.parameters)
        word_size, one = constant(32, WORD), constant(32, 1)
        if not self._takes_list:
            with code.counting(self.input_words) as word:
                code.store(constant(WORD, 0), self._inputs.word(data, word))
            with self._each_listed_input(code) as number:
                address = self._inputs.word(data, code.binary("udiv", number, word_size))
                bit = code.binary("shl", one, code.binary("urem", number, word_size))
                code.store(code.binary("or", code.load(address), bit), address)
        alive = code.call("i1", "@esterel.react", *self.parameters)
        code.store(constant(32, 0), count := code.offset(_EVENTS, 1 + max(1, len(self.inputs))))
        with ExitStack() as loops:
            if emitted:
                number = loops.enter_context(emitted.each(code))
            else:
                word = loops.enter_context(code.counting(output_words))
                mask = code.load(self._outputs.word(data, word))
                number = loops.enter_context(code.each_bit(mask, code.binary("mul", word, word_size)))
            code.store(position := code.binary("add", code.load(count), one), count)
            code.store(number, code.offset(count, position))
        code.do(f"ret {code.resize(alive, 32)}")

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:
        data.code.store(mask, self._outputs.word(data, constant(32, number)))

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        if value:
            data.write(value.type, data.expression(read(value)), self._outputs.value(data, signal))

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.pointer(data.code.member(self._statuses[site]), "i32")

    def _controls(self) -> None:
        public, state = self.storage.names.public, _STATE
        code, _ = self.function("i32", public("react"), state, _INPUTS, _OUTPUTS)
        arguments = [_NO_EVENTS if each is _EVENTS else each for each in self.parameters]
        code.do(f"ret {code.resize(code.call('i1', '@esterel.react', *arguments), 32)}")
        code, _ = self.function("void", public("reset"), state)
        self.storage.clear_state(code)
        code.do("ret void")
        code, _ = self.function("i32", public("getError"), state)
        code.do(f"ret {code.load(code.member(self.storage.error))}")
        if self._statuses:  # a reset that reports the running tasks as killed
            code, data = self.function("void", public("restart"), state)
            before = {site: code.load(self.task_flags(data, site)) for site in self._statuses}
            code.call("void", f"@{public('reset')}", state)
            for site, flags in before.items():
                code.store(flags, address := self.task_flags(data, site))
                code.call("void", "@esterel.reset_task", address)
            code.do("ret void")
