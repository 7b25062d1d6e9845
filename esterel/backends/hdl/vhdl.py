"""Prints the register-transfer model as VHDL that is valid as 93 and as 2008."""

from __future__ import annotations

from typing import assert_never

from esterel.backends.hdl import spelling
from esterel.backends.hdl.spelling import filled, indented, paragraphs, spelling_of
from esterel.files import runtime_text
from esterel.ir import rtl
from esterel.ir.operators import COMPARISONS, OPERATORS, Op, Typing
from esterel.ir.rtl import BIT, Assignment, Expression, Net, NetKind, NetType, SizedNumber, Statement, WordOperation

COMMENT = "--"
LIBRARIES = ["library ieee;", "use ieee.std_logic_1164.all;", "use ieee.numeric_std.all;"]
USE_WORK = "use work.all;  -- VHDL-93 binds a component only to a visible entity"
IN_SYNTHESIS = "constant {} : std_logic := '1'\n-- pragma translate_off\nand '0'\n-- pragma translate_on\n;"
LARGEST_INTEGER = (1 << 31) - 1
SCALARS = (NetKind.BIT, NetKind.INTEGER)


def print_vhdl(module: rtl.RtlModule) -> str:
    return _VhdlPrinter(module).text()


def subtype(type_: NetType) -> str:
    return type_.kind.value + ("" if type_.kind in SCALARS else f"({type_.width - 1} downto 0)")


def zero(type_: NetType) -> str:
    """As an initial value."""
    return number(type_, 0) if type_.kind in SCALARS else "(others => '0')"


def number(type_: NetType, value: int) -> str:
    if type_.kind in SCALARS:
        return f"'{value}'" if type_ == BIT else str(value)
    if abs(value) <= LARGEST_INTEGER and type_.kind is not NetKind.VECTOR:
        return f"to_{type_.kind.value}({value}, {type_.width})"
    return f"""{type_.kind.value}'("{value % (1 << type_.width):0{type_.width}b}")"""


def _line(text: str, comment: str = "") -> list[str]:
    return spelling.statement(text, COMMENT, comment)


def _clause(keyword: str, items: list[tuple[str, str]]) -> list[str]:
    return indented([f"{keyword} (", *indented(spelling.listed(items, ";", COMMENT)), ");"]) if items else []


def _ports(ports: dict[Net, bool]) -> list[str]:
    items = [(f"{net.name} : {'out' if out else 'in'} {subtype(net.type)}", net.comment) for net, out in ports.items()]
    return _clause("port", items)


def _component(component: rtl.Component) -> list[str]:
    ports = {net: net in component.outputs for net in component.inputs + component.outputs}
    return [f"component {component.name} is", *_ports(ports), "end component;"]


def _instantiated(instance: rtl.Instantiation) -> str:
    """With generics the entity is named directly, as no one declaration of a component would have the ports' widths."""
    name, inputs, outputs, parameters = instance.component
    if not parameters:
        return f"{name} port map ({', '.join(net.name for net in instance.connections)})"
    generics = ", ".join(f"{generic} => {value}" for generic, value in parameters)
    ports = [f"{port.name} => {net.name}" for port, net in zip(inputs + outputs, instance.connections, strict=True)]
    return f"entity work.{name} generic map ({generics}) port map ({', '.join(ports)})"


def _refusal_if_unset(module: rtl.RtlModule, generic: Net) -> list[str]:
    """Having no default is enough, except at the top of GHDL's simulator, which takes the first value of the type."""
    if generic.type.kind is NetKind.INTEGER:
        is_set = f"""{generic.name} /= integer'left or {module.name}'path_name /= ":{module.name.lower()}:\""""
    else:
        bits = generic.name if generic.type == BIT else f"std_logic_vector({generic.name})"
        is_set = f"not ieee.std_logic_1164.is_x({bits})"
    report = f'report "generic {generic.name} must be set" severity std.standard.failure;'
    return ["-- pragma translate_off", f"assert {is_set}", *indented([report]), "-- pragma translate_on"]


def _synchronisers(names: list[str]) -> list[str]:
    lines = []
    for attribute, value in spelling.SYNCHRONISER.items() if names else ():
        lines.append(f"attribute {attribute} : std.standard.string;")
        lines += _line(f"attribute {attribute} of {', '.join(names)} : signal is\n{value};")
    return lines


def _cast(text: str, own: NetKind, wanted: NetKind) -> str:
    return text if own is wanted else f"{wanted.value}({text})"


