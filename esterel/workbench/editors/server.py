"""The language server: turns the protocol's messages into questions to a Workspace."""

from __future__ import annotations

import asyncio
import logging
import re
import sys
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from esterel.diagnostics import Diagnostic
from esterel.elaborate.analysis import Definition
from esterel.source import Place, Source
from esterel.support.version import VERSION
from esterel.workbench.editors.names import CannotRename, completions, references, renamed_places
from esterel.workbench.editors.workspace import AnalysedFile, Workspace
from esterel.workbench.text import legible

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """Offsets as editors count them: lines from 0 that end in LF, CRLF or CR, and columns in an encoding's units."""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = legible(text)
        self._is_ascii = text.isascii()
        self._codec, self._unit = _CODECS[encoding]
        breaks = list(re.finditer(r"\r\n?|\n", text))
        self._starts = [0, *[found.end() for found in breaks]]
        self._ends = [*[found.start() for found in breaks], len(text)]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset) - 1
        return line, self._length(self._starts[line], min(offset, self._ends[line]))

    def offset(self, line: int, column: int) -> int:
        """A position past the end of its line stands for that end."""
        if line >= len(self._starts):
            return len(self._text)
        start = self._starts[line]
        offsets = range(start, self._ends[line] + 1)
        return offsets[bisect_right(offsets, column, key=lambda offset: self._length(start, offset)) - 1]

    def _length(self, start: int, end: int) -> int:
        if self._is_ascii:
            return end - start
        return len(self._text[start:end].encode(self._codec, "surrogatepass")) // self._unit


PAUSE = 0.15  # seconds without typing before files are checked

# By the keyword that declares it: its kind in an outline, and in a list of completions. Anything else is a signal.
_KINDS = {
    "module": (lsp.SymbolKind.Module, lsp.CompletionItemKind.Module),
    "interface": (lsp.SymbolKind.Interface, lsp.CompletionItemKind.Interface),
    "port": (lsp.SymbolKind.Object, lsp.CompletionItemKind.Interface),
    "data": (lsp.SymbolKind.Package, lsp.CompletionItemKind.Module),
    "type": (lsp.SymbolKind.TypeParameter, lsp.CompletionItemKind.TypeParameter),
    "enum": (lsp.SymbolKind.Enum, lsp.CompletionItemKind.Enum),
    "value": (lsp.SymbolKind.EnumMember, lsp.CompletionItemKind.EnumMember),
    "struct": (lsp.SymbolKind.Struct, lsp.CompletionItemKind.Struct),
    "field": (lsp.SymbolKind.Field, lsp.CompletionItemKind.Field),
    "assert": (lsp.SymbolKind.Boolean, lsp.CompletionItemKind.Reference),
    **dict.fromkeys(["trap", "label"], (lsp.SymbolKind.Key, lsp.CompletionItemKind.Reference)),
    **dict.fromkeys(["constant", "for"], (lsp.SymbolKind.Constant, lsp.CompletionItemKind.Constant)),
    **dict.fromkeys(["var", "sensor"], (lsp.SymbolKind.Variable, lsp.CompletionItemKind.Variable)),
    **dict.fromkeys(["function", "procedure", "task"], (lsp.SymbolKind.Function, lsp.CompletionItemKind.Function)),
}
_SIGNAL = lsp.SymbolKind.Event, lsp.CompletionItemKind.Event

Pointer = lsp.DefinitionParams | lsp.HoverParams | lsp.ReferenceParams | lsp.RenameParams | lsp.CompletionParams


def _path(uri: str) -> str:
    return uri.startswith("file:") and to_fs_path(uri) or uri


class EsterelServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__("esterel", VERSION, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.files = Workspace()
        self.is_shut_down = False
        self.uris: dict[str, str] = {}  # of the open files, as the editor spells them
        self._published: dict[str, AnalysedFile] = {}
        self._timer: asyncio.TimerHandle | None = None

    def update(self, uri: str, text: str) -> None:
        self.uris[_path(uri)] = uri
        self.files.change(_path(uri), text)
        self.check_soon()

    def forget(self, uri: str) -> None:
        self.files.close(_path(uri))
        self.uris.pop(_path(uri), None)
        self._published.pop(uri, None)
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        self.check_soon()

    def check_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(PAUSE, self._check)

    def _check(self) -> None:
        """Every open file, since any may run a module of the one that changed."""
        for path, uri in self.uris.items():
            study = self.files.study(path)
            if self._published.get(uri) is not study:
                self._published[uri], reply = study, Reply(self)
                found = [reply.diagnostic(each) for each in study.diagnostics]
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found))

    def study(self, document: lsp.TextDocumentIdentifier) -> AnalysedFile | None:
        path = _path(document.uri)
        return self.files.study(path) if path in self.uris else None


