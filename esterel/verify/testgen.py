"""`testgen`: scripts that cover every point that can be reached."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

from esterel.diagnostics import Diagnostic
from esterel.formal.portfolio import Effort
from esterel.formal.product import Product
from esterel.formal.scheduler import Verdict
from esterel.ir.stimulus import Stimulus, format_script
from esterel.passes.causality.deadlock import Steps, script_lines
from esterel.passes.externs import MODELS
from esterel.support.record import record
from esterel.verify.coverage import Point, Probes, coverage_points, summary
from esterel.verify.project import Project, compile_parts, within_limits
from esterel.verify.properties import emission
from esterel.verify.replay import Replayed, ReplayingScheduler
from esterel.verify.requirements import Requirements, split_assumptions
from esterel.verify.results import (
    Result,
    constant_notes,
    counted,
    engine_warnings,
    exit_status,
    host_results,
    point_as_json,
)

SHRINKING = 150_000  # there are many runs, and each serves many points
SHRINKS_UP_TO = 100  # points that are left


@record
class Tests:
    """Each of the `episodes` runs from reset, and `script` holds them all."""

    episodes: list[Steps]
    script: str
    covered: list[Point]
    unreachable: list[Point]
    undecided: dict[Point, Sequence[str]]  # with the free values that a way to it depends on, if one was found
    warnings: Sequence[Diagnostic]
    notes: Sequence[str]
    host_faults: Sequence[Result]  # with the script in which the host did not return, if there is one

    @property
    def status(self) -> int:
        return exit_status([fault.verdict for fault in self.host_faults] + [Verdict.UNDECIDED] * bool(self.undecided))

    def as_json(self) -> dict[str, object]:
        return {
            "script": self.script,
            "covered": list(map(point_as_json, self.covered)),
            "unreachable": list(map(point_as_json, self.unreachable)),
            "undecided": [point_as_json(point) | {"depends_on": list(on)} for point, on in self.undecided.items()],
            "notes": list(self.notes),
            "host_faults": [fault.as_json() for fault in self.host_faults],
        }

    def __str__(self) -> str:
        lines = [*map(str, self.host_faults)] + [f"unreachable: {point}" for point in self.unreachable]
        for point, names in self.undecided.items():
            lines.append(f"undecided: {point}" + (f", which depends on {', '.join(names)}" if names else ""))
        size = f"{counted(len(self.episodes), 'run')} of {counted(sum(map(len, self.episodes)), 'instant')} in all"
        lines.append(
            f"covered: {summary([*self.covered, *self.unreachable, *self.undecided], set(self.covered))}, by {size}"
        )
        return "\n".join(lines + [f"note: {note}" for note in self.notes])


def generate_tests(project: Project, assumptions: Sequence[str], effort: Effort) -> Tests:
    project = project.within(effort.seconds)
    effort = effort._replace(shrinking=SHRINKING, shrinks_up_to=SHRINKS_UP_TO)
    modules, conditions = split_assumptions(assumptions)
    program = project._replace(externs=MODELS).link(modules, keep_unread=bool(conditions))  # as `run` will
    watchers = project.watchers(program, (), modules)
    probes = Probes(program)
    points = {point: probes.start(point.statements) for point in coverage_points(program)}
    requirements = Requirements(project, program, probes)
    for text in conditions:
        requirements.assume(text)
    watchers += requirements.observer()
    parts = [project.part(probes.program()), *watchers]
    with within_limits(program):
        product = Product(compile_parts(parts))
        questions = {point: emission(product, 0, name, shares=True) for point, name in points.items()}
        scheduler = ReplayingScheduler(product, parts, list(questions.values()), effort)
        answers = dict(zip(points, scheduler.run(), strict=True))
    having = {verdict: [point for point in points if answers[point].verdict is verdict] for verdict in Verdict}
    runs = {
        points[point]: scheduler.runs[question] for point, question in questions.items() if question in scheduler.runs
    }
    too_long = [
        answers[point].steps or [] for point in having[Verdict.REFUTED] if points[point] not in runs
    ]  # to replay
    script = format_script(program, replayed := _fewest_episodes(runs))
    episodes: list[Steps] = [*replayed]
    for steps in too_long:
        script += "".join([f"{line}\n" for line in ["!reset;"] * bool(episodes) + script_lines(program, steps)])
        episodes.append(steps)
    undecided = {point: answers[point].depends_on for point in having[Verdict.UNDECIDED]}
    covered, unreachable = having[Verdict.REFUTED], having[Verdict.PROVED]
    warnings = [*program.warnings, *engine_warnings(scheduler)]
    faults = host_results(scheduler.crashed, parts[0]._replace(program=program))
    return Tests(episodes, script, covered, unreachable, undecided, warnings, constant_notes(product), faults)


def _fewest_episodes(runs: dict[str, Replayed]) -> list[list[Stimulus]]:
    """Takes the run that covers most of what is left, again and again, each only as far as it is needed."""
    lengths: dict[Replayed, dict[str, int]] = {}  # after which each run surely covers a probe
    for probe, run in runs.items():
        if run not in lengths:
            lengths[run] = {name: n for (_, name), n in run.emitted.items() if n <= run.exact and name in runs}
        lengths[run][probe] = run.emitted[0, probe]
    queue = [(-len(covered), number, run) for number, (run, covered) in enumerate(lengths.items())]
    heapq.heapify(queue)
    left, episodes = set(runs), []
    while left:
        promised, number, run = heapq.heappop(queue)
        gained = left.intersection(lengths[run])
        if len(gained) < -promised:
            heapq.heappush(queue, (-len(gained), number, run))
        else:
            episodes.append(run.steps[: max(lengths[run][probe] for probe in gained)])
            left -= gained
    return sorted(episodes, key=len)
