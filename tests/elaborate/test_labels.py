"""The label of a pause is the name of its state, wherever that shows."""

import re

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from tests.backends.hdl.simulators import compile_design, simulate
from tests.elaborate.support import assert_one_error, kernel, linked, trace
from tests.random.stimuli import stimuli
from tests.random.trials import Trial, expected_traces, first_difference
from tests.support import esterel, require

SOURCE = """module Door: input Go, Second; output Open;
loop Shut / await Go; abort Opened / sustain Open when 3 Second; Settling / await 2 Second; start / pause end
end module
main module Top: input Go, Second; output Open, P;
run Front / Door || Blink / every Go do emit P; pause; emit P end || Done / halt || Over / halt
end module"""
NAMES = {"Front_Shut", "Front_Opened", "Front_Settling", "Front_start", "Blink", "Blink_2", "Done", "Over"}


def test_only_the_pauses_of_the_statement_itself_take_its_label():
    assert kernel("input A; L / loop pause each A") == "loop abort pause; L / halt when [A] end abort end loop"


def test_a_quotient_is_still_a_count():
    text = "constant N = 4, M = 2 : integer; input A; output O; await N / M A; emit O"
    assert trace(text, " | A | A") == "| | O"


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("L / pause; §L / halt", "name", "labels two statements"),
        ("input A; §A / await A", "name", "already in use"),
        ("input A; §L / abort pause when A", "type", "no pause of its own"),
        ("L / §K / pause", "syntax", "at most one label"),
        ("module N: pause end module module M: §L / run N end module", "type", "run Label / Module"),
    ],
)
def test_refused(text, kind, words):
    assert_one_error(text, kind, words)


@pytest.mark.parametrize("level", ["0", "1", "area", "speed"])
def test_the_hardware_has_each_name_at_every_level(level):
    require("iverilog")
    program = linked(SOURCE)
    design = compile_design(program, "verilog", HardwareOptions(), level, verify_passes=True)
    assert set(re.findall(r"^  (?:reg|wire) (\w+)", design.text, re.M)) >= NAMES
    trial = Trial(SOURCE, program, [stimuli(program, 0, 60)])
    assert first_difference(expected_traces(trial), simulate([(design, trial.runs)])[0]) is None


def test_a_kept_module_has_its_own_labels():
    design = compile_design(linked(SOURCE), "vhdl", HardwareOptions(hierarchy=True))
    assert {"Shut", "Opened", "Settling", "Blink"} <= set(re.findall(r"signal (\w+)", design.text))


def test_latches_and_waveforms_have_the_names(tmp_path):
    (tmp_path / "top.strl").write_text(SOURCE)
    esterel("compile", "top.strl", "-t", "blif", "-O", "0", cwd=tmp_path)
    assert set(re.findall(r"\.latch \S+ (\w+)", (tmp_path / "top.blif").read_text())) >= NAMES - {"Done", "Over"}
    esterel("run", "top.strl", "--vcd", "top.vcd", stdin="; ; Go; ;", cwd=tmp_path)
    dump = (tmp_path / "top.vcd").read_text()
    code = re.search(r"wire 1 (\S+) Shut ", dump)[1]
    changes = {part.split()[0]: part.split()[1:] for part in dump.split("\n#")[1:]}
    assert [(time, bit) for time in changes for bit in "01" if bit + code in changes[time]] == [
        ("0", "0"),
        ("1", "1"),
        ("3", "0"),
    ]
