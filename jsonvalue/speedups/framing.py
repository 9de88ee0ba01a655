"""How the members that a scan takes are set apart.

- ELEMENTS and MEMBERS: those of an array, and of an object.
- VALUES: top-level values, with whitespace or record separators between them.
- ONE_LINE_VALUES: the same, where no value spans lines, and a scalar must end its line.
- LINES: one value on each line that is not blank.
"""

from typing import TYPE_CHECKING

from jsonvalue.speedups import ACCELERATED

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import ELEMENTS, LINES, MEMBERS, ONE_LINE_VALUES, VALUES
else:
    from jsonvalue.speedups.scan import ELEMENTS, LINES, MEMBERS, ONE_LINE_VALUES, VALUES

__all__ = ["ELEMENTS", "LINES", "MEMBERS", "ONE_LINE_VALUES", "VALUES"]
