"""Timers and queues in the styles that people write them, each with the tightest bound that holds."""

import pytest

from esterel.formal.portfolio import Effort
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from esterel.verify.requirements import Response
from tests.support import esterel
from tests.verify.programs import SLICES

IN_VARIABLES = """var ms := 0, s := 0 : integer in loop
    ms := ms + 1; if ms = 1000 then ms := 0; s := s + 1 end; if s = 3600 then s := 0; emit Hour end; pause end end"""
ROUND_RINGS = """var ms := 0, s := 0 : integer in loop
    ms := (ms + 1) mod 1000; if ms = 0 then s := (s + 1) mod 3600; if s = 0 then emit Hour end end; pause end end"""
BY_REMAINDERS = """var t := 0 : integer in loop
    t := t + 1; if t mod 3600000 = 0 then emit Hour end; if t = 86400000 then t := 0 end; pause end end"""
DOUBLING = """loop var wait := 240000 : integer in
    repeat 4 times await wait times tick; wait := 2 * wait end end; emit Hour end"""

QUEUE = """main module Queue: input Put : unsigned<[32]>, Get, Mark;
var cells := 0 : unsigned<[32]>[{length}], head := 0, tail := 0, marked := 0 : unsigned<{ring}>,
    count := 0 : unsigned<{length} + 1>, word := 0 : unsigned<[32]>, held := false : bool in
  loop
    if Get and {filled} then
      if held and {is_next} then assert Same = cells[head mod {length}] = word; held := false
      elsif held then {approach} end;
      head := (head + 1) mod {ring}; count := sat(count - 1)
    elsif Put and {has_room} then
      cells[tail mod {length}] := ?Put;
      if Mark and not held then held := true; word := ?Put; marked := {mark} end;
      tail := (tail + 1) mod {ring}; count := sat(count + 1)
    end;
    pause
  end
end end module"""
COUNTED = {"filled": "count > 0", "is_next": "marked = 0", "approach": "marked := marked - 1", "mark": "sat(count)"}
WITH_AN_EXTRA_BIT = {"filled": "head <> tail", "is_next": "marked = head", "approach": "nothing", "mark": "tail"}


def first_result(text, engine="counters", **request):
    effort = Effort(((engine, 20_000_000),), (), vacuity_seconds=0)
    report = verify(Project([Source("test.strl", text)]), Request(checks=False, **request), effort)
    assert not report.warnings
    return report.results[0]


@pytest.mark.parametrize("clock", [IN_VARIABLES, ROUND_RINGS, BY_REMAINDERS, DOUBLING])
def test_an_hour(clock):
    text = f"main module Clock: output Hour; {clock} end module"
    for bound, verdict in (3_600_000, "proved"), (3_599_998, "refuted"):
        assert first_result(text, responses=[Response("tick", "Hour", bound)]).verdict == verdict


def test_credits_are_conserved():
    text = """main module Link: input Send, Deliver, Consume;
    var credits := 100000, flying := 0, stored := 0 : integer in loop
      if Send and credits > 0 then credits := credits - 1; flying := flying + 1 end;
      if Deliver and flying > 0 then flying := flying - 1; stored := stored + 1 end;
      if Consume and stored > 0 then stored := stored - 1; credits := credits + 1 end;
      assert Fits = stored <= {}; pause end end end module"""
    assert first_result(text.format(100_000)).verdict == "proved"
    assert first_result(text.format(99_999)).verdict == "refuted"


def test_liveness_behind_nested_timers(tmp_path):
    served = {"responses": [Response("Ask1", "Grant1", None, "not Ask1")], "fair": ["Clock"]}
    assert first_result(SLICES.format(""), **served).verdict == "proved"
    starved = first_result(unfair := SLICES.format("else nothing end; present [Ask1 and not Ask0]"), **served)
    assert starved.verdict == "refuted" and len(starved.steps) - starved.loop >= 100_000
    assert len(starved.script) < 400
    (tmp_path / "m.strl").write_text(unfair)
    (tmp_path / "loop.esi").write_text(starved.script)
    printed = esterel("run", "m.strl", "--script", "loop.esi", cwd=tmp_path).stdout.splitlines()
    outputs = [line for line in printed if line.startswith("--- Output:")]
    assert len(outputs) > len(starved.steps) and not any("Grant1" in line for line in outputs[starved.loop :])


def test_a_long_trace_does_not_count_if_an_error_comes_first():
    text = """main module M: input Ms; output Late; signal Second in every 1000 Ms do emit Second end
    || await 600 Second; emit Late || await {} Ms; assert Early = false end end module"""
    assert first_result(text.format(600_001), never=["Late"]).verdict == "refuted"
    effort = Effort((("counters", 2_000_000),), (), vacuity_seconds=0)
    report = verify(Project([Source("m.strl", text.format(599_999))]), Request(never=["Late"]), effort)
    assert [result.verdict for result in report.results[:2]] == ["proved", "refuted"]


