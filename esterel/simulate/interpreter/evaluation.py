"""Expressions and arrays as Python values, for the interpreter and the circuit engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any, assert_never

from esterel.files import encode
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Expression, Failure
from esterel.ir.operators import OPERATORS, Fault, Op, compute, fails
from esterel.ir.types import STRING, Kind, Type
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host
from esterel.source import Place
from esterel.support.record import record

CHUNKS = 64  # copying a tuple of this length costs about as much as one Python call


@record
class Chunked:
    """A long array that reads like a tuple, but shares most of its chunks with the array that it was made from."""

    chunks: Array
    chunk_length: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.chunks)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return tuple([self[n] for n in range(self.length)[index]])
        return self.chunks[index // self.chunk_length][index % self.chunk_length]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chunked | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


Array = tuple[Any, ...] | Chunked


def with_element(array: Array, index: int, value: Any) -> Array:
    """A changed copy, in logarithmic time once the array has been cut into chunks. Saved states keep the original."""
    if len(array) <= CHUNKS:
        return (*array[:index], value, *array[index + 1 :])
    if not isinstance(array, Chunked):
        size = len(array) // CHUNKS + 1
        array = Chunked(tuple([array[start : start + size] for start in range(0, len(array), size)]), size, len(array))
    number, offset = divmod(index, array.chunk_length)
    chunks = with_element(array.chunks, number, with_element(array.chunks[number], offset, value))
    return Chunked(chunks, array.chunk_length, array.length)


class Evaluator(ABC):
    """Evaluates expressions on Python values. A subclass says where variables and signals are kept."""

    def __init__(self, host: Host, string_capacity: int) -> None:
        self.host = host
        self._string_capacity = string_capacity

    @abstractmethod
    def read(self, e: d.Read | d.Value) -> Any: ...

    def evaluate(self, e: Expression) -> Any:
        match e:
            case d.Literal():
                return e.value
            case d.Read() | d.Value():
                return self.read(e)
            case d.Apply():
                return self.apply(e)
            case d.HostCall():
                return self.host.function(e.function, [self.evaluate(operand) for operand in e.operands])
            case d.HostConstant():
                return self.host.constant(e.constant)
            case _:
                assert_never(e)

    def apply(self, e: d.Apply) -> Any:
        """Any operator but those that check whether a value is defined."""
        op, left, right = e.op, e.operands[0], e.operands[-1]
        if op is Op.AND:
            return self.evaluate(left) and self.evaluate(right)
        if op is Op.OR:
            return self.evaluate(left) or self.evaluate(right)
        if op is Op.CHOOSE:
            return self.evaluate(e.operands[1] if self.evaluate(left) else right)
        operands = [self.evaluate(operand) for operand in e.operands]
        if op is Op.FILL:
            return (self.storable(left.type, operands[0], e.place),) * e.type.length
        if left.type.kind is Kind.ABSTRACT:
            return (self.host.equal if op is Op.EQ else self.host.differ)(left.type, *operands)
        if (fault := OPERATORS[op].fault) and fails(op, e.type, *operands):
            self.report(e, fault)
        return compute(op, e.type, *operands)

    def report(self, e: d.Apply, fault: Fault) -> None:
        raise ReactionError(Failure(fault, e.place))

    def storable(self, type_: Type | None, value: Any, place: Place, subject: str = "") -> Any:
        """The value, unless it is a string that does not fit."""
        if type_ == STRING and value is not None and len(encode(value)) > self._string_capacity:
            raise ReactionError(Failure(Fault.STRING_LENGTH, place, subject))
        return value
