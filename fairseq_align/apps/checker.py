"""Checking a stream of translations with a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from math import floor, prod

from fairseq_align.aligners import HMM
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import Batch, TextExaminer, checked_side
from fairseq_align.apps.checking import (
    FLAGGED_BELOW,
    MARKUP,
    PLACEHOLDER,
    SHIFTED,
    TOO_LONG,
    UNREVIEWED,
    UNTRANSLATED,
    Check,
    Fault,
)
from fairseq_align.apps.inputs import PairInput
from fairseq_align.apps.judging import Judgement, Message, excusing_unknown_language, judge
from fairseq_align.apps.messages import BranchPair, branch_pairs, placeholder_fault
from fairseq_align.apps.short_tags import with_short_tags
from fairseq_align.files.progress import progress
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.scripts import needs_segmenting
from fairseq_align.text.splitting import Splitting, Text, TextPair
from fairseq_align.text.units import MarkedUnit
from fairseq_align.text.words import Sentence, Span, is_huge, split_unless_huge

_LARGEST_SHIFT = 2  # in lines
_LEAST_SHIFTED_SCORE = 0.65  # of a side with its partner on another line


@dataclass(frozen=True)
class _Line:
    """One pair while it is being checked.

    Attributes:
        texts: its sides without their tags.
        branches: its sides for each branch of a plural or select, by the branch's key. Most pairs
            have one branch, whose key is empty. A pair that cannot be read has none.
        faults: those of the pair as a whole.
        judgements: one for each branch.
    """

    number: int
    texts: tuple[str, str]
    unit: MarkedUnit | None
    branches: Sequence[tuple[str, tuple[Message, Message]]]
    faults: Sequence[Fault]
    judgements: Sequence[Judgement] = ()

    @property
    def score(self) -> float:
        """The score of its worst branch, lowered for each of `faults`."""
        worst = min((judgement.score for judgement in self.judgements), default=0)
        return worst * prod(fault.factor for fault in self.faults)


def check_pairs(
    examiner: TextExaminer, options: Symmetrization, text: PairInput
) -> Iterator[Check]:
    """Yield the result for each pair of `text`."""
    if hmm := examiner.ensemble.hmm:  # otherwise a bad pair of the training text confirms itself
        ensemble = examiner.ensemble.adding({HMM: hmm.without_own_counts()})
        examiner = replace(examiner, ensemble=ensemble)
    total = text.count()
    checks = _checks(examiner, options, text)
    yield from progress(checks, "Checking", total) if text.text else checks


def _checks(examiner: TextExaminer, options: Symmetrization, text: PairInput) -> Iterator[Check]:
    pairs, untagged = text.read()
    language = text.languages[1] if text.languages else ""

    def judged(batch: Batch) -> tuple[Ensemble, list[_Line]]:
        ensemble, splitting = examiner.ensemble_for(batch.reading), examiner.splitting
        if batch.reading.is_swapped:
            splitting = splitting.flipped()
        lines = [
            _read(ensemble, splitting, number, pair, untagged and untagged.next_unit(), language)
            for number, pair in enumerate(batch.pairs, batch.first_line)
        ]
        found = judge(ensemble, options, [sides for line in lines for _, sides in line.branches])
        if examiner.languages is None and ensemble.hmm and not ensemble.encoder:
            found = map(excusing_unknown_language, found, repeat(ensemble.hmm))
        return ensemble, [
            replace(line, judgements=list(islice(found, len(line.branches)))) for line in lines
        ]

    # A batch waits for the next one, since its last lines may have their partners there.
    before: list[_Line] = []
    waiting: list[_Line] = []
    ensemble = examiner.ensemble
    for next_ensemble, following in chain(
        map(judged, examiner.batches(text, pairs)), [(ensemble, [])]
    ):
        neighbours = [*before, *waiting, *following[:_LARGEST_SHIFT]]
        shifts = _shifts(ensemble, options, waiting, neighbours)
        yield from (_result(line, shifts.get(line.number)) for line in waiting)
        before = [*before, *waiting][-_LARGEST_SHIFT:]
        ensemble, waiting = next_ensemble, following


def _read(
    ensemble: Ensemble,
    splitting: Splitting,
    number: int,
    pair: TextPair,
    unit: MarkedUnit | None,
    language: str,
) -> _Line:
    """Split a pair into its branches and their words, and compare its tags and placeholders."""
    source, target = texts = _text(pair[0]), _text(pair[1])
    if unit and not unit.sides:
        return _Line(number, texts, unit, [], [Fault(MARKUP, "A side has broken tags.")])
    message_format = unit.unit.message_format if unit else ""
    found: Iterable[BranchPair] = [BranchPair("", *texts, *texts)]
    if not any(map(is_huge, texts)):
        found = branch_pairs(source, target, message_format)
    branches = []
    for branch in found:
        sides = []
        for side, name in enumerate(("source", "target")):
            shown = (branch.source, branch.target)[side]
            words = split_side(pair[side] if shown == texts[side] else shown, splitting, side)
            given = checked_side(ensemble, words, number, name, outcome="scores 0").given
            if not given and (words or is_huge(shown)):
                fault = Fault(TOO_LONG, f"The {name} is too long to be checked.")
                return _Line(number, texts, unit, [], [fault])
            sides.append(Message(given, (branch.source_text, branch.target_text)[side]))
        branches.append((branch.key, (sides[0], sides[1])))
    faults = []
    has_text = source.strip() and target.strip()
    if has_text and (cause := placeholder_fault(source, target, message_format, language)):
        faults.append(Fault(PLACEHOLDER, f"The target has wrong placeholders: {cause}."))
    if unit and unit.sides and unit.unit.source and unit.unit.target:
        faults += _tag_faults(*unit.sides)
    return _Line(number, texts, unit, branches, faults)


def split_side(text: Text, splitting: Splitting, side: int) -> Sentence:
    """Return the words of a side. Unlike in `align`, the other lines of the text have no say."""
    if not isinstance(text, str):
        return text
    tokenize = splitting.of_side(side)
    if tokenize is None and not text.isascii() and needs_segmenting([text], expected=True):
        tokenize = True
    return split_unless_huge(text, tokenize)


def _text(side: Text) -> str:
    return side if isinstance(side, str) else side.text


def _tag_faults(source: Marked, target: Marked) -> Iterator[Fault]:
    def listed(tags: Counter[tuple[str, str | None, bool]]) -> str:
        return ", ".join(f'<{name} id="{id}">' if id else f"<{name}>" for name, id, _ in tags)

    ours, theirs = source.tag_names(), target.tag_names()
    if ours - theirs:
        yield Fault(MARKUP, f"The target lacks the source's {listed(ours - theirs)}.")
    elif theirs - ours:
        yield Fault(MARKUP, f"The source lacks the target's {listed(theirs - ours)}.")


def _shifts(
    ensemble: Ensemble, options: Symmetrization, lines: list[_Line], neighbours: list[_Line]
) -> dict[int, Fault]:
    """Return a fault for each of `lines` that has a side whose partner is on a nearby line.

    Neighbouring strings are often alike, so the words of both lines must match badly as they are.
    """
    wrong = {
        line.number: line.branches[-1][1]
        for line in neighbours
        if any(judgement.match < FLAGGED_BELOW for judgement in line.judgements)
    }
    own = {line.number for line in lines if all(map(str.strip, line.texts))}
    trials = [
        (n, k)
        for n in wrong
        for k in range(n - _LARGEST_SHIFT, n + _LARGEST_SHIFT + 1)
        if k != n and k in wrong and {n, k} & own and wrong[n][0].sentence and wrong[k][1].sentence
    ]
    found = judge(ensemble, options, [(wrong[n][0], wrong[k][1]) for n, k in trials])
    scores = {trial: judgement.score for trial, judgement in zip(trials, found, strict=True)}
    shifts = {}
    for (n, k), score in sorted(scores.items(), key=lambda trial: trial[1]):  # the best comes last
        if score >= _LEAST_SHIFTED_SCORE:
            shifts[n] = Fault(SHIFTED, f"The source fits the target of line {k}.")
            shifts[k] = Fault(SHIFTED, f"The target fits the source of line {n}.")
    return {number: fault for number, fault in shifts.items() if number in own}


def _result(line: _Line, shift: Fault | None) -> Check:
    """Put together what was found in the branches of a line, and give the line its tags again."""
    faults = [
        fault._replace(reason=f'Branch "{key}": {fault.reason}') if key else fault
        for (key, _), judgement in zip(line.branches, line.judgements, strict=True)
        for fault in judgement.faults
    ]
    faults += line.faults
    if shift:  # it explains the other faults
        faults = [fault for fault in faults if fault.flag == UNTRANSLATED] + [shift]
    alignment = _joined(line.texts, [judgement.alignment for judgement in line.judgements])
    unaligned = [
        _merged(span for each in line.judgements for span in each.unaligned[side])
        for side in (0, 1)
    ]
    omitted, added = (
        [" ".join(text[start:end].split()) for start, end in spans]
        for text, spans in zip(line.texts, unaligned, strict=True)
    )
    state, short = "", line.texts
    if line.unit:
        unit, sides = line.unit
        alignment, state = line.unit.retagged(alignment), unit.state
        short = with_short_tags(*sides) if sides else (unit.source, unit.target)
        if sides:
            unaligned = [list(map(sides[n].to_raw, unaligned[n])) for n in (0, 1)]
        if unit.is_unreviewed:
            faults.append(Fault(UNREVIEWED, "Nobody has reviewed this translation."))
    return Check(
        alignment,
        floor(line.score * 10_000) / 10_000,  # rounding up could carry it over `FLAGGED_BELOW`
        list(dict.fromkeys(fault.flag for fault in faults)),
        " ".join(fault.reason for fault in faults),
        state,
        source_unaligned=unaligned[0],
        target_unaligned=unaligned[1],
        omitted=omitted,
        added=added,
        short_source=short[0],
        short_target=short[1],
    )


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans of several branches, and join those that overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            first, last = merged.pop()
            start, end = first, max(end, last)
        merged.append((start, end))
    return merged


def _joined(texts: tuple[str, str], branches: list[Alignment]) -> Alignment:
    """Return one alignment of the whole `texts`, with the words and links of all their branches."""
    if len(branches) == 1 and (branches[0].source, branches[0].target) == texts:
        return branches[0]
    sources = sorted({span for branch in branches for span in branch.source_offsets})
    targets = sorted({span for branch in branches for span in branch.target_offsets})
    rows, columns = ({span: n for n, span in enumerate(side)} for side in (sources, targets))
    confidences = {
        Link(rows[branch.source_offsets[i]], columns[branch.target_offsets[j]]): confidence
        for branch in branches
        for (i, j), confidence in zip(branch.links, branch.confidences, strict=True)
    }
    links = PairLinks(frozenset(confidences), confidences=confidences)
    return alignment_of(Sentence(texts[0], sources), Sentence(texts[1], targets), links)
