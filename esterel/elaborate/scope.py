"""The state of the walk: what a name can stand for, the names that one module sees, and what all modules share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar

from esterel.diagnostics import Diagnostic, nearest
from esterel.elaborate.library import Abandoned, Member, Mistake, UnitLibrary, too_deep, too_large
from esterel.elaborate.rules import Sharing
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Pre, Present
from esterel.ir.kernel.data import Constant, Expression, Function, Literal, Procedure, Role, Signal, Value, Variable
from esterel.ir.kernel.terms import Label
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, StructField, Type
from esterel.ir.values import first_value
from esterel.source import MAX_NESTING, MAX_TOKENS, Instance, Place, Source
from esterel.support.record import record, replace
from esterel.syntax import tree as s

# What a name can stand for


class DeclaredType(NamedTuple):
    """A type, or with dimensions (outermost first) an array of it."""

    element: Type
    dimensions: tuple[int, ...] = ()

    def __str__(self) -> str:
        name, bracket, width = str(self.element).partition("[")
        return name + "".join(f"[{size}]" for size in self.dimensions) + bracket + width


@record
class Entry:
    """A plain Entry stands for a declaration that was wrong: its uses are passed over in silence."""

    place: Place


@record
class TypeEntry(Entry):
    declared: DeclaredType


@record
class ConstantEntry(Entry):
    """`fixed` says whether a constant in v5's spelling has a value; it is None for those of v7."""

    values: list[Expression]
    dimensions: tuple[int, ...] = ()
    fixed: bool | None = None


@record
class VariableEntry(Entry):
    variable: Variable
    declared: DeclaredType
    is_written_in_parts: bool = False
    is_read_by_host_index: bool = False  # a part of an element is


@record
class FunctionEntry(Entry):
    target: Function | str  # or an operator, after a renaming
    parameters: tuple[Type, ...]
    result: Type


@record
class ProcedureEntry(Entry):
    procedure: Procedure
    outputs: frozenset[int] = frozenset()  # the references that are declared `out`


Part = int | tuple[tuple[StructField, int], ...]  # a bit of a vector, or the way to a field, each with its index


Origin = tuple[Source, int]  # of a declaration, in whatever instance


