"""Binary decision diagrams under a work budget: on CUDD where the package `dd` has it, and on OxiDD elsewhere."""

from __future__ import annotations

import os
from contextlib import suppress

from esterel.logic.bdd.manager import Bdd, Manager

__all__ = ["Bdd", "Manager", "create_manager"]


def create_manager(work: int) -> Manager:
    """With a budget of so much work. ESTEREL_BDD=oxidd asks for OxiDD although CUDD is there."""
    if os.environ.get("ESTEREL_BDD") != "oxidd":
        with suppress(ImportError):
            from esterel.logic.bdd.cudd import CuddManager

            return CuddManager(work)
    from esterel.logic.bdd.oxidd import OxiddManager

    return OxiddManager(work)
