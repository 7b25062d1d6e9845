"""Programs of many threads that nearly all wait. Each has the pure inputs I0, I1..., of which one wakes few."""

import random

OUTPUTS = ["O0", "O1", "O2", "O3"]

LOCK = """module Lock:
input Open, Turn, Shut; output Done;
var turns := 0 : integer in
  loop
    await Open;
    abort await 2 Turn; turns := turns + 1; if turns mod 3 = 1 then emit Done end when Shut
  end loop
end var
end module
"""


def _main(inputs, body, outputs=OUTPUTS):
    names = ", ".join(f"I{n}" for n in range(inputs))
    library = LOCK * ("run Lock" in body)
    return f"{library}module Main:\ninput {names};\noutput {', '.join(outputs)};\n{body}\nend module\n"


def _parallel(branches):
    return "[ " + "\n|| ".join(branches) + " ]"


def _locks(size, inputs=0):
    chance = random.Random(1)
    run = "run Lock [signal I{} / Open, I{} / Turn, I{} / Shut, {} / Done]"
    return [run.format(*chance.sample(range(inputs or size), 3), chance.choice(OUTPUTS)) for _ in range(size)]


def locks(size):
    """Instances of one module."""
    return _main(size, _parallel(_locks(size)))


def busy_locks(size):
    """The same on four inputs, so that most of them do wake."""
    return _main(4, _parallel(_locks(size, 4)))


def restarted(size):
    """Under an abortion and a suspension."""
    return _main(size, f"loop suspend {_parallel(_locks(size))} when I1 each [I0 and I2]")


def rooms(size):
    """Instances of a module that has ten locks, and restarts them."""
    chance, ports = random.Random(3), [f"I{n}" for n in range(10)]
    room = f"""module Room: input {", ".join(ports)}, Reset; output {", ".join(OUTPUTS)};
    loop {_parallel(_locks(10))} each Reset end module\n"""
    bindings = (
        [f"I{n} / {port}" for n, port in zip(chance.sample(range(size), 11), [*ports, "Reset"], strict=True)]
        for _ in range(size // 10)
    )
    return LOCK + room + _main(size, _parallel(f"run Room [signal {', '.join(binding)}]" for binding in bindings))


def tree(size):
    """No parallel has more than three branches, and each is suspended by an input of its own."""
    level, chance = _locks(size), random.Random(2)
    while len(level) > 1:
        groups = [_parallel(level[start : start + 3]) for start in range(0, len(level), 3)]
        level = [f"suspend {group} when I{chance.randrange(size)}" for group in groups]
    return _main(size, level[0])


def barrier(size):
    """Branches that end, and a parallel that waits for them all."""
    branches = (f"await I{n}; emit O{n % 3}; await I{(7 * n + 1) % size}" for n in range(size))
    return _main(size, f"loop {_parallel(branches)}; emit O3 end loop")


def clients(size):
    """Each client asks a server within the instant, so its thread is cut in two."""
    client = "loop await I{0}; emit Ask; present Granted then emit O{1}; await I{2} end end loop"
    branches = [client.format(n, n % 4, (3 * n + 1) % size) for n in range(size)]
    server = "loop await Ask; emit Granted; await Ask end loop"
    return _main(size, f"signal Ask, Granted in {_parallel([*branches, server])} end signal")


def conveyor(size):
    """Each stage hands a value on to the next, in the following instant."""
    stage = "loop await pre(S{0}); await I{1}; emit S{2}(pre(?S{0}) + 1); if ?S{2} mod 5 = 0 then emit O0 end end loop"
    stages = [stage.format(n, n % 4, (n + 1) % size) for n in range(size)]
    signals = ", ".join(f"S{n} := 0 : integer" for n in range(size))
    return _main(4, f"signal {signals} in {_parallel(['emit S0(0)', *stages])} end signal")


def switchboard(size):
    """One thread tests every input, and has as many outputs."""
    tests = "; ".join(f"present I{n} then emit O{(5 * n + 2) % size} end" for n in range(size))
    return _main(size, f"loop {tests}; pause end loop", [f"O{n}" for n in range(size)])


SPARSE = (locks, restarted, rooms, tree, barrier, clients, conveyor, switchboard)
