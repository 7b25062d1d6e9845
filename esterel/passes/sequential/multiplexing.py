"""Lets two exclusive parallel statements share their flip-flops, behind a new register that says which is running.

Folding can only use a selector that the other registers give already.
"""

from __future__ import annotations

from esterel.ir.circuit.netlist import Group, Wire, selection_groups
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.recoding import add_union, try_recoding

MOST_PAIRS = 32


def multiplex_parallels(editor: Editor, price: int) -> None:
    """Keeps the sharing if it takes at most `price` more gates for each register that it saves."""
    _multiplex(editor, selection_groups(editor.design.specification.circuit), price)


def _multiplex(editor: Editor, part: Group | Wire, price: int) -> list[Wire]:
    """The registers of the part afterwards."""
    latches = editor.design.latches
    if not isinstance(part, Group):
        return [part]
    done: list[Wire] = []
    previous: list[Wire] = []
    for inner in part.parts:
        registers = [wire for wire in dict.fromkeys(_multiplex(editor, inner, price)) if wire >> 1 in latches]
        if not part.exclusive or len(registers) < 2:
            done += registers
        elif shared := _share(editor, [wire for wire in previous if wire >> 1 in latches], registers, price):
            previous = shared
        else:
            done += previous
            previous = registers
    return done + previous


def _share(editor: Editor, first: list[Wire], second: list[Wire], price: int) -> list[Wire]:
    """The registers that stand for both lists, if they do."""
    latches = editor.design.latches
    first, second = sorted([first, second], key=len)
    if not editor.effort.left or not 2 <= len(first) <= MOST_PAIRS or len(second) > 2 * MOST_PAIRS:
        return []
    if len({latches[wire >> 1].domain for wire in first + second}) > 1 or not set(first).isdisjoint(second):
        return []
    if not all(editor.is_impossible([one, other]) for one in first for other in second):
        return []
    added: list[Wire] = []

    def recode() -> dict[Wire, list[Wire]]:
        added.append(selector := add_union(editor, first))
        decoders: dict[Wire, list[Wire]] = {}
        for one, other in zip(first, second, strict=False):
            added.append(shared := add_union(editor, [one, other]))
            decoders |= {one: [shared, selector], other: [shared, selector ^ 1]}
        return decoders

    return added + second[len(first) :] if try_recoding(editor, recode, price) else []
