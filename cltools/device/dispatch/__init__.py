"""Hand jobs to workers, on this machine or on a cluster. This loads no driver and no NumPy."""
