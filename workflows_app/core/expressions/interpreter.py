"""Computes the value of a syntax tree."""

from collections.abc import Iterable, Mapping
from typing import Any

from workflows_app.core.base.wording import quoted
from workflows_app.core.expressions.budget import Budget
from workflows_app.core.expressions.errors import ExpressionError, MissingField, OperationError
from workflows_app.core.expressions.functions import call
from workflows_app.core.expressions.operators import binary, unary
from workflows_app.core.expressions.syntax import Form, Term
from workflows_app.core.expressions.values import type_name

Variables = dict[str, Any]


class Interpreter:
    def __init__(self, expression: str, scope: Mapping[str, Any], budget: Budget) -> None:
        self._expression = expression
        self._scope = scope
        self._budget = budget
        self._read: dict[str, Any] = {}

    def value(self, term: Term, variables: Variables) -> Any:
        self._budget.spend()
        try:
            return self._compute(term, variables)
        except ExpressionError:
            raise
        except (OperationError, OverflowError, ValueError) as error:
            raise ExpressionError(self._expression, str(error)) from error

    def _compute(self, term: Term, variables: Variables) -> Any:
        match term.form:
            case Form.LITERAL:
                return term.value
            case Form.NAME:
                return variables[term.value] if term.value in variables else self._from_scope(term.value)
            case Form.HAS:
                return self._has(term.operands[0], variables)
            case Form.LOGICAL:
                return self._first(term.value == "||", ((operand, variables) for operand in term.operands))
            case Form.CONDITIONAL:
                condition, then, otherwise = term.operands
                return self.value(then if self._truth(condition, variables) else otherwise, variables)
            case Form.COMPREHENSION:
                return self._comprehension(term, variables)
        operands = [self.value(operand, variables) for operand in term.operands]
        if term.form in (Form.BINARY, Form.CALL) and term.value in ("in", "size") and operands:
            operands[-1] = self._as_collection(term.operands[-1], operands[-1])
        match term.form:
            case Form.MEMBER:
                return self._member(term, operands[0], operands[1])
            case Form.BINARY:
                return binary(term.value, operands[0], operands[1], self._budget)
            case Form.UNARY:
                return unary(term.value, operands[0])
            case Form.CALL:
                return call(term.value, operands, self._budget)
            case Form.MAP:
                return _map_of(operands[::2], operands[1::2])
        return operands

    def _from_scope(self, name: str) -> Any:
        if name not in self._read:
            try:
                self._read[name] = self._scope[name]
            except KeyError:
                raise OperationError(f"{name} has no value here") from None
        return self._read[name]

    def _member(self, term: Term, container: Any, key: Any) -> Any:
        container_type, key_type = type_name(container), type_name(key)
        if container_type == "map" and key_type not in ("list", "map"):
            try:
                return container[key]
            except KeyError:
                pass
        elif container_type == "list" and (key_type == "int" or (key_type == "double" and key.is_integer())):
            if 0 <= key < len(container):
                return container[int(key)]
        elif container is not None:
            raise OperationError(
                f"{self._text(term.operands[0])} is of type {container_type} and has no {quoted(key)}"
            )
        raise MissingField(self._expression, self._text(term))

    def _has(self, member: Term, variables: Variables) -> bool:
        # CEL asks only about the last field; a young object lacks `status` altogether.
        try:
            self.value(member, variables)
        except MissingField:
            return False
        return True

    def _truth(self, term: Term, variables: Variables) -> bool:
        value = self.value(term, variables)
        if not isinstance(value, bool):
            cause = f"{self._text(term)} is of type {type_name(value)}, where true or false is needed"
            raise ExpressionError(self._expression, cause)
        return value

    def _first(self, decisive: bool, conditions: Iterable[tuple[Term, Variables]]) -> bool:
        """As CEL has it, one decisive condition outweighs errors in the others, in any order."""
        failure = None
        for term, variables in conditions:
            try:
                if self._truth(term, variables) == decisive:
                    return decisive
            except ExpressionError as error:
                # Wording an error is dear, compared with an operation.
                self._budget.spend(5)
                self._budget.spend_on_text(len(self._expression))
                failure = failure or error
        if failure:
            raise failure
        return not decisive

    def _comprehension(self, term: Term, variables: Variables) -> Any:
        macro, variable = term.value
        source, *body = term.operands
        collection = self._as_collection(source, self.value(source, variables))
        if type_name(collection) not in ("list", "map"):
            raise OperationError(f"{macro} needs a list or a map, not {type_name(collection)}")
        rounds = ({**variables, variable: item} for item in collection)
        if macro in ("all", "exists"):
            return self._first(macro == "exists", ((body[0], bound) for bound in rounds))
        if macro != "map" or len(body) == 2:
            rounds = (bound for bound in rounds if self._truth(body[0], bound))
        if macro == "map":
            return [self.value(body[-1], bound) for bound in rounds]
        kept = [bound[variable] for bound in rounds]
        return kept if macro == "filter" else len(kept) == 1

    def _text(self, term: Term) -> str:
        return self._expression[term.start : term.end]

    def _as_collection(self, term: Term, value: Any) -> Any:
        """Kubernetes writes some empty lists as null. Anywhere else, null is no data, and must not pass."""
        return [] if value is None and term.form is Form.MEMBER and "object" in self._scope else value


def _map_of(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    if any(type_name(key) not in ("string", "int", "bool") for key in keys):
        raise OperationError("a map's keys must be strings, whole numbers or booleans")
    if len(set(keys)) < len(keys):
        raise OperationError("a map repeats a key")
    return dict(zip(keys, values, strict=True))
