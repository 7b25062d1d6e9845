"""Data expressions, signal expressions and delays. Each adds the signals that it waits for to a set."""

from tests.random import ranges
from tests.random.tree import FIXED, TEST, node

REALS = ("float", "double")
EXTREMES = {  # by the width of `integer`
    32: ["2147483647", "(-2147483647 - 1)", "(-2147483647)", "65536", "46341", "1073741824", "(-1)", "255"],
    16: ["32767", "(-32767 - 1)", "(-32767)", "256", "182", "16384", "(-1)", "255"],
}
STRINGS = ['""', '"a"', '"on"', '"off"', '"say ""hi"""', '"two words"']
AWKWARD_STRINGS = ['"100%d"', r'"a\n\"', '"??/ /* */"', '"' + "x" * 80 + '"']
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]


def literal(scope, type_):
    """Also an atom, as an interface signal or a renaming requires."""
    rng = scope.rng
    if type_ == "integer":
        return str(rng.choice([rng.randint(0, 3), rng.randint(-4, 12), rng.randint(0, 100)]))
    if type_ == "boolean":
        return rng.choice(["true", "false"])
    if type_ == "string":
        return rng.choice(STRINGS + AWKWARD_STRINGS * scope.profile.quirks)
    if type_ in REALS:
        return f"{rng.randint(-8, 40) / 4}{'f' * (type_ == 'float')}"
    if isinstance(type_, ranges.NamedType):
        rows = [[literal(scope, held) for _ in range(length or 1)] for _, held, length in type_.fields]
        parts = [
            "{" + ", ".join(row) + "}" if field[2] else row[0] for field, row in zip(type_.fields, rows, strict=True)
        ]
        return f"{type_} {{{', '.join(parts)}}}" if parts else rng.choice(["", f"{type_}."]) + rng.choice(type_.values)
    if bounds := ranges.bounds(type_):
        return str(ranges.some_number(rng, *bounds))
    return ranges.vector_literal(rng, bits) if (bits := ranges.vector_width(type_)) else "BLANK"


def expression(scope, type_, reads, depth=2):
    if scope.extension and (tree := scope.extension.data(scope, type_, reads, depth)):
        return tree
    if depth == 0 or scope.chance(0.3):
        return leaf(scope, type_, reads)

    def operand(operand_type=type_, right=False):
        # v5_100 drops the parentheses of `a - (b - c)` and its like.
        return expression(scope, operand_type, reads, 0 if right and not scope.profile.quirks else depth - 1)

    functions = [function for function in scope.functions if function[2] == type_]
    if functions and scope.chance(0.25):
        name, parameters, _ = scope.rng.choice(functions)
        return node(type_, name, "(", *commas(map(operand, parameters)), ")")
    build = {"integer": _integer, "boolean": _boolean, "float": _real, "double": _real}.get(type_)
    return node(type_, "(", *build(scope, type_, operand), ")") if build else leaf(scope, type_, reads)


def commas(parts):
    return [item for part in parts for item in (", ", part)][1:]


def leaf(scope, type_, reads):
    careless = scope.risky()
    signals = [s for s in scope.signals if s.type == type_ and (careless or scope.has_value(s))]
    variables = [v.name for v in scope.variables if v.type == type_]
    caught = [f"??{trap.name}" for trap in scope.caught if trap.type == type_]
    constants = [name for name, constant_type in scope.constants if constant_type == type_]
    for choices, odds in ((caught, 0.5), (variables, 0.5), (constants, 0.12)):
        if choices and scope.chance(odds):
            return node(type_, scope.recent(choices))
    if signals and scope.chance(0.7):
        signal = scope.recent(signals)
        if not signal.sensor and (signal.initialized or careless) and scope.chance(0.3):
            return node(type_, f"pre(?{signal.name})")
        reads.add(signal.number)
        return node(type_, f"?{signal.name}")
    if type_ == "integer" and scope.chance(0.08):
        return node(type_, scope.rng.choice(EXTREMES[scope.profile.integer_bits]))
    if type_ in REALS and scope.chance(0.3):
        return node(type_, scope.rng.choice(["0.1", "1e3", "1.5E-3", "3.", "0.7"]) + "f" * (type_ == "float"))
    if type_ == "string" and careless and scope.profile.host and scope.in_main:
        return node(type_, "lengthy(", expression(scope, "integer", reads, 0), ")")
    return node(type_, literal(scope, type_))


def _integer(scope, _, operand):
    operator = scope.rng.choice(["+", "+", "+", "-", "-", "*", "*", "/", "mod", "mod", "negate"])
    if operator == "negate":
        return "-(", operand(), ")"
    if operator in "+-*":
        return operand(), f" {operator} ", operand(right=operator != "+")
    if scope.risky():
        divisor = operand()
    elif scope.chance(0.3):
        divisor = node(FIXED, "(", operand(), " mod 5 + 6)")
    else:
        divisor = scope.rng.choice(["2", "3", "4", "7", "10", "-2", "-3", "256"] + ["-1"] * scope.profile.quirks)
    return operand(), f" {operator} ", divisor


