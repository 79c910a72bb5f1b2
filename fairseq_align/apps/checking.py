"""Judging a translation by its word alignment."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
import regex

from fairseq_align.aligners.interface import Floats
from fairseq_align.apps.numbers import numbers_differ
from fairseq_align.apps.placeholders import find_placeholders, has_choice, numbered
from fairseq_align.text.results import Alignment, json_line
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.units import MarkedUnit
from fairseq_align.text.words import UNREADABLE, Span

OMISSION, ADDITION, SHIFTED, UNTRANSLATED = "omission", "addition", "shifted", "untranslated"
NUMBER, PLACEHOLDER, MARKUP, TOO_LONG = "number", "placeholder", "markup", "too_long"
DOUBTFUL = 0.5  # a pair with a lower score is compared with its neighbours

# The development sets chose these.
_UNALIGNED, _TRANSLATED, _USUAL_BALANCE = 0.3, 0.4, 0.9
_USUAL_RATIO, _SLACK, _UNENDED = 0.75, 8, 0.75
_LEAST_SHARE, _FEWEST_LETTERS, _MANY_LETTERS = 0.22, 8, 35  # of a stretch that is flagged
_ENDING = regex.compile(r"""[\p{Sentence_Terminal};:·…][\p{Pe}\p{Pf}\p{Pi}"'\s]*""", regex.REVERSE)
_CHANGED, _COPIED = 0.4, 0.8  # the share of the score that is left, and that is lost
_FEWEST_COPIED, _LONGEST_UNIT = 4, 3  # in words, and in letters as in "km"
_PERCENT = regex.compile(r"(?<![\d%])(\d{1,2})\s?%(?!\w)")
_ENTITY = regex.compile(r"&#?[\w.-]{1,64};")
_WORD = regex.compile(r"(?<!\S)\p{P}*([\p{L}\p{M}'’-]*\p{L}\p{M}*)\p{P}*(?!\S)")


@dataclass(frozen=True)
class Check:
    """The verdict on one pair.

    Args:
        fit: how well the words match.
        unaligned: ranges of words.
        factor: what the flags leave of `fit`.
    """

    alignment: Alignment
    fit: float
    flags: list[str] = field(default_factory=list)
    unaligned: tuple[Sequence[range], Sequence[range]] = (), ()
    factor: float = 1

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return self.fit * self.factor

    def flagged(self, flag: str, factor: float = _CHANGED) -> "Check":
        """Give it with one more fault."""
        return replace(self, flags=[*self.flags, flag], factor=self.factor * factor)

    def spans(self, side: int) -> list[Span]:
        """Give the characters of a side's unaligned spans."""
        offsets = self.alignment.target_offsets if side else self.alignment.source_offsets
        return [(offsets[words[0]][0], offsets[words[-1]][1]) for words in self.unaligned[side]]

    def shifted(self) -> "Check":
        """Give it for a pair whose target fits a neighbouring source, or the reverse."""
        kept = [flag for flag in self.flags if flag == UNTRANSLATED]
        return replace(self, flags=kept).flagged(SHIFTED, 0.5)

    def to_json(self, line: int) -> str:
        """Give its line of ``--format jsonl``."""
        pair = self.alignment
        record: dict[str, object] = {"line": line} | ({"id": pair.id} if pair.id else {})
        record |= {"score": round(self.score, 4), "flags": self.flags}
        record |= {"source_unaligned": self.spans(0), "target_unaligned": self.spans(1)}
        return json_line(record | {"source": pair.source, "target": pair.target})


def with_tags(check: Check, unit: MarkedUnit) -> Check:
    """Give the verdict on a unit's plain text its tags again, and compare those."""
    check = replace(check, alignment=unit.retagged(check.alignment))
    if unit.sides and all(unit.unit[:2]):
        source, target = (side.tag_names() for side in unit.sides)
        return check if source == target else check.flagged(MARKUP)
    return check


