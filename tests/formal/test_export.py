"""Other checkers agree on the exports. The BTOR2, and the system with integers, run as the graph does."""

import random

import pytest

from esterel.formal.export import format_btor2
from esterel.formal.integers import IntegerSystem, holds
from esterel.source import Source
from esterel.support.budget import Budget
from esterel.verify.project import Project
from esterel.verify.properties import Request, bad_states
from tests.random.generator import generate
from tests.support import EXAMPLES, esterel
from tests.verify.requirements_campaign import campaign


def test_abc_gives_the_true_verdicts():
    verdicts = campaign(6, first=7000, checks=["AIGER"])["AIGER"]
    assert len(verdicts) >= 5 and not any("undecided" in verdict for verdict in verdicts)


def test_patronus_finds_the_shortest_failures():
    verdicts = campaign(4, first=7000, checks=["BTOR2"])["BTOR2"]
    assert {"never refuted", "response refuted", "liveness refuted", "response undecided"} <= verdicts.keys()


def test_the_command_names_each_bad_state(tmp_path):
    for name, opening in ("m.aag", b"aag "), ("m.aig", b"aig "), ("m.btor2", b"1 sort"):
        done = esterel("verify", EXAMPLES / "abro" / "abro.strl", "--never", "O", "--export", tmp_path / name)
        assert (done.returncode, done.stdout) == (0, "bad state 0: never O\n")
        assert (tmp_path / name).read_bytes().startswith(opening)


def signed(value, width):
    return value - (value >> width - 1 << width)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else -1


BTOR_OPERATORS = {
    "add": lambda a, b: a + b, "sub": lambda a, b: a - b, "mul": lambda a, b: a * b, "neg": lambda a: -a,
    "sdiv": quotient, "srem": lambda a, b: a - b * quotient(a, b), "eq": lambda a, b: a == b, "slt": lambda a, b: a < b,
    "not": lambda a: ~a, "and": lambda a, b: a & b, "or": lambda a, b: a | b, "xor": lambda a, b: a ^ b,
    "sll": lambda a, b: a << min(b, 200), "sra": lambda a, b: a >> min(b, 200), "ite": lambda c, a, b: a if c else b,
}  # fmt: skip


def btor_instant(lines, state, inputs):
    """Gives the next state and the bad properties. It also checks the sorts."""
    widths, values, following, bads = {}, {}, {}, []
    for number, keyword, *parts in lines:
        if keyword == "sort":
            widths[number] = int(parts[1])
        elif keyword == "bad":
            bads.append(values[parts[0]])
        elif keyword in ("init", "next"):
            assert widths[parts[0]] == widths[parts[1]] == widths[parts[2]]
            if keyword == "next":
                following[parts[1]] = values[parts[2]]
            elif not state:
                values[parts[1]] = values[parts[2]]
        elif keyword != "constraint":
            sort, *operands = parts
            width = widths[number] = widths[sort]
            if keyword in ("const", "state", "input"):
                value = (
                    int(operands[0], 2) if keyword == "const" else state.get(number, inputs.get("".join(operands), 0))
                )
            elif keyword == "slice":
                assert width == int(operands[1]) - int(operands[2]) + 1 and int(operands[1]) < widths[operands[0]]
                value = values[operands[0]] >> int(operands[2])
            elif keyword in ("uext", "sext"):
                assert width == widths[operands[0]] + int(operands[1])
                value = values[operands[0]] if keyword == "uext" else signed(values[operands[0]], widths[operands[0]])
            elif keyword == "concat":
                assert width == widths[operands[0]] + widths[operands[1]]
                value = values[operands[0]] << widths[operands[1]] | values[operands[1]]
            else:
                assert len({widths[one] for one in operands[keyword == "ite" :]} | {width} - {1}) == 1
                value = BTOR_OPERATORS[keyword](*[signed(values[one], widths[one]) for one in operands])
            values[number] = value % (1 << width)
    return following, bads


@pytest.mark.parametrize("profile", ["data", "v7"])
def test_words_and_integers_run_as_the_bits_do(profile):
    kinds, with_integers = set(), 0
    for seed in range(4):
        rng = random.Random(seed)
        product, _ = bad_states(Project([Source("m.strl", generate(seed, profile))], "Main"), Request())
        outputs = product.components[0].program.outputs
        watched = [product.failing, *[product.output(0, s.name) for s in outputs]]
        bits = [bit for s in outputs if s.type for bit in product.value(0, s.name)]
        system = product.system(dict(enumerate(watched + bits)))
        lines = [line.split() for line in format_btor2(product, [("x", bit) for bit in watched + bits]).splitlines()]
        integers = IntegerSystem(system.original, range(len(watched)), Budget())
        kinds.update(line[1] for line in lines)
        with_integers += not all(map(integers.is_boolean, integers.nexts))
        state, words, numbers, names = [0] * len(system.latches), {}, integers.initial, product.environment.names
        for _ in range(12):
            given = {
                node: rng.choice([*integers.nodes[node][2:], rng.randint(*integers.nodes[node][2:])])
                for node in integers.inputs
            }
            exact = integers.evaluate({**numbers, **given})
            instant, inputs = integers.instant(exact), {}
            for name in map(names.get, instant):  # an input is a word, or else named bit by bit
                word, _, position = name.rpartition("[")
                inputs[name], inputs[word] = 1, inputs.get(word, 0) | 1 << int(position[:-1] if word else 0)
            values = system.evaluate([origin in instant for origin in system.origins], state, 1)
            expected = [values[literal] for literal in system.goals.values()]
            words, bads = btor_instant(lines, words, inputs)
            assert bads == expected, seed
            assert [holds(exact, goal) for goal in integers.goals.values()] == expected[: len(watched)], seed
            state, numbers = system.following(values), integers.following(exact)
    assert {"add", "ite", "eq"} <= kinds and with_integers
