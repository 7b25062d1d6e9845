"""Requirements as people state them: conditions, responses, liveness and contracts, at any size."""

import json
from itertools import product

import pytest

import esterel as library
from esterel.cli.main import main
from esterel.diagnostics import UsageError
from esterel.formal.portfolio import Effort
from esterel.simulate.interpreter import Interpreter
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from esterel.verify.requirements import Response
from tests.support import esterel
from tests.verify.requirements_campaign import campaign

# The fan runs for so many minutes after the light has been switched off.
FAN = """module Fan:
input Light;
output Running, Speed : integer;
signal Second, Minute, Level : integer in
  every {ticks} tick do emit Second end
||
  every 60 Second do emit Minute end
||
  loop
    await immediate Light;
    abort sustain Running || sustain Level(3) when [not Light];
    weak abort
      abort sustain Running || sustain Level(1) when {minutes} Minute
    when Light;
    pause
  end
||
  loop present Level then emit Speed(400 * ?Level) end each tick
end
end module"""

# A stack whose words must come back as they went in. `Mark` picks one to follow.
STACK = """main module Stack:
input Push : unsigned<[{width}]>, Pop, Mark;
var cells : unsigned<[{width}]>[{depth}], top := 0 : unsigned<{depth} + 1>,
    word := 0 : unsigned<[{width}]>, at := 0 : unsigned<{depth} + 1>, held := false : bool in
  loop
    if Push and top < {depth} then
      cells[top] := ?Push;
      if Mark and not held then word := ?Push; at := top; held := true end;
      top := top + 1
    elsif Pop and top > 0 then
      top := top - 1;
      if held and top = at then assert Unchanged = cells[top] = word; held := false end
    end;
    {more}
    pause
  end
end end module"""


def results(text, turns, **request):
    return verify(
        Project([Source("test.strl", text)]), Request(**request), Effort(turns, (), vacuity_seconds=0)
    ).results


def test_verdicts_equal_those_of_the_graph_of_states():
    tallies = campaign(5, first=9, checks=["counters", "relations", "bdd", "source", "contract"])
    for name, kind in product(["counters", "contract"], ["never", "response", "liveness"]):
        assert tallies[name][f"{kind} refuted"] and tallies[name][f"{kind} proved"]
    assert tallies["source"]["liveness proved"] and tallies["relations"]["response proved"]


@pytest.mark.parametrize(("ticks", "minutes"), [(100, 5), (100_000, 5), (100, 5000)])
def test_the_length_of_a_timer_does_not_matter(ticks, minutes):
    text, longest = FAN.format(ticks=ticks, minutes=minutes), ticks * 60 * minutes
    for bound, verdict in (longest + 1, "proved"), (longest - ticks, "refuted"):
        stops = Response("Running and not Light", "not Running", bound, "Light")
        (result, *_) = results(text, (("counters", 6_000_000),), responses=[stops], checks=False)
        assert result.verdict == verdict
        assert verdict == "proved" or len(result.steps) > bound and len(result.script) < 100


def test_a_counted_script_shows_the_fault_when_it_is_run(tmp_path):
    (tmp_path / "m.strl").write_text(
        """main module M: input Kick; signal S, Alarm in every 50 tick do emit S end
        || loop await 200 S; sustain Alarm each Kick
        || loop await 9951 tick; assert NotEarly = not Alarm; halt each Kick end end module"""
    )
    done = esterel("verify", "m.strl", "--engine", "counters", "--timeout", "300", "-o", "bug.esi", cwd=tmp_path)
    assert done.returncode == 1 and " * {" in done.stdout
    run = esterel("run", "m.strl", "--script", "bug.esi", cwd=tmp_path)
    assert "assertion violated: NotEarly" in run.stderr


def test_conditions_see_values_and_local_signals():
    design = library.loads(FAN.format(ticks=2, minutes=1))
    report = design.verify(never=["Speed and ?Speed > 1200", "Level and ?Level = 1"], always="Level => Running")
    assert [result.verdict for result in report.results[:3]] == ["proved", "refuted", "proved"]
    assert report.results[1].script == "Light;\n;\n"


def test_a_response_can_be_counted_in_a_signal():
    design = library.loads(FAN.format(ticks=100, minutes=5))
    for within, verdict in ("5 Minute", "proved"), ("4 Minute", "refuted"):
        stops = "Running and not Light", "not Running", within, "Light"
        assert design.verify(response=[stops], timeout=600).results[0].verdict == verdict


