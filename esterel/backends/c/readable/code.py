"""Statements under construction, and their final text with the source beside them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from esterel.backends.c.host import quoted
from esterel.backends.c.layout import INDENT, wrapped
from esterel.source import Place

MAX_QUOTED = 72  # characters of a source line

# A string is a line, a list is indented, and a place says where the lines after it come from.
Code = list["str | Place | Code"]


class CLine(NamedTuple):
    depth: int
    text: str
    place: Place | None = None


def headed(place: Place | None, code: Code) -> Code:
    return [place, *code] if code and place else code


def conditional(test: str, opposite: str, yes: Code, no: Code) -> Code:
    if not yes:
        return [f"if ({opposite}) {{", no, "}"] if no else []
    return [f"if ({test}) {{", yes, "} else {", no, "}"] if no else [f"if ({test}) {{", yes, "}"]


def when(test: str, body: Code) -> Code:
    return conditional(test, "", body, [])


def plain(text: str) -> str:
    """For a comment: ASCII, in which nothing can open or close a comment, splice a line or be a trigraph."""
    text = re.sub(r"[^ -~]|\\", "_", " ".join(text.split()))
    return re.sub(r"(?<=[/*])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)


def location(place: Place) -> str:
    return plain(f"{os.path.basename(place.source.name)}:{place.line}")


def quotation(place: Place) -> str:
    text = plain(place.source.line(place.line))
    return f"/* {location(place)}: {text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 4] + ' ...'} */"


def flattened(code: Code, depth: int = 0, current: Place | None = None) -> Iterator[CLine]:
    """Quotes a source line before the first statement that comes from it, and again when control comes back to it."""
    stack = [(iter(code), current, current)]
    while stack:
        parts, wanted, shown = stack.pop()
        for part in parts:
            if isinstance(part, list):
                stack += (parts, wanted, shown), (iter(part), wanted, wanted)
                break
            if isinstance(part, Place):
                wanted = part
                continue
            if wanted and not (shown and (shown.source, shown.line) == (wanted.source, wanted.line)):
                yield CLine(depth + len(stack), quotation(wanted))
                shown = wanted
            yield CLine(depth + len(stack), part, wanted if part and part[0] not in "/}" else None)


def text_of(lines: list[CLine], own_name: str | None) -> str:
    """With the file's `own_name`, `#line` gives each statement its place in the source, and the rest its own."""
    out: list[str] = []
    is_mapped = False
    for line in lines:
        for text in wrapped(INDENT * line.depth * bool(line.text) + line.text).split("\n"):
            if own_name and line.place:
                out.append(f"#line {line.place.line} {quoted(line.place.source.name)}")
                is_mapped = True
            elif own_name and is_mapped and not line.depth:
                out.append(f"#line {len(out) + 2} {quoted(own_name)}")
                is_mapped = False
            out.append(text)
    return "\n".join([*out, ""])
