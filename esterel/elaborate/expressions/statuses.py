"""Separates statuses from data: kernel conditions hold data, but kernel expressions hold no statuses."""

from __future__ import annotations

from esterel.elaborate.expressions import operators
from esterel.elaborate.expressions.arguments import typed
from esterel.elaborate.expressions.operands import expression
from esterel.elaborate.expressions.references import status
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import DATA, SIGNAL, Scope
from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal, Read, Variable, subexpressions
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.types import BOOLEAN, Type
from esterel.source import MAX_COMPARED_STATUSES
from esterel.support.record import replace
from esterel.syntax import tree as s


def condition(scope: Scope, node: s.Node, statuses_first: bool = True) -> c.Condition:
    """A test. After an error it gives one that may go either way."""
    static_reads = scope.static_reads
    try:
        if statuses_first and type(node) is s.Name and node.text in scope.names[SIGNAL]:
            return status(scope, node)
        value = expression(scope, node, statuses_first)
        if scope.copies:
            scope.refuse_copies()
        if value.type != BOOLEAN:
            if statuses_first and isinstance(node, s.Name):
                scope.unknown(SIGNAL, node, label=f"this is a {DATA} or variable of type `{value.type}`")
            scope.fail("type", f"expected a test, found `{value.type}`", node, "a test is a status or a boolean")
        if isinstance(value, Literal) and scope.static_reads > static_reads:
            return c.ALWAYS if value.value else c.NEVER
        return _Splitter(scope, value, node).condition(value) if scope.statuses else c.Holds(value, scope.place(node))
    except Abandoned:
        return c.Holds(Literal(BOOLEAN, True), scope.place(node))
    finally:
        scope.statuses.clear()


