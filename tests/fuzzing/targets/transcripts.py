"""The recordings that `run --expect` reads."""

from esterel.simulate.simulator import Simulator
from esterel.simulate.transcript import Expectation
from tests.fuzzing.mutator import Mutator
from tests.fuzzing.playing import as_file, machines, play

SCRIPT = 'A N(3) F(1.5) S("a b") T(true); Row[1];'
SAMPLES = (
    'Echo> A;\n--- Output: O ON(3) OF(1.500000) OT(true) OS("a b")\n--- Killed: 0\n--- Output: Column[0]\n',
    '# O ON OF OS OT\n1 3 1.5 "a b" true\n0 - - - -\n',
)


def mutator():
    return Mutator(SAMPLES, ["OD", "OW", "nan", "--- Started: 1\nT (1) () return R\n"])


def read(text):
    expectation = Expectation(machines()[0], as_file(text))
    play(SCRIPT, Simulator.play_script, expectation)
    expectation.finish()
