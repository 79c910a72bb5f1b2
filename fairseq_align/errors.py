"""Mistakes that a user can put right. Commands print them as one line, with no traceback."""


class InputError(ValueError):
    """Bad data. The message names the file, the line, the cause and the remedy."""


class UsageError(InputError):
    """Options that cannot work, whatever the data."""
