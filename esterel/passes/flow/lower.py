"""The last pass: packs the bits of a flow into words, and makes each step a basic block of arithmetic on them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.flow.words import WORD, WORD_VALUES, Load, SetWord, Var, WordTerm, combine, shifted, updated
from esterel.ir.grc.actions import Cell, Store
from esterel.ir.operators import Op
from esterel.support.record import replace

STEPS_PER_FUNCTION = 256
STRAIGHT_STEPS = 12  # what a look-up or a masked region counts for: gcc is quadratic on a long stretch without jumps
LIKELY = 0.7  # odds from which a decision has a usual outcome
MIN_SHARE = 0.015  # of the visits to a switch: targets that together have less are left to a jump table
FAR_TARGETS = 16  # with more in other functions, a switch takes their addresses from a table
DENSITY = 4  # a jump table lists at most this many values for each target,
SPARE_VALUES = 16  # and this many more


def lower(flow: f.Flow, word: int = WORD) -> w.Routine:
    """Bits are packed into variables of `word` bits."""
    routine = _Lowering(flow, word).routine()
    if flow.shared:
        routine.homes, routine.outputs, routine.tasks = flow.shared.homes, flow.shared.outputs, flow.shared.tasks
        routine.changed_tasks, routine.emitted = flow.shared.changed_tasks, flow.shared.emitted
        for subroutine, root in flow.shared.bodies.items():
            routine.subroutines[subroutine] = _Lowering(replace(flow, root=root, inputs=[], split=False), word).blocks()
    _remove_dead_stores(routine)
    return routine


def _remove_dead_stores(routine: w.Routine) -> None:
    """Of variables that only their own updates read, and of temporaries that the rest of their block does not."""

    def needed(commands: tuple[w.Command, ...], read: set[Var]) -> tuple[w.Command, ...]:
        kept: list[w.Command] = []
        later: set[Var] = set()
        for command in reversed(commands):
            is_set = isinstance(command, SetWord) and isinstance(command.target, Var)
            if isinstance(command, SetWord) and is_set and command.target not in (later if command.defines else read):
                continue
            later.update(w.variables(command))
            kept.append(command)
        return tuple(reversed(kept))

    def sweep(blocks: list[w.BasicBlock], observed: list[WordTerm]) -> set[Var]:
        """Gives the variables that are still read."""
        read = {var for item in (*observed, *(block.jump for block in blocks)) for var in w.variables(item)}
        distinct = dict.fromkeys(block.commands for block in blocks)
        count = -1
        while count < len(read):
            count = len(read)
            live = {commands: needed(commands, read) for commands in distinct}
            read.update(var for commands in live.values() for command in commands for var in w.variables(command))
        for block in blocks:
            block.commands = live[block.commands]
        return read

    results = [*routine.outputs, routine.ended, *(term for terms in routine.tasks.values() for term in terms)]
    bodies = routine.subroutines
    read = sweep(
        [block for body in (routine.blocks, *bodies.values()) for block in body],
        [*results, *(s.parameter for s in bodies)],
    )
    for subroutine, body in bodies.items():  # another may read its own copy of a variable that this one only sets
        written = [c.target for block in body for c in block.commands if isinstance(c, SetWord)]
        sweep(body, [subroutine.parameter, *(var for var in written if isinstance(var, Var) and var.kept)])
    routine.inputs = [word if word in read else None for word in routine.inputs]
    routine.stale = [item for item in routine.stale if isinstance(item, Cell) or item in read]
    routine.first = routine.first if routine.first and routine.first.target in read else None


class _WordLayout:
    """Inputs and outputs lie as in their masks. Other bits follow in the order of their tests, to share words."""

    def __init__(self, flow: f.Flow, order: list[f.FlowStep], word: int) -> None:
        self.word = word
        self.bits: dict[Var, tuple[Var, int]] = {}
        self.words: dict[bool, list[Var]] = {False: [], True: []}  # by whether they are kept
        self.scalars: dict[Var, None] = {}  # that terms have read
        self._next = {False: 0, True: 0}
        # Code without jumps waits for every write to a word that it reads, so its inputs get words of their own.
        apart = any(isinstance(step, (f.LookUp, f.Masked)) for step in order)
        self.masks(flow.inputs)
        if apart or self._next[False] % word + len(flow.outputs) > word:
            self._next[False] += -self._next[False] % word
        self.masks(flow.outputs)
        if apart:
            self._next[False] += -self._next[False] % word
        tested = [var for step in order for var in f.reads(step) if var.packed]
        if flow.split:  # few words then need clearing
            tested.sort(key=flow.cleared.__contains__)
        for var in tested:
            self.place(var)

    def place(self, var: Var) -> tuple[Var, int]:
        if var not in self.bits:
            words = self.words[var.kept]
            number, bit = divmod(self._next[var.kept], self.word)
            if number == len(words):
                words.append(Var("pre" if var.kept else "bits", 1 << self.word, var.kept))
            self._next[var.kept] += 1
            self.bits[var] = words[number], bit
        return self.bits[var]

    def complement(self, mask: int) -> int:
        return (1 << self.word) - 1 - mask

    def masks(self, variables: Iterable[Var]) -> dict[Var, int]:
        masks: dict[Var, int] = {}
        for word, bit in map(self.place, variables):
            masks[word] = masks.get(word, 0) | 1 << bit
        return masks

    def gathered(self, variables: Iterable[tuple[int, Var]]) -> WordTerm:
        """A word that has each variable at the bit of its number. Bits that move the same distance move together."""
        moves: dict[tuple[Var, int], int] = defaultdict(int)
        for number, var in variables:
            word, bit = self.place(var)
            moves[word, number - bit] |= 1 << number
        return combine(Op.BIT_OR, *[combine(Op.BIT_AND, shifted(*move), mask) for move, mask in moves.items()])

    def value(self, term: WordTerm) -> WordTerm:
        """The same term without packed variables."""
        match term:
            case Var(packed=True):
                return self.gathered([(0, term)])
            case w.Packing():
                return self.gathered(term.bits)
            case Load():
                return Load(term.table, self.value(term.index))
            case w.Combine():
                return combine(term.op, *map(self.value, term.operands))
            case Var():
                self.scalars[term] = None
        return term

    def condition(self, cube: f.Cube, holds: bool = True) -> WordTerm:
        """1 if the cube `holds`, and otherwise 0. It takes one comparison for each word, and no jump."""
        ones = self.masks([var for var, value in cube if var.packed and value])
        parts: list[tuple[WordTerm, bool, int]] = [(var, not value, 0) for var, value in cube if not var.packed]
        for word, mask in self.masks([var for var, _ in cube if var.packed]).items():
            bits, wanted = combine(Op.BIT_AND, word, mask), ones.get(word, 0)
            parts.append((bits, False, 0) if wanted and mask.bit_count() == 1 else (bits, True, wanted))
        tests = [combine(Op.EQ if is_equal == holds else Op.NE, left, right) for left, is_equal, right in parts]
        return combine(Op.BIT_AND if holds else Op.BIT_OR, *tests)

    def assignment(self, target: Var | Cell | w.ArrayElement, value: WordTerm) -> SetWord:
        if not isinstance(target, Var) or not target.packed:
            return SetWord(target, value)
        word, bit = self.place(target)
        if isinstance(value, int):
            return updated(word, Op.BIT_OR, 1 << bit) if value else updated(word, Op.BIT_AND, self.complement(1 << bit))
        return SetWord(
            word, combine(Op.BIT_OR, combine(Op.BIT_AND, word, self.complement(1 << bit)), shifted(value, bit))
        )

    def copies(self, pairs: Iterable[tuple[Var, Var]]) -> Iterator[SetWord]:
        sources: dict[Var, list[tuple[int, Var]]] = defaultdict(list)  # of the bits of each word
        for var, source in pairs:
            if var.packed and source.packed:
                word, bit = self.place(var)
                sources[word].append((bit, source))
            else:
                yield self.assignment(var, self.value(source))
        for word, bits in sources.items():
            others = combine(Op.BIT_AND, word, self.complement(sum(1 << bit for bit, _ in bits)))
            yield SetWord(word, combine(Op.BIT_OR, others, self.gathered(bits)))


class _Lowering:
    def __init__(self, flow: f.Flow, word: int) -> None:
        self._flow = flow
        self._order = order = f.in_order(flow.root)
        self._numbers = {step: number for number, step in enumerate(order)}
        self._heads = {step.token: step for step in order if isinstance(step, f.Head)}
        self._layout = _WordLayout(flow, order, word)
        self._functions = [0] * len(order)  # of each step
        if flow.split:
            straight = min(STRAIGHT_STEPS, STEPS_PER_FUNCTION)
            sizes = [straight if isinstance(step, (f.LookUp, f.Masked)) else 1 for step in order[:-1]]
            self._functions = [size // STEPS_PER_FUNCTION for size in accumulate(sizes, initial=0)]
        self._outcome = Var("outcome")
        self._index = Var("index", WORD_VALUES)
        self._guards: dict[int, Var] = defaultdict(lambda: Var("on", WORD_VALUES))

    def blocks(self) -> list[w.BasicBlock]:
        blocks = []
        commands: dict[tuple[object, ...], tuple[w.Command, ...]] = {}  # the copies of a step share theirs
        for number, step in enumerate(self._order):
            key = type(step), *f.details(step)
            if key not in commands:
                commands[key] = tuple(self._commands(step))
            bits = f.reads(step) if isinstance(step, f.Branch) else [step.var] if isinstance(step, f.Put) else []
            bits = [var for var in bits if var.packed]
            jump, rounds = self._jump(step, number), step.rounds if isinstance(step, f.Head) else 1
            blocks.append(w.BasicBlock(step.place, self._functions[number], commands[key], jump, bits, rounds))
        return blocks

    def routine(self) -> w.Routine:
        flow, layout, blocks = self._flow, self._layout, self.blocks()
        words = [flow.outputs[start : start + WORD] for start in range(0, len(flow.outputs), WORD)]
        return w.Routine(
            flow.split,
            layout.word,
            inputs=list(layout.masks(flow.inputs)),
            stale=[*self._stale() * flow.split, *flow.stale_flags * flow.split],
            first=layout.assignment(flow.first, 1) if flow.first in layout.bits else None,
            blocks=blocks,
            outputs=[layout.gathered(enumerate(bits)) for bits in words if flow.exports],
            ended=self._result(flow.ended),
            tasks={
                site: w.TaskTerms(self._result(active), site.started, site.resumed, self._result(back))
                for site, (active, back) in flow.tasks.items()
            },
            subroutines={},
            homes={},
        )

    def _result(self, var: Var) -> WordTerm:
        """A bit that has no place yet is never raised."""
        return self._layout.value(var) if var in self._layout.bits else 0

    def _stale(self) -> list[Var]:
        flow, layout = self._flow, self._layout
        scalars = [var for step in self._order for var in f.reads(step) if not var.packed]
        stale = [var for var in (*layout.bits, *scalars, *layout.scalars) if not var.kept and var not in flow.cleared]
        inputs = layout.masks(flow.inputs)
        holders = dict.fromkeys(layout.bits[var][0] if var.packed else var for var in stale)
        return [var for var in holders if var not in inputs]

    # Commands

    def _commands(self, step: f.FlowStep) -> Iterable[w.Command]:
        match step:
            case f.Put():
                return [self._layout.assignment(step.var, step.value)]
            case f.Advance():
                mask = [combine(Op.SUB, 0, self._layout.value(step.bit))] if step.bit else []
                return [updated(step.var, Op.ADD, combine(Op.BIT_AND, *mask, step.amount))]
            case f.Do() if step.action.test and step.action.effects:
                return [SetWord(self._outcome, w.Datum(step.action.test)), *step.action.effects]
            case f.Do():
                return step.action.effects
            case f.Tally() if step.action.test:
                # The test comes first, or the cell would be held in a register across its calls of the host.
                return [SetWord(step.cell, combine(Op.ADD, w.Datum(step.action.test), step.cell)), *step.action.effects]
            case f.Compute():
                return map(self._without_packed, step.commands)
            case f.Copy():
                return self._layout.copies(step.pairs)
            case f.LookUp():
                return self._look_up(step)
            case f.Masked():
                return _Masking(self._layout, self._guards).commands(step.region)
        return ()

    def _without_packed(self, command: w.Command) -> w.Command:
        if not isinstance(command, SetWord) or command.defines:
            return command
        return self._layout.assignment(command.target, self._layout.value(command.value))

    def _look_up(self, step: f.LookUp) -> Iterator[SetWord]:
        """Each word of raised bits gets a table of masks, shifted down so that its entries are small."""
        layout, index = self._layout, self._index
        yield SetWord(index, layout.value(step.index), defines=True)
        for target, column in step.columns:
            yield layout.assignment(target, Load(column, index))
        words = layout.masks(step.raised)
        placed = {row: layout.masks(v for n, v in enumerate(step.raised) if row >> n & 1) for row in set(step.masks)}
        for word, mask in words.items():
            lowest = (mask & -mask).bit_length() - 1
            column = tuple([placed[row].get(word, 0) >> lowest for row in step.masks])
            yield updated(word, Op.BIT_OR, shifted(Load(column, index), lowest))

    # Jumps

    def _jump(self, step: f.FlowStep, number: int) -> w.Jump | None:
        if isinstance(step, f.Switch):
            return self._weighed_switch(step, self._functions[number])
        if isinstance(step, f.Back):
            return self._numbers[self._heads[step.token]]
        if len(step.targets) < 2:
            return self._numbers[step.targets[0]] if step.targets else None
        yes, no = self._numbers[step.targets[0]], self._numbers[step.targets[1]]
        odds, holds = self._flow.odds.get(step, 0.5), True
        if yes == number + 1 and self._functions[yes] == self._functions[number]:  # falls through to the next block
            yes, no, odds, holds = no, yes, 1 - odds, False
        return w.JumpIf(self._condition(step, holds), yes, no, None if 1 - LIKELY < odds < LIKELY else odds > 0.5)

    def _condition(self, step: f.FlowStep, holds: bool) -> WordTerm:
        tested: WordTerm
        if isinstance(step, f.Branch):
            return self._layout.condition(step.cube, holds)
        if isinstance(step, f.Wake):
            tested = self._waking_bits(step)
        elif isinstance(step, f.TestWord):
            match tested := self._layout.value(step.term):
                case w.Combine(Op.EQ | Op.NE as op, operands):
                    return combine(Op.EQ if holds == (op is Op.EQ) else Op.NE, *operands)
        else:
            assert isinstance(step, f.Do) and step.action.test
            tested = self._outcome if step.action.effects else w.Datum(step.action.test)
        return combine(Op.NE if holds else Op.EQ, tested, 0)

    def _waking_bits(self, step: f.Wake) -> WordTerm:
        def by_state(values: list[int]) -> WordTerm:
            return Load(tuple(values), step.var) if step.var else values[0]

        masks = [self._layout.masks(mask or ()) for mask in step.masks]
        words = dict.fromkeys(word for mask in masks for word in mask)
        terms = [combine(Op.BIT_AND, word, by_state([mask.get(word, 0) for mask in masks])) for word in words]
        if None in step.masks:
            terms.append(by_state([int(mask is None) for mask in step.masks]))
        return combine(Op.BIT_OR, *terms)

    def _weighed_switch(self, step: f.Switch, function: int) -> w.Jump:
        """Reaches the frequent targets by comparisons, which processors predict better than a jump through a table."""
        runs = [(values, self._numbers[target]) for values, target in step.runs()]
        weights = [0] * len(runs)
        for value, count in (step.var.counts or {}).items():
            if step.starts[0] <= value <= step.last:
                weights[step.side(value)] += count
        before = [0, *accumulate(weights)]

        def tree(low: int, high: int) -> w.Jump:
            if high - low == 1:
                return runs[low][1]
            cut = (low + high) // 2
            if high - low > 2 and (before[high] - before[low]) / max(1, before[-1]) >= MIN_SHARE:
                middle = (before[low] + before[high]) / 2
                cuts = [n for n in range(low + 1, high) if weights[n - 1] or weights[n]]
                cut = min(cuts, key=lambda n: abs(before[n] - middle))
            elif high - low > 2 and (table := self._jump_table(step.var, runs[low:high], function)):
                return table
            return w.JumpIf(combine(Op.LT, step.var, runs[cut][0].start), tree(low, cut), tree(cut, high))

        return tree(0, len(runs))

    def _jump_table(self, var: Var, runs: list[tuple[range, int]], function: int) -> w.JumpTable | None:
        """None if the runs are so long that it would be mostly repetition."""
        if sum(self._functions[target] != function for _, target in runs) > FAR_TARGETS:
            return w.JumpTable(var, runs, None)
        sizes: Counter[int] = Counter()
        for values, target in runs:
            sizes[target] += len(values)
        default, covered = sizes.most_common(1)[0]
        is_dense = sizes.total() - covered <= DENSITY * len(runs) + SPARE_VALUES
        return w.JumpTable(var, runs, default) if is_dense else None


class _Masking:
    """A step's *guard* is 1 if control would reach it, and otherwise 0.

        if A -> s1, out             let on := A
    s1: x := x + 1 -> s2            x := x ^ ((x ^ (x + 1)) & -on)
    s2: O := 1 -> out               bits := bits | on << (the bit of O)
    """

    def __init__(self, layout: _WordLayout, guards: dict[int, Var]) -> None:
        self._layout = layout
        self._guards = guards
        self._commands: list[w.Command] = []
        self._raised: dict[Var, list[Var]] = defaultdict(list)  # held back, so that tests need not wait for them

    def _named(self, value: WordTerm) -> Var:
        guard = self._guards[len(self._commands)]
        self._commands.append(SetWord(guard, value, defines=True))
        return guard

    def commands(self, region: tuple[f.FlowStep, ...]) -> list[w.Command]:
        arriving: dict[f.FlowStep, list[WordTerm]] = defaultdict(list, {region[0]: [1]})
        for step in region:
            guard = self._named(combine(Op.BIT_OR, *arriving[step]))
            if any(var in self._raised for var in f.reads(step)):
                self._flush()
            condition = self._run(step, guard)
            edges: list[WordTerm] = [guard]
            if condition is not None:
                holds = self._named(combine(Op.BIT_AND, guard, condition))
                edges = [holds, combine(Op.BIT_XOR, guard, holds)]
            for target, edge in zip(step.targets, edges, strict=True):
                arriving[target].append(edge)
        self._flush()
        return self._commands

    def _run(self, step: f.FlowStep, guard: Var) -> WordTerm | None:
        """Gives the condition of a decision."""
        if isinstance(step, f.Branch):
            return self._layout.condition(step.cube)
        if isinstance(step, f.Do):
            for store in step.action.effects:
                assert isinstance(store, Store)
                self._blend(store.cell, w.without_jumps(store.value), guard)
            return w.without_jumps(step.action.test) if step.action.test else None
        assert isinstance(step, f.Put)
        if step.var.size == 2 and step.value:
            self._raised[step.var].append(guard)
            return None
        if step.var in self._raised:
            self._flush()
        if step.var.packed:
            word, bit = self._layout.place(step.var)
            self._commands.append(
                updated(word, Op.BIT_AND, combine(Op.BIT_XOR, shifted(guard, bit), self._layout.complement(0)))
            )
        else:
            self._blend(step.var, step.value, guard)
        return None

    def _blend(self, target: Var | Cell, value: WordTerm, guard: Var) -> None:
        """Flips the bits in which the target differs from the value, if the guard is 1: `0 - guard` is all ones."""
        flipped = combine(Op.BIT_AND, combine(Op.BIT_XOR, target, value), combine(Op.SUB, 0, guard))
        self._commands.append(updated(target, Op.BIT_XOR, flipped))

    def _flush(self) -> None:
        terms: dict[Var, list[WordTerm]] = defaultdict(list)
        for var, guards in self._raised.items():
            holder, bit = self._layout.place(var) if var.packed else (var, 0)
            terms[holder].append(shifted(combine(Op.BIT_OR, *guards), bit))
        self._commands += [updated(holder, Op.BIT_OR, combine(Op.BIT_OR, *parts)) for holder, parts in terms.items()]
        self._raised.clear()
