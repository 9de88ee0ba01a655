"""The rows of the table, and the reasons why some public names have none."""

from benchmarks.harness import ROWS
from benchmarks.rows import commands, documents, records, typed, web

__all__ = ["NO_ROW", "ROWS", "commands", "documents", "records", "typed", "web"]

NO_ROW = {
    "They only store their arguments.": """
        JsonBool JsonNull JsonNumber JsonString JsonError ParseError ShapeError SourceError
        Absent AsyncTypedRecords""",
    "They look up or describe what is already compiled, and read no data.": """
        Provider.of Provider.describe ReaderOptions.explain WriterOptions.explain
        Schema.record""",
    "They do the work of `JsonValue.of`.": "JsonArray JsonObject JsonValue",
    "It is to a module of Structs what `bind_views` is to one of views.": "bind_structs",
    "It is `Provider.load` of a text that the provider holds.": "Provider.sample",
    "They release or flush a file, which is the system's work.": """
        Records.close Records.__enter__ Records.__exit__ RecordWriter.flush
        AsyncRecords.aclose AsyncRecords.__aenter__ AsyncRecords.__aexit__""",
}
