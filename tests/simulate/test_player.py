"""Native code that reads, prints and draws a long run gives the very text that the interpreter gives."""

import math
import random
import re
import struct

import pytest

from esterel.ir.stimulus import Stimulus, format_script
from esterel.simulate import simulator
from esterel.simulate.player import Player
from tests import support
from tests.random import host
from tests.random.generator import generate
from tests.random.trials import make_trial
from tests.simulate.programs import outputs


@pytest.fixture
def played(monkeypatch):
    """The player takes over at once. This counts the instants that it runs."""
    counts, play = [], Player.play

    def counted(self, *arguments):
        halt = play(self, *arguments)
        counts.append(self.played)
        return halt

    monkeypatch.setattr(simulator, "EFFORT_BEFORE_THE_PLAYER", 0)
    monkeypatch.setattr(Player, "play", counted)
    monkeypatch.setattr("esterel.simulate.script.LONG_INPUT", 100)
    return counts


def compare_with_the_interpreter(command, folder, seed, profile):
    """The runs stop short of any error, since an engine knows less of that instant."""
    trial = make_trial(generate(seed, profile), seed)
    runs = [[Stimulus(*step) for step in run] for run in trial.runs]
    (folder / "random.h").write_text(host.HEADER)
    line = f"run random.strl --script s.esi --integer-bits {trial.program.integer.width}"
    line += f" --host {host.object_file()}" * bool(trial.program.functions) + " --print vectors" * (seed % 2)
    for number, run in enumerate(runs):
        done = command(
            f"{line} --engine interpreter", random_strl=trial.text, s_esi=format_script(trial.program, [run])
        )
        reactions = len(done.out.splitlines()) - 1 if seed % 2 else len(outputs(done.out))
        runs[number] = run[:reactions]
    results = []
    for engine in ("interpreter", "c"):
        script = format_script(trial.program, [*runs, []])
        done = command(f"{line} --engine {engine} --coverage --vcd w.vcd", s_esi=script)
        results.append((done.status, done.out, done.err, (folder / "w.vcd").read_text()))
    return results


@pytest.mark.parametrize("seed, profile", list(enumerate(["pure", "data", "reals", "v7", "structures", "software"])))
def test_random_programs(command, folder, played, monkeypatch, seed, profile):
    monkeypatch.setenv("CFLAGS", "-O0")
    wanted, given = compare_with_the_interpreter(command, folder, seed, profile)
    assert given == wanted and wanted[0] == 0
    assert sum(played) > 20 or profile == "software"


ECHO = """module M: type Mode = enum { Off = 1, On = 5 };
type Point = struct { mode : Mode, xy : signed<100>[2], ok : bool, f : float, w : bool[70] };
input D : double, F : float, S : string, W : bool[130], P : Point, E : Mode, L : signed<[64]>, B : boolean;
output Do : double, Fo : float, So : string, Wo : bool[130], Po : Point, Eo : Mode, Lo : signed<[64]>, Bo : boolean;
sustain { ?Do <= ?D if D, ?Fo <= ?F if F, ?So <= ?S if S, ?Wo <= ?W if W, ?Po <= ?P if P, ?Eo <= ?E if E,
?Lo <= ?L if L, ?Bo <= ?B if B } end module"""
SPELLINGS = {
    "S": [
        '"a b"',
        '"x"',
        '""',
        '"say ""hi""; % no"',
        '"é\\\\"',
        "word",
        f'"{"y" * 80}"',
        f'"{"y" * 81}"',
        '"open',
        "1x",
    ],
    "W": ["0", "0x3" + "f" * 32, str(2**130 - 1), str(2**130), "0b101", "-1", "0x", "007"],
    "P": ["{On, {1, -100}, true, 0.1, 5}", "{mode: Off, xy: {99,0}, ok: false, f: 1e30, w: 0x3fffffffffffffffff}", "1"],
    "E": ["On", "Off", "1", "5", "on", '"On"'],
    "L": [str(-(2**63)), str(2**63 - 1), str(2**63), str(2**64 + 1), "-0", "-0x10", "1.0", "1e3", "0B11", "1_0"],
    "B": ["true", "false", "1", "True"],
    "F": [
        "1.25",
        "-3e2",
        "3.4028235e38",
        "3.5e38",
        "1e-46",
        "16777217",
        "0.1",
        "1.",
        "1e",
        "inf",
        "-inf",
        "nan",
        "0.000001",
        "0x1",
    ],
    "D": [
        "12.500",
        "1e23",
        "5e-324",
        "1e16",
        "9999999999999998",
        "0.0001",
        "0.00001",
        "1.234567",
        "1e309",
        "-0",
        "1e+2",
    ],
}
SPELLINGS["P"] += ["{On, {1, 100}, true, 0, 0}", "{xy: {1, 2}, mode: On, true, 0, 0}", "{On, {1, 2}, true, 0}"]


