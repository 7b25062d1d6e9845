"""Programs. Whatever links must be a sound kernel program, and the editor's analysis must survive anything."""

from esterel.elaborate.analysis import Analysis
from esterel.elaborate.expressions.functions import SIGNATURES
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.printer import format_program
from esterel.pipeline import link
from esterel.source import Source
from esterel.syntax.grammar import CONTEXTUAL, RESERVED
from tests.elaborate import test_numbers, test_v5, test_v7
from tests.elaborate.support import module
from tests.fuzzing.mutator import Mutator

SYMBOLS = ("||", ":=", "??", "<=", "<>", "=>", "<=>", "<<", ">>", "**", "..", "//", "/*", "*/", "%{", "}%", "'b10")
ANALYSED_SHARE = 4


def mutator():
    samples = [text for text, _, _ in (*test_v5.REACTIONS.values(), *test_v7.REACTIONS.values())]
    samples += [test_v5.EVERYTHING]
    samples += [f"input A : unsigned<6>, B : signed<5>; output O : integer; emit O({f})" for f in test_numbers.FORMULAS]
    samples += [test_numbers.VALUE_PROGRAM.format(type_, formula) for type_, formula, _ in test_numbers.VALUES]
    return Mutator(map(module, samples), [*RESERVED, *CONTEXTUAL, *SIGNATURES, *SYMBOLS])


def read(text):
    source = Source("mutant.strl", text)
    if len(text) % ANALYSED_SHARE == 0:
        Analysis([source]).name_at(source, len(text) // 2)
    program = link([source])
    check_program(program)
    format_program(program)
