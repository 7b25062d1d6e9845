"""What the kept instances leave behind in their caller: control, and the joints between signals and ports.

    run M    becomes    emit start; present done_at_once else weak abort loop pause; emit resume end when done end

Inside a `suspend`, it gets `suspend` whenever it is not resumed, and the handler of each preemption emits `kill`.

Where each actual is declared, a companion copies the signal to the ports and back in every instant. A signal that only
passes from one port to others is a *wire* instead, and stays out of the program, which keeps that small.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Pre, Present
from esterel.ir.kernel.data import Role, Signal, Value
from esterel.ir.kernel.uses import Uses
from esterel.passes.hierarchy.callee import KeptModule, SignalUse
from esterel.passes.hierarchy.surroundings import Surroundings
from esterel.source import Instance, Place


class _Joint(NamedTuple):
    """Of an actual with the caller's end of one port."""

    use: SignalUse
    end: Signal
    active: Signal | None  # where two incarnations of the actual can meet, it tells which has the instance


class Caller:
    """It changes the inlined program in place."""

    def __init__(self, program: k.Program, itself: KeptModule | None) -> None:
        self.surroundings = Surroundings(program.body)
        self.wires: dict[Signal, Signal] = {}  # for an output of the program, the input that it repeats
        self._program, self._itself = program, itself
        self._positions = {formal: position for position, formal in enumerate(itself.formals if itself else ())}
        self._joints: dict[Signal, list[_Joint]] = defaultdict(list)
        self._companions: dict[k.DeclareSignals | None, list[k.Statement]] = defaultdict(list)
        self._kills: dict[k.Trap | k.Case, list[k.Statement]] = defaultdict(list)
        self._endless: dict[k.Parallel, dict[str, Signal]] = {}  # the controls that such branches share

    def connect(self, holder: k.DeclareSignals, run: k.Run, callee: KeptModule) -> dict[Signal, Signal]:
        """Puts control in the place of the `run` that the holder holds. Gives the caller's end of each port."""
        instance, actuals = run.instance, run.actuals
        around, ends = self.surroundings, {port: _facing(port, instance) for port in callee.ports.values()}
        callee.can_restart |= bool(around.restarting_loops(holder))
        flags: dict[k.DeclareSignals | None, Signal] = {}
        for (position, use), port in callee.ports.items():
            scope = around.scopes.get(actuals[position])
            if scope and scope not in flags and around.restarting_loops(scope):
                flags[scope] = Signal("active", Role.LOCAL, None, holder.place, hidden=True)
                scope.signals += (flags[scope],)
            self._joints[actuals[position]].append(_Joint(use, ends[port], flags.get(scope)))
        controls = self._control(holder, instance, callee, list(flags.values()))
        return {port: controls[name] for name, port in callee.controls.items()} | ends

    def _control(
        self, holder: k.DeclareSignals, instance: Instance, callee: KeptModule, flags: list[Signal]
    ) -> dict[str, Signal]:
        place, around = holder.place, self.surroundings
        is_endless = not flags and not any(port.is_output for port in callee.controls.values())
        parallel = around.parallel_of(holder) if is_endless and "resume" in callee.controls else None
        if parallel and parallel in self._endless:
            holder.body = k.Nothing(place)
            return self._endless[parallel]
        controls = {name: _facing(port, instance) for name, port in callee.controls.items()}
        holder.body = _proxy(place, controls, flags)
        if parallel:
            self._endless[parallel] = controls
        if "resume" in controls:
            self._preempt(holder, controls)
        return controls

    def _preempt(self, holder: k.DeclareSignals, controls: dict[str, Signal]) -> None:
        """An instance that is never suspended dies by not being resumed, which takes less logic than `kill`."""
        place, own = holder.place, self._itself.controls if self._itself else {}
        if self.surroundings.suspensions(holder) > ("suspend" in own):  # that port is the outermost of them
            resumed, holding = Present(controls["resume"], place), k.Emit(place, controls["suspend"])
            self._companions[None].append(k.If(place, resumed, k.Nothing(place), holding))
            for killer in self.surroundings.killers(holder):
                self._kills[killer].append(k.Emit(place, controls["kill"]))
        elif "suspend" in own:
            self.wires |= {controls[name]: own[name] for name in ("suspend", "kill")}

    def finish(self) -> k.Statement:
        """The body, once every instance is connected."""
        uses, body = Uses(self._program), self._program.body
        for actual, joints in self._joints.items():
            for use, end, active in self._unwired(actual, joints, uses):
                copying, place = _copying(use, actual, end), end.place
                copying = k.If(place, Present(active, place), copying, k.Nothing(place)) if active else copying
                self._companions[self.surroundings.scopes.get(actual)].append(copying)
        for killer, emissions in self._kills.items():
            killer.handler = k.sequence(killer.handler.place, [*emissions, killer.handler])
        for scope, actions in self._companions.items():
            if scope:
                scope.body = k.accompanied(scope.place, scope.body, actions)
            else:
                body = k.accompanied(body.place, body, actions)
        return body

    def _unwired(self, actual: Signal, joints: list[_Joint], uses: Uses) -> list[_Joint]:
        """Makes a wire of each joint that needs no logic, and gives the others."""
        emissions = [joint for joint in joints if joint.use is SignalUse.EMISSION]
        has_one_source = len(emissions) == 1 and actual not in uses.emitted
        sources: dict[SignalUse, Signal] = {}
        if self._itself and actual in self._positions:  # what is known of it comes from further out
            position = self._positions[actual]
            sources = {use: self._itself.port(position, use) for use, _, _ in joints if use is not SignalUse.EMISSION}
            if has_one_source:
                self.wires[self._itself.port(position, SignalUse.EMISSION)] = emissions[0].end
                joints = [joint for joint in joints if joint not in emissions]
        elif actual.role is Role.SENSOR:
            sources = {SignalUse.VALUE: actual}
        elif actual.is_input:
            sources = {} if emissions or actual in uses.emitted else {SignalUse.STATUS: actual}
        elif has_one_source and not uses.observes(actual):
            readers = [joint for joint in joints if joint not in emissions]
            if all(joint.use is SignalUse.STATUS for joint in readers) and not any(joint.active for joint in joints):
                sources, joints = {SignalUse.STATUS: emissions[0].end}, readers
                self.wires |= {actual: emissions[0].end} if actual.is_output else {}
        self.wires |= {joint.end: sources[joint.use] for joint in joints if joint.use in sources}
        return [joint for joint in joints if joint.use not in sources]


