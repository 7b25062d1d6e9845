"""Times `esterel run` on long scripts and vectors, and the start of a cached run: python -m benchmarks.long_runs"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

ABRO = "module M: input A, B, R; output O; loop [await A || await B]; emit O each R end module"
VALUED = """module M: input N : integer, X : double; output Sum := 0 : integer, Half : double;
every N do emit Sum(pre(?Sum) + ?N) end || every X do emit Half(?X / 2.0) end end module"""
HOSTED = """module M: function F(integer) : integer; input N : integer, X : double; output O : integer;
every N do emit O(F(?N)) end end module"""


def wide(size):
    """Threads that each wait for their own input, of which an instant has one."""
    inputs, outputs = (", ".join(f"{letter}{n}" for n in range(size)) for letter in "IO")
    threads = " || ".join(f"every I{n} do emit O{n} end" for n in range(size))
    return f"module M: input {inputs}; output {outputs}; relation {inputs.replace(',', ' #')}; {threads} end module"


def pure_instant(chance):
    return {name: None for name in "ABR" if chance.random() < 0.3}


def valued_instant(chance):
    return {"N": chance.randrange(1 << 20)} if chance.random() < 0.7 else {"X": chance.randrange(1000) / 8}


def write_inputs(folder, names, instants):
    def command(inputs):
        return " ".join(name if value is None else f"{name}({value})" for name, value in inputs.items()) + ";\n"

    def row(inputs):
        return " ".join("-" if n not in inputs else "1" if inputs[n] is None else str(inputs[n]) for n in names) + "\n"

    (folder / "s.esi").write_text("".join(map(command, instants)))
    (folder / "v.txt").write_text(f"# {' '.join(names)}\n" + "".join(map(row, instants)) if names else "")


def seconds(folder, options, output=os.devnull):
    """The processor time of the command and its children."""
    with open(folder / output, "wb") as file:
        command = [sys.executable, "-m", "esterel", "run", "m.strl", *options.split()]
        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, options
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instants", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=1000)
    parser.add_argument("names", nargs="*", default=["abro", "valued", "hosted", "wide"])
    options = parser.parse_args()
    every = [
        "--script s.esi --expect out.txt",
        "--vectors v.txt",
        "--script s.esi --vcd w.vcd",
        "--script s.esi --coverage",
    ]
    cases = {
        "abro": (ABRO, "ABR", pure_instant, "", every),
        "valued": (VALUED, "NX", valued_instant, "", every),
        "hosted": (HOSTED, "", valued_instant, "--host h.c ", every[::2]),
        "wide": (wide(options.width), "", lambda chance: {f"I{chance.randrange(options.width)}": None}, "", every[::2]),
    }
    for name in options.names:
        source, columns, instant, host, variants = cases[name]
        with tempfile.TemporaryDirectory() as path:
            folder, chance = Path(path), random.Random(1)
            (folder / "m.strl").write_text(source)
            (folder / "h.c").write_text("int F(int n) { return n / 2; }")
            write_inputs(folder, columns, [instant(chance) for _ in range(options.instants)])
            seconds(folder, host + "--script s.esi")  # fills the cache
            print(f"{name:8}{'cached start':36}{seconds(folder, host):6.2f} s")
            for variant in ["--script s.esi", *variants]:
                time = seconds(folder, host + variant, "out.txt" if variant == "--script s.esi" else os.devnull)
                print(f"{name:8}{variant:36}{time:6.2f} s", flush=True)


if __name__ == "__main__":
    main()
