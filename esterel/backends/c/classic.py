"""The classic interface: a function for each input, a callback for each output, and one global state."""

from __future__ import annotations

from collections import defaultdict

from esterel.backends.c.data import Data
from esterel.backends.c.host import reference_type, stored_type, value_type
from esterel.backends.c.support import call
from esterel.backends.c.unit import WORD, CProgram, Reaction, Unit, function
from esterel.ir.grc.actions import Action, Cell, Store, read
from esterel.ir.grc.graph import Act, TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, Function, HostCall, Signal, Value
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault, Op
from esterel.ir.types import STRING


class ClassicUnit(Unit):
    def __init__(self, program: Program, base: str, spilled: bool, checks: bool, latched_sensors: bool) -> None:
        super().__init__(program, base, spilled, checks, latched_sensors)
        self._present = [self.frame.kept("esterel_word", "inputs") for _ in range(self.input_words)]
        self._receptions: dict[Signal, Action] = {}
        self._exported: list[str] = []  # prototypes
        self._port_cells: dict[Signal, Cell] = {}
        self._sensor_readers = {
            s: self.names.private(f"read_{s.name}") for s in program.sensors if s not in self.inputs
        }

    def _port(self, signal: Signal) -> str:
        if signal in self._sensor_readers:
            return f"{self._sensor_readers[signal]}()"
        assert signal.type
        cell = self._port_cells.setdefault(signal, Cell(f"{signal.name}_port", signal.type, signal.place))
        return self.frame.cell(cell)

    def take_receptions(self, receptions: dict[Signal, Act]) -> list[Act]:
        self._receptions = {signal: node.action for signal, node in receptions.items() if not signal.combine}
        self._early = {cell: signal for signal, action in self._receptions.items() for cell in action.written()}
        return [receptions[signal] for signal in self._receptions]

    def input_word(self, number: int) -> str:
        return self._present[number]

    def _inputs_taken(self) -> list[str]:
        return [f"{word} = 0;" for word in self._present]

    def deliver(self, signal: Signal, value: Cell | None) -> str:
        name = self.names.public(f"O_{self.names.signal(signal)}")
        self.host.declare("void", name, [value_type(value.type)] if value else [], "OUTPUT_FUNCTION")
        return f"{name}({self._value(value) if value else ''});"

    def task_status(self, site: TaskSite) -> str:
        name = self.names.signal(site.launch.signal)
        return self.names.public(f"exec_status_{name}{'_' * name.startswith('array')}")

    def finish(self, reaction: Reaction) -> CProgram:
        frame, names = self.frame, self.names
        sensors, forgetting = self._sensor_functions("".join(reaction.definitions + reaction.body))
        receivers = [self._input_function(number, signal) for number, signal in enumerate(self.inputs)]
        tasks = self._task_interface() if self.program.tasks else []
        body = self._reaction_body(reaction._replace(opening=forgetting + reaction.opening))
        run = names.public("run")
        reactions = [self._export(f"int {names.reaction() or run}(void)", body)]
        if names.reaction():
            reactions.append(self._export(f"int {run}(void)", [f"  return {names.reaction()}();"]))
        resets = [call("clear", f"&{frame.state}", f"sizeof {frame.state}")]
        resets += [call("reset_task", f"&{self.task_status(site)}") for site in self.sites]
        controls = [
            self._export(f"int {names.public('reset')}(void)", [*(f"  {reset};" for reset in resets), "  return 0;"]),
            self._export(
                f"int {names.public('getError')}(void)", [f"  return {frame.error() if frame.failures else 0};"]
            ),
        ]
        state = ["static struct {", *frame.struct_members(), f"}} {frame.state};\n"]
        declarations = [*self.host.inclusion(), *self.host.declarations(), ""]
        code = [*state, *sensors, *receivers, *tasks, *reaction.definitions, *reactions, *controls]
        return self._program([*declarations, *code], self._header())

    def _export(self, signature: str, body: list[str]) -> str:
        self._exported.append(f"{signature};")
        return function(signature, body)

    def _header(self) -> list[str]:
        guard = self.names.public("INTERFACE_H")
        inclusion = self.host.inclusion() if self.program.types else []
        lines = [
            self._banner(),
            f"#ifndef {guard}\n#define {guard}",
            *self.host.basic_types(),
            *inclusion,
            *self._exported,
        ]
        lines.append("\n/* The host defines these. */")
        for signal in self.program.outputs:
            parameter = value_type(signal.type) if signal.type else "void"
            lines.append(f"void {self.names.public(f'O_{self.names.signal(signal)}')}({parameter});")
        for signal in self.program.sensors:
            assert signal.type
            lines.append(f"{value_type(signal.type)} {self.names.public(f'S_{self.names.signal(signal)}')}(void);")
        return [*lines, "#endif"]

    def _sensor_functions(self, code: str) -> tuple[list[str], list[str]]:
        """Functions that read each sensor at most once, and the statements that allow it again."""
        functions, forgetting = [], []
        for signal, reader in self._sensor_readers.items():
            if signal.type and f"{reader}()" in code:
                type_, dimensions = stored_type(signal.type)
                value = self.frame.kept(type_, signal.name, dimensions)
                known = self.frame.kept("unsigned char", f"{signal.name}_known")
                source = self.host.declare(
                    value_type(signal.type), self.names.public(f"S_{self.names.signal(signal)}"), []
                )
                reading = f"{source}()"
                if signal.type == STRING and self.frame.checks:
                    failure = Failure(Fault.STRING_LENGTH, signal.place, signal.name)
                    reading = call("fit", reading, "STRLEN", self.frame.reporting(failure))
                body = [f"  if (!{known}) {{ {self.data.copy(signal.type, value, reading)} }}", f"  {known} = 1;"]
                functions.append(
                    function(f"static {value_type(signal.type)} {reader}(void)", [*body, f"  return {value};"])
                )
                forgetting.append(f"{known} = 0;")
        return functions, forgetting

    def _input_function(self, number: int, signal: Signal) -> str:
        word, mask = self._present[number // WORD], f"{1 << number % WORD:#x}u"
        name = self.names.public(f"I_{self.names.signal(signal)}")
        body = [f"  {word} |= {mask};"]
        if not signal.type:
            return self._export(f"void {name}(void)", body)
        parameter = self.names.private("value")
        giving = Data(self.frame, self.host, lambda _: parameter)
        if signal in self._receptions:
            copy = giving.effects(self._receptions[signal].effects)
        elif signal in self._port_cells:
            copy = self._keep_at_port(giving, signal, self._port_cells[signal], f"{word} & {mask}")
        else:
            copy = ""
        return self._export(
            f"void {name}({value_type(signal.type)} {parameter})", [f"  {copy or f'(void){parameter};'}", *body]
        )

    def _keep_at_port(self, giving: Data, signal: Signal, port: Cell, present: str) -> str:
        def store(value: Expression) -> str:
            if port.type == STRING and self.frame.checks:
                value = Apply(
                    STRING, Op.FIT, (value,), port.place, Failure(Fault.STRING_LENGTH, port.place, signal.name)
                )
            return giving.effects([Store(port, value)])

        given = Value(port.type, signal, port.place)
        if not signal.combine:
            return store(given)
        operands = read(port), given
        if isinstance(signal.combine, Function):
            combined: Expression = HostCall(port.type, signal.combine, operands, port.place)
        else:
            combined = Apply(port.type, signal.combine, operands, port.place)
        return f"if ({present}) {{ {store(combined)} }} else {{ {store(given)} }}"

    def _task_interface(self) -> list[str]:
        parts = []
        by_task: dict[str, list[str]] = defaultdict(list, {task.name: [] for task in self.program.tasks})
        for number, site in enumerate(self.sites):
            status, starter = self.task_status(site), self.names.private("start_task")
            task, callee = site.launch.task, self.names.private("function")
            types = [*map(reference_type, task.references), *map(value_type, task.parameters), "__ExecStatus *"]
            arguments = [*map(self.data.address, site.references), *map(self._value, site.arguments), f"&{status}"]
            start = f"  ((void (*)({', '.join(types)})){callee})({', '.join(arguments)});"
            returns = self.names.public(f"I_{self.names.signal(site.launch.signal)}")
            fields = f"0, 0, 0, 0, 0, 0, {number}, {len(by_task[task.name])}, {starter}, (void (*)(void)){returns}"
            self._exported.append(f"extern __ExecStatus {status};")
            parts += [self._exported[-1], function(f"static void {starter}(void (*{callee})(void))", [start])]
            parts.append(f"__ExecStatus {status} = {{{fields}}};\n")
            by_task[task.name].append(f"&{status}")
        groups = {"": [f"&{self.task_status(site)}" for site in self.sites]}
        for suffix, statuses in (groups | {f"_of_{name}": found for name, found in by_task.items()}).items():
            array = self.names.public(f"exec_status_array{suffix}")
            self._exported.append(f"extern __ExecStatus *{array}[];")
            parts.append(f"__ExecStatus *{array}[] = {{{', '.join([*statuses, '0'])}}};")
            counter = self.names.public(f"number_of_execs{suffix}")
            parts.append(self._export(f"int {counter}(void)", [f"  return {len(statuses)};"]))
        return parts
