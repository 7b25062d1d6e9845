"""Times each command on a program and on one ten times as large. Neither time nor memory should grow more than 12-fold.

A cell is CPU seconds at the two sizes, then the growth of time and of memory. `!` marks a growth past the limit.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from benchmarks import families
from benchmarks.measure import ESTEREL, print_table, run

LIMIT = 12
INSTANTS = 20


def _module(declarations, body):
    return f"module Main:\ninput A, B, C, D;\noutput O;\n{declarations}\n{body}\nend module\n"


def _names(stem, count, suffix=""):
    return ", ".join(f"{stem}{n}{suffix}" for n in range(count))


def _chain(size, link, last, suffix=""):
    """Each thread waits for the one to its right."""
    links = [f"loop {link.format(this=f'S{n}', next=f'S{n + 1}')}; pause end" for n in reversed(range(size))]
    first = "sustain S0(1)" if suffix else "loop present A then emit S0 end; pause end"
    threads = "\n||\n".join([f"loop {last.format(f'S{size}')}; pause end", *links, first])
    return _module("", f"signal {_names('S', size + 1, suffix)} in\n{threads}\nend signal")


def presences(size):
    return _chain(size, "present {this} then emit {next} end", "present {} then emit O end")


def absences(size):
    return _chain(size, "present {this} else emit {next} end", "present {} then emit O end")


def values(size):
    return _chain(size, "emit {next}(?{this} + 1)", "if ?{} > 5 then emit O end", " : integer")


def absences_in_sequence(size):
    links = "".join(f"present S{n} else emit S{n + 1} end;\n" for n in range(size))
    body = f"present A then emit S0 end;\n{links}present S{size} then emit O end; pause"
    return _module("", f"signal {_names('S', size + 1)} in loop\n{body}\nend loop end signal")


def relation(size):
    """One `#` over all the inputs, each with a thread."""
    threads = "\n||\n".join(f"every I{n} do emit O end" for n in range(size))
    return _module(f"input {_names('I', size)};\nrelation {_names('I', size).replace(',', ' #')};", threads)


def array(size):
    """Each instant stores to 100 places of an array with 100 elements for each unit of size."""
    length = 100 * size
    stores = f"table[at] := table[at] + 1; at := (at + 7919) mod {length};\n" * 100
    body = f"loop\n{stores}if table[0] > 1 then emit O end; pause end loop"
    return _module("", f"var table : integer[{length}] := 0, at := 0 : integer in\n{body}\nend var")


def variables(size):
    """Variables that may be undefined, so that each needs its flag."""
    steps = "".join(
        f"present A then x{n} := {n} end; present A then if x{n} > 5 then emit O end end;\n" for n in range(size)
    )
    return _module("", f"var {_names('x', size, ' : integer')} in loop\n{steps}pause end loop end var")


def combination(size):
    """Emissions whose order matters."""
    threads = "\n||\n".join(f"every {'ABCD'[n % 4]} do emit Sum({n}.5) end" for n in range(size))
    return _module("output Sum : combine double with +;", threads)


# Each family with the smaller of its two sizes.
FAMILIES = {
    presences: 1_000,
    absences: 1_000,
    values: 1_000,
    absences_in_sequence: 1_000,
    relation: 300,
    array: 1_000,
    variables: 500,
    combination: 300,
    families.sequence: 1_000,
    families.parallel: 1_000,
    families.nesting: 100,
    families.instances: 300,
}

_INTERPRET = "run", "--script", "main.esi", "--engine", "interpreter"
COMMANDS = {
    "check": ("check",),
    "c": ("compile",),
    "c-eq": ("compile", "-t", "c-eq"),
    "blif": ("compile", "-t", "blif", "-O", "0"),
    "verilog": ("compile", "-t", "verilog"),
    "dump": ("dump", "--stage", "grc", "-o", "main.txt"),
    "stats": ("stats",),
    "interpret": _INTERPRET,
    "vcd": (*_INTERPRET, "--vcd", "main.vcd"),
    "coverage": (*_INTERPRET, "--coverage"),
}


def measure(family, size, command):
    with tempfile.TemporaryDirectory() as work:
        Path(work, "main.strl").write_text(family(size))
        Path(work, "main.esi").write_text("".join(f"{'ABCD'[n % 4]};\n" for n in range(INSTANTS)))
        return run(ESTEREL, command[0], "main.strl", *command[1:], cwd=work)


def cell(family, size, command):
    try:
        small, large = measure(family, size, command), measure(family, 10 * size, command)
    except subprocess.CalledProcessError as failure:
        return f"exit {failure.returncode}"
    growth = large.seconds / small.seconds, large.megabytes / small.megabytes
    return f"{small.seconds:.2f}, {large.seconds:.1f}: ×{growth[0]:.0f} ×{growth[1]:.0f}" + " !" * (max(growth) > LIMIT)


def main():
    names = {family.__name__: family for family in FAMILIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=names, action="append")
    parser.add_argument("--command", choices=COMMANDS, action="append")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    options = parser.parse_args()
    commands = options.command or list(COMMANDS)

    def rows():
        for name in options.family or names:
            size = round(FAMILIES[names[name]] * options.scale)
            yield name, size, *(cell(names[name], size, COMMANDS[command]) for command in commands)

    print_table(["Family", "Size", *commands], rows())


if __name__ == "__main__":
    main()
