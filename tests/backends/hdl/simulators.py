"""Runs generated hardware in Icarus Verilog and GHDL, many designs to a call, and reads back its traces."""

import random
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from esterel.backends.hdl import verilog, vhdl
from esterel.ir.rtl import BIT
from esterel.ir.types import Kind
from esterel.passes.datapath import context, liveness, multiplexers
from esterel.passes.rtl.ports import LANGUAGES, Pinout
from esterel.pipeline import compile_hdl
from tests.random.trials import ERROR, Step
from tests.support import call


class Design(NamedTuple):
    pinout: Pinout
    text: str
    may_give_x: bool = False  # as the value of an absent output


def compile_design(program, target, options, level="1", verify_passes=False):
    pinout = Pinout(program, LANGUAGES[target], options)
    return Design(pinout, compile_hdl(program, pinout, level, verify_passes)[0])


@contextmanager
def as_if_large(choice):
    """The data path must do without the exact states, and for some choices with clusters and limits that are tiny."""
    with (
        patch.dict(context.MOST_EXPLORED, dict.fromkeys(context.MOST_EXPLORED, 0)),
        patch.dict(multiplexers.WORK_FOR_ONE, dict.fromkeys(multiplexers.WORK_FOR_ONE, 5_000) if choice & 4 else {}),
        patch.multiple(
            liveness,
            CLUSTER_SIZES=(2, 4) if choice & 8 else liveness.CLUSTER_SIZES,
            LARGEST_PART=4 if choice & 16 else liveness.LARGEST_PART,
        ),
    ):
        yield


def simulate(jobs, others="", parameters=None):
    """The traces of each (design, runs). `others` is the text of the user's modules; top names must differ.

    The inputs of each cycle come from a file, as one word. They change just after the rising edge, as the outputs of
    a register would, and an absent input's value is noise. With a clock enable, some cycles are no instants.
    """
    is_verilog = jobs[0][0].pinout.language.suffix == ".v"
    cycles = [_cycles(design.pinout, runs) for design, runs in jobs]
    with tempfile.TemporaryDirectory() as work:
        texts = [others]
        for number, (design, _) in enumerate(jobs):
            Path(work, f"{number}.txt").write_text("".join(f"{word}\n" for _, word in cycles[number]))
            bench = _verilog_bench if is_verilog else _vhdl_bench
            texts += [design.text, bench(number, design.pinout, len(cycles[number]), parameters or {})]
        if is_verilog:
            Path(work, "all.v").write_text("\n".join(texts))
            call("iverilog", "-g2005", "all.v", cwd=work)
            printed = call("vvp", "-n", "a.out", cwd=work)
        else:
            benches = "".join(f"b{n} : entity work.bench{n};\n" for n in range(len(jobs)))
            top = f"entity benches is end; architecture a of benches is begin\n{benches}end;"
            Path(work, "all.vhd").write_text("\n".join([*texts, top]))
            printed = call("ghdl", "-c", "--std=93", "all.vhd", "-r", "benches", "--assert-level=warning", cwd=work)
    words = [[] for _ in jobs]
    for line in printed.splitlines():
        number, word = line.split()
        words[int(number)].append(word)
    return [_traces(design, cycles[n], words[n]) for n, (design, _) in enumerate(jobs)]


def _nets(pinout, outputs):
    """A declared clock is among the inputs: its bit says whether it rises at the end of the cycle."""
    ports = list(pinout.ports.items())[0 if _declared_clocks(pinout) else 1 :]
    return [net for net, is_output in ports if is_output == outputs]


def _declared_clocks(pinout):
    return [ports.presence for signal, ports in pinout.inputs.items() if signal.clock]


def _cycles(pinout, runs):
    """Each is its kind and the bits of the inputs."""
    rng, active = random.Random(0), pinout.options.reset_level

    def word(values):
        nets = _nets(pinout, outputs=False)
        bits = [(values.get(net, rng.getrandbits(net.type.width)), net.type.width) for net in nets]
        return "".join(f"{value % (1 << width):0{width}b}" for value, width in bits)

    cycles, resets = [], pinout.resets.values()
    for run in runs:
        cycles.append(("reset", word(dict.fromkeys(pinout.resets, 1) | dict.fromkeys(resets, active))))
        for inputs, _ in run:
            if pinout.enable and rng.random() < 0.3:
                cycles.append(("idle", word({pinout.reset: 1 - active, pinout.enable: 0})))
            values = dict.fromkeys(resets, 1 - active) | {pinout.enable: 1}
            for signal, (presence, value) in pinout.inputs.items():
                values[presence] = signal.name in inputs
                if signal.name in inputs:
                    values[value] = int(inputs[signal.name])
            cycles.append(("instant", word(values)))
    return cycles