class NotAMemory(Exception):
    """See `expressions/memories.py`, as for the next two classes."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin


class MemoryPort(NamedTuple):
    kind: str  # write, or a read of the old or the new value
    at: Signal
    data: Signal

    @property
    def indices(self) -> Type:
        assert self.at.type
        return self.at.type


class Memory(NamedTuple):
    name: str
    origin: Origin
    element: Type
    dimensions: tuple[int, ...]
    initial: Expression | None
    ports: list[MemoryPort]


@record
class Wire:
    """One signal, with the hidden ones that v7's forms add to it. The relays of `signals.py` tie them together.

    - `emit next S` emits a hidden `S_next`, and a relay runs `present pre(S_next) then emit S(pre(?S_next)) end` in
      every instant. If S is `reg`, its readers look at `pre(S_next)` themselves: only `pre` and outputs need the relay.
    - A sized signal that is combined with `+` is emitted as a wider `S_total`, whose sum a relay checks and passes on.
    - `emit ?V[3] <= b` emits a hidden `V[3]`. A relay puts the bits that are present into the last value, and emits V.
      `emit ?P.x <= e` does likewise for a field.
    - A `value` output is a hidden signal, whose value a relay emits on the interface's `port` in every instant.
    - For `pre(?I)` on a `value` input, which is a sensor, a relay copies it to a hidden `I_copy`.
    """

    signal: Signal
    bits: dict[Signal, dict[Part, Signal]]  # take the emissions of single bits or fields of `signal` and of `following`
    combine: Op | Function | None = None
    registered: bool = False
    following: Signal | None = None  # takes `emit next`
    total: Signal | None = None  # takes the emissions, if their sum may not fit
    copy: Signal | None = None  # remembers a sensor, for `pre`
    default: Expression | None = None  # the value of a `temp` signal that is absent
    actual: Wire | None = None  # of a formal, in the instance that was met first
    reg_formal: bool = False  # an instance declares it `reg`
    emitted_now: bool = False  # by something else than `emit next`
    port: Signal | None = None
    memory: Memory | None = None  # of which this is the status
    is_emitted: bool = False  # by some statement
    tested_at: Place | None = None  # the first test of its status
    observed: bool = False  # a registered signal is itself emitted only if something needs that

    def next_signal(self) -> Signal:
        if self.following is None:
            self.following = _hidden(self.total or self.signal, "next")
            self.following.initial = self.signal.initial if self.registered else None
        return self.following

    def sensor_copy(self) -> Signal:
        self.copy = self.copy or _hidden(self.signal, "copy")
        return self.copy

    def status(self, place: Place) -> Condition:
        return Pre(self.next_signal()) if self.registered else Present(self.signal, place)

    def previous_status(self, absent: bool) -> Condition:
        self.observed = True
        return Pre(self.signal, absent)

    def value(self, place: Place, previous: bool) -> Expression:
        assert self.signal.type
        if previous and self.signal.role is Role.SENSOR:
            return Value(self.signal.type, self.sensor_copy(), place, True)
        if self.registered and not previous and not self.total:
            return Value(self.signal.type, self.next_signal(), place, True)
        self.observed = True
        return Value(self.signal.type, self.signal, place, previous)

    def emitted(self, delayed: bool) -> Signal:
        self.is_emitted = True
        self.emitted_now |= not delayed
        return self.next_signal() if delayed else self.total or self.signal

    def initialise(self, initial: Expression) -> None:
        """For a signal that is declared without an initial value."""
        self.signal.initial = self.signal.initial or initial
        if self.registered and self.following:
            self.following.initial = self.signal.initial

    def emitted_part(self, delayed: bool, part: Part) -> Signal:
        """Since the other parts are kept, the whole starts with all of them zero."""
        whole = self.emitted(delayed)
        assert whole.type
        self.initialise(Literal(whole.type, first_value(whole.type)))
        if isinstance(part, int):
            path, type_ = f"[{part}]", BOOLEAN
        else:
            path = "".join(f".{field.name}" + f"[{index}]" * bool(field.dimensions) for field, index in part)
            type_ = part[-1][0].type
        hidden = Signal(self.signal.name + path, Role.LOCAL, type_, whole.place, None, None, True)
        return self.bits.setdefault(whole, {}).setdefault(part, hidden)

    def is_needed(self) -> bool:
        return not self.registered or self.observed or self.signal.is_output


def _hidden(model: Signal, suffix: str) -> Signal:
    return Signal(f"{model.name}_{suffix}", Role.LOCAL, model.type, model.place, None, model.combine, True)


@record
class SignalEntry(Entry):
    """`role` is the one that this module declares. `tick` has no wire."""

    role: Role
    type: Type | None
    wires: list[Wire]
    dimensions: tuple[int, ...] = ()
    has_past: bool = True  # False for a `sensor`, but not for a `value` input
    has_one_status: bool = False  # `S : T[4]`, unlike `S[4] : T`, can be tested as a whole
    default: Expression | None = None  # as a Wire's, where only this module declares the signal `temp`
    has_status: bool = True  # False for a `value` output
    qualifiers: frozenset[str] = frozenset()


@record
class MemoryEntry(Entry):
    wire: Wire
    memory: Memory
    has_one_status: bool


@record
class PortEntry(Entry):
    """Its signals are entries too, named `P.S`. They have the port's dimensions before their own."""

    dimensions: tuple[int, ...]  # with those of the ports around it
    signals: list[str]


@record
class TrapEntry(Entry):
    label: Label
    signal: Signal | None  # if a value or a handler needs one


# The state of the walk

E = TypeVar("E", bound=Entry)
Key = tuple[str, str]  # a name space and a name
# How to lower each class of statement. It is passed in, since the modules that it names come back for the parts.
Lowerings = Mapping[type[s.Node], Callable[["Scope", Any], k.Statement]]
Translate = Callable[["Scope", s.Node, bool, Type | None], Expression]  # likewise for expressions

# Constants and variables share a name space, as do signals and sensors.
DATA, SIGNAL, TYPE, FUNCTION, TRAP, TRAP_VALUE = "constant", "signal", "type", "function", "trap", "trap value"
NOUNS = {DATA: "variable or constant", TRAP_VALUE: "trap"}
_new_tuple = tuple.__new__  # much quicker than calling a NamedTuple, for the place of every node


@record
class Actual:
    """The left side of a renaming. A function's is an operator where `entry` is a string."""

    entry: Entry | str
    place: Place
    formal: Place
    used: bool = False
    names: tuple[Place, ...] = ()  # in the formal: `P[1].S` has two


