"""Removing private words from an HMM that was trained before such words were left out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import WORD_FEATURES, spell

_COPIED_SHARE = 0.1  # of a word's occurrences that are linked to the same word


def without_private_words(model: Hmm, public: NDArray[np.uint64]) -> Hmm:
    """Return `model` without the rows that may belong to a long number, an address or a URL.

    A hash cannot be read, so this removes every word that behaves like one of those: a word that is
    copied into its translation, or that only one pair had. It also removes every word, prefix and
    suffix that is a number of three to five digits.

    Args:
        public: hashes that are known to be of ordinary words. Their rows stay.
    """
    if model.lacks_private_words:
        return model
    frequencies = model.frequencies[:, :-1]
    sources, targets = np.divmod(model.pairs, 1 << 32)
    is_copy = sources == targets
    copies = np.bincount(sources[is_copy], model.counts[is_copy].sum(1), len(model.hashes))
    numbers = (f"{number:0{digits}}" for digits in (3, 4, 5) for number in range(10**digits))
    is_suspect = (
        (copies >= _COPIED_SHARE * frequencies.sum(0))
        | (frequencies.max(0) <= 1)
        | np.isin(model.hashes, spell(numbers)[:, : len(WORD_FEATURES)])
    )
    kept = model.hashes[~is_suspect | np.isin(model.hashes, public)]
    return replace(model.with_hashes(kept), lacks_private_words=True)
