"""cltools beside its peers, as whole processes on the same cores. `make bench` runs them all."""
