"""Users' text, made fit to show."""

from __future__ import annotations

import re
from textwrap import dedent

from esterel.source import Place

_LINE_MARK = re.compile(r"\A(?:%+|//+)")
_STARS = re.compile(r"^[ \t]*\*+(?!\S)", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def legible(text: str) -> str:
    """Bytes that were not UTF-8 become the replacement character. No offset moves."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def clipped(text: str, width: int) -> str:
    """One printable line of at most `width` characters."""
    shown = "".join([c if c.isprintable() else " " for c in legible(text[:width])])
    return shown if len(text) <= width else shown[:-1] + "…"


def comment_text(comment: Place) -> str:
    """Without its marks."""
    text = comment.source.text[comment.start : comment.end].replace("\r", "")
    if not text.startswith(("%{", "/*")):
        return _LINE_MARK.sub("", text)
    first, _, rest = (_STARS.sub("", text[2:-2]) if text[0] == "/" else text[2:-2]).partition("\n")
    return f"{first.strip()}\n{dedent(rest)}"