def _boolean(scope, _, operand):
    form = scope.rng.choice(["order"] * 4 + ["parity"] * 3 + ["and", "or", "not", "equal", "guard"])
    if form == "not":
        return "not ", operand()
    if form in ("and", "or"):
        return operand(), f" {form} ", operand()
    if form == "parity":
        return operand("integer"), f" mod {scope.rng.randint(2, 3)} ", scope.rng.choice(["=", "<>"]), " 0"
    if form == "guard":  # safe only if the right operand is left alone when the left one decides
        divisor = operand("integer")
        guard = scope.rng.choice([" > 0 and ", " <= 0 or "])
        return divisor, guard, "20 / ", divisor, " > 3"
    type_ = scope.rng.choice([type_ for type_ in scope.types if not ranges.bounds(type_)])
    if form == "equal":
        return operand(type_), scope.rng.choice([" = ", " <> "]), operand(type_)
    type_ = type_ if type_ in REALS else "integer"
    return operand(type_), f" {scope.rng.choice(COMPARISONS)} ", operand(type_)


def _real(scope, type_, operand):
    operator = scope.rng.choice(["+", "-", "*", "/", "negate"])
    if operator == "negate":
        return "-(", operand(), ")"
    if operator in "+-":
        return operand(), f" {operator} ", operand(right=True)
    return operand(), f" {operator} ", scope.rng.choice(["0.5", "3.0", "1.1", "-0.7"]) + "f" * (type_ == "float")


def condition(scope, reads):
    """A boolean that mostly goes both ways: many a random one is constant."""
    if not scope.weighty and scope.chance(0.4):
        return expression(scope, "boolean", reads)
    if scope.chance(0.5):
        return node("boolean", "((?N0 > 2) = ", expression(scope, "boolean", reads), ")")
    return node("boolean", "((?N0 + ", expression(scope, "integer", reads, 1), ") mod 2 = 0)")


def count(scope, reads):
    """Small, so that it elapses; 0 or less now and then."""
    if scope.extension:  # a count cannot read a status, as the value of a `temp` signal does
        scope = scope._replace(extension=None, signals=tuple(s for s in scope.signals if not s.temporary))
    if scope.chance(0.55):
        return node("integer", scope.rng.choice("11222233345") if scope.chance(0.93) else "0")
    return node(
        "integer",
        "(",
        "(?N0 + " * scope.weighty,
        expression(scope, "integer", reads, 1),
        ")" * scope.weighty,
        " mod 4)",
    )


def free_input(scope):
    return scope.rng.choice([signal for signal in scope.signals if signal.free])


def tested_signal(scope):
    return free_input(scope) if scope.chance(0.35) else scope.recent([s for s in scope.signals if s.testable])


def signal_expression(scope, reads, depth=2, previous=False):
    def operand(previous=previous):
        return signal_expression(scope, reads, depth - 1, previous)

    roll = scope.rng.random() if depth else 1
    if roll < 0.12:
        return node(TEST, "not ", operand())
    if roll < 0.32:
        return node(TEST, "(", operand(), scope.rng.choice([" and ", " or "]), operand(), ")")
    if roll < 0.44 and not previous:
        return node(TEST, "pre(", operand(True), ")")
    if not previous and scope.extension and (tree := scope.extension.test(scope, reads)):
        return tree
    if not previous and scope.chance(0.02):
        return node(TEST, "tick")
    signal = tested_signal(scope)
    if not previous:
        reads.add(signal.number)
    return node(TEST, signal.name)


def event(scope, reads):
    """The text of an event, and the signals that are sure to be present when it holds."""
    if scope.weighty and not scope.profile.bare:
        return _varying_event(scope, reads), ()
    if scope.chance(0.35):
        return node(FIXED, "[", signal_expression(scope, reads), "]"), ()
    if scope.chance(0.06):
        return node(FIXED, "tick"), ()
    signal = tested_signal(scope)
    if signal.emittable and scope.chance(0.4):  # it may never come
        reads.add(signal.number)
        either = node(TEST, node(TEST, signal.name), " or ", node(TEST, free_input(scope).name))
        return node(FIXED, "[", either, "]"), ()
    if scope.chance(0.1):
        return node(FIXED, f"pre({signal.name})"), (signal,)
    reads.add(signal.number)
    return node(FIXED, signal.name), (signal,)


def _varying_event(scope, reads):
    first, second = scope.rng.sample([signal for signal in scope.signals if signal.free], 2)
    reads |= {first.number, second.number}
    if scope.chance(0.4):
        return node(FIXED, first.name)
    seldom = node(TEST, f"({second.name} and pre(not {first.name}))")
    other = node(TEST, "(", signal_expression(scope, reads, 1), f" and {first.name} and not {second.name})")
    return node(FIXED, "[", node(TEST, seldom, " or ", other), "]")
