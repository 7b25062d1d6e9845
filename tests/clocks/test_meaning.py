"""What a multiclock unit means on the base tick, and which units are refused."""

import pytest

from esterel.diagnostics import ProgramError
from esterel.elaborate.search import completed
from esterel.pipeline import check_clocks, link
from esterel.simulate.machine import create_engine
from esterel.source import Source
from tests.random.stimuli import stimuli

CLOCKS = "input { Fast, Slow } : clock;"
SOURCE = """module Source: input A; output X : reg, V : reg integer;
  var n := 0 : integer in always if A then n := n + 1; emit next { X, ?V <= n } end if end always end var end module
"""


def linked(text):
    return link(completed([Source("test.strl", text)]), "Top")


def unit(body, *modules, interface="input A; output O : integer, P;"):
    return f"multiclock Top: {CLOCKS} {interface}\n{body}\nend multiclock\n" + "\n".join(modules)


def reading(statement, signals="X, V : integer"):
    body = f"signal {signals} in run Source [clock Fast] || run Reader [clock Slow] end signal"
    return unit(body, SOURCE, f"module Reader: input X, V : integer; output O : integer, P; {statement} end module")


def trace(text, script):
    engine = create_engine("interpreter", linked(text))
    return [engine.react(dict.fromkeys(words.split(), True)).outputs for words in script.split(";")]


def refusal(text):
    with pytest.raises(ProgramError) as raised:
        check_clocks(linked(text))
    return raised.value.diagnostics[0]


KINDS_OF_SIGNALS = pytest.mark.parametrize("signals", ["X, V : integer", "X : reg, V : reg integer"])


@KINDS_OF_SIGNALS
def test_a_register_stays_until_the_next_edge_of_its_own_clock(signals):
    text = reading("sustain { P <= X, ?O <= ?V }", signals)
    expected = [{"O": 0}, {"O": 0}, {"O": 1, "P": True}, {"O": 1, "P": True}, {"O": 1}]
    assert trace(text, "A Slow; A Fast; Slow; Fast; Slow") == expected


@KINDS_OF_SIGNALS
def test_pre_is_the_last_edge_of_the_reader(signals):
    text = reading("sustain { P <= pre(X), ?O <= pre(?V) }", signals)
    expected = [{"O": 0}, {"O": 0}, {"O": 0}, {"O": 1, "P": True}, {"O": 1, "P": True}, {"O": 1}]
    assert trace(text, "A Fast; ; Fast Slow; ; Slow; ") == expected


def test_an_input_is_sampled_by_the_clock_that_reads_it():
    text = unit("run M [clock Slow]", "module M: input A; output P; sustain P <= pre(A) end module")
    assert trace(text, "A; Slow; A Slow; Fast; Slow; ") == [{}, {}, {}, {"P": True}, {"P": True}, {}]


def test_it_is_the_weak_suspension_of_each_instance():
    modules = """module Count: input A; output O : integer, P;
      loop var n := 0 : integer in finalize abort every A do n := n + 1; emit O(n) end when 5 tick with emit P end
      end var end loop end module
      module Echo: input A; output Q; await 3 A; emit Q; pause; emit Q end module"""
    interface = "input A; output O : integer, P, Q;"
    clocked = linked(unit("run Count [clock Fast] || run Echo [clock Slow]", modules, interface=interface))
    suspended = linked(
        f"""module Top: input Fast, Slow; {interface} weak suspend run Count when immediate not Fast
        || weak suspend run Echo when immediate not Slow end module
        {modules}"""
    )
    for seed in range(5):
        engines = [create_engine("interpreter", program) for program in (clocked, suspended)]
        for inputs, _ in stimuli(clocked, seed, 60):
            assert engines[0].react(inputs).outputs == engines[1].react(inputs).outputs


