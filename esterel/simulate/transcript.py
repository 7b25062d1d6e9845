"""The classic simulator's output: `--- Output: O N(3) `, and the reports on tasks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from esterel.ir.kernel.terms import Program
from esterel.ir.types import Kind, Type
from esterel.simulate.interface import format_value
from esterel.simulate.tasks import EVENTS, Task


def prompt(program: Program, within_command: bool) -> str:
    return "> " if within_command else f"{program.name}> "


def format_reset(program: Program) -> str:
    return f"--- Automaton {program.name} reset"


def _shown(type_: Type, value: Any) -> str:
    """Unlike in a script, the text of an abstract value has no quotes."""
    return str(value) if type_.kind is Kind.ABSTRACT else format_value(type_, value)


def format_output(name: str, type_: Type | None, value: Any) -> str:
    return f"{name}({_shown(type_, value)})" if type_ else name


def format_outputs(types: Mapping[str, Type | None], outputs: Mapping[str, Any]) -> str:
    return "--- Output: " + "".join([format_output(name, types[name], value) + " " for name, value in outputs.items()])


def format_events(events: list[tuple[str, Task]]) -> str:
    """Each task is shown with the values that it started with."""
    lines = []
    for title in EVENTS:
        tasks = [task for event, task in events if event == title]
        lines += [f"--- {title}: {len(tasks)}", *map(_format_task, tasks)]
    return "\n".join(lines)


def _format_task(task: Task) -> str:
    def listed(types: Iterable[Type], values: Iterable[Any]) -> str:
        return ",".join(map(_shown, types, values))

    declared = task.start.launch.task
    references, arguments = listed(declared.references, task.references), listed(declared.parameters, task.arguments)
    return f"{task.name} ({references}) ({arguments}) return {task.signal}"
