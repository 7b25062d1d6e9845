"""Programs that take more than a glance to verify."""

from tests.passes.causality.families import token_ring

MUTUAL_EXCLUSION = """
module Exclusive:
input {grants};
output COLLISION;
loop
  var masters := 0 : integer in
    {counts};
    if masters > 1 then emit COLLISION end
  end var
each tick
end module
"""

SATURATING = """
module Saturating:
input UP, DOWN, LOOK, STEP : integer;
output LEVEL : integer, OVER;
var level := 0 : integer in
  loop
    present UP then if level <> {bound} then level := level + 1 end end;
    present DOWN then if level <> 0 then level := level - 1 end end;
    present STEP then if ?STEP >= 0 and ?STEP <= {bound} - level then level := level + ?STEP end end;
    emit LEVEL(level);
    pause;
    present LOOK then if level > {bound} or level < 0 then emit OVER end end
  end loop
end var
end module
"""

DEEP = """
module Deep:
input KEY : integer, CLEAR;
output OPEN;
var streak := 0 : integer in
  loop
    present [KEY and not CLEAR] then
      if ?KEY = 7 * streak + 3 then streak := streak + 1 else streak := 0 end
    else
      streak := 0
    end;
    if streak = {depth} then emit OPEN end
  each tick
end var
end module
"""

NEEDLE = """
module Needle:
input X : integer, GO;
output FOUND;
loop
  await X;
  var x := ?X : integer in
    await GO;
    if x > 0 and x < 100000 and 3 * x + 7 = 145840 and x mod 1000 = 611 then emit FOUND end
  end var
end loop
end module
"""

HOLDING = """
main module Ring:
input Request[{stations}];
output Grant[{stations}], COLLISION;
signal Token[{stations}] in
  emit Token[0]{extra}
||
  for i < {stations} dopar
    loop
      await immediate Token[i];
      present Request[i] then abort sustain Grant[i] when case [not Request[i]] case 5 tick end else pause end;
      emit Token[(i + 1) mod {stations}]
    end loop
  end for
||
  always
    var masters : integer := 0 in
      for i < {stations} do if Grant[i] then masters := masters + 1 end end;
      emit COLLISION if masters > 1
    end var
  end always
end signal
end module
"""

TIMED_COUNT = """
module Timed:
input PULSE;
output OVER;
var pulses := 0 : integer in
  abort every PULSE do pulses := pulses + 1 end when {limit} PULSE;
  if pulses >= 60000 then emit OVER end
end var
end module
"""


def arbiter(stations, bug=False):
    """With the bug, a station halfway round keeps a copy of the token if it and its neighbour both ask."""
    text, last = token_ring(stations), stations // 2
    if bug:
        keeping = f"every [T{last} and R{last} and R{last + 1}] do pause; emit T{last} end"
        text = text.replace("emit T0 ||", f"emit T0 || {keeping} ||")
    grants = [f"G{n}" for n in range(stations)]
    counts = "; ".join(f"present {grant} then masters := masters + 1 end" for grant in grants)
    return text + MUTUAL_EXCLUSION.format(grants=", ".join(grants), counts=counts)


SLICES = """main module Slices: input Ask0, Ask1, Ask2, Clock; output Grant0, Grant1, Grant2;
signal Ms, Second in every 100 Clock do emit Ms end || every 1000 Ms do emit Second end
|| loop
     present Ask0 then abort sustain Grant0 when 5 Second end;
     present Ask1 {} then abort sustain Grant1 when 7 Second end;
     present Ask2 then abort sustain Grant2 when 500 Ms end;
     pause
   end end end module"""

CHALLENGES = {  # the source, the arguments of `esterel verify`, and its exit status
    "Mutual exclusion in a 64-station arbiter": (arbiter(64), ["--observer", "Exclusive"], 0),
    "The same with a planted bug": (arbiter(64, bug=True), ["--observer", "Exclusive"], 1),
    "A ring of 64 that hold the token for up to 5 instants": (
        HOLDING.format(stations=64, extra=""),
        ["--never", "COLLISION"],
        0,
    ),
    "A counter saturates at 1,000,000": (SATURATING.format(bound=1_000_000), ["--never", "OVER"], 0),
    "A bug 200 instants deep, with a value for each": (DEEP.format(depth=200), ["--never", "OPEN"], 1),
    "A bug that needs the input 48611": (NEEDLE, ["--never", "FOUND"], 1),
}