def some_reals(chance):
    numbers = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(300)] + [2.0**n for n in range(-1074, 1024, 3)]
    numbers += [round(chance.uniform(-9, 9), chance.randrange(9)) * 10 ** chance.randrange(-6, 18) for _ in range(500)]
    return [number for number in numbers if math.isfinite(number)]


@pytest.mark.parametrize("form", ["script", "vectors"])
def test_every_spelling_of_a_value(command, folder, played, form):
    given = [(name, text) for name, texts in SPELLINGS.items() for text in texts]
    given += [(name, repr(x)) for x in some_reals(random.Random(1)) for name in "DF"[: 1 + (abs(x) < 1e38)]]
    if form == "script":
        lines = [f"{name}({text});" if len(text) % 2 else f" {name} = {text} ;" for name, text in given]
    else:
        quoted = [(name, f'"{text}"' if text[0] == "{" else text) for name, text in given]
        lines = [",".join(SPELLINGS), *(",".join(text * (c == name) for c in SPELLINGS) for name, text in quoted)]
    results = []
    for engine in ("interpreter", "c"):
        done = command(
            f"run m.strl --{form} in.txt --vcd w.vcd --engine {engine}", m_strl=ECHO, in_txt="\n".join(lines)
        )
        results.append((done.out.splitlines(), done.err, (folder / "w.vcd").read_text().splitlines()))
    assert results[0] == results[1]
    assert sum(played) > len(given) - 50


@pytest.mark.parametrize("delimiter", ["script", ",", ";", "\t", " ", "# "])
def test_damaged_lines(command, played, delimiter, count=300):
    chance, lines = random.Random(delimiter), []
    for _ in range(count):
        cells = {name: chance.choice(texts[:2]) for name, texts in SPELLINGS.items() if chance.random() < 0.2}
        if delimiter == "script":
            line = chance.choice([" ", ", "]).join(map(chance.choice(["%s(%s)", "%s=%s"]).__mod__, cells.items())) + ";"
        else:
            row = [cells.get(name) or chance.choice(["-", "-" * (" " in delimiter)]) for name in SPELLINGS]
            line = delimiter[-1].join(f'"{cell}"' if cell.startswith("{") else cell for cell in row)
        at = chance.randrange(len(line))
        lines.append(line)
        lines.append(line[:at] + chance.choice(["", "", *' \t,;:"%-+.0e1x)}']) + line[at + chance.randrange(2) :])
    if delimiter == "script":
        options, text = "--script in.txt", re.sub(r"(?<![0-9])\.|\.(?![0-9])", "", "\n;\n".join(lines))
    else:
        options, text = "--vectors in.txt", "\n".join([delimiter[:-1] + delimiter[-1].join(SPELLINGS), *lines])
    wanted, given = [
        command(f"run m.strl {options} --engine {engine}", m_strl=ECHO, in_txt=text) for engine in ("interpreter", "c")
    ]
    assert (given.out.splitlines(), given.err.splitlines()) == (wanted.out.splitlines(), wanted.err.splitlines())
    assert sum(played) > count / 3


def test_whole_numbers_after_a_decimal_comma_between_blanks(command, played):
    done = command("run m.strl --vectors in.txt", m_strl=ECHO, in_txt="D F\n1,5 -\n1e23 -\n1 -\n2,5 -\n1.500 -")
    assert [row.split()[0] for row in done.out.splitlines()[1:]] == ["1.5", "1e+23", "1.0", "2.5"]
    assert sum(played) == 2 and "thousands separator" in done.err


SCOPES = """module M: input A, B, C, N := 4 : integer; output O := 1 : integer;
loop
  weak abort suspend
    weak abort signal S := ?N : integer, T in loop present N then emit S(?N) end; emit T; Idle / pause end end when A;
    abort signal U : integer in pause; emit U(2); emit O(?U); Rest / halt end when N
  when B when C;
  signal V : integer in emit V(1); pause; emit V(2) end; signal W in emit W end
end || loop weak abort weak suspend loop
  abort signal Y := 0 : integer in weak suspend
    signal Z : integer in loop present N then emit Z(?N); emit Y(?N) end; Turn / pause end end when immediate C
  end when A
end when immediate B when [A and C]
end || loop signal X : integer in present A then emit X(1) end; pause; present B then emit X(2) end end end
end module"""


