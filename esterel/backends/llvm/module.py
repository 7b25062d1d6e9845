"""Builders for the text of an LLVM module and of its functions, with source lines as debug information."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from esterel.files import encode
from esterel.source import Place, Source
from esterel.support.version import VERSION

STATE = "%esterel.state"
POINTER = "i8*"


class LlvmValue(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def constant(bits: int, number: int) -> LlvmValue:
    """LLVM has no signed or unsigned types, only bits."""
    half = 1 << bits - 1
    return LlvmValue(f"i{bits}", str(number & 1 if bits == 1 else (number + half) % (2 * half) - half))


def escaped(text: str) -> str:
    return "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02X}" for byte in encode(text)
    )


class LlvmModule:
    """All that outlives an instant is in one structure, whose reset value is all zeros."""

    def __init__(self, place: Place, with_lines: bool) -> None:
        self.globals: dict[str, str] = {}  # each definition or declaration, by its name
        self.types: dict[str, str] = {}  # the members of each named structure
        self.fields: list[tuple[str, str]] = []  # the type of each member of the state, and a comment
        self._functions: list[LlvmFunction] = []
        self._tables: dict[str, LlvmValue] = {}
        self._metadata: dict[str, int] = {}
        self.unit = ""
        if with_lines:
            file, producer = self.file(place.source), f'producer: "esterel {VERSION}"'
            kind = "isOptimized: true, emissionKind: LineTablesOnly"
            self.unit = self.node(f"distinct !DICompileUnit(language: DW_LANG_C99, file: {file}, {producer}, {kind})")

    def field(self, type_: str, comment: str) -> tuple[str, int]:
        """A new member of the state, for `LlvmFunction.member`."""
        self.fields.append((type_, comment))
        return type_, len(self.fields) - 1

    def table(self, type_: str, initialiser: str) -> LlvmValue:
        if (definition := f"private unnamed_addr constant {type_} {initialiser}") not in self._tables:
            name = f"@esterel.table.{len(self._tables)}"
            self._tables[definition], self.globals[name] = LlvmValue(f"{type_}*", name), f"{name} = {definition}"
        return self._tables[definition]

    def function(
        self, heading: str, name: str, parameters: Sequence[str], place: Place, traits: str = ""
    ) -> LlvmFunction:
        """`heading` is its linkage and its result."""
        self._functions.append(function := LlvmFunction(self, heading, name, parameters, place, traits))
        return function

    def node(self, text: str) -> str:
        return f"!{self._metadata.setdefault(text, len(self._metadata))}"

    def file(self, source: Source) -> str:
        return self.node(f'!DIFile(filename: "{escaped(source.name.replace(os.sep, "/"))}", directory: "")')

    def text(self, name: str, support: Iterable[str]) -> str:
        last = len(self.fields) - 1
        members = [f"  {type_}{',' * (n < last)} ; {comment}" for n, (type_, comment) in enumerate(self.fields)]
        lines = [
            f"; Module {name}, compiled by esterel {VERSION}. Do not edit.\n",
            *(f"{name} = type {{ {members} }}" for name, members in self.types.items()),
            f"{STATE} = type {{",
            *members,
            "}\n",
        ]
        lines += [*self.globals.values(), "", *support, *(function.text() for function in self._functions)]
        if self.unit:
            version = self.node('!{i32 2, !"Debug Info Version", i32 3}')
            lines += [f"!llvm.dbg.cu = !{{{self.unit}}}", f"!llvm.module.flags = !{{{version}}}"]
            lines += [f"!{number} = {text}" for text, number in self._metadata.items()]
        return "\n".join(lines) + "\n"


class LlvmFunction:
    """Appends instructions to the current block. Variables are on the stack, which LLVM turns into registers."""

    def __init__(
        self, module: LlvmModule, heading: str, name: str, parameters: Sequence[str], place: Place, traits: str
    ) -> None:
        self.module = module
        self.state = LlvmValue(f"{STATE}*", "%state")
        self.block = "start"
        self._opening = f"define {heading} @{name}({', '.join(parameters)}) nounwind{' ' * bool(traits)}{traits}"
        self._stack: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._scope = self._location = ""
        if module.unit:
            file, type_ = module.file(place.source), module.node("!DISubroutineType(types: !{})")
            where = f"file: {file}, line: {place.line}, type: {type_}, unit: {module.unit}"
            self._scope = module.node(f'distinct !DISubprogram(name: "{name}", {where}, spFlags: DISPFlagDefinition)')
            self._opening += f" !dbg {self._scope}"
        self.move_to(place)

    def move_to(self, place: Place) -> None:
        """What follows comes from this place in the source."""
        if self._scope:
            module, (line, column) = self.module, place.source.position(place.start)
            scope = module.node(
                f"!DILexicalBlockFile(scope: {self._scope}, file: {module.file(place.source)}, discriminator: 0)"
            )
            position = f"line: {line}, column: {column if column < 1 << 16 else 0}"
            self._location = ", !dbg " + module.node(f"!DILocation({position}, scope: {scope})")

    def text(self) -> str:
        return "\n".join([f"{self._opening} {{", *self._stack, "  br label %start", "start:", *self._lines, "}\n"])

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}{self._location}")

    def let(self, type_: str, instruction: str) -> LlvmValue:
        name = self.fresh("%v")
        self.do(f"{name} = {instruction}")
        return LlvmValue(type_, name)

    def binary(self, operator: str, left: LlvmValue, right: LlvmValue) -> LlvmValue:
        return self.let("i1" if "cmp" in operator else left.type, f"{operator} {left}, {right.text}")

    def select(self, condition: LlvmValue, yes: LlvmValue, no: LlvmValue) -> LlvmValue:
        return self.let(yes.type, f"select {condition}, {yes}, {no}")

    def cast(self, operator: str, value: LlvmValue, type_: str) -> LlvmValue:
        return value if value.type == type_ else self.let(type_, f"{operator} {value} to {type_}")

    def resize(self, value: LlvmValue, bits: int, signed: bool = False) -> LlvmValue:
        operator = "trunc" if int(value.type[1:]) > bits else "sext" if signed else "zext"
        return self.cast(operator, value, f"i{bits}")

    def is_set(self, number: LlvmValue) -> LlvmValue:
        return self.binary("icmp ne", number, LlvmValue(number.type, "0"))

    def lowest_bit(self, word: LlvmValue) -> LlvmValue:
        return self.call("i32", "@llvm.cttz.i32", word, "i1 true")

    def flag_bits(self, flags: LlvmValue) -> LlvmValue:
        """A word with a bit for each lane of a vector of bytes that are 0 or 255."""
        lanes = int(flags.type[1:].split()[0])
        signs = self.let(f"<{lanes} x i1>", f"icmp slt {flags}, zeroinitializer")
        return self.resize(self.cast("bitcast", signs, f"i{lanes}"), 32)

    def call(self, result: str, name: str, *arguments: object) -> LlvmValue:
        instruction = f"call {result} {name}({', '.join(map(str, arguments))})"
        if result != "void":
            return self.let(result.split()[-1], instruction)
        self.do(instruction)
        return LlvmValue("void", "")

    # Memory

    def variable(self, type_: str) -> LlvmValue:
        """Its address. It is zero at first."""
        address = self.room(type_)
        self._stack.append(f"  store {type_} zeroinitializer, {address}")
        return address

    def room(self, type_: str) -> LlvmValue:
        name = self.fresh("%local")
        self._stack.append(f"  {name} = alloca {type_}")
        return LlvmValue(f"{type_}*", name)

    def pointer(self, address: LlvmValue, type_: str = "i8") -> LlvmValue:
        """The same address, as one of this type."""
        return self.cast("bitcast", address, f"{type_}*")

    def member(self, field: tuple[str, int]) -> LlvmValue:
        return self.part(self.state, *field)

    def part(self, structure: LlvmValue, type_: str, index: int) -> LlvmValue:
        return self.let(f"{type_}*", f"getelementptr {structure.type[:-1]}, {structure}, i32 0, i32 {index}")

    def element(self, array: LlvmValue, index: LlvmValue) -> LlvmValue:
        """`array` is the address of one such as `[4 x i8]`."""
        return self.let(
            array.type[:-2].partition(" x ")[2] + "*", f"getelementptr {array.type[:-1]}, {array}, i32 0, {index}"
        )

    def offset(self, address: LlvmValue, count: int | LlvmValue) -> LlvmValue:
        count = constant(32, count) if isinstance(count, int) else count
        return self.let(address.type, f"getelementptr {address.type[:-1]}, {address}, {count}")

    def load(self, address: LlvmValue, volatile: bool = False) -> LlvmValue:
        return self.let(address.type[:-1], f"load {'volatile ' * volatile}{address.type[:-1]}, {address}")

    def load_bytes(self, first: LlvmValue, count: int, volatile: bool = False) -> LlvmValue:
        lanes = f"<{count} x i8>"
        return self.let(lanes, f"load {'volatile ' * volatile}{lanes}, {self.pointer(first, lanes)}, align 1")

    def store(self, value: LlvmValue, address: LlvmValue, volatile: bool = False) -> None:
        self.do(f"store {'volatile ' * volatile}{value}, {address}")

    # Control

    def begin(self, label: str) -> None:
        self.block = label
        self._lines.append(f"{label}:")

    def go(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: LlvmValue, yes: str, no: str, usually: bool | None = None) -> None:
        weights = {True: "i32 9, i32 1", False: "i32 1, i32 9"}
        odds = "" if usually is None else f', !prof !{{!"branch_weights", {weights[usually]}}}'
        self.do(f"br {condition}, label %{yes}, label %{no}{odds}")

    def switch(self, value: LlvmValue, cases: Iterable[tuple[int, str]], default: str) -> None:
        listed = "".join([f"\n    {value.type} {number}, label %{label}" for number, label in cases])
        self.do(f"switch {value}, label %{default} [{listed} ]")

    @contextmanager
    def only_if(self, condition: LlvmValue) -> Iterator[None]:
        then, after = self.fresh("then"), self.fresh("after")
        self.branch(condition, then, after)
        self.begin(then)
        yield
        self.go(after)
        self.begin(after)

    @contextmanager
    def up_to(self, end: LlvmValue) -> Iterator[LlvmValue]:
        """A loop over the numbers below this one."""
        counter, again, body, after = self.variable("i32"), *map(self.fresh, ("again", "round", "after"))
        self.store(constant(32, 0), counter)
        self.go(again)
        self.begin(again)
        self.branch(self.binary("icmp ult", index := self.load(counter), end), body, after)
        self.begin(body)
        yield index
        self.store(self.binary("add", index, constant(32, 1)), counter)
        self.go(again)
        self.begin(after)

    def counting(self, times: int) -> AbstractContextManager[LlvmValue]:
        return self.up_to(constant(32, times))

    @contextmanager
    def each_bit(self, mask: LlvmValue, start: LlvmValue) -> Iterator[LlvmValue]:
        """A loop over the numbers of the bits that are set in a word, counted from `start`."""
        left, again, body, after = self.variable("i32"), *map(self.fresh, ("again", "bit", "after"))
        self.store(mask, left)
        self.go(again)
        self.begin(again)
        self.branch(self.is_set(bits := self.load(left)), body, after)
        self.begin(body)
        self.store(self.binary("and", bits, self.binary("sub", bits, constant(32, 1))), left)  # without the lowest
        yield self.binary("add", start, self.lowest_bit(bits))
        self.go(again)
        self.begin(after)
