"""The half of the ``translation`` task that serves generation."""

import logging
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from fairseq import utils
from fairseq.data import IndexedRawTextDataset
from fairseq.data.data_utils import post_process
from fairseq.data.encoders.sentencepiece_bpe import SentencepieceBPE
from fairseq.tasks import translation as stock
from fairseq.token_generation_constraints import pack_constraints, unpack_constraints
from omegaconf import OmegaConf
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.generation.generator import LinkingGenerator
from fairseq_align.generation.heads import require_attention
from fairseq_align.links.choice import USUAL, HeadChoice, add_choice_args

logger = logging.getLogger(__name__)


class _ChoiceAction(Action):
    """fairseq drops the options that a task's config lacks, so these wait here for the task."""

    waiting = USUAL

    def __call__(self, _: Any, args: Namespace, value: Any, flag: str | None = None) -> None:
        setattr(args, self.dest, value)
        _ChoiceAction.waiting = HeadChoice.of(args)


class InferenceTask(stock.TranslationTask):
    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        # Both dictionaries grow during generation; these are the sizes that the networks know.
        self._source_size, self._target_size = len(src_dict), len(tgt_dict)
        self._choice, _ChoiceAction.waiting = _ChoiceAction.waiting, USUAL

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        if parser.get_default("beam") is not None:  # only the commands that generate have this
            add_choice_args(parser, _ChoiceAction)

    def _option(self, key: str) -> Any:
        """An option of the running command that fairseq does not hand to the task."""
        return (
            OmegaConf.select(self.cfg._get_root(), key) if OmegaConf.is_config(self.cfg) else None
        )

    def build_generator(self, models: Any, args: Any, *more: Any, **options: Any) -> Any:
        asked = HeadChoice.of(args)
        choice = self._choice if asked == USUAL else asked
        if not _needs_links(args):
            if choice != USUAL:
                raise UsageError(f"{choice.flags()} chooses links, so add --print-alignment")
            return super().build_generator(models, args, *more, **options)
        require_attention(models)
        settings = dict(args) if OmegaConf.is_config(args) else vars(args)
        plain = Namespace(**{**settings, "print_alignment": None})
        remove_bpe = settings.get("remove_bpe", self._option("common_eval.post_process"))
        if settings.get("replace_unk") is not None:
            self._spell_raw_text(remove_bpe)
        return LinkingGenerator(
            super().build_generator(models, plain, *more, **options),
            self.src_dict,
            self._source_size,
            self.tgt_dict,
            nbest=settings.get("nbest", 1),
            soft=settings.get("print_alignment") == "soft",
            remove_bpe=remove_bpe,
            replacements=utils.load_align_dict(settings.get("replace_unk")),
            choice=choice,
        )

    def spelled_source_ids(self, line: str) -> Tensor:
        """Encode a line so that unknown tokens keep their spelling, and with it their word."""
        return self.src_dict.encode_line(line, add_if_not_exist=True).long()

    def _spell_raw_text(self, remove_bpe: str | None) -> None:
        """--replace-unk copies from raw lines, and prints them: as the words that links count."""
        for dataset in self.datasets.values():
            if isinstance(dataset.src, IndexedRawTextDataset):
                dataset.src.tokens_list = list(map(self.spelled_source_ids, dataset.src.lines))
                for side in filter(None, (dataset.src, dataset.tgt)):
                    side.lines = [post_process(line, remove_bpe) for line in side.lines]

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        generation = self._option("generation")
        if not _needs_links(generation):
            return super().get_interactive_tokens_and_lengths(lines, encode_fn)
        if generation.print_alignment == "soft":
            raise UsageError(
                "fairseq-interactive cannot print --print-alignment soft. "
                "Use fairseq-generate, or --print-alignment hard"
            )
        tokens = [self.spelled_source_ids(encode_fn(line)) for line in lines]
        return tokens, [len(ids) for ids in tokens]

    def build_dataset_for_inference(
        self, src_tokens: Any, src_lengths: Any, constraints: Tensor | None = None
    ) -> Any:
        if constraints is not None:
            constraints = pack_constraints(
                [list(filter(self._can_spell, unpack_constraints(row))) for row in constraints]
            )
        dataset = super().build_dataset_for_inference(src_tokens, src_lengths, constraints)
        dataset.left_pad_source = self.cfg.left_pad_source
        return dataset

    def _can_spell(self, constraint: Tensor) -> bool:
        unknown = constraint.eq(self.tgt_dict.unk()) | constraint.ge(self._target_size)
        if unknown.any():
            logger.warning(
                f"ignoring the constraint '{self.tgt_dict.string(constraint)}': "
                "it has a token that is outside the target vocabulary"
            )
        return not unknown.any()

    def build_bpe(self, args: Any) -> Any:
        bpe = super().build_bpe(args)
        merged = self._option("common_eval.post_process") == "sentencepiece"
        if merged and isinstance(bpe, SentencepieceBPE):
            bpe.decode = str  # decoding the words a second time would remove their spaces
        return bpe


def _needs_links(generation: Any) -> bool:
    replaces = getattr(generation, "replace_unk", None) is not None
    return replaces or bool(getattr(generation, "print_alignment", None))
