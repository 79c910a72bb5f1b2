"""The object that ``from_pretrained`` returns, extended to give links."""

from argparse import Namespace
from copy import deepcopy
from typing import Any

from fairseq import hub_utils, utils
from fairseq.data import LanguagePairDataset
from fairseq.data.encoders.fastbpe import fastBPE
from fairseq.data.encoders.sentencepiece_bpe import SentencepieceBPE
from fairseq.data.encoders.subword_nmt_bpe import SubwordNMTBPE
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.generation.unsplit_text import SubwordCheck, subword_options

_REMOVE_BPE = {SentencepieceBPE: "sentencepiece", SubwordNMTBPE: "@@ ", fastBPE: "@@ "}


class LinkedText(str):
    """A translation. Its `alignment` holds the links between the source's words and its own."""

    alignment: list[Any]


class GeneratorHubInterface(hub_utils.GeneratorHubInterface):
    """fairseq's hub interface with links. For tasks other than ours, nothing changes."""

    def __init__(self, cfg: Any, task: Any, models: Any) -> None:
        super().__init__(cfg, task, models)
        # The task's own dictionary grows, to keep the spelling of unknown tokens.
        self.src_dict = deepcopy(task.source_dictionary)
        self._subword_checks = {
            "source": SubwordCheck(self.src_dict),
            "target": SubwordCheck(self.tgt_dict),
        }

    @property
    def _has_our_task(self) -> bool:
        return hasattr(self.task, "spelled_source_ids")

    def _wants_links(self, options: dict[str, Any]) -> bool:
        asked = options.get("print_alignment", self.cfg.generation.print_alignment)
        return self._has_our_task and bool(asked)

    def encode(self, sentence: str) -> Tensor:
        """Return the ids of a source sentence. Refuse text that still needs a subword model."""
        if not self._has_our_task:
            return super().encode(sentence)
        return self.binarize(self._split(sentence, "source"))

    def generate(self, tokenized_sentences: Any, beam: int = 5, *args: Any, **options: Any) -> Any:
        """Generate from ids. With ``print_alignment``, every hypothesis in the beam gets links."""
        if self._wants_links(options):
            # The caller gets the whole beam, and counts words without any language tokens.
            options = {"nbest": beam, "text_only": True, **options}
        return super().generate(tokenized_sentences, beam, *args, **options)

    def sample(self, sentences: Any, beam: int = 1, verbose: bool = False, **options: Any) -> Any:
        """Translate text. With ``print_alignment``, each result also has an ``alignment``."""
        if isinstance(sentences, str) or not self._wants_links(options):
            return super().sample(sentences, beam, verbose, **options)
        sources = [self._encode_spelled(sentence) for sentence in sentences]
        options = {"nbest": 1, "remove_bpe": _REMOVE_BPE.get(type(self.bpe)), **options}
        translations = []
        for best, *_ in self.generate(sources, beam, verbose, **options):
            text = self.task.frame.target_text(best["tokens"].tolist())
            translations.append(LinkedText(self.decode(best["tokens"][text])))
            translations[-1].alignment = best["alignment"]
        return translations

    def score(self, sentences: Any, *args: Any, targets: Any = None, **options: Any) -> Any:
        """Score `targets` as translations of `sentences`. Each result is a hypothesis."""
        if not self._has_our_task:
            return super().score(sentences, *args, **options)
        if targets is None and args and not isinstance(args[0], bool):
            targets = args[0]
        if targets is None:
            raise UsageError("a translation model scores pairs: call score(sources, targets=...)")
        if isinstance(sentences, str):
            return self.score([sentences], targets=[targets], **options)[0]

        settings = {**self.cfg.generation, "remove_bpe": _REMOVE_BPE.get(type(self.bpe)), **options}
        scorer = self.task.build_generator(
            self.models, Namespace(**{**settings, "score_reference": True, "text_only": True})
        )
        encode = self._encode_spelled if self._wants_links(options) else self.encode
        results = []
        for sentence, target in zip(sentences, targets, strict=True):
            source = encode(sentence)
            subwords = self._split(target, "target")
            ids = self.tgt_dict.encode_line(subwords, add_if_not_exist=False).long()
            pair = self._pair(source, ids)
            batch = utils.apply_to_sample(lambda t: t.to(self.device), pair.collater([pair[0]]))
            ((result,),) = self.task.inference_step(scorer, self.models, batch)
            if not self._wants_links(options) and result["attention"] is not None:
                result["attention"] = result["attention"].T  # the layout that `generate` returns
            results.append(result)
        return results

    def _pair(self, source: Tensor, target: Tensor) -> LanguagePairDataset:
        """Return a dataset of one pair, in which the task's frame replaces each end token."""
        frame = self.task.frame
        start, *before = frame.before_target
        source = source.new_tensor([*frame.before_source, *source[:-1], *frame.after_source])
        target = target.new_tensor([*before, *target[:-1], *frame.after_target, start])
        return LanguagePairDataset(
            [source], [len(source)], self.src_dict, [target], [len(target)], eos=start
        )

    def _split(self, sentence: str, side: str) -> str:
        sentence = self.tokenize(sentence)
        if self.bpe is None:
            remedy = (
                f"Pass {subword_options(self.task.cfg.data, as_flags=False)} to from_pretrained"
            )
            self._subword_checks[side].require_split([sentence], remedy)
        return self.apply_bpe(sentence)

    def _encode_spelled(self, sentence: str) -> Tensor:
        return self.task.spelled_source_ids(self._split(sentence, "source"))
