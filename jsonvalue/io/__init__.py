"""Bytes in and out: files, URLs, compression and encodings. Nothing here parses JSON.

Start at `sources` for input, and at `destinations` for output.
"""
