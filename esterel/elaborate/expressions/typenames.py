"""The types that declarations name or define."""

from __future__ import annotations

from math import prod

from esterel.elaborate.expressions.operands import bound, static
from esterel.elaborate.expressions.operators import vector_literal
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import TYPE, DeclaredType, Entry, Scope, TypeEntry
from esterel.ir.types import (
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INTEGER,
    KINDS,
    STRING,
    Kind,
    Type,
    array,
    bits,
    enumeration,
    of_width,
    structure,
)
from esterel.source import (
    MAX_ARRAY_ELEMENTS,
    MAX_CODE,
    MAX_DIMENSIONS,
    MAX_SIGNAL_ELEMENTS,
    MAX_STRUCT_BITS,
    MAX_VECTOR_BITS,
)
from esterel.syntax import tree as s

PREDEFINED = {type_.name: type_ for type_ in (INTEGER, BOOLEAN, FLOAT, DOUBLE, STRING)}
_OF_V7 = {"bool": BOOLEAN, "unsigned": of_width(32, False), "signed": of_width(32, True)}


def declared_type(scope: Scope, node: s.TypeName) -> DeclaredType:
    name = node.name.text
    if node.bound:
        if name not in ("unsigned", "signed"):
            scope.fail("type", f"`{name}` takes no size", node, "only `unsigned` and `signed` do")
        base = DeclaredType(bound(scope, node.bound, name == "signed"))
    elif name in scope.names[TYPE]:
        base = scope.find(TYPE, node.name, TypeEntry).declared
    elif known := PREDEFINED.get(name) or _OF_V7.get(name):
        base = DeclaredType(scope.linkage.integer if known == INTEGER else known)
    else:
        scope.unknown(TYPE, node.name, [*PREDEFINED, *_OF_V7])
    if not node.dimensions:
        return base
    outer = tuple(static(scope, size, 1) for size in node.dimensions)
    if base == DeclaredType(BOOLEAN) and outer[-1] <= MAX_VECTOR_BITS:
        scope.linkage.widest_vector = max(scope.linkage.widest_vector, outer[-1])
        base, outer = DeclaredType(bits(outer[-1])), outer[:-1]
    return array_of(scope, base, outer, node)


def sizes(scope: Scope, nodes: list[s.Node], limit: int = MAX_ARRAY_ELEMENTS) -> tuple[int, ...]:
    return checked_dimensions(scope, tuple(static(scope, node, 1) for node in nodes), limit, nodes[-1])


def array_of(scope: Scope, base: DeclaredType, outer: tuple[int, ...], node: s.Node) -> DeclaredType:
    return DeclaredType(base.element, checked_dimensions(scope, outer + base.dimensions, MAX_ARRAY_ELEMENTS, node))


def checked_dimensions(scope: Scope, dimensions: tuple[int, ...], limit: int, node: s.Node) -> tuple[int, ...]:
    if len(dimensions) > MAX_DIMENSIONS:
        scope.fail("limit", f"this array has more than {MAX_DIMENSIONS} dimensions", node)
    if prod(dimensions) > limit:
        scope.fail("limit", f"this array has more than {limit:,} elements", node)
    return dimensions


def item_type(scope: Scope, item: s.DataItem) -> DeclaredType:
    assert item.type
    base = declared_type(scope, item.type)
    return array_of(scope, base, sizes(scope, item.dimensions), item) if item.dimensions else base


def carried(scope: Scope, node: s.TypeName, outer: tuple[int, ...]) -> DeclaredType:
    """A signal that carries an array is one signal per element."""
    found = _passed(scope, node)
    return DeclaredType(found.element, checked_dimensions(scope, outer + found.dimensions, MAX_SIGNAL_ELEMENTS, node))


def result(scope: Scope, node: s.TypeName) -> Type:
    found = _passed(scope, node)
    if found.dimensions:
        scope.fail("type", f"a function cannot give an array, such as `{found}`", node, help="put it in a structure")
    return found.element


def parameter(scope: Scope, node: s.TypeName) -> Type:
    """An array goes to the host as it is stored, in one dimension."""
    element, dimensions = _passed(scope, node)
    if dimensions and not (element.is_whole or element.is_real or element.kind is Kind.ABSTRACT):
        scope.fail("type", f"the host cannot take an array of `{element}`", node)
    return array(element, prod(dimensions)) if dimensions else element


def _passed(scope: Scope, node: s.TypeName) -> DeclaredType:
    """Only in a variable or a constant does a vector that is too wide become an array."""
    found = declared_type(scope, node)
    if found.dimensions and found.element == BOOLEAN and found.dimensions[-1] > MAX_VECTOR_BITS:
        scope.fail("limit", f"a bit vector has at most {MAX_VECTOR_BITS:,} bits", node)
    return found


# Enumerations and structures


def defined_type(scope: Scope, name: s.Name, body: s.TypeBody) -> Type:
    """Two definitions with one name and the same parts are one type, in whatever modules they stand."""
    places: dict[str, Entry] = {}
    for item in body.items:
        scope.declare(TYPE, item.name, Entry(scope.place(item.name)), places)
    if len(places) < len(body.items):
        raise Abandoned
    type_ = (_enumeration if body.keyword == "enum" else _structure)(scope, name.text, body.items)
    known = scope.linkage.named_types
    if type_ not in known:  # generated code needs a name for each instance of a generic one
        taken = {each.name for each in known.values()}
        names = (f"{name.text}_{number}" if number > 1 else name.text for number in range(1, len(taken) + 2))
        known[type_] = type_._replace(name=next(each for each in names if each not in taken))
    for part, entry in {"": Entry(scope.place(name)), **places}.items():
        scope.note_namesakes(entry.place, scope.linkage.part_places.get((known[type_], part), entry.place))
        scope.linkage.part_places[known[type_], part] = entry.place
    return known[type_]


def _enumeration(scope: Scope, name: str, items: list[s.DataItem]) -> Type:
    """A name without a code has the one after its predecessor's, as in C."""
    owners: dict[int, str] = {}
    code = -1
    for item in items:
        code = _code(scope, item.value) if item.value else code + 1
        if code >= MAX_CODE:
            scope.fail("limit", f"a code must be below {MAX_CODE:,}", item)
        if code in owners:
            scope.fail("type", f"`{item.name.text}` has the code of `{owners[code]}`, {code}", item)
        owners[code] = item.name.text
    return enumeration(name, [(owner, code) for code, owner in owners.items()])


def _code(scope: Scope, node: s.Node) -> int:
    return int(vector_literal(node.text).value) if isinstance(node, s.Bits) else static(scope, node)


def _structure(scope: Scope, name: str, items: list[s.DataItem]) -> Type:
    fields, width = [], 0
    for item in items:
        element, dimensions = item_type(scope, item)
        if item.value:
            scope.fail("syntax", "a field has no initial value", item.value, help="give one to the variable or signal")
        if not KINDS[element.kind].field:
            scope.fail("type", f"a structure cannot hold a `{element}`", item, help="keep it in a variable of its own")
        width += prod(dimensions) * element.storage_width
        if width > MAX_STRUCT_BITS:
            scope.fail("limit", f"a structure has at most {MAX_STRUCT_BITS:,} bits", item)
        fields.append((item.name.text, element, dimensions))
    return structure(name, fields)
