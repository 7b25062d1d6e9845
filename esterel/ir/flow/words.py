"""Control variables, arithmetic on machine words, and the basic blocks that a flow is lowered to."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from esterel.ir.grc.actions import Cell, Effect
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, Signal
from esterel.ir.operators import Op
from esterel.source import Place
from esterel.support.record import record

WORD = 32  # bits
WORD_VALUES = 1 << WORD
BYTE_VALUES = 1 << 8  # a variable of just this size is one lane of a vector, and must not be widened


@record
class Var:
    """Holds 0 to size - 1. If `kept`, it is zero after reset; otherwise it is zero until the instant writes it."""

    name: str
    size: int = 2
    kept: bool = False
    packed: bool = False  # one bit of a word
    owner: tuple[Var, int] | None = None  # it is dead unless this variable has this value
    counts: Counter[int] | None = None  # how often the cost model has seen a Switch on each value
    is_signal: bool = False  # a status, as opposed to what the translation needs to steer control
    has_start: bool = False  # of a thread that is 0 in the first instant, and never again

    @property
    def width(self) -> int:
        return (self.size - 1).bit_length()


@record
class WordArray:
    """Part of the state, all zero after reset. Each element holds 0 to size - 1."""

    name: str
    size: int = 2
    length: int = 0


# A term is an unsigned word, and has no effect unless it is the Datum of a test. A Cell stands for the bits it holds.

ConstantTable = tuple[int, ...]


@record
class Datum:
    """The value of a boolean (0 or 1) or of a whole number, in two's complement."""

    expression: Expression


@record
class Load:
    """An entry may be negative only if it goes straight into a signed cell."""

    table: ConstantTable
    index: WordTerm


@record
class Packing:
    """The word that has each packed variable at the bit of its number. Lowering makes it shifts and masks."""

    bits: tuple[tuple[int, Var], ...]


@record
class Combine:
    """Folds the operands from the left, modulo 2 ** WORD, and evaluates them all. A comparison gives 0 or 1."""

    op: Op  # one of WORD_OPERATORS
    operands: tuple[WordTerm, ...]


@record
class ArrayElement:
    """One of an array of cells is no term, but only the home of a cell."""

    array: WordArray | Cell
    index: WordTerm


@record
class LowestBit:
    """The number of the lowest bit that is set in a word, which is not 0."""

    word: WordTerm


@record
class FlagBits:
    """Bit n says whether element `start + n` is 255. Each of these WORD elements is 0 or 255."""

    array: WordArray
    start: WordTerm


WordTerm = int | Var | Cell | Datum | Load | Packing | Combine | ArrayElement | LowestBit | FlagBits
WORD_OPERATORS = (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, Op.ADD, Op.SUB, Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.EQ, Op.NE, Op.LT)


def combine(op: Op, *operands: WordTerm) -> WordTerm:
    return Combine(op, operands) if len(operands) > 1 else operands[0] if operands else 0


def shifted(term: WordTerm, left: int) -> WordTerm:
    """A negative distance shifts to the right."""
    return Combine(Op.SHIFT_LEFT if left > 0 else Op.SHIFT_RIGHT, (term, abs(left))) if left else term


def without_jumps(e: Expression) -> WordTerm:
    """For an expression that is harmless to evaluate whole."""
    if isinstance(e, Apply) and e.op in (Op.AND, Op.OR):
        return combine(Op.BIT_AND if e.op is Op.AND else Op.BIT_OR, *map(without_jumps, e.operands))
    return Datum(e)


def variables(item: WordTerm | Jump | Command | None) -> list[Var]:
    """Those that a term, a jump or a command reads."""
    match item:
        case Var():
            return [item]
        case Load() | ArrayElement():
            return variables(item.index)
        case LowestBit():
            return variables(item.word)
        case FlagBits():
            return variables(item.start)
        case SetWord():
            return variables(item.value) + (variables(item.target) if isinstance(item.target, ArrayElement) else [])
        case SubroutineCall():
            return variables(item.which) + variables(item.argument)
        case Packing():
            return [var for _, var in item.bits]
        case Combine():
            return [var for operand in item.operands for var in variables(operand)]
        case JumpIf():
            return [*variables(item.condition), *variables(item.yes), *variables(item.no)]
    return [item.var] if isinstance(item, JumpTable) else []


