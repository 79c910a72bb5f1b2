"""The installed version."""


def version() -> str:
    from importlib import metadata  # slow to import

    return metadata.version("fairseq-align")
