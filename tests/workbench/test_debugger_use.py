"""The debugger on long scripts, in several tabs, on small screens and while the sources change."""

import os

import pytest

from tests.support import EXAMPLES, esterel
from tests.workbench.browser import END, ENTER, ESCAPE, HOME, LEFT, RIGHT, firefox
from tests.workbench.support import ABRO, CYCLE, LIFT, debugging, write
from tests.workbench.test_debugger_page import present, reading

METER = """module Meter:
input D : integer, X : double;
output Q : integer, Y : double;
% A comment is no place to stop at.
var cells := 7 : integer[200] in
  loop
    present D then cells[130] := ?D; emit Q(100 / ?D) end;
    present X then emit Y(?X / 3.0) end
  each tick
end var
end module
"""


@pytest.fixture
def meter(browser, tmp_path):
    with debugging(write(tmp_path, "meter.strl", METER)) as url:
        browser.open(url)
        yield url


def play(browser, commands):
    browser.type("#command", commands + ENTER + ESCAPE)


def script(browser):
    return " ".join(browser.texts("#script .given"))


def is_within(inner, outer):
    sides = [inner[side] - outer[side] for side in ("left", "top")]
    return min(sides + [outer[side] - inner[side] for side in ("right", "bottom")]) > -1


def test_a_failed_emission_is_not_shown_as_made(browser, meter):
    play(browser, "D(5); D(0)")
    assert (present(browser), reading(browser, "Q")) == (["D"], "unknown")
    assert len(browser.texts('#waveform [data-name="Q"] .high')) == 1


def test_reals_are_shown_as_run_prints_them(browser, meter, tmp_path):
    play(browser, "X(1)")
    assert f"Y({reading(browser, 'Y')})" in esterel("run", tmp_path / "meter.strl", stdin="X(1);").stdout


def test_an_array_opens_to_its_elements_in_the_chosen_radix(browser, meter):
    play(browser, "D(26)")
    browser.click('#watches [data-name="cells"] .opener')
    browser.click('#watches [data-name="[128..191]"] .opener')
    assert (reading(browser, "[129]"), reading(browser, "[130]")) == ("7", "26")
    browser.type("#radix", "hex" + ESCAPE)
    assert (reading(browser, "[130]"), browser.text('#waveform [data-name="D"] .now')) == ("0x1A", "0x1A0x1A")


def test_a_structure_opens_to_its_fields_and_an_enumeration_shows_its_names(browser, tmp_path):
    text = """module M: type Phase = enum { Idle, Busy }; type Job = struct { phase : Phase, sizes : unsigned<[8]>[2] };
      input J : Job; output P : Phase; every immediate J do emit P(?J.phase) end end module"""
    with debugging(write(tmp_path, "m.strl", text)) as url:
        browser.open(url)
        browser.type('.field[data-name="J"] input', "{phase: Busy, sizes: {3, 4}}" + ENTER + ESCAPE)
        assert (browser.text("#problem"), reading(browser, "P")) == ("", "Busy")
        browser.click('#watches [data-name="J"] .opener')
        browser.click('#watches [data-name=".sizes"] .opener')
        assert (reading(browser, ".phase"), reading(browser, "[1]")) == ("Busy", "4")


def test_a_reload_of_the_page_keeps_what_was_chosen_and_typed(browser):
    with debugging(*LIFT) as url:
        browser.open(url)
        browser.click("#parts .row:last-child")
        browser.click('#watches [data-name="READY"] .trace')
        assert is_within(browser.box('#waveform [data-name="READY"] .title'), browser.box("#waveform"))
        browser.click("#hold")
        browser.press("1", ENTER)
        browser.type("#command", "half typed" + ESCAPE)
        where = browser.text("#where")
        browser.open(url)
        assert (browser.text("#where"), browser.text("#status")) == (where, "Instant 1")
        assert browser.texts('#waveform [data-name="READY"]')
        assert browser.evaluate("return [hold.checked, command.value]") == [True, "half typed"]
        assert len(browser.texts('.field [aria-pressed="true"]')) == 1


def test_a_reload_of_the_page_keeps_a_typed_value(browser, meter):
    browser.type('.field[data-name="D"] input', "25" + ESCAPE)
    browser.open(meter)
    browser.press(ENTER)
    assert reading(browser, "Q") == "4"


def test_no_command_is_ever_lost(browser, meter):
    play(browser, "D(1); D(2)")
    browser.press(LEFT)
    browser.click("#reset")
    assert script(browser) == "D(1); !reset; D(2);"
    play(browser, "D(3)")
    browser.click("#clear")
    play(browser, "D(4)")
    browser.click("#undo")
    assert script(browser) == "D(1); !reset; D(3);"
    browser.click("#versions option:last-child")
    assert script(browser) == "D(1); !reset; D(2);"
    browser.click("#versions option:last-child")
    assert script(browser) == "D(4);"


def test_each_tab_reacts_at_the_instant_that_it_shows(browser, meter):
    play(browser, "D(1); D(2)")
    with browser.another_tab():
        browser.open(meter)
        browser.press(HOME)
    play(browser, "D(4)")
    assert (script(browser), browser.text("#status")) == ("D(1); D(2); D(4);", "Instant 3")


