"""Hover, definitions, references, renaming and completion, on enumerations, structures and ports."""

import re

import pytest

from tests.workbench.support import write
from tests.workbench.test_lsp import editing, span

LINK = """data Shapes:
type Phase = enum { Idle, Busy = 4 }; % what it is doing
type Point = struct { x : unsigned<[8]>, phase : Phase };
end data
interface Link: extends Shapes; input Ask : Point; output Answer; end interface
interface Links: port Near : Link; port Far[2] : mirror Link; end interface
"""
SERVER = """module Server: extends Shapes; port P : Link; input Stop;
abort every P.Ask do emit P.Answer if ?P.Ask.phase = Busy end when Stop
end module
"""
MAIN = """main module Main:
extends Shapes; generic constant Traced : bool = false;
port Bus : Links; input Stop; output Now : Phase, Trace;
var p : Point := { x: 1, phase: Idle }, spare := 0 : integer in
  Waiting / await Stop;
  p.x := ?Bus.Near.Ask.x + spare;
  switch p.phase case Phase.Idle do emit Now(Busy) default do emit Bus.Far[1].Ask(p) end;
  if Traced then emit Trace end
end
|| run Server [Bus.Near.Ask / P.Ask, Bus.Near.Answer / P.Answer]
|| run EdgeDetector [Stop / Level, / Rise, / Fall]
end module
"""
FILES = {"link.strl": LINK, "server.strl": SERVER, "main.strl": MAIN}


@pytest.fixture(scope="module")
def editor():
    with editing() as editor:
        yield editor


@pytest.fixture(scope="module")
def uris(editor, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    for name, text in FILES.items():
        write(folder, name, text)
    found = {name: (folder / name).as_uri() for name in FILES}
    assert [editor.open(found[name], FILES[name]) for name in ("main.strl", "link.strl")] == [[], []]
    return found


def at(text, marked):
    """The line and column of the `§` in a piece of the text."""
    before = text[: text.index(marked.replace("§", "")) + marked.index("§")]
    return before.count("\n"), len(before.rpartition("\n")[2])


@pytest.mark.parametrize(
    ("marked", "declared", "hover"),
    [
        ("Now(§Busy)", "§Busy = 4", "value Phase.Busy = 4\n\nwhat it is doing"),
        ("Phase.§Idle", "§Idle,", "value Phase.Idle\n\nwhat it is doing"),
        ("{ §x: 1", "§x :", "field Point.x : unsigned<[8]>"),
        ("Ask.§x", "§x :", "field Point.x : unsigned<[8]>"),
        ("?Bus.Near.§Ask", "§Ask :", "input Ask : Point"),
        ("Bus.§Far[1]", "§Far[2]", "port Far[2] : mirror Link\n  input Ask : Point\n  output Answer"),
        ("/ P.§Answer", "§Answer;", "output Answer"),
    ],
)
def test_definition_and_hover(editor, uris, marked, declared, hover):
    found = editor.point("definition", uris["main.strl"], *at(MAIN, marked))
    assert (found["uri"], span(found)[:2]) == (uris["link.strl"], at(LINK, declared))
    assert editor.point("hover", uris["main.strl"], *at(MAIN, marked))["contents"]["value"] == hover


def test_references_come_from_the_files_that_need_this_one(editor, uris):
    found = editor.point("references", uris["link.strl"], *at(LINK, "§Busy"), context={"includeDeclaration": False})
    assert {(each["uri"], span(each)[:2]) for each in found} == {
        (uris["main.strl"], at(MAIN, "§Busy")),
        (uris["server.strl"], at(SERVER, "§Busy")),
    }


@pytest.mark.parametrize(
    "marked",
    ["§Phase", "§Idle", "§Busy", "§phase", "§x:", "§Ask", "§Near", "§Bus", "§P.Ask", "§Links", "§Stop", "§Waiting"],
)
def test_renaming_changes_every_mention(editor, uris, marked):
    word = re.match(r"\w+", marked[1:])[0]
    changes = editor.point("rename", uris["main.strl"], *at(MAIN, marked), newName="Other")["changes"]
    for name, text in FILES.items():
        lines = enumerate(text.split("\n"))
        wanted = [(number, *each.span()) for number, line in lines for each in re.finditer(rf"\b{word}\b", line)]
        assert sorted(map(span, changes.get(uris[name], []))) == wanted


@pytest.mark.parametrize(
    ("marked", "name", "reason"),
    [
        ("§Idle", "Busy", "declared twice"),
        ("§spare", "Busy", "will not do"),
        ("§Now", "emit", "cannot be a name"),
        ("§Level", "High", "standard library"),
        (", §Trace;", "Shown", "constants leave out"),
    ],
)
def test_a_renaming_that_is_not_safe_is_refused(editor, uris, marked, name, reason):
    assert reason in editor.point("rename", uris["main.strl"], *at(MAIN, marked), newName=name)["message"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("emit Bus.§", "Near Far"),
        ("emit Bus.Far[0].An§", "Ask Answer"),
        ("await Bus.Near.§", "Ask Answer"),
        ("p.§ := 1", "x phase"),
        ("spare := ?Bus.Near.Ask.§", "x phase"),
        ("p := { x: 1, §: Idle }", "x phase"),
        ("p.phase := Phase.§", "Idle Busy"),
        ("emit Now(§)", "Idle Busy Traced p spare"),
        ("switch p.phase case § do nothing end", "Idle Busy Traced p spare"),
        ("run Server [Bus.Near / §]", "P Stop"),
        ("run Server [Stop / P.§]", "Ask Answer"),
        ("run §", "Main Shapes Link Links Server EdgeDetector"),
        ("nothing % Bus.§", ""),
    ],
)
def test_completion(editor, uris, typed, offered):
    marked, uri = MAIN.replace("if Traced then emit Trace end", typed), uris["main.strl"]
    editor.change(uri, text := marked.replace("§", ""))
    items = editor.point("completion", uri, *at(text, marked))
    editor.change(uri, MAIN)
    assert sorted(item["label"] for item in items) == sorted(offered.split())
