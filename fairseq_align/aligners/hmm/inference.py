"""Both directions' link probabilities for a batch of pairs, compiled by numba."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.lanes import prefetch
from fairseq_align.aligners.hmm.lattice import KINDS, posteriors
from fairseq_align.aligners.hmm.pair_table import Integers, first_slot, slot_of
from fairseq_align.aligners.hmm.spelling import COLUMNS, FORM, SUFFIX, WORD_FEATURES
from fairseq_align.aligners.interface import Floats

# A word's counts are smoothed as if it had also been linked this many times to other words.
_SMOOTHING = _KIND_SMOOTHING = np.float32(10)
# The prior odds of a link, and what is added to them if the two words are spelled the same.
_UNLIKE, _ALIKE = np.float32(2), np.float32(100)
_FEATURES, _BIT_SETS, _ZERO = len(WORD_FEATURES), COLUMNS - len(WORD_FEATURES), np.float32(0)


class Tokens(NamedTuple):
    """One side of a batch. Pair n has the tokens from ``starts[n]`` to ``starts[n + 1]``.

    Args:
        rows: ``(tokens, features)``, each feature's row in the model.
        bigrams: ``(tokens, 4)``, a bit set of letter pairs.
        linked: ``(tokens, features)``, how many words of the other side each feature has produced.
        rarity: ``(tokens, features)``, one over each feature's share of this side's words.
        leaving: ``(tokens, KINDS)``, the factors on the jumps that start at each word.
        arriving: ``(tokens, KINDS)``, the factors on the jumps that generate each word.
    """

    starts: Integers
    rows: Integers
    bigrams: NDArray[np.uint64]
    linked: Floats
    rarity: Floats
    leaving: Floats
    arriving: Floats


@compiled
def infer(
    sides: tuple[Tokens, Tokens],
    keys: Integers,
    counts: Floats,
    jumps: Floats,
    cells: Floats,
    seen_jumps: Floats,
    seen_kinds: tuple[Floats, Floats],
    mean_odds: Floats,
) -> None:
    """Fill `cells`, ``(2, cells)``: every pair's ``(source, target)`` matrix in each direction.

    Args:
        keys, counts: the arrays of a `PairTable`.
        cells: on entry, what these same pairs have added to `counts`. That is subtracted, so that
            a rare word cannot confirm its own links.
        seen_jumps: ``(2, JUMPS)``. The expected count of each jump is added to it.
        seen_kinds: ``(2, tokens, KINDS)`` for each side. The same for the kinds of jump that leave
            each word, and then for those that generate it.
        mean_odds: ``(cells,)``. It gets the mean of the `lexical_odds` of the two directions.
    """
    source, target = sides
    seen_source, seen_target = seen_kinds
    first = 0
    for pair in range(len(source.starts) - 1):
        i = slice(source.starts[pair], source.starts[pair + 1])
        j = slice(target.starts[pair], target.starts[pair + 1])
        sources, targets = i.stop - i.start, j.stop - j.start
        here = slice(first, first + sources * targets)
        first = here.stop
        if not (sources and targets):
            continue
        own = cells[:, here].copy().reshape(2, sources, targets)
        odds = lexical_odds(sides, i, j, keys, counts, own)
        mean_odds[here] = ((odds[0] + odds[1]) / np.float32(2)).ravel()
        cells[0, here] = posteriors(
            odds[0].T.copy(),
            jumps[0],
            (source.leaving[i], target.arriving[j]),
            seen_jumps[0],
            (seen_source[0, i], seen_target[1, j]),
        ).T.ravel()
        cells[1, here] = posteriors(
            odds[1],
            jumps[1],
            (target.leaving[j], source.arriving[i]),
            seen_jumps[1],
            (seen_target[0, j], seen_source[1, i]),
        ).ravel()


@compiled
def lexical_odds(
    sides: tuple[Tokens, Tokens], i: slice, j: slice, keys: Integers, counts: Floats, own: Floats
) -> Floats:
    """Return ``(2, source, target)``: how much likelier each word is with each partner than alone.

    Each value is a mean over the word's features. `own` has the same shape, and holds the counts to
    leave out. `i` and `j` select one pair's tokens.
    """
    source, target = sides
    sources, targets = source.rows[i], target.rows[j]
    source_rarity, target_rarity = source.rarity[i], target.rarity[j]
    per_source = _one_over(source.linked[i], own[0])
    per_target = _one_over(target.linked[j], own[1].T)
    odds = likeness(source.bigrams[i], target.bigrams[j])
    # With the target words innermost, the arithmetic runs on several of them at once.
    target_rarity, per_target = target_rarity.T.copy(), per_target.T.copy()
    size = len(targets)
    seen = np.empty((2, _FEATURES, size), np.float32)
    priors, forward, reverse = np.empty(size, "f4"), np.empty(size, "f4"), np.empty(size, "f4")
    slots = np.empty((size, _FEATURES), np.uint64)
    for s in range(len(sources)):
        # Most of a look-up is waiting for memory, so ask for a whole row's slots first.
        for t in range(size):
            for feature in range(_FEATURES):
                key = sources[s, feature] << 32 | targets[t, feature]
                slots[t, feature] = first_slot(key, len(keys))
                prefetch(keys, slots[t, feature])
        for t in range(size):
            for feature in range(_FEATURES):
                key = sources[s, feature] << 32 | targets[t, feature]
                slot = slot_of(keys, key, slots[t, feature])
                seen[0, feature, t] = max(counts[slot, 0] - own[0, s, t], _ZERO)
                seen[1, feature, t] = max(counts[slot, 1] - own[1, s, t], _ZERO)
            priors[t] = _SMOOTHING * (_UNLIKE + _ALIKE * odds[0, s, t] ** 3)
            forward[t] = reverse[t] = 0
        for feature in range(_FEATURES):
            share, rarity = per_source[s, feature], source_rarity[s, feature]
            # The square root keeps one feature with extreme odds from outweighing the others.
            for t in range(size):
                ahead = seen[0, feature, t] * target_rarity[feature, t]
                forward[t] += np.sqrt((ahead + priors[t]) * share)
            for t in range(size):
                back = seen[1, feature, t] * rarity
                reverse[t] += np.sqrt((back + priors[t]) * per_target[feature, t])
        for t in range(size):
            odds[0, s, t] = (forward[t] / _FEATURES) ** 2
            odds[1, s, t] = (reverse[t] / _FEATURES) ** 2
    return odds


@compiled
def jump_factors(seen: Floats, usual: Floats, rows: Integers) -> Floats:
    """Return ``(tokens, KINDS)``: how much each word changes the `usual` rate of each kind of jump.

    `seen` is ``(rows, KINDS)``. A rare word gets about the factors of its suffix.
    """
    factors = np.empty((len(rows), KINDS), np.float32)
    for token in range(len(rows)):
        for kind in range(KINDS):
            factors[token, kind] = usual[kind]
        for feature in (SUFFIX, FORM):
            total = _ZERO
            for kind in range(KINDS):
                factors[token, kind] *= _KIND_SMOOTHING
                factors[token, kind] += seen[rows[token, feature], kind]
                total += factors[token, kind]
            for kind in range(KINDS):
                factors[token, kind] /= total
        for kind in range(KINDS):
            factors[token, kind] = max(factors[token, kind] / usual[kind], 1e-4)
    return factors


@compiled
def _one_over(linked: Floats, own: Floats) -> Floats:
    """Return ``(words, features)``: one over each smoothed total, without the counts in `own`."""
    inverse = np.empty_like(linked)
    for word in range(len(linked)):
        total = own[word].sum()
        for feature in range(_FEATURES):
            inverse[word, feature] = 1 / (max(linked[word, feature] - total, _ZERO) + _SMOOTHING)
    return inverse


@compiled
def likeness(sources: NDArray[np.uint64], targets: NDArray[np.uint64]) -> Floats:
    """Return ``(2, source, target)``, whose first half holds the bit sets' Dice coefficients."""
    dice = np.empty((2, len(sources), len(targets)), np.float32)
    for s in range(len(sources)):
        for t in range(len(targets)):
            shared, total = 0, 1
            for n in range(_BIT_SETS):
                shared += _bits(sources[s, n] & targets[t, n])
                total += _bits(sources[s, n]) + _bits(targets[t, n])
            dice[0, s, t] = 2 * shared / total
    return dice


@compiled
def _bits(number: np.uint64) -> int:
    count = 0
    while number:  # the compiler turns this loop into one instruction
        number &= number - np.uint64(1)
        count += 1
    return count