def test_scopes_that_are_frozen_killed_and_entered_again(command, folder, played):
    chance = random.Random(2)
    words = [[word for word in ("A", "B", "C", f"N({n})") if chance.random() < 0.3] for n in range(2000)]
    script = "".join(" ".join(each) + ";\n" + "!reset;\n" * (chance.random() < 0.01) for each in words)
    results = []
    for engine in ("interpreter", "c"):
        done = command(f"run m.strl --script s.esi --vcd w.vcd --engine {engine}", m_strl=SCOPES, s_esi=script)
        results.append((done.err, done.out, (folder / "w.vcd").read_text().splitlines()))
    assert results[0] == results[1] and sum(played) == 2000


DIVIDES = """module M: input N : integer; output O : integer;
signal S in every immediate N do if ?N = 0 then emit S end; emit O(100 / ?N) end end end module"""


def test_a_long_repetition_is_compiled(command, folder, played):
    done = command("run m.strl --script s.esi --vcd w.vcd", m_strl=DIVIDES, s_esi="10000 * { N(5); N = 0x32; }")
    assert (sum(played), outputs(done.out)) == (20_000, ["O(20) ", "O(2) "] * 10_000)
    assert (folder / "w.vcd").read_text().endswith("#19999\nb110010 $\nb10 %\n#20000\n")


def test_a_long_input_is_compiled_and_a_failed_instant_covers_nothing(command, folder, played):
    done = command("run m.strl --script s.esi --vcd w.vcd --coverage", m_strl=DIVIDES, s_esi="N(5);\n" * 7000 + "N(0);")
    assert (done.status, sum(played), len(outputs(done.out))) == (1, 7000, 7000)
    assert "s.esi:7001:1" in done.err and "not covered: m.strl:2:54: the emission of S" in done.err
    assert (folder / "w.vcd").read_text().split("#7000\n")[1].split() == ['x"', "x#", "b0", "$", "bx", "%", "#7001"]


@pytest.mark.parametrize("printing", ["transcript", "vectors"])
@pytest.mark.parametrize("recording", ["transcript", "vectors", "csv", "spaced"])
def test_a_recording_is_checked_to_its_last_line(command, played, printing, recording):
    line = "run m.strl --script s.esi --engine c"
    script = "".join(f"N({n}); ;\n" for n in range(1, 4000))
    text = command(
        f"{line} --print {'vectors' if recording in ('vectors', 'csv') else 'transcript'}", m_strl=DIVIDES, s_esi=script
    ).out
    text = {
        "csv": text.replace("# O", "O,tick").replace("\n", ",1\n").replace("tick,1", "tick"),
        "spaced": text.replace(": ", ":  "),
    }.get(recording, text)
    played.clear()
    line += f" --print {printing} --expect r.txt"
    assert command(line, r_txt=text).status == 0
    assert sum(played) > 7900 or recording == "spaced"
    before, _, after = text.rpartition("0")
    assert "reaction 7997 differs" in command(line, r_txt=f"{before}1{after}").err
    assert "holds only 7997" in command(line, r_txt=text[: text.rindex("\n", 0, -1) + 1]).err


def test_a_host_prints_in_its_place_and_its_crash_is_placed(tmp_path):
    source = """module M: type T; function F(integer) : T; input N : integer, I : T; output O : T, Echo : T;
    every immediate N do emit O(F(?N)) end || every I do emit Echo(?I) end end module"""
    host_text = r"""#include <stdio.h>
    #include <stdlib.h>
    int F(int n) { if (n % 1000 == 0) printf("at %d, ", n); if (n == 5000) abort(); return n; }
    int _check_T(char *text) { return *text != '7'; }
    void _text_to_T(int *to, char *text) { *to = atoi(text); }
    void _T(int *to, int from) { *to = from; }
    char *_T_to_text(int n) { static char text[20]; sprintf(text, "<%d>", n); return text; }"""
    script = "".join(f'N({n}); I("{n % 700 or 7}");\n' for n in range(1, 6000))
    for name, text in {"m.strl": source, "m.h": "typedef int T;", "h.c": host_text, "s.esi": script}.items():
        (tmp_path / name).write_text(text)
    line = "run", "m.strl", "--script", "s.esi", "--host", "h.c", "--vcd", "/dev/null", "--engine"
    wanted, given = [support.esterel(*line, engine, cwd=tmp_path) for engine in ("interpreter", "c")]
    assert (given.returncode, given.stdout, given.stderr) == (1, wanted.stdout, wanted.stderr)
    assert (
        'I("500");\nat 4000, --- Output: O(<4000>) \n--- Output: Echo(<500>) \n' in given.stdout
        and "s.esi:5000:1" in given.stderr
    )
