"""The memory that the generated C takes on a processor: its variables, and a bound on its stack."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from esterel.backends.c.frame import CVariable
from esterel.backends.c.host import TEXT, value_type
from esterel.backends.c.unit import CUnit
from esterel.ir.types import DOUBLE, FLOAT, MAX_WIDTH, Type, bits, of_width
from esterel.passes.firmware.cpus import Cpu

TASK_STATUS = "__ExecStatus"
VECTOR_BYTES = 16  # the inputs' flags are padded and aligned to this on the host
SPILLED_VALUES = 6  # of the largest type, which the C compiler may keep on the stack beside our variables
NESTED_FRAMES = 2  # the reaction, and a support function or one of the C compiler's own, such as a division


class Footprint(NamedTuple):
    state_bytes: int  # without the values of abstract types, whose size only the host knows
    abstract_values: dict[str, int]  # how many the state holds of each type
    stack_bytes: int  # without the host's functions, and the abstract values that are passed to them


def footprint(unit: CUnit, cpu: Cpu, call_depth: int) -> Footprint:
    """`call_depth` is that of the subroutines of a wide program."""
    sizes = _sizes(unit, cpu)
    vectors = not cpu.is_small and "input_bytes" not in unit.frame.support
    abstract: Counter[str] = Counter()
    alignments = {TASK_STATUS: cpu.pointer_bytes} | {value_type(t): cpu.alignment_of(t) for t in _own_types(unit)}
    state = 0
    for members in unit.frame.structs().values():
        end, strictest = 0, 1
        for member in members:
            count = member.length * (unit.program.string_capacity + 1 if "STRLEN" in member.dimensions else 1)
            if member.type not in sizes:
                abstract[member.type] += count
                continue
            alignment = min(cpu.alignment, alignments.get(member.type) or sizes[member.type])
            if vectors and "ESTEREL_GIVEN" in member.dimensions:
                alignment, count = VECTOR_BYTES, _rounded_up(count, VECTOR_BYTES)
            end, strictest = _rounded_up(end, alignment) + count * sizes[member.type], max(strictest, alignment)
        state += _rounded_up(end, strictest)
    if not unit.reentrant:  # what the inputs and the tasks have beside the struct
        state += _rounded_up(len(unit.inputs), VECTOR_BYTES) if vectors else _rounded_up(len(unit.inputs), 8) // 8
        pointers = 2 * len(unit.sites) + len(unit.program.tasks) + 1 if unit.program.tasks else 0
        state += len(unit.sites) * sizes[TASK_STATUS] + pointers * cpu.pointer_bytes
    return Footprint(state, dict(abstract), _stack_bytes(unit, cpu, sizes, call_depth))


def _stack_bytes(unit: CUnit, cpu: Cpu, sizes: dict[str, int], call_depth: int) -> int:
    """As if each function saved every register, and no variable were in one. It holds for an optimising compiler."""

    def slot(variable: CVariable) -> int:
        return _rounded_up(sizes.get(variable.type, 0), cpu.register_bytes)

    program, variables = unit.program, unit.frame.locals()
    largest = max([cpu.int_bytes, cpu.pointer_bytes, *map(slot, variables), *map(slot, unit.frame.members())])
    arguments = [len(each.parameters) for each in program.functions]
    arguments += [len(each.references + each.parameters) for each in program.procedures]
    frames = NESTED_FRAMES + call_depth + unit.frame.split + bool(program.sensors)
    copies = 3 * len(unit.frame.helpers) * largest  # of the values that those functions take and give
    return (
        copies
        + frames * cpu.frame_bytes
        + sum(map(slot, variables))
        + (SPILLED_VALUES + max(arguments, default=0)) * largest
    )


def _own_types(unit: CUnit) -> list[Type]:
    program = unit.program
    return [*program.named_types, *map(bits, range(2 * MAX_WIDTH, program.widest_vector + MAX_WIDTH, MAX_WIDTH))]


def _sizes(unit: CUnit, cpu: Cpu) -> dict[str, int]:
    """Of each C type that the compiler declares variables with."""
    numbers = [of_width(width, signed) for width in (8, 16, 32, 64) for signed in (False, True)]
    sizes = {
        value_type(type_): cpu.size_of(type_)
        for type_ in (*numbers, *_own_types(unit), FLOAT, DOUBLE, unit.program.integer)
    }
    flags = 1 if cpu.alignment == 1 else cpu.int_bytes
    status = _rounded_up(flags + 2 * cpu.int_bytes, min(cpu.alignment, cpu.pointer_bytes)) + 2 * cpu.pointer_bytes
    as_int = dict.fromkeys(["int", "unsigned", "boolean"], cpu.int_bytes)
    return sizes | as_int | {"char": 1, TEXT: cpu.pointer_bytes, TASK_STATUS: status}


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
