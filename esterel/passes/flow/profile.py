"""The cost model. It runs the flow on random events, guessing the data tests, and counts work and mispredictions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Flow, FlowStep
from esterel.ir.flow.words import Var
from esterel.ir.kernel.data import Apply, Expression
from esterel.ir.operators import Op
from esterel.support.record import record

# In cycles, roughly.
DECISION = 1.0
SWITCH = 3.0
WIDE_SWITCH = 40.0  # its targets crowd each other out of the caches and the predictor, which a short run does not show
ASSIGNMENT = 0.4
MISPREDICTION = 16.0
MASKED_EDGE = 0.5
MASKED_ASSIGNMENT = 6.0
WAITING = 4.0  # of masks, for a signal that the instant computes
LOOK_UP = 9.0
LATER_LOOK_UP = 24.0  # it waits for the one before, and for a data test
LATE_MISPREDICTION = 24.0  # of a jump that waits for a look-up

WIDE = 48  # targets
HISTORY = 4  # decisions that a predictor remembers
MAX_INSTANTS = 320
MIN_INSTANTS = 16
MAX_STEPS = 50_000  # that the model runs, beyond its first instants
INPUTS_PER_STEP = 4  # drawing this many takes as long as running a step
FREE_CLUES = 3  # that a predictor is taken to have learned before the run

EPISODE = 80  # instants between two resets
BURST = 4  # instants with the same density
DENSITIES = (0.0, 0.25)  # the odds of each input; one is present in any case
ODDS_OF_EQUALITY = 0.15


class RandomEvents:
    """The events that the cost model assumes. They are the same in every run, and on every Python."""

    def __init__(self, inputs: Sequence[Var], implied: f.Implications, densest: float = 1.0) -> None:
        self._inputs = inputs
        self._densest = densest
        self._implied = implied
        self._state = 1

    def uniform(self) -> float:
        """Knuth's 64-bit linear congruential generator."""
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % (1 << 64)
        return self._state / (1 << 64)

    def of_instant(self, number: int) -> dict[Var, int]:
        inputs, density = self._inputs, min(self._densest, DENSITIES[number // BURST % len(DENSITIES)])
        wanted = [inputs[int(self.uniform() * len(inputs)) % len(inputs)]] if inputs else []
        wanted += [var for var in inputs if self.uniform() < density] if density else []
        values: dict[Var, int] = {}
        for var in wanted:
            if var not in values:
                for other, value in f.consequences(self._implied, var, True):
                    values.setdefault(other, value)
        return values


def guessed_odds(test: Expression) -> float:
    """That a data test holds."""
    if isinstance(test, Apply) and test.op is Op.NOT:
        return 1 - guessed_odds(test.operands[0])
    if isinstance(test, Apply) and test.op in (Op.EQ, Op.NE):
        return ODDS_OF_EQUALITY if test.op is Op.EQ else 1 - ODDS_OF_EQUALITY
    return 0.5


def _surprises(outcomes: Sequence[object], clues: Sequence[object] | None = None) -> int:
    """How often a predictor that knows a clue, by default the previous outcome, is wrong. A new clue surprises it."""
    followers: dict[object, Counter[object]] = defaultdict(Counter)
    for clue, outcome in zip(clues or [None, *outcomes], outcomes, strict=False):
        followers[clue][outcome] += 1
    return sum(seen.total() - max(seen.values()) for seen in followers.values()) + max(0, len(followers) - FREE_CLUES)


def first_odds(counts: list[int]) -> float:
    """The share of the first count, drawn towards a half where the counts are small."""
    return (counts[0] + 0.5) / (sum(counts) + 1)


@record
class _Decision:
    """What one step did each time that it ran."""

    sides: list[int]
    histories: list[tuple[FlowStep, ...]]  # where the decisions just before it went
    instants: list[int]  # for each side, a mask of those in which it was taken
    misses: int | None = None


class Profile:
    """Also fills in `Var.counts`, which stay valid however the steps are rewritten."""

    def __init__(self, flow: Flow) -> None:
        self.instants = 0
        self.visits: Counter[FlowStep] = Counter()
        self.work = 0  # steps run
        self.first_instants = 0  # a mask
        self._decisions: dict[FlowStep, _Decision] = {}
        self._data: dict[FlowStep, list[int]] = defaultdict(list)  # the instants in which each Do ran
        self._inputs = set(flow.inputs)
        self._events = RandomEvents(flow.inputs, flow.implied)
        self._heads = {step.token: step for step in f.in_order(flow.root) if isinstance(step, f.Head)}
        values: dict[Var, int] = {}
        while self.instants < MIN_INSTANTS or self.instants < MAX_INSTANTS and self.work < MAX_STEPS:
            opens = self.instants % EPISODE == 0
            self.first_instants |= opens << self.instants
            values = {flow.first: 1} if opens else {var: value for var, value in values.items() if var.kept}
            values |= self._events.of_instant(self.instants)
            self.work += self._run(flow.root, values) + len(flow.inputs) // INPUTS_PER_STEP
            self.instants += 1

    def _run(self, step: FlowStep, values: dict[Var, int]) -> int:
        visited = []
        history: tuple[FlowStep, ...] = ()
        while step.targets:
            visited.append(step)
            side = f.run_step(step, values)
            if isinstance(step, f.Switch):
                step.var.counts = step.var.counts or Counter()
                step.var.counts[values.get(step.var, 0)] += 1
            elif isinstance(step, f.Do):
                self._data[step].append(self.instants)
                if step.action.test:
                    side = int(self._events.uniform() >= guessed_odds(step.action.test))
            if len(step.targets) > 1:
                if not (seen := self._decisions.get(step)):
                    seen = self._decisions[step] = _Decision([], [], [0] * len(step.targets))
                seen.sides.append(side)
                seen.histories.append(history)
                seen.instants[side] |= 1 << self.instants
                history = (step.targets[side], *history[: HISTORY - 1])
            step = self._heads[step.token] if isinstance(step, f.Back) else step.targets[side]
        self.visits.update(visited)
        return len(visited)

    def follow(self, images: f.Images) -> None:
        """Carries the counts over to a rewritten flow, for the steps that are still what they were."""
        seen = [(old, new) for old, new in images.items() if old in self.visits]
        same = {old: new for old, new in seen if type(old) is type(new) and f.details(old) == f.details(new)}
        self.visits = Counter({new: self.visits[old] for old, new in same.items()})
        self._decisions = {new: self._decisions[old] for old, new in same.items() if old in self._decisions}

    def waking(self, idle_edges: set[tuple[FlowStep, int]]) -> int:
        """The instants in which a guard would not have skipped."""
        woken = 0
        for step in filter(self._decisions.__contains__, {step for step, _ in idle_edges}):
            for side, instants in enumerate(self._decisions[step].instants):
                woken |= 0 if (step, side) in idle_edges else instants
        return woken

    def add_guard(self, wake: FlowStep, woken: int) -> None:
        self._decisions[wake] = _Decision([], [], [woken, (1 << self.instants) - 1 & ~woken])

    def taking(self, step: FlowStep, side: int) -> int:
        """The instants in which a decision went to this target. One that was not seen goes to its first."""
        if step in self._decisions:
            return self._decisions[step].instants[side]
        return 0 if side else (1 << self.instants) - 1

    def odds(self) -> dict[FlowStep, float]:
        """How likely each decision is to take its first target."""
        return {step: first_odds(list(map(int.bit_count, seen.instants))) for step, seen in self._decisions.items()}

    def misses(self, step: FlowStep) -> int:
        if not (seen := self._decisions.get(step)):
            return 0
        if seen.misses is None:
            seen.misses = _surprises(seen.sides)
            seen.misses = seen.misses and min(seen.misses, _surprises(seen.sides, seen.histories))
        return seen.misses

    def cost_as_code(self, steps: Iterable[FlowStep]) -> float:
        """Over all instants, without the data actions, which every shape has."""
        cost = 0.0
        for step in filter(self.visits.__contains__, steps):
            ways = len(step.targets)
            each = ASSIGNMENT if ways == 1 else DECISION if ways == 2 else SWITCH if ways <= WIDE else WIDE_SWITCH
            cost += each * self.visits[step] + MISPREDICTION * self.misses(step)
        return cost

    def cost_as_masks(self, region: Sequence[FlowStep]) -> float:
        cost = self._waiting(var for step in region for var in f.reads(step))
        for step in region:
            is_assignment = isinstance(step, f.Do) and not step.action.test
            cost += MASKED_ASSIGNMENT if is_assignment else MASKED_EDGE * len(step.targets)
        return cost * self.visits[region[0]]

    def _waiting(self, read: Iterable[Var]) -> float:
        """Code without jumps must wait for the signals that this instant computes, where a jump is predicted."""
        return WAITING * any(var.packed and not var.kept and var not in self._inputs for var in read)

    def gain_of_guard(self, start: FlowStep, idle_edges: set[tuple[FlowStep, int]]) -> float:
        """A guard saves the idle paths, and is one more jump to mispredict when the thread wakes."""
        skipped = {step for step, _ in idle_edges}
        idle = max(0.0, 1 - self.waking(idle_edges).bit_count() / self.visits[start])
        saved = sum(self.visits[step] for step in skipped) * DECISION
        saved += sum(self.misses(step) for step in skipped if isinstance(step, f.Switch)) * MISPREDICTION
        return idle * saved - self.visits[start] * (DECISION + min(idle, 1 - idle) * MISPREDICTION)

    def cost_as_tables(self, steps: Iterable[FlowStep]) -> float:
        """A look-up at the start of each instant and after each data test, then a jump to its block of actions."""
        instants: list[list[f.DataAction]] = [[] for _ in range(self.instants)]
        for step in steps:
            if isinstance(step, f.Do):
                for instant in self._data.get(step, ()):
                    instants[instant].append(step.action)
        blocks: list[tuple[int, ...]] = []
        for actions in instants:
            block: list[int] = []
            for action in actions:
                block.append(action.pattern)
                if action.test:
                    blocks.append(tuple(block))
                    block = []
            blocks.append(tuple(block))
        look_ups = LOOK_UP * self.instants + LATER_LOOK_UP * (len(blocks) - self.instants)
        return look_ups + LATE_MISPREDICTION * _surprises(blocks)
