"""Batches of text in, links out: behind both the commands and `Model`."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.errors import UsageError
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import PairLinks
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, ENSEMBLE, require_ensemble
from fairseq_align.runtime.forking import in_forks
from fairseq_align.runtime.streaming import BATCH_LINES, cores
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.scripts import LINES_TO_CHECK, warn_if_unspaced
from fairseq_align.text.subwords import Segmented
from fairseq_align.text.words import NO_WORDS, Sentence, is_huge, split_unless_huge

if TYPE_CHECKING:
    from fairseq_align.aligners.nmt.networks import Networks

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
Direction = Literal["forward", "reverse", "both"]
Text = str | Sentence

MAX_LENGTH = 4096  # in subwords, or without networks in words


class Side(NamedTuple):
    """A `sentence`, and what the aligners are `given` of it: nothing, if it is too long."""

    sentence: Sentence
    given: Sentence


def lacks_networks(name: object, feature: str) -> UsageError:
    """Make the error for a `feature` that the model `name` cannot serve."""
    start = f" --from {name}" * Path(str(name), "manifest.json").exists()
    return UsageError(
        f"{feature} needs networks, and {name} has none. Add them with "
        f"`fairseq-align train SRC TGT{start} --out NEW`"
    )


@dataclass(frozen=True)
class Engine:
    """An open model, called `name` in messages. `method` and `threshold` are its usual ones.

    `asked_for_encoder` says that the encoder is the user's addition, which must not go unused.
    """

    name: str
    ensemble: Ensemble
    tokenize: bool
    languages: tuple[str, str]
    method: str = DEFAULT_METHOD
    asked_for_encoder: bool = False
    threshold: float = DEFAULT_THRESHOLD
    _warned: set[int] = field(default_factory=set, compare=False, repr=False)

    @property
    def gives_probabilities(self) -> bool:
        """Whether its usual confidences are an ensemble's."""
        return self.method == ENSEMBLE and len(self.directions(None)) > 1

    def networks(self, feature: str) -> "Networks":
        """Give the networks, or say that `feature` needs them."""
        if self.ensemble.networks is None:
            raise lacks_networks(self.name, feature)
        return self.ensemble.networks

    def align(
        self,
        batches: Iterable[Sequence[tuple[Text, Text]]],
        direction: Direction | None = None,
        method: str | None = None,
        threshold: float | None = None,
        first_line: int = 1,
        lines: int = 0,
    ) -> Iterator[Alignment]:
        """Without a `direction`, use all that there are.

        Args:
            first_line: its number, for messages.
            lines: how many there are, if that is known and the process may fork.
        """
        return self.align_as(alignment_of, batches, direction, method, threshold, first_line, lines)

    def align_as(
        self,
        result: Callable[[Sentence, Sentence, PairLinks], R],
        batches: Iterable[Sequence[tuple[Text, Text]]],
        direction: Direction | None = None,
        method: str | None = None,
        threshold: float | None = None,
        first_line: int = 1,
        lines: int = 0,
    ) -> Iterator[R]:
        """Like `align`, but give the `result` of each pair and its links, which may be cheaper."""
        directions = self.directions(direction)
        if self.ensemble.networks:
            self.ensemble.networks.require_attention(directions)
        how = self.symmetrization(directions, method, threshold)
        work = partial(self._align, result)
        return self.map_batches(work, how, self.watched(batches), lines, first_line)

    def _align(
        self,
        result: Callable[[Sentence, Sentence, PairLinks], R],
        batch: list[tuple[int, tuple[Text, Text]]],
        how: Symmetrization,
    ) -> Iterator[R]:
        pairs = [(self.split(s, line), self.split(t, line, "target")) for line, (s, t) in batch]
        found = self.ensemble.align([(source.given, target.given) for source, target in pairs], how)
        for (source, target), links in zip(pairs, found, strict=True):
            yield result(source.sentence, target.sentence, links)

    def watched(self, batches: Iterable[Sequence[T]]) -> Iterator[Sequence[T]]:
        """Pass on texts or pairs, and warn once for each side if the first need tokenizing."""
        for number, batch in enumerate(batches):
            if not (number or self.tokenize):
                rows = (item[:2] if isinstance(item, tuple) else [item] for item in batch)
                for side, column in enumerate(zip(*islice(rows, LINES_TO_CHECK), strict=False)):
                    texts = (text for text in column if isinstance(text, str))
                    name = f"the {'target' if side else 'source'}"
                    if side not in self._warned and warn_if_unspaced(texts, name):
                        self._warned.add(side)
            yield batch

    def map_batches(
        self,
        work: Callable[[list[tuple[int, T]], Symmetrization], Iterable[R]],
        how: Symmetrization,
        batches: Iterable[Sequence[T]],
        lines: int,
        first_line: int = 1,
    ) -> Iterator[R]:
        """Give the results of `work` on each batch, whose items get their line numbers."""
        numbered = _numbered(batches, first_line)
        # A small model uses a CPU far better with a process for each core than with threads.
        can_fork = lines > BATCH_LINES and sys.platform == "linux" and self.ensemble.can_fork()
        if not (can_fork and cores() > 1 and lines >= 2 * BATCH_LINES * cores()):
            return chain.from_iterable(work(batch, how) for batch in numbered)
        self.ensemble.warm_up(how)
        return chain.from_iterable(in_forks(lambda b: list(work(b, how)), numbered, _one_thread))

    def symmetrization(
        self, directions: Sequence[str], method: str | None = None, threshold: float | None = None
    ) -> Symmetrization:
        """Check what was asked for, and fill in the rest as this model has it."""
        how = Symmetrization.choose(directions, method, threshold, self.method, self.threshold)
        if self.asked_for_encoder:
            require_ensemble(how.method or "")
        return how

    def languages_of(self, reverse: bool) -> tuple[str, str]:
        """Give the source and the target of a direction."""
        return self.languages[::-1] if reverse else self.languages

    def directions(self, direction: Direction | None) -> list[str]:
        """Name those that `direction` stands for, or refuse one that the model lacks."""
        networks = self.ensemble.networks
        present = list(networks.directions if networks else DIRECTIONS)
        if direction is None:
            return present
        wanted = list(DIRECTIONS) if direction == "both" else [str(direction)]
        for name in wanted:
            if name not in present:
                raise UsageError(f"the model has no {name} direction, only {' and '.join(present)}")
        return wanted

    def split(
        self,
        text: Text,
        line: int,
        side: str = "source",
        limit: int = MAX_LENGTH,
        outcome: str = "is left empty",
    ) -> Side:
        """Find the words and any subwords. Past `limit` of them, warn of the line's `outcome`."""
        if isinstance(text, str):
            text = split_unless_huge(text, self.tokenize)
        given = self.given(text, limit)
        if not given and (text or is_huge(text.text)):
            unit = "subwords" if self.ensemble.networks else "words"
            logger.warning(f"line {line} {outcome}: its {side} has more than {limit} {unit}")
        return Side(text, given)

    def given(self, sentence: Sentence, limit: int = MAX_LENGTH) -> Sentence:
        """Give it as the aligners take it, or `NO_WORDS` if it is too long for them."""
        if len(sentence) > limit or is_huge(sentence.text):
            return NO_WORDS
        if self.ensemble.networks is None:
            return sentence
        pieces = self.ensemble.networks.pieces(sentence)
        fits = 0 < len(pieces.tokens) <= limit
        return Segmented(sentence.text, sentence.spans, pieces) if fits else NO_WORDS


def _one_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _numbered(batches: Iterable[Sequence[T]], first: int) -> Iterator[list[tuple[int, T]]]:
    for batch in batches:
        yield list(enumerate(batch, first))
        first += len(batch)
