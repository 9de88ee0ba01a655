"""CSV and TSV. Start at `reader` or `writer`.

A file is read twice: once for the types of its columns, and once for its records.

- `lines`: a cursor over the file's lines, as UTF-8.
- `rows`: splits lines into rows and cells, and finds badly quoted rows.
- `sniffing`: detects the delimiter and the header.
- `header`: turns the header's names into paths of keys.
- `body`: the rows below the header, which the accelerator takes in bulk where it can.
- `cells`: the kinds of cell, and a cell's JSON text.
- `survey`: the first pass, which finds the kinds of cell in each column.
- `column_types`: decides each column's type from those, and from `requested_types`.
- `records`: the second pass, which writes rows as JSON text.

For writing, `columns` chooses the columns from the type of the rows, and `encoder` fills them.

Both directions follow `conventions`: quoting, numbers, the formula guard and dotted names.
"""
