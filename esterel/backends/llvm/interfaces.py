"""The two ways into a reaction in LLVM IR: the classic C interface, and the entry that Python calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from esterel.backends.c.names import Identifiers
from esterel.backends.ffi import HostTable, as_declared, signature_of
from esterel.backends.llvm.data import TEXT, LlvmData, LlvmStorage, parameter, passed_type, result_type
from esterel.backends.llvm.module import STATE, LlvmFunction, LlvmModule, LlvmValue, constant
from esterel.backends.llvm.reaction import print_reaction
from esterel.diagnostics import Diagnostic, ProgramError
from esterel.files import runtime_text
from esterel.ir.flow.words import WORD, Routine
from esterel.ir.grc.actions import Cell, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Failure, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.operators import Fault, Op
from esterel.ir.types import STRING, Kind, Type

_EXEC_STATUS = "{ i32, i32, i32, i8*, i8* }"


def check_expressible(program: Program) -> None:
    """Only a C compiler knows the size of an abstract type, and how the machine passes one or a structure."""
    passed = [(type_, item.place) for item in Uses(program).host_objects for type_ in signature_of(item).arguments]
    passed += [
        (type_, launch.task.place) for launch in program.launches for type_ in signature_of(launch.task).arguments
    ]
    passed += [(result, item.place) for item in Uses(program).host_objects if (result := signature_of(item).result)]
    passed += [(signal.type, signal.place) for signal in program.interface if signal.type]
    for type_, place in [*((type_, program.place) for type_ in program.types), *passed]:
        if type_.kind in (Kind.ABSTRACT, Kind.ARRAY) or type_.is_aggregate:
            message = f"LLVM IR cannot share values of the type {type_} with the host"
            raise ProgramError(Diagnostic("target", message, place, notes=("help: compile to C instead",)))


class _Surroundings:
    """Both keep the inputs of the running instant in the state: words of presence bits, and a port for each value."""

    def __init__(
        self, program: Program, routine: Routine, inputs: list[Signal], checks: bool, with_lines: bool
    ) -> None:
        self.program, self.inputs, self.sites = program, inputs, list(routine.tasks)
        self.module = LlvmModule(program.place, with_lines)
        self.storage = storage = LlvmStorage(program, self.module, checks, routine.split or bool(routine.subroutines))
        for cell, home in routine.homes.items():
            assert isinstance(home.array, Cell) and isinstance(home.index, int)
            storage.homes[cell] = home.array, home.index
        self.input_words = max(1, -(-len(inputs) // WORD))
        self._present = self.module.field(f"[{self.input_words} x i32]", "the present inputs")
        self._ports = {s: self._shared_cell(s, "port") for s in program.inputs + program.sensors if s.type}
        for cell in [cell for site in self.sites for cell in site.references + site.arguments]:
            holder = storage.homes[cell][0] if cell in storage.homes else cell
            storage.shared |= {cell, holder}
            storage.field(holder)

    def _shared_cell(self, signal: Signal, role: str) -> Cell:
        assert signal.type
        self.storage.shared.add(cell := Cell(f"{signal.name}, {role}", signal.type, signal.place))
        return cell

    def _function(self, heading: str, name: str, *parameters: str) -> tuple[LlvmFunction, LlvmData]:
        code = self.module.function(heading, name, parameters, self.program.place)
        return code, LlvmData(self.storage, code, self.port)

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        return data.raw(self._ports[signal].type, data.address(self._ports[signal]))

    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        return data.code.load(data.code.element(data.code.member(self._present), number))

    def _present_word(self, code: LlvmFunction, number: int) -> LlvmValue:
        return code.element(code.member(self._present), constant(32, number))


class ClassicLlvm(_Surroundings):
    """A function for each input, a callback for each output, and one global state, as in the C."""

    def __init__(self, program: Program, routine: Routine, checks: bool) -> None:
        super().__init__(program, routine, program.inputs, checks, with_lines=True)
        self._names = Identifiers(program)
        self._known: dict[Signal, tuple[str, int]] = {}  # has this sensor been read in this instant?
        self._given = {signal: self.module.field("i8", f"is {signal.name} pending?") for signal in self.inputs}
        self._buffers = {signal: self._shared_cell(signal, "pending") for signal in self.inputs if signal.type}
        self.module.globals["@esterel.one"] = f"@esterel.one = internal global {STATE} zeroinitializer"
        for signal in self.inputs:
            self._input_function(signal)
        print_reaction(routine, self.storage, self)
        self._controls()
        self._tasks()
        for item in self.storage.host_objects:
            self._declare(item)
        self.source = self.module.text(program.name, [runtime_text("llvm/support.ll")])

    def _export(self, result: str, name: str, *parameters: str) -> tuple[LlvmFunction, LlvmData]:
        code, data = self._function(result, name, *parameters)
        code.state = LlvmValue(f"{STATE}*", "@esterel.one")
        return code, data

    def _public(self, role: str, signal: Signal) -> str:
        return self._names.public(f"{role}_{self._names.signal(signal)}")

    def _declare_function(self, result: Type | None, name: str, parameters: Sequence[str]) -> None:
        """`nobuiltin` keeps LLVM from taking the host's `abs` or `round` for its own."""
        self.module.globals[name] = f"declare {result_type(result)} @{name}({', '.join(parameters)}) nobuiltin"

    def _declare(self, item: HostObject) -> None:
        name, signature = self._names.host(item.name, item, item.place), signature_of(item)
        if isinstance(item, d.Constant):
            self.module.globals[name] = f"@{name} = external global {passed_type(item.type)}"
        else:
            parameters = [*map(_reference_type, signature.references), *map(parameter, signature.parameters)]
            self._declare_function(signature.result, name, as_declared(item, parameters))

    def _fitted(self, value: d.Expression, signal: Signal) -> d.Expression:
        if value.type != STRING or not self.storage.checks:
            return value
        return d.Apply(STRING, Op.FIT, (value,), signal.place, Failure(Fault.STRING_LENGTH, signal.place, signal.name))

    def _input_function(self, signal: Signal) -> None:
        type_, place = signal.type, signal.place
        code, _ = self._export("void", self._public("I", signal), *([parameter(type_, "%value")] if type_ else []))
        if type_:
            buffer, given = self._buffers[signal], d.Value(type_, signal, place)
            data = LlvmData(self.storage, code, lambda *_: LlvmValue(passed_type(type_), "%value"))
            is_pending = code.binary("icmp ne", code.load(code.member(self._given[signal])), constant(8, 0))
            if isinstance(signal.combine, d.Function):
                combined: d.Expression = d.HostCall(type_, signal.combine, (read(buffer), given), place)
            else:
                combined = d.Apply(type_, signal.combine, (read(buffer), given), place) if signal.combine else given
            for condition, value in ((is_pending, combined), (code.binary("xor", is_pending, constant(1, 1)), given)):
                with code.only_if(condition):
                    data.effect(Store(buffer, self._fitted(value, signal)))
        code.store(constant(8, 1), code.member(self._given[signal]), volatile=True)
        code.do("ret void")

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        """A sensor is read on demand, at most once in an instant."""
        if signal not in self._given:
            code, cell, name = data.code, self._ports[signal], self._public("S", signal)
            if signal not in self._known:
                self._known[signal] = self.module.field("i8", f"has {signal.name} been read?")
                self._declare_function(cell.type, name, [])
            with code.only_if(code.binary("icmp eq", code.load(code.member(self._known[signal])), constant(8, 0))):
                code.store(constant(8, 1), code.member(self._known[signal]))
                reading = data.call_host(cell.type, name, [])
                sensed = self._fitted(d.Value(cell.type, signal, signal.place), signal)
                LlvmData(self.storage, code, lambda *_: reading).effect(Store(cell, sensed))
        return super().port(data, signal)

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:
        """The callbacks have told all."""

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        name, type_ = self._public("O", signal), signal.type
        self._declare_function(None, name, [parameter(type_)] if type_ else [])
        data.call_host(
            None, name, [parameter(type_, data.for_host(read(value), type_).text)] if value and type_ else []
        )

    def _status(self, site: TaskSite) -> LlvmValue:
        name = self._names.signal(site.launch.signal)
        return LlvmValue(
            f"{_EXEC_STATUS}*", "@" + self._names.public(f"exec_status_{name}{'_' * name.startswith('array')}")
        )

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.cast("bitcast", self._status(site), "i32*")

    def _controls(self) -> None:
        run = self._names.public("run")
        code, data = self._export("i32", run)
        for number in range(self.input_words):
            word = constant(WORD, 0)
            for bit, signal in enumerate(self.inputs[number * WORD : (number + 1) * WORD]):
                given = code.load(code.member(self._given[signal]), volatile=True)
                word = code.binary("or", word, code.binary("shl", code.resize(given, WORD), constant(WORD, bit)))
                with code.only_if(code.resize(given, 1)):
                    code.store(constant(8, 0), code.member(self._given[signal]), volatile=True)
                    if signal.type:
                        data.effect(Store(self._ports[signal], read(self._buffers[signal])))
            code.store(word, self._present_word(code, number))
        for known in self._known.values():
            code.store(constant(8, 0), code.member(known))
        code.do(f"ret {code.resize(code.call('i1', '@esterel.react', code.state), 32)}")
        if name := self._names.reaction():
            code, _ = self._export("i32", name)
            code.do(f"ret {code.call('i32', f'@{run}')}")
        code, data = self._export("i32", self._names.public("reset"))
        code.call("void", "@esterel.clear", code.state)
        for site in self.sites:
            code.call("void", "@esterel.reset_task", self.task_flags(data, site))
        code.do("ret i32 0")
        code, _ = self._export("i32", self._names.public("getError"))
        code.do(f"ret {code.load(code.member(self.storage.error))}")

    def _tasks(self) -> None:
        by_task: dict[str, list[TaskSite]] = defaultdict(list, {task.name: [] for task in self.program.tasks})
        for number, site in enumerate(self.sites):
            siblings = by_task[site.launch.task.name]
            self._status_record(site, number, len(siblings))
            siblings.append(site)
        groups = {"": self.sites} | {f"_of_{name}": sites for name, sites in by_task.items()} if by_task else {}
        for suffix, sites in groups.items():
            name = self._names.public(f"exec_status_array{suffix}")
            listed = ", ".join([*(str(self._status(site)) for site in sites), f"{_EXEC_STATUS}* null"])
            self.module.globals[name] = f"@{name} = global [{len(sites) + 1} x {_EXEC_STATUS}*] [{listed}]"
            self._export("i32", self._names.public(f"number_of_execs{suffix}"))[0].do(f"ret i32 {len(sites)}")

    def _status_record(self, site: TaskSite, number: int, number_in_task: int) -> None:
        """`pStart` calls the host's function with the task's references, its arguments and the record."""
        task, signal, status = site.launch.task, site.launch.signal, self._status(site)
        code, data = self._export("internal void", f"esterel.start{number}", f"{TEXT} %callee")
        addresses = [
            data.raw(STRING, data.address(c)) if c.type == STRING else data.address(c) for c in site.references
        ]
        values = [data.for_host(read(cell), type_) for cell, type_ in zip(site.arguments, task.parameters, strict=True)]
        types = ", ".join(value.type for value in (*task.as_declared(addresses + values), status))
        callee = code.cast("bitcast", LlvmValue(TEXT, "%callee"), f"void ({types})*")
        passed = [*map(str, addresses), *map(parameter, task.parameters, (value.text for value in values))]
        code.call("void", callee.text, *task.as_declared(passed), status)
        code.do("ret void")
        start = f"void ({TEXT})* @esterel.start{number}"
        returns = f"void ({passed_type(signal.type) if signal.type else ''})* @{self._public('I', signal)}"
        pointers = ", ".join(f"{TEXT} bitcast ({function} to {TEXT})" for function in (start, returns))
        members = f"i32 0, i32 {number}, i32 {number_in_task}, {pointers}"
        self.module.globals[status.text] = f"{status.text} = global {_EXEC_STATUS} {{ {members} }}"


