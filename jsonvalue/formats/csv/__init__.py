"""CSV and TSV. Start at `reader` or `writer`.

Reading, from bytes to records:

- `line_reader`: decodes a file into lines that know their positions.
- `rows`: splits lines into rows and cells, and finds badly quoted rows.
- `sniffing`: detects the delimiter and the header.
- `blocks`: groups rows into blocks of columns, with a fast path for well-formed text.
- `column_types`: decides each column's type from all of its cells.
- `requested_types`: the column types that hints or a schema ask for.
- `records`: parses columns of cells into values, and nests them into records.
- `indexing`: the fast path, on which the accelerator does that by way of JSON text.
- `reader`: runs the two passes over a file, and splits it into spans for workers.

Writing, from records to bytes:

- `columns`: chooses the columns from the type of the records.
- `encoder`: turns records into rows.
- `row_plan`: the fast path, on which the accelerator does that from the index.
- `writer`: gives the encoder the input's records, and writes the result.

Both follow `conventions`: quoting, numbers, the formula guard and dotted column names.
"""
