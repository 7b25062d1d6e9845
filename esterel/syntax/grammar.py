"""The tokens and the LALR(1) grammar of v5 and v7, for PLY. After changing a rule, see `generate.py`.

Capitalised words are rules; the rest are tokens. An action receives the offsets of the rule's text, then the
values of the symbols marked with `$`. A rule without an action gives its one marked value, or None.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from esterel.ir.operators import ARITHMETIC_LEVELS, COMPARISON_LEVEL, CONNECTIVE_LEVELS
from esterel.support.record import replace
from esterel.syntax import tree as s

Action = Callable[..., Any] | None
Rules = dict[str, Action]

# Words

RESERVED = frozenset(
    """abort and await call case combine constant copymodule do each else elsif emit end every exec exit false function
    halt handle if immediate in input inputoutput loop mod module not nothing or output pause positive pre present
    procedure relation repeat return run sensor signal suspend sustain task then timeout times trap true type upto var
    watching weak when with""".split()  # noqa: SIM905
)

_INFIX = [word for _, *words in (*CONNECTIVE_LEVELS, COMPARISON_LEVEL, *ARITHMETIC_LEVELS) for word in words]
_LONG_SIGNS = sorted([word for word in _INFIX if word[1:] and not word.isalpha()], key=len, reverse=True)

# The words of v7 are keywords only where a name would be a syntax error.
CONTEXTUAL = frozenset(
    """always assert assume clock data default depends dodown dopar doup enum eventually extends extern finalize
    for generic host init inout interface main mem mirror multiclock next on out port refine reg struct switch
    temp unless value whenever within""".split()  # noqa: SIM905
) | {word for word in _INFIX if word.isalpha() and word not in RESERVED}

RESIZERS = frozenset({"sat", "trunc", "assert"})

# No two rules match at the same place, so their order does not matter.
LEXER_RULES = {
    "WORD": r"[A-Za-z][A-Za-z0-9_]*",
    "SYMBOL": "|".join(map(re.escape, _LONG_SIGNS))
    + r"|!=|\+:(?!=)|:=|\|\||\?\?|\*\*|\.\.|/(?![/*])|[-;,:()\[\]{}?+*=<>\#.@&|^~]",
    "NUMBER": (
        r"0(?:[xX][0-9A-Fa-f][0-9A-Fa-f_]*|[bB][01][01_]*|o[0-7][0-7_]*)(?![A-Za-z0-9_])"
        # `1..3` is a range, but in `x := 1..` the second dot ends a module.
        r"|[0-9]+(?:\.(?:(?!\.)|(?=\.\s*(?:%|module\b|\Z)))[0-9]*(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)f?"
        r"|[0-9]+(?:_[0-9]+)*"
    ),
    "BITS": r"'[A-Za-z0-9_]+",
    "STRING": r'"(?:[^"\n]|"")*+"?',
    "COMMENT": r"%(?!\{)[^\n]*",
    "OPENING": r"%\{|/[/*]",
    "STRAY": r"""(?:[^-A-Za-z0-9;,:()\[\]{}?+*=<>\#.@&|^~/%"'!\ \t\r\n\f]|!(?!=)|'(?![A-Za-z0-9_]))+""",
}
BLANKS = " \t\r\n\f"


START = "Units"

TEST_OPERATORS = " ".join(word for _, *words in (*CONNECTIVE_LEVELS, COMPARISON_LEVEL) for word in words)
TERM_OPERATORS = " ".join(word for _, *words in ARITHMETIC_LEVELS for word in words) + " **"
PRECEDENCE = (
    ("nonassoc", "SHIFT"),  # marks a rule that gives way to a longer one
    ("left", ";"),
    *CONNECTIVE_LEVELS,
    ("right", "not"),
    COMPARISON_LEVEL,
    *ARITHMETIC_LEVELS,
    ("right", "~"),
    ("right", "**"),
)


# The actions that do more than call a node class

T = TypeVar("T")
Range = tuple[s.Node | None, s.Node]


def listed(start: int, end: int, *items: T) -> list[T]:
    return list(items)


def appended(start: int, end: int, items: list[T], item: T) -> list[T]:
    items.append(item)
    return items


def extended(start: int, end: int, items: list[T], more: list[T]) -> list[T]:
    items += more
    return items


def block(start: int, end: int, branches: list[list[s.Node]]) -> s.Node:
    return branches[0][0] if len(branches) == len(branches[0]) == 1 else s.Block(start, end, branches)


def concurrent(start: int, end: int, items: list[s.Node]) -> s.Node:
    return block(start, end, [[item] for item in items])


def guarded(start: int, end: int, emission: s.Node, test: s.Node) -> s.Node:
    return s.Choice(start, end, "if", [s.Arm(start, end, test, emission)], None)


def always(start: int, end: int, body: s.Node) -> s.Node:
    return s.Loop(start, end, body, s.Delay(start, start, None, s.Name(start, start, "tick")))


def multiclock(start: int, end: int, word: str, name: s.Name, header: list[s.Declaration], body: s.Node) -> s.Node:
    return s.Unit(start, end, word, name, header, body, multiclock=True)


def unnamed_claim(start: int, end: int, keyword: str, test: s.Node) -> s.Node:
    return s.Assert(start, end, keyword, None, test)


def replicated(start: int, end: int, index: s.Name, bounds: Range, keyword: str, body: s.Node) -> s.Node:
    return s.For(start, end, index, *bounds, keyword, body)


def replicated_emissions(start: int, end: int, index: s.Name, bounds: Range, body: s.Node) -> s.Node:
    """The items of a list run in parallel, whichever word is used."""
    return replicated(start, end, index, bounds, "dopar", body)


def legacy_abort(start: int, end: int, body: s.Node, word: str, delay: s.Delay, then: s.Node | None = None) -> s.Node:
    return s.Abort(start, end, word, body, [s.Case(delay.start, end, delay, then)])


def plain_delay(start: int, end: int, event: s.Node) -> s.Delay:
    if isinstance(event, s.Number) and event.text[:2].lower() in ("0x", "0b", "0o"):  # to v5, `0xA` is `0 xA`
        return s.Delay(start, end, s.Number(start, start + 1, "0"), s.Name(start + 1, end, event.text[1:]))
    return s.Delay(start, end, None, event)


def typed_group(
    start: int, end: int, items: list[s.DataItem], type_: s.TypeName, value: s.Node | None = None
) -> list[s.DataItem]:
    for item in items:
        item.type = type_
        if value and not item.value:
            item.value, item.classic = value, False
    return items


def signal(start: int, end: int, name: s.Name, dimensions: list[s.Node], channel: s.Channel | None) -> list[s.Node]:
    return [s.SignalItem(start, end, name, dimensions, channel)]


def initialised_signal(
    start: int, end: int, name: s.Name, dimensions: list[s.Node], initial: s.Node, channel: s.Channel
) -> list[s.Node]:
    return signal(start, end, name, dimensions, replace(channel, initial=initial))


def initialised_channel(start: int, end: int, channel: s.Channel, initial: s.Node) -> s.Channel:
    return replace(channel, end=end, initial=initial, qualifiers=channel.qualifiers | {"init"})


def combined(start: int, end: int, channel: s.Channel, operator: s.Name) -> s.Channel:
    return replace(channel, end=end, combine=operator)


def signal_group(start: int, end: int, items: list[s.SignalItem], channel: s.Channel) -> list[s.SignalItem]:
    return [replace(item, channel=item.channel or channel) for item in items]


def registered(start: int, end: int, items: list[s.SignalItem]) -> list[s.SignalItem]:
    bare = s.Channel(start, end, None)
    return [replace(item, channel=qualified(start, end, "reg", item.channel or bare)) for item in items]


def qualified(start: int, end: int, qualifier: str, channel: s.Channel) -> s.Channel:
    return replace(channel, start=start, qualifiers=channel.qualifiers | {qualifier})


def reduction(start: int, end: int, word: str, operand: s.Node) -> s.Node:
    return s.Application(start, end, s.Name(start, start + len(word), word), [operand])


def counted_slice(start: int, end: int, base: s.Node, low: s.Node, width: s.Node) -> s.Node:
    return s.Slice(start, end, base, low, width, counted=True)


def with_mode(start: int, end: int, mode: str, type_: s.TypeName) -> s.TypeName:
    return replace(type_, mode=mode)


def renaming(kind: str) -> Callable[[int, int, s.Node, s.Node], s.Renaming]:
    return lambda start, end, actual, formal: s.Renaming(start, end, kind, actual, formal)


def constant_renaming(start: int, end: int, term: s.Node) -> s.Renaming:
    """`N + 1 / M` has been read as arithmetic: its last division is the renaming's slash."""
    parent, last = None, term
    while isinstance(last, s.Binary) and last.operator != "/":
        parent, last = last, last.right
    if not isinstance(last, s.Binary):
        return s.Renaming(start, end, "constant", term, None)
    if parent:
        parent.right, term.end = last.left, last.left.end
    return s.Renaming(start, end, "constant", term if parent else last.left, last.right)


# Rules


def _list(head: str, item: str, separator: str = ",") -> Rules:
    return {f"{head} : ${item}": listed, f"{head} : ${head} {separator} ${item}": appended}


def _joined(head: str, group: str, separator: str = ",") -> Rules:
    return {f"{head} : ${group}": None, f"{head} : ${head} {separator} ${group}": extended}


def _any(head: str, item: str) -> Rules:
    return {f"{head} :": listed, f"{head} : ${head} {item}": appended}


def _parenthesised(head: str, items: str) -> Rules:
    return {f"{head} : ( )": listed, f"{head} : ( ${items} )": None}


def _optional(head: str, body: str) -> Rules:
    return {f"{head} :": None, f"{head} : {body}": None}


def _each(template: str, words: str, action: Action = None) -> Rules:
    return {template.replace("_", word): action for word in words.split()}


def _closed(rule: str, word: str, action: Action) -> Rules:
    return {f"{rule} end": action, f"{rule} end {word}": action}


_EXPRESSIONS: Rules = {
    **_each("Expression : $Expression $_ $Expression", TEST_OPERATORS, s.Binary),
    "Expression : $not $Expression": s.Unary,
    "Expression : $Term": None,
    **_each("Term : $Term $_ $Term", TERM_OPERATORS, s.Binary),
    **_each("Term : $_ $Term %prec ~", "- ~", s.Unary),
    "Term : $Atom": None,
    "Atom : $NAME %prec SHIFT": None,
    **_each("Atom : $_", "NUMBER BITS STRING"),
    **_each("Atom : $_", "true false", s.Truth),
    "Atom : ? $NAME": s.ValueOf,
    "Atom : ?? $NAME": s.TrapValue,
    "Atom : pre ( $Expression )": s.Pre,
    "Atom : $NAME $Arguments": s.Application,
    "Atom : $RESIZER < $Term > ( $Expression )": s.Resize,
    "Atom : ( $Expression )": None,
    "Atom : [ $Expression ]": s.Bracketed,
    **_each("Atom : $_ ( $Expression )", "and or", reduction),
    "Atom : { $Items }": s.Table,
    "Atom : $NAME { $Items }": lambda start, end, name, items: s.Table(start, end, items, name),
    "Items : $Expressions": None,
    "Items : $FieldValues": None,
    **_list("FieldValues", "FieldValue"),
    "FieldValue : $NAME : $Expression": s.FieldValue,
    **_each("_ : $_ DOT $NAME", "Atom Target", s.Field),
    **_each("_ : $_ [ $Expression +: $Expression ]", "Atom Target", counted_slice),
    "Atom : $Atom [ $Expression ]": s.Index,
    "Atom : $Atom [ $Expression .. $Expression ]": s.Slice,
    "Target : $NAME": None,
    "Target : $Target [ $Expression ]": s.Index,
    "Target : $Target [ $Expression .. $Expression ]": s.Slice,
    **_list("Expressions", "Expression"),
    **_parenthesised("Arguments", "Expressions"),
    "Delay : $Expression": plain_delay,
    "Delay : immediate $Expression": lambda start, end, event: s.Delay(start, end, None, event, True),
    "Delay : $Expression $Event": s.Delay,
    "Delay : $NUMBER ( $Expression )": s.Delay,
    "Delay : $Expression times $Expression": s.Delay,
    "Event : $Target": None,
    "Event : pre ( $Expression )": s.Pre,
}

_OBJECTS: Rules = {
    "Type : $NAME $Bound $Dimensions": s.TypeName,
    **_optional("Bound", "< $Term >"),
    **_any("Dimensions", "[ $Expression ]"),
    "Parameter : $Type": None,
    **_each("Parameter : $_ $Type", "in out inout", with_mode),
    **_list("Types", "Parameter"),
    **_parenthesised("Parameters", "Types"),
    **_joined("Signals", "Signal"),
    "Signal : $PlainSignal": None,
    "Signal : reg $PlainSignal": registered,
    "PlainSignal : $NAME $Dimensions $Typing": signal,
    "PlainSignal : $NAME $Dimensions := $Expression : $Channel": initialised_signal,
    "PlainSignal : { $Signals } : $Channel": signal_group,
    "PlainSignal : { $Signals }": None,
    **_optional("Typing", ": $Channel"),
    "Typing : ( $Channel )": None,
    "Channel : $Carrier": None,
    **_each("Channel : $_ $Channel", "reg value temp mem", qualified),
    "Carrier : $Type": s.Channel,
    "Carrier : combine $Type with $Operator": s.Channel,
    "Carrier : $Carrier combine $Operator": combined,
    "Carrier : $Carrier $Initial": initialised_channel,
    **_each("Initial : _ $Expression", ":= init"),
    "Operator : $NAME": None,
    **_each("Operator : $_", "+ - * / mod = <> < <= > >= not and or & | ^", s.Name),
    **_joined("LocalSignals", "LocalSignal"),
    "LocalSignal : $Signal": None,
    "LocalSignal : extends $Extension": listed,
    "LocalSignal : port $Port": listed,
    "LocalSignal : refine $Refinement": listed,
    "Port : $NAME $Dimensions : $Extension": s.PortItem,
    "Refinement : $Target : $Refining": s.Refinement,
    "Unrefined :": lambda start, end: s.Channel(start, start, None),
    "Refined : $Unrefined": None,
    "Refined : $Refining": None,
    **_each(
        "Refining : $Refined $_", "reg value temp mem", lambda at, end, so_far, word: qualified(at, end, word, so_far)
    ),
    "Refining : $Refined $Initial": initialised_channel,
    "Refining : $Refined combine $Operator": combined,
    **_joined("Variables", "VariableGroup"),
    "VariableGroup : $VariableNames : $Type": typed_group,
    "VariableGroup : $VariableNames : $Type $Initial": typed_group,
    **_list("VariableNames", "Variable"),
    "Variable : $NAME $Dimensions $VariableValue": s.DataItem,
    **_optional("VariableValue", ":= $Expression"),
    **_joined("Constants", "ConstantGroup"),
    "ConstantGroup : $ConstantNames : $Type": typed_group,
    "ConstantGroup : $ConstantNames : $Type = $Expression": typed_group,
    **_list("ConstantNames", "Constant"),
    "Constant : $NAME $Dimensions $ConstantValue": s.DataItem,
    **_optional("ConstantValue", "= $Expression"),
}

_RENAMINGS: Rules = {
    "Renamings :": listed,
    "Renamings : [ $RenamingGroups ]": None,
    **_joined("RenamingGroups", "RenamingGroup", ";"),
    **_each("RenamingGroup : _ $SignalRenamings", "signal sensor"),
    "RenamingGroup : $SignalRenamings": None,
    "RenamingGroup : clock $Target": lambda start, end, clock: [s.Renaming(start, end, "clock", clock, None)],
    "RenamingGroup : type $TypeRenamings": None,
    "RenamingGroup : constant $ConstantRenamings": None,
    "RenamingGroup : function $FunctionRenamings": None,
    "RenamingGroup : procedure $ProcedureRenamings": None,
    "RenamingGroup : task $TaskRenamings": None,
    **_list("SignalRenamings", "SignalRenaming"),
    **_list("TypeRenamings", "TypeRenaming"),
    **_list("ConstantRenamings", "ConstantRenaming"),
    **_list("FunctionRenamings", "FunctionRenaming"),
    **_list("ProcedureRenamings", "ProcedureRenaming"),
    **_list("TaskRenamings", "TaskRenaming"),
    "SignalRenaming : $Target / $Target": renaming("signal"),
    "SignalRenaming : / $Target": lambda start, end, formal: s.Renaming(start, end, "signal", None, formal),
    "TypeRenaming : $Type / $NAME": renaming("type"),
    "ConstantRenaming : $Term": constant_renaming,
    "FunctionRenaming : $Operator / $NAME": renaming("function"),
    "ProcedureRenaming : $NAME / $NAME": renaming("procedure"),
    "TaskRenaming : $NAME / $NAME": renaming("task"),
}

_UNITS: Rules = {
    **_list("Units", "Unit", ""),
    "Unit : $ModuleWord $NAME : $Declarations $Block EndModule": s.Unit,
    "Unit : $ModuleWord $NAME : $Declarations EndModule": s.Unit,
    **_each("Unit : $_ $NAME : $Declarations end _", "data interface", s.Unit),
    "Unit : SETTING $NAME = $Expression": lambda start, end, name, value: s.Unit(
        start, end, "setting", name, [], value
    ),
    "Unit : $MulticlockWord $NAME : $Declarations $Block end multiclock": multiclock,
    "MulticlockWord : $multiclock": None,
    "MulticlockWord : $main multiclock": None,
    "ModuleWord : $module": None,
    "ModuleWord : $main module": None,
    "ModuleWord : $extern module": None,
    "EndModule : end module": None,
    "EndModule : .": None,
    **_any("Declarations", "$Declaration"),
    **_each("Declaration : $_ $Signals ;", "input output inputoutput return sensor", s.Declaration),
    "Declaration : $relation $Relations ;": s.Declaration,
    "Declaration : $extends $Extensions ;": s.Declaration,
    "Declaration : $Property ;": lambda start, end, claim: s.Declaration(start, end, "assert", [claim]),
    "Declaration : $port $Ports ;": s.Declaration,
    "Declaration : $refine $Refinements ;": s.Declaration,
    **_list("Ports", "Port"),
    **_list("Refinements", "Refinement"),
    "Declaration : $DataDeclaration": None,
    "Declaration : host $DataDeclaration": None,
    "Declaration : generic $DataDeclaration": lambda start, _, plain: replace(plain, start=start, generic=True),
    "DataDeclaration : $type $TypeItems ;": s.Declaration,
    "DataDeclaration : $constant $Constants ;": s.Declaration,
    "DataDeclaration : $function $Functions ;": s.Declaration,
    **_each("DataDeclaration : $_ $Procedures ;", "procedure task", s.Declaration),
    **_list("TypeItems", "TypeItem"),
    "TypeItem : $NAME": s.TypeItem,
    "TypeItem : $NAME = $Type": s.TypeItem,
    "TypeItem : $NAME = $TypeBody": s.TypeItem,
    "TypeBody : $enum { $Enumerators }": s.TypeBody,
    "TypeBody : $enum { $Enumerators , }": s.TypeBody,
    **_list("Enumerators", "Enumerator"),
    "Enumerator : $NAME $ConstantValue": lambda start, end, name, code: s.DataItem(start, end, name, [], code),
    "TypeBody : $struct { $Fields }": s.TypeBody,
    **_each("TypeBody : $struct { $Fields _ }", ", ;", s.TypeBody),
    **_joined("Fields", "VariableGroup", ";"),
    **_joined("Fields", "VariableGroup", ","),
    **_list("Functions", "Function"),
    "Function : $NAME $Parameters : $Type": s.FunctionItem,
    **_list("Procedures", "Procedure"),
    "Procedure : $NAME $Parameters $Parameters": s.ProcedureItem,
    "Procedure : $NAME $Parameters": s.ProcedureItem,
    **_list("Relations", "Relation"),
    "Relation : $Target => $Target": lambda start, end, *signals: s.Relation(start, end, "=>", list(signals)),
    "Relation : $Target depends on $Sources": lambda start, end, output, inputs: s.Relation(
        start, end, "depends", [output, *inputs]
    ),
    "Sources : $Target": listed,
    "Sources : $Sources and $Target": appended,
    "Relation : $Exclusion": lambda start, end, signals: s.Relation(start, end, "#", signals),
    "Exclusion : $Target # $Target": listed,
    "Exclusion : $Exclusion # $Target": appended,
    **_list("Extensions", "Extension"),
    "Extension : $View $NAME $Renamings": s.Extension,
    "View :": lambda start, end: "",
    **_each("View : $_", "data interface mirror"),
    "View : interface $mirror": None,
}

_EMISSIONS: Rules = {
    "Emission : $Equation": None,
    "Emission : $Equation if $Expression": guarded,
    "Emission : next $Emission": s.Next,
    "Emission : $Assertion": None,
    "Equation : { $Emissions }": None,
    "Equation : $Target": s.Emit,
    "Equation : $Target ( $Expression )": s.Emit,
    "Equation : ? $Target <= $Expression": s.Emit,
    "Equation : $Target <= $Expression": lambda start, end, target, value: s.Emit(start, end, target, value, True),
    "Emissions : $EmissionItems": concurrent,
    "Emissions : $EmissionItems ,": concurrent,
    **_list("EmissionItems", "EmissionItem"),
    "EmissionItem : $Emission": None,
    **_closed("EmissionItem : $if $EmissionArms $OtherEmissions", "if", s.Choice),
    **_closed("EmissionItem : for $NAME $Range ForWord $Emissions", "for", replicated_emissions),
    **_closed("EmissionItem : switch $Expression case $EmissionCases $DefaultEmissions", "switch", s.Switch),
    **_list("EmissionCases", "EmissionCase", "case"),
    "EmissionCase : $Expressions do $Emissions": s.SwitchArm,
    **_optional("DefaultEmissions", "default do $Emissions"),
    **_list("EmissionArms", "EmissionArm", "elsif"),
    "EmissionArm : $Expression then $Emissions": s.Arm,
    **_optional("OtherEmissions", "else $Emissions"),
    "Assertion : $Claimant $Expression": unnamed_claim,
    **_each("Assertion : $Claimant $NAME _ $Expression %prec SHIFT", "= :", s.Assert),
    **_each("Claimant : $_", "assert assume"),
    "Property : $Assertion": None,
    "Property : $Claimant $Temporal": unnamed_claim,
    **_each("Property : $Claimant $NAME _ $Temporal", "= :", s.Assert),
    "Temporal : whenever $Expression then $Expression $Deadline $Unless": s.Response,
    "Temporal : whenever $Expression eventually $Expression $Unless": lambda start, end, cause, effect, unless: (
        s.Response(start, end, cause, effect, None, unless)
    ),
    "Temporal : always eventually $Expression": s.Recurrence,
    "Deadline : within $Delay": None,
    **_optional("Unless", "unless $Expression"),
}

_STATEMENTS: Rules = {
    "Block : $Branches": block,
    **_list("Branches", "Branch", "||"),
    "Branch : $Sequence": None,
    "Branch : $Sequence ;": None,
    **_list("Sequence", "Statement", ";"),
    **_each("Statement : $_", "nothing pause halt", s.Basic),
    "Statement : $NAME / $Statement": s.Labelled,
    "Statement : [ $Block ]": None,
    "Statement : { $Block }": None,
    "Statement : $Target := $Expression": s.Assign,
    "Statement : emit $Emission": None,
    "Statement : sustain $Emission": s.Sustain,
    "Statement : $Property %prec SHIFT": None,
    "Statement : exit $NAME": s.Exit,
    "Statement : exit $NAME ( $Expression )": s.Exit,
    "Statement : call $NAME $Arguments $MoreArguments": s.Invocation,
    **_closed("Statement : $present $Arms $Otherwise", "present", s.Choice),
    **_closed("Statement : $if $Arms $Otherwise", "if", s.Choice),
    **_closed("Statement : switch $Expression case $SwitchArms $Otherwise", "switch", s.Switch),
    **_closed("Statement : finalize $Block with $Block", "finalize", s.Finalize),
    **_closed("Statement : loop $Block", "loop", s.Loop),
    "Statement : loop $Block each $Delay": s.Loop,
    **_closed("Statement : always $Block", "always", always),
    **_closed("Statement : $repeat $Expression times $Block", "repeat", s.Repeat),
    **_closed("Statement : $positive repeat $Expression times $Block", "repeat", s.Repeat),
    **_closed("Statement : every $Delay do $Block", "every", s.Every),
    "Statement : await $LoneDelay": s.Await,
    **_closed("Statement : await $Cases", "await", s.Await),
    "Statement : $abort $Block when $LoneDelay": s.Abort,
    **_closed("Statement : $abort $Block when $Cases", "abort", s.Abort),
    "Statement : $weak abort $Block when $LoneDelay": s.Abort,
    **_closed("Statement : $weak abort $Block when $Cases", "abort", s.Abort),
    "Statement : $weak abort $Block when $Cases end weak abort": s.Abort,
    **_each("Statement : do $Block $_ $Delay", "watching upto", legacy_abort),
    **_closed("Statement : do $Block $watching $Delay timeout $Block", "timeout", legacy_abort),
    "Statement : $suspend $Block when $Delay": s.Suspend,
    "Statement : $weak suspend $Block when $Delay": s.Suspend,
    **_closed("Statement : trap $Signals in $Block $Handlers", "trap", s.Trap),
    **_closed("Statement : signal $LocalSignals in $Block", "signal", s.LocalSignals),
    **_closed("Statement : var $Variables in $Block", "var", s.LocalVariables),
    **_closed("Statement : for $NAME $Range $ForWord $Block", "for", replicated),
    "Statement : exec $Launch": lambda start, end, launch: s.Exec(start, end, [launch]),
    **_closed("Statement : exec $Launches", "exec", s.Exec),
    **_each("Statement : _ $Run", "run copymodule"),
    "Run : $NAME $Renamings": lambda start, end, name, renamings: s.Run(start, end, None, name, renamings),
    "Run : $NAME / $NAME $Renamings": s.Run,
    **_optional("MoreArguments", "$Arguments"),
    **_list("SwitchArms", "SwitchArm", "case"),
    "SwitchArm : $Expressions $Do": s.SwitchArm,
    "Arms : $ThenArms": None,
    "Arms : case $DoArms": None,
    **_list("ThenArms", "ThenArm", "elsif"),
    **_list("DoArms", "DoArm", "case"),
    "ThenArm : $Expression $Then": s.Arm,
    "DoArm : $Expression $Do": s.Arm,
    **_optional("Then", "then $Block"),
    **_optional("Do", "do $Block"),
    **_optional("Otherwise", "else $Block"),
    "Otherwise : default do $Block": None,
    "LoneDelay : $Delay": lambda start, end, delay: [s.Case(start, end, delay)],
    "Cases : $Delay do $Block": lambda start, end, delay, body: [s.Case(start, end, delay, body)],
    "Cases : case $CaseList": None,
    **_list("CaseList", "Case", "case"),
    "Case : $Delay $Do": s.Case,
    **_any("Handlers", "handle $Handler"),
    "Handler : $Expression do $Block": s.Arm,
    "Range : < $Term": lambda start, end, high: (None, high),
    "Range : in $Term .. $Term": lambda start, end, low, high: (low, high),
    "Range : in [ $Expression .. $Expression ]": lambda start, end, low, high: (low, high),
    **_each("ForWord : $_", "dopar do doup dodown"),
    "Launch : $NAME $Arguments $MoreArguments return $Target": s.Invocation,
    "Launches : $Launch do $Block": lambda start, end, launch, body: [replace(launch, body=body)],
    "Launches : case $LaunchCases": None,
    **_list("LaunchCases", "LaunchCase", "case"),
    "LaunchCase : $Launch $Do": lambda start, end, launch, body: replace(launch, body=body),
}

RULES = _UNITS | _OBJECTS | _RENAMINGS | _STATEMENTS | _EMISSIONS | _EXPRESSIONS


def split_rule(rule: str) -> tuple[str, list[str], list[str]]:
    """Its head, its body, and `%prec` with a token if it ends so."""
    head, _, *body = rule.split()
    return (head, body[:-2], body[-2:]) if "%prec" in body else (head, body, [])
