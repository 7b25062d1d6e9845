"""The examples of docs/c.md, as they are written."""

import re
import shlex
import shutil

import pytest

from tests.backends.c.support import CC, STRICT
from tests.support import EXAMPLES, ROOT, call, esterel


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(EXAMPLES / "abro" / "abro.strl", tmp_path)
    return tmp_path


@pytest.mark.parametrize("line", "".join(blocks("sh")).splitlines())
def test_a_command_writes_the_files_that_it_names(folder, line):
    assert esterel(*shlex.split(line, comments=True)[1:], cwd=folder).returncode == 0
    written = {path.name for path in folder.iterdir()} - {"abro.strl"}
    assert written == (set(re.findall(r"abro\w*\.[ch]\b", line)) or {"abro.c"})


def output_of(folder, option, main):
    assert esterel("compile", "abro.strl", option, cwd=folder).returncode == 0
    (folder / "main.c").write_text(main)
    call(*CC, *STRICT, "abro.c", "main.c", cwd=folder)
    return call(folder / "a.out")


def test_the_classic_host(folder):
    assert output_of(folder, "--header", blocks("c")[0]) == "O\n"


def test_the_reentrant_host(folder):
    main = """#include <stdio.h>
    int main(void) {
      ABRO_state state; ABRO_inputs b = {{1u << ABRO_INPUT_B}}; ABRO_outputs out;
      ABRO_reset(&state); step(&state, 0); ABRO_react(&state, &b, &out);
      printf("%d", step(&state, 0)); printf("%d", step(&state, 1));
    }"""
    assert output_of(folder, "--reentrant", blocks("c")[1] + main) == "01"


def test_the_bit_sliced_machines():
    (example,) = blocks("python")
    assert "assert" in example
    exec(example, {})
