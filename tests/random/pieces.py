"""Generated statements with what is known of them, and the ways to put them together."""

from typing import NamedTuple

from tests.random.expressions import REALS, expression, literal
from tests.random.tree import STATEMENT, Node, listing, node

ABSORBING = ["1e17", "-1e17", "1.0", "0.1", "3.3"]  # sums and products of these depend on their order


class Piece(NamedTuple):
    """Each fact errs on the side that keeps the program valid."""

    tree: Node
    waits: frozenset  # what its termination depends on
    seen: frozenset  # what anything in it depends on, and so a parallel or a trap around it
    instant: bool = True  # it may end in its first instant
    ends: bool = True  # it may end at all
    quick: frozenset = frozenset()  # the numbers of the traps that it may exit in its first instant


class Form(NamedTuple):
    """A kind of statement. `build(scope, size)` gives a Piece, or None where the form has no place."""

    weight: float
    build: object
    needs: str = ""  # a field of the profile
    compound: bool = True


def statement(scope, size):
    forms = [form for form in scope.world.forms if form.compound == (size > 1)]
    weights = [form.weight for form in forms]
    scope = scope._replace(weighty=size > 4)
    while True:
        if piece := scope.rng.choices(forms, weights)[0].build(scope, max(1, size)):
            return piece


def split(scope, size, count):
    shares = [scope.rng.random() + 0.15 for _ in range(count)]
    return [max(1, round(size * share / sum(shares))) for share in shares]


def action(scope, *parts):
    return Piece(node(STATEMENT, *parts), scope.waits, scope.waits)


def pause(scope):
    return Piece(node(STATEMENT, "pause"), scope.guards, scope.waits | scope.guards, instant=False)


def wrapped(piece, *parts, **facts):
    return piece._replace(tree=node(STATEMENT, *parts), **facts)


def following(scope, piece):
    return scope._replace(waits=piece.waits)


def in_sequence(*pieces):
    quick, instant = frozenset(), True
    for piece in pieces:
        quick |= piece.quick if instant else frozenset()
        instant &= piece.instant
    tree = Node(STATEMENT, tuple(piece.tree for piece in pieces), ";")
    return Piece(tree, pieces[-1].waits, _union(pieces, "seen"), instant, all(p.ends for p in pieces), quick)


def in_parallel(*pieces):
    seen = _union(pieces, "seen")
    tree = node(STATEMENT, "[", listing([piece.tree for piece in pieces], "||"), "]")
    return Piece(tree, seen, seen, all(p.instant for p in pieces), all(p.ends for p in pieces), _union(pieces, "quick"))


def one_of(pieces, *parts):
    """A statement with this text that runs one of the pieces."""
    instant, ends = any(p.instant for p in pieces), any(p.ends for p in pieces)
    waits, seen, quick = (_union(pieces, fact) for fact in ("waits", "seen", "quick"))
    return Piece(node(STATEMENT, *parts), waits, seen, instant, ends, quick)


def later(piece):
    """The piece, where it cannot start in the first instant."""
    return piece._replace(instant=False, quick=frozenset())


def _union(pieces, fact):
    return frozenset().union(*(getattr(piece, fact) for piece in pieces))


def emitted_value(scope, signal, reads):
    if signal.combine and signal.type in REALS:
        if not scope.profile.quirks:  # these sums are exact, so their order does not matter
            return literal(scope, signal.type)
        if scope.chance(0.7):
            return scope.rng.choice(ABSORBING) + "f" * (signal.type == "float")
    return expression(scope, signal.type, reads)


def emission(scope, signal, keyword="emit"):
    """Falls back on a constant where the value would depend on the signal itself."""
    keyword += " next" * signal.registered
    if signal.type is None:
        scope.note_emission(signal)
        return action(scope, f"{keyword} {signal.name}")
    reads = set()
    value = emitted_value(scope, signal, reads)
    if signal.number in scope.world.dependencies.closure(reads) and not scope.chance(scope.world.recklessness):
        value, reads = literal(scope, signal.type), set()
    scope = scope.after(reads)
    scope.note_emission(signal)
    return action(scope, f"{keyword} {signal.name}(", value, ")")


def probe(scope):
    """An emission that shows at an output that control came here."""
    if scope.profile.bare and (tested := [signal for signal in scope.emittable() if not signal.single]):
        return emission(scope, scope.rng.choice([*tested, scope.probes[0]]))
    ordered = [signal for signal in scope.probes if signal.combine == "mix" or signal.type in REALS]
    if ordered and scope.chance(0.35):  # it takes several emissions in one instant to show their order
        return emission(scope, scope.recent(ordered))
    least = min(signal.emitters for signal in scope.probes)
    return emission(scope, scope.rng.choice([s for s in scope.probes if s.emitters <= least + 1]))


def observed(scope, size):
    """A statement whose start often shows at an output."""
    if scope.chance(0.55):
        return statement(scope, size)
    first = probe(scope)
    return first if size <= 1 and scope.chance(0.5) else in_sequence(first, statement(following(scope, first), size))
