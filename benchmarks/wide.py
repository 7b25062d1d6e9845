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


def held(size):
    """Under two weak suspensions, which undo what the locks have done in an instant."""
    return _main(size, f"weak suspend weak suspend {_parallel(_locks(size))} when not I1 and I2 when I3")


def clocked(size):
    """Groups of five locks that each have a clock, as a multiclock unit runs them."""
    locks = _locks(size)
    groups = [_parallel(locks[start : start + 5]) for start in range(0, size, 5)]
    domains = (f"weak suspend {group} when immediate not I{n}" for n, group in enumerate(groups))
    return _main(size, _parallel(domains))


def domain(size):
    """All the locks have one clock, in a multiclock unit."""
    ports = f"input {', '.join(f'I{n}' for n in range(size))}; output {', '.join(OUTPUTS)};"
    unit = f"multiclock Main: {ports} input Clock : clock; run Locks [clock Clock] end multiclock\n"
    return f"{LOCK}module Locks: {ports} {_parallel(_locks(size))} end module\n{unit}"


def workers(size):
    """Each runs a task, which one input suspends for all."""
    returns = ", ".join(f"R{n}" for n in range(size))
    worker = "loop await I{0}; abort exec Sleep()() return R{0}; emit O{1} when I{2} end loop"
    body = _parallel(worker.format(n, n % 4, (3 * n + 1) % size) for n in range(size))
    return _main(size, f"task Sleep()(); return {returns};\nsuspend {body} when I0")


def mailboxes(size):
    """Two threads may give each signal a value in the same instant."""
    signals = ", ".join(f"S{n} : combine integer with +" for n in range(size // 2))
    writer = "every I{0} do emit S{1}({0}); if ?S{1} mod 2 = 0 then emit O{2} end end every"
    return _main(
        size, f"signal {signals} in {_parallel(writer.format(n, n // 2, n % 4) for n in range(size // 2 * 2))} end"
    )


def dialogues(size):
    """Each client asks a server six times within the instant."""
    asking = "; ".join(f"emit Ask{n}; present Reply{n} then emit O{n % 4} end" for n in range(6))
    clients = [f"loop await I{n}; {asking} end loop" for n in range(size)]
    signals = ", ".join(f"Ask{n}, Reply{n}" for n in range(6))
    chain = "; ".join(f"present Ask{n} then emit Reply{n} end" for n in range(6))
    return _main(size, f"signal {signals} in {_parallel([*clients, f'every Ask0 do {chain} end every'])} end signal")


def cycles(size):
    """Pairs of threads that wait inside a causality cycle, which is harmless since they take turns."""
    first = "loop abort every [A{0} or I{1}] do emit B{0} end when I{2}; await I{2} end loop"
    second = "loop await I{2}; abort every [B{0} or I{1}] do emit A{0}; emit O{3} end when I{2} end loop"
    pairs = [each.format(n, 2 * n, 2 * n + 1, n % 4) for n in range(size // 2) for each in (first, second)]
    signals = ", ".join(f"A{n}, B{n}" for n in range(size // 2))
    return _main(size, f"signal {signals} in {_parallel(pairs)} end signal")


def relay(size):
    """A ring that is one causality cycle, since most stations pass the token on at once if their input is present."""
    station = "loop await T{0}; present {1} else emit O{2}; await I{2} end; emit T{3} end loop"
    stations = [station.format(n, f"I{n % 3}", n % 4, (n + 1) % size) for n in range(size)]
    signals = ", ".join(f"T{n}" for n in range(size))
    relation = "relation I0 # I1;"  # or the token could go all the way round, and be lost
    return _main(4, f"{relation}\nsignal {signals} in {_parallel(['pause; emit T0', *stations])} end signal")


def watchers(size):
    """Each polls a value, in every instant, that a thread of its own changes."""
    signals = ", ".join(f"S{n} := 0 : integer" for n in range(size // 2))
    writer = "every I{1} do emit S{0}((pre(?S{0}) + 1) mod 3) end every"
    watcher = "loop await (?S{0} = 2); emit O{2}; await (?S{0} = 0) end loop"
    pairs = [each.format(n, 2 * n, n % 4) for n in range(size // 2) for each in (writer, watcher)]
    return _main(size, f"signal {signals} in {_parallel(pairs)} end signal")


def gauges(size):
    """Each reads a sensor of its own."""
    sensors = ", ".join(f"G{n} : integer" for n in range(size))
    readers = (f"every I{n} do if ?G{n} > {n} then emit O{n % 4} end end every" for n in range(size))
    return _main(size, f"sensor {sensors};\n{_parallel(readers)}")


def meters(size):
    """Each has a valued input and a valued output of its own."""
    ports = "".join(f"input V{n} : integer; output Total{n} : integer;" for n in range(size))
    meter = "var sum := 0 : integer in every V{0} do sum := sum + ?V{0}; emit Total{0}(sum) end end"
    return _main(1, f"{ports}\n{_parallel(meter.format(n) for n in range(size))}")


def beacons(size):
    """Each sustains a signal for a thread that waits on it, and one thread looks at them all."""
    busy = [f"Busy{n}" for n in range(size // 2)]
    beacon = "loop await I{1}; abort sustain Busy{0} when I{1} end loop"
    watcher = "loop await Busy{0}; await [I{2} and Busy{0}]; emit O{3}; await [not Busy{0}] end loop"
    pairs = [each.format(n, 2 * n, 2 * n + 1, n % 3) for n in range(size // 2) for each in (beacon, watcher)]
    body = _parallel([*pairs, f"every [{' or '.join(busy)}] do emit O3 end"])
    return _main(size, f"loop signal {', '.join(busy)} in {body} end signal each [I0 and I1]")


def alarms(size):
    """Half of them sustain one of a few outputs."""
    alarm = "loop await I{0}; abort sustain O{1} when I{0} end loop"
    return _main(size, _parallel(alarm.format(n, n % 2) for n in range(size)))


def edges(size):
    """Each waits for its input to fall."""
    return _main(size, _parallel(f"every [pre(I{n}) and not I{n}] do emit O{n % 4} end" for n in range(size)))


def dispatcher(size):
    """One thread has a case for every input."""
    return _main(size, f"loop await {' '.join(f'case I{n} do emit O{n % 4}' for n in range(size))} end await end loop")


SPARSE = (locks, restarted, rooms, tree, barrier, clients, conveyor, switchboard)
SPARSE += (held, clocked, domain, workers, mailboxes, dialogues, cycles, relay, watchers, gauges)
SPARSE += (meters, beacons, alarms, edges, dispatcher)
