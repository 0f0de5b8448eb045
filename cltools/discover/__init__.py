"""Work out, from a kernel file alone, what its host must pass."""
