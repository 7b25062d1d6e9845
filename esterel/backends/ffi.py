"""The C that joins a compiled program to a caller that knows its types only at run time: Python, or `-simul`.

In come the program's re-entrant C and its host objects. Out come the functions of runtime/binding.h, and the header
through which the program reaches a host. Values cross in the slots of runtime/slots.h.

This text follows the user's header, whose macros must not reach it, so `$` marks each of its own names and stands for
`esterel_`.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar, assert_never

from esterel.backends.c.host import (
    HostDeclarations,
    is_passed_as_pointer,
    reference_type,
    stored_type,
    value_type,
    whole_literal,
)
from esterel.backends.c.names import Identifiers
from esterel.files import runtime_text
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Function, Procedure, Role, Signal
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Type, of_width
from esterel.source import Place

if TYPE_CHECKING:
    from esterel.backends.c.unit import CProgram
    from esterel.ir.grc.graph import TaskSite

T = TypeVar("T")
WORD = 32  # bits in a word of the masks of runtime/binding.h
PROBE_IN_A_TEST = "_esterel_probe"  # a function that is always true
OWN_HEADER = "esterel-host"  # the base of the header that a program includes when Python loads it


def _finish(lines: Iterable[str]) -> str:
    return "\n".join(lines).replace("$", "esterel_") + "\n"


def _switch(selector: str, cases: Iterable[str]) -> list[str]:
    numbered = [f"  case {number}: {{ {case} break; }}" for number, case in enumerate(cases)]
    return [f"  switch ({selector}) {{", *numbered, "  default: break;", "  }"]


def preamble(*names: str) -> str:
    """The slots, and then these files of `runtime/`."""
    return "#include <stddef.h>\n#include <stdint.h>\n" + "".join(map(runtime_text, ("slots.h", *names)))


def library_preamble() -> str:
    """What opens a library that Python loads."""
    return preamble("binding.h", "engine.h", "engine.c")


# Slots


def is_pointed_to(type_: Type) -> bool:
    """Does a slot hold the address of a variable of this type?"""
    return type_.kind is Kind.ABSTRACT or type_.is_aggregate


def _member(type_: Type, slot: str) -> str:
    """Found by its type, since the user's header may well define `real` or `pointer` as a macro."""
    c_type = (
        "void *" if is_pointed_to(type_) or is_passed_as_pointer(type_) else "double" if type_.is_real else "long long"
    )
    return f"*({c_type} *)&{slot}"


def _from_slot(type_: Type, slot: str) -> str:
    if is_pointed_to(type_):
        return f"*({value_type(type_)} *){_member(type_, slot)}"
    return f"({value_type(type_)}){_member(type_, slot)}"


def _to_slot(type_: Type, slot: str, value: str) -> str:
    """A value that `is_pointed_to` must be a variable, to which the slot then points."""
    value = f"&({value})" if is_pointed_to(type_) else converted(type_, value)
    return f"{_member(type_, slot)} = {value};"


def converted(type_: Type, value: str) -> str:
    """What the host gives may be a macro, which has any type."""
    if is_pointed_to(type_):
        return value
    return f"({value}) != 0" if type_ == BOOLEAN else f"({value_type(type_)})({value})"


def _copy_elements(type_: Type, target: str, value: str) -> str:
    return f"for (long $n = 0; $n < {type_.length}; $n++) {target}[$n] = ({value})[$n];"


def _copy(host: HostDeclarations, type_: Type, target: str, value: str) -> str:
    if type_.element:
        return _copy_elements(type_, target, value)
    if type_ == STRING:
        return f"$copy_slot_text({target}, {value}, STRLEN);"
    return f"{host.assignment(type_)}(&{target}, {value});" if type_.kind is Kind.ABSTRACT else f"{target} = {value};"


# The host


class Signature(NamedTuple):
    """What constants, functions and procedures have in common."""

    result: Type | None
    references: tuple[Type, ...] = ()
    parameters: tuple[Type, ...] = ()

    @property
    def arguments(self) -> tuple[Type, ...]:
        return self.references + self.parameters

    def c_types(self) -> list[str]:
        """Those of the result and of each argument."""
        result = value_type(self.result) if self.result else "void"
        return [result, *map(reference_type, self.references), *map(value_type, self.parameters)]


