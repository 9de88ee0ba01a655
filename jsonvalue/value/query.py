"""All of JSONPath (RFC 9535): queries, and filter expressions on their own.

python-jsonpath parses the text, and its syntax tree is compiled into closures here. The library's
own evaluator is not used, nor that of jsonpath-rfc9535: both drop `0` from `$[?@]`, find `[1]`
equal to `[true]` and raise on `count(@)`, and both take several times as long.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, Final, NamedTuple, TypeAlias

from jsonpath import JSONPath, JSONPathEnvironment, JSONPathError, JSONPathSyntaxError, selectors
from jsonpath import filter as syntax
from jsonpath.function_extensions import Match
from jsonpath.lex import Lexer
from jsonpath.parse import Parser
from jsonpath.segments import JSONPathChildSegment, JSONPathSegment
from jsonpath.stream import TokenStream

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Key, Step, Trail, printable, quote
from jsonvalue.value.navigate import matching_keys
from jsonvalue.value.tree import CONTAINERS, NUMBERS, Tree, equal

Keys: TypeAlias = tuple[Key, ...]
Steps: TypeAlias = tuple[Step, ...]
Found: TypeAlias = list[tuple[Tree, Trail]]
# The second argument of each is the tree that `$` stands for.
_Selector: TypeAlias = Callable[[Found, Tree], Found]
_Expression: TypeAlias = Callable[[Tree, Tree], Any]

# The RFC's "Nothing": what a path gives where there is no value.
NOTHING: Final = object()


class Comparison(NamedTuple):
    """A singular path that a filter compares, or passes to `length`, `match` or `search`."""

    # In a nested filter it has a wildcard: ("a", WILDCARD, "b") for `@.a[?@.b > 1]`.
    path: Steps
    # As if the path stood on the left: "<" for `1 > @.a`. For a function, its name.
    operator: str
    # What it is compared with, or NOTHING if that is no literal.
    literal: object


class Query:
    """A compiled query. The `$.` may be left out. Wrong text raises `JsonError`."""

    def __init__(self, text: str) -> None:
        prefix = "" if text.startswith("$") else "$" if text.startswith((".", "[")) else "$."
        try:
            path = _parse(prefix + text)
            self._select = _compile_path(path)
        except _REFUSALS as error:
            raise _unreadable("path", text, len(prefix), error) from None
        # Every match is at these steps or, if the query has `..`, at any depth under them.
        self.steps = tuple(_steps(path.segments))
        self.descends = len(self.steps) < len(path.segments)
        self.is_singular = path.singular_query()

    def find(self, tree: Tree, at: Trail = None) -> Found:
        """Return each value that matches, with its trail."""
        return self._select([(tree, at)], tree)


class Filter:
    """A compiled filter expression about one record, `@`. Wrong text raises `JsonError`.

    With `null_is_absent`, as suits a table, a null fails a test of existence such as `@.coupon`.
    """

    def __init__(self, text: str, null_is_absent: bool = False) -> None:
        try:
            expression = _parse_filter(text)
            self._test = _compile_test(expression, null_is_absent)
        except _REFUSALS as error:
            raise _unreadable("filter", text, len("$[?"), error) from None
        uses = list(_uses(expression, ()))
        # The filter reads nothing outside these paths. An empty one is the whole record.
        self.reads = tuple(dict.fromkeys(_leading_keys(use.path) for use in uses))
        self.tested = tuple(use.path for use in uses if use.operator == "exists")
        self.compared = tuple(use for use in uses if use.operator not in ("exists", "reads"))

    def test(self, records: Iterable[Tree]) -> list[bool]:
        """Say of each record whether it passes."""
        test = self._test
        return [test(record, None) for record in records]


compile_query = lru_cache(maxsize=512)(Query)
compile_filter = lru_cache(maxsize=64)(Filter)


def run_query(tree: Tree, path: str, at: Trail) -> Found:
    return compile_query(path).find(tree, at)


# Parsing


class _Lexer(Lexer):
    # The library's pattern refuses Chinese, Japanese and Korean after a name's first letter.
    strict_key_pattern = r"[^\0-@\[-^`{-\x7f\ud800-\udfff][^\0-/:-@\[-^`{-\x7f\ud800-\udfff]*"


class _Parser(Parser):
    def parse_integer_literal(self, stream: TokenStream) -> syntax.BaseExpression:
        """The library reads a number as a float, which would match a long id's neighbour."""
        token = stream.next()
        if not re.match(r"-?(0|[1-9][0-9]*)(?![0-9])", token.value):
            raise JSONPathSyntaxError("invalid number", token=token)
        is_integer = token.value.lstrip("-").isdigit()
        return syntax.FilterExpressionLiteral(value=(int if is_integer else Decimal)(token.value))

    parse_float_literal = parse_integer_literal


