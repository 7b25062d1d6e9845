"""Column vectors: a row of names, then a row per instant.

The row of names sets the layout. With commas, semicolons or tabs between the names, the file is *delimited*, as a
spreadsheet exports it. A row of names that opens with `#` also allows rows in *free layout*, as people type them:
split by blanks or commas, with `%` comments. Whatever could be read in two ways is refused.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from operator import getitem
from typing import Any, NamedTuple

from esterel.files import encoding_advice
from esterel.ir.kernel.data import Signal
from esterel.ir.stimulus import format_value
from esterel.ir.types import Kind
from esterel.simulate.interface import suggestion
from esterel.simulate.script import (
    QUOTED,
    Command,
    Converter,
    Instant,
    Item,
    Line,
    Memo,
    NotPlain,
    Reset,
    ScriptError,
    unquote,
)
from esterel.source import Place

ABSENT = "-"
RESET = "!reset"
TICK = "tick"  # a column that is always 1, since a row cannot be empty
DELIMITERS = ";\t,"

_FREE_CELL = re.compile(rf'\s*+(?P<cell>{QUOTED}(?=[\s,%]|$)|[^\s,"%]*+(?!"))\s*+(?P<comma>,?)')
_WORD_AND_COMMENT = re.compile(r'([^\s"%]++)\s++%')
_NUMBER_AND_COMMENT = re.compile(r'([^\s"%]++)(?:\s++%|%.)')  # but not `50%`
_UNIT = re.compile(r"\([^()]*+\)")  # as in `Speed(km/h)`
_NAME = re.compile(r"[\w\[\].]+")
_DECIMAL = re.compile(r"-?[0-9]++([.,])[0-9]++(?:[eE][-+]?[0-9]++)?+")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_ZERO_FRACTION = re.compile(r"^(-?[0-9]++)\.0++$")  # as tables of numbers with gaps write whole ones
_PLAIN_CELL = re.compile(r"-?\w*+(?:(?P<mark>[.,])[0-9]++(?:[eE][-+]?[0-9]++)?+)?", re.ASCII)
_TRUTH = {"0": "false", "1": "true", "false": "false", "true": "true"}


class _Field(NamedTuple):
    text: str  # with its quotes, if it has any
    place: Place


class CellLayout(NamedTuple):
    """How the plain rows of a table are written."""

    columns: list[Signal | None]  # None stands for `tick`
    delimiter: str  # empty for any number of blanks
    decimal_mark: str


def is_remark(line: Line) -> bool:
    """`sep=;` is how some programs announce their delimiter."""
    return line.text.lstrip()[:1] in ("", "%") or bool(re.fullmatch("sep=.", line.text))


def _is_marked(line: Line) -> bool:
    return line.text.lstrip().startswith(("#", '"#'))


def _words(line: Line) -> list[str]:
    return _NAME.findall(_UNIT.sub("", line.text).partition("%")[0])


def opens_vectors(line: Line, signals: Mapping[str, Signal]) -> bool:
    """Is this a row of names, rather than the first line of a transcript?"""
    is_transcript = ">" in _UNIT.sub("", line.text) or "---" in line.text
    return _is_marked(line) or not is_transcript and any(word in signals or word == TICK for word in _words(line))


class VectorReader:
    """A CommandReader. It raises ScriptError for a bad row of names, and yields one for any other bad row."""

    has_ended = False

    def __init__(self, signals: Mapping[str, Signal], role: str, convert: Converter = lambda name, text: text) -> None:
        self._signals, self._role, self._convert = signals, role, convert
        self.table: VectorColumns | None = None
        self._gap: Line | None = None  # a blank line that may be an empty cell
        self._plain_cells: dict[object, list[Memo[str, tuple[str, object] | None]]] = {}  # by layout, then by column

    @property
    def layout(self) -> object:
        return (self.table, self.table.decimal_mark) if self.table and not self._gap else None

    @property
    def cells(self) -> CellLayout | None:
        return self.table.cells if self.table and self.layout else None

    def read_plain(self, text: str) -> list[dict[str, object]]:
        assert self.table
        if (columns := self._plain_cells.get(self.layout)) is None:
            columns = [Memo(partial(self._plain_cell, signal)) for signal in self.table.columns]
            self._plain_cells = {self.layout: columns}
        return [dict(filter(None, map(getitem, columns, self.table.split_plain(text))))]

    def _plain_cell(self, signal: Signal | None, cell: str) -> tuple[str, object] | None:
        assert self.table
        item = self.table.plain_item(signal, cell)
        return (item.name, self._convert(item.name, item.value)) if item else None

    def read(self, line: Line) -> Iterator[Command]:
        if self.table is None:
            self.table = None if is_remark(line) else VectorColumns(line, self._signals, self._role)
        elif _is_marked(line) and _resembles_names(line, self._signals):
            self.table = VectorColumns(line, self._signals, self._role)
        elif not self.table.skips(line):
            if gap := self._gap:
                self._gap = None
                yield _empty_row(gap)
            try:
                yield self.table.row(line)
            except ScriptError as error:
                yield error
        elif self.table.is_bare_column and not line.text.strip():
            self._gap = line

    def finish(self) -> Iterator[Command]:
        return iter(())


def _resembles_names(line: Line, signals: Mapping[str, Signal]) -> bool:
    """Tells a later row of names, even with a slip in it, from a remark such as `# Press A and B`."""
    words = _words(line)
    others = [
        word
        for word in words
        if word not in signals and word != TICK and not suggestion(word, signals) and not re.fullmatch("[A-Z].?", word)
    ]
    if not others:
        return bool(words)
    is_prose = any(word.islower() or word.isdigit() for word in others)
    if 2 * len(others) == len(words):
        return not is_prose and words[0] not in others
    return not is_prose and 2 * len(others) < len(words)


class VectorColumns:
    """The columns that a row of names declares, and the reading of the rows below it."""

    def __init__(self, header: Line, signals: Mapping[str, Signal], role: str) -> None:
        self._allows_free_layout = _is_marked(header)
        self._delimiter, names = _split_names(header)
        columns: dict[str, Signal | None] = {}
        for name, place in names:
            if name in columns:
                raise ScriptError(place, f"there are two columns named {name}")
            if name not in signals and name != TICK:
                detail = encoding_advice(header.text) or suggestion(name, signals)
                message = f"not an {role} : {name}" if name else "this column has no name"
                raise ScriptError(place, message, detail or "the first row must name the columns, like `# A B`")
            columns[name] = signals.get(name)
        if not columns:
            raise ScriptError(_whole(header), "this row names no column", f"write `# {TICK}` if there is no {role}")
        self.columns = list(columns.values())  # None stands for `tick`
        self.is_bare_column = len(columns) == 1 and not self._allows_free_layout
        if not self._delimiter and not self._allows_free_layout:  # in a lone column, a comma belongs to the cell
            self._delimiter = "\t" if self.is_bare_column else " "
        self.decimal_mark = "," if self._delimiter == ";" else "."  # until a number shows which the file uses

    @property
    def cells(self) -> CellLayout:
        """A comma is a decimal mark in a plain row only where it cannot be taken for a delimiter."""
        is_clear = self.decimal_mark == "." or self._delimiter in (";", "\t")
        return CellLayout(self.columns, self._delimiter, self.decimal_mark if is_clear else "\0")

    def skips(self, line: Line) -> bool:
        if not line.text.strip():
            return not (self._delimiter == "\t" and 0 < line.text.count("\t") == len(self.columns) - 1)
        if line.text.lstrip()[0] != "%" and line.text.split()[0] != "#":
            return False
        return self._allows_free_layout or not _is_textual(self.columns[0]) or not self._delimited(line)

    def row(self, line: Line) -> Instant | Reset:
        if line.text.strip(' "' + DELIMITERS) == RESET:
            return Reset(_whole(line))
        if not line.text.strip(" " + DELIMITERS):
            raise _empty_row(line)
        fields = self._delimited(line)
        if not fields and self._allows_free_layout and self._delimiter != ";":
            fields = _split_freely(line, line.text)
            if unquote(fields[0].text).rstrip(";") == RESET and not any(field.text for field in fields[1:]):
                return Reset(_whole(line))
            fields = self._unambiguous(self._trimmed(fields), line)
        if len(fields) != len(self.columns):
            raise self._miscount(line, len(fields))
        items = [self._item(signal, field) for signal, field in zip(self.columns, fields, strict=True) if signal]
        return Instant(tuple(filter(None, items)), _whole(line))

    def split_plain(self, text: str) -> list[str]:
        """The cells of a row that is split just as its names are. Raises NotPlain."""
        cells = text.split(self._delimiter or None)
        is_blank_split = self._delimiter in ("", " ")
        if (
            len(cells) != len(self.columns)
            or not any(cells)
            or is_blank_split
            and not (text.isprintable() and all(cells))
        ):
            raise NotPlain
        return cells

    def plain_item(self, signal: Signal | None, cell: str) -> Item | None:
        """For a bare word, or a number with the decimal mark in force. Raises NotPlain."""
        match = _PLAIN_CELL.fullmatch(cell)
        if not match or match["mark"] not in (None, self.decimal_mark) or match["mark"] == "," and not self._delimiter:
            raise NotPlain
        try:
            return self._item(signal, _Field(cell, signal.place)) if signal else None
        except ScriptError:
            raise NotPlain from None

    def _trimmed(self, fields: list[_Field]) -> list[_Field]:
        while len(fields) > len(self.columns) and not fields[-1].text:
            fields.pop()
        return fields

    def _delimited(self, line: Line) -> list[_Field]:
        """A field for each column, or none if the row is not delimited in that way."""
        delimiter = self._delimiter or ("\t" if "\t\t" in line.text.strip() else "")
        fields, count = _split_at(delimiter, line, line.text) if delimiter else [], len(self.columns)
        if self._allows_free_layout and delimiter != ";" and len(fields) >= count:
            last = fields[count - 1]
            if last.text.startswith("%"):
                return []
            if value := (_WORD_AND_COMMENT if _is_textual(self.columns[-1]) else _NUMBER_AND_COMMENT).match(last.text):
                fields[count - 1 :] = [last._replace(text=value[1])]
            elif len(fields) > count and fields[count].text.startswith("%"):
                del fields[count:]
        return fields if len(self._trimmed(fields)) == count else []

    def _unambiguous(self, fields: list[_Field], line: Line) -> list[_Field]:
        """Refuses a row in free layout whose separators may just as well be part of a cell."""
        text = line.text
        separators = [text[left.place.end : right.place.start] for left, right in pairwise(fields)]
        for signal, field, separator in zip(self.columns, fields, [*separators, ""], strict=False):
            is_word = _is_textual(signal) and bool(field.text) and not field.text.startswith('"')
            after = text[field.place.end :]
            if after.strip() == "%" == after[:1] or is_word and after.startswith("%"):
                raise ScriptError(field.place, "a `%` follows this cell", "quote a text; put a blank before a comment")
            is_delimited = self._delimiter == "\t" or self._delimiter in separators
            if is_word and separator and not separator.strip(" ") and self._delimiter and is_delimited:
                raise ScriptError(field.place, "a blank follows this text", "quote it, or give the row all its cells")
            is_number = separator == "," and bool(_DECIMAL.match(text, field.place.start))
            if is_number and (self._delimiter == "\t" or any("," not in other for other in separators)):
                detail = "write a decimal point, or split all the cells in the same way"
                raise ScriptError(field.place, "this may be one number with a comma, or two cells", detail)
        return fields

    def _miscount(self, line: Line, count: int) -> ScriptError:
        if not count:
            count = len(self._trimmed(_split_at(self._delimiter or ",", line, line.text)))
        if not count:
            return ScriptError(_whole(line), "syntax error", "quotes must enclose a whole cell, on one line")
        detail = f"split the cells like the names, and write {ABSENT} for an absent signal"
        if count > len(self.columns) and re.search("[0-9],[0-9]", line.text):
            detail = "a number with a comma needs quotes, or semicolons between the cells"
        return ScriptError(_whole(line), f"the row should have {len(self.columns)} cells, not {count}", detail)

    def _item(self, signal: Signal, field: _Field) -> Item | None:
        """None for an absent signal."""
        if _is_textual(signal):
            return None if field.text in ("", ABSENT) else Item(signal.name, unquote(field.text), None, field.place)
        text = unquote(field.text).strip()
        if text in ("", ABSENT):
            return None
        text = self._with_decimal_point(text, field.place)
        if not (signal.type and signal.type.is_real):
            text = _ZERO_FRACTION.sub(r"\1", text)
        if signal.type is None:
            if text.lower() not in _TRUTH:
                raise ScriptError(field.place, f"pure signal {signal.name} should be 0 or 1")
            return Item(signal.name, None, None, field.place) if _TRUTH[text.lower()] == "true" else None
        if signal.type.kind is Kind.BOOLEAN:
            text = _TRUTH.get(text.lower(), text)
        return Item(signal.name, text, None, field.place)

    def _with_decimal_point(self, text: str, place: Place) -> str:
        if not (number := _DECIMAL.fullmatch(text)):
            return text
        if not _MAYBE_THOUSANDS.fullmatch(text):
            self.decimal_mark = number[1]
        elif number[1] != self.decimal_mark:
            detail = "write it without a thousands separator, or with one more decimal"
            raise ScriptError(place, f"{text} may have decimals or a thousands separator", detail)
        return text.replace(",", ".")


def _is_textual(signal: Signal | None) -> bool:
    return bool(signal and signal.type and signal.type.kind in (Kind.STRING, Kind.ABSTRACT))


def _whole(line: Line) -> Place:
    return Place(line, 0, len(line.text))


def _empty_row(line: Line) -> ScriptError:
    return ScriptError(_whole(line), "the row is empty", f"remove it, or write {ABSENT} for an instant without inputs")


def _split_names(line: Line) -> tuple[str, list[tuple[str, Place]]]:
    """The delimiter, which is empty for blanks, and the names."""
    text = _UNIT.sub(lambda unit: " " * len(unit[0]), line.text).partition("%")[0]

    def names(fields: list[_Field]) -> list[tuple[str, Place]]:
        found = [(unquote(field.text).strip(), field.place) for field in fields]
        while found and not found[-1][0]:
            found.pop()
        if found and found[0][0].startswith("#"):
            first = found[0][0][1:].strip()
            found[:1] = [(first, found[0][1])] if first else []
        return found

    for delimiter in DELIMITERS:
        if delimiter in text.strip() and (found := names(_split_at(delimiter, line, text))):
            is_aligned = any(not _NAME.fullmatch(name) for name, _ in found)  # by tabs and blanks, as typed
            if delimiter == ";" or not is_aligned or not _is_marked(line):
                return delimiter, found
    return "", names(_split_freely(line, text))


def _split_at(delimiter: str, line: Line, text: str) -> list[_Field]:
    """No field at all if the quotes are wrong."""
    try:
        values = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return []
    fields, start = [], 0
    for value in values:  # `csv` tells neither where a value stood nor whether it had quotes
        while text.startswith(" ", start):
            start += 1
        end = start + len(value) + (2 + value.count('"') if text.startswith('"', start) else 0)
        fields.append(_Field(text[start:end].strip(), Place(line, start, end)))
        start = end + 1
    return fields


def _split_freely(line: Line, text: str) -> list[_Field]:
    fields, position = [], 0
    while match := _FREE_CELL.match(text, position):
        fields.append(_Field(match["cell"], Place(line, *match.span("cell"))))
        position = match.end()
        if not match["comma"] and text[position : position + 1] in ("", "%"):
            return fields
    detail = encoding_advice(text) or "quotes must enclose a whole cell"
    raise ScriptError(Place(line, position, len(line.text)), "syntax error", detail)


def format_header(signals: list[Signal]) -> str:
    return "# " + (" ".join(signal.name for signal in signals) or TICK)


def format_row(signals: list[Signal], present: Mapping[str, Any]) -> str:
    def cell(signal: Signal) -> str:
        if signal.type is None:
            return "1" if signal.name in present else "0"
        if signal.name not in present:
            return ABSENT
        text = format_value(signal.type, present[signal.name], exact=True)
        if signal.type.fields:
            return '"' + text.replace('"', "") + '"'
        return text.strip('"') if signal.type.is_real else text

    return " ".join(map(cell, signals)) or "1"
