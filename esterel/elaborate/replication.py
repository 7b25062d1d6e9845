"""`for i < N dopar p end` and `for i < N do p end`: one copy of p per value of the index."""

from __future__ import annotations

from esterel.elaborate import build
from esterel.elaborate.entries import ConstantEntry, Entry
from esterel.elaborate.expressions import static
from esterel.elaborate.library import Abandoned
from esterel.elaborate.numbers import number
from esterel.elaborate.scope import DATA, Scope
from esterel.elaborate.sharing import ElementSharing, Sharing
from esterel.ir.kernel import terms as k
from esterel.syntax import tree as s


def for_(scope: Scope, node: s.For) -> k.Statement:
    """Parallel branches that only assign may share an array, each with its own elements. They run in sequence."""
    place, indices, sharing = scope.place(node), _indices(scope, node), scope.linkage.sharing
    if node.keyword == "do":
        return build.sequence(place, _copies(scope, node, indices, None))
    in_sequence = len(indices[:2]) > 1 and _only_assigns(node.body)
    rule = ElementSharing(sharing) if in_sequence else sharing
    rule.open("note: each value of the index makes a parallel branch")
    branches = _copies(scope, node, indices, rule)
    rule.close()
    return (build.sequence if in_sequence else build.parallel)(place, branches)


def _indices(scope: Scope, node: s.For) -> range:
    where = scope.place(node.index)
    scope.note_use(node.index, where)
    try:
        if node.low:
            return range(static(scope, node.low), static(scope, node.high) + 1)
        return range(static(scope, node.high))
    except Abandoned:
        scope.lower_with(DATA, {node.index.text: Entry(where)}, node.body, node)  # for its own errors
        raise


def _copies(scope: Scope, node: s.For, indices: range, rule: Sharing | ElementSharing | None) -> list[k.Statement]:
    """Refuses as soon as the copies that are still to come are sure to pass the limit."""
    linkage, where = scope.linkage, scope.place(node.index)
    size, spent_before, repetitions = scope.file.tokens_in(node.body), linkage.tokens, linkage.repetitions
    alike = len(indices[:2]) > 1 and _copies_are_alike(node)
    copies: list[k.Statement] = []
    for index in indices:
        remaining = repetitions * (indices.stop - index)
        each = (linkage.tokens - spent_before) // len(copies) if alike and copies else size
        scope.spend(size if copies else 0, node.high, still_to_come=each * (remaining - 1))
        linkage.repetitions = remaining if alike else repetitions
        if rule:
            rule.next_branch()
        copies.append(scope.lower_with(DATA, {node.index.text: ConstantEntry(where, [number(index)])}, node.body, node))
    linkage.repetitions = repetitions
    return copies


def _copies_are_alike(loop: s.For) -> bool:
    """An index that only picks elements cannot make one copy larger than another."""
    pending = [loop.body]
    while pending:
        node = pending.pop()
        if isinstance(node, s.Name) and node.text == loop.index.text:
            return False
        pending += [node.base] if isinstance(node, s.Index) else s.children(node)
    return True


def _only_assigns(body: s.Node) -> bool:
    pending: list[s.Node | None] = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, s.Block) and len(node.branches) == 1:
            pending += node.branches[0]
        elif isinstance(node, s.Choice):
            pending += [node.otherwise, *(arm.body for arm in node.arms)]
        elif isinstance(node, s.For):
            pending.append(node.body)
        elif node and not isinstance(node, s.Assign):
            return False
    return True
