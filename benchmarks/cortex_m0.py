"""Flash and cycles on a Cortex-M0+, beside Esterel v5_100 ($ESTEREL) and CEC ($CEC_BIN) where they are.

It needs arm-none-eabi-gcc, and the emulator rp2040js where Node finds it ($NODE_PATH). The cycles of an instant cover
the input functions, the reaction, and small stand-ins for the host's functions.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

import esterel
from benchmarks.measure import ESTEREL, print_table, run
from benchmarks.peers import PEERS
from esterel.backends.c.host import reference_type, value_type
from esterel.backends.c.names import Identifiers
from esterel.ir.kernel.data import Function
from esterel.ir.types import STRING
from tests.random.stimuli import stimuli

INSTANTS = 1000
CC = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-Os", "-w", "-fno-common", "-I."]
WITHIN_A_MINUTE = ["sh", "-c", 'ulimit -t 60; exec "$@"', "sh"]  # of CPU time
OURS = {
    "default": [],
    "-O area": ["--cpu", "cortex-m0", "-O", "area"],
    "-O speed": ["--cpu", "cortex-m0", "-O", "speed"],
}
LIBRARY = """
char *strcpy(char *to, const char *from) { for (int n = 0; (to[n] = from[n]); n++); return to; }
int strcmp(const char *a, const char *b) { while (*a && *a == *b) a++, b++; return *a - *b; }
void *memset(void *to, int byte, unsigned n) { while (n--) ((volatile char *)to)[n] = byte; return to; }
void *memcpy(volatile char *to, const char *from, unsigned n) { while (n--) to[n] = from[n]; return (void *)to; }
#define TIMED(call) { __asm__ volatile("bkpt 1" ::: "memory"); call; __asm__ volatile("bkpt 2" ::: "memory"); }
#define END_OF_INSTANT __asm__ volatile("bkpt 3")
static void play(void);
extern char image[], start[], middle[], end[];
__attribute__((section(".entry"))) void _start(void) {
  for (volatile char *byte = start; byte < end; byte++) *byte = byte < middle ? image[byte - start] : 0;
  play();
  __asm__ volatile("bkpt 4");
}
"""
LAYOUT = """SECTIONS {
  .text 0x10000000 : { *(.entry) *(.text*) *(.rodata*) image = .; }
  .data 0x20000000 : AT(image) { start = .; *(.data*) middle = .; }
  .bss : { *(.bss*) end = .; }
}"""


def stand_in_host(program):
    """Every abstract type is an int, and every function a short sum."""
    names, lines = Identifiers(program), ["static volatile unsigned seen;"]

    def define(result, name, types, body):
        lines.append(f"{result} {name}({', '.join(f'{t} a{n}' for n, t in enumerate(types)) or 'void'}) {{ {body} }}")

    for type_ in program.types:
        define("void", f"_{type_.name}", ["int *", "int"], "*a0 = a1;")
        define("int", f"_eq_{type_.name}", ["int", "int"], "return a0 == a1;")
        define("int", f"_ne_{type_.name}", ["int", "int"], "return a0 != a1;")
    for number, constant in enumerate(program.constants):
        lines.append(f"{value_type(constant.type)} {constant.name} = {_literal(constant.type, 1 + number % 5)};")
    for item in (*program.functions, *program.procedures):
        if isinstance(item, Function):
            terms = "".join(f" + (int)a{n}" for n, type_ in enumerate(item.parameters) if type_ != STRING)
            result = '"on"' if item.result == STRING else f"({len(item.name)}{terms}) & 3"
            define(value_type(item.result), item.name, map(value_type, item.parameters), f"return {result};")
        else:
            types = [*map(reference_type, item.references), *map(value_type, item.parameters)]
            define("void", item.name, types, "seen++;")
    for signal in program.outputs:
        define(
            "void",
            names.public(f"O_{names.signal(signal)}"),
            [value_type(signal.type)] if signal.type else [],
            "seen++;",
        )
    for signal in program.sensors:
        lines.append(f"static {value_type(signal.type)} sensor_{signal.name};")
        define(value_type(signal.type), names.public(f"S_{signal.name}"), [], f"return sensor_{signal.name};")
    return "\n".join(lines)


def _literal(type_, value):
    return '"on"' if type_ == STRING else str(int(value) if isinstance(value, bool) else value)


def giving(program, stimulus):
    """The C that gives one instant's inputs, each call within TIMED."""
    names, calls = Identifiers(program), []
    for signal in program.interface:
        if signal.name in stimulus.inputs:
            value = _literal(signal.type, stimulus.inputs[signal.name]) if signal.type else ""
            call = f"TIMED({names.public(f'I_{names.signal(signal)}')}({value}))"
            calls.append(call if signal.is_input else f"sensor_{signal.name} = {value};")
    return " ".join(calls)


