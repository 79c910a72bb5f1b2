"""The forward-backward algorithm for one pair in one direction, compiled by numba.

The hidden state is the position of the *given* word that produced the last *generated* word.
"""

import numpy as np

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.interface import Floats

REACH = 10  # jumps of this length or more are all alike
JUMPS = 2 * REACH + 1
# Words bend the chances of five kinds of jump: far back, one back, stay, one on, and further on.
KINDS = 5
KIND_OF_JUMP = np.clip(np.arange(-REACH, REACH + 1), -2, 2) + 2
_NULL = np.float32(0.01)  # the odds that a word has no partner, and the state stays as it was
_USUAL_LENGTH = 40


@compiled
def posteriors(
    odds: Floats,
    jumps: Floats,
    bends: tuple[Floats, Floats],
    seen_jumps: Floats,
    seen_kinds: tuple[Floats, Floats],
) -> Floats:
    """Give ``(generated, given)``: the probability that each given word produced each other.

    Args:
        odds: ``(generated, given)``, how much likelier each word is with that partner than alone.
        jumps: ``(JUMPS,)``, the chance of each jump from ``-REACH`` on.
        bends: factors on the jumps that leave each position, ``(given, KINDS)``, and on those
            that lead to each word, ``(generated, KINDS)``.
        seen_jumps, seen_kinds: shaped like the last two. The expected jumps are added to them.
    """
    steps, size = odds.shape
    (by_given, by_generated), (seen_by_given, seen_by_generated) = bends, seen_kinds
    jumps = jumps.copy()
    for far in (0, JUMPS - 1):  # or a long sentence would give all its mass to far jumps
        jumps[far] *= min(_USUAL_LENGTH / size, 1)
    room = _room(jumps, size)
    factors = np.ascontiguousarray(by_given.T)
    weights, flows = np.empty_like(room), np.empty_like(room)

    linked, states = np.empty_like(odds), np.empty_like(odds)
    scales = np.empty(steps, np.float32)
    arriving = jumps[np.minimum(np.arange(size) + 1, REACH) + REACH]
    arriving /= arriving.sum()
    before = arriving.copy()
    for step in range(steps):
        if step:
            before = states[step - 1]
            _weigh(factors, by_generated[step], room, before, weights, flows)
            _push(flows, jumps, arriving)
        total = np.float32(0)
        for i in range(size):
            linked[step, i] = arriving[i] * odds[step, i]
            states[step, i] = linked[step, i] + before[i] * _NULL
            total += states[step, i]
        scales[step] = scale = np.float32(1) / total
        for i in range(size):
            linked[step, i] *= scale
            states[step, i] *= scale

    future = jumps[np.minimum(size - np.arange(size), REACH) + REACH]
    future /= (future * states[-1]).sum()
    ahead, reached = np.empty(size, np.float32), np.empty_like(room)
    left = np.zeros_like(room)
    for step in range(steps - 1, 0, -1):
        for i in range(size):
            linked[step, i] *= future[i]
            ahead[i] = future[i] * scales[step] * odds[step, i]
            future[i] *= scales[step] * _NULL
        _weigh(factors, by_generated[step], room, states[step - 1], weights, flows)
        _pull(ahead, jumps, flows, reached, seen_jumps)
        for kind in range(KINDS):
            total = np.float32(0)
            for i in range(size):
                future[i] += weights[kind, i] * reached[kind, i]
                left[kind, i] += flows[kind, i] * reached[kind, i]
                total += flows[kind, i] * reached[kind, i]
            seen_by_generated[step, kind] += total
    for i in range(size):
        linked[0, i] *= future[i]
        for kind in range(KINDS):
            seen_by_given[i, kind] += left[kind, i]
    return linked


@compiled
def _room(jumps: Floats, size: int) -> Floats:
    """``(KINDS, given)``: the summed chances of the jumps that end inside the sentence."""
    room = np.empty((KINDS, size), np.float32)
    _pull(np.ones(size, np.float32), jumps, np.zeros_like(room), room, np.zeros_like(jumps))
    return room


@compiled
def _weigh(
    by_given: Floats, by_step: Floats, room: Floats, before: Floats, weights: Floats, flows: Floats
) -> None:
    """Fill `weights`, which make each position's jumps sum to 1, and `flows`: `before` by them."""
    for i in range(len(before)):
        total = np.float32(0)
        for kind in range(KINDS):
            total += by_given[kind, i] * by_step[kind] * room[kind, i]
        for kind in range(KINDS):
            weights[kind, i] = by_given[kind, i] * by_step[kind] / total
            flows[kind, i] = weights[kind, i] * before[i]


@compiled
def _push(flows: Floats, jumps: Floats, arriving: Floats) -> None:
    """Fill `arriving` with what all jumps bring to each position."""
    size = len(arriving)
    arriving[:] = 0
    for jump in range(1 - REACH, REACH):
        kind, chance = KIND_OF_JUMP[jump + REACH], jumps[jump + REACH]
        first, last = max(-jump, 0), min(size - jump, size)
        for n in range(last - first):
            arriving[np.uint64(first + jump + n)] += chance * flows[kind, np.uint64(first + n)]
    back = on = np.float32(0)
    for n in range(size - REACH):  # running sums keep the time in step with the length
        on += flows[KINDS - 1, n]
        back += flows[0, size - 1 - n]
        arriving[n + REACH] += on * jumps[JUMPS - 1]
        arriving[size - 1 - n - REACH] += back * jumps[0]


@compiled
def _pull(ahead: Floats, jumps: Floats, flows: Floats, reached: Floats, seen: Floats) -> None:
    """The mirror of `_push`: fill `reached` with what each kind of jump finds of `ahead`."""
    size = len(ahead)
    reached[:] = 0
    for jump in range(1 - REACH, REACH):
        kind, chance = KIND_OF_JUMP[jump + REACH], jumps[jump + REACH]
        first, last = max(-jump, 0), min(size - jump, size)
        total = np.float32(0)
        for n in range(last - first):
            # An unsigned index is not checked for counting from the end, so the loop vectorises.
            i = np.uint64(first + n)
            found = chance * ahead[np.uint64(first + jump + n)]
            reached[kind, i] += found
            total += found * flows[kind, i]
        seen[jump + REACH] += total
    back = on = np.float32(0)
    for n in range(size - REACH):
        back += ahead[n] * jumps[0]
        on += ahead[size - 1 - n] * jumps[JUMPS - 1]
        reached[0, n + REACH] += back
        reached[KINDS - 1, size - 1 - n - REACH] += on
        seen[0] += back * flows[0, n + REACH]
        seen[JUMPS - 1] += on * flows[KINDS - 1, size - 1 - n - REACH]