def test_a_turn_comes_round():
    text = """main module Ring: input Ask[16], Done; output Grant : unsigned<16>;
    var turn := 0 : unsigned<16> in loop
      if Ask[turn] then weak abort sustain ?Grant <= turn when Done end; turn := trunc(turn + 1); pause
    end end end module"""
    served = [Response("Ask[5]", "Grant and ?Grant = 5", None, "not Ask[5]")]
    assert first_result(text, responses=served, fair=["Done"]).verdict == "proved"
    assert first_result(text, responses=served).verdict == "refuted"


def test_a_timer_that_starts_at_the_worst_moment():
    text = """main module Mute: input Key; output Muted; signal Tenth, Second in
    every 1000 tick do emit Tenth end || every 10 Tenth do emit Second end
    || loop await Key; await 2 tick; abort sustain Muted when 120 Second end end end module"""
    for bound, verdict in (1_200_000, "proved"), (1_199_999, "refuted"):
        assert first_result(text, responses=[Response("Muted", "not Muted", bound)]).verdict == verdict


@pytest.mark.parametrize(
    "style",
    [
        COUNTED | {"length": 1000, "ring": 1000, "has_room": "count < 1000"},
        WITH_AN_EXTRA_BIT | {"length": 4096, "ring": 8192, "has_room": "(tail + 4096) mod 8192 <> head"},
    ],
)
def test_long_queues(style):
    assert first_result(QUEUE.format(**style), "relations").verdict == "proved"


def test_a_scale_model_proves_nothing_that_only_holds_of_it():
    """The model cannot tell 400 from 403."""
    text = QUEUE.format(**COUNTED, length=1000, ring=1000, has_room="count < 1000")
    spoiled = text.replace("    pause", "    if head >= 400 and head < 403 then cells[head] := 0 end; pause")
    effort = Effort((("relations", 1_500_000),), (), vacuity_seconds=0)
    assert verify(Project([Source("m.strl", spoiled)]), Request(checks=False), effort).results[0].verdict != "proved"


def test_a_word_that_comes_out_an_instant_after_its_address():
    text = """main module Ram: input Write, Read, Mark, At : value unsigned<[16]>, Data : value unsigned<[32]>;
    signal Out : unsigned<[32]> in
      var cells := 0 : unsigned<[32]>[65536], q := 0 : unsigned<[32]> in
        loop emit ?Out <= q; if Write then cells[?At] := ?Data elsif Read then q := cells[?At] end; pause end end
    || await immediate Mark and Write;
      var at := ?At : unsigned<[16]>, data := ?Data : unsigned<[32]> in
        abort await Read and not Write and ?At = at; pause; assert Same = ?Out = data when Write and ?At = at end
    end end module"""
    assert first_result(text, "relations").verdict == "proved"


def test_a_stack_whose_words_are_counted_from_the_top():
    text = """main module Stack: input Push : unsigned<[32]>, Pop, Mark;
    var cells := 0 : unsigned<[32]>[1024], top := 0, above := 0 : unsigned<1025>,
        word := 0 : unsigned<[32]>, held := false : bool in loop
      if Pop and top > 0 then
        top := top - 1;
        if held and above = 0 then assert Same = cells[top] = word; held := false
        elsif held then above := above - 1 end
      elsif Push and top < 1024 then
        cells[top] := ?Push; top := top + 1;
        if held then above := sat(above + 1) elsif Mark then held := true; word := ?Push end
      end;
      pause end end end module"""
    assert first_result(text, "relations").verdict == "proved"


@pytest.mark.parametrize(("period", "verdict"), [(10_400, "proved"), (13_000, "refuted")])
def test_bits_on_a_slow_line(period, verdict):
    text = f"""main module Serial: input Send : unsigned<[4]>; signal Line in
    await immediate Send;
    var sent := ?Send, bits := ?Send, got := 0 : unsigned<[4]> in
      repeat 4 times abort sustain Line if bits[0] when 10000 times tick; bits := bits >> 1 end
    || await 5000 times tick;
      repeat 3 times got := got >> 1 | mux(Line, 4, 0); await {period} times tick end;
      assert Same = (got | mux(Line, 8, 0)) = sent
    end end end module"""
    assert first_result(text).verdict == verdict


def test_a_marked_word_leaves_a_long_queue():
    text = """main module Queue: input Put, Get, Mark; output Waits;
    var head := 0, tail := 0 : unsigned<256>, count := 0, ahead := 0 : unsigned<256>, held := false : bool in loop
      emit Waits if held;
      if Get and head <> tail then
        if held and ahead = 0 then held := false elsif held then ahead := ahead - 1 end;
        head := trunc(head + 1); count := trunc(count - 1)
      elsif Put and count < 255 then
        if Mark and not held then held := true; ahead := count end;
        tail := trunc(tail + 1); count := trunc(count + 1)
      end;
      pause end end end module"""
    leaves = [Response("Waits", "not Waits")]
    assert first_result(text, responses=leaves, fair=["Get"]).verdict == "proved"
    assert first_result(text, responses=leaves).verdict == "refuted"
