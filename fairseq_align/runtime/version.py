"""The installed version."""


def version() -> str:
    """Give the installed package's."""
    from importlib import metadata  # slow to import

    return metadata.version("fairseq-align")
