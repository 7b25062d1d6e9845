"""The invariants of a flow, which `--verify-passes` and the tests check after each pass."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.ir.flow import steps as f


def check_flow(flow: f.Flow) -> None:
    """Steps are numbered as `format_flow` numbers them."""
    problems = []
    bodies = flow.shared.bodies if flow.shared else {}
    for name, root in [("", flow.root), *((f"{subroutine.name} ", root) for subroutine, root in bodies.items())]:
        heads: set[object] = set()
        for number, step in enumerate(f.in_order(root)):
            if isinstance(step, f.Head):
                heads.add(step.token)
            problems += [f"{name}s{number}: {problem}" for problem in _problems(flow, step, heads)]
    if problems:
        raise AssertionError("\n".join(problems))


def _problems(flow: f.Flow, step: f.FlowStep, heads: set[object]) -> Iterator[str]:
    arity = 1
    match step:
        case f.End():
            arity = 0
            if step is not flow.builder.end:
                yield "the flow has a second end"
        case f.Branch() | f.Wake():
            arity = 2
            state = step.var if isinstance(step, f.Wake) else None
            if any(var.size > 2 for var in f.reads(step) if var is not state):
                yield "it tests a variable that is no bit"
            if isinstance(step, f.Wake) and len(step.masks) != (state.size if state else 1):
                yield "it lacks a mask for each state"
        case f.Switch():
            arity = len(step.starts)
            if not all(values for values, _ in step.runs()) or step.last >= step.var.size:
                yield "its runs are out of order or out of range"
        case f.Put() if not 0 <= step.value < step.var.size:
            yield f"{step.value} is out of range"
        case f.Copy() if set(f.reads(step)) & set(f.writes(step)):
            yield "it reads a variable that it writes"
        case f.Do() if step.action.test:
            arity = 2
        case f.TestWord():
            arity = 2
        case f.Back() if step.token not in heads:
            yield "no head comes before it"
        case f.LookUp() if any(len(column) != len(step.masks) for _, column in step.columns):
            yield "its tables differ in length"
        case f.Masked() if not all(isinstance(inner, (f.Branch, f.Put, f.Do)) for inner in step.region):
            yield "its region has a step that cannot be masked"
    if len(step.targets) != arity:
        yield f"a {type(step).__name__} has {len(step.targets)} targets"
    if flow.first in f.writes(step):
        yield "it writes `first`"
