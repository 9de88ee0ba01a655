"""The frames that lead down a path to its records, and hand those to the sink."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, islice, repeat
from typing import Any, Literal

from jsonvalue.advice import Advice, Option
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import WILDCARD, Key, PointerKey, Step, Trail
from jsonvalue.reading.envelope import TAKEN, EnvelopeFrame
from jsonvalue.reading.frames import NO_LIMIT, Frame, Run, Scanned
from jsonvalue.reading.selection import RecordSelector
from jsonvalue.value.tree import Tree

# Keys kept for the error that a path matches nothing: one more than it lists, to show that there
# are more.
_KEYS_REMEMBERED = 21


class RecordsFrame(Frame):
    """A container whose members are the records."""

    # At the top level, how many records there have been.
    count = 0

    def __init__(self, selector: RecordSelector, parent: Frame | None, is_object: bool) -> None:
        super().__init__(selector.sink.plan, parent, is_object)
        self.selector = selector
        self.sink = selector.sink

    def is_record(self, token: bytes) -> bool:
        return True

    def record_trail(self) -> Trail:
        return self.trail, self.key

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        if not self.sink.takes_runs:
            return None, start, False
        return self.plan.scanner.scan(
            data,
            start,
            framing,
            self.depth,
            max_record_bytes,
            self.sink.takes_nan,
            False,
            self.seen,
        )

    def take_run(self, run: Run) -> None:
        keys = self.key if isinstance(self.key, int) else run.keys()
        self.sink.take_run(run, partial(_trails, self.trail, keys, len(run)))

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self.sink.take_scalar(text, value, self.record_trail())

    def open(self, is_object: bool) -> Frame:
        return self.sink.open(self, is_object, self.record_trail())


def _trails(parent: Trail, keys: int | Iterable[Key], size: int) -> Iterator[Trail]:
    """`keys` may be the first of an array's indexes."""
    return zip(repeat(parent, size), count(keys) if isinstance(keys, int) else keys, strict=False)


class PathFrame(RecordsFrame):
    """A container on the path. Each member is further along the path, at its end, or off it.

    Those off the path go to the envelope, as does what is left of the others without their records.
    At the top level it is the root frame, where `level` is -1 and every value is on the path.
    """

    def __init__(
        self, selector: RecordSelector, parent: PathFrame | None = None, is_object: bool = False
    ) -> None:
        super().__init__(selector, parent, is_object)
        self.level: int = self.depth - 1
        self._take_step()
        self._envelope = selector.envelope
        self._kept: Any = {} if is_object else []
        self._keys: dict[Key, None] = {}
        self._path_goes_on = False
        if parent:
            parent._keep(parent.key, self._kept)

    def _take_step(self) -> None:
        steps = self.selector.steps
        step = steps[self.level] if self.depth else WILDCARD
        self._step: Step = step.step_in(not self.is_object) if type(step) is PointerKey else step
        self.leads_to_records = step is WILDCARD
        self._has_targets = self.depth == len(steps)

    def record_trail(self) -> Trail:
        return self.member_trail()

    def _on_path(self) -> bool:
        return self._step is WILDCARD or self._step == self.key

    def is_record(self, token: bytes) -> bool:
        selector = self.selector
        if token == b"null" and selector.null_is_empty:
            return False
        return (
            self._has_targets and self._on_path() and not (selector.members_only or token == b"[")
        )

    def drop_long_string(self) -> bool:
        if self.is_record(b'"'):
            return False
        self._envelope.give_up()
        return True

    def take_key(self, text: bytes, key: str) -> None:
        self.key = key
        self._remember_keys((key,))
        if self.level == 0 and key == self.selector.literal_key:
            self.selector.follow_literal_key()
            self._take_step()

    def _remember_keys(self, keys: Any) -> None:
        if len(self._keys) < _KEYS_REMEMBERED:
            self._keys.update(dict.fromkeys(islice(keys, _KEYS_REMEMBERED)))

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        selector, step = self.selector, self._step
        scan = partial(self.plan.scanner.scan, data, start, framing, self.depth)
        if self.level == 0 and self.is_object and selector.literal_key:
            # A run can stop before one key only, and here two may be on the path.
            return None, start, False
        if step is not WILDCARD:
            # The run is of members off the path, so it stops before the one that is on it.
            stop = step - self.key if isinstance(step, int) and isinstance(self.key, int) else step
            is_ahead = (
                isinstance(stop, str) if self.is_object else isinstance(stop, int) and stop >= 0
            )
            return scan(NO_LIMIT, seen_keys=self.seen, stop=stop if is_ahead else None)
        if not selector.takes_runs:
            return None, start, False
        # A repeated key on the path gives records each time, but a tree keeps only the last. So
        # where trees will be built, the scan must decline repeated keys.
        needs_trees = self._keeps_remainders() or not (
            selector.uses_index and selector.progress.matched
        )
        return scan(max_record_bytes, self.sink.takes_nan, needs_trees, self.seen)

    def _keeps_remainders(self) -> bool:
        return self._envelope.is_kept

    def take_run(self, run: Run) -> None:
        keys, is_kept = list(islice(self.keys_in(run), len(run))), self._keeps_remainders()
        self._remember_keys(keys)
        if self._step is WILDCARD:
            trails = tuple(_trails(self.trail, keys, len(run)))
            remainders = self.selector.take_run(run, trails, self.depth, len(run) if is_kept else 0)
            self._path_goes_on = True
        else:
            remainders = run.trees() if is_kept else []
        for key, remainder in zip(keys, remainders, strict=False):
            self._keep(key, remainder)

    def take_scalar(self, text: bytes, value: Tree) -> None:
        if self.is_record(text):
            super().take_scalar(text, value)
            return self._found_record()
        if self._on_path():
            self._path_goes_on = True
            if self._has_targets:
                self.selector.note_wrong_target(value, self.member_trail())
            else:
                self.selector.progress.note_dead_end(self.depth, value, self.member_trail())
        self._keep(self.key, value)

    def open(self, is_object: bool) -> Frame:
        selector, token = self.selector, b"{" if is_object else b"["
        if not self._on_path():
            return EnvelopeFrame(self, is_object, self._envelope, self._kept)
        self._path_goes_on = True
        if not self._has_targets:
            return PathFrame(selector, self, is_object)
        if selector.entries and not is_object:
            selector.note_wrong_target([], self.member_trail())
        self._found_record()
        if self.is_record(token):
            return super().open(is_object)
        selector.many = selector.met_array = True
        return RecordsFrame(selector, self, is_object)

    def close(self, text: bytes) -> None:
        if not self._path_goes_on:
            sketch = self._keys if self.is_object else []
            self.selector.progress.note_dead_end(self.level, sketch, self.trail)

    def _found_record(self) -> None:
        self._path_goes_on = self.selector.progress.matched = True
        self._keep(self.key, TAKEN)

    def _keep(self, key: Key, remainder: Any) -> None:
        if self.depth == 0:
            self._envelope.restart()
            self._kept, key = self._envelope.top, 0
        elif not self.is_object:
            remainder = self.selector.remainder(remainder, self.level)
        if remainder is not TAKEN:
            self._envelope.put(self._kept, key, remainder)


