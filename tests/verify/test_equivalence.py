"""`equiv`, on rewrites, on mutants of the examples, and on random programs."""

import random
import re
from collections import Counter

import pytest

import esterel
from esterel.simulate.engine import ReactionError
from esterel.simulate.interpreter import Interpreter
from tests.random.generator import generate
from tests.random.stimuli import stimuli
from tests.support import EXAMPLES
from tests.verify.search import TooMany, can_differ

SEARCHED_TRANSITIONS = 5000

MUTATIONS = [
    (r"\bawait immediate\b", "await"),
    (r"\bawait (?!immediate|case|\d)", "await immediate "),
    (r"\bweak abort\b", "abort"),
    (r"(?<!weak )(?<!end )\babort\b", "weak abort"),
    (r"\bemit \w+(?=;|\s+(end|else|each|\|\|))", "nothing"),
    (r"\bpause\b", "[pause; pause]"),
    (r"\bor\b", "and"),
    (r"\band\b", "or"),
    (r"\bnot ", ""),
    (r" \+ 1\b", " + 2"),
    (r"\bsustain\b", "emit"),
    (r"\beach tick\b", "; pause end"),
]


def equiv(header, first, second, **options):
    return esterel.loads(f"module A: {header} {first} end module").equiv(
        esterel.loads(f"module B: {header} {second} end module"), **options
    )


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("?X > 2.0f", "2.0f < ?X", "proved"),
        ("?X * 2.0f >= ?Y + 1.0f", "1.0f + ?Y <= 2.0f * ?X", "proved"),
        ("?X > ?Y", "?Y > ?X", "refuted"),
        ("?X - 2.0f > 0.0f", "2.0f - ?X > 0.0f", "refuted"),
    ],
)
def test_the_order_of_real_operands_matters_only_where_it_should(first, second, verdict):
    body = "every [X and Y] do if {} then emit O end end"
    assert equiv("input X : float, Y : float; output O;", body.format(first), body.format(second)).verdict == verdict


def outcomes(program, steps):
    interpreter = Interpreter(program)
    try:
        return [interpreter.react(*step).outputs for step in steps]
    except ReactionError:
        return None


def mutants(text):
    text = re.sub(r"%.*|//.*", "", text)
    for pattern, replacement in MUTATIONS:
        for match in re.finditer(pattern, text):
            yield text[: match.start()] + replacement + text[match.end() :]


def judge_mutants(folder, most=None):
    """Counts the mutants of each fate. Run this file to judge them all."""
    text = "\n".join(
        path.read_text() for path in sorted((EXAMPLES / folder).glob("*.strl")) if path.stem != "observers"
    )
    original, counts = esterel.loads(text), Counter()
    every = list(mutants(text))
    for mutated in random.Random(folder).sample(every, min(len(every), most or len(every))):
        try:
            mutant = esterel.loads(mutated, original.name)
        except esterel.ProgramError:
            continue
        (result,) = original.equiv(mutant).results
        if result.verdict == "refuted":
            assert outcomes(original.program, result.steps) != outcomes(mutant.program, result.steps), mutated
            counts["told apart"] += 1
        else:
            assert result.verdict == "proved", mutated
            counts[confirm(original.program, mutant.program)] += 1
    return counts


def confirm(original, mutant):
    try:
        assert not can_differ(original, mutant, limit=SEARCHED_TRANSITIONS)
    except TooMany:
        for seed in range(3):
            steps = stimuli(original, seed, 300)
            assert outcomes(original, steps) == outcomes(mutant, steps)
        return "equivalent, and alike on random runs"
    return "equivalent, by exhaustive search"


@pytest.mark.parametrize("folder", ["abro", "arbiter", "round_robin", "lift"])
def test_mutants_of_the_examples(folder):
    assert judge_mutants(folder, most=4)["told apart"]


@pytest.mark.parametrize("profile", ["pure", "data", "v7", "software", "tasks"])
def test_a_random_program_is_equivalent_to_itself(profile):
    text = generate(3, profile)
    assert esterel.loads(text, "Main").equiv(esterel.loads(text, "Main"))


def test_control_that_is_written_differently():
    header = "input A, R; output O;"
    assert equiv(
        header, "loop await 3 A; emit O each R", "loop abort await A; await A; await A; emit O; halt when R end"
    )
    report = equiv(header, "abort sustain O when R", "weak abort sustain O when R")
    assert report.counterexample.script == ";\nR;\n"
    assert report.notes[1].endswith("emits O")


def test_values_are_compared():
    header, each = (
        "input X : integer; output V : integer;",
        "var s := 0 : integer in every X do s := {}; emit V(s) end end",
    )
    assert equiv(header, each.format("s * ?X + 2 * ?X"), each.format("?X + ?X + ?X * s"), timeout=200)
    assert (
        equiv(header, each.format("?X"), each.format("mux(?X = 48611, 0, ?X)")).counterexample.script
        == ";\nX(48611);\n"
    )


def test_stopping_on_an_error_is_a_difference():
    header, each = "input X : integer; output V : integer;", "every X do emit V({}) end"
    report = equiv(header, each.format("0"), each.format("0 * (1 / ?X)"))
    assert report.counterexample.script == ";\nX(0);\n"
    assert "division by zero" in report.notes[1]


def test_host_functions_depend_on_their_arguments():
    header, each = "function F(integer) : integer; input X : integer; output V : integer;", "every X do emit V({}) end"
    report = equiv(header, each.format("F(?X + ?X)"), each.format("F(2 * ?X)"))
    assert report
    assert "arguments alone" in report.notes[0]
    assert equiv(header, each.format("F(?X)"), each.format("F(?X + 1)")).verdict == "undecided"
    assert equiv(header, each.format("F(?X)"), each.format("F(?X + 1)"), host={"F": abs}).verdict == "refuted"


