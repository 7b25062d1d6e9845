"""The whole back end in one call."""

from __future__ import annotations

from esterel.backends.hdl.elaborate import elaborate
from esterel.backends.hdl.interface import Interface
from esterel.backends.hdl.limits import check_expressions
from esterel.backends.hdl.names import VERILOG
from esterel.backends.hdl.verilog import print_verilog
from esterel.backends.hdl.vhdl import print_vhdl
from esterel.ir.circuit.netlist import Circuit


def generate_design(circuit: Circuit, interface: Interface) -> str:
    """The circuit needs its checks only for the error port. An interface serves one design."""
    check_expressions(circuit, interface.settings)
    module = elaborate(circuit, interface)
    return print_verilog(module) if interface.language is VERILOG else print_vhdl(module)
