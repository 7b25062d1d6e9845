"""The processors that the C can be shaped for, and what each kind of work costs on them.

The cycles and bytes are those of the instructions that gcc -Os usually picks. They rank two shapes of one program,
and are no substitute for a measurement.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from esterel.ir.types import Kind, Type


class Work(Enum):
    """The first five are counted once for each register that the value fills."""

    LOAD = auto()
    STORE = auto()
    OPERATION = auto()
    MULTIPLICATION = auto()
    DIVISION = auto()
    REAL = auto()  # an operation on floats or doubles
    TEXT = auto()  # copying or comparing a short string
    JUMP = auto()
    TABLE_JUMP = auto()
    TABLE_LOAD = auto()
    CALL = auto()  # and the return
    CALLBACK = auto()  # a guess at the body of an output's or a sensor's function, or of an abstract type's
    HOST = auto()  # a guess at the body of a function or procedure of the host's


class Cpu(NamedTuple):
    name: str
    word: int  # the bits in which signals are best packed
    register_bytes: int
    int_bytes: int
    pointer_bytes: int
    alignment: int  # the strictest
    frame_bytes: int  # of a call that saves every register: these, the return address and padding
    cycles: dict[Work, float]
    bytes: dict[Work, float]

    @property
    def is_small(self) -> bool:
        """Such a chip has no branch predictor, little flash, and a deadline for its worst reaction."""
        return self.name != "host"

    def size_of(self, type_: Type) -> int:
        """The bytes of a number or a structure, or of a boolean that the host does not see."""
        if type_.is_aggregate:
            size = 0 if type_.fields else 8 * -(-type_.width // 64)
            for field in type_.fields:
                size += -size % self.alignment_of(field.type) + field.length * self.size_of(field.type)
            return size + -size % self.alignment_of(type_)
        if type_.is_real:
            return 8 if type_.kind is Kind.DOUBLE and self.name != "avr" else 4
        if type_.kind is Kind.INTEGER and (type_.least_width or type_.width) == 16:
            return self.int_bytes
        return next(size for size in (1, 2, 4, 8) if type_.width <= 8 * size)

    def alignment_of(self, type_: Type) -> int:
        parts = [self.alignment_of(field.type) for field in type_.fields]
        return max(parts) if parts else min(self.alignment, 8, self.size_of(type_))


def _costs(*figures: float) -> dict[Work, float]:
    return dict(zip(Work, figures, strict=True))


# fmt: off
CPUS = {cpu.name: cpu for cpu in [
    #           load store   op  mul  div real text jump  table: jump load  call callback host
    Cpu("avr", 8, 1, 2, 2, 1, 21,
        _costs(    2,    2,   1,  10, 130, 150, 100, 1.5,          26,   9,    9,      14, 400),
        _costs(    4,    4,   2,   4,   2,  12,  16,   2,          24,  10,    4,       0,   0)),
    Cpu("cortex-m0", 32, 4, 4, 4, 8, 40,
        _costs(    3,    3, 1.5,   1,  60,  80,  80,   2,          20,   4,    7,       8,  40),
        _costs(    3,    3,   3,   2,   6,   6,  12,   2,          10,   8,    4,       0,   0)),
    Cpu("cortex-m4", 32, 4, 4, 4, 8, 104,
        _costs(    2,    2,   1,   1,   8,  20,  60,   2,           7,   3,    6,       6,  25),
        _costs(    3,    3,   3,   4,   4,   6,  12,   2,           8,   8,    4,       0,   0)),
    Cpu("riscv32", 32, 4, 4, 4, 8, 64,
        _costs(    2,    1,   1,   3,  34,  70,  70,   2,          10,   5,    5,       6,  30),
        _costs(    4,    4,   3,   4,   4,   8,  14,   3,          22,  12,    4,       0,   0)),
    Cpu("host", 32, 8, 4, 8, 8, 192,  # with the 128 bytes below the stack pointer that x86-64 may use
        _costs(  0.5,  0.5, 0.3,   1,  10,   2,  20,   1,           6,   4,    2,       1,  10),
        _costs(    6,    6,   3,   4,   6,   5,  20,   4,          16,  10,    5,       0,   0)),
]}
# fmt: on
