"""The LALR(1) grammar of v5 and v7, for PLY. After changing a rule, see `generate.py`.

Capitalised words are rules; the rest are tokens. An action receives the offsets of the rule's text, then the
values of the symbols marked with `$`. A rule without an action gives its one marked value, or None.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from esterel.support.record import replace
from esterel.syntax import actions as a
from esterel.syntax import tree as s

Action = Callable[..., Any] | None
Rules = dict[str, Action]

START = "Units"

PRECEDENCE = (  # loosest first
    ("nonassoc", "SHIFT"),  # marks a rule that gives way to a longer one
    ("left", ";"),
    ("right", "=>", "<=>"),
    ("left", "#"),
    ("left", "or", "xor"),
    ("left", "and"),
    ("right", "not"),
    ("left", "=", "<>", "<", "<=", ">", ">="),
    ("left", "@"),
    ("left", "|", "^"),
    ("left", "&"),
    ("left", "<<", ">>"),
    ("left", "+", "-"),
    ("left", "*", "/", "mod"),
    ("right", "~"),
    ("right", "**"),
)


def _list(head: str, item: str, separator: str = ",") -> Rules:
    return {f"{head} : ${item}": a.listed, f"{head} : ${head} {separator} ${item}": a.appended}


def _joined(head: str, group: str, separator: str = ",") -> Rules:
    return {f"{head} : ${group}": None, f"{head} : ${head} {separator} ${group}": a.extended}


def _any(head: str, item: str) -> Rules:
    return {f"{head} :": a.listed, f"{head} : ${head} {item}": a.appended}


def _parenthesised(head: str, items: str) -> Rules:
    return {f"{head} : ( )": a.listed, f"{head} : ( ${items} )": None}


def _optional(head: str, body: str) -> Rules:
    return {f"{head} :": None, f"{head} : {body}": None}


def _each(template: str, words: str, action: Action = None) -> Rules:
    return {template.replace("_", word): action for word in words.split()}


def _closed(rule: str, word: str, action: Action) -> Rules:
    return {f"{rule} end": action, f"{rule} end {word}": action}


_EXPRESSIONS: Rules = {
    **_each("Expression : $Expression $_ $Expression", "=> <=> # or xor and = <> < <= > >=", s.Binary),
    "Expression : $not $Expression": s.Unary,
    "Expression : $Term": None,
    **_each("Term : $Term $_ $Term", "@ | ^ & << >> + - * / mod **", s.Binary),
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
    "Atom : { $Expressions }": s.Table,
    "Atom : $Atom [ $Expression ]": s.Index,
    "Atom : $Atom [ $Expression .. $Expression ]": s.Slice,
    "Target : $NAME": None,
    "Target : $Target [ $Expression ]": s.Index,
    "Target : $Target [ $Expression .. $Expression ]": s.Slice,
    **_list("Expressions", "Expression"),
    **_parenthesised("Arguments", "Expressions"),
    "Delay : $Expression": a.plain_delay,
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
    **_list("Types", "Type"),
    **_parenthesised("Parameters", "Types"),
    **_joined("Signals", "Signal"),
    "Signal : $PlainSignal": None,
    "Signal : reg $PlainSignal": a.registered,
    "PlainSignal : $NAME $Dimensions $Typing": a.signal,
    "PlainSignal : $NAME $Dimensions := $Expression : $Channel": a.initialised_signal,
    "PlainSignal : { $Signals } : $Channel": a.signal_group,
    "PlainSignal : { $Signals }": None,
    **_optional("Typing", ": $Channel"),
    "Typing : ( $Channel )": None,
    "Channel : $Carrier": None,
    **_each("Channel : $_ $Channel", "reg value temp mem", a.qualified),
    "Carrier : $Type": s.Channel,
    "Carrier : combine $Type with $Operator": s.Channel,
    "Carrier : $Carrier combine $Operator": lambda _, end, channel, name: replace(channel, end=end, combine=name),
    "Carrier : $Carrier $Initial": a.initialised_channel,
    **_each("Initial : _ $Expression", ":= init"),
    "Operator : $NAME": None,
    **_each("Operator : $_", "+ - * / mod = <> < <= > >= not and or & | ^", s.Name),
    **_joined("Variables", "VariableGroup"),
    "VariableGroup : $VariableNames : $Type": a.typed_group,
    "VariableGroup : $VariableNames : $Type $Initial": a.typed_group,
    **_list("VariableNames", "Variable"),
    "Variable : $NAME $Dimensions $VariableValue": s.DataItem,
    **_optional("VariableValue", ":= $Expression"),
    **_joined("Constants", "ConstantGroup"),
    "ConstantGroup : $ConstantNames : $Type": a.typed_group,
    "ConstantGroup : $ConstantNames : $Type = $Expression": a.typed_group,
    **_list("ConstantNames", "Constant"),
    "Constant : $NAME $Dimensions $ConstantValue": s.DataItem,
    **_optional("ConstantValue", "= $Expression"),
}

_RENAMINGS: Rules = {
    "Renamings :": a.listed,
    "Renamings : [ $RenamingGroups ]": None,
    **_joined("RenamingGroups", "RenamingGroup", ";"),
    **_each("RenamingGroup : _ $SignalRenamings", "signal sensor"),
    "RenamingGroup : $SignalRenamings": None,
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
    "SignalRenaming : $Target / $Target": a.renaming("signal"),
    "TypeRenaming : $Type / $NAME": a.renaming("type"),
    "ConstantRenaming : $Term": a.constant_renaming,
    "FunctionRenaming : $Operator / $NAME": a.renaming("function"),
    "ProcedureRenaming : $NAME / $NAME": a.renaming("procedure"),
    "TaskRenaming : $NAME / $NAME": a.renaming("task"),
}

_UNITS: Rules = {
    **_list("Units", "Unit", ""),
    "Unit : $ModuleWord $NAME : $Declarations $Block EndModule": s.Unit,
    "Unit : $ModuleWord $NAME : $Declarations EndModule": s.Unit,
    **_each("Unit : $_ $NAME : $Declarations end _", "data interface", s.Unit),
    "ModuleWord : $module": None,
    "ModuleWord : $main module": None,
    "EndModule : end module": None,
    "EndModule : .": None,
    **_any("Declarations", "$Declaration"),
    **_each("Declaration : $_ $Signals ;", "input output inputoutput return sensor", s.Declaration),
    "Declaration : $relation $Relations ;": s.Declaration,
    "Declaration : $extends $Extensions ;": s.Declaration,
    "Declaration : $Assertion ;": lambda start, end, claim: s.Declaration(start, end, "assert", [claim]),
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
    **_list("Functions", "Function"),
    "Function : $NAME $Parameters : $Type": s.FunctionItem,
    **_list("Procedures", "Procedure"),
    "Procedure : $NAME $Parameters $Parameters": s.ProcedureItem,
    **_list("Relations", "Relation"),
    "Relation : $Target => $Target": lambda start, end, *signals: s.Relation(start, end, "=>", list(signals)),
    "Relation : $Exclusion": lambda start, end, signals: s.Relation(start, end, "#", signals),
    "Exclusion : $Target # $Target": a.listed,
    "Exclusion : $Exclusion # $Target": a.appended,
    **_list("Extensions", "Extension"),
    "Extension : $View $NAME $Renamings": s.Extension,
    "View :": lambda start, end: "",
    **_each("View : $_", "data interface mirror"),
    "View : interface $mirror": None,
}

_EMISSIONS: Rules = {
    "Emission : $Equation": None,
    "Emission : $Equation if $Expression": a.guarded,
    "Emission : next $Emission": s.Next,
    "Emission : $Assertion": None,
    "Equation : { $Emissions }": None,
    "Equation : $Target": s.Emit,
    "Equation : $Target ( $Expression )": s.Emit,
    "Equation : ? $Target <= $Expression": s.Emit,
    "Equation : $Target <= $Expression": lambda start, end, target, value: s.Emit(start, end, target, value, True),
    "Emissions : $EmissionItems": a.concurrent,
    "Emissions : $EmissionItems ,": a.concurrent,
    **_list("EmissionItems", "EmissionItem"),
    "EmissionItem : $Emission": None,
    **_closed("EmissionItem : $if $EmissionArms $OtherEmissions", "if", s.Choice),
    **_closed("EmissionItem : for $NAME $Range ForWord $Emissions", "for", a.replicated_emissions),
    **_list("EmissionArms", "EmissionArm", "elsif"),
    "EmissionArm : $Expression then $Emissions": s.Arm,
    **_optional("OtherEmissions", "else $Emissions"),
    "Assertion : assert $Expression": lambda start, end, test: s.Assert(start, end, None, test),
    **_each("Assertion : assert $NAME _ $Expression %prec SHIFT", "= :", s.Assert),
}

_STATEMENTS: Rules = {
    "Block : $Branches": a.block,
    **_list("Branches", "Branch", "||"),
    "Branch : $Sequence": None,
    "Branch : $Sequence ;": None,
    **_list("Sequence", "Statement", ";"),
    **_each("Statement : $_", "nothing pause halt", s.Basic),
    "Statement : [ $Block ]": None,
    "Statement : { $Block }": None,
    "Statement : $Target := $Expression": s.Assign,
    "Statement : emit $Emission": None,
    "Statement : sustain $Emission": s.Sustain,
    "Statement : $Assertion %prec SHIFT": None,
    "Statement : exit $NAME": s.Exit,
    "Statement : exit $NAME ( $Expression )": s.Exit,
    "Statement : call $NAME $References $Arguments": s.Invocation,
    **_closed("Statement : $present $Arms $Otherwise", "present", s.Choice),
    **_closed("Statement : $if $Arms $Otherwise", "if", s.Choice),
    **_closed("Statement : loop $Block", "loop", s.Loop),
    "Statement : loop $Block each $Delay": s.Loop,
    **_closed("Statement : always $Block", "always", a.always),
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
    **_each("Statement : do $Block $_ $Delay", "watching upto", a.legacy_abort),
    **_closed("Statement : do $Block $watching $Delay timeout $Block", "timeout", a.legacy_abort),
    "Statement : $suspend $Block when $Delay": s.Suspend,
    "Statement : $weak suspend $Block when $Delay": s.Suspend,
    **_closed("Statement : trap $Signals in $Block $Handlers", "trap", s.Trap),
    **_closed("Statement : signal $Signals in $Block", "signal", s.LocalSignals),
    **_closed("Statement : var $Variables in $Block", "var", s.LocalVariables),
    **_closed("Statement : for $NAME $Range $ForWord $Block", "for", a.replicated),
    "Statement : exec $Launch": lambda start, end, launch: s.Exec(start, end, [launch]),
    **_closed("Statement : exec $Launches", "exec", s.Exec),
    **_each("Statement : _ $Run", "run copymodule"),
    "Run : $NAME $Renamings": lambda start, end, name, renamings: s.Run(start, end, None, name, renamings),
    "Run : $NAME / $NAME $Renamings": s.Run,
    **_list("Names", "NAME"),
    **_parenthesised("References", "Names"),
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
    **_each("ForWord : $_", "dopar do"),
    "Launch : $NAME $References $Arguments return $Target": s.Invocation,
    "Launches : $Launch do $Block": lambda start, end, launch, body: [replace(launch, body=body)],
    "Launches : case $LaunchCases": None,
    **_list("LaunchCases", "LaunchCase", "case"),
    "LaunchCase : $Launch $Do": lambda start, end, launch, body: replace(launch, body=body),
}

RULES = _UNITS | _OBJECTS | _RENAMINGS | _STATEMENTS | _EMISSIONS | _EXPRESSIONS


# The words of the language, and the rules of its PLY lexer. After changing a rule, see `generate.py`.

RESERVED = frozenset(
    """abort and await call case combine constant copymodule do each else elsif emit end every exec exit false function
    halt handle if immediate in input inputoutput loop mod module not nothing or output pause positive pre present
    procedure relation repeat return run sensor signal suspend sustain task then timeout times trap true type upto var
    watching weak when with""".split()  # noqa: SIM905
)

# The words of v7 are keywords only where a name would be a syntax error.
CONTEXTUAL = frozenset(
    """always assert data default dopar extends for generic host init interface main mem mirror next reg temp value
    xor""".split()  # noqa: SIM905
)

RESIZERS = frozenset({"sat", "trunc", "assert"})

# No two rules match at the same place, so their order does not matter.
LEXER_RULES = {
    "WORD": r"[A-Za-z][A-Za-z0-9_]*",
    "SYMBOL": r"<=>|:=|\|\||\?\?|<[>=<]|>[=>]|=>|\*\*|\.\.|/(?![/*])|[-;,:()\[\]{}?+*=<>\#.@&|^~]",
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
    "STRAY": r"""(?:[^-A-Za-z0-9;,:()\[\]{}?+*=<>\#.@&|^~/%"'\ \t\r\n\f]|'(?![A-Za-z0-9_]))+""",
}
BLANKS = " \t\r\n\f"
