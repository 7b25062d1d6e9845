"""`testgen`: scripts that cover every point that can be reached."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import Any

from esterel.diagnostics import Diagnostic
from esterel.formal.effort import Effort
from esterel.ir.stimulus import Stimulus, format_script
from esterel.support.record import record
from esterel.verify.coverage import Point, coverage_points, tally
from esterel.verify.probes import Probes
from esterel.verify.product import Rig
from esterel.verify.project import Project
from esterel.verify.properties import emission
from esterel.verify.replay import Run
from esterel.verify.results import constant_notes, counted, point_as_json, within_limits
from esterel.verify.scheduler import Answer, Verdict, decide

SHRINKING = 150_000  # there are many runs, and each serves many points


@record
class Tests:
    """Each of the `episodes` runs from reset, and `script` holds them all."""

    episodes: list[list[Stimulus]]
    script: str
    covered: list[Point]
    unreachable: list[Point]
    undecided: dict[Point, Sequence[str]]  # with the free values that a way to it depends on, if one was found
    warnings: Sequence[Diagnostic]
    notes: Sequence[str]

    @property
    def status(self) -> int:
        return 3 if self.undecided else 0

    def as_json(self) -> dict[str, Any]:
        return {
            "script": self.script,
            "covered": list(map(point_as_json, self.covered)),
            "unreachable": list(map(point_as_json, self.unreachable)),
            "undecided": [point_as_json(point) | {"depends_on": list(on)} for point, on in self.undecided.items()],
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        lines = [f"unreachable: {point}" for point in self.unreachable]
        for point, names in self.undecided.items():
            lines.append(f"undecided: {point}" + (f", which depends on {', '.join(names)}" if names else ""))
        size = f"{counted(len(self.episodes), 'run')} of {counted(sum(map(len, self.episodes)), 'instant')} in all"
        lines.append(
            f"covered: {tally([*self.covered, *self.unreachable, *self.undecided], set(self.covered))}, by {size}"
        )
        return "\n".join(lines + [f"note: {note}" for note in self.notes])


def generate_tests(project: Project, assumptions: Sequence[str], effort: Effort) -> Tests:
    program = project.link(assumptions)
    watchers = project.watchers(program, (), assumptions)
    probes = Probes(program)
    points = {point: probes.start(point.statements) for point in coverage_points(program)}
    parts = [project.part(probes.program()), *watchers]
    with within_limits(program):
        rig = Rig(parts, "0")
        questions = [emission(rig, 0, name, shares=True) for name in points.values()]
        answers = dict(zip(points, decide(rig, questions, effort._replace(shrinking=SHRINKING)), strict=True))
    having = {verdict: [point for point in points if answers[point].verdict is verdict] for verdict in Verdict}
    episodes = _fewest_episodes({points[point]: answers[point] for point in having[Verdict.REFUTED]})
    undecided = {point: answers[point].depends_on for point in having[Verdict.UNDECIDED]}
    covered, unreachable = having[Verdict.REFUTED], having[Verdict.PROVED]
    script = format_script(program, episodes)
    return Tests(episodes, script, covered, unreachable, undecided, program.warnings, constant_notes(rig))


def _fewest_episodes(answers: dict[str, Answer]) -> list[list[Stimulus]]:
    """Takes the run that covers most of what is left, again and again, each only as far as it is needed."""
    lengths: dict[Run, dict[str, int]] = {}  # after which each run surely covers a probe
    for probe, answer in answers.items():
        assert answer.run and answer.steps
        run = answer.run
        if run not in lengths:
            lengths[run] = {name: n for (_, name), n in run.emitted.items() if n <= run.exact and name in answers}
        lengths[run][probe] = len(answer.steps)
    queue = [(-len(covered), number, run) for number, (run, covered) in enumerate(lengths.items())]
    heapq.heapify(queue)
    left, episodes = set(answers), []
    while left:
        promised, number, run = heapq.heappop(queue)
        gained = left.intersection(lengths[run])
        if len(gained) < -promised:
            heapq.heappush(queue, (-len(gained), number, run))
        else:
            episodes.append(run.steps[: max(lengths[run][probe] for probe in gained)])
            left -= gained
    return sorted(episodes, key=len)
