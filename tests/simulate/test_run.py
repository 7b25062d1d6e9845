"""`esterel run`: scripts, vectors, expectations and waveforms."""

import math
import os
import pty
import select
import subprocess

import pytest
from vcd.reader import TokenKind, tokenize

from tests.simulate.programs import ABRO, ACCEPTED, DIVIDE, ECHO, JOBS, JOBS_SCRIPT, REFUSED, outputs
from tests.support import COMMAND, esterel

RUN = "run m.strl --engine interpreter"

SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "latin-1 comment": lambda data: b"% d\xe9j\xe0\n" + data,
    "no last newline": bytes.rstrip,
    "tabs": lambda data: data.replace(b" ", b"\t"),
}


def test_transcript_through_the_installed_command(folder):
    (folder / "m.strl").write_text(ABRO)
    done = esterel("run", "m.strl", stdin="; A\nB; % both\n!reset;\n.\nnot read")
    lines = ["ABRO> ; A", "--- Output: ", "> B; % both", "--- Output: O ", "ABRO> !reset;", "--- Automaton ABRO reset"]
    assert (done.returncode, done.stdout.splitlines(), done.stderr) == (0, [*lines, "ABRO> ."], "")


def test_values_of_every_type(command, engine):
    done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=ECHO, s_esi="\n".join(ACCEPTED))
    assert done.out == "".join(f"Echo> {given}\n--- Output: {shown}\n" for given, shown in ACCEPTED.items())
    assert done.status == 0


@pytest.mark.parametrize("given, message", REFUSED.items(), ids=range(len(REFUSED)))
def test_a_bad_command_is_skipped(command, given, message):
    done = command(f"{RUN} --script s.esi", m_strl=ECHO, s_esi=f";\n{given}\nA;")
    assert (done.status, outputs(done.out)) == (1, ["", "O "])
    assert done.err.startswith(f"*** Error: {message}\ns.esi:2:")


def test_an_unfinished_command_is_an_error(command):
    done = command(f"{RUN} --script s.esi", m_strl=ABRO, s_esi=";\nA B")
    assert done.status == 1 and "no `;`" in done.err


def test_a_run_time_error_stops_reactions_until_reset(command, engine):
    done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=DIVIDE, s_esi="N(5);N(0);N(1);!reset;N(2);")
    assert (done.status, outputs(done.out)) == (1, ["Q(20) ", "Q(50) "])
    assert "m.strl:3:" in done.err and "error[runtime]: division by zero" in done.err
    assert done.err.count("*** Error: no input until reset") == 1


@pytest.mark.parametrize(
    "text",
    ["output S := {} : string; halt", "input S := {} : string; halt", "var s := {} : string[2] in halt end"],
)
def test_an_initial_string_must_fit(command, engine, text):
    source = f"module M: {text} end module".format('"' + "x" * 81 + '"')
    done = command(f"run m.strl --script s.esi --engine {engine}", m_strl=source, s_esi=";")
    assert (done.status, "--- Output" in done.out) == (1, False)
    assert "string longer than 80 bytes" in done.err


@pytest.mark.parametrize("length", [1, 81])
def test_a_host_string_as_an_initial_value(command, engine, length):
    source = """module M: constant K : string; input I := K : string; output O : string, P : string;
    loop emit O(?I); emit P(pre(?I)); pause end end module"""
    files = {"m_strl": source, "m_h": f'#define K "{"k" * length}"\n', "s_esi": 'I("a");;!reset;;'}
    done = command(f"run m.strl --script s.esi --engine {engine}", **files)
    shown = [line.removeprefix("--- Output: ") for line in done.out.splitlines() if "Output" in line]
    assert shown == (['O("a") P("k") ', 'O("a") P("a") ', 'O("k") P("k") '] if length == 1 else [])


def test_task_reports(command, engine):
    done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=JOBS, s_esi=JOBS_SCRIPT)
    first, second = 'WORK (1,"a") (0.500000) return DONE', 'WORK (5,"b") (0.500000) return DONE'
    reports = [line for line in done.out.splitlines() if not line.endswith((": 0", ": ", ";"))]
    assert reports == [
        *("--- Started: 1", first, "--- Suspended: 1", first, '--- Output: X(15) Text("b") '),
        *("--- Started: 1", second, "--- Started: 1", second, "--- Killed: 1", second),
    ]
    assert "signal DONE should return 2 values" in done.err


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_users_save_them(command, saved):
    files = {
        "s_esi": b"; % start\nA B;\n",
        "v_txt": b"# A B\n0 0\n1 1\n",
        "e_out": b"--- Output: \n--- Output: O\n",
    }
    files |= {name: saved(files[name]) for name in ("s_esi", "v_txt")}
    if saved is not SAVED_AS["tabs"]:
        files["e_out"] = saved(files["e_out"])
    assert command(f"{RUN} --script s.esi --expect e.out", m_strl=ABRO, **files).status == 0
    assert command(f"{RUN} --vectors v.txt --expect e.out").out == "# O\n0\n1\n"