class Findings:
    """What the walk learns that only editors and warnings need."""

    def __init__(self) -> None:
        self.uses: list[tuple[Place, Place]] = []  # each name with its declaration
        self.namesakes: list[tuple[Place, Place]] = []  # declarations that are joined by having one name
        self.choices: dict[Origin, dict[str, Place]] = defaultdict(dict)  # the names that would do for an unknown one
        self.wires: list[Wire] = []  # of the signals that are declared, as opposed to bound
        self.comparisons: dict[Place, set[str]] = defaultdict(set)  # why each is decided, or "" where it is not
        self.inputs_emitted: list[tuple[Place, str, str]] = []  # renamings of an output formal by an input
        self.host_constants: list[tuple[Constant, bool]] = []  # of instances, and whether each is `generic`


class Linkage:
    """What the modules of one program share. Unless it `expands`, it only checks a unit on its own."""

    def __init__(
        self, library: UnitLibrary, lowerings: Lowerings, translate: Translate, expands: bool, integer: Type
    ) -> None:
        self.library = library
        self.integer = integer
        self.report = library.report
        self.lowerings = lowerings
        self.translate = translate
        self.expands = expands
        self.sharing = Sharing(self.report)
        self.offers: dict[Key, list[Actual | Entry]] = defaultdict(list)  # to a formal data object, innermost last
        self.host: dict[Key, Entry] = {}  # the data objects that no renaming has caught
        self.visited: set[str] = set()
        self.exact: dict[Expression, int] = {}  # of the constant integers that wrap, or may
        self.overflows: dict[Literal, Place] = {}  # those whose exact value has found no use
        self.oversized: set[Expression] = set()  # those that are, or come from, a numeral too large for `integer`
        self.findings: Findings | None = None  # if an editor or the warnings want them
        self.named_types: dict[Type, Type] = {}  # enumerations and structures, each with a name that no other has
        self.part_places: dict[tuple[Type, str], Place] = {}  # of their values and fields, and with "" their own
        self.warnings: dict[Hashable, Diagnostic] = {}  # by place
        self.finalizes = False
        self.memories: dict[Origin, bool] = {}  # False for one that must be expanded
        self.serves_memories = False  # `lowerings` has been wrapped for them
        self.addresses: set[Signal] = set()  # of all their ports
        self.requests: list[tuple[Memory, s.Node, k.Statement]] = []  # the reads of the statement being lowered
        self.widest_vector = 0
        self.every_signal = False  # none is left out for being unread
        self.abandoned = 0  # statements that have become `halt`, for being wrong or for lack of an instance
        self.tokens = 0
        self.repetitions = 1  # of the text at hand that the open `for` statements are sure to make from here on
        self.nesting = 0
        self.deepest = 0  # the greatest nesting in the module at hand

    def offer(self, bindings: Mapping[Key, Actual | Entry]) -> None:
        for key, binding in bindings.items():
            self.offers[key].append(binding)

    def withdraw(self, bindings: Mapping[Key, Actual | Entry]) -> None:
        for key in bindings:
            self.offers[key].pop()


