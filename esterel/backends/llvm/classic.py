"""The classic interface in LLVM IR: a function for each input, a callback for each output, and one global state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from esterel.backends.ffi import is_pointed_to
from esterel.backends.llvm.data import LlvmData
from esterel.backends.llvm.module import POINTER, STATE, LlvmFunction, LlvmValue, constant
from esterel.backends.llvm.reaction import LlvmInterface, print_reaction
from esterel.backends.llvm.storage import EXEC_STATUS, LlvmStorage, parameter, passed_type
from esterel.ir.flow.words import WORD, Routine
from esterel.ir.grc.actions import Cell, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Failure, Signal
from esterel.ir.operators import Fault, Op
from esterel.ir.types import STRING, array

_LOWERED, _RAISED = constant(8, 0), constant(8, 255)
_AGAINST_INTERRUPTS = 'fence syncscope("singlethread") seq_cst'


class ClassicLlvm(LlvmInterface):
    """As in the C, an input's function may interrupt a reaction.

    An input is pending while its byte of `given`, which its function writes, differs from its byte of `taken`, which
    the reaction writes. The latter also says which of its two buffers the reaction reads. Where the reaction does not
    take all inputs, each also raises a flag for its group of WORD, and so on upwards.
    """

    def __init__(self, storage: LlvmStorage, routine: Routine) -> None:
        super().__init__(storage, storage.program.inputs)
        self._names, self._sites = storage.names, list(routine.tasks)
        self.bridged_inputs: dict[str, Signal] = {}  # by the name of the function, which the bridge defines
        self.bridged_starts: dict[str, d.Procedure] = {}  # the functions by which it starts tasks
        self._numbers = {signal: number for number, signal in enumerate(self.inputs)}
        self._lanes = min(WORD, max(8, 1 << (len(self.inputs) - 1).bit_length()))
        flags = f"[{self.input_words * self._lanes} x i8]"
        self._given, self._taken = self.module.field(flags, "given"), self.module.field(flags, "taken")
        self._groups: list[tuple[str, int]] = []
        self._ports: dict[Signal, Cell] = {}
        self._sensors = {signal: number for number, signal in enumerate(self.program.sensors)}
        # A sensor has been read if its stamp is `now`. Each instant clears one stamp, so all are before `now` recurs.
        if self._sensors:
            self._stamps = self.module.field(f"[{len(self._sensors)} x i32]", "stamps")
            self._now = self.module.field("i32", "now")
        if self.program.types:
            self._state = "@" + storage.bridge_name("state")
            self.module.globals[self._state] = f"{self._state} = external global {STATE}"
        else:
            self._state = "@esterel.one"
            self.module.globals[self._state] = f"{self._state} = internal global {STATE} zeroinitializer"
        for cell in storage.task_cells:
            storage.declare(cell)
        print_reaction(routine, self)
        for signal in self.inputs:
            self._input_function(signal)
        self._controls()
        self._tasks()

    def _export(self, result: str, name: str, *parameters: str) -> tuple[LlvmFunction, LlvmData]:
        code, data = self.function(result, name, *parameters)
        code.state = LlvmValue(f"{STATE}*", self._state)
        return code, data

    def _public(self, role: str, signal: Signal) -> str:
        return self._names.public(f"{role}_{self._names.signal(signal)}")

    # Inputs

    def _port_cell(self, signal: Signal) -> Cell:
        assert signal.type
        if signal not in self._ports:
            type_ = array(signal.type, 2) if signal in self._numbers else signal.type
            self._ports[signal] = Cell(f"{signal.name}_port", type_, signal.place)
            self.storage.shared.add(self._ports[signal])
        return self._ports[signal]

    def _flag(self, code: LlvmFunction, flags: tuple[str, int], number: int | LlvmValue) -> LlvmValue:
        return code.element(code.member(flags), constant(32, number) if isinstance(number, int) else number)

    def _buffer(self, data: LlvmData, signal: Signal, side: LlvmValue) -> LlvmValue:
        return data.element(self._port_cell(signal), data.code.resize(data.code.resize(side, 1), 32))

    def _fitted(self, value: d.Expression, signal: Signal) -> d.Expression:
        if value.type != STRING or not self.storage.checks:
            return value
        return d.Apply(STRING, Op.FIT, (value,), signal.place, Failure(Fault.STRING_LENGTH, signal.place, signal.name))

    def _input_function(self, signal: Signal) -> None:
        type_, number, name = signal.type, self._numbers[signal], self._public("I", signal)
        if type_ and is_pointed_to(type_):
            self.bridged_inputs[name] = signal
            name = self.storage.bridge_name(f"from_{name}")
        code, _ = self._export("void", name, *([parameter(type_, "%value")] if type_ else []))
        given, taken = self._flag(code, self._given, number), self._flag(code, self._taken, number)
        code.go(again := code.fresh("again"))
        code.begin(again)
        side = code.binary("xor", before := code.load(taken, volatile=True), _RAISED)
        if signal in self._ports:
            self._write_buffer(code, signal, side, code.binary("icmp eq", code.load(given, volatile=True), side))
            code.do(_AGAINST_INTERRUPTS)
            if not signal.combine:  # a reaction that interrupts this may take an earlier value, and with it the buffer
                code.branch(code.binary("icmp eq", code.load(taken, volatile=True), before), "written", again)
                code.begin("written")
        code.store(side, given, volatile=True)
        for level, flags in enumerate(self._groups, 1):
            code.store(_RAISED, self._flag(code, flags, number // WORD**level), volatile=True)
        code.do("ret void")

    def _write_buffer(self, code: LlvmFunction, signal: Signal, side: LlvmValue, is_pending: LlvmValue) -> None:
        type_, place = signal.type, signal.place
        assert type_
        buffer, given = Cell(signal.name, type_, place), d.Value(type_, signal, place)
        data = LlvmData(self.storage, code, lambda *_: LlvmValue(passed_type(type_), "%value"))
        data.own_cells[buffer] = lambda: self._buffer(data, signal, side)
        if not signal.combine:
            data.effect(Store(buffer, self._fitted(given, signal)))
            return
        if isinstance(signal.combine, d.Function):
            combined: d.Expression = d.HostCall(type_, signal.combine, (read(buffer), given), place)
        else:
            combined = d.Apply(type_, signal.combine, (read(buffer), given), place)
        for condition, value in ((is_pending, combined), (code.binary("xor", is_pending, constant(1, 1)), given)):
            with code.only_if(condition):
                data.effect(Store(buffer, self._fitted(value, signal)))

    def input_word(self, data: LlvmData, number: LlvmValue) -> LlvmValue:
        code, first = data.code, data.code.binary("mul", number, constant(32, WORD))
        now = code.load_bytes(self._flag(code, self._given, first), self._lanes, volatile=True)
        before = code.load_bytes(taken := self._flag(code, self._taken, first), self._lanes)
        code.do(f"store volatile {now}, {code.pointer(taken, now.type)}, align 1")
        code.do(_AGAINST_INTERRUPTS)
        return code.flag_bits(code.binary("xor", now, before))

    @contextmanager
    def each_input_word(self, data: LlvmData) -> Iterator[LlvmValue]:
        """The flag of a group is lowered before its members are looked at, so none is missed that comes meanwhile."""
        code, count, number = data.code, self.input_words, constant(32, 0)
        while count > 1:
            count = -(-count // WORD)
            self._groups.append(self.module.field(f"[{count * WORD} x i8]", "groups of inputs that have come"))
        with ExitStack() as loops:
            for flags in reversed(self._groups):
                first = code.binary("mul", number, constant(32, WORD))
                raised = code.flag_bits(code.load_bytes(self._flag(code, flags, first), WORD, volatile=True))
                number = loops.enter_context(code.each_bit(raised, first))
                code.store(_LOWERED, self._flag(code, flags, number), volatile=True)
                code.do("fence seq_cst")
            yield number

    def port(self, data: LlvmData, signal: Signal) -> LlvmValue:
        """A sensor is read on demand, at most once in an instant."""
        code, cell = data.code, self._port_cell(signal)
        assert signal.type
        if signal in self._numbers:
            side = code.load(self._flag(code, self._taken, self._numbers[signal]))
            return data.raw(signal.type, self._buffer(data, signal, side))
        stamp, now = self._flag(code, self._stamps, self._sensors[signal]), code.load(code.member(self._now))
        with code.only_if(code.binary("icmp ne", code.load(stamp), now)):
            code.store(now, stamp)
            reading = data.call_host(d.Function(self._public("S", signal), (), cell.type, signal.place), [])
            sensed = self._fitted(d.Value(cell.type, signal, signal.place), signal)
            LlvmData(self.storage, code, lambda *_: reading).effect(Store(cell, sensed))
        return data.raw(cell.type, data.address(cell))

    # Outputs, and the functions that run it

    def deliver(self, data: LlvmData, signal: Signal, value: Cell | None) -> None:
        types = (signal.type,) if signal.type else ()
        arguments = [data.for_host(read(value), signal.type)] if value and signal.type else []
        data.call_host(d.Procedure(self._public("O", signal), (), types, signal.place), arguments)

    def _controls(self) -> None:
        run = self._names.public("run")
        code, data = self._export("i32", run)
        if self._sensors:
            before, zero = code.load(code.member(self._now)), constant(32, 0)
            before = code.select(code.binary("icmp eq", before, constant(32, len(self._sensors))), zero, before)
            code.store(zero, self._flag(code, self._stamps, before))
            code.store(code.binary("add", before, constant(32, 1)), code.member(self._now))
        code.do(f"ret {code.resize(code.call('i1', '@esterel.react', code.state), 32)}")
        if name := self._names.reaction():
            code, _ = self._export("i32", name)
            code.do(f"ret {code.call('i32', f'@{run}')}")
        code, data = self._export("i32", self._names.public("reset"))
        self.storage.clear_state(code)
        for site in self._sites:
            code.call("void", "@esterel.reset_task", self.task_flags(data, site))
        code.do("ret i32 0")
        code, _ = self._export("i32", self._names.public("getError"))
        code.do(f"ret {code.load(code.member(self.storage.error))}")

    # Tasks

    def _status(self, site: TaskSite) -> LlvmValue:
        name = self._names.signal(site.launch.signal)
        return LlvmValue(
            f"{EXEC_STATUS}*", "@" + self._names.public(f"exec_status_{name}{'_' * name.startswith('array')}")
        )

    def task_flags(self, data: LlvmData, site: TaskSite) -> LlvmValue:
        return data.code.pointer(self._status(site), "i32")

    def _tasks(self) -> None:
        by_task: dict[str, list[TaskSite]] = defaultdict(list, {task.name: [] for task in self.program.tasks})
        for number, site in enumerate(self._sites):
            siblings = by_task[site.launch.task.name]
            self._status_record(site, number, len(siblings))
            siblings.append(site)
        groups = {"": self._sites} | {f"_of_{name}": sites for name, sites in by_task.items()} if by_task else {}
        for suffix, sites in groups.items():
            name = self._names.public(f"exec_status_array{suffix}")
            listed = ", ".join([*(str(self._status(site)) for site in sites), f"{EXEC_STATUS}* null"])
            self.module.globals[name] = f"@{name} = global [{len(sites) + 1} x {EXEC_STATUS}*] [{listed}]"
            self._export("i32", self._names.public(f"number_of_execs{suffix}"))[0].do(f"ret i32 {len(sites)}")

    def _status_record(self, site: TaskSite, number: int, number_in_task: int) -> None:
        """`pStart` calls the host's function with the task's references, its arguments and the record."""
        task, signal, status = site.launch.task, site.launch.signal, self._status(site)
        code, data = self._export("internal void", f"esterel.start{number}", f"{POINTER} %callee")
        callee, addresses = LlvmValue(POINTER, "%callee"), [code.pointer(data.address(c)) for c in site.references]
        values = [data.for_host(read(cell), type_) for cell, type_ in zip(site.arguments, task.parameters, strict=True)]
        types = ", ".join(value.type for value in (*task.as_declared(addresses + values), status))
        passed = task.as_declared([*map(str, addresses), *map(parameter, task.parameters, (v.text for v in values))])
        if any(map(is_pointed_to, task.parameters)):
            self.bridged_starts[name := self.storage.bridge_name(f"start_{task.name}")] = task
            self.module.globals[name] = f"declare void @{name}({types}, {POINTER})"
            code.call("void", f"@{name}", *passed, status, callee)
        else:
            code.call("void", code.cast("bitcast", callee, f"void ({types})*").text, *passed, status)
        code.do("ret void")
        start, name = f"void ({POINTER})* @esterel.start{number}", self._public("I", signal)
        returns = f"void ({passed_type(signal.type) if signal.type else ''})* @{name}"
        if name in self.bridged_inputs:
            self.module.globals[name] = f"declare void @{name}({POINTER})"  # only its address is used
        pointers = ", ".join(f"{POINTER} bitcast ({function} to {POINTER})" for function in (start, returns))
        members = f"i32 0, i32 {number}, i32 {number_in_task}, {pointers}"
        self.module.globals[status.text] = f"{status.text} = global {EXEC_STATUS} {{ {members} }}"
