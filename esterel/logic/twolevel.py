"""Small sums of products for functions with don't-cares."""

from __future__ import annotations

from importlib.util import find_spec

from esterel.logic.bdd import Bdd, Manager

Product = tuple[tuple[int, bool], ...]  # variables and their values

# Espresso has no budget of its own, so it only gets small problems.
ESPRESSO_VARIABLES = 16
ESPRESSO_PRODUCTS = 100
_NEGATIVE, _POSITIVE, _ABSENT = 1, 2, 3
_ON, _DONT_CARE = (1,), (2,)


class _TooLong(Exception):
    pass


def minimise(manager: Manager, on: Bdd, off: Bdd, most_products: int) -> list[Product] | None:
    """Products whose sum holds wherever `on` does and nowhere that `off` does."""
    if single := _separating_literal(manager, on, off):
        return [single]
    support = manager.support(manager.restrict(on, manager.or_(on, off)))
    others = sorted({*manager.support(on), *manager.support(off)} - set(support))
    on, off = manager.exists(others, on), manager.exists(others, off)
    products = irredundant(manager, on, ~off, most_products)
    if products and len(products) > 1 and len(support) <= ESPRESSO_VARIABLES and find_spec("pyeda"):
        neither = manager.and_(~on, ~off)
        if (dont_cares := irredundant(manager, neither, neither, ESPRESSO_PRODUCTS)) is not None:
            return min(products, espresso(support, products, dont_cares), key=count_literals)
    return products


def _separating_literal(manager: Manager, on: Bdd, off: Bdd) -> Product | None:
    """`restrict` follows the order of the variables, and can miss the one that decides everything."""
    if manager.false in (on, off):
        return None
    inside, outside = manager.pick(on), manager.pick(off)
    for variable, value in inside.items():
        if outside.get(variable) == (not value):
            holds = manager.cube({variable: value})
            if not manager.meet(on, ~holds) and not manager.meet(off, holds):
                return ((variable, value),)
    return None


def count_literals(products: list[Product]) -> int:
    return sum(map(len, products))


def irredundant(manager: Manager, lower: Bdd, upper: Bdd, most_products: int) -> list[Product] | None:
    """Minato and Morreale's irredundant sum of prime products, between two bounds."""
    try:
        return _Irredundant(manager, most_products).between(lower, upper)[0]
    except _TooLong:
        return None


class _Irredundant:
    def __init__(self, manager: Manager, most_products: int) -> None:
        self._manager = manager
        self._most_products = most_products
        self._known: dict[tuple[Bdd, Bdd], tuple[list[Product], Bdd]] = {}

    def between(self, lower: Bdd, upper: Bdd) -> tuple[list[Product], Bdd]:
        manager = self._manager
        if lower == manager.false:
            return [], manager.false
        if upper == manager.true:
            return [()], manager.true
        if (lower, upper) not in self._known:
            splits = manager.branches(lower), manager.branches(upper)
            top = min(splits[0][0], splits[1][0], key=manager.level)
            lower0, lower1 = splits[0][1:] if splits[0][0] == top else (lower, lower)
            upper0, upper1 = splits[1][1:] if splits[1][0] == top else (upper, upper)
            products0, sum0 = self.between(manager.and_(lower0, ~upper1), upper0)
            products1, sum1 = self.between(manager.and_(lower1, ~upper0), upper1)
            left = manager.or_(manager.and_(lower0, ~sum0), manager.and_(lower1, ~sum1))
            rest, rest_sum = self.between(left, manager.and_(upper0, upper1))
            products = [((top, False), *p) for p in products0] + [((top, True), *p) for p in products1] + rest
            if len(products) > self._most_products:
                raise _TooLong
            self._known[lower, upper] = products, manager.or_(manager.ite(manager.variable(top), sum1, sum0), rest_sum)
        return self._known[lower, upper]


def espresso(variables: list[int], products: list[Product], dont_cares: list[Product]) -> list[Product]:
    """It is given no off-set, since it would end the process if that met the on-set."""
    from pyeda.boolalg import espresso as library

    def row(product: Product) -> tuple[int, ...]:
        codes = {variable: _POSITIVE if value else _NEGATIVE for variable, value in product}
        return tuple([codes.get(variable, _ABSENT) for variable in variables])

    library.set_config(remove_essential=True, force_irredundant=True, unwrap_onset=True)
    table = [(row(product), _ON) for product in products] + [(row(product), _DONT_CARE) for product in dont_cares]
    rows = library.espresso(len(variables), 1, table, intype=library.FTYPE | library.DTYPE)
    return [
        tuple(
            [(variable, code == _POSITIVE) for variable, code in zip(variables, codes, strict=True) if code != _ABSENT]
        )
        for codes, _ in sorted(rows)
    ]
