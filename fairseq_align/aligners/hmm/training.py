"""Training the HMM by expectation maximisation (EM), so that its two directions agree.

Training for agreement is from Liang, Taskar and Klein (2006), and jumps that depend on words
are from He (2007).
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.counting import expected_counts, keys_at
from fairseq_align.aligners.hmm.forgetting import without_private_words
from fairseq_align.aligners.hmm.lattice import JUMPS, KINDS
from fairseq_align.aligners.hmm.model import LEFT, PREVIOUS, REACHED, Hmm, Inferred, Words, by_pair
from fairseq_align.aligners.hmm.pair_table import Integers, PairTable
from fairseq_align.aligners.hmm.spelling import FORM, SUFFIX, WORD_FEATURES, WordPair, spell
from fairseq_align.aligners.interface import Floats
from fairseq_align.files.progress import counter
from fairseq_align.files.scratch import Spool
from fairseq_align.runtime.memory import release_memory
from fairseq_align.runtime.streaming import in_threads
from fairseq_align.text.private_words import private_words

T = TypeVar("T")

_BATCH_CELLS = 200_000
_MOST_THREADS = 8  # each holds a batch in memory, and one thread must add up all their counts
# The first passes count nearly every two words that occur together, which takes much memory. So
# they see only a sample, which teaches the common words as well as the whole corpus would. The last
# three passes take at least every 8th batch, every 2nd batch, and every batch.
_SAMPLE_BATCHES, _LEXICAL_PASSES, _SAMPLE_PASSES, _LAST_STEPS = 35, 3, 1, (8, 2, 1)
_LEAST_POSTERIOR, _LEAST_COUNT = 0.02, 0.02
# The count of the longest jump in each direction is shared by about 8 positions.
_POSITIONS = np.array([8, *[1] * (JUMPS - 2), 8])
_FIRST_JUMPS = 20  # the untrained jump probabilities count as this many observations


class TooManyWordsError(Exception):
    """A corpus has more different words than its `Trainer` may hold."""


class Stored(NamedTuple):
    """A batch as it is kept on disk: its lengths and word numbers, and what it has counted."""

    numbers: bytes
    own_counts: bytes

    @property
    def size(self) -> int:
        """The number of its pairs."""
        return int(np.frombuffer(self.numbers, np.int32)[0])


class Trainer:
    """Trains an HMM on a corpus, which it keeps on disk as batches of word numbers.

    Long numbers, e-mail addresses and URLs are treated as unknown words, so the model stores
    nothing of them. They are aligned by their spelling and their position.

    Args:
        parent: a model whose counts the corpus adds to.
        most_rows: a limit on the corpus's different words, prefixes and suffixes together.

    Attributes:
        model: the trained model, once `train` has run.
    """

    def __init__(
        self, pairs: Iterable[WordPair], parent: Hmm | None = None, most_rows: float = inf
    ) -> None:
        # A private word is listed under a tuple, since the same token can be public elsewhere.
        numbers: dict[str | tuple[str], int] = defaultdict(count().__next__)
        numbers[""]  # so that even an empty corpus has a word
        self._corpus, self._own_counts = Spool(), Spool()
        for number, batch in enumerate(_batches(pairs)):
            sides = [side for both in zip(*batch, strict=True) for side in both]
            words = map(numbers.__getitem__, chain.from_iterable(map(_marked, sides)))
            self._corpus.put(
                number, array("i", chain([len(batch)], map(len, sides), words)).tobytes()
            )
            if len(numbers) > most_rows:
                raise TooManyWordsError
        self._batches = range(number + 1)

        spelled = spell(word if isinstance(word, str) else word[0] for word in numbers)
        hashes, self._bigrams = map(np.ascontiguousarray, np.hsplit(spelled, [len(WORD_FEATURES)]))
        is_public = np.array([isinstance(word, str) for word in numbers])
        del numbers, spelled  # before the model takes its memory
        public = np.unique(hashes[is_public])
        if len(public) > most_rows:
            raise TooManyWordsError
        parent = without_private_words(parent or Hmm.untrained(), public)
        parent.forget_table()
        base = parent.with_hashes(np.union1d(parent.hashes, public))
        if not len(parent.hashes):  # zeros that are never written take no memory
            base = replace(base, kinds=np.zeros(base.kinds.shape, np.float32))
        self.model = self._base = base
        self._unknown = len(self.model.hashes)
        self._rows = self.model.hashes.searchsorted(hashes)
        self._rows[~is_public] = self._unknown

    def train(self) -> None:
        """Run every pass of EM: over ever larger samples, and at last over the whole corpus."""
        step = max(len(self._batches) // _SAMPLE_BATCHES, 1)
        steps = [step] * (_LEXICAL_PASSES + _SAMPLE_PASSES) + [min(step, n) for n in _LAST_STEPS]
        passes = [self._batches[::n] for n in steps]
        with counter("HMM", sum(map(len, passes)), " batches") as advance:
            for number, batches in enumerate(passes):
                learned = self._learn(batches, advance)
                if number < _LEXICAL_PASSES:  # the links are still too poor to learn jumps from
                    learned = replace(learned, jumps=self.model.jumps, kinds=self.model.kinds)
                self.model = learned
                release_memory()  # each thread's heap keeps what its batches took

    def matrices(self) -> Iterator[Floats]:
        """Return `Hmm.matrices` for each pair of the corpus, without that pair's own counts."""
        for found in self._each(lambda n: self.matrices_of(self._stored(n)), self._batches):
            yield from found

    def stored_batches(self) -> Iterator[Stored]:
        """Yield the corpus in batches, which a fork of this process can pass to `matrices_of`."""
        return map(self._stored, self._batches)

    def matrices_of(self, batch: Stored) -> list[Floats]:
        """Return the `matrices` of one batch."""
        sides, found = self._infer(batch)
        return by_pair(found.cells, sides)

    def _stored(self, batch: int) -> Stored:
        return Stored(self._corpus.get(batch), self._own_counts.get(batch))

    def _each(self, work: Callable[[int], T], batches: range) -> Iterator[T]:
        self.model.matrices([])  # builds the model's tables once, before the threads start
        return in_threads(work, batches, _MOST_THREADS)

    def _infer(self, batch: Stored) -> tuple[list[Words], Inferred]:
        numbers = np.frombuffer(batch.numbers, np.int32)
        lengths = numbers[1 : 1 + 2 * numbers[0]].reshape(2, -1).astype(np.int64)
        both = np.split(numbers[1 + lengths.size :], [lengths[0].sum()])
        sides = [
            Words(
                np.append(0, own.cumsum()), self._rows.take(words, 0), self._bigrams.take(words, 0)
            )
            for own, words in zip(lengths, both, strict=True)
        ]
        own_counts = np.zeros((2, lengths[0] @ lengths[1]), np.float32)
        cells, shares = np.split(np.frombuffer(batch.own_counts, np.int32), 2)
        own_counts[0, cells], own_counts[1, cells] = shares.view(np.float16).reshape(2, len(cells))
        return sides, self.model.infer(sides, own_counts)

    def _expect(
        self, own_counts: Spool, batch: int
    ) -> tuple[list[Words], Inferred, Integers, Floats]:
        sides, found = self._infer(self._stored(batch))
        cells = np.flatnonzero(found.cells[0] + found.cells[1] > _LEAST_POSTERIOR).astype(np.int32)
        keys = keys_at(cells, *((side.starts, side.rows) for side in sides))
        is_public = np.maximum(*np.divmod(keys[:, FORM], 1 << 32)) < self._unknown
        cells, keys = cells[is_public], keys.compress(is_public, 0)
        shares = expected_counts(found.cells.take(cells, 1)).astype(np.float16)
        own_counts.put(batch, cells.tobytes() + shares.tobytes())
        counts = shares.T.astype(np.float32, order="C").repeat(len(WORD_FEATURES), 0)
        return sides, found, keys.ravel(), counts

    def _learn(self, batches: range, advance: Callable[[], object]) -> Hmm:
        base, table = self._base, PairTable(len(self.model.pairs))
        table.add(base.pairs, base.counts)
        frequencies, kinds = base.frequencies.astype(float), base.kinds.copy()
        jumps = base.jumps.astype(float) * (base.counts.sum(0)[:, None] + _FIRST_JUMPS)
        own_counts = Spool()
        for sides, found, keys, shares in self._each(partial(self._expect, own_counts), batches):
            advance()
            table.add(keys, shares)
            jumps += found.jumps / _POSITIONS
            for side, (words, seen) in enumerate(zip(sides, found.kinds, strict=True)):
                np.add.at(frequencies[side], words.rows.ravel(), 1.0)
                add = partial(_add_kinds, words.rows)
                add(kinds[side, LEFT], seen[0])
                add(kinds[1 - side, REACHED], seen[1])
                add(kinds[1 - side, PREVIOUS], np.roll(seen[1], -1, axis=0))
        frequencies[:, self._unknown] = kinds[:, :, self._unknown] = 0
        self._own_counts = own_counts
        self.model.forget_table()  # before the new model takes as much memory
        return Hmm(
            base.hashes,
            frequencies.astype(np.float32),
            *table.items(_LEAST_COUNT),
            (jumps / jumps.sum(1, keepdims=True)).astype(np.float32),
            kinds,
            lacks_private_words=True,
        )


def _marked(words: Sequence[str]) -> Sequence[str | tuple[str]]:
    """Return the words of a sentence, with each private word inside a tuple."""
    private = private_words(words)
    if not private:
        return words
    return [(word,) if index in private else word for index, word in enumerate(words)]


@compiled
def _add_kinds(rows: Integers, kinds: Floats, seen: Floats) -> None:
    for token in range(len(rows)):
        for feature in (FORM, SUFFIX):
            for kind in range(KINDS):
                kinds[rows[token, feature], kind] += seen[token, kind]


def _batches(pairs: Iterable[WordPair]) -> Iterator[list[WordPair]]:
    """Group the pairs into batches of about equal work. An empty corpus gives one empty batch."""
    batch: list[WordPair] = []
    cells = 0
    for pair in pairs:
        cells += len(pair[0]) * len(pair[1])
        if batch and max(cells, len(batch)) >= _BATCH_CELLS:  # an empty pair has no cells
            yield batch
            batch = []
        batch.append(pair)
        cells %= _BATCH_CELLS
    yield batch
