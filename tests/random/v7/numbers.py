"""Sized numbers and bit vectors. Ranges are tracked, generously, so that no result needs more than 64 bits."""

from typing import NamedTuple

from tests.random import ranges
from tests.random.expressions import COMPARISONS, condition, expression, leaf
from tests.random.tree import FIXED, Node, node

NUMBER = "number"


class Number(NamedTuple):
    """Never a constant, since a constant out of range is refused at compile time."""

    tree: Node
    low: int
    high: int

    @property
    def width(self):
        return ranges.width(self.low, self.high)


def _made(values, *parts):
    return Number(node(NUMBER, *parts), min(values), max(values))


def _hull(*numbers):
    return min(n.low for n in numbers), max(n.high for n in numbers)


def number(scope, reads, depth=2):
    if depth == 0 or scope.chance(0.15):
        return _source(scope, reads)
    scope = scope._replace(functions=())  # `abs`, `min` and `max` refuse calls of the host
    left = number(scope, reads, depth - 1)
    form = scope.rng.choice([_binary] * 7 + [_shift, _shift, _unary, _unary, _resized])
    result = form(scope, left, reads, depth - 1)
    while result is None or result.width > 64:
        left = _resized(scope, left, reads)
        result = form(scope, left, reads, 0)
    return result


def _source(scope, reads):
    whole = wider(scope, 1, reads) if scope.chance(0.9) else None
    if not whole:
        bits = scope.rng.choice([3, 8, scope.profile.integer_bits - 1])
        return _made(ranges.bounds(f"signed<[{bits + 1}]>"), f"trunc<[{bits}]>(?N0)")
    name, type_ = whole
    if bits := ranges.vector_width(type_):
        name, bits = (f"{name}[{bits - 64}..{bits - 1}]", 64) if bits > 64 else (name, bits)
        sign = scope.rng.choice(["", "un"])
        return _made(ranges.bounds(f"{sign}signed<[{bits}]>"), f"bin2{(sign or 's')[0]}({name})")
    return _made(ranges.bounds(type_), name)


def _constant(scope, low, high):
    if scope.indices and low <= 0 and scope.chance(0.3):
        name, copies = scope.rng.choice(scope.indices)
        return _made((0, copies), name)
    value = ranges.some_number(scope.rng, low, high)
    return _made([value], f"({value})" if value < 0 else scope.rng.choice(["{}", "{}", "0x{:X}", "{:_}"]).format(value))


def _binary(scope, a, reads, depth):
    operator = scope.rng.choice(["+", "+", "-", "-", "*", "*", "/", "mod", "&", "|", "^", "min", "max", "mux"])
    constant = operator != "mux" and scope.chance(0.35)
    b = _constant(scope, a.low, max(a.high, 9)) if constant else number(scope, reads, depth)
    if ranges.width(*_hull(a, b)) > 64:
        return None
    if operator in ("min", "max", "mux"):
        test = (condition(scope, reads), ", ") if operator == "mux" else ()
        return _made(_hull(a, b), f"{operator}(", *test, a.tree, ", ", b.tree, ")")
    parts = "(", a.tree, f" {operator} ", b.tree, ")"
    if operator in ("/", "mod"):
        values = [a.low, a.high, 0, *([-a.low, -a.high] if b.low < 0 else [])]
        if ranges.width(min(*values, b.low), max(*values, b.high)) > 64:
            return None
        safe = b.low > 0 or b.high < 0 or scope.risky()
        return _made(values, *(parts if safe else ("mux(", b.tree, " = 0, ", a.tree, ", ", *parts, ")")))
    if operator in "&|^":
        return _made(ranges.filled(*_hull(a, b)), *parts)
    compute = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__}[operator]
    return _made([compute(x, y) for x in (a.low, a.high) for y in (b.low, b.high)], *parts)


def distance(scope, reads, bits):
    """How far to shift: below 2 ** bits."""
    if scope.chance(0.4):
        return node(FIXED, str(scope.rng.randrange(1 << bits)))
    return node(FIXED, "(", number(scope, reads, 0).tree, f" & {(1 << bits) - 1})")


def _shift(scope, a, reads, _):
    if scope.chance(0.5):
        return _made((a.low, a.high, 0), "(", a.tree, " >> ", distance(scope, reads, scope.rng.randint(1, 7)), ")")
    bits = scope.rng.randint(1, 5)
    most = (1 << bits) - 1
    if scope.chance(0.15):
        return _made((0, 1 << most), "(2 ** (", a.tree, f" & {most}))")
    return _made((a.low, a.high, a.low << most, a.high << most), "(", a.tree, " << ", distance(scope, reads, bits), ")")


def _unary(scope, a, reads, _):
    operator = scope.rng.choice(["-", "~", "abs"])
    if operator == "~":  # its operand needs a stated width
        a = _source(scope, reads)
    values = ranges.filled(a.low, a.high) if operator == "~" else (a.low, a.high, -a.low, -a.high)
    return _made(values, f"({operator}(", a.tree, "))")