class _Environment(JSONPathEnvironment):
    lexer_class = _Lexer
    parser_class = _Parser


_ENVIRONMENT = _Environment(strict=True)
_REFUSALS = (JSONPathError, ValueError, ArithmeticError, RecursionError)
# It gives None for text that is no I-Regexp (RFC 9485).
_compile_pattern = Match(thread_safe=True).check_cache

# What people bring from other languages, as found where parsing stopped, and how to write it.
_SYNTAX_ADVICE = {
    r"(not\s+)?in\b": 'JSONPath has no "in", so compare each value: @.id == 1 || @.id == 2',
    r"(and|or|not)\b": 'write && for "and", || for "or" and ! for "not"',
    r"=~|(like|contains)\b": 'to look for a pattern, write search(@.name, "pattern")',
    r"=": "write == to compare",
    r"(true|false|null|none)\b": "write true, false and null in lower case",
    r"-[^\W\d]": 'put a key that has a dash in brackets and quotes, as in @["first-name"]',
    r"[^\W\d]": 'a string needs quotes, and a member starts with @, as in @.status == "paid"',
}
_PATTERN_ADVICE = {
    r"\\[dD]": r"has no \d: write [0-9], or [^0-9] for \D",
    r"\\[wW]": r"has no \w: write [A-Za-z0-9_]",
    r"\\[sS]": r"has no \s: write a space, or [ \t\r\n]",
    r"\(\?[a-zA-Z]": "has no flags such as (?i): write both cases, as in [Pp]aid",
    r"\(\?:": "has no (?:...): write (...)",
    r"[*+?}]\?": "has no lazy repeats: leave out the ?",
    r"": "has only characters, classes, groups, alternatives and repeats",
}
_BACKSLASH_ADVICE = r"in a string, write two backslashes for one, as in '\\.'"


def _pattern_advice(pattern: str) -> str:
    advice = next(say for part, say in _PATTERN_ADVICE.items() if re.search(part, pattern))
    return f"the pattern {quote(pattern)} is no I-Regexp (RFC 9485), which {advice}"


def _parse(text: str) -> JSONPath:
    path = _ENVIRONMENT.compile(text)
    assert isinstance(path, JSONPath)
    return path


def _parse_filter(text: str) -> syntax.BaseExpression:
    parts = [part for segment in _parse(f"$[?{text}]").segments for part in segment.selectors]
    if len(parts) != 1 or not isinstance(parts[0], selectors.Filter):
        raise ValueError("it is more than one expression")
    if any(isinstance(node, syntax.RootFilterQuery) for node in syntax.walk(parts[0].expression)):
        raise ValueError("a stream has no $ to look into, and the record is @")
    return parts[0].expression.expression


def _unreadable(what: str, text: str, prefix_length: int, error: Exception) -> JsonError:
    reason, hint = f"cannot read the {what} {quote(text, 200)}", str(error.args[0])
    if isinstance(error, RecursionError):
        hint = "it is nested too deeply"
    elif isinstance(error, ArithmeticError):
        hint = "a number in it is too large"
    elif token := getattr(error, "token", None):
        index = max(token.index - prefix_length, 0) if token.index >= 0 else len(text)
        reason += f" from character {min(index, len(text)) + 1}"
        if isinstance(error, JSONPathSyntaxError):
            rest = text[index:].lstrip()
            if "TOKEN_" in hint:
                hint = f"unexpected {quote(rest, 20)}" if rest else "it ends too early"
            if "escape" in hint:
                is_class = re.search(r"\\[dsw]", token.value, re.I)
                hint = _pattern_advice(token.value) if is_class else f"{hint}; {_BACKSLASH_ADVICE}"
            elif "?" in text[:index] or what == "filter":
                advice = (
                    say for start, say in _SYNTAX_ADVICE.items() if re.match(start, rest, re.I)
                )
                hint = next(advice, hint)
    return JsonError(reason, hint=printable(hint))


