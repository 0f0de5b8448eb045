"""The process that takes a job from its source to its outcome."""
