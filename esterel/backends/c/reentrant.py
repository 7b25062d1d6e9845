"""The re-entrant interface: state, inputs and outputs are structs of the caller's, and there are no callbacks."""

from __future__ import annotations

import re

from esterel.backends.c.host import stored_type
from esterel.backends.c.support import call
from esterel.backends.c.unit import WORD, CProgram, Reaction, Unit, function
from esterel.ir.grc.actions import Cell
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.types import STRING


class ReentrantUnit(Unit):
    reentrant = True

    def __init__(self, program: Program, base: str, spilled: bool, checks: bool, latched_sensors: bool) -> None:
        super().__init__(program, base, spilled, checks, latched_sensors)
        names = self.names
        self._in, self._out = names.private("in"), names.private("out")
        self.fields = {s: names.unique(f"{names.signal(s)}_value") for s in program.interface if s.type}
        self.statuses = {launch: names.unique(f"{launch.signal.name}_status") for launch in program.launches}
        self.signatures: list[str] = []  # of the public functions, once finished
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

    def _inputs_taken(self) -> list[str]:
        return []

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
                f"  {call('clear', state, f'sizeof *{state}')};"
            ],
            f"int {names.public('react')}({self.parameters})": body,
            f"int {names.public('getError')}(const {self._state_type} *{state})": [f"  return {frame.error()};"],
        }
        self.signatures = list(functions)
        inclusion = self.host.inclusion()
        types = [
            *self._ports("INPUT", "inputs", self.inputs, self.input_words, self.program.inputs + self.program.sensors),
            *self._ports("OUTPUT", "outputs", self.program.outputs, self.output_words, self.program.outputs),
            "/* All zeros is the initial state. */\ntypedef struct {",
            *frame.struct_members(),
            f"}} {self._state_type};\n",
            '#ifdef __cplusplus\nextern "C" {\n#endif',
            *(f"{signature};" for signature in functions),
            "#ifdef __cplusplus\n}\n#endif\n",
        ]
        code = [*self.host.declarations(), *reaction.definitions, *(function(*item) for item in functions.items())]
        guard = names.public("INTERFACE_H")
        header = [self._banner(), f"#ifndef {guard}\n#define {guard}", *self.host.basic_types()]
        # The user's header may define functions, so it is included only where it can change the layout.
        needed = self.program.types or re.search(r"^  boolean |\[STRLEN\]", "\n".join(types), re.MULTILINE)
        header += [*(inclusion if needed else []), *types, "#endif"]
        return self._program([*inclusion, f"#define {guard}", *types, *code], header)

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
