"""Temporary copies of inputs that cannot be read twice."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from jsonvalue.options import ReaderOptions
from jsonvalue.reading.buffer import position_after
from jsonvalue.reading.dialect import BYTE_ORDER_MARK
from jsonvalue.reading.encoding import is_utf8
from jsonvalue.reading.flaws import Interrupted, Position
from jsonvalue.reading.sources import Input, Source


@contextmanager
def spooled(source: Source, options: ReaderOptions) -> Iterator[tuple[str, bool]]:
    """Give the name of a file that holds the source as it is stored; text becomes UTF-8.

    With it comes whether a server called the source JSON Lines.
    """
    names_codec = options.encoding is not None and not is_utf8(options.encoding)
    descriptor, path = tempfile.mkstemp(prefix="jsonvalue-")
    try:
        end = Position(0, 1, 1)
        with (
            open(descriptor, "wb") as copy,
            (original := Input(source, options, as_text=True)).opened() as chunks,
        ):
            try:
                for chunk in chunks:
                    data = chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk
                    if names_codec and isinstance(chunk, str) and not end.offset:
                        # The mark keeps text from being decoded a second time.
                        data = data and BYTE_ORDER_MARK + data.removeprefix(BYTE_ORDER_MARK)
                    copy.write(data)
                    end = position_after(end, data)
            except Interrupted as interruption:
                raise interruption.placed(end, "$") from None
        yield path, original.served_as_lines
    finally:
        os.unlink(path)
