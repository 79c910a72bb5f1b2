"""All the changes that the plugin makes to fairseq.

The patches that fairseq needs just to be imported are in the module ``_fairseq_align_hook``.
"""

from functools import cache


@cache
def install() -> None:
    """Register the plugin's classes under fairseq's names, and patch fairseq's functions."""
    from fairseq_align.patches import (
        arguments,  # noqa: F401 (the start-up hook looks for it)
        checkpoints,
        distributed,
        functions,
        registries,
    )

    registries.register()
    for module in (functions, checkpoints, distributed):
        module.apply()