class Reply:
    """Converts between places and the protocol's positions, for one answer."""

    def __init__(self, server: EsterelServer) -> None:
        self._server = server
        self._positions: dict[Source, Positions] = {}

    def _positions_in(self, source: Source) -> Positions:
        if source not in self._positions:
            self._positions[source] = Positions(source.text, self._server.workspace.position_encoding or "utf-16")
        return self._positions[source]

    def offset(self, source: Source, pointer: Pointer) -> int:
        return self._positions_in(source).offset(pointer.position.line, pointer.position.character)

    def name_at(self, pointer: Pointer) -> tuple[AnalysedFile, Place, Definition] | None:
        if not (study := self._server.study(pointer.text_document)):
            return None
        found = study.analysis.name_at(study.source, self.offset(study.source, pointer))
        return found and (study, *found)

    def range(self, place: Place) -> lsp.Range:
        position = self._positions_in(place.source).position
        return lsp.Range(lsp.Position(*position(place.start)), lsp.Position(*position(place.end)))

    def location(self, place: Place) -> lsp.Location:
        path = place.source.name
        return lsp.Location(self._server.uris.get(path) or Path(path).as_uri(), self.range(place))

    def diagnostic(self, found: Diagnostic) -> lsp.Diagnostic:
        runs = [(instance.place, f"in module {instance.module}, run here") for instance in found.place.instances()]
        return lsp.Diagnostic(
            self.range(found.place),
            legible("\n".join(filter(None, [found.message, found.label, *found.notes]))),
            lsp.DiagnosticSeverity.Error if found.severity == "error" else lsp.DiagnosticSeverity.Warning,
            code=found.kind,
            source="esterel",
            related_information=[
                lsp.DiagnosticRelatedInformation(self.location(place), legible(label))
                for place, label in (*found.related, *runs)
            ],
        )

    def symbol(self, definition: Definition, members: list[Definition]) -> lsp.DocumentSymbol:
        return lsp.DocumentSymbol(
            definition.name,
            _KINDS.get(definition.kind, _SIGNAL)[0],
            self.range(definition.extent),
            self.range(definition.place),
            detail=definition.description,
            children=[self.symbol(member, []) for member in members],
        )


# pygls passes the server to a handler whose first parameter is named `ls`.


def _opened(ls: EsterelServer, params: lsp.DidOpenTextDocumentParams) -> None:
    ls.update(params.text_document.uri, params.text_document.text)


def _changed(ls: EsterelServer, params: lsp.DidChangeTextDocumentParams) -> None:
    for change in params.content_changes:
        ls.update(params.text_document.uri, change.text)


def _saved(ls: EsterelServer, params: lsp.DidSaveTextDocumentParams) -> None:
    ls.check_soon()


def _closed(ls: EsterelServer, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.forget(params.text_document.uri)


def _definition(ls: EsterelServer, params: lsp.DefinitionParams) -> lsp.Location | None:
    reply = Reply(ls)
    found = reply.name_at(params)
    return found and reply.location(found[2].place)


def _references(ls: EsterelServer, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    reply = Reply(ls)
    if not (found := reply.name_at(params)):
        return None
    study, _, definition = found
    places = [reply.location(place) for place in references(ls.files, study, definition)]
    return [each for each in places if params.context.include_declaration or each != reply.location(definition.place)]


def _rename(ls: EsterelServer, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    reply, changes = Reply(ls), defaultdict(list)
    if not (found := reply.name_at(params)):
        return None
    try:
        for location in map(reply.location, renamed_places(ls.files, found[0], found[2], params.new_name)):
            changes[location.uri].append(lsp.TextEdit(location.range, params.new_name))
    except CannotRename as refusal:
        raise JsonRpcException(legible(str(refusal)), lsp.LSPErrorCodes.RequestFailed) from None
    return lsp.WorkspaceEdit(dict(changes))


def _complete(ls: EsterelServer, params: lsp.CompletionParams) -> list[lsp.CompletionItem] | None:
    if (path := _path(params.text_document.uri)) not in ls.uris:
        return None
    offset = Reply(ls).offset(Source(path, ls.files.texts[path]), params)
    return [
        lsp.CompletionItem(each.name, kind=_KINDS.get(each.kind, _SIGNAL)[1], detail=legible(each.description))
        for each in completions(ls.files, path, offset)
    ]


def _hover(ls: EsterelServer, params: lsp.HoverParams) -> lsp.Hover | None:
    reply = Reply(ls)
    if not (found := reply.name_at(params)):
        return None
    study, name, definition = found
    summary = [definition.description, *[f"  {each.description}" for each in study.analysis.members(definition)]]
    text = "\n\n".join(filter(None, ["\n".join(summary), study.comment_on(definition)]))
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, legible(text)), reply.range(name))


def _outline(ls: EsterelServer, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol] | None:
    if not (study := ls.study(params.text_document)):
        return None
    reply, units = Reply(ls), [u for u in study.analysis.units if u.definition.place.source is study.source]
    return [reply.symbol(unit.definition, unit.header + unit.locals) for unit in units]


def _shut_down(ls: EsterelServer, params: None) -> None:
    ls.is_shut_down = True


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """pygls would print a traceback for an answer that is only "no"."""
    return getattr(record.exc_info and record.exc_info[1], "code", None) != lsp.LSPErrorCodes.RequestFailed


def serve() -> int:
    """The exit status, which the protocol makes 1 unless the editor asked for a shutdown first."""
    server = EsterelServer()
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(lsp.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(lsp.TEXT_DOCUMENT_REFERENCES)(_references)
    server.feature(lsp.TEXT_DOCUMENT_RENAME)(_rename)
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[".", "?"]))(_complete)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_outline)
    server.feature(lsp.SHUTDOWN)(_shut_down)
    server.start_io(stdout=open(sys.stdout.fileno(), "wb", closefd=False))  # noqa: SIM115 (pygls closes it)
    return 0 if server.is_shut_down else 1
