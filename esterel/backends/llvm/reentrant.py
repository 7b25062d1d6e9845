"""The re-entrant interface in LLVM IR. Its structures are those of the C, but for the state's private members."""

from __future__ import annotations

from esterel.backends.c.frame import CVariable
from esterel.backends.c.interfaces import ReentrantUnit
from esterel.backends.llvm.data import LlvmData
from esterel.backends.llvm.module import STATE, LlvmValue, constant
from esterel.backends.llvm.reaction import LlvmInterface, print_reaction
from esterel.backends.llvm.storage import EXEC_STATUS, LlvmStorage
from esterel.ir.flow.words import WORD, Routine
from esterel.ir.grc.actions import Cell, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Signal
from esterel.ir.types import Kind

_INPUTS, _OUTPUTS = LlvmValue("%esterel.inputs*", "%in"), LlvmValue("%esterel.outputs*", "%out")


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

    parameters = [LlvmValue(f"{STATE}*", "%state"), _INPUTS, _OUTPUTS]

    def __init__(self, storage: LlvmStorage, routine: Routine, unit: ReentrantUnit) -> None:
        program = storage.program
        super().__init__(storage, program.inputs)
        self._inputs = _Ports(storage, unit, "inputs", unit.input_words, program.inputs + program.sensors)
        self._outputs = _Ports(storage, unit, "outputs", unit.output_words, program.outputs)
        self._statuses = {site: self.module.field(EXEC_STATUS, site.launch.signal.name) for site in routine.tasks}
        self.public = {  # members of the state, by their index
            index: CVariable("__ExecStatus", unit.statuses[site.launch]) for site, (_, index) in self._statuses.items()
        }
        for cell in storage.task_cells:
            storage.public_names[cell] = unit.names.unique(cell.name)
            storage.declare(cell)
        print_reaction(routine, self)
        self._controls()

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        assert signal.type
        return data.raw(signal.type, self._inputs.value(data, signal))

    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        """The caller's bits past the last input may hold anything."""
        code, last = data.code, self.input_words - 1
        is_last, used = code.binary("icmp eq", number, constant(32, last)), (1 << len(self.inputs) - last * WORD) - 1
        mask = code.select(is_last, constant(WORD, used), constant(WORD, -1))
        return code.binary("and", code.load(self._inputs.word(data, number)), mask)

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:
        data.code.store(mask, self._outputs.word(data, constant(32, number)))

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        if value:
            data.write(value.type, data.expression(read(value)), self._outputs.value(data, signal))

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.pointer(data.code.member(self._statuses[site]), "i32")

    def _controls(self) -> None:
        public, state = self.storage.names.public, self.parameters[0]
        code, data = self.function("i32", public("react"), *self.parameters)
        if not self.program.outputs:
            self.export_word(data, 0, constant(WORD, 0))
        code.do(f"ret {code.resize(code.call('i1', '@esterel.react', *self.parameters), 32)}")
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
