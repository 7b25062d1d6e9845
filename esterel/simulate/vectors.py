"""Column vectors: a `#` row of names, then a row per instant, split by blanks or commas."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from esterel.ir.kernel.data import Signal
from esterel.ir.types import Kind
from esterel.simulate.interface import format_value, suggestion
from esterel.simulate.lines import QUOTED, Line, unquote
from esterel.simulate.script import Command, Instant, Item, Reset, ScriptError
from esterel.source import Place

ABSENT = "-"
RESET = "!reset"
TICK = "tick"  # a column that is always 1, since a row cannot be empty

_CELL = re.compile(rf'\s*+(?P<cell>{QUOTED}(?=[\s,%]|$)|[^\s,"%]*+(?!"))\s*+(?P<comma>,?)')
_ZERO_FRACTION = re.compile(r"^(-?[0-9]++)\.0++$")  # as tables of numbers with gaps write whole ones
_UNIT = re.compile(r"\([^()]*+\)")  # as in `Speed(km/h)`
_TRUTH = {"0": "false", "1": "true", "false": "false", "true": "true"}


class _Cell(NamedTuple):
    text: str  # with its quotes, if it has any
    place: Place


def is_header(line: Line) -> bool:
    return line.text.lstrip().startswith(("#", '"#'))


def is_remark(line: Line) -> bool:
    return line.text.lstrip()[:1] in ("", "%")


def read_vectors(lines: Iterable[Line], signals: Mapping[str, Signal], role: str) -> Iterator[Command]:
    """Raises ScriptError for a bad row of names, and yields one for any other bad row."""
    columns: list[Signal | None] | None = None
    for line in lines:
        if is_remark(line):
            continue
        if columns is None:
            columns = read_header(line, signals, role)
        elif line.text.split()[0] == "#":
            with suppress(ScriptError):  # a remark, unless it names the columns of the rows that follow
                columns = read_header(line, signals, role)
        else:
            try:
                yield _row(line, columns)
            except ScriptError as error:
                yield error


def read_header(line: Line, signals: Mapping[str, Signal], role: str) -> list[Signal | None]:
    """None stands for the column `tick`."""
    if not is_header(line):
        detail = "the file looks like UTF-16: save it as UTF-8" if "\0" in line.text else "like `# A B`"
        raise ScriptError(Place(line, 0, len(line.text)), "vectors must open with a `#` row of names", detail)
    bare = _UNIT.sub(lambda unit: " " * len(unit[0]), line.text)
    names = [(unquote(cell.text).strip(), cell.place) for cell in _cells(line, bare)]
    while len(names) > 1 and not names[-1][0]:
        names.pop()
    first = names[0][0].removeprefix("#").strip()
    columns: dict[str, Signal | None] = {}
    for name, place in [(first, names[0][1])] * bool(first) + names[1:]:
        if name in columns:
            raise ScriptError(place, f"there are two columns named {name}")
        if name not in signals and name != TICK:
            detail = "split columns by blanks or commas" if re.search("[;|]", name) else suggestion(name, signals)
            raise ScriptError(place, f"not an {role} : {name}" if name else "this column has no name", detail)
        columns[name] = signals.get(name)
    if not columns:
        raise ScriptError(names[0][1], "this row names no column", f"write `# {TICK}` if there is no {role}")
    return list(columns.values())


def _cells(line: Line, text: str) -> list[_Cell]:
    cells, position = [], 0
    while match := _CELL.match(text, position):
        cells.append(_Cell(match["cell"], Place(line, *match.span("cell"))))
        position = match.end()
        if not match["comma"] and text[position : position + 1] in ("", "%"):
            return cells
    raise ScriptError(Place(line, position, len(line.text)), "syntax error", "quotes must enclose a whole cell")


def _row(line: Line, columns: list[Signal | None]) -> Instant | Reset:
    cells, place = _cells(line, line.text), Place(line, 0, len(line.text))
    if unquote(cells[0].text).rstrip(";") == RESET and not any(unquote(cell.text) for cell in cells[1:]):
        return Reset(place)
    while len(cells) > len(columns) and not cells[-1].text:
        cells.pop()
    if not any(cell.text for cell in cells):
        raise ScriptError(place, "the row is empty", f"remove it, or write {ABSENT} for an instant without inputs")
    if len(cells) != len(columns):
        detail = f"split cells by blanks or commas, and write {ABSENT} for an absent signal"
        raise ScriptError(place, f"the row should have {len(columns)} cells, not {len(cells)}", detail)
    items = [_item(signal, cell) for signal, cell in zip(columns, cells, strict=True) if signal]
    return Instant(tuple(filter(None, items)), place)


def _item(signal: Signal, cell: _Cell) -> Item | None:
    """None for an absent signal."""
    textual = signal.type and signal.type.kind in (Kind.STRING, Kind.ABSTRACT)
    text = unquote(cell.text) if textual else unquote(cell.text).strip()
    if (cell.text if textual else text) in ("", ABSENT):
        return None
    if not textual:
        text = _ZERO_FRACTION.sub(r"\1", text)
    if signal.type is None:
        if text.lower() not in _TRUTH:
            raise ScriptError(cell.place, f"pure signal {signal.name} should be 0 or 1")
        return Item(signal.name, None, None, cell.place) if _TRUTH[text.lower()] == "true" else None
    if signal.type.kind is Kind.BOOLEAN:
        text = _TRUTH.get(text.lower(), text)
    return Item(signal.name, text, None, cell.place)


def format_header(signals: list[Signal]) -> str:
    return "# " + (" ".join(signal.name for signal in signals) or TICK)


def format_row(signals: list[Signal], present: Mapping[str, Any]) -> str:
    def cell(signal: Signal) -> str:
        if signal.type is None:
            return "1" if signal.name in present else "0"
        return format_value(signal.type, present[signal.name]) if signal.name in present else ABSENT

    return " ".join(map(cell, signals)) or "1"
