"""The functions of runtime/binding.h for runtime/llvm/engine.ll. Sensors are latched, and the host is Python."""

from __future__ import annotations

from functools import partial, reduce

from esterel.backends.ffi import HostTable, SlotLayout, column_bits, is_pointed_to, signature_of
from esterel.backends.llvm.data import LlvmData
from esterel.backends.llvm.module import POINTER, STATE, LlvmFunction, LlvmValue, constant
from esterel.backends.llvm.reaction import LlvmInterface, print_reaction
from esterel.backends.llvm.storage import LlvmStorage, host_parameters, passed_type, result_type
from esterel.files import runtime_text
from esterel.ir.flow.words import WORD, Routine
from esterel.ir.grc.actions import Cell, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject
from esterel.ir.types import STRING, Type

_STATE, _PRESENT, _EMITTED = (
    LlvmValue(f"{STATE}*", "%state"),
    LlvmValue("i32*", "%present"),
    LlvmValue("i32*", "%emitted"),
)
_INPUTS, _OUTPUTS = LlvmValue("i64*", "%inputs"), LlvmValue("i64*", "%outputs")  # slots
_INPUT_COLUMNS, _OUTPUT_COLUMNS = LlvmValue("i8**", "%given"), LlvmValue("i8**", "%taken")  # of a batch
_INSTANT = LlvmValue("i64", "%instant")


