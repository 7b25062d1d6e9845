"""Enumerations, structures, wide vectors, ports, `finalize`, and the rest of what large programs use."""

from tests.random import ranges
from tests.random.control import close, loop
from tests.random.declarations import show, talk, with_signals, writable
from tests.random.expressions import commas, expression, free_input, literal, signal_expression
from tests.random.pieces import (
    Form,
    action,
    emission,
    following,
    in_parallel,
    in_sequence,
    observed,
    one_of,
    pause,
    split,
    wrapped,
)
from tests.random.ranges import NamedType
from tests.random.scope import Variable
from tests.random.tree import FIXED, STATEMENT, listing, node, optional, text
from tests.random.v7 import numbers
from tests.random.v7.statements import copies

PAIR = NamedType("Pair", fields=(("n", "integer", 0), ("ok", "boolean", 0), ("pad", "unsigned<[8]>", 3)))  # the host's
UNITS = """interface Link: input Ask; input Load : integer init 2 combine +; output Answer; end interface
interface Links: port Near : Link; port Far[2] : mirror Link; end interface
module Echo: port P : Link; output Spare : unsigned<[4]>;
loop await immediate P.Ask; emit ?Spare <= 3; pause; emit P.Answer if ?P.Load > 1 end
end module
"""


def named_types(rng, plain):
    """Two enumerations, two wide vectors, and structures that hold the types before them."""
    types = [f"bool[{rng.choice([65, 70, 127, 128, 129, 200])}]" for _ in range(2)]
    for name in ("Mode", "Hue"):
        codes = rng.sample(range(rng.choice([4, 7, 300, 70000])), rng.randint(1, 4)) if rng.random() < 0.5 else None
        values = [f"{name[0]}v{n}" for n in range(len(codes) if codes else rng.randint(2, 5))]
        types.append(NamedType(name, values=tuple(values), codes=codes))
    for name in ("Small", "Record", "Nest"):
        held = [type_ for type_ in plain + types if type_ not in ("string", "Token")]
        held += types[-1:] * 4 * (name == "Nest")
        fields = [(f"f{n}", rng.choice(held), rng.choice([0, 0, 0, 2, 3])) for n in range(rng.randint(1, 4))]
        tiny = (("f0", "boolean", 0), ("f1", rng.choice(["signed<[3]>", "unsigned<5>", types[2]]), rng.choice([0, 2])))
        types.append(NamedType(name, fields=tiny if name == "Small" else tuple(fields)))
    return types + [PAIR] * ("Token" in plain)


def units(types):
    definitions = [f"type {type_} = {type_.definition};" for type_ in types if isinstance(type_, NamedType)]
    return "\n".join(["data Shapes:", *definitions, "end data", UNITS])


# Expressions


def _paths(type_):
    """Each way to a field, with the type at its end."""
    for name, field_type, length in getattr(type_, "fields", ()):
        yield ((name, length),), field_type
        yield from ((((name, length), *path), end) for path, end in _paths(field_type))


def _selectors(scope, path, reads):
    for name, length in path:
        yield from (f".{name}", *(("[", numbers.index(scope, length, reads), "]") if length else ()))


def data(scope, type_, reads, depth):
    wholes = [(v.name, v.type, ()) for v in scope.variables]
    wholes += [(f"?{s.name}", s.type, (s.number,)) for s in scope.signals if scope.has_value(s)]
    found = [(name, waits, path) for name, whole, waits in wholes for path, end in _paths(whole) if end == type_]
    if found and scope.chance(0.4):
        name, waits, path = scope.recent(found)
        reads.update(waits)
        return node(type_, name, *_selectors(scope._replace(functions=()), path, reads))
    if depth and getattr(type_, "fields", ()) and scope.chance(0.5):
        return _built(scope._replace(functions=()), type_, reads, depth - 1)
    if depth and type_ == "boolean" and scope.chance(0.15):
        bits = scope.rng.choice([1, 2, 3, 9, 70])
        vector = numbers.vector(scope._replace(functions=()), bits, reads, 0)
        return node(type_, scope.rng.choice(["and(", "or(", "xor("]), vector, ")")
    if depth and (bits := ranges.vector_width(type_)) and scope.chance(0.35):
        return _vector(scope._replace(functions=()), bits, reads)
    return None


