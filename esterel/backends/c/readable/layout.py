"""Where each variable lives, what each function is given, and which instances share their code.

While code is written, a variable, a call or a name of the file is a token. Then, for each variable:

    it outlives the instant                            a member of its instance's struct
    one function of its instance uses it               a local there
    several do, or an inner instance emits it          a member, cleared as the instance's instant begins
    a function of an inner instance uses it            a parameter there: a pointer if it is written

A function then names nothing outside its module, so instances with the same text are printed once.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import Enum

from esterel.backends.c.layout import COLUMNS
from esterel.backends.c.readable.code import CLine, Code, flattened, location, plain
from esterel.ir.kernel.data import Literal, Signal
from esterel.ir.kernel.terms import Program
from esterel.source import Instance
from esterel.support.names import Names
from esterel.support.record import record

# Tokens are control characters, which neither a name nor a string literal nor a comment can hold.
SELF, INPUTS = "\x05", "\x06"  # the two pointers that a function gets only if it needs them
_VARIABLE = re.compile(r"\x00(\d+)([rwa])")  # read, written, or its address
_CALL = re.compile(r"\x01(\d+)\x01")
_GLOBAL = re.compile(r"\x02(\d+):([^\x02]*)\x02")


class Span(Enum):
    KEPT = "kept"
    FLAG = "flag"  # false when the instant begins
    SCRATCH = "scratch"
    TEMPORARY = "temporary"  # declared where it gets its value
    INPUT = "input"  # `access` says where it is


@record
class CVariable:
    number: int
    name: str
    type: str
    home: Instance | None
    span: Span
    dimensions: str = ""
    signal: Signal | None = None  # its name begins with this one's, which an instance may know by another
    parameter: str = ""  # its name in an inner instance, if that differs
    access: str = ""
    zero: str = "false"
    is_small: bool = True  # it may be on the stack

    @property
    def read(self) -> str:
        return f"\x00{self.number}r"

    @property
    def written(self) -> str:
        return f"\x00{self.number}w"

    @property
    def address(self) -> str:
        return self.written if self.dimensions else f"\x00{self.number}a"


class CFunction:
    """One stretch of one instance's instant or, with a `signature`, a function of the interface.

    The functions of one `opener`, which is the first of them, run in order in the same instant.
    """

    def __init__(
        self, instance: Instance | None, role: str, caller: CFunction | None, opener: CFunction | None
    ) -> None:
        self.instance = instance
        self.role = role
        self.caller = caller
        self.opener = opener or self
        self.signature = ""
        self.result = "void"
        self.remark = ""
        self.lines: list[CLine] = []
        self.uses: dict[CVariable, set[str]] = defaultdict(set)  # the modes, those of its callees included
        self.parameters: list[CVariable] = []
        self.locals: list[CVariable] = []
        self.cleared: list[CVariable] = []
        self.name = ""
        self.pointers: list[str] = []


@record
class _Variant:
    """The code that some instances of a module share."""

    prefix: str
    types: list[CLine]
    instances: list[Instance | None]
    names: dict[str, str]
    functions: dict[tuple[str, ...], str]  # their names, by their text
    code: list[CLine]


def _is_within(inner: Instance | None, outer: Instance | None) -> bool:
    while inner and inner is not outer:
        inner = inner.place.instance
    return inner is outer


class Layout:
    def __init__(self, program: Program, local_names: Callable[[], Names], global_names: Names) -> None:
        self._program = program
        self._local_names = local_names
        self._global_names = global_names
        self._instances: list[Instance | None] = [None, *program.instances]
        self._numbers = {instance: number for number, instance in enumerate(self._instances)}
        self._variables: list[CVariable] = []
        self._functions: list[CFunction] = []  # callees first
        self._enumerations: dict[CVariable, list[str]] = {}
        self._members: dict[Instance | None, list[CVariable]] = defaultdict(list)
        self._owners: dict[CVariable, Instance | None] = {}
        self._member_names: dict[CVariable | Instance, str] = {}
        self._variants: dict[Instance | None, _Variant] = {}
        self._structs: set[Instance | None] = set()

    # While code is written

    def variable(self, name: str, type_: str, home: Instance | None, span: Span) -> CVariable:
        self._variables.append(CVariable(len(self._variables), name, type_, home, span))
        return self._variables[-1]

    def name(self, instance: Instance | None, suffix: str) -> str:
        """A name of the file, which begins with that of the instance's module."""
        return f"\x02{self._numbers[instance]}:{suffix}\x02"

    def enumerate(self, variable: CVariable, constants: list[str]) -> None:
        """Defines the variable's type, by the lines of its constants."""
        self._enumerations[variable] = constants

    def add(self, function: CFunction, code: Code) -> str:
        """Gives the statement that calls it."""
        function.lines = list(flattened(code, 1))
        self._functions.append(function)
        return f"\x01{len(self._functions) - 1}\x01;"

    def reach_from_outside(self, variables: list[CVariable]) -> None:
        """Gives each a `member`, even if no function uses it."""
        user = CFunction(None, "", None, None)
        user.signature = "not printed"
        self.add(user, [variable.read for variable in variables])

    # Afterwards

    def finish(self) -> list[CLine]:
        """The types and functions of the modules, inner ones first. `interface_function` can then give the others."""
        self._place_variables()
        children: dict[Instance | None, list[Instance]] = defaultdict(list)
        for inner in self._program.instances:
            children[inner.place.instance].append(inner)
        functions = defaultdict(list)
        for function in self._functions:
            functions[function.instance].append(function)
        heights: dict[Instance | None, int] = {}
        for instance in reversed(self._instances):
            heights[instance] = max([heights[child] + 1 for child in children[instance]], default=0)
        variants: dict[object, _Variant] = {}
        values, prefixes = self._generic_values(), Names([self._program.name], separator="_v")
        for instance in sorted(self._instances, key=heights.__getitem__):
            types = self._types(instance, children[instance])
            stem = (instance.module if instance else self._program.name) + values.get(instance, "")
            key = stem, heights[instance], *[self._anonymous(line.text, instance) for line in types]
            if key not in variants:
                variants[key] = _Variant(prefixes.fresh(stem) if instance else stem, [], [], {}, {}, [])
            variant = self._variants[instance] = variants[key]
            variant.instances.append(instance)
            variant.types = variant.types or [line._replace(text=self._named(line.text)) for line in types]
            for function in functions[instance]:
                if not function.signature:
                    self._share(function, variant)
        shown = [variant for variant in variants.values() if variant.types or variant.code]
        return [line for variant in shown for line in (*_heading(variant), *variant.types, *variant.code)]

    def interface_function(self, function: CFunction, state: str) -> list[CLine]:
        """`state` is the struct of the main module."""
        lines = [CLine(0, function.signature + " {"), *self._body(function, {}), CLine(0, "}"), CLine(0, "")]
        return [
            line._replace(text=line.text.replace(f"{SELF}->", f"{state}.").replace(INPUTS, "inputs")) for line in lines
        ]

    def member(self, variable: CVariable, state: str) -> str:
        return ".".join([state, *self._path(None, self._owners[variable]), self._member_names[variable]])

    def state_type(self) -> str | None:
        return self._named(self.name(None, "state")) if None in self._structs else None

    def _place_variables(self) -> None:
        users: dict[CVariable, dict[CFunction, set[str]]] = defaultdict(lambda: defaultdict(set))
        for function in self._functions:
            for number, mode in _VARIABLE.findall(" ".join([line.text for line in function.lines])):
                users[self._variables[int(number)]][function].add(mode)
        for variable in self._variables:
            if variable.span is Span.TEMPORARY or variable not in users:
                continue
            owner = self._owners[variable] = _owner(variable, list(users[variable]))
            holders: dict[CFunction, None] = {}
            for function, modes in users[variable].items():
                *inner, holder = _callers(function, owner)
                for each in inner:
                    each.parameters += [variable] * (variable not in each.uses)
                    each.uses[variable] |= modes
                holder.uses[variable] |= {"r"} if inner else modes
                holders[holder] = None
            openers = dict.fromkeys(holder.opener for holder in holders)
            if variable.span is Span.INPUT:
                continue
            is_emitted_inside = variable.signal and any(
                _is_pointer(user, variable) for user in users[variable].keys() - holders
            )
            if variable.span is Span.KEPT or not variable.is_small or is_emitted_inside or len(openers) < len(holders):
                self._members[owner].append(variable)
                for opener in openers if variable.span is Span.FLAG else ():
                    opener.cleared.append(variable)
            else:
                for holder in holders:
                    holder.locals.append(variable)

    def _types(self, instance: Instance | None, children: list[Instance]) -> list[CLine]:
        names, lines, members = self._local_names(), [], []
        for variable in sorted(self._members[instance], key=lambda variable: variable.span is not Span.KEPT):
            name = self._member_names[variable] = names.fresh(variable.name)
            remark = "" if variable.span is Span.KEPT else " /* within an instant */"
            members.append(CLine(1, f"{declared(variable.type, name)}{variable.dimensions};{remark}"))
            if constants := self._enumerations.get(variable):
                lines += [CLine(0, "typedef enum {"), *(CLine(1, constant) for constant in constants)]
                lines += [CLine(0, f"}} {variable.type};"), CLine(0, "")]
        for child in filter(self._structs.__contains__, children):
            self._member_names[child] = names.fresh(child.name)
            members.append(CLine(1, f"{self.name(child, 'state')} {self._member_names[child]};"))
        if members:
            self._structs.add(instance)
            lines += [
                CLine(0, "typedef struct {"),
                *members,
                CLine(0, f"}} {self.name(instance, 'state')};"),
                CLine(0, ""),
            ]
        return lines

    def _generic_values(self) -> dict[Instance | None, str]:
        """The numbers that tell an instance from others of its module, as a suffix: `_N20`."""
        given: dict[Instance, dict[str, object]] = {}
        seen: dict[tuple[str, str], set[object]] = defaultdict(set)
        for instance, expansion in self._program.instances.items():
            generics = expansion.module.generics.items()
            given[instance] = {name: e.value for name, e in generics if isinstance(e, Literal) and e.type.is_whole}
            for name, value in given[instance].items():
                seen[instance.module, name].add(value)
        return {
            instance: "".join(
                f"_{name}{value}" for name, value in values.items() if len(seen[instance.module, name]) > 1
            )
            for instance, values in given.items()
        }

    def _anonymous(self, text: str, instance: Instance | None) -> str:
        """The text without what differs between two instances that could share it."""
        return self._named(text.replace(f"\x02{self._numbers[instance]}:", "\x02own:"))

    def _named(self, text: str) -> str:
        def name(token: re.Match[str]) -> str:
            variant, suffix = self._variants[self._instances[int(token[1])]], token[2]
            if suffix not in variant.names:
                variant.names[suffix] = self._global_names.fresh(f"{variant.prefix}_{suffix}")
            return variant.names[suffix]

        return _GLOBAL.sub(name, text) if "\x02" in text else text

    def _share(self, function: CFunction, variant: _Variant) -> None:
        names = self._parameter_names(function)
        body = self._body(function, names)
        function.pointers = [token for token in (SELF, INPUTS) if any(token in line.text for line in body)]
        pointers = {SELF: f"{self.name(function.instance, 'state')} *self", INPUTS: "const esterel_inputs *inputs"}
        parameters = [pointers[token] for token in function.pointers]
        for variable in function.parameters:
            pointer = "*" * _is_pointer(function, variable)
            parameters.append(declared(variable.type, pointer + names[variable]) + variable.dimensions)
        listed = self._named(", ".join(parameters)) or "void"
        body = [line._replace(text=line.text.replace(SELF, "self").replace(INPUTS, "inputs")) for line in body]
        key = function.role, listed, *[line.text for line in body]
        if key not in variant.functions:
            name = variant.functions[key] = self._global_names.fresh(f"{variant.prefix}_{function.role}")
            opening = CLine(0, _signature(f"static inline {function.result} {name}", listed))
            variant.code += [CLine(0, f"/* {function.remark} */"), opening, *body, CLine(0, "}"), CLine(0, "")]
        function.name = variant.functions[key]

    def _parameter_names(self, function: CFunction) -> dict[CVariable, str]:
        """Also sorts the parameters, as the module declares its signals."""
        formals = self._program.instances[function.instance].interface if function.instance else []
        known = {formal.signal: (number, formal.name) for number, formal in reversed(list(enumerate(formals)))}
        wanted = {}
        for variable in function.parameters:
            if variable.signal and variable.signal in known:
                number, formal = known[variable.signal]
                wanted[variable] = number, formal + variable.name.removeprefix(variable.signal.name)
            else:
                wanted[variable] = len(formals), variable.parameter or variable.name
        function.parameters.sort(key=wanted.__getitem__)
        names = self._local_names()
        return {variable: names.fresh(wanted[variable][1]) for variable in function.parameters}

    def _body(self, function: CFunction, parameters: dict[CVariable, str]) -> list[CLine]:
        names, own = self._local_names(), dict(parameters)
        for name in parameters.values():
            names.claim(name)
        own |= {variable: names.fresh(variable.name) for variable in function.locals}

        def access(variable: CVariable, mode: str) -> str:
            if variable in parameters and _is_pointer(function, variable):
                return "*" * (mode != "a") + own[variable]
            if variable.span is Span.TEMPORARY and variable not in own:
                own[variable] = names.fresh(variable.name)
            text = own.get(variable) or variable.access
            if not text:
                path = self._path(function.instance, self._owners[variable])
                text = f"{SELF}->" + ".".join([*path, self._member_names[variable]])
            return "&" * (mode == "a") + text

        def call(token: re.Match[str]) -> str:
            callee = self._functions[int(token[1])]
            path = self._path(function.instance, callee.instance) if SELF in callee.pointers else []
            given = [f"&{SELF}->{'.'.join(path)}" if path and each == SELF else each for each in callee.pointers]
            given += [access(variable, "a" if _is_pointer(callee, variable) else "r") for variable in callee.parameters]
            return f"{callee.name}({', '.join(given)})"

        def resolved(text: str) -> str:
            text = _VARIABLE.sub(lambda token: access(self._variables[int(token[1])], token[2]), text)
            return self._named(_CALL.sub(call, text))

        opening = [f"{declared(each.type, own[each])} = {each.zero};" for each in function.locals]
        opening += [f"(void){own[each]};" for each in function.locals if function.uses[each] == {"w"}]
        opening += [f"{access(each, 'w')} = false;" for each in function.cleared]
        lines = [CLine(1, text) for text in opening + [""] * bool(opening)] + function.lines
        return [line._replace(text=resolved(line.text)) for line in lines]

    def _path(self, outer: Instance | None, inner: Instance | None) -> list[str]:
        path = []
        while inner and inner is not outer:
            path.append(self._member_names[inner])
            inner = inner.place.instance
        return path[::-1]


