"""Build, launch and compare variants in worker processes."""
