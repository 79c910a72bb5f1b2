"""Running a model over a stream of text in batches, on one core or on all."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, TypeVar

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.language_check import is_swapped, knows_words
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.inputs import PairInput
from fairseq_align.runtime.forking import in_forks
from fairseq_align.runtime.streaming import BATCH_LINES, cores, line_batches
from fairseq_align.text.splitting import Splitting, TextPair
from fairseq_align.text.subwords import Segmented
from fairseq_align.text.words import MAX_WORDS, NO_WORDS, Pair, Sentence, is_huge

logger = logging.getLogger(__name__)

B = TypeVar("B")
R = TypeVar("R")

_FEW_LINES = 10
ENOUGH_LINES = 200  # from a pipe, to stop deciding again how its text is read


class Reading(NamedTuple):
    """How a model reads one text: its words, and whether its sides are in the opposite order."""

    splitting: Splitting
    is_swapped: bool = False


class Batch(NamedTuple):
    """Some consecutive pairs. `first_line` counts from 1."""

    first_line: int
    pairs: Sequence[TextPair]
    reading: Reading


class Side(NamedTuple):
    """A `sentence`, and what the aligners are `given` of it: nothing, if it is too long."""

    sentence: Sentence
    given: Sentence


@dataclass(frozen=True)
class TextExaminer:
    """Decides from the start of a text how a model must read it.

    Attributes:
        splitting: the user's choice, and the model's record of its training text.
        languages: the model's, or None to take the text's languages on trust.
    """

    ensemble: Ensemble
    splitting: Splitting
    languages: tuple[str, str] | None

    def examine(
        self,
        sample: list[TextPair],
        names: Sequence[object],
        named_languages: tuple[str, str] | None = None,
    ) -> Reading:
        """Return how to read the text that begins with `sample`, or refuse it."""
        splitting = self._splitting_for(sample)
        pairs = list(map(splitting.split_pair, sample[:ENOUGH_LINES]))
        swapped = self.languages is not None and is_swapped(
            self.ensemble, self.languages, pairs, names, named_languages
        )
        if networks := self.ensemble.networks:
            networks.require_subwords([pair[::-1] for pair in pairs] if swapped else pairs)
        return Reading(splitting, swapped)

    def _splitting_for(self, sample: list[TextPair]) -> Splitting:
        """One word of segmented Japanese can look like raw text, but then the HMM knows it."""
        splitting, hmm = self.splitting.for_text(sample), self.ensemble.hmm
        if hmm is None or len(sample) >= _FEW_LINES:
            return splitting
        unspaced, segmented = list(splitting.unspaced), list(splitting.segmented)
        for side, was_trained_unspaced in enumerate(self.splitting.unspaced):
            if unspaced[side] and not was_trained_unspaced:
                words = [
                    word
                    for pair in sample
                    for word in Splitting(False).split(pair[side], side).words
                ]
                segmented[side] = knows_words(hmm, words)
                unspaced[side] = not segmented[side]
        return splitting._replace(
            unspaced=(unspaced[0], unspaced[1]), segmented=(segmented[0], segmented[1])
        )

    def batches(
        self, text: PairInput, pairs: Iterable[TextPair], lines: range | None = None
    ) -> Iterator[Batch]:
        """Yield `pairs`, which are the `lines` of `text`, in batches that say how to read them."""
        line, sample, reading = 1, [], None
        if lines is not None:  # all shards of a text must be read in the same way
            line, sample = lines.start + 1, text.start()
        for batch in line_batches(pairs, text.is_stream):
            if reading is None or (lines is None and len(sample) < ENOUGH_LINES):
                if lines is None:
                    sample += batch
                text.require_no_tags(sample)
                before, reading = reading, self.examine(sample, text.names, text.languages)
                if reading.is_swapped and not (before and before.is_swapped):
                    logger.info(
                        f"{text.names[0]} is in the model's target language, so the model is "
                        "used in reverse. The links are still in the order of the text"
                    )
            yield Batch(line, batch, reading)
            line += len(batch)

    def ensemble_for(self, reading: Reading) -> Ensemble:
        """Return the ensemble that takes pairs in the order of the text."""
        return replace(self.ensemble, is_flipped=True) if reading.is_swapped else self.ensemble


def checked_side(
    ensemble: Ensemble,
    sentence: Sentence,
    line: int,
    name: str = "source",
    limit: int = MAX_WORDS,
    outcome: str = "is left empty",
) -> Side:
    """Prepare one side for the aligners. If it is too long, warn and tell the line's `outcome`."""
    given = within_limit(ensemble, sentence, limit)
    if not given and (sentence or is_huge(sentence.text)):
        unit = "subwords" if ensemble.networks else "words"
        logger.warning(f"line {line} {outcome}: its {name} has more than {limit} {unit}")
    return Side(sentence, given)


def given_pair(ensemble: Ensemble, pair: Pair, line: int) -> Pair:
    """Return a pair as the aligners get it. A side that is too long is left out, with a warning."""
    source, target = (
        checked_side(ensemble, pair[0], line),
        checked_side(ensemble, pair[1], line, "target"),
    )
    return source.given, target.given


def within_limit(ensemble: Ensemble, sentence: Sentence, limit: int = MAX_WORDS) -> Sentence:
    """Return the sentence with any subwords, or `NO_WORDS` if it has more than `limit` of them."""
    if len(sentence) > limit or is_huge(sentence.text):
        return NO_WORDS
    if ensemble.networks is None:
        return sentence
    pieces = ensemble.networks.pieces(sentence)
    if not 0 < len(pieces.tokens) <= limit:
        return NO_WORDS
    return Segmented(sentence.text, sentence.spans, pieces, may_be_raw=sentence.may_be_raw)


def map_batches(
    work: Callable[[B], Iterable[R]],
    batches: Iterable[B],
    ensemble: Ensemble,
    options: Symmetrization,
    lines: int = 0,
    most_workers: int | None = None,
) -> Iterator[R]:
    """Yield the results of `work` on each batch, in order.

    Args:
        lines: how many there are in all, if that is known and this process may fork.
    """
    if not will_fork(ensemble, lines):
        return chain.from_iterable(map(work, batches))
    ensemble.warm_up(options)
    found = in_forks(lambda batch: list(work(batch)), batches, _use_one_thread, most_workers)
    return chain.from_iterable(found)


def will_fork(ensemble: Ensemble, lines: int) -> bool:
    """Return whether `map_batches` uses worker processes for so many lines."""
    # A small model uses a CPU far better with a process for each core than with threads.
    can_fork = lines > BATCH_LINES and sys.platform == "linux" and ensemble.can_fork()
    return can_fork and cores() > 1 and lines >= 2 * BATCH_LINES * cores()


def _use_one_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
