"""Lets the counters of statements that are never alive together share one cell."""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.circuit.netlist import Circuit
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel import terms as k
from esterel.ir.ranges import hull
from esterel.support.record import replace

# For each domain and signedness, the groups that each need a register. Those of inner statements come first.
_Groups = dict[object, list[list[Cell]]]


def shared_counters(circuit: Circuit) -> dict[Cell, Cell]:
    """The cell that stands for each counter that shares one."""
    owned: dict[k.Statement, list[Cell]] = defaultdict(list)
    for cell in circuit.cells:
        if cell.counts_for:
            owned[cell.counts_for].append(cell)
    needs: dict[k.Statement, _Groups] = {}
    for statement in reversed(list(k.statements(circuit.program.body))):
        groups: _Groups = {}
        for child in k.children(statement):
            groups = _combined(groups, needs.pop(child), isinstance(statement, k.Parallel))
        for cell in owned.get(statement, ()):
            groups.setdefault((cell.domain, cell.type.signed), []).append([cell])
        needs[statement] = groups
    found: dict[Cell, Cell] = {}
    for group in [group for groups in needs[circuit.program.body].values() for group in groups if len(group) > 1]:
        found |= dict.fromkeys(group, replace(group[0], type=hull(*[cell.type for cell in group])))
    return found


def _combined(first: _Groups, second: _Groups, together: bool) -> _Groups:
    """Uses up both."""
    if len(first) < len(second):
        first, second = second, first
    for key, groups in second.items():
        known = first.setdefault(key, [])
        shared = 0 if together else len(known)
        for group, more in zip(known[:shared], groups, strict=False):
            group += more
        known += groups[shared:]
    return first
