"""From parallel text to a data folder that ``fairseq-train`` reads in either direction."""

import logging
import random
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import atomically, require_vacant
from fairseq_align.labels import DEFAULT_LABELLER, label
from fairseq_align.links.link import Link, flip, to_subwords
from fairseq_align.links.reader import LinkFile
from fairseq_align.pipeline.binarize import DatasetWriter, write_dictionary
from fairseq_align.text.parallel import Corpus, ParallelText, open_corpus
from fairseq_align.text.preparation import Preparation
from fairseq_align.text.subwords import FILE_NAME, SPECIAL_IDS, Pieces, Subwords
from fairseq_align.text.words import split_words
from fairseq_align.uses.glossary import Glossary, Term
from fairseq_align.uses.word_list import WordList

logger = logging.getLogger(__name__)

DEFAULT_VOCABULARY = 8000
MAX_TRAINING_SUBWORDS = 511  # with the end of the sentence, any pair fits a batch of 512 tokens
NO_LABELS, OWN_LABELS = "none", "self"
UNNAMED = ("src", "tgt")
HELD_OUT_SHARE, HELD_OUT_MOST = 0.05, 1000
_LANGUAGE = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True)
class Sources:
    """What a data folder is made from.

    Args:
        labels: the name of a labeller, `NO_LABELS`, or word links for `train`.
        valid: without it, some of `train` is held out.
        terms: a word list to learn along with `train`.
    """

    train: Corpus
    languages: tuple[str, str]
    labels: str | LinkFile = DEFAULT_LABELLER
    valid: Corpus | None = None
    test: Corpus | None = None
    terms: Glossary | None = None


def language_names(text: ParallelText, source: str | None, target: str | None) -> tuple[str, str]:
    """Take the names given, or else the files' suffixes, as in ``train.en`` and ``train.fr.gz``."""
    files = (text.source, text.target or text.source)
    guess = [Path(re.sub(r"\.(gz|xz|bz2|zst)$", "", file.path)).suffix[1:] for file in files]
    if guess[0] == guess[1] or not all(map(_LANGUAGE.fullmatch, guess)):
        guess = list(UNNAMED)
    names = source or guess[0], target or guess[1]
    if names[0].lower() == names[1].lower() or not all(map(_LANGUAGE.fullmatch, names)):
        raise UsageError(
            f"cannot name the languages {names[0]!r} and {names[1]!r}. --source-lang and "
            "--target-lang must differ, and hold only letters, digits and underscores"
        )
    return names


def prepare(sources: Sources, folder: Path, vocabulary: int | Subwords) -> Preparation:
    """Write `folder`, with the given subwords, or with a number of them to learn."""
    require_vacant(folder)
    corpus = sources.train
    lengths = np.fromiter(corpus.lengths(), np.dtype((np.int32, 2)))
    candidates = np.flatnonzero(
        (lengths.min(1) > 0) & (lengths.max(1) <= MAX_TRAINING_SUBWORDS)
    ).tolist()
    if len(candidates) < 2:
        raise InputError(
            f"{corpus} has only {len(candidates)} pairs with 1 to {MAX_TRAINING_SUBWORDS} words on "
            "each side. Give one sentence a line, and at least two pairs"
        )
    terms = sources.terms.terms if sources.terms else []
    labels = _labels(sources, terms)
    if isinstance(vocabulary, int):
        logger.info("Learning subwords")
        listed = (split_words(side, corpus.tokenize) for term in terms for side in term)
        vocabulary = Subwords.learn(chain(chain.from_iterable(corpus), listed), vocabulary)
    count = min(max(int(HELD_OUT_SHARE * len(candidates)), 1), HELD_OUT_MOST)
    held_out = set() if sources.valid else set(random.Random(0).sample(candidates, count))

    with atomically(folder) as draft:
        draft.mkdir()
        with ExitStack() as files:
            train, valid, test = (
                _Split(draft, name, sources.languages, vocabulary, files)
                for name in ("train", "valid", "test")
            )
            word_list = WordList(sources.terms, corpus.tokenize) if sources.terms else None
            pairs = enumerate(zip(labels, corpus, strict=False))
            for index, (links, (source, target)) in progress(pairs, "Binarising", corpus.size):
                pair = vocabulary.split(source), vocabulary.split(target)
                if _fits(pair, corpus, index):
                    if word_list and index not in held_out:
                        links = word_list.guide(source, target, links)
                    (valid if index in held_out else train).add(*pair, links)
            for source, target, links in word_list.pairs() if word_list else ():
                pair = vocabulary.split(source), vocabulary.split(target)
                if max(len(side.tokens) for side in pair) <= MAX_TRAINING_SUBWORDS:
                    train.add(*pair, links)
            for index, pair in enumerate(_pieces(sources.valid, vocabulary)):
                if _fits(pair, sources.valid, index):
                    valid.add(*pair)
            for pair in _pieces(sources.test, vocabulary):
                test.add(*pair)  # every line, so that fairseq-generate's numbers match the file's
        for split, origin in ((train, corpus), (valid, sources.valid or corpus)):
            if not split.lengths:
                raise InputError(f"{origin} leaves no usable pair for the {split.name} set")
        if not train.labelled and sources.labels != NO_LABELS:
            raise InputError(f"the labels ({sources.labels}) give no link for any training pair")

        (draft / FILE_NAME).write_bytes(vocabulary.model)
        for language in sources.languages:
            write_dictionary(vocabulary, draft / f"dict.{language}.txt")
        record = Preparation(
            *sources.languages,
            tokenize=corpus.tokenize,
            pairs=len(train.lengths),
            subwords=sum(train.lengths),
            longest=max(train.lengths),
            usual_length=int(np.percentile(train.lengths, 70)),
        )
        record.save(draft)
    logger.info(
        f"Prepared {record.pairs:,} pairs for training and {len(valid.lengths):,} for validation, "
        f"with {len(vocabulary.vocabulary):,} subwords, in {folder}"
    )
    return record


