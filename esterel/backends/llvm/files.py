"""The texts of `compile -t llvm`."""

from __future__ import annotations

from typing import NamedTuple

from esterel.backends.c.interfaces import ReentrantUnit
from esterel.backends.c.unit import CProgram
from esterel.backends.llvm.bridge import BridgePrinter, layout_check, needs_bridge, state_members
from esterel.backends.llvm.classic import ClassicLlvm
from esterel.backends.llvm.reentrant import ReentrantLlvm
from esterel.backends.llvm.storage import LlvmStorage
from esterel.files import runtime_text
from esterel.ir.flow.words import Routine
from esterel.ir.kernel.terms import Program


class LlvmProgram(NamedTuple):
    source: str
    bridge: str  # C, if the module needs any
    types: list[str]  # of the re-entrant interface, in C

    def header(self, compiled: CProgram) -> str:
        """That of any C with the same interface, with this module's state."""
        unit = compiled.unit
        replaced = len(unit.types(unit.frame.members())) if isinstance(unit, ReentrantUnit) else 0
        types = [*self.types, *compiled.types[replaced:], layout_check(unit.program)]
        return compiled._replace(types=types).header


def print_llvm(
    program: Program, routine: Routine, checks: bool, base: str, reentrant: bool, with_bridge: bool
) -> LlvmProgram:
    """The bridge includes the user's header as `base`.h. `with_bridge` asks for one even if the types need none."""
    storage = LlvmStorage(program, routine, checks, is_bridged=with_bridge or needs_bridge(program, reentrant))
    classic, types = None, []
    if reentrant:
        unit = ReentrantUnit(program, base, split=False, checks=checks, latched_sensors=False)
        public = ReentrantLlvm(storage, routine, unit).public
        types = unit.types(state_members(storage, public))
    else:
        classic = ClassicLlvm(storage, routine)
    storage.declare_host()
    source = storage.module.text(program.name, [runtime_text("llvm/support.ll")])
    if not storage.is_bridged:
        return LlvmProgram(source, "", types)
    bridge = BridgePrinter(storage, base)
    if classic:
        for name, signal in classic.bridged_inputs.items():
            bridge.add_input(name, signal)
        for name, task in classic.bridged_starts.items():
            bridge.add_start(name, task)
        if program.types:
            bridge.add_state(state_members(storage, {}))
    return LlvmProgram(source, bridge.text(types), types)
