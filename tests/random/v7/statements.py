"""Weak suspension, emission lists, assertions, arrays, `dopar` and the new spellings."""

from tests.random import ranges
from tests.random.control import close, delay, loop, restart_body
from tests.random.declarations import (
    local_signals,
    show,
    some_signal,
    some_type,
    talk,
    variables,
    with_signals,
    writable,
)
from tests.random.expressions import condition, expression, free_input, literal, signal_expression
from tests.random.pieces import (
    Form,
    action,
    emitted_value,
    following,
    in_parallel,
    in_sequence,
    later,
    observed,
    one_of,
    pause,
    probe,
    split,
    statement,
    wrapped,
)
from tests.random.scope import Variable
from tests.random.tree import FIXED, listing, node, optional
from tests.random.v7 import numbers
from tests.random.v7.expressions import element, member


def weak_suspend(scope, size):
    """Mostly around something with state: data, signals with their `pre`, or another weak suspension."""
    when = delay(scope._replace(weighty=False), immediate=0.4, counted=0)
    inner = scope._replace(may_exec=False).after(scope.guards if when.immediate else frozenset())
    builders = [observed, _stateful, _stateful, local_signals, variables, array, loop] + [weak_suspend] * (size > 3)
    body = scope.rng.choice(builders)(inner, max(2, size - 1))
    waits = body.seen | when.reads | scope.guards
    return wrapped(body, "weak suspend", body.tree, "when ", when.tree, waits=waits, seen=waits)


def _stateful(scope, size):
    """A signal that lives through many instants, read with and without `pre`."""
    signal = some_signal(scope, scope.world.name("S"))
    signal.initialized = bool(signal.type)
    body = loop(with_signals(scope, [signal]), size, talk)
    declaration = f"{signal.name} := {literal(scope, signal.type)} : {signal.channel}" if signal.type else signal.name
    return wrapped(body, f"signal {declaration} in", body.tree, "end")


def array(scope, size):
    type_, rng = some_type(scope), scope.rng
    shape = rng.choice([(1,), (2,), (3,), (4,), (4,), (5,), (16,), (2, 3), (40,)])
    variable, reads = Variable(scope.world.name("a"), "array", type_, shape), set()
    dimensions = "".join(f"[{length}]" for length in shape)
    if scope.risky():
        initial = ()
    elif len(shape) == 1 and shape[0] < 6 and scope.chance(0.4):
        initial = (" := {", ", ".join(literal(scope, type_) for _ in range(shape[0])), "}")
    else:
        initial = " := ", expression(scope, type_, reads, 1)
    inner = scope.after(reads)._replace(variables=(*scope.variables, variable), owned=(*scope.owned, variable))

    def busy(scope, size):
        body = statement(scope, size)
        written = write_element(following(scope, body), 1, variable)
        after, reads = following(scope, written), set()
        value = element(after, variable, reads)
        return in_sequence(body, written, show(after.after(reads), type_, value))

    body = loop(inner, size, busy) if scope.chance(0.5) else busy(inner, size - 1)
    return wrapped(body, f"var {variable.name}{dimensions} : {type_}", *initial, " in", body.tree, close(scope, "var"))


def write_element(scope, _, variable=None):
    arrays = [v for v in scope.variables if v.shape and v in scope.owned]
    vectors = [v for v in writable(scope) if ranges.vector_width(v.type)]
    if not arrays and not vectors:
        return None
    variable, reads = variable or scope.recent(vectors + arrays), set()
    if variable.shape:
        target, type_ = variable.name if scope.chance(0.1) else element(scope, variable, reads), variable.element
    elif scope.chance(0.5):
        position = numbers.index(scope, ranges.vector_width(variable.type), reads)
        target, type_ = node(FIXED, f"{variable.name}[", position, "]"), "boolean"
    else:
        low, high = sorted(scope.rng.randrange(ranges.vector_width(variable.type)) for _ in range(2))
        target, type_ = f"{variable.name}[{low}..{high}]", f"bool[{high - low + 1}]"
    value = expression(scope, type_, reads)
    return action(scope.after(reads), target, " := ", value)


def signal_family(scope, name, **facts):
    """The elements of an array of signals, and its declaration. None is single: any may be emitted anywhere."""
    length = scope.rng.randint(2, 4)
    valued = {"type_": "integer", "combine": "+", "initialized": True} if scope.chance(0.4) else {}
    family = tuple(scope.new_signal(f"{name}[{n}]", **valued, **facts) for n in range(length))
    for signal in family:
        signal.family = family
    return family, f"{name}[{length}]" + " : integer init 1 combine +" * bool(valued)


def signal_array(scope, size):
    family, declaration = signal_family(scope, scope.world.name("A"))
    body = scope.rng.choice([talk, dopar])(with_signals(scope, family), max(2, size - 1))
    return wrapped(body, f"signal {declaration} in", body.tree, close(scope, "signal"))


def qualified_signal(scope, size):
    """A registered or temporary signal."""
    registered = scope.chance(0.7)
    signal = some_signal(scope, scope.world.name("Q"), valued=0.5 if registered else 1, registered=registered)
    if signal.type == "Token" and not registered:  # it has no literal
        return None
    signal.temporary = not registered
    signal.initialized |= signal.temporary
    initial = f" init {literal(scope, signal.type)}" if signal.initialized else ""
    combine = f" combine {signal.combine}" if signal.combine else ""
    declaration = f"{signal.name} : {'reg' if registered else 'temp'} {signal.type or ''}{initial}{combine}"
    inner = with_signals(scope, [signal])
    body = loop(inner, size, talk) if scope.chance(0.5) else talk(inner, size - 1)
    return wrapped(body, f"signal {declaration} in", body.tree, close(scope, "signal"))


