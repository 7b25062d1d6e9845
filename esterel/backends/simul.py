"""v5's `-simul`: one C file that links with the user's data into a simulator which reads scripts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce

from esterel.backends.c.host import field_type, quoted, stored_type, v5_environment, value_type, words_of
from esterel.backends.c.unit import CProgram, banner
from esterel.backends.ffi import Binding, HostOperation, HostTable, preamble
from esterel.files import runtime_text
from esterel.ir.kernel.data import Failure, Function, Signal
from esterel.ir.operators import Fault, Op
from esterel.ir.types import Kind, Type, array

_SIMULATOR = ("tables.h", "text.c", "aggregates.c", "script.c", "main.c")
# A renaming can put any operator here, but the others give nothing definite in "no fixed order".
_COMBINATIONS = {
    Op.ADD: "ADD",
    Op.MUL: "MUL",
    Op.AND: "AND",
    Op.BIT_AND: "AND",
    Op.OR: "OR",
    Op.BIT_OR: "OR",
    Op.NE: "XOR",
    Op.BIT_XOR: "XOR",
    Op.EQ: "EQUAL",
}


def simulator_source(compiled: CProgram, base: str, describe: Callable[[Failure], str]) -> str:
    """`compiled` is re-entrant C with latched sensors, which includes the user's header as `base`.h."""
    program, binding = compiled.unit.program, Binding(compiled, base)
    host = HostTable(program, whole=False)
    fixed = [runtime_text("simulator/prelude.h"), preamble("binding.h", *(f"simulator/{name}" for name in _SIMULATOR))]
    generated = [
        compiled.source,
        _Description(binding, host, describe).text,
        binding.functions(),
        host.dispatcher(base),
    ]
    generated.append("static size_t esterel_string_capacity(void) { return STRLEN - 1; }\n")
    return "\n".join([banner(program), v5_environment(program, "".join(fixed)), *fixed, *generated])


def _quoted(text: object) -> str:
    return quoted(str(text))


def _size(type_: Type, in_structure: bool) -> str:
    if type_.element:
        return f"{type_.length} * {_size(type_.element, in_structure)}"
    return f"sizeof({field_type(type_) if in_structure else ''.join(stored_type(type_))})"


class _Description:
    """The tables that runtime/simulator/tables.h lays out."""

    def __init__(self, binding: Binding, host: HostTable, describe: Callable[[Failure], str]) -> None:
        program, self._host = host.program, host
        self._names = binding.compiled.unit.frame.names
        self._definitions: list[str] = []
        self._types: dict[tuple[Type, bool], str] = {}
        self._tasks = {launch.signal: index for index, launch in enumerate(program.launches)}
        bits = binding.input_bits
        inputs = [self._signal(signal, bit, True) for signal, bit in bits.items()]
        outputs = [self._signal(signal, bit, False) for signal, bit in binding.output_bits.items()]
        launches = []
        for launch in program.launches:
            task = launch.task
            types = self._array("esterel_type *const", [*map(self._type, task.references + task.parameters), "0"])
            names = f"{_quoted(task.name)}, {_quoted(launch.signal.name)}"
            launches.append(f"{names}, {len(task.references)}, {len(task.parameters)}, {types}")
        groups = [(1, exclusion.signals) for exclusion in program.exclusions]
        groups += [(0, (implication.premise, implication.conclusion)) for implication in program.implications]
        relations = []
        for is_exclusion, signals in groups:
            text = (" # " if is_exclusion else " => ").join(signal.name for signal in signals)
            members = self._array("int", [*(str(bits[signal]) for signal in signals), "-1"])
            relations.append(f"{_quoted(text)}, {is_exclusion}, {members}")
        failures = []
        for failure in binding.compiled.failures:
            message, rest = describe(failure), "0"
            if failure.fault is Fault.STRING_LENGTH:  # only the C compiler knows the number
                message, _, after = message.partition(str(program.string_capacity))
                rest = _quoted(after)
            failures.append(f"{_quoted(message)}, {rest}, {_quoted(failure.place)}")
        lists = [
            self._list("signal", inputs, 5),
            self._list("signal", outputs, 5),
            self._list("launch", launches, 5),
            self._list("relation", relations, 3),
            self._list("failure", failures, 3),
        ]
        whole = self._array("esterel_program", [f"{{{_quoted(program.name)}, {binding.slots}, {', '.join(lists)}}}"])
        self.text = "\n".join(
            [*self._definitions, f"static const esterel_program *esterel_describe(void) {{ return {whole}; }}\n"]
        )

    def _array(self, type_: str, elements: Iterable[str]) -> str:
        name = f"esterel_table{len(self._definitions)}"
        self._definitions.append(f"static const {type_} {name}[] = {{\n  " + ",\n  ".join(elements) + "\n};")
        return name

    def _list(self, kind: str, entries: list[str], fields: int) -> str:
        return self._array(f"esterel_{kind}", [f"{{{entry}}}" for entry in (*entries, ", ".join("0" * fields))])

    def _type(self, type_: Type, in_structure: bool = False) -> str:
        """An array may be laid out otherwise in a structure."""
        key = type_, in_structure and bool(type_.element)
        if key not in self._types:
            kind, reach = type_.kind.name, "0, 0"
            if type_.is_word or type_.kind is Kind.BOOLEAN:
                kind = "WHOLE" if type_.is_whole and not type_.enumerators else kind
                reach = f"{-type_.low}ULL, {type_.high}ULL"
            elif type_.kind is Kind.BITS:
                kind = "WIDE"
            numbers = "-1, -1, -1, -1"
            if helpers := self._host.helpers.get(type_):
                items = helpers.size, helpers.to_text, helpers.check, helpers.from_text
                numbers = ", ".join(str(self._host.numbers.get(HostOperation(item), -1)) for item in items)
            entry = f"{_quoted(type_)}, ESTEREL_{kind}, {type_.width}, {reach}, {numbers}"
            names = [f"{_quoted(name)}, {code}" for name, code in type_.enumerators]
            entry += f", {self._list('enumerator', names, 2) if names else 0}, {self._layout(type_, in_structure)}"
            self._types[key] = self._array("esterel_type", [f"{{{entry}}}"])
        return self._types[key]

    def _layout(self, type_: Type, in_structure: bool) -> str:
        """Its members, their number and its size."""
        members = []
        for field in type_.fields:
            held = reduce(array, reversed(field.dimensions), field.type)
            offset = f"offsetof({type_.name}, {self._names.field(field.name)})"
            members.append(f"{_quoted(field.name)}, {self._type(held, True)}, {offset}, {_size(held, True)}")
        if element := type_.element:
            members.append(f'"", {self._type(element, in_structure)}, 0, {_size(element, in_structure)}')
        if members:
            return f"{self._list('member', members, 4)}, {type_.length or len(members)}, {_size(type_, in_structure)}"
        return f"0, {words_of(type_)}, sizeof({value_type(type_)})" if type_.is_aggregate else "0, 0, 0"

    def _signal(self, signal: Signal, bit: int, as_input: bool) -> str:
        if signal.combine is None or not as_input:
            combine = "ESTEREL_SINGLE"
        elif isinstance(signal.combine, Function):
            combine = str(self._host.numbers[HostOperation(signal.combine)])
        else:
            combine = f"ESTEREL_{_COMBINATIONS.get(signal.combine, 'SINGLE')}"
        type_ = self._type(signal.type) if signal.type else "0"
        return f"{_quoted(signal.name)}, {bit}, {type_}, {combine}, {self._tasks.get(signal, -1)}"
