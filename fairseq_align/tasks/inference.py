"""The part of our tasks that serves generation: ``--print-alignment`` and ``--replace-unk``."""

import logging
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from fairseq import utils
from fairseq.data import IndexedRawTextDataset
from fairseq.data.data_utils import post_process
from fairseq.data.encoders.sentencepiece_bpe import SentencepieceBPE
from fairseq.tasks import FairseqTask
from fairseq.token_generation_constraints import pack_constraints, unpack_constraints
from omegaconf import OmegaConf
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.generation.generator import LinkingGenerator
from fairseq_align.generation.heads import require_attention
from fairseq_align.generation.unsplit_text import SubwordCheck, subword_options
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice, add_choice_args

logger = logging.getLogger(__name__)


class Pending:
    """Holds parsed options until the task is built, since fairseq drops those not in its config."""

    choice = DEFAULT_HEADS
    replace_unk: str | None = None  # set only for binarised data


class _ChoiceAction(Action):
    def __call__(self, _: Any, args: Namespace, value: Any, flag: str | None = None) -> None:
        setattr(args, self.dest, value)
        Pending.choice = HeadChoice.of(args)


class InferenceTask(FairseqTask):
    """The base class that makes a task print links and replace unknown tokens."""

    @property
    def frame(self) -> Frame:
        """The special tokens around the sentences, in the direction being translated."""
        raise NotImplementedError

    def set_up_inference(self) -> None:
        """Record the dictionaries' sizes and the pending options. Call it before any generation."""
        # Both dictionaries grow during generation. These are the sizes that the networks know.
        self._source_size = len(self.source_dictionary)
        self._target_size = len(self.target_dictionary)
        self._subword_check: SubwordCheck | None = SubwordCheck(self.source_dictionary)
        self._choice, Pending.choice = Pending.choice, DEFAULT_HEADS
        self._replace_unk, Pending.replace_unk = Pending.replace_unk, None

    @staticmethod
    def add_inference_args(parser: ArgumentParser) -> None:
        """Add the ``--read-`` options, if the parser belongs to a command that generates."""
        if parser.get_default("beam") is not None:  # only the commands that generate have this
            add_choice_args(parser, _ChoiceAction)

    def _option(self, key: str) -> Any:
        """Return an option of the running command, or a group of options, by its dotted key."""
        if OmegaConf.is_config(self.cfg):
            return OmegaConf.select(self.cfg._get_root(), key)
        # A task without a dataclass is given the whole command line.
        if "." not in key:
            return self.cfg
        return getattr(self.cfg, key.partition(".")[2], None)

    def _needs_links(self, generation: Any) -> bool:
        asked = (getattr(generation, name, None) for name in ("replace_unk", "print_alignment"))
        replace_unk, print_alignment = asked
        return replace_unk is not None or self._replace_unk is not None or bool(print_alignment)

    def build_generator(self, models: Any, args: Any, *more: Any, **options: Any) -> Any:
        """Return fairseq's generator, wrapped in a `LinkingGenerator` if links are needed."""
        asked = HeadChoice.of(args)
        choice = self._choice if asked == DEFAULT_HEADS else asked
        if not self._needs_links(args):
            if choice != DEFAULT_HEADS:
                raise UsageError(f"{choice.flags()} affects only links. Add --print-alignment")
            return super().build_generator(models, args, *more, **options)
        require_attention(models)
        settings = dict(args) if OmegaConf.is_config(args) else vars(args)
        plain = Namespace(**{**settings, "print_alignment": None})
        remove_bpe = settings.get("remove_bpe", self._option("common_eval.post_process"))
        if (replace_unk := settings.get("replace_unk")) is not None:
            self._spell_raw_text(remove_bpe)
        return LinkingGenerator(
            super().build_generator(models, plain, *more, **options),
            self.source_dictionary,
            self._source_size,
            self.target_dictionary,
            self.frame,
            nbest=settings.get("nbest", 1),
            soft=settings.get("print_alignment") == "soft",
            remove_bpe=remove_bpe,
            replacements=utils.load_align_dict(self._replace_unk or replace_unk),
            choice=choice,
            text_only=settings.get("text_only", False),
        )

    def spelled_source_ids(self, line: str) -> Tensor:
        """Encode a line, and add its unknown tokens to the dictionary to keep their spelling.

        ``<unk>`` has no subword mark, so it would not show which word the token belongs to.
        """
        return self.source_dictionary.encode_line(line, add_if_not_exist=True).long()

    def _spell_raw_text(self, remove_bpe: str | None) -> None:
        """Prepare raw text for ``--replace-unk``, which copies from the raw lines and prints them.

        Subwords are merged in those lines, so that they show the words that the links count.
        """
        for dataset in self.datasets.values():
            if isinstance(getattr(dataset, "src", None), IndexedRawTextDataset):
                dataset.src.tokens_list = list(map(self.spelled_source_ids, dataset.src.lines))
                for side in filter(None, (dataset.src, dataset.tgt)):
                    side.lines = [post_process(line, remove_bpe) for line in side.lines]

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        """Encode the input of ``fairseq-interactive``. For links, unknown tokens stay spelled."""
        if self._subword_check:
            remedy = f"Add {subword_options(self.cfg.data, as_flags=True)}"
            self._subword_check.require_split(lines, remedy)
        generation = self._option("generation")
        if not self._needs_links(generation):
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
        """Build the dataset, without any decoding constraint that has an unknown token."""
        if constraints is not None:
            constraints = pack_constraints(
                [
                    list(filter(self._is_in_vocabulary, unpack_constraints(row)))
                    for row in constraints
                ]
            )
        return super().build_dataset_for_inference(src_tokens, src_lengths, constraints)

    def _is_in_vocabulary(self, constraint: Tensor) -> bool:
        unknown = constraint.eq(self.target_dictionary.unk()) | constraint.ge(self._target_size)
        if unknown.any():
            logger.warning(
                f"ignoring the constraint '{self.target_dictionary.string(constraint)}': "
                "it has a token that is outside the target vocabulary"
            )
        return not unknown.any()

    def build_bpe(self, args: Any) -> Any:
        """Build the subword model. It leaves decoding to ``--remove-bpe sentencepiece``, if set."""
        bpe = super().build_bpe(args)
        if bpe is not None:
            self._subword_check = None
        merged = self._option("common_eval.post_process") == "sentencepiece"
        if merged and isinstance(bpe, SentencepieceBPE):
            bpe.decode = str  # decoding the words a second time would remove their spaces
        return bpe
