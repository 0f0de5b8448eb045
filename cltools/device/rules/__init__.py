"""One module for each rule of `run`. Its docstring is the rule's page."""
