"""Inputs that come while another is being set, or during a reaction."""

import pytest

from tests.backends.c.support import CC, run_c, run_on_avr, write_c
from tests.support import call

TARGETS = pytest.mark.parametrize("target", ["c", "c-eq"])
ECHO = """module M: input Other[9], Key, Irq, Value : integer, Pulses : combine integer with +;
output SeenKey, SeenIrq, SeenValue : integer, Sum : integer;
loop present Key then emit SeenKey end; present Irq then emit SeenIrq end;
  present Value then emit SeenValue(?Value) end; present Pulses then emit Sum(?Pulses) end; pause
end end module"""
COUNTS = """#include "prog_interface.h"
static volatile long keys, irqs, values, torn, sum;
void M_O_SeenKey(void) { keys++; } void M_O_SeenIrq(void) { irqs++; } void M_O_Sum(integer n) { sum += n; }
void M_O_SeenValue(integer v) { values += v == 0x02020202; torn += v != 0x01010101 && v != 0x02020202; }
"""
CYCLES = 900  # more than any of the interrupted calls take


def interrupted_at_every_cycle(folder, handler, interrupted, before=""):
    host = f"""{COUNTS} static volatile char fired;
    ISR(TIMER1_COMPA_vect) {{ TCCR1B = 0; {handler} fired = 1; }}
    static void test(void) {{
      TIMSK1 = 1 << OCIE1A; sei();
      for (int cycle = 1; cycle <= {CYCLES}; cycle++) {{
        {before} fired = 0; TCNT1 = 0; OCR1A = cycle; TCCR1B = 1;
        {interrupted}
        if (cycle == {CYCLES} && fired) say("too few cycles");
        while (!fired);
        M(); M();
      }}
      show(keys); show(irqs); show(values); show(torn); show(sum);
    }}"""
    return list(map(int, run_on_avr(folder, host)))


@TARGETS
def test_an_interrupt_loses_no_input_whenever_it_comes(tmp_path, target):
    write_c(tmp_path, ECHO, target)
    handler = "M_I_Irq(); M_I_Value(0x02020202);"
    assert interrupted_at_every_cycle(tmp_path, handler, "M_I_Key(); M();") == [CYCLES, CYCLES, CYCLES, 0, 0]


@TARGETS
def test_an_interrupt_adds_to_a_combined_input_that_a_reaction_is_taking(tmp_path, target):
    write_c(tmp_path, ECHO, target)
    given = "M_I_Pulses(1); M_I_Value(0x01010101);"
    counts = interrupted_at_every_cycle(tmp_path, "M_I_Pulses(255); M_I_Value(0x02020202);", "M();", given)
    assert counts == [0, 0, CYCLES, 0, 256 * CYCLES]


@TARGETS
def test_a_reaction_may_interrupt_an_input(tmp_path, target):
    write_c(tmp_path, ECHO, target)
    given = "M_I_Key(); M_I_Value(0x02020202); M_I_Pulses(3);"
    assert interrupted_at_every_cycle(tmp_path, "M_I_Irq(); M();", given) == [CYCLES, CYCLES, CYCLES, 0, 3 * CYCLES]


@TARGETS
@pytest.mark.parametrize("initial", ["", ":= 5"])
def test_an_input_from_a_host_function_waits_for_the_next_reaction(tmp_path, target, initial):
    text = f"""module M: input X {initial} : integer; output O : integer; procedure Give()();
    call Give()(); loop emit O(?X); present X then pause else halt end end end module"""
    write_c(tmp_path, text, target)
    host = """#include "prog_interface.h"
    void Give(void) { M_I_X(2); } void M_O_O(integer v) { show(v); }
    static void test(void) { M_I_X(1); M(); M(); M(); M(); }"""
    assert run_on_avr(tmp_path, host) == ["1", "2", "2"]


@TARGETS
def test_an_output_function_may_give_inputs_to_the_next_reaction(tmp_path, target):
    write_c(tmp_path, ECHO, target)
    main = """#include "prog_interface.h"
    void M_O_SeenKey(void) { M_I_Irq(); M_I_Value(4); M_I_Pulses(2); M_I_Pulses(3); }
    void M_O_SeenIrq(void) { puts("I"); }
    void M_O_SeenValue(int v) { printf("V%d ", v); } void M_O_Sum(int v) { printf("S%d ", v); }
    int main(void) { M_I_Key(); M_I_Pulses(1); M(); M(); M(); }"""
    assert sorted(run_c(tmp_path, main).split()) == ["I", "S1", "S5", "V4"]


@pytest.mark.parametrize("flags", [[], ["-U__SSE2__"]])
@pytest.mark.parametrize("count", [1, 8, 9, 16, 17, 25, 32, 33, 70])
def test_each_input_is_taken_once(tmp_path, count, flags):
    text = f"module M: input I[{count}]; output O[{count}]; for i < {count} dopar sustain O[i] if I[i] end end module"
    write_c(tmp_path, text, "c-eq")
    outputs = "".join(f'void M_O_O_{n}(void) {{ printf("{n} "); }}\n' for n in range(count))
    calls = "".join(f"M_I_I_{n}(); M_I_I_{n}(); M(); M(); M_I_I_{n}(); M();\n" for n in range(count))
    (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "prog.c"\n{outputs}int main(void) {{ {calls} }}')
    call(*CC, *flags, "main.c", cwd=tmp_path)
    assert call(tmp_path / "a.out") == "".join(f"{n} {n} " for n in range(count))
