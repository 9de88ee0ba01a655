"""Inference: from sample JSON to a `Schema`.

`provider.sampling` runs these steps in order:

1. `samples` reads the inputs, and decides what counts as one sample.
2. `evidence` summarises them in bounded memory. It keeps `stats` for each path, and records the
   kinds and formats of the values there as bit `flags`.
3. `structure` finds the mappings, tuples, tagged unions and recursive types. Where no hint decides,
   `mappings`, `unions` and `recursion` guess. The paths that share a type are merged in a `graph`.
   When a module is made again, its earlier types are a `precedent` that comes before any guess.
4. For named `roots`, `pooling` joins the objects that are one thing, and `places` names them.
5. `inference` turns that graph into types.
"""
