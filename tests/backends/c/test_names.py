"""Whatever users call things, and whatever their strings hold."""

import re

import pytest

from esterel.diagnostics import ProgramError, UsageError
from tests.backends.c.support import COMPILERS, run_c, write_c
from tests.support import esterel


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("reentrant", [False, True])
def test_any_signal_or_variable_name_is_safe(tmp_path, compiler, reentrant):
    text = """module e: input int : integer, int_value, T[2], T_0;
    output e_state : integer, class; constant e_bits : integer;
    var while := 1, goto := e_bits : integer in
      await immediate [int_value and T[0] and not T_0]; emit e_state(?int + while + goto); emit class
    end end module"""
    write_c(tmp_path, text, reentrant=reentrant)
    (tmp_path / "prog.h").write_text("#define e_bits 10\n")
    classic = """void e_O_e_state(int v) { printf("%d", v); } void e_O_class(void) {}
    int main(void) { e_I_int(100); e_I_int_value(); e_I_T_0_(); return e(); }"""
    structs = """int main(void) {
      e_state s; e_inputs in; e_outputs out; e_reset(&s); in.int_value = 100;
      in.present[0] = 1u << e_INPUT_int | 1u << e_INPUT_int_value | 1u << e_INPUT_T_0_;
      e_react(&s, &in, &out); printf("%d", out.e_state_value); return out.present[0] != 3;
    }"""
    assert run_c(tmp_path, '#include "prog_interface.h"\n' + (structs if reentrant else classic), compiler) == "111"


@pytest.mark.parametrize("name", ["int", "main", "printf", "round", "class", "integer", "FILE", "size_t"])
def test_a_module_that_c_reserves_has_only_run(tmp_path, name):
    write_c(tmp_path, f"module {name}: output O; emit O end module")
    main = (
        f'int {name}_run(void); void {name}_O_O(void) {{ printf("%d", 1); }} int main(void) {{ return {name}_run(); }}'
    )
    assert run_c(tmp_path, main) == "1"


@pytest.mark.parametrize(
    "declarations",
    [
        "function int() : integer; output O : integer; emit O(int())",
        "type struct; var x : struct in nothing end",
        "constant M_reset : integer; output O : integer; emit O(M_reset)",
        "function F() : integer; procedure F()(integer); call F()(F())",
    ],
)
def test_a_host_object_that_c_cannot_name_is_refused(tmp_path, declarations):
    with pytest.raises(ProgramError, match=r"test.strl:1:\d+: error\[target\]"):
        write_c(tmp_path, f"module M: {declarations} end module")


def test_a_host_function_may_come_from_the_c_library(tmp_path):
    write_c(tmp_path, "module M: function sqrt(double) : double; output O : double; emit O(sqrt(6.25)) end module")
    assert (
        run_c(tmp_path, 'int M(void); void M_O_O(double v) { printf("%g", v); } int main(void) { return M(); }')
        == "2.5"
    )


@pytest.mark.parametrize("compiler", COMPILERS)
def test_strings_stay_text(tmp_path, compiler):
    text = '" \\ %s */ /* ??/ </script> é \x017\x01 \\n'
    quoted = text.replace('"', '""')
    write_c(tmp_path, f'module M: output O : string; emit O("{quoted}") end module')
    main = '#include "prog_interface.h"\nvoid M_O_O(char *v) { fputs(v, stdout); } int main(void) { return M(); }'
    assert run_c(tmp_path, main, compiler) == text


def test_the_name_of_the_header_stays_text(tmp_path):
    text = "module M: constant K : integer; output O : integer; emit O(K) end module"
    write_c(tmp_path, text, base="what??! %s 'x'")
    (tmp_path / "what??! %s 'x'.h").write_text("#define K 4\n")
    main = 'int M(void); void M_O_O(int v) { printf("%d", v); } int main(void) { return M(); }'
    assert run_c(tmp_path, main, files=["what??! %s 'x'.c"]) == "4"
    with pytest.raises(UsageError, match="cannot include"):
        write_c(tmp_path, text, base='a"b')


@pytest.mark.parametrize("command", [["compile"], []])
@pytest.mark.parametrize("header, printed", [(None, "3"), ("#define SIGINT 4\n", "4")])
def test_a_header_of_the_system_is_not_taken_for_the_users(tmp_path, command, header, printed):
    (tmp_path / "signal.strl").write_text("module M: constant SIGINT : integer; output O : integer; emit O(SIGINT).")
    if header:
        (tmp_path / "signal.h").write_text(header)
    assert esterel(*command, "signal.strl", cwd=tmp_path).returncode == 0
    main = 'int SIGINT = 3, M(void); void M_O_O(int v) { printf("%d", v); } int main(void) { return M(); }'
    assert run_c(tmp_path, main, files=["signal.c"]) == printed


def test_a_macro_needs_no_parentheses(tmp_path):
    text = "module M: function Next(integer) : integer; output O : integer; emit O(10 * Next(2)) end module"
    write_c(tmp_path, text)
    (tmp_path / "prog.h").write_text("#define Next(n) n + 1\n")
    assert run_c(tmp_path, 'int M(void); void M_O_O(int v) { printf("%d", v); } int main(void) { return M(); }') == "30"


CONTROLLER = """module Debounce: input Raw, Tick; output Clean : integer;
var count := 0 : integer in
  loop await Raw; abort await 3 Tick; count := count + 1; emit Clean(count) when [not Raw and Tick] end
end end module
module Panel: input Up, Down, Tick, Hold; sensor Level : integer; task Beep()(); return Done;
output Lamp : combine integer with +, Alarm;
signal More : integer, Less : integer in
  run Debounce [signal Up / Raw, More / Clean] || run Debounce [signal Down / Raw, Less / Clean]
  || suspend every More do emit Lamp(?More); repeat 2 times await Tick end; exec Beep()() return Done end when Hold
  || trap T in every Less do emit Lamp(-?Less); if ?Level / ?Less > 3 then exit T end end handle T do emit Alarm end
  || loop present pre(More) then emit Lamp(1) end each Tick
end end module"""


@pytest.mark.parametrize("level", ["0", "1", "area"])
@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_comments_change_no_identifier(tmp_path, target, level):
    def code(text):
        return re.sub(r"/\*.*?\*/", "", write_c(tmp_path, text, target, level).source, flags=re.DOTALL)

    assert code("% a remark\n" + CONTROLLER.replace("\n", "\n% another\n   ")) == code(CONTROLLER)


def test_a_variable_is_named_after_its_instance(tmp_path):
    source = write_c(tmp_path, CONTROLLER).source
    assert " e_Debounce_count;" in source and " e_Debounce_2_count;" in source
