"""The classic interface, as a host written for v5 uses it."""

import pytest

from tests.backends.c.support import COMPILERS, run_c, write_c

TARGETS = pytest.mark.parametrize("target", ["c", "c-eq"])
INTERFACE = '#include "prog_interface.h"\n'


@TARGETS
def test_inputs_combine_or_overwrite_and_reset_drops_them(tmp_path, target):
    text = """module M: input S : combine integer with +, L := 7 : integer, Q; output O : integer;
    abort loop present S then emit O(100 * ?S + ?L) end; pause end when Q end module"""
    write_c(tmp_path, text, target)
    main = """void M_O_O(int v) { printf("%d ", v); }
    int main(void) {
      M_I_S(1); M_I_S(2); M();
      M_I_S(1); M_I_L(4); M_I_L(5); M_run();
      M_I_S(9); M_I_L(9); printf("reset %d ", M_reset()); M(); M_I_S(2); M();
      M_reset(); M_I_S(3); M_I_L(1); printf("%d ", M());
      M_I_Q(); printf("%d ", M()); M_I_S(1); printf("%d", M());
    }"""
    assert run_c(tmp_path, INTERFACE + main) == "307 105 reset 0 207 301 1 0 0"


@TARGETS
def test_a_sensor_is_read_on_demand_and_once(tmp_path, target):
    text = "module M: input A; sensor T : integer; output O : integer; every A do emit O(?T + ?T) end end module"
    write_c(tmp_path, text, target)
    main = """static int reads; int M_S_T(void) { return ++reads; } void M_O_O(int v) { printf("%d ", v); }
    int main(void) { M(); M(); M_I_A(); M(); M(); M_I_A(); M(); printf("%d", reads); }"""
    assert run_c(tmp_path, INTERFACE + main) == "2 4 2"


@TARGETS
@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize(
    ("statement", "harmless"),
    [
        ("emit O(7 / ?X)", "0"),
        ("emit O(7 mod ?X)", "0"),
        ("var v : integer in emit O(v) end", "0"),
        ("emit O(4) || emit O(4)", "4"),
        (f'var s := "{"x" * 81}" : string in if s = "{"x" * 80}" then emit O(80) end end', "80"),
    ],
)
def test_an_error_is_harmless_and_lasts_until_reset(tmp_path, target, checks, statement, harmless):
    write_c(
        tmp_path,
        f"module M: input X : integer; output O : integer; await X; [{statement}] end module",
        target,
        checks=checks,
    )
    main = """void M_O_O(int v) { printf("%d ", v); }
    int main(void) {
      M(); printf("%d ", M_getError()); M_I_X(0); M(); M(); printf("%d ", M_getError() != 0);
      M_reset(); printf("%d", M_getError());
    }"""
    assert run_c(tmp_path, INTERFACE + main) == f"0 {harmless} {int(checks)} 0"


def test_checks_that_cannot_fail_cost_nothing(tmp_path):
    text = """module M: input A, X : integer; output O : integer;
    var v : integer in loop await X; present A then v := ?X / 2; emit O(v) else emit O(?X) end end end end module"""
    assert write_c(tmp_path, text).failures == []


@TARGETS
def test_integers_wrap(tmp_path, target):
    text = """module M: input X : integer, Y : integer; output Q : integer, R : integer, P : integer, N : integer;
    emit Q(?X / ?Y); emit R(?X mod ?Y); emit P(?X * ?Y + ?X - 1); emit N(-?X) end module"""
    write_c(tmp_path, text, target)
    outputs = "".join(f'void M_O_{name}(int v) {{ printf("{name}%d ", v); }}' for name in "QRPN")
    main = "int main(void) { M_I_X(-2147483647 - 1); M_I_Y(-1); M(); return M_getError(); }"
    assert sorted(run_c(tmp_path, INTERFACE + outputs + main).split()) == ["N-2147483648", "P-1", "Q-2147483648", "R0"]