def signature_of(item: HostObject) -> Signature:
    match item:
        case Constant():
            return Signature(item.type)
        case Function():
            return Signature(item.result, (), item.parameters)
        case Procedure():
            return Signature(None, item.references, item.parameters)
    assert_never(item)


def as_declared(item: HostObject, arguments: Sequence[T]) -> list[T]:
    """Here references come first, whereas the host takes its parameters in the order of their declaration."""
    return item.as_declared(arguments) if isinstance(item, Procedure) else list(arguments)


def prototype(item: HostObject, c_types: Sequence[str]) -> str:
    result, arguments = c_types[0], as_declared(item, c_types[1:])
    return f"{result} {item.name}" + ("" if isinstance(item, Constant) else f"({', '.join(arguments) or 'void'})")


class TypeHelpers:
    """What the user's C defines for an abstract type."""

    def __init__(self, type_: Type, place: Place) -> None:
        self.size = Constant(f"sizeof({type_})", of_width(32, signed=False), place)
        self.assign = Procedure(f"_{type_}", (type_,), (type_,), place)
        self.equal = Function(f"_eq_{type_}", (type_, type_), BOOLEAN, place)
        self.differ = Function(f"_ne_{type_}", (type_, type_), BOOLEAN, place)
        self.to_text = Function(f"_{type_}_to_text", (type_,), STRING, place)
        self.check = Function(f"_check_{type_}", (STRING,), BOOLEAN, place)
        self.from_text = Procedure(f"_text_to_{type_}", (type_,), (STRING,), place)


class HostOperation(NamedTuple):
    subject: HostObject
    aliases: tuple[int, ...] = ()  # if a call passes one variable twice: for each reference, the first that is the same


def call_operation(call: k.Call) -> HostOperation:
    aliases = tuple(map(call.references.index, call.references))
    return HostOperation(call.procedure, aliases if len(set(aliases)) < len(aliases) else ())


class HostTable:
    """Numbers what `esterel_host` can do. That is what it takes to read a program's inputs and print its outputs,
    and with `whole` also all that the program itself calls, for engines that are not C."""

    def __init__(self, program: k.Program, whole: bool) -> None:
        self.program = program
        self.helpers = helpers = {type_: TypeHelpers(type_, program.place) for type_ in program.types}
        taken = [signal.type for signal in program.inputs + program.sensors]
        shown = [signal.type for signal in program.outputs]
        for launch in program.launches:
            taken += launch.task.references
            shown += launch.task.references + launch.task.parameters
        wanted: list[HostObject] = [signal.combine for signal in program.inputs if isinstance(signal.combine, Function)]
        for type_, helper in helpers.items():
            wanted.append(helper.size)
            wanted += (helper.check, helper.from_text) if type_ in taken else ()
            wanted += (helper.to_text,) if type_ in shown else ()
        calls = []
        if whole:
            uses = Uses(program)
            calls = [call_operation(call) for call in k.statements(program.body) if isinstance(call, k.Call)]
            wanted += uses.host_objects
            wanted += [helpers[t].equal if op is Op.EQ else helpers[t].differ for t, op in uses.comparisons]
            wanted += [helpers[t].assign for item in uses.host_objects for t in _abstract_references(item)]
        operations = dict.fromkeys([*map(HostOperation, wanted), *calls])
        self.numbers = {operation: number for number, operation in enumerate(operations)}
        named = [item for item in wanted if item.name.isidentifier()]
        self.objects = list(dict.fromkeys([*named, *(helper.assign for helper in helpers.values())]))

    def dispatcher(self, base: str) -> str:
        """`esterel_host`."""
        opening = ["static void $host(int $operation, $slot *$slots) {", "  (void)$operation; (void)$slots;"]
        if not self.numbers:  # naming a large interface would take a good part of a cached run
            return _finish([*opening, "}"])
        host = HostDeclarations(self.program, Identifiers(self.program), base)
        for item in self.objects:
            _declare(host, item)
        cases = _switch("$operation", [_perform(host, *operation) for operation in self.numbers])
        return _finish([*host.declarations(), *opening, *cases, "}"])

    def c_header(self, inclusion: str, declared: Collection[str], c_types: Mapping[str, Sequence[str]]) -> str:
        """The user's header, and around each of the host's objects a function that records its calls.

        `declared` are the names that the user's header declares. `c_types` has the types of the objects that differ
        in a harmless way from what we would declare, such as `bool` for a boolean.
        """
        host = HostDeclarations(self.program, Identifiers(self.program), OWN_HEADER)
        prototypes, wrappers = [], []
        for number, item in enumerate(self.objects, 1):
            wrappers.append(_recording_wrapper(item, number, c_types.get(item.name)))
            if item.name in declared:
                continue
            if item.name in c_types:
                prototypes.append(f"extern {prototype(item, c_types[item.name])};")
            else:
                _declare(host, item)
        return inclusion + _finish([*host.declarations(), *prototypes, *wrappers, *map(_redirection, self.objects)])

    def python_header(self) -> str:
        """Defines each object as a call of `esterel_python` with its index. There must be no abstract type."""
        wrappers = [_python_wrapper(item, number) for number, item in enumerate(self.objects)]
        macros = [f"#define {item.name}" for item in self.objects]
        return _finish([*wrappers, *macros, *map(_redirection, self.objects)])


