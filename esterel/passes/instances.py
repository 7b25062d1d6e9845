"""Inlines a program again so that each instance is a thread of its own, which a back end can keep apart.

    p; run M; q        p; [ M's body || ]; q        a parallel of one branch
    p || run M         p || M's body                which is not merged into the outer parallel

Neither changes a reaction, or which reactions are constructive.
"""

from __future__ import annotations

from collections.abc import Callable

from esterel.ir.kernel import terms as k
from esterel.passes.inline import inline
from esterel.source import Instance, Place


def thread_place(instance: Instance) -> Place:
    """The place of the instance's thread, which nothing else has: the text of its `run`, but inside the instance."""
    return instance.place._replace(instance=instance)


def with_instance_threads(program: k.Program) -> k.Program:
    threads: dict[k.Statement, k.Statement] = {}

    def enclose(run: k.Run, copy: Callable[[k.Run], k.Statement]) -> k.Statement:
        """Declarations of nothing keep the inliner from flattening what they hold."""
        thread = k.DeclareVariables(thread_place(run.instance), (), copy(run))
        enclosure = k.DeclareVariables(run.place, (), k.Parallel(run.place, (thread,)))
        threads[enclosure] = thread
        return enclosure

    program = inline(program, enclose)
    for statement in k.statements(program.body) if threads else ():
        if isinstance(statement, k.Parallel):
            statement.branches = tuple([threads.get(branch, branch) for branch in statement.branches])
    return program
