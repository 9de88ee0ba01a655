"""`JsonValue`, and the plain data under it.

Start at `tree`, which defines a tree (the dicts, lists and scalars that a parser gives) and
`Wrapper`, the base class of everything that holds one. `nodes` has `JsonValue` and its six cases.
`navigate` follows paths, `editing` changes copies, `from_python` turns a caller's objects into a
tree, and `scalars` reads and writes numbers, dates and the other scalar types.
"""
