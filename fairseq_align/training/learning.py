"""Training the components that need no networks: the HMM, the link classifier and the encoder."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from typing import NamedTuple, TypeVar

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.classifier.fitting import fit
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import WordPair
from fairseq_align.aligners.hmm.training import Stored, Trainer
from fairseq_align.aligners.interface import Floats, Posteriors
from fairseq_align.aligners.language_check import has_swapped_words
from fairseq_align.aligners.student.model import Student
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import map_batches, will_fork
from fairseq_align.errors import UsageError
from fairseq_align.links.link import PairLinks
from fairseq_align.runtime.memory import release_memory
from fairseq_align.runtime.streaming import BATCH_LINES, line_batches, runs
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.tokens import links_between_tokens, token_pair
from fairseq_align.text.words import MAX_WORDS, NO_WORDS, Pair, word_pair
from fairseq_align.training.division import Division
from fairseq_align.training.sampling import Texts, share_to_learn, trainer_for
from fairseq_align.training.sources import Sources

logger = logging.getLogger(__name__)

R = TypeVar("R")

_NO_PAIR = NO_WORDS, NO_WORDS
_MOST_WORKERS = 6  # each takes memory, and all together must stay under 2 GB
_MOST_CELLS = 10_000_000  # in the matrices of a batch, since a `Division` holds them all


class WarmStart(NamedTuple):
    """What an earlier model has learned.

    Attributes:
        has_counted: whether its HMM has counted the new corpus already, and so stays as it is.
    """

    hmm: Hmm | None = None
    classifier: LinkClassifier | None = None
    student: Student | None = None
    has_counted: bool = False


class _Task(NamedTuple):
    """Consecutive pairs of the corpus, and the same pairs as the trainer has them."""

    first_line: int
    texts: list[tuple[str, str]]
    stored: Stored | None


@dataclass(frozen=True)
class Learned:
    """An ensemble that has learned from `sources`.

    Attributes:
        trainer: the HMM's, which can leave each pair's own counts out of that pair's posteriors.
        gold: the gold pairs that it learned from, by their words.
        is_sampled: whether the HMM learned from only a sample of the corpus. There is then no
            `trainer`, and the corpus is aligned like new text.
        division: of the corpus between the encoder and its student.
    """

    ensemble: Ensemble
    sources: Sources
    trainer: Trainer | None
    gold: dict[tuple[tuple[str, ...], tuple[str, ...]], GoldPair]
    is_sampled: bool = False
    division: Division | None = None

    def corpus_links(self, options: Symmetrization) -> Iterator[tuple[Pair, PairLinks]]:
        """Yield each pair of the corpus with its links. A gold pair has its gold links."""
        hmm_posteriors, line = self.hmm_posteriors(skipped=len(self.gold)), 1
        for lines in line_batches(self.sources.train):
            for run in runs([len(source) * len(target) for source, target in lines], _MOST_CELLS):
                found = self._links(lines[run], line + run.start, options, hmm_posteriors)
                yield from zip(lines[run], found, strict=True)
            line += len(lines)

    def map_links(
        self,
        function: Callable[[Pair, Sequence[PairLinks]], R],
        choices: Sequence[Symmetrization],
        all_cores: bool = False,
    ) -> Iterator[R]:
        """Yield the result of `function` for each pair and its `corpus_links` by each choice.

        Args:
            all_cores: let a large corpus use worker processes, which then call `function`.
        """
        corpus, trainer, ensemble = self.sources.train, self.trainer, self.corpus_ensemble
        if not (all_cores and will_fork(ensemble, corpus.size)) or self.gold:
            by_choice = zip(*map(self.corpus_links, choices), strict=True)
            return (function(each[0][0], [links for _, links in each]) for each in by_choice)

        def work(task: _Task) -> Iterator[R]:
            pairs = list(map(corpus.splitting.split_pair, task.texts))
            known = trainer.matrices_of(task.stored) if trainer and task.stored else None
            found = (
                self._links(pairs, task.first_line, options, _posteriors(known) if known else None)
                for options in choices
            )
            return map(function, pairs, zip(*found, strict=True))

        release_memory()  # what training has freed, before the workers add theirs
        return map_batches(work, self._tasks(), ensemble, choices[0], corpus.size, _MOST_WORKERS)

    def _tasks(self) -> Iterator[_Task]:
        """Cut the corpus into the batches of the trainer, if there is one."""
        texts, line = self.sources.train.texts(), 1
        for stored in self.trainer.stored_batches() if self.trainer else repeat(None):
            batch = list(islice(texts, stored.size if stored else BATCH_LINES))
            if not batch:
                break
            yield _Task(line, batch, stored)
            line += len(batch)

    @cached_property
    def corpus_ensemble(self) -> Ensemble:
        """The ensemble for pairs of the corpus. Its HMM leaves their own counts out of its odds."""
        hmm = self.ensemble.hmm
        if hmm is None or self.is_sampled:
            return self.ensemble
        return self.ensemble.adding({HMM: hmm.without_own_counts()})

    def _links(
        self,
        pairs: Sequence[Pair],
        first_line: int,
        options: Symmetrization,
        hmm_posteriors: Iterator[Posteriors] | None,
    ) -> Iterator[PairLinks]:
        ensemble, division = self.corpus_ensemble, self.division
        align = partial(division.align, ensemble, first_line - 1) if division else ensemble.align
        found = align(list(map(self.given, pairs)), options, hmm_posteriors)
        for line, (pair, links) in enumerate(zip(pairs, found, strict=True), first_line):
            if not fits(pair) and len(options.directions) == 2:  # not again for each direction
                logger.warning(
                    f"{self.sources.train}, line {line}: no links, as it has more than {MAX_WORDS} "
                    "words on a side"
                )
            gold = self.gold.get(word_pair(*pair)) if self.gold else None
            yield gold.links if gold else links

    def given(self, pair: Pair) -> Pair:
        """Return a pair of the corpus as the aligners get it."""
        # Were a gold pair counted twice, each copy would confirm the other's links.
        is_gold = self.gold and word_pair(*pair) in self.gold
        return pair if all(pair) and fits(pair) and not is_gold else _NO_PAIR

    def tokens(self, texts: Texts) -> Iterator[WordPair]:
        """Yield the tokens that the HMM learns from, for some pairs of the corpus."""
        seen: dict[str, str] = {}  # if equal words are one object, a worker pickles them faster
        for pair in map(self.sources.train.splitting.split_pair, texts):
            source, target = (side.words for side in token_pair(self.given(pair)))
            yield (
                list(map(seen.setdefault, source, source)),
                list(map(seen.setdefault, target, target)),
            )

    def hmm_posteriors(self, skipped: int = 0) -> Iterator[Posteriors] | None:
        """Return those of the gold pairs and then of the corpus, after `skipped` pairs."""
        if self.trainer is None:
            return None
        return _posteriors(islice(self.trainer.matrices(), skipped, None))


def _posteriors(found: Iterable[Floats]) -> Iterator[Posteriors]:
    return (Posteriors(matrices) for matrices in found if matrices.size)


def learn(
    sources: Sources,
    start: WarmStart,
    with_hmm: bool = True,
    deadline: float | None = None,
    all_cores: bool = False,
) -> Learned:
    """Train on the corpus and on any gold links.

    Args:
        with_hmm: False leaves out the HMM, for an encoder alone.
        deadline: for the links of the corpus, by ``time.monotonic``. Teaching gold links to the
            encoder may take half of the time until then.
        all_cores: let worker processes split a large corpus into tokens.
    """
    gold = {pair.words: pair for pair in sources.gold.values() if fits(pair[:2])}
    ensemble = Ensemble({}, splits_punctuation=sources.train.splitting.tokenize is not False)
    if start.classifier:
        ensemble = replace(ensemble, classifier=start.classifier)
    if not gold:  # otherwise it would keep the style that the gold is to replace
        ensemble = replace(ensemble, student=start.student)
    if sources.encoder:  # before the HMM's work, in case it cannot be loaded
        ensemble = ensemble.adding_encoder(sources.encoder, sources.device)
    learned = Learned(ensemble, sources, None, gold)
    gold_tokens = list(map(_in_tokens, gold.values()))
    hmm, trainer, share = start.hmm, None, share_to_learn(sources.train)

    def words(texts: Texts) -> Iterator[WordPair]:
        batches, lines = line_batches(texts), sources.train.size if all_cores else 0
        tokens = map_batches(
            learned.tokens, batches, ensemble, Symmetrization(), lines, _MOST_WORKERS
        )
        return chain(((source.words, target.words) for source, target, _ in gold_tokens), tokens)

    if with_hmm and not start.has_counted:
        logger.info(f"Training the HMM on {sources.train.size:,} pairs")
        trainer, share = trainer_for(sources.train, words, hmm)
        trainer.train()
        hmm = trainer.model
    elif with_hmm and hmm and not hmm.lacks_private_words:
        # These are the same counts, without those of private words.
        hmm = trainer_for(sources.train, words, hmm)[0].model
    if with_hmm and hmm:
        learned = replace(learned, ensemble=ensemble.adding({HMM: hmm}), trainer=trainer)
    if gold:
        if hmm:
            require_same_order(hmm, [pair[:2] for pair in gold_tokens], "the text of --train-gold")
        learned = replace(learned, ensemble=_learn_gold(learned, gold_tokens, deadline))
    return learned if share == 1 else replace(learned, trainer=None, is_sampled=True)


def require_same_order(hmm: Hmm, pairs: Sequence[Pair], name: str) -> None:
    """Refuse pairs whose languages are in the opposite order to the HMM's."""
    if has_swapped_words(hmm, pairs):
        raise UsageError(f"{name} has the model's target language first. Swap its two sides")


