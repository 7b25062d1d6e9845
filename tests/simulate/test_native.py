"""The user's C on every engine, and batches."""

import random
from array import array

import pytest

import esterel
from esterel.simulate.native import jit
from tests import support
from tests.simulate.programs import (
    ABRO,
    DIVIDE,
    JOBS,
    POINTS,
    POINTS_HEADER,
    POINTS_HOST,
    POINTS_OUTPUTS,
    POINTS_SCRIPT,
    outputs,
)

CALLS_F = "module M: function F() : integer; output X : integer; sustain X(F()) end module"
GUESSES = "module M: input A; output O; every immediate A do present O else emit O end end end module"


def test_host_c_with_abstract_types(command, engine):
    files = {"m_strl": POINTS, "m_h": POINTS_HEADER, "host_c": POINTS_HOST, "s_esi": POINTS_SCRIPT}
    done = command(f"run m.strl --engine {engine} --host host.c --script s.esi", **files)
    assert outputs(done.out) == POINTS_OUTPUTS
    assert done.err.startswith("*** Error: signal P should have a value of type Point\ns.esi:2:1")


def test_a_header_alone_can_be_the_host(command, engine):
    done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=CALLS_F, m_h="#define F() 5", s_esi=";")
    assert (done.status, outputs(done.out)) == (0, ["X(5) "])


@pytest.mark.parametrize("engine", ["c", "interpreter"])
def test_each_machine_has_its_own_host_variables(folder, engine):
    (folder / "host.c").write_text("int F(void) { static int calls; return ++calls; }")
    design = esterel.loads(CALLS_F)
    one, other = design.machine(engine, host="host.c"), design.machine(engine, host=[folder / "host.c"])
    assert [one.react(), one.react(), other.react()] == [{"X": 1}, {"X": 2}, {"X": 1}]


def test_what_the_host_prints_keeps_its_place(folder):
    (folder / "m.strl").write_text(CALLS_F)
    (folder / "-host.c").write_text('#include <stdio.h>\nint F(void) { puts("called"); return 1; }')
    done = support.esterel("run", "m.strl", "--host=-host.c", stdin=";\n;")
    assert done.stdout == "M> ;\ncalled\n--- Output: X(1) \n" * 2