def _labels(sources: Sources, terms: list[Term]) -> Iterable[Iterable[Link]]:
    """Label the corpus, or check the file of labels, before any other work."""
    corpus, labels = sources.train, sources.labels
    if labels == OWN_LABELS:
        raise UsageError(
            f"--labels {OWN_LABELS} needs a trained model. Use `fairseq-align train`, or give the "
            "links of `fairseq-align align` as a file"
        )
    if labels == NO_LABELS:
        return repeat(())
    if isinstance(labels, str):
        found = _label_with_terms(corpus, terms, labels) if terms else label(corpus, labels)
        return chain([next(found)], found)
    labels = replace(labels, text=corpus)
    if not labels.file.is_stream:
        deque(labels, maxlen=0)
    return (links.all for links in labels)


def _label_with_terms(corpus: Corpus, terms: list[Term], method: str) -> Iterator[Iterable[Link]]:
    """A labeller learns from a word list as from more pairs."""
    with open_corpus(chain(corpus.texts(), terms), corpus.tokenize) as both:
        yield from label(replace(both, name=corpus.name), method)


def _pieces(corpus: Corpus | None, subwords: Subwords) -> Iterator[tuple[Pieces, Pieces]]:
    return ((subwords.split(source), subwords.split(target)) for source, target in corpus or ())


def _fits(pair: tuple[Pieces, Pieces], corpus: Corpus | None, index: int) -> bool:
    shorter, longer = sorted(len(side.tokens) for side in pair)
    if longer > MAX_TRAINING_SUBWORDS:
        logger.warning(
            f"{corpus}, line {index + 1}: left out of training, as it has {longer} subwords "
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
        subwords: Subwords,
        files: ExitStack,
    ) -> None:
        def writer(file: str, limit: int) -> DatasetWriter:
            return files.enter_context(closing(DatasetWriter(folder / f"{name}.{file}", limit)))

        source, target = languages
        size = len(subwords.vocabulary)
        self._texts = [writer(f"{source}-{target}.{side}", size) for side in languages]
        self._forward = writer(f"align.{source}-{target}", MAX_TRAINING_SUBWORDS)
        self._reverse = writer(f"align.{target}-{source}", MAX_TRAINING_SUBWORDS)
        self._subwords = subwords
        self.name = name
        self.lengths: list[int] = []
        self.labelled = 0

    def add(self, source: Pieces, target: Pieces, word_links: Iterable[Link] = ()) -> None:
        for writer, side in zip(self._texts, (source, target), strict=True):
            writer.add([*self._subwords.ids(side.tokens), SPECIAL_IDS["eos_id"]])
        links = to_subwords(word_links, source.words, target.words)
        self._forward.add(list(chain.from_iterable(links)))
        self._reverse.add(list(chain.from_iterable(sorted(flip(links)))))
        self.lengths.append(max(len(source.tokens), len(target.tokens)))
        self.labelled += bool(links)
