"""Translating subwords with fairseq's beam search."""

from collections.abc import Sequence

import torch
from fairseq.sequence_generator import SequenceGenerator

from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.runtime.streaming import by_length
from fairseq_align.text.subwords import Pieces

BEAM_TOKENS = 6000  # the source tokens in a batch, times the beam size


@torch.no_grad()
def best_translations(
    network: ForcedAligner, sources: Sequence[Pieces], beam: int
) -> list[list[list[str]]]:
    """Return the tokens of each source's translations, best first. An empty source has none."""
    dictionary = network.target_dictionary
    hidden = {*range(dictionary.unk()), *network.frame.before_target}
    start, *forced = network.frame.before_target
    translations: list[list[list[str]]] = [[] for _ in sources]
    for limit, group in by_length_limit([len(s.tokens) for s in sources]).items():
        search = SequenceGenerator(network.models, dictionary, beam, max_len_b=limit, eos=start)
        for batch in by_length([len(sources[n].tokens) for n in group], BEAM_TOKENS // beam):
            ids = network.pad([network.source_ids(sources[group[n]]) for n in batch])
            lengths = ids.ne(network.source_dictionary.pad()).sum(1)
            sample = {"net_input": {"src_tokens": ids, "src_lengths": lengths}}
            prefix = ids.new_tensor([forced] * len(ids)) if forced else None
            beams = search.generate(network.models, sample, prefix_tokens=prefix)
            for n, found in zip(batch, beams, strict=True):
                translations[group[n]] = [
                    [dictionary[i] for i in hypothesis["tokens"].tolist() if i not in hidden]
                    for hypothesis in found
                ]
    return translations


def by_length_limit(lengths: Sequence[int]) -> dict[int, list[int]]:
    """Group the indices of the non-empty sources by the maximum length of their translations.

    The maximum is three times the source's length, after rounding that up to a multiple of 16. It
    therefore does not depend on the other sentences in a batch.
    """
    groups: dict[int, list[int]] = {}
    for n, length in enumerate(lengths):
        if length:
            groups.setdefault(3 * 16 * (length // 16 + 1), []).append(n)
    return groups
