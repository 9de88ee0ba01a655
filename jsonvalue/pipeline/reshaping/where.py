"""The filter: an RFC 9535 expression, with guards against the two ways to match nothing by mistake.

Those are a misspelt name, and a number that is quoted in the data or in the filter but not both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress, takewhile
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option, SettingsError, Suggestion
from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.path import WILDCARD, format_path, quote, trail_keys
from jsonvalue.pipeline.reshaping.names import Column, Keys, leading_keys, template_keeping
from jsonvalue.pipeline.reshaping.operations import Context, Operation, Path, project
from jsonvalue.value import query
from jsonvalue.value.navigate import matching_keys, select
from jsonvalue.value.scalars import unquote
from jsonvalue.value.tree import NUMBERS, Tree, describe

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hint

_EXAMPLE = """@.status == "paid" && @.total > 100"""


@dataclass(frozen=True)
class Filter(Operation):
    # The expression is compiled in each process, since closures do not pickle.
    text: str
    # The compared paths that a hint or a sample says are numbers.
    numbers: tuple[Path, ...] = ()
    # For each path with the hint `str`, so that the filter sees 1.50 as "1.50", as it is written.
    text_conversions: tuple[Operation, ...] = ()
    # Those that some record must have, since no sample has them and no test guards them.
    expected: tuple[Path, ...] = ()

    only_chooses = is_quick = True

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        from_table = batch.origins.records.partitions[0].format not in JSON_FORMATS
        compiled, run = query.compile_filter(self.text, from_table), batch.run
        if all(self.reads):
            run = project(run, template_keeping(self.reads), context.plan)
        for conversion in self.text_conversions:
            # It gives one batch, and rejects nothing.
            ((run, _),) = conversion.apply(batch._replace(run=run), context)
        trees = run.trees()
        for path in self.expected:
            for part in (_container_of(path), path):
                if ("where", part) not in context.met and _values_at(trees, part):
                    context.met.add(("where", part))
        for path in self.numbers:
            trees = [_converted(tree, path, _as_number) for tree in trees]
        passes = compiled.test(trees)
        for path, convert, kinds in _doubts(compiled):
            if kinds.isdisjoint(map(type, _values_at(trees, path))):
                continue
            as_meant = compiled.test(_converted(tree, path, convert) for tree in trees)
            for row in [row for row, passed in enumerate(passes) if passed != as_meant[row]]:
                found = select(trees[row], path, None)
                value, at = next((v, at) for v, at in found if convert(v) is not v)
                context.reject(batch, row, tuple(trail_keys(at)), _mismatch(path, value))
                passes[row] = False
        if any(passes):
            context.met.add("matched")
        yield batch.take(list(compress(range(len(passes)), passes)))

    @property
    def reads(self) -> Sequence[Keys]:
        return [leading_keys(path) for path in query.compile_filter(self.text).reads]

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        for path in self.expected:
            if ("where", _container_of(path)) in met and ("where", path) not in met:
                name = "@" + format_path(path)[1:]
                yield PathNotFoundError(
                    f"the filter compares {quote(name, 60)}, which no record has",
                    format_path(path),
                    hint=f"if it may be absent, test for it first, as in {name} && ...",
                )
        if "matched" not in met:
            yield Suggestion("no record matched the filter")


def plan_filter(
    text: str, is_known: Callable[[Path], bool], hints: Sequence[Hint], columns: Sequence[Column]
) -> Filter:
    """`is_known` says whether a sample has a path. A hint may name a value by its new column."""
    try:
        compiled = query.compile_filter(text)
    except JsonError as error:
        advice = Advice(f"{error.reason}: {error.hint}; an example is ", Option("where", _EXAMPLE))
        raise SettingsError(advice) from None
    paths = dict.fromkeys(path for path, _, _ in compiled.compared)
    numbers, texts, expected = [], [], []
    for path in paths:
        names = [path, *(column.usual.target for column in columns if column.usual.source == path)]
        words = {word for hint in hints if any(map(hint.selects, names)) for word in hint.words}
        if words & {"int", "float", "decimal"}:
            numbers.append(path)
        elif "str" in words:
            texts.append(_conversion_to_text(path))
        # An element may well be absent.
        keys = tuple(takewhile(lambda step: type(step) is not int, path))
        if not (is_known(keys) or any(path[: len(guard)] == guard for guard in compiled.tested)):
            expected.append(keys)
    return Filter(text, tuple(numbers), tuple(texts), tuple(expected))


def _conversion_to_text(path: Path) -> Operation:
    from jsonvalue.pipeline.reshaping.conversions import Convert, conversion_of_hint
    from jsonvalue.schema.hints import Hint

    hint = Hint(path, frozenset({"str"}))
    conversion = conversion_of_hint(hint)
    assert conversion
    return Convert(conversion, hint)


def _container_of(path: Path) -> Path:
    """Return the path of what a nested filter tests. If there is none, its names are not wrong."""
    return path[: len(path) - path[::-1].index(WILDCARD)] if WILDCARD in path else ()


def _doubts(compiled: query.Filter) -> Iterator[tuple[Path, Callable[[Tree], Tree], Set[type]]]:
    """Yield each path compared with a number, how to spell a value alike, and which need that."""
    literals: dict[Path, set[bool]] = {}
    for path, _, literal in compiled.compared:
        if type(_as_number(literal)) in NUMBERS:
            literals.setdefault(path, set()).add(type(literal) is str)
    for path, are_quoted in literals.items():
        # A filter that has both spellings has allowed for them.
        if are_quoted == {True}:
            yield path, _as_text, frozenset(NUMBERS)
        elif are_quoted == {False}:
            yield path, _as_number, {str}


def _mismatch(path: Path, value: Tree) -> JsonError:
    is_text = type(value) is str
    hint = Option("hints", {format_path(path): float if is_text else str})
    if is_text:
        return ShapeError(
            "a number, as in the filter", describe(value), hint=Advice(hint, " reads it as one")
        )
    advice = Advice("leave out the filter's quotes, or read it as text with ", hint)
    return ShapeError("a string, as in the filter", describe(value), hint=advice)


def _as_number(value: Any) -> Any:
    try:
        return Decimal(unquote(value)) if type(value) is str else value
    except (ValueError, ArithmeticError):
        return value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in NUMBERS else value


def _values_at(trees: list[Tree], path: Path) -> list[Tree]:
    for step in path:
        if type(step) is str:
            trees = [tree[step] for tree in trees if type(tree) is dict and step in tree]
        else:
            trees = [tree[key] for tree in trees for key in matching_keys(tree, step)]
    return trees


def _converted(tree: Tree, path: Path, convert: Callable[[Tree], Tree]) -> Tree:
    """Return a copy, since a run may share its trees."""
    if not path:
        return convert(tree)
    keys = list(matching_keys(tree, path[0]))
    copy = tree.copy() if keys else tree
    for key in keys:
        copy[key] = _converted(tree[key], path[1:], convert)
    return copy
