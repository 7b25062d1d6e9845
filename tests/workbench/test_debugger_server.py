"""The debugger's guards, and what it says of each instant."""

import json
import random
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from esterel.ir.stimulus import Stimulus, format_stimulus
from esterel.simulate.engine import ReactionError
from esterel.simulate.machine import Machine
from esterel.source import Place, Source
from esterel.workbench.debugger import timeline
from esterel.workbench.debugger.session import DebugSession
from esterel.workbench.debugger.watches import BUSY, Reading, Watch
from tests.random.generator import MAIN, generate
from tests.random.stimuli import stimuli
from tests.random.trials import link
from tests.support import EXAMPLES, esterel
from tests.workbench.support import ABRO, debugging, write

LOOK = {"part": 0, "watches": [0], "first": 1, "columns": 5, "stretches": 5, "script": 1}
LOOK |= {"opened": [], "radix": "natural", "follow": True}


@pytest.fixture(scope="module")
def address():
    with debugging(ABRO) as url:
        yield urlsplit(url)


def fetch(address, path, body=None, **headers):
    with closing(HTTPConnection(address.hostname, address.port, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


def test_the_page_needs_its_token_host_and_origin(address):
    status, headers, page = fetch(address, address.path)
    assert status == 200 and "://" not in page
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert fetch(address, address.path, Host=f"localhost:{address.port}")[0] == 200
    react = json.dumps({"do": "react", "text": "A", "look": LOOK})
    for name, body in (("", None), ("program", None), ("script.esi", None), ("session", react)):
        assert fetch(address, f"/{name}", body)[0] == 403
        assert fetch(address, f"{address.path[:-2]}/{name}", body)[0] == 403
        assert fetch(address, address.path + name, body, Host=f"other.test:{address.port}")[0] == 403
        assert fetch(address, address.path + name, body, Origin="http://other.test")[0] == 403
    assert fetch(address, address.path + "../c/prelude.h")[0] == 404
    assert fetch(address, address.path + "script.esi")[::2] == (200, "")


def test_malformed_requests_are_refused(address):
    looks = [LOOK | {"part": 9}, LOOK | {"watches": [99]}, LOOK | {"watches": [[]]}, None]
    requests = [{"do": "go", "time": "x", "look": LOOK}, {"do": "break", "watch": -1, "look": LOOK}, []]
    requests += [{"do": "react", "text": "\ud800", "look": LOOK}, *({"do": "look", "look": look} for look in looks)]
    for body in ["{", *map(json.dumps, requests)]:
        assert fetch(address, address.path + "session", body)[0] == 400, body
    assert fetch(address, address.path + "session", "", **{"Content-Length": str(1 << 29)})[0] == 413


def test_bad_arguments(address, tmp_path):
    done = esterel("debug", ABRO, "--port", address.port)
    assert done.returncode == 2 and f"cannot listen on port {address.port}" in done.stderr
    done = esterel("debug", ABRO, "--script", write(tmp_path, "s.esi", ";\nA Q;"))
    assert done.returncode == 1 and "s.esi:2:3: error[script]: not an input : Q" in done.stderr


class Driver:
    def __init__(self, *paths, main=None):
        self.session = DebugSession(list(map(str, paths)), main, [])

    def __call__(self, do, part=0, **arguments):
        state = self.session.answer({"do": do, "look": LOOK | {"part": part}, **arguments})
        return self("look", part) if state["running"] else state

    def marked(self, state, style):
        pieces = [piece for _, row in self.session.layout.describe()["files"][0]["rows"] for piece in row]
        spans = sorted(state["marks"][style])
        return " ".join(piece.text for piece in pieces if any(first <= piece.token < end for _, first, end in spans))


@pytest.mark.parametrize(
    ("body", "inputs", "ran", "resting"),
    [
        ("present A then emit O else pause end", "A", "present A emit O", ""),
        ("present case A do halt case B do pause end", "B", "present case A case B pause", "pause"),
        ("await case A do emit O case B end", ";", "await", "await case A case B"),
        ("abort halt when case A case B do emit O end", "; B", "case B emit O", ""),
        ("weak abort sustain O when 2 A", ";", "weak sustain O", "sustain O when 2 A"),
        ("every A do pause end", "; A; ;", "", "every A"),
        ("do emit O upto A", ";", "do emit O", "upto A"),
        ("suspend halt when immediate A", "A", "suspend", "when immediate A"),
        ("always emit { O if A, O if B } end", "B", "always if A O if B", "always"),
        ("assert Fine = not A; loop halt each B", "; ;", "assert Fine = not A", "halt"),
        ("trap T in exit T end; await tick", ";", "trap exit T await tick", "await tick"),
    ],
)
def test_what_is_coloured(body, inputs, ran, resting, tmp_path):
    drive = Driver(write(tmp_path, "m.strl", f"module M: input A, B; output O; {body} end module"))
    state = drive("react", text=inputs)
    assert (drive.marked(state, "ran"), drive.marked(state, "resting")) == (ran, resting)


def test_a_registered_signal_is_shown_although_nothing_needs_it():
    state = Driver(EXAMPLES / "round_robin" / "round_robin.strl")("react", text="Request[1]; ;")
    passed = [row["label"] for row in state["watches"] if "Passed" in row["label"] and row["reading"][0] == "present"]
    assert passed == ["Passed[2]", "Passed[3]"]


def test_a_run_stops_at_an_error_and_goes_on_after_a_reset(tmp_path):
    text = "module M: input N : integer; output O : integer; every N do emit O(6 / ?N) end end module"
    drive = Driver(write(tmp_path, "m.strl", text))
    state = drive("react", text="; N(0); N(1); !reset; ; N(2)")
    assert (state["time"], state["error"]["message"]) == (2, "division by zero")
    script = drive("run", backwards=False)["script"]
    assert [command["status"] for command in script] == ["alive", "error", "stopped", "ready", "alive", "alive"]
    assert script[-1]["outputs"] == "O(3)"


def test_a_full_history_is_refused(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_WEIGHT", 100)
    state = Driver(ABRO)("react", text=";" * 50)
    assert "history is full" in state["problem"] and 0 < state["time"] < 50 == state["length"]


@pytest.mark.parametrize("profile", ["data", "tasks", "v7"])
def test_a_history_that_was_rewritten_equals_a_straight_one(profile, tmp_path):
    for seed in range(6):
        source, rng = write(tmp_path, "r.strl", text := generate(seed, profile)), random.Random(seed)
        program, straight, winding = link(text), Driver(source, main=MAIN), Driver(source, main=MAIN)
        machine = Machine(program, "interpreter")
        for step, detour in zip(stimuli(program, seed, 8), stimuli(program, seed + 99, 8), strict=True):
            part = rng.randrange(len(straight.session.layout.parts))
            winding("react", text=format_stimulus(program, Stimulus(*detour)) + ";")
            winding("go", time=straight.session.cursor.time)
            states = [
                drive("react", part, text=format_stimulus(program, Stimulus(*step))) for drive in (straight, winding)
            ]
            for key in ("watches", "marks", "tasks", "status"):
                assert states[0][key] == states[1][key]
            try:
                outputs = machine.step(*step)
            except ReactionError:
                assert states[0]["status"] == "error"
                break
            assert [shown.partition("(")[0] for shown in straight.session.timeline.frames[-1].outputs] == list(outputs)


@pytest.mark.parametrize("seed", range(20))
def test_stretches_cover_the_view_and_hide_no_change(seed):
    rng, watch = random.Random(seed), Watch(0, "S", "signal", None, Place(Source("", ""), 0, 0))
    watch.times += sorted(rng.sample(range(1, 400), rng.randrange(100)))
    watch.readings += [Reading("held", time) for time in watch.times[1:]]
    first, stop, shortest = rng.randrange(1, 50), rng.randrange(300, 450), rng.randrange(1, 9)
    stretches = list(watch.stretches(first, stop, shortest))
    assert [start for start, _, _ in stretches] + [stop] == [first] + [end for _, end, _ in stretches]
    assert len(stretches) <= (stop - first) // shortest + 1
    for start, end, reading in stretches:
        assert reading is BUSY and shortest > 1 or {watch.at(time) for time in range(start, end)} == {reading}