def judge(alignment: Alignment, translated: tuple[Floats, Floats]) -> Check:
    """`alignment` is of plain text. `translated` has for each word its chance of a partner."""
    sides = alignment.source_words, alignment.target_words
    if alignment.source is UNREADABLE:
        return Check(alignment, 0, [MARKUP])
    if not any(sides):
        return Check(alignment, float(not (alignment.source + alignment.target).strip()))
    unaligned = [_unaligned(*side) for side in zip(sides, translated, strict=True)]
    weights = list(map(_weights, sides))
    lost = [_worst_stretch(*side) for side in zip(translated, weights, strict=True)]
    flags = [
        flag
        for flag, share, side in zip((OMISSION, ADDITION), lost, weights, strict=True)
        if share * side.sum()
        >= min(max(_LEAST_SHARE * side.sum(), _FEWEST_LETTERS), side.sum() / 2, _MANY_LETTERS)
        > 0
    ]
    if not all(sides):
        return Check(alignment, 0, flags, (unaligned[0], unaligned[1]))
    fit = (1 - max(lost)) * _coverage(translated, weights) * _shape(alignment)
    check = Check(alignment, fit, flags, (unaligned[0], unaligned[1]))
    texts = alignment.source, alignment.target
    (source, ours), (target, theirs) = _text(*texts), _text(*texts[::-1])
    if numbers_differ(source, target):
        check = check.flagged(NUMBER)
    if any(map(has_choice, texts)):
        return check
    if ours != theirs:
        check = check.flagged(PLACEHOLDER)
    if copied := _copied_share(source, target):
        check = check.flagged(UNTRANSLATED, 1 - _COPIED * copied)
    return check


def _weights(words: list[str]) -> Floats:
    """Short words are often left out of good translations, and punctuation proves nothing."""
    letters = (sum(map(_letters, word)) for word in words)
    return np.array([min(count, 6) + 0.01 for count in letters], np.float32)


def _letters(character: str) -> int:
    return character.isalnum() * (3 if unicodedata.east_asian_width(character) == "W" else 1)


def _unaligned(words: list[str], translated: Floats) -> list[range]:
    """Punctuation neither begins a span nor ends one."""
    real = [n for n, word in enumerate(words) if any(map(str.isalnum, word))]
    runs = groupby(real, lambda n: translated[n] < _UNALIGNED)
    return [range(run[0], run[-1] + 1) for is_lost, group in runs if is_lost and (run := [*group])]


def _worst_stretch(translated: Floats, weights: Floats) -> float:
    """Give the share of a side that its least translated stretch lacks. A stray link hides none."""
    sums = np.cumsum([0, *((_TRANSLATED - translated) * weights / _TRANSLATED)])
    return min(float((sums - np.minimum.accumulate(sums)).max() / (weights.sum() or 1)), 1)


def _coverage(translated: tuple[Floats, Floats], weights: list[Floats]) -> float:
    """A loose translation lacks some words of both sides, and half a one many words of one."""
    shares = (float(p @ w / w.sum()) for p, w in zip(translated, weights, strict=True))
    worse, better = sorted(shares)
    balance = min(worse / (_USUAL_BALANCE * better), 1) if better else 0
    return worse ** (0.3 + 0.7 / max(map(len, weights))) * balance**0.5  # a lone word counts fully


def _shape(pair: Alignment) -> float:
    """Give a factor for sides that differ in length, or of which only one ends as a sentence."""
    texts = pair.source, pair.target
    shorter, longer = sorted(sum(max(_letters(c), 1) for c in text) + _SLACK for text in texts)
    ends = {_ENDING.match(text) is None for text in texts}
    return min(shorter / (_USUAL_RATIO * longer), 1) * (1 if len(ends) == 1 else _UNENDED)


def _text(text: str, other: str) -> tuple[str, list[str]]:
    """Give a side without its placeholders, and those, sorted."""
    for share in set(_PERCENT.findall(other)):  # Turkish writes the sign first
        text = regex.sub(rf"%{share}(?![\d$])", f"{share}%", text)
    text = _ENTITY.sub(_character, text)
    found = find_placeholders(text, _ENTITY.findall(text))
    for start, end, _ in reversed(found):
        text = f"{text[:start]} {text[end:]}"
    codes = (code for _, _, code in found if code[0] != "<")  # "<file>" is translated
    return text, sorted(numbered(codes))


def _character(entity: regex.Match[str]) -> str:
    """Moses's tokeniser writes ``&apos;`` and ``&#91;``, which are no placeholder and no number."""
    character = html.unescape(entity[0])
    return character if len(character) == 1 else entity[0]


def _copied_share(source: str, target: str) -> float:
    """Give the share of the target that repeats the source. Names may, but not whole clauses."""
    if source.split() == target.split() and sum(map(is_unspaced, target)) > _FEWEST_COPIED:
        return 1
    words = _WORD.findall(target)
    ours, theirs = ([word.casefold() for word in side] for side in (_WORD.findall(source), words))
    if ours == theirs and sum(map(len, theirs)) > _LONGEST_UNIT:
        return 1 if any(map(str.islower, words)) else 0.5
    blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
    runs = (words[start : start + size] for _, start, size in blocks if size >= _FEWEST_COPIED)
    copied = sum(len(run) for run in runs if 2 * sum(map(str.islower, run)) > len(run))
    return copied / len(words) if copied else 0
