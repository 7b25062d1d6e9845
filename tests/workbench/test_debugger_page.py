"""The debugger as a user meets it, in Chromium."""

import os
import pty
import subprocess
import time
from pathlib import Path
from urllib.request import url2pathname

from tests.support import COMMAND, EXAMPLES, esterel, require
from tests.workbench.browser import END, ENTER, ESCAPE, HOME, LEFT, RIGHT
from tests.workbench.support import (
    ABRO,
    CYCLE,
    LIFT,
    NASTY,
    NASTY_NAME,
    NASTY_PROGRAM,
    as_saved_on_windows,
    debugging,
    write,
)


def present(browser):
    return browser.texts("#watches .present .label")


def reading(browser, name):
    return browser.text(f'#watches [data-name="{name}"] .reading')


def awaited(path):
    deadline = time.monotonic() + 60
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return path


def saved(browser, name):
    browser.click("#save")
    return awaited(browser.downloads / name)


def test_clicking_typing_stepping_back_and_saving(browser):
    with debugging(ABRO) as url:
        browser.open(url)
        assert browser.text("#status") == "Before the first instant"
        browser.click("#react")
        assert browser.text("#source .resting") == "await Aawait B"
        browser.click('.field[data-name="A"] button')
        browser.press(ENTER)
        assert (browser.text("#source .ran"), browser.text("#source .resting")) == ("await A", "await B")
        browser.type("#command", "B" + ENTER + ESCAPE)
        assert present(browser) == ["O", "B"]
        assert (browser.text("#source .ran"), browser.text("#source .resting")) == ("await Bemit O", "each R")
        assert len(browser.texts('#waveform [data-name="O"] .high')) == 1

        browser.press(LEFT)
        assert (browser.text("#status"), present(browser)) == ("Instant 2", ["A"])
        browser.press("3", ENTER)
        assert browser.texts("#script .given") == [";", "A;", "R;"]
        assert not browser.texts('#waveform [data-name="O"] .high')
        browser.click("#undo")
        browser.press(RIGHT)
        assert present(browser) == ["O", "B"]

        browser.type("#command", "Q" + ENTER)
        assert "not an input : Q" in browser.text("#problem")
        browser.click("#reset")
        browser.click("#hold")
        browser.press("1", ENTER, ENTER)
        script = saved(browser, "ABRO.esi")
    assert script.read_text() == ";\nA;\nB;\n!reset;\nA;\nA;\n"
    assert "--- Output: O" in esterel("run", ABRO, "--engine", "interpreter", "--script", script).stdout


def test_breakpoints_and_instances(browser):
    with debugging(*LIFT) as url:
        browser.open(url)
        browser.type("#file", str(EXAMPLES / "lift" / "lift.esi"))
        browser.click('#watches [data-name="DOOR_CLOSING"] .break')
        browser.press("r")
        assert browser.text("#notice") == "Breakpoint: DOOR_CLOSING."
        assert (browser.text("#status"), reading(browser, "FLOOR")) == ("Instant 6", "2")

        browser.click("#source .link.keyword")
        assert browser.text("#where").startswith("Lift › Request #1")
        assert browser.text('#watches [data-name="LAMP"] .faint') == "= LAMP0"
        assert "emit BELOW" in browser.text("#source .ran")
        browser.press("]")
        assert (browser.text("#source .ran"), browser.text("#source .resting")) == ("", "await immediate CALL")

        browser.click("#parts .row:last-child")
        browser.click('#watches [data-name="DOOR_CLOSING"] .break')
        browser.click('#watches [data-name="READY"] .trace')
        browser.click('#source [data-line="17"] .gutter')
        browser.press("r")
        assert (browser.text("#status"), browser.text("#notice")) == ("Instant 10", "Breakpoint: line 17 of door.strl.")
        browser.press(END, "R")
        assert browser.text("#status") == "Instant 22"
        assert browser.texts('#waveform [data-name="READY"] .high')
        browser.press(HOME)
        assert present(browser) == []


def test_a_causality_error_is_ready_to_walk_through(browser, tmp_path):
    with debugging(write(tmp_path, "c.strl", CYCLE)) as url:
        browser.open(url)
        assert "not constructive" in browser.text("#notice")
        browser.click("#run")
        assert "O may still be emitted here" in browser.text("#error")
        assert (browser.text("#source .blamed"), reading(browser, "O")) == ("Oemit O", "unknown")
        browser.press(ENTER)
        assert "step back" in browser.text("#problem")
        browser.press(LEFT, ENTER)
        assert (browser.text("#status"), browser.text("#source .resting")) == ("Instant 2", "await A")


