"""The stages put together, one module per job."""
