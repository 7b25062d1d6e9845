"""Host C that disagrees with the program, ends its process or hangs; and styles that only look like a fault."""

import os
import signal
import subprocess
import sys
import time

import pytest

import esterel
from esterel.simulate.host import HostCrash, HostTimeout
from esterel.simulate.machine import Machine, choose_host
from tests import support
from tests.simulate.programs import outputs
from tests.support import call, require

EVERY_KIND = """module M: type T, U; constant K : float, Name : string;
function Half(float) : float, Odd(integer) : boolean, Size(string) : integer, Make(integer) : T;
procedure Add(integer)(integer), Flip(boolean)(), Grow(T)();
input I : T; output H : float, N : integer, B : boolean, O : T, Same;
var n := Size(Name) : integer, b := Odd(512) : boolean, t := Make(4) : T in
  call Add(n)(-5); call Flip(b)(); call Grow(t)();
  emit H(Half(K)); emit N(n); emit B(b); emit O(t); if t = ?I then emit Same end
end end module"""
TYPES = "typedef struct { int n; } T; typedef struct { float x; } U;\n"
PLAIN = {
    "K": "float K = 5;",
    "Name": 'char *Name = "abc";',
    "Half": "float Half(float x) { return x / 2; }",
    "Odd": "int Odd(int n) { return n & 1; }",
    "Size": "int Size(char *s) { return strlen(s); }",
    "Make": "T Make(int n) { T t = {n}; return t; }",
    "Add": "void Add(int *n, int more) { *n += more; }",
    "Flip": "void Flip(int *b) { *b = !*b; }",
    "Grow": "void Grow(T *t) { t->n++; }",
    "_T": "void _T(T *to, T from) { *to = from; }",
    "_eq_T": "int _eq_T(T a, T b) { return a.n == b.n; }",
    "_check_T": "int _check_T(char *s) { return *s != 0; }",
    "_text_to_T": "void _text_to_T(T *t, char *s) { t->n = atoi(s); }",
    "_T_to_text": 'char *_T_to_text(T t) { static char s[20]; sprintf(s, "%d", t.n); return s; }',
}
INCLUDES = "".join(f"#include <{name}.h>\n" for name in ("stdbool", "stdint", "stdio", "stdlib", "string"))
RIGHT = ["H(2.500000) N(-2) B(true) O(5) Same "]

MODERN = {
    "K": "typedef float real; const real K = 5;",
    "Name": 'const char *const Name = "abc";',
    "Half": "real Half(const real x) { return x / 2; }",
    "Odd": "bool Odd(int32_t n) { return n % 2; }",
    "Size": "unsigned Size(const char s[]) { return strlen(s); }",
    "Flip": "void Flip(bool *__restrict b) { *b = !*b; }",
    "_eq_T": "bool _eq_T(const T a, T b __attribute__((unused))) { return a.n == b.n; }",
    "_check_T": "bool _check_T(const char *s) { return *s; }",
    "_T_to_text": 'const char *_T_to_text(T t) { return t.n == 5 ? "5" : "?"; }',
}
OLD = {
    "Half": "float\nHalf(x)\nfloat x;\n{ return x / 2; }",
    "Odd": "unsigned char Odd(n) { return n + 256 * 3; }",
    "Size": "Size(s) char s[]; { return strlen(s); }",
    "Add": "int Add(n, more) int more, *n; { return *n += more; }",
    "Grow": "void Grow(t) void *t; { ++*(int *)t; }",
    "K": "static same(Name, K) int Name, K; { return K; } float K = 5;",
}


def run(command, engine, changes, header="", options=""):
    host = INCLUDES + '#include "m.h"\n' + "\n".join((PLAIN | changes).values())
    files = {"m_strl": EVERY_KIND, "m_h": TYPES + header, "host_c": host, "s_esi": "I(5);"}
    return command(f"run m.strl --host host.c --script s.esi --engine {engine} {options}", **files)


@pytest.fixture(params=["gcc", "clang"])
def compiler(request, monkeypatch):
    require(request.param)
    monkeypatch.setenv("CC", request.param)
    monkeypatch.setenv("CFLAGS", "-O0 -w -std=gnu11")


