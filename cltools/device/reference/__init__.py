"""Call the user's NumPy reference, and learn how its answer depends on its inputs."""
