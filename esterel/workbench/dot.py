"""GRC graphs and circuits in Graphviz's language."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from esterel.ir.circuit import netlist as c
from esterel.ir.grc import graph as g
from esterel.ir.grc.printer import GraphText, format_action
from esterel.ir.kernel.printer import DistinctNames
from esterel.workbench.text import clipped

MAX_LABEL = 80
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # Graphviz reads entities even in plain labels
_BLUE, _GREEN, _YELLOW, _GREY, _RED = "#dbeafe", "#dcfce7", "#fef3c7", "#f1f5f9", "#dc2626"
_LOOKS: dict[type[g.Node], tuple[str, str]] = {
    g.Dispatch: ("hexagon", _YELLOW),
    g.Enter: ("box", _YELLOW),
    g.Test: ("diamond", _BLUE),
    g.Act: ("box", _BLUE),
    g.Emit: ("box", _GREEN),
    g.Fork: ("trapezium", _GREY),
    g.Join: ("invtrapezium", _GREY),
}


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join([clipped(line, MAX_LABEL).translate(_ESCAPES) for line in lines if line]) + '"'


def _node(name: str, shape: str, colour: str, *lines: str) -> str:
    return f'{name} [shape={shape}, fillcolor="{colour}", label={_quoted(*lines)}]'


def _digraph(name: str, direction: str, statements: Iterable[str]) -> str:
    settings = [
        f"rankdir={direction}",
        'node [fontname="Helvetica", fontsize=11, style=filled]',
        'edge [fontname="Helvetica", fontsize=10]',
    ]
    return "".join([f"digraph {_quoted(name)} {{\n", *[f"  {line};\n" for line in (*settings, *statements)], "}\n"])


def graph_dot(graph: g.Graph) -> str:
    return _digraph(graph.program.name, "TB", _graph_statements(GraphText(graph)))


def _graph_statements(description: GraphText) -> Iterator[str]:
    names = description.nodes
    for node, name in names.items():
        shape, colour = _LOOKS.get(type(node), ("ellipse", _GREY))
        yield _node(name, shape, colour, description.describe(node), f"{name}, line {node.place.line}")
        for label, successor in description.edges(node):
            yield f"{name} -> {names[successor]}" + f" [label={_quoted(label)}]" * bool(label)
    yield f'edge [style=dashed, color="{_RED}"]'
    for number, (subject, writers, readers) in enumerate(description.dependencies()):
        yield f'd{number} [shape=plaintext, style=solid, fontcolor="{_RED}", label={_quoted(subject)}]'
        yield from (f"{names[writer]} -> d{number}" for writer in writers)
        yield from (f"d{number} -> {names[reader]}" for reader in readers)


def circuit_dot(circuit: c.Circuit) -> str:
    return _digraph(circuit.program.name, "LR", _circuit_statements(circuit))


def _circuit_statements(circuit: c.Circuit) -> Iterator[str]:
    names = DistinctNames()
    for index, node in enumerate(circuit.nodes):
        name = f"n{index}"
        origin = _origin(node.label) if node.label else ""
        match node:
            case c.Input():
                yield _node(name, "cds", _BLUE, node.signal.name)
            case c.Register():
                yield _node(name, "box3d", _YELLOW, f"{name}, initially {node.initial:d}", origin)
                yield from _wire(node.next, name, "style=dashed", "constraint=false")
            case c.Step():
                yield _node(name, "note", _BLUE, format_action(node.action, names), f"line {node.action.place.line}")
                yield from _wire(node.trigger, name)
            case c.After():
                yield _node(name, "ellipse", _GREY, "after")
                yield from _wire(node.step, name)
            case c.Gate():
                yield from _gate(name, node.cubes, origin)
    for number, (signal, wire) in enumerate(circuit.outputs.items()):
        yield _node(f"o{number}", "cds", _GREEN, signal.name)
        yield from _wire(wire, f"o{number}")
    for number, (domain, wire) in enumerate(circuit.frozen.items()):
        yield _node(f"f{number}", "cds", _GREY, f"freeze, line {domain.place.line}")
        yield from _wire(wire, f"f{number}")


def _origin(label: c.Origin) -> str:
    return label.role + f" {label.name}" * (label.name not in ("", label.role)) + f", line {label.place.line}"


def _gate(name: str, cubes: tuple[c.Cube, ...], origin: str) -> Iterator[str]:
    yield _node(name, "box" if len(cubes) == 1 else "ellipse", _GREY, "and" if len(cubes) == 1 else "or", origin)
    for number, cube in enumerate(cubes):
        product = name if len(cubes) == 1 or len(cube) == 1 else f"{name}_{number}"
        if product != name:
            yield from (_node(product, "box", _GREY, "and"), f"{product} -> {name}")
        for wire in cube:
            yield from _wire(wire, product)


def _wire(wire: c.Wire, target: str, *attributes: str) -> Iterator[str]:
    source = f"n{wire >> 1}"
    if wire in (c.FALSE, c.TRUE):
        source = f"{target}_is{wire}"
        yield _node(source, "plaintext", "white", str(wire))
    elif wire & 1:
        attributes += ("arrowhead=odot",)
    yield f"{source} -> {target}" + f" [{', '.join(attributes)}]" * bool(attributes)