def test_arrays_of_clocks():
    text = """multiclock Top: input C[2] : clock; output T[2];
      for i < 2 dopar run Toggle [clock C[i]; T[i] / T] end for end multiclock
      module Toggle: output T; loop pause; emit T; pause end end module"""
    assert trace(text, "C[0]; C[1]; C[0]; ") == [{}, {"T[0]": True}, {"T[0]": True, "T[1]": True}, {"T[1]": True}]


EMITTER = "module M: output P; sustain P end module"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (unit("run M", EMITTER), "exactly one clock"),
        (unit("run M [clock Fast; clock Slow]", EMITTER), "exactly one clock"),
        (unit("run M [clock A]", EMITTER), "not one clock"),
        (unit("run M [clock Fast]; run M [clock Fast]", EMITTER), "no sequence"),
        (unit("sustain P"), "holds only"),
        (unit("run M [clock Fast] || run M [clock Slow]", EMITTER), "emitted on two clocks"),
        (unit("run M [clock Fast; A / P]", EMITTER), "no instance may emit it"),
        (unit("run M [clock Fast]", EMITTER, interface="inputoutput P;"), "cannot have an `inputoutput`"),
        (unit("run M [clock Fast]", "module M: input Slow; halt end module"), "but is given a clock"),
        (unit("run PulseCrossing [A / FromClock, Slow / ToClock, A / Send, / Busy, P / Pulse]"), "is given a signal"),
        (unit("signal C : clock in run M [clock Fast] end", EMITTER), "only an input of a `multiclock`"),
        (
            unit(
                "signal S := ?A : integer in run M [clock Fast] end", EMITTER, interface="sensor A : integer; output P;"
            ),
            "must be a constant",
        ),
        ("multiclock Top: output P; run M end multiclock " + EMITTER, "has no clock"),
        ("module Top: input C : clock; halt end module", "only an input of a `multiclock`"),
        ("module Top: input C; output P; run M [clock C] end module " + EMITTER, "cannot name a clock"),
    ],
)
def test_refused_units(text, message):
    assert message in refusal(text).message


SYNCHRONISED = "signal S : reg in run Synchroniser [X / In, S / Out] || {} end signal"


@pytest.mark.parametrize(
    "statement",
    [
        "run Synchroniser [X / In, P / Out]",
        "signal Y, Z in sustain { Y <= pre(X), Z <= pre(Y), P <= Z } end",
        SYNCHRONISED.format("every S do emit O(?V) end"),
        SYNCHRONISED.format("var v := 0 : integer in loop await S; pause; v := ?V; pause; emit O(v) end end"),
    ],
)
def test_safe_crossings(statement):
    check_clocks(linked(reading(statement)))


@pytest.mark.parametrize(
    ("statement", "name", "victim"),
    [
        ("sustain P <= X", "X", "the output `P`"),
        ("sustain P <= pre(X)", "X", "the register"),
        ("loop await X; pause; emit P end", "X", "the register"),
        ("signal Y, Z in sustain { Y <= pre(X), Z <= pre(Y), P <= Z and not Y } end", "X", "the register"),
        ("run Synchroniser [X / In, P / Out] || sustain ?O <= ?V", "V", "the output `O`"),
        ("run Synchroniser [X / In, P / Out] || loop await 3 tick; emit O(?V) end", "V", "the output `O`"),
    ],
)
def test_crossings_without_a_synchroniser(statement, name, victim):
    error = refusal(reading(statement))
    assert error.message == f"`{name}` crosses from `Fast` to `Slow` without a synchroniser or a handshake"
    assert [place.path for place in (error.related[0][0], error.place)] == [("Source",), ("Reader",)]
    assert victim in error.related[1][1]


def test_a_crossing_from_logic_runs_but_is_refused():
    body = "signal X in run M [clock Fast] || run Synchroniser [clock Slow; X / In, P / Out] end signal"
    text = unit(body, "module M: input A; output X; sustain X <= A end module")
    assert trace(text, "A Slow; Slow; ") == [{}, {}, {"P": True}]
    assert "does not leave from a register" in refusal(text).message
