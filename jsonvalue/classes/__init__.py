"""Converting the user's own classes, such as dataclasses, to and from plain data.

Start at `specs`, which describes types. `introspection` builds a spec from an annotation, with
`declarations`, `leaves`, `unions`, `constraints`, `converters` and `naming`. `subclasses` adapts
one to an instance. `interpreter` follows a spec without generating code, and `compiler` extends it
with source for classes. Both call `runtime` for every check and error that they share. `plans`
turns a spec into a table for the accelerator. `models` hands pydantic models and Structs to their
libraries, and `mismatches` finds all that is wrong with a value. `markers` holds the public
`Rename` and `Converter`, and `source` runs generated code.
"""
