"""The Python interface."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import esterel
from esterel.ir.stimulus import Stimulus, format_script
from esterel.simulate.script import parse_script
from tests.simulate.programs import ABRO, DIVIDE, ECHO, JOBS
from tests.support import call

HOSTED = """module Hosted: constant K : integer, Name : string;
function F(integer, string) : string, G(float, boolean) : double;
procedure Swap(integer, string)(integer), Log()(integer), Bump(integer)();
input N : integer; output S : string, D : double, X : integer;
var x := K : integer, s := Name : string in
  every immediate N do
    call Swap(x, s)(?N); call Bump(x)(); call Log()(x); emit S(F(x, s)); emit D(G(0.5f, x > 5)); emit X(x)
  end
end
end module"""


def hosted(log):
    return {
        "K": 2,
        "Name": "n",
        "F": lambda n, text: text * n,
        "G": lambda real, flag: real + flag,
        "Swap": lambda x, text, n: (x + n, text + "é"),
        "Bump": lambda x: x + 1,
        "Log": log.append,
    }


def test_import_is_light():
    code = "import sys, esterel; print(sorted(name for name in sys.modules if name.startswith('esterel')))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded == "['esterel', 'esterel.support', 'esterel.support.version']\n"


def test_load_react_and_reset(folder):
    (folder / "abro.strl").write_text(ABRO)
    machine = esterel.load("abro.strl").machine()
    assert machine.engine_name == "c"
    assert [machine.react(), machine.react(A=True, B=False), machine.react(B=True)] == [{}, {}, {"O": True}]
    machine.reset()
    assert machine.react(A=True, B=True) == {}
    assert esterel.load([folder / "abro.strl"], main="ABRO").outputs == {"O": None}


def test_any_name_can_be_an_input():
    machine = esterel.loads(
        "module M: input self, inputs, T[2]; output O; emit O if self and inputs and T[1] end module"
    )
    assert machine.machine("interpreter").react({"T[1]": True}, self=True, inputs=True) == {"O": True}


def test_values(engine):
    machine = esterel.loads(ECHO).machine(engine)
    got = machine.react(T=False, F=0.1, D=1, S="\ufeffé", W=2**64 - 1, Small=-8, N=None)
    assert got == {"OF": 0.10000000149011612, "OD": 1.0, "OT": False, "OS": "\ufeffé", "OW": 2**64 - 1, "OSmall": -8}
    assert [type(got[name]) for name in ("OD", "OT")] == [float, bool]


@pytest.mark.parametrize(
    "inputs, message",
    [
        ({"sum": 1}, "did you mean Sum?"),
        ({"A": 1}, "pure signal A"),
        ({"N": True}, "not of type integer"),
        ({"N": 1.0}, "not of type integer"),
        ({"N": 2**31}, "outside the range"),
        ({"D": 10**5000}, "outside the range"),
        ({"S": "a\0"}, "null character"),
        ({"S": "a" * 81}, "longer than 80 bytes"),
        ({"A": True, "B": True}, "exclusion violated: A # B"),
        ({"C": True}, "implication violated: C => A"),
    ],
    ids=range(10),
)
def test_refused_inputs_change_nothing(inputs, message):
    machine = esterel.loads(ECHO).machine("interpreter")
    before = machine.save()
    with pytest.raises(esterel.InputError, match=message):
        machine.react(inputs)
    assert machine.save() == before


def test_a_sensor_is_undefined_until_set_and_after_reset(engine):
    machine = esterel.loads(ECHO).machine(engine)
    machine.react(Level=4)
    assert machine.react(B=True) == {"OLevel": 4}
    machine.reset()
    with pytest.raises(esterel.ReactionError, match=r"read before being written: \?Level"):
        machine.react(B=True)


def test_an_error_stops_the_machine_until_it_is_restored(engine):
    machine = esterel.loads(DIVIDE).machine(engine)
    saved = machine.save()
    with pytest.raises(esterel.ReactionError, match="<string>:3:.*division by zero"):
        machine.react(N=0)
    with pytest.raises(esterel.Stopped):
        machine.react(N=1)
    machine.restore(saved)
    assert machine.react(N=1) == {"Q": 100}


def test_machines_are_independent_and_can_exchange_states(engine):
    design = esterel.loads(ABRO)
    one, other = design.machine(engine), design.machine(engine)
    for machine in (one, other):
        machine.react()
    one.react(A=True)
    saved = one.save()
    assert (other.react(B=True), one.react(B=True)) == ({}, {"O": True})
    other.restore(saved)
    assert other.react(B=True) == {"O": True}
    with pytest.raises(esterel.UsageError, match="same program"):
        esterel.loads(DIVIDE).machine(engine).restore(saved)


def test_the_end_of_a_program(engine):
    machine = esterel.loads("module M: inputoutput S; pause end module").machine(engine)
    assert [(machine.react(S=True), machine.alive) for _ in range(3)] == [
        ({"S": True}, True),
        ({"S": True}, False),
        ({"S": True}, False),
    ]


def test_python_host(engine):
    log, other_log = [], []
    design = esterel.loads(HOSTED)
    machine, other = (
        design.machine(engine, host=hosted(log)),
        design.machine(engine, host=SimpleNamespace(**hosted(other_log))),
    )
    assert machine.react(N=0) == {"S": "nénéné", "D": 0.5, "X": 3}
    assert machine.react(N=2) == {"S": "néé" * 6, "D": 1.5, "X": 6}
    other.react(N=1)
    assert (log, other_log) == ([3, 6], [4])


@pytest.mark.parametrize(
    "changed, raised, message",
    [
        ({"Bump": lambda x: x // 0}, ZeroDivisionError, "by zero"),
        ({"Bump": lambda x: None}, esterel.HostError, "Bump gave None"),
        ({"Swap": lambda *_: 1}, esterel.HostError, "a tuple of 2 values"),
        ({"Swap": lambda *_: (1, "x" * 81)}, esterel.ReactionError, "string longer"),
        ({"F": lambda *_: "x" * 81}, esterel.ReactionError, "string longer"),
    ],
)
def test_a_fault_of_the_python_host_stops_the_machine(engine, changed, raised, message):
    machine = esterel.loads(HOSTED).machine(engine, host=hosted([]) | changed)
    with pytest.raises(raised, match=message):
        machine.react(N=1)
    assert machine.stopped


def test_missing_host_objects_are_all_named_at_once(engine):
    with pytest.raises(esterel.UsageError, match="constant K .*procedure Swap .*function G"):
        esterel.loads(HOSTED).machine(engine)


def test_python_objects_as_abstract_values():
    design = esterel.loads("""module M: type Set; function Join(Set, Set) : Set; input S : Set; output U : Set, Same;
      emit U(?S); every S do emit U(Join(pre(?U), ?S)); if ?U = pre(?U) then emit Same end end end module""")
    machine = design.machine(host={"Join": frozenset.union})
    reactions = [machine.react(S=frozenset(letters)) for letters in ("a", "b", "a")]
    assert reactions == [{"U": {"a"}}, {"U": {"a", "b"}}, {"U": {"a", "b"}, "Same": True}]
    with pytest.raises(esterel.UsageError, match="cannot hold values of the type Set"):
        design.machine("c", host={"Join": frozenset.union})


def test_tasks_as_callables(engine):
    log = []

    def work(task, x, text, weight):
        log.append((x, text, weight))
        task.on_kill = lambda: log.append("killed")

    machine = esterel.loads(JOBS).machine(engine, host={"WORK": work})
    machine.react()
    stale = machine.tasks["DONE"]
    machine.react(AGAIN=True)
    assert (log, stale.state) == ([(1, "a", 0.5), "killed", (1, "a", 0.5)], "killed")
    stale.finish(0, "stale", value=0)
    assert machine.react() == {}
    task = machine.tasks["DONE"]
    task.finish(7, "b", value=30)
    saved = machine.save()
    assert (machine.react(HOLD=True), task.state) == ({}, "suspended")
    assert machine.react(QUIET=True) == {}
    assert (machine.react(), task.state, dict(machine.tasks)) == ({"X": 37, "Text": "b"}, "returned", {})
    machine.restore(saved)
    assert machine.react() == {"X": 37, "Text": "b"}


def test_a_bare_return_leaves_the_references_alone(engine):
    machine = esterel.loads(JOBS).machine(engine)
    machine.react()
    with pytest.raises(esterel.InputError, match="should return 2 values"):
        machine.tasks["DONE"].finish(1, value=1)
    assert machine.react(DONE=2) == {"X": 3, "Text": "a"}


def test_printed_scripts_are_read_back_exactly():
    inputs = {"F": 0.10000000149011612, "D": -1e-300, "S": 'a"%;', "T": False, "Row[1]": True, "W": 2**63}
    cases = [
        (ECHO, [[Stimulus(inputs, {}), Stimulus({"D": float("-inf")}, {})], [Stimulus({}, {})]]),
        (JOBS, [[Stimulus({"DONE": 1}, {"DONE": (-2, "x y")})]]),
    ]
    for text, episodes in cases:
        program = esterel.loads(text).program
        assert parse_script(format_script(program, episodes), program) == episodes


LEAVES_NO_TRACE = """
import gc, multiprocessing, os, random, signal, sys, threading
def state():
    hidden = [name for name, module in sys.modules.items() if module is None]
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return (
        sys.getrecursionlimit(), gc.get_threshold(), gc.isenabled(), gc.get_freeze_count(), handlers, hidden,
        signal.pthread_sigmask(signal.SIG_BLOCK, []), dict(os.environ), os.getcwd(), list(sys.path), random.getstate(),
        multiprocessing.get_start_method(allow_none=True), threading.stack_size(), sys.stdout, os.nice(0),
    )
