"""The programs that one inquiry is about: one or two subjects, and the modules that watch the first."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from esterel.ir.kernel.data import Failure
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault
from esterel.simulate.host import Host


class Duty(Enum):
    SUBJECT = "subject"  # takes the inputs
    OBSERVER = "observer"  # takes the signals of the first subject
    ASSUMPTION = "assumption"  # likewise; a run counts only until it emits an output or violates an assertion


class Part(NamedTuple):
    program: Program
    host: Host
    duty: Duty = Duty.SUBJECT

    def is_error(self, failure: Failure) -> bool:
        return self.duty is not Duty.ASSUMPTION or failure.fault is not Fault.ASSERTION
