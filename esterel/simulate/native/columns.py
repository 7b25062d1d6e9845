"""The columns of a batch: an element for each instant, in C's layout. NumPy is used only if the caller gives it."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from esterel.backends.c.host import words_of
from esterel.backends.ffi import column_bits
from esterel.ir.types import MAX_WIDTH, Kind, Type, of_width
from esterel.ir.values import exported, is_value
from esterel.simulate.host import convert
from esterel.simulate.interface import InputError
from esterel.simulate.native.layouts import from_bytes, size_in_c, to_bytes


def element_code(type_: Type) -> str:
    """How a column holds a number, a boolean or a code, in the letters of the `struct` module."""
    if type_.is_real:
        return "f" if type_.kind is Kind.FLOAT else "d"
    if type_.kind is Kind.BOOLEAN:
        return "?"
    code = {8: "b", 16: "h", 32: "i", 64: "q"}[column_bits(type_)]
    return code if type_.signed else code.upper()


def numpy_type(type_: Type) -> Any:
    """A wide vector is a record of one array, `word`, as in C."""
    if not type_.is_aggregate:
        return element_code(type_)
    fields = [(field.name, numpy_type(field.type), field.dimensions) for field in type_.fields]
    return sys.modules["numpy"].dtype(fields or [("word", "Q", (words_of(type_),))], align=True)


class DecodedColumn(Sequence[Any]):
    """The names of an enumeration, structures or wide vectors, each made from `data` when it is asked for."""

    def __init__(self, type_: Type, data: memoryview) -> None:
        self._type, self._size, self.data = type_, size_in_c(type_), data

    def __len__(self) -> int:
        return len(self.data) // self._size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(chosen := range(len(self))[index], range):
            return [self[each] for each in chosen]
        value = from_bytes(self._type, self.data, chosen * self._size)
        return exported(self._type, value) if is_value(self._type, value) else None


def number_column(given: Any, code: str, subject: str) -> memoryview:
    """The elements in one dimension; a copy only if they have another type, or are not side by side."""
    stored = "B" if code == "?" else code
    try:
        if hasattr(given, "dtype"):
            numpy = sys.modules["numpy"]
            source = numpy.asarray(given)
            if source.dtype.kind not in ("fiu" if code in "fd" else "biu"):
                raise TypeError(f"the elements are {source.dtype}")
            given = numpy.require(source, stored, "CA").reshape(-1)
            if code not in "fd" and source.dtype != given.dtype and not (given == source.reshape(-1)).all():
                raise OverflowError("one is out of range")
        elif not isinstance(given, (array, memoryview)) or not _is_column(memoryview(given), code):
            if isinstance(given, (bytes, bytearray)) and stored != "B":
                raise TypeError(f"bytes have no type: give memoryview(...).cast({code!r})")
            given = array(stored, iter(given))
    except (TypeError, ValueError, OverflowError, NotImplementedError) as problem:
        raise InputError(f"{subject} should be an array of type {code!r}", str(problem)) from None
    view = memoryview(given)
    return view.cast("B").cast(stored) if view.nbytes else memoryview(array(stored))  # type: ignore[call-overload]


def _is_column(view: memoryview, code: str) -> bool:
    return view.format == code and view.c_contiguous


def value_column(given: Any, name: str, type_: Type, instants: int, is_read: Callable[[int], bool]) -> memoryview:
    """Native code checks numbers and codes. The rest is checked here, in the instants for which it `is_read`."""
    subject, kind = f"the values of {name}", getattr(getattr(given, "dtype", None), "kind", "")
    has_names = type_.enumerators and (kind in ("O", "U") or not kind and not isinstance(given, (array, memoryview)))
    if not type_.is_aggregate and not has_names:
        column = number_column(given, element_code(type_), subject)
        _check_length(len(column), instants, name)
        return column
    try:
        given = given.reshape(-1) if kind else list(given)
    except TypeError as problem:
        raise InputError(f"{subject} should be a sequence", str(problem)) from None
    _check_length(len(given), instants, name)
    if kind == "V":
        return _from_records(given, name, type_, is_read)
    data, size = bytearray(instants * size_in_c(type_)), size_in_c(type_)
    for index in filter(is_read, range(instants)):
        try:
            data[index * size : (index + 1) * size] = to_bytes(type_, _converted(type_, given[index]))
        except ValueError as problem:
            raise _refusal(index, name, type_, f"{given[index]!r:.100} {problem}") from None
    stored = "B" if type_.is_aggregate else element_code(type_)
    return number_column(memoryview(data).cast(stored), stored, subject)  # type: ignore[call-overload]


def _converted(type_: Type, given: Any) -> Any:
    is_code = type_.enumerators and type(given) is int and is_value(type_, given)
    return given if is_code else convert(type_, given)


def _check_length(length: int, instants: int, name: str) -> None:
    if length != instants:
        raise InputError(f"there are {instants} instants, but {length} values of {name}")


def _refusal(instant: int, name: str, type_: Type, detail: str) -> InputError:
    return InputError(f"instant {instant} of the batch: signal {name} should have a value of type {type_}", detail)


def _from_records(given: Any, name: str, type_: Type, is_read: Callable[[int], bool]) -> memoryview:
    """From a structured array of NumPy's that has the same names, whatever its layout."""
    numpy = sys.modules["numpy"]
    records = numpy.zeros(len(given), numpy_type(type_))
    mismatch = InputError(f"the values of {name} should be an array of type {records.dtype}")

    def fill(part: Type, source: Any, target: Any, path: str) -> None:
        if source.dtype.names != target.dtype.names or source.shape != target.shape:
            raise mismatch
        for field in part.fields:
            fill(field.type, source[field.name], target[field.name], f"{path}.{field.name}")
        if part.is_aggregate and not part.fields:
            if source["word"].shape != target["word"].shape:
                raise mismatch
            for n in range(words_of(part)):
                word = of_width(min(MAX_WIDTH, part.width - n * MAX_WIDTH), signed=False)
                fill(word, source["word"][..., n], target["word"][..., n], f"{path}.word[{n}]")
        if part.is_aggregate:
            return
        if source.dtype.kind not in ("fiu" if part.is_real else "biu"):
            raise mismatch
        target[...] = source
        if part.is_real:
            return
        wrong = (source < part.low) | (source > part.high) if source.dtype.kind != "b" else source & False
        if part.enumerators:
            wrong = ~numpy.isin(source, [code for _, code in part.enumerators])
        for instant in filter(is_read, map(int, wrong.nonzero()[0])):
            raise _refusal(instant, name, type_, f"{path} is not of type {part}")

    fill(type_, given, records, name)
    return memoryview(records.view("B"))