def _traces(design, cycles, words):
    pinout, traces = design.pinout, []
    for (kind, _), word in zip(cycles, words, strict=True):
        if kind == "reset":
            traces.append([])
            continue
        fields = {net: word[1 + low : 1 + high] for net, low, high in _fields(pinout, True)}
        known = [net for net in fields if not (design.may_give_x and "x" in fields[net])]
        values = {net: net.type.wrap(int(fields[net], 2)) for net in known}
        outputs = {}
        for signal, (presence, value) in pinout.outputs.items():
            if signal.held or values[presence]:
                convert = {Kind.BOOLEAN: bool, Kind.ABSTRACT: str}.get(signal.type.kind, int) if value else None
                outputs[signal.name] = convert(values[value]) if value else True
        if traces[-1][-1:] == [ERROR]:
            # An error between the edges of its own clock is not latched.
            assert values[pinout.error] or _declared_clocks(pinout), "the error port fell before reset"
        elif kind == "idle":
            held = {signal.name for signal in pinout.outputs if signal.registered or signal.held}
            assert outputs.keys() <= held and not values.get(pinout.error), "an output in a cycle that is no instant"
        else:
            traces[-1].append(ERROR if values.get(pinout.error) else Step(outputs))
    return traces


def _fields(pinout, outputs):
    """Each net with its stretch of a word's text."""
    low = 0
    for net in _nets(pinout, outputs):
        yield net, low, low + net.type.width
        low += net.type.width


def _width(pinout, outputs):
    return sum(net.type.width for net in _nets(pinout, outputs))


def _overrides(pinout, parameters):
    return [(net, int(parameters[net.name])) for net in pinout.parameters.values() if net.name in parameters]


def _verilog_bench(number, pinout, length, parameters):
    """Bit 0 of `o` is a spare, as a design may have no output."""
    actuals = {pinout.clock: "clk"}
    clocks = _declared_clocks(pinout)
    actuals |= {net: f"{'edges' if net in clocks else 'i'}[{a}:{b - 1}]" for net, a, b in _fields(pinout, False)}
    actuals |= {net: f"o[{low + 1}:{high}]" for net, low, high in _fields(pinout, True)}
    overrides = ", ".join(f".{p.name}({verilog.number(p.type, v)})" for p, v in _overrides(pinout, parameters))
    inputs = f"[0:{_width(pinout, False) - 1}]"
    return f"""
module bench{number};
  reg clk = 0;
  reg {inputs} i, edges = 0, script [0:{length - 1}];
  wire [0:{_width(pinout, True)}] o;
  integer n;
  {pinout.name} {f"#({overrides})" if overrides else ""} dut ({", ".join(actuals[net] for net in pinout.ports)});
  initial begin
    $readmemb("{number}.txt", script);
    for (n = 0; n < {length}; n = n + 1) begin
      i <= script[n];
      #1 clk = 0; edges = 0;
      #1 $display("{number} %b", o);
      clk = 1; edges = i;
    end
  end
endmodule
"""


def _vhdl_bench(number, pinout, length, parameters):
    names = {net: f"p{n}" for n, net in enumerate(pinout.ports)}
    signals = "".join(f"signal {names[n]} : {vhdl.subtype(n.type)} := {vhdl.zero(n.type)};\n" for n in names)
    drives, samples, clocks = "", "", _declared_clocks(pinout)
    rises = "" if clocks else "p0 <= '1';"
    falls = "".join(f"{names[net]} <= '0';" for net in pinout.resets)
    for net, low, high in _fields(pinout, False):
        if net in clocks:
            rises += f"{names[net]} <= to_x01(i({low}));"
            continue
        bits = f"to_stdlogicvector(i({low} to {high - 1}))"
        drives += f"{names[net]} <= {f'to_x01(i({low}))' if net.type == BIT else f'{net.type.kind.value}({bits})'};\n"
    for net in _nets(pinout, outputs=True):
        samples += f"show((0 => {names[net]}));\n" if net.type == BIT else f"show(std_logic_vector({names[net]}));\n"
    overrides = ", ".join(f"{p.name} => {vhdl.number(p.type, v)}" for p, v in _overrides(pinout, parameters))
    return f"""
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all; use std.textio.all;
entity bench{number} is end;
architecture a of bench{number} is
{signals}begin
  dut : entity work.{pinout.name} {f"generic map ({overrides})" if overrides else ""}
    port map ({", ".join(names.values())});
  process
    file script : text open read_mode is "{number}.txt";
    variable given, shown : line;
    variable i : bit_vector(0 to {_width(pinout, False) - 1});
    procedure show(bits : std_logic_vector) is begin
      for k in bits'range loop write(shown, std_logic'image(bits(k))(2)); end loop;
    end;
  begin
    for n in 1 to {length} loop
      readline(script, given); read(given, i);
      {drives}
      wait for 1 ns; {falls} wait for 1 ns;
      write(shown, string'("{number} -"));
      {samples}
      writeline(output, shown);
      {rises} wait for 0 ns;
    end loop;
    wait;
  end process;
end;
"""
