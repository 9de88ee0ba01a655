"""The C module. A name that has a Python twin in this package is explained there."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, TypeAlias, TypeVar, final

from jsonvalue.path import Key, Trail

_T = TypeVar("_T")
_Read: TypeAlias = Callable[[Any, Trail], _T]

ELEMENTS: int
MEMBERS: int
VALUES: int
ONE_LINE_VALUES: int
LINES: int

@final
class Document:
    """A text and its index. Its methods are those of a run: see `Run` in scan.py."""

    def __len__(self) -> int: ...
    def keys(self) -> list[str]: ...
    def trees(self) -> list[Any]: ...
    def records(self) -> list[Any]: ...
    def tree(self, place: int, /) -> Any: ...
    def text(self, place: int, /) -> bytes: ...
    def select(
        self,
        steps: tuple[Key | None, ...],
        trails: tuple[Trail, ...],
        members_only: bool,
        null_is_empty: bool,
        /,
    ) -> tuple[Document, list[Trail], bool]:
        """Follow `steps` in each member; None is a wildcard.

        Return a run of the records there, their trails, and whether the path led to any array.
        """
    # `Rows` in pipeline/reshaping/rows.py explains these four.
    def kinds_at(self, steps: tuple[Key, ...], /) -> bytes: ...
    def take(self, places: tuple[int, ...], /) -> Document: ...
    def project(self, template: tuple[Any, ...], fills_absent: bool, /) -> Document:
        """Return NotImplemented if the result would be too deep or too large for an index."""

    def explode(
        self, keys: tuple[str, ...], objects_too: bool, start: tuple[int, int], size: int, /
    ) -> tuple[Document, list[int], list[int | None], tuple[int, int]]:
        """`start` is a record's place and a row of that record. The last result is the next one."""

@final
class Scanner:
    def __init__(
        self,
        *,
        max_depth: int,
        allow_nan: bool,
        unique_keys: bool,
        exact_fractions: bool,
        loads: Callable[[Any], Any],
        decimal: type[Decimal],
        read_number: Callable[[str], Any],
        non_finite: Mapping[str, float],
    ) -> None: ...
    def load(self, data: object, /) -> Any: ...
    def load_tree(self, data: object, /) -> Any: ...
    def scan(
        self,
        data: bytearray,
        start: int,
        framing: int,
        depth: int,
        max_size: int,
        allow_nan: bool = True,
        unique_keys: bool = False,
        seen_keys: set[str] | None = None,
        stop: Key | None = None,
    ) -> tuple[Document | None, int, bool]: ...

class Value:
    @property
    def _raw(self) -> Any: ...
    @property
    def _at(self) -> Trail: ...
    @property
    def _parts(self) -> Any: ...
    @property
    def _wide_id(self) -> int | None: ...
    @property
    def _text(self) -> bytes | None: ...
    @property
    def _reads_decimals(self) -> bool: ...
    @property
    def _is_indexed(self) -> bool: ...
    @property
    def _tree_type(self) -> type: ...
    def _fill(self, parts: Any, at: Trail, original: object = None, /) -> None: ...
    def _child(self, read: _Read[Any], key: object, /) -> Any: ...
    def _child_count(self) -> int: ...
    def _child_keys(self) -> Mapping[str, Any]: ...
    def _children(self, read: _Read[_T], /) -> Iterator[_T]: ...
    def _has_key(self, key: object, /) -> bool: ...
    def _read_as(self, read: _Read[_T], /) -> _T: ...
    def _open(self, read: _Read[Any], /) -> Any: ...
    def _read_members(self, read: _Read[Any], /) -> Any:
        """Read the members of an indexed container into a new dict or list."""

    def _build_plain(self) -> Any:
        """Build new plain data from an indexed value."""

class Array(Value):
    def __iter__(self) -> Iterator[Any]: ...

class RecordBase(Value): ...

@final
class Reader:
    """Reads a tree or a Document as one type. `fallback` takes all that the rest do not cover."""

    def __init__(
        self,
        fallback: _Read[Any],
        *,
        nullable: bool = False,
        boolean: bool = False,
        # "str", "date", "datetime" or "uuid", with its `fromisoformat` or any UUID as the model.
        string: str = "",
        string_model: object = None,
        # "int", "float" or "decimal", with Decimal as the model.
        number: str = "",
        number_model: object = None,
        # For the other strings and numbers. They decline by raising ValueError.
        read_string: Callable[[Any], Any] | None = None,
        read_number: Callable[[Any], Any] | None = None,
        # The classes of the values to make. A scalar's goes by its type.
        scalar_classes: Mapping[type, type[Value]] | None = None,
        array_class: type[Value] | None = None,
        object_class: type[Value] | None = None,
        # The readers of a tuple's items.
        items: tuple[_Read[Any], ...] | None = None,
        # The key that tells which of `cases` an object is.
        tag: str | None = None,
        cases: Mapping[str | int, type[Value]] | None = None,
    ) -> None: ...
    def __call__(self, raw: Any, at: Trail, /) -> Any: ...

@final
class Fields:
    """The keys of one class of RecordBase, in UTF-8."""

    def __init__(self, keys: tuple[bytes, ...], /) -> None: ...

@final
class FieldDescriptor:
    """The descriptor of one of those fields. `missing` is None if the field is optional."""

    def __init__(
        self,
        owner: type[RecordBase],
        fields: Fields,
        number: int,
        key: str,
        read: _Read[Any],
        missing: Callable[[Any], Any] | None,
        refuse_change: Callable[[Any], Any],
        /,
    ) -> None: ...
    def __get__(self, view: RecordBase, owner: type | None = None, /) -> Any: ...

