"""The re-entrant interface: state, inputs and outputs are structs of the caller's, and there are no callbacks."""

from __future__ import annotations

from esterel.backends.c.host import stored_type
from esterel.backends.c.unit import WORD, CProgram, Reaction, Unit, function
from esterel.ir.grc.actions import Cell
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Signal
from esterel.ir.types import BOOLEAN, STRING


class ReentrantUnit(Unit):
    reentrant = True

    def _prepare(self) -> None:
        names, program = self.names, self.program
        self._in, self._out = names.private("in"), names.private("out")
        self.fields = {s: names.unique(f"{names.signal(s)}_value") for s in program.interface if s.type}
        self.statuses = {launch: names.unique(f"{launch.signal.name}_status") for launch in program.launches}
        self._state_type = names.public("state")
        self.parameters = (
            f"{self._state_type} *{self.frame.state}, const {names.public('inputs')} *{self._in}, "
            f"{names.public('outputs')} *{self._out}"
        )
        self.arguments = f"{self.frame.state}, {self._in}, {self._out}"

    def _port(self, signal: Signal) -> str:
        return f"{'(char *)' * (signal.type == STRING)}{self._in}->{self.fields[signal]}"

    def input_word(self, number: int) -> str:
        used = min(WORD, len(self.inputs) - number * WORD)
        return f"({self._in}->present[{number}] & {(1 << used) - 1:#x}u)"

    def deliver(self, signal: Signal, value: Cell | None) -> str:
        return self.data.copy(value.type, f"{self._out}->{self.fields[signal]}", self._value(value)) if value else ""

    def export_word(self, number: int, mask: str) -> list[str]:
        return [f"{self._out}->present[{number}] = {mask};"]

    def task_status(self, site: TaskSite) -> str:
        return self.frame.member("__ExecStatus", self.statuses[site.launch])

    def finish(self, reaction: Reaction) -> CProgram:
        frame, names, state = self.frame, self.names, self.frame.state
        body = self._reaction_body(reaction._replace(opening=[f"(void){state}; (void){self._in};", *reaction.opening]))
        functions = {
            f"void {names.public('reset')}({self._state_type} *{state})": [
                f"  {frame.call('clear', state, f'sizeof *{state}')};"
            ],
            f"int {names.public('react')}({self.parameters})": body,
            f"int {names.public('getError')}(const {self._state_type} *{state})": [f"  return {frame.error()};"],
        }
        program, members = self.program, frame.members()
        types = [
            *self._ports("INPUT", "inputs", self.inputs, self.input_words, program.inputs + program.sensors),
            *self._ports("OUTPUT", "outputs", program.outputs, self.output_words, program.outputs),
            "/* All zeros is the initial state. */\ntypedef struct {",
            *(f"  {member}" for member in members),
            f"}} {self._state_type};\n",
        ]
        # The user's header may change the size of a boolean or a string, and so the layout of the structs.
        adjustable = any(signal.type in (BOOLEAN, STRING) for signal in program.interface)
        adjustable |= any(member.type == "boolean" or "STRLEN" in member.dimensions for member in members)
        code = [*reaction.definitions, *(function(*item) for item in functions.items())]
        prototypes = [f"{signature};" for signature in functions]
        return CProgram(self, types, prototypes, [], code, adjustable or bool(program.types))

    def _ports(self, kind: str, struct: str, numbered: list[Signal], words: int, valued: list[Signal]) -> list[str]:
        lines = [f"/* Signal n is bit n % {WORD} of present[n / {WORD}]. */"]
        if numbered:
            constants = [f"  {self.names.public(f'{kind}_{self.names.signal(signal)}')}" for signal in numbered]
            lines += ["enum {", ",\n".join(constants), "};"]
        lines += ["typedef struct {", f"  esterel_word present[{words}];"]
        for signal in valued:
            if signal.type:
                type_, dimensions = stored_type(signal.type)
                lines.append(f"  {type_} {self.fields[signal]}{dimensions};")
        return [*lines, f"}} {self.names.public(struct)};\n"]
