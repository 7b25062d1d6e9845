"""The quick ways through a long run print what reading each line in full prints; and kept code is never stale."""

import random

import pytest

from esterel.simulate import runners, script, simulator, vectors
from esterel.simulate.native import code
from tests import support
from tests.simulate.programs import outputs

MIXED = """module M: input A, B, C, N : integer, R : double, T : boolean, W : unsigned<[64]>;
input Sum : combine integer with +; sensor Gain : float;
output O, Q : integer, X : double, Y : boolean, Big : unsigned<[64]>, Level := 0.0f : float; relation A # C, B => A;
signal Inner : integer in
  every immediate N do emit Q(100 / ?N); emit Inner(?N) end || loop await A; await B; emit O each C
  || every R do emit X(?R); emit Level(?Gain) end || every T do emit Y(not ?T) end || every W do emit Big(?W) end
end end module"""
GOOD = {"A": [None], "B": [None], "C": [None], "N": ["1", "-7", "0x10", "50"], "R": ["1.5", "-0.0", "0", "2e-9", "nan"]}
GOOD |= {"T": ["true", "false"], "W": ["3", str(2**64 - 1)], "Sum": ["2"], "Gain": ["0.1", "3"]}
BAD = ["0", "0", "1,5", "1.500", "x", '"3"', "", "1e", "٣", "2.0", "1 2"]
ODD_LINES = ["", "% remark", "!reset;", "!reset", "A", ";", "Sum(1) Sum(2);", "A;\x0b", "A\tB;", "#"]
ODD_LINES += ["7 * { A; 2 * { N(5); } A B; }", "3 * { N(2); N(0); !reset; Gain(2); A C; }"]


def value(chance, name):
    return chance.choice(BAD if chance.random() < 0.02 else GOOD[name])


def random_script(chance):
    def command():
        names = chance.sample([*GOOD, "A", "A"], chance.randint(0, 3))
        form = chance.choice(["{}({})", "{}={}"])
        items = [name if (text := value(chance, name)) is None else form.format(name, text) for name in names]
        return chance.choice([" ", ", "]).join(items) + ";"

    lines = [" ".join(command() for _ in range(chance.choice([1, 1, 3]))) for _ in range(40)]
    return ["Gain(1);", *(chance.choice(lines if chance.random() < 0.8 else ODD_LINES) for _ in range(300))]


def random_vectors(chance):
    lines = []
    for _ in range(3):
        names, delimiter = chance.sample([*GOOD, "tick"], chance.choice([1, 3, 5])), chance.choice(" ,;\t")
        lines.append(("# " if lines or chance.random() < 0.5 else "") + delimiter.join(names))

        def cell(name):
            return (
                chance.choice("001") if GOOD.get(name, [None]) == [None] else chance.choice(["-", value(chance, name)])
            )

        rows = [delimiter.join(map(cell, names)) for _ in range(30)]
        lines += [
            chance.choice(rows if chance.random() < 0.85 else ["", "!reset", "!reset", "% x"]) for _ in range(100)
        ]
    return lines


