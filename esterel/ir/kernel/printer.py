"""Kernel programs as text. Objects that share a name are told apart by a suffix, as in `S'2`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import assert_never

from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED
from esterel.ir.kernel.conditions import ALWAYS, NEVER, All, Condition, Holds, Not, Pre, Present
from esterel.ir.kernel.summary import InstantSummary, summarise
from esterel.ir.operators import OPERATORS, Fault, Notation
from esterel.ir.types import Kind, Type
from esterel.ir.values import exported, from_bits, leaves

MAX_INDENT = 40  # deeper text stays at this level, so that its size is linear

Named = d.Signal | d.Variable | k.Label | k.Module


class DistinctNames:
    """Gives each object a name of its own, in the order of first use."""

    def __init__(self) -> None:
        self._given: dict[Named, str] = {}
        self._taken: Counter[tuple[type, str]] = Counter()

    def __call__(self, named: Named) -> str:
        if named not in self._given:
            key = type(named), named.name
            self._taken[key] += 1
            self._given[named] = named.name if self._taken[key] == 1 else f"{named.name}'{self._taken[key]}"
        return self._given[named]


def format_expression(expression: d.Expression, names: DistinctNames | None = None) -> str:
    return _flatten(expression, names or DistinctNames())


def format_condition(condition: Condition, names: DistinctNames | None = None) -> str:
    return _flatten(condition, names or DistinctNames())


def _flatten(root: d.Expression | Condition, names: DistinctNames) -> str:
    text: list[str] = []
    pending: list[str | d.Expression | Condition] = [root]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            text.append(piece)
        else:
            pending += reversed(_pieces(piece, names))
    return "".join(text)


def _pieces(node: d.Expression | Condition, names: DistinctNames) -> list[str | d.Expression | Condition]:
    match node:
        case d.Literal():
            return [_literal(node)]
        case d.HostConstant():
            return [node.constant.name]
        case d.Read():
            return [names(node.variable)]
        case d.Value():
            return [f"pre(?{names(node.signal)})" if node.previous else f"?{names(node.signal)}"]
        case d.HostCall():
            return [f"{node.function.name}(", *_joined(node.operands, ", ", False), ")"]
        case d.Apply():
            return _application(node)
        case Present():
            return [names(node.signal)]
        case Pre():
            return [f"pre({'not ' * node.absent}{names(node.signal)})"]
        case Holds():
            return ["{", node.expression, "}"]
        case Not():
            return ["not ", *_joined([node.operand], "", True)]
    if node is ALWAYS or node is NEVER:
        return ["tick" if node is ALWAYS else "not tick"]
    return _joined(node.operands, " and " if isinstance(node, All) else " or ", True)


def _application(node: d.Apply) -> list[str | d.Expression | Condition]:
    row = OPERATORS[node.op]
    match row.notation:
        case Notation.PREFIX:
            spelling = next(iter(row.spellings))
            return [spelling + " " * spelling.isalpha(), *_joined(node.operands, "", True)]
        case Notation.INFIX:
            return _joined(node.operands, f" {node.op.value} ", True)
        case Notation.CALL | Notation.CAST:
            size = f"<{node.type}>" if row.notation is Notation.CAST else ""
            return [f"{node.op.value}{size}(", *_joined(node.operands, ", ", False), ")"]
        case Notation.SUBSCRIPT:
            return [node.operands[0], "[", node.operands[1], "]"]
        case Notation.SELECTION:
            whole, offset, index, *value = node.operands
            field = whole.type.field_at(offset.type.low)
            selected = [*_joined([whole], "", True), f".{field.name}", *(("[", index, "]") if field.dimensions else ())]
            return ["with(", *selected, " := ", *value, ")"] if value else selected
        case _:
            assert_never(row.notation)


def _joined(
    operands: Iterable[d.Expression | Condition], separator: str, enclose: bool
) -> list[str | d.Expression | Condition]:
    pieces: list[str | d.Expression | Condition] = []
    for operand in operands:
        pieces += [separator, "(", operand, ")"] if enclose and _is_compound(operand) else [separator, operand]
    return pieces[1:]


def _is_compound(node: d.Expression | Condition) -> bool:
    if isinstance(node, d.Apply):
        return OPERATORS[node.op].notation in (Notation.PREFIX, Notation.INFIX)
    return not isinstance(node, d.HostCall) and bool(getattr(node, "operands", ()))


def _literal(literal: d.Literal) -> str:
    value, kind = literal.value, literal.type.kind
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    if kind is Kind.STRUCT:
        parts = [(path[1:], from_bits(leaf, int(value) >> offset), leaf) for path, leaf, offset in leaves(literal.type)]
        return "{" + ", ".join(f"{name}: {_literal(d.Literal(leaf, part))}" for name, part, leaf in parts) + "}"
    if kind is Kind.ENUM:
        return str(exported(literal.type, value))
    if kind is Kind.BITS:
        return f"'b{value:0{literal.type.width}b}"
    return str(value).lower() + "f" * (kind is Kind.FLOAT)


def format_program(program: k.Program) -> str:
    printer = _KernelPrinter(DistinctNames())
    return printer.text(printer.header(program), program.body)


def format_modules(program: k.Program) -> str:
    """The program before inlining: each module with its generic values, its summary and its instances."""
    titles, texts = DistinctNames(), []
    for module, summary in summarise(program).items():
        printer = _KernelPrinter(titles)
        lines = [f"module {titles(module)}:"]
        for name, given in module.generics.items():
            lines.append(
                f"type {name} = {given};" if isinstance(given, Type) else f"constant {name} = {printer.data(given)};"
            )
        lines += [f"{role.value} {printer.declaration(signal)};" for _, role, signal in module.formals]
        lines += printer.summary("first instant", summary.first) + printer.summary("later instants", summary.later)
        texts.append(printer.text(lines, module.body))
    return "\n".join(texts)


class _KernelPrinter:
    def __init__(self, titles: DistinctNames) -> None:
        self.titles = titles  # of modules
        self.names = DistinctNames()

    def header(self, program: k.Program) -> list[str]:
        name = self.names
        lines = [f"module {program.name}:", *(f"type {type_};" for type_ in program.types)]
        lines += [f"constant {constant.name} : {constant.type};" for constant in program.constants]
        lines += [f"function {each.name}({_commas(each.parameters)}) : {each.result};" for each in program.functions]
        for word, group in (("procedure", program.procedures), ("task", program.tasks)):
            lines += [f"{word} {each.name}({_commas(each.references)})({_commas(each.parameters)});" for each in group]
        lines += [f"{signal.role.value} {self.declaration(signal)};" for signal in program.interface]
        lines += [f"relation {' # '.join(map(name, exclusion.signals))};" for exclusion in program.exclusions]
        return lines + [f"relation {name(each.premise)} => {name(each.conclusion)};" for each in program.implications]

    def summary(self, when: str, summary: InstantSummary) -> list[str]:
        effects = [(f"emit {self.names(signal)}", causes) for signal, causes in summary.emissions.items()]
        effects += [("end" if code == ENDED else "pause", causes) for code, causes in summary.completions.items()]
        return [
            f"% {when}: can {effect}" + f", depending on {_commas(map(self.names, causes))}" * bool(causes)
            for effect, causes in effects
        ]

    def text(self, lines: list[str], body: k.Statement) -> str:
        pending: list[tuple[int, str | k.Statement]] = [(0, body)]
        while pending:
            level, item = pending.pop()
            if item == ";":
                lines[-1] += ";"
            elif isinstance(item, str):
                lines.append("  " * min(level, MAX_INDENT) + item)
            else:
                inner = level + (not isinstance(item, k.Sequence))
                pending += [(level if isinstance(part, str) else inner, part) for part in reversed(self.layout(item))]
        return "\n".join([*lines, "end module", ""])

    def data(self, expression: d.Expression) -> str:
        return format_expression(expression, self.names)

    def test(self, condition: Condition) -> str:
        return format_condition(condition, self.names)

    def declaration(self, declared: d.Signal | d.Variable) -> str:
        initial = f" := {self.data(declared.initial)}" if declared.initial else ""
        channel = f" : {declared.type}" if declared.type else ""
        if isinstance(declared, d.Signal) and (combine := declared.combine):
            channel = (
                f" : combine {declared.type} with {combine.name if isinstance(combine, d.Function) else combine.value}"
            )
        return self.names(declared) + initial + channel

    def arguments(self, references: Iterable[d.Variable], values: Iterable[d.Expression]) -> str:
        return f"({_commas(map(self.names, references))})({_commas(map(self.data, values))})"

    def delay(self, condition: Condition, immediate: bool, count: d.Expression | None) -> str:
        return "immediate " * immediate + (f"{self.data(count)} " if count else "") + f"[{self.test(condition)}]"

    def layout(self, s: k.Statement) -> list[str | k.Statement]:
        """The lines of a statement, and its children between them."""
        name = self.names
        match s:
            case k.Emit():
                return [f"emit {name(s.signal)}" + (f"({self.data(s.value)})" if s.value else "")]
            case k.Assign():
                return [name(s.variable) + (f"[{self.data(s.index)}]" if s.index else "") + f" := {self.data(s.value)}"]
            case k.Call():
                return [f"call {s.procedure.name}{self.arguments(s.references, s.arguments)}"]
            case k.Assert():
                word = "assume" if s.fault is Fault.ASSUMPTION else "assert"
                return [f"{word} {s.name} = {s.mark.value if s.mark else self.test(s.condition)}"]
            case k.If():
                return [
                    f"if {self.test(s.condition)}",
                    *_clause("then", s.then),
                    *_clause("else", s.otherwise),
                    "end if",
                ]
            case k.Sequence():
                return _between(s.parts, ";")
            case k.Parallel():
                return ["[", *_between(s.branches, "||"), "]"]
            case k.Loop():
                return ["loop", s.body, "end loop"]
            case k.Repeat():
                return [f"{'positive ' * s.positive}repeat {self.data(s.count)} times", s.body, "end repeat"]
            case k.Trap():
                return [f"trap {name(s.label)} in", s.body, *_clause("handle", s.handler), "end trap"]
            case k.Exit():
                return [f"exit {name(s.label)}"]
            case k.Abort() | k.WeakAbort():
                lines: list[str | k.Statement] = ["abort" if isinstance(s, k.Abort) else "weak abort", s.body]
                for case in s.cases:
                    head = f"when {self.delay(case.condition, case.immediate, case.count)}"
                    lines += _clause(f"{head} do", case.handler) or [head]
                return [*lines, "end abort"]
            case k.Suspend():
                return ["suspend", s.body, f"when {self.delay(s.condition, False, s.count)}"]
            case k.WeakSuspend():
                return ["weak suspend", s.body, f"when {self.delay(s.condition, s.immediate, None)}"]
            case k.Finalize():
                return ["finalize", s.body, "with", s.ending, "end finalize"]
            case k.DeclareSignals():
                return [f"signal {_commas(map(self.declaration, s.signals))} in", s.body, "end signal"]
            case k.DeclareVariables():
                return [f"var {_commas(map(self.declaration, s.variables))} in", s.body, "end var"]
            case k.Exec():
                return [
                    f"{_label(s)}exec {each.task.name}{self.arguments(each.references, each.arguments)}"
                    f" return {name(each.signal)}"
                    for each in s.launches
                ]
            case k.Collect():
                return [f"collect {name(s.launch.signal)}"]
            case k.Run():
                pairs = zip(s.actuals, s.module.formals, strict=True)
                renamings = _commas(f"{name(actual)} / {formal.name}" for actual, formal in pairs)
                return [f"run {s.instance.name} / {self.titles(s.module)} [{renamings}]"]
        return [_label(s) + type(s).__name__.lower()]


def _label(s: k.Statement) -> str:
    return f"{s.name} / " if isinstance(s, k.Stop) and s.name else ""


def _commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _clause(head: str, body: k.Statement) -> list[str | k.Statement]:
    return [] if isinstance(body, k.Nothing) else [head, body]


def _between(parts: Iterable[k.Statement], separator: str) -> list[str | k.Statement]:
    items: list[str | k.Statement] = []
    for part in parts:
        items += separator, part
    return items[1:]