def fits(pair: Pair) -> bool:
    """Return whether both sides are short enough for the HMM and the encoder."""
    return len(pair[0]) <= MAX_WORDS and len(pair[1]) <= MAX_WORDS


def _in_tokens(gold: GoldPair) -> GoldPair:
    tokens = token_pair(gold[:2])
    return GoldPair(*tokens, links_between_tokens(gold.links, tokens))


def _learn_gold(learned: Learned, gold: Sequence[GoldPair], deadline: float | None) -> Ensemble:
    """Teach the annotation style of `gold` to the link classifier, and to any encoder."""
    ensemble, pairs = learned.ensemble, [pair[:2] for pair in gold]
    encoder = ensemble.encoder
    if encoder is None:
        return _fit_classifier(ensemble, ensemble, learned, gold)

    from fairseq_align.aligners.encoder import teaching  # imports torch

    if not (encoder.can_join and any(map(teaching.is_teachable, pairs))):
        ensemble = _fit_classifier(ensemble, ensemble, learned, gold)
    elif ensemble.hmm:  # the encoder has its own classifier, so this one serves --no-encoder
        ensemble = _fit_classifier(ensemble, ensemble.without(ENCODER), learned, gold)
    from_hmm: list[Floats | None] = [None] * len(gold)
    if ensemble.hmm:
        posteriors = ensemble.without(ENCODER).mean(pairs, learned.hmm_posteriors())
        from_hmm = [found.matrices for found in posteriors]
    seconds = deadline and (deadline - time.monotonic()) / 2
    taught = teaching.taught_by_gold(encoder, list(zip(gold, from_hmm, strict=True)), seconds)
    return ensemble.adding({ENCODER: taught})


def _fit_classifier(
    ensemble: Ensemble, inputs: Ensemble, learned: Learned, gold: Sequence[GoldPair]
) -> Ensemble:
    """Return `ensemble` with a classifier that was fitted to the mean of the `inputs`."""
    logger.info(f"Learning the annotation style of {len(gold):,} pairs of gold links")
    found = inputs.mean([pair[:2] for pair in gold], learned.hmm_posteriors())
    return replace(ensemble, classifier=fit(ensemble.classifier, (f.matrices for f in found), gold))