before = state()
import esterel
design = esterel.load("m.strl")
for engine in ("c", "c-eq", "circuit", "interpreter"):
    machine = design.machine(engine, level="area", host="host.c")
    assert machine.react(A=1) == {"O": 2}
    try:
        machine.react(A=0)
    except esterel.HostError:
        assert state() == before, engine
design.check()
assert design.verify(never="Big", host="host.c").status == 1
design.testgen(), design.equiv(design), design.coverage("A(1);", host="host.c")
deep = esterel.loads("module M: input A; output O;" + "abort " * 1500 + "sustain O" + " when A" * 1500 + " end module")
assert deep.machine("interpreter").react() == deep.machine("circuit", level=0).react() == {"O": True}
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
import importlib.util
if importlib.util.find_spec("dd"):  # it is installed only where it has CUDD
    import dd.bdd
    dd.bdd.to_nx(dd.bdd.BDD(), [])
"""


def test_the_callers_global_state_is_left_as_it_was(folder):
    (folder / "host.c").write_text("void exit(int); int F(int n) { if (!n) exit(0); return n + 1; }")
    (folder / "m.strl").write_text("""module M: function F(integer) : integer; input A : integer;
    output O : integer, Big; every immediate A do if ?A = 9 then emit Big else emit O(F(?A)) end end end module""")
    call(sys.executable, "-c", LEAVES_NO_TRACE)


SIXTEEN = """module M: function F(integer) : integer; procedure P(integer)(); input N : integer; output O : integer;
every immediate N do var x := F(?N) : integer in call P(x)(); emit O(x + 1) end end end module"""


@pytest.mark.parametrize("c_type", ["int", "short"])
def test_integers_of_16_bits(folder, engine, c_type):
    (folder / "host.c").write_text(f"{c_type} F({c_type} n) {{ return n - 1; }} void P({c_type} *n) {{ ++*n; }}")
    machine = esterel.loads(SIXTEEN, integer_bits=16).machine(engine, host="host.c")
    assert [machine.react(N=32767), machine.react(N=-5)] == [{"O": -32768}, {"O": -4}]
    with pytest.raises(esterel.InputError):
        machine.react(N=32768)
    if engine in ("c", "c-eq"):
        batch = machine.batch([1, 1], {"N": [32767, -5]})
        assert (batch.values["O"].format, list(batch.values["O"])) == ("h", [-32768, -4])
    with pytest.raises(esterel.UsageError, match="16 or 32"):
        esterel.loads(SIXTEEN, integer_bits=8)


@pytest.mark.parametrize("header, capacity", [("#define STRLEN 8", 7), ('#include "n.h"\n#define STRLEN (N + 1)', 200)])
def test_strings_are_as_long_as_the_header_says(folder, engine, header, capacity):
    (folder / "n.h").write_text("enum { N = 200 };")
    (folder / "m.h").write_text(header)
    (folder / "m.strl").write_text("""module M: function F(string) : string; input I : string; output O : string;
    every immediate I do emit O(F(?I)) end end module""")
    machine = esterel.load("m.strl").machine(engine, host={"F": lambda text: text + "y"})
    assert machine.react(I="x" * (capacity - 1)) == {"O": "x" * (capacity - 1) + "y"}
    with pytest.raises(esterel.InputError, match=f"longer than {capacity} bytes"):
        machine.react(I="x" * (capacity + 1))
    with pytest.raises(esterel.ReactionError, match="string longer"):
        machine.react(I="x" * capacity)


def test_source_text_may_open_with_a_byte_order_mark():
    assert esterel.loads("\ufeffmodule M: output O; emit O end module").machine("interpreter").react() == {"O": True}
