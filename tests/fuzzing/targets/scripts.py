"""The simulator's scripts."""

from esterel.simulate.simulator import Simulator
from tests.fuzzing.mutator import Mutator
from tests.fuzzing.playing import play
from tests.simulate.programs import ACCEPTED, JOBS_SCRIPT


def mutator():
    commands = list(ACCEPTED)
    samples = ["\n".join(commands[start : start + 3]) + " % remark\n!reset;" for start in range(len(commands))]
    return Mutator([*samples, JOBS_SCRIPT.replace("DONE(1);", "")], ["return", "tick", "true", "inf", "."])


def read(text):
    play(text, Simulator.play_script)
