"""Further inputs, which show faults that the first random ones cannot."""
