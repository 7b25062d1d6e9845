"""Writes a flow, or the routine that it is lowered to, as text.

Variables come first. A `kept` one is part of the state, and a `local` one is zero when an instant or a subroutine
starts. Each step then has its targets, and its place in the source.

    if A and not B -> s1, s2                  tests bits; `if {x > 2}` tests data
    switch t -> 0: s1, 1..3: s2               goes by the stop at which a thread rests, or by another small variable
    t := 2, x := x + 1, deliver O             sets a control variable, runs a data action, hands an output to the host
    look up I: t := <1 2>; raise O by <0 1>   takes new values from tables, and raises the bits of an entry's mask
    tally point if {x > 2}                    adds the outcome of a data test to an automaton's position
    head of loop 0, back of loop 0            the only way back
    masked                                    runs the indented steps without a jump
    wake by t on [A] always -> s1, s2         skips to s2 unless a bit of the list for the value of t is set
    call <f g>[i](n)                          calls subroutine number i of a wide program, for its instance n

In a routine the bits are packed into words. A block has its assignments and then its jump, and `let` defines a
temporary of the block.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import assert_never

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.printer import format_action, located
from esterel.ir.kernel import printer as kernel
from esterel.source import Place
from esterel.support.names import Names

MAX_ENTRIES = 32  # that are shown of a table


def format_flow(flow: f.Flow) -> str:
    text = _FlowText(flow.root.place)
    lines = text.steps(flow.root)
    if flow.shared:
        lines += text.homes(flow.shared.homes)
        for subroutine, root in flow.shared.bodies.items():
            lines += [*text.heading(subroutine), *text.steps(root)]
    return text.whole(lines)


def format_routine(routine: w.Routine) -> str:
    text = _FlowText(routine.blocks[0].place)
    lines = [
        f"inputs {text.terms([word or 0 for word in routine.inputs])}",
        *(f"clear {text.term(item)}" for item in routine.stale),
    ]
    lines += [f"at first {text.command(routine.first)}"] if routine.first else []
    lines += text.blocks(routine.blocks, routine.split)
    lines += [f"outputs {text.terms(routine.outputs)}", f"ended {text.term(routine.ended)}", *text.homes(routine.homes)]
    for subroutine, blocks in routine.subroutines.items():
        lines += [*text.heading(subroutine), *text.blocks(blocks, False)]
    return text.whole(lines)


class _FlowText:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._data = kernel.DistinctNames()
        self._names = Names(separator="'")
        self._vars: dict[w.Var, str] = {}
        self._others: dict[w.WordArray | w.Subroutine, str] = {}
        self._loops: dict[object, int] = {}

    def whole(self, lines: list[str]) -> str:
        """Declares the variables that the lines have used."""
        declared = [f"{'kept' if var.kept else 'local'} {name} : {_values(var)}" for var, name in self._vars.items()]
        for array, name in self._others.items():
            if isinstance(array, w.WordArray):
                declared.append(f"kept {name}[{array.length}] : {_values(w.Var(name, array.size))}")
        return "".join([line.rstrip() + "\n" for line in (*declared, "", *lines)])

    def _name(self, item: w.WordArray | w.Subroutine) -> str:
        return self._others.get(item) or self._others.setdefault(item, self._names.fresh(item.name))

    def homes(self, homes: Mapping[Cell, w.WordTerm]) -> list[str]:
        return [f"{self.term(cell)} is {self.term(home)}" for cell, home in homes.items()]

    def heading(self, subroutine: w.Subroutine) -> list[str]:
        return [
            "",
            f"subroutine {self._name(subroutine)}({self.term(subroutine.parameter)})",
            *self.homes(subroutine.cells),
        ]

    def steps(self, root: f.FlowStep) -> list[str]:
        numbers = {step: f"s{number}" for number, step in enumerate(f.in_order(root))}
        lines = []
        for step, number in numbers.items():
            lines.append(located(f"{number}: {self.step(step, numbers)}", step.place))
            if isinstance(step, f.Masked):
                inner = {part: f"m{n}" for n, part in enumerate(step.region)}
                lines += [located(f"  {inner[part]}: {self.step(part, inner)}", part.place) for part in inner]
        return lines

    def blocks(self, blocks: list[w.BasicBlock], split: bool) -> list[str]:
        lines = []
        for number, block in enumerate(blocks):
            parts = [*map(self.command, block.commands), "end" if block.jump is None else self.jump(block.jump)]
            notes = f" in f{block.function}" * split + f", at most {block.rounds} times" * (block.rounds > 1)
            lines.append(located(f"b{number}{notes}: {'; '.join(parts)}", block.place))
        return lines

    def step(self, step: f.FlowStep, numbers: dict[f.FlowStep, str]) -> str:
        targets = [numbers.get(target, "out") for target in step.targets]
        match step:
            case f.Branch():
                text = "if " + " and ".join(["not " * (not value) + self.term(var) for var, value in step.cube])
            case f.Switch():
                text = f"switch {self.term(step.var)}"
                targets = [f"{_range(values)}: {numbers[target]}" for values, target in step.runs()]
            case f.Put():
                text = f"{self.term(step.var)} := {step.value}"
            case f.Copy():
                text = f"{self.terms(f.writes(step))} := {self.terms(f.reads(step))}"
            case f.Advance():
                text = f"{self.term(step.var)} += {step.amount}" + (f" if {self.term(step.bit)}" if step.bit else "")
            case f.Do() | f.Tally():
                test = [f"if {self.term(w.Datum(step.action.test))}"] if step.action.test else []
                tally = f"tally {self.term(step.cell)} " if isinstance(step, f.Tally) else ""
                text = tally + "; ".join([*test, *map(self.command, step.action.effects)])
            case f.Head() | f.Back():
                text = f"{type(step).__name__.lower()} of loop {self._loops.setdefault(step.token, len(self._loops))}"
            case f.Wake():
                masks = ["always" if mask is None else f"[{self.terms(mask)}]" for mask in step.masks]
                text = f"wake {f'by {self.term(step.var)} ' if step.var else ''}on {' '.join(masks)}"
            case f.LookUp():
                columns = [f"{self.term(target)} := {_table(column)}" for target, column in step.columns]
                raised = [f"raise {self.terms(step.raised)} by {_table(step.masks)}"] * bool(step.raised)
                text = f"look up {self.term(step.index)}: {'; '.join(columns + raised)}"
            case f.Compute():
                text = "; ".join(map(self.command, step.commands))
            case f.TestWord():
                text = f"if {self.term(step.term)}"
            case _:
                text = type(step).__name__.lower()
        return text + f" -> {', '.join(targets)}" * bool(targets)

    def command(self, command: w.Command) -> str:
        if isinstance(command, w.SetWord):
            return f"{'let ' * command.defines}{self.term(command.target)} := {self.term(command.value)}"
        if isinstance(command, w.Delivery):
            return f"deliver {command.signal.name}" + (f"({self.term(command.value)})" if command.value else "")
        if isinstance(command, w.SubroutineCall):
            names = " ".join(map(self._name, command.choices))
            callee = f"<{names}>[{self.term(command.which)}]" if len(command.choices) > 1 else names
            return f"call {callee}({self.term(command.argument)})"
        if isinstance(command, w.TakeInputs):
            return f"call {self._name(command.receiver)} for each present input"
        return format_action(Action(self._place, (command,)), self._data)

    def jump(self, jump: w.Jump) -> str:
        if isinstance(jump, w.JumpIf):
            usually = "" if jump.usually is None else " usually" if jump.usually else " seldom"
            return f"if{usually} {self.term(jump.condition)} then {self.jump(jump.yes)} else {self.jump(jump.no)}"
        if isinstance(jump, w.JumpTable):
            return f"switch {self.term(jump.var)} ({', '.join([f'{_range(run)}: b{to}' for run, to in jump.runs])})"
        return f"b{jump}"

    def terms(self, terms: Iterable[w.WordTerm], separator: str = ", ") -> str:
        return separator.join(map(self.term, terms))

    def term(self, term: w.WordTerm) -> str:
        match term:
            case int():
                return str(term)
            case w.Var():
                return self._vars.get(term) or self._vars.setdefault(term, self._names.fresh(term.name))
            case Cell():
                return self._data(term)
            case w.Datum():
                return f"{{{kernel.format_expression(term.expression, self._data)}}}"
            case w.Load():
                return f"{_table(term.table)}[{self.term(term.index)}]"
            case w.Packing():
                return f"bits({', '.join([f'{bit}: {self.term(var)}' for bit, var in term.bits])})"
            case w.Combine():
                return f"({self.terms(term.operands, f' {term.op.value} ')})"
            case w.ArrayElement(array, index):
                return f"{self._data(array) if isinstance(array, Cell) else self._name(array)}[{self.term(index)}]"
            case w.LowestBit():
                return f"lowest_bit({self.term(term.word)})"
            case w.FlagBits():
                return f"flag_bits({self._name(term.array)}, {self.term(term.start)})"
        assert_never(term)


def _values(var: w.Var) -> str:
    return "bit" if var.packed else "word" if var.size == w.WORD_VALUES else _range(range(var.size))


def _range(values: range) -> str:
    return str(values.start) + f"..{values[-1]}" * (len(values) > 1)


def _table(table: w.ConstantTable) -> str:
    rest = f" and {len(table) - MAX_ENTRIES} more" * (len(table) > MAX_ENTRIES)
    return f"<{' '.join(map(str, table[:MAX_ENTRIES]))}{rest}>"
