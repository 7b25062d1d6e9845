"""Small programs that test and emit the same few signals with no regard for causality."""

import random

STATUSES = ["X", "Y", "Z"]
VALUES = ["U", "V"]


def tangle(seed, data=False):
    """With `data`, every expression goes through the host's Note(site, value), whose calls can be counted."""
    writer = _Writer(random.Random(seed), data)
    threads = [
        f"loop {writer.statement(writer.rng.randint(2, 7), 0)}; pause end" for _ in range(writer.rng.randint(1, 3))
    ]
    if data:  # two values that wait for each other, but in different instants
        for test, target, source in ("A", "U", "V"), ("not A", "V", "U"):
            threads.append(f"loop present [{test}] then emit {target}(Note(0, ?{source})) end; pause end")
    declared = "function Note(integer, integer) : integer;\n" * data
    declared += "".join(f"output {name} := 1 : combine integer with +;\n" for name in VALUES * data)
    return f"module Main:\ninput A, B;\noutput X, Y, Z;\n{declared}" + "\n||\n".join(threads) + "\nend module\n"


class _Writer:
    def __init__(self, rng, data):
        self.rng = rng
        self.data = data
        self.sites = 0

    def event(self, depth=0):
        rng = self.rng
        if depth < 2 and rng.random() < 0.3:
            return f"({self.event(depth + 1)} {rng.choice(['and', 'or'])} {self.event(depth + 1)})"
        name = rng.choice(["A", "B", "A", *STATUSES])
        return rng.choice([name, name, name, f"not {name}", f"pre({name})"])

    def expression(self):
        self.sites += 1
        name = self.rng.choice(VALUES)
        return f"Note({self.sites}, {self.rng.choice([f'?{name}', f'pre(?{name})', '2', '3'])})"

    def leaf(self, traps):
        rng = self.rng
        choices = [f"emit {rng.choice(STATUSES)}"] * 3 + ["pause"] * 2
        choices += [f"exit T{rng.randrange(traps)}"] if traps else []
        choices += [f"emit {rng.choice(VALUES)}({self.expression()})"] * 4 if self.data else []
        return rng.choice(choices)

    def statement(self, size, traps):
        if size <= 1:
            return self.leaf(traps)
        rng, event = self.rng, f"[{self.event()}]"
        left = rng.randint(1, size - 1)
        pairs = ["{}; {}", "{}; {}", "[{} || {}]", *[f"present {event} then {{}} else {{}} end"] * 3]
        pairs += [f"if {self.expression()} mod 2 = 0 then {{}} else {{}} end"] * 2 if self.data else []
        immediate = rng.choice(["", "immediate "])
        wrappers = [f"{weak}abort {{}} when {immediate}{event}" for weak in ("", "weak ")]
        wrappers += [f"{weak}suspend {{}} when {immediate}{event}" for weak in ("", "weak ")]
        wrappers += ["loop {}; pause end", f"signal {rng.choice(STATUSES)} in {{}} end", f"trap T{traps} in {{}} end"]
        wrappers += [f"abort {{}} when 2 {event}", "repeat 2 times {}; pause end"]
        if rng.random() < 0.65:
            return rng.choice(pairs).format(self.statement(left, traps), self.statement(size - left, traps))
        wrapper = rng.choice(wrappers)
        return wrapper.format(self.statement(size - 1, traps + wrapper.startswith("trap")))
