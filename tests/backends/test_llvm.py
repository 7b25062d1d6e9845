"""`compile -t llvm` behind the interfaces of the C, and the engine `llvm`. The random comparison covers reactions."""

import random
import re
import subprocess

import pytest

import esterel
from benchmarks import wide
from esterel.simulate.native import jit
from tests import support
from tests.support import call, require

METER = """module Meter: constant Gain : integer; function abs(integer) : integer;
input N : combine integer with +, Name : string; sensor Offset : signed<100>; output Total : integer, Echo : string;
every immediate N do run Scale end
|| every immediate Name do emit Echo(?Name) end
end module"""
SCALE = """module Scale: constant Gain : integer; function abs(integer) : integer;
input N : integer; sensor Offset : signed<100>; output Total : integer;

emit Total(abs(?N) * Gain + ?Offset + ?Offset)
end module"""
MAIN = r"""int printf(const char *, ...), Meter(void), Meter_run(void), Meter_reset(void), Meter_getError(void);
void Meter_I_N(int), Meter_I_Name(char *);
int Gain = 10;
int abs(int n) { return n + 1; }
signed char Meter_S_Offset(void) { printf("sensor "); return -3; }
void Meter_O_Total(int n) { printf("Total(%d) ", n); }
void Meter_O_Echo(char *s) { printf("Echo(%s) ", s); }
int main(void) {
  Meter_I_N(2), Meter_I_N(-6), Meter();
  Meter_I_Name("four"), Meter_run(), printf("%d ", Meter_getError());
  Meter_I_Name("longer"), Meter(), printf("%d ", Meter_getError() != 0);
  Meter_I_N(1), Meter_reset(), Meter(), printf("%d", Meter_getError());
}"""


@pytest.fixture
def meter(tmp_path):
    for name, text in {"m.strl": METER, "scale.strl": SCALE, "m.h": "#define STRLEN 5\n", "main.c": MAIN}.items():
        (tmp_path / name).write_text(text)
    assert support.esterel("compile", "m.strl", "scale.strl", "-t", "llvm", cwd=tmp_path).returncode == 0
    return tmp_path


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_classic_interface(meter, level):
    require("clang")
    call("clang", "-w", level, "m.ll", "main.c", cwd=meter)
    assert call(meter / "a.out") == "sensor Total(-36) Echo(four) 0 Echo(long) 1 0"


def test_code_is_traced_to_the_lines_of_each_source(meter):
    require("clang")
    call("clang", "-w", "-c", "m.ll", cwd=meter)
    table = call("readelf", "--debug-dump=decodedline", "m.o", cwd=meter)
    assert {("scale.strl", "4"), ("m.strl", "4")} <= set(re.findall(r"^(\S+\.strl) +(\d+) +0x", table, re.MULTILINE))


@pytest.mark.parametrize("target", ["thumbv6m-none-eabi", "riscv32-unknown-elf", "wasm32-unknown-unknown"])
def test_a_recent_llvm_compiles_it_for_other_machines(meter, target):
    llvm = pytest.importorskip("llvmlite.binding")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly((meter / "m.ll").read_text())
    module.verify()
    assert "Meter_O_Total" in llvm.Target.from_triple(target).create_target_machine().emit_assembly(module)


