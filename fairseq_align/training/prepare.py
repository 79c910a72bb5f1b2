"""From parallel text to a data folder that ``fairseq-train`` reads in either direction."""

import logging
import random
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairseq_align.errors import InputError
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import atomically, require_vacant
from fairseq_align.links.link import Link, flip, to_subwords
from fairseq_align.text.preparation import Preparation
from fairseq_align.text.subwords import SPECIAL_IDS, Pieces, Subwords
from fairseq_align.text.words import Sentence, word_pair
from fairseq_align.training.binarize import DatasetWriter
from fairseq_align.training.budget import linking_deadline
from fairseq_align.training.config import NO_LABELS, DataConfig
from fairseq_align.training.labels import Labels, make_labels
from fairseq_align.training.sources import Sources, open_sources
from fairseq_align.training.vocabulary import UNKNOWN, Vocabulary

logger = logging.getLogger(__name__)

MAX_TRAINING_SUBWORDS = 511  # with the end of the sentence, any pair fits a batch of 512 tokens
_HELD_OUT_SHARE = 0.05
_MOST_UNKNOWN, _MOST_UNKNOWN_TO_TRAIN = 0.05, 0.3  # shares of the tokens, to warn and to refuse
_GOLD_COPIES = 3  # so that each epoch has a gold pair this often


class Prepared(NamedTuple):
    """`seconds` is how long the pass that labels and splits the corpus took."""

    record: Preparation
    seconds: float = 0


def prepare_folder(
    config: DataConfig, folder: Path, vocabulary: int | Vocabulary, minutes: float | None = None
) -> None:
    """Label the text of `config`, and write its data folder."""
    require_vacant(folder)
    deadline = linking_deadline(config, minutes)
    with open_sources(config, copies_all=True) as sources, ExitStack() as stack:
        held_out = held_out_pairs(sources)
        labels = make_labels(sources, stack, deadline=deadline)
        write_data(sources, labels, held_out, folder, vocabulary)


def write_data(
    sources: Sources, labels: Labels, held_out: set[int], folder: Path, vocabulary: int | Vocabulary
) -> Prepared:
    """Write the data folder `folder`.

    Args:
        held_out: the training pairs to validate on, from `held_out_pairs`.
        vocabulary: the subwords to use, or the number of them to learn.
    """
    corpus = sources.train
    with atomically(folder) as draft:
        draft.mkdir()
        with ExitStack() as stack:
            if isinstance(vocabulary, int):
                logger.info("Learning subwords")
                vocabulary = Vocabulary.joint(Subwords.learn(_sentences(sources), vocabulary))
            train, valid, test = (
                _Split(draft, name, sources.languages, vocabulary, stack)
                for name in ("train", "valid", "test")
            )
            gold = _gold_words(sources)
            began = time.monotonic()
            pairs = enumerate(zip(labels.train, corpus, strict=False))
            for index, (found, (source, target)) in progress(pairs, "Binarising", corpus.size):
                if gold and word_pair(source, target) in gold and index not in held_out:
                    continue
                pair = vocabulary.split(source, target)
                if _fits(pair, corpus, index):
                    (valid if index in held_out else train).add(*pair, found.all)
            seconds = time.monotonic() - began
            labelled = train.labelled or sources.gold
            for index, (source, target, given) in sources.gold.items():
                pair = vocabulary.split(source, target)
                for _ in range(_GOLD_COPIES if _fits(pair, "--train-gold", index) else 0):
                    train.add(*pair, given.sure)
            for index, (sides, found) in enumerate(
                zip(sources.valid or (), labels.valid, strict=False)
            ):
                if _fits(pair := vocabulary.split(*sides), sources.valid, index):
                    valid.add(*pair, found.all)
            # Keep every test pair, so that fairseq-generate's numbers are their line numbers.
            for sides in sources.test or ():
                test.add(*vocabulary.split(*sides))
        for split, origin in ((train, corpus), (valid, sources.valid or corpus)):
            if not split.lengths:
                raise InputError(f"{origin} leaves no usable pair for the {split.name} set")
        if not labelled and sources.labels != NO_LABELS:
            raise InputError(f"the labels ({sources.labels}) give no link for any training pair")

        if train.unknown > _MOST_UNKNOWN * train.tokens:
            cause = (
                f"{train.unknown / train.tokens:.0%} of the tokens of {corpus} are not in the "
                "dictionaries. Check that they belong with these subwords and languages"
            )
            if train.unknown > _MOST_UNKNOWN_TO_TRAIN * train.tokens:
                raise InputError(cause)
            logger.warning(cause)
        vocabulary.save(draft, sources.languages)
        record = Preparation(
            *sources.languages,
            tokenize=bool(corpus.splitting.tokenize),
            pairs=len(train.lengths),
            subwords=sum(train.lengths),
            longest=max(train.lengths),
            usual_length=int(np.percentile(train.lengths, 70)),
        )
        record.save(draft)
    logger.info(
        f"Prepared {record.pairs:,} pairs for training and {len(valid.lengths):,} for validation, "
        f"with {max(map(len, vocabulary.dictionaries)):,} subwords, in {folder}"
    )
    return Prepared(record, seconds)


