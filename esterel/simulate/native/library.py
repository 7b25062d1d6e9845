"""A built library, and the memory through which values reach it in this process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, assert_never

from esterel import toolchain
from esterel.files import encode, runtime_text
from esterel.ir.types import Kind, Type
from esterel.simulate.native.layouts import from_bytes, size_in_c, to_bytes

CData = Any  # a pointer, an array or a structure of cffi's

# The constants of runtime/slots.h and runtime/engine.h.
STARTED, SUSPENDED, KILLED = 1, 2, 4
MACHINE_SIZE, STATE_SIZE, RESTART, STEP, TASK, SET_RESULTS, HOST, CHECK_BATCH, RUN_BATCH, PLAY = range(10)
DESCRIBE, ARRANGE, PLAY_TEXT, RECORD_INSTANT, RECORD_RESET, RECORD_END = range(10, 16)
ANSWER_SLOTS = 1 << 16
_EXPORTS = """
long long esterel_perform(esterel_context *context, int command, long long number);
int esterel_ask(esterel_channel *channel, long long socket, int command, long long number);
"""


@cache
def foreign() -> Any:
    return toolchain.foreign(runtime_text("slots.h") + runtime_text("engine.h") + _EXPORTS)


class LoadedLibrary:
    """Runs in this process."""

    has_ended = False

    def __init__(self, loaded: Any) -> None:
        self.ffi = ffi = foreign()
        self.context = ffi.new("esterel_context *")
        self.sizes: dict[Type, int] = {}  # of abstract types, whose values are held as their bytes
        self._loaded = loaded
        self._entry = self._loaded.esterel_perform
        self._lent: list[CData] = []
        self._raised: BaseException | None = None

    def perform(self, command: int, number: int = 0) -> int:
        """Its other arguments are in `context`."""
        result: int = self._entry(self.context, command, number)
        if self._raised:
            raised, self._raised = self._raised, None
            raise raised
        return result

    def answer_with(self, serve: Callable[[int, CData], None]) -> None:
        """Makes this `esterel_python`. An exception cannot cross C, so it waits for C to return, while calls give 0."""

        def answer(index: int, slots: CData) -> None:
            if self._raised is None:
                try:
                    serve(index, slots)
                except BaseException as raised:
                    self._raised = raised

        self._callback = self.context.python = self.ffi.callback("void(int, esterel_slot *)", answer)

    def load_player(self, image: bytes) -> None:
        """A copy of its own, for the commands that the library hands on."""
        self._player = toolchain.load(self.ffi, image)
        self.context.player = self._player.esterel_perform

    def attach(self, member: str, element: str, count: int, owner: CData = None) -> CData:
        """A new array of zeros, to which this member of the context, or of a part of it, points."""
        array = self.ffi.new(f"{element}[]", count)
        setattr(self.context if owner is None else owner, member, array)
        return array

    def lend(self, buffer: Any) -> CData:
        """A pointer by which the library finds these bytes, until `release`."""
        self._lent.append(pointer := self.ffi.from_buffer(buffer))
        return self.ffi.cast("void *", pointer)

    def collect(self, buffer: Any, pointer: CData) -> None:
        """Brings back what the library has written to a buffer that was lent."""

    def release(self) -> None:
        self._lent.clear()

    def read(self, pointer: CData, size: int | None = None) -> bytes:
        """Without a size, up to a null byte."""
        ffi = self.ffi
        return bytes(ffi.string(ffi.cast("char *", pointer)) if size is None else ffi.buffer(pointer, size))

    def put(self, slot: CData, type_: Type, value: Any) -> None:
        """None stands for an abstract value whose bytes are all zero."""
        match type_.kind:
            case Kind.BITS if type_.is_aggregate:
                slot.pointer = self.lend(to_bytes(type_, value))
            case Kind.ARRAY if type_.element in self.sizes:
                blank = bytes(self.sizes[type_.element])
                slot.pointer = self.lend(bytearray().join(element or blank for element in value))
            case Kind.STRUCT | Kind.ARRAY:
                slot.pointer = self.lend(to_bytes(type_, value))
            case Kind.INTEGER | Kind.BOOLEAN | Kind.SIZED | Kind.BITS | Kind.ENUM:
                slot.whole = value - (1 << 64) if value >= 1 << 63 else value  # the slot is signed
            case Kind.FLOAT | Kind.DOUBLE:
                slot.real = value
            case Kind.STRING:
                slot.pointer = self.lend(encode(value) + b"\0")
            case Kind.ABSTRACT:
                slot.pointer = self.lend(value or bytes(self.sizes[type_]))
            case _:
                assert_never(type_.kind)

    def get(self, slot: CData, type_: Type) -> Any:
        match type_.kind:
            case Kind.BITS if type_.is_aggregate:
                return from_bytes(type_, self.read(slot.pointer, size_in_c(type_)))
            case Kind.ARRAY if type_.element in self.sizes:
                size = self.sizes[type_.element]
                data = self.read(slot.pointer, size * type_.length)
                return tuple([data[start : start + size] for start in range(0, len(data), size)])
            case Kind.STRUCT | Kind.ARRAY:
                return from_bytes(type_, self.read(slot.pointer, size_in_c(type_)))
            case Kind.INTEGER | Kind.SIZED | Kind.BITS | Kind.ENUM:
                return slot.whole if type_.signed else slot.whole % (1 << 64)
            case Kind.BOOLEAN:
                return slot.whole != 0
            case Kind.FLOAT | Kind.DOUBLE:
                return slot.real
            case Kind.STRING:  # unlike a file, a string keeps a byte order mark
                return self.read(slot.pointer).decode("utf-8", "surrogateescape") if slot.pointer else ""
            case Kind.ABSTRACT:
                return self.read(slot.pointer, self.sizes[type_])
        assert_never(type_.kind)


class LinkedHost(ABC):
    """A host as a native engine sees it: what the program's C is linked with."""

    @abstractmethod
    def link(self, program: str, flags: Sequence[str]) -> None:
        """Builds a library from the source of a Binding."""

    @abstractmethod
    def library(self) -> LoadedLibrary:
        """The one that runs. After a crash, that is a new one."""
