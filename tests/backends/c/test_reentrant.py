import pytest

from tests.backends.c.support import run_c, write_c
from tests.support import call

COUNTER = """module {}: input Tick; sensor Step : integer; output Count : integer;
var n := 1 : integer in every Tick do n := n {} ?Step; emit Count(n) end end end module"""


@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_instances_and_programs_are_independent(tmp_path, target):
    write_c(tmp_path, COUNTER.format("Up", "+"), target, base="up", reentrant=True)
    write_c(tmp_path, COUNTER.format("Down", "-"), target, base="down", reentrant=True)
    main = """#include "up_interface.h"
    #include "down_interface.h"
    static void up(Up_state *s, int step) {
      Up_inputs in = {{1u << Up_INPUT_Tick}, step}; Up_outputs out;
      Up_react(s, &in, &out);
      if (out.present[0] >> Up_OUTPUT_Count & 1) printf("%d ", out.Count_value);
    }
    int main(void) {
      Up_state a, b; Down_state d; Down_inputs in = {{~0u}, 5}; Down_outputs out;
      Up_reset(&a); Up_reset(&b); Down_reset(&d);
      up(&a, 0); up(&a, 1); up(&b, 0); up(&b, 10); up(&a, 1); b = a; up(&b, 100); up(&a, 1);
      Down_react(&d, &in, &out); Down_react(&d, &in, &out); printf("%d", out.Count_value);
    }"""
    assert run_c(tmp_path, main, files=["up.c", "down.c"]) == "2 11 3 103 4 -4"
    symbols = [line.split()[-2:] for line in call("nm", "up.o", cwd=tmp_path).splitlines()]
    assert [name for kind, name in symbols if kind in "bBdDU"] == []


@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_masks_of_several_words(tmp_path, target):
    text = """module M: input I[40]; output O[70];
    for i < 40 dopar sustain O[i + 30] if I[i] end for end module"""
    write_c(tmp_path, text, target, reentrant=True)
    main = """#include "prog_interface.h"
    int main(void) {
      M_state s; M_inputs in = {{5, 0xffffff81}}; M_outputs out;
      M_reset(&s); M_react(&s, &in, &out); printf("%x %x %x", out.present[0], out.present[1], out.present[2]);
    }"""
    assert run_c(tmp_path, main) == "40000000 40000001 20"


@pytest.mark.parametrize(
    ("header", "type_", "value", "shown"),
    [
        ("#define STRLEN 200", "string", '"a"', "*out.X_value"),
        ("#define boolean char", "boolean", "true", "out.X_value"),
    ],
)
def test_the_header_follows_the_users_layout(tmp_path, header, type_, value, shown):
    text = f"module M: constant K : integer; output W : {type_}, X : {type_}, N : integer; "
    write_c(tmp_path, text + f"emit X({value}); emit N(K) end module", reentrant=True)
    (tmp_path / "prog.h").write_text(f"{header}\n#define K 7\n")
    main = f"""#include "prog_interface.h"
    M_state state; M_inputs in; M_outputs out;
    int main(void) {{ M_react(&state, &in, &out); printf("%d %d", {shown} != 0, out.N_value); }}"""
    assert run_c(tmp_path, main) == "1 7"
