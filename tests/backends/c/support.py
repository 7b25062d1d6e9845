"""Builds generated C with a host of the test's own."""

from esterel.backends.c.unit import source_file
from esterel.pipeline import compile_c
from tests.support import call, program, require

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
COMPILERS = {"gcc": ["gcc", "-std=c99"], "clang": ["clang", "-std=c99"], "g++": ["g++", "-x", "c++"]}


def write_c(folder, text, target="c", level="1", base="prog", **options):
    compiled = compile_c(program(text), target, level, base=base, **options)
    (folder / f"{base}.c").write_text(source_file([compiled], header=True), errors="surrogateescape")
    (folder / f"{base}_interface.h").write_text(compiled.header)
    return compiled


def run_c(folder, main, compiler="gcc", files=("prog.c",)):
    """What `main` prints. The generated files must compile cleanly, and run without undefined behaviour."""
    require(compiler)
    (folder / "main.c").write_text(f"#include <stdio.h>\n{main}")
    sanitize = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    call(*COMPILERS[compiler], *STRICT, *sanitize, "-c", *files, cwd=folder)
    objects = [name.removesuffix(".c") + ".o" for name in files]
    call(*COMPILERS[compiler], "-w", "main.c", "-x", "none", *objects, "-lm", cwd=folder)
    return call(folder / "a.out")
