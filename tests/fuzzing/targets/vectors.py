"""Column vectors."""

from esterel.simulate.simulator import Simulator
from tests.fuzzing.mutator import Mutator
from tests.fuzzing.playing import play

SAMPLES = (
    '# A N F S T\n1 3 1.5 "a b" true\n0 - - - -\n!reset\n1 -7 1e3 word 0 % remark\n',
    '"#W","Small",V,Row[1],Level,tick\n0xFF,-8,0b1010,1,4,1\n-,,,,,\n',
    "# HOLD AGAIN DONE\n0 0 -\n1 0 4\n0 0 5\n0 1 -\n",
)


def mutator():
    return Mutator(SAMPLES, ["B", "C", "Sum", "D", ";"])


def read(text):
    play(text, Simulator.play_vectors)
