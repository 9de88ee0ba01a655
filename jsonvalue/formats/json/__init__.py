"""JSON and JSON Lines. Between these two, records are copied as text.

Start at `reader` or `writer`.
"""
