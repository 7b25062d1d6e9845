"""The points of a program that tests should cover: its pauses, emissions and branches."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import atoms
from esterel.source import Place

KINDS = {"pause": "pauses", "emission": "emissions", "branch": "branches"}


class Point(NamedTuple):
    """It is covered when one of its `statements` starts, in an instant that has no error."""

    kind: str
    description: str
    place: Place
    statements: tuple[k.Statement, ...] = ()

    def __str__(self) -> str:
        instance = self.place.instance
        where = f" (in {'.'.join(labels(self.place))}, run at {instance.place})" if instance else ""
        return f"{self.place}: {self.description}{where}"


def labels(place: Place) -> tuple[str, ...]:
    """Of the instances around a place, from the outside in."""
    return tuple([instance.label for instance in place.instances()][::-1])


def coverage_points(program: k.Program) -> list[Point]:
    """In the order of the text. Each instance of a module has its own."""
    found: dict[Point, list[k.Statement]] = {}
    stack = [program.body]
    while stack:
        s = stack.pop()
        if not _is_relay(s):
            for kind, description, statement in _points_of(s):
                found.setdefault(Point(kind, description, s.place), []).append(statement)
            stack += reversed(k.children(s))
    return [point._replace(statements=tuple(statements)) for point, statements in found.items()]


def _is_relay(s: k.Statement) -> bool:
    """The linker adds these tests for registered signals and for sums."""
    if not isinstance(s, k.If):
        return False
    if isinstance(s.then, k.Emit):
        return s.then.place == s.then.signal.place
    return isinstance(s.then, k.Pause) and s.then.place == s.place and _tests_hidden_signals(s)


def _tests_hidden_signals(s: k.If) -> bool:
    return any(getattr(atom, "signal", None) and atom.signal.hidden for atom in atoms(s.condition))  # type: ignore[union-attr]


def _points_of(s: k.Statement) -> Iterator[tuple[str, str, k.Statement]]:
    match s:
        case k.Emit() if not s.signal.hidden:
            yield "emission", f"the emission of {s.signal.name}", s
        case k.Emit() if s.signal.name.endswith(("_next", "_total")):
            yield "emission", f"the emission of {s.signal.name.rpartition('_')[0]}", s
        case k.Pause() | k.Exec():
            yield "pause", "the pause", s
        case k.Halt() if s.place.source.text[s.place.start : s.place.end] == "halt":  # `each` and `every` add others
            yield "pause", "the pause", s
        case k.If():
            yield "branch", "the branch where the test holds", s.then
            if not _tests_hidden_signals(s):
                yield "branch", "the branch where the test fails", s.otherwise
        case k.Trap() if not isinstance(s.handler, (k.Nothing, k.Parallel)):
            yield "branch", f"the handler of {s.label.name}", s.handler
        case k.Abort() | k.WeakAbort():
            if isinstance(s.body, k.Halt) and s.body.place == s.place:
                yield "pause", "the pause", s.body
            for number, case in enumerate(s.cases, 1):
                delay = f"delay {number}" if len(s.cases) > 1 else "the delay"
                yield "branch", f"the branch where {delay} elapses", case.handler


def tally(points: Sequence[Point], covered: Container[Point]) -> str:
    """Such as "3 of 4 pauses, 2 of 2 emissions, 5 of 8 branches"."""
    flags = {noun: [point in covered for point in points if point.kind == kind] for kind, noun in KINDS.items()}
    return ", ".join(f"{sum(marks)} of {len(marks)} {noun}" for noun, marks in flags.items())
