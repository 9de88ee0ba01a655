"""Reshaping: what stands between a reader's records and a writer's rows.

`resolve` turns the user's settings into a tuple of operations. Start at `operations`, which has
their base class and those that move values. The others are in `added_columns`, `where`,
`conversions` and `fitting`. `names` reads the names of columns, and `types` follows a type along.
"""
