"""Draws a module's instances and signals. Each signal is a row and each instance a column, so nothing tangles."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from esterel.ir.kernel.data import Role, Signal
from esterel.syntax import tree as s
from esterel.workbench.listing import nodes_of
from esterel.workbench.manual.markup import Markup, arrowhead, drawing, joined, tag, width_of
from esterel.workbench.project import InstanceNode

MAX_COPIES = 8  # more instances of one `run`, in a `dopar`, are drawn as one
MAX_COLUMNS = 32
MAX_ROWS = 200
ROW, TOP, BOX_HEIGHT, MARGIN = 24, 84, 40, 14

_READS = (Role.INPUT, Role.INPUTOUTPUT, Role.RETURN, Role.SENSOR)
_WRITES = (Role.OUTPUT, Role.INPUTOUTPUT)


class Row(NamedTuple):
    """A signal or an array of them."""

    name: str
    role: Role
    signals: list[Signal]


class Connection(NamedTuple):
    reads: bool = False
    writes: bool = False
    labels: tuple[str, ...] = ()


class Column(NamedTuple):
    title: str
    module: str  # or nothing, for the module's own statements
    junctions: dict[int, Connection]  # by row

    @property
    def half_width(self) -> float:
        return width_of(self.title, self.module) / 2 + 8


def draw_wiring(part: InstanceNode, unit: s.Unit) -> Markup:
    rows = _rows(part)
    columns = _instances(part, rows)
    if own := _own_junctions(unit, rows):
        columns.append(Column("its own statements", "", own))
    figure = _draw(part.module, rows[:MAX_ROWS], columns[:MAX_COLUMNS])
    if len(rows) <= MAX_ROWS and len(columns) <= MAX_COLUMNS:
        return figure
    return joined(figure, tag("p.note", f"At most {MAX_ROWS} signals and {MAX_COLUMNS} instances are drawn."))


def _stem(name: str) -> str:
    return re.sub(r"\[\d+\]", "", name)


def _rows(part: InstanceNode) -> list[Row]:
    """Inputs, then local signals, then outputs."""
    rows: dict[tuple[str, int], Row] = {}
    for name, role, signal in [*part.ports, *[(signal.name, signal.role, signal) for signal in part.signals]]:
        key = _stem(name), signal.place.start if role is Role.LOCAL else -1
        rows.setdefault(key, Row(_stem(name), role, [])).signals.append(signal)
    return sorted(rows.values(), key=lambda row: (row.role is Role.OUTPUT, row.role is Role.LOCAL))


def _instances(part: InstanceNode, rows: list[Row]) -> list[Column]:
    homes = {signal: number for number, row in enumerate(rows) for signal in row.signals}
    copies = Counter(child.place for child in part.children)
    columns: dict[object, Column] = {}
    for child in part.children:
        merged = copies[child.place] > MAX_COPIES
        title = f"{child.label.split()[0]} × {copies[child.place]}" if merged else child.label
        junctions = columns.setdefault(child.place if merged else child, Column(title, child.module, {})).junctions
        for name, role, signal in [port for port in child.ports if port.signal in homes]:  # the rest are unconnected
            row, old = rows[homes[signal]], junctions.get(homes[signal], Connection())
            names_element = not merged and "[" not in name and len(row.signals) > 1
            element = "".join(re.findall(r"\[\d+\]", signal.name)) if names_element else ""
            own_name = "" if _stem(name) == row.name else _stem(name)
            label = f"{element} {own_name}".strip()
            labels = old.labels if not label or label in old.labels else (*old.labels, label)
            junctions[homes[signal]] = Connection(old.reads or role in _READS, old.writes or role in _WRITES, labels)
    return list(columns.values())


def _own_junctions(unit: s.Unit, rows: list[Row]) -> dict[int, Connection]:
    """Goes by the names in the text."""
    emitted: set[s.Node] = set()
    passed_on: set[s.Node] = set()
    named = []
    for node in nodes_of(unit.body):
        if isinstance(node, s.Emit):
            target = node.target
            while isinstance(target, (s.Index, s.Field, s.ValueOf)):
                target = target.name if isinstance(target, s.ValueOf) else target.base
            emitted.add(target)
        elif isinstance(node, s.Run):
            passed_on.update(nodes_of(node))
        elif isinstance(node, s.SignalItem):
            passed_on.add(node.name)
        elif isinstance(node, s.Name) and node not in passed_on:
            named.append(node)
    reads, writes = ({name.text for name in named if (name in emitted) == wanted} for wanted in (False, True))
    used, roots = reads | writes, [re.split(r"[.\[]", row.name)[0] for row in rows]  # a port stands for its signals
    return {n: Connection(root in reads, root in writes) for n, root in enumerate(roots) if root in used}


def _title(row: Row) -> str:
    type_ = row.signals[0].type
    return row.name + f"[{len(row.signals)}]" * (len(row.signals) > 1) + f" : {type_}" * bool(type_)


def _draw(name: str, rows: list[Row], columns: list[Column]) -> Markup:
    left = width_of(*[_title(row) for row in rows if row.role is not Role.OUTPUT]) + 3 * MARGIN
    stems, right = [], left + MARGIN
    for column in columns:
        half = column.half_width
        stems.append(right + half)
        labels = width_of(*[", ".join(each.labels) for each in column.junctions.values()]) + 4
        right += half + max(half, labels) + MARGIN
    bottom = TOP + ROW * len(rows)
    right = max(right, left + width_of(name) + 2 * MARGIN)
    shapes = [tag("rect.frame", x=left, y=1, width=right - left, height=bottom, rx=8)]
    shapes.append(tag("text.name", name, x=left + MARGIN, y=14))
    for number, row in enumerate(rows):
        joints = [x for x, column in zip(stems, columns, strict=True) if number in column.junctions]
        shapes.append(_draw_row(row, TOP + ROW * number + ROW / 2, left, right, joints))
    shapes += [_draw_column(column, x, rows) for column, x in zip(columns, stems, strict=True)]
    width = right + width_of(*[_title(row) for row in rows if row.role is Role.OUTPUT]) + 3 * MARGIN
    return drawing("", f"The instances and signals of {name}", width, bottom + 2, *shapes)


def _draw_row(row: Row, y: float, left: float, right: float, joints: list[float]) -> Markup:
    start = left - 2 * MARGIN if row.role in _READS else min(joints, default=right)
    end = right + 2 * MARGIN if row.role in _WRITES else max(joints, default=left)
    shapes = [tag("path", d=f"M{start:.1f} {y}H{max(start, end):.1f}")]
    if row.role is Role.OUTPUT:
        shapes.append(tag("text", _title(row), x=end + 5, y=y))
    else:
        shapes.append(tag("text.flush", _title(row), x=left - 2 * MARGIN - 5, y=y))
    if row.role is Role.LOCAL:
        shapes.append(tag("path.leader", d=f"M{left - 2 * MARGIN:.1f} {y}H{start:.1f}"))
    shapes += [arrowhead("head", x, y, 1, 0) for x, roles in ((left, _READS), (end, _WRITES)) if row.role in roles]
    return tag(f"g.wire.{row.role.value}", *shapes)


def _draw_column(column: Column, x: float, rows: list[Row]) -> Markup:
    half, top = column.half_width, TOP - BOX_HEIGHT - 12
    lines = [column.title] if column.module in ("", column.title.split()[0]) else [column.title, column.module]
    texts = [
        tag("text.centred", line, x=x, y=top + BOX_HEIGHT * (n + 1) / (len(lines) + 1)) for n, line in enumerate(lines)
    ]
    box = joined(tag("rect", x=x - half, y=top, width=2 * half, height=BOX_HEIGHT, rx=5), *texts)
    drawn = {number: junction for number, junction in column.junctions.items() if number < len(rows)}
    shapes = [tag("path", d=f"M{x:.1f} {top + BOX_HEIGHT}V{TOP + ROW * max(drawn, default=-1) + ROW / 2}")]
    for number, (reads, writes, labels) in drawn.items():
        y, role = TOP + ROW * number + ROW / 2, rows[number].role.value
        hint = f"{column.title} {' and '.join(['reads'] * reads + ['emits'] * writes)} {rows[number].name}"
        marks = [tag("circle.reads", cx=x, cy=y, r=6.5 if writes else 4.5)] * reads
        marks += [tag("circle.writes", cx=x, cy=y, r=3.5 if reads else 5)] * writes
        marks += [tag("text", ", ".join(labels), x=x + 9, y=y - 8)] * bool(labels)
        shapes.append(tag(f"g.junction.{role}", tag("title", hint), *marks))
    return tag(
        "g.column", tag("a", box, href=f"#unit-{column.module}") if column.module else tag("g.own", box), *shapes
    )
