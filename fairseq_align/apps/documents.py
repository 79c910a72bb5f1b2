"""Aligning the sentences of two documents."""

import logging
import os
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from fairseq_align.aligners.sentences.groups import LARGEST_GROUP, Group
from fairseq_align.apps.batches import TextExaminer
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import is_bilingual
from fairseq_align.formats.interface import Languages
from fairseq_align.formats.sentence_groups import SentenceGroup
from fairseq_align.text.documents import (
    Located,
    is_running_text,
    joined,
    split_sentences,
    unclear_lines,
)
from fairseq_align.text.sentence_breaks import breaks_in_any_text
from fairseq_align.text.splitting import SAMPLE_LINES, Splitting, TextPair
from fairseq_align.text.tokens import tokens_of
from fairseq_align.text.words import is_huge

logger = logging.getLogger(__name__)

DocumentInput = str | os.PathLike[str] | TextFile | Iterable[str]

_MOST_TOKENS = 1000  # in a sentence; the memory for comparing sentences grows with their square
# Unrelated sentences score up to about 0.5, and so do translations that the model cannot read.
_CONVINCING_SCORE, _LEAST_CONVINCING_SHARE = 0.52, 0.25


class _Document(NamedTuple):
    """A document's lines, its name for messages, and whether it is to be split into sentences."""

    name: str
    lines: list[str]
    is_running_text: bool


def align_sentences(
    examiner: TextExaminer,
    inputs: tuple[DocumentInput, DocumentInput],
    split: bool | None,
    languages: Languages | None,
) -> list[SentenceGroup]:
    """Return the groups of two documents. `Model.align_sentences` describes the arguments."""
    ensemble, codes = examiner.ensemble, languages or ("", "")
    if not (ensemble.hmm or ensemble.encoder):
        raise UsageError(
            "aligning sentences needs an encoder or an HMM, and this model has only networks. "
            "Use `labse`, or pass --encoder"
        )
    documents = [
        _read(given, role, split, code)
        for given, role, code in zip(inputs, ("the source", "the target"), codes, strict=True)
    ]
    if split is None and any(document.is_running_text for document in documents):
        for document in documents:
            _require_few_sentences_a_line(document)
    sentences = list(map(_sentences, documents, codes))
    names = [document.name for document in documents]
    ours, theirs = ((text for text, _ in side if text) for side in sentences)
    sample: list[TextPair] = list(islice(zip_longest(ours, theirs, fillvalue=""), SAMPLE_LINES))
    reading = examiner.examine(sample, names, languages)
    tokens = [_tokens(sentences[side], names[side], reading.splitting, side) for side in (0, 1)]

    order = -1 if reading.is_swapped else 1
    source, target = [list(side.values()) for side in tokens][::order]
    compared = ensemble.compare(source, target, shows_progress=True)
    scored = [(Group(*group[::order]), compared.score(group)) for group in compared.groups()]
    if examiner.languages:
        _require_translations(scored, names)
    numbers = [list(side) for side in tokens]
    results = []
    for group, score in scored:
        rows, columns = ([numbers[side][n] for n in group[side]] for side in (0, 1))
        source_text = joined([sentences[0][n].text for n in rows])
        target_text = joined([sentences[1][n].text for n in columns])
        results.append(SentenceGroup(source_text, target_text, rows, columns, round(score, 4)))
    return results


def _read(given: DocumentInput, role: str, split: bool | None, language: str) -> _Document:
    if isinstance(given, os.PathLike):
        given = TextFile(os.fspath(given))
    name = str(given) if isinstance(given, TextFile) else role
    if isinstance(given, TextFile) and is_bilingual(given.path):
        raise UsageError(f"{name} has pairs already. Give two documents of plain text")
    if isinstance(given, str) and "\n" not in given and os.path.isfile(given):
        raise UsageError(f"a string is read as text. For the file {given}, pass a pathlib.Path")
    lines = given.removeprefix("\ufeff").split("\n") if isinstance(given, str) else list(given)
    if not all(isinstance(line, str) for line in lines):
        raise UsageError(f"{name} must be a string, a path, or a list of sentences as strings")
    if not any(map(str.strip, lines)):
        raise InputError(f"{name} has no text")
    if split is None:
        split = isinstance(given, str | TextFile) and is_running_text(lines, name, language)
    return _Document(name, lines, split)


def _require_few_sentences_a_line(document: _Document) -> None:
    """A group can hold only so many of the sentences into which the other document is split."""
    for number, line in enumerate([] if document.is_running_text else document.lines, 1):
        if len(breaks_in_any_text(line)) >= LARGEST_GROUP:
            raise unclear_lines(document.name, f"line {number} is a paragraph, but most are not")


def _sentences(document: _Document, language: str) -> list[Located]:
    if not document.is_running_text:
        return [Located(line.strip(), number) for number, line in enumerate(document.lines, 1)]
    sentences = split_sentences(document.lines, language)
    logger.info(f"Split {document.name} into {len(sentences):,} sentences")
    return sentences


def _tokens(
    sentences: Sequence[Located], name: str, splitting: Splitting, side: int
) -> dict[int, list[str]]:
    """Return the tokens of each sentence that is not blank, by its index."""
    tokens = {}
    for index, (text, line) in enumerate(sentences):
        words = tokens_of(splitting.split(text, side)).words
        if len(words) > _MOST_TOKENS or is_huge(text):
            raise InputError(
                f"{name}, line {line}: a sentence has more than {_MOST_TOKENS:,} words. Put each "
                "sentence on a line of its own, or pass --split if the text has punctuation"
            )
        if words:
            tokens[index] = words
    return tokens


def _require_translations(scored: list[tuple[Group, float]], names: Sequence[str]) -> None:
    """Refuse a result in which most of both documents has found no convincing partner."""
    share = max(
        sum(len(group[side]) for group, score in scored if score >= _CONVINCING_SCORE)
        / sum(len(group[side]) for group, _ in scored)
        for side in (0, 1)
    )
    if share < _LEAST_CONVINCING_SHARE:
        raise InputError(
            f"only {share:.0%} of the sentences of {names[0]} and {names[1]} match. Either they "
            "are not translations in the same order, or the model does not know their languages. "
            "For other languages, use a model from `train --no-networks`. To go on anyway, pass "
            "--no-language-check"
        )
