"""Checking a stream of translations with a model."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, repeat
from math import floor, prod
from typing import NamedTuple, TypeVar

from fairseq_align.aligners import HMM
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import Reading, TextExaminer, map_batches, within_limit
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
from fairseq_align.apps.inputs import NEIGHBOURS, PairInput
from fairseq_align.apps.judging import Judgement, excusing_unknown_language, judge
from fairseq_align.apps.match_features import Message
from fairseq_align.apps.messages import BranchPair, branch_pairs, placeholder_fault
from fairseq_align.apps.short_tags import with_short_tags
from fairseq_align.files.progress import progress
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.scripts import may_be_unspaced, needs_segmenting
from fairseq_align.text.splitting import Splitting, Text, TextPair
from fairseq_align.text.units import MarkedUnit, Untagged
from fairseq_align.text.words import MAX_WORDS, NO_WORDS, Sentence, Span, is_huge, split_unless_huge

logger = logging.getLogger(__name__)

R = TypeVar("R")

_LARGEST_SHIFT = NEIGHBOURS
_LEAST_SHIFTED_SCORE = 0.58  # of a side with its partner on another line
# Without one of these characters, plain text has no placeholder and no plural.
_SYNTAX = re.compile(r"[%{|&]")


class _Row(NamedTuple):
    """One pair as it was read, with its line's number and any unit that it comes from."""

    number: int
    pair: TextPair
    unit: MarkedUnit | None


class _Task(NamedTuple):
    """The `rows` with the numbers in `own`, and the nearby rows that they may be shifted to."""

    rows: list[_Row]
    own: range
    reading: Reading


class _Line(NamedTuple):
    """One pair while it is being checked.

    Attributes:
        texts: its sides without their tags.
        branches: its sides for each branch of a plural or select, by the branch's key. Most pairs
            have one branch, whose key is empty. A pair that cannot be read has none.
        faults: those of the pair as a whole.
        judgements: one for each branch, once they are made.
    """

    number: int
    texts: tuple[str, str]
    unit: MarkedUnit | None
    branches: Sequence[tuple[str, tuple[Message, Message]]]
    faults: Sequence[Fault]
    judgements: list[Judgement]

    @property
    def score(self) -> float:
        """The score of its worst branch, lowered for each of `faults`."""
        worst = min((judgement.score for judgement in self.judgements), default=0)
        return worst * prod(fault.factor for fault in self.faults)


def check_pairs(
    function: Callable[[int, Check], R],
    examiner: TextExaminer,
    options: Symmetrization,
    text: PairInput,
    all_cores: bool = False,
) -> Iterator[R]:
    """Yield ``function(line, check)`` for each pair. With `all_cores`, a long file uses workers."""
    if hmm := examiner.ensemble.hmm:  # otherwise a bad pair of the training text confirms itself
        ensemble = examiner.ensemble.adding({HMM: hmm.without_own_counts()})
        examiner = replace(examiner, ensemble=ensemble)
    total = text.count()
    work = partial(
        _checks, function, examiner, options, text.languages[1] if text.languages else ""
    )
    lines_to_share = (total or 0) if all_cores else 0
    checks = map_batches(work, _tasks(examiner, text), examiner.ensemble, options, lines_to_share)
    yield from progress(checks, "Checking", total) if text.text else checks


def _tasks(examiner: TextExaminer, text: PairInput) -> Iterator[_Task]:
    """Yield each batch once the next has come, since its last lines may have partners there."""
    pairs, untagged = text.read()
    before: list[_Row] = []
    after: list[_Row] = []
    if lines := text.lines:  # a part of a text has neighbours too
        first, stop = max(lines.start - NEIGHBOURS, 0), lines.stop
        before = _rows(first + 1, *text.read(range(first, lines.start)))
        after = _rows(stop + 1, *text.read(range(stop, stop + NEIGHBOURS)))

    def batches() -> Iterator[tuple[list[_Row], Reading]]:
        for batch in examiner.batches(text, pairs, lines):
            yield _rows(batch.first_line, batch.pairs, untagged), batch.reading
        yield after, Reading(examiner.splitting)

    for (rows, reading), (following, _) in pairwise(batches()):
        own = range(rows[0].number, rows[-1].number + 1)
        yield _Task([*before, *rows, *following[:_LARGEST_SHIFT]], own, reading)
        before = [*before, *rows][-_LARGEST_SHIFT:]


def _rows(first_line: int, pairs: Iterable[TextPair], untagged: Untagged | None) -> list[_Row]:
    numbered = enumerate(pairs, first_line)
    return [_Row(n, pair, untagged.next_unit() if untagged else None) for n, pair in numbered]


