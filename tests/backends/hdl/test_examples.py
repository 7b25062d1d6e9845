"""The examples that hardware can express, through the simulators and the synthesis tools."""

from functools import cache
from pathlib import Path

import pytest

from esterel.elaborate.search import completed
from esterel.passes.rtl.ports import HardwareOptions
from esterel.pipeline import link, link_files
from esterel.simulate.script import read_script
from esterel.source import Source
from tests.backends.hdl.simulators import compile_design
from tests.backends.hdl.support import (
    TARGETS,
    assert_clean,
    assert_traces,
    interpreted,
    random_runs,
    run_bench,
    synthesised,
)
from tests.support import EXAMPLES, esterel

SOFTWARE = ("download", "wristwatch")  # a task; an abstract type that is a C structure
HARDWARE = sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir() and path.name not in SOFTWARE)
SUFFIXES = {"verilog": ".v", "vhdl": ".vhd"}


def crc8(crc, byte):
    crc = (crc ^ byte) & 0xFF
    for _ in range(8):
        crc = (crc << 1 ^ 7 * (crc >> 7)) & 0xFF
    return crc


def sources(name):
    return sorted(str(path) for path in (EXAMPLES / name).glob("*.strl") if path.name != "observers.strl")


def user_modules(name, target):
    return [EXAMPLES / name / f"{function.name}{SUFFIXES[target]}" for function in example(name)[0].functions]


@cache
def example(name):
    """The program, its script and some random runs, and their traces."""
    linked = link_files(sources(name), None)
    runs = read_script(EXAMPLES / name / f"{name}.esi", linked) + random_runs(linked, 3, 300)
    return linked, runs, interpreted(linked, runs, {"crc8": crc8})


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", HARDWARE)
def test_the_design_is_clean_and_it_and_its_netlist_give_the_trace(name, target):
    linked, runs, expected = example(name)
    others = "".join(path.read_text() for path in user_modules(name, target))
    built = compile_design(linked, target, HardwareOptions(error_port=name == "lift"))
    assert_clean(built, others)
    assert_traces(built, runs, expected, others)
    if target == "verilog" and name != "pumps":  # its netlist takes long to simulate
        assert_traces(built._replace(text=synthesised(others + built.text, linked.name)[0]), runs, expected)


@pytest.mark.parametrize("name", ["fifo", "uart", "round_robin", "checksum"])
def test_the_test_bench_passes(tmp_path, name):
    folder = EXAMPLES / name
    host = [word for path in folder.glob("host.c") for word in ("--host", path)]
    options = "-t", "verilog", "-o", tmp_path / f"{name}.v", "--testbench", folder / f"{name}.esi", *host
    assert esterel("compile", *sources(name), *options).returncode == 0
    files = [tmp_path / f"{name}.v", tmp_path / f"{name}_tb.v", *user_modules(name, "verilog")]
    status, printed = run_bench(files, f"{example(name)[0].name}_tb")
    assert status == 0 and "PASS" in printed
    if name != "checksum":
        assert files[1].read_text() == (folder / f"{name}_tb.v").read_text()


def code_of(text, marker):
    return [line.partition(marker)[0] for line in text.splitlines()]


@pytest.mark.parametrize(("target", "marker"), [("verilog", "//"), ("vhdl", "--")])
@pytest.mark.parametrize("name", HARDWARE)
def test_comment_lines_change_nothing_but_comments(name, target, marker):
    def compiled(edit):
        linked = link(completed([Source(path, edit(Path(path).read_text())) for path in sources(name)]))
        return compile_design(linked, target, HardwareOptions(error_port=True, clock_gating=True), "0").text

    plain, commented = compiled(str), compiled(lambda text: "% First\n" + text.replace(";\n", ";\n% Another\n"))
    assert plain != commented and code_of(plain, marker) == code_of(commented, marker)


def as_plain(built, name, text):
    """Our ports around the example's plain Verilog."""
    return built._replace(text=text.replace(f"module plain_{name}", f"module {built.pinout.name}"), may_give_x=True)


@pytest.mark.parametrize("name", ["fifo", "uart"])
def test_plain_verilog_behaves_the_same_and_is_hardly_smaller(name):
    linked, runs, expected = example(name)
    built = compile_design(linked, "verilog", HardwareOptions())
    plain = as_plain(built, name, (EXAMPLES / name / "plain.v").read_text())
    assert_traces(plain, runs, expected)
    assert synthesised(built.text, linked.name)[1] <= 1.1 * synthesised(plain.text, linked.name)[1]


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [("fifo", ("= 16;", "= 5;"), ("DEPTH = 16", "DEPTH = 5")), ("uart", ("= 16;", "= 6;"), ("TIME = 16", "TIME = 6"))],
)
def test_other_sizes(name, ours, theirs):
    folder = EXAMPLES / name
    linked = link([Source(name, (folder / f"{name}.strl").read_text().replace(*ours))], None)
    runs = random_runs(linked, 6, 200)
    expected, built = interpreted(linked, runs), compile_design(linked, "verilog", HardwareOptions())
    assert_traces(built, runs, expected)
    assert_traces(as_plain(built, name, (folder / "plain.v").read_text().replace(*theirs)), runs, expected)
