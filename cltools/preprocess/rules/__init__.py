"""One file per rule that the preprocessor alone decides."""
