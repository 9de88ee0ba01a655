"""Writing JSON: whole, in chunks, as a stream or record by record, always with the same bytes.

Start at `documents`, which has `serialize`. `plan` compiles the options, `fast_encoder` is the fast
path, and `stream_encoder` takes all that it declines. Only `orjson_gate` calls orjson to write.
"""
