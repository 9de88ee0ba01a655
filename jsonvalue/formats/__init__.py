"""File formats. Each of `json/`, `csv/` and `arrow/` has a reader and a writer.

Start at `base`, which says what a reader and a writer do; `registry` finds them by a format's name.
`columns` has what CSV and Arrow share in deriving columns from the type of a record.
Nothing here knows of passes or worker processes: `pipeline/` does.
"""
