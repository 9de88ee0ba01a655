"""All of JSONPath (RFC 9535), which python-jsonpath parses and evaluates."""

from __future__ import annotations

from decimal import Decimal
from functools import lru_cache

from jsonpath import JSONPathEnvironment, JSONPathError
from jsonpath.exceptions import JSONPathRecursionError
from jsonpath.filter import BaseExpression, IntegerLiteral
from jsonpath.parse import Parser
from jsonpath.stream import TokenStream

from jsonvalue.errors import JsonError
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value.navigate import trail_after
from jsonvalue.value.tree import CONTAINERS, SAFE_DEPTH, Tree, too_deep

# What compiling a wrong query can raise.
QUERY_ERRORS = (JSONPathError, ValueError, OverflowError, RecursionError)


class _Parser(Parser):
    def parse_integer_literal(self, stream: TokenStream) -> BaseExpression:
        """The library reads an integer as a float, which would match a long id's neighbour."""
        text = stream.current().value
        rounded = super().parse_integer_literal(stream)
        return IntegerLiteral(value=int(text)) if text.lstrip("-").isdigit() else rounded


class _Environment(JSONPathEnvironment):
    parser_class = _Parser
    max_recursion_depth = 2 * SAFE_DEPTH

    def compare(self, left: object, operator: str, right: object) -> bool:
        """A Decimal of 0.1 must equal the 0.1 in the filter, which is a float."""
        if type(left) is Decimal and type(right) is float:
            right = Decimal(repr(right))
        elif type(left) is float and type(right) is Decimal:
            left = Decimal(repr(left))
        try:
            return super().compare(left, operator, right)
        except ArithmeticError:
            # A Decimal refuses to be ordered with NaN.
            return False


ENVIRONMENT = _Environment(strict=True)
_compile = lru_cache(maxsize=512)(ENVIRONMENT.compile)


def run_query(tree: Tree, path: str, at: Trail) -> list[tuple[Tree, Trail]]:
    """Return each value that a query matches, with its trail. The `$.` may be left out."""
    prefix = "" if path.startswith("$") else "$" if path.startswith((".", "[")) else "$."
    try:
        query = _compile(prefix + path)
    except QUERY_ERRORS as error:
        token = getattr(error, "token", None)
        place = f" from character {max(token.index - len(prefix), 0) + 1}" if token else ""
        reason = f"cannot read the path {quote(path)}{place}"
        raise JsonError(reason, hint=printable(str(error.args[0]))) from None
    # The library would take a string for JSON text.
    if type(tree) not in CONTAINERS:
        return []
    try:
        return [(match.obj, trail_after(at, match.parts)) for match in query.finditer(tree)]
    except (RecursionError, JSONPathRecursionError):
        raise too_deep("search", format_trail(at)) from None
