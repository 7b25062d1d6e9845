import random
from itertools import combinations

import pytest

from esterel.simulate.engine import ReactionError
from esterel.simulate.interpreter import Interpreter
from esterel.workbench.manual.mealy import NotDrawn, state_machine
from esterel.workbench.manual.state_diagram import Box, arrange
from tests.random.generator import generate
from tests.random.stimuli import stimuli
from tests.random.trials import link
from tests.support import EXAMPLES, esterel
from tests.workbench.support import ABRO, CYCLE, LIFT, NASTY, NASTY_NAME, NASTY_PROGRAM, as_saved_on_windows, write

LIBRARY = """/* A café's
 * cell. */
module Cell:
  generic constant N : unsigned;
  % Starts it.
  input Go[N],  // one for each
        Stop;   %{ ends %{ all }% of it }%
  output Done;
  await Go[0]; emit Done
end module

module Row:
  input Go[2], Stop; output Done[20];
  for i < 20 dopar run Cell [constant 2 / N; signal Done[i] / Done] end for
end module

module Spare:
  generic constant N : unsigned;
  output O[N];
  emit O[0]
end module
"""

# The pairs of texts that overlap in a drawing, and the texts that stick out of it.
COLLISIONS = """
return [...document.querySelectorAll("svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return texts.flatMap(([text, box], n) => [
    ...(box.left < frame.left || box.right > frame.right ? [text] : []),
    ...texts.slice(n + 1).filter(([, other]) => meet(box, other)).map(([other]) => `${text} | ${other}`),
  ]);
});
"""


def show(browser, folder, *files):
    done = esterel("doc", *files, "-o", folder / "page.html")
    assert done.returncode == 0, done.stderr
    browser.open((folder / "page.html").as_uri())
    assert browser.evaluate(COLLISIONS) == []
    assert browser.evaluate("return document.querySelectorAll('script, link, [src], [href]:not([href^=\"#\"])')") == []


def test_abro_has_its_textbook_machine(browser, tmp_path):
    show(browser, tmp_path, ABRO)
    assert browser.texts(".state") == ["start", "1", "2", "3", "4"]
    assert sorted(browser.texts(".transition text")) == sorted(
        ["tick", "A ¬B ¬R", "¬A B ¬R", "A B ¬R / O", "A ¬R / O", "B ¬R / O", "R", "R", "R"]
    )
    assert browser.texts(".beside code") == ["await A", "await B", "await A", "await B", "each R"]
    assert browser.texts(".about p")[0].startswith("Emit O as soon as both")


def test_instances_and_signals(browser, tmp_path):
    show(browser, tmp_path, *LIFT, EXAMPLES / "uart" / "uart.strl", "--main", "Lift")
    assert browser.texts("nav a")[:4] == ["Lift", "Request", "Sweep", "Door"]
    joints = browser.texts("#unit-Lift .junction")
    assert "Request #3 reads CALL2CALL" in joints and "Door emits READY" in joints
    assert "Door reads REACHED" not in joints
    assert "Level > ?FLOOR" in browser.texts("#unit-Request .beside code")
    assert not browser.texts("#unit-Lift .state") and browser.texts("#unit-Transmitter .state")


def test_a_library_with_comments_generics_and_many_copies(browser, tmp_path):
    show(browser, tmp_path, write(tmp_path, "l.strl", LIBRARY))
    assert browser.texts("#unit-Cell div.about p") == ["A café's\ncell."]
    assert [text.strip() for text in browser.texts("#unit-Cell .header td")][3:9] == [
        *("input", "Go[N]", "Starts it.one for each"),
        *("", "Stop", "ends %{ all }% of it"),
    ]
    assert browser.texts("#unit-Row .column a") == ["Cell × 20"]
    assert "Not drawn" in browser.text("#unit-Spare")


def test_text_stays_text(browser, tmp_path):
    text = NASTY_PROGRAM.replace("emit O(", 'if ?O = "</text></svg>&lt;" then halt end; emit O(').replace(
        "?O", "pre(?O)"
    )
    show(browser, tmp_path, write(tmp_path, NASTY_NAME, text))
    assert browser.texts(".about p") == [NASTY, NASTY]
    assert browser.texts("p.note")[0] == f"{NASTY_NAME}, line 2"
    assert 'pre(?O) = "</text></svg>&lt;"' in browser.texts(".beside code")
    assert not browser.texts("#x, p i")


