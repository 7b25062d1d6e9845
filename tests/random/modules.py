"""Submodules and `run`. A submodule reads its inputs and emits its outputs, never the reverse."""

from typing import NamedTuple

from tests.random.expressions import literal
from tests.random.pieces import Form, Piece, observed, wrapped
from tests.random.scope import Scope
from tests.random.tree import OPTIONAL, STATEMENT, Node, node
from tests.random.v7.statements import copies

GENERIC_UNITS = """data {0}Data:
generic constant Size : unsigned = 1; generic type Cell; constant Last : unsigned = Size - 1;
end data
interface {0}Ports:
extends data {0}Data;
{1}
end interface
"""


class Module(NamedTuple):
    name: str
    inputs: list
    outputs: list
    body: Piece
    tree: Node


def _module(caller, size):
    world = caller.world
    scope = Scope(
        world, tuple(t for t in caller.types if t != "Token"), caller.extension, in_main=False, may_exec=False
    )
    inputs = [scope.new_signal(f"I{n}", emittable=False, free=True) for n in range(scope.rng.randint(2, 3))]
    outputs = [scope.new_signal(f"O{n}", testable=False) for n in range(scope.rng.randint(1, 3))]
    declarations = [f"input {', '.join(s.name for s in inputs)}; output {', '.join(s.name for s in outputs)};"]
    if scope.profile.data:
        inputs.append(scope.new_signal("N0", "integer", emittable=False, initialized=True))
        outputs.append(scope.new_signal("Sum0", "integer", "+", testable=False))
        declarations += [
            "input N0 : integer; output Sum0 : combine integer with +;",
            "type Item; constant K : integer, Twelve = 12 : integer; function F(integer, integer) : integer;",
        ]
        constants = ("K", "integer"), ("Twelve", "integer")
        scope = scope._replace(constants=constants, functions=(("F", ("integer", "integer"), "integer"),))
    scope, name, units = scope._replace(signals=tuple(inputs), probes=tuple(outputs)), world.name("Part"), ""
    if scope.profile.v7:
        body = _generic_body(scope, size)
        units = GENERIC_UNITS.format(name, "\n".join(declarations))
        declarations = [f"extends {name}Ports;", *["extends data Shapes;"] * scope.profile.structures]
    else:
        body = observed(scope, size)
    end = "." if scope.chance(0.1) else "end module"
    tree = node(OPTIONAL, units, f"module {name}:\n", "\n".join(declarations), body.tree, end, "\n")
    world.modules.append(Module(name, inputs, outputs, body, tree))
    return world.modules[-1]


def _generic_body(scope, size):
    body = observed(copies(scope, "copy", 2), min(size, 10))
    first = "var cell : Cell := Last in cell := trunc(cell + ?N0); emit ?Sum0 <= trunc(cell) end var;"
    return wrapped(body, f"{first}\nfor copy < Size dopar", body.tree, "end for", waits=body.seen)


def run(scope, size):
    modules = scope.world.modules
    module = scope.rng.choice(modules) if modules and size < 8 and scope.chance(0.6) else _module(scope, size - 1)
    actuals = {}
    for formal in module.inputs:
        readable = [s for s in scope.signals if s.testable and not s.returns and (s.initialized or not s.type)]
        fitting = [signal for signal in readable if signal.type == formal.type]
        free = [signal for signal in fitting if (signal.free or signal.name == "N0") and signal not in actuals.values()]
        actuals[formal.name] = scope.rng.choice(free) if free and scope.chance(0.7) else scope.recent(fitting)
    scope = scope.after(scope.guards | {signal.number for signal in actuals.values()})
    for formal in module.outputs:
        candidates = [*scope.probes, *[signal for signal in scope.emittable() if not signal.registered]]
        actual = scope.rng.choice([s for s in candidates if (s.type, s.combine) == (formal.type, formal.combine)])
        actuals[formal.name] = actual
        scope.note_emission(actual)
    pairs = [f"{actual.name} / {formal}" for formal, actual in actuals.items() if actual.name != formal]
    renamings = [f"signal {', '.join(pairs)}"] if pairs else []
    if scope.profile.data:
        function = scope.rng.choice(
            ["+", "-" if scope.profile.quirks else "+", "*", *[f[0] for f in scope.functions if f[0] in ("mix", "F")]]
        )
        constant = scope.rng.choice([literal(scope, "integer"), *[c for c, t in scope.constants if t == "integer"]])
        renamings += [f"function {function} / F", f"constant {constant} / K", "type integer / Item"]
    if scope.profile.v7:
        renamings += [
            f"type unsigned<[{scope.rng.choice([1, 5, 40])}]> / Cell",
            *["constant 2 / Size"] * scope.chance(0.6),
        ]
    keyword = "copymodule" if scope.chance(0.1) else "run"
    label = scope.world.name("Copy") + " / " if scope.chance(0.15) else ""
    brackets = f" [{'; '.join(scope.rng.sample(renamings, len(renamings)))}]" if renamings else ""
    tree = node(STATEMENT, f"{keyword} {label}{module.name}{brackets}")
    return module.body._replace(tree=tree, waits=scope.waits, seen=scope.waits)


FORMS = [Form(3, run, "modules")]
