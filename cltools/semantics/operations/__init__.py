"""What operators, conversions and calls make of typed operands. Nothing here knows of scopes."""
