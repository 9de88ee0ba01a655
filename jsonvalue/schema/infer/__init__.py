"""Inference: from sample JSON to a `Schema`.

`provider.sampling` runs these steps in order:

1. `samples` reads the inputs, and decides what counts as one sample.
2. `evidence` summarises them in bounded memory. It keeps `stats` for each path, and records the
   kinds and formats of the values there as bit `flags`.
3. `structure` finds the mappings, tuples, tagged unions and recursive types. It asks `heuristics`
   where no hint decides, and merges the paths that share a type in a `graph`.
4. For named `roots`, `pooling` joins the objects that are one thing, and `places` names them.
5. `inference` turns that graph into types.
"""