def _facing(port: Signal, instance: Instance) -> Signal:
    """The caller's end of a port."""
    role = Role.INPUT if port.is_output else Role.OUTPUT
    return Signal(
        "_".join([*instance.path, port.name]), role, port.type, instance.place._replace(instance=None), hidden=True
    )


def _copying(use: SignalUse, actual: Signal, port: Signal) -> k.Statement:
    place, type_ = port.place, actual.type
    nothing = k.Nothing(place)
    if use is SignalUse.EMISSION:
        return k.If(place, Present(port, place), k.Emit(place, actual, type_ and Value(type_, port, place)), nothing)
    if type_ and port.type:
        return k.Emit(place, port, Value(type_, actual, place, use is SignalUse.PREVIOUS_VALUE))
    test = Present(actual, place) if use is SignalUse.STATUS else Pre(actual, use is SignalUse.PRE_ABSENT)
    return k.If(place, test, k.Emit(place, port), nothing)


def _proxy(place: Place, controls: dict[str, Signal], flags: list[Signal]) -> k.Statement:
    """The `flags` are emitted in each instant in which the instance runs."""

    def activation(name: str) -> k.Statement:
        return k.sequence(place, [k.Emit(place, signal) for signal in (controls[name], *flags)])

    life: k.Statement = k.Nothing(place)
    if "resume" in controls:
        life = k.Loop(place, k.sequence(place, [k.Pause(place), activation("resume")]))
        if "done" in controls:
            life = k.WeakAbort(place, life, (k.Case(Present(controls["done"], place), k.Nothing(place)),))
        if "done_at_once" in controls:
            life = k.If(place, Present(controls["done_at_once"], place), k.Nothing(place), life)
    return k.sequence(place, [activation("start"), life])