class PathRoot(PathFrame):
    """The top level when there is a path: it applies to each top-level value."""

    def _keeps_remainders(self) -> bool:
        # Each value starts the envelope anew.
        return self._envelope.is_wanted

    def take_run(self, run: Run) -> None:
        for remainder in self.selector.take_run(
            run, (None,) * len(run), 0, int(self._keeps_remainders())
        ):
            self._keep(0, remainder)


class PlainRoot(RecordsFrame):
    """The top level without a path: the elements of one array, or else the values themselves."""

    def __init__(self, selector: RecordSelector, split_array: bool) -> None:
        super().__init__(selector, None, False)
        self.top_level: Literal["array", "values", "document"] = "document"
        self._split_array = split_array

    def is_record(self, token: bytes) -> bool:
        return not (token == b"[" and self._split_array and not self.count)

    def record_trail(self) -> Trail:
        return None, self.count

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        if self.top_level == "array":
            return None, start, False
        return super().scan(data, start, framing, max_record_bytes)

    def take_run(self, run: Run) -> None:
        self.sink.take_run(run, partial(_trails, None, self.count, len(run)))
        self._counted(len(run))

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self._refuse_after_array()
        super().take_scalar(text, value)
        self._counted(1)

    def open(self, is_object: bool) -> Frame:
        self._refuse_after_array()
        if not self.is_record(b"{" if is_object else b"["):
            self.top_level, self.selector.many = "array", True
            return RecordsFrame(self.selector, self, is_object)
        frame = super().open(is_object)
        self._counted(1)
        return frame

    def _counted(self, more: int) -> None:
        self.count += more
        if self.count > 1:
            self.top_level = "values"

    def _refuse_after_array(self) -> None:
        # Going on would mix the elements of the first array with whole values.
        if self.top_level == "array":
            raise RawError(
                "another value follows the top-level array",
                hint=Advice(
                    Option("framing", "values"),
                    " makes each top-level value a record, and ",
                    Option("at", "$[*]"),
                    " reads the elements of them all",
                ),
            )


class NamedEventRoot(RecordsFrame):
    """The top level of server-sent events as entries: each record's key is its event's name."""

    name = ""

    def record_trail(self) -> Trail:
        return None, self.name

    def take_run(self, run: Run) -> None:
        self.sink.take_run(run, (self.record_trail(),).__iter__)
