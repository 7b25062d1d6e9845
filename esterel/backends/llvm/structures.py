"""Work on the structures, wide vectors and arrays that lie at some addresses, in C's layout."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.backends.c.host import value_type, words_of
from esterel.backends.llvm.module import POINTER, LlvmFunction, LlvmValue, constant
from esterel.backends.llvm.storage import LlvmStorage
from esterel.ir.types import StructField, Type


def field_address(
    storage: LlvmStorage, code: LlvmFunction, type_: Type, whole: LlvmValue, field: StructField
) -> LlvmValue:
    typed = code.pointer(whole, storage.stored_type(type_))
    return code.part(typed, storage.field_type(field), type_.fields.index(field))


def each_leaf(
    storage: LlvmStorage, code: LlvmFunction, type_: Type, *wholes: LlvmValue
) -> Iterator[tuple[Type, tuple[LlvmValue, ...]]]:
    """The parts without fields of several values, and their addresses. Those of an array come once, within a loop."""
    if not type_.fields:
        yield type_, wholes
    for field in type_.fields:
        parts = [field_address(storage, code, type_, whole, field) for whole in wholes]
        if field.dimensions:
            with code.counting(field.length) as index:
                yield from each_leaf(storage, code, field.type, *(code.element(part, index) for part in parts))
        else:
            yield from each_leaf(storage, code, field.type, *parts)


def _helper(storage: LlvmStorage, result: str, name: str) -> LlvmFunction | None:
    """A function of `%left` and `%right` to be filled in, unless it has been."""
    if name in storage.helpers:
        return None
    storage.helpers.add(name)
    return storage.module.function(
        f"internal {result}", name, [f"{POINTER} %left", f"{POINTER} %right"], storage.program.place
    )


_OPERANDS = LlvmValue(POINTER, "%left"), LlvmValue(POINTER, "%right")


def copy(storage: LlvmStorage, code: LlvmFunction, type_: Type, target: LlvmValue, source: LlvmValue) -> None:
    """Part by part, since `llvm.memcpy` may call a library."""
    if type_.fields:
        if own := _helper(storage, "void", name := f"esterel.copy.{value_type(type_)}"):
            for _, (to, part) in each_leaf(storage, own, type_, *_OPERANDS):
                own.store(own.load(part), to)
            own.do("ret void")
        code.call("void", f"@{name}", code.pointer(target), code.pointer(source))
        return
    target, source = [code.pointer(each, storage.stored_type(type_, is_shared=True)) for each in (target, source)]
    if type_.element:
        with code.counting(type_.length) as index:
            copy(storage, code, type_.element, code.element(target, index), code.element(source, index))
    else:
        code.store(code.load(source), target)


def equality(storage: LlvmStorage, type_: Type) -> str:
    """The name of the function. The bytes between fields hold anything. No field is a real."""
    if code := _helper(storage, "i1", name := f"esterel.equal.{value_type(type_)}"):
        for leaf, addresses in each_leaf(storage, code, type_, *_OPERANDS):
            if leaf.is_aggregate:
                words = [code.pointer(address, "i64") for address in addresses]
                with code.counting(words_of(leaf)) as index:
                    _return_if_different(code, *(code.offset(first, index) for first in words))
            else:
                _return_if_different(code, *addresses)
        code.do(f"ret {constant(1, 1)}")
    return f"@{name}"


def _return_if_different(code: LlvmFunction, left: LlvmValue, right: LlvmValue) -> None:
    differ, same = code.fresh("differ"), code.fresh("same")
    code.branch(code.binary("icmp eq", code.load(left), code.load(right)), same, differ)
    code.begin(differ)
    code.do(f"ret {constant(1, 0)}")
    code.begin(same)