def _abstract_references(item: HostObject) -> list[Type]:
    held = [type_.element or type_ for type_ in signature_of(item).references]
    return [type_ for type_ in held if type_.kind is Kind.ABSTRACT]


def _declare(host: HostDeclarations, item: HostObject) -> None:
    if isinstance(item, Constant):
        host.constant(item)
    elif item.name.startswith("_check_"):  # an `int`, whatever the user's header makes of `boolean`
        host.declare("int", item.name, ["char *"])
    elif isinstance(item, Function):
        host.function(item)
    else:
        host.procedure(item)


def _perform(host: HostDeclarations, item: HostObject, aliases: Sequence[int]) -> str:
    """Calls an object with the arguments in the slots, and leaves its result and its references there."""
    result, references, parameters = signature_of(item)
    before, passed, after = [], [], []
    for index, type_ in enumerate(references):
        first = aliases[index] if aliases else index
        slot, variable = f"$slots[{index + 1}]", f"$reference{first}"
        if is_pointed_to(type_) or type_.element:
            variable = _from_slot(type_, f"$slots[{first + 1}]")
        elif index == first:
            element, dimensions = stored_type(type_)
            storage = "static " if type_ == STRING else ""  # a string outlives the call
            before.append(f"{storage}{element} {variable}{dimensions};")
            before.append(_copy(host, type_, variable, _from_slot(type_, slot)))
        passed.append("&" * (not is_passed_as_pointer(type_)) + variable)
        after.append(_to_slot(type_, slot, variable))
    passed += [_from_slot(type_, f"$slots[{index}]") for index, type_ in enumerate(parameters, len(references) + 1)]
    call = call_of(item, passed)
    if result is None:
        return " ".join([*before, f"{call};", *after])
    if is_pointed_to(result):
        return _copy(host, result, _from_slot(result, "$slots[0]"), call)
    return _to_slot(result, "$slots[0]", call)


def call_of(item: HostObject, arguments: Sequence[str]) -> str:
    return item.name if isinstance(item, Constant) else f"{item.name}({', '.join(as_declared(item, arguments))})"


def _wrapper(item: HostObject, body: Iterable[str]) -> str:
    result, *arguments = signature_of(item).c_types()
    parameters = ", ".join(as_declared(item, [f"{c_type} $argument{n}" for n, c_type in enumerate(arguments, 1)]))
    return f"static inline {result} $wrap_{item.name}({parameters or 'void'}) {{ {' '.join(body)} }}"