def _built(scope, type_, reads, depth):
    items = []
    for name, field_type, length in type_.fields:
        values = [expression(scope, field_type, reads, depth) for _ in range(length or 1)]
        items.append(node(FIXED, f"{name}: ", *(("{", node(FIXED, *commas(values)), "}") if length else values)))
    return node(type_, f"{type_} {{", *commas(scope.rng.sample(items, len(items))), "}")


def _vector(scope, bits, reads):
    type_, form = f"bool[{bits}]", scope.rng.choice(["reverse", "gray", "hot", "window", "window"])
    if form == "window" and (whole := numbers.wider(scope, bits, reads)):
        first = numbers.index(scope, numbers.bits_of(whole[1]) - bits + 1, reads)
        return node(type_, f"{whole[0]}[", first, f" +: {bits}]")
    if form == "reverse" and bits < 20:
        return node(type_, "reverse(", numbers.vector(scope, bits, reads, 0), ")")
    if form == "gray" and bits <= 64:
        return node(type_, "u2gray(bin2u(", numbers.vector(scope, bits, reads, 0), f"), {bits})")
    return node(type_, "u2onehot(", numbers.index(scope, bits, reads), f", {bits})")


# Statements


def conversion(scope, _):
    reads, scope = set(), scope._replace(functions=())
    function = scope.rng.choice(["gray2u", "onehot2u", "countones", "bool2u", "enum2u"])
    type_ = {"bool2u": "boolean", "enum2u": _some(scope, "values")}.get(
        function, f"bool[{scope.rng.choice([1, 3, 8])}]"
    )
    value = node(FIXED, f"{function}(", expression(scope, type_, reads, 1), ")")
    return show(scope.after(reads), "unsigned<[64]>", value)


def decoded(scope, _):
    """The value of a code, moved through an array by slices."""
    name, reads, type_, scope = scope.world.name("e"), set(), _some(scope, "values"), scope._replace(functions=())
    code = (
        numbers.index(scope, 6, reads)
        if scope.risky()
        else node(FIXED, "enum2u(", expression(scope, type_, reads, 1), ")")
    )
    first = numbers.index(scope, 2, reads)
    shift = action(
        scope.after(reads), f"{name}[0] := u2enum((", code, f") + (?N0 & 0)); {name}[", first, f" +: 2] := {name}[0..1]"
    )
    body = in_sequence(shift, show(scope.after(reads), type_, f"{name}[1]"))
    return wrapped(body, f"var {name} : {type_}[3] := {literal(scope, type_)} in", body.tree, "end")


def _some(scope, having):
    return scope.rng.choice([type_ for type_ in scope.types if getattr(type_, having, ())])


def _cases(scope, reads):
    """The subject of a `switch`, and the values of each case."""
    if scope.chance(0.6):
        type_ = _some(scope, "values")
        subject, values = expression(scope, type_, reads, 1), list(type_.values)
    else:
        subject, values = node(FIXED, "(?N0 & 3)"), list("0123")
    scope.rng.shuffle(values)
    cut = scope.rng.randint(1, len(values))
    groups = [values[:cut], values[cut : cut + scope.rng.randint(0, 3)]]
    return subject, [", ".join(group) for group in groups if group]


def switch(scope, size):
    reads = set()
    subject, cases = _cases(scope, reads)
    arms = [observed(scope.after(reads), part) for part in split(scope, size - 1, len(cases) + 1)]
    texts = [node(FIXED, f"{values} do", arm.tree) for values, arm in zip(cases, arms, strict=False)]
    otherwise = optional("default do", arms[-1].tree) if scope.chance(0.6) else ""
    arms.append(action(scope.after(reads), "nothing"))
    return one_of(arms, "switch ", subject, " case ", listing(texts, "case "), otherwise, close(scope, "switch"))


def switched_emissions(scope, _):
    reads = set()
    subject, cases = _cases(scope, reads)
    pure = [signal.name for signal in scope.probes if not signal.type]
    arms = [f"case {values} do {scope.rng.choice(pure)}" for values in cases]
    return action(scope.after(reads), "emit { switch ", subject, f" {' '.join(arms)} default do {pure[0]} end }}")


def write_field(scope, _):
    found = [(v, path, end) for v in writable(scope) for path, end in _paths(v.type)]
    if not found:
        return None
    (variable, path, type_), reads = scope.recent(found), set()
    target = node(FIXED, variable.name, *_selectors(scope._replace(functions=()), path, reads))
    value = expression(scope, type_, reads)
    return action(scope.after(reads), target, " := ", value)


