"""Random blocks give the interpreter's trace after all the passes. `python -m` this module for a longer campaign."""

import sys
from contextlib import nullcontext

import pytest

from esterel.passes import datapath
from esterel.passes.rtl.ports import HardwareOptions
from esterel.support.record import replace
from tests.backends.hdl.simulators import as_if_large, compile_design, simulate
from tests.backends.hdl.support import interpreted, random_runs, synthesised
from tests.passes.datapath.blocks import generate_block
from tests.random.trials import ERROR, first_difference
from tests.support import program, require

LEVELS = ("1", "area", "speed")


def wrong_seeds(seeds, target, through_yosys=False, by_clusters=False):
    jobs, expected = [], []
    for seed in seeds:
        linked = replace(program(generate_block(seed)), name=f"Block{seed}")
        runs = random_runs(linked, 2, 120)
        expected.append(interpreted(linked, runs))
        fails = any(trace[-1] == ERROR for trace in expected[-1])
        options = HardwareOptions(seed % 5 == 0, fails, seed % 2 == 0)
        with as_if_large(seed) if by_clusters else nullcontext():
            built = compile_design(linked, target, options, LEVELS[seed % 3])
        if through_yosys:
            built = built._replace(text=synthesised(built.text, linked.name)[0], may_give_x=True)
        jobs.append((built, runs))
    return [seed for seed, *traces in zip(seeds, expected, simulate(jobs), strict=True) if first_difference(*traces)]


SEEDS = [351, 661, 945, 113, 329, 496, 1025]  # short ones that need all the passes between them
# The general random programs and the tests of memories see to these.
UNSEEN = {"enable-bytes", "keep-assertions", "drop-checks"}


def test_each_pass_changes_some_block_and_verilog_gives_the_trace(monkeypatch):
    require("iverilog")
    changed = set()

    def contents(flow):
        return set(flow.live()), flow.collision_free, flow.safe_divisions

    def watched(name, run):
        def run_watched(context):
            before = contents(context.flow)
            run(context)
            if contents(context.flow) != before:
                changed.add(name)

        return run_watched

    monkeypatch.setattr(datapath.search, "VARIANTS", {})  # or a change could be one that is tried and dropped
    for name, run in datapath.PASSES.items():
        monkeypatch.setitem(datapath.PASSES, name, watched(name, run))
    assert wrong_seeds(SEEDS, "verilog") == []
    assert changed >= datapath.PASSES.keys() - UNSEEN


def test_vhdl_gives_the_trace():
    require("ghdl")
    assert wrong_seeds(SEEDS, "vhdl") == []


def test_the_yosys_netlist_gives_the_trace():
    require("iverilog")
    assert wrong_seeds(SEEDS, "verilog", through_yosys=True) == []


def test_a_control_that_is_explored_by_clusters_gives_the_trace():
    require("iverilog")
    assert wrong_seeds(SEEDS, "verilog", by_clusters=True) == []


@pytest.mark.parametrize("work", [1, 200_000, 400_000])
def test_a_spent_budget_costs_only_quality(monkeypatch, work):
    require("iverilog")
    monkeypatch.setitem(datapath.context.WORK, "1", work)
    assert wrong_seeds([seed for seed in SEEDS if seed % 3 == 0][:2], "verilog") == []


if __name__ == "__main__":
    first, count, target = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    language = "vhdl" if target == "vhdl" else "verilog"
    wrong = wrong_seeds(range(first, first + count), language, target == "yosys", target == "clusters")
    sys.exit(f"wrong: {wrong}" if wrong else 0)
