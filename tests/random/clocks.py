"""Runs a random module on each of two clocks. What the first emits reaches the second by the library's crossings."""

from tests.random.tree import FIXED, node

CORE = "Core"
_FORTH = "Fast / FromClock, Slow / ToClock"
_PULSES = (
    "run Tap [clock Fast] || run Synchroniser [clock Slow; Flag / In, Seen / Out]",
    f"run PulseCrossing [{_FORTH}, O0 / Send, Seen / Pulse, / Busy]",
)
_WORDS = (
    f"run Handshake [type integer / Item; {_FORTH}, Sum0 / Send, Word / Received]",
    "run AsyncFifo [type integer / Item; constant {bits} / Bits; Fast / WriteClock, Slow / ReadClock, "
    "Sum0 / Put, I1 / Get, Word / Got, Busy / Full, / Empty]",
)
_TAP = "module Tap:\ninput O0;\noutput Flag : reg;\nsustain next Flag <= O0\nend module\n"


def around_core(rng, name, lines):
    """`lines` are the declarations of the module CORE."""
    interface = [line for line in lines if line.startswith(("input", "output", "sensor", "constant"))]
    hidden = [line.removeprefix("output ").removesuffix(";") for line in lines if line.startswith("output")]
    renamings = "Seen / I0, Word / N0, Y0 / O0, Y1 / O1, Total / Sum0"
    instances = [
        f"run First / {CORE} [clock Fast]",
        rng.choice(_PULSES),
        rng.choice(_WORDS).format(bits=rng.randint(1, 3)),
        f"signal {', '.join(hidden)} in run Second / {CORE} [clock Slow; {renamings}] end signal",
    ]
    header = [
        f"main multiclock {name}:",
        *interface,
        "input { Fast, Slow } : clock;",
        "output Busy, Seen, Word := 0 : integer, Y0, Y1, Total : combine integer with +;",
    ]
    body = "\n|| ".join(instances)
    return node(FIXED, "\n".join([*header, "signal Flag : reg in", body, "end signal", "end multiclock", _TAP]))