def record(scope, size):
    """A structure whose fields are written and read over many instants."""
    type_ = _some(scope, "fields")
    variable = Variable(scope.world.name("r"), type_)
    inner = scope._replace(variables=(*scope.variables, variable), owned=(*scope.owned, variable))

    def busy(scope, size):
        body = observed(scope, size)
        written = write_field(following(scope, body), 1)
        (path, end), reads = scope.rng.choice(list(_paths(type_))), set()
        value = node(FIXED, variable.name, *_selectors(scope._replace(functions=()), path, reads))
        return in_sequence(body, written, show(following(scope, written).after(reads), end, value))

    body = loop(inner, size, busy)
    return wrapped(body, f"var {variable.name} : {type_} := {literal(scope, type_)} in", body.tree, close(scope, "var"))


def pieces(scope, size):
    """An array that starts undefined, and whose elements are written and read in parts."""
    name, rng = scope.world.name("m"), scope.rng
    type_, length = rng.choice([_some(scope, "fields"), "bool[3]", "bool[16]", scope.types[0]]), rng.choice([1, 2, 5])
    is_risky, is_computed = scope.risky() or scope.risky(), scope.chance(0.5)

    def part(scope, reads):
        """Its text cannot be shrunk, since the write and the read must stay alike."""
        scope = scope._replace(functions=())
        element = f"{name}[{text(numbers.index(scope, length, reads))}]"
        if bits := ranges.vector_width(type_):
            width = rng.choice([1, 1, 2, min(bits, 8)])
            low = text(numbers.index(scope, bits - width + 1, reads)) if is_computed else rng.randint(0, bits - width)
            return (
                (f"{element}[{low}]", "boolean") if width == 1 else (f"{element}[{low} +: {width}]", f"bool[{width}]")
            )
        path, end = rng.choice(list(_paths(type_)))
        return element + text(node(FIXED, *_selectors(scope, path, reads))), end

    def busy(scope, size):
        steps = [observed(scope, size)]
        for _ in range(rng.randint(1, 3)):
            after, reads = following(scope, in_sequence(*steps)), set()
            target, end = part(after, reads)
            value = expression(after, end, reads, 1)
            steps.append(action(after.after(reads), f"{target} := ", value))
            if is_risky and scope.chance(0.5):
                target, end = (f"{name}[0]", type_) if scope.chance(0.2) else part(after, reads)
            steps.append(show(after.after(reads), end, node(FIXED, target)))
        return in_sequence(*steps)

    body = loop(scope, size, busy)
    return wrapped(body, f"var {name}[{length}] : {type_} in", body.tree, "end")


def emitted_fields(scope, _):
    """Two threads that each give one field of a signal, and one that reads the whole."""
    name, reads = scope.world.name("F"), set()
    small = next(type_ for type_ in scope.types if type_ == "Small")
    _, type_, length = small.fields[1]
    second = f"?{name}.f1{'[1]' * bool(length)}"
    guards = [signal_expression(scope, reads, 1) for _ in range(2)]
    values = [expression(scope, each, reads, 1) for each in ("boolean", type_)]
    scope = scope.after(reads)
    first_item = node(FIXED, f"?{name}.f0 <= ", values[0], " if ", guards[0])
    emitting = action(scope, "emit { ", first_item, f", {second} <= ", values[1], " if ", guards[1], " }")
    both = in_parallel(emitting, in_sequence(show(scope, type_, second), show(scope, "boolean", f"?{name}.f0")))
    return wrapped(both, f"signal {name} : Small init {literal(scope, small)} in", both.tree, "end")


def finalize(scope, size):
    body = scope.rng.choice([observed, observed, loop])(scope, size - 1)
    ending = emission(scope, scope.rng.choice([signal for signal in scope.probes if not signal.type]))
    return wrapped(body, "finalize", body.tree, "with", ending.tree, close(scope, "finalize"))


def ordered(scope, size):
    name = scope.world.name("i")
    body = observed(copies(scope, name, 2)._replace(waits=scope.waits | scope.guards), 1)
    body = in_sequence(body, pause(scope))
    return wrapped(body, f"for {name} < 2 {scope.rng.choice(['doup', 'dodown'])}", body.tree, close(scope, "for"))