def highest(term: WordTerm) -> int:
    """A bound on the term's value."""
    match term:
        case int():
            return term
        case Var():
            return term.size - 1
        case Cell() | Datum():
            type_ = term.type if isinstance(term, Cell) else term.expression.type
            return WORD_VALUES - 1 if type_.signed else type_.high
        case Load():
            return WORD_VALUES - 1 if min(term.table) < 0 else max(term.table)
        case Packing():
            return sum(1 << number for number, _ in term.bits)
        case ArrayElement(WordArray() as array):
            return array.size - 1
        case LowestBit():
            return WORD - 1
        case ArrayElement() | FlagBits():
            return WORD_VALUES - 1
    first, *others = map(highest, term.operands)
    match term.op, term.operands[-1]:
        case Op.EQ | Op.NE | Op.LT, _:
            return 1
        case Op.BIT_AND, _:
            return min(first, *others)
        case Op.BIT_OR | Op.BIT_XOR, _:
            return (1 << max(first, *others).bit_length()) - 1
        case Op.ADD, _:
            return min(WORD_VALUES - 1, first + sum(others))
        case Op.SHIFT_LEFT, int(distance):
            return min(WORD_VALUES - 1, first << distance)
        case Op.SHIFT_RIGHT, int(distance):
            return first >> distance
    return WORD_VALUES - 1


@record
class SetWord:
    """With `defines`, the target is a temporary that lives to the end of its basic block, and is set only here."""

    target: Var | Cell | ArrayElement
    value: WordTerm
    defines: bool = False


def updated(target: Var | Cell | ArrayElement, op: Op, *operands: WordTerm) -> SetWord:
    return SetWord(target, combine(op, target, *operands))


@record
class Delivery:
    """Hands a present output to the host."""

    signal: Signal
    value: Cell | None


@record
class Subroutine:
    """Its variables that are not kept are its own, and zero at each call. None calls itself, even through others.

    Where it is the one body of many instances, the parameter is the number of the instance. The cells and failures of
    its data actions then stand for those of that instance.
    """

    name: str
    parameter: Var
    cells: dict[Cell, ArrayElement | Load]
    failures: dict[Failure, list[Failure]]


@record
class SubroutineCall:
    choices: tuple[Subroutine, ...]
    which: WordTerm
    argument: WordTerm


def call(subroutine: Subroutine, argument: WordTerm = 0) -> SubroutineCall:
    return SubroutineCall((subroutine,), 0, argument)


@record
class TakeInputs:
    """Calls the receiver with the number of each present input, in a time that does not depend on the absent ones."""

    receiver: Subroutine


Command = SetWord | Delivery | Effect | SubroutineCall | TakeInputs


@record
class JumpIf:
    condition: WordTerm  # 0 or 1
    yes: Jump
    no: Jump
    usually: bool | None = None  # the outcome, where the cost model is fairly sure of it


@record
class JumpTable:
    """The runs of values follow each other without a gap, and the variable lies in one of them.

    Only the runs that do not go to `default` need be listed. Without one, a table of addresses is the better form.
    """

    var: Var
    runs: list[tuple[range, int]]
    default: int | None


Jump = int | JumpIf | JumpTable  # a number is that of a basic block


@record
class BasicBlock:
    place: Place
    function: int  # its number. It rises with the blocks, and is always 0 unless the routine is split
    commands: tuple[Command, ...]
    jump: Jump | None  # only the last block has none
    bits: list[Var]  # the packed variables that it tests or sets, for a reader of the output
    rounds: int = 1  # of the loop that it heads: the most times that it runs for one entry into the loop


class TaskTerms(NamedTuple):
    """What the report of a task needs at the end of an instant. `returned` is the status of its return signal."""

    active: WordTerm
    started: WordTerm
    resumed: WordTerm
    returned: WordTerm


@record
class NumberList:
    """The first `count` elements of the array, which all differ, in no particular order."""

    array: WordArray
    count: Var


@record
class Routine:
    """A lowered flow, in which no variable is packed. An instant takes `inputs`, clears `stale`, and runs block 0.

    If it is `split`, all variables but the temporaries of a block must outlive a call, and nothing clears them but
    `stale` and the blocks. Input n is bit n % word of word n // word, and so is output n, but with WORD.
    """

    split: bool
    word: int  # the bits of a variable that holds packed bits
    inputs: list[Var | None]  # None for a word that nothing reads
    stale: list[Var | Cell]
    first: SetWord | None  # runs before block 0, in the first instant only
    blocks: list[BasicBlock]
    # These are read after the last block.
    outputs: list[WordTerm]
    ended: WordTerm
    tasks: dict[TaskSite, TaskTerms]
    # Only a wide program has these. All its cells must then outlive a call.
    subroutines: dict[Subroutine, list[BasicBlock]]  # each after those that it calls
    homes: dict[Cell, ArrayElement]  # of the cells that lie in arrays
    changed_tasks: NumberList | None = None  # to report another task would leave its record as it is
    emitted: NumberList | None = None  # the outputs that the masks have, if there are many
