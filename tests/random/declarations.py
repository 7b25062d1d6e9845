"""Local signals, variables and traps, and the statements that use them."""

from tests.random import ranges
from tests.random.control import close, loop, present
from tests.random.expressions import REALS, event, expression, free_input, literal
from tests.random.pieces import (
    Form,
    action,
    emission,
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
from tests.random.tree import FIXED, STATEMENT, listing, node, optional

COMBINERS = {"integer": ["+", "+", "*"], "boolean": ["and", "or"], "float": ["+"], "double": ["+"]}


def some_type(scope):
    return scope.rng.choice(["integer", "integer", *scope.types])


def some_signal(scope, name, valued=0.5, **facts):
    if not (scope.profile.data and scope.chance(valued)):
        return scope.new_signal(name, **facts)
    type_ = some_type(scope)
    combiners = _combiners(scope, type_, facts.get("emittable", True))
    combine = scope.rng.choice(combiners) if combiners and scope.chance(0.65) else None
    return scope.new_signal(name, type_, combine, initialized=scope.chance(0.8), **facts)


def _combiners(scope, type_, emittable):
    if bounds := ranges.bounds(type_):
        may_overflow = emittable and ranges.width(*bounds) <= 48 and scope.risky()
        return ["+"] if may_overflow else ["&", "|", "^"] * (ranges.filled(*bounds) == bounds)
    if ranges.vector_width(type_):
        return ["and", "or", "xor"]
    if type_ == "integer" and scope.profile.host and scope.in_main:
        return [*COMBINERS[type_], "larger", *["mix", "mix"] * scope.profile.quirks]
    return COMBINERS.get(type_, []) + ["*"] * (type_ in REALS and scope.profile.quirks)


def _declared(scope, signals, reads):
    """The text of a list of signals or traps. In v5 a `?S` in their initial values may be a stale one."""
    reader = scope if scope.profile.quirks else scope._replace(signals=(), caught=())
    items = []
    for signal in signals:
        if signal.initialized:
            value = expression(reader, signal.type, reads, 1)
            items.append(node(FIXED, signal.name, " := ", value, f" : {signal.channel}"))
        else:
            channel = scope.rng.choice([" : {}", "({})"]).format(signal.channel) if signal.type else ""
            items.append(signal.name + channel)
    return listing(items)


def _name(scope, prefix, visible):
    """A new name, or now and then one that hides an outer local declaration."""
    names = [item.name for item in visible if item.name.startswith(prefix)]
    return scope.rng.choice(names) if names and scope.chance(0.08) else scope.world.name(prefix)


def _names(scope, prefix, visible):
    return list(dict.fromkeys(_name(scope, prefix, visible) for _ in range(scope.rng.choice([1, 1, 2, 2, 3]))))


def _hiding(outer, inner):
    names = {item.name for item in inner}
    return (*(item for item in outer if item.name not in names), *inner)


def with_signals(scope, signals):
    return scope._replace(
        signals=_hiding(scope.signals, signals), owned=(*scope.owned, *[s for s in signals if s.single])
    )


def local_signals(scope, size):
    signals = [some_signal(scope, name) for name in _names(scope, "S", scope.signals)]
    reads = set()
    declared = _declared(scope, signals, reads)
    inner = with_signals(scope.after(reads), signals)
    for signal in signals:
        scope.world.dependencies.causes[signal.number] |= inner.waits if signal.initialized else set()
    body = scope.rng.choice([statement, talk, talk, _talk_across_instants, *[_chorus] * 3 * bool(signals[-1].combine)])(
        inner, size - 1
    )
    return wrapped(body, "signal ", declared, " in", body.tree, close(scope, "signal"))


def talk(scope, size):
    """One branch that is sure to emit the innermost signal, beside one that is sure to read it."""
    signal, (speaker, listener) = scope.signals[-1], scope.branches(2)
    speaker_size, listener_size = split(scope, size, 2)
    before = statement(speaker, speaker_size)
    speech = in_sequence(before, emit(following(speaker, before), 1, signal))
    hearing = _listen(listener, signal)
    hearing = in_sequence(hearing, statement(following(listener, hearing), listener_size))
    return in_parallel(*scope.rng.sample([speech, hearing], 2))


def _chorus(scope, size):
    """Three or four branches that may emit the innermost signal in one instant, and one that reads it."""
    signal = scope.signals[-1]
    *speakers, listener = scope.branches(scope.rng.randint(4, 5))
    speeches = []
    for speaker, part in zip(speakers, split(scope, size, len(speakers)), strict=True):
        before = statement(speaker, part) if scope.chance(0.4) else probe(speaker)
        speeches.append(in_sequence(before, emit(following(speaker, before), 1, signal)))
    return in_parallel(*scope.rng.sample([*speeches, _listen(listener, signal)], len(speeches) + 1))


def relay(scope, size):
    """Short branches that end. The first waits for an input, and each of the others for what the one before emits."""
    rng, threads, awaited = scope.rng, [], free_input(scope)
    for inner in scope.branches(2 + (size > 8)):
        before = rng.choice([[], [probe(inner)], [probe(inner)], [statement(inner, 1)]])
        inner = following(inner, before[0]) if before else inner
        immediate = scope.chance(0.6)
        event_text = "immediate " * immediate + awaited.name
        heard = inner.after(inner.guards | {awaited.number})
        if scope.chance(0.7):
            waiting = action(heard, f"await {event_text}")
        else:
            waiting = action(heard, "abort", sustain(heard, 1).tree, f"when {event_text}")
        awaited = rng.choice([signal for signal in heard.emittable() if not signal.single] or [awaited])
        after = [emit(heard, 1, awaited)] * (not threads or scope.chance(0.5))
        threads.append(in_sequence(*before, waiting._replace(instant=immediate), *after))
    return in_parallel(*rng.sample(threads, len(threads)))


def _talk_across_instants(scope, size):
    """Reads the innermost signal as it starts and emits it as it ends: a loop around must keep the two apart."""
    signal = scope.signals[-1]
    first = _listen(scope, signal, "present")
    middle = observed(following(scope, first), size)
    pieces = [first, middle, pause(scope), emit(scope.resumed(), 1, signal)]
    return in_sequence(*pieces, _listen(following(scope, pieces[-1]), signal, "present"))


def _listen(scope, signal, how=None):
    how = how or scope.rng.choice(["present", "await", "await immediate"])
    heard = scope._replace(waits=scope.waits | scope.guards | {signal.number}, defined=(*scope.defined, signal))
    shown = show(heard, signal.type, f"?{signal.name}") if signal.type else probe(heard)
    test = f"pre({signal.name})" if not signal.type and scope.chance(0.25) else signal.name
    shown = wrapped(shown, f"present {test} then", shown.tree, "end")
    if how == "present":
        return shown
    waiting = f"{how} [{signal.name} or {free_input(scope).name}] do"
    return wrapped(shown, waiting, shown.tree, "end", instant=how != "await")


def show(scope, type_, value):
    """Brings a value to an output."""
    if (bits := ranges.vector_width(type_)) > 64:
        words = [node(FIXED, "(", value, f")[{low}..{low + 63}]") for low in {*range(0, bits - 64, 64), bits - 64}]
        value = node(FIXED, *[part for word in words for part in (" xor ", word)][1:])
    if bits:
        value = node(FIXED, "bin2u(", value, ")")
    if ranges.vector_width(type_) or ranges.bounds(type_):  # every bit of it counts
        type_, value = "integer", node(FIXED, "trunc(", value, " ^ (", value, " >> 32))")
    fitting = [signal for signal in scope.probes if signal.type == type_]
    if type_ == "integer" or fitting and scope.chance(0.7):
        signal = scope.rng.choice(fitting)
        scope.note_emission(signal)
        return action(scope, f"emit {signal.name}(", node(type_, value), ")")
    shown = probe(scope)
    test = "" if type_ == "boolean" else f" {'>' if type_ in REALS else '='} {literal(scope, type_)}"
    return wrapped(shown, "if ", node("boolean", value, test), " then", shown.tree, "end")


def emit(scope, _, wanted=None):
    signals = [s for s in scope.emittable() if not s.single or s in scope.owned or scope.risky()]
    awaited = [signal for signal in signals if signal.number in scope.waits]  # only if the program is reckless
    signals = awaited or signals
    if not signals or (wanted not in signals and scope.chance(0.25)):
        return probe(scope)
    signal = wanted if wanted in signals else scope.recent(signals)
    if not signal.single or scope.risky():
        return emission(scope, signal)
    if signal.loops == scope.loops and not signal.emitters:  # it runs once, if it stays the only emitter
        signal.emittable = False
        return emission(scope, signal)
    if signal not in scope.resumed().emittable():
        return probe(scope)
    # A thread resumes from one pause in an instant, so these emitters exclude each other.
    return in_sequence(pause(scope), emission(scope.resumed(), signal))


def sustain(scope, _):
    scope = scope.after(scope.guards)
    signals = [signal for signal in scope.emittable() if not signal.single or scope.risky()]
    piece = emission(scope, scope.recent([*scope.probes, *signals]), "sustain")
    return piece._replace(instant=False, ends=False)


def variables(scope, size):
    declared = [Variable(name, some_type(scope)) for name in _names(scope, "v", scope.variables)]
    reads, items, first = set(), [], []
    for variable in declared:
        if scope.chance(0.85):
            value = expression(scope, variable.type, reads, 1)
            items.append(node(FIXED, variable.name, " := ", value, f" : {variable.type}"))
        else:
            items.append(f"{variable.name} : {variable.type}")
            first += [] if scope.risky() else [f"{variable.name} := {literal(scope, variable.type)}"]
    inner = scope.after(reads)._replace(
        variables=_hiding(scope.variables, declared), owned=_hiding(scope.owned, declared)
    )
    body = loop(inner, size, _update) if scope.chance(0.3) else _update(inner, size - 1)
    body = in_sequence(*[action(inner, assignment) for assignment in first], body)
    return wrapped(body, "var ", listing(items), " in", body.tree, close(scope, "var"))


def _update(scope, size):
    """A statement, then a change of the innermost variable that shows at an output."""
    variable = scope.variables[-1]
    body = statement(scope, size)
    changed = assign(following(scope, body), 1, variable)
    return in_sequence(body, changed, show(following(scope, changed), variable.type, variable.name))


def writable(scope, type_=None):
    return [v for v in scope.variables if v in scope.owned and not v.shape and type_ in (None, v.type)]


def assign(scope, _, variable=None):
    if not writable(scope):
        return None
    variable, reads = variable or scope.recent(writable(scope)), set()
    value = expression(scope, variable.type, reads)
    if variable.type == "integer" and scope.chance(0.5):
        value = node("integer", variable.name, scope.rng.choice([" + ", " * 3 + ", " * -1 + "]), value)
    return action(scope.after(reads), f"{variable.name} := ", value)


def trap(scope, size):
    traps = [some_signal(scope, name, valued=0.35, emittable=False) for name in _names(scope, "T", scope.traps)]
    reads = set()
    declared = _declared(scope, traps, reads)
    inner = scope.after(reads)._replace(traps=_hiding(scope.traps, traps))
    handler_size = scope.rng.choice([0, 1, size // 3])
    body = scope.rng.choice([statement, _escape, _race, _race])(inner, size - 1 - handler_size)
    numbers = frozenset(trap.number for trap in traps)
    exited = scope._replace(waits=body.seen)
    handled = action(exited)
    parts = []
    if handler_size:
        width = scope.rng.choice([1, 1, 2, 3]) if len(traps) > 1 else 1
        conditions = [_trap_condition(scope, traps) for _ in range(width)]
        scopes = [s._replace(caught=known) for s, (_, known) in zip(exited.branches(width), conditions, strict=True)]
        handlers = list(map(observed, scopes, split(scope, handler_size, width)))
        parts = [optional(f"handle {c} do", h.tree) for (c, _), h in zip(conditions, handlers, strict=True)]
        handled = handlers[0] if len(traps) == 1 else one_of([in_parallel(*handlers), handled])
    outcomes = [body._replace(quick=body.quick - numbers, waits=body.seen)]
    outcomes.append(handled if body.quick & numbers else later(handled))
    piece = one_of(outcomes, "trap ", declared, " in", body.tree, *parts, close(scope, "trap"))
    return piece._replace(ends=body.ends or (handled.ends and any(trap.emitters for trap in traps)))


def _trap_condition(scope, traps):
    """A handler's condition, and the traps that have a value when it holds."""
    first, second = scope.rng.choice(traps), scope.rng.choice(traps)
    shapes = ["{0}"] * 3 + ["{0} and {1}", "{0} or {1}", "{0} and not {1}", "not ({0} or {1})"] * (len(traps) > 1)
    shape = scope.rng.choice(shapes)
    known = first.type and (first.initialized or "or" not in shape or scope.risky())
    return shape.format(first.name, second.name), (first,) if known else ()


def _escape(scope, size):
    body = statement(scope, size)
    after = following(scope, body)
    return in_sequence(body, exit_trap(after, 1, scope.traps[-1]) or probe(after))


def _race(scope, size):
    """A statement, in parallel with a branch that exits the innermost trap sooner or later."""
    body = statement(scope, size)
    scope = scope._replace(variables=(), owned=())

    def attempt(inner, _):
        return exit_trap(inner, 1, scope.traps[-1]) or present(inner, 2)

    return in_parallel(*scope.rng.sample([body, loop(scope, 2, attempt)], 2))


def exit_trap(scope, _, wanted=None):
    """Mostly under a test, so that what follows is no dead code."""
    traps = [trap for trap in scope.traps if not (trap.single and trap.emitters) or scope.risky()]
    if not traps:
        return None
    trap, reads = wanted if wanted in traps else scope.recent(traps), set()
    trap.emitters += 1
    value = ("(", emitted_value(scope, trap, reads), ")") if trap.type else ()
    tree = node(STATEMENT, f"exit {trap.name}", *value)
    facts = {"instant": False, "ends": False}
    if scope.chance(0.75):
        tree, facts = node(STATEMENT, "present ", event(scope, reads)[0], " then", tree, "end"), {}
    return action(scope.after(reads))._replace(tree=tree, quick=frozenset([trap.number]), **facts)


FORMS = [
    Form(10, local_signals),
    Form(7, variables, "data"),
    Form(10, trap),
    Form(24, emit, compound=False),
    Form(2.5, sustain, compound=False),
    Form(12, assign, "data", compound=False),
    Form(10, exit_trap, compound=False),
]
