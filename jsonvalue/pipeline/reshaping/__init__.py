"""The step between format readers and writers: new columns, where, explode, columns and hints.

Jobs call `entry`. Start at `setup`, which gives a pipeline its `step`. `resolver` finds out what
the user's paths and names mean in the data, and `rows` and `conversions` do the work. `row_types`
and `row_hints` restate a provider's types and the hints for the rows that come out.
"""
