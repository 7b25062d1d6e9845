"""The outside of the module: its name, ports and parameters, and the modules that the user supplies."""

from __future__ import annotations

from typing import NamedTuple

from esterel.backends.hdl import rtl
from esterel.backends.hdl.limits import check_expressible
from esterel.backends.hdl.names import Language, Namespace
from esterel.backends.hdl.rtl import BIT, Net, Port, Shape, Style
from esterel.backends.hdl.settings import Settings
from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.kernel.data import Constant, Function, Procedure, Role, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.types import Kind, Type


class Pins(NamedTuple):
    """The ports of a signal in one direction."""

    presence: Net | None
    value: Net | None


class Interface:
    def __init__(self, program: Program, language: Language, settings: Settings) -> None:
        check_expressible(program, settings)
        self.language = language
        self.settings = settings
        self.names = names = Namespace(language)
        self.clock, self.reset = Net(BIT, names.fresh("clk")), Net(BIT, names.fresh("rst"))
        self.enable = Net(BIT, names.fresh("clk_enable")) if settings.clock_enable else None
        self.error = Net(BIT, names.fresh("run_error")) if settings.error_port else None
        self._modules = names if language.strict else Namespace(language)
        self.host_objects = Uses(program).host_objects if program.needs_host else {}  # those that the program uses
        for used in self.host_objects:
            if not isinstance(used, Constant):
                self._claim(self._modules, used)
        self.parameters = {constant: self._parameter(constant) for constant in program.constants}
        self.name = names.fresh(program.name)
        while self._modules is not names and not self._modules.claim(self.name):
            self.name = names.fresh(program.name)
        self.inputs: dict[Signal, Pins] = {}
        self.outputs: dict[Signal, Pins] = {}
        self.ports = [Port(self.clock, False), Port(self.reset, False)]
        own_names = [signal for signal in program.interface if signal.role is not Role.SENSOR]
        self._keepers = {signal for signal in own_names if names.claim(signal.name)}
        for signal in program.interface:
            if signal.role is not Role.OUTPUT:
                self.inputs[signal] = self._pins(signal, signal.name, False)
            if signal.is_output:
                self.outputs[signal] = self._pins(signal, signal.name + "_out" * signal.is_input, True)
        self.ports += [Port(net, net is self.error) for net in (self.enable, self.error) if net]

    def module_name(self, role: str) -> str:
        """For another module of ours."""
        return self._modules.fresh(f"{self.name}_{role}")

    def shape(self, type_: Type) -> Shape:
        """Of a value, or of the elements of an array, inside the module."""
        type_ = type_.element or type_
        if type_.kind is Kind.BOOLEAN:
            return BIT
        if type_.kind is Kind.ABSTRACT:
            return Shape(Style.UNSIGNED, self.settings.widths[type_.name])
        return Shape(Style.SIGNED if type_.signed else Style.UNSIGNED, type_.width)

    def port_shape(self, type_: Type) -> Shape:
        shape = self.shape(type_)
        return Shape(Style.VECTOR, shape.width) if type_.kind in (Kind.BITS, Kind.ABSTRACT) else shape

    def cell(self, callee: Function | Procedure) -> rtl.Cell:
        def nets(pattern: str, types: tuple[Type, ...]) -> tuple[Net, ...]:
            return tuple(Net(self.port_shape(type_), pattern.format(n)) for n, type_ in enumerate(types))

        arguments = nets("arg{}", callee.parameters)
        if isinstance(callee, Function):
            return rtl.Cell(callee.name, arguments, nets("result", (callee.result,)))
        references = callee.references
        return rtl.Cell(callee.name, nets("ref{}", references) + arguments, nets("ref{}_out", references))

    def _claim(self, names: Namespace, host_object: HostObject) -> None:
        if not names.claim(host_object.name):
            message = f"the host's {host_object.name} cannot have that name in {self.language.title}"
            notes = ("note: the name is reserved, taken or not a legal one there", "help: rename it")
            raise ProgramError(Diagnostic("target", message, host_object.place, notes=notes))

    def _parameter(self, constant: Constant) -> Net:
        self._claim(self.names, constant)
        return Net(rtl.INTEGER if constant.type.kind is Kind.INTEGER else self.port_shape(constant.type), constant.name)

    def _pins(self, signal: Signal, stem: str, is_output: bool) -> Pins:
        presence = value = None
        if signal.role is not Role.SENSOR:
            keeps_name = signal in self._keepers and stem == signal.name
            presence = Net(BIT, stem if keeps_name else self.names.fresh(stem))
            presence.comment = "" if presence.name == stem else f"signal {signal.name}"
        if signal.type:
            value = Net(self.port_shape(signal.type), self.names.fresh(f"{stem}_value"))
            value.comment = "" if value.name == f"{stem}_value" else f"value of {signal.name}"
        self.ports += [Port(net, is_output) for net in (presence, value) if net]
        return Pins(presence, value)