class Scope:
    """One module, as it is elaborated for `instance`."""

    def __init__(self, linkage: Linkage, member: Member, instance: Instance | None, caller: Scope | None) -> None:
        self.linkage = linkage
        self.file = member.file
        self.unit = member.unit
        self.instance = instance
        self.caller = caller
        self.names: dict[str, dict[str, Entry]] = defaultdict(dict)
        self.header: dict[Key, Entry] = {}  # its data objects, whatever hides them
        self.renamed: dict[Key, Actual] = {}
        self.asked: set[Key] = set()  # the data objects of its header that a caller may bind
        self.passed_up: set[Key] = set()  # those of the modules that it runs, unless it binds them itself
        self.launches: dict[Signal, tuple[k.Launch, Place]] = {}  # by return signal, with the place that names it
        self.unbound: list[tuple[Place, str]] = []  # formal signals that found no actual
        self.unconnected: list[Wire] = []  # the actuals of those that are renamed by nothing
        self.incomplete = False  # it extends a missing unit, which may declare any name
        self.statuses: dict[Variable, Condition] = {}  # see `expressions/operands.py`
        self.copies: dict[Variable, tuple[s.Node, list[Expression]]] = {}  # arrays for the host, still to be filled
        self.static_reads = 0  # counts the uses of v7 constants: only they decide a test at compile time
        self.has_sizes = False  # then it is no v5 module, and every constant counts as one of v7
        self.siblings: dict[str, int] = {}  # the names of the instances that it runs, each with its last ordinal
        self.labels: dict[str, s.Name] = {}  # of its pauses
        self.is_generic = False  # a caller may give it types or constants
        self.asserting = False  # inside the test of an assertion
        self.delayed = False  # inside `emit next`
        self.names[SIGNAL]["tick"] = SignalEntry(Place(self.file.source, 0, 0), Role.INPUT, None, [])

    def place(self, node: s.Node) -> Place:
        return _new_tuple(Place, (self.file.source, node.start, node.end, self.instance))

    def lower(self, node: s.Node | None, around: s.Node) -> k.Statement:
        """The kernel term of a statement. One that is left out is `nothing`.

        One that is wrong becomes `halt`, which makes no loop around it look instantaneous.
        """
        if node is None:
            return k.Nothing(self.place(around))
        linkage = self.linkage
        linkage.nesting += 1
        if linkage.nesting > linkage.deepest:
            self.reach(linkage.nesting, node)
        try:
            term = linkage.lowerings[type(node)](self, node)
            if self.copies:
                self.refuse_copies()
            return term
        except Mistake as mistake:
            self.error(mistake.kind, mistake.message, node, help=mistake.help)
        except Abandoned:
            self.statuses.clear()
        finally:
            linkage.nesting -= 1
        self.copies.clear()
        linkage.abandoned += 1
        return k.Halt(self.place(node))

    def refuse_copies(self) -> NoReturn:
        """Nothing has taken them, so there is no place where they could be filled."""
        (argument, _), *_ = self.copies.values()
        self.copies.clear()
        message = "in a test, or in a call that may not be made, an array must be a variable"
        self.fail("type", message, argument, help="copy the array to a variable first")

    def note_launch(self, launch: k.Launch, named: Place) -> None:
        first, _ = self.launches.setdefault(launch.signal, (launch, named))
        if first is not launch:
            message = f"return signal `{launch.signal.name}` serves two `exec` statements"
            self.linkage.report.add(Diagnostic("module", message, named, f"the first is at {first.place}"))

    def instance_name(self, label: str) -> str:
        name = label
        while name in self.siblings:
            self.siblings[label] += 1
            name = f"{label}_{self.siblings[label]}"
        self.siblings[name] = 1
        return name

    # Errors

    def error(
        self, kind: str, message: str, node: s.Node, label: str = "", *, help: str = "", see: Iterable[Place] = ()
    ) -> None:
        place = self.place(node)
        if kind in ("name", "syntax"):  # wrong in any instance
            place = place._replace(instance=None)
        related = tuple((other._replace(instance=None), "declared here") for other in see if other.end)
        self.linkage.report.add(Diagnostic(kind, message, place, label, related, (f"help: {help}",) if help else ()))

    def warn(self, kind: str, message: str, node: s.Node, help: str) -> None:
        place = Place(self.file.source, node.start, node.end)
        self.linkage.warnings[place] = Diagnostic(kind, message, place, notes=(f"help: {help}",), severity="warning")

    def fail(
        self, kind: str, message: str, node: s.Node, label: str = "", *, help: str = "", see: Iterable[Place] = ()
    ) -> NoReturn:
        self.error(kind, message, node, label, help=help, see=see)
        raise Abandoned

    def fail_once(self, kind: str, message: str, node: s.Node, declaration: Place, help: str) -> NoReturn:
        """For a fault of a declaration that shows at each of its uses."""
        error = Diagnostic(kind, message, self.place(node), "", ((declaration, "declared here"),), (f"help: {help}",))
        self.linkage.report.add(error, (kind, declaration.source, declaration.start))
        raise Abandoned

    def error_at(self, place: Place, message: str, declaration: Place, help: str = "") -> None:
        """For a mismatch between two modules."""
        related = ((declaration._replace(instance=None), "declared here"),) if declaration.end else ()
        error = Diagnostic("module", message, place, "", related, (f"help: {help}",) if help else ())
        self.linkage.report.add(error, (place.source, place.start, declaration.source, declaration.start))

    def blame(self, mistake: Mistake, node: s.Node) -> NoReturn:
        self.fail(mistake.kind, mistake.message, node, help=mistake.help)

    @contextmanager
    def blaming(self, node: s.Node) -> Iterator[None]:
        """Around a declaration: if it is wrong, that is reported and the walk goes on."""
        try:
            yield
        except Mistake as mistake:
            self.error(mistake.kind, mistake.message, node, help=mistake.help)
        except Abandoned:
            self.statuses.clear()

    def spend(self, tokens: int, node: s.Node, still_to_come: int = 0) -> None:
        """Accounts for text that is expanded."""
        self.linkage.tokens += tokens
        if self.linkage.tokens + still_to_come > MAX_TOKENS:
            raise self.linkage.report.stop(too_large(self.place(node)))

    def reach(self, depth: int, node: s.Node) -> None:
        """Accounts for text that is nested."""
        self.linkage.deepest = max(self.linkage.deepest, depth)
        if depth > MAX_NESTING:
            raise self.linkage.report.stop(too_deep(self.place(node)))

    # Names

    def find(self, space: str, name: s.Name, expected: type[E]) -> E:
        entry = self.names[space].get(name.text)
        if entry is None:
            self.unknown(space, name)
        self.note_use(name, entry.place)
        if isinstance(entry, MemoryEntry) and expected is SignalEntry:
            raise NotAMemory(entry.memory.origin)
        if isinstance(entry, PortEntry) and expected is SignalEntry:
            self.fail("type", f"`{name.text}` is a port", name, "name one of its signals", see=[entry.place])
        if not isinstance(entry, expected) or type(entry) is Entry:
            raise Abandoned
        return entry

    def selectors(self, node: s.Node) -> tuple[s.Node, list[s.Selector]]:
        """Takes `a[i].x` apart. The signal of a port has a name of its own, so `P[i].S[j]` gives `P.S`, i and j."""
        root, selectors = s.split_selectors(node)
        name = root.name if isinstance(root, s.ValueOf) else root
        if not selectors or not isinstance(name, s.Name) or name is root and name.text in self.names[DATA]:
            return root, selectors
        while isinstance(port := self.names[SIGNAL].get(name.text), PortEntry):
            is_whole = selectors and isinstance(selectors[0], s.Field)  # `P.S` is then the array of each `P[i].S`
            field = next(iter(selectors[0 if is_whole else len(port.dimensions) :]), None)
            if not isinstance(field, s.Field):
                break
            self.note_use(name, port.place)
            selectors.remove(field)
            name = replace(field.name, text=f"{name.text}.{field.name.text}")
        return replace(root, name=name) if isinstance(root, s.ValueOf) else name, selectors

    def note_use(self, name: s.Name, declaration: Place) -> None:
        if self.linkage.findings:
            self.linkage.findings.uses.append((self.place(name), declaration))

    def note_namesakes(self, one: Place, other: Place) -> None:
        if self.linkage.findings and one[:2] != other[:2]:
            self.linkage.findings.namesakes.append((one, other))

    def note_choices(self, name: Place, known: Iterable[tuple[str, Place]]) -> None:
        if self.linkage.findings:
            self.linkage.findings.choices[name.source, name.start].update(known)

    def names_beside(self, space: str, name: str) -> Iterator[tuple[str, Place]]:
        """The last parts of those that start as this one does, up to its last dot."""
        for known, entry in self.names[space].items():
            if known.rpartition(".")[0] == name.rpartition(".")[0]:
                yield known.rpartition(".")[2], entry.place

    def unknown(self, space: str, name: s.Name, also: Iterable[str] = (), label: str = "") -> NoReturn:
        self.note_choices(self.place(name), self.names_beside(space, name.text))
        report, cause = self.linkage.report, (self.unit, space, name.text)
        if not report.is_full and not self.incomplete and cause not in report.errors:
            other = next((other for other, names in self.names.items() if name.text in names), None)
            if other and not label:
                label = f"this is the name of a {NOUNS.get(other, other)}"
            elif not label:
                near = nearest(name.text, [*self.names[space], *also])
                label = f"did you mean `{near}`?" if near else "not declared at this point"
            message = f"cannot find the {NOUNS.get(space, space)} `{name.text}`"
            report.add(Diagnostic("name", message, self.place(name)._replace(instance=None), label), cause)
        raise Abandoned

    def declare(self, space: str, name: s.Name, entry: Entry, siblings: dict[str, Entry]) -> None:
        """Adds an entry to the names that one declaration list or header brings in."""
        self.note_use(name, self.place(name))
        if space == SIGNAL and name.text == "tick":
            self.error("name", "`tick` is predefined", name, "it cannot be declared again")
        elif name.text in siblings:
            self.error("name", f"`{name.text}` is declared twice", name, see=[siblings[name.text].place])
        else:
            siblings[name.text] = entry

    def lower_with(self, space: str, entries: dict[str, Entry], body: s.Node | None, around: s.Node) -> k.Statement:
        """Lowers a statement that sees some more names."""
        names = self.names[space]
        hidden = {name: names[name] for name in entries if name in names}
        names.update(entries)
        term = self.lower(body, around)
        for name in entries:
            del names[name]
        names.update(hidden)
        return term
