"""A spec multiplied out into one variant for each row of its matrix."""
