"""Looks for a deadlock, or a proof that there is none, with the real values of data.

Each cycle gets a monitor, which reports an error in the instants that leave it unknown. The engines of `formal` are
then asked whether that error can happen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from esterel.diagnostics import ProgramError, Undecided
from esterel.formal.environment import host_subject
from esterel.formal.lockstep import follow
from esterel.formal.portfolio import FIRST_TURNS, Effort
from esterel.formal.product import Product, ProductPart, with_scope_outputs
from esterel.formal.scheduler import MAX_EXPANDED_INSTANTS, Answer, Question, Scheduler, Verdict
from esterel.formal.system import Problem, System, Trace
from esterel.formal.traces import surely_reaches
from esterel.ir.circuit.netlist import in_dependency_order
from esterel.ir.kernel.data import Constant, Failure, Procedure, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import Uses
from esterel.ir.operators import Fault
from esterel.ir.stimulus import Stimulus
from esterel.logic.aig import TooLarge
from esterel.passes.causality.cycles import find_cycles
from esterel.passes.causality.deadlock import Deadlock, NotConstructive, not_constructive, possible_deadlock
from esterel.passes.causality.proof import ControlProof
from esterel.passes.causality.unroll import unroll
from esterel.passes.circuit import translate
from esterel.passes.datapath.translate import build_dataflow
from esterel.passes.grc.build import build_graph
from esterel.support.progress import Progress

ROUNDS = (
    (*FIRST_TURNS, ("relations", 400_000), ("simulation", 2_000_000), ("counters", 1_500_000)),
    (("simulation", 12_000_000), ("counters", 4_000_000), ("relations", 3_000_000), ("pdr", 1_000_000)),
    (("pdr", 3_000_000), ("simulation", 25_000_000), ("bdd", 5_000_000), ("bmc", 3_000_000), ("induction", 3_000_000)),
)
CONTROL_WORK = 25_000_000  # for the BDDs that tell how to unroll the cycles in few gates
SHRINKING_WORK = 2_500_000
TRIED_VALUES = 8


class UnconfirmedDeadlock(Undecided):
    """It hangs on free values. The interpreter, which computes with real numbers, may confirm one of the `scripts`."""

    scripts: Iterator[list[Stimulus]]
    confirmed: Callable[[list[Stimulus]], NotConstructive]


def _is_deadlock(failure: Failure) -> bool:
    return failure.fault is Fault.CAUSALITY


class DataSearch:
    """It starts from the program, with every check, so that all commands agree whatever circuit each is building."""

    def __init__(self, program: Program, progress: Progress) -> None:
        self._program = program
        self._progress = progress
        self._unknown: dict[int, Signal] = {}  # for each node of a cycle, an output that says it has stayed unknown
        self._product: Product | None = None
        self.is_over = False  # later rounds can tell no more

    def advance(self, round_: int, doubt: Undecided) -> ProgramError | None:
        """None if the program is proved constructive; else its error, or what remains of the `doubt`."""
        cause = "the budget ran out"
        try:
            product = self._product = self._product or self._build()
            # A reaction gives up only when it has done all that it can, so any other error comes first.
            question = Question(
                product.reporting(_is_deadlock), lambda: product.reporting(lambda f: not _is_deadlock(f))
            )
            effort = Effort(ROUNDS[round_], parallel=(), weaker_turns=FIRST_TURNS, shrinking=SHRINKING_WORK)
            scheduler = Scheduler(product, [question], effort, self._progress)
            (answer,) = scheduler.run()
            if answer.verdict is Verdict.PROVED:
                return None
            if answer.trace:
                self.is_over = True  # even if it hangs on free values, since a proof would hold for any
                return self._explain(product, scheduler.strict_system(question), answer)
        except (TooLarge, ProgramError):  # a limit on size
            cause = "the program is too large"
        first = doubt.diagnostics[0]
        return Undecided(
            first._replace(notes=(f"note: following the values of data did not settle it: {cause}", *first.notes))
        )

    def _build(self) -> Product:
        self._progress.show("following the values of data")
        self._raw, scopes = with_scope_outputs(translate(build_graph(self._program)))
        components = in_dependency_order(self._raw)
        proof = ControlProof(self._raw, find_cycles(self._raw, components), CONTROL_WORK)
        proof.evaluate_cycles()
        circuit = unroll(self._raw, components, proof.findings(), True, self._unknown)
        return Product([ProductPart(self._program, build_dataflow(circuit, pure_host=False), scopes)])

    def _explain(self, product: Product, system: System, answer: Answer) -> ProgramError:
        assert answer.trace and answer.steps
        trace, condition = answer.trace, ""
        if len(trace) > MAX_EXPANDED_INSTANTS:  # then any of the cycles is shown
            deadlock = Deadlock(answer.steps, list(self._unknown))
            return (
                Undecided(possible_deadlock(self._raw, deadlock, answer.depends_on))
                if answer.depends_on
                else not_constructive(self._raw, deadlock)
            )
        trace = list(trace)
        if len(answer.depends_on) == 1:
            trace, condition = self._with_a_steady_host(product, system, trace, answer.depends_on[0])
        deadlock = Deadlock(answer.steps, self._unknown_nodes(product, trace))
        if condition or not answer.depends_on:
            return not_constructive(self._raw, deadlock, condition)
        doubt = UnconfirmedDeadlock(possible_deadlock(self._raw, deadlock, answer.depends_on))
        doubt.scripts = product.environment.scripts(trace)
        doubt.confirmed = lambda steps: not_constructive(self._raw, deadlock._replace(steps=steps))
        return doubt

    def _with_a_steady_host(self, product: Product, system: System, trace: Trace, subject: str) -> tuple[Trace, str]:
        """Looks for one value of a constant, or one result of all the calls of a function, that is enough.

        The program cannot then be proved for every host. With two such conditions, the real host may never meet both.
        """
        environment = product.environment
        items = [item for item in Uses(self._program).host_objects if host_subject(item) == subject]
        others = {origin for origin, name in environment.free.items() if name != subject}
        if items and not isinstance(items[0], Procedure):
            for value in environment.values_in(trace, subject)[:TRIED_VALUES]:
                if surely_reaches(system, steady := environment.with_value(trace, subject, value), others):
                    return (
                        steady,
                        f"{subject} {'is' if isinstance(items[0], Constant) else 'gives'} {str(value).lower()}",
                    )
        return trace, ""

    def _unknown_nodes(self, product: Product, trace: Trace) -> list[int]:
        stuck = product.reporting(_is_deadlock)
        goals = {n: product.aig.and_(stuck, product.output(0, signal.name)) for n, signal in self._unknown.items()}
        system = System(product.aig, Problem(goals), {})
        hits = follow(system, trace).run_until(list(system.goals.values()))
        return [index for index, hit in zip(goals, hits, strict=True) if hit]