@final
class Copier:
    """Writes indexed values in one style.

    `respell_numbers` turns the text of an array of floats into the writer's spelling. Without it,
    numbers stay as they are, and so do repeated keys unless `omit_null` is set. `depth` is the
    number of containers around a value.
    """

    def __init__(
        self,
        *,
        indent: bytes | None,
        newline: bytes,
        sort_keys: bool,
        omit_null: bool,
        non_finite: str,
        respell_numbers: Callable[[bytes], bytes] | None,
    ) -> None: ...
    def copy(self, value: object, depth: int, depth_left: int, /) -> bytes:
        """Return NotImplemented if the value is not indexed, is too deep or has a refused NaN."""

    def join(self, run: Document, separator: bytes, depth: int, /) -> bytes:
        """Return the values of a run, without any keys."""

    def pieces(
        self, container: Value, read: _Read[_T], depth: int, depth_left: int, size: int, /
    ) -> Iterator[bytes | tuple[Key, _T]]:
        """Yield the members as text, about `size` bytes at a time, with no comma in front.

        A member that is larger than that, or that `copy` would decline, comes as its key and value.
        """

@final
class Plan:
    """A tree of columns, made from a `PlanColumn` of formats/plans.py."""

    def __init__(self, root: tuple[Any, ...], /) -> None: ...
    def csv_rows(
        self,
        run: Document,
        start: int,
        stop: int,
        roles: bytes,
        text_cell: Callable[[str, bool], tuple[str, bool]],
        copier: Copier,
        delimiter: bytes,
        needs_quotes: bytes,
        escape: str,
        /,
    ) -> tuple[bytes, int, int]:
        """Write records up to `stop`, or to the first that is declined.

        Return their rows, the place reached, and the number of guarded cells.
        """

    def build_arrays(
        self, run: Document, start: int, stop: int, copier: Copier, max_depth: int, /
    ) -> tuple[object, list[int]]:
        """Return the capsule of an ArrowArray of records, and the places of those declined.

        `copier` and `max_depth` are for the text in JSON columns.
        """

@final
class Collector:
    """Gathers the statistics of `StatsCollector` from runs. The numbers are the limits there."""

    def __init__(
        self,
        *,
        # Each row has a key or an ending of keys, whether it is an ending, and its rank as a tag.
        tag_table: tuple[tuple[Any, ...], ...],
        is_data_key: Callable[[str], object],
        # Given scalars and the flags known so far, it returns all their flags.
        flags_of: Callable[[list[Any], int], int],
        # The flags of the hints' tests. Until all are set, such values go to `flags_of`.
        string_checks: int,
        number_checks: int,
        max_labels: int,
        max_keys: int,
        max_data_keys: int,
        max_tuple_length: int,
        max_tag_length: int,
        example_length: int,
    ) -> None: ...
    def add(self, run: Document, key_counter: int, /) -> int:
        """Add each member as a sample. Return the next free number for keys."""

    def export(self, make_stats: Callable[..., _T], make_objects: Callable[..., Any], /) -> _T: ...

@final
class ClassPlan:
    """Reads or writes one of the user's types, by the steps of classes/plans.py."""

    def __init__(
        self,
        steps: tuple[tuple[Any, ...], ...],
        encode: Callable[[Any, int], bytes | None] = ...,
        max_depth: int = ...,
    ) -> None: ...
    def read(self, raw: Any, at: Trail, /) -> Any:
        """Read a Document. A tree goes to the first step's fallback."""

    def write(self, value: object, /) -> bytes | None:
        """Return compact text, or None to decline."""

@final
class Encoder:
    def __init__(
        self,
        *,
        dumps: Callable[..., bytes],
        flags: int,
        fragment: Callable[[bytes], object],
        convert: Callable[[Any, int], Any],
        has_default: bool,
        max_size: int,
        copier: Copier | None,
        class_plans: dict[type, ClassPlan],
        text_classes: dict[type, Any],
    ) -> None: ...
    def encode(self, value: object, depth_left: int, /) -> bytes | None: ...
    def encode_short(self, value: object, depth_left: int, max_size: int, /) -> bytes | None: ...

def arrow_as_json(plan: tuple[Any, ...], array: object, dumps: Callable[[Any], bytes], /) -> bytes:
    """Return the rows of an array's capsule as a JSON array, or NotImplemented."""

# A buffer of CSV and a range in it; the delimiter; whether cells may be quoted; the cells in a row;
# and the texts that may be null.
_CsvBlock: TypeAlias = tuple[bytes, int, int, bytes, bool, int, tuple[bytes, ...]]

def csv_survey(
    block: _CsvBlock, known: memoryview, add_cell: Callable[[int, str, int], None], line: int, /
) -> tuple[int, int, int, bytes]:
    """Call `add_cell` with the column, the cell and the line of each cell of a kind not `known`.

    Return the index reached, the numbers of rows and of line breaks before it, and no bytes.
    """

def csv_as_json(
    block: _CsvBlock, template: tuple[Any, ...], max_cell_depth: int, /
) -> tuple[int, int, int, bytes]:
    """Return the same, with the rows' records as JSON text and commas between them."""

def count_fitting(
    values: Iterable[object], size: int, contents_of: Callable[[Any], Any], /
) -> int: ...
def escape(text: bytes, html: bool, /) -> bytes:
    """Escape all that is not ASCII, or with `html` all that acts in a script element."""
