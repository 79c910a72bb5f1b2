"""The HMM's counts, and the probabilities that they give to any pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, compress, count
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
    """The posteriors of a batch, its expected jumps and its odds, as `infer` fills them in."""

    cells: Floats
    jumps: Floats
    kinds: tuple[Floats, Floats]
    odds: Floats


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
        sides, found = self._read(pairs)
        return by_pair(found.cells, sides)

    def matrices_and_odds(self, pairs: Sequence[WordPair]) -> Iterator[tuple[Floats, Floats]]:
        """Yield the `matrices` of each pair, and its odds: ``(source words, target words)``.

        The odds say how much more often two words were linked than chance would link them.
        """
        for run in runs([len(source) * len(target) for source, target in pairs], _CELLS_AT_ONCE):
            sides, found = self._read(pairs[run])
            yield from zip(by_pair(found.cells, sides), by_pair(found.odds, sides), strict=True)

    def word_odds(self, sources: Sequence[str], targets: Sequence[str]) -> Floats:
        """Return the odds of words that are no sentence pair, and so have no own counts."""
        source, target = self._words([(sources, targets)])
        tokens, table = (self._tokens(0, source), self._tokens(1, target)), self._table
        i, j = slice(0, len(sources)), slice(0, len(targets))
        no_counts = np.zeros((2, len(sources), len(targets)), np.float32)
        return lexical_odds(tokens, i, j, table.keys, table.counts, no_counts).mean(0)

    def without_own_counts(self) -> "Hmm":
        """Return a copy that reads each pair as if that pair had not been in the training text.

        Otherwise a bad pair of the training text confirms the links of its own rare words.
        """
        copy = _WithoutOwnCounts(**{part.name: getattr(self, part.name) for part in fields(self)})
        for name in ("_table", "_linked", "_rarity", "_usual_kinds"):  # these are slow to build
            vars(copy)[name] = getattr(self, name)
        return copy

    def _read(self, pairs: Sequence[WordPair]) -> tuple[list[Words], Inferred]:
        sides = self._words(pairs)
        return sides, self.infer(sides, np.zeros((2, _areas(sides).sum()), np.float32))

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
        jumps, odds = np.zeros((2, JUMPS), np.float32), np.empty_like(own[0])
        found = Inferred(own, jumps, (seen[0], seen[1]), odds)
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
        table = PairTable(min(4 * len(self.pairs), max(len(self.pairs), _MOST_SPARE_ROOM)))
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

    def _read(self, pairs: Sequence[WordPair]) -> tuple[list[Words], Inferred]:
        """Read each pair as one of the training text, and read it again if it cannot be one."""
        sides = self._words(pairs)
        cells = np.arange(_areas(sides).sum(), dtype=np.int32)
        keys = keys_at(cells, *((side.starts, side.rows[:, [FORM]].copy()) for side in sides))
        counts = self._table.get(keys.ravel())
        found = self.infer(sides, np.minimum(counts, 1))  # the most that one occurrence can add
        is_missing = (expected_counts(found.cells) - counts).mean(0) > _CLEAR_LINK
        is_new = self._are_new(pairs, sides, cells[is_missing])
        _, again = super()._read(list(compress(pairs, is_new)))
        new_cells = np.flatnonzero(is_new.repeat(_areas(sides)))
        found.cells[:, new_cells], found.odds[new_cells] = again.cells, again.odds
        return sides, found

    def _are_new(
        self, pairs: Sequence[WordPair], sides: Sequence[Words], missing: NDArray[np.int32]
    ) -> NDArray[np.bool_]:
        """Tell which pairs cannot have been in the training text.

        Training stores all words of a pair and counts all its clear links, but for private words.

        Args:
            missing: the cells whose count is far below what their pair would have added.
        """
        indices = ((side.starts, np.arange(len(side.rows))[:, None]) for side in sides)
        uncounted = np.divmod(keys_at(missing, *indices).ravel(), 1 << 32)  # the tokens of each
        is_new, is_public = np.zeros(len(pairs), bool), []
        for side, (starts, rows, _) in enumerate(sides):
            pair_of = np.arange(len(pairs)).repeat(np.diff(starts))
            is_unknown = rows[:, FORM] == len(self.hashes)
            is_private = np.zeros(len(rows), bool)
            for n in np.union1d(pair_of[is_unknown], pair_of[uncounted[side]]).tolist():
                for index in private_words(pairs[n][side]):
                    is_private[starts[n] + index] = True
            is_new[pair_of[is_unknown & ~is_private]] = True
            is_public.append(~is_private[uncounted[side]])
        missing = missing[is_public[0] & is_public[1]]
        is_new[_areas(sides).cumsum().searchsorted(missing, "right")] = True
        return is_new


def _areas(sides: Sequence[Words]) -> Integers:
    """Return the number of cells of each pair."""
    return np.diff(sides[0].starts) * np.diff(sides[1].starts)


def by_pair(cells: Floats, sides: Sequence[Words]) -> list[Floats]:
    """Cut a batch's ``(..., cells)`` into each pair's ``(..., source words, target words)``."""
    source, target = (np.diff(side.starts).tolist() for side in sides)
    shape, areas = (
        cells.shape[:-1],
        zip(_areas(sides).cumsum().tolist(), source, target, strict=True),
    )
    return [cells[..., end - i * j : end].reshape(*shape, i, j) for end, i, j in areas]