def _owner(variable: CVariable, users: list[CFunction]) -> Instance | None:
    """The instance that holds it. Only what is kept can be reached from outside, through the structs."""
    owner, is_kept = variable.home, variable.span is Span.KEPT
    for user in users:
        while owner and not _is_within(user.instance, owner) and not (is_kept and _is_within(owner, user.instance)):
            owner = owner.place.instance
    while owner and not is_kept and any(_callers(user, owner)[-1].instance is not owner for user in users):
        owner = owner.place.instance
    return owner


def _callers(function: CFunction, owner: Instance | None) -> list[CFunction]:
    """From this function outwards, up to the first that is not strictly inside the owner."""
    chain = [function]
    while function.caller and function.instance is not owner and _is_within(function.instance, owner):
        chain.append(function := function.caller)
    return chain


def _is_pointer(function: CFunction, variable: CVariable) -> bool:
    return not variable.dimensions and function.uses[variable] != {"r"}


def declared(type_: str, name: str) -> str:
    return type_ + " " * (not type_.endswith("*")) + name


def _signature(head: str, parameters: str) -> str:
    line = f"{head}({parameters}) {{"
    return line if len(line) <= COLUMNS else f"{head}(\n    " + parameters.replace(", ", ",\n    ") + ") {"


def _heading(variant: _Variant) -> Iterator[CLine]:
    first = variant.instances[0]
    yield CLine(0, f"/* ==== Module {plain(first.module) if first else variant.prefix} ==== */")
    runs = Counter(location(instance.place) for instance in variant.instances if instance)
    yield from (CLine(0, f"/* Run at {run}{f', {count} times' * (count > 1)}. */") for run, count in runs.items())
    yield CLine(0, "")
