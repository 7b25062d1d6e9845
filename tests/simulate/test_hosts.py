"""Host C in the styles that users have, through `run`, v5's command line and `-simul`."""

import subprocess

import pytest

from esterel.simulate.engine import ENGINES
from tests.support import call, require

STATEFUL = """module M: type T;
function Next() : integer, Pair(integer, integer) : integer, Name(integer) : string, Size(string, integer) : integer,
  Make() : T, Join(T, T) : integer;
procedure Set(integer)(integer, integer);
output A : integer, B : integer, C : integer, D : integer, E : integer, F : integer, G : integer, Same, Lazy;
var x : integer, row : integer[30] in
  emit A(Pair(Next(), Next()));
  emit B(Next() * 10 + 1 - Next() / Pair(0, Next() - 4));
  call Set(x)(Next(), Next()); emit C(x);
  if Name(1) = Name(2) then emit Same end;
  if (Next() < 0 and Next() < 0) = (Pair(Next(), Next()) <> 100) then emit Lazy end;
  row[Next()] := Next(); emit D(row[11]);
  emit E(Join(Make(), Make()));
  emit F(Size(Name(100), Next()));
  emit G(Next())
end end module"""
STATEFUL_HOST = """#include <stdio.h>
#include <string.h>
#include "m.h"
int Next(void) { static int count; return ++count; }
int Pair(int a, int b) { return 10 * a + b; }
void Set(int *x, int a, int b) { *x = Pair(a, b); }
char *Name(int n) { static char text[200]; sprintf(text, "%0*d", n, n); return text; }
int Size(char *text, int more) { return (int)strlen(text) + more; }
T Make(void) { T made; made.n = Next(); return made; }
int Join(T a, T b) { return 100 * a.n + b.n; }
void _T(T *to, T from) { *to = from; }
"""


def test_host_calls_run_from_left_to_right(command, engine):
    files = {"m_strl": STATEFUL, "m_h": "typedef struct { int n; } T;", "host_c": STATEFUL_HOST, "s_esi": ";"}
    done = command(f"run m.strl --host host.c --script s.esi --engine {engine}", **files)
    assert done.out.endswith("A(12) B(27) C(67) D(12) E(1314) F(115) G(16) Lazy \n"), done.err


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_ordered_calls_are_clean_c(command, compiler):
    assert command("compile m.strl", m_strl=STATEFUL, m_h="typedef struct { int n; } T;\n").status == 0
    call(compiler, "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-c", "m.c")


def test_a_procedure_may_store_any_truth_value(command, engine):
    source = """module M: procedure Test(boolean)(); output O : boolean, Same;
    var b : boolean in call Test(b)(); emit O(b); if b = true then emit Same end end end module"""
    files = {"m_strl": source, "m_h": "#define Test(b) (*(b) = 256)\n", "s_esi": ";"}
    assert command(f"run m.strl --script s.esi --engine {engine}", **files).out.endswith("O(true) Same \n")


def test_a_string_argument_is_a_value_beside_its_own_reference(command, engine):
    source = """module M: procedure Join(string)(string, string); output O : string;
    var s := "end" : string in call Join(s)("the ", s); emit O(s) end end module"""
    header = "static void Join(char *s, char *a, char *b) { strcpy(s, a); strcat(s, b); }\n"
    done = command(f"run m.strl --script s.esi --engine {engine}", m_strl=source, m_h=header, s_esi=";")
    assert done.out.endswith('O("the end") \n')


def test_a_macro_has_the_type_of_its_declaration(command, engine):
    source = """module M: constant One, Two, Tenth : float; function Size(string) : integer;
    output Half : float, Same, Above;
    emit Half(One / Two); if Tenth = 0.1f then emit Same end; if Size("a") > -1 then emit Above end end module"""
    header = "#define One 1\n#define Two 2\n#define Tenth 0.1\n#define Size(s) strlen(s)\n"
    done = command(f"run m.strl --script s.esi --engine {engine}", m_strl=source, m_h=header, s_esi=";")
    assert done.out.endswith("Half(0.500000) Same Above \n")


