"""What stops a command."""


class CommandError(Exception):
    """A fault that the user can mend. Its message is all that they see."""
