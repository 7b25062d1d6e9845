"""Every example of the manual works as it is written, and every link leads somewhere.

A page's fenced blocks are taken in order, in a folder that holds a copy of `examples/`:

    ```esterel blink.strl    a name after the language writes that file
    ```console               each `$ ` line is run, and prints the lines below it, where `...` stands for any text
    ```sh                    each line is run, and succeeds
    ```python                is run, and shares its names with the page's other Python blocks
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import EXAMPLES, ROOT, require

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Installing, measuring and testing are not tests of the manual.
NOT_RUN = re.compile(r"(python3? -m (venv|benchmarks|tests|esterel\.syntax)|pip |pytest|tests/run|\.ci/|\.\./shared/)")
TOOLS = ("avr-gcc", "simavr", "iverilog", "yosys", "nextpnr-ice40", "ghdl", "verilator", "cmake", "cppcheck", "dot")


def shell(command):
    """The exit status, and all that is printed. The debugger is stopped once it has announced itself."""
    for tool in set(TOOLS).intersection(command.split()):
        require(tool)
    settings = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["bash", "-c", command], env=settings, text=True, start_new_session=True, **streams) as run:
        if command.startswith("esterel debug"):
            announced = run.stdout.readline() + run.stdout.readline()
            os.killpg(run.pid, signal.SIGTERM)
            return "Debugging" not in announced, announced
        printed = run.communicate(timeout=600)[0]
    return run.returncode, printed


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def play_session(text):
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        status, printed = shell(command)
        pattern = ".*".join(map(re.escape, re.split(r"\s*\.\.\.\s*", trimmed(shown))))
        assert re.fullmatch(pattern, trimmed(printed), re.DOTALL), f"$ {command}\n{printed}"
        assert not status or shown.strip(" .\n"), f"$ {command}\nfails, which the page does not show:\n{printed}"


def play_commands(text):
    for command in text.replace("\\\n", "").splitlines():
        if command and not NOT_RUN.match(re.sub(r"^(\w+=\S+ )+", "", command)):
            status, printed = shell(command)
            assert not status, f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    assert not re.search(r"^    (\$ )?(esterel|python) ", FENCED.sub("", text), re.MULTILINE), "fence every command"
    for language, name, block in FENCED.findall(text):
        if name:
            Path(name).write_text(block)
        elif language == "console":
            play_session(block)
        elif language == "sh":
            play_commands(block)
        elif language == "python":
            exec(block, names)


def test_a_session_that_shows_the_wrong_output_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    play_session("$ echo one; echo two\none\n...\n")
    for wrong in ("$ echo one\ntwo\n", "$ false\n", "$ echo one; false\n...\n"):
        with pytest.raises(AssertionError):
            play_session(wrong)


def test_links_in_the_manual_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            broken += [f"{page.name}: {file}#{anchor}"] * (
                not target.exists() or bool(anchor) and anchor not in anchors
            )
    assert broken == []
