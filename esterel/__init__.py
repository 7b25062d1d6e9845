"""A compiler for the Esterel synchronous language.

machine = esterel.load("abro.strl").machine()
machine.react(A=True, B=True)
"""

from importlib import import_module

from esterel.support.version import VERSION

__version__ = VERSION

# Every command imports this file, so the rest is imported on first use.
_HOMES = {
    "load": "api",
    "loads": "api",
    "Design": "api",
    "Machine": "simulate.machine",
    "Stopped": "simulate.machine",
    "Task": "simulate.tasks",
    "EsterelError": "diagnostics",
    "ProgramError": "diagnostics",
    "UsageError": "diagnostics",
    "HostError": "simulate.host",
    "InputError": "simulate.interface",
    "ReactionError": "simulate.engine",
}

TYPE_CHECKING = False  # type checkers take this name for true, and `typing` stays unimported
if TYPE_CHECKING:
    from esterel.api import Design as Design
    from esterel.api import load as load
    from esterel.api import loads as loads
    from esterel.diagnostics import EsterelError as EsterelError
    from esterel.diagnostics import ProgramError as ProgramError
    from esterel.diagnostics import UsageError as UsageError
    from esterel.simulate.engine import ReactionError as ReactionError
    from esterel.simulate.host import HostError as HostError
    from esterel.simulate.interface import InputError as InputError
    from esterel.simulate.machine import Machine as Machine
    from esterel.simulate.machine import Stopped as Stopped
    from esterel.simulate.machine import Task as Task


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'esterel' has no attribute {name!r}")
    return getattr(import_module(f"esterel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
