"""Code generation: the text of a typed Python module for a schema.

Start at `module.module_text`. `annotations` writes the type annotations and their imports. The
generated module imports `provider.v1` at run time.
"""
