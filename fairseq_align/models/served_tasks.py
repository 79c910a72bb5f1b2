"""The fairseq tasks that the plugin supports ("serves"). It knows the special tokens of each."""

from fairseq_align.errors import UsageError

TRANSLATION = "translation"
MULTILINGUAL = "translation_multi_simple_epoch"
MBART = "translation_from_pretrained_bart"
SERVED = (TRANSLATION, MULTILINGUAL, MBART)


class Served:
    """A base class that marks our tasks, and any that are derived from them."""


def require_served(task: type, purpose: str) -> None:
    """Refuse any other task. It may add tokens of its own, which would shift every link."""
    if not issubclass(task, Served):
        raise UsageError(
            f"the task {task.__name__} cannot {purpose}. Use --task {', '.join(SERVED)}, or a "
            "subclass of the class that fairseq.tasks.get_task returns for one of them. Load the "
            "plugin before the task is built, as --user-dir fairseq_align does"
        )
