"""How the members that a scan takes are set apart. `src/runs.c` has the same numbers."""

from typing import Final

# The members of an array, or of an object.
ELEMENTS: Final = 0
MEMBERS: Final = 1
# Top-level values, with whitespace or record separators between them.
VALUES: Final = 2
# The same, where no value spans lines, and a scalar must end its line.
ONE_LINE_VALUES: Final = 3
# One value on each line that is not blank.
LINES: Final = 4