def copies(scope, name, count):
    """The scope of the body of a `dopar`."""
    traps = tuple(trap for trap in scope.traps if not trap.single)
    return scope._replace(owned=(), traps=traps, indices=(*scope.indices, (name, count)), may_exec=False)


def dopar(scope, size):
    name, count = scope.world.name("i"), scope.rng.choice([1, 2, 2, 3])
    body = observed(copies(scope, name, count), min(size - 1, 8))
    heading = f"for {name} < {count} dopar" if scope.chance(0.7) else f"for {name} in 0..{count - 1} dopar"
    return wrapped(body, heading, body.tree, close(scope, "for"), waits=body.seen)


def fill(scope, _):
    """Parallel copies that each write their own element of one array."""
    arrays = [v for v in scope.variables if len(v.shape) == 1 and v.shape[0] < 6 and v in scope.owned]
    if not arrays:
        return None
    target, name, reads = scope.recent(arrays), scope.world.name("i"), set()
    others = scope._replace(variables=tuple(v for v in scope.variables if v is not target))
    value = expression(copies(others, name, target.shape[0]), target.element, reads)
    heading = f"for {name} < {target.shape[0]} dopar {target.name}[{name}] := "
    return action(scope.after(reads), heading, value, " end for")


def emission_list(scope, _):
    sustained = scope.chance(0.25)
    scope = scope.after(scope.guards) if sustained else scope
    reads = set()
    guard = optional(" if ", signal_expression(scope, reads, 1)) if scope.chance(0.2) else ""
    items = [_item(scope.after(reads), 1) for _ in range(scope.rng.choice([1, 1, 2, 3, 4]))]
    whole = in_parallel(*items)._replace(instant=not sustained, ends=not sustained)
    return wrapped(whole, "sustain { " if sustained else "emit { ", _listed(items), " }", guard)


def _listed(items):
    return listing([node(FIXED, *item.tree.parts) for item in items])


def _item(scope, depth):
    reads = set()
    if depth and scope.chance(0.15):
        test = signal_expression(scope, reads, 1)
        yes, no = ([_item(scope.after(reads), 0) for _ in range(count)] for count in (2, 1))
        return one_of(yes + no, "if ", test, " then ", _listed(yes), " else ", _listed(no), " end if")
    if scope.chance(0.06):
        return assertion(scope, 1)
    guard = optional(" if ", signal_expression(scope, reads, 1)) if scope.chance(0.6) else ""
    shared = [signal for signal in scope.after(reads).emittable() if not signal.single]
    signal = scope.recent([*scope.rng.sample(scope.probes, min(3, len(scope.probes))), *shared])
    value = (" <= ", emitted_value(scope, signal, reads)) if signal.type else ()
    targets, name = [signal], signal.name
    if signal.family and scope.chance(0.7):
        targets, name = signal.family, member(scope, signal.family, reads, waits=False)
    scope = scope.after(reads)
    delayed = signal.registered or scope.chance(0.1) or not set(targets) <= {*scope.probes, *scope.emittable()}
    for target in [] if delayed else targets:
        scope.note_emission(target)
    return action(scope, "next " * delayed, "?" * bool(value), name, *value, guard)


def assertion(scope, _):
    reads = set()
    test = signal_expression(scope, reads, 1)
    name = free_input(scope).name
    rest = f" or {name} or not pre({name})" if scope.risky() else f" or {name} or not {name}"
    return action(scope.after(reads), f"assert {scope.world.name('Sure')} = (", test, rest, ")")


def calculation(scope, _):
    """Shows a value that nothing else needs, so that the operators get their share of tests."""
    reads = set()
    if scope.chance(0.65):
        type_, value = "unsigned<[64]>", numbers.number(scope, reads, scope.rng.randint(1, 3)).tree
    else:
        type_ = ranges.some_vector_type(scope.rng)
        value = expression(scope, type_, reads)
    return show(scope.after(reads), type_, value)


def always(scope, size):
    body = observed(restart_body(scope, scope.guards), size - 1)
    return wrapped(body, "always", body.tree, "end", instant=False, ends=False)


def if_case(scope, size):
    arms, cases = [], []
    *sizes, last = split(scope, size - 1, 3)
    for part in sizes:
        reads = set()
        test = signal_expression(scope, reads)
        scope = scope.after(reads)
        arms.append(observed(scope, part))
        cases.append(node(FIXED, test, " do", arms[-1].tree))
    arms.append(observed(scope, last))
    return one_of(arms, "if case ", listing(cases, "case "), optional("default do", arms[-1].tree), "end if")


def mixed_wait(scope, _):
    reads = set()
    times = scope.rng.choice(["", "", "2 times "])
    test = free_input(scope).name, scope.rng.choice([" and ", " or "]), condition(scope, reads)
    shown = probe(scope.resumed().after(reads))
    return one_of([pause(scope), later(shown)], f"await {times}", *test, " do", shown.tree, "end await")


def braces(scope, size):
    body = statement(scope, size)
    return wrapped(body, scope.rng.choice(["{", "{ // a comment", "{ /* a comment */"]), body.tree, "}")


FORMS = [
    Form(16, weak_suspend),
    Form(6, array),
    Form(4, signal_array),
    Form(4, qualified_signal),
    Form(2, dopar),
    Form(1, always),
    Form(1.5, if_case),
    Form(1, braces),
    Form(12, write_element, compound=False),
    Form(4, fill, compound=False),
    Form(16, emission_list, compound=False),
    Form(16, calculation, compound=False),
    Form(2, assertion, compound=False),
    Form(3, mixed_wait, compound=False),
]
