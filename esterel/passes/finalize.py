"""Expands `finalize`, in a flat term, where all that can kill one is in sight.

An ending must run in its own scope, so nothing may remove a finalize from above without letting it react. Each
preemption on the way to one therefore becomes a weak one, which announces itself by a signal, while the statements
beside that way are suspended, so that they see no difference. Two conditions go down the term: `frozen`, under which
those statements must not react, and `killed`, under which this is the last instant.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, get_args

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition, Present, conjunction, disjunction, negation
from esterel.ir.kernel.data import Apply, HostCall, Read, Role, Signal, Value, Variable
from esterel.source import Place
from esterel.support.record import fields, replace

_PARTS = (k.Statement, k.Case, Read, Value, Apply, HostCall, *get_args(Condition))  # of a statement's own text


def expand_finalizers(root: k.Statement) -> k.Statement:
    """The depths of the traps must be right before, and are not after."""
    return _expand(root, NEVER, NEVER)


def _expand(s: k.Statement, frozen: Condition, killed: Condition) -> k.Statement:
    if not _finalizes(s):
        return s if frozen is NEVER else k.Suspend(s.place, s, frozen)
    match s:
        case k.Finalize():
            return _finalize(s, frozen, killed)
        case k.Parallel():
            return _parallel(s, frozen, killed)
        case k.WeakAbort() if _finalizes(s.body):
            return _expand(k.watched(s.place, s.body, s.cases), frozen, killed)
        case k.Abort() if _finalizes(s.body):
            return _abort(s, frozen, killed)
        case k.Abort() | k.WeakAbort():  # only a handler holds one, and the delays must be frozen without it
            labels = [k.Label("elapsed") for _ in s.cases]
            exits = [replace(case, handler=k.Exit(s.place, label)) for case, label in zip(s.cases, labels, strict=True)]
            return _expand(_handled(replace(s, cases=tuple(exits)), labels, s.cases), frozen, killed)
        case k.Suspend():
            return _suspend(s, frozen, killed)
        case k.WeakSuspend():
            return _weak_suspend(s, frozen, killed)
    return k.with_children(s, lambda child: _expand(child, frozen, killed))


def _finalize(s: k.Finalize, frozen: Condition, killed: Condition) -> k.Statement:
    """Each way out has its own copy of q. There is a trap like T' for each trap that p can exit.

    finalize p with q end       trap T' in
                                  trap Ended in
                                    weak abort p; exit Ended when immediate killed do q; halt end
                                  handle Ended do q end
                                handle T' do q; exit T end
    """
    place, ended = s.place, k.Label("ended")
    caught = {label: k.Label(label.name) for label in _escaping(s.body)}
    body = _with_exits(s.body, lambda exit_: replace(exit_, label=caught.get(exit_.label, exit_.label)))
    for outer, own in caught.items():
        own.depth = outer.depth  # so that a finalize within keeps their order
    term = k.sequence(place, [_expand(body, frozen, killed), k.Exit(place, ended)])

    def ending(*then: k.Statement) -> k.Statement:
        return k.sequence(place, [_expand(_fresh_copy(s.ending), NEVER, NEVER), *then])

    if killed is not NEVER:
        term = k.WeakAbort(place, term, (k.Case(killed, ending(k.Halt(place)), immediate=True),))
    term = k.Trap(place, ended, term, ending())
    for outer, own in caught.items():  # the innermost first
        term = k.Trap(place, own, term, ending(k.Exit(place, outer)))
    return term


def _parallel(s: k.Parallel, frozen: Condition, killed: Condition) -> k.Statement:
    """A branch that exits kills the others.

    p; exit T || q      signal Leaving in  p; emit Leaving; exit T  ||  q, which `Leaving` kills  end
    """
    leaving: dict[k.Statement, Signal] = {}
    holders = {branch for branch in s.branches if _finalizes(branch)}
    branches = list(s.branches)
    for position, branch in enumerate(s.branches):
        if (labels := _escaping(branch)) and holders != {branch}:
            leaving[branch] = _signal("leaving", branch.place)
            branches[position] = _announcing(branch, labels, leaving[branch])
    for position, branch in enumerate(s.branches):
        others = [Present(signal, s.place) for other, signal in leaving.items() if other is not branch]
        branches[position] = _expand(branches[position], frozen, disjunction([killed, *others]))
    term = k.Parallel(s.place, tuple(branches))
    return k.DeclareSignals(s.place, tuple(leaving.values()), term) if leaving else term


def _abort(s: k.Abort, frozen: Condition, killed: Condition) -> k.Statement:
    """The delays move to a second thread. In the instant in which one elapses, p is frozen and then killed.

    abort p when D do q end     trap H in  signal Alive in  trap N in
                                     present Alive then p else halt end; exit N
                                  || abort sustain Alive when D do exit H end
                                end end  handle H do q end
    """
    place, alive, labels = s.place, _signal("alive", s.place), [k.Label("aborted") for _ in s.cases]
    exits = [replace(case, handler=k.Exit(place, label)) for case, label in zip(s.cases, labels, strict=True)]
    timer = _expand(k.Abort(place, k.forever(place, k.Emit(place, alive)), tuple(exits)), frozen, killed)
    stopped = negation(Present(alive, place))
    aborted = conjunction([stopped, negation(frozen)])
    body = k.If(place, stopped, k.Halt(place), _expand(s.body, stopped, disjunction([killed, aborted])))
    handlers = [replace(case, handler=_expand(case.handler, frozen, killed)) for case in s.cases]
    return _handled(_beside(body, alive, timer), labels, handlers)


def _suspend(s: k.Suspend, frozen: Condition, killed: Condition) -> k.Statement:
    """The test moves to a second thread, so that a suspended p can still be killed.

    suspend p when E        signal Alive in  p, frozen unless Alive  ||  suspend sustain Alive when E  end

    The signals that p declares have no instant while it is suspended, so then it stays in a `suspend` unless killed.
    """
    place, alive = s.place, _signal("alive", s.place)
    timer = _expand(replace(s, body=k.forever(place, k.Emit(place, alive))), frozen, killed)
    stopped = negation(Present(alive, place))
    body = _expand(s.body, stopped, killed)
    if any(isinstance(term, k.DeclareSignals) and _finalizes(term) for term in k.statements(s.body)):
        body = k.Suspend(place, body, conjunction([stopped, negation(killed)]))
    return _beside(k.If(place, stopped, k.Halt(place), body) if s.count else body, alive, timer)


def _weak_suspend(s: k.WeakSuspend, frozen: Condition, killed: Condition) -> k.Statement:
    """While frozen it makes no test. One that was held in its first instant starts again, which must then wait too.

    weak suspend p when immediate E     weak suspend  present frozen then halt else p end  when immediate frozen or E
    """
    body = _expand(s.body, frozen, killed)
    if frozen is NEVER:
        return replace(s, body=body)
    body = k.If(s.place, frozen, k.Halt(s.place), body) if s.immediate else body
    return replace(s, body=body, condition=disjunction([frozen, s.condition]))


def _beside(body: k.Statement, alive: Signal, timer: k.Statement) -> k.Statement:
    place, ended = body.place, k.Label("ended")
    both = k.Parallel(place, (k.sequence(place, [body, k.Exit(place, ended)]), timer))
    return k.DeclareSignals(place, (alive,), k.Trap(place, ended, both, k.Nothing(place)))


def _handled(term: k.Statement, labels: list[k.Label], cases: Iterable[k.Case]) -> k.Statement:
    for label, case in zip(labels, cases, strict=True):
        term = k.Trap(term.place, label, term, case.handler)
    return term


def _signal(name: str, place: Place) -> Signal:
    return Signal(name, Role.LOCAL, None, place, hidden=True)


def _finalizes(s: k.Statement) -> bool:
    return any(isinstance(term, k.Finalize) for term in k.statements(s))


def _escaping(s: k.Statement) -> list[k.Label]:
    """The traps outside it that it exits, the innermost first."""
    terms = list(k.statements(s))
    own = {term.label for term in terms if isinstance(term, k.Trap)}
    labels = dict.fromkeys(term.label for term in terms if isinstance(term, k.Exit) and term.label not in own)
    return sorted(labels, key=lambda label: -label.depth)


def _announcing(s: k.Statement, labels: list[k.Label], signal: Signal) -> k.Statement:
    def announced(exit_: k.Exit) -> k.Statement:
        return k.Sequence(exit_.place, (k.Emit(exit_.place, signal), exit_)) if exit_.label in labels else exit_

    return _with_exits(s, announced)


def _with_exits(s: k.Statement, change: Callable[[k.Exit], k.Statement]) -> k.Statement:
    return change(s) if isinstance(s, k.Exit) else k.with_children(s, lambda child: _with_exits(child, change))


def _fresh_copy(s: k.Statement) -> k.Statement:
    """With its own copies of the signals, variables and traps that it declares."""
    own: set[object] = set()
    for term in k.statements(s):
        own.update(getattr(term, "signals", ()), getattr(term, "variables", ()))
        own.update([term.label] if isinstance(term, k.Trap) else [])
    copies: dict[object, object] = {}

    def copy(part: Any) -> Any:
        if type(part) is tuple:
            return tuple([copy(each) for each in part])
        is_own = isinstance(part, (Signal, Variable, k.Label)) and part in own
        if not is_own and not isinstance(part, _PARTS) or part is ALWAYS or part is NEVER:
            return part
        if part not in copies:
            copies[part] = type(part)(*[copy(getattr(part, name)) for name in fields(part)])
        return copies[part]

    fresh: k.Statement = copy(s)
    return fresh
