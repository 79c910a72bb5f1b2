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
_FEWEST_WORDS_OF_A_LONE_SIDE = 6  # "Tour de France" is English too
# Our trial models knew over half of the words of a text in their language. In other languages they
# knew under 45% of the words, and at most a tenth of the different long words.
_LEAST_KNOWN_SHARE, _LEAST_KNOWN_LONG_SHARE, _LONG_WORD_BYTES = 0.5, 0.14, 4
# A small model cannot tell, and a list of terms lacks the common words of its language.
_FEWEST_HASHES, _FEWEST_LONG_WORDS, _FEWEST_WORDS_A_LINE = 5000, 30, 4
_FEWEST_PAIRS_FOR_LOSS, _MOST_PAIRS_FOR_LOSS, _LARGEST_LOSS_RATIO = 3, 8, 0.7


class _SideFit(NamedTuple):
    """How well one side of a text fits the HMM.

    Attributes:
        language: 0 or 1 if it is clearly in the model's source or target language.
        is_known: whether the HMM knows most of its different words.
        is_unknown: whether it is clearly in neither language.
    """

    language: int | None = None
    is_known: bool = False
    is_unknown: bool = False


def is_swapped(
    ensemble: Ensemble,
    languages: tuple[str, str],
    pairs: Sequence[Pair],
    names: Sequence[object],
    named_languages: tuple[str, str] | None,
) -> bool:
    """Return whether the text has the model's target language first.

    The words decide if they can, then the names of the files, and then the networks' loss.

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
    fits = [_fit(ensemble.hmm, pairs, side) if ensemble.hmm else _SideFit() for side in (0, 1)]
    ours, theirs = (list(map(coded_language, both or ())) for both in (languages, named_languages))
    are_named = named_languages is not None and all(ours + theirs)
    if not ensemble.encoder:
        for name, fit in zip(names, fits, strict=False):
            if fit.is_unknown:
                raise InputError(f"{name} seems to be in another language, {remedy}")
        if are_named and set(ours) != set(theirs) and not all(fit.is_known for fit in fits):
            named = "-".join(named_languages or ())
            raise InputError(f"by its name, {names[0]} is {named}, {remedy}")
    if (by_words := _is_swapped_by_words(fits, pairs)) is not None:
        return by_words
    if are_named and set(ours) == set(theirs):
        return ours != theirs
    return not ensemble.hmm and _translates_better_swapped(ensemble, pairs)


def has_swapped_words(hmm: Hmm, pairs: Sequence[Pair]) -> bool:
    """Return whether the words alone show that the text has the HMM's target language first."""
    return bool(_is_swapped_by_words([_fit(hmm, pairs, side) for side in (0, 1)], pairs))


def knows_words(hmm: Hmm, words: Sequence[str]) -> bool:
    """Return whether the HMM's training text had every one of these words."""
    return bool((find_rows(hmm.hashes, spell(words)[:, FORM]) < len(hmm.hashes)).all())


def _is_swapped_by_words(fits: Sequence[_SideFit], pairs: Sequence[Pair]) -> bool | None:
    """Return None unless every side that has words is clearly in one of the two languages."""
    sizes = [sum(len(pair[side]) for pair in pairs) for side in (0, 1)]
    if not all(sizes) and sum(sizes) < _FEWEST_WORDS_OF_A_LONE_SIDE:
        return None
    languages = {side: fits[side].language for side in (0, 1) if sizes[side]}
    if all(language == side for side, language in languages.items()):
        return False
    return True if all(language == 1 - side for side, language in languages.items()) else None


def _fit(hmm: Hmm, pairs: Sequence[Pair], side: int) -> _SideFit:
    lines = [pair[side].words[:_WORDS_TO_READ] for pair in pairs[:_PAIRS_TO_READ] if pair[side]]
    words = [word for line in lines for word in line if _LETTERS.search(word)]
    if not words:
        return _SideFit()
    forms = spell(words)[:, FORM]
    rows = find_rows(hmm.hashes, forms)
    counts = hmm.frequencies[:, rows] * (rows < len(hmm.hashes))  # (languages, words)
    sizes = hmm.frequencies.sum(1, keepdims=True) / len(WORD_FEATURES)
    log_probs = np.log(counts / sizes.clip(min=1) + 0.5 / max(sizes.mean(), 1))
    leads = log_probs[1] - log_probs[0]
    is_clear = abs(leads.mean()) > _LEAST_MEAN_LEAD and abs(leads.sum()) > _LEAST_TOTAL_LEAD

    def known_share(indices: Sequence[int]) -> float:
        return float((counts[:, indices] > 0).mean(1).max())

    different = np.unique(forms, return_index=True)[1].tolist()
    long = [n for n in different if len(words[n].encode(errors="replace")) >= _LONG_WORD_BYTES]
    is_unknown = (
        len(hmm.hashes) >= _FEWEST_HASHES
        and len(long) >= _FEWEST_LONG_WORDS
        and len(words) >= _FEWEST_WORDS_A_LINE * len(lines)
        and known_share(range(len(words))) < _LEAST_KNOWN_SHARE
        and known_share(long) < _LEAST_KNOWN_LONG_SHARE
    )
    is_known = known_share(long or different) > _LEAST_KNOWN_SHARE
    return _SideFit(int(leads.mean() > 0) if is_clear else None, is_known, is_unknown)


def _translates_better_swapped(ensemble: Ensemble, pairs: Sequence[Pair]) -> bool:
    """The networks share one vocabulary between their languages, so only their loss can tell."""
    networks = ensemble.networks
    usable = [pair for pair in pairs if all(0 < len(side) <= _WORDS_TO_READ for side in pair)]
    if networks is None or networks.unlearned or len(usable) < _FEWEST_PAIRS_FOR_LOSS:
        return False
    usable = usable[:_MOST_PAIRS_FOR_LOSS]
    swapped_loss = networks.translation_loss([pair[::-1] for pair in usable])
    return swapped_loss < _LARGEST_LOSS_RATIO * networks.translation_loss(usable)
