"""Scopes, types and built-ins: from the syntax tree to the typed tree.

Later stages call `analysis.py`, and read a `Program` with its `typed` tree and its `types`. Behind
that, `checker.py` drives the typing pass in `typer/`, which looks names up in `environment/` and
makes its nodes with `operations/`. What it notices becomes findings in `rules/`.
"""
