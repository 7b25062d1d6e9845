"""The grammar's actions that do more than call a node class. Each starts with the offsets of the rule's text."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from esterel.support.record import replace
from esterel.syntax import tree as s

T = TypeVar("T")
Range = tuple[s.Node | None, s.Node]


def listed(start: int, end: int, *items: T) -> list[T]:
    return list(items)


def appended(start: int, end: int, items: list[T], item: T) -> list[T]:
    items.append(item)
    return items


def extended(start: int, end: int, items: list[T], more: list[T]) -> list[T]:
    items += more
    return items


def block(start: int, end: int, branches: list[list[s.Node]]) -> s.Node:
    return branches[0][0] if len(branches) == len(branches[0]) == 1 else s.Block(start, end, branches)


def concurrent(start: int, end: int, items: list[s.Node]) -> s.Node:
    return block(start, end, [[item] for item in items])


def guarded(start: int, end: int, emission: s.Node, test: s.Node) -> s.Node:
    return s.Choice(start, end, "if", [s.Arm(start, end, test, emission)], None)


def always(start: int, end: int, body: s.Node) -> s.Node:
    return s.Loop(start, end, body, s.Delay(start, start, None, s.Name(start, start, "tick")))


def replicated(start: int, end: int, index: s.Name, bounds: Range, keyword: str, body: s.Node) -> s.Node:
    return s.For(start, end, index, *bounds, keyword, body)


def replicated_emissions(start: int, end: int, index: s.Name, bounds: Range, body: s.Node) -> s.Node:
    """The items of a list run in parallel, whichever word is used."""
    return replicated(start, end, index, bounds, "dopar", body)


def legacy_abort(start: int, end: int, body: s.Node, word: str, delay: s.Delay, then: s.Node | None = None) -> s.Node:
    return s.Abort(start, end, word, body, [s.Case(delay.start, end, delay, then)])


def plain_delay(start: int, end: int, event: s.Node) -> s.Delay:
    if isinstance(event, s.Number) and event.text[:2].lower() in ("0x", "0b", "0o"):  # to v5, `0xA` is `0 xA`
        return s.Delay(start, end, s.Number(start, start + 1, "0"), s.Name(start + 1, end, event.text[1:]))
    return s.Delay(start, end, None, event)


def typed_group(
    start: int, end: int, items: list[s.DataItem], type_: s.TypeName, value: s.Node | None = None
) -> list[s.DataItem]:
    for item in items:
        item.type = type_
        if value and not item.value:
            item.value, item.classic = value, False
    return items


def signal(start: int, end: int, name: s.Name, dimensions: list[s.Node], channel: s.Channel | None) -> list[s.Node]:
    return [s.SignalItem(start, end, name, dimensions, channel)]


def initialised_signal(
    start: int, end: int, name: s.Name, dimensions: list[s.Node], initial: s.Node, channel: s.Channel
) -> list[s.Node]:
    return signal(start, end, name, dimensions, replace(channel, initial=initial))


def initialised_channel(start: int, end: int, channel: s.Channel, initial: s.Node) -> s.Channel:
    return replace(channel, end=end, initial=initial, qualifiers=channel.qualifiers | {"init"})


def signal_group(start: int, end: int, items: list[s.SignalItem], channel: s.Channel) -> list[s.SignalItem]:
    return [replace(item, channel=item.channel or channel) for item in items]


def registered(start: int, end: int, items: list[s.SignalItem]) -> list[s.SignalItem]:
    bare = s.Channel(start, end, None)
    return [replace(item, channel=qualified(start, end, "reg", item.channel or bare)) for item in items]


def qualified(start: int, end: int, qualifier: str, channel: s.Channel) -> s.Channel:
    return replace(channel, start=start, qualifiers=channel.qualifiers | {qualifier})


def renaming(kind: str) -> Callable[[int, int, s.Node, s.Node], s.Renaming]:
    return lambda start, end, actual, formal: s.Renaming(start, end, kind, actual, formal)


def constant_renaming(start: int, end: int, term: s.Node) -> s.Renaming:
    """`N + 1 / M` has been read as arithmetic: its last division is the renaming's slash."""
    parent, last = None, term
    while isinstance(last, s.Binary) and last.operator != "/":
        parent, last = last, last.right
    if not isinstance(last, s.Binary):
        return s.Renaming(start, end, "constant", term, None)
    if parent:
        parent.right, term.end = last.left, last.left.end
    return s.Renaming(start, end, "constant", term if parent else last.left, last.right)
