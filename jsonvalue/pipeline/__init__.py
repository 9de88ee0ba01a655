"""Jobs over files of any format: `convert`, `to_arrow`, `infer` and `check`.

Start at `job`, which sets one up. `runner` makes its passes, and `task` takes each batch from a
reader, through the operations of `reshaping`, to a writer.
"""
