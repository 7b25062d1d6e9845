"""Self-checking test benches. Each instant of the script is one line: its inputs, then the outputs that it expects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from esterel.backends.hdl import spelling, verilog, vhdl
from esterel.backends.hdl.spelling import indented, paragraphs
from esterel.ir.kernel.data import Constant, Signal
from esterel.ir.rtl import Net, NetType
from esterel.passes.rtl.ports import VERILOG, Pinout, SignalPorts, file_name

# The bench's own names, and those that it takes from the libraries.
OWN_NAMES = "dut instant rising restart react ns natural failure"


class BenchInstant(NamedTuple):
    """The present signals by name, with their bits as numbers. An instant that meets an error has no `outputs`."""

    inputs: Mapping[str, int]
    outputs: Mapping[str, int] | None


def print_testbench(
    pinout: Pinout, script: str, episodes: Sequence[Sequence[BenchInstant]], constants: Mapping[Constant, int]
) -> str:
    """Each episode runs from reset."""
    bench = (_VerilogBench if pinout.language is VERILOG else _VhdlBench)(pinout, episodes, constants)
    heading = f"{bench.comment} Plays {file_name(script)} on {pinout.name}, and stops at the first wrong output."
    return "\n".join(paragraphs([[heading], *bench.sections()])) + "\n"


class _Bench(ABC):
    """What a bench does. Each language spells the steps, and puts the file together."""

    comment: str
    delay: str
    count_instant: str

    def __init__(
        self, pinout: Pinout, episodes: Sequence[Sequence[BenchInstant]], constants: Mapping[Constant, int]
    ) -> None:
        self.pinout = pinout
        self.name = pinout.module_name("tb")
        self.episodes = episodes
        self.parameters = {pinout.parameters[constant]: value for constant, value in constants.items()}
        names = pinout.language.names()
        for name in (*OWN_NAMES.split(), self.name):
            names.claim(name)
        self.actual = {net: names.fresh(net.name) for net in pinout.ports}
        self.wanted = {net: names.fresh(f"want_{net.name}") for net, is_output in pinout.ports.items() if is_output}
        declared = [ports.presence for signal, ports in pinout.inputs.items() if signal.clock and ports.presence]
        self.still = {clock: names.fresh(f"still_{clock.name}") for clock in declared}  # low if it is to rise
        self.verdict = f"PASS: {sum(map(len, episodes))} instants"

    @abstractmethod
    def sections(self) -> list[list[str]]: ...

    @abstractmethod
    def assignment(self, name: str, type_: NetType, value: int) -> str: ...

    @abstractmethod
    def check(self, port: Net, guard: Net | None = None) -> list[str]:
        """Stops at a wrong output. The `guard` is the presence that a value goes with."""

    @abstractmethod
    def unless(self, name: str, body: list[str]) -> list[str]: ...

    def put(self, port: Net, value: int) -> str:
        """Drives an input, or says what an output should be, or whether a declared clock will rise."""
        if port in self.still:
            return self.assignment(self.still[port], port.type, 1 - value)
        return self.assignment(self.wanted.get(port, self.actual[port]), port.type, port.type.wrap(value))

    def routines(self) -> dict[str, list[str]]:
        pinout = self.pinout
        error, enable, active = pinout.error, pinout.enable, pinout.options.reset_level
        before, after = (
            [
                *[self.put(reset, level) for reset in pinout.resets.values()],
                *[self.put(net, edge) for net in self.still],
            ]
            for level, edge in ((active, 1), (1 - active, 0))
        )
        restart = [" ".join([*before, "rising;", *after])]
        idle = [f"{self.put(enable, 0)} rising; {self.put(enable, 1)}  {self.comment} no instant"] if enable else []
        checks = []
        for presence, value in [ports for signal, ports in pinout.outputs.items() if not signal.hidden]:
            checks += (self.check(presence) if presence else []) + (self.check(value, presence) if value else [])
        if error:
            checks = self.check(error) + self.unless(self.wanted[error], checks)
            restart.append(self.put(error, 0))
        signals = [ports for signal, ports in (*pinout.inputs.items(), *pinout.outputs.items()) if not signal.hidden]
        clear = [self.put(ports.presence, 0) for ports in signals if ports.presence]
        return {
            "rising": self._pulse(),
            "restart": restart,
            "react": [*idle, self.count_instant, self.delay, *checks, "rising;", *clear],
        }

    def _pulse(self) -> list[str]:
        high, low = (
            {c: self.assignment(self.actual[c], c.type, level) for c in self.pinout.resets} for level in (1, 0)
        )
        if not self.still:
            return [f"{self.delay} {change}" for change in (*high.values(), *low.values())]
        chosen = [line for clock, still in self.still.items() for line in self.unless(still, [high[clock]])]
        return [self.delay, *chosen, " ".join([self.delay, *low.values()])]

    def script(self) -> list[str]:
        lines = []
        for episode in self.episodes:
            lines.append("restart;")
            for inputs, outputs in episode:
                words = [*self._present(self.pinout.inputs, inputs)]
                if outputs is not None:
                    words += self._present(self.pinout.outputs, outputs)
                elif self.pinout.error:
                    words.append(self.put(self.pinout.error, 1))
                lines += spelling.statement(" ".join([*words, "react;"]), self.comment, "")
        return lines

    def _present(self, ports: dict[Signal, SignalPorts], given: Mapping[str, int]) -> Iterator[str]:
        for signal, (presence, value) in ports.items():
            if signal.name in given:
                yield from (self.put(net, bits) for net, bits in ((presence, 1), (value, given[signal.name])) if net)


class _VerilogBench(_Bench):
    comment = verilog.COMMENT
    delay = "#1;"
    count_instant = "instant = instant + 1;"

    def assignment(self, name: str, type_: NetType, value: int) -> str:
        return f"{name} = {verilog.number(type_, value)};"

    def check(self, port: Net, guard: Net | None = None) -> list[str]:
        actual, wanted = self.actual[port], self.wanted[port]
        condition = f"{self.wanted[guard]} && " if guard else ""
        message = f'"FAIL: in instant %0d, {port.name} is %0d, not %0d", instant, {actual}, {wanted}'
        return [f"if ({condition}{actual} !== {wanted})", *indented([f"$fatal(1, {message});"])]

    def unless(self, name: str, body: list[str]) -> list[str]:
        return [f"if (!{name}) begin", *indented(body), "end"]

    def sections(self) -> list[list[str]]:
        pinout, actual, wanted = self.pinout, self.actual, self.wanted
        declarations = ["integer instant = 0;", *[f"reg {name} = 1;" for name in self.still.values()]]
        for net, is_output in pinout.ports.items():
            vector = verilog.vector(net.type)
            declarations += [f"wire {vector}{actual[net]};"] * is_output
            declarations.append(f"reg {vector}{wanted.get(net, actual[net])} = 0;")
        overrides = [f".{p.name}({verilog.number(p.type, p.type.wrap(v))})" for p, v in self.parameters.items()]
        module = pinout.name + (f" #({', '.join(overrides)})" if overrides else "")
        blocks = [
            declarations,
            spelling.statement(f"{module} dut ({', '.join(actual.values())});", self.comment, ""),
            *[[f"task {name}; begin", *indented(body), "end endtask"] for name, body in self.routines().items()],
            ["initial begin", *indented([*self.script(), f'$display("{self.verdict}");', "$finish;"]), "end"],
        ]
        return [[f"module {self.name};", *indented(paragraphs(blocks)), "endmodule"]]


class _VhdlBench(_Bench):
    comment = vhdl.COMMENT
    delay = "wait for 1 ns;"
    count_instant = "instant := instant + 1;"

    def assignment(self, name: str, type_: NetType, value: int) -> str:
        return f"{name} <= {vhdl.number(type_, value)};"

    def check(self, port: Net, guard: Net | None = None) -> list[str]:
        excuse = f"{self.wanted[guard]} = '0' or " if guard else ""
        message = f""""FAIL: in instant " & natural'image(instant) & ", {port.name} is wrong\""""
        assertion = f"assert {excuse}{self.actual[port]} = {self.wanted[port]}"
        return [assertion, *indented([f"report {message} severity failure;"])]

    def unless(self, name: str, body: list[str]) -> list[str]:
        return [f"if {name} = '0' then", *indented(body), "end if;"]

    def sections(self) -> list[list[str]]:
        pinout, actual, wanted = self.pinout, self.actual, self.wanted
        declarations = [f"signal {name} : std_logic := '1';" for name in self.still.values()]
        for net in pinout.ports:
            names = ", ".join(filter(None, (actual[net], wanted.get(net))))
            declarations.append(f"signal {names} : {vhdl.subtype(net.type)} := {vhdl.zero(net.type)};")
        overrides = [f"{p.name} => {vhdl.number(p.type, p.type.wrap(v))}" for p, v in self.parameters.items()]
        entity = f"work.{pinout.name}" + (f" generic map ({', '.join(overrides)})" if overrides else "")
        local = [[f"procedure {name} is", "begin", *indented(body), "end;"] for name, body in self.routines().items()]
        blocks = [
            spelling.statement(f"dut : entity {entity} port map ({', '.join(actual.values())});", self.comment, ""),
            ["process", *indented(paragraphs([["variable instant : natural := 0;"], *local]))],
            ["begin", *indented([*self.script(), f'report "{self.verdict}";', "wait;"]), "end process;"],
        ]
        return [
            vhdl.LIBRARIES,
            [f"entity {self.name} is", "end entity;"],
            [f"architecture script of {self.name} is", *indented(declarations)],
            ["begin", *indented(paragraphs(blocks)), "end architecture;"],
        ]
