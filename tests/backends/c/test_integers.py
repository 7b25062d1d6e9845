"""`integer` at 32 bits, at 16 bits and as C's `int`, on this machine and on a chip whose `int` has 16 bits."""

from itertools import product

import pytest

from esterel.pipeline import compile_c
from esterel.simulate.machine import create_engine
from tests.backends.c.support import run_c, run_on_avr
from tests.support import program

EXPRESSIONS = [
    *(f"?X {sign} ?Y" for sign in ("+", "-", "*", "/", "mod", "&", "|", "^")),
    "-?X",
    "(?X + ?Y - 1) / 2",
    "?X * ?Y / 7 + 200 * 200 / 3",
    "~?X mod 5",
    "?X << 3",
    "(?X << 20) >> 2",
    "?X >> 3",
    "sat<[8]>(?X + ?Y)",
    "K[(?X + ?Y) & 3] + ?X",
]
VALUES = [0, -1, 7, 181, 32767, -32768]
TEXT = """module M: constant K : integer[4] = {-300, 5, 32767, 9}; input X : integer, Y : integer;
output O[%d] : integer; loop %s; if ?X + ?Y < 0 then emit O[0](1) else emit O[0](0) end; pause end end module"""
TEXT %= len(EXPRESSIONS) + 1, "; ".join(f"emit O[{n}]({e})" for n, e in enumerate(EXPRESSIONS, 1))
OUTPUTS = range(len(EXPRESSIONS) + 1)
PAIRS = [(x, y) for x, y in product(VALUES, VALUES) if y]
HOST = f"""#include "prog_interface.h"
static integer got[{len(OUTPUTS)}];
{" ".join(f"void M_O_O_{n}(integer v) {{ got[{n}] = v; }}" for n in OUTPUTS)}
static void react(integer x, integer y) {{
  M_I_X(x); M_I_Y(y); M();
  for (int n = 0; n < {len(OUTPUTS)}; n++) show(got[n]);
}}
static void test(void) {{ {" ".join(f"react({x}, {y});" for x, y in PAIRS)} show(M_getError()); }}
"""


def write(folder, text, bits, target="c"):
    compiled = compile_c(program(text, integer_bits=bits), target)
    (folder / "prog.c").write_text(compiled.source)
    (folder / "prog_interface.h").write_text(compiled.header)


def run_here(folder, host):
    return run_c(folder, f'#define show(n) printf("%ld\\n", (long)(n))\n{host} int main(void) {{ test(); }}').split()


@pytest.mark.parametrize("target", ["c", "c-eq"])
@pytest.mark.parametrize("bits", [32, 16, None])
@pytest.mark.parametrize(("run", "int_bits"), [(run_here, 32), (run_on_avr, 16)])
def test_arithmetic_is_the_interpreters(tmp_path, run, int_bits, bits, target):
    judge = create_engine("interpreter", program(TEXT, integer_bits=bits or int_bits))
    reactions = [judge.react({"X": x, "Y": y}, {}).outputs for x, y in PAIRS]
    write(tmp_path, TEXT, bits, target)
    assert run(tmp_path, HOST) == [*(str(outputs[f"O[{n}]"]) for outputs in reactions for n in OUTPUTS), "0"]


def test_a_long_literal_widens_its_expression_as_in_c(tmp_path):
    text = """module M: input X : integer; output O : integer;
    emit O(?X * 40000 / 1000); pause; if ?X + 40000 > 40000 then emit O(1) end;
    await 70000 tick; emit O(2) end module"""
    write(tmp_path, text, None)
    host = """void M_I_X(int); int M(void); static long instant; void M_O_O(int v) { show(instant); show(v); }
    static void test(void) { M_I_X(500); while (M()) instant++; }"""
    assert run_on_avr(tmp_path, host) == ["0", "20000", "1", "1", "70001", "2"]


@pytest.mark.parametrize(("run", "expected"), [(run_here, ["40000", "0"]), (run_on_avr, ["-32768", "1"])])
def test_a_conversion_to_int_is_checked_against_the_chips_range(tmp_path, run, expected):
    write(tmp_path, "module M: input X : unsigned<[16]>; output O : integer; emit O(?X) end module", None)
    host = """#include "prog_interface.h"
    void M_O_O(int v) { show(v); } static void test(void) { M_I_X(40000u); M(); show(M_getError() != 0); }"""
    assert run(tmp_path, host) == expected


@pytest.mark.parametrize("source", ["?X", "F()", "K", "v"])
def test_a_host_may_not_exceed_16_bits(tmp_path, source):
    text = f"""module M: input X : integer; output O : integer;
    function F() : integer; constant K : integer; procedure P(integer)();
    var v := 0 : integer in {"call P(v)();" * (source == "v")} emit O({source}) end end module"""
    write(tmp_path, text, 16)
    host = f"""#include "prog_interface.h"
    int K = 32768; int F(void) {{ return -32769; }} void P(int *v) {{ *v = 1 << 20; }} void M_O_O(int v) {{ show(v); }}
    static void test(void) {{ M_I_X({40000 if source == "?X" else 32767}); M(); show(M_getError() != 0); }}"""
    assert run_here(tmp_path, host) == ["-32768", "1"]
