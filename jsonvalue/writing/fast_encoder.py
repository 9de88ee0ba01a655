"""The fast path: orjson behind the checker, the copier for indexed values, and class plans.

It returns compact text, or None for a value that is left to StreamEncoder. It never consumes an
iterator. `depth_left` is how many levels the value may have.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from jsonvalue.options import WriterOptions
from jsonvalue.speedups import ACCELERATED, count_fitting
from jsonvalue.speedups.guards import Declined
from jsonvalue.value.libraries import is_generated_struct
from jsonvalue.value.scalars import is_uuid_type, scalar_type
from jsonvalue.value.tree import Wrapper
from jsonvalue.writing.conversions import class_writer, contents_of, conversion_for
from jsonvalue.writing.layout import new_copier
from jsonvalue.writing.orjson_gate import checked_encoder, respell_numbers

if TYPE_CHECKING:
    from jsonvalue.classes.specs import ConversionRules, Convert, TypeSpec
    from jsonvalue.speedups._native import ClassPlan

# orjson's result keeps its whole buffer, which is 4 KB or more. A copy does not.
COPY_BELOW = 1 << 20
# orjson cannot be interrupted, so a larger value is streamed. This takes it under a second.
_MAX_BYTES_AT_ONCE = 1 << 27
_MAX_CLASS_PLANS = 1024
# StreamEncoder meets these again, and adds the path. AttributeError is from an unset field.
_DECLINING_ERRORS = (Declined, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
# orjson spells these as we do, but for an offset that has seconds. UUID is added when one is met.
_TEXT_CLASSES: dict[type, tzinfo | None] = {date: None, datetime: UTC}


class FastEncoder:
    """The encoder for one set of options. Threads share it."""

    def __init__(
        self, options: WriterOptions, uses_plans: bool = True, declines: tuple[type, ...] = ()
    ) -> None:
        """With `uses_plans`, the accelerator first tries to write a dataclass by itself.

        No value is written that holds an instance of a class in `declines`.
        """
        self._options, self._declines = options, declines
        self._step: Any = lru_cache(maxsize=1024)(self._step_for)
        self.class_plan = lru_cache(maxsize=_MAX_CLASS_PLANS)(self._class_plan)
        self._uses_plans = uses_plans and ACCELERATED and not options.sort_keys
        # The plans of the dataclasses that have been met.
        self._class_plans: dict[type, ClassPlan] = {}
        compact = replace(options, indent=None, omit_null=False)
        copies_nodes = ACCELERATED and Wrapper not in declines
        encoder = checked_encoder(
            self._convert,
            sort_keys=options.sort_keys,
            has_default=options.default is not None,
            max_size=_MAX_BYTES_AT_ONCE,
            copier=new_copier(compact, respell_numbers) if copies_nodes else None,
            class_plans=self._class_plans,
            text_classes=_TEXT_CLASSES,
        )
        # It takes a value of any type, and its `depth_left`.
        self.encode = encoder.encode
        self.encode_short = encoder.encode_short

    def _class_plan(self, spec: TypeSpec, rules: ConversionRules) -> ClassPlan | None:
        if not self._uses_plans:
            return None
        from jsonvalue.classes.plans import writing_plan

        encode, max_depth = self._without_plans.encode, self._options.max_depth
        return writing_plan(spec, rules, encode, self._write_converted, max_depth)

    def _add_class_plan(self, kind: Any) -> None:
        from jsonvalue.classes.compiler import lenient_rules
        from jsonvalue.classes.introspection import describe_type

        rules = lenient_rules(self._options.naming, self._options.omit_null)
        if len(self._class_plans) >= _MAX_CLASS_PLANS:
            self._class_plans.clear()
            self._step.cache_clear()
        spec = kind._writing_spec() if is_generated_struct(kind) else describe_type(kind, rules)
        if plan := self.class_plan(spec, rules):
            self._class_plans[kind] = plan

    def _write_converted(
        self, convert: Convert, value: object, depth_left: int, max_size: int | None = None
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
        return FastEncoder(self._options, uses_plans=False, declines=self._declines)

    def _convert(self, value: object, depth_left: int) -> Any:
        try:
            return self._step(type(value))(value, depth_left)
        except _DECLINING_ERRORS:
            return NotImplemented

    def _step_for(self, kind: type) -> Callable[[Any, int], Any]:
        if issubclass(kind, self._declines):
            return lambda value, depth_left: NotImplemented
        if is_uuid_type(kind) and scalar_type(kind):
            _TEXT_CLASSES[kind] = None
        if is_generated_struct(kind) and self._uses_plans and self._options.default is None:
            self._add_class_plan(kind)
        if not (write := class_writer(self._options, kind)):
            convert = conversion_for(self._options, kind)
            return lambda value, depth_left: convert(value)
        if not self._uses_plans:
            return lambda value, depth_left: write(value, None)
        self._add_class_plan(kind)
        encode = partial(self._write_converted, write)
        return lambda value, depth_left: encode(value, depth_left) or NotImplemented
