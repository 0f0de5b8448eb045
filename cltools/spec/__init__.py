"""Specs, variants files and flags, all read into one `Variant` type."""