TRAVEL = """module Trip: type Point = struct { x : signed<[8]>, far : double, seen : bool[70] };
type Log; constant Empty : Log;
function Moved(Point, integer) : Point, Size(Log) : integer, Count(integer[3]) : integer;
procedure Note(Log)(Point); task Go(Point)(Point, Log); return Back : Point;
input Start : Point; sensor Last : Log; output At : Point, Story : Log, N : integer;
var logs : Log[2] := Empty, log := Empty : Log, p : Point, steps : integer[3] := 2 in
  await immediate Start; p := Moved(?Start, 3); call Note(log)(p); logs[1] := log; emit At(p); emit Story(logs[1]);
  exec Go(p)(Moved(p, 1), log) return Back;
  emit At(?Back); emit N(p.x + Size(logs[0]) + Size(?Last) + Count(steps)); if log = ?Last then emit Story(log) end
end end module"""
TRAVEL_HEADER = """typedef struct { char text[21]; long double size; } Log;
#define _Log(to, from) (*(to) = (from))
#define _eq_Log(a, b) ((a).size == (b).size)
#define Empty ((Log){"", 0})
#define Size(log) ((int)(log).size)
"""
TRAVEL_HOST = r"""#include <stdio.h>
#include "m_interface.h"
Point Moved(Point p, int by) { p.x += by; p.far *= by; return p; }
int Count(int *steps) { return steps[0] + steps[2]; }
void Note(Log *log, Point p) { log->size = sprintf(log->text, "at %d", p.x); }
void Trip_O_At(Point p) { printf("At(%d %g %llu) ", p.x, p.far, p.seen.word[1]); }
void Trip_O_Story(Log log) { printf("Story(%s) ", log.text); }
void Trip_O_N(int n) { printf("N(%d) ", n); }
Log Trip_S_Last(void) { return (Log){"", 4}; }
static void go(Point *p, Point to, Log log, void *status) { printf("Go(%d %s) ", to.x, log.text); p->x = 100; }
static const Point start = {1, 0.5, {{0, 63}}}, wrong = {2, 0, {{0, 64}}};
"""
TRAVEL_MAINS = {
    "--header": r"""int main(void) {
  Trip_I_Start(start), Trip(), Trip_exec_status_Back.pStart(go), Trip_exec_status_Back.pRet(start), Trip();
  printf("%d ", Trip_getError()), Trip_reset(), Trip_I_Start(wrong), Trip(), printf("%d", Trip_getError() != 0); }""",
    "--reentrant": r"""static Trip_state state, other; static Trip_inputs in; static Trip_outputs out;
static void react(void) {
  Trip_set_Last(&in, Trip_S_Last()), Trip_react(&state, &in, &out), Trip_clearInputs(&in);
  if (Trip_has_At(&out)) Trip_O_At(Trip_get_At(&out));
  if (Trip_has_Story(&out)) Trip_O_Story(Trip_get_Story(&out));
  if (Trip_has_N(&out)) Trip_O_N(Trip_get_N(&out));
}
int main(void) {
  Trip_set_Start(&in, start), react(), go(&state.Back_reference0, state.Back_argument0, state.Back_argument1, 0);
  other = state, Trip_restart(&state);
  if (state.Back_status.kill) state = other;
  Trip_set_Back(&in, start), react(), printf("%d ", Trip_getError(&state));
  Trip_reset(&state), Trip_set_Start(&in, wrong), react(), printf("%d", Trip_getError(&state) != 0); }""",
}