def _redirection(item: HostObject) -> str:
    """Makes the program call the wrapper. It declares no name that is a macro.

    A constant is left alone unless it is a macro already, since its name may also be that of one of our members.
    """
    name = item.name
    if isinstance(item, Constant):
        return f"#ifdef {name}\n#undef {name}\n#define {name} $wrap_{name}()\n#else\n#define {name} {name}\n#endif"
    return f"#undef {name}\n#define {name}(...) $wrap_{name}(__VA_ARGS__)"


def _recording_wrapper(item: HostObject, number: int, c_types: Sequence[str] | None) -> str:
    """For `procedure P(boolean)()`, the third object, which the user has written as `void P(bool *)`:

    static inline void esterel_wrap_P(boolean *a) { flag copy = *a; mark(3); P(&copy); mark(-3); *a = copy; }
    """
    signature = signature_of(item)
    own_types = signature.c_types()
    before, passed, after = [], [], []
    for index, (own, theirs) in enumerate(zip(own_types[1:], (c_types or own_types)[1:], strict=True), 1):
        needs_copy = index <= len(signature.references) and theirs != own
        before += [f"{theirs.removesuffix('*')} $copy{index} = *$argument{index};"] * needs_copy
        passed.append(f"&$copy{index}" if needs_copy else f"$argument{index}")
        after += [f"*$argument{index} = $copy{index};"] * needs_copy
    call = call_of(item, passed)
    if signature.result:
        call = f"{own_types[0]} $result = {converted(signature.result, call)}"
        after.append("return $result;")
    return _wrapper(item, [*before, f"$mark({number});", f"{call};", f"$mark(-{number});", *after])


def _python_wrapper(item: HostObject, number: int) -> str:
    signature = signature_of(item)
    before, after = [f"$slot $slots[{len(signature.arguments) + 1}] = {{{{0}}}};"], []
    for index, type_ in enumerate(signature.arguments, 1):
        pointed = index <= len(signature.references) and not is_passed_as_pointer(type_)
        before.append(_to_slot(type_, f"$slots[{index}]", f"{'*' * pointed}$argument{index}"))
        after += [f"*$argument{index} = {_from_slot(type_, f'$slots[{index}]')};"] * pointed
        if type_.element and index <= len(signature.references):
            after.append(_copy_elements(type_, f"$argument{index}", _from_slot(type_, f"$slots[{index}]")))
    if result := signature.result:
        before += [_to_slot(STRING, "$slots[0]", '""')] * (result == STRING)
        if result.is_aggregate:  # Python may raise an exception instead of answering
            before += [f"static {value_type(result)} $none;", _to_slot(result, "$slots[0]", "$none")]
        after.append(f"return {_from_slot(result, '$slots[0]')};")
    return _wrapper(item, [*before, f"$python({number}, $slots);", *after])


def probe_macros(procedures: Iterable[Procedure]) -> str:
    """Each hands its last argument to the player, in a slot."""
    lines = [f"#define {PROBE_IN_A_TEST}($event, $number, $value) $note_whole((int)($event), (int)($number), $value)"]
    for procedure in procedures:
        type_ = procedure.parameters[-1]
        body = f"$slot $noted; {value_type(type_)} $copy = ($value); {_to_slot(type_, '$noted', '$copy')}"
        lines.append(f"#define {procedure.name}($event, $number, $value) \\")
        lines.append(f"  do {{ {body} $note((int)($event), (int)($number), &$noted); }} while (0)")
    return _finish(lines)


# The program


