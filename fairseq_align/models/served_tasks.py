"""The fairseq tasks whose batches we know, and so can give the right links for."""

from fairseq_align.errors import UsageError

TRANSLATION = "translation"
MULTILINGUAL = "translation_multi_simple_epoch"
MBART = "translation_from_pretrained_bart"
SERVED = (TRANSLATION, MULTILINGUAL, MBART)


class Served:
    """Marks our tasks, and any that are derived from them."""


def require_served(task: type, purpose: str) -> None:
    """Another task may add tokens of its own, which would shift every link without a sign."""
    if not issubclass(task, Served):
        raise UsageError(
            f"the task {task.__name__} cannot {purpose}. Use --task {', '.join(SERVED)}, or a "
            "subclass of what fairseq.tasks.get_task gives for one of them"
        )
