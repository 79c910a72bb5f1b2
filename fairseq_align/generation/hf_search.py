"""Translating text with a pretrained translator, by transformers' own search and settings."""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import torch

from fairseq_align.generation.search import by_length_limit
from fairseq_align.generation.unknown_tokens import with_copies, with_letters
from fairseq_align.models.hf.languages import choose_direction
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.hf.subwords import UNKNOWN
from fairseq_align.runtime.streaming import by_length
from fairseq_align.text.languages import language

# The source tokens in a batch, times the beam size. A batch runs until its last sentence ends.
_BEAM_TOKENS = 2000


class HfSearch:
    """The search for one direction. It refuses a `reverse` that the translator does not have."""

    def __init__(self, model: HfAlignModel, reverse: bool) -> None:
        self._model, self._direction = model, model.direction
        if reverse:
            source, target = model.direction.languages
            self._direction = choose_direction(model.files, model.tokenizer, (target, source))

    def translations(self, texts: Sequence[str], beam: int | None) -> list[list[str]]:
        """Return the translations of each text, best first, but none that is empty or cut off.

        Args:
            beam: by default, that of the translator's settings.
        """
        direction, (reader, writer) = self._direction, self._model.subwords
        beam = beam or direction.generation.num_beams or 1
        sources = [reader.encode(text) for text in texts]
        room = self._model.encoder.max_positions()
        found: list[list[str]] = [[] for _ in texts]
        for limit, group in self._by_limit([len(s) * (len(s) < room) for s in sources]).items():
            for batch in by_length([len(sources[n]) for n in group], _BEAM_TOKENS // beam):
                numbers = [group[n] for n in batch]
                beams = self._search([sources[n] for n in numbers], beam, limit)
                for n, best in zip(numbers, beams, strict=True):
                    written = (self._without_unknown(writer.decode(ids), texts[n]) for ids in best)
                    found[n] = [text for text in written if any(map(str.isalnum, text))]
        return found

    def _by_limit(self, lengths: list[int]) -> dict[int, list[int]]:
        """Without a limit in the translator's settings, transformers would stop after 20 tokens."""
        settings, start = self._direction.generation, len(self._direction.before_target)
        own = settings.max_new_tokens + 1 if settings.max_new_tokens else settings.max_length
        groups: dict[int, list[int]] = {}
        for limit, group in by_length_limit(lengths).items():
            groups.setdefault(min(own or start + limit, self._model.decoder.limit), []).extend(
                group
            )
        return groups

    @torch.no_grad()
    def _search(self, sources: list[list[int]], beam: int, limit: int) -> list[list[list[int]]]:
        """Return the tokenizer's ids for each source's translations that end before `limit`."""
        direction, network, tokenizer = (
            self._direction,
            self._model.translator,
            self._model.tokenizer,
        )
        settings = deepcopy(direction.generation)
        settings.num_beams = settings.num_return_sequences = beam
        settings.max_length, settings.max_new_tokens = limit, None
        settings.return_dict_in_generate = False
        framed = [[*direction.before_source, *ids, *direction.after_source] for ids in sources]
        batch = tokenizer.pad({"input_ids": framed}, padding_side="right", return_tensors="pt")
        written = network.generate(**batch.to(network.device), generation_config=settings)
        # An end at the very limit may have been forced there.
        rows = written[:, len(direction.before_target) : limit - 1].unflatten(0, (-1, beam))
        end = tokenizer.eos_token_id
        return [[ids[: ids.index(end)] for ids in best if end in ids] for best in rows.tolist()]

    def _without_unknown(self, translation: str, source: str) -> str:
        """Replace each ``<unk>``. If one stays unknown, the translation is of no use: return ""."""
        if UNKNOWN in translation:
            reader, writer = self._model.subwords
            translation = with_letters(
                with_copies(translation, source, reader),
                language(self._direction.languages[1]),
                writer,
                partial(self._log_probability, source),
            )
        if UNKNOWN in translation:
            return ""
        return re.sub(r"[^\S\xa0\u202f]+", " ", translation).strip()

    @torch.no_grad()
    def _log_probability(self, source: str, translation: str) -> float:
        direction, network = self._direction, self._model.translator
        reader, writer = self._model.subwords
        read, written = (
            torch.tensor([ids], device=network.device)
            for ids in (
                [*direction.before_source, *reader.encode(source), *direction.after_source],
                [*direction.before_target, *writer.encode(translation)],
            )
        )
        logits = network(input_ids=read, decoder_input_ids=written[:, :-1]).logits[0]
        return -float(torch.nn.functional.cross_entropy(logits, written[0, 1:], reduction="sum"))