@pytest.mark.parametrize("interface", TRAVEL_MAINS)
def test_one_host_with_structures_abstract_types_and_macros_serves_both_targets(tmp_path, interface):
    require("clang")
    for name, text in {"m.strl": TRAVEL, "m.h": TRAVEL_HEADER, "main.c": TRAVEL_HOST + TRAVEL_MAINS[interface]}.items():
        (tmp_path / name).write_text(text)
    for target, files in {"c": ["m.c"], "llvm": ["m.ll", "m_bridge.c"]}.items():
        done = support.esterel("compile", "m.strl", "-t", target, interface, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        call("clang", "-w", "-O2", *files, "main.c", cwd=tmp_path)
        first = "At(4 1.5 63) Story(at 4) Go(5 at 4) At(1 0.5 63) Story(at 4) N(108) 0 "
        assert call(tmp_path / "a.out") == first + "At(5 0 0) Story(at 5) 1"


def test_a_header_that_changes_a_size_is_refused_by_the_c_compiler(meter):
    (meter / "m.h").write_text("#define boolean char\n")
    assert support.esterel("compile", "m.strl", "scale.strl", "-t", "llvm", "--bridge", cwd=meter).returncode == 0
    done = subprocess.run(["cc", "-c", "m_bridge.c"], cwd=meter, capture_output=True, text=True)
    assert done.returncode and "Meter_needs_the_sizes_of_its_LLVM_IR" in done.stderr


def test_more_inputs_than_two_levels_of_flags_hold(tmp_path):
    require("clang")
    source = """module M: input I[1100], V : integer; output O : combine integer with +;
    for i < 1100 dopar every I[i] do emit O(i) end end || every V do emit O(?V) end end module"""
    (tmp_path / "m.strl").write_text(source)
    (tmp_path / "main.c").write_text(r"""int printf(const char *, ...);
    void M_O_O(int n) { printf("%d ", n); }
    int main(void) { M(); M_I_I_3(), M_I_I_1099(), M(), M(); M_I_V(1), M_I_V(7), M_I_I_40(), M(); M_I_I_3(), M(); }""")
    assert support.esterel("compile", "m.strl", "-t", "llvm", cwd=tmp_path).returncode == 0
    assert (tmp_path / "m.ll").read_text().count("groups of inputs") == 2
    call("clang", "-w", "-std=c89", "m.ll", "main.c", cwd=tmp_path)
    assert call(tmp_path / "a.out") == "1102 47 3 "


def test_a_wide_program_reacts_to_lists(tmp_path):
    require("clang")
    source = "module M: input I[200]; output O[200]; for i < 200 dopar every I[i] do emit O[199 - i] end end end module"
    (tmp_path / "m.strl").write_text(source)
    (tmp_path / "main.c").write_text(r"""#include <stdio.h>
    #include "m_interface.h"
    M_state state; M_inputs in; M_outputs out; M_events events = {3, {7, 200, 90}};
    int main(void) {
      M_react(&state, &in, &out), M_reactToList(&state, &in, &out, &events);
      printf("%u %u %d ", events.output_count, events.outputs[0] + events.outputs[1], M_has_O_192(&out));
      M_set_I_1(&in), M_react(&state, &in, &out), printf("%d %d", M_has_O_198(&out), M_has_O_192(&out));
    }""")
    assert support.esterel("compile", "m.strl", "-t", "llvm", "--reentrant", cwd=tmp_path).returncode == 0
    call("clang", "-w", "m.ll", "main.c", cwd=tmp_path)
    assert call(tmp_path / "a.out") == "2 301 0 1 0"


DIVIDES = """module M: function F(integer) : integer; input N : integer; output O : integer;
every immediate N do emit O(100 / %s) end end module"""


def test_a_machine_is_native_without_a_c_compiler(monkeypatch, capsys):
    monkeypatch.setenv("CC", "no-such-compiler")
    design = esterel.loads(DIVIDES % "F(?N)")
    machine, other = design.machine(host={"F": lambda n: 10 // n}), design.machine(host={"F": abs})
    assert (machine.engine_name, capsys.readouterr().err) == ("llvm", "")
    assert [machine.react(N=2), other.react(N=-2)] == [{"O": 20}, {"O": 50}]
    with pytest.raises(ZeroDivisionError):
        machine.react(N=0)
    machine.restore(other.save())
    with pytest.raises(esterel.ReactionError, match="division by zero"):
        machine.react(N=11)


def test_run_is_native_without_a_c_compiler(tmp_path):
    (tmp_path / "m.strl").write_text(DIVIDES % "?N")
    script = "N(5); ;\n1000 * { N(-3); }\nN(0);\n!reset; N(1);"
    wanted = support.esterel("run", "m.strl", "--engine", "interpreter", stdin=script, cwd=tmp_path)
    for _ in ("compiled", "kept"):
        done = support.esterel("run", "m.strl", stdin=script, cwd=tmp_path, env={"CC": "no-such-compiler"})
        assert (done.returncode, done.stdout, done.stderr) == (1, wanted.stdout, wanted.stderr)


def test_what_the_engine_cannot_do(tmp_path, monkeypatch):
    (tmp_path / "h.c").write_text("int F(int n) { return n; }")
    design = esterel.loads(DIVIDES % "F(?N)")
    with pytest.raises(esterel.UsageError, match="cannot call a host in C"):
        design.machine("llvm", host=tmp_path / "h.c")
    monkeypatch.setattr(jit, "find_spec", lambda name: None)
    with pytest.raises(esterel.UsageError, match="needs llvmlite"):
        design.machine("llvm", host={"F": abs})


@pytest.mark.parametrize("family", [wide.locks, wide.busy_locks, wide.clients, wide.conveyor])
def test_many_instances_share_a_body(family):
    design, chance = esterel.loads(family(210)), random.Random(1)
    machine, reference = design.machine("llvm"), design.machine("interpreter")
    assert "%parameter" in machine.code.source
    for _ in range(60):
        names = chance.sample(list(design.inputs), min(len(design.inputs), chance.choice([1, 2, 100])))
        inputs = {name: chance.randrange(5) if design.inputs[name] else True for name in names}
        assert machine.react(inputs) == reference.react(inputs)
