"""Has the C compiler look at the user's header, as the generated code will include it."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile

from esterel.backends.c.host import Host
from esterel.backends.c.names import Identifiers
from esterel.diagnostics import Diagnostic, ProgramError, alternatives
from esterel.files import encode
from esterel.ir.kernel.terms import Program
from esterel.simulate.engine import NoCompiler
from esterel.simulate.machine import header_path
from esterel.simulate.native.toolchain import find_compiler, without_builtins

SHOWN_LINES = 10


def check_header(program: Program, first_source: str) -> None:
    """Raises ProgramError if it does not compile or lacks a type. Without a header or a compiler, all is well."""
    path = header_path(first_source)
    if not os.path.isfile(path):
        return
    try:
        host = Host(program, Identifiers(program), os.path.basename(path).removesuffix(".h"))
    except ProgramError:  # C cannot have one of the host's names, but other targets can
        return
    opening = "\n".join([*host.basic_types(), *host.inclusion(), ""])

    def complaints(types: list[str], text: str = opening) -> str | None:
        uses = [f"{name} esterel_value_{number}[1];\n" for number, name in enumerate(types)]
        return _compile(
            text + "".join(uses), ["-iquote", os.path.dirname(path) or os.curdir, *without_builtins(program)]
        )

    names = [type_.name for type_ in program.types]
    try:
        if complaints(names) is None or complaints(["int"], text="") is not None:
            return
    except (NoCompiler, OSError, ValueError):
        return
    if (text := complaints([])) is not None:
        message, note = f"the header {path} does not compile", f"note: the C compiler says:\n{text}"
    else:
        missing = [name for name in names if complaints([name]) is not None] or names
        listed = alternatives([f"`{name}`" for name in missing], "and")
        message = f"the header {path} does not define the type{'s' * (len(missing) > 1)} {listed}"
        note = f"help: add a line such as `typedef struct {{ ... }} {missing[0]};`"
    raise ProgramError(Diagnostic("host", message, program.place, notes=(note,)))


def _compile(source: str, flags: list[str]) -> str | None:
    """The compiler's errors, if there are any. The source lies in an empty folder, beside no other header."""
    command = [*find_compiler(), "-fsyntax-only", "-w", *flags, *shlex.split(os.environ.get("CFLAGS", ""))]
    with tempfile.TemporaryDirectory(prefix="esterel-") as folder:
        with open(main := os.path.join(folder, "esterel-program.c"), "wb") as file:
            file.write(encode(source))
        done = subprocess.run([*command, main], stdin=subprocess.DEVNULL, capture_output=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    return "\n".join([line for line in lines if main not in line][:SHOWN_LINES]) if done.returncode else None
