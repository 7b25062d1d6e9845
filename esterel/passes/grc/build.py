"""Kernel terms to GRC.

Each statement has a *surface*, which runs in the instant in which it starts, and a *depth*, which resumes it.
Both are built backwards, from the nodes that must follow each completion code. A surface is copied only for
different followers or different incarnations of the signals, which solves reincarnation in O(size × nesting).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Effect, Require, Store
from esterel.ir.grc.selection import Selection, SelectionTree, Thread
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, Codes, CodeTable, exit_code, synchronise
from esterel.ir.kernel.conditions import ALWAYS, NEVER
from esterel.ir.kernel.data import Expression, Failure, Fault
from esterel.passes.grc.emissions import settle_emissions
from esterel.passes.grc.scopes import Scopes
from esterel.passes.grc.storage import FALSE, TRUE, Storage

MAX_COPIES = 1_500_000  # beyond the two that any statement may have


def build_graph(program: k.Program, checks: bool = True, latched_sensors: bool = False) -> g.Graph:
    """`checks` keeps the run-time errors. `latched_sensors` treats a sensor as a valued input that nobody tests."""
    codes = CodeTable(program.body)
    tree = SelectionTree(program.body, codes)
    storage = Storage(program, tree, checks, latched_sensors)
    scopes = Scopes(program, storage, tree)
    over = g.Finish(program.place, [], alive=False)
    goes_on = scopes.remember(program.interface, g.Finish(program.place, [], alive=True), None, permanent=True)
    ends = g.Enter(program.place, [over], tree.main.over, None) if tree.main.over else over
    body = _Builder(codes, tree, storage, scopes).depth(program.body, Context({ENDED: ends, PAUSED: goes_on}, None))
    root = scopes.receive(_unless_over(tree.main, body, over))
    settle_emissions(root, storage, scopes.emitted_values)
    values = {signal: storage.slots[signal].cell for signal in program.outputs if signal.type}
    outputs = {signal: scopes.incarnations[signal] for signal in program.outputs}
    memories, tasks = list(scopes.memories.values()), list(storage.tasks.values())
    return g.Graph(
        program, root, tree.threads, scopes.ports, outputs, values, scopes.receptions, storage.cells, memories, tasks
    )


class Context(NamedTuple):
    """What follows a statement, for each of its codes, and what may undo its pauses."""

    after: dict[int, g.Node]
    fate: g.Fate | None

    def then(self, code: int, node: g.Node) -> Context:
        return Context({**self.after, code: node}, self.fate)


def _unless_over(thread: Thread, resumed: g.Node, over: g.Node) -> g.Node:
    assert thread.body
    return g.Dispatch(thread.place, [resumed, over], [thread.body, thread.over]) if thread.over else resumed


def _dispatch(s: k.Statement, choices: list[tuple[Selection, g.Node]]) -> g.Node:
    if len(choices) == 1:
        return choices[0][1]
    choices.sort(key=lambda choice: choice[0].low)
    return g.Dispatch(s.place, [node for _, node in choices], [selection for selection, _ in choices])


class _Builder:
    def __init__(self, codes: CodeTable, tree: SelectionTree, storage: Storage, scopes: Scopes) -> None:
        self._codes = codes
        self._tree = tree
        self._storage = storage
        self._scopes = scopes
        self._allowed = 2 * len(codes.first) + MAX_COPIES
        self._surfaces: dict[tuple[object, ...], g.Node] = {}

    def surface(self, s: k.Statement, context: Context) -> g.Node:
        key = (s, self._scopes.token, *[context.after[code] for code in self._codes.first[s]])
        if key not in self._surfaces:
            self._surfaces[key] = self._surface(s, context)
            if len(self._surfaces) > self._allowed:
                message = f"reincarnation needs more than the limit of {MAX_COPIES:,} copies of statements"
                hint = "help: a statement is copied for each loop around it that restarts a parallel or a signal"
                raise ProgramError(Diagnostic("limit", message, s.place, notes=(hint,)))
        return self._surfaces[key]

    def depth(self, s: k.Statement, context: Context) -> g.Node:
        """Resumes s, or starts it from the stop just before it."""
        return _dispatch(s, self._resumed([(s, context)]))

    def _resumed(self, parts: list[tuple[k.Statement, Context]]) -> list[tuple[Selection, g.Node]]:
        choices = []
        for s, context in parts:
            if s in self._tree.starts:
                choices.append((self._tree.starts[s], self.surface(s, context)))
            if s in self._tree.of:
                choices.append((self._tree.of[s], self._depth(s, context)))
        return choices

    def _depth_codes(self, s: k.Statement) -> Codes:
        opens = s in self._tree.spine or s in self._tree.starts
        return self._codes.later[s] | self._codes.first[s] if opens else self._codes.later[s]

    def _surface(self, s: k.Statement, context: Context) -> g.Node:
        first, storage, scopes = self._codes.first, self._storage, self._scopes
        match s:
            case k.Sequence():
                reached = next((n for n, part in enumerate(s.parts) if ENDED not in first[part]), len(s.parts) - 1)
                for part in s.parts[reached:0:-1]:
                    context = context.then(ENDED, self.surface(part, context))
                return self.surface(s.parts[0], context)
            case k.Emit():
                return scopes.emit(s.signal, s.value, s.place, context.after[ENDED])
            case k.If():
                if s.condition is ALWAYS or s.condition is NEVER:
                    return self.surface(s.then if s.condition is ALWAYS else s.otherwise, context)
                return scopes.test(
                    s.condition, s.place, self.surface(s.then, context), self.surface(s.otherwise, context)
                )
            case k.Pause() | k.Halt():
                return self._enter(self._tree.of.get(s), context)
            case k.Exit():
                return context.after[exit_code(s.label)]
            case k.Assign():
                if s.index:
                    effects = storage.assign_element(s.variable, s.index, s.value, s.place)
                else:
                    effects = storage.assign(s.variable, storage.lower(s.value), s.place)
                return self._do(s, effects, [s.index, s.value], context.after[ENDED])
            case k.Call():
                return self._do(s, storage.call(s), [*s.arguments], context.after[ENDED])
            case k.Abort():
                return self._start_abort(s, context)
            case k.WeakAbort():
                cases = [case for case in s.cases if case.immediate]
                return self.surface(s.body, self._weakly_aborted(s, cases, first[s.body], context))
            case k.Parallel():
                codes = [first[branch] for branch in s.branches]
                if PAUSED in first[s]:
                    context = context.then(PAUSED, self._enter(self._tree.of.get(s), context))
                return self._parallel(s, list(s.branches), codes, first[s], context, resuming=False)
            case k.Loop():
                return self.surface(s.body, context)
            case k.Repeat():
                counter = storage.counter(s, s.count, s)
                node = self.surface(s.body, context)
                if not s.positive:
                    node = g.Act(s.place, [node, context.after[ENDED]], counter.is_positive())
                return scopes.act(counter.load(), [s.count], [node])
            case k.Trap():
                return self.surface(s.body, self._trapped(s, first[s.body], context))
            case k.Suspend():
                return self._load_counter(s, s.count, s, self.surface(s.body, context))
            case k.WeakSuspend():
                if s.immediate and PAUSED in first[s]:
                    retry = g.Kill(s.place, [self._enter(self._tree.retries.get(s), context)])
                    context = self._weakly_suspended(s, retry, first[s.body], context)
                return self.surface(s.body, context)
            case k.DeclareSignals():
                return self._declare_signals(s, context, resuming=False)
            case k.DeclareVariables():
                return scopes.initialise(s.variables, self.surface(s.body, context))
            case k.Exec():
                node = self._enter(self._tree.of.get(s), context)
                for launch in reversed(s.launches):
                    node = self._do(s, storage.launch(launch), [*launch.arguments], node)
                return node
            case k.Collect():
                return self._do(s, storage.collect(s.launch), [], context.after[ENDED])
            case k.Assert():
                violated: list[Effect] = [Require(FALSE, Failure(Fault.ASSERTION, s.place, s.name))]
                node = context.after[ENDED]
                return scopes.test(
                    s.condition, s.place, node, self._do(s, violated if storage.checks else [], [], node)
                )
        assert isinstance(s, k.Nothing)
        return context.after[ENDED]

    def _depth(self, s: k.Statement, context: Context) -> g.Node:
        later, tree = self._codes.later, self._tree
        match s:
            case k.Pause():
                return context.after[ENDED]
            case k.Halt():
                return self._enter(tree.of[s], context, again=True)
            case k.Sequence():
                return self._resume_sequence(s, context)
            case k.If():
                return _dispatch(s, self._resumed([(s.then, context), (s.otherwise, context)]))
            case k.Abort() | k.WeakAbort():
                choices = self._resumed([(case.handler, context) for case in s.cases])
                if s.body in tree.of:
                    choices.append((tree.of[s.body], self._resume_aborted(s, context)))
                return _dispatch(s, choices)
            case k.Parallel():
                branches = [branch for branch in s.branches if branch in tree.branch_threads]
                codes = [self._depth_codes(branch) | self._codes.resumed_branch(branch) for branch in branches]
                return self._parallel(s, branches, codes, self._depth_codes(s), context, resuming=True)
            case k.Loop() | k.Repeat():
                if ENDED in later[s.body]:
                    again = self.surface(s.body, context)
                    if isinstance(s, k.Repeat):
                        counter = self._storage.counter(s, s.count, s)
                        again = g.Act(s.place, [context.after[ENDED], again], counter.count_down())
                    context = context.then(ENDED, again)
                return self.depth(s.body, context)
            case k.Trap():
                inner = self._trapped(s, self._depth_codes(s.body), context) if self._is_resumed(s.body) else context
                return _dispatch(s, self._resumed([(s.body, inner), (s.handler, context)]))
            case k.Suspend():
                runs = self.depth(s.body, context)
                held: g.Node = self._hold(s, context)
                if s.count:
                    held = g.Act(s.place, [held, runs], self._storage.counter(s, s.count, s).count_down(sticky=True))
                return self._scopes.test(s.condition, s.place, held, runs)
            case k.WeakSuspend():
                choices = [(tree.retries[s], self.surface(s, context))] if s in tree.retries else []
                if s.body in tree.of:
                    hold = self._hold(s, context)
                    runs = self.depth(s.body, self._weakly_suspended(s, hold, later[s.body], context))
                    choices.append((tree.of[s.body], g.Snapshot(s.place, [runs], hold.region, hold.thread)))
                return _dispatch(s, choices)
            case k.DeclareSignals():
                return self._declare_signals(s, context, resuming=True)
            case k.DeclareVariables():
                return self.depth(s.body, context)
        assert isinstance(s, k.Exec)
        resumed: list[Effect] = [Store(self._storage.tasks[launch].resumed, TRUE) for launch in s.launches]
        return self._do(s, resumed, [], self._enter(tree.of[s], context, again=True))

    def _is_resumed(self, s: k.Statement) -> bool:
        return s in self._tree.of or s in self._tree.starts

    def _enter(self, stop: Selection | None, context: Context, again: bool = False) -> g.Node:
        """A pause without a stop is one that never survives its instant."""
        paused = context.after[PAUSED]
        return g.Enter(stop.place, [paused], stop, context.fate, again) if stop else paused

    def _do(self, s: k.Statement, effects: list[Effect], reads: list[Expression | None], after: g.Node) -> g.Node:
        return self._scopes.act(Action(s.place, tuple(effects)), reads, [after]) if effects else after

    def _load_counter(self, owner: object, count: Expression | None, s: k.Statement, after: g.Node) -> g.Node:
        if not count:
            return after
        return self._scopes.act(self._storage.counter(owner, count, s).load(), [count], [after])

    def _resume_sequence(self, s: k.Sequence, context: Context) -> g.Node:
        started = [False]  # can part n start in an instant that resumes the sequence?
        for part in s.parts[:-1]:
            passed = started[-1] and ENDED in self._codes.first[part]
            started.append(passed or self._is_resumed(part) and ENDED in self._depth_codes(part))
        choices = []
        for part, starts in zip(reversed(s.parts), reversed(started), strict=True):
            choices += self._resumed([(part, context)])
            if starts:
                context = context.then(ENDED, self.surface(part, context))
        return _dispatch(s, choices)

    def _trapped(self, s: k.Trap, codes: Codes, context: Context) -> Context:
        code = exit_code(s.label)
        return context.then(code, self.surface(s.handler, context)) if code in codes else context

    def _parallel(
        self,
        s: k.Parallel,
        branches: list[k.Statement],
        codes: list[Codes],
        own: Codes,
        context: Context,
        resuming: bool,
    ) -> g.Node:
        outcomes = sorted(synchronise(codes) & own)
        join = g.Join(s.place, [context.after[code] for code in outcomes], outcomes)
        fate = g.Fate([join], context.fate) if outcomes[-1] > PAUSED else context.fate
        entries = []
        for number, (branch, possible) in enumerate(zip(branches, codes, strict=True)):
            after: dict[int, g.Node] = {code: g.Terminate(branch.place, [join], number, code) for code in possible}
            thread, over = self._tree.branch_threads.get(branch), after.get(ENDED, join)
            if thread and thread.over and ENDED in after:
                after[ENDED] = g.Enter(branch.place, [over], thread.over, fate)
            if resuming and thread:
                entries.append(_unless_over(thread, self.depth(branch, Context(after, fate)), over))
            else:
                entries.append(self.surface(branch, Context(after, fate)))
        return g.Fork(s.place, entries, join)

    def _try_cases(
        self,
        s: k.Abort | k.WeakAbort,
        cases: list[k.Case],
        elapsed: Callable[[k.Case], g.Node],
        otherwise: Callable[[], g.Node],
    ) -> g.Node:
        """Builds neither outcome unless it can be reached."""
        cases = [case for case in cases if case.condition is not NEVER]
        certain = next((n for n, case in enumerate(cases) if case.condition is ALWAYS and not case.count), None)
        node = otherwise() if certain is None else elapsed(cases[certain])
        for case in reversed(cases[:certain]):
            taken = elapsed(case)
            if case.count:
                taken = g.Act(s.place, [taken, node], self._storage.counter(case, case.count, s).count_down())
            node = self._scopes.test(case.condition, s.place, taken, node)
        return node

    def _start_abort(self, s: k.Abort, context: Context) -> g.Node:
        def start_body() -> g.Node:
            node = self.surface(s.body, context)
            for case in reversed(s.cases):
                node = self._load_counter(case, case.count, s, node)
            return node

        immediate = [case for case in s.cases if case.immediate]
        return self._try_cases(s, immediate, lambda case: self.surface(case.handler, context), start_body)

    def _resume_aborted(self, s: k.Abort | k.WeakAbort, context: Context) -> g.Node:
        if isinstance(s, k.WeakAbort):
            return self.depth(s.body, self._weakly_aborted(s, list(s.cases), self._codes.later[s.body], context))
        return self._try_cases(
            s, list(s.cases), lambda case: self.surface(case.handler, context), lambda: self.depth(s.body, context)
        )

    def _weakly_aborted(self, s: k.WeakAbort, cases: list[k.Case], codes: Codes, context: Context) -> Context:
        """The context of the body: whatever its code, the cases are tried next."""
        if not cases:
            return context
        fate = g.Fate([], context.fate)

        def follower(code: int) -> g.Node:
            def elapsed(case: k.Case) -> g.Node:
                node = context.after[code] if code > PAUSED else self.surface(case.handler, context)
                if code == PAUSED:
                    node = g.Kill(s.place, [node])
                    fate.killers.append(node)
                return node

            return self._try_cases(s, cases, elapsed, lambda: context.after[code])

        return Context({code: follower(code) for code in sorted(codes)}, fate)

    def _hold(self, s: k.Suspend | k.WeakSuspend, context: Context) -> g.Hold:
        region = self._tree.region_around[s.body]
        assert region
        return g.Hold(s.place, [context.after[PAUSED]], region, self._tree.of[s.body].thread, context.fate)

    def _weakly_suspended(self, s: k.WeakSuspend, held: g.Node, codes: Codes, context: Context) -> Context:
        tests = {
            code: self._scopes.test(s.condition, s.place, held, context.after[code])
            for code in (ENDED, PAUSED)
            if code in codes
        }
        return Context(context.after | tests, g.Fate([held], context.fate))

    def _declare_signals(self, s: k.DeclareSignals, context: Context, resuming: bool) -> g.Node:
        scopes = self._scopes
        with scopes.declare(s.signals, resuming) as incarnations:
            if s in self._tree.of and PAUSED in (self._depth_codes(s) if resuming else self._codes.first[s]):
                remembered = scopes.remember(s.signals, context.after[PAUSED], context.fate, s in self._tree.spine)
                context = context.then(PAUSED, remembered)
            node = self.depth(s.body, context) if resuming else self.surface(s.body, context)
        if s not in self._tree.spine:
            node = g.Open(s.place, [node], incarnations)
        node = scopes.keep_previous(s.signals, node)
        return node if resuming else scopes.initialise(s.signals, node)
