"""Every shape of the fast C on a simulated AVR, where `int` has 16 bits and the tables lie in flash."""

import random
import re

import pytest

from esterel.simulate.machine import create_engine
from tests.backends.c.support import STRICT, write_c
from tests.random.adapters.shapes import SHAPES, small_thresholds
from tests.support import call, program, require

SIGNALS = 22  # of each direction: more than an `int` has bits
INSTANTS = 60

TEXT = f"""module M:
input {", ".join(f"I{n}" for n in range(SIGNALS))};
output {", ".join(f"O{n}" for n in range(SIGNALS))}, V : integer;
signal S in
  loop await I17; emit O21; emit V(100000); await [I20 or I0]; emit O16; emit V(-70000); await I18; emit S end
||
  var n := 65530 : integer in
    loop
      present I19 then n := n + 3 end;
      if n > 65536 then emit O18 end;
      present pre(S) and not I16 then emit O19 else emit O17 end;
      present I21 then emit O20 end;
      pause
    end
  end
end
end module"""

MAIN = """#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>
#include "prog_interface.h"
static const unsigned long events[] PROGMEM = {%s};
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
static void show(long n) { char text[12]; for (char *c = ltoa(n, text, 10); *c; c++) put(*c); put(' '); }
int main(void) {
  static M_state state; static M_inputs in; static M_outputs out;
  UCSR0B = 1 << TXEN0;
  for (unsigned n = 0; n < sizeof events / sizeof *events; n++) {
    in.present[0] = pgm_read_dword(events + n);
    M_react(&state, &in, &out);
    put('<'); show(out.present[0]); show(out.present[0] >> M_OUTPUT_V & 1 ? out.V_value : 0); put('\\n');
  }
  put('\\n'); sleep_mode();
}"""


def expected(events):
    engine = create_engine("interpreter", program(TEXT))
    for event in events:
        outputs = engine.react({f"I{n}": True for n in range(SIGNALS) if event >> n & 1}, {}).outputs
        mask = sum(1 << (SIGNALS if name == "V" else int(name[1:])) for name in outputs)
        yield str(mask), str(outputs.get("V", 0))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_reacts_as_the_interpreter_does_with_no_table_in_ram(tmp_path, shape):
    require("avr-gcc", "gcc-avr")
    require("simavr")
    events = [random.Random(n).getrandbits(SIGNALS) for n in range(INSTANTS)]
    with small_thresholds(shape):
        write_c(tmp_path, TEXT, reentrant=True, strategy=SHAPES[shape])
    (tmp_path / "main.c").write_text(MAIN % ", ".join(f"{event}ul" for event in events))
    gcc = ["avr-gcc", "-mmcu=atmega328p", "-std=gnu99", "-Os"]
    call(*gcc, *STRICT, "-c", "prog.c", cwd=tmp_path)
    assert not re.search(r"^\.(ro)?data\S* +[1-9]", call("avr-size", "-A", "prog.o", cwd=tmp_path), re.MULTILINE)
    call(*gcc, "main.c", "prog.o", "-o", "m.elf", cwd=tmp_path)
    printed = call("sh", "-c", "simavr -m atmega328p -f 16000000 m.elf 2>&1", cwd=tmp_path)
    assert re.findall(r"<(\d+) (-?\d+)", printed) == list(expected(events))
