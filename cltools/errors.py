"""The one exception that reaches users."""


class UsageError(Exception):
    """The job cannot be done as asked. The message is shown as it is, and the exit status is 2."""