def test_breakpoints_are_listed_and_lead_to_their_place(browser):
    with debugging(*LIFT, "--script", EXAMPLES / "lift" / "lift.esi") as url:
        browser.open(url)
        browser.click("#parts .row:last-child")
        browser.click('#source [data-line="17"] .gutter')
        browser.click("#parts .row:first-child")
        browser.press("r")
        assert browser.text("#where").endswith("door.strl")
        assert is_within(browser.box('#source [data-line="17"] .gutter'), browser.box("#source"))
        assert browser.texts("#breakpoints span") == ["door.strl:17"]
        browser.click("#breakpoints button")
        assert not browser.texts("#breakpoints span, .gutter.on")


def test_a_breakpoint_on_a_comment_is_refused(browser, meter):
    browser.click('#source [data-line="4"] .gutter')
    assert "No statement starts on line 4" in browser.text("#problem")
    assert not browser.texts(".gutter.on")


def test_the_notice_of_a_causality_error_is_whole_and_has_the_hint(browser, tmp_path):
    source = write(tmp_path, "c.strl", CYCLE)
    hint = esterel("check", source).stderr.partition("help: ")[2].splitlines()[0]
    with debugging(source) as url:
        browser.open(url)
        assert hint in browser.text("#notice")
        assert browser.evaluate("return notice.scrollHeight <= notice.clientHeight + 1")


def test_changed_sources_are_reloaded_and_the_script_is_replayed(browser, meter, tmp_path):
    def edit(text):
        os.utime(write(tmp_path, "meter.strl", text), ns=(0, len(text)))
        browser.press(LEFT, RIGHT)

    play(browser, "X(1); D(5); X(2)")
    browser.press(LEFT)
    assert browser.evaluate("return stale.hidden")
    edit(METER.replace("100 /", "100 / /"))
    browser.click("#reload")
    assert "meter.strl:7" in browser.text("#problem") and reading(browser, "Q") == "20"
    edit(METER.replace("100 /", "1000 /"))
    browser.evaluate("reload.click()")
    browser.open(meter)
    assert (reading(browser, "Q"), script(browser)) == ("200", "X(1); D(5); X(2);")


def test_a_long_script_can_be_seen_whole_and_in_detail(browser, tmp_path):
    commands = write(tmp_path, "s.esi", "A;\nB;\nR;\n" * 1000 + ";\n" * 2000)
    with debugging(ABRO, "--script", commands) as url:
        browser.open(url)
        browser.press(END, "f")
        assert browser.texts("#waveform .tick text, #waveform .tick title")[-1] == "5000"
        busy, row = browser.box('#waveform [data-name="O"] .busy'), browser.box('#waveform [data-name="O"] .wire')
        assert busy["width"] / row["width"] == pytest.approx(3000 / 2000, rel=0.02)
        browser.evaluate("script.scrollTop = 20 * 1500")
        browser.settle()
        browser.settle()
        assert "1502" in browser.texts("#script .instant") and "…" not in browser.texts("#script .given")
        browser.drag('#waveform [data-name="O"] .busy', 5, 0)
        browser.press(*"+" * 7)
        assert 1400 < int(browser.text("#status").split()[1]) < 1700
        assert browser.texts('#waveform [data-name="O"] .high') and not browser.texts("#waveform .busy")


def test_the_times_of_the_wristwatch_can_be_read_without_zooming(browser):
    stem = EXAMPLES / "wristwatch" / "wristwatch"
    with debugging(f"{stem}.strl", "--host", stem.with_name("host.c"), "--script", f"{stem}.esi") as url:
        browser.open(url)
        browser.press(END)
        drawn = "return [...document.querySelectorAll(arguments[0])].map(text => text.lastChild.textContent)"
        times = browser.evaluate(drawn, '#waveform [data-name="DIGITS"] .centred')
        assert len(times) > 5 and {len(time) for time in times} == {len("23:59:59")}
        browser.press("-")
        assert any("…" in time for time in browser.evaluate(drawn, '#waveform [data-name="DIGITS"] .centred'))


def test_panels_are_resized_by_dragging(browser, meter):
    before = browser.box("#wave-panel")["height"], browser.box("#right")["width"]
    browser.drag("#wave-height", 0, -80)
    browser.drag("#right-width", -60, 0)
    after = browser.box("#wave-panel")["height"], browser.box("#right")["width"]
    assert after == pytest.approx((before[0] + 80, before[1] + 60), abs=2)


def test_every_control_is_in_view_at_700_pixels(browser):
    with debugging(*LIFT) as url, browser.sized(700):
        browser.open(url)
        page = {"left": 0, "top": 0, "right": 700, "bottom": 800}
        for control in ("start", "save", "ask", "react", "source", "watches", "radix", "script"):
            assert is_within(browser.box(f"#{control}"), page), control
        assert browser.box("#source")["width"] > 300
        assert browser.evaluate("return document.documentElement.scrollWidth") == 700


def test_a_session_in_firefox(tmp_path):
    (profile := tmp_path / "profile").mkdir()
    with debugging(ABRO) as url, firefox(profile) as browser:
        browser.open(url)
        browser.click("#react")
        browser.click('.field[data-name="A"] button')
        browser.press(ENTER)
        play(browser, "B")
        assert (present(browser), script(browser)) == (["O", "B"], "; A; B;")
        browser.press(LEFT, "+")
        browser.open(url)
        assert (browser.text("#status"), len(browser.texts('#waveform [data-name="O"] .high'))) == ("Instant 2", 1)
