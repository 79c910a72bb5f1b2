"""The HMM's counts, and the probabilities that they give to any pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, count, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.hmm.counting import expected_counts, keys_at
from fairseq_align.aligners.hmm.inference import Tokens, infer, jump_factors, lexical_odds
from fairseq_align.aligners.hmm.lattice import JUMPS, KINDS, REACH
from fairseq_align.aligners.hmm.pair_table import Integers, PairTable
from fairseq_align.aligners.hmm.spelling import FORM, WORD_FEATURES, WordPair, find_rows, spell
from fairseq_align.aligners.interface import Floats, Posteriors
from fairseq_align.files.arrays import load_arrays
from fairseq_align.runtime.streaming import runs
from fairseq_align.text.private_words import private_words
from fairseq_align.text.words import Pair

# A jump depends on three words: the one it leaves, the last one generated, and the one it leads to.
LEFT, PREVIOUS, REACHED = range(3)
_CELLS_AT_ONCE = 1_000_000
_CLEAR_LINK = 0.7  # a smaller count can be missing because the last pass of EM changed the model
_MOST_SPARE_ROOM = 5_000_000  # an emptier table is searched faster, but takes more memory


class Words(NamedTuple):
    """The words of one side of a batch. The fields are those of `Tokens`."""

    starts: Integers
    rows: Integers
    bigrams: NDArray[np.uint64]


class Inferred(NamedTuple):
    """The posteriors of a batch, and its expected jumps, as `infer` fills them in."""

    cells: Floats
    jumps: Floats
    kinds: tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Hmm:
    """A trained HMM for each direction.

    Each feature of each known word has a *row* in the arrays. The last row is for unknown words,
    and is empty. On an axis of size 2, index 0 is the source or the forward direction.

    Args:
        hashes: ``(rows - 1,)``, sorted: the hash of the feature in each row.
        frequencies: ``(2, rows)``, how often each side had each feature.
        pairs, counts: the items of a `PairTable`. A key is ``source row << 32 | target row``.
        jumps: ``(2, JUMPS)``, the probability of each jump.
        kinds: ``(2, 3, rows, KINDS)``, the jumps seen with each word in each of its three roles.
        lacks_private_words: whether long numbers, e-mail addresses and URLs were left out.
    """

    hashes: NDArray[np.uint64]
    frequencies: Floats
    pairs: Integers
    counts: Floats
    jumps: Floats
    kinds: Floats
    lacks_private_words: bool = False

    @classmethod
    def untrained(cls) -> "Hmm":
        """Return a model that knows no word."""
        # It prefers the next word only slightly, so that any word order can be learned.
        jumps = np.exp(-0.3 * np.abs(np.arange(JUMPS) - REACH - 1)) + 0.1
        return cls(
            np.zeros(0, np.uint64),
            np.zeros((2, 1), np.float32),
            *PairTable().items(),
            np.array([jumps / jumps.sum()] * 2, np.float32),
            np.zeros((2, 3, 1, KINDS), np.float32),
            lacks_private_words=True,
        )

    def with_hashes(self, hashes: NDArray[np.uint64]) -> "Hmm":
        """Return this model with rows for exactly the sorted `hashes`. New rows are empty."""
        _, new_rows, old_rows = np.intersect1d(hashes, self.hashes, True, return_indices=True)
        old_row_of = np.full(len(hashes) + 1, len(self.hashes))
        old_row_of[new_rows] = old_rows
        new_row_of = np.full(len(self.hashes) + 1, -1)
        new_row_of[old_rows] = new_rows
        sources, targets = (new_row_of[rows] for rows in np.divmod(self.pairs, 1 << 32))
        is_kept = (sources >= 0) & (targets >= 0)
        return replace(
            self,
            hashes=hashes,
            frequencies=self.frequencies.take(old_row_of, axis=1),
            pairs=(sources << 32 | targets)[is_kept],
            counts=self.counts[is_kept],
            kinds=self.kinds.take(old_row_of, axis=2),
        )

    def posteriors(self, pairs: Sequence[Pair]) -> Iterator[Posteriors]:
        """Return the link probabilities of each pair, as every `Aligner` does."""
        for run in runs([len(source) * len(target) for source, target in pairs], _CELLS_AT_ONCE):
            words = [(source.words, target.words) for source, target in pairs[run]]
            yield from map(Posteriors, self.matrices(words))

    def matrices(self, pairs: Sequence[WordPair]) -> list[Floats]:
        """Return ``(2, source words, target words)`` for each pair: forward, then reverse."""
        sides = self._words(pairs)
        return by_pair(self.infer(sides, self._own_counts(pairs, sides)).cells, sides)

    def odds(self, pairs: Sequence[WordPair]) -> Iterator[Floats]:
        """Return ``(source words, target words)`` for each pair.

        A value says how much more often the two words were linked than chance would link them.
        """
        sides = self._words(pairs)
        tokens, table = (self._tokens(0, sides[0]), self._tokens(1, sides[1])), self._table
        slices = (starmap(slice, pairwise(side.starts)) for side in sides)
        own_counts = by_pair(self._own_counts(pairs, sides), sides)
        for own, i, j in zip(own_counts, *slices, strict=True):
            yield lexical_odds(tokens, i, j, table.keys, table.counts, own.copy()).mean(0)

    def word_odds(self, sources: Sequence[str], targets: Sequence[str]) -> Floats:
        """Return the `odds` of words that are no sentence pair, and so have no own counts."""
        source, target = self._words([(sources, targets)])
        tokens, table = (self._tokens(0, source), self._tokens(1, target)), self._table
        i, j = slice(0, len(sources)), slice(0, len(targets))
        no_counts = np.zeros((2, len(sources), len(targets)), np.float32)
        return lexical_odds(tokens, i, j, table.keys, table.counts, no_counts).mean(0)

    def without_own_counts(self) -> "Hmm":
        """Return a copy that reads each pair as if that pair had not been in the training text.

        Otherwise a bad pair of the training text confirms the links of its own rare words.
        """
        return _WithoutOwnCounts(**{part.name: getattr(self, part.name) for part in fields(self)})

    def _own_counts(self, pairs: Sequence[WordPair], sides: Sequence[Words]) -> Floats:
        """Return ``(2, cells)``: the counts to leave out while these pairs are read."""
        source, target = (np.diff(side.starts) for side in sides)
        return np.zeros((2, source @ target), np.float32)

    def _words(self, pairs: Sequence[WordPair]) -> list[Words]:
        sides = []
        for side in (0, 1):
            sentences = [pair[side] for pair in pairs]
            numbers: dict[str, int] = defaultdict(count().__next__)  # each is looked up once
            words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sentences)), np.intp)
            hashes, bigrams = np.hsplit(spell(numbers), [len(WORD_FEATURES)])
            starts, rows = np.cumsum([0, *map(len, sentences)]), find_rows(self.hashes, hashes)
            sides.append(Words(starts, rows.take(words, 0), bigrams.take(words, 0)))
        return sides

    def infer(self, sides: Sequence[Words], own: Floats) -> Inferred:
        """Run the E step of EM on a batch.

        Args:
            own: ``(2, cells)``, what these pairs have added to the counts. It is overwritten.
        """
        seen = [np.zeros((2, len(side.rows), KINDS), np.float32) for side in sides]
        found = Inferred(own, np.zeros((2, JUMPS), np.float32), (seen[0], seen[1]))
        tokens = self._tokens(0, sides[0]), self._tokens(1, sides[1])
        infer(tokens, self._table.keys, self._table.counts, self.jumps, *found)
        return found

    def forget_table(self) -> None:
        """Free the memory of the `PairTable`, which is built again when it is needed."""
        vars(self).pop("_table", None)

    def _tokens(self, side: int, words: Words) -> Tokens:
        rows = words.rows
        previous = self._factors(1 - side, PREVIOUS, np.roll(rows, 1, axis=0))
        return Tokens(
            *words,
            self._linked[side].take(rows, 0),
            self._rarity[side].take(rows, 0),
            self._factors(side, LEFT, rows),
            self._factors(1 - side, REACHED, rows) * previous,
        )

    def _factors(self, direction: int, role: int, rows: Integers) -> Floats:
        return jump_factors(self.kinds[direction, role], self._usual_kinds[direction], rows)

    @cached_property
    def likeliest_targets(self) -> Integers:
        """``(rows,)``: the target row that each source row was linked to most, or else itself."""
        sources, targets = np.divmod(self.pairs, 1 << 32)
        counts, most = self.counts.min(1), np.zeros(len(self.hashes) + 1, np.float32)
        np.maximum.at(most, sources, counts)
        likeliest, is_best = np.arange(len(most)), counts == most[sources]
        likeliest[sources[is_best]] = targets[is_best]
        return likeliest

    @cached_property
    def _usual_kinds(self) -> Floats:
        seen = self.kinds[:, LEFT].sum(1) + 1
        return seen / seen.sum(1, keepdims=True)

    @cached_property
    def _table(self) -> PairTable:
        table = PairTable(min(2 * len(self.pairs), max(len(self.pairs), _MOST_SPARE_ROOM)))
        table.add(self.pairs, self.counts)
        return table

    @cached_property
    def _linked(self) -> Floats:
        by_side = zip(np.divmod(self.pairs, 1 << 32), self.counts.T, strict=True)
        return np.array([np.bincount(*side, len(self.hashes) + 1) for side in by_side], np.float32)

    @cached_property
    def _rarity(self) -> Floats:
        words = self.frequencies.sum(1, keepdims=True) / len(WORD_FEATURES)
        return words / (self.frequencies + 0.5)

    def save(self, path: Path) -> None:
        """Write the model as a numpy archive."""
        np.savez_compressed(path, **{part.name: getattr(self, part.name) for part in fields(self)})

    @classmethod
    def load(cls, path: Path) -> "Hmm":
        """Read what `save` wrote, or refuse a damaged file."""
        with load_arrays(path) as arrays:
            model = cls(**arrays)
            model._check()
        return model

    def _check(self) -> None:
        """Check the shapes and the indices, because compiled code does not."""
        rows, pairs = len(self.hashes) + 1, len(self.pairs)
        layout = {
            "hashes": ((max(rows - 1, 1),), "u8"),
            "frequencies": ((2, rows), "f4"),
            "pairs": ((pairs,), "i8"),
            "counts": ((pairs, 2), "f4"),
            "jumps": ((2, JUMPS), "f4"),
            "kinds": ((2, 3, rows, KINDS), "f4"),
        }
        for name, expected in layout.items():
            array = getattr(self, name)
            if (array.shape, array.dtype) != expected or not (array >= 0).all():
                raise ValueError(f"its {name} do not fit")
        if np.max(np.divmod(self.pairs, 1 << 32), initial=0) >= rows:
            raise ValueError("its pairs do not fit")


class _WithoutOwnCounts(Hmm):
    """An HMM that estimates from its counts alone what each pair has added to them.

    It keeps no record of the training pairs, because such a record would reveal them.
    """

    def _own_counts(self, pairs: Sequence[WordPair], sides: Sequence[Words]) -> Floats:
        source, target = (np.diff(side.starts) for side in sides)
        cells = np.arange(int(source @ target), dtype=np.int32)
        keys = keys_at(cells, *((side.starts, side.rows[:, [FORM]].copy()) for side in sides))
        counts = self._table.get(keys.ravel())
        own = np.minimum(counts, 1)  # the most that one occurrence can have added
        missing = expected_counts(self.infer(sides, own.copy()).cells) - counts
        is_known = [
            np.split(side.rows[:, FORM] < len(self.hashes), side.starts[1:]) for side in sides
        ]
        each_pair = zip(
            by_pair(own, sides), by_pair(missing, sides), pairs, *is_known, strict=False
        )
        for own_of_pair, missing_of_pair, pair, *known in each_pair:
            if _is_new(pair, known, missing_of_pair):
                own_of_pair[:] = 0
        return own


def _is_new(pair: WordPair, is_known: Sequence[NDArray[np.bool_]], missing: Floats) -> bool:
    """Tell whether a pair cannot have been in the training text.

    Training stores all of a pair's words and counts all of its clear links, but for private words.

    Args:
        is_known: for each word of each side, whether the model has a row for it.
        missing: ``(2, source words, target words)``, how far each count is below what the pair
            would have added.
    """
    is_public = [np.ones(len(words), bool) for words in pair]
    for words, public, known in zip(pair, is_public, is_known, strict=True):
        public[list(private_words(words))] = False
        if not known[public].all():
            return True
    return bool(missing.mean(0)[np.ix_(*is_public)].max(initial=0) > _CLEAR_LINK)


def by_pair(cells: Floats, sides: Sequence[Words]) -> list[Floats]:
    """Cut a batch's ``(2, cells)`` into each pair's ``(2, source words, target words)``."""
    source, target = (np.diff(side.starts) for side in sides)
    areas = zip((source * target).cumsum().tolist(), source.tolist(), target.tolist(), strict=True)
    return [cells[:, end - i * j : end].reshape(2, i, j) for end, i, j in areas]
