"""Make the contents of tensors, and compare and describe results."""