def test_tasks_and_values(browser):
    with debugging(EXAMPLES / "download" / "download.strl") as url:
        browser.open(url)
        browser.press(ENTER)
        browser.type('.field[data-name="GET"] input', "7" + ENTER + ESCAPE)
        assert browser.texts("#tasks span") == ["Fetch(0)(7)", "started"]
        browser.press("5", ENTER, "3", ENTER)
        assert browser.texts("#tasks span") == ["Fetch(0)(7)", "suspended"]
        assert (reading(browser, "delay, line 25"), browser.text("#source .frozen")) == ("2", "when HOLD")
        browser.type('.field[data-name="FETCHED"] input', "512" + ENTER)
        assert (reading(browser, "SIZE"), reading(browser, "size")) == ("512", "512")
        assert browser.texts("#script .given")[-1] == "FETCHED return(512);"


def test_host_code_and_abstract_values(browser):
    require("cc", "gcc")
    folder = EXAMPLES / "wristwatch"
    arguments = folder / "wristwatch.strl", "--host", folder / "host.c", "--script", folder / "wristwatch.esi"
    with debugging(*arguments) as url:
        browser.open(url)
        browser.press(END)
        answers = [answer.removeprefix("→ ") for answer in browser.texts("#script .answer")]
    lines = esterel("run", *arguments, "--engine", "interpreter").stdout.splitlines()
    printed = [line.removeprefix("--- Output:").strip() for line in lines if line.startswith("--- Output:")]
    assert len(answers) > 10 and answers == printed[-len(answers) :]


def test_text_stays_text_however_it_was_saved(browser, tmp_path):
    text = NASTY_PROGRAM.replace("module M:", "module M: %{ café\n }%")
    source = write(tmp_path, NASTY_NAME, as_saved_on_windows(text))
    with debugging(source) as url:
        browser.open(url)
        browser.type("#file", str(write(tmp_path, "a.esi", as_saved_on_windows("% café\n;\nA;\n"))))
        browser.press(END)
        assert browser.texts("#source code") == text.replace("é", "\N{REPLACEMENT CHARACTER}").splitlines()
        assert browser.text("#where").endswith(NASTY_NAME.rpartition("\\")[2])
        assert reading(browser, "O") == '"' + NASTY.replace('"', '""') + '"'
        assert browser.text("#source .ran").startswith('emit O("</script>')
        assert not browser.texts("#x, #where i")


def test_a_large_program_draws_only_what_is_in_view(browser, tmp_path):
    body = "emit O[1];\n" * 6000
    source = write(tmp_path, "l.strl", f"module L: input I[3000]; output O[3000];\n{body}await I[2999]\nend module")
    with debugging(source) as url:
        browser.open(url)
        browser.press(ENTER)
        assert browser.text("#source .resting") == "await I[2999]"
        assert browser.evaluate("return document.querySelectorAll('*').length") < 3000
        browser.type("#find-input", "2999" + ESCAPE)
        browser.click('.field[data-name="I[2999]"] button')
        browser.press(ENTER)
        assert browser.text("#status") == "Instant 2: the program has ended"


def test_a_counterexample_is_walked_through(browser, tmp_path):
    script = tmp_path / "counterexample.esi"
    assert esterel("verify", ABRO, "--never", "O", "-o", script).returncode == 1
    with debugging(ABRO, "--script", script) as url:
        browser.open(url)
        browser.press(RIGHT)
        assert "O" not in present(browser)
        browser.press(RIGHT)
        assert present(browser) == ["O", "A", "B"]


def test_the_browser_is_opened_on_a_private_file_and_never_given_the_token(browser, tmp_path):
    given = tmp_path / "arguments"
    recorder = write(tmp_path, "recorder", f'#!/bin/sh\necho "$@" > {given}.part && mv {given}.part {given}\n')
    recorder.chmod(0o700)
    screen, terminal = pty.openpty()
    command, settings = [COMMAND, "debug", ABRO], os.environ | {"BROWSER": str(recorder), "TMPDIR": str(tmp_path)}
    with open(screen) as printed, subprocess.Popen(command, stdout=terminal, env=settings) as server:
        os.close(terminal)
        try:
            url = printed.readline().split()[-1]
            (opened,) = awaited(given).read_text().split()
            assert url.split("/")[-2] not in opened
            page = Path(url2pathname(opened.removeprefix("file://")))
            assert (page.stat().st_mode & 0o777, page.parent.stat().st_mode & 0o777) == (0o600, 0o700)
            browser.open(opened)
            assert browser.evaluate("return location.href") == url
            assert browser.text("#status") == "Before the first instant"
        finally:
            server.terminate()
    assert server.returncode == 0 and not page.parent.exists()
