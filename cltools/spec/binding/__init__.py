"""A launch's tensors and arguments matched to a kernel's parameters."""
