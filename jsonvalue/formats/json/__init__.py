"""JSON and JSON Lines. Between these two, records are copied as text and never built.

Start at `reader` or `writer`.
"""