HOSTED = """module M: constant K : integer, LONG_MAX : integer; function Size(string) : integer, Odd(integer) : boolean;
procedure Flip(boolean)(); output O : integer;
var b := Odd(K) : boolean in call Flip(b)(); if b = false then emit O(Size("abc") + LONG_MAX) end end end module"""
DEFINITIONS = """int Size(const char *s) { int n = 0; while (s[n]) n++; return n; }
boolean Odd(int n) { return n & 5; } void Flip(boolean *b) { *b = !*b; }
"""
CONSTANTS = "#define K 5\n#define LONG_MAX 10\n"
HEADERS = {
    "repeated typedefs": "typedef int boolean; typedef int integer; typedef char *string;\n" + CONSTANTS + DEFINITIONS,
    "bool": "#include <stdbool.h>\n#define boolean bool\n" + CONSTANTS + DEFINITIONS,
    "own STRLEN": "#define STRLEN 200\nint K = 5, LONG_MAX = 10;\n" + DEFINITIONS,
    "macros": CONSTANTS + "#define Size(s) (sizeof(s) ? 3 : 0)\n#define Odd(n) ((n) & 4)\n#define Flip(b) (*(b) = 0)\n",
    "greedy macros": "".join(f"#define {name} ?\n" for name in ("a", "i", "error", "state", "v"))
    + CONSTANTS
    + DEFINITIONS,
}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("style", HEADERS)
def test_headers_in_the_users_own_style(tmp_path, style, compiler):
    write_c(tmp_path, HOSTED)
    (tmp_path / "prog.h").write_text(HEADERS[style])
    main = 'void M_O_O(int v) { printf("%d", v); } int main(void) { return M(); }'
    assert run_c(tmp_path, INTERFACE + main, compiler) == "13"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_task_through_its_status_record(tmp_path, compiler):
    text = """module M: task T(integer)(string); input K, S; return R; output O : integer;
    var x := 1 : integer in loop abort suspend exec T(x)("go") return R when S; emit O(x) when K; pause end end
    end module"""
    write_c(tmp_path, text)
    main = r"""static int *result; void M_O_O(int v) { printf("O%d ", v); }
    static void start(int *x, char *text, __ExecStatus *r) { result = x; printf("%d%s%u ", *x, text, r->exec_index); }
    static void react(void) {
      __ExecStatus *r = M_exec_status_array_of_T[0];
      M(); printf("%d%d%d%d%d ", r->start, r->kill, r->active, r->suspended, r->prev_active);
      if (r->start) r->pStart((void (*)(void))start);
    }
    int main(void) {
      react(); M_I_S(); react(); M_I_K(); react(); react(); *result = 8; M_exec_status_R.pRet(); react();
      printf("%d %d", M_number_of_execs(), M_exec_status_array[1] == 0);
    }"""
    assert run_c(tmp_path, INTERFACE + main, compiler) == "10100 1go0 00111 01001 10100 1go0 O8 00001 1 1"


@TARGETS
@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("index", ["?I", "?S", "K", "F()", "j"])
def test_a_number_from_the_host_is_kept_within_its_type(tmp_path, target, checks, index):
    text = f"""module M: type U = unsigned<5>; input I : U; sensor S : U; output O : integer;
    constant K : U; function F() : U; procedure P(U)();
    var a : integer[5] := {{7, 6, 5, 4, 3}}, j : U in
    {"call P(j)();" * (index == "j")} emit O(a[{index}]) end end module"""
    write_c(tmp_path, text, target, checks=checks)
    main = f"""unsigned char K = 200; unsigned char F(void) {{ return 5; }} void P(unsigned char *j) {{ *j = 99; }}
    unsigned char M_S_S(void) {{ return 255; }} void M_O_O(int v) {{ printf("%d ", v); }}
    int main(void) {{ M_I_I({200 if index == "?I" else 1}); M(); printf("%d", M_getError() != 0); }}"""
    assert run_c(tmp_path, INTERFACE + main) == f"7 {checks:d}"


def test_an_array_of_constants_stays_an_array(tmp_path):
    values = ", ".join(str(n * n % 251) for n in range(4096))
    text = f"""module M: constant K : unsigned<256>[4096] = {{{values}}};
    input I : integer; output O : integer; emit O(K[?I]) end module"""
    assert len(write_c(tmp_path, text).source) < 2 * len(values)
    main = 'void M_O_O(int v) { printf("%d", v); } int main(void) { M_I_I(4000); return M(); }'
    assert run_c(tmp_path, INTERFACE + main) == str(4000 * 4000 % 251)


@TARGETS
def test_a_deep_expression_is_within_the_limits_of_c(tmp_path, target):
    write_c(
        tmp_path, f"module M: input I : integer; output O : integer; emit O({'(?I - ' * 1000}7{')' * 1000}).", target
    )
    main = 'void M_O_O(int v) { printf("%d", v); } int main(void) { M_I_I(5); return M(); }'
    assert run_c(tmp_path, INTERFACE + main, "clang") == "7"