def refuse(*_):
    raise script.NotPlain


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind, generate", [("script", random_script), ("vectors", random_vectors)])
@pytest.mark.parametrize("options", ["--engine c", "--vcd w.vcd --coverage", "--engine circuit --print vectors"])
def test_plain_lines_give_what_full_reading_gives(command, folder, monkeypatch, seed, kind, generate, options):
    chance = random.Random(seed)
    monkeypatch.setattr(simulator, "LINES_AT_ONCE", chance.choice([5, 1024]))
    monkeypatch.setattr(script, "BLOCK_BYTES", chance.choice([7, 1 << 16]))
    monkeypatch.setattr(script.Memo, "MAX_WEIGHT", chance.choice([500, 1 << 20]))
    monkeypatch.setattr(runners, "MAX_REMEMBERED_WEIGHT", chance.choice([5_000, 1 << 20]))
    monkeypatch.setattr(simulator, "EFFORT_BEFORE_THE_PLAYER", [0, 30, 10**6][seed % 3])
    line = f"run m.strl --{kind} in.txt {options}"
    recording = command(line, m_strl=MIXED, in_txt=chance.choice(["\n", "\r\n"]).join(generate(chance))).out.split("\n")
    assert len(recording) > 20
    del recording[chance.randrange(len(recording) // 2, len(recording))]

    def results():
        runs = [command(line), command(f"{line} --expect r.txt", r_txt="\n".join(recording))]
        return runs, [path.read_text() for path in folder.glob("*.vcd")]

    quick = results()
    monkeypatch.setattr(simulator, "EFFORT_BEFORE_THE_PLAYER", 10**6)
    monkeypatch.setattr(script.ScriptParser, "read_plain", refuse)
    monkeypatch.setattr(vectors.VectorReader, "read_plain", refuse)
    assert quick == results()


def test_more_answers_than_one_buffer_holds(command):
    source = "module M: input A; output O[100]; sustain { for i < 100 dopar O[i] if A end } end module"
    done = command("run m.strl --script s.esi --engine c", m_strl=source, s_esi="A;;" * 3000)
    assert outputs(done.out) == ["".join(f"O[{i}] " for i in range(100)), ""] * 3000


COUNT = "module M: input A; output N := 0 : integer; every immediate A do emit N(pre(?N) + 1) end end module"


def test_repetitions(command, engine):
    text = "2 * { A; 2*{;} % remark\n 0 * { A; } } A;\n1000000000000 * { 1000000000000 * { } } 2 * { !reset; A; }"
    done = command(f"run m.strl --script s.esi --engine {engine}", m_strl=COUNT, s_esi=text)
    assert (done.err, outputs(done.out)) == ("", ["N(1) ", "", "", "N(2) ", "", "", "N(3) ", "N(1) ", "N(1) "])


BAD_REPETITIONS = [
    "2 * { A }", "2 { A; }", "A 2 * { A; }", "-1 * { A; }", "2.0 * { A; }", "2 * { A; 3 * { A = ; } }", "{ A; }",
    "1000000000001 * { A; }", "1 * { " * 101 + "A;" + "}" * 101, "};", "2 * { . A; }", "2 * { !quit; }",
]  # fmt: skip


@pytest.mark.parametrize("text", BAD_REPETITIONS)
def test_a_bad_repetition_is_skipped_whole(command, text):
    done = command("run m.strl --script s.esi --engine interpreter", m_strl=COUNT, s_esi=f"{text} A;\n2 * {{ A;")
    assert (done.status, outputs(done.out), done.err.count("*** Error")) == (1, ["N(1) "], 2)


def test_the_simulator_of_simul_repeats_alike(command):
    text = "2 * { A; 2*{;}\n 0 * { A; } } 99999999999 * { 9999999999 * { } } 2 * { !reset; A; }\n"
    text += "".join(f"{bad} A;\n" for bad in BAD_REPETITIONS) + "2 * { B; A; }\n2 * { A;"
    assert command("-simul m.strl", m_strl=COUNT, s_esi=text).status == 0
    support.call("cc", "m.c")
    assert support.call("./a.out", "s.esi") == command("run m.strl --script s.esi").out


def test_kept_code_needs_no_compilation_and_follows_every_change(command, monkeypatch):
    source = """module M: function F(integer) : integer; input A : integer; output O : integer;
    every immediate A do emit O(F(?A) * %d / ?A) end end module"""
    line, files = (
        "run m.strl --script s.esi --host h.c",
        {"s_esi": "A(200); A(0);", "h_c": "int F(int n) { return n; }"},
    )
    first = command(line, m_strl=source % 200, **files)
    with monkeypatch.context() as patch:
        patch.setattr(code, "compile_native", None)
        assert command(line) == first
        assert outputs(command(line, h_c="int F(int n) { return 2 * n; }").out) == ["O(400) "]
        assert "`F` disagrees" in command(line, h_c="float F(int n) { return n; }").err
    assert outputs(first.out) == ["O(200) "] and "m.strl:2:" in first.err
    assert outputs(command(line, m_strl=source % 300, **files).out) == ["O(300) "]
    assert outputs(command(f"{line} --integer-bits 16").out) == ["O(-27) "]
    assert "needs host code that defines function F" in command("run m.strl --script s.esi").err


def test_kept_code_follows_the_files_that_are_found_by_search(command, folder, monkeypatch):
    def result(place, number):
        (folder / place).mkdir(exist_ok=True)
        (folder / place / "part.strl").write_text(f"module Part: output O : integer; emit O({number}) end module")
        files = {} if (folder / "m.strl").exists() else {"m_strl": "module M: output O : integer; run Part end module"}
        return outputs(command("run m.strl --script s.esi --path .", s_esi=";", **files).out)

    monkeypatch.setenv("ESTEREL_PATH", "far")
    assert [result("far", 1), result("far", 2), result(".", 3)] == [["O(1) "], ["O(2) "], ["O(3) "]]
