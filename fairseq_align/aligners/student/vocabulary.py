"""Choosing the words that a student knows, and making their vectors."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.classifier.model import own_hashes
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import FORM, find_rows, spell
from fairseq_align.aligners.interface import Floats
from fairseq_align.aligners.student.graph import LENGTH, Vocabulary
from fairseq_align.text.private_words import private_words
from fairseq_align.text.words import Pair

_MOST_WORDS, _WORDS_AT_ONCE, _DIM = 100_000, 2000, 128
_FEWEST_SIGHTINGS = 5  # for an embedding
_LEAST_COUNT, _SMOOTHING = 1.5, 0.3  # for finding what the vectors of translations share


def public_words(pair: Pair) -> list[str]:
    """Return the words of both sides, but for those that a model must not store."""
    sides = ((side.words, private_words(side.words)) for side in pair)
    return [word for words, private in sides for n, word in enumerate(words) if n not in private]


def word_vectors(
    counts: Counter[str], embed: Callable[[Sequence[str]], Floats], hmm: Hmm
) -> tuple[NDArray[np.uint64], NDArray[np.int8]]:
    """Return the `words` and the `vectors` of a `Vocabulary`, for the most frequent words.

    Args:
        embed: returns the encoder's own vectors of some words, ``(words, dim)``.
    """
    words = [word for word, _ in counts.most_common(_MOST_WORDS)] or [""]
    # Spellings that differ only in case or accents have one hash, and the most frequent wins.
    hashes, chosen = np.unique(spell(words)[:, FORM], return_index=True)
    parts = np.array_split(chosen, len(chosen) // _WORDS_AT_ONCE + 1)
    vectors = [_unit(embed([words[n] for n in part])).astype(np.float16) for part in parts]
    mean = np.sum([part.sum(0, np.float32) for part in vectors], 0) / len(hashes)
    projection = _projection(hashes, np.concatenate(vectors), mean, hmm)
    short = np.concatenate([*(_unit((part - mean) @ projection) for part in vectors), [[0] * _DIM]])
    return hashes, np.rint(LENGTH * short).astype(np.int8)


def vocabulary_of(
    pairs: Iterable[Pair], words: NDArray[np.uint64], vectors: NDArray[np.int8]
) -> Vocabulary:
    """Return the vocabulary of a student that learns from `pairs`."""
    public = own_hashes(word for pair in pairs for word in public_words(pair))
    hashes, counts = np.unique(public, return_counts=True)
    frequent = np.union1d(hashes[counts >= _FEWEST_SIGHTINGS], own_hashes([""]))  # never empty
    return Vocabulary(words, vectors, frequent)


def _projection(
    hashes: NDArray[np.uint64], vectors: NDArray[np.float16], mean: Floats, hmm: Hmm
) -> Floats:
    """Return ``(dim, _DIM)``: the directions in which the HMM's translations agree most.

    This is linear discriminant analysis, with a class for each word and its translation.
    """
    rows = np.divmod(hmm.pairs, 1 << 32)
    sources, targets = (np.append(find_rows(hashes, hmm.hashes), len(hashes))[r] for r in rows)
    counts = hmm.counts.min(1)
    are_words = (np.maximum(sources, targets) < len(hashes)) & (sources != targets)
    (used,) = np.nonzero(are_words & (counts > _LEAST_COUNT))
    dim = vectors.shape[1]
    alike, unlike = np.zeros((2, dim, dim))
    for part in np.array_split(used, len(used) // _WORDS_AT_ONCE + 1):
        chance = np.sqrt(hmm.frequencies[0, rows[0][part]] * hmm.frequencies[1, rows[1][part]] + 1)
        weights = (counts[part] / chance)[:, None]
        source, target = vectors[sources[part]] - mean, vectors[targets[part]] - mean
        alike += (weights * (source + target)).T @ (source + target)
        unlike += (weights * (source - target)).T @ (source - target)
    unlike += np.eye(dim) * (_SMOOTHING * unlike.trace() / dim + 1e-6)
    whitening = np.linalg.inv(np.linalg.cholesky(unlike))
    _, directions = np.linalg.eigh(whitening @ alike @ whitening.T)
    best = whitening.T @ directions[:, ::-1][:, :_DIM]
    return np.pad(best, ((0, 0), (0, _DIM - best.shape[1]))).astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
