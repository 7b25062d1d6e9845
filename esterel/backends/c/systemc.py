"""A clocked SystemC module around the re-entrant C reaction, as one header."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.backends.c.host import value_type
from esterel.backends.c.interfaces import ReentrantUnit
from esterel.backends.c.names import KEYWORDS, OWN_PREFIXES
from esterel.backends.c.unit import WORD, CProgram, banner
from esterel.files import runtime_text
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.types import BOOLEAN, STRING, Type

# Members of this module or of sc_module, and the best-known macros that SystemC's headers bring in.
_TAKEN = KEYWORDS | frozenset(
    """clk rst state alive error name basename kind wait halt sensitive sensitive_pos sensitive_neg dont_initialize
    print dump trace simcontext next_trigger timed_out std sc_core NULL EOF errno assert stdin stdout stderr BUFSIZ
    EDOM ERANGE INFINITY NAN DOMAIN OVERFLOW UNDERFLOW SING EXIT_SUCCESS EXIT_FAILURE RAND_MAX INT_MAX INT_MIN
    LONG_MAX LONG_MIN EIO EPERM EBUSY EEXIST EINVAL EAGAIN EFAULT EPIPE ETIME ETIMEDOUT""".split()  # noqa: SIM905
)
_TAKEN_PREFIXES = ("SC_", *OWN_PREFIXES)


def format_systemc(compiled: CProgram) -> str:
    unit = compiled.unit
    assert isinstance(unit, ReentrantUnit)
    guard = unit.names.public("SYSTEMC_H")
    internal = [f"static inline {prototype}" for prototype in compiled.prototypes]  # several files may include this
    source = compiled._replace(prototypes=internal).source
    opening = [banner(unit.program), f"#ifndef {guard}\n#define {guard}", runtime_text("c/systemc.h")]
    in_c = f'#define ESTEREL_C_HOST\nextern "C" {{\n{source}}}\n#undef ESTEREL_C_HOST\n'
    return "\n".join([*opening, in_c, *_SystemCModule(unit).lines(), "#endif\n"])


class _SystemCModule:
    def __init__(self, unit: ReentrantUnit) -> None:
        self._unit = unit
        own = unit.names.reaction()
        self._name = (
            own if own and own not in _TAKEN and not own.startswith(_TAKEN_PREFIXES) else unit.names.public("module")
        )
        self._taken = {*_TAKEN, self._name}
        interface = unit.program.interface
        self._own = {signal: self._fresh(unit.names.signal(signal)) for signal in interface}
        self._ports: list[tuple[str, str, str]] = []  # direction, type, name
        self._in: dict[Signal, tuple[str, str]] = {}
        self._out: dict[Signal, tuple[str, str]] = {}
        for signal in interface:
            if signal.role is not Role.OUTPUT:
                self._in[signal] = self._declare(signal, "in", self._own[signal])
            if signal.is_output:
                name = self._fresh(f"{self._own[signal]}_out") if signal.is_input else self._own[signal]
                self._out[signal] = self._declare(signal, "out", name)

    def _fresh(self, name: str) -> str:
        name += "_" if name.startswith(_TAKEN_PREFIXES) else ""
        while name in self._taken or not self._unit.names.is_free(name):
            name += "_"
        self._taken.add(name)
        return name

    def _declare(self, signal: Signal, direction: str, name: str) -> tuple[str, str]:
        value = self._fresh(f"{name}_value") if signal.type else ""
        if signal.role is not Role.SENSOR:
            self._ports.append((direction, "bool", name))
        if signal.type:
            self._ports.append((direction, _port_type(signal.type), value))
        return name, value

    def lines(self) -> Iterator[str]:
        """Any other macro that has the name of a port is set aside while the module is defined."""
        names = [self._name, *(name for _, _, name in self._ports)]
        yield from (f'#pragma push_macro("{name}")\n#undef {name}' for name in names)
        yield from self._definition()
        yield from (f'#pragma pop_macro("{name}")' for name in names)

    def _definition(self) -> Iterator[str]:
        names, name = self._unit.names, self._name
        ports = [("in", "bool", "clk"), ("in", "bool", "rst"), *self._ports]
        react, label = names.private("react"), names.private("name")
        yield "/* Each rising edge of clk runs one instant, then writes its outputs. rst is synchronous. */"
        yield f"struct {name} : sc_core::sc_module {{"
        yield from (f'  sc_core::sc_{direction}<{type_}> {port}{{"{port}"}};' for direction, type_, port in ports)
        yield f"  ::{names.public('state')} state;\n  bool alive = true;\n"
        yield f"  SC_HAS_PROCESS({name});"
        yield f"  explicit {name}(sc_core::sc_module_name {label}) : sc_core::sc_module({label}) {{"
        yield f"    ::{names.public('reset')}(&state);\n    SC_METHOD({react});"
        yield "    sensitive << clk.pos();\n    dont_initialize();\n  }\n"
        yield f"  int error() const {{ return ::{names.public('getError')}(&state); }}\n"
        yield f"  void {react}() {{"
        yield from (f"    {line}" for line in self._reaction())
        yield "  }\n};"

    def _reaction(self) -> Iterator[str]:
        unit, names = self._unit, self._unit.names
        inputs, outputs = names.private("inputs"), names.private("outputs")
        yield f"::{names.public('inputs')} {inputs}{{}};"
        yield f"::{names.public('outputs')} {outputs}{{}};"
        for number, signal in enumerate(unit.inputs):
            yield f"if ({self._in[signal][0]}.read()) {inputs}.present[{number // WORD}] |= 1u << {number % WORD};"
        for signal, (_, port) in self._in.items():
            if signal.type == STRING:
                yield f"{port}.read().copy({inputs}.{unit.fields[signal]}, STRLEN);"
            elif signal.type:
                yield f"{inputs}.{unit.fields[signal]} = {port}.read();"
        yield f"if (rst.read()) ::{names.public('reset')}(&state);"
        yield f"alive = rst.read() || ::{names.public('react')}(&state, &{inputs}, &{outputs});"
        for number, (signal, (status, port)) in enumerate(self._out.items()):
            present = f"{outputs}.present[{number // WORD}] >> {number % WORD} & 1"
            yield f"{status}.write({present});"
            if signal.type:
                yield f"if ({present}) {port}.write({outputs}.{unit.fields[signal]});"


def _port_type(type_: Type) -> str:
    return {BOOLEAN: "bool", STRING: "esterel_text"}.get(type_) or value_type(type_)
