"""Reading JSON: whole documents, and streams of records.

Start at `documents` or `records`, which have the public functions. Under them, a `push` reader
takes chunks, `event_reader` follows ijson's events, and a frame for each open container (`frames`,
`path_frames`) decides what becomes of its members.
"""
