"""The state of the walk: what all instances share, and the names that one of them sees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn, TypeVar

from esterel.diagnostics import Diagnostic, nearest
from esterel.elaborate.entries import Entry, SignalEntry
from esterel.elaborate.library import Abandoned, Library, Member, Mistake, too_deep, too_large
from esterel.elaborate.sharing import Sharing
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition
from esterel.ir.kernel.data import Expression, Literal, Role, Signal, Variable
from esterel.ir.types import Type
from esterel.source import MAX_TOKENS, Instance, Place
from esterel.support.record import record
from esterel.syntax import tree as s

E = TypeVar("E", bound=Entry)
Key = tuple[str, str]  # a name space and a name
Ports = dict[Instance, dict[str, SignalEntry]]  # the formal signals of each instance
# The two dispatchers are passed in, since the modules that they call come back to them.
Lower = Callable[["Scope", s.Node], k.Statement]
Translate = Callable[["Scope", s.Node, bool, Type | None], Expression]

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


class Linkage:
    """What the instances of one program share. Unless it `expands`, it only checks a unit on its own."""

    def __init__(self, library: Library, lower: Lower, translate: Translate, expands: bool, integer: Type) -> None:
        self.library = library
        self.integer = integer
        self.report = library.report
        self.lower = lower
        self.translate = translate
        self.expands = expands
        self.sharing = Sharing(self.report)
        self.offers: dict[Key, list[Actual | Entry]] = defaultdict(list)  # to a formal data object, innermost last
        self.host: dict[Key, Entry] = {}  # the data objects that no renaming has caught
        self.launches: dict[Signal, k.Launch] = {}
        self.instances: list[Instance] = []
        self.visited: set[str] = set()
        self.exact: dict[Expression, int] = {}  # of the constant integers that wrap, or may
        self.overflows: dict[Literal, Place] = {}  # those whose exact value has found no use
        self.oversized: set[Expression] = set()  # those that are, or come from, a numeral too large for `integer`
        self.uses: list[tuple[Place, Place]] | None = None  # each with its declaration, if an editor wants them
        self.ports: Ports | None = None
        self.tokens = 0
        self.repetitions = 1  # of the text at hand that the open `for` statements are sure to make from here on
        self.nesting = 0

    def offer(self, bindings: Mapping[Key, Actual | Entry]) -> None:
        for key, binding in bindings.items():
            self.offers[key].append(binding)

    def withdraw(self, bindings: Mapping[Key, Actual | Entry]) -> None:
        for key in bindings:
            self.offers[key].pop()


class Scope:
    """One instance of a module."""

    def __init__(self, linkage: Linkage, member: Member, instance: Instance | None, caller: Scope | None) -> None:
        self.linkage = linkage
        self.file = member.file
        self.unit = member.unit
        self.instance = instance
        self.caller = caller
        self.names: dict[str, dict[str, Entry]] = defaultdict(dict)
        self.header: dict[Key, Entry] = {}  # its data objects, whatever hides them
        self.renamed: dict[Key, Actual] = {}
        self.unbound: list[tuple[Place, str]] = []  # formal signals that found no actual
        self.incomplete = False  # it extends a missing unit, which may declare any name
        self.statuses: dict[Variable, Condition] = {}  # see `expressions.py`
        self.static_reads = 0  # counts the uses of v7 constants: only they decide a test at compile time
        self.has_sizes = False  # then it is no v5 module, and every constant counts as one of v7
        self.siblings: dict[str, int] = {}  # the names of the instances that it runs, each with its last ordinal
        self.delayed = False  # inside `emit next`
        self.names[SIGNAL]["tick"] = SignalEntry(Place(self.file.source, 0, 0), Role.INPUT, None, [])

    def place(self, node: s.Node) -> Place:
        return _new_tuple(Place, (self.file.source, node.start, node.end, self.instance))

    def lower(self, node: s.Node | None, around: s.Node) -> k.Statement:
        """The kernel term of a statement. One that is left out is `nothing`."""
        return self.linkage.lower(self, node) if node else k.Nothing(self.place(around))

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

    def spend(self, tokens: int, node: s.Node, still_to_come: int = 0) -> None:
        """Accounts for text that is expanded."""
        self.linkage.tokens += tokens
        if self.linkage.tokens + still_to_come > MAX_TOKENS:
            raise self.linkage.report.stop(too_large(self.place(node)))

    def too_deep(self, node: s.Node) -> Exception:
        return self.linkage.report.stop(too_deep(self.place(node)))

    # Names

    def find(self, space: str, name: s.Name, expected: type[E]) -> E:
        entry = self.names[space].get(name.text)
        if entry is None:
            self.unknown(space, name)
        self.note_use(name, entry.place)
        if not isinstance(entry, expected) or type(entry) is Entry:
            raise Abandoned
        return entry

    def note_use(self, name: s.Name, declaration: Place) -> None:
        if self.linkage.uses is not None:
            self.linkage.uses.append((self.place(name), declaration))

    def unknown(self, space: str, name: s.Name, also: Iterable[str] = (), label: str = "") -> NoReturn:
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
