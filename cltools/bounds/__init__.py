"""Which bytes each access of a launch can touch."""
