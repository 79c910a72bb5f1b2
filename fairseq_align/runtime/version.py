"""The version of this source. setup.py reads it from here, for both distributions."""


def version() -> str:
    """Return the version of the code that is running, however it was installed."""
    return "0.1.0"
