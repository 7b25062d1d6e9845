"""Constructors that keep kernel terms lean: each needless parallel, trap or signal costs registers and time."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS
from esterel.ir.kernel.data import Literal
from esterel.source import Place

# Without these bounds, deep nesting would take quadratic time.
MAX_FLATTENED = 64
MAX_LOOKED_AT = 64


def sequence(place: Place, parts: Iterable[k.Statement]) -> k.Statement:
    kept: list[k.Statement] = []
    for part in parts:
        if type(part) is k.Sequence and len(part.parts) <= MAX_FLATTENED:
            kept += part.parts
        elif type(part) is not k.Nothing:
            kept.append(part)
    return k.Sequence(place, tuple(kept)) if len(kept) > 1 else kept[0] if kept else k.Nothing(place)


def parallel(place: Place, branches: Iterable[k.Statement]) -> k.Statement:
    kept = [branch for branch in branches if type(branch) is not k.Nothing]
    if len(kept) < 2 or all(map(_waits_for_nothing, kept)):
        return sequence(place, kept)
    return k.Parallel(place, tuple(kept))


def _waits_for_nothing(term: k.Statement) -> bool:
    return isinstance(term, k.Emit) and (term.value is None or isinstance(term.value, Literal))


def forever(place: Place, action: k.Statement) -> k.Statement:
    """`loop action; pause end`"""
    return k.Loop(place, sequence(place, [action, k.Pause(place)]))


def never_ends(term: k.Statement) -> bool:
    """Is that plain from a look at the term's outer layers?"""
    pending = [term]
    for _ in range(MAX_LOOKED_AT):
        if not pending:
            break
        term = pending.pop()
        if isinstance(term, (k.Loop, k.Halt, k.Exit)):
            return True
        if isinstance(term, k.Sequence):
            pending.append(term.parts[-1])
        elif isinstance(term, (k.Parallel, k.DeclareSignals, k.DeclareVariables, k.Suspend, k.WeakSuspend)):
            pending += k.children(term)[:MAX_LOOKED_AT]
    return False


def then_halt(place: Place, body: k.Statement) -> k.Statement:
    return body if never_ends(body) else sequence(place, [body, k.Halt(place)])


def awaiting(place: Place, cases: list[k.Case]) -> k.Statement:
    """`abort halt when cases`"""
    if len(cases) == 1 and cases[0].condition is ALWAYS and not cases[0].immediate and cases[0].count is None:
        return sequence(place, [k.Pause(place), cases[0].handler])
    return k.Abort(place, k.Halt(place), tuple(cases))


def label(name: str) -> k.Label:
    """Its depth is set once the whole program is built."""
    return k.Label(name, 0)


def accompanied(place: Place, body: k.Statement, actions: list[k.Statement]) -> k.Statement:
    """Runs some instantaneous actions in each instant of the body's life.

    trap Over in  body; exit Over  ||  loop [action || ...]; pause end  end
    """
    if not actions:
        return body
    point = place._replace(end=place.start)  # no text stands for it, so a debugger colours none
    companion = forever(point, parallel(point, actions))
    if never_ends(body):
        return k.Parallel(place, (body, companion))
    over = label("over")
    ending = sequence(place, [body, k.Exit(place, over)])
    return k.Trap(place, over, k.Parallel(place, (ending, companion)), k.Nothing(place))