def next_status(scope, _):
    name, reads = scope.world.name("Q"), set()
    test, value = signal_expression(scope, reads, 1), expression(scope, "integer", reads, 1)
    shown = show(scope.after(reads), "integer", f"next(?{name})")
    seen = wrapped(shown, f"if next({name}) then", shown.tree, "end")
    both = in_parallel(action(scope.after(reads), f"emit next ?{name} <= ", value, " if ", test), seen)
    return wrapped(both, f"signal {name} : reg integer in", both.tree, "end")


def ports(scope, size):
    """Local ports, with a module on one of them."""
    name = scope.world.name("P")
    declaration, port = scope.rng.choice(
        [
            (f"port {name} : Link", name),
            (f"port {name}[2] : mirror Link", f"{name}[1]"),
            (f"port {name} : Links", f"{name}.Near"),
            (f"port {name}[2] : Links", f"{name}[1].Far[0]"),
        ]
    )
    signals = [
        scope.new_signal(f"{port}.Load", "integer", "+", initialized=True),
        scope.new_signal(f"{port}.Answer", emittable=False),
        scope.new_signal(f"{port}.Ask"),
    ]
    load, answer, ask = (signal.number for signal in signals)
    scope.world.dependencies.causes[answer] |= scope.waits | scope.guards | {load, ask}
    body = loop(with_signals(scope, signals), size, talk)
    echo = body._replace(tree=node(STATEMENT, f"run Echo [{port} / P, / Spare]"), seen=body.seen | {ask, load})
    both = in_parallel(body, echo)
    return wrapped(both, f"signal {declaration} in", both.tree, "end", ends=False, instant=False)


def extended(scope, size):
    """The signals of an interface under their own names, one of them refined."""
    answer = scope.new_signal("Answer", registered=True)
    load = scope.new_signal("Load", "integer", "+", initialized=True)
    body = talk(with_signals(scope, [scope.new_signal("Ask"), *scope.rng.sample([answer, load], 2)]), size - 1)
    return wrapped(body, "signal extends Link, refine Answer : reg in", body.tree, "end")


def modes(scope, _):
    """Calls with one list of arguments, among them an array and a structure."""
    if not scope.in_main or not scope.profile.abstract:
        return None
    a, r, reads = scope.world.name("a"), scope.world.name("r"), set()
    amount = expression(scope, "integer", reads, 1)
    pair = expression(scope, PAIR, reads, 1)
    scope = scope.after(reads)
    calls = [
        action(scope, "call stir(", amount, f", {a}, {r})"),
        action(scope, f"call halve({a}[1], {a}[0])"),
        show(scope, "integer", f"total({a}) + {r}.n + {r}.pad[2] + other({r}).n"),
    ]
    body = in_sequence(*calls)
    return wrapped(body, f"var {a} : integer[3] := {{1, 2, 3}}, {r} : Pair := ", pair, " in", body.tree, "end")


def interface(scope):
    """More signals for the main module, and their declarations."""
    types = [
        _some(scope, "values"),
        _some(scope, "fields"),
        next(t for t in scope.types if ranges.vector_width(t) > 64),
    ]
    types = types if scope.profile.abstract else types[:1]
    inputs = [scope.new_signal(f"Y{n}", type_, emittable=False, initialized=True) for n, type_ in enumerate(types)]
    held = scope.new_signal("Held", scope.rng.choice([_some(scope, "values"), "integer"]), testable=False)
    ask, answer = scope.new_signal("Bus.Ask", emittable=False), scope.new_signal("Bus.Answer")
    lines = [f"input {s.name} : {s.type} init {literal(scope, s.type)};" for s in inputs]
    lines += [f"output Held : value {held.type};", "port Bus : Link;"]
    return with_signals(scope, [*inputs, ask, answer]), lines, held


def holding(scope, held):
    """The one thread that gives a `value` output its values."""
    reads = set()
    value = expression(scope, held.type, reads, 1)
    return wrapped(pause(scope), f"every {free_input(scope).name} do emit ?Held <= ", value, " end", ends=False)


FORMS = [
    Form(8, switch),
    Form(10, record),
    Form(5, pieces),
    Form(14, finalize),
    Form(1.5, ordered),
    Form(4, ports),
    Form(2, extended),
    Form(8, write_field, compound=False),
    Form(5, conversion, compound=False),
    Form(2, decoded, compound=False),
    Form(3, switched_emissions, compound=False),
    Form(3, emitted_fields, compound=False),
    Form(2, next_status, compound=False),
    Form(5, modes, "host", compound=False),
]
