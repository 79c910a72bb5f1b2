"""Registering our classes under fairseq's own names.

fairseq's decorators refuse a name that is taken, so this module writes to the registries directly.
"""

from fairseq import criterions, hub_utils, models, tasks
from fairseq.optim.lr_scheduler import LR_SCHEDULER_REGISTRY, register_lr_scheduler

from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import (
    CRITERION_NAME,
    LabelSmoothedCrossEntropyCriterionWithAlignment,
)
from fairseq_align.generation.hub import GeneratorHubInterface
from fairseq_align.models.architectures import ARCHITECTURES, HF_NAME, LSTM_NAME, MODEL_NAME
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.lstm_align import LSTMAlignModel
from fairseq_align.models.served_tasks import MBART, MULTILINGUAL, TRANSLATION
from fairseq_align.models.transformer_align import TransformerAlignModel
from fairseq_align.schedules.fitted import SCHEDULE_NAME, FittedSchedule, FittedScheduleConfig
from fairseq_align.tasks.multilingual import MbartTask, MultilingualTask
from fairseq_align.tasks.translation import TranslationTask


def register() -> None:
    """Register our models, criterion and tasks. They replace fairseq's of the same name."""
    classes = {MODEL_NAME: TransformerAlignModel, LSTM_NAME: LSTMAlignModel, HF_NAME: HfAlignModel}
    for family, model in classes.items():
        models.MODEL_REGISTRY[family] = model
        models.ARCH_MODEL_INV_REGISTRY[family] = list(ARCHITECTURES[family])
        for name, architecture in ARCHITECTURES[family].items():
            models.ARCH_MODEL_REGISTRY[name] = model
            models.ARCH_MODEL_NAME_REGISTRY[name] = family
            models.ARCH_CONFIG_REGISTRY[name] = architecture

    # The criterion and the task keep fairseq's config classes, so hydra's store needs no change.
    criterion = LabelSmoothedCrossEntropyCriterionWithAlignment
    setattr(criterion, "__dataclass", criterions.CRITERION_DATACLASS_REGISTRY[CRITERION_NAME])
    criterions.CRITERION_REGISTRY[CRITERION_NAME] = criterion
    tasks.TASK_REGISTRY.update(
        {TRANSLATION: TranslationTask, MULTILINGUAL: MultilingualTask, MBART: MbartTask}
    )
    hub_utils.GeneratorHubInterface = GeneratorHubInterface

    if SCHEDULE_NAME not in LR_SCHEDULER_REGISTRY:
        register_lr_scheduler(SCHEDULE_NAME, dataclass=FittedScheduleConfig)(FittedSchedule)
