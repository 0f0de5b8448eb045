"""Expand one variant into tokens that know where they came from."""
