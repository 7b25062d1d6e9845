"""The layout of generated C: indentation, the width of lines, and comments that quote the source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from esterel.source import Place

COLUMNS = 119
INDENT = "  "
MAX_QUOTED = 60  # characters of the source in a comment

# A line may break between any two of these. A string literal stays whole, and so does a negative exponent.
_PIECES = re.compile(r'(?:"(?:\\.|[^"])*"|[^ "(),]+)*[(),]* *')
_UNSAFE_IN_COMMENT = re.compile(
    r"[^ -~]|\\|(?<=\*)/|(?<=/)\*|(?<=\?)\?(?=[-=/'()!<>])"
)  # it could end, nest or continue the comment


def braced(head: str, body: Iterable[str]) -> str:
    """A compound statement, on one line if its body is one simple statement."""
    text = "\n".join(filter(None, body))
    return f"{head} {{\n{text}\n}}".lstrip() if "\n" in text or "{" in text else f"{head} {{ {text} }}".lstrip()


def function(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"{signature} {{", *indented(body), "}\n"])


def indented(body: Iterable[str]) -> Iterator[str]:
    """The lines of a function, each indented by the braces that earlier lines have left open. Labels have a `:;`."""
    depth = 1
    for statement in filter(None, body):
        for line in statement.split("\n"):
            depth -= line.startswith("}")
            yield line if line.endswith(":;") or line.startswith("#") else INDENT * depth + line.lstrip()
            depth += line.endswith("{")


def wrapped(text: str) -> str:
    """The same C with no line longer than COLUMNS, unless a single name is."""
    return "\n".join([_wrapped_line(line) if len(line) > COLUMNS else line for line in text.split("\n")])


def _wrapped_line(line: str) -> str:
    margin = " " * (len(line) - len(line.lstrip()))
    is_directive = line.startswith("#")
    lines = [margin]
    for piece in _PIECES.findall(line.lstrip()):
        may_break = lines[-1].strip() and (lines[-1].endswith(" ") or not is_directive)
        if may_break and len(lines[-1]) + len(piece.rstrip()) > COLUMNS - len(" \\"):
            lines.append(margin + 2 * INDENT)
        lines[-1] += piece
    return (" \\\n" if is_directive else "\n").join([each.rstrip() for each in lines])


def source_comment(place: Place) -> str:
    """The file, the line, and the start of what stands there."""
    start = place.source.text[place.start : min(place.end, place.start + MAX_QUOTED)].partition("\n")[0]
    text = f"{os.path.basename(place.source.name)}:{place.line}: {' '.join(start.split())}".replace('"', "'")
    return f"/* {_UNSAFE_IN_COMMENT.sub('_', text)} */"