@pytest.mark.parametrize("engine", ["c", "interpreter"])
@pytest.mark.parametrize("style", [MODERN, OLD], ids=["modern", "old"])
def test_harmless_styles_of_definition(command, compiler, engine, style):
    done = run(command, engine, style)
    assert (outputs(done.out), done.err) == (RIGHT, "")


def test_harmless_styles_in_the_header(command, engine):
    header = """#include <stdbool.h>
    static const float K = 5; static const char Name[] = "abc";
    static inline bool Odd(int n) { return n % 2; }
    #define Half(x) ((x) / 2.0)
    int Size(const char *); void Flip(bool *), Add(int[], int); T Make();
    """
    done = run(command, engine, dict.fromkeys(["K", "Name", "Odd", "Half"], "") | {k: MODERN[k] for k in ["Flip"]} | {
        "Size": "int Size(const char *s) { return strlen(s); }"}, header)  # fmt: skip
    assert (outputs(done.out), done.err) == (RIGHT, "")


WRONG = {
    "K": ("double K = 5;", "its value has another type"),
    "Name": ('char Name[] = "abc";', "it is an array"),
    "Half": ("float (Half)(double x) { return x / 2; }", "its parameter 1 has another type"),
    "Odd": ("void Odd(int n) {}", "its result has another type"),
    "Size": ("int Size(int *s) { return *s; }", "its parameter 1 has another type"),
    "Make": ("U Make(int n) { U u = {n}; return u; }", "its result has another type"),
    "Add": ("void Add(long long *n, int more) {}", "its parameter 1 has another type"),
    "Flip": ("void Flip(int b) {}", "its parameter 1 has another type"),
    "Grow": ("void (*Grow)(T *);", "it is a variable"),
    "_T": ("void _T(T *to, T *from) {}", "its parameter 2 has another type"),
    "_eq_T": ("int _eq_T(a) T a; { return 0; }", "it has 1 parameter, not 2"),
    "_check_T": ("float _check_T(char *s) { return 1; }", "its result has another type"),
    "_text_to_T": ("void _text_to_T(t, s) char *t; T *s; {}", "its parameter 1 has another type"),
    "_T_to_text": ("int _T_to_text(T t) { return 0; }", "its result has another type"),
}


@pytest.mark.parametrize("engine", ["c", "interpreter"])
def test_each_definition_that_disagrees_is_named(command, compiler, engine):
    done = run(command, engine, {name: text for name, (text, _) in WRONG.items()})
    assert (done.status, done.out) == (1, "")
    for name, (text, difference) in WRONG.items():
        assert f"error[host]: the host's `{name}` disagrees with the program: {difference}\n" in done.err
        assert f"has `{text.partition('{')[0].strip()}`" in done.err


HALF = "module M: function Half(float) : float; output O : float, Big;\nemit O(Half(5.0f)); if ?O > 9.0f then emit Big end end module"  # noqa: E501


@pytest.mark.parametrize("line", ["check m.strl", "run m.strl --script s.esi", "verify m.strl --never Big"])
def test_a_prototype_in_the_header_that_disagrees(command, golden, line):
    done = command(line, m_strl=HALF, m_h="\ndouble Half(double);\n", s_esi=";")
    assert done.status == 1
    golden(support.ROOT / "tests/simulate/golden/host_prototype.txt", done.err)


def test_a_cpp_definition_that_disagrees(command):
    require("g++")
    host = '#include <cmath>\nstruct S { int Half(); }; int S::Half() { return 0; }\nextern "C" { %s }'
    line, files = "run m.strl --script s.esi --host h.cpp", {"m_strl": HALF, "s_esi": ";"}
    assert "O(2.5" in command(line, h_cpp=host % "float Half(const float x) { return x / 2; }", **files).out
    assert "`Half` disagrees" in command(line, h_cpp=host % "double Half(float x) { return x / 2; }", **files).err


def test_a_function_of_the_c_library_is_checked_too(command):
    source = """module M: function sqrt(%s) : %s, strlen(string) : integer; output O : %s, N : integer;
    emit O(sqrt(%s)); emit N(strlen("abc")) end module"""
    line = "run m.strl --script s.esi --host h.c"
    right = command(line, m_strl=source % ("double", "double", "double", "4.0"), h_c="", s_esi=";")
    assert outputs(right.out) == ["O(2.000000) N(3) "]
    assert "`sqrt` disagrees" in command(line, m_strl=source % ("float", "float", "float", "4.0f")).err


