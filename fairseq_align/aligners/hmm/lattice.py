"""The forward-backward algorithm for one pair in one direction, compiled by numba.

The hidden state is the position of the *given* word that produced the last *generated* word.
"""

import numpy as np

from fairseq_align.aligners.compiling import compiled, inlined
from fairseq_align.aligners.hmm.lanes import LANES, load, same, store, total
from fairseq_align.aligners.interface import Floats

REACH = 10  # all jumps of this length or more share one probability
JUMPS = 2 * REACH + 1
# Words change the probabilities of five kinds of jump: by -2 or less, -1, 0, +1, and +2 or more.
KINDS = 5
_NULL = np.float32(0.01)  # the odds that a word has no partner, and the state stays as it was
_USUAL_LENGTH = 40
_FIRST_OF_KIND = (1, REACH - 1, REACH, REACH + 1, REACH + 2, JUMPS - 1)  # without the longest
_MARGIN, _FAR, _TINY = 16, np.uint64(REACH), np.float32(1e-30)
_BEFORE, _ARRIVING, _AHEAD, _FUTURE = range(4)  # rows with a number for each position


@compiled
def posteriors(
    odds: Floats,
    jumps: Floats,
    jump_factors: tuple[Floats, Floats],
    seen_jumps: Floats,
    seen_kinds: tuple[Floats, Floats],
) -> Floats:
    """Return ``(generated, given)``: the probability that each given word produced each word.

    Args:
        odds: ``(generated, given)``, how much likelier each word is with that partner than alone.
        jumps: ``(JUMPS,)``, the probability of each jump from ``-REACH`` on.
        jump_factors: those of the jumps that leave each position, ``(given, KINDS)``, and of those
            that lead to each word, ``(generated, KINDS)``.
        seen_jumps, seen_kinds: shaped like `jumps` and `jump_factors`. The expected counts of the
            jumps are added to them.
    """
    steps, size = odds.shape
    (by_given, by_generated), (seen_by_given, seen_by_generated) = jump_factors, seen_kinds
    jumps = jumps.copy()
    for far in (0, JUMPS - 1):  # or a long sentence would give all its mass to far jumps
        jumps[far] *= min(_USUAL_LENGTH / size, 1)
    # Rows are padded with zeros to whole SIMD vectors, and have margins, so no index needs a test.
    end = _MARGIN + -(-size // LANES) * LANES
    by_step = np.zeros((4, steps, end + _MARGIN), np.float32)
    padded, states, linked, spread = by_step[0], by_step[1], by_step[2], by_step[3]
    by_kind = np.zeros((5, KINDS, end + _MARGIN), np.float32)
    factors, room, flows, reached, left = by_kind[0], by_kind[1], by_kind[2], by_kind[3], by_kind[4]
    rows = np.zeros((4, end + _MARGIN), np.float32)
    seen, scales = np.zeros((JUMPS, LANES), np.float32), np.empty(steps, np.float32)

    first = np.float32(0)
    for i in range(size):
        for step in range(steps):
            padded[step, _MARGIN + i] = odds[step, i]
        for kind in range(KINDS):
            factors[kind, _MARGIN + i] = by_given[i, kind]
        rows[_AHEAD, _MARGIN + i] = 1
        rows[_FUTURE, _MARGIN + i] = jumps[min(size - i, REACH) + REACH]
        first += jumps[min(i + 1, REACH) + REACH]
    _pull(rows, jumps, flows, room, seen, size)  # what each kind can reach inside the sentence
    for i in range(size):
        rows[_ARRIVING, _MARGIN + i] = jumps[min(i + 1, REACH) + REACH] / first
        rows[_BEFORE, _MARGIN + i] = rows[_ARRIVING, _MARGIN + i]

    for step in range(steps):
        for at in range(_MARGIN, end if step else 0, LANES):
            outgoing = same(_TINY)
            for kind in range(KINDS):
                factor = load(factors, kind, at) * same(by_generated[step, kind])
                outgoing += factor * load(room, kind, at)
            store(spread, step, at, same(1) / outgoing)
        if step:
            _flow(factors, by_generated, spread, states, step, flows)
            _push(flows, jumps, rows, size)
        mass = same(0)
        for at in range(_MARGIN, end, LANES):
            made = load(rows, _ARRIVING, at) * load(padded, step, at)
            state = made + load(rows, _BEFORE, at) * same(_NULL)
            store(linked, step, at, made)
            store(states, step, at, state)
            mass += state
        scales[step] = np.float32(1) / total(mass)
        for at in range(_MARGIN, end, LANES):
            store(states, step, at, load(states, step, at) * same(scales[step]))
            store(rows, _BEFORE, at, load(states, step, at))

    mass = same(0)
    for at in range(_MARGIN, end, LANES):
        mass += load(rows, _FUTURE, at) * load(states, steps - 1, at)
    ending = np.float32(1) / total(mass)
    for step in range(steps - 1, -1, -1):
        scale = same(scales[step] * (ending if step == steps - 1 else np.float32(1)))
        for at in range(_MARGIN, end, LANES):
            future = load(rows, _FUTURE, at) * scale
            store(linked, step, at, load(linked, step, at) * future)
            store(rows, _AHEAD, at, future * load(padded, step, at))
            store(rows, _FUTURE, at, future * same(_NULL))
        if not step:
            break
        _flow(factors, by_generated, spread, states, step, flows)
        _pull(rows, jumps, flows, reached, seen, size)
        for kind in range(KINDS):
            mass = same(0)
            for at in range(_MARGIN, end, LANES):
                found = load(reached, kind, at)
                weight = load(factors, kind, at) * same(by_generated[step, kind])
                weight *= load(spread, step, at)
                store(rows, _FUTURE, at, load(rows, _FUTURE, at) + weight * found)
                store(left, kind, at, load(left, kind, at) + load(flows, kind, at) * found)
                mass += load(flows, kind, at) * found
            seen_by_generated[step, kind] += total(mass)

    result = np.empty_like(odds)
    for i in range(size):
        for step in range(steps):
            result[step, i] = linked[step, _MARGIN + i]
        for kind in range(KINDS):
            seen_by_given[i, kind] += left[kind, _MARGIN + i]
    for jump in range(JUMPS):
        seen_jumps[jump] += total(load(seen, jump, 0)) * jumps[jump]
    return result


@inlined
def _flow(
    factors: Floats, by_generated: Floats, spread: Floats, states: Floats, step: int, flows: Floats
) -> None:
    """Fill `flows`: how much of each state before `step` goes to a jump of each kind."""
    for at in range(_MARGIN, flows.shape[1] - _MARGIN, LANES):
        share = load(states, step - 1, at) * load(spread, step, at)
        for kind in range(KINDS):
            store(flows, kind, at, load(factors, kind, at) * same(by_generated[step, kind]) * share)


@inlined
def _push(flows: Floats, jumps: Floats, rows: Floats, size: int) -> None:
    """Fill the row `_ARRIVING` with what all jumps bring to each position."""
    for at in range(_MARGIN, flows.shape[1] - _MARGIN, LANES):
        back = on = same(0)
        for n in range(1, REACH):
            back += same(jumps[REACH - n]) * load(flows, max(2 - n, 0), at + n)
            on += same(jumps[REACH + n]) * load(flows, min(2 + n, KINDS - 1), at - n)
        store(rows, _ARRIVING, at, back + on + same(jumps[REACH]) * load(flows, 2, at))
    behind = before = np.float32(0)
    for n in range(size - REACH):  # with running sums, the time is linear in the length
        low, high = np.uint64(_MARGIN + n), np.uint64(_MARGIN + size - 1 - n)
        before += flows[KINDS - 1, low]
        behind += flows[0, high]
        rows[_ARRIVING, low + _FAR] += before * jumps[JUMPS - 1]
        rows[_ARRIVING, high - _FAR] += behind * jumps[0]


@inlined
def _pull(
    rows: Floats, jumps: Floats, flows: Floats, reached: Floats, seen: Floats, size: int
) -> None:
    """Do the backward step: fill `reached` with the sum of `_AHEAD` over the jumps of each kind.

    `seen`, ``(JUMPS, LANES)``, gets the expected count of each jump, divided by its probability.
    """
    for at in range(_MARGIN, flows.shape[1] - _MARGIN, LANES):
        for kind in range(KINDS):
            found, flow = same(0), load(flows, kind, at)
            for jump in range(_FIRST_OF_KIND[kind], _FIRST_OF_KIND[kind + 1]):
                ahead = load(rows, _AHEAD, at + jump - REACH)
                found += same(jumps[jump]) * ahead
                store(seen, jump, 0, load(seen, jump, 0) + flow * ahead)
            store(reached, kind, at, found)
    back = on = far_back = far_on = np.float32(0)
    for n in range(size - REACH):
        low, high = np.uint64(_MARGIN + n), np.uint64(_MARGIN + size - 1 - n)
        back += rows[_AHEAD, low]
        on += rows[_AHEAD, high]
        reached[0, low + _FAR] += back * jumps[0]
        reached[KINDS - 1, high - _FAR] += on * jumps[JUMPS - 1]
        far_back += back * flows[0, low + _FAR]
        far_on += on * flows[KINDS - 1, high - _FAR]
    seen[0, 0] += far_back
    seen[JUMPS - 1, 0] += far_on
