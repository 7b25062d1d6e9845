"""Deadlocks that only the values of data lead to: behind timers, rare values and the host."""

import io
import time

import pytest

from esterel.diagnostics import Undecided
from esterel.passes.causality.deadlock import NotConstructive
from esterel.passes.causality.levelise import check_causality
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.script import parse_script
from esterel.support import progress
from tests.passes.causality.verdicts import raw_circuit
from tests.support import esterel, program, require

STUCK = "present O else emit O end"

# The alarm stops the heater, whose running is what lets the alarm come: a `pre` is missing from the last thread.
HEATER = """module Heater:
function Accepts(integer) : boolean;
input Setting : integer, Code : integer, Door, Stop, Flame;
output Heating, Alarm;
signal Second, Alive in
  every {ticks} tick do emit Second end
||
  await Code; if ?Code <> 4711 then halt end;
  loop
    await Setting;
    if {accepted} then abort sustain Heating when [Door or Stop or Alarm] end
  end
||
  loop await 3 Second; sustain Alarm each Alive
||
  loop present [Flame or not Heating] then emit Alive end each tick
end
end module"""


def deadlock(text, host=None):
    """Gives the error, having checked its script on the interpreter, and the length of that script."""
    linked = program(text)
    with pytest.raises(NotConstructive) as caught:
        check_causality(raw_circuit(linked))
    ((*before, last),) = parse_script(caught.value.script, linked)
    interpreter = Interpreter(linked, host=PythonHost(host))
    for step in before:
        interpreter.react(*step)
    with pytest.raises(ReactionError, match="causality"):
        interpreter.react(*last)
    return caught.value, len(before) + 1


@pytest.mark.parametrize(
    ("body", "least"),
    [
        (f"loop await 20000 A; {STUCK} each B", 20_001),
        (f"signal S in every 100 A do emit S end || loop await 120 S; {STUCK} each B end", 12_001),
        (f"await K; if ?K = 48611 then await 3000 A; await K; if ?K = 77777 then {STUCK} end end", 3_003),
        (
            f"""var n := 0 : integer in loop
              present [A and not B] then n := n + 1 else n := 0 end; if n = 5000 then {STUCK} end
            each tick end""",
            5_000,
        ),
    ],
)
def test_a_deadlock_behind_a_timer_is_found(body, least):
    require("cc", "gcc")
    assert deadlock(f"module M: input A, B, K : integer; output O; {body} end module")[1] >= least


@pytest.mark.parametrize("ticks", [100, 6000])
def test_a_forgotten_pre_in_a_controller(ticks):
    require("cc", "gcc")
    error, length = deadlock(HEATER.format(ticks=ticks, accepted="?Setting > 40"))
    assert length == ticks + 1
    assert "Heating" in error.diagnostics[0].message


def test_one_steady_result_of_the_host_is_enough_for_a_refutation():
    error, _ = deadlock(HEATER.format(ticks=100, accepted="Accepts(?Setting)"), {"Accepts": lambda _: True})
    assert error.diagnostics[0].message.endswith("if function Accepts gives true")


def test_two_results_of_the_host_are_not():
    text = HEATER.format(ticks=100, accepted="Accepts(?Setting) and not Accepts(?Setting + 1)")
    with pytest.raises(Undecided, match="depends on function Accepts"):
        check_causality(raw_circuit(program(text)))


def test_check_confirms_a_deadlock_that_hangs_on_reals(tmp_path):
    source = tmp_path / "m.strl"
    source.write_text(f"module M: input X : float; output O; await X; if ?X > 2.5f then {STUCK} end end module")
    done = esterel("check", source)
    assert done.returncode == 1
    assert "not constructive" in done.stderr


def test_the_cycle_is_shown_before_the_search_ends_even_without_a_terminal(monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr("sys.stderr", log)
    monkeypatch.setattr(progress, "QUIET_PROCESSOR_SECONDS", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOGGED_LINES", 0.001)

    def search_until_it_is_logged(self, round_, doubt):
        for _ in range(6000):
            if "proving causality (" in log.getvalue():
                return None
            time.sleep(0.01)
        return doubt

    monkeypatch.setattr("esterel.passes.causality.search.DataSearch.advance", search_until_it_is_logged)
    check_causality(raw_circuit(program(HEATER.format(ticks=2000, accepted="?Setting > 40"))))
    assert "note[causality]: there is a cycle" in log.getvalue().splitlines()[0]
    assert "this waits for Heating" in log.getvalue()