class SlotLayout:
    """How the signals of a program are numbered, for the functions of runtime/binding.h. Sensors follow the inputs."""

    def __init__(self, program: k.Program) -> None:
        self.input_bits = {signal: bit for bit, signal in enumerate(program.inputs + program.sensors)}
        self.output_bits = {signal: bit for bit, signal in enumerate(program.outputs)}
        self.input_words = max(1, math.ceil(len(self.input_bits) / WORD))
        self.output_words = max(1, math.ceil(len(self.output_bits) / WORD))
        task_values = [len(launch.task.references + launch.task.parameters) for launch in program.launches]
        self.slots = max(1, len(self.input_bits), len(self.output_bits), *task_values)  # enough for any call
        types = {signal.type for signal in program.interface if signal.type}
        self.has_batch = not program.launches and all(type_.kind not in (Kind.STRING, Kind.ABSTRACT) for type_ in types)
        self.can_play = self.has_batch and not any(map(is_pointed_to, types))  # see ESTEREL_PLAY
        self._exclusions = program.exclusions

    def exclusion_masks(self) -> Iterator[dict[int, int]]:
        """For each exclusion, its members in each word that has any."""
        for exclusion in self._exclusions:
            masks: dict[int, int] = {}
            for signal in exclusion.signals:
                word, bit = divmod(self.input_bits[signal], WORD)
                masks[word] = masks.get(word, 0) | 1 << bit
            yield masks


