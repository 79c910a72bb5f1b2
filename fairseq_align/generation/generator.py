"""The generator behind ``--print-alignment``."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import EnsembleModel
from torch import Tensor

from fairseq_align.generation.extraction import Reading, read_attention, uses_null
from fairseq_align.generation.printed import PrintedLinks, printed_words

Hypotheses = list[list[dict[str, Any]]]


class _RememberingEnsemble(EnsembleModel):
    """Keeps the encoder's output from beam search, so that links need not compute it again."""

    encoder_outs: list[Any] | None = None

    def forward_encoder(self, net_input: dict[str, Tensor]) -> list[Any] | None:
        self.encoder_outs = super().forward_encoder(net_input)
        return self.encoder_outs


class LinkingGenerator:
    """Adds links to the best hypotheses of fairseq's beam search, sampler or reference scorer.

    Args:
        search: what finds or scores the hypotheses.
        source_dictionary: may have grown past `source_size` entries, to keep the spelling of
            unknown tokens. The networks see those as ``<unk>``.
        remove_bpe: how the printed lines merge tokens into words.
    """

    def __init__(
        self,
        search: Any,
        source_dictionary: Dictionary,
        source_size: int,
        target_dictionary: Dictionary,
        *,
        nbest: int,
        soft: bool,
        remove_bpe: str | None,
    ) -> None:
        self._search = search
        self._source_dictionary, self._source_size = source_dictionary, source_size
        self._target_dictionary = target_dictionary
        self._nbest, self._soft, self._remove_bpe = nbest, soft, remove_bpe
        self._ensemble = None
        if type(getattr(search, "model", None)) is EnsembleModel:
            self._ensemble = search.model = _RememberingEnsemble(list(search.model.models))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._search, name)

    @torch.no_grad()
    def generate(self, models: Sequence[Any], sample: dict[str, Any], **options: Any) -> Hypotheses:
        spelled = sample["net_input"]["src_tokens"]
        source = spelled.masked_fill(spelled >= self._source_size, self._source_dictionary.unk())
        sample = {**sample, "net_input": {**sample["net_input"], "src_tokens": source}}
        hypotheses: Hypotheses = self._search.generate(models, sample, **options)

        printed = [(row, h) for row, beam in enumerate(hypotheses) for h in beam[: self._nbest]]
        if not printed:
            return hypotheses
        rows = torch.tensor([row for row, _ in printed], device=source.device)
        targets = [hypothesis["tokens"][:-1] for _, hypothesis in printed]
        encoder_outs = None
        if self._ensemble is not None:
            models = self._ensemble.models
            encoder_outs = self._ensemble.reorder_encoder_out(self._ensemble.encoder_outs, rows)
        attentions = read_attention(models, source[rows], targets, encoder_outs)

        pad = self._source_dictionary.pad()
        source_words = [
            self._words([i for i in ids if i != pad][:-1], self._source_dictionary)
            for ids in spelled.tolist()
        ]
        for (row, hypothesis), target, attention in zip(printed, targets, attentions, strict=True):
            target_words = self._words(target.tolist(), self._target_dictionary)
            reading = Reading(attention, uses_null(models), source_words[row], target_words)
            hypothesis["alignment"] = PrintedLinks(reading, self._soft)
        return hypotheses

    def _words(self, ids: list[int], dictionary: Dictionary) -> list[int]:
        return printed_words(
            ids, dictionary, self._remove_bpe, {dictionary.bos(), dictionary.eos()}
        )
