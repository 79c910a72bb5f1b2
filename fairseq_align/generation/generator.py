"""The generator that implements ``--print-alignment``."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import EnsembleModel
from torch import Tensor

from fairseq_align.generation.extraction import Matrix, PairAttention, read_attention, uses_null
from fairseq_align.generation.frame import Frame
from fairseq_align.generation.printed import PrintedLinks, printed_words
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.transformer_align import TransformerAlignModel

Hypotheses = list[list[dict[str, Any]]]


class _CachingEnsemble(EnsembleModel):
    """Keeps the encoder's output from beam search, so that it is not computed again for links."""

    encoder_outs: list[Any] | None = None

    def forward_encoder(self, net_input: dict[str, Tensor]) -> list[Any] | None:
        self.encoder_outs = super().forward_encoder(net_input)
        return self.encoder_outs


class LinkingGenerator:
    """Adds links to the best hypotheses of fairseq's beam search, sampler or reference scorer.

    It also replaces their ``attention`` with the ``(source + 1, target + 1)`` matrix that the links
    were read from.

    Args:
        search: fairseq's object that finds or scores the hypotheses.
        source_dictionary: may have grown past `source_size` entries, to keep the spelling of
            unknown tokens. The networks see those tokens as ``<unk>``.
        remove_bpe: how the printed lines merge tokens into words.
        replacements: if not None, each ``<unk>`` is replaced by the source word that it attends
            to most, or by that word's entry in this mapping.
        text_only: do not count language tokens, even where fairseq's commands print them.
    """

    def __init__(
        self,
        search: Any,
        source_dictionary: Dictionary,
        source_size: int,
        target_dictionary: Dictionary,
        frame: Frame,
        *,
        nbest: int,
        soft: bool,
        remove_bpe: str | None,
        replacements: dict[str, str] | None,
        choice: HeadChoice = DEFAULT_HEADS,
        text_only: bool = False,
    ) -> None:
        self._search, self._frame, self._choice = search, frame, choice
        self._source_dictionary, self._source_size = source_dictionary, source_size
        self._target_dictionary = target_dictionary
        self._nbest, self._soft, self._remove_bpe = nbest, soft, remove_bpe
        self._replacements, self._text_only = replacements, text_only
        self._ensemble = None
        ensemble: Any = getattr(search, "model", None)
        # Only our Transformers' output is reused. Beam search changes some others' in place.
        if type(ensemble) is EnsembleModel and all(
            isinstance(model, TransformerAlignModel | HfAlignModel) for model in ensemble.models
        ):
            self._ensemble = search.model = _CachingEnsemble(list(ensemble.models))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._search, name)

    @torch.no_grad()
    def generate(self, models: Sequence[Any], sample: dict[str, Any], **options: Any) -> Hypotheses:
        """Search as usual, and then add links to the hypotheses that will be printed."""
        spelled = sample["net_input"]["src_tokens"]
        source = spelled.masked_fill(spelled >= self._source_size, self._source_dictionary.unk())
        sample = {**sample, "net_input": {**sample["net_input"], "src_tokens": source}}
        hypotheses: Hypotheses = self._search.generate(models, sample, **options)

        printed = [(row, h) for row, beam in enumerate(hypotheses) for h in beam[: self._nbest]]
        if not printed:
            return hypotheses
        rows = torch.tensor([row for row, _ in printed], device=source.device)
        frame = self._frame
        places = [frame.target_text(hypothesis["tokens"].tolist()) for _, hypothesis in printed]
        targets = [h["tokens"][place] for (_, h), place in zip(printed, places, strict=True)]
        encoder_outs = None
        if self._ensemble is not None:
            models = self._ensemble.models
            encoder_outs = self._ensemble.reorder_encoder_out(self._ensemble.encoder_outs, rows)
        attentions = read_attention(
            models, source[rows], targets, encoder_outs, self._choice, frame
        )
        null = uses_null(models, self._choice)

        pad = self._source_dictionary.pad()
        sources = [[i for i in ids if i != pad] for ids in spelled.tolist()]
        for (row, hypothesis), place, attention in zip(printed, places, attentions, strict=True):
            text = frame.source_text(len(sources[row]))
            words = self._words(sources[row], text, self._source_dictionary)
            tokens = hypothesis["tokens"] = hypothesis["tokens"].clone()
            if self._replacements is not None and words:
                self._replace_unknowns(tokens[place], attention, sources[row][text], words)
            stripped = getattr(self._search, "symbols_to_strip_from_output", ())
            target_words = self._words(tokens.tolist(), place, self._target_dictionary, stripped)
            found = PairAttention(attention, null, words, target_words)
            hypothesis["alignment"] = PrintedLinks(found, self._soft)
            # Add a row for the end of the target, which attends to the end of the source.
            ends = np.eye(1, len(words) + 1, len(words), np.float32)
            hypothesis["attention"] = torch.tensor(np.vstack([attention, ends]).T).to(source.device)
        return hypotheses

    def _words(
        self, ids: list[int], text: slice, dictionary: Dictionary, stripped: Iterable[int] = ()
    ) -> list[int]:
        """Return the index of the word of each token in ``ids[text]``."""
        if self._text_only:
            return printed_words(ids[text], dictionary, self._remove_bpe)
        return printed_words(ids, dictionary, self._remove_bpe, stripped)[text]

    def _replace_unknowns(
        self, tokens: Tensor, attention: Matrix, source: list[int], words: list[int]
    ) -> None:
        for position in tokens.eq(self._target_dictionary.unk()).nonzero().flatten().tolist():
            best = int(attention[position, :-1].argmax())
            if self._remove_bpe == "sentencepiece":  # here <unk> is only a part of a word
                copied = [source[best]]
            else:
                copied = [i for i, word in zip(source, words, strict=True) if word == words[best]]
            if text := self._source_dictionary.string(copied, self._remove_bpe):
                text = (self._replacements or {}).get(text, text)
                tokens[position] = self._target_dictionary.add_symbol(text)