def _driver(program):
    names = Identifiers(program)
    lines = ["typedef int integer, boolean;", '#include "prog.h"', LIBRARY, stand_in_host(program)]
    for signal in program.inputs:
        lines.append(
            f"void {names.public(f'I_{names.signal(signal)}')}({value_type(signal.type) if signal.type else 'void'});"
        )
    instants = [
        f"{giving(program, each)} TIMED({program.name}()) END_OF_INSTANT;" for each in stimuli(program, 1, INSTANTS)
    ]
    lines += [f"static void instant_{number}(void) {{ {text} }}" for number, text in enumerate(instants)]
    table = ", ".join(f"instant_{number}" for number in range(INSTANTS))
    lines.append(f"static void (*const instants[])(void) = {{{table}}};")
    return "\n".join([*lines, f"static void play(void) {{ for (int n = 0; n < {INSTANTS}; n++) instants[n](); }}\n"])


def _measured(command, work):
    """The bytes of flash, the worst cycles and the mean, or None if a step fails or takes over a minute."""
    Path(work, "prog.c").unlink(missing_ok=True)
    try:
        run(*WITHIN_A_MINUTE, *command, cwd=work)
        run(*WITHIN_A_MINUTE, *CC, "-c", "prog.c", cwd=work)
        run(*CC, "-nostdlib", "-T", "layout.ld", "driver.o", "prog.o", "-lgcc", "-o", "prog.elf", cwd=work)
        run("arm-none-eabi-objcopy", "-O", "binary", "prog.elf", "prog.bin", cwd=work)
        cycles = run(*WITHIN_A_MINUTE, "node", Path(__file__).with_suffix(".js"), "prog.bin", cwd=work).output.split()
    except subprocess.CalledProcessError:
        return None
    flash = sum(map(int, run("arm-none-eabi-size", "prog.o", cwd=work).output.splitlines()[1].split()[:2]))
    return flash, max(map(int, cycles)), sum(map(int, cycles)) // INSTANTS


def measure(path, work):
    """Ours for each of OURS, and the best figure of any peer in each respect."""
    program = esterel.load(path).program
    files = {"driver.c": _driver(program), "layout.ld": LAYOUT, "stdio.h": "", "string.h": "", "stdlib.h": ""}
    for name, text in {**files, "prog.h": "".join(f"typedef int {t.name};\n" for t in program.types)}.items():
        Path(work, name).write_text(text)
    run(*CC, "-c", "driver.c", cwd=work)
    ours = [_measured([ESTEREL, "compile", path, "-o", "prog.c", *options], work) for options in OURS.values()]
    peers = [
        _measured([Path(os.environ[variable], tool), *flags, "-B", "prog", "-main", program.name, path], work)
        for variable, tool, *flags in PEERS.values()
        if variable in os.environ
    ]
    return ours, tuple(map(min, zip(*filter(None, peers), strict=True)))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path)
    results = []

    def rows():
        for path in parser.parse_args(arguments).programs:
            with tempfile.TemporaryDirectory() as work:
                results.append(measure(path.resolve(), work))
            ours, best = results[-1]
            yield path.stem, *(" / ".join(f"{figure:,}" for figure in cell or ()) for cell in (*ours, best))

    print_table(["flash / worst cycles / mean cycles", *OURS, "best peer"], rows())
    for column, name in enumerate(OURS):
        if pairs := [(ours[column], best) for ours, best in results if ours[column] and best]:
            means = [geometric_mean(mine[n] / best[n] for mine, best in pairs) for n in range(3)]
            print(f"\n{name}, over the best peer, in geometric mean: " + " / ".join(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