class EngineLlvm(LlvmInterface):
    parameters = [_STATE, _PRESENT, _INPUTS, _EMITTED, _OUTPUTS]

    def __init__(self, program: Program, routine: Routine, table: HostTable) -> None:
        super().__init__(LlvmStorage(program, routine, checks=True, with_lines=False), program.inputs + program.sensors)
        storage, self._sites, self._layout = self.storage, list(routine.tasks), SlotLayout(program)
        storage.calls_constants = True
        self._flags = {site: self.module.field("i32", f"the task of {site.launch.signal.name}") for site in self._sites}
        self._outputs = {  # a slot only points to these values
            signal: Cell(f"{signal.name}, output", signal.type, signal.place)
            for signal in program.outputs
            if signal.type and passed_type(signal.type) == POINTER
        }
        for cell in storage.task_cells:
            storage.declare(cell)
        print_reaction(routine, self)
        self._step()
        self._tasks()
        self._refuses()
        self._instant()
        for number, item in enumerate(table.objects):
            self._python_function(item, number)
        for name, count in (("input_words", self.input_words), ("output_words", self._layout.output_words)):
            self.module.globals[name] = f"@esterel.{name} = private constant i32 {count}"
        self.source = self.module.text(program.name, map(runtime_text, ("llvm/support.ll", "llvm/engine.ll")))

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        assert signal.type
        return _from_slot(data.code, signal.type, _INPUTS, self._layout.input_bits[signal])

    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        return data.code.load(data.code.offset(_PRESENT, number))

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:
        data.code.store(mask, data.code.offset(_EMITTED, number))

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        if not value or not signal.type:
            return
        if cell := self._outputs.get(signal):
            data.effect(Store(cell, read(value)))
        passed = data.raw(cell.type, data.address(cell)) if cell else data.for_host(read(value), signal.type)
        _to_slot(data.code, signal.type, passed, _OUTPUTS, self._layout.output_bits[signal])

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.member(self._flags[site])

    def _step(self) -> None:
        code, _ = self.function("internal i32", "esterel.step", *self.parameters)
        alive = code.resize(code.call("i1", "@esterel.react", *self.parameters), 32)
        error = code.load(code.member(self.storage.error))
        code.do(f"ret {code.select(code.is_set(error), code.binary('sub', constant(32, 0), error), alive)}")

    def _tasks(self) -> None:
        numbers = {launch: number for number, launch in enumerate(self.program.launches)}
        index, values = LlvmValue("i32", "%index"), LlvmValue("i64*", "%values")
        for name in ("task", "set_results"):
            code, data = self.function("internal i32", f"esterel.{name}", _STATE, index, values)
            code.switch(index, [(numbers[site.launch], f"task{numbers[site.launch]}") for site in self._sites], "none")
            for site in self._sites:
                code.begin(f"task{numbers[site.launch]}")
                for n, cell in enumerate(site.references + site.arguments if name == "task" else site.references):
                    if name == "task":
                        _to_slot(code, cell.type, data.raw(cell.type, data.address(cell)), values, n)
                    else:
                        data.write_raw(cell.type, _from_slot(code, cell.type, values, n), data.address(cell))
                code.do(f"ret {code.call('i32', '@esterel.task_events', self.task_flags(data, site))}")
            code.begin("none")  # an unreachable exec has no site
            code.do("ret i32 0")

    def _python_function(self, item: HostObject, number: int) -> None:
        """Stands in for the host's, with the slots of `esterel_host`."""
        result, references, _ = signature = signature_of(item)
        code, data = self.function(f"internal {result_type(result)}", item.name, *host_parameters(item))
        slots = code.element(code.variable(f"[{len(signature.arguments) + 1} x i64]"), constant(32, 0))
        addresses = {}
        for n, type_ in enumerate(signature.arguments):
            value = LlvmValue(passed_type(type_), f"%argument{n}")
            if n < len(references):
                stored = self.storage.stored_type(type_, is_shared=True)
                addresses[n] = code.pointer(LlvmValue(POINTER, value.text), stored)
                value = data.raw(type_, addresses[n])
            _to_slot(code, type_, value, slots, n + 1)
        if result and passed_type(result) == POINTER:  # what is left if Python raises an exception
            none = self.module.table(self.storage.stored_type(result), "zeroinitializer")
            _to_slot(code, result, code.pointer(none), slots, 0)
        code.call("void", "@esterel.python", constant(32, number), slots)
        for n, type_ in enumerate(references):
            if type_ != STRING:
                data.write_raw(type_, _from_slot(code, type_, slots, n + 1), addresses[n])
        if result and is_pointed_to(result):
            data.write_raw(result, _from_slot(code, result, slots, 0), LlvmValue(POINTER, "%result"))
            result = None
        code.do(f"ret {_from_slot(code, result, slots, 0) if result else 'void'}")

    # Batches

    def _valued(self, bits: dict[Signal, int]) -> list[tuple[Signal, Type, int]]:
        return [(signal, signal.type, bit) for signal, bit in bits.items() if signal.type and self._layout.has_batch]

    def _element(self, code: LlvmFunction, columns: LlvmValue, column: int, type_: Type) -> LlvmValue:
        """The address of this instant's."""
        is_number = not type_.is_real and not type_.is_aggregate
        stored = f"i{column_bits(type_)}" if is_number else self.storage.stored_type(type_)
        return code.offset(code.pointer(code.load(code.offset(columns, column)), stored), _INSTANT)

    def _refuses(self) -> None:
        """Do the inputs of an instant break a relation or a range?"""
        code, data = self.function("internal i1", "esterel.refuses", _PRESENT, _INPUT_COLUMNS, _INSTANT)
        bits, refusals = self._layout.input_bits, [constant(1, 0)]

        def masked(word: int, mask: int) -> LlvmValue:
            return code.binary("and", code.load(code.offset(_PRESENT, word)), constant(WORD, mask))

        def is_present(signal: Signal) -> LlvmValue:
            return code.is_set(masked(bits[signal] // WORD, 1 << bits[signal] % WORD))

        for rule in self.program.implications:
            refusals.append(code.binary("icmp ugt", is_present(rule.premise), is_present(rule.conclusion)))
        for masks in self._layout.exclusion_masks():
            counts = [code.call("i32", "@llvm.ctpop.i32", masked(*each)) for each in masks.items()]
            refusals.append(code.binary("icmp ugt", reduce(partial(code.binary, "add"), counts), constant(32, 1)))
        for column, (signal, type_, _) in enumerate(self._valued(bits)):
            if not type_.is_real and not type_.is_aggregate:
                counts_now = constant(1, 1) if signal.role is Role.SENSOR else is_present(signal)
                is_value = data.is_value(type_, code.load(self._element(code, _INPUT_COLUMNS, column, type_)))
                refusals.append(code.binary("icmp ugt", counts_now, is_value))
        code.do(f"ret {reduce(partial(code.binary, 'or'), refusals)}")

    def _instant(self) -> None:
        """One step, from columns to columns."""
        columns = _INPUT_COLUMNS, _OUTPUT_COLUMNS
        code, data = self.function("internal i32", "esterel.instant", *self.parameters, *columns, _INSTANT)
        for column, (_, type_, bit) in enumerate(self._valued(self._layout.input_bits)):
            _to_slot(code, type_, data.raw(type_, self._element(code, _INPUT_COLUMNS, column, type_)), _INPUTS, bit)
        status = code.call("i32", "@esterel.step", *self.parameters)
        for column, (signal, type_, bit) in enumerate(self._valued(self._layout.output_bits)):
            cell = self._outputs.get(signal)
            value = data.raw(type_, data.address(cell)) if cell else _from_slot(code, type_, _OUTPUTS, bit)
            data.write_raw(type_, value, self._element(code, _OUTPUT_COLUMNS, column, type_))
        code.do(f"ret {status}")


def _slot(code: LlvmFunction, type_: Type, slots: LlvmValue, index: int) -> LlvmValue:
    member = POINTER if passed_type(type_) == POINTER else "double" if type_.is_real else "i64"
    return code.pointer(code.offset(slots, index), member)


def _from_slot(code: LlvmFunction, type_: Type, slots: LlvmValue, index: int) -> LlvmValue:
    return code.cast(
        "fptrunc" if type_.is_real else "trunc", code.load(_slot(code, type_, slots, index)), passed_type(type_)
    )


def _to_slot(code: LlvmFunction, type_: Type, value: LlvmValue, slots: LlvmValue, index: int) -> None:
    slot = _slot(code, type_, slots, index)
    code.store(code.cast("fpext" if type_.is_real else "sext" if type_.signed else "zext", value, slot.type[:-1]), slot)