def test_each_reaction_is_answered_before_the_next_is_read(folder):
    (folder / "m.strl").write_text(ABRO)
    with subprocess.Popen([COMMAND, *RUN.split()], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for given, shown in [(";", ""), ("A B;", "O ")]:
            print(given, file=run.stdin, flush=True)
            assert [run.stdout.readline(), run.stdout.readline()] == [f"ABRO> {given}\n", f"--- Output: {shown}\n"]


def test_the_prompt_completes_names_and_recalls_lines(folder):
    (folder / "m.strl").write_text(ECHO)
    terminal, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "INPUTRC": os.devnull}
    run = subprocess.Popen([COMMAND, *RUN.split()], stdin=device, stdout=device, stderr=device, env=environment)

    def read_prompt():
        shown = ""
        while not shown.rsplit("\n", 1)[-1].endswith("Echo> ") or "\n" not in shown:
            assert select.select([terminal], [], [], 120)[0], shown
            shown += os.read(terminal, 1000).decode()
        return shown

    try:
        read_prompt()
        for keys in (b"Su\t4);\n", b"\x1b[A\n"):
            os.write(terminal, keys)
            assert "--- Output: OSum(4)" in read_prompt()
        os.write(terminal, b"\x04")
        assert run.wait(120) == 0
    finally:
        run.kill()
        os.close(terminal)
        os.close(device)


def test_vectors_in_and_out(command):
    program = "module M: input A, S : string, T : boolean; output O, X : string, U : boolean;"
    program += "sustain { O if A, ?X <= ?S if S, ?U <= ?T if T } end module"
    rows = '"#T","A",S,\n1,0,"a, b",\n\n# a remark\n,1.0,\n!reset,,\n# S(in words, if any) T\n"-" FALSE % remark\n'
    done = command(f"{RUN} --vectors v.csv", m_strl=program, v_csv=rows)
    assert (done.status, done.out) == (0, '# O X U\n0 "a, b" true\n1 - -\n!reset\n0 "-" false\n')
    assert command(f"{RUN} --vectors v.csv --expect e.txt", e_txt=done.out).status == 0
    assert outputs(command(f"{RUN} --vectors v.csv --print transcript").out)[1] == "O "


@pytest.mark.parametrize(
    "rows, message",
    [
        ("My test\nA,B\n1,1", "v.txt:1:1: error[script]: not an input : My"),
        ("# A b\n1 1", "did you mean B?"),
        ("# A A\n1 1", "two columns named A"),
        ("# A B\n1", "the row should have 2 cells, not 1\nv.txt:2:1"),
        ("# A B\n#N/A 1", "pure signal A should be 0 or 1"),
        ("# A,B\n,", "the row is empty"),
        ("# A B\n1 2", "pure signal B should be 0 or 1\nv.txt:2:3"),
        ('# A B\n1 "1', "syntax error\nv.txt:2:"),
        ("# A B\n1 1".encode("utf-16"), "UTF-16"),
    ],
)
def test_bad_vectors(command, rows, message):
    done = command(f"{RUN} --vectors v.txt", m_strl=ABRO, v_txt=rows)
    assert (done.status, done.out) == (1, "# O\n")
    assert message in done.err


@pytest.mark.parametrize(
    "recorded, options, message",
    [
        ("--- Output: OD(0.333333) O\n--- Output: ON(2)", "", ""),
        ("--- Output: O OD(0.3334)\n--- Output: ON(2)", "--tolerance 0.001", ""),
        ("--- Output: O OD(0.3334)\n", "", "e.out:1:1: error[expect]: reaction 1 differs: expected OD(0.3334), got"),
        ("--- Output: O OD(0.333333)\n--- Output: ON(3)", "", "reaction 2 differs: expected ON(3), got ON(2)"),
        ("--- Output: OD(0.333333)", "", "expected no O, got O"),
        ("--- Output: O OD(0.333333) Other", "", "expected Other, got no Other"),
        ("--- Output: O OD(0.333333)", "", "the recording holds only 1"),
        ("--- Output: O OD(0.333333)\n--- Output: ON(2)\n--- Output:", "", "reaction 3 is expected"),
        ("# ON O\n- 1\n2 0", "", ""),
        ("ON;OD\n;0,33333333\n2;", "", ""),
        ("--- Output: O".encode("utf-16"), "", "UTF-16"),
        ("# ON O\n- 1\n2 1", "", "e.out:3:1: error[expect]: reaction 2 differs: expected O, got no O"),
    ],
)
def test_expect(command, recorded, options, message):
    script = "A D(0.33333333);\nN(2);"
    done = command(f"{RUN} --script s.esi --expect e.out {options}", m_strl=ECHO, s_esi=script, e_out=recorded)
    assert done.status == bool(message) == bool(done.err)
    assert message in done.err


