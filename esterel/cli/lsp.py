"""`esterel lsp`: serves an editor on standard input and output."""

from __future__ import annotations

import os
from argparse import SUPPRESS, ArgumentParser, Namespace

from esterel.diagnostics import UsageError
from esterel.files import runtime_text, write_files

_EXTENSION = ("package.json", "extension.js", "language.json", "esterel.tmLanguage.json")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--extension", metavar="DIR", help="only write the VS Code extension and TextMate grammar")
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # many editors pass it


def execute(options: Namespace) -> int:
    if options.extension:
        _write_extension(options.extension)
        return 0
    try:
        from esterel.workbench.editors.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise UsageError("the language server needs pygls, from the extra `lsp`: pip install 'pygls>=3'") from None
    return serve()


def _write_extension(folder: str) -> None:
    try:
        if os.path.isdir(folder) and os.listdir(folder):
            raise UsageError(f"cannot write {folder}: the folder is not empty")
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from None
    write_files({os.path.join(folder, name): runtime_text(f"vscode/{name}") for name in _EXTENSION})