class Operands:
    """The expressions of one data action. Their statuses are read into hidden variables just before it.

    x := mux(A, 1, 2)     var h := false in present A then h := true end; x := mux(h, 1, 2) end
    x := F(?T)            var copy in copy[0] := ?T[0]; copy[1] := ?T[1]; x := F(copy) end
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._settings: dict[Variable, c.Condition | list[Expression]] = {}

    def typed(self, node: s.Node, type_: Type) -> Expression:
        return self.take(typed(self.scope, node, type_), node)

    def take(self, value: Expression, node: s.Node) -> Expression:
        scope = self.scope
        pending = [value] if scope.copies else []
        for part in pending:  # only those that are sure to be evaluated
            if isinstance(part, Read) and part.variable in scope.copies:
                self._settings[part.variable] = [self.take(each, node) for each in scope.copies.pop(part.variable)[1]]
            elif isinstance(part, (Apply, HostCall)):
                pending += part.operands[: 1 if isinstance(part, Apply) and OPERATORS[part.op].lazy else None]
        if scope.statuses:
            sampled: dict[Variable, c.Condition] = {}
            value = _Splitter(scope, value, node).sampled(value, sampled)
            self._settings |= sampled
        return value

    def before(self, action: k.Statement) -> k.Statement:
        self.scope.statuses.clear()
        if not self._settings:
            return action
        place, steps = action.place, list[k.Statement]()
        for variable, setting in self._settings.items():
            if isinstance(setting, list):
                steps += [k.Assign(place, variable, each, operators.number(n)) for n, each in enumerate(setting)]
            else:
                steps.append(k.If(place, setting, k.Assign(place, variable, Literal(BOOLEAN, True)), k.Nothing(place)))
        return k.DeclareVariables(place, tuple(self._settings), k.sequence(place, [*steps, action]))


def without_statuses(scope: Scope, value: Expression, node: s.Node, role: str) -> Expression:
    if scope.statuses and _Splitter(scope, value, node).mixed:
        scope.fail("type", f"{role} cannot depend on a status", node, help="keep its value in a variable first")
    return value


class _Splitter:
    def __init__(self, scope: Scope, root: Expression, node: s.Node) -> None:
        self.scope = scope
        self.node = node
        self.mixed: set[Expression] = set()  # the parts that read a status
        self._mark(root)

    def _mark(self, root: Expression) -> None:
        for part in reversed(list(subexpressions(root))):
            if isinstance(part, Read):
                if part.variable in self.scope.statuses:
                    self.mixed.add(part)
            elif isinstance(part, (Apply, HostCall)) and not self.mixed.isdisjoint(part.operands):
                self.mixed.add(part)

    def condition(self, value: Expression) -> c.Condition:
        if isinstance(value, Literal):
            return c.ALWAYS if value.value else c.NEVER
        if value not in self.mixed:
            return c.Holds(value, self.scope.place(self.node))
        if isinstance(value, Read):
            return self._status(value.variable)
        if isinstance(value, Apply) and value.op is Op.NOT:
            return c.negation(self.condition(value.operands[0]))
        if isinstance(value, Apply) and value.op in (Op.AND, Op.OR):
            return self._chain(value)
        return self._by_cases(value)

    def _status(self, variable: Variable) -> c.Condition:
        return self._resolved(self.scope.statuses[variable])

    def _resolved(self, test: c.Condition) -> c.Condition:
        """The index of a signal array may itself read statuses."""
        if isinstance(test, c.Holds):
            self._mark(test.expression)
            return self.condition(test.expression) if test.expression in self.mixed else test
        if isinstance(test, (c.All, c.AnyOf)):
            operands = [self._resolved(operand) for operand in test.operands]
            return c.conjunction(operands) if isinstance(test, c.All) else c.disjunction(operands)
        return test

    def _chain(self, chain: Apply) -> c.Condition:
        operands: list[c.Condition] = []
        pending: list[Expression] = [chain]
        while pending:
            part = pending.pop()
            if isinstance(part, Apply) and part.op is chain.op and part in self.mixed:
                pending += reversed(part.operands)
            else:
                operands.append(self.condition(part))
        return c.conjunction(operands) if chain.op is Op.AND else c.disjunction(operands)

    def _by_cases(self, value: Expression) -> c.Condition:
        """`f(A)` is `A and f(true) or not A and f(false)`."""
        parts = list(subexpressions(value))
        read = list(dict.fromkeys(part.variable for part in parts if isinstance(part, Read) and part in self.mixed))
        if len(read) > MAX_COMPARED_STATUSES:
            message = (
                f"more than {MAX_COMPARED_STATUSES} statuses are combined by other operators than `and`, `or` and `not`"
            )
            self.scope.fail("limit", message, self.node, help="split the test with a local signal")
        self.scope.spend(2 * len(parts), self.node)
        test, cases = self._status(read[0]), []
        pivots: set[Expression] = {part for part in parts if isinstance(part, Read) and part.variable is read[0]}
        if c.tests_data(test) and (guard := self._guard_of_first_status(value)):  # its index may be wrong elsewhere
            operators.duplicate(self.scope, guard, 2, self.node)
            test, pivots = self.condition(guard), {guard}
        for case, truth in ((test, True), (c.negation(test), False)):
            rest = self._assuming(value, pivots, truth)
            self._mark(rest)
            cases.append(c.conjunction([case, self.condition(rest)]))
        return c.disjunction(cases)

    def _guard_of_first_status(self, value: Expression) -> Expression | None:
        """The outermost data test that decides whether it is evaluated."""
        while isinstance(value, (Apply, HostCall)):
            position = next(n for n, operand in enumerate(value.operands) if operand in self.mixed)
            if position and isinstance(value, Apply) and value.op in (Op.AND, Op.OR, Op.CHOOSE):
                return value.operands[0]
            value = value.operands[position]
        return None

    def _assuming(self, value: Expression, pivots: set[Expression], truth: bool) -> Expression:
        if value in pivots:
            return Literal(BOOLEAN, truth)
        if value not in self.mixed or not isinstance(value, (Apply, HostCall)):
            return value
        operands = [self._assuming(operand, pivots, truth) for operand in value.operands]
        if isinstance(value, HostCall):
            return replace(value, operands=tuple(operands))
        if isinstance(first := operands[0], Literal):
            if value.op is Op.CHOOSE:
                return operands[1] if first.value else operands[2]
            if value.op in (Op.AND, Op.OR):
                return first if bool(first.value) == (value.op is Op.OR) else operands[1]
        return operators.apply(value.type, value.op, value.place, *operands)

    def sampled(self, value: Expression, variables: dict[Variable, c.Condition]) -> Expression:
        if value not in self.mixed:
            return value
        if isinstance(value, Read) or isinstance(value, Apply) and value.op in (Op.NOT, Op.AND, Op.OR):
            return self._sample(value, variables)
        assert isinstance(value, (Apply, HostCall))
        if isinstance(value, Apply) and value.op is Op.CHOOSE:
            return self._sampled_choice(value, variables)
        operands = [self.sampled(operand, variables) for operand in value.operands]
        return replace(value, operands=tuple(operands))

    def _sample(self, value: Expression, variables: dict[Variable, c.Condition]) -> Read:
        place = self.scope.place(self.node)
        variable = Variable("status", BOOLEAN, place, Literal(BOOLEAN, False), True)
        variables[variable] = self.condition(value)
        return Read(BOOLEAN, variable, place)

    def _sampled_choice(self, choice: Apply, variables: dict[Variable, c.Condition]) -> Expression:
        """Data in the branch that is not chosen must not be evaluated, so the choice is sampled first."""
        test, *branches = choice.operands
        inner: list[dict[Variable, c.Condition]] = [{}, {}]
        results = [self.sampled(branch, found) for branch, found in zip(branches, inner, strict=True)]
        guarded = any(c.tests_data(condition) for found in inner for condition in found.values())
        test = self._sample(test, variables) if guarded else self.sampled(test, variables)
        chosen = c.Holds(test, choice.place)
        for guard, found in zip((chosen, c.negation(chosen)), inner, strict=True):
            for variable, condition in found.items():
                variables[variable] = c.conjunction([guard, condition]) if c.tests_data(condition) else condition
        return replace(choice, operands=(test, *results))