def _steps(segments: Iterable[JSONPathSegment]) -> Iterator[Step]:
    """Yield a key or a wildcard for each segment, up to the first `..`."""
    for segment in segments:
        if not isinstance(segment, JSONPathChildSegment):
            return
        match segment.selectors:
            case [selectors.NameSelector(name=name)]:
                yield name
            case [selectors.IndexSelector(index=index)]:
                yield index
            case _:
                yield WILDCARD


def _leading_keys(steps: Iterable[Any]) -> Keys:
    return tuple(takewhile(lambda step: step is not WILDCARD, steps))


def _literal(node: syntax.BaseExpression) -> object:
    return None if isinstance(node, syntax.Nil) else getattr(node, "value", NOTHING)


def _uses(
    node: syntax.BaseExpression, at: Steps, use: str = "exists", literal: object = NOTHING
) -> Iterator[Comparison]:
    """Yield what is done with each path in an expression whose `@` is at `at`."""
    match node:
        case syntax.FilterQuery(path=path):
            steps = tuple(_steps(path.segments))
            yield Comparison(at + steps, use if path.singular_query() else "reads", literal)
            for depth, segment in enumerate(path.segments[: len(steps)], 1):
                for selector in segment.selectors:
                    if isinstance(selector, selectors.Filter):
                        yield from _uses(selector.expression, at + steps[:depth])
        case syntax.InfixExpression(logical=False, left=left, right=right):
            yield from _uses(left, at, node.operator, _literal(right))
            yield from _uses(right, at, node.operator.translate(_MIRROR), _literal(left))
        case syntax.FunctionExtension(name=name):
            for argument in node.args:
                yield from _uses(argument, at, "exists" if name == "count" else name)
        case _:
            for child in node.children():
                yield from _uses(child, at)


# Queries


def _compile_path(path: JSONPath) -> _Selector:
    stages: list[_Selector] = []
    for segment in path.segments:
        if not isinstance(segment, JSONPathChildSegment):
            stages.append(_descendants)
        parts = list(map(_compile_selector, segment.selectors))
        stages.append(parts[0] if len(parts) == 1 else partial(_select_each, parts))

    def select(found: Found, root: Tree) -> Found:
        for stage in stages:
            found = stage(found, root)
        return found

    return select


def _select_each(parts: list[_Selector], found: Found, root: Tree) -> Found:
    return [match for node in found for select in parts for match in select([node], root)]


def _descendants(found: Found, root: Tree) -> Found:
    """Return the arrays and objects at and under each node, parents first."""
    containers, pending = [], [node for node in reversed(found) if type(node[0]) in CONTAINERS]
    while pending:
        node = value, trail = pending.pop()
        containers.append(node)
        for key in reversed(value if type(value) is dict else range(len(value))):
            # An empty one has nothing to select.
            if type(child := value[key]) in CONTAINERS and child:
                pending.append((child, (trail, key)))
    return containers


def _compile_selector(selector: selectors.JSONPathSelector) -> _Selector:
    match selector:
        case selectors.NameSelector(name=name):
            return lambda found, root: [
                (value[name], (trail, name))
                for value, trail in found
                if type(value) is dict and name in value
            ]
        case selectors.Filter():
            test = _compile_test(selector.expression.expression)
            return lambda found, root: [
                (value[key], (trail, key))
                for value, trail in found
                for key in matching_keys(value, WILDCARD)
                if test(value[key], root)
            ]
        case selectors.SliceSelector(slice=span):
            return lambda found, root: [
                (value[index], (trail, index))
                for value, trail in found
                if type(value) is list and span.step != 0
                for index in range(len(value))[span]
            ]
    step = selector.index if isinstance(selector, selectors.IndexSelector) else WILDCARD
    return lambda found, root: [
        (value[key], (trail, key)) for value, trail in found for key in matching_keys(value, step)
    ]


# Filter expressions


