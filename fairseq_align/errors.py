"""Mistakes that a user can put right. Commands print them as one line, with no traceback."""

import sys


class InputError(ValueError):
    """Bad data. The message names the file, the line, the cause and the remedy."""


class UsageError(InputError):
    """Options that cannot work, whatever the data."""


def missing_library(feature: str, package: str) -> InputError:
    """Make the error that says how to install `package`."""
    return InputError(f"{feature} needs {package}. Run: {sys.executable} -m pip install {package}")
