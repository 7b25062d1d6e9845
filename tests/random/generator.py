"""Random Esterel programs, as text. The same seed and profile always give the same program."""

import random

from tests.random import calls, clocks, control, cycles, declarations, host, modules, ranges
from tests.random.expressions import literal
from tests.random.pieces import Form, following, in_parallel, in_sequence, observed, probe, split, statement, wrapped
from tests.random.profiles import PROFILES
from tests.random.scope import Scope, World
from tests.random.tree import FIXED, node, optional, text
from tests.random.v7 import expressions as v7_expressions
from tests.random.v7 import statements as v7_statements
from tests.random.v7 import structures

MAIN = "Main"
SIXTEEN_BITS = "% for --integer-bits 16\n"  # the first line of such a program
FORMS = control.FORMS + declarations.FORMS + calls.FORMS + modules.FORMS + cycles.FORMS


def generate(seed, profile="data"):
    """`profile` is a Profile or a key of PROFILES. The main module is MAIN, and it runs all the others."""
    return text(generate_tree(seed, profile))


def generate_tree(seed, profile="data"):
    profile = PROFILES[profile] if isinstance(profile, str) else profile
    world = _world(random.Random(seed), profile)
    scope, lines = _data_objects(Scope(world, _types(world.rng, profile), v7_expressions if profile.v7 else None))
    shared = [type_ for type_ in scope.types if profile.abstract or not ranges.is_aggregate(type_)]
    outside, interface = _interface(scope._replace(types=tuple(shared)))
    scope = outside._replace(types=scope.types)
    lines += interface + _relations(scope)
    if profile.structures:
        return _with_structures(scope, lines)
    return _whole(scope, lines, _bare_body(scope) if profile.bare else _body(scope))


def _with_structures(scope, lines):
    scope, more, held = structures.interface(scope)
    body = _body(scope)
    body = in_parallel(body, structures.holding(scope, held))
    whole = _whole(scope, ["extends data Shapes;", *lines, *more], body)
    return node(FIXED, whole, structures.units(scope.types))


def _whole(scope, lines, body):
    profile, world = scope.profile, scope.world
    header = [optional(line, "\n") for line in lines + world.declarations]
    opening = f"module {clocks.CORE}:\n" if profile.clocks else "main " * profile.v7 + f"module {MAIN}:\n"
    main = node(FIXED, opening, *header, body.tree, "end module\n")
    if profile.clocks:
        main = node(FIXED, clocks.around_core(world.rng, MAIN, lines), main)
    return node(FIXED, SIXTEEN_BITS * (profile.integer_bits == 16), main, *[module.tree for module in world.modules])


def _world(rng, profile):
    # Each program has its own taste in statements, so that some are dense in what is rare on average.
    emphasis = 4 if profile.size < 15 else 1  # or a small program would seldom have any
    forms = FORMS + [form._replace(weight=form.weight * emphasis) for form in structures.FORMS] * profile.structures
    forms = [form for form in forms if not form.needs or getattr(profile, form.needs)]
    forms += v7_statements.FORMS * profile.v7 + [Form(8, structures.finalize)] * profile.clocks
    forms = [form._replace(weight=form.weight * rng.choice([0.3, 1, 1, 1, 2.5])) for form in forms]
    risk = rng.choice([0.05, 0.2, 0.4]) if rng.random() < profile.faults else 0
    cyclic = rng.random() < profile.cycles
    recklessness = rng.choice([0, 1, 1] if profile.size < 15 else [0, 0, 0.3, 1]) if cyclic else 0
    return World(rng, profile, forms, risk, cyclic, recklessness, more_data=profile.structures and structures.data)


def _types(rng, profile):
    types = ["integer", "boolean"] + ["float", "double", "string"] * profile.software
    types += ["Token"] * (profile.host and profile.abstract)
    if profile.v7:
        types += [ranges.some_sized_type(rng) for _ in range(4)] + [ranges.some_vector_type(rng) for _ in range(2)]
    return (*structures.named_types(rng, types), *types) if profile.structures else tuple(types)


def _data_objects(scope):
    profile, lines = scope.profile, []
    if profile.data:
        lines.append("constant Three = 3, Minus = -2 : integer, Yes = true : boolean;")
        scope = scope._replace(constants=(("Three", "integer"), ("Minus", "integer"), ("Yes", "boolean")))
    if profile.v7:
        lines.append(f"constant Table : integer[5] = {{3, -1, 0x{2 ** (profile.integer_bits - 1) - 1:X}, 0, 12}};")
    if profile.host:
        constants, functions = host.within(profile, host.CONSTANTS), host.within(profile, host.FUNCTIONS)
        lines += [*["type Token;"] * profile.abstract, *[f"constant {name} : {type_};" for name, type_ in constants]]
        lines += [f"function {f}({', '.join(types)}) : {to};" for f, types, to in (*functions, host.TOO_LONG)]
        scope = scope._replace(constants=scope.constants + constants, functions=functions)
    lines += [host.STRUCTURED] * (profile.host and profile.structures and profile.abstract)
    procedures = host.within(profile, host.PROCEDURES) * profile.host
    for keyword, table in (("procedure", procedures), ("task", host.TASKS * profile.tasks)):
        lines += [f"{keyword} {name}({', '.join(refs)})({', '.join(values)});" for name, refs, values in table]
    return scope, lines