CALLS_F = """module M: function Other(integer) : integer, F(integer) : integer; input A : integer; output O : integer;
every immediate A do emit O(Other(F(Other(?A)))) end end module"""
OTHER = "int Other(int n) { return n; }\n"


@pytest.mark.parametrize(
    "header, host",
    [("", 'int F(int n) { return atof("2.5") * n; }'), ('#define F(n) (atof("2.5") * n)', "")],
    ids=["source", "macro"],
)
def test_an_undeclared_call_is_named(command, compiler, header, host):
    done = command("run m.strl --host h.c --script s.esi", m_strl=CALLS_F, m_h=header, h_c=OTHER + host, s_esi="A(2);")
    assert (done.status, done.out) == (1, "")
    assert "calls `atof` (" in done.err


def test_an_undeclared_call_that_the_compiler_knows(command, compiler):
    host = 'int F(int n) { return strlen("abc") * n; } int main(void) { M_I_A(1); return M(); }'
    done = command("run m.strl --host h.c --script s.esi", m_strl=CALLS_F, h_c=OTHER + host, s_esi="A(2);")
    assert outputs(done.out) == ["O(6) "]


FATAL = f"""#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
{OTHER}
static int deep(volatile int *n) {{ volatile int next = *n + 1; return deep(&next) + next; }}
int F(int n) {{
  static int calls;
  volatile int zero = 0;
  switch (n) {{
  case 1: exit(0);
  case 2: _exit(0);
  case 3: abort();
  case 4: return *(int *)(long)zero;
  case 5: return deep(&zero);
  case 6: raise(SIGKILL);
  case 7: printf("%d\\n", getpid()); for (;;) zero++;
  }}
  return ++calls;
}}"""
ENDS = {1: "exited with status 0", 2: "exited with status 0", 3: "crashed", 4: "crashed", 5: "crashed", 6: "crashed"}


@pytest.fixture
def fatal(folder):
    (folder / "m.strl").write_text(CALLS_F)
    (folder / "h.c").write_text(FATAL)
    return esterel.load("m.strl")


def test_a_machine_outlives_its_host(fatal, engine):
    machine = fatal.machine(engine, host="h.c")
    for number, end in ENDS.items():
        assert [machine.react(A=0), machine.react(A=0)] == [{"O": 1}, {"O": 2}]
        state = machine.save()
        with pytest.raises(esterel.HostError, match=rf"^m.strl:1:46: error\[host\]: the host's `F` {end}"):
            machine.react(A=number)
        assert machine.stopped
        machine.restore(state) if number % 2 else machine.reset()


def test_a_batch_with_a_host_in_c(fatal):
    machine, instants = fatal.machine("c", host="h.c"), 100_000
    batch = machine.batch([1] * instants, {"A": [0] * instants})
    assert list(batch.values["O"]) == list(range(1, instants + 1))
    assert machine.react(A=0) == {"O": instants + 1}
    with pytest.raises(HostCrash, match="`F` exited"):
        machine.batch([1, 1], {"A": [0, 1]})


def test_run_keeps_what_came_before(fatal, command, folder, engine):
    done = command(f"run m.strl --host h.c --script s.esi --vcd w.vcd --engine {engine}", s_esi="A(0);\nA(1);\nA(0);")
    assert (done.status, outputs(done.out)) == (1, ["O(1) "])
    assert "the host's `F` exited with status 0" in done.err
    last = (folder / "w.vcd").read_text().partition("#1\n")[2].split("\n")
    assert {"b1 #", "#2"} <= set(last)  # the value of A in the instant that was cut short, and its end


def test_a_crash_in_the_first_instant_is_drawn(fatal, command, folder):
    command("run m.strl --host h.c --script s.esi --vcd w.vcd --engine c", s_esi="A(3);")
    assert (folder / "w.vcd").read_text().endswith('#0\n$dumpvars\n1!\nb11 #\nx"\nbx $\n$end\n#1\n')