def _compile_test(node: syntax.BaseExpression, null_is_absent: bool = False) -> _Expression:
    match node:
        case syntax.InfixExpression(logical=True):
            left = _compile_test(node.left, null_is_absent)
            right = _compile_test(node.right, null_is_absent)
            if node.operator == "&&":
                return lambda value, root: left(value, root) and right(value, root)
            return lambda value, root: left(value, root) or right(value, root)
        case syntax.InfixExpression():
            return _compile_comparison(node)
        case syntax.PrefixExpression():
            inner = _compile_test(node.right, null_is_absent)
            return lambda value, root: not inner(value, root)
        case syntax.FilterQuery() if node.path.singular_query():
            get, absent = _compile_value(node), None if null_is_absent else NOTHING
            return lambda value, root: (
                (got := get(value, root)) is not NOTHING and got is not absent
            )
        case syntax.FilterQuery():
            find = _compile_nodes(node)
            return lambda value, root: bool(find(value, root))
        case syntax.FunctionExtension(name="match" | "search"):
            return _compile_pattern_test(node)
    raise ValueError(f"{node} is a value, and must be compared with something")


def _compile_value(node: syntax.BaseExpression) -> _Expression:
    match node:
        case syntax.FilterQuery():
            keys = _leading_keys(_steps(node.path.segments))
            return _compile_getter(keys, type(node) is syntax.RootFilterQuery)
        case syntax.FunctionExtension(name="length", args=[argument]):
            get, sized = _compile_value(argument), (str, list, dict)
            return lambda value, root: len(v) if type(v := get(value, root)) in sized else NOTHING
        case syntax.FunctionExtension(name="count", args=[syntax.FilterQuery() as query]):
            find = _compile_nodes(query)
            return lambda value, root: len(find(value, root))
        case syntax.FunctionExtension(name="value", args=[syntax.FilterQuery() as query]):
            find = _compile_nodes(query)
            return lambda value, root: v[0][0] if len(v := find(value, root)) == 1 else NOTHING
    if (literal := _literal(node)) is NOTHING:
        raise ValueError("a test cannot be compared; to negate a comparison, write !(@.a == 1)")
    return lambda value, root: literal


def _compile_nodes(query: syntax.FilterQuery) -> _Expression:
    select, from_root = _compile_path(query.path), type(query) is syntax.RootFilterQuery
    return lambda value, root: select([(root if from_root else value, None)], root)


def _compile_getter(keys: Keys, from_root: bool) -> _Expression:
    def get(value: Tree, root: Tree) -> Tree:
        if from_root:
            value = root
        for key in keys:
            if type(value) is dict:
                value = value.get(key, NOTHING)
            elif type(value) is list and type(key) is int and -len(value) <= key < len(value):
                value = value[key]
            else:
                return NOTHING
        return value

    return get


def _compile_pattern_test(node: syntax.FunctionExtension) -> _Expression:
    get_text, get_pattern = map(_compile_value, node.args)
    # The RFC has a wrong pattern match nothing. One that is written in the query is a mistake.
    if type(given := _literal(node.args[1])) is str and _compile_pattern(given) is None:
        raise ValueError(_pattern_advice(given))
    method = "fullmatch" if node.name == "match" else "search"
    finder = lru_cache(maxsize=32)(lambda text: getattr(_compile_pattern(text), method, None))

    def test(value: Tree, root: Tree) -> bool:
        text, pattern = get_text(value, root), get_pattern(value, root)
        find = type(text) is str and type(pattern) is str and finder(pattern)
        return bool(find and find(text))

    return test


_MIRROR = str.maketrans("<>", "><")
_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _compile_comparison(node: syntax.InfixExpression) -> _Expression:
    if node.operator not in _OPERATORS:
        raise ValueError(f"write != for {node.operator}")
    get_left, get_right = _compile_value(node.left), _compile_value(node.right)
    compare = _OPERATORS[node.operator]
    # Values that have no order are only equal or not.
    if_equal, if_unequal = compare(0, 0), compare is operator.ne

    def test(value: Tree, root: Tree) -> Any:
        left, right = get_left(value, root), get_right(value, root)
        kind, other_kind = type(left), type(right)
        if kind is str is other_kind:
            return compare(left, right)
        if kind not in NUMBERS or other_kind not in NUMBERS:
            return if_equal if kind is other_kind and equal(left, right) else if_unequal
        # A float that was read from 0.1 must equal the Decimal 0.1.
        if other_kind is Decimal and isinstance(left, float):
            right = float(right)
        elif kind is Decimal and isinstance(right, float):
            left = float(left)
        return compare(left, right)

    return test
