"""The outside of the module: its name, ports and parameters, and the modules that the user supplies.

It is settled from the program alone, so it is the same at every level, and what hardware cannot express is refused
before any work is done.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.files import runtime_text
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Function, Procedure, Role, Signal
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.rtl import BIT, Component, Net, NetKind, NetType
from esterel.ir.types import KINDS, Kind, Type
from esterel.ir.values import leaves
from esterel.passes.rtl.enumerations import legend
from esterel.source import Place
from esterel.support.names import Names

LONGEST_NAME = 1000  # tools need take only 1,024 characters. The end is kept, where a path has its own name


class HardwareOptions(NamedTuple):
    """What the user can choose."""

    clock_enable: bool = False
    error_port: bool = False
    clock_gating: bool = False
    widths: Mapping[str, int] = MappingProxyType({})  # of the abstract types
    asynchronous_reset: bool = False
    reset_level: int = 1  # at which it is active
    clock_name: str = "clk"
    reset_name: str = ""  # by default `rst`, or `rst_n` if it is active low
    power_up: bool = True  # as zero
    assertions: bool = False
    kept: tuple[str, ...] = ()  # the modules that stay modules
    hierarchy: bool = False  # all do

    @property
    def needs_checks(self) -> bool:
        return self.error_port or self.assertions


class Language(NamedTuple):
    title: str
    suffix: str
    strict: bool  # one name space that ignores case, and underscores only between other characters
    exported_as: str = ""  # the language whose reserved words it must avoid, if that is another

    def names(self) -> Names:
        """A name that is taken or reserved is followed by the first of _1, _2... that makes it free."""
        lines = runtime_text(f"hdl/reserved_{(self.exported_as or self.title).lower()}.txt").splitlines()
        reserved = [word for line in lines if not line.startswith("#") for word in line.split()]
        return Names(reserved, legal=self._legal, key=str.lower if self.strict else str, first_number=1)

    def _legal(self, name: str) -> str:
        name = re.sub("[^A-Za-z0-9_]", "_", name.replace("]", ""))[-LONGEST_NAME:]
        if self.strict:
            name = re.sub("_+", "_", name).strip("_")
        return name if name[:1].isalpha() else f"n{name}"


VERILOG = Language("Verilog", ".v", strict=False)
VHDL = Language("VHDL", ".vhd", strict=True)
CIRCT = Language("CIRCT", ".mlir", strict=False, exported_as="Verilog")
LANGUAGES = {"verilog": VERILOG, "vhdl": VHDL, "circt": CIRCT}


class SignalPorts(NamedTuple):
    """The ports of a signal in one direction."""

    presence: Net | None
    value: Net | None


class Pinout:
    """Its `names` go on to name the inside, so it serves one design."""

    def __init__(
        self,
        program: k.Program,
        language: Language,
        options: HardwareOptions,
        name: str = "",
        others: Iterable[str] = (),
    ) -> None:
        """A kept module is given its `name`. The names of the `others` in the design are left free."""
        self.language = language
        self.options = options
        self._check(program)
        self.names = names = language.names()
        for other in others if language.strict else ():
            names.claim(other)
        reset_name = options.reset_name or ("rst" if options.reset_level else "rst_n")
        self.resets: dict[Net, Net] = {}  # of each clock
        if not program.clocks:
            self.resets = {self._chosen_port(options.clock_name): self._chosen_port(reset_name)}
        self.enable = Net(BIT, names.fresh("clk_enable")) if options.clock_enable else None
        self.error = Net(BIT, names.fresh("run_error")) if options.error_port else None
        self._modules = names if language.strict else language.names()
        self.host_objects = Uses(program).host_objects if program.needs_host else {}  # those that the program uses
        for used in self.host_objects:
            if not isinstance(used, Constant):
                self._claim(self._modules, used)
        self.parameters = {constant: self._parameter(constant) for constant in program.constants}
        self.name = name or names.fresh(program.name)
        while not name and self._modules is not names and not self._modules.claim(self.name):
            self.name = names.fresh(program.name)
        self.inputs: dict[Signal, SignalPorts] = {}
        self.outputs: dict[Signal, SignalPorts] = {}
        self.ports = {net: False for pair in self.resets.items() for net in pair}  # True for an output
        self.inner: list[Net] = []  # the ends of hidden signals, which join the module to its instances
        declared = [signal for signal in program.interface if not signal.hidden]
        self._named_as_declared = {s for s in declared if s.role is not Role.SENSOR and names.claim(s.name)}
        for signal in program.interface:
            if signal.role is not Role.OUTPUT:
                self.inputs[signal] = self._add_ports(signal, signal.name, False)
            if signal.clock and (clock := self.inputs[signal].presence):
                self.resets[clock] = Net(BIT, names.fresh(f"{clock.name}_{reset_name}"))
                self.ports[self.resets[clock]] = False
            if signal.is_output:
                self.outputs[signal] = self._add_ports(signal, signal.name + "_out" * signal.is_input, True)
        self.clock, self.reset = next(iter(self.resets.items()))
        self.ports |= {net: net is self.error for net in (self.enable, self.error) if net}
        if name:  # as an instance has them
            self.ports = dict(sorted(self.ports.items(), key=lambda port: port[1]))

    def module_name(self, role: str) -> str:
        """For another module of ours."""
        return self._modules.fresh(f"{self.name}_{role}")

    def claim_module(self, name: str) -> bool:
        """For a module of the user's."""
        return self._modules.claim(name)

    def net_type(self, type_: Type) -> NetType:
        """Of a value, or of the elements of an array, inside the module."""
        type_ = type_.element or type_
        if type_.is_whole:
            return NetType(NetKind.SIGNED if type_.signed else NetKind.UNSIGNED, type_.width)
        return BIT if type_.kind is Kind.BOOLEAN else NetType(NetKind.UNSIGNED, self.options.widths[type_.name])

    def port_type(self, type_: Type) -> NetType:
        if type_.element:
            return NetType(NetKind.VECTOR, type_.length * type_.element.width)
        inside = self.net_type(type_)
        return inside if inside == BIT or type_.is_whole_number else NetType(NetKind.VECTOR, inside.width)

    def component(self, callee: Function | Procedure) -> Component:
        def nets(pattern: str, types: tuple[Type, ...]) -> tuple[Net, ...]:
            return tuple(Net(self.port_type(type_), pattern.format(n)) for n, type_ in enumerate(types))

        arguments = nets("arg{}", callee.parameters)
        if isinstance(callee, Function):
            return Component(callee.name, arguments, nets("result", (callee.result,)))
        references = callee.references
        return Component(callee.name, nets("ref{}", references) + arguments, nets("ref{}_out", references))

    def _chosen_port(self, name: str) -> Net:
        if not self.names.claim(name):
            raise UsageError(
                f"a port cannot be named {name!r} in {self.language.title}: it is reserved, taken or not legal"
            )
        return Net(BIT, name)

    def _claim(self, names: Names, host_object: HostObject) -> None:
        if not names.claim(host_object.name):
            message = f"the host's {host_object.name} cannot have that name in {self.language.title}"
            notes = ("note: the name is reserved, taken or not a legal one there", "help: rename it")
            raise ProgramError(Diagnostic("target", message, host_object.place, notes=notes))

    def _parameter(self, constant: Constant) -> Net:
        self._claim(self.names, constant)
        type_ = self.port_type(constant.type)
        return Net(type_._replace(kind=NetKind.INTEGER) if constant.type.kind is Kind.INTEGER else type_, constant.name)

    def _add_ports(self, signal: Signal, stem: str, is_output: bool) -> SignalPorts:
        presence = value = None
        if signal.role is not Role.SENSOR and not signal.held:
            keeps_name = signal in self._named_as_declared and stem == signal.name
            presence = Net(BIT, stem if keeps_name else self.names.fresh(stem))
            presence.comment = "" if presence.name == stem else f"signal {signal.name}"
        if signal.type:
            value = Net(self.port_type(signal.type), self.names.fresh(f"{stem}_value"))
            value.comment = "" if value.name == f"{stem}_value" else f"value of {signal.name}"
            value.comment = ", ".join(filter(None, [value.comment, legend(signal.type)]))
        if signal.hidden:
            self.inner += filter(None, (presence, value))
        else:
            self.ports |= {net: is_output for net in (presence, value) if net}
        return SignalPorts(presence, value)

    # What hardware cannot express

    def _check(self, program: k.Program) -> None:
        for name in self.options.widths:
            if name not in [type_.name for type_ in program.types]:
                raise UsageError(f"--width {name}: the program has no abstract type of that name")
        if program.clocks and (self.options.clock_enable or self.options.clock_name != "clk"):
            raise UsageError("--clock-enable and --clock-name are for a module: a multiclock unit declares its clocks")
        for launch in program.launches:
            raise _refusal("hardware cannot run a task", launch.place, "use an output and an input instead")
        self.check_types(_declared_types(program))

    def check_types(self, types: Iterable[tuple[Type, Place]]) -> None:
        for type_, place in types:
            type_ = type_.element or type_
            if lacking := next((leaf.type for leaf in leaves(type_) if not KINDS[leaf.type.kind].hardware), None):
                raise _refusal(f"hardware has no values of type {lacking}", place, "use an integer or an abstract type")
            if type_.kind is Kind.ABSTRACT and type_.name not in self.options.widths:
                raise _refusal(f"the width of type {type_} is not known", place, f"give it, as in --width {type_}=8")


def _refusal(message: str, place: Place, advice: str) -> ProgramError:
    return ProgramError(Diagnostic("target", message, place, notes=(f"help: {advice}",)))


def _declared_types(program: k.Program) -> Iterator[tuple[Type, Place]]:
    yield from ((signal.type, signal.place) for signal in program.interface if signal.type)
    yield from ((constant.type, constant.place) for constant in program.constants)
    for statement in k.statements(program.body):
        if isinstance(statement, k.DeclareSignals):
            yield from ((signal.type, signal.place) for signal in statement.signals if signal.type)
        elif isinstance(statement, k.DeclareVariables):
            yield from ((variable.type, variable.place) for variable in statement.variables)


def file_name(path: str) -> str:
    """For a comment: nothing in it can end the comment, or be taken for a directive."""
    return re.sub(r"[^A-Za-z0-9_.+-]", "?", os.path.basename(path))


def origin(place: Place) -> str:
    inside = f" in {place.instance.label}" if place.instance else ""
    return f"at {file_name(place.source.name)}:{place.line}{inside}"