class _VhdlPrinter:
    def __init__(self, module: rtl.RtlModule) -> None:
        self._module = module
        self._needs_to_logic = False
        self._constants: dict[str, str] = {}  # the declarations of those that are used

    def text(self) -> str:
        module = self._module
        refusals = [_refusal_if_unset(module, net) for net, required in module.parameters.items() if required]
        checks = map(self._assertions, module.assertions)
        statements = paragraphs([*refusals, *self._body(module.body), *map(self._loop, module.loops), *checks])
        components = {instance.component.name: instance.component for instance in module.body.instances}
        declarations = [
            runtime_text("hdl/to_logic.vhd").splitlines() if self._needs_to_logic else [],
            *[_component(component) for component in components.values() if not component.parameters],
            [line for text in sorted(self._constants.values()) for line in text.splitlines()],
            *[self._signals([table]) for table in module.tables],
            self._signals(module.registers, module.powers_up),
            _synchronisers([net.name for net in module.registers if net.synchronises]),
            self._signals(list(module.body.wires)),
        ]
        generics = [
            (f"{net.name} : {subtype(net.type)}" + ("" if required else f" := {zero(net.type)}"), "")
            for net, required in module.parameters.items()
        ]
        gate = runtime_text("hdl/clock_gate.vhd").replace("CELL", module.clock_gate.name) if module.clock_gate else ""
        sections = [
            [f"{COMMENT} {module.heading}"],
            gate.splitlines(),
            [*LIBRARIES, USE_WORK] if components else LIBRARIES,
            [f"entity {module.name} is", *_clause("generic", generics), *_ports(module.ports), "end entity;"],
            [f"architecture rtl of {module.name} is", *indented(paragraphs(declarations))],
            ["begin", *indented(statements), "end architecture;"],
        ]
        return "\n".join(paragraphs(sections)) + "\n"

    def _signals(self, nets: list[Net], initialised: bool = True) -> list[str]:
        """Initial values keep the simulator from warning of metavalues before the first reset."""
        lines = []
        for net in nets:
            type_, initial = subtype(net.type), zero(net.type)
            if net.length:
                name = self._module.array_names[net]
                lines.append(f"type {name} is array (0 to {net.length - 1}) of {type_};")
                type_, initial = name, f"(others => {initial})"
            if entries := self._module.tables.get(net):
                initial = f"({', '.join([number(net.type, entry) for entry in entries])})"
            start = f" := {initial}" if initialised else ""
            lines += _line(f"{'constant' if entries else 'signal'} {net.name} : {type_}{start};", net.comment)
        return lines

    def _body(self, body: rtl.ModuleBody) -> list[list[str]]:
        wires, drivers, instances = [], [], []
        for net, value in body.wires.items():
            wires += _line(f"{net.name}{self._driven(value)};", net.comment) if value else []
        for net, driver, comment in body.outputs:
            drivers += _line(f"{net.name}{self._driven(driver)};", comment)
        for instance in body.instances:
            instances += _line(f"{instance.name} : {_instantiated(instance)};", instance.comment)
        return [wires, instances, drivers, *map(self._process, body.processes)]

    def _process(self, process: rtl.ClockedProcess) -> list[str]:
        sensitivity, opening = process.clock.name, []
        if process.asynchronous:
            (net, level), resets = process.asynchronous
            sensitivity += f", {net.name}"
            opening = [f"if {net.name} = '{level}' then", *self._statements(resets)]
        edge = f"{'elsif' if opening else 'if'} rising_edge({process.clock.name}) then"
        body = [*opening, edge, *self._statements(process.statements), "end if;"]
        return [f"process ({sensitivity})", "begin", *indented(body), "end process;"]

    def _assertions(self, block: rtl.AssertionBlock) -> list[str]:
        checks = []
        for name, is_assumed, condition, comment in block.assertions:
            report = f'report "{"assumption" if is_assumed else "assertion"} {name} does not hold"'
            checks += _line(
                f"{name} : assert {self._condition(condition)}\n{report} severity std.standard.failure;", comment
            )
        edge = f"if rising_edge({block.clock.name}) and {self._condition(block.is_instant)} then"
        body = indented([edge, *indented(checks), "end if;"])
        return [
            "-- pragma translate_off",
            f"process ({block.clock.name})",
            "begin",
            *body,
            "end process;",
            "-- pragma translate_on",
        ]

    def _loop(self, loop: rtl.GenerateLoop) -> list[str]:
        return [
            f"{loop.name} : for {loop.counter.name} in 0 to {loop.length - 1} generate",
            *indented(self._signals(list(loop.body.wires))),
            "begin",
            *indented(paragraphs(self._body(loop.body))),
            "end generate;",
        ]

    # Statements

    def _statements(self, statements: list[Statement]) -> list[str]:
        lines = []
        for statement in statements:
            if isinstance(statement, Assignment):
                lines += self._assignment(statement)
                continue
            for position, (condition, body) in enumerate(statement.arms):
                keyword = "elsif" if position else "if"
                lines += _line(f"{keyword} {self._condition(condition)} then" if condition else "else")
                lines += self._statements(body)
            lines.append("end if;")
        return indented(lines)

    def _assignment(self, assignment: Assignment) -> list[str]:
        target, value, position, comment, low = assignment
        new, index = self._expression(value), f"({self._integer(position)})" if position else ""
        if target.packed and not position:
            new = f"(others => {new})"
        part = "" if low is None else f"({low + value.type.width - 1} downto {low})"
        return _line(f"{target.name}{index}{part} <= {new};", comment)

    # Expressions

    def _driven(self, driver: rtl.Driver) -> str:
        if not isinstance(driver, rtl.Multiplexer):
            return f" <= {self._expression(driver)}"
        arms = [f"{self._expression(value)} when {self._condition(condition)} else" for condition, value in driver.arms]
        return ("\n" if len(arms) > 1 else " ").join([" <=", *arms, self._expression(driver.otherwise)])

    def _condition(self, e: Expression) -> str:
        if isinstance(e, WordOperation) and e.op in COMPARISONS:
            return self._operation(e)
        if isinstance(e, WordOperation) and e.op is Op.NOT:
            return f"{self._operand(e.operands[0])} = '0'"
        return ("true" if e.value else "false") if isinstance(e, SizedNumber) else f"{self._operand(e)} = '1'"

    def _integer(self, e: Expression) -> str:
        if isinstance(e, SizedNumber):
            return str(e.value)
        return self._expression(e) if e.type.kind is NetKind.INTEGER else f"to_integer({self._expression(e)})"

    def _operand(self, e: Expression, among_gates: bool = False) -> str:
        text = self._expression(e)
        if not isinstance(e, WordOperation) or e.op in COMPARISONS or among_gates and e.op is Op.NOT:
            return text
        return text if spelling_of(e.op, e.type.signed).vhdl_is_call else f"({text})"

    def _expression(self, e: Expression) -> str:
        match e:
            case Net():
                return e.name
            case SizedNumber(_, _, name, True):
                self._constants[name] = IN_SYNTHESIS.format(name)
                return name
            case SizedNumber(type_, value, name):
                if name:
                    self._constants[name] = f"constant {name} : {subtype(type_)} := {number(type_, value)};"
                return name or number(type_, value)
            case rtl.PartSelect(type_, net, low):
                if type_ == BIT:
                    return f"{net.name}({low})"
                return _cast(f"{net.name}({low + type_.width - 1} downto {low})", net.type.kind, type_.kind)
            case rtl.ElementSelect(_, array, position):
                return f"{array.name}({self._integer(position)})"
            case rtl.Widening(type_, operand):
                return self._widened(operand, type_)
            case WordOperation(_, op, _):
                self._needs_to_logic |= op in COMPARISONS
                return f"to_logic({self._operation(e)})" if op in COMPARISONS else self._operation(e)
            case _:
                assert_never(e)

    def _operation(self, e: WordOperation) -> str:
        spelled, last = spelling_of(e.op, e.type.signed), e.operands[-1]
        is_named = isinstance(last, SizedNumber) and last.name
        is_natural = isinstance(last, SizedNumber) and last.type != BIT and 0 <= last.value <= LARGEST_INTEGER
        if OPERATORS[e.op].typing is Typing.SHIFT or spelled.vhdl_takes_integer and is_natural and not is_named:
            operands = [self._operand(e.operands[0]), self._integer(last)]
        else:
            operands = [self._operand(operand, among_gates=e.op in (Op.AND, Op.OR)) for operand in e.operands]
        return filled(spelled.vhdl, operands, e.type.width)

    def _widened(self, e: Expression, type_: NetType) -> str:
        text, kind = self._expression(e), e.type.kind
        if kind is NetKind.INTEGER:
            return f"to_signed({text}, {type_.width})"
        if type_.width > e.type.width:
            numeric = NetKind.SIGNED if e.type.signed else NetKind.UNSIGNED
            text, kind = f"resize({_cast(text, kind, numeric)}, {type_.width})", numeric
        return _cast(text, kind, type_.kind)
