"""Expectation maximisation in which each direction counts mostly what the other believes too.

Training for agreement is from Liang, Taskar and Klein (2006), and jumps that depend on words
are from He (2007).
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import TypeVar

import numpy as np

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.counting import expected_counts, keys_at
from fairseq_align.aligners.hmm.lattice import JUMPS, KINDS
from fairseq_align.aligners.hmm.model import LEFT, PREVIOUS, REACHED, Hmm, Inferred, Words, by_pair
from fairseq_align.aligners.hmm.pair_table import Integers, PairTable
from fairseq_align.aligners.hmm.spelling import FORM, SUFFIX, WORD_FEATURES, WordPair, spell
from fairseq_align.aligners.interface import Floats
from fairseq_align.files.progress import counter
from fairseq_align.files.scratch import Spool
from fairseq_align.runtime.streaming import in_threads

T = TypeVar("T")

_BATCH_CELLS = 200_000
# Early passes count nearly every pair of words that meet, so they see only a sample. It teaches
# the common words as well as the whole would. The last three take at least every n-th batch.
_SAMPLE_BATCHES, _LEXICAL_PASSES, _SAMPLE_PASSES, _LAST_STEPS = 35, 3, 1, (8, 2, 1)
_LEAST_BELIEF, _LEAST_COUNT = 0.02, 0.02
_POSITIONS = np.array([8, *[1] * (JUMPS - 2), 8])  # about how many share each jump's count
_FIRST_JUMPS = 20  # what the untrained chances count for


class Trainer:
    """Holds a corpus as numbers, on disk and in batches. Its `model` is ready after `train`.

    Args:
        parent: a model whose counts the corpus adds to.
    """

    def __init__(self, pairs: Iterable[WordPair], parent: Hmm | None = None) -> None:
        numbers: dict[str, int] = defaultdict(count().__next__)
        numbers[""]  # so that even an empty corpus has a word
        self._corpus, self._own_counts = Spool(), Spool()
        for number, batch in enumerate(_batches(pairs)):
            sides = [side for both in zip(*batch, strict=True) for side in both]
            words = map(numbers.__getitem__, chain.from_iterable(sides))
            self._corpus.put(
                number, array("i", chain([len(batch)], map(len, sides), words)).tobytes()
            )
        self._batches = range(number + 1)

        hashes, self._bigrams = map(
            np.ascontiguousarray, np.hsplit(spell(numbers), [len(WORD_FEATURES)])
        )
        self.model = self._base = (parent or Hmm.untrained()).with_hashes(hashes)
        self._rows = self.model.hashes.searchsorted(hashes)

    def train(self) -> None:
        """Run every pass of EM: over ever larger samples, and at last over the whole corpus."""
        step = max(len(self._batches) // _SAMPLE_BATCHES, 1)
        steps = [step] * (_LEXICAL_PASSES + _SAMPLE_PASSES) + [min(step, n) for n in _LAST_STEPS]
        passes = [self._batches[::n] for n in steps]
        with counter("HMM", sum(map(len, passes)), " batches") as advance:
            for number, batches in enumerate(passes):
                learned = self._learn(batches, advance)
                if number < _LEXICAL_PASSES:  # jumps between words that are still unknown are noise
                    learned = replace(learned, jumps=self.model.jumps, kinds=self.model.kinds)
                self.model = learned

    def matrices(self) -> Iterator[Floats]:
        """Give `Hmm.matrices` for each pair of the corpus, without that pair's own counts."""
        for sides, found in self._each(self._infer, self._batches):
            yield from by_pair(found.cells, sides)

    def _each(self, work: Callable[[int], T], batches: range) -> Iterator[T]:
        self.model.matrices([])  # which builds its tables, or every thread would
        return in_threads(work, batches)

    def _infer(self, batch: int) -> tuple[list[Words], Inferred]:
        numbers = np.frombuffer(self._corpus.get(batch), np.int32)
        lengths = numbers[1 : 1 + 2 * numbers[0]].reshape(2, -1).astype(np.int64)
        both = np.split(numbers[1 + lengths.size :], [lengths[0].sum()])
        sides = [
            Words(
                np.append(0, own.cumsum()), self._rows.take(words, 0), self._bigrams.take(words, 0)
            )
            for own, words in zip(lengths, both, strict=True)
        ]
        own_counts = np.zeros((2, lengths[0] @ lengths[1]), np.float32)
        cells, shares = np.split(np.frombuffer(self._own_counts.get(batch), np.int32), 2)
        own_counts[:, cells] = shares.view(np.float16).reshape(2, len(cells))
        return sides, self.model.infer(sides, own_counts)

    def _expect(
        self, own_counts: Spool, batch: int
    ) -> tuple[list[Words], Inferred, Integers, Floats]:
        sides, found = self._infer(batch)
        cells = np.flatnonzero(found.cells[0] + found.cells[1] > _LEAST_BELIEF).astype(np.int32)
        shares = expected_counts(found.cells.take(cells, 1)).astype(np.float16)
        own_counts.put(batch, cells.tobytes() + shares.tobytes())
        keys = keys_at(cells, *((side.starts, side.rows) for side in sides))
        return sides, found, keys.ravel(), shares.T.astype(np.float32).repeat(len(WORD_FEATURES), 0)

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
        self._own_counts = own_counts
        self.model.forget_table()  # before its successor takes as much memory
        return Hmm(
            base.hashes,
            frequencies.astype(np.float32),
            *table.items(_LEAST_COUNT),
            (jumps / jumps.sum(1, keepdims=True)).astype(np.float32),
            kinds,
        )


@compiled
def _add_kinds(rows: Integers, kinds: Floats, seen: Floats) -> None:
    for token in range(len(rows)):
        for feature in (FORM, SUFFIX):
            for kind in range(KINDS):
                kinds[rows[token, feature], kind] += seen[token, kind]


def _batches(pairs: Iterable[WordPair]) -> Iterator[list[WordPair]]:
    """Give one at least."""
    batch: list[WordPair] = []
    cells = 0
    for pair in pairs:
        cells += len(pair[0]) * len(pair[1])
        if cells >= _BATCH_CELLS and batch:
            yield batch
            batch = []
        batch.append(pair)
        cells %= _BATCH_CELLS
    yield batch
