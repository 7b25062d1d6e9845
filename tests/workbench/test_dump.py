import re
from xml.etree import ElementTree

import pytest

from tests.support import EXAMPLES, call, esterel, require
from tests.workbench.support import ABRO, CYCLE, NASTY, NASTY_NAME, NASTY_PROGRAM, as_saved_on_windows, write

RELAY = """module Relay: % café
input A;
output O : integer;
signal S in
  sustain O(1) || every A do emit S end || every S do pause end
end
end module
"""


def dump(*arguments, **settings):
    done = esterel("dump", *arguments, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def drawn_texts(dot):
    require("dot", "graphviz")
    return [text.text for text in ElementTree.fromstring(call("dot", "-Tsvg", stdin=dot)).iterfind(".//{*}text")]


def test_each_stage_shows_the_program():
    assert "when [R]" in dump(ABRO, "--stage", "kernel")
    assert "= input R" in dump(ABRO, "--stage", "circuit")
    grc = dump(ABRO, "--stage", "grc")
    assert re.search(r"n\d+: emit O -> n\d+ +% .*abro.strl:11:8\n", grc)
    assert re.search(r"1 parallel .*\n +thread t1 .*\n +0 await_A .*:10:5\n +1 ended", grc)


def test_dependencies_name_the_emission_and_the_tests(tmp_path):
    grc = dump(write(tmp_path, "r.strl", RELAY), "--stage", "grc", "-O", "0")
    emissions, tests = (", ".join(re.findall(rf"(n\d+): {verb} S ", grc)) for verb in ("emit", "test"))
    assert grc.endswith(f"dependencies\n  S: {emissions} -> {tests}\n")


def test_the_text_depends_on_neither_hashing_nor_encoding(tmp_path):
    texts = []
    for seed, content in enumerate([RELAY, as_saved_on_windows(RELAY)]):
        write(tmp_path, "r.strl", content)
        texts.append(dump("r.strl", "--stage", "grc", cwd=tmp_path, env={"PYTHONHASHSEED": str(seed)}))
    assert texts[0] == texts[1]


def test_a_program_that_is_not_constructive_can_be_looked_at(tmp_path):
    source = write(tmp_path, "c.strl", CYCLE)
    done = esterel("dump", source, "--stage", "grc")
    assert done.returncode == 0 and "warning[causality]" in done.stderr
    assert re.search(r"dependencies\n  O: n\d+ -> n\d+", done.stdout)
    assert esterel("dump", source, "--stage", "circuit").returncode == 1
    assert "or" in drawn_texts(dump(source, "--stage", "circuit", "--raw", "--dot"))


@pytest.mark.parametrize("stage", ["grc", "circuit"])
def test_graphviz_draws_it_and_text_stays_text(stage, tmp_path):
    download = EXAMPLES / "download" / "download.strl"
    assert any("SIZE" in text for text in drawn_texts(dump(download, "--stage", stage, "--dot")))
    dump(write(tmp_path, NASTY_NAME, NASTY_PROGRAM), "--stage", stage, "--dot", "-o", tmp_path / "m.dot")
    assert any(NASTY.replace('"', '""') in text for text in drawn_texts((tmp_path / "m.dot").read_text()))


def test_refusals(tmp_path):
    source = write(tmp_path, "r.strl", RELAY)
    assert "is an input file" in esterel("dump", source, "--stage", "grc", "-o", source).stderr
    assert source.read_bytes() == RELAY.encode()
    for flag in ("--dot", "--raw"):
        done = esterel("dump", source, "--stage", "kernel", flag)
        assert done.returncode == 2 and f"{flag} applies to" in done.stderr
