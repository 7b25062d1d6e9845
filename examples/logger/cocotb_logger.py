"""Tests the Verilog under cocotb, with the Python machine as its model: python cocotb_logger.py logger.v"""

import random
import sys
from pathlib import Path

import cocotb
from cocotb.triggers import Timer
from cocotb_tools.runner import get_results, get_runner

import esterel

HERE = Path(__file__).parent
OUTPUTS = {"Fast": ["Busy"], "Slow": ["Played", "Done"]}  # by the clock at whose edges they count


async def edge(dut, clocks):
    for level in (1, 0):
        for clock in clocks:
            dut[clock].value = level
        await Timer(1, "ns")


@cocotb.test()
async def follows_the_model(dut):
    machine, chance, played = esterel.load(HERE / "logger.strl").machine(), random.Random(1), 0
    dut.Fast.value = dut.Slow.value = dut.Sample.value = dut.Replay.value = 0
    dut.Fast_rst.value = dut.Slow_rst.value = 1
    await Timer(1, "ns")
    await edge(dut, OUTPUTS)
    dut.Fast_rst.value = dut.Slow_rst.value = 0
    for _ in range(800):
        clocks = chance.choice([["Fast"], ["Fast"], ["Slow"], ["Fast", "Slow"]])
        sample = chance.randrange(256) if chance.random() < 0.3 else None
        replay = chance.random() < 0.02
        dut.Sample.value, dut.Sample_value.value, dut.Replay.value = sample is not None, sample or 0, replay
        await Timer(1, "ns")
        wanted = machine.react(dict.fromkeys(clocks, True), Sample=sample, Replay=replay)
        for clock in clocks:
            for name in OUTPUTS[clock]:
                assert dut[name].value == (name in wanted), name
        if "Slow" in clocks and "Played" in wanted:
            assert dut.Played_value.value == wanted["Played"]
            played += 1
        await edge(dut, clocks)
    assert played > 20


if __name__ == "__main__":
    runner = get_runner("icarus")
    runner.build(sources=[sys.argv[1], HERE / "sram.v"], hdl_toplevel="Logger", timescale=("1ns", "1ps"), always=True)
    tests, failures = get_results(runner.test(test_module=Path(__file__).stem, hdl_toplevel="Logger"))
    sys.exit(failures or not tests)
