"""Text in and text out: each program in the folder of a pass stands beside what that pass makes of it."""

import re
from pathlib import Path

import pytest

from esterel.ir.grc.checker import check_graph
from esterel.ir.grc.graph import Node
from esterel.ir.grc.printer import GraphText, format_graph
from esterel.passes.grc.build import build_graph
from esterel.passes.grc.schedule import Island, schedule
from esterel.passes.grc.simplify import simplify
from tests.support import program


def programs(folder):
    paths = sorted(Path(__file__).with_name(folder).glob("*.strl"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def graph_of(path, simplified):
    graph = build_graph(program(path.read_text()))
    if simplified:
        simplify(graph)
    check_graph(graph)
    return graph


def without_places(graph):
    return re.sub(r" *% .*", "", format_graph(graph))


@programs("build")
def test_build(path, golden):
    golden(path.with_suffix(".grc"), without_places(graph_of(path, simplified=False)))


@programs("simplify")
def test_simplify(path, golden):
    golden(path.with_suffix(".grc"), without_places(graph_of(path, simplified=True)))


def lines_of(piece, description, indent=""):
    """The nodes in the order in which they run. Each stretch of a branch is indented under `branch`."""
    for item in piece.items:
        if isinstance(item, Island):
            yield f"{indent}island"
            yield from (f"{indent}| {description.describe(member)}" for member in item.members)
        elif isinstance(item, Node):
            yield indent + description.describe(item)
        else:
            for inner in item.slices:
                yield f"{indent}branch"
                yield from lines_of(inner, description, indent + "  ")


@programs("schedule")
def test_schedule(path, golden):
    graph = graph_of(path, simplified=True)
    description = GraphText(graph)
    golden(path.with_suffix(".schedule"), "\n".join([*lines_of(schedule(graph.root, True).main, description), ""]))
