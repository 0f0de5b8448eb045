"""Check, prove and run every variant of an OpenCL kernel."""

__version__ = "0.1.0"
