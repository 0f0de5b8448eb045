"""The static site that `cltools docs` writes."""
