"""The host on which runs are replayed: the user's if it can be had, and otherwise a stand-in."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from esterel.diagnostics import UsageError
from esterel.ir.kernel.data import Constant, Function
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import zero
from esterel.ir.types import Kind, Type
from esterel.simulate.host import BadHeader, Host, HostError, HostFault, PythonHost
from esterel.simulate.machine import choose_host


class StandIn(PythonHost):
    """Answers anything, and remembers that it did: a run that consults it proves nothing by itself.

    The `constants` that it is given, by name, are taken as known.
    """

    def __init__(self, constants: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.consulted = False
        self._known = constants or {}

    def constant(self, constant: Constant) -> Any:
        return self._known[constant.name] if constant.name in self._known else self._some(constant.type)

    def function(self, function: Function, arguments: Sequence[Any]) -> Any:
        return self._some(function.result)

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(self._some, call.procedure.references))

    def equal(self, type_: Type, left: Any, right: Any) -> bool:
        self.consulted = True
        return super().equal(type_, left, right)

    def differ(self, type_: Type, left: Any, right: Any) -> bool:
        return not self.equal(type_, left, right)

    def _some(self, type_: Type) -> Any:
        self.consulted = True
        if type_.element:
            return (self._some(type_.element),) * type_.length
        if type_.is_whole and not type_.enumerators and not type_.fields:
            return max(type_.low, min(type_.high, 0))
        return "?" if type_.kind is Kind.ABSTRACT else zero(type_)


def restart(host: Host) -> None:
    """A script must replay in a new process, whatever earlier replays have done to the host's own variables."""
    if isinstance(host, StandIn):
        host.consulted = False
    elif not isinstance(host, PythonHost):
        from esterel.simulate.native.c_host import CHost

        if isinstance(host, CHost):
            host.restart()


class HostCode(NamedTuple):
    """`given` is as for `Design.machine`. Without it, the header beside the first source may define everything."""

    first_source: str | None = None
    given: object = None
    deadline: float = math.inf  # by `time.monotonic`, for the calls of the user's C

    def host_for(self, program: Program) -> Host:
        if not program.types and not Uses(program).host_objects:
            return StandIn()
        try:
            host = choose_host(program, self.first_source, self.given, quiet=True, deadline=self.deadline)
            host.prepare(program)
        except (UsageError, HostError) as error:
            if self.given or isinstance(error, HostFault) and not isinstance(error, BadHeader):
                raise
            return StandIn()
        return host if self.given or not isinstance(host, PythonHost) else StandIn()
