"""Checking that a text is in a model's languages, and in their order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import FORM, WORD_FEATURES, find_rows, spell
from fairseq_align.errors import InputError
from fairseq_align.text.languages import coded_language
from fairseq_align.text.words import Pair

_LETTERS = re.compile(r"[^\W\d_]")
_PAIRS_TO_READ, _WORDS_TO_READ = 200, 100
# In nats: how much likelier one language must make the average word, and all words together.
_LEAST_MEAN_LEAD, _LEAST_TOTAL_LEAD = 1.0, 5.0
# Of a text's different words, our trial models knew 22% or more if it had their language, and at
# most 13% if it did not. A model of a few hundred words cannot tell.
_LEAST_KNOWN_SHARE, _FEWEST_DIFFERENT_WORDS, _FEWEST_HASHES = 0.16, 30, 5000
_FEWEST_PAIRS_FOR_LOSS, _MOST_PAIRS_FOR_LOSS, _LARGEST_LOSS_RATIO = 3, 8, 0.7


class _SideFit(NamedTuple):
    """How well one side of a text fits the HMM.

    Attributes:
        language: 0 or 1 if it is clearly in the model's source or target language.
        is_unknown: whether it is clearly in neither.
    """

    language: int | None
    is_unknown: bool


def is_swapped(
    ensemble: Ensemble,
    languages: tuple[str, str],
    pairs: Sequence[Pair],
    names: Sequence[object],
    named_languages: tuple[str, str] | None,
) -> bool:
    """Return whether the text has the model's target language first.

    The words decide if they can, and otherwise the names of the files do.

    Args:
        languages: the model's.
        pairs: the start of the text. One side is empty if it is still to be translated.
        names: of the text's two sides, for messages.
        named_languages: those that the names of the files suggest.

    Raises:
        InputError: if the text is in another language, and no encoder can make up for that.
    """
    if not (ensemble.hmm or ensemble.networks):
        return False
    remedy = (
        f"but the model is for {languages[0]} and {languages[1]}. Use a model of its languages, "
        "or `labse`, which has over 100. To go on anyway, pass --no-language-check"
    )
    if ensemble.hmm:
        source, target = (_fit(ensemble.hmm, pairs, side) for side in (0, 1))
        for name, fit in zip(names, (source, target), strict=False):
            if fit.is_unknown and not ensemble.encoder:
                raise InputError(f"{name} seems to be in another language, {remedy}")
        # A side in the other side's language votes for a swap. An empty side has no vote.
        votes = {
            None if fit.language is None else fit.language != side
            for side, fit in enumerate((source, target))
            if any(pair[side] for pair in pairs)
        }
        if votes in ({True}, {False}):
            return True in votes
    ours, theirs = (list(map(coded_language, both or ())) for both in (languages, named_languages))
    if named_languages and all(ours + theirs):
        if set(ours) == set(theirs):
            return ours != theirs
        if not ensemble.encoder:
            raise InputError(f"by its name, {names[0]} is {'-'.join(named_languages)}, {remedy}")
    return not ensemble.hmm and _translates_better_swapped(ensemble, pairs)


def _fit(hmm: Hmm, pairs: Sequence[Pair], side: int) -> _SideFit:
    every = (word for pair in pairs[:_PAIRS_TO_READ] for word in pair[side].words[:_WORDS_TO_READ])
    words = list(filter(_LETTERS.search, every))
    if not words:
        return _SideFit(None, False)
    forms = spell(words)[:, FORM]
    counts = hmm.frequencies[:, find_rows(hmm.hashes, forms)]  # (languages, words)
    sizes = hmm.frequencies.sum(1, keepdims=True) / len(WORD_FEATURES)
    log_probs = np.log(counts / sizes.clip(min=1) + 0.5 / max(sizes.mean(), 1))
    leads = log_probs[1] - log_probs[0]
    is_clear = abs(leads.mean()) > _LEAST_MEAN_LEAD and abs(leads.sum()) > _LEAST_TOTAL_LEAD
    _, first_uses = np.unique(forms, return_index=True)
    can_tell = len(first_uses) >= _FEWEST_DIFFERENT_WORDS and len(hmm.hashes) >= _FEWEST_HASHES
    known_share = (counts[:, first_uses] > 0).mean(1).max()
    language = int(leads.mean() > 0) if is_clear else None
    return _SideFit(language, can_tell and known_share < _LEAST_KNOWN_SHARE)


def _translates_better_swapped(ensemble: Ensemble, pairs: Sequence[Pair]) -> bool:
    """The networks share one vocabulary between their languages, so only their loss can tell."""
    networks = ensemble.networks
    usable = [pair for pair in pairs if all(0 < len(side) <= _WORDS_TO_READ for side in pair)]
    if networks is None or networks.unlearned or len(usable) < _FEWEST_PAIRS_FOR_LOSS:
        return False
    usable = usable[:_MOST_PAIRS_FOR_LOSS]
    swapped_loss = networks.translation_loss([pair[::-1] for pair in usable])
    return swapped_loss < _LARGEST_LOSS_RATIO * networks.translation_loss(usable)