def _checks(
    function: Callable[[int, Check], R],
    examiner: TextExaminer,
    options: Symmetrization,
    language: str,
    task: _Task,
) -> Iterator[R]:
    ensemble, splitting = examiner.ensemble_for(task.reading), examiner.splitting
    if task.reading.is_swapped:
        splitting = splitting.flipped()
    lines = [_read(ensemble, splitting, row, language) for row in task.rows]
    found = judge(ensemble, options, [sides for line in lines for _, sides in line.branches])
    if examiner.languages is None and ensemble.hmm and not ensemble.encoder:
        found = map(excusing_unknown_language, found, repeat(ensemble.hmm))
    for line in lines:
        line.judgements.extend(islice(found, len(line.branches)))
    own = [line for line in lines if line.number in task.own]
    shifts = _shifts(ensemble, options, own, lines)
    for line in own:
        check = _result(line, shifts.get(line.number))
        if TOO_LONG in check.flags:
            logger.warning(f"line {line.number} scores 0. {check.reason}")
        yield function(line.number, check)


def _read(ensemble: Ensemble, splitting: Splitting, row: _Row, language: str) -> _Line:
    """Split a pair into its branches and their words, and compare its tags and placeholders."""
    number, pair, unit = row
    source, target = texts = _text(pair[0]), _text(pair[1])
    if unit and not unit.sides:
        return _Line(number, texts, unit, [], [Fault(MARKUP, "A side has broken tags.")], [])
    message_format = unit.unit.message_format if unit else ""
    may_have_syntax = message_format or _SYNTAX.search(source + target)
    found: Iterable[BranchPair] = [BranchPair("", *texts, *texts)]
    if may_have_syntax and not any(map(is_huge, texts)):
        found = branch_pairs(source, target, message_format)
    branches = []
    for branch in found:
        sides = []
        for side, name in enumerate(("source", "target")):
            shown = (branch.source, branch.target)[side]
            words = split_side(pair[side] if shown == texts[side] else shown, splitting, side)
            given = within_limit(ensemble, words)
            if given is NO_WORDS and (words or is_huge(shown)):
                counted = "subwords" if ensemble.networks else "words"
                fault = Fault(TOO_LONG, f"The {name} has more than {MAX_WORDS} {counted}.")
                return _Line(number, texts, unit, [], [fault], [])
            sides.append(Message(given, (branch.source_text, branch.target_text)[side]))
        branches.append((branch.key, (sides[0], sides[1])))
    faults = []
    is_compared = may_have_syntax and source.strip() and target.strip()
    if is_compared and (cause := placeholder_fault(source, target, message_format, language)):
        faults.append(Fault(PLACEHOLDER, f"The target has wrong placeholders: {cause}."))
    if unit and unit.sides and unit.unit.source and unit.unit.target:
        faults += _tag_faults(*unit.sides)
    return _Line(number, texts, unit, branches, faults, [])


def split_side(text: Text, splitting: Splitting, side: int) -> Sentence:
    """Return the words of a side. Unlike in `align`, the other lines of the text have no say."""
    if not isinstance(text, str):
        return text
    tokenize = splitting.of_side(side)
    if tokenize is None and may_be_unspaced(text) and needs_segmenting([text], expected=True):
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
    """Put together what was found in the branches of a line, and restore the line's tags."""
    faults = [
        fault._replace(reason=f'Branch "{key}": {fault.reason}') if key else fault
        for (key, _), judgement in zip(line.branches, line.judgements, strict=True)
        for fault in judgement.faults
    ]
    faults += line.faults
    if shift:  # it explains the other faults
        faults = [fault for fault in faults if fault.flag == UNTRANSLATED] + [shift]
    alignment, unaligned = _joined(line.texts, line.judgements)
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


def _joined(
    texts: tuple[str, str], judgements: list[Judgement]
) -> tuple[Alignment, Sequence[list[Span]]]:
    """Return the links of all branches as one alignment of `texts`, and the unaligned spans."""
    branches = [judgement.alignment for judgement in judgements]
    if len(branches) == 1 and (branches[0].source, branches[0].target) == texts:
        return branches[0], judgements[0].unaligned
    sources = sorted({span for branch in branches for span in branch.source_offsets})
    targets = sorted({span for branch in branches for span in branch.target_offsets})
    rows, columns = ({span: n for n, span in enumerate(side)} for side in (sources, targets))
    confidences = {
        Link(rows[branch.source_offsets[i]], columns[branch.target_offsets[j]]): confidence
        for branch in branches
        for (i, j), confidence in zip(branch.links, branch.confidences, strict=True)
    }
    links = PairLinks(frozenset(confidences), confidences=confidences)
    unaligned = [_merged(span for each in judgements for span in each.unaligned[n]) for n in (0, 1)]
    return alignment_of(Sentence(texts[0], sources), Sentence(texts[1], targets), links), unaligned