CALLS = """procedure P()(), Q()(), Set()(integer), Log()(string), Read(integer)();
input A, X : integer; output V : integer;"""


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        ("every A do call P()() end", "halt", "calls P()()"),
        ("call P()()", "call Q()()", "calls Q()()"),
        ("call P()()", "pause; call P()()", "calls P()()"),
        ("call P()()", "call P()(); call P()()", "calls P()(), calls P()()"),
        ("call P()() || call P()()", "call P()()", "calls P()(), calls P()()"),
        ("every X do call Set()(?X) end", "every X do call Set()(mux(?X = 48611, 0, ?X)) end", "Set()(48611)"),
        ('call Log()("on")', 'call Log()("off")', 'Log()("off")'),
        ("var v := 1 : integer in call Read(v)() end", "var v := 2 : integer in call Read(v)() end", "Read(2)()"),
        ("call P()(); call Q()()", "call Q()(); call P()()", "order"),
        ("await 3 A; call Set()(1); call Set()(2)", "await 3 A; call Set()(2); call Set()(1)", "order"),
        ("call P()(); call Q()(); call Q()(); call P()()", "call Q()(); call P()(); call P()(); call Q()()", "order"),
        ("call P()(); call Q()()", "call P()() || call Q()()", "order"),
        (
            "call P()(); call Set()(1) || call Q()(); call Set()(2)",
            "call P()(); call Set()(2) || call Q()(); call Set()(1)",
            "order",
        ),
    ],
)
def test_calls_that_differ(first, second, shown):
    report = equiv(CALLS, first, second)
    assert report.verdict == "refuted"
    assert shown in " ".join(report.notes)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("every X do call Set()(?X + ?X) end", "loop await X; call Set()(2 * ?X) end"),
        ("call P()() || call Q()()", "call Q()() || call P()()"),
        ("loop [call P()() || call Q()()]; pause end", "loop call Q()() each tick || loop call P()() each tick"),
        ("call P()(); call Q()()", "signal S in present S then call Q()() end || call P()(); emit S end"),
        ("present A then call P()() else call P()() end; call Q()()", "call P()(); call Q()()"),
        (
            "present A then call Set()(1) else call Set()(2) end",
            "present [not A] then call Set()(2) else call Set()(1) end",
        ),
        (
            "var v := 0 : integer in loop call Read(v)(); emit V(v) each A end",
            "var w := 0 : integer in call Read(w)(); emit V(w); every A do call Read(w)(); emit V(w) end end",
        ),
    ],
)
def test_calls_that_agree(first, second):
    assert equiv(CALLS, first, second).verdict == "proved"


def test_a_repeated_call_may_give_another_result():
    body = "var a := 0 : integer, b := 0 : integer in call Read(a)(); call Read(b)(); emit V({}) end"
    assert equiv(CALLS, body.format("a"), body.format("b")).verdict == "undecided"
    assert equiv(CALLS, body.format("a - b"), body.format("0 - b + a")).verdict == "proved"


def call_sequence(rng):
    calls = [rng.choice(["P()()", "Q()()", "Set()(1)", "Set()(2)"]) for _ in range(rng.randint(2, 4))]
    return [(rng.choice(["tick", "tick", "A"]), call) for call in calls]


@pytest.mark.parametrize("seed", range(25))
def test_shuffled_calls_are_equivalent_exactly_when_the_sequences_are_equal(seed):
    rng = random.Random(seed)
    first = call_sequence(rng)
    second = rng.sample(first, len(first))
    bodies = ["; ".join(f"present {test} then call {call} end" for test, call in calls) for calls in (first, second)]
    made = [
        [[call for test, call in calls if test in present] for present in (["tick"], ["tick", "A"])]
        for calls in (first, second)
    ]
    assert equiv(CALLS, *bodies).verdict == ("proved" if made[0] == made[1] else "refuted"), bodies


def test_floats_and_strings_are_followed_as_they_are_copied():
    header = "input X : double, Y : double; output V : double;"
    assert equiv(
        header, "every X do emit V(?X * 2.0) end", "every X do var d := ?X : double in emit V(d * 2.0) end end"
    )
    assert equiv(header, "every [X and Y] do emit V(?X) end", "every [X and Y] do emit V(?Y) end").verdict == "refuted"


def test_tasks_are_compared():
    header = "task T()(integer); input A; return R;"
    assert equiv(header, "exec T()(1 + 1) return R", "exec T()(2) return R")
    assert "starts T(3)" in equiv(header, "exec T()(2) return R", "exec T()(3) return R").notes[1]
    assert "kills T" in equiv(header, "exec T()(2) return R", "abort exec T()(2) return R when A").notes[1]
    assert "suspends T" in equiv(header, "exec T()(2) return R", "suspend exec T()(2) return R when A").notes[1]


@pytest.mark.parametrize(("other", "message"), [("input A, B;", "has no `B`"), ("input A : integer;", "in two ways")])
def test_interfaces_must_agree(other, message):
    with pytest.raises(esterel.ProgramError, match=message):
        esterel.loads("module M: input A; halt end module").equiv(esterel.loads(f"module M: {other} halt end module"))


if __name__ == "__main__":
    for name in ["abro", "arbiter", "round_robin", "lift", "fifo"]:
        print(name, dict(judge_mutants(name)), flush=True)
