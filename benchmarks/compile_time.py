"""CPU seconds from Esterel to C, and to an object built by `cc -O2`, beside v5_100 ($ESTEREL) and CEC ($CEC_BIN)."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

import esterel
from benchmarks.measure import ESTEREL, print_table, run

ROUNDS = 3  # the best counts
PEERS = {"v5": ("ESTEREL", "bin/esterel"), "CEC": ("CEC_BIN", "cec", "--pdg")}


def measure(path, peers):
    """For each compiler, the seconds to C and the seconds to an object."""
    program = esterel.load(path).program
    commands = {"ours": [ESTEREL, "compile", path, "-o", "prog.c"]}
    for name, (variable, tool, *flags) in peers.items():
        commands[name] = [Path(os.environ[variable], tool), *flags, "-B", "prog", "-main", program.name, path]
    times = {}
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as work:
            Path(work, "prog.h").write_text("".join(f"typedef int {type_.name};\n" for type_ in program.types))
            to_c = min(run(*command, cwd=work).seconds for _ in range(ROUNDS))
            times[name] = to_c, to_c + run("cc", "-O2", "-w", "-c", "prog.c", cwd=work).seconds
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path)
    paths = parser.parse_args().programs
    peers = {name: peer for name, peer in PEERS.items() if peer[0] in os.environ}
    results = []

    def rows():
        for path in paths:
            results.append(times := measure(path.resolve(), peers))
            yield f"`{path.stem}`", *(f"{to_c:.2f} / {to_object:.2f}" for to_c, to_object in times.values())

    print_table(["Program", "Ours", *peers], rows())
    for name in peers:
        to_c, to_object = (geometric_mean(times["ours"][n] / times[name][n] for times in results) for n in (0, 1))
        print(f"\nours / {name}, in geometric mean: {to_c:.2f} to C, {to_object:.2f} to an object")


if __name__ == "__main__":
    main()
