"""The classic interface around the modules' functions, and the whole file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from esterel.backends.c import names as c_names
from esterel.backends.c.aggregates import AggregatePrinter
from esterel.backends.c.frame import support_sections
from esterel.backends.c.host import TEXT, HostDeclarations, value_type
from esterel.backends.c.interfaces import ClassicUnit
from esterel.backends.c.readable.code import CLine, Code, flattened, headed, text_of, when
from esterel.backends.c.readable.control import ControlPrinter
from esterel.backends.c.readable.data import CText, DataContext, ReadableData, choice
from esterel.backends.c.readable.layout import INPUTS, SELF, CFunction, Layout, Span, declared
from esterel.backends.c.readable.nodes import NodePrinter
from esterel.backends.c.unit import banner, is_zero
from esterel.files import runtime_text
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Cell, Invoke, Lifetime, Store, read
from esterel.ir.kernel.data import Apply, Expression, Failure, Function, HostCall, Signal, Value
from esterel.ir.operators import Fault, Op
from esterel.ir.types import STRING
from esterel.passes.grc.schedule import Schedule
from esterel.support.names import Names

STATE = "esterel_memory.program"
_MACROS = "NULL", "EOF", "BUFSIZ", "FILE", "errno", "stdin", "stdout", "stderr", "AVR", "WIN32", "i386"
_OWN_WORDS = "self", "inputs", "value", "present", "program", "banks", "open"


class _Declarations(HostDeclarations):
    def declare(self, result: str, name: str, parameters: Sequence[str], group: str = "") -> str:
        """MISRA wants the parameters named."""
        if TEXT not in parameters:
            parameters = [declared(type_, f"esterel_{number}") for number, type_ in enumerate(parameters, 1)]
        return super().declare(result, name, parameters, group)


class ReadableUnit(ClassicUnit):
    """It takes from the classic unit the public names, the declarations of the host's objects and the tasks' records.

    Inputs gather in one of two banks. A reaction first changes banks, so it can be interrupted by an input.
    """

    def __init__(self, graph: g.Graph, base: str, checks: bool) -> None:
        super().__init__(graph.program, base, False, checks, False)
        program = self.program
        self.host = _Declarations(program, self.names, base)
        self._graph = graph
        self._host_names = c_names.host_names(program)
        prefixes = [*dict.fromkeys(f"{module.name}_" for module in program.modules), *c_names.OWN_PREFIXES]
        self._global = re.compile(rf"({'|'.join(prefixes)})(?!\d+$)")  # how every name of the file begins
        public = [self._public(role, signal) for signal in program.interface for role in ("I", "O", "S")]
        public += [self.names.public(suffix) for suffix in ("run", "reset", "getError")]
        self._layout = Layout(program, self._local_names, Names([*self._host_names, *public], legal=_identifier))
        acts = [node for node in g.in_control_order(graph.root) if isinstance(node, g.Act)]
        shared = {cell for act in acts for e in act.action.effects if isinstance(e, Invoke) for cell in e.references}
        shared.update(cell for site in graph.tasks for cell in site.references)
        enumerations = {type_.name: type_ for type_ in program.named_types if type_.enumerators}
        self._context = DataContext(
            self._layout,
            self.host,
            program.integer,
            checks,
            shared,
            set(),
            {},
            self._borrowed,
            AggregatePrinter(self.frame),
            enumerations,
        )
        self._readable = ReadableData(self._context, self._port_value)
        self._is_borrowing = bool(program.named_types or program.widest_vector)
        members = self._local_names()
        self._presence = {signal: members.fresh(signal.name) for signal in program.inputs}
        self._bank_names = self._local_names()
        self._memory_names = self._local_names()
        self._bank: dict[Signal, Cell] = {}
        self._bank_members: list[str] = []
        self._memory_members: list[str] = []
        self._readers: dict[Signal, str] = {}
        self._functions: list[CFunction] = []
        self.frame.support.clear()

    def _local_names(self) -> Names:
        return Names(_OWN_WORDS, legal=self._legal_local)

    def _legal_local(self, name: str) -> str:
        """The user's own name, unless C, the host or the file has it."""
        name = _identifier(name)
        is_taken = name in c_names.KEYWORDS or name in self._host_names or name == self.program.name
        is_taken = is_taken or name in _MACROS or self._global.match(name) is not None
        return name + "_" * is_taken if name + "_" not in self._host_names else self._legal_local(f"{name}_{name}")

    def _borrowed(self, e: Apply, texts: list[str]) -> str:
        cells = [Cell("operand", operand.type, e.place) for operand in e.operands]
        self.frame.cells.update(zip(cells, texts, strict=True))
        self._is_borrowing = True
        return self.data.expression(Apply(e.type, e.op, tuple(map(read, cells)), e.place))

    # Inputs and sensors

    def _port_value(self, signal: Signal) -> tuple[str, bool]:
        if signal.is_input:
            return self._context.cells[self._banked(signal)].read, False
        if signal not in self._readers:
            self._readers[signal] = f"esterel_read_{self.names.signal(signal)}"
        return f"{self._readers[signal]}()", False

    def _fixed_cell(self, signal: Signal, names: Names, members: list[str], access: str) -> Cell:
        """A cell that lies in a struct of the interface."""
        assert signal.type
        cell = Cell(f"{signal.name}_value", signal.type, signal.place._replace(instance=None))
        variable, name = self._readable.variable(cell), names.fresh(cell.name)
        variable.span, variable.access = Span.INPUT, access + name
        members.append(f"{declared(variable.type, name)}{variable.dimensions};")
        return cell

    def _banked(self, signal: Signal) -> Cell:
        if signal not in self._bank:
            self._bank[signal] = self._fixed_cell(signal, self._bank_names, self._bank_members, f"{INPUTS}->")
        return self._bank[signal]

    def _add(self, signature: str, code: Code) -> None:
        function = CFunction(None, "", None, None)
        function.signature = signature
        self._layout.add(function, code)
        self._functions.append(function)
        if not signature.startswith("static"):
            self._prototypes.append(f"{signature};")

    def _fitted(self, value: Expression, signal: Signal) -> Expression:
        failure = Failure(Fault.STRING_LENGTH, signal.place)
        return Apply(STRING, Op.FIT, (value,), signal.place, failure) if value.type == STRING else value

    def _add_input(self, signal: Signal) -> None:
        name, present = self._public("I", signal), f"inputs->present.{self._presence[signal]}"
        code: Code = ["esterel_inputs *const inputs = &esterel_memory.banks[esterel_memory.open];"]
        if signal.type:
            cell, given = self._banked(signal), Value(signal.type, signal, signal.place)
            data = ReadableData(self._context, lambda _: ("value", True))
            first = data.effects([Store(cell, self._fitted(given, signal))])
            if isinstance(signal.combine, Function):
                combined: Expression = HostCall(signal.type, signal.combine, (read(cell), given), signal.place)
            elif signal.combine:
                combined = Apply(signal.type, signal.combine, (read(cell), given), signal.place)
            again = data.effects([Store(cell, self._fitted(combined, signal))]) if signal.combine else []
            code += [*(choice(CText(present, "bool"), again, first) if again else first), "esterel_barrier();"]
        parameter = declared(value_type(signal.type), "value") if signal.type else "void"
        self._add(f"void {name}({parameter})", headed(signal.place, [*code, f"{present} = true;"]))

    def _add_sensor(self, signal: Signal, reader: str) -> str:
        """A function that asks the host at most once in an instant. Gives the statement that allows it again."""
        assert signal.type
        cell = self._fixed_cell(signal, self._memory_names, self._memory_members, "esterel_memory.")
        known = self._memory_names.fresh(f"{signal.name}_known")
        self._memory_members.append(f"bool {known};")
        call = self.host.declare(value_type(signal.type), self._public("S", signal), []) + "()"
        data = ReadableData(self._context, lambda _: (call, True))
        asking = data.effects([Store(cell, self._fitted(Value(signal.type, signal, signal.place), signal))])
        variable = self._context.cells[cell]
        code = when(f"!esterel_memory.{known}", [*asking, f"esterel_memory.{known} = true;"])
        signature = f"static {declared(TEXT if signal.type == STRING else variable.type, reader)}(void)"
        self._add(signature, headed(signal.place, [*code, f"return {variable.read};"]))
        return f"esterel_memory.{known} = false;"

    # The reaction

    def _reaction(self, schedule: Schedule, monitor: bool) -> CFunction:
        graph, data = self._graph, self._readable
        nodes = NodePrinter(graph, self._layout, data, lambda signal: f"present.{self._presence[signal]}")
        function = CFunction(None, "react", None, None)
        function.result, function.remark = "bool", "One instant. Is the program still alive after it?"
        code: Code = []
        initial = [c for c in graph.cells if c.lifetime is Lifetime.KEPT and c.initial and not is_zero(c.initial)]
        if stores := [
            line for c in initial if c.initial for line in headed(c.place, data.effects([Store(c, c.initial)]))
        ]:
            started = self._layout.variable("started", "bool", None, Span.KEPT)
            code += when(f"!{started.read}", [f"{started.written} = true;", *stores])
        code += ControlPrinter(graph, schedule, nodes, self._layout, monitor).slice(schedule.main, function)
        for site in graph.tasks:
            flags = [data.variable(site.started).read, data.variable(site.resumed).read]
            facts = [nodes.is_selected(site.stop).operand, *flags, nodes.bit(graph.inputs[site.launch.signal]).read]
            report = self.frame.call(
                "report_task", f"&{self.task_status(site)}", *[f"{fact} ? 1 : 0" for fact in facts]
            )
            code += headed(site.launch.place, [f"{report};"])
        for signal, incarnation in graph.outputs.items():
            name, cell = self._public("O", signal), graph.values.get(signal)
            self.host.declare("void", name, [value_type(cell.type)] if cell else [], "OUTPUT_FUNCTION")
            before, value = data.host_value(read(cell)) if cell else ([], "")
            status = nodes.bit(incarnation)
            status.is_small = False  # many locals that live to the end would be shuffled between registers
            code += headed(signal.place, when(status.read, [*before, f"{name}({value});"]))
        over = graph.threads[0].over
        alive = f"{nodes.state(over.thread).read} != {nodes.constant(over)}" if over else "true"
        self._layout.add(function, [*code, f"return {alive};"])
        return function

    def source(self, schedule: Schedule, monitor: bool, header: bool, own_name: str | None) -> str:
        """With a `header`, the interface has C linkage in C++ too. With the file's `own_name`, it has `#line`."""
        program, layout = self.program, self._layout
        reaction = self._reaction(schedule, monitor)
        forgetting = [self._add_sensor(signal, reader) for signal, reader in self._readers.items()]
        readers = [f"{function.signature};" for function in self._functions]
        for signal in program.inputs:
            self._add_input(signal)
        copies = [cell for site in self._graph.tasks for cell in site.references + site.arguments]
        layout.reach_from_outside([self._readable.variable(cell) for cell in copies])
        modules = layout.finish()
        interface = [line for function in self._functions for line in layout.interface_function(function, STATE)]
        self.frame.cells.update({cell: layout.member(self._context.cells[cell], STATE) for cell in copies})
        self.sites = list(self._graph.tasks)
        tasks = self._task_interface() if program.tasks else []
        controls = self._controls(reaction, forgetting)
        prototypes = [*self._prototypes]
        if header:
            self._declare_callbacks()
            prototypes = ['#ifdef __cplusplus\nextern "C" {', *self._prototypes, "}\n#endif", *prototypes]
        head, memory = self._head(), self._memory()
        before = [*head, *prototypes, *self.host.declarations(c_linkage=header), "", *self._input_types(), *readers]
        lines = [*_lines([*before, ""]), *modules, *_lines(["/* ==== The interface ==== */", "", *memory])]
        lines += [*interface, *_lines([*tasks, *controls, runtime_text("readable/end.h")])]
        return text_of(lines, own_name)

    def _controls(self, reaction: CFunction, forgetting: list[str]) -> list[str]:
        names, support = self.names, self._context.support
        given = {SELF: f"&{STATE}", INPUTS: "inputs"}
        body = [
            *forgetting,
            f"const bool alive = {reaction.name}({', '.join(map(given.__getitem__, reaction.pointers))});",
        ]
        if self.inputs:
            taking = "esterel_inputs *const inputs = &esterel_memory.banks[esterel_memory.open];"
            body = [taking, "esterel_memory.open ^= 1u;", "esterel_barrier();", *body]
            body += ["esterel_clear((unsigned char *)&inputs->present, sizeof inputs->present);"]
        resets = ["esterel_clear((unsigned char *)&esterel_memory, sizeof esterel_memory);"]
        resets += ["esterel_error = ESTEREL_NO_ERROR;"] * ("fail" in support)
        resets += [self.frame.call("reset_task", f"&{self.task_status(site)}") + ";" for site in self.sites]
        error = "(int)esterel_error" if "fail" in support else "0"
        support.update(["clear", *["barrier"] * bool(self.inputs)])
        return [
            self._reaction_functions([*body, "return alive ? 1 : 0;"]),
            self._export(f"int {names.public('reset')}(void)", [*resets, "return 0;"]),
            self._export(f"int {names.public('getError')}(void)", [f"return {error};"]),
        ]

    def _head(self) -> list[str]:
        is_long = self.program.integer.width > 16
        types = runtime_text("readable/types.h").replace("@INTEGER", "esterel_int32" if is_long else "int")
        borrowed = [runtime_text("c/tolerance.h"), *self.host.basic_types()] * self._is_borrowing
        tasks = [runtime_text("c/exec_status.h")] * bool(self.program.tasks)
        sections = support_sections(self._context.support, "readable/support.c")
        faults, bits = ",\n  ".join(f"ESTEREL_{fault.name}" for fault in Fault), "esterel_int32" if is_long else "short"
        sections = [text.replace("@BITS", bits).replace("@FAULTS", faults) for text in sections]
        lines = [banner(self.program), *borrowed, runtime_text("readable/begin.h"), types, *tasks, *sections]
        return [
            *lines,
            *support_sections(self.frame.support),
            *self.frame.table_definitions(),
            *self.host.inclusion(),
            "",
        ]

    def _input_types(self) -> list[str]:
        if not self.inputs:
            return []
        present: Code = ["struct {", [f"bool {name};" for name in self._presence.values()], "} present;"]
        code: Code = ["/* The inputs of one instant. */", "typedef struct {", [*present, *self._bank_members]]
        return _indented([*code, "} esterel_inputs;", ""])

    def _memory(self) -> list[str]:
        state, members = self._layout.state_type(), list(self._memory_members)
        if self.inputs:
            members = [
                "esterel_inputs banks[2];",
                "volatile unsigned char open; /* the bank that takes inputs */",
                *members,
            ]
        members = [f"{state} program;", *members] if state else members or ["bool unused;"]
        return _indented(
            ["/* All zeros is the initial state. */", "static struct {", [*members], "} esterel_memory;", ""]
        )


def _identifier(name: str) -> str:
    return name.replace("]", "").replace("[", "_").replace(".", "_").replace("-", "minus_")


def _lines(texts: list[str]) -> list[CLine]:
    return [CLine(0, text) for text in texts]


def _indented(code: Code) -> list[str]:
    return ["  " * line.depth + line.text for line in flattened(code)]
