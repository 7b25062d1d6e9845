"""Binary decision diagrams under a work budget, on CUDD where `dd` has it and in pure Python elsewhere."""

from __future__ import annotations

import os
import sys

from esterel.logic.bdd.manager import Function, Manager
from esterel.support.budget import OutOfBudget

__all__ = ["Function", "Manager", "OutOfBudget", "create_manager"]


def create_manager(budget: int, engine: str | None = None) -> Manager:
    """`engine`, or else the variable ESTEREL_BDD, may ask for "autoref" although CUDD is there."""
    _import_dd()
    if "dd.cudd" in sys.modules and (engine or os.environ.get("ESTEREL_BDD")) != "autoref":
        from esterel.logic.bdd.cudd import CuddManager

        return CuddManager(budget)
    from esterel.logic.bdd.autoref import AutorefManager

    return AutorefManager(budget)


def _import_dd() -> None:
    """dd imports networkx if it can, for drawings. That would take three quarters of its start-up time."""
    hidden = "dd" not in sys.modules and "networkx" not in sys.modules
    if hidden:
        sys.modules["networkx"] = None  # type: ignore[assignment]
    try:
        import dd.autoref  # noqa: F401
    finally:
        if hidden:
            del sys.modules["networkx"]
