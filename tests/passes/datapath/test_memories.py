"""What arrays become: as Yosys sees them, and as `compile` and `stats` tell."""

import json

import pytest

from tests.backends.hdl.support import TARGETS, assert_agrees, assert_clean, cell_counts, design, yosys
from tests.support import esterel


def module(body, array="unsigned<[16]>[64]"):
    return f"""module M:
input A, B, {{ I, J }} : value unsigned<64>, V : value unsigned<[16]>;
output Q : reg unsigned<[16]>, Now : unsigned<[16]>;
var m : {array}, at : unsigned<64> := 0 in
{body}
end var
end module"""


FILLED = "repeat 64 times m[at] := at; at := trunc(at + 1); pause end;"
IN_RAM = {
    "states": module(
        "loop await A; m[?I] := ?V; m[?I] := m[?I] ^ 1; await B; m[?J] := 3; await A; emit next Q(m[?I]); "
        "await B; emit next Q(m[?J]) end",
        "unsigned<[16]>[64] := 0",
    ),
    "bytes": module(
        "always if A and B then emit next Q(bin2u(m[?I])) else if A then m[?J][0..7] := u2bin(?V, 16)[0..7] end;"
        "if B then m[?J][8..15] := u2bin(?V, 16)[8..15] end end end",
        "bool[64][16]",
    ),
    "used at once": module(
        "loop await A; m[?I] := ?V; at := ?J; pause; emit Now(trunc(m[at] + 1)) end", "unsigned<[16]>[64] := 7"
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", IN_RAM)
def test_the_trace_is_right(name, target):
    assert_agrees(IN_RAM[name], target)
    assert_clean(design(IN_RAM[name], target))


@pytest.mark.parametrize("name", IN_RAM)
def test_synthesis_finds_one_block_of_ram(name):
    counts = cell_counts(yosys(design(IN_RAM[name]).text, "synth_ice40 -run :map_ffram; stat")[0])
    assert counts["SB_RAM40_4K"] == 1


def test_only_a_memory_whose_ports_never_meet_says_so():
    both = "always m[?I] := ?V; emit next Q(m[?J]) end"
    assert "no_rw_check" not in design(module(both)).text
    assert "no_rw_check" in design(module("always if A then m[?I] := ?V else emit next Q(m[?J]) end end")).text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("always m[?I] := ?V; emit Now(m[?J]) end", "used in the instant that gives its index"),
        ("always m[?I] := ?V; m[?J] := 0; emit next Q(m[at]) end", "2 of its elements are written in one instant"),
        (
            "var t : unsigned<[16]>[64] in always t[?I] := ?V; if A then m := t end; emit next Q(m[?J]) end end",
            "copied",
        ),
    ],
)
def test_a_large_array_in_flip_flops_gets_a_warning_with_its_cause(tmp_path, body, cause):
    (tmp_path / "m.strl").write_text(module(body))
    printed = esterel("compile", "m.strl", "-t", "verilog", "--error-port", cwd=tmp_path).stderr
    assert "m.strl:4:5: warning[target]: the 1,024 bits of `m` cannot be a block of RAM" in printed
    assert cause in printed and "help: " in printed


def test_stats_tell_the_data_path_in_the_terms_of_the_source(tmp_path):
    (tmp_path / "m.strl").write_text(module(f"{FILLED}\nloop await A; emit next Q(m[?I]); pause; m[?J] := ?V end"))
    assert "target" not in esterel("compile", "m.strl", "-t", "verilog", cwd=tmp_path).stderr
    report = json.loads(esterel("stats", "m.strl", "--json", cwd=tmp_path).stdout)
    assert [(a["name"], a["bits"], a["remark"].split(":")[0]) for a in report["arrays"]] == [("m", 1024, "block RAM")]
    assert {"name": "at", "bits": 6, "place": "m.strl:4", "remark": ""} in report["data_registers"]
    assert "+ for at" in [operator["name"] for operator in report["operators"]]
    assert len(report["longest_path"]) > 2 and "longest path:" in esterel("stats", "m.strl", cwd=tmp_path).stdout
