"""Moved to derived_variants.py."""

from cltools.api.derived_variants import derived_variants
from cltools.api.derived_variants import named_variants as named

__all__ = ["derived_variants", "named"]
