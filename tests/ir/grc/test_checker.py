import pytest

from esterel.ir.grc import graph as g
from esterel.ir.grc.checker import check_graph
from esterel.ir.grc.printer import format_graph
from esterel.passes.grc.build import build_graph
from esterel.passes.grc.simplify import simplify
from tests.random.generator import generate
from tests.random.profiles import PROFILES
from tests.random.trials import link
from tests.support import program

SAMPLE = """module M: input A, B; output O, N : integer;
loop [await A; emit O || await B; emit N(1)]; present pre(O) then pause end end
end module"""


@pytest.mark.parametrize("profile", ["tiny", "pure", "pure-cyclic", "data", "software", "v7"])
def test_random_graphs_keep_the_invariants(profile):
    for seed in range(20):
        graph = build_graph(link(generate(seed, PROFILES[profile])))
        check_graph(graph)
        simplify(graph)
        check_graph(graph)
        assert f"n{len(g.in_control_order(graph.root)) - 1}: finish" in format_graph(graph)


def first(graph, kind):
    return next(node for node in g.in_control_order(graph.root) if isinstance(node, kind))


DAMAGE = {
    "has a cycle": lambda graph: first(graph, g.Emit).successors.__setitem__(0, graph.root),
    "a Test has 1 successors": lambda graph: first(graph, g.Test).successors.pop(),
    "a Join has": lambda graph: first(graph, g.Join).codes.append(9),
    "a Dispatch has": lambda graph: first(graph, g.Dispatch).selections.pop(),
    "not ascending ranges": lambda graph: first(graph, g.Dispatch).selections.reverse(),
    "into another strand": lambda graph: (entries := first(graph, g.Fork).successors).append(entries[0]),
    "its own branch": lambda graph: first(graph, g.Fork).successors.reverse(),
    "joins no fork": lambda graph: setattr(first(graph, g.Fork), "join", g.Join(graph.root.place, [], [])),
    "so high a code": lambda graph: setattr(first(graph, g.Terminate), "code", 9),
    "without a code": lambda graph: (fork := first(graph, g.Fork)).successors.append(fork.join),
    "status that is received": lambda graph: setattr(first(graph, g.Emit).incarnation, "received", True),
    "a cell that": lambda graph: graph.cells.clear(),
    "a memory that": lambda graph: graph.memories.clear(),
    "not numbered in order": lambda graph: graph.threads[0].stops.reverse(),
    "do not divide it": lambda graph: setattr(graph.threads[0].body, "high", 99),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_damage_is_found(complaint):
    graph = build_graph(program(SAMPLE))
    check_graph(graph)
    DAMAGE[complaint](graph)
    with pytest.raises(AssertionError, match=complaint):
        check_graph(graph)
