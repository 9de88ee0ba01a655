"""The fast path: orjson behind the checker, and the copier for indexed values.

Each encoder returns compact text, or None for a value that is left to StreamEncoder. None of them
consumes an iterator. `depth_left` is how many levels the value may have.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import orjson

from jsonvalue.options import WriterOptions
from jsonvalue.speedups import ACCELERATED, Encoder, count_fitting
from jsonvalue.speedups.guards import Declined
from jsonvalue.value.tree import Tree, Unchecked, Wrapper
from jsonvalue.writing.conversions import class_writer, contents_of, conversion_for
from jsonvalue.writing.layout import new_copier

if TYPE_CHECKING:
    from jsonvalue.classes.specs import ConversionRules, Convert, TypeSpec
    from jsonvalue.speedups._native import ClassPlan

# orjson refuses lists and dicts from this depth on.
ORJSON_DEPTH = 255
# orjson's `default` hook encodes values apart, and they may nest beyond orjson's own limit.
HOOK_DEPTH = ORJSON_DEPTH + 32
# orjson's result keeps its whole buffer, which is 4 KB or more. A copy does not.
COPY_BELOW = 1 << 20
_MAX_CLASS_PLANS = 1024
# No OPT_PASSTHROUGH_DATETIME: converters leave orjson only the times that it spells as we do.
_PASSTHROUGH = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS
# StreamEncoder meets these again, and adds the path. AttributeError is from an unset field.
_DECLINING_ERRORS = (Declined, TypeError, ValueError, AttributeError, OverflowError, RecursionError)

# JSON text in a tree, which the functions below write as it is.
RawJson = orjson.Fragment
# These are orjson alone, with no wrapper, since they are called for single numbers and cells.
dump_scalar: Callable[[float | bool | None], bytes] = orjson.dumps
# It raises TypeError for a Decimal, a NonFinite (a tree's NaN) or an integer past 64 bits.
encode_plain_tree: Callable[[Tree], bytes] = orjson.dumps


def encode_plain_trees(trees: Iterable[Tree], sort_keys: bool) -> Iterator[bytes]:
    """Apply `encode_plain_tree` to each tree, in a loop that runs in C."""
    dumps = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS) if sort_keys else orjson.dumps
    return map(dumps, trees)


def respell_numbers(array: bytes) -> bytes:
    return orjson.dumps(orjson.loads(array))


class FastEncoder:
    """The encoders for one set of options. Threads share it."""

    def __init__(
        self, options: WriterOptions, checks_instances: bool = False, uses_plans: bool = True
    ) -> None:
        """With `checks_instances`, what a dataclass's converter gives is checked like any data.

        With `uses_plans`, the accelerator first tries to write a dataclass by itself.
        """
        self._options = options
        self._checks_instances = checks_instances
        self._flags = _PASSTHROUGH | (orjson.OPT_SORT_KEYS if options.sort_keys else 0)
        self._writer: Callable[[Any], Any] = lru_cache(maxsize=1024)(partial(class_writer, options))
        self._step: Any = lru_cache(maxsize=1024)(self._step_for)
        self.class_plan = lru_cache(maxsize=_MAX_CLASS_PLANS)(self._class_plan)
        self._hook_for = lru_cache(maxsize=64)(self._hook)
        compact = replace(options, indent=None, omit_null=False)
        self._uses_plans = uses_plans and ACCELERATED and not options.sort_keys
        # The plans of the dataclasses that have been met.
        self._class_plans: dict[type, ClassPlan] = {}
        encoder = Encoder(
            dumps=orjson.dumps,
            flags=self._flags,
            fragment=orjson.Fragment,
            convert=self._convert,
            copier=new_copier(compact, respell_numbers) if ACCELERATED else None,
            has_default=options.default is not None,
            class_plans=self._class_plans,
        )
        # It takes a value of any type, and its `depth_left`.
        self.encode = encoder.encode
        self.encode_short = encoder.encode_short

    def tree(self, tree: Tree, depth_left: int) -> bytes | None:
        """Encode a tree. orjson raises for any value of a tree that it cannot write exactly.

        The check in Python would take ten times as long as the dump, and so is left out.
        """
        if not ACCELERATED and depth_left >= ORJSON_DEPTH:
            try:
                return orjson.dumps(tree, None, self._flags)
            except TypeError:
                pass
        return self.encode(tree, depth_left)

    def indented_tree(self, tree: Tree) -> bytes | None:
        """Encode a tree with an indent of two spaces, if orjson can do that by itself."""
        try:
            return orjson.dumps(tree, None, self._flags | orjson.OPT_INDENT_2)
        except TypeError:
            return None

    def for_converted(
        self, depth_left: int, general: Callable[[object], bytes]
    ) -> Callable[[object], bytes]:
        """Return an encoder for what a generated converter gives. Small results are copied."""
        if depth_left < HOOK_DEPTH:
            return general
        dumps, hook, flags = orjson.dumps, self._hook_for(depth_left), self._flags

        def encode(plain: object) -> bytes:
            try:
                text = dumps(plain, hook, flags)
            except TypeError as error:
                _check_cause(error)
                return general(plain)
            return b"%b" % text if len(text) < COPY_BELOW else text

        return encode

    def _class_plan(self, spec: TypeSpec, rules: ConversionRules) -> ClassPlan | None:
        if not self._uses_plans:
            return None
        from jsonvalue.classes.plans import writing_plan

        max_depth = self._options.max_depth
        return writing_plan(spec, rules, orjson.dumps, self._write_converted, max_depth)

    def _add_class_plan(self, kind: type) -> None:
        from jsonvalue.classes.compiler import lenient_rules
        from jsonvalue.classes.introspection import describe_type

        rules = lenient_rules(self._options.naming, self._options.omit_null)
        if len(self._class_plans) >= _MAX_CLASS_PLANS:
            self._class_plans.clear()
            self._step.cache_clear()
        if plan := self.class_plan(describe_type(kind, rules), rules):
            self._class_plans[kind] = plan

    def _write_converted(
        self, convert: Convert, value: object, depth_left: int, max_size: int | None
    ) -> bytes | None:
        if max_size is not None and not count_fitting((value,), max_size, contents_of):
            return None
        try:
            plain = convert(value, None)
        except _DECLINING_ERRORS:
            return None
        return self._without_plans.encode(plain, depth_left)

    @cached_property
    def _without_plans(self) -> FastEncoder:
        """For what is inside an instance, where trying a plan again could take exponential time."""
        return FastEncoder(self._options, uses_plans=False) if self._uses_plans else self

    def _convert(self, value: object, depth_left: int) -> Any:
        try:
            return self._step(type(value))(value, depth_left)
        except _DECLINING_ERRORS:
            return NotImplemented

    def _step_for(self, kind: type) -> Callable[[Any, int], Any]:
        if issubclass(kind, Wrapper) and ACCELERATED:
            return lambda wrapper, depth_left: wrapper._raw
        if issubclass(kind, Wrapper):
            return lambda wrapper, depth_left: self.tree(wrapper._raw, depth_left) or NotImplemented
        if write := self._writer(kind):
            if self._uses_plans:
                self._add_class_plan(kind)
            return partial(self._instance, write)
        convert = conversion_for(self._options, kind)
        return lambda value, depth_left: convert(value)

    def _instance(self, write: Callable[[Any, None], Any], value: object, depth_left: int) -> Any:
        """A generated converter checks each member, so the checker need not look again."""
        plain = write(value, None)
        if self._checks_instances or depth_left < HOOK_DEPTH:
            return plain
        try:
            return orjson.dumps(plain, self._hook_for(depth_left), self._flags)
        except TypeError as error:
            _check_cause(error)
            if error.__cause__ is not None:
                return NotImplemented
        # Trying orjson again for each instance inside this one would take quadratic time.
        return self._checking.encode(plain, depth_left) or NotImplemented

    @cached_property
    def _checking(self) -> FastEncoder:
        return FastEncoder(self._options, checks_instances=True, uses_plans=False)

    def _hook(self, depth_left: int) -> Callable[[Any], Any]:
        """Return what orjson calls for the values that a converter has left as they were."""
        writer, inner_left = self._writer, depth_left - ORJSON_DEPTH
        encode = self._without_plans.encode

        def hook(value: Any) -> Any:
            value = value.value if type(value) is Unchecked else value
            if write := writer(type(value)):
                return write(value, None)
            if (text := encode(value, inner_left)) is None:
                raise Declined
            return orjson.Fragment(text)

        return hook


def _check_cause(error: TypeError) -> None:
    """orjson turns whatever its hook raises, even Ctrl-C, into a TypeError."""
    cause = error.__cause__
    if cause is not None and not isinstance(cause, _DECLINING_ERRORS):
        raise cause
