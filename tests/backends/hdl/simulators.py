"""Runs generated hardware in Icarus Verilog and GHDL, many designs to a call, and reads back its traces."""

import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from esterel.backends.hdl import verilog, vhdl
from esterel.backends.hdl.generate import generate_design
from esterel.backends.hdl.interface import Interface
from esterel.backends.hdl.names import LANGUAGES
from esterel.backends.hdl.rtl import BIT
from esterel.ir.types import Kind
from esterel.pipeline import build_circuit
from tests.random.trials import ERROR, Step
from tests.support import call


class Design(NamedTuple):
    interface: Interface
    text: str
    may_give_x: bool = False  # as the value of an absent output


def compile_design(program, target, settings, level="1"):
    interface = Interface(program, LANGUAGES[target], settings)
    return Design(interface, generate_design(build_circuit(program, level, checks=settings.error_port), interface))


def simulate(jobs, others="", parameters=None):
    """The traces of each (design, runs). `others` is the text of the user's modules; top names must differ.

    The inputs of each cycle come from a file, as one word. They change just after the rising edge, as the outputs of
    a register would, and an absent input's value is noise. With a clock enable, some cycles are no instants.
    """
    is_verilog = jobs[0][0].interface.language.suffix == ".v"
    cycles = [_cycles(design.interface, runs) for design, runs in jobs]
    with tempfile.TemporaryDirectory() as work:
        texts = [others]
        for number, (design, _) in enumerate(jobs):
            Path(work, f"{number}.txt").write_text("".join(f"{word}\n" for _, word in cycles[number]))
            bench = _verilog_bench if is_verilog else _vhdl_bench
            texts += [design.text, bench(number, design.interface, len(cycles[number]), parameters or {})]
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


def _nets(interface, outputs):
    return [net for net, is_output in interface.ports[1:] if is_output == outputs]


def _cycles(interface, runs):
    """Each is its kind and the bits of the inputs."""
    rng = random.Random(0)

    def word(values):
        nets = _nets(interface, outputs=False)
        bits = [(values.get(net, rng.getrandbits(net.shape.width)), net.shape.width) for net in nets]
        return "".join(f"{value % (1 << width):0{width}b}" for value, width in bits)

    cycles = []
    for run in runs:
        cycles.append(("reset", word({interface.reset: 1})))
        for inputs, _ in run:
            if interface.enable and rng.random() < 0.3:
                cycles.append(("idle", word({interface.reset: 0, interface.enable: 0})))
            values = {interface.reset: 0, interface.enable: 1}
            for signal, (presence, value) in interface.inputs.items():
                values[presence] = signal.name in inputs
                if signal.name in inputs:
                    values[value] = int(inputs[signal.name])
            cycles.append(("instant", word(values)))
    return cycles


def _traces(design, cycles, words):
    interface, traces = design.interface, []
    for (kind, _), word in zip(cycles, words, strict=True):
        if kind == "reset":
            traces.append([])
            continue
        fields = {net: word[1 + low : 1 + high] for net, low, high in _fields(interface, True)}
        known = [net for net in fields if not (design.may_give_x and "x" in fields[net])]
        values = {net: net.shape.wrap(int(fields[net], 2)) for net in known}
        outputs = {}
        for signal, (presence, value) in interface.outputs.items():
            if values[presence]:
                convert = {Kind.BOOLEAN: bool, Kind.ABSTRACT: str}.get(signal.type.kind, int) if value else None
                outputs[signal.name] = convert(values[value]) if value else True
        if traces[-1][-1:] == [ERROR]:
            assert values[interface.error], "the error port fell before reset"
        elif kind == "idle":
            assert not outputs and not values.get(interface.error), "an output in a cycle that is no instant"
        else:
            traces[-1].append(ERROR if values.get(interface.error) else Step(outputs))
    return traces


def _fields(interface, outputs):
    """Each net with its stretch of a word's text."""
    low = 0
    for net in _nets(interface, outputs):
        yield net, low, low + net.shape.width
        low += net.shape.width


def _width(interface, outputs):
    return sum(net.shape.width for net in _nets(interface, outputs))


def _overrides(interface, parameters):
    return [(net, int(parameters[net.name])) for net in interface.parameters.values() if net.name in parameters]


def _verilog_bench(number, interface, length, parameters):
    """Bit 0 of `o` is a spare, as a design may have no output."""
    actuals = {interface.clock: "clk"}
    actuals |= {net: f"i[{low}:{high - 1}]" for net, low, high in _fields(interface, False)}
    actuals |= {net: f"o[{low + 1}:{high}]" for net, low, high in _fields(interface, True)}
    overrides = ", ".join(f".{p.name}({verilog.number(p.shape, v)})" for p, v in _overrides(interface, parameters))
    inputs = f"[0:{_width(interface, False) - 1}]"
    return f"""
module bench{number};
  reg clk = 0;
  reg {inputs} i, script [0:{length - 1}];
  wire [0:{_width(interface, True)}] o;
  integer n;
  {interface.name} {f"#({overrides})" if overrides else ""} dut ({", ".join(actuals[p.net] for p in interface.ports)});
  initial begin
    $readmemb("{number}.txt", script);
    for (n = 0; n < {length}; n = n + 1) begin
      i <= script[n];
      #1 clk = 0;
      #1 $display("{number} %b", o);
      clk = 1;
    end
  end
endmodule
"""


def _vhdl_bench(number, interface, length, parameters):
    names = {net: f"p{n}" for n, (net, _) in enumerate(interface.ports)}
    signals = "".join(f"signal {names[n]} : {vhdl.subtype(n.shape)} := {vhdl.zero(n.shape)};\n" for n in names)
    drives, samples = "", ""
    for net, low, high in _fields(interface, False):
        bits = f"to_stdlogicvector(i({low} to {high - 1}))"
        drives += (
            f"{names[net]} <= {f'to_x01(i({low}))' if net.shape == BIT else f'{net.shape.style.value}({bits})'};\n"
        )
    for net in _nets(interface, outputs=True):
        samples += f"show((0 => {names[net]}));\n" if net.shape == BIT else f"show(std_logic_vector({names[net]}));\n"
    overrides = ", ".join(f"{p.name} => {vhdl.number(p.shape, v)}" for p, v in _overrides(interface, parameters))
    return f"""
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all; use std.textio.all;
entity bench{number} is end;
architecture a of bench{number} is
{signals}begin
  dut : entity work.{interface.name} {f"generic map ({overrides})" if overrides else ""}
    port map ({", ".join(names.values())});
  process
    file script : text open read_mode is "{number}.txt";
    variable given, shown : line;
    variable i : bit_vector(0 to {_width(interface, False) - 1});
    procedure show(bits : std_logic_vector) is begin
      for k in bits'range loop write(shown, std_logic'image(bits(k))(2)); end loop;
    end;
  begin
    for n in 1 to {length} loop
      readline(script, given); read(given, i);
      {drives}
      wait for 1 ns; p0 <= '0'; wait for 1 ns;
      write(shown, string'("{number} -"));
      {samples}
      writeline(output, shown);
      p0 <= '1'; wait on p0;
    end loop;
    wait;
  end process;
end;
"""
