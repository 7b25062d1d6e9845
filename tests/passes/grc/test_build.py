import pytest

from esterel.diagnostics import ProgramError
from esterel.ir.grc import graph
from esterel.ir.kernel import terms as k
from esterel.passes.grc import build
from esterel.passes.grc.schedule import schedule
from esterel.passes.grc.simplify import simplify
from esterel.simulate.interpreter import can, must
from esterel.simulate.machine import create_engine
from tests.support import program


def nested(opening, closing, depth):
    return program(f"module M: input A; output O; {opening * depth} emit O; pause {closing * depth} end module")


def size(linked):
    return len(graph.in_control_order(build.build_graph(linked).root))


def test_loops_are_copied_only_where_something_reincarnates():
    plain = [size(nested("loop abort ", " when A; pause end", depth)) for depth in (10, 100)]
    reborn = [size(nested("loop abort [pause || ", "] when A end", depth)) for depth in (10, 100)]
    assert plain[1] < 11 * plain[0] and 11 * reborn[0] < reborn[1] < 101 * reborn[0]


def test_every_statement_of_a_linked_program_has_a_rule_here_and_in_the_interpreter():
    linked = {kind for kind in k.Statement.__subclasses__() if kind is getattr(k, kind.__name__)}
    assert set(build._RULES) == set(must._RULES) == set(can._RULES) == linked - {k.Run, k.Finalize}


def test_too_many_copies_are_refused(monkeypatch):
    monkeypatch.setattr(build, "MAX_COPIES", 1000)
    with pytest.raises(ProgramError, match=r"test.strl:1:\d+: error\[limit\]: reincarnation"):
        size(nested("loop abort [pause || ", "] when A end", 100))


@pytest.mark.parametrize(
    ("threads", "cuts"),
    [
        (["present Y then emit O end", "present X then emit Y end", "present A then emit X end"], 0),
        (["emit X; present Y then emit O end", "present X then emit Y end", "present Y then emit O end"], 1),
    ],
)
def test_a_thread_is_cut_only_where_it_must_be(threads, cuts):
    body = " || ".join(f"loop {thread}; pause end" for thread in threads)
    built = build.build_graph(program(f"module M: input A; output O; signal X, Y in {body} end end module"))
    simplify(built)
    assert sum(len(slices) - 1 for slices in schedule(built.root, constructive=True).slices.values()) == cuts


@pytest.mark.parametrize("engine", ["interpreter", "circuit"])
@pytest.mark.parametrize(("count", "instants"), [("?N", 300), ("?N * 256", 11264), ("?N * 128", 1), ("1000", 1000)])
def test_a_count_is_an_integer_of_16_bits(count, instants, engine):
    linked = program(f"module M: input N : integer; await {count} tick end module", integer_bits=16)
    machine = create_engine(engine, linked)
    machine.react({"N": 300})
    assert next(n for n in range(1, 100_000) if not machine.react({}).alive) == instants
