"""Sentence pairs in two made-up languages, which are translated word for word."""

from functools import cache
from random import Random
from string import ascii_lowercase

import fairseq_align

_random = Random(0)
_WORDS = [
    ["".join(_random.choices(letters, k=5)) for _ in range(300)]
    for letters in (ascii_lowercase[:13], ascii_lowercase[13:])
]


def made_up_pairs(count, seed=1):
    """Each sentence starts with a capital and ends with a full stop."""
    random, pairs = Random(seed), []
    for _ in range(count):
        numbers = random.sample(range(300), random.randint(5, 12))
        pairs.append(tuple(" ".join(w[n] for n in numbers).capitalize() + "." for w in _WORDS))
    return pairs


@cache
def made_up_model():
    return fairseq_align.train(made_up_pairs(600, seed=0), networks=False)
