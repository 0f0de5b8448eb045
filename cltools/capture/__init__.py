"""The builds and launches of a real application, from a dump or from its calls to pyopencl."""