# It takes v5's includes and macros for granted, declares in its own way, and has names of the C library.
V5_SOURCE = """module M: type real, mode_t; constant On : boolean, K : integer;
function random(integer) : integer, index(integer) : integer, Twice(integer) : integer; procedure Name(string)();
input R : double; output O : integer, S : string;
var s : string in if On then call Name(s)(); emit S(s); emit O(Twice(random(K) + index(1))) end end end module"""
V5_HEADER = """#define real double
#define pointer FILE *
typedef char mode_t;
#define On _true
#define Name(s) strcpy(s, (pointer)NULL ? "file" : "none")
#define _NO_CONSTANT_DEFINITIONS
enum { K = 3 };
#define _Twice_DEFINED
static long Twice(long n) { return 2 * n; }
"""
V5_DATA = "int random(n) int n; { return n + 1; } int index(n) int n; { return 10 * n; }\n"
V5_MAIN = """int printf(const char *, ...), M();
void M_O_O(n) int n; { printf("O(%d) ", n); } void M_O_S(s) char *s; {}
int main() { return M(); }
"""
V5_FILES = {"m_strl": V5_SOURCE, "m_h": V5_HEADER, "s_esi": "R(1.5);"}


def test_a_v5_host_runs_with_its_main(command, engine):
    done = command(f"run m.strl --host host.c --script s.esi --engine {engine}", host_c=V5_DATA + V5_MAIN, **V5_FILES)
    assert done.out.endswith('O(28) S("none") \n'), done.err


@pytest.mark.parametrize("option, main", [("", V5_MAIN), ("-simul", "")], ids=["classic", "simulator"])
def test_a_v5_host_builds_from_its_makefile(command, option, main):
    assert command(f"m.strl {option}", host_c=V5_DATA + main, **V5_FILES).status == 0
    call("cc", "-Werror=implicit-function-declaration", "m.c", "host.c")
    assert "O(28) " in call("./a.out", stdin=";")


@pytest.mark.parametrize("name", ["esterel", "ESTEREL", "index", "free", "main"])
def test_any_module_name_runs_natively(command, name):
    source = f"module {name}: input WORDS : integer; output O : integer; emit O(?WORDS) end module"
    assert "O(3)" in command("run m.strl --engine c --script s.esi", m_strl=source, s_esi="WORDS(3);").out
    assert command("-simul m.strl").status == 0
    call("cc", "m.c")
    assert "O(3)" in call("./a.out", "s.esi")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_number_from_the_host_that_is_outside_its_type(command, engine):
    source = """module M: function F(integer) : signed<5>; procedure P(unsigned<5>)();
    input I : integer; output O : integer;
    var j := 0 : unsigned<5> in every immediate I do call P(j)(); emit O(F(?I) + j) end end end module"""
    host = "signed char F(int x) { return x; } void P(unsigned char *j) { *j += 3; }"
    files = {"m_strl": source, "h_c": host, "s_esi": "I=-5; I=0; !reset; I=5;"}
    done = command(f"run m.strl --host h.c --script s.esi --print vectors --engine {engine}", **files)
    assert (done.out, done.err.count("*** Error: value out of range")) == ("# O\n-2\n!reset\n", 2)


@pytest.mark.parametrize("engine", ["c", "interpreter"])
def test_a_host_in_cpp(command, monkeypatch, engine):
    require("g++")
    monkeypatch.setenv("CC", "g++")
    source = "module M: function Twice(integer) : integer; output O : integer; emit O(Twice(21)) end module"
    files = {"m_strl": source, "m_h": "#include <vector>", "h_c": "int Twice(int n) { return 2 * n; }", "s_esi": ";"}
    done = command(f"run m.strl --host h.c --script s.esi --print vectors --engine {engine}", **files)
    assert (done.out, done.err) == ("# O\n42\n", "")


def test_the_simulator_follows_strlen_and_reports_a_stray_dot(command):
    source = """module M: input I : string, Long; output O : string;
    every immediate [I or Long] do present I then emit O(?I) else emit O("12345678") end end end module"""
    assert command("-simul m.strl", m_strl=source, m_h="#define STRLEN 8\n").status == 0
    call("cc", "m.c")
    script = 'I("1234567");\n.5;\nI("12345678");\nLong;\n. I("x");'
    done = subprocess.run(["./a.out"], input=script, capture_output=True, text=True)
    assert done.stdout.count("--- Output") == done.stdout.count('O("1234567")') == 1
    assert [line for line in done.stderr.splitlines() if line.startswith("***")] == [
        "*** Error: syntax error",
        "*** Error: signal I should have a value of type string",
        "*** Error: string longer than 7 bytes: O",
    ]
