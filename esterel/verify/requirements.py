"""Requirements that are given as text, outside the program. They become the claims of a generated observer:

--response 'Door and ?Speed > 0' Stop '3 Second' --unless Manual

module Requirements:
extends data Main; input Door, Speed : integer, Stop, Second, Manual;
assert R0 = whenever (Door and ?Speed > 0) then (Stop) within 3 times (Second) unless (Manual);
end module
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from esterel.diagnostics import ProgramError, UsageError
from esterel.formal.product import Duty
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Literal, Role
from esterel.ir.operators import Fault
from esterel.source import Source
from esterel.support.names import Names
from esterel.verify.coverage import NamedSignal, Probes
from esterel.verify.project import Part, Project
from esterel.verify.results import counted

PREDEFINED_TYPES = ("", "boolean", "integer", "float", "double", "string")
MAX_COUNT = (1 << 62) - 1

_SIGNAL = r"[A-Za-z_]\w*(?:\[\d+\])*(?:\.[A-Za-z_]\w*(?:\[\d+\])*)*"
_TOKEN = re.compile(rf'"[^"]*"|\d[\w.]*|(\?\s*)?({_SIGNAL})')


def is_a_name(text: str) -> bool:
    return bool(re.fullmatch(_SIGNAL, text))


class Response(NamedTuple):
    """Whenever `trigger` holds, so does `reply` or `unless`, in that instant or a later one.

    That must be `within` a number of instants, or of some signal as in "120 Second". If it is None, any time will do.
    """

    trigger: str
    reply: str
    within: int | str | None = None
    unless: str | None = None


class Requirement(NamedTuple):
    kind: str
    title: str


class Requirements:
    """Collects the claims, and adds to the program the probes that they need."""

    def __init__(self, project: Project, program: k.Program, probes: Probes) -> None:
        self.claims: dict[str, Requirement] = {}  # by the names that they have in the observer
        self.triggers: dict[str, str] = {}  # the observer's output for each
        self.alarms: dict[str, str] = {}  # and for each claim that is an assertion
        self._project = project
        self._program = program
        self._probes = probes
        self._lines: list[str] = []
        self._inputs: dict[NamedSignal, str] = {}  # their names in the observer
        self._valued: set[NamedSignal] = set()
        self._names = Names({word for source in project.sources for word in re.findall(r"\w+", source.text)})

    def invariant(self, kind: str, text: str) -> None:
        self._claim(kind, f"{kind} {text}", f"{'not ' * (kind == 'never')}{self._condition(text)}")

    def response(self, response: Response) -> None:
        trigger, reply, within, unless = response
        title, form = f"{reply} eventually after {trigger}", f"eventually {self._condition(reply)}"
        if within is not None:
            if (
                not (match := re.fullmatch(r"(\d{1,19})(?:\s+(?:times\s+)?(\S.*))?", str(within).strip()))
                or int(match[1]) > MAX_COUNT
            ):
                raise UsageError(f"a response takes a number of instants, or a number and a signal, not {within!r}")
            span = f"{match[1]} {match[2]}" if match[2] else counted(int(match[1]), "instant")
            clock = self._condition(match[2]) if match[2] else "tick"
            title, form = (
                f"{reply} within {span} of {trigger}",
                f"then {self._condition(reply)} within {match[1]} times {clock}",
            )
        if unless:
            title, form = f"{title}, unless {unless}", f"{form} unless {self._condition(unless)}"
        self._claim("liveness" if within is None else "response", title, f"whenever {self._condition(trigger)} {form}")
        self.triggers.setdefault(trigger, self._names.fresh("Trigger"))

    def assume(self, text: str, again_and_again: bool = False) -> None:
        self._lines.append(
            f"assume {self._names.fresh('A')} = {'always eventually ' * again_and_again}{self._condition(text)};"
        )

    def _claim(self, kind: str, title: str, text: str) -> None:
        self.claims[name := self._names.fresh("R")] = Requirement(kind, title)
        self._lines.append(f"assert {name} = {text};")

    def _condition(self, text: str) -> str:
        """With the observer's names for the signals. A mistyped name that stands alone is refused here."""
        if is_a_name(text) and text not in ("tick", "true", "false"):
            self._probes.find(text)

        def renamed(match: re.Match[str]) -> str:
            parts = (match[2] or "").split(".")
            for length in range(len(parts), 0, -1):  # what is left over selects a field
                if match[2] and (name := self._input(".".join(parts[:length]), bool(match[1]))):
                    return (match[1] or "") + ".".join([name, *parts[length:]])
            return match[0]

        return f"({_TOKEN.sub(renamed, ' '.join(text.splitlines()))})"

    def _input(self, text: str, with_value: bool) -> str | None:
        sensors = [NamedSignal(text, (), sensor) for sensor in self._program.sensors if sensor.name == text]
        if not (found := sensors or self._probes.matching(text)):
            return None
        if found[1:]:
            raise UsageError(f"{text} can mean several signals, such as {found[0]} and {found[1]}: name one")
        if found[0] not in self._inputs:
            self._inputs[found[0]] = text if text.isidentifier() else self._names.fresh(re.sub(r"\W", "_", text))
        if with_value and found[0].signal.type:
            self._valued.add(found[0])
        return self._inputs[found[0]]

    def _declaration(self, named: NamedSignal) -> str:
        role = "sensor" if named.signal.role is Role.SENSOR else "input"
        has_type = named in self._valued or role == "sensor"
        return f"{role} {self._inputs[named]}{f' : {named.signal.type}' if has_type else ''};"

    def _actual(self, named: NamedSignal) -> str:
        """The signal of the program's interface that shows it."""
        if named.signal.role is Role.LOCAL:
            return self._probes.value(named) if named in self._valued else self._probes.emission(named)
        if named.signal.role is Role.INPUT and self._probes.is_emitted(named):
            named.signal.role = Role.INPUTOUTPUT
        return named.name

    def _modules_with_data(self) -> list[str]:
        """The main one, and those that declare a function, or the type of a value, that the claims use."""
        words = set(re.findall(r"\w+", " ".join(self._lines)))
        places = {
            function.name: function.place for function in reversed(self._program.functions) if function.name in words
        }
        for named in self._inputs:
            if named in self._valued and named.signal.type and named.signal.type.name not in PREDEFINED_TYPES:
                places[str(named)] = named.signal.place
        return list(
            dict.fromkeys([self._program.name, *[place.instance.module for place in places.values() if place.instance]])
        )

    def _link(self, modules: list[str]) -> k.Program:
        name = self._names.fresh("Requirements")
        triggers = [f"{output} if {self._condition(text)}" for text, output in self.triggers.items()]
        lines = [
            f"module {name}:",
            *[f"extends data {module};" for module in modules],
            *map(self._declaration, self._inputs),
            *[f"output {output};" for output in self.triggers.values()],
            *self._lines,
            f"sustain {{ {', '.join(triggers)} }}" if triggers else "halt",
            "end module",
        ]
        try:
            return self._project.link_module(name, Source("<requirements>", "\n".join(lines)))
        except ProgramError as error:
            raise UsageError(f"a requirement is not valid:\n{error}") from None

    def observer(self) -> list[Part]:
        """None, or one. Its assertions become outputs, so that one that fails does not end the run for the others."""
        if not self._lines:
            return []
        modules = self._modules_with_data()
        try:
            observer = self._link(modules)
        except UsageError:  # perhaps only because the main module and another both declare a type
            if not modules[1:]:
                raise
            observer = self._link(modules[1:])
        signals = {signal.name: signal for signal in observer.interface}
        for named, own in self._inputs.items():
            initial = named.signal.initial if named in self._valued else None
            signals[own].name, signals[own].initial = (
                self._actual(named),
                initial if isinstance(initial, Literal) else None,
            )
        probes = Probes(observer)
        for claim in self.claims:
            asserts = [s for s in k.statements(observer.body) if isinstance(s, k.Assert) and s.name == claim]
            if asserts := [s for s in asserts if not s.mark and s.fault is Fault.ASSERTION]:
                self.alarms[claim] = probes.instead_of(asserts)
        return [self._project.part(probes.program(), Duty.REQUIREMENTS)]


def split_assumptions(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names of modules, and the conditions."""
    return [text for text in texts if text.isidentifier()], [text for text in texts if not text.isidentifier()]


def responses_of(bounded: Iterable[Sequence[object]], unbounded: Iterable[Sequence[object]]) -> list[Response]:
    """From the tuples of the Python interface. Each may end in a condition that cancels it."""
    responses = []
    usages = 'response takes a list of triples, such as [("A", "B", 3)]', "eventually takes a list of pairs"
    for tuples, length, usage in zip((bounded, unbounded), (3, 2), usages, strict=True):
        for given in tuples:
            if isinstance(given, str) or len(given) - length not in (0, 1):
                raise UsageError(usage)
            unless = str(given[length]) if len(given) > length else None
            responses.append(Response(str(given[0]), str(given[1]), str(given[2]) if length == 3 else None, unless))
    return responses
