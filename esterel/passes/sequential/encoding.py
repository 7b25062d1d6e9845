"""Re-encodes a group of exclusive registers at one stroke, as the binary number of the one that is true.

Folding takes one register at a time, and so never finds the counter that a long sequence of pauses can become.
"""

from __future__ import annotations

from functools import partial

from esterel.ir.circuit.netlist import Wire
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.recoding import add_union, try_recoding

SMALLEST_GROUP = 6
LARGEST_GROUP = 63


def encode_groups(editor: Editor, price: int) -> None:
    """Keeps a new encoding if it takes at most `price` more gates for each register that it saves."""
    for group in _groups(editor):
        if editor.effort.left and _is_exclusive(editor, group):
            try_recoding(editor, partial(_in_binary, editor, group), price)


def _groups(editor: Editor) -> list[list[Wire]]:
    """Runs of registers, in the order of the text, that no sample has true together."""
    groups: list[list[Wire]] = []
    taken, domain = 0, None
    for node, latch in editor.design.latches.items():
        if (
            not groups
            or taken & editor.values[2 * node]
            or latch.domain is not domain
            or len(groups[-1]) == LARGEST_GROUP
        ):
            groups.append([])
            taken, domain = 0, latch.domain
        groups[-1].append(2 * node)
        taken |= editor.values[2 * node]
    return [group for group in groups if len(group) >= SMALLEST_GROUP]


def _is_exclusive(editor: Editor, group: list[Wire]) -> bool:
    return all(editor.is_impossible([first, second]) for n, first in enumerate(group) for second in group[:n])


def _in_binary(editor: Editor, group: list[Wire]) -> dict[Wire, list[Wire]]:
    codes = {wire: code for code, wire in enumerate(group, 1)}
    positions = range(len(group).bit_length())
    bits = [add_union(editor, [wire for wire in group if codes[wire] >> bit & 1]) for bit in positions]
    return {wire: [bits[bit] ^ (~codes[wire] >> bit & 1) for bit in positions] for wire in group}