def test_liveness_needs_its_fairness():
    design = library.loads(
        """module M: input Ask, Clock; output Done;
        loop await immediate Ask; await 70000 Clock; emit Done; pause end end module"""
    )
    asked = {"eventually": [("Ask", "Done")], "timeout": 600}
    (result, *_) = design.verify(**asked).results
    assert (result.verdict, result.script) == ("refuted", "Ask;\n2 * { % and so on, for ever\n  ;\n}\n")
    assert design.verify(**asked, fair="Clock")
    (warning,) = design.verify(**asked, fair="Clock and not Clock").warnings
    assert "no run goes on for ever" in warning.message


def test_the_same_forms_in_the_source():
    text = """main module M: input Ask, Clock, Cancel; output Done;
    assert Soon = whenever Ask then Done within {} Clock unless Cancel;
    assert Ever = whenever Ask eventually Done unless Cancel;
    {}
    loop await immediate Ask; abort await 3 Clock; emit Done when Cancel; pause; end end module"""
    calm = "assume Calm = not (Ask and (pre(Done) or pre(Cancel) or Cancel));"
    for count, assumed, verdicts in (3, calm + "assume always eventually Clock;", "proved"), (2, calm, "refuted"):
        report = library.loads(text.format(count, assumed)).verify(timeout=600)
        assert {one.name: one.verdict for one in report.results[:2]} == {
            "assert Soon": verdicts,
            "assert Ever": verdicts,
        }


DOSER = """main module Doser: function Valid(integer) : boolean, Rate(integer) : integer;
input Order : integer; output Motor : integer; {}
every Order do if Valid(?Order) then var rate := Rate(?Order) : integer in sustain Motor(rate) end end end end module"""
CONTRACT = "Order and Valid(?Order) => Rate(?Order) <= 999"


def test_a_contract_relates_host_functions():
    bounded = {"never": "Motor and ?Motor > 999"}
    assert library.loads(DOSER.format("")).verify(**bounded).verdict == "undecided"
    assert library.loads(DOSER.format("")).verify(**bounded, assume=CONTRACT)
    assert library.loads(DOSER.format(f"assume Bounded = {CONTRACT};")).verify(**bounded)


def test_run_checks_a_contract_against_the_real_host():
    host = {"Valid": lambda order: order < 1500, "Rate": lambda order: order}
    machine = library.loads(DOSER.format(f"assume Bounded = {CONTRACT};")).machine("interpreter", host=host)
    machine.react(Order=999)
    with pytest.raises(library.ProgramError, match="assumption violated: Bounded"):
        machine.react(Order=1000)


def test_testgen_takes_abstract_inputs_from_a_list():
    text = """module M: type Card; function Known(Card) : boolean; input Swipe : Card; output Open, Beep;
    every Swipe do if Known(?Swipe) then emit Open else emit Beep end end end module"""
    design, host = library.loads(text), {"Known": lambda card: card == "staff"}
    assert design.testgen(host=host).undecided
    tests = design.testgen(values={"Card": ["guest", "thief", "staff"]}, host=host)
    assert not tests.undecided and '"staff"' in tests.script and '"guest"' in tests.script
    with pytest.raises(UsageError, match="no abstract type"):
        design.testgen(values={"Crad": ["guest"]})


@pytest.mark.parametrize(("depth", "width"), [(8, 8), (30_000, 64)])
def test_the_size_of_a_memory_does_not_matter(depth, width):
    turns = ("bmc", 50_000), ("relations", 10_000_000)
    assert results(STACK.format(depth=depth, width=width, more=""), turns, checks=False)[0].verdict == "proved"
    spoiling = "if Pop and Mark then cells[1] := 0 end;"
    (result, *_) = results(STACK.format(depth=depth, width=width, more=spoiling), (("bmc", 5_000_000),), checks=False)
    assert result.verdict == "refuted"


def test_what_hangs_on_other_cells_is_asked_of_the_whole_array():
    text = """module M: input I : unsigned<8>; output O; var t := 0 : integer[8], first := 0 : integer in
    every I do if first <> 0 then emit O end; first := first + t[?I]; t[?I] := 0 end end end module"""
    assert library.loads(text).verify(never="O", timeout=600)


