"""The search for units, `--set`, the standard library, and the warnings of `check`."""

from pathlib import Path

import pytest

import esterel
from esterel.diagnostics import WARNINGS, ProgramError, UsageError
from esterel.elaborate.analysis import Analysis
from esterel.files import runtime_path
from esterel.source import Source
from tests.elaborate.support import module
from tests.support import esterel as command


def emitting(number):
    return f"module Part: output O : integer; emit O({number}) end module module Unused: run Missing end module"


def test_a_unit_is_found_beside_the_file_and_then_on_the_path(tmp_path, monkeypatch):
    for number, folder in enumerate(["here", "given", "variable"]):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "parts.strl").write_text(emitting(number))
    top = tmp_path / "here" / "top.strl"
    top.write_text("module Top: output O : integer; run Part end module")
    monkeypatch.setenv("ESTEREL_PATH", str(tmp_path / "variable"))
    for number, folder in enumerate(["here", "given", "variable"]):
        assert esterel.load(top, path=[tmp_path / "given"]).machine("interpreter").react() == {"O": number}
        (tmp_path / folder / "parts.strl").unlink()
    with pytest.raises(ProgramError, match="--path"):
        esterel.load(top)


def test_a_constant_is_set_from_outside(tmp_path):
    text = "module M: generic constant N : unsigned = 2; constant K : integer; output T[N]; emit T[K] end module"
    (tmp_path / "m.strl").write_text(text)
    done = command("run", "m.strl", "--set", "N=2 * 4", "--set", "K=7", stdin=";", cwd=tmp_path)
    assert done.stdout.endswith("--- Output: T[7] \n")
    with pytest.raises(UsageError, match="no generic or valueless constant"):
        esterel.loads(text, constants={"Z": 1})


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        *[(name, {}) for name in ("edgedetector", "latch")],
        *[("debouncer", {"Samples": 5}), ("divider", {"Ratio": 5}), ("watchdog", {"Limit": 5})],
        *[("arbiter", {"Clients": 3}), ("fifo", {"Depth": 3})],
    ],
)
def test_the_library_keeps_its_promises(name, constants):
    design = esterel.load(Path(runtime_path("library"), f"{name}.strl"), constants=constants)
    report = design.verify()
    assert report and "proved: assert" in str(report)
    assert design.check() == []


def test_the_queue_keeps_the_order():
    text = module("extends FifoPort [type integer / Item]; run Fifo [type integer / Item; constant 2 / Depth]")
    machine = esterel.loads(text).machine("interpreter")
    steps = [{"Put": 1, "Get": True}, {"Put": 2}, {"Put": 3}, {"Put": 4, "Get": True}, {"Get": True}, {"Get": True}]
    wanted = [{"Empty": True}, {}, {"Full": True, "Lost": True}, {"Full": True, "Got": 1}, {"Full": True, "Got": 2}]
    assert list(map(machine.react, steps)) == [*wanted, {"Got": 4}]


PART = "module N: constant K : integer; input A; output B : integer; await A; emit B(K) end module\n"
MISTAKES = {
    "never-emitted": "output O; signal S in await S; emit O end",
    "input-emitted": PART + "module M: input A, C : integer; run N [constant 1 / K; C / B] end module",
    "unused": "input A; halt",
    "unbound-constant": PART + "module M: input A; output B : integer; run N end module",
    "decided-comparison": "input X : unsigned<8>; await ?X > 100",
    "indentation": "output A, B; pause;\nemit A || emit B",
    "not-equal": "input X : integer; await ?X != 1",
    "switch": "type T = enum { A, B }; input X : T; switch ?X case A do pause end",
    "type": "output O : integer; emit O(4000000000)",
}


def warned(text):
    return [found.kind for found in Analysis([Source("m.strl", text)]).diagnostics]


@pytest.mark.parametrize("kind", MISTAKES)
def test_each_mistake_has_a_warning_that_a_comment_turns_off(kind):
    assert set(WARNINGS) == {*MISTAKES, "runtime"}
    assert warned(module(MISTAKES[kind])) == [kind]
    assert warned(f"% no-warning: {kind}\n{module(MISTAKES[kind])}") == []


def test_an_option_turns_a_warning_off(tmp_path):
    (tmp_path / "m.strl").write_text(module(MISTAKES["unused"]))
    assert "warning[unused]" in command("check", "m.strl", cwd=tmp_path).stderr
    assert command("check", "m.strl", "--no-warning", "unused", cwd=tmp_path).stderr == ""


@pytest.mark.parametrize(
    ("body", "warnings"),
    [("  pause;\n    emit A\n  ||\n    pause; emit B", ["indentation"]), ("  pause;\n  emit A\n||\n  emit B", [])],
)
def test_layout_goes_by_the_first_word_of_each_statement(body, warnings):
    assert warned(module(f"output A, B;\n{body}")) == warnings
