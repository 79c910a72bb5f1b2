"""Judging sentence pairs without tags, each by itself: by its links, its numbers and its copies."""

import html
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import regex

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import FORM, find_rows, spell
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.checking import (
    ADDITION,
    FLAGGED_BELOW,
    MISMATCH,
    NUMBER,
    OMISSION,
    UNTRANSLATED,
    Fault,
)
from fairseq_align.apps.copies import copied_share
from fairseq_align.apps.match_features import Message, ScoredSide, scored_sides
from fairseq_align.apps.match_model import FAULTS, match_model
from fairseq_align.apps.numbers import numbers_differ, written_numbers
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.tokens import token_pair
from fairseq_align.text.words import Span

_UNALIGNED_BELOW = 0.3  # the score of a word
_LONGEST_QUOTE, _MOST_QUOTED_NUMBERS = 60, 8
_ENTITY = regex.compile(r"&#?\w{1,32};")
_JAPANESE_ENDING = regex.compile(r"[\p{Hiragana}\s]{1,10}")  # grammar, which needs no translation
_CREDITS = "translator-credits", "translator_credits"  # GNOME's translators put their names here


class Judgement(NamedTuple):
    """What `judge` found in one pair.

    Attributes:
        match: how well the words match, from 0 to 1.
        unaligned: for each side, the characters of its runs of words without a translation.
    """

    alignment: Alignment
    match: float
    faults: list[Fault]
    unaligned: tuple[list[Span], list[Span]]

    @property
    def score(self) -> float:
        """The `match`, lowered for each fault."""
        return self.match * prod(fault.factor for fault in self.faults)


def judge(
    ensemble: Ensemble, options: Symmetrization, pairs: Sequence[tuple[Message, Message]]
) -> Iterator[Judgement]:
    """Yield a judgement on each pair. It does not depend on the other pairs."""
    model = match_model(ensemble.uses_encoder_classifier)
    alignments, scored = score_words(ensemble, options, pairs)
    judged = [n for n, sides in enumerate(scored) if _can_mismatch(*sides)]
    matches = dict(zip(judged, model.judge([scored[n] for n in judged]), strict=True))
    for n, (alignment, (source, target)) in enumerate(zip(alignments, scored, strict=True)):
        unaligned = (
            _unaligned(source, alignment.source_offsets),
            _unaligned(target, alignment.target_offsets),
        )
        if not (alignment.source_words and alignment.target_words):
            faults = _empty_side(alignment)
            yield Judgement(alignment, float(not faults), faults, unaligned)
        elif source.text in _CREDITS:
            yield Judgement(alignment, 1, [], ([], []))
        else:
            (match, flag), faults = matches.get(n, (1.0, "")), []
            if match < FLAGGED_BELOW:  # `match` is low already, so the factor is 1
                faults.append(Fault(flag, _reason(flag, alignment, unaligned), 1))
            faults += _text_faults(_unescaped(source.text), _unescaped(target.text))
            yield Judgement(alignment, match, faults, unaligned)


def _can_mismatch(source: ScoredSide, target: ScoredSide) -> bool:
    """Two equal sides match perfectly. Whether one may be a copy is a separate question."""
    if not (source.letters.size and target.letters.size):
        return False
    has_letters = any(source.letters) or any(target.letters)
    return has_letters and source.text.split() != target.text.split()


def excusing_unknown_language(judgement: Judgement, hmm: Hmm) -> Judgement:
    """Take back a low `match` if the HMM knows no word of a side, and so cannot have judged it."""
    pair = judgement.alignment
    if judgement.match >= FLAGGED_BELOW or not (pair.source_words and pair.target_words):
        return judgement
    for side in (pair.source_words, pair.target_words):
        words = list(filter(str.isalpha, side))
        if words and not hmm.frequencies[:, find_rows(hmm.hashes, spell(words)[:, FORM])].any():
            faults = [fault for fault in judgement.faults if fault.flag not in FAULTS]
            return Judgement(pair, FLAGGED_BELOW, faults, ([], []))
    return judgement


def score_words(
    ensemble: Ensemble, options: Symmetrization, pairs: Sequence[tuple[Message, Message]]
) -> tuple[list[Alignment], list[tuple[ScoredSide, ScoredSide]]]:
    """Align the tokens of each pair, and find each token's chance of having a translation."""
    tokens = [token_pair((source.sentence, target.sentence)) for source, target in pairs]
    found = list(ensemble.supported_links(tokens, options))
    messages = [
        (Message(ours, source.text), Message(theirs, target.text))
        for (ours, theirs), (source, target) in zip(tokens, pairs, strict=True)
    ]
    links, supports = [links for links, _ in found], [support for _, support in found]
    alignments = [alignment_of(*sides, own) for sides, own in zip(tokens, links, strict=True)]
    return alignments, scored_sides(messages, links, supports)


def _empty_side(pair: Alignment) -> list[Fault]:
    if pair.source_words:
        return [Fault(OMISSION, "The target is empty.")]
    if pair.target_words:
        return [Fault(ADDITION, "The source is empty.")]
    return []


def _unaligned(side: ScoredSide, offsets: list[Span]) -> list[Span]:
    """Return the runs of words with low scores. Punctuation neither begins a run nor ends one."""
    spans: list[Span] = []
    is_in_run = False
    for letters, score, span in zip(
        side.letters.tolist(), side.scores.tolist(), offsets, strict=True
    ):
        if letters:
            is_low = score < _UNALIGNED_BELOW
            if is_low:
                spans.append((spans.pop()[0], span[1]) if is_in_run else span)
            is_in_run = is_low
    if side.text.isascii():
        return spans
    return [span for span in spans if not _JAPANESE_ENDING.fullmatch(side.text, *span)]


def _reason(flag: str, pair: Alignment, unaligned: tuple[list[Span], list[Span]]) -> str:
    if flag == MISMATCH:
        return "The target does not seem to be a translation of the source."
    if flag == OMISSION:
        quote = _longest(pair.source, unaligned[0]) or "a part of the source"
        return f"The target seems to leave out {quote}."
    quote = _longest(pair.target, unaligned[1]) or "a part of the target"
    return f"The source seems to have nothing for {quote}."


def _longest(text: str, spans: list[Span]) -> str:
    """Return the longest of the spans in quotation marks, or an empty string if there is none."""
    quote = max((" ".join(text[start:end].split()) for start, end in spans), key=len, default="")
    if len(quote) > _LONGEST_QUOTE:
        quote = quote[:_LONGEST_QUOTE] + "…"
    return quote and f"“{quote}”"


def _text_faults(source: str, target: str) -> Iterator[Fault]:
    if numbers_differ(source, target):
        ours, theirs = (
            ", ".join(written_numbers(text)[:_MOST_QUOTED_NUMBERS]) or "none"
            for text in (source, target)
        )
        yield Fault(NUMBER, f"The numbers differ: the source has {ours}, and the target {theirs}.")
    if share := copied_share(source, target):
        subject = "The target" if share == 1 else "A part of the target"
        yield Fault(UNTRANSLATED, f"{subject} is a copy of the source.", 0.45 - 0.25 * share)


def _unescaped(text: str) -> str:
    """Moses's tokenizer writes ``[`` as ``&#91;``, which is not a number."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