def _resized(scope, a, *_):
    """The range of the result is signed or not by rules that do not matter here: both are allowed for."""
    bits = scope.rng.choice([1, 3, 4, 8, 16, 24, 31])
    size, spelled = (1 << bits, f"[{bits}]") if a.width > 60 or scope.chance(0.6) else (bits * 3, bits * 3)
    function = "assert" if scope.risky() else scope.rng.choice(["sat", "trunc"])
    return _made((-size, size - 1), f"{function}<{spelled}>(", a.tree, ")")


def stored(scope, type_, reads, depth):
    """A number on its way into a variable or signal of this type."""
    low, high = ranges.bounds(type_)
    value = number(scope, reads, depth)
    if (low <= value.low and value.high <= high) or scope.risky():
        return node(type_, value.tree)
    wraps = scope.chance(0.65) and (value.width < 60 or ranges.filled(low, high) == (low, high))
    return node(type_, "trunc(" if wraps else "sat(", value.tree, ")")


def comparison(scope, reads, depth):
    a = number(scope, reads, depth)
    b = _constant(scope, a.low, a.high) if scope.chance(0.5) else number(scope, reads, depth)
    if ranges.width(*_hull(a, b)) > 64:
        b = _constant(scope, a.low, a.high)
    return node("boolean", "(", a.tree, f" {scope.rng.choice(COMPARISONS)} ", b.tree, ")")


def index(scope, length, reads):
    """Below `length`, unless the program takes the risk."""
    copies = [name for name, count in scope.indices if count <= length]
    if copies and scope.chance(0.6):
        return node(FIXED, scope.rng.choice(["{0}", "({0} + 1) mod {1}"]).format(scope.rng.choice(copies), length))
    if scope.chance(0.25):
        return node(FIXED, str(scope.rng.randrange(length)))
    value = number(scope, reads, scope.rng.choice([0, 0, 1])).tree
    if scope.risky():
        return node(FIXED, f"sat<{length + 1}>(", value, ")")
    return node(FIXED, "(", value, f" & 255) mod {length}")


def vector(scope, bits, reads, depth):
    type_, rng = f"bool[{bits}]", scope.rng

    def operand(width=bits):
        return vector(scope, width, reads, depth - 1)

    form = rng.choice(["leaf", "slice", "convert"] + ["logic", "logic", "not", "shift", "join", "mux"] * (depth > 0))
    if form == "logic":
        return node(type_, "(", operand(), f" {rng.choice(['and', 'or', 'xor', '&', '|', '^'])} ", operand(), ")")
    if form == "not":
        return node(type_, rng.choice(["(not ", "(~"]), operand(), ")")
    if form == "shift":
        far = distance(scope, reads, max(1, bits.bit_length() - rng.randint(0, 1)))
        return node(type_, "(", operand(), rng.choice([" << ", " >> "]), far, ")")
    if form == "mux":
        return node(type_, "mux(", condition(scope, reads), ", ", operand(), ", ", operand(), ")")
    if form == "join" and bits > 1:
        cut = rng.randint(1, bits - 1)
        low = expression(scope, "boolean", reads, 1) if cut == 1 else operand(cut)
        return node(type_, "(", low, " @ ", operand(bits - cut), ")")
    if form == "slice" and (whole := wider(scope, bits, reads)):
        first = rng.randint(0, bits_of(whole[1]) - bits)
        return node(type_, f"{whole[0]}[{first}..{first + bits - 1}]")
    if form == "leaf":
        return leaf(scope, type_, reads)
    value = number(scope, reads, depth)
    if value.width <= bits or scope.risky():
        return node(type_, "s2bin(" if value.low < 0 else "u2bin(", value.tree, f", {bits})")
    mask = (1 << min(bits, 63 + (value.low >= 0))) - 1
    return node(type_, "u2bin(", value.tree, f" & {mask}, {bits})")


def wider(scope, bits, reads):
    """The name and type of a vector or number that has at least so many bits, or None."""
    found = [(f"?{s.name}", s.type, (s.number,)) for s in scope.signals if scope.has_value(s)]
    found += [(v.name, v.type, ()) for v in scope.variables]
    found = [entry for entry in found if bits_of(entry[1]) >= bits]
    if not found:
        return None
    name, type_, signals = scope.recent(found)
    reads.update(signals)
    return name, type_


def bits_of(type_):
    return ranges.width(*ranges.bounds(type_)) if ranges.bounds(type_) else ranges.vector_width(type_)


def bit(scope, reads):
    """One element of a vector or number, or None."""
    whole = wider(scope, 1, reads)
    return whole and node("boolean", f"{whole[0]}[", index(scope, bits_of(whole[1]), reads), "]")