def held_out_pairs(sources: Sources, most: int = 1000) -> set[int]:
    """Choose the pairs to validate on. A gold pair is chosen only if all pairs are gold."""
    corpus, gold = sources.train, _gold_words(sources)
    lengths = np.fromiter(corpus.lengths(), np.dtype((np.int32, 2)))
    candidates = np.flatnonzero(
        (lengths.min(1) > 0) & (lengths.max(1) <= MAX_TRAINING_SUBWORDS)
    ).tolist()
    if len(candidates) < 2:
        raise InputError(
            f"{corpus} has only {len(candidates)} pairs with 1 to {MAX_TRAINING_SUBWORDS} words on "
            "each side. Give one sentence a line, and at least two pairs"
        )
    if sources.valid:
        return set()
    if gold:
        is_gold = [word_pair(*pair) in gold for pair in corpus]
        candidates = [index for index in candidates if not is_gold[index]] or candidates
    count = min(max(int(_HELD_OUT_SHARE * len(candidates)), 1), most)
    return set(random.Random(0).sample(candidates, count))


def _gold_words(sources: Sources) -> set[tuple[tuple[str, ...], ...]]:
    return {pair.words for pair in sources.gold.values()}


def _sentences(sources: Sources) -> Iterator[Sentence]:
    """Yield a gold pair once, even if the corpus has it, or its rare words would be learned."""
    gold = {pair.words: pair[:2] for pair in sources.gold.values()}
    others = (pair for pair in sources.train if not (gold and word_pair(*pair) in gold))
    return chain.from_iterable(chain(others, gold.values()))


def _fits(pair: tuple[Pieces, Pieces], name: object, index: int) -> bool:
    shorter, longer = sorted(len(side.tokens) for side in pair)
    if longer > MAX_TRAINING_SUBWORDS:
        logger.warning(
            f"{name}, line {index + 1}: left out of training, as it has {longer} subwords "
            f"and the limit is {MAX_TRAINING_SUBWORDS}"
        )
    return shorter > 0 and longer <= MAX_TRAINING_SUBWORDS


class _Split:
    """The text of one split, which fairseq finds in either direction, and its links in both."""

    def __init__(
        self,
        folder: Path,
        name: str,
        languages: tuple[str, str],
        vocabulary: Vocabulary,
        files: ExitStack,
    ) -> None:
        def writer(file: str, limit: int) -> DatasetWriter:
            return files.enter_context(closing(DatasetWriter(folder / f"{name}.{file}", limit)))

        source, target = languages
        size = max(map(len, vocabulary.dictionaries))
        self._texts = [writer(f"{source}-{target}.{side}", size) for side in languages]
        self._forward = writer(f"align.{source}-{target}", MAX_TRAINING_SUBWORDS)
        self._reverse = writer(f"align.{target}-{source}", MAX_TRAINING_SUBWORDS)
        self._dictionaries = vocabulary.dictionaries
        self.name = name
        self.lengths: list[int] = []
        self.labelled = self.tokens = self.unknown = 0

    def add(self, source: Pieces, target: Pieces, word_links: Iterable[Link] = ()) -> None:
        for writer, symbols, side in zip(
            self._texts, self._dictionaries, (source, target), strict=True
        ):
            ids = symbols.ids(side.tokens)
            writer.add([*ids, SPECIAL_IDS["eos_id"]])
            self.tokens += len(ids)
            self.unknown += ids.count(UNKNOWN)
        links = to_subwords(word_links, source.words, target.words)
        self._forward.add(list(chain.from_iterable(links)))
        self._reverse.add(list(chain.from_iterable(sorted(flip(links)))))
        self.lengths.append(max(len(source.tokens), len(target.tokens)))
        self.labelled += bool(links)
