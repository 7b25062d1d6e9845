"""The language server, over the standard streams of the installed command."""

import json
import os
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec
from threading import Timer

import pytest

from tests.support import COMMAND, esterel, missing
from tests.workbench.support import CYCLE, as_saved_on_windows, write

MAIN = """module Main:
input A; % the button
output O;
%{ 😀é }% run Blink [signal A / Go]\f;
signal S in emit S end
end module
"""
BLINK = """% Once, à la demande.
%{ é }% module Blink:
extends Ports;
await Go; emit O
end module
"""
PORTS = "interface Ports: input Go; output O; end interface"
REFUSED = -32803


class Editor:
    def __init__(self, process):
        self._process, self._count = process, 0

    def tell(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self):
        headers = dict(line.strip().split(b": ") for line in iter(self._process.stdout.readline, b"\r\n"))
        return json.loads(self._process.stdout.read(int(headers[b"Content-Length"])))

    def ask(self, method, params):
        self._count += 1
        self.tell(method, params, id=self._count)
        reply = next(reply for reply in iter(self._receive, None) if reply.get("id") == self._count)
        return reply["error"] if reply.get("error", {}).get("code") == REFUSED else reply["result"]

    def point(self, method, uri, line, column, **more):
        position = {"line": line, "character": column}
        return self.ask(f"textDocument/{method}", {"textDocument": {"uri": uri}, "position": position, **more})

    def diagnostics(self, uri):
        messages = (message.get("params", {}) for message in iter(self._receive, None))
        return next(params["diagnostics"] for params in messages if params.get("uri") == uri)

    def open(self, uri, text):
        document = {"uri": uri, "languageId": "esterel", "version": 0, "text": text}
        self.tell("textDocument/didOpen", {"textDocument": document})
        return self.diagnostics(uri)

    def change(self, uri, text):
        document = {"uri": uri, "version": 1}
        self.tell("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})


@contextmanager
def editing(**capabilities):
    if not find_spec("pygls"):
        missing("needs the extra lsp")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "lsp", "--stdio"], **pipes) as process:
        watchdog = Timer(120, process.kill)
        watchdog.start()
        try:
            editor = Editor(process)
            editor.ask("initialize", {"processId": None, "rootUri": None, "capabilities": capabilities})
            editor.tell("initialized", {})
            yield editor
            editor.ask("shutdown", None)
            editor.tell("exit", None)
            assert (process.communicate()[1], process.returncode) == (b"", 0)
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture(scope="module")
def editor():
    with editing() as editor:
        yield editor


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "a [b] é%"
    folder.mkdir()
    write(folder, "blink.strl", as_saved_on_windows(BLINK))
    write(folder, "another.strl", "module Main: run Blink oops end module\nmodule Blink: nothing end module")
    write(folder, "z.strl", PORTS)
    return folder


def span(found):
    start, end = found["range"]["start"], found["range"]["end"]
    return start["line"], start["character"], end["character"]


@pytest.mark.parametrize("text", [MAIN, "\ufeff" + MAIN.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_navigation_across_files(editor, folder, text):
    uri = (folder / "main.strl").as_uri()
    assert editor.open(uri, text) == []
    module = editor.point("definition", uri, 3, 15)
    assert (module["uri"], span(module)) == ((folder / "blink.strl").as_uri(), (1, 15, 20))
    assert editor.point("definition", uri, 3, 32)["uri"] == (folder / "z.strl").as_uri()
    assert span(editor.point("definition", uri, 3, 28)) == (1, 6, 7)
    assert editor.point("definition", uri, 3, 13) is None and editor.point("hover", uri, 99, 0) is None

    hover = editor.point("hover", uri, 3, 28)
    assert (hover["contents"]["value"], span(hover)) == ("input A\n\nthe button", (3, 28, 29))
    assert "Once, \N{REPLACEMENT CHARACTER} la demande." in editor.point("hover", uri, 3, 15)["contents"]["value"]
    uses = editor.point("references", uri, 1, 6, context={"includeDeclaration": False})
    assert list(map(span, uses)) == [(3, 28, 29)]

    (unit,) = editor.ask("textDocument/documentSymbol", {"textDocument": {"uri": uri}})
    assert (unit["name"], [child["detail"] for child in unit["children"]]) == (
        "Main",
        ["input A", "output O", "signal S"],
    )


def test_diagnostics_follow_the_edits_of_every_file(editor, folder):
    main, blink = (folder / "main.strl").as_uri(), (folder / "blink.strl").as_uri()
    (error,) = editor.open(main, MAIN.replace("signal A /", "signal B /"))
    assert (error["code"], span(error)) == ("name", (3, 28, 29))
    editor.change(main, MAIN)
    assert editor.diagnostics(main) == []

    assert editor.open(blink, BLINK) == []
    editor.change(blink, BLINK.replace("await Go;", "await Go"))
    (error,) = editor.diagnostics(main)
    assert error["message"].startswith("in blink.strl: ") and span(error) == (3, 14, 19)
    assert error["relatedInformation"][0]["location"]["uri"] == blink

    editor.change(blink, BLINK.replace("emit O", "present O else emit O end"))
    (error,) = editor.diagnostics(main)
    assert (error["code"], span(error)[:2]) == ("causality", (3, 14))
    editor.tell("textDocument/didClose", {"textDocument": {"uri": blink}})
    assert editor.diagnostics(main) == []


def test_a_file_that_was_never_saved(editor):
    (error,) = editor.open("untitled:1", CYCLE)
    assert (error["code"], span(error)) == ("causality", (4, 8, 9)) and "A;" in error["message"]
    assert [span(related["location"]) for related in error["relatedInformation"]] == [(4, 20, 21)]
    for broken in ("", "module", CYCLE[:40], "%{", "\0", "module M: run M end module"):
        editor.change("untitled:1", broken)
        assert editor.diagnostics("untitled:1")
        assert isinstance(editor.ask("textDocument/documentSymbol", {"textDocument": {"uri": "untitled:1"}}), list)


def test_columns_in_bytes_where_the_editor_prefers_them(folder):
    uri = (folder / "main.strl").as_uri()
    with editing(general={"positionEncodings": ["utf-8"]}) as editor:
        editor.open(uri, MAIN)
        assert span(editor.point("hover", uri, 3, 31)) == (3, 31, 32)
        assert span(editor.point("definition", uri, 3, 18)) == (1, 17, 22)


def test_without_pygls(tmp_path):
    write(tmp_path, "sitecustomize.py", "import sys; sys.modules['pygls'] = None")
    done = esterel("lsp", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])})
    assert done.returncode == 2 and "needs pygls" in done.stderr


def test_leaving_without_a_shutdown_is_a_failure():
    messages = [{"id": 1, "method": "initialize", "params": {"capabilities": {}}}, {"method": "exit"}]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    assert subprocess.run([COMMAND, "lsp"], input=sent.encode(), capture_output=True, timeout=60).returncode == 1
