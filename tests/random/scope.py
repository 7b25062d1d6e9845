"""What the generator knows at a point of the program that it is writing."""

import random
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.random.profiles import Profile


class Dependencies:
    """Which signal waits for which, within an instant. Keeping this graph acyclic keeps the program so.

    Signals and the entries of loops are numbered in the order of their creation.
    """

    def __init__(self):
        self.causes = []

    def add(self, causes=()):
        self.causes.append(set(causes))
        return len(self.causes) - 1

    def closure(self, nodes, above=-1):
        """`nodes` and all that they wait for, looking only through the nodes created after `above`."""
        found, stack = set(nodes), list(nodes)
        while stack:
            current = stack.pop()
            if current > above:
                stack += self.causes[current] - found
                found |= self.causes[current]
        return found


@dataclass(eq=False)
class Signal:
    """A signal, a sensor or a trap."""

    name: str
    number: int
    type: str | None = None
    combine: str | None = None
    initialized: bool = False
    testable: bool = True
    emittable: bool = True
    sensor: bool = False
    returns: bool = False
    free: bool = False  # an input that the program never emits
    loops: int = 0  # around its declaration
    emitters: int = 0
    registered: bool = False
    temporary: bool = False
    family: tuple = field(default=(), repr=False)  # all the elements of its array

    @property
    def single(self):
        return self.type is not None and not self.combine

    @property
    def channel(self):
        return f"combine {self.type} with {self.combine}" if self.combine else self.type


@dataclass(eq=False)
class Variable:
    name: str
    type: str
    element: str | None = None  # these two describe an array
    shape: tuple = ()


@dataclass
class World:
    """What all the scopes of a program share."""

    rng: random.Random
    profile: Profile
    forms: list
    risk: float  # the odds of each chance to allow a run-time error
    cyclic: bool
    recklessness: float  # the odds that an emission ignores the dependencies
    dependencies: Dependencies = field(default_factory=Dependencies)
    modules: list = field(default_factory=list)
    declarations: list = field(default_factory=list)  # found necessary on the way, for the main module
    exclusive: list = field(default_factory=list)  # inputs that are never present together
    names: int = 0
    more_data: object = None  # a function that adds to the expressions of v7

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"


class Scope(NamedTuple):
    world: World
    types: tuple = ()
    extension: object = None  # a module that adds to expressions and tests
    signals: tuple = ()
    probes: tuple = ()  # outputs that nothing reads, so that they can be emitted anywhere
    variables: tuple = ()  # those that may be read here
    owned: tuple = ()  # the variables and single signals that no parallel branch writes
    traps: tuple = ()
    caught: tuple = ()  # the valued traps that `??` may read
    defined: tuple = ()  # signals known to have a value, although they have no initial one
    constants: tuple = ()  # (name, type)
    functions: tuple = ()  # (name, parameter types, result type)
    waits: frozenset = frozenset()  # what control depends on at this point of the instant
    guards: frozenset = frozenset()  # what it depends on when it resumes from a pause
    indices: tuple = ()  # (name, number of copies) of each `dopar` around
    loops: int = 0
    in_main: bool = True
    may_exec: bool = True
    weighty: bool = False  # much code hangs on the tests of this statement, so they must go both ways

    @property
    def rng(self):
        return self.world.rng

    @property
    def profile(self):
        return self.world.profile

    def chance(self, odds):
        return self.rng.random() < odds

    def risky(self):
        return self.chance(self.world.risk)

    def recent(self, choices):
        """One of the choices, the last ones (the innermost) most often."""
        return choices[-1 - int(len(choices) * self.rng.random() ** 2.2)]

    def after(self, waits):
        return self._replace(waits=self.waits | waits)

    def resumed(self):
        return self._replace(waits=self.guards)

    def has_value(self, signal):
        return signal.type is not None and (signal.initialized or signal.sensor or signal in self.defined)

    def new_signal(self, name, type_=None, combine=None, **facts):
        return Signal(name, self.world.dependencies.add(), type_, combine, loops=self.loops, **facts)

    def emittable(self):
        """The signals whose emission here closes no cycle."""
        awaited = () if self.chance(self.world.recklessness) else self.world.dependencies.closure(self.waits)
        return [signal for signal in self.signals if signal.emittable and signal.number not in awaited]

    def note_emission(self, signal):
        signal.emitters += 1
        if not signal.registered:
            self.world.dependencies.causes[signal.number] |= self.waits

    def branches(self, count):
        """The scopes of parallel branches: each variable goes to one of them, or is read by all."""
        owners = {item: self.rng.randrange(count + isinstance(item, Variable)) for item in self.owned}
        return [
            self._replace(
                owned=tuple(item for item in self.owned if owners[item] == branch),
                variables=tuple(v for v in self.variables if owners.get(v, count) in (branch, count)),
            )
            for branch in range(count)
        ]