def _interface(scope):
    profile, rng = scope.profile, scope.rng
    some = declarations.some_signal
    small = profile.size < 15
    may_emit_inputs = not small and not profile.clocks
    inputs = [scope.new_signal(f"I{n}", emittable=False, free=True) for n in range(profile.inputs)]
    probes = [scope.new_signal(f"O{n}", testable=False) for n in range(min(24, 2 + profile.size // 5))]
    outputs = [some(scope, f"X{n}") for n in range(1 if small else rng.randint(1, 2 + profile.size // 30))]
    if profile.bare:
        probes, outputs = probes[:1], outputs + [some(scope, f"X{n + 1}") for n in range(rng.randint(0, 2))]
    both = [some(scope, "B0", valued=0)] if may_emit_inputs and scope.chance(0.3) else []
    sensors = []
    if may_emit_inputs and scope.chance(0.2):  # an input that the program emits too
        inputs.append(scope.new_signal("E0"))
    if profile.data:
        inputs.append(scope.new_signal("N0", "integer", emittable=False, initialized=True))
        inputs += [some(scope, f"N{n + 1}", valued=1, emittable=False) for n in range(rng.randint(0, 2 - small))]
        probes += [scope.new_signal(f"Sum{n}", "integer", "+", testable=False) for n in range(1 + len(probes) // 3)]
        if profile.quirks:  # these show the order of the emissions, which v5_100 leaves open
            channels = [("float", "+"), ("double", rng.choice("+*"))] * profile.software
            channels += [("integer", "mix")] * profile.host
            probes += [scope.new_signal(f"Fold{n}", *channel, testable=False) for n, channel in enumerate(channels)]
        types = [declarations.some_type(scope) for _ in range(rng.randint(0, 2 - small))]
        sensors = [
            scope.new_signal(f"G{n}", t, testable=False, emittable=False, sensor=True) for n, t in enumerate(types)
        ]
        if may_emit_inputs and scope.chance(0.2):
            combine = "mix" if profile.host and profile.quirks else "+"
            both.append(scope.new_signal("B1", "integer", combine, initialized=True))
    if profile.v7:
        inputs += [
            scope.new_signal(f"U{n}", t, emittable=False, initialized=True) for n, t in enumerate(scope.types[-5:-1])
        ]
    roles = {"input": inputs, "sensor": sensors, "output": probes + outputs, "inputoutput": both}
    lines = [f"{role} {_declaration(scope, signal)};" for role, signals in roles.items() for signal in signals]
    scope = declarations.with_signals(scope, sensors + inputs + both + outputs)
    scope = scope._replace(probes=tuple(probes))
    return _v7_interface(scope, lines) if profile.v7 and not small else (scope, lines)


def _v7_interface(scope, lines):
    inputs, input_text = v7_statements.signal_family(scope, "V", emittable=False)
    outputs, output_text = v7_statements.signal_family(scope, "W")
    registered = scope.new_signal("Late", registered=True)
    lines = [*lines, f"input {input_text};", f"output {output_text};", "output Late : reg;"]
    if scope.chance(0.3):
        lines.append(text(v7_statements.assertion(scope, 1).tree).strip() + ";")
    return declarations.with_signals(scope, [*inputs, *outputs, registered]), lines


def _declaration(scope, signal):
    initial = f" := {literal(scope, signal.type)}" if signal.initialized else ""
    return f"{signal.name}{initial} : {signal.channel}" if signal.type else signal.name


def _relations(scope):
    names, lines = [signal.name for signal in scope.signals if signal.free], []
    if scope.profile.relations and scope.chance(0.4):
        scope.world.exclusive = scope.rng.sample(names, scope.rng.randint(2, min(3, len(names))))
        lines.append(f"relation {' # '.join(scope.world.exclusive)};")
    if scope.profile.relations and scope.chance(0.2):
        premise, conclusion = scope.rng.sample(names, 2)
        if not {premise, conclusion} <= set(scope.world.exclusive):
            lines.append(f"relation {premise} => {conclusion};")
    return lines


def _watched(scope, size):
    """A loop that a rare event restarts, in case it is stuck."""
    loop = control.loop(scope._replace(loops=1), size)
    return wrapped(loop, "loop", loop.tree, "each [I0 and pre(I1) and not pre(I0)]")


def _bare_body(scope):
    """Mostly with no loop around it. Its logic folds to constants in ways that a busy program's does not."""
    build = scope.rng.choice([statement, control.parallel, control.loop, declarations.talk, *[declarations.relay] * 3])
    body = build(scope, scope.rng.randint(3, scope.profile.size))
    return in_sequence(body, probe(following(scope, body))) if scope.chance(0.7) else body


def _body(scope):
    """Threads that mostly start again when they end, so that the program stays busy."""
    size = scope.profile.size
    width = scope.rng.randint(1, 1 + min(5, size // 15))
    threads = []
    for branch, part in zip(scope.branches(width), split(scope, size, width), strict=True):
        build = scope.rng.choice([control.loop] * 4 + [_watched] * 5 + [control.restart, observed])
        threads.append(build(branch, part))
    body = in_parallel(*threads) if width > 1 else threads[0]
    # After its end, a program compiled by v5_100 may still echo an inputoutput.
    return body if scope.profile.quirks else in_sequence(body, control.halt(scope, 1))