class Binding(SlotLayout):
    """`compiled` is re-entrant C with latched sensors, which includes the user's header as `base`.h."""

    def __init__(self, compiled: CProgram, base: str) -> None:
        from esterel.backends.c.interfaces import ReentrantUnit

        assert isinstance(compiled.unit, ReentrantUnit)
        self.compiled = compiled
        self._unit = compiled.unit
        self._program = program = compiled.unit.program
        super().__init__(program)
        self._host = HostDeclarations(program, Identifiers(program), base)

    def library(self) -> str:
        """The source that Python loads, but for `esterel_host`."""
        sizes = {"ROW_WORDS": self.input_words, "OUTPUT_WORDS": self.output_words, "BATCHES": int(self.has_batch)}
        opening = [f"#define ESTEREL_{name} {size}" for name, size in sizes.items() if size]
        size = f"static inline size_t esterel_state_size(void) {{ return sizeof({self._unit.names.public('state')}); }}"
        batch = self._batch() if self.has_batch else ""
        return "\n".join([*opening, library_preamble(), self.compiled.source, self.functions(), size, batch])

    def functions(self) -> str:
        public = self._unit.names.public
        members = f"{public('state')} $memory; {public('inputs')} $in; {public('outputs')} $out;"
        lines = [
            f"typedef struct {{ {members} }} $machine;",
            "static inline size_t $machine_size(void) { return sizeof($machine); }",
            f"static inline void $restart(void *$any) {{ {public('reset')}(&(($machine *)$any)->$memory); }}",
            "static inline int $advance($machine *$this, uint32_t *$emitted) {",
            f"  int $alive = {public('react')}(&$this->$memory, &$this->$in, &$this->$out);",
            f"  int $error = {public('getError')}(&$this->$memory);",
            *(f"  $emitted[{word}] = $this->$out.present[{word}];" for word in range(self.output_words)),
            "  return $error ? -$error : $alive != 0;",
            "}",
            *self._step(),
            *self._tasks(),
        ]
        return _finish([*self._host.declarations(), *lines])

    def _valued(self, signals: Iterable[Signal], struct: str) -> list[tuple[Signal, Type, str]]:
        return [(s, s.type, f"$this->{struct}.{self._unit.fields[s]}") for s in signals if s.type]

    def _is_present(self, signal: Signal) -> str:
        word, bit = divmod(self.input_bits[signal], WORD)
        return f"($present[{word}] >> {bit} & 1)"

    def _step(self) -> list[str]:
        lines = [
            "static int $step(void *$any, const uint32_t *$present, const $slot *$inputs,",
            "                 uint32_t *$emitted, $slot *$outputs) {",
            "  $machine *$this = ($machine *)$any;",
            "  int $status;",
            "  (void)$inputs; (void)$outputs;",
            *(f"  $this->$in.present[{word}] = $present[{word}];" for word in range(self.input_words)),
        ]
        for signal, type_, field in self._valued(self.input_bits, "$in"):
            value = _from_slot(type_, f"$inputs[{self.input_bits[signal]}]")
            lines.append(f"  if {self._is_present(signal)} {{ {_copy(self._host, type_, field, value)} }}")
        lines.append("  $status = $advance($this, $emitted);")
        for signal, type_, field in self._valued(self.output_bits, "$out"):
            lines.append("  " + _to_slot(type_, f"$outputs[{self.output_bits[signal]}]", field))
        return [*lines, "  return $status;", "}"]

    def _tasks(self) -> list[str]:
        by_launch = {site.launch: site for site in self._unit.sites}
        sites = [by_launch.get(launch) for launch in self._program.launches]  # an unreachable exec may have none
        state, type_ = self._unit.frame.state, self._unit.names.public("state")
        opening = f"  {type_} *{state} = &(($machine *)$any)->$memory; (void){state}; (void)$values;"
        return [
            "static int $task(void *$any, int $index, $slot *$values) {",
            "  int $events = 0;",
            opening,
            *_switch("$index", [self._report(site) if site else "" for site in sites]),
            "  return $events;",
            "}",
            "static void $set_results(void *$any, int $index, const $slot *$values) {",
            opening,
            *_switch("$index", [self._take_results(site) if site else "" for site in sites]),
            "}",
        ]

    def _report(self, site: TaskSite) -> str:
        cells, status = self._unit.frame.cells, self._unit.task_status(site)
        values = [_to_slot(c.type, f"$values[{n}]", cells[c]) for n, c in enumerate(site.references + site.arguments)]
        flags = {"start": "STARTED", "suspended": "SUSPENDED", "kill": "KILLED"}
        events = " | ".join(f"{status}.{member} * ESTEREL_{flag}" for member, flag in flags.items())
        return " ".join([*values, f"$events = {events};"])

    def _take_results(self, site: TaskSite) -> str:
        cells = self._unit.frame.cells
        return " ".join(
            _copy(self._host, cell.type, cells[cell], _from_slot(cell.type, f"$values[{index}]"))
            for index, cell in enumerate(site.references)
        )

    def _batch(self) -> str:
        """The two functions of runtime/engine.c that depend on the program's signals."""
        inputs, outputs = self._valued(self.input_bits, "$in"), self._valued(self.output_bits, "$out")
        forced = " | $given->forced[{}]" if self._program.sensors else ""
        return _finish(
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
                *(f"  {field} = {_element('inputs', n, type_)};" for n, (_, type_, field) in enumerate(inputs)),
                f"  $status = $advance($this, $given->emitted + $i * {self.output_words});",
                *(f"  {_element('outputs', n, type_)} = {field};" for n, (_, type_, field) in enumerate(outputs)),
                "  return $status;",
                "}",
            ]
        )

    def _refusals(self) -> list[str]:
        """Expressions without a branch, one of which is not zero if the inputs break a relation or a range."""
        present = self._is_present
        refusals = [f"{present(rule.premise)} > {present(rule.conclusion)}" for rule in self._program.implications]
        for masks in self.exclusion_masks():
            members = [f"($present[{word}] & {mask:#x}u)" for word, mask in masks.items()]
            refusals += [f"{member} & ({member} - 1)" for member in members]  # what is left without the lowest bit
            refusals += [" + ".join(f"!!{member}" for member in members) + " > 1"] * (len(members) > 1)
        for column, (signal, type_, _) in enumerate(self._valued(self.input_bits, "$in")):
            if not type_.is_real and not type_.is_aggregate:
                value = _element("inputs", column, type_)
                outside = f"(({value} < {whole_literal(type_.low)}) | ({value} > {whole_literal(type_.high)}))"
                if type_.enumerators:
                    outside = "(" + " & ".join(f"({value} != {code})" for _, code in type_.enumerators) + ")"
                refusals.append(outside if signal.role is Role.SENSOR else f"{outside} & {present(signal)}")
        return refusals


def column_bits(type_: Type) -> int:
    """The width in which a batch holds a boolean or a whole number."""
    return next(bits for bits in (8, 16, 32, 64) if type_.width <= bits)


def _element(columns: str, column: int, type_: Type) -> str:
    is_whole = not type_.is_real and not type_.is_aggregate
    c_type = f"{'' if type_.signed else 'u'}int{column_bits(type_)}_t" if is_whole else value_type(type_)
    return f"(({c_type} *)$given->{columns}[{column}])[$i]"
