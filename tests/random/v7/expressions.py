"""What v7 adds to expressions and tests. Each function gives None to leave the choice to the v5 forms."""

from tests.random import ranges
from tests.random.expressions import condition, expression, leaf, tested_signal
from tests.random.tree import FIXED, TEST, node
from tests.random.v7 import numbers


def data(scope, type_, reads, depth):
    if scope.world.more_data and (tree := scope.world.more_data(scope, type_, reads, depth)):
        return tree
    arrays = [v for v in scope.variables if v.element == type_]
    if arrays and scope.chance(0.4):
        return element(scope, scope.recent(arrays), reads)
    families = [s.family for s in scope.signals if s.family and s.type == type_ and s.initialized]
    if families and scope.chance(0.25):
        spelling = scope.rng.choice([("?", ""), ("pre(?", ")")])
        return node(type_, spelling[0], member(scope, scope.recent(families), reads), spelling[1])
    if ranges.bounds(type_):
        return leaf(scope, type_, reads) if scope.chance(0.15) else numbers.stored(scope, type_, reads, depth)
    if bits := ranges.vector_width(type_):
        return numbers.vector(scope, bits, reads, depth)
    if type_ == "boolean" and depth and scope.chance(0.5):
        return _boolean(scope, reads, depth - 1)
    if type_ == "integer" and depth and scope.chance(0.25):
        return _integer(scope, reads, depth - 1)
    if depth and scope.chance(0.05):
        arms = [expression(scope, type_, reads, depth - 1) for _ in range(2)]
        return node(type_, "mux(", condition(scope, reads), ", ", arms[0], ", ", arms[1], ")")
    return None


def element(scope, array, reads):
    indices = [node(FIXED, "[", numbers.index(scope, length, reads), "]") for length in array.shape]
    return node(array.element, array.name, *indices)


def member(scope, family, reads, waits=True):
    """An element of an array of signals, at an index that may be computed."""
    reads |= {signal.number for signal in family} if waits else set()
    return node(FIXED, family[0].name.removesuffix("0]"), numbers.index(scope, len(family), reads), "]")


def _boolean(scope, reads, depth):
    form = scope.rng.choice(["compare"] * 4 + ["bit", "bit", "status", "status", "vectors", "logic"])
    if form == "compare":
        return numbers.comparison(scope, reads, depth)
    if form == "bit":
        return numbers.bit(scope, reads)
    if form == "status":
        signal = tested_signal(scope)
        reads.add(signal.number)
        return node("boolean", scope.rng.choice(["{}", "{}", "pre({})"]).format(signal.name))
    if form == "vectors":
        bits = scope.rng.randint(1, 3)
        left, right = (numbers.vector(scope, bits, reads, depth) for _ in range(2))
        return node("boolean", "(", left, scope.rng.choice([" = ", " <> "]), right, ")")
    left, right = (expression(scope, "boolean", reads, depth) for _ in range(2))
    return node("boolean", "(", left, f" {scope.rng.choice(['xor', '=>', '<=>', '#'])} ", right, ")")


def _integer(scope, reads, depth):
    """The left operand is no constant, so that these wrap at the width of `integer`."""
    scope = scope._replace(functions=())  # `abs`, `min` and `max` refuse calls of the host
    left = node(FIXED, "(?N0 ^ ", expression(scope, "integer", reads, depth), ")")
    operator = scope.rng.choice(["&", "|", "<<", ">>", "~", "abs", "min", "max", "Table"])
    if operator == "Table" and scope.in_main:
        return node("integer", "Table[", numbers.index(scope, 5, reads), "]")
    if operator in ("~", "abs", "Table"):
        return node("integer", "(abs" if operator == "abs" else "(~", left, ")")
    if operator in ("<<", ">>"):
        return node("integer", "(", left, f" {operator} ", numbers.distance(scope, reads, scope.rng.randint(2, 6)), ")")
    right = expression(scope, "integer", reads, depth)
    if operator in "&|":
        return node("integer", "(", left, f" {operator} ", right, ")")
    return node("integer", f"{operator}(", left, ", ", right, ")")


def test(scope, reads):
    """An operand of a signal expression."""
    families = [signal.family for signal in scope.signals if signal.family and signal.testable]
    if families and scope.chance(0.25):
        if scope.chance(0.3):
            return node(TEST, "pre(", member(scope, scope.recent(families), reads, waits=False), ")")
        return node(TEST, member(scope, scope.recent(families), reads))
    return node(TEST, "(", condition(scope, reads), ")") if scope.chance(0.2) else None
