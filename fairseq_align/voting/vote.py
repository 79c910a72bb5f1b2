"""The voices that have a say in links, and how much each has."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from fairseq_align.files.streaming import runs
from fairseq_align.hmm.lattice import Floats
from fairseq_align.hmm.model import Hmm
from fairseq_align.hmm.spelling import WordPair
from fairseq_align.voting.judge import Judge

HMM_FILE, JUDGE_FILE = "hmm.npz", "judge.npz"
HMM, NETWORKS, ENCODER = "hmm", "networks", "encoder"
_SHARES = {HMM: 0.39, NETWORKS: 0.21, ENCODER: 0.4}
_CELLS_AT_ONCE = 1_000_000


class Voice(Protocol):
    def read(self, pairs: Sequence[WordPair]) -> Iterable[Floats]:
        """Give ``(2, source words, target words)`` for each pair.

        In the first matrix each target word shares out at most 1, and in the second each source
        word does.
        """


@dataclass(frozen=True)
class Vote:
    """The voices other than the networks, and the judge of what they all say.

    Args:
        trust: from 0 to 1, how much of their share the networks get.
    """

    voices: Mapping[str, Voice] = field(default_factory=dict)
    judge: Judge = field(default_factory=Judge.usual)
    trust: float = 1

    def readings(
        self, pairs: Sequence[WordPair], given: Mapping[str, Iterable[Floats]]
    ) -> Iterator[Floats]:
        """Give the weighted mean of the voices' readings, and of those that are `given`."""
        heard = {name: _hear(voice, pairs) for name, voice in self.voices.items()} | dict(given)
        says = [_SHARES[name] * (self.trust if name == NETWORKS else 1) for name in heard]
        shares = np.divide(says, sum(says), dtype=np.float32)
        for readings in zip(*heard.values(), strict=True):
            yield sum(map(np.multiply, shares, readings))

    def warm_up(self) -> None:
        """Build the tables and load the compiled code now, so that forks share them."""
        pair = ["a"], ["a"]
        for reading in self.readings([pair], {NETWORKS: [np.ones((2, 1, 1), np.float32)]}):
            self.judge.confidences(reading, pair, 1)

    @classmethod
    def load(cls, folder: Path, trust: float = 1) -> "Vote":
        return cls({HMM: Hmm.load(folder / HMM_FILE)}, Judge.load(folder / JUDGE_FILE), trust)


def copy_vote(origin: Path, folder: Path) -> None:
    for name in (HMM_FILE, JUDGE_FILE):
        shutil.copyfile(origin / name, folder / name)


def _hear(voice: Voice, pairs: Sequence[WordPair]) -> Iterator[Floats]:
    for run in runs([len(source) * len(target) for source, target in pairs], _CELLS_AT_ONCE):
        yield from voice.read(pairs[run])
