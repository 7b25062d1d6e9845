"""Kernel terms to GRC.

Each statement has a *surface*, which runs in the instant in which it starts, and a *depth*, which resumes it.
Both are built backwards, from the nodes that must follow each completion code. A surface is copied only for
different followers or different incarnations of the signals, which solves reincarnation in O(size × nesting).

Each rule below shows its statement beside the two graphs, in this notation:

    a → b                    b runs after a
    ended, paused, exit T    what follows the statement when it gives that code
    S(p), D(p)               the surface and the depth of p, which go on as the statement does,
    S(p){ended: a}           except for the codes that are listed
    C ? a : b                a test of signals or of data
    [p: a, q: b]             a Dispatch, to a if control rests in p and to b if it rests in q
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import FALSE, TRUE, Action, Effect, Require, Store
from esterel.ir.grc.selection import Selection, SelectionTree, Thread
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, Codes, CodeTable, exit_code, synchronise
from esterel.ir.kernel.conditions import ALWAYS, NEVER
from esterel.ir.kernel.data import Expression, Failure
from esterel.passes.grc.signals import Signals
from esterel.passes.grc.storage import Storage

MAX_COPIES = 1_500_000  # beyond the two that any statement may have


def build_graph(program: k.Program, checks: bool = True, latched_sensors: bool = False) -> g.Graph:
    """`checks` keeps the run-time errors. `latched_sensors` treats a sensor as a valued input that nobody tests.

    module M: p    receive the inputs → [p: D(p){ended: Finish for good, paused: Remember → Finish}, over: Finish]

    The program has no surface, because its first instant is the resumption of a start stop.
    """
    codes = CodeTable(program.body)
    tree = SelectionTree(program, codes)
    storage = Storage(program, tree, checks, latched_sensors)
    signals = Signals(program, storage, tree)
    over = g.Finish(program.place, [], alive=False)
    goes_on = signals.remember(program.interface, g.Finish(program.place, [], alive=True), None, permanent=True)
    ends = g.Enter(program.place, [over], tree.main.over, None) if tree.main.over else over
    body = _Rules(codes, tree, storage, signals).depth(program.body, Followers({ENDED: ends, PAUSED: goes_on}, None))
    root = signals.receive(_unless_over(tree.main, body, over))
    signals.finish_emissions(root)
    values = {signal: storage.slots[signal].cell for signal in program.outputs if signal.type}
    outputs = {signal: signals.incarnations[signal] for signal in program.outputs}
    memories, tasks = list(signals.memories.values()), list(storage.tasks.values())
    return g.Graph(
        program, root, tree.threads, signals.ports, outputs, values, signals.receptions, storage.cells, memories, tasks
    )


class Followers(NamedTuple):
    """What follows a statement, for each of its codes, and what may undo its pauses."""

    after: dict[int, g.Node]
    fate: g.Fate | None

    def then(self, code: int, node: g.Node) -> Followers:
        return Followers({**self.after, code: node}, self.fate)


def _unless_over(thread: Thread, resumed: g.Node, over: g.Node) -> g.Node:
    assert thread.body
    return g.Dispatch(thread.place, [resumed, over], [thread.body, thread.over]) if thread.over else resumed


def _dispatch(s: k.Statement, choices: list[tuple[Selection, g.Node]]) -> g.Node:
    if len(choices) == 1:
        return choices[0][1]
    choices.sort(key=lambda choice: choice[0].low)
    return g.Dispatch(s.place, [node for _, node in choices], [selection for selection, _ in choices])


class _Rules:
    """A rule gives the depth if it is `resuming`, and otherwise the surface. It builds nothing that is unreachable."""

    def __init__(self, codes: CodeTable, tree: SelectionTree, storage: Storage, signals: Signals) -> None:
        self._codes = codes
        self._tree = tree
        self._storage = storage
        self._signals = signals
        self._allowed = 2 * len(codes.first) + MAX_COPIES
        self._surfaces: dict[tuple[object, ...], g.Node] = {}

    def surface(self, s: k.Statement, out: Followers) -> g.Node:
        key = (s, self._signals.scope, *[out.after[code] for code in self._codes.first[s]])
        if key not in self._surfaces:
            self._surfaces[key] = _RULES[type(s)](self, s, out, False)
            if len(self._surfaces) > self._allowed:
                message = f"reincarnation needs more than the limit of {MAX_COPIES:,} copies of statements"
                hint = "help: a statement is copied for each loop around it that restarts a parallel or a signal"
                raise ProgramError(Diagnostic("limit", message, s.place, notes=(hint,)))
        return self._surfaces[key]

    def depth(self, s: k.Statement, out: Followers) -> g.Node:
        """Resumes s, or starts it from the stop just before it."""
        return _dispatch(s, self._resumptions(s, out))

    def _resumptions(self, s: k.Statement, out: Followers) -> list[tuple[Selection, g.Node]]:
        """The choices that s adds to a Dispatch: none if control never rests in it."""
        choices = [(self._tree.starts[s], self.surface(s, out))] if s in self._tree.starts else []
        if s in self._tree.of:
            choices.append((self._tree.of[s], _RULES[type(s)](self, s, out, True)))
        return choices

    def _codes_of(self, s: k.Statement, resuming: bool) -> Codes:
        first, later = self._codes.first[s], self._codes.later[s]
        if not resuming:
            return first
        return later | first if s in self._tree.spine or s in self._tree.starts else later

    def _part(self, s: k.Statement, out: Followers, resuming: bool) -> g.Node:
        return self.depth(s, out) if resuming else self.surface(s, out)

    def _is_resumed(self, s: k.Statement) -> bool:
        return s in self._tree.of or s in self._tree.starts

    def _enter(self, stop: Selection | None, out: Followers, again: bool = False) -> g.Node:
        """Enter → paused. A pause without a stop is one that never survives its instant."""
        paused = out.after[PAUSED]
        return g.Enter(stop.place, [paused], stop, out.fate, again) if stop else paused

    def _do(self, s: k.Statement, effects: list[Effect], reads: list[Expression | None], after: g.Node) -> g.Node:
        return self._signals.act(Action(s.place, tuple(effects)), reads, [after]) if effects else after

    def _load_counter(self, owner: k.Case | k.Suspend, s: k.Statement, after: g.Node) -> g.Node:
        if not owner.count:
            return after
        return self._signals.act(self._storage.counter(owner, s).load(), [owner.count], [after])

    # Statements that take no time, and so have no depth

    def _nothing(self, s: k.Nothing, out: Followers, resuming: bool) -> g.Node:
        """nothing    ended"""
        return out.after[ENDED]

    def _exit(self, s: k.Exit, out: Followers, resuming: bool) -> g.Node:
        """exit T    exit T, without a node of its own"""
        return out.after[exit_code(s.label)]

    def _emit(self, s: k.Emit, out: Followers, resuming: bool) -> g.Node:
        """emit S(e)    Emit S → Act S := e → ended"""
        return self._signals.emit(s.signal, s.value, s.place, out.after[ENDED])

    def _assign(self, s: k.Assign, out: Followers, resuming: bool) -> g.Node:
        """x[i] := e    Act x[i] := e → ended"""
        if s.index:
            effects = self._storage.assign_element(s)
        else:
            effects = self._storage.assign(s.variable, self._storage.lower(s.value), s.place)
        return self._do(s, effects, [s.index, s.value], out.after[ENDED])

    def _call(self, s: k.Call, out: Followers, resuming: bool) -> g.Node:
        """call P(x)(e)    Act call P(x)(e) → ended"""
        return self._do(s, self._storage.call(s), [*s.arguments], out.after[ENDED])

    def _collect(self, s: k.Collect, out: Followers, resuming: bool) -> g.Node:
        """the return of T(x)(e)    Act x := the task's copy of x → ended"""
        return self._do(s, self._storage.collect(s.launch), [], out.after[ENDED])

    def _assert(self, s: k.Assert, out: Followers, resuming: bool) -> g.Node:
        """assert A = C    C ? ended : (Act require false → ended)"""
        violated: list[Effect] = [Require(FALSE, Failure(s.fault, s.place, s.name))]
        node = out.after[ENDED]
        reported = self._do(s, violated if self._storage.checks else [], [], node)
        return self._signals.test(s.condition, s.place, node, reported)

    # Stops

    def _pause(self, s: k.Pause, out: Followers, resuming: bool) -> g.Node:
        """
        pause    surface  Enter → paused
                 depth    ended
        """
        return out.after[ENDED] if resuming else self._enter(self._tree.of.get(s), out)

    def _halt(self, s: k.Halt, out: Followers, resuming: bool) -> g.Node:
        """halt    both: Enter → paused"""
        return self._enter(self._tree.of.get(s), out, again=resuming)

    def _exec(self, s: k.Exec, out: Followers, resuming: bool) -> g.Node:
        """
        exec T(x)(e)    surface  Act copy x and e, started := true → Enter → paused
                        depth    Act resumed := true → Enter → paused
        """
        node = self._enter(self._tree.of.get(s), out, again=resuming)
        if resuming:
            return self._do(s, [Store(self._storage.tasks[launch].resumed, TRUE) for launch in s.launches], [], node)
        for launch in reversed(s.launches):
            node = self._do(s, self._storage.launch(launch), [*launch.arguments], node)
        return node

    # Composition

    def _if(self, s: k.If, out: Followers, resuming: bool) -> g.Node:
        """
        present C then p else q end    surface  C ? S(p) : S(q)
                                       depth    [p: D(p), q: D(q)]
        """
        if resuming:
            return _dispatch(s, self._resumptions(s.then, out) + self._resumptions(s.otherwise, out))
        if s.condition is ALWAYS or s.condition is NEVER:
            return self.surface(s.then if s.condition is ALWAYS else s.otherwise, out)
        return self._signals.test(s.condition, s.place, self.surface(s.then, out), self.surface(s.otherwise, out))

    def _sequence(self, s: k.Sequence, out: Followers, resuming: bool) -> g.Node:
        """
        p; q    surface  S(p){ended: S(q)}
                depth    [p: D(p){ended: S(q)}, q: D(q)]
        """
        started = [not resuming]  # can part n start in this instant?
        for part in s.parts[:-1]:
            passed = started[-1] and ENDED in self._codes.first[part]
            started.append(passed or resuming and self._is_resumed(part) and ENDED in self._codes_of(part, True))
        choices = []
        for part, starts in zip(reversed(s.parts), reversed(started), strict=True):
            if resuming:
                choices += self._resumptions(part, out)
            if starts:
                out = out.then(ENDED, self.surface(part, out))
        return _dispatch(s, choices) if resuming else out.after[ENDED]

    def _loop(self, s: k.Loop, out: Followers, resuming: bool) -> g.Node:
        """
        loop p end    surface  S(p)
                      depth    D(p){ended: S(p)}
        """
        if resuming and ENDED in self._codes.later[s.body]:
            out = out.then(ENDED, self.surface(s.body, out))
        return self._part(s.body, out, resuming)

    def _repeat(self, s: k.Repeat, out: Followers, resuming: bool) -> g.Node:
        """
        repeat n times p end    surface  Act counter := n → counter > 0 ? S(p) : ended
                                depth    D(p){ended: count down, was it the last ? ended : S(p)}

        A `positive` repeat has no test in its surface.
        """
        if not resuming:
            counter = self._storage.counter(s, s)
            node = self.surface(s.body, out)
            if not s.positive:
                node = g.Act(s.place, [node, out.after[ENDED]], counter.is_positive())
            return self._signals.act(counter.load(), [s.count], [node])
        if ENDED in self._codes.later[s.body]:
            successors = [out.after[ENDED], self.surface(s.body, out)]
            out = out.then(ENDED, g.Act(s.place, successors, self._storage.counter(s, s).count_down()))
        return self.depth(s.body, out)

    def _parallel(self, s: k.Parallel, out: Followers, resuming: bool) -> g.Node:
        """
        p || q    surface  Fork(S(p), S(q)) → Join{paused: Enter the parallel's stop → paused}
                  depth    Fork([p: D(p), over: Terminate 0], [q: D(q), over: Terminate 0]) → Join

        In a branch, each code leads to a Terminate with that code, and `ended` first enters the stop `over`.
        """
        if resuming:
            branches = [branch for branch in s.branches if branch in self._tree.branch_threads]
            codes = [self._codes_of(branch, True) | self._codes.resumed_branch(branch) for branch in branches]
        else:
            branches, codes = list(s.branches), [self._codes.first[branch] for branch in s.branches]
            if PAUSED in self._codes.first[s]:
                out = out.then(PAUSED, self._enter(self._tree.of.get(s), out))
        outcomes = sorted(synchronise(codes) & self._codes_of(s, resuming))
        join = g.Join(s.place, [out.after[code] for code in outcomes], outcomes)
        fate = g.Fate([join], out.fate) if outcomes[-1] > PAUSED else out.fate
        entries = []
        for number, (branch, possible) in enumerate(zip(branches, codes, strict=True)):
            after: dict[int, g.Node] = {code: g.Terminate(branch.place, [join], number, code) for code in possible}
            thread, over = self._tree.branch_threads.get(branch), after.get(ENDED, join)
            if thread and thread.over and ENDED in after:
                after[ENDED] = g.Enter(branch.place, [over], thread.over, fate)
            entry = self._part(branch, Followers(after, fate), resuming)
            entries.append(_unless_over(thread, entry, over) if resuming and thread else entry)
        return g.Fork(s.place, entries, join, resuming)

    # Preemption

    def _trap(self, s: k.Trap, out: Followers, resuming: bool) -> g.Node:
        """
        trap T in p handle T do q end    surface  S(p){exit T: S(q)}
                                         depth    [p: D(p){exit T: S(q)}, q: D(q)]
        """
        inner, code = out, exit_code(s.label)
        if code in self._codes_of(s.body, resuming) and (not resuming or self._is_resumed(s.body)):
            inner = out.then(code, self.surface(s.handler, out))
        if not resuming:
            return self.surface(s.body, inner)
        return _dispatch(s, self._resumptions(s.body, inner) + self._resumptions(s.handler, out))

    def _abortion(self, s: k.Abort | k.WeakAbort, out: Followers, resuming: bool) -> g.Node:
        """
        abort p when C do q end    surface  S(p); if C is immediate, C ? S(q) : S(p)
        weak abort ...             depth    [p: C ? S(q) : D(p), q: D(q)]

        The weak form runs p first and tests afterwards: see `_weakly_aborted`. A count is loaded before S(p).
        """
        cases = [case for case in s.cases if resuming or case.immediate]

        def body() -> g.Node:
            node = self._part(s.body, out, resuming)
            for case in () if resuming else reversed(s.cases):
                node = self._load_counter(case, s, node)
            return node

        def aborted() -> g.Node:
            if isinstance(s, k.WeakAbort):
                inner = self._weakly_aborted(s, cases, self._codes_of(s.body, resuming), out)
                return self._part(s.body, inner, resuming)
            return self._try_cases(s, cases, lambda case: self.surface(case.handler, out), body)

        if not resuming:
            return aborted()
        choices = [choice for case in s.cases for choice in self._resumptions(case.handler, out)]
        if s.body in self._tree.of:
            choices.append((self._tree.of[s.body], aborted()))
        return _dispatch(s, choices)

    def _try_cases(
        self, s: k.Statement, cases: list[k.Case], elapsed: Callable[[k.Case], g.Node], otherwise: Callable[[], g.Node]
    ) -> g.Node:
        """
        case C1 case n C2    C1 ? elapsed : C2 ? (count down, was it the last ? elapsed : otherwise) : otherwise

        Builds neither outcome unless it can be reached.
        """
        cases = [case for case in cases if case.condition is not NEVER]
        certain = next((n for n, case in enumerate(cases) if case.condition is ALWAYS and not case.count), None)
        node = otherwise() if certain is None else elapsed(cases[certain])
        for case in reversed(cases[:certain]):
            taken = elapsed(case)
            if case.count:
                taken = g.Act(s.place, [taken, node], self._storage.counter(case, s).count_down())
            node = self._signals.test(case.condition, s.place, taken, node)
        return node

    def _weakly_aborted(self, s: k.WeakAbort, cases: list[k.Case], codes: Codes, out: Followers) -> Followers:
        """
        weak abort p when C do q end    p{ended: C ? S(q) : ended, paused: C ? (Kill → S(q)) : paused}

        Reaching the Kill undoes the pauses that p has just entered. An exit waits for C too, but always goes on.
        """
        if not cases:
            return out
        fate = g.Fate([], out.fate)

        def follower(code: int) -> g.Node:
            def elapsed(case: k.Case) -> g.Node:
                node = out.after[code] if code > PAUSED else self.surface(case.handler, out)
                if code == PAUSED:
                    node = g.Kill(s.place, [node])
                    fate.killers.append(node)
                return node

            return self._try_cases(s, cases, elapsed, lambda: out.after[code])

        return Followers({code: follower(code) for code in sorted(codes)}, fate)

    def _suspend(self, s: k.Suspend, out: Followers, resuming: bool) -> g.Node:
        """
        suspend p when C    surface  S(p)
                            depth    C ? (Hold → paused) : D(p)

        A count is loaded before S(p). Until it has run out, C counts it down and goes on to D(p).
        """
        runs = self._part(s.body, out, resuming)
        if not resuming:
            return self._load_counter(s, s, runs)
        held: g.Node = self._hold(s, out)
        if s.count:
            held = g.Act(s.place, [held, runs], self._storage.counter(s, s).count_down(sticky=True))
        return self._signals.test(s.condition, s.place, held, runs)

    def _weak_suspend(self, s: k.WeakSuspend, out: Followers, resuming: bool) -> g.Node:
        """
        weak suspend p when C    surface  S(p)
                                 depth    Checkpoint → D(p){ended or paused: C ? (Hold → paused) : as before}

        If C is immediate, S(p) is tested likewise. There is no state to go back to yet, so it leads to
        Kill → Enter the stop `retry`, and the depth of that stop is the surface again.
        """
        tree = self._tree
        if not resuming:
            if s.immediate and PAUSED in self._codes.first[s]:
                retry = g.Kill(s.place, [self._enter(tree.retries.get(s), out)])
                out = self._weakly_suspended(s, retry, self._codes.first[s.body], out)
            return self.surface(s.body, out)
        choices = [(tree.retries[s], self.surface(s, out))] if s in tree.retries else []
        if s.body in tree.of:
            hold = self._hold(s, out)
            runs = self.depth(s.body, self._weakly_suspended(s, hold, self._codes.later[s.body], out))
            choices.append((tree.of[s.body], g.Checkpoint(s.place, [runs], hold.region, hold.thread)))
        return _dispatch(s, choices)

    def _hold(self, s: k.Suspend | k.WeakSuspend, out: Followers) -> g.Hold:
        region = self._tree.region_around[s.body]
        assert region
        return g.Hold(s.place, [out.after[PAUSED]], region, self._tree.of[s.body].thread, out.fate)

    def _weakly_suspended(self, s: k.WeakSuspend, held: g.Node, codes: Codes, out: Followers) -> Followers:
        tested = sorted(codes & {ENDED, PAUSED})
        tests = {code: self._signals.test(s.condition, s.place, held, out.after[code]) for code in tested}
        return Followers(out.after | tests, g.Fate([held], out.fate))

    # Declarations

    def _declare_signals(self, s: k.DeclareSignals, out: Followers, resuming: bool) -> g.Node:
        """
        signal S := e in p end    surface  Act S := e → Act S_pre := S → Open S → S(p){paused: Remember S → paused}
                                  depth    the same without the first Act, and with D(p)

        Each of the two, and each copy of the surface, has an incarnation of its own. `S_pre` is only for pre(?S),
        and Remember only for pre(S).
        """
        signals = self._signals
        with signals.declare(s.signals, resuming) as incarnations:
            if s in self._tree.of and PAUSED in self._codes_of(s, resuming):
                out = out.then(PAUSED, signals.remember(s.signals, out.after[PAUSED], out.fate, s in self._tree.spine))
            node = self._part(s.body, out, resuming)
        if s not in self._tree.spine:
            node = g.Open(s.place, [node], incarnations)
        node = signals.keep_previous(s.signals, node)
        return node if resuming else signals.initialise(s.signals, node)

    def _declare_variables(self, s: k.DeclareVariables, out: Followers, resuming: bool) -> g.Node:
        """
        var x := e in p end    surface  Act x := e → S(p)
                               depth    D(p)
        """
        node = self._part(s.body, out, resuming)
        return node if resuming else self._signals.initialise(s.variables, node)


# Each rule takes the class that it is listed for, which a type cannot say.
_RULES: dict[type[k.Statement], Callable[[_Rules, Any, Followers, bool], g.Node]] = {
    k.Nothing: _Rules._nothing,
    k.Exit: _Rules._exit,
    k.Emit: _Rules._emit,
    k.Assign: _Rules._assign,
    k.Call: _Rules._call,
    k.Collect: _Rules._collect,
    k.Assert: _Rules._assert,
    k.Pause: _Rules._pause,
    k.Halt: _Rules._halt,
    k.Exec: _Rules._exec,
    k.If: _Rules._if,
    k.Sequence: _Rules._sequence,
    k.Loop: _Rules._loop,
    k.Repeat: _Rules._repeat,
    k.Parallel: _Rules._parallel,
    k.Trap: _Rules._trap,
    k.Abort: _Rules._abortion,
    k.WeakAbort: _Rules._abortion,
    k.Suspend: _Rules._suspend,
    k.WeakSuspend: _Rules._weak_suspend,
    k.DeclareSignals: _Rules._declare_signals,
    k.DeclareVariables: _Rules._declare_variables,
}
