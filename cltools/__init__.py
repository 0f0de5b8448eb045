"""Check, prove and run every variant of an OpenCL kernel."""
