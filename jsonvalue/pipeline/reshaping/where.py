"""The filter: an RFC 9535 expression, which python-jsonpath parses and evaluates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import compress, repeat
from operator import and_, eq, ne, not_, or_
from typing import Any, TypeAlias

from jsonpath import JSONPath
from jsonpath import filter as nodes
from jsonpath.segments import JSONPathChildSegment
from jsonpath.selectors import Filter, FilterContext, IndexSelector, NameSelector

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.settings import SettingsError
from jsonvalue.path import printable, quote
from jsonvalue.pipeline.reshaping.picks import MOST_STEPS, Steps, leading_keys, template_keeping
from jsonvalue.pipeline.reshaping.rows import ABSENT, Rows, ValueRows
from jsonvalue.value.query import ENVIRONMENT, QUERY_ERRORS

# It says of each record whether it passes.
_Test: TypeAlias = Callable[[ValueRows], Iterator[bool]]

_EXAMPLE = """@.status == "paid" && @.total > 100"""
_LITERALS = (nodes.FilterExpressionLiteral, nodes.Nil)


class Where:
    def __init__(self, text: str) -> None:
        expression = _parse(text)
        # The parts of a record that it reads. An empty path is the whole record.
        self.paths = [leading_keys(_leading_steps(query)) for query in _queries(expression)]
        self._template = template_keeping(self.paths) if self.paths and all(self.paths) else None
        self._test = _compile(expression.expression)

    def places(self, rows: Rows) -> list[int]:
        """Return the places of the records that match."""
        if self._template and type(rows) is not ValueRows:
            rows = rows.project(self._template)
        return list(compress(range(len(rows)), self._test(ValueRows(rows.trees()))))


# Compiled once in each process, since a worker is sent only the text.
compile_where = lru_cache(maxsize=16)(Where)


def _parse(text: str) -> nodes.FilterExpression:
    try:
        query = ENVIRONMENT.compile(f"$[?{text}]")
    except QUERY_ERRORS as error:
        raise _refusal(text, printable(str(error.args[0]))) from None
    segments = query.segments if isinstance(query, JSONPath) else ()
    selectors = [each for segment in segments for each in segment.selectors]
    if len(selectors) != 1 or not isinstance(selector := selectors[0], Filter):
        raise _refusal(text, "it is more than one expression")
    for node in nodes.walk(selector.expression):
        if isinstance(node, nodes.RootFilterQuery):
            raise _refusal(text, "a stream has no $ to look into, and the record is @")
        if isinstance(node, nodes.FunctionExtension) and node.name in ("match", "search"):
            _check_pattern(text, node.args[1])
    return selector.expression


def _check_pattern(text: str, pattern: nodes.BaseExpression) -> None:
    """The library takes a pattern that it cannot read to match nothing."""
    function: Any = ENVIRONMENT.function_extensions["match"]
    if isinstance(pattern, nodes.StringLiteral) and function.check_cache(pattern.value) is None:
        raise _refusal(text, f"the pattern {quote(pattern.value)} cannot be read")


def _refusal(text: str, reason: str) -> SettingsError:
    return SettingsError(
        Advice(
            f"cannot read the filter {quote(text, 200)}: {reason}; an example is ",
            Option("where", _EXAMPLE),
        )
    )


def _queries(node: nodes.BaseExpression) -> Iterator[nodes.FilterQuery]:
    """Yield the queries on the record itself. In a nested filter, @ is something inside it."""
    if isinstance(node, nodes.FilterQuery):
        yield node
    else:
        for child in node.children():
            yield from _queries(child)


def _leading_steps(query: nodes.FilterQuery) -> Steps:
    steps: list[str | int] = []
    for segment in query.path.segments[:MOST_STEPS]:
        selector, *others = segment.selectors
        if others or not isinstance(segment, JSONPathChildSegment):
            break
        if not isinstance(selector, NameSelector | IndexSelector):
            break
        steps.append(selector.name if isinstance(selector, NameSelector) else selector.index)
    return tuple(steps)


def _path_of(node: nodes.BaseExpression) -> Steps | None:
    """Return the steps of a query for one value."""
    if not isinstance(node, nodes.FilterQuery):
        return None
    steps = _leading_steps(node)
    return steps if len(steps) == len(node.path.segments) else None


def _compile(node: nodes.BaseExpression) -> _Test:
    """The fast path: test a whole column at once. The library takes any other part."""
    if isinstance(node, nodes.InfixExpression) and node.logical:
        left, right = _compile(node.left), _compile(node.right)
        both = and_ if node.operator == "&&" else or_
        return lambda rows: map(both, left(rows), right(rows))
    if isinstance(node, nodes.PrefixExpression):
        inner = _compile(node.right)
        return lambda rows: map(not_, inner(rows))
    if (steps := _path_of(node)) is not None:
        return lambda rows: map(ABSENT.__ne__, rows.kinds_at(steps))
    if isinstance(node, nodes.InfixExpression) and (test := _compile_comparison(node)):
        return test
    return lambda rows: map(_evaluate, repeat(node), rows.trees())


def _compile_comparison(node: nodes.InfixExpression) -> _Test | None:
    steps, operator = _path_of(node.left), node.operator
    if steps is None or not isinstance(node.right, _LITERALS):
        return None
    literal = getattr(node.right, "value", None)
    if type(literal) is str and operator in ("==", "!="):
        compare = eq if operator == "==" else ne
        return lambda rows: map(compare, rows.values_at(steps), repeat(literal))
    # An absent value is an Ellipsis, which like the library's own "nothing" equals no literal.
    return lambda rows: map(
        ENVIRONMENT.compare, rows.values_at(steps), repeat(operator), repeat(literal)
    )


def _evaluate(node: nodes.BaseExpression, record: Any) -> bool:
    context = FilterContext(env=ENVIRONMENT, current=record, root=record)
    return ENVIRONMENT.is_truthy(node.evaluate(context))