def test_an_exit_in_a_shared_library(fatal):
    call("cc", "-shared", "-fPIC", "h.c", "-o", "h.so")
    with pytest.raises(HostCrash, match="`F` exited"):
        fatal.machine(host="h.so").react(A=2)


@pytest.mark.parametrize(
    "host, message",
    [
        ("char *G(void) { return (char *)8; }", r"crashed \(Segmentation fault.*\) after `G` had returned"),
        ("void exit(int); __attribute__((constructor)) void G(void) { exit(0); }", "disagrees"),
        (
            "void exit(int); char *G(void) { return 0; } __attribute__((constructor)) void f(void) { exit(0); }",
            "exited",
        ),
    ],
)
def test_a_fault_outside_the_calls(folder, host, message):
    (folder / "h.c").write_text(host)
    design = esterel.loads("module M: function G() : string; output O : string; emit O(G()) end module")
    with pytest.raises(esterel.HostError, match=message):
        design.machine("interpreter", host="h.c").react()


def test_a_deadline_stops_a_hanging_host(fatal):
    host = choose_host(fatal.program, "m.strl", "h.c", quiet=True, deadline=time.monotonic())
    machine = Machine(fatal.program, "interpreter", host=host)
    assert machine.react(A=0) == {"O": 1}
    with pytest.raises(HostTimeout, match="`F` was stopped"):
        machine.react(A=7)


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_hanging_host_ends_with_the_command(fatal, folder, stop, status):
    (folder / "s.esi").write_text("A(7);")
    arguments = [support.COMMAND, "run", "m.strl", "--host", "h.c", "--script", "s.esi"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as running:
        worker = int(next(line for line in running.stdout if line.strip().isdigit()))
        running.send_signal(stop)
        try:
            _, errors = running.communicate(timeout=60)  # the worker has these pipes too
        except subprocess.TimeoutExpired:
            os.kill(worker, signal.SIGKILL)
            raise
    assert running.returncode == status
    assert ("the host's `F` was interrupted" in errors) == (stop == signal.SIGINT)


def test_a_host_ends_in_good_order_with_its_machine(folder):
    host = """#include <stdio.h>
    #include <stdlib.h>
    static void leave(void) { fclose(fopen("left", "w")); }
    int F(int n) { return atexit(leave); }"""
    (folder / "h.c").write_text(OTHER + host)
    machine = esterel.loads(CALLS_F).machine(host="h.c")
    machine.react(A=0)
    assert not (folder / "left").exists()
    del machine
    assert (folder / "left").exists()


def test_a_crash_that_is_kept_in_a_cycle_is_collected_cleanly(fatal):
    program = """import esterel, gc
def play(engine):
    machine = esterel.load("m.strl").machine(engine, host="h.c")
    try:
        machine.batch([1], {"A": [4]}) if engine == "c" else machine.react(A=4)
    except esterel.HostError as error:
        kept = error
play("c"), play("interpreter"), gc.collect(), play("c")"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


DECIDES = """module M: function F(integer) : integer; input A : integer; output O;
every immediate A do if ?A = %d and F(?A) = 1 then emit O end end end module"""


@pytest.mark.parametrize(
    "line",
    [
        "verify m.strl --never O -o out.esi",
        "equiv m.strl silent.strl -o out.esi",
        "testgen m.strl -o out.esi",
        "compile m.strl -t verilog --testbench s.esi",
    ],
)
def test_no_command_takes_an_exit_for_success(command, folder, line):
    silent = "module M: input A : integer; output O; halt end module"
    done = command(f"{line} --host h.c", m_strl=DECIDES % 2, silent_strl=silent, h_c=FATAL, s_esi="A(2);")
    assert done.status == 1
    assert "the host's `F` exited with status 0" in done.out + done.err
    assert "A(2)" in (done.out if "testgen" in line else (folder / line.split()[-1]).read_text())


def test_the_timeout_of_verify_holds_for_a_host_that_hangs(command):
    done = command("verify m.strl --never O --host h.c --timeout 2", m_strl=DECIDES % 7, h_c=FATAL)
    assert done.status == 3
    assert "the host's `F` was stopped" in done.out + done.err