def test_how_a_file_was_saved_changes_nothing(tmp_path):
    pages = []
    for seed, content in enumerate([LIBRARY, as_saved_on_windows(LIBRARY)]):
        write(tmp_path, "l.strl", content)
        assert esterel("doc", "l.strl", cwd=tmp_path, env={"PYTHONHASHSEED": str(seed)}).returncode == 0
        pages.append((tmp_path / "l.html").read_text(encoding="utf-8"))
    assert len({page.replace("é", "\N{REPLACEMENT CHARACTER}") for page in pages}) == 1  # Latin-1 is not guessed


def test_errors(tmp_path):
    done = esterel("doc", write(tmp_path, "e.strl", "module M: emit X end module"), cwd=tmp_path)
    assert done.returncode == 1 and "e.strl:1:16: error[name]" in done.stderr and not (tmp_path / "e.html").exists()
    source = write(tmp_path, "c.strl", CYCLE)
    assert "Not drawn" in esterel("doc", source, "-o", "-").stdout
    assert "is an input file" in esterel("doc", source, "-o", source).stderr


@pytest.mark.parametrize("profile", ["tiny", "tiny-cyclic", "tiny-data", "tiny-v7"])
def test_the_machine_allows_what_the_interpreter_does(profile):
    """With data tests, it may allow more."""
    compared = 0
    for seed in range(25):
        program = link(generate(seed, profile))
        try:
            machine = state_machine(program)
        except NotDrawn:
            continue
        engine, states = Interpreter(program), {0}
        for inputs, _ in stimuli(program, seed, 20):
            try:
                reaction = engine.react(inputs)
            except ReactionError:
                break
            moves = {move for state in states for move in _moves(machine, state, inputs)}
            assert machine.tests or len(moves) == 1
            states = {
                target
                for target, outputs in moves
                if [*outputs] == [*reaction.outputs] and (machine.states[target].kind != "ended") == reaction.alive
            }
            assert states, seed
            compared += 1
            if not reaction.alive:
                break
    assert compared > 50


def _moves(machine, state, inputs):
    def holds(product, tests_hold):
        return all(tests_hold if name in machine.tests else (name in inputs) == value for name, value in product)

    leaving = [transition for transition in machine.transitions if transition.source == state]
    yield from ((t.target, tuple(t.outputs)) for t in leaving if any(holds(product, True) for product in t.guard))
    if not any(holds(product, False) for transition in leaving for product in transition.guard):
        yield state, ()


def test_no_two_boxes_overlap():
    rng = random.Random(1)
    boxes = [Box(n % 5, rng.choice([0, 20]), rng.randrange(200), rng.randrange(60)) for n in range(40)]
    for upper, lower in combinations(boxes, 2):
        if lower.layer == upper.layer + 1 and rng.random() < 0.3:
            upper.link(lower)
    width, height = arrange(boxes)
    for a, b in combinations(boxes, 2):
        assert (
            a.x + a.right < b.x - b.left or b.x + b.right < a.x - a.left or abs(a.y - b.y) > (a.height + b.height) / 2
        )
    assert all(0 < box.x - box.left <= box.x + box.right < width and 0 < box.y < height for box in boxes)


@pytest.mark.parametrize("width, media", [(1024, "screen"), (718, "print")])  # the second is A4 within its margins
def test_every_drawing_fits_the_screen_and_the_paper(browser, tmp_path, width, media):
    esterel("doc", *LIFT, "-o", tmp_path / "lift.html")
    with browser.sized(width, media=media):
        browser.open((tmp_path / "lift.html").as_uri())
        edges = [browser.box(f"#{unit} svg")["right"] for unit in ("unit-Lift", "unit-Door", "unit-Sweep")]
        assert max(edges) <= width
        assert browser.evaluate("return document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    "body, reason",
    [
        ("await A; " * 20, "it has more than 12 states"),
        ("present O else emit O end", "`esterel check` refuses it"),
        ("emit O; " * 1000, "more than 2,000 words"),
    ],
)
def test_the_reason_for_leaving_out_a_state_machine_is_given(tmp_path, body, reason):
    source = write(tmp_path, "m.strl", f"module M: input A; output O; {body} end module")
    assert reason in esterel("doc", source, "-o", "-").stdout


def test_states_that_differ_only_by_instance_are_told_apart(tmp_path):
    text = "module W: input A; await A end module module M: input A; output O; run W; run W; emit O end module"
    page = esterel("doc", write(tmp_path, "m.strl", text), "-o", "-").stdout
    assert "line 1 of W<" in page and "line 1 of W_2<" in page
