"""fairseq's multilingual task and mBART's, whose language tokens must not shift the links."""

from argparse import ArgumentParser, Namespace
from copy import deepcopy
from typing import Any

import torch
from fairseq.data.multilingual.multilingual_data_manager import MultilingualDatasetManager
from fairseq.data.multilingual.multilingual_utils import LangTokSpec, get_lang_tok
from fairseq.tasks.translation_from_pretrained_bart import TranslationFromPretrainedBARTTask
from fairseq.tasks.translation_multi_simple_epoch import TranslationMultiSimpleEpochTask

from fairseq_align.errors import UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.tasks.inference import InferenceTask
from fairseq_align.tasks.training import TrainingTask
from fairseq_align.tasks.translation import SinglePairTask


class _LinkingManager(MultilingualDatasetManager):
    task: "MultilingualTask"

    def load_a_dataset(
        self, split: str, data_path: str, src: str, tgt: str, combine: bool, **options: Any
    ) -> Any:
        task = self.task
        with task.without_stock_links():
            dataset = super().load_a_dataset(
                split, data_path, src=src, tgt=tgt, combine=combine, **options
            )
        if self.args.load_alignments and not self._shared_collater():
            raise UsageError(
                "fairseq drops the links of batches made with --lang-tok-replacing-bos-eos "
                "or mono_dae data. Train without those, or without --load-alignments"
            )
        if not (self.args.load_alignments or task.is_training(split)):
            return dataset
        frame = task.frame_of(src, tgt, options["langtok_spec"])
        return task.with_links(dataset, split, data_path, (src, tgt), frame, combine)


class MultilingualTask(TrainingTask, InferenceTask, TranslationMultiSimpleEpochTask):
    """``translation_multi_simple_epoch``, with links that allow for its language tokens."""

    def __init__(self, args: Namespace, langs: Any, dicts: Any, training: bool) -> None:
        if not training:  # the source dictionary will grow, so the target must not share it
            dicts = {name: deepcopy(dictionary) for name, dictionary in dicts.items()}
        super().__init__(args, langs, dicts, training)
        self.cfg = args  # the name that the other tasks use
        self.data_manager = _LinkingManager(
            args, self.lang_pairs, langs, dicts, self.sampling_method
        )
        self.data_manager.task = self
        self.set_up_inference()

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        """Add fairseq's options for this task, and ours for generating."""
        TranslationMultiSimpleEpochTask.add_args(parser)
        cls.add_inference_args(parser)

    @property
    def target_marks(self) -> list[int]:
        """The ids of the special tokens that may surround a target sentence."""
        dictionary, args = self.target_dictionary, self.args
        tokens = (
            get_lang_tok(language, args.lang_tok_style, spec)
            for spec in args.langtoks_specs
            for language in self.langs
        )
        return [dictionary.eos(), *map(dictionary.index, tokens)]

    @property
    def frame(self) -> Frame:
        """The special tokens around the sentences of the first language pair."""
        if self.args.lang_tok_replacing_bos_eos:
            raise UsageError("a model trained with --lang-tok-replacing-bos-eos cannot give links")
        return self.frame_of(self.source_langs[0], self.target_langs[0])

    def frame_of(self, source: str, target: str, specs: Any = None) -> Frame:
        """Return the special tokens around the sentences of one language pair.

        `specs` says which language's token each side gets. The default is that of the main data.
        """
        on_source, on_target = specs or self.args.langtoks[LangTokSpec.main.value]
        manager, end = self.data_manager, self.target_dictionary.eos()
        before_source = [manager.get_encoder_langtok(source, target, on_source)]
        before_target = [manager.get_decoder_langtok(target, on_target)]
        return Frame(
            tuple(filter(None, before_source)), (end,), (end, *filter(None, before_target))
        )


class MbartTask(SinglePairTask, TranslationFromPretrainedBARTTask):
    """``translation_from_pretrained_bart``, with links that allow for its language tokens."""

    def __init__(self, args: Namespace, src_dict: Any, tgt_dict: Any) -> None:
        if not args.langs:
            raise UsageError("mBART's task needs --langs, with the languages of its pretraining")
        super().__init__(args, src_dict, tgt_dict)
        self.args = args  # fairseq's task reads this, but never sets it

    @property
    def frame(self) -> Frame:
        """The source ends with its language token, and the decoder starts from the target's."""
        dictionary, args = self.target_dictionary, self.args
        start = (dictionary.bos(),) if getattr(args, "prepend_bos", False) else ()
        source = self.source_dictionary.index(f"[{args.source_lang}]")
        target = dictionary.index(f"[{args.target_lang}]")
        return Frame(start, (dictionary.eos(), source), (target, *start), (dictionary.eos(),))

    def build_dataset_for_inference(self, src_tokens: Any, *more: Any, **options: Any) -> Any:
        """Add the ``<s>`` of ``--prepend-bos``, which fairseq's task adds only in training."""
        start = torch.tensor(self.frame.before_source, dtype=torch.long)
        sources = [torch.cat([start, tokens]) for tokens in src_tokens]
        return super().build_dataset_for_inference(sources, *more, **options)