def test_expect_reads_any_text_of_an_abstract_value(command):
    source = "module M: type T; inputoutput P : T, Q : T, O; halt end module"
    recorded = command("run m.strl --script s.esi", m_strl=source, s_esi='P("(1) x") Q("""a""") O;').out
    assert outputs(recorded) == ['P((1) x) Q("a") O ']
    assert command("run m.strl --script s.esi --expect e.out", e_out=recorded).status == 0
    assert command("run m.strl --script s.esi --expect e.out", e_out=recorded.replace("x) Q", "y) Q")).status == 1


def test_expect_compares_tasks(command):
    recorded = command(f"{RUN} --script s.esi", m_strl=JOBS, s_esi=";HOLD;").out
    assert command(f"{RUN} --script s.esi --expect e.out", e_out=recorded).status == 0
    assert (
        "expected WORK return DONE suspended, got no task"
        in command(f"{RUN} --script s.esi --expect e.out", s_esi=";;").err
    )


def read_waveform(path):
    names, changes, scope, time = {}, {}, [], 0
    with open(path, "rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope.append(token.data.ident)
            elif token.kind is TokenKind.UPSCOPE:
                scope.pop()
            elif token.kind is TokenKind.VAR:
                names[token.data.id_code] = ".".join([*scope, token.data.reference])
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind.name.startswith("CHANGE"):
                changes.setdefault(names[token.data.id_code], {})[time] = token.data.value
    return changes


@pytest.mark.parametrize("options", ["", "--engine c"])
def test_waveform_has_local_signals_and_survives_an_error(command, options):
    source = """module Sub: input N : integer; output Q : integer;
      pause; signal L : integer in every immediate N do emit L(?N); emit Q(8 / ?L) end end end module
      module M: input N : integer, S : string; output Q : integer; run Sub end module"""
    done = command(f"run m.strl --script s.esi --vcd w.vcd {options}", m_strl=source, s_esi='S("a b");N(2);;N(0);')
    changes = read_waveform("w.vcd")
    assert done.status == 1
    assert changes["M.Sub.L"] == {0: "z", 1: "1", 2: "0", 3: "1"}
    assert changes["M.Sub.L_value"] == {0: "x", 1: 2, 3: 0}
    assert (changes["M.Q_value"], changes["M.S_value"]) == ({0: "x", 1: 4}, {0: "a%20b"})


def test_waveform_tells_an_undefined_value_from_zero(command):
    source = """module M: input D : double, S : string;
      loop signal L : float in present D then emit L(0.0f) end; pause end end end module"""
    script = ";D(0) S(x);;!reset;;"
    assert command("run m.strl --script s.esi --vcd w.vcd", m_strl=source, s_esi=script).status == 0
    changes = read_waveform("w.vcd")
    undefined = {name: {t: math.isnan(v) for t, v in changes[f"M.{name}_value"].items()} for name in "DL"}
    assert undefined == {"D": {0: True, 1: False, 3: True}, "L": {0: True, 1: False, 2: True}}
    assert changes["M.S_value"] == {0: "x", 1: "%78", 3: "x"}


@pytest.mark.parametrize("stray", [".5;", ".A;", "..;"])
def test_a_dot_that_begins_a_word_does_not_end_the_script(command, stray):
    done = command(f"{RUN} --script s.esi", m_strl=ABRO, s_esi=f";\n{stray}\nA B;")
    assert (done.status, outputs(done.out)) == (1, ["", "O "])
    assert "s.esi:2:1" in done.err


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_script_in_utf16_gets_a_message_that_says_so(command, encoding):
    done = command(f"{RUN} --script s.esi", m_strl=ABRO, s_esi="A B;\n".encode(encoding))
    assert done.status == 1 and "UTF-16" in done.err


def test_waveform_has_a_registered_signal_that_nothing_reads(command):
    source = "module M: signal L : reg in emit next L; halt end end module"
    assert command("run m.strl --script s.esi --vcd w.vcd", m_strl=source, s_esi=";;;").status == 0
    assert read_waveform("w.vcd")["M.L"] == {0: "0", 1: "1", 2: "0"}


@pytest.mark.parametrize(
    "options, message",
    [
        ("--script s.esi --vcd s.esi", "cannot write s.esi: it is an input file"),
        ("--script s.esi --vcd m.strl", "cannot write m.strl: it is an input file"),
        ("--script s.esi --vcd none/w.vcd", "cannot write none/w.vcd"),
        ("--script none.esi", "cannot read none.esi"),
        ("--script s.esi --expect .", "cannot read ."),
        ("--script s.esi --host none.c", "cannot read none.c"),
        ("--script long.esi", "a line is longer than"),
    ],
)
def test_bad_files_are_refused_before_the_run(command, folder, options, message):
    done = command(f"{RUN} {options}", m_strl=ABRO, s_esi=";", long_esi=" " * (2 << 20))
    assert (done.status, done.out, (folder / "s.esi").read_text()) == (2, "", ";")
    assert message in done.err