def _reference_type(type_: Type) -> str:
    return TEXT if type_ == STRING else f"{passed_type(type_)}*"


class EngineLlvm(_Surroundings):
    """The functions of runtime/binding.h, for runtime/llvm/engine.ll. Sensors are latched, and the host is Python."""

    def __init__(self, program: Program, routine: Routine, table: HostTable) -> None:
        super().__init__(program, routine, program.inputs + program.sensors, checks=True, with_lines=False)
        self.storage.calls_constants = True
        self.output_words = max(1, -(-len(program.outputs) // WORD))
        self._emitted = self.module.field(f"[{self.output_words} x i32]", "the present outputs")
        self._outputs = {signal: self._shared_cell(signal, "output") for signal in program.outputs if signal.type}
        self._flags = {site: self.module.field("i32", f"the task of {site.launch.signal.name}") for site in self.sites}
        print_reaction(routine, self.storage, self)
        self._step()
        self._tasks()
        for number, item in enumerate(table.objects):
            self._python_function(item, number)
        for name, count in (("input_words", self.input_words), ("output_words", self.output_words)):
            self.module.globals[name] = f"@esterel.{name} = private constant i32 {count}"
        self.source = self.module.text(program.name, map(runtime_text, ("llvm/support.ll", "llvm/engine.ll")))

    def export_word(self, data: LlvmData, number: int, mask: LlvmValue) -> None:
        data.code.store(mask, data.code.element(data.code.member(self._emitted), constant(32, number)))

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        if value:
            data.effect(Store(self._outputs[signal], read(value)))

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.member(self._flags[site])

    def _step(self) -> None:
        arrays = ["i32* %present", "i64* %inputs", "i32* %emitted", "i64* %outputs"]
        code, data = self._function("internal i32", "esterel.step", f"{STATE}* %state", *arrays)
        present, inputs, emitted, outputs = [LlvmValue(*text.split()) for text in arrays]
        words = [code.load(code.offset(present, number)) for number in range(self.input_words)]
        for number, word in enumerate(words):
            code.store(word, self._present_word(code, number))
        for bit, signal in enumerate(self.inputs):
            if signal.type:
                with code.only_if(code.resize(code.binary("lshr", words[bit // WORD], constant(WORD, bit % WORD)), 1)):
                    data.write(
                        signal.type, _from_slot(code, signal.type, inputs, bit), data.address(self._ports[signal])
                    )
        alive = code.resize(code.call("i1", "@esterel.react", code.state), 32)
        for number in range(self.output_words):
            code.store(
                code.load(code.element(code.member(self._emitted), constant(32, number))), code.offset(emitted, number)
            )
        for bit, signal in enumerate(self.program.outputs):
            if cell := self._outputs.get(signal):
                _to_slot(code, cell.type, data.raw(cell.type, data.address(cell)), outputs, bit)
        error, zero = code.load(code.member(self.storage.error)), constant(32, 0)
        code.do(f"ret {code.select(code.binary('icmp eq', error, zero), alive, code.binary('sub', zero, error))}")

    def _tasks(self) -> None:
        numbers = {launch: number for number, launch in enumerate(self.program.launches)}
        index, values = LlvmValue("i32", "%index"), LlvmValue("i64*", "%values")
        for name in ("task", "set_results"):
            code, data = self._function("internal i32", f"esterel.{name}", f"{STATE}* %state", str(index), str(values))
            code.switch(index, [(numbers[site.launch], f"task{numbers[site.launch]}") for site in self.sites], "none")
            for site in self.sites:
                code.begin(f"task{numbers[site.launch]}")
                for n, cell in enumerate(site.references + site.arguments if name == "task" else site.references):
                    if name == "task":
                        _to_slot(code, cell.type, data.raw(cell.type, data.address(cell)), values, n)
                    else:
                        data.write(cell.type, _from_slot(code, cell.type, values, n), data.address(cell))
                code.do(f"ret {code.call('i32', '@esterel.task_events', self.task_flags(data, site))}")
            code.begin("none")  # an unreachable exec has no site
            code.do("ret i32 0")

    def _python_function(self, item: HostObject, number: int) -> None:
        """Stands in for the host's, with the slots of `esterel_host`."""
        signature = signature_of(item)
        types = [*map(_reference_type, signature.references), *map(passed_type, signature.parameters)]
        given = [LlvmValue(type_, f"%argument{n}") for n, type_ in enumerate(types)]
        code, _ = self._function(
            f"internal {result_type(signature.result)}", item.name, *map(str, as_declared(item, given))
        )
        slots = code.element(code.variable(f"[{len(given) + 1} x i64]"), constant(32, 0))
        pointed = [n < len(signature.references) and type_ != STRING for n, type_ in enumerate(signature.arguments)]
        for n, (type_, value) in enumerate(zip(signature.arguments, given, strict=True)):
            _to_slot(code, type_, code.load(value) if pointed[n] else value, slots, n + 1)
        if signature.result == STRING:  # what is left if Python raises an exception
            _to_slot(
                code, STRING, code.element(self.module.table("[1 x i8]", "zeroinitializer"), constant(32, 0)), slots, 0
            )
        code.call("void", "@esterel.python", constant(32, number), slots)
        for n, type_ in enumerate(signature.references):
            if pointed[n]:
                code.store(_from_slot(code, type_, slots, n + 1), given[n])
        code.do(f"ret {_from_slot(code, signature.result, slots, 0) if signature.result else 'void'}")


def _slot(code: LlvmFunction, type_: Type, slots: LlvmValue, index: int) -> LlvmValue:
    member = TEXT if type_ == STRING else "double" if type_.is_real else "i64"
    return code.cast("bitcast", code.offset(slots, index), f"{member}*")


def _from_slot(code: LlvmFunction, type_: Type, slots: LlvmValue, index: int) -> LlvmValue:
    return code.cast(
        "fptrunc" if type_.is_real else "trunc", code.load(_slot(code, type_, slots, index)), passed_type(type_)
    )


def _to_slot(code: LlvmFunction, type_: Type, value: LlvmValue, slots: LlvmValue, index: int) -> None:
    slot = _slot(code, type_, slots, index)
    code.store(code.cast("fpext" if type_.is_real else "sext" if type_.signed else "zext", value, slot.type[:-1]), slot)
