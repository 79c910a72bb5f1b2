"""The table that holds the HMM's counts of word pairs, in a form that compiled code can read."""

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.compiling import compiled, inlined
from fairseq_align.aligners.hmm.lanes import prefetch
from fairseq_align.aligners.interface import Floats

Integers = NDArray[np.int64]

_EMPTY = -1
_PREFETCH_DISTANCE = 16
_MOST_PAIRS = 5_000_000  # a corpus of a million sentences has more, most of them noise


class PairTable:
    """A hash table from a pair of rows to a count for each direction.

    An empty slot has counts of zero, so a reader need not test whether a pair is missing.
    """

    def __init__(self, room: int = 0) -> None:
        self._make_room(room)

    def _make_room(self, entries: int) -> None:
        slots = np.zeros((2 * entries + 1, 2), np.int64)
        # A key lies next to its counts, so that one read from memory fetches both.
        self.keys: Integers = slots[:, 0]
        self.counts: Floats = slots.view(np.float32)[:, 2:]
        self.keys[:] = _EMPTY
        self._used = 0

    def add(self, keys: Integers, counts: Floats) -> None:
        """Add ``(pairs, 2)`` counts. A key may come more than once."""
        if self._used + len(keys) >= 0.8 * len(self.keys):
            held = self.items()
            del self.keys, self.counts  # free the memory before the larger table is made
            self._make_room(len(held[0]) + len(keys))
            self.add(*held)
        self._used += _add(self.keys, self.counts, keys, np.ascontiguousarray(counts, np.float32))

    def get(self, keys: Integers) -> Floats:
        """Return the ``(2, keys)`` counts of `keys`, which are zero for a missing key."""
        return _get(self.keys, self.counts, keys)

    def items(self, least: float = 0) -> tuple[Integers, Floats]:
        """Return the keys whose counts sum to more than `least`, and those counts.

        If there are too many to keep, the lowest are left out.
        """
        if self._used > _MOST_PAIRS:
            sums = self.counts[:, 0] + self.counts[:, 1]
            least = max(least, np.partition(sums, -_MOST_PAIRS - 1)[-_MOST_PAIRS - 1])
        return _above(self.keys, self.counts, np.float32(least))


@inlined
def first_slot(key: int, slots: int) -> np.uint64:
    """Return where the search for `key` begins. numba indexes faster with unsigned numbers."""
    mixed = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return (mixed * np.uint64(slots)) >> np.uint64(32)


@inlined
def slot_of(keys: Integers, key: int, slot: np.uint64) -> np.uint64:
    """Return the slot that holds `key`, or else the next empty one, searching from `slot`."""
    # This joins two tests into one, because the CPU could not predict the first of them.
    while min(np.uint64(keys[slot] ^ key), np.uint64(keys[slot] - _EMPTY)):
        slot = slot + np.uint64(1) if slot + np.uint64(1) < np.uint64(len(keys)) else np.uint64(0)
    return slot


@compiled
def _above(keys: Integers, counts: Floats, least: np.float32) -> tuple[Integers, Floats]:
    size = 0
    for slot in range(len(keys)):
        size += counts[slot, 0] + counts[slot, 1] > least
    kept_keys, kept_counts = np.empty(size + 1, np.int64), np.empty((size + 1, 2), np.float32)
    n = 0
    for slot in range(len(keys)):  # writing every slot is faster than an unpredictable test
        kept_keys[n] = keys[slot]
        kept_counts[n, 0], kept_counts[n, 1] = counts[slot, 0], counts[slot, 1]
        n += counts[slot, 0] + counts[slot, 1] > least
    return kept_keys[:size], kept_counts[:size]


@compiled
def _add(keys: Integers, counts: Floats, new_keys: Integers, new_counts: Floats) -> int:
    added = 0
    for n, key in enumerate(new_keys):
        prefetch(
            keys, first_slot(new_keys[min(n + _PREFETCH_DISTANCE, len(new_keys) - 1)], len(keys))
        )
        slot = slot_of(keys, key, first_slot(key, len(keys)))
        added += keys[slot] == _EMPTY
        keys[slot] = key
        counts[slot, 0] += new_counts[n, 0]
        counts[slot, 1] += new_counts[n, 1]
    return added


@compiled
def _get(keys: Integers, counts: Floats, wanted: Integers) -> Floats:
    found = np.empty((2, len(wanted)), np.float32)
    for n, key in enumerate(wanted):
        slot = slot_of(keys, key, first_slot(key, len(keys)))
        found[0, n], found[1, n] = counts[slot, 0], counts[slot, 1]
    return found
