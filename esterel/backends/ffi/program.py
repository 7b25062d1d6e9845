"""The functions of runtime/slots.h that drive a program, and the parts of a batch that depend on its signals."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.backends.c.host import Host, value_type, whole_literal
from esterel.backends.c.interfaces import ReentrantUnit
from esterel.backends.c.names import Identifiers
from esterel.backends.c.unit import WORD, CProgram
from esterel.backends.ffi.slots import copy, declarations, finish, from_slot, switch, to_slot
from esterel.files import runtime_text
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.types import BOOLEAN, Kind, Type


class Glue:
    """`compiled` is re-entrant C with latched sensors, which includes the user's header as `base`.h."""

    def __init__(self, compiled: CProgram, base: str) -> None:
        assert isinstance(compiled.unit, ReentrantUnit)
        self.compiled = compiled
        self._unit = unit = compiled.unit
        self._program = program = unit.program
        self._host = Host(program, Identifiers(program), base)
        self.input_bits = {signal: bit for bit, signal in enumerate(unit.inputs)}
        self.output_bits = {signal: bit for bit, signal in enumerate(program.outputs)}
        self.input_words, self.output_words = unit.input_words, unit.output_words
        textual = any(s.type and s.type.kind in (Kind.STRING, Kind.ABSTRACT) for s in program.interface)
        self.has_batch = not textual and not program.launches

    def engine_library(self, host_glue: str) -> str:
        """A whole source file, for Python to load."""
        words = f"enum {{ ESTEREL_ROW_WORDS = {self.input_words} }};"
        python = "void (*esterel_python)(int operation, esterel_slot *slots);"
        loops, batch = (runtime_text("engine.c"), self._batch()) if self.has_batch else ("", "")
        parts = [
            declarations("engine.h"),
            words,
            python,
            loops,
            self.compiled.source,
            self.functions(),
            batch,
            host_glue,
        ]
        return "\n".join(parts)

    def functions(self) -> str:
        public = self._unit.names.public
        members = f"{public('state')} $memory; {public('inputs')} $in; {public('outputs')} $out;"
        lines = [
            f"typedef struct {{ {members} }} $machine;",
            "size_t $machine_size(void) { return sizeof($machine); }",
            f"size_t $state_size(void) {{ return sizeof({public('state')}); }}",
            f"void $restart(void *$any) {{ {public('reset')}(&(($machine *)$any)->$memory); }}",
            "static inline int $advance($machine *$this, uint32_t *$emitted) {",
            f"  int $alive = {public('react')}(&$this->$memory, &$this->$in, &$this->$out);",
            f"  int $error = {public('getError')}(&$this->$memory);",
            *(f"  $emitted[{word}] = $this->$out.present[{word}];" for word in range(self.output_words)),
            "  return $error ? -$error : $alive != 0;",
            "}",
            *self._react(),
            *self._tasks(),
        ]
        return finish([*self._host.declarations(), *lines])

    def _valued(self, signals: Iterable[Signal], struct: str) -> list[tuple[Signal, Type, str]]:
        return [(s, s.type, f"$this->{struct}.{self._unit.fields[s]}") for s in signals if s.type]

    def _is_present(self, signal: Signal) -> str:
        word, bit = divmod(self.input_bits[signal], WORD)
        return f"($present[{word}] >> {bit} & 1)"

    def _react(self) -> list[str]:
        lines = [
            "int $step(void *$any, const uint32_t *$present, const $slot *$inputs,",
            "          uint32_t *$emitted, $slot *$outputs) {",
            "  $machine *$this = ($machine *)$any;",
            "  int $status;",
            "  (void)$inputs; (void)$outputs;",
            *(f"  $this->$in.present[{word}] = $present[{word}];" for word in range(self.input_words)),
        ]
        for signal, type_, field in self._valued(self.input_bits, "$in"):
            value = from_slot(type_, f"$inputs[{self.input_bits[signal]}]")
            lines.append(f"  if {self._is_present(signal)} {{ {copy(self._host, type_, field, value)} }}")
        lines.append("  $status = $advance($this, $emitted);")
        for signal, type_, field in self._valued(self.output_bits, "$out"):
            lines.append("  " + to_slot(type_, f"$outputs[{self.output_bits[signal]}]", field))
        return [*lines, "  return $status;", "}"]

    def _tasks(self) -> list[str]:
        by_launch = {site.launch: site for site in self._unit.sites}
        sites = [by_launch.get(launch) for launch in self._program.launches]  # an unreachable exec may have none
        state, type_ = self._unit.frame.state, self._unit.names.public("state")
        opening = f"  {type_} *{state} = &(($machine *)$any)->$memory; (void){state}; (void)$values;"
        return [
            "int $task(void *$any, int $index, $slot *$values) {",
            "  int $events = 0;",
            opening,
            *switch("$index", [self._report(site) if site else "" for site in sites]),
            "  return $events;",
            "}",
            "void $set_results(void *$any, int $index, const $slot *$values) {",
            opening,
            *switch("$index", [self._take_results(site) if site else "" for site in sites]),
            "}",
        ]

    def _report(self, site: TaskSite) -> str:
        cells, status = self._unit.frame.cells, self._unit.task_status(site)
        values = [to_slot(c.type, f"$values[{n}]", cells[c]) for n, c in enumerate(site.references + site.arguments)]
        flags = {"start": "STARTED", "suspended": "SUSPENDED", "kill": "KILLED"}
        events = " | ".join(f"{status}.{member} * ESTEREL_{flag}" for member, flag in flags.items())
        return " ".join([*values, f"$events = {events};"])

    def _take_results(self, site: TaskSite) -> str:
        cells = self._unit.frame.cells
        copies = [
            copy(self._host, c.type, cells[c], from_slot(c.type, f"$values[{n}]"))
            for n, c in enumerate(site.references)
        ]
        return " ".join(copies)

    def _batch(self) -> str:
        inputs, outputs = self._valued(self.input_bits, "$in"), self._valued(self.output_bits, "$out")
        forced = " | $given->forced[{}]" if self._program.sensors else ""
        return finish(
            [
                "static inline uint32_t $refuses(const uint32_t *$present, const $batch *$given, size_t $i) {",
                "  uint32_t $refused = 0;",
                *(f"  $refused |= {refusal};" for refusal in self._refusals()),
                "  return $refused;",
                "}",
                "static inline int $instant(void *$any, const uint32_t *$present, const $batch *$given, size_t $i) {",
                "  $machine *$this = ($machine *)$any;",
                "  int $status;",
                *(f"  $this->$in.present[{w}] = $present[{w}]{forced.format(w)};" for w in range(self.input_words)),
                *(f"  {field} = {_cell('inputs', n, type_)};" for n, (_, type_, field) in enumerate(inputs)),
                f"  $status = $advance($this, $given->emitted + $i * {self.output_words});",
                *(f"  {_cell('outputs', n, type_)} = {field};" for n, (_, type_, field) in enumerate(outputs)),
                "  return $status;",
                "}",
            ]
        )

    def _refusals(self) -> list[str]:
        present = self._is_present
        refusals = [f"{present(rule.premise)} > {present(rule.conclusion)}" for rule in self._program.implications]
        for exclusion in self._program.exclusions:
            masks: dict[int, int] = {}
            for signal in exclusion.signals:
                word, bit = divmod(self.input_bits[signal], WORD)
                masks[word] = masks.get(word, 0) | 1 << bit
            members = [f"($present[{word}] & {mask:#x}u)" for word, mask in masks.items()]
            refusals += [f"{member} & ({member} - 1)" for member in members]
            refusals += [" + ".join(f"!!{member}" for member in members) + " > 1"] * (len(members) > 1)
        for column, (signal, type_, _) in enumerate(self._valued(self.input_bits, "$in")):
            if not type_.is_real:
                value = _cell("inputs", column, type_)
                outside = f"(({value} < {whole_literal(type_.low)}) | ({value} > {whole_literal(type_.high)}))"
                refusals.append(outside if signal.role is Role.SENSOR else f"{outside} & {present(signal)}")
        return refusals


def _cell(columns: str, column: int, type_: Type) -> str:
    element = "unsigned char" if type_ == BOOLEAN else "int32_t" if type_.kind is Kind.INTEGER else value_type(type_)
    return f"(({element} *)$given->{columns}[{column}])[$i]"
