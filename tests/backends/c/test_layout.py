"""The generated C is tidy: narrow lines, nothing unused, and the source beside each block."""

import re
from pathlib import Path

import pytest

from esterel.elaborate.search import read_sources
from esterel.pipeline import compile_c, link
from tests.backends.c.support import COMPILERS, run_c, write_c
from tests.support import EXAMPLES
from tests.test_examples import NAMES, sources


@pytest.mark.parametrize("level", ["0", "1", "area"])
@pytest.mark.parametrize("name", NAMES)
def test_examples_are_tidy(name, level):
    read = read_sources([EXAMPLES / name / file for file in sources(name)])
    files = {Path(source.name).name: source.text.splitlines() for source in read}
    compiled = compile_c(link(read), level=level, base=name)
    assert max(map(len, (compiled.source + compiled.header).splitlines())) < 120
    reaction = compiled.source[compiled.source.rindex("#endif\n{") :]
    assert not re.search(r"\(void\)e_\w+;", reaction)
    assert not re.search(r":;\n(?! +(/\*|return|esterel_report_task))", reaction), "a block has no source line"
    quotes = re.findall(r"/\* (\w+\.strl):(\d+): (.*) \*/", reaction)
    assert quotes
    for file, line, text in quotes:
        assert text in " ".join(files[file][int(line) - 1].replace('"', "'").split())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_long_and_awkward_text_survives_the_layout(tmp_path, compiler):
    text = '*/ a (b, "c") /* \\ ??/ é ' * 3
    quoted, name = text.replace('"', '""'), "Long" * 12
    sums = " + ".join([f"{name}(1.5e-10, -1)"] * 4)
    source = f"""module M: function {name}(double, integer) : integer; procedure Show()(string, integer);
    call Show()("{quoted}", {sums}) end module"""
    assert max(map(len, write_c(tmp_path, source).source.splitlines())) < 120
    main = f"""#include "prog_interface.h"
    int {name}(double x, int n) {{ return x == 1.5e-10 ? n : 0; }}
    void Show(char *text, int n) {{ printf("%s%d", text, n); }} int main(void) {{ return M(); }}"""
    assert run_c(tmp_path, main, compiler) == f"{text}-4"
