"""The student's input: the links of some pairs that may be right, and which of them are related."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.classifier.features import is_mark
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.inference import likeness
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import FORM, SUFFIX, WORD_FEATURES, find_rows, spell
from fairseq_align.aligners.interface import Floats, Integers
from fairseq_align.text.words import Pair

LINK_FEATURES, RELATED = 19, 9
VECTOR_PART = 16  # the first dimensions of a word's vector, which the network sees themselves
WORD_NUMBERS = 3 + VECTOR_PART
MARK = 2  # the feature of a word that says whether it is punctuation
LENGTH = 127  # of a word's vector, so that 8 bits hold each number
_AROUND = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, 1)])
_SHARPNESS = 15  # of the softmax of cosines
_LEAST_POSTERIOR, _LEAST_NEIGHBOUR, _LEAST_BY_VECTORS, _LEAST_BY_ODDS = 0.04, 0.3, 0.3, 0.4


class Evidence(NamedTuple):
    """What the faster components know of one pair.

    Args:
        posteriors: ``(2, source words, target words)``, the mean of those components.
        odds: ``(source words, target words)``, from `Hmm.matrices_and_odds`.
    """

    pair: Pair
    posteriors: Floats
    odds: Floats


class Vocabulary(NamedTuple):
    """The words that a student knows. In each table, the last row is for all other words.

    Args:
        words: sorted hashes of the words that have a row in `vectors`.
        vectors: ``(words + 1, dim)``. Those of a word and its translation are similar.
        frequent: sorted hashes of the words and suffixes that have embeddings in the network.
    """

    words: NDArray[np.uint64]
    vectors: NDArray[np.int8]
    frequent: NDArray[np.uint64]


class Graph(NamedTuple):
    """The candidate links of some pairs. The arrays are numpy's, or in training torch's.

    In `windows` and `related`, -1 stands for a word or a link that does not exist.

    Args:
        words: ``(words, WORD_NUMBERS)``, the features of each word of each side.
        embedded: ``(words, 2)``, the rows of the embeddings of each word and its suffix.
        windows: ``(words, 3)``, the index of the word before, the word itself and the word after.
        links: ``(links, LINK_FEATURES)``. The first is the link classifier's logit, over 4.
        ends: ``(2, links)``, the index of each link's source word and target word.
        related: ``(links, RELATED)``, the index of the link itself, of six neighbours in the
            matrix, and of the best other link of each of its words.
    """

    words: Any
    embedded: Any
    windows: Any
    links: Any
    ends: Any
    related: Any


def graph_of(
    batch: Sequence[Evidence],
    vocabulary: Vocabulary,
    hmm: Hmm,
    classifier: LinkClassifier,
    hides_rare: bool = False,
) -> tuple[Graph, list[Integers]]:
    """Return the graph of a batch, and the links of each pair as indices into its flat matrix.

    Args:
        hides_rare: treat a word that the corpus has only once as unknown, like one of new text.
    """
    sentences = [side.words for each in batch for side in each.pair]
    sizes, words = list(map(len, sentences)), [word for side in sentences for word in side]
    starts, sides = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)) % 2, sizes)
    hashes, bigrams = map(np.ascontiguousarray, np.hsplit(spell(words), [len(WORD_FEATURES)]))
    counts = hmm.frequencies[sides, find_rows(hmm.hashes, hashes[:, FORM])]
    rows, unknown = find_rows(vocabulary.words, hashes[:, FORM]), len(vocabulary.words)
    if hides_rare:
        rows[counts < 2] = unknown
    vectors = vocabulary.vectors[rows].astype(np.float32) / np.float32(LENGTH)
    # Counts under 2 look alike, because in training they include the word's own pair.
    columns = np.log(np.maximum(counts, 2)) / 5, rows == unknown, list(map(is_mark, words))
    of_words = np.column_stack([*columns, 2 * vectors[:, :VECTOR_PART]]).astype(np.float32)
    embedded = find_rows(vocabulary.frequent, hashes[:, [FORM, SUFFIX]]) * 2 + sides[:, None]
    windows = np.arange(len(words))[:, None] + [-1, 0, 1]
    windows[starts[:-1], 0] = windows[starts[1:] - 1, 2] = -1

    parts, first = [], 0
    for n, (_, posteriors, odds) in enumerate(batch):
        rated = classifier.chances(posteriors, (sentences[2 * n], sentences[2 * n + 1]))
        matrices = np.ascontiguousarray(posteriors, np.float32), np.ascontiguousarray(odds)
        parts.append(_candidates(*matrices, *rated, vectors, bigrams, starts[2 * n], first))
        first += len(parts[-1][0])
    cells, links, ends, related = zip(*parts, strict=True)
    of_links = np.concatenate(links), np.concatenate(ends, 1), np.concatenate(related)
    return Graph(of_words, embedded, windows, *of_links), list(cells)


@compiled
def _candidates(
    posteriors: Floats,
    odds: Floats,
    rated: Integers,
    ratings: NDArray[np.float64],
    vectors: Floats,
    bigrams: NDArray[np.uint64],
    first_word: int,
    first_link: int,
) -> tuple[Integers, Floats, Integers, Integers]:
    """Return one pair's links as indices into its flat matrix, and its part of a `Graph`.

    Args:
        rated, ratings: from `LinkClassifier.chances`.
        vectors, bigrams: of all words of the batch. This pair's begin at `first_word`.
    """
    sources, targets = odds.shape
    middle = first_word + sources
    spelling = likeness(bigrams[first_word:middle], bigrams[middle : middle + targets])[0]
    chances = np.zeros((sources + 2, targets + 2), np.float32)  # with a margin of one
    for n in range(len(rated)):
        chances[rated[n, 0] + 1, rated[n, 1] + 1] = ratings[n]

    # Each of these three scores gets its sum and its maximum for each word of each side.
    scores = np.empty((3, sources, targets), np.float32)
    sums = np.zeros((3, 2, max(sources, targets)), np.float32)
    bests = np.zeros_like(sums)
    for i in range(sources):
        for j in range(targets):
            cosine = np.float32(0)
            for k in range(vectors.shape[1]):
                cosine += vectors[first_word + i, k] * vectors[middle + j, k]
            scores[0, i, j] = chances[i + 1, j + 1]
            scores[1, i, j] = np.exp(_SHARPNESS * cosine)
            scores[2, i, j] = (odds[i, j] + 0.05) * np.sqrt(odds[i, j] + 0.05)
            for k in range(3):
                for side, word in ((0, i), (1, j)):
                    sums[k, side, word] += scores[k, i, j]
                    bests[k, side, word] = max(bests[k, side, word], scores[k, i, j])
    sureness = bests[0, 0].sum() / sources + bests[0, 1].sum() / targets - 1

    cells, count = np.empty(sources * targets, np.int64), 0
    places = np.full((sources + 2, targets + 2), -1)
    features = np.empty((sources * targets, LINK_FEATURES), np.float32)
    # The two best links of each word, and how good they are.
    leaders = np.full((2, max(sources, targets), 2), -1)
    leads = np.full((2, max(sources, targets), 2), -1.0)
    for i in range(sources):
        for j in range(targets):
            forward, reverse = min(posteriors[0, i, j], 1.0), min(posteriors[1, i, j], 1.0)
            chance, by_vectors, by_odds = scores[0, i, j], scores[1, i, j], scores[2, i, j]
            vector_shares = by_vectors / sums[1, 0, i], by_vectors / sums[1, 1, j]
            odds_shares = by_odds / sums[2, 0, i], by_odds / sums[2, 1, j]
            posterior, vector_share = (forward + reverse) / 2, vector_shares[0] + vector_shares[1]
            x, y = i + 1, j + 1
            beside = max(chances[x - 1, y], chances[x + 1, y], chances[x, y - 1], chances[x, y + 1])
            if not (
                posterior > _LEAST_POSTERIOR
                or max(chance, beside) > _LEAST_NEIGHBOUR
                or vector_share > _LEAST_BY_VECTORS
                or odds_shares[0] + odds_shares[1] > _LEAST_BY_ODDS
            ):
                continue
            row = features[count]
            row[0], row[1] = np.log((chance + 0.005) / (1.005 - chance)) / 4, chance
            row[2], row[3], row[4] = forward, reverse, sureness
            row[5], row[6] = np.log(forward + 1e-3) / 4 + 1, np.log(reverse + 1e-3) / 4 + 1
            row[7], row[8] = min(sums[0, 0, i], 3), min(sums[0, 1, j], 3)
            row[9], row[10] = vector_shares
            for k, score in enumerate((by_vectors, bests[1, 0, i], bests[1, 1, j])):
                row[11 + k] = 2 * np.log(score) / _SHARPNESS  # twice a cosine
            row[14], row[15] = odds_shares
            row[16], row[17] = np.log(odds[i, j] + 0.05) / 3, spelling[i, j]
            row[18] = 2 * abs((i + 0.5) / sources - (j + 0.5) / targets)
            cells[count], places[x, y] = i * targets + j, first_link + count
            count += 1
            lead = chance + (posterior + vector_share) / 4
            for side, word in ((0, i), (1, j)):
                best, leader = leads[side, word], leaders[side, word]
                if lead > best[0]:
                    best[0], best[1], leader[0], leader[1] = lead, best[0], places[x, y], leader[0]
                elif lead > best[1]:
                    best[1], leader[1] = lead, places[x, y]

    ends, related = np.empty((2, count), np.int64), np.empty((count, RELATED), np.int64)
    for n in range(count):
        i, j = divmod(cells[n], targets)
        ends[0, n], ends[1, n] = first_word + i, middle + j
        for k in range(len(_AROUND)):
            related[n, k] = places[i + 1 + _AROUND[k, 0], j + 1 + _AROUND[k, 1]]
        for side, word in ((0, i), (1, j)):
            is_best = leaders[side, word, 0] == first_link + n
            related[n, len(_AROUND) + side] = leaders[side, word, int(is_best)]
    return cells[:count].copy(), features[:count], ends, related