@pytest.mark.parametrize(
    "source, host, status, message",
    [
        (CALLS_F, "int F(void) { return 1 }", 1, "the host's C does not compile:\n    host.c"),
        (CALLS_F, '#include "none.h"', 1, "none.h"),
        (CALLS_F, "int G(void) { return 1; }", 1, "the host's C does not define F\n"),
        (CALLS_F, None, 2, "needs host code that defines function F (m.strl:1:"),
        (POINTS, POINTS_HOST, 1, "needs a header m.h that defines the type Point"),
    ],
    ids=["syntax", "include", "symbol", "no host", "no header"],
)
def test_a_bad_host_gives_one_message(command, source, host, status, message):
    done = command(
        "run m.strl --script s.esi" + " --host host.c" * bool(host), m_strl=source, host_c=host or "", s_esi=";"
    )
    assert (done.status, done.out, done.err.count("esterel:")) == (status, "", 1)
    assert message in done.err


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_compiler_or_llvmlite_the_default_engine_interprets(command, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(jit, "find_spec", lambda name: None)
    done = command("run m.strl --script s.esi", m_strl=ABRO, s_esi=";A B;")
    assert (done.status, outputs(done.out), done.err.count("\n")) == (0, ["", "O "], 1)
    assert compiler in done.err and "interpreting" in done.err
    assert command("run m.strl --script s.esi --engine c").status == 2


def test_host_c_without_a_compiler_gives_one_message(command, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    done = command("run m.strl --host host.c --script s.esi", m_strl=CALLS_F, host_c="", s_esi=";")
    assert (done.status, done.err.count("\n")) == (2, 1)


def test_an_unproved_program_is_interpreted_by_default(command):
    done = command("run m.strl --script s.esi", m_strl=GUESSES, s_esi=";")
    assert (done.status, outputs(done.out)) == (0, [""])
    assert "warning[causality]" in done.err and "interpreted" in done.err


def test_every_engine_meets_a_causality_error(command, engine):
    done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=GUESSES, s_esi=";A;")
    assert (done.status, outputs(done.out)) == (1, [""])
    assert done.err.startswith("*** Error: Causality error\nm.strl:1:")


WIDE = """module Wide: input I[40], N : integer, T : boolean, Small : unsigned<10>; sensor Gain : double;
output O[40], Sum := 0 : integer, Scaled : double, Same : boolean;
relation I[0] # I[1] # I[35], I[2] => I[33];
sustain {
  for i < 40 dopar O[i] if I[i] and not pre(I[39 - i]) end,
  ?Sum <= pre(?Sum) + ?N if N, ?Scaled <= ?Gain * 2.0 if Small and ?Small > 4, ?Same <= ?T if T
}
end module"""


@pytest.fixture(scope="module")
def wide():
    return esterel.loads(WIDE)


@pytest.fixture(scope="module")
def machine(wide):
    return wide.machine("c")


@pytest.mark.parametrize("engine, with_numpy", [("c", True), ("c", False), ("c-eq", False), ("llvm", True)])
def test_a_batch_agrees_with_the_interpreter(wide, engine, with_numpy):
    chance, reference, machine = random.Random(1), wide.machine("interpreter"), wide.machine(engine)
    masks = [chance.getrandbits(43) & ~0b110 for _ in range(60)]
    masks = [mask & ~((mask & 1) << 35) for mask in masks]
    choices = {"N": [-5, 2**31 - 1], "T": [False, True], "Small": [0, 9], "Gain": [0.25, -3.0]}
    values = {name: chance.choices(among, k=len(masks)) for name, among in choices.items()}
    words = [word for mask in masks for word in (mask & 0xFFFFFFFF, mask >> 32)]
    if with_numpy:
        numpy = pytest.importorskip("numpy")
        batch = machine.batch(numpy.array(words).reshape(-1, 2), {name: numpy.array(v) for name, v in values.items()})
        assert (batch.present.shape, batch.values["Sum"].dtype) == ((60, 2), numpy.int32)
    else:
        batch = machine.batch(array("I", words), values | {"N": array("i", values["N"])})
    emitted = list(batch.present.flat if with_numpy else batch.present)
    for n, mask in enumerate(masks):
        given = {
            name: values[name][n] if name in values else True
            for name, bit in wide.input_bits.items()
            if mask >> bit & 1
        }
        row = int(emitted[2 * n]) | int(emitted[2 * n + 1]) << 32
        got = {
            name: batch.values[name][n] if name in batch.values else True
            for name, bit in wide.output_bits.items()
            if row >> bit & 1
        }
        assert got == reference.react(given, Gain=values["Gain"][n])
    assert machine.react(N=1) == reference.react(N=1)


@pytest.mark.parametrize(
    "words, values, message",
    [
        ([0, 0] * 300 + [0b11, 0] * 300, {}, r"instant 300 of the batch: exclusion violated: I\[0\] # I\[1\]"),
        ([1, 1 << 3], {}, r"exclusion violated: I\[0\] # I\[35\]"),
        ([4, 0], {}, "implication violated"),
        ([0, 1 << 8], {}, "N is present, but has no array"),
        ([0, 1 << 11], {}, "belongs to no input"),
        ([0, 1 << 10], {"Small": [10]}, "should have a value of type unsigned<10>"),
        ([0, 1 << 9], {"T": [2]}, "should have a value of type boolean"),
        ([0, 0], {"N": [1, 2]}, "1 instants, but 2 values"),
        ([0, 0], {"N": [2**31]}, "should be an array of type 'i'"),
        ([0, 0], {"N": [0.5]}, "should be an array of type 'i'"),
        ([0, 0], {"I[0]": [1]}, "pure signal"),
        ([0], {}, "2 presence words"),
        (b"12345678", {}, "bytes have no type"),
    ],
)
def test_a_refused_batch_changes_nothing(machine, words, values, message):
    before = machine.save()
    with pytest.raises(esterel.InputError, match=message):
        machine.batch(words, values)
    assert machine.save() == before


def test_a_batch_stops_at_a_run_time_error():
    machine = esterel.loads(DIVIDE).machine("c")
    assert machine.batch([]).instants == 0
    with pytest.raises(esterel.ReactionError, match="division by zero") as raised:
        machine.batch([1, 0, 1, 1], {"N": [5, 0, 0, 1]})
    completed = raised.value.completed
    assert (completed.instants, list(completed.present), completed.values["Q"][0]) == (2, [1, 0], 20)
    assert machine.stopped


RECORDS = """module M: type Mode = enum { Off = 1, On = 5 };
type Point = struct { mode : Mode, xy : signed<100>[2], far : double };
input P : Point, W : bool[70], E : Mode; sensor Unused : Mode; output Q : Point, V : bool[70], F : Mode;
sustain { ?Q <= ?P if P, ?V <= not ?W if W, ?F <= ?E if E } end module"""


@pytest.mark.parametrize("engine", ["c", "llvm"])
def test_a_batch_carries_structures_names_and_wide_vectors(engine):
    machine, point = esterel.loads(RECORDS).machine(engine), {"mode": "On", "xy": (-3, 99), "far": 0.5}
    batch = machine.batch([1, 6, 7], {"P": [point, None, point], "W": [None, 0, 2**69], "E": [None, "Off", 5]})
    assert (list(batch.present), batch.values["Q"][0], batch.values["Q"][-1]) == ([1, 6, 7], point, point)
    assert (batch.values["V"][1:], batch.values["F"][1:]) == ([2**70 - 1, 2**69 - 1], ["Off", "On"])
    for name, wrong in {"P": point | {"xy": (0, 100)}, "W": 2**70, "E": "Half"}.items():
        with pytest.raises(esterel.InputError, match=f"instant 0 of the batch: signal {name} should have a value"):
            machine.batch([1 << "PWE".index(name)], {name: [wrong]})
    with pytest.raises(esterel.InputError, match="signal E should have a value of type Mode, not 2"):
        machine.batch([4], {"E": array("B", [2])})

    numpy = pytest.importorskip("numpy")
    points = numpy.array([(5, (1, 2), 3), (0, (0, 0), 0)], [("mode", int), ("xy", int, 2), ("far", float)])
    words = numpy.array([((0, 64),), ((1, 2),)], [("word", "Q", 2)])
    batch = machine.batch(numpy.array([1, 6]), {"P": points, "W": words, "E": numpy.array(["", "On"])})
    assert (batch.values["Q"]["xy"][0].tolist(), batch.values["F"][1]) == ([1, 2], 5)
    assert batch.values["V"]["word"][1].tolist() == [2**64 - 2, 61]
    for present, message in [([0, 1], "P.mode is not of type Mode"), ([2, 0], r"W.word\[1\] is not")]:
        with pytest.raises(esterel.InputError, match=message):
            machine.batch(numpy.array(present), {"P": points, "W": words})
    with pytest.raises(esterel.InputError, match="should be an array of type"):
        machine.batch(numpy.array([1, 1]), {"P": words})


def test_what_a_batch_cannot_do():
    with pytest.raises(esterel.UsageError, match="needs the engine c"):
        esterel.loads(ABRO).machine("interpreter").batch([0])
    with pytest.raises(esterel.UsageError, match="cannot carry tasks"):
        esterel.loads(JOBS).machine("c").batch([0])