def test_a_shift_register_is_taken_whole_at_once():
    text = """main module Pipe: input In : unsigned<[32]>, Mark; signal Out : unsigned<[32]> in
    var cells := 0 : unsigned<[32]>[6] in every In do
      emit ?Out <= cells[5]; for i < 5 do cells[5 - i] := cells[4 - i] end; cells[0] := ?In end end
    || await Mark and In; var word := ?In : unsigned<[32]> in await 6 times In; assert Same = ?Out = word end
    end end module"""
    assert results(text, (("pdr", 3_000_000),), checks=False)[0].verdict == "proved"


def test_a_long_wait_does_not_keep_needless_inputs_in_a_script():
    text = """main module M: input Go, Noise[8]; output Late, Echo; signal Busy in
    for i < 8 dopar loop await 3 times Noise[i]; abort sustain Busy when 5 times Noise[7 - i] end end
    || await Go; await 20000 times tick; emit Late if not Busy end end module"""
    (result, *_) = results(text, (("simulation", 50_000_000),), never=["Late"])
    assert [step.inputs for step in result.steps if step.inputs] == [{"Go": True}]


def test_a_long_run_is_not_replayed_on_a_stand_in(monkeypatch):
    text = """module M: function Armed() : boolean; output Late;
    if Armed() then await 10000 tick; emit Late end end module"""
    reactions, react = [], Interpreter.react
    monkeypatch.setattr(Interpreter, "react", lambda *given: reactions.append(given) or react(*given))
    (result, *_) = results(text, (("counters", 2_000_000),), never=["Late"])
    assert (result.verdict, result.depends_on, len(result.steps)) == ("undecided", ["function Armed"], 10_001)
    assert len(reactions) < 10


def test_a_refuted_assertion_is_shown_once(tmp_path, capsys):
    (source := tmp_path / "m.strl").write_text("main module M: input A; await A; assert Never = false end module")
    assert main(["verify", str(source)]) == 1
    assert capsys.readouterr().out.count("refuted:") == 1


def test_narrowed_numbers_keep_enough_values_to_all_differ():
    names = [f"x{n}" for n in range(9)]
    taken = "; ".join(f"await X; {name} := ?X" for name in names)
    differ = " and ".join([f"{a} <> {b}" for n, a in enumerate(names) for b in [*names[:n], "0", "7"]])
    text = f"""module M: input X : integer; output O; var {", ".join(names)} : integer in
    {taken}; if {differ} then emit O end end end module""".replace(
        ", ".join(names) + " :", " : integer, ".join(names) + " :"
    )
    (result, *_) = results(text, (("bmc", 20_000_000),), never=["O"])
    assert result.verdict == "refuted"
    assert max(step.inputs["X"] for step in result.steps[1:]) < 32


def test_verdicts_are_given_as_they_come():
    text = """module M: input X : integer; output Hard, Easy; var x := 1 : integer in
    loop x := x * 1103515245 + 12345; if x = 0 then emit Hard end each X end || await X; emit Easy end module"""

    def stop(result):
        raise InterruptedError(result.name)

    with pytest.raises(InterruptedError, match="never Easy"):
        verify(Project([Source("m.strl", text)]), Request(never=["Hard", "Easy"]), Effort(), stop)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--never", "Running and"],
        ["--never", "?Running > 1"],
        ["--never", "Light and Dark"],
        ["--response", "Light", "Running", "two"],
        ["--response", "Light", "Running", "2 Minit"],
        ["--export", "fan.v"],
        ["--value", "Card"],
    ],
)
def test_bad_requirements(arguments, tmp_path, capsys):
    (source := tmp_path / "fan.strl").write_text(FAN.format(ticks=2, minutes=1))
    assert main(["verify", str(source), *arguments]) == 2
    assert capsys.readouterr().err.startswith("esterel: error: ")


def test_unless_belongs_to_the_response_before_it(tmp_path, capsys):
    (source := tmp_path / "fan.strl").write_text(FAN.format(ticks=2, minutes=1))
    stops = ["--eventually", "Running", "not Running"]
    assert main(["verify", str(source), *stops, "--unless", "Light", *stops, "--json", "--timeout", "600"]) == 1
    assert [one["verdict"] for one in json.loads(capsys.readouterr().out)["properties"][:2]] == ["proved", "refuted"]
