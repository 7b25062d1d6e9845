"""Builds generated C with a host of the test's own. $CC and $CXX choose the compilers that keep their own dialect."""

import os
import re
import shlex

from esterel.backends.c.unit import source_file
from esterel.pipeline import compile_c
from tests.support import call, program, require

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
CC, CXX = shlex.split(os.environ.get("CC", "cc")), shlex.split(os.environ.get("CXX", "g++"))
COMPILERS = {"cc": CC, "gcc": ["gcc", "-std=c99"], "clang": ["clang", "-std=c99"], "g++": [*CXX, "-x", "c++"]}
AVR_DIALECTS = {"gnu99": ["avr-gcc", "-std=gnu99"], "c99": ["avr-gcc", "-std=c99"], "c++": ["avr-g++", "-x", "c++"]}
AVR_HOST = """#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdlib.h>
static void put(char c) { UCSR0B = 1 << TXEN0; while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
static void say(const char *text) { while (*text) put(*text++); put('\\n'); }
static void show(long number) { char text[12]; say(ltoa(number, text, 10)); }
static void test(void);
int main(void) { say("begin"); test(); say("end"); put('\\n'); cli(); sleep_mode(); }
"""


def write_c(folder, text, target="c", level="1", base="prog", **options):
    compiled = compile_c(program(text), target, level, base=base, **options)
    (folder / f"{base}.c").write_text(source_file([compiled], header=True), errors="surrogateescape")
    (folder / f"{base}_interface.h").write_text(compiled.header)
    return compiled


def run_c(folder, main, compiler="cc", files=("prog.c",)):
    """What `main` prints. The generated files must compile cleanly, and run without undefined behaviour."""
    require(COMPILERS[compiler][0])
    (folder / "main.c").write_text(f"#include <stdio.h>\n{main}")
    sanitize = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    call(*COMPILERS[compiler], *STRICT, *sanitize, "-c", *files, cwd=folder)
    objects = [name.removesuffix(".c") + ".o" for name in files]
    call(*COMPILERS[compiler], "-w", "main.c", "-x", "none", *objects, "-lm", cwd=folder)
    return call(folder / "a.out")


def run_on_avr(folder, host, dialect="gnu99", source="prog.c"):
    """The lines that the host's `test` says or shows on a simulated ATmega328P."""
    require("avr-gcc", "gcc-avr")
    require("simavr")
    (folder / "main.c").write_text(AVR_HOST + host)
    compiler = [*AVR_DIALECTS[dialect], "-mmcu=atmega328p", "-Os"]
    call(*compiler, *STRICT, "-Wno-long-long", "-c", source, "-o", "prog.o", cwd=folder)
    call(*compiler, "-w", "main.c", "-x", "none", "prog.o", "-o", "prog.elf", cwd=folder)
    printed = call("sh", "-c", "simavr -m atmega328p -f 16000000 prog.elf 2>&1", cwd=folder)
    lines = re.findall(r"\x1b\[32m(.*?)\.*\n", printed)
    return lines[lines.index("begin") + 1 : lines.index("end")]
