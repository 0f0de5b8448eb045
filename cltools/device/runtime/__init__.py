"""Build programs and launch kernels on a device. Only workers import this."""
