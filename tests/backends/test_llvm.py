"""`compile -t llvm` behind the classic C interface, and the engine `llvm`. The random comparison covers reactions."""

import random
import re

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


def test_an_abstract_type_is_refused(tmp_path):
    (tmp_path / "m.strl").write_text("module M: type T; input I : T; halt end module")
    done = support.esterel("compile", "m.strl", "-t", "llvm", cwd=tmp_path)
    assert done.returncode == 1 and "error[target]" in done.stderr and not (tmp_path / "m.ll").exists()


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
