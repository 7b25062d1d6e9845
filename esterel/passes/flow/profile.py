"""The cost model. It runs the flow on random events, guessing the data tests, and counts work and mispredictions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from esterel.ir.flow.steps import (
    Back,
    Branch,
    Copy,
    Decide,
    Do,
    Flow,
    Head,
    Put,
    Step,
    Switch,
    Var,
    in_order,
    is_like,
    reads,
)
from esterel.passes.flow.constants import pattern
from esterel.passes.flow.events import EPISODE, Events
from esterel.passes.flow.explore import Implications
from esterel.passes.flow.look_up import LookUp
from esterel.support.record import record

# In cycles, roughly.
DECISION = 1.0
SWITCH = 3.0
WIDE_SWITCH = 40.0  # its targets crowd each other out of the caches and the predictor, which a short run does not show
ASSIGNMENT = 0.4
MISPREDICTION = 16.0
MASKED_EDGE = 0.5
MASKED_ASSIGNMENT = 6.0
WAITING = 4.0  # of masks, for a signal that the instant computes. A look-up waits twice as long
REGION_LOOK_UP = 2.0
FIELD = 0.6  # each variable that a region's look-up reads or writes
LOOK_UP = 9.0
LATER_LOOK_UP = 24.0  # it waits for the one before, and for a data test
LATE_MISPREDICTION = 24.0  # of a jump that waits for a look-up

WIDE = 48  # targets
HISTORY = 4  # decisions that a predictor remembers
MAX_INSTANTS = 320
MIN_INSTANTS = 16
MAX_STEPS = 50_000


def _surprises(outcomes: Sequence[object], clues: Sequence[object] | None = None) -> int:
    """How often a predictor that knows a clue, by default the previous outcome, is wrong. A new clue surprises it."""
    followers: dict[object, Counter[object]] = defaultdict(Counter)
    for clue, outcome in zip(clues or [None, *outcomes], outcomes, strict=False):
        followers[clue][outcome] += 1
    return sum(seen.total() - max(seen.values()) for seen in followers.values()) + max(0, len(followers) - 3)


def first_odds(counts: list[int]) -> float:
    return (counts[0] + 0.5) / (sum(counts) + 1)


@record
class _Decision:
    """What one step did each time that it ran."""

    sides: list[int]
    histories: list[tuple[Step, ...]]  # where the decisions just before it went
    instants: list[int]  # for each side, a mask of those in which it was taken
    misses: int | None = None


class Profile:
    """Also fills in `Var.counts`, which stay valid however the steps are rewritten."""

    def __init__(self, flow: Flow, implied: Implications) -> None:
        self.instants = 0
        self.visits: Counter[Step] = Counter()
        self.work = 0  # steps run
        self.first_instants = 0  # a mask
        self._decisions: dict[Step, _Decision] = {}
        self._data: dict[Do | Decide, list[int]] = defaultdict(list)  # the instants in which each Do and Decide ran
        self._inputs = set(flow.inputs)
        self._events = Events(flow.inputs, implied)
        self._heads = {step.token: step for step in in_order(flow.root) if isinstance(step, Head)}
        values: dict[Var, int] = {}
        while self.instants < MIN_INSTANTS or self.instants < MAX_INSTANTS and self.work < MAX_STEPS:
            opens = self.instants % EPISODE == 0
            self.first_instants |= opens << self.instants
            values = {flow.first: 1} if opens else {var: value for var, value in values.items() if var.kept}
            values |= self._events.of_instant(self.instants)
            self.work += self._run(flow.root, values) + len(flow.inputs) // 4
            self.instants += 1
        self._patterns = {s: pattern(s.code + (s.condition if isinstance(s, Decide) else "")) for s in self._data}

    def _run(self, step: Step, values: dict[Var, int]) -> int:
        visited = []
        history: tuple[Step, ...] = ()
        while step.targets:
            visited.append(step)
            side = 0
            if isinstance(step, Branch):
                for var, wanted in step.cube:
                    if values.get(var, 0) != wanted:
                        side = 1
                        break
            elif isinstance(step, Put):
                values[step.var] = step.value
            elif isinstance(step, Switch):
                side = step.side(value := values.get(step.var, 0))
                step.var.counts = step.var.counts or Counter()
                step.var.counts[value] += 1
            elif isinstance(step, (Do, Decide)):
                self._data[step].append(self.instants)
                if isinstance(step, Decide):
                    side = int(self._events.uniform() >= step.odds)
            elif isinstance(step, Copy):
                values |= {var: values.get(source, 0) for var, source in step.pairs}
            if len(step.targets) > 1:
                if not (seen := self._decisions.get(step)):
                    seen = self._decisions[step] = _Decision([], [], [0] * len(step.targets))
                seen.sides.append(side)
                seen.histories.append(history)
                seen.instants[side] |= 1 << self.instants
                history = (step.targets[side], *history[: HISTORY - 1])
            step = self._heads[step.token] if isinstance(step, Back) else step.targets[side]
        self.visits.update(visited)
        return len(visited)

    def follow(self, images: dict[Step, Step]) -> None:
        """Carries the counts over to a rewritten flow, for the steps that are still what they were."""
        same = {old: new for old, new in images.items() if old in self.visits and is_like(old, new)}
        self.visits = Counter({new: self.visits[old] for old, new in same.items()})
        self._decisions = {new: self._decisions[old] for old, new in same.items() if old in self._decisions}

    def waking(self, idle_edges: set[tuple[Step, int]]) -> int:
        """The instants in which a guard would not have skipped."""
        woken = 0
        for step in filter(self._decisions.__contains__, {step for step, _ in idle_edges}):
            for side, instants in enumerate(self._decisions[step].instants):
                woken |= 0 if (step, side) in idle_edges else instants
        return woken

    def add_guard(self, wake: Step, woken: int) -> None:
        self._decisions[wake] = _Decision([], [], [woken, (1 << self.instants) - 1 & ~woken])

    def taking(self, step: Step, side: int) -> int:
        """The instants in which a decision went to this target. One that was not seen goes to its first."""
        return self._decisions[step].instants[side] if step in self._decisions else -(side == 0)

    def odds(self) -> dict[Step, float]:
        """How likely each decision is to take its first target."""
        return {step: first_odds(list(map(int.bit_count, seen.instants))) for step, seen in self._decisions.items()}

    def misses(self, step: Step) -> int:
        if not (seen := self._decisions.get(step)):
            return 0
        if seen.misses is None:
            seen.misses = _surprises(seen.sides)
            seen.misses = seen.misses and min(seen.misses, _surprises(seen.sides, seen.histories))
        return seen.misses

    def cost_as_code(self, steps: Iterable[Step]) -> float:
        """Over all instants, without the data actions, which every shape has."""
        cost = 0.0
        for step in filter(self.visits.__contains__, steps):
            ways = len(step.targets)
            each = ASSIGNMENT if ways == 1 else DECISION if ways == 2 else SWITCH if ways <= WIDE else WIDE_SWITCH
            cost += each * self.visits[step] + MISPREDICTION * self.misses(step)
        return cost

    def cost_as_masks(self, region: list[Step]) -> float:
        each = sum(MASKED_ASSIGNMENT if isinstance(step, Do) else MASKED_EDGE * len(step.targets) for step in region)
        return (each + self._waiting(var for step in region for var in reads(step))) * self.visits[region[0]]

    def cost_as_look_up(self, found: LookUp) -> float:
        each = FIELD * (len(found.given) + len(found.assigned) + bool(found.raised))
        return (REGION_LOOK_UP + each + 2 * self._waiting(found.given)) * self.visits[found.steps[0]]

    def _waiting(self, read: Iterable[Var]) -> float:
        """Code without jumps must wait for the signals that this instant computes, where a jump is predicted."""
        return WAITING * any(var.packed and not var.kept and var not in self._inputs for var in read)

    def gain_of_guard(self, start: Step, idle_edges: set[tuple[Step, int]]) -> float:
        """A guard saves the idle paths, and is one more jump to mispredict when the thread wakes."""
        skipped = {step for step, _ in idle_edges}
        idle = max(0.0, 1 - self.waking(idle_edges).bit_count() / self.visits[start])
        saved = sum(self.visits[step] for step in skipped) * DECISION
        saved += sum(self.misses(step) for step in skipped if isinstance(step, Switch)) * MISPREDICTION
        return idle * saved - self.visits[start] * (DECISION + min(idle, 1 - idle) * MISPREDICTION)

    def cost_as_tables(self, steps: Iterable[Step]) -> float:
        """A look-up at the start of each instant and after each data test, then a jump to its block of actions."""
        instants: list[list[Do | Decide]] = [[] for _ in range(self.instants)]
        for step in steps:
            if isinstance(step, (Do, Decide)):
                for instant in self._data.get(step, ()):
                    instants[instant].append(step)
        blocks: list[object] = []
        for ran in instants:
            block: list[str] = []
            for step in ran:
                block.append(self._patterns[step])
                if isinstance(step, Decide):
                    blocks.append(tuple(block))
                    block = []
            blocks.append(tuple(block))
        look_ups = LOOK_UP * self.instants + LATER_LOOK_UP * (len(blocks) - self.instants)
        return look_ups + LATE_MISPREDICTION * _surprises(blocks)
