"""Scopes, types and built-ins: from the syntax tree to the typed tree."""
