"""Finding the terms of a text's domain, and how they were translated."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from math import log1p
from os.path import commonprefix
from typing import NamedTuple

from fairseq_align.apps.dictionary import example, linked_spans
from fairseq_align.apps.word_usage import WordUsage, plain_words
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_Phrase = tuple[str, ...]  # its words, in lower case unless it is a spelling

_EXTRA_TARGET_WORDS = 2  # as in "ligne de commande" for "command line"
_LEAST_NOUN_SCORE = 0.25
_LEAST_ALTERNATIVE_COUNT, _LEAST_ALTERNATIVE_SHARE = 2, 0.1
_MOST_COMPARED = 20  # of the translations of one phrase; a common word has thousands
_SHORTEST_STEM, _LONGEST_ENDING = 3, 3  # in letters


class Alternative(NamedTuple):
    """Another translation of a term, how often it is used, and the first line that has it."""

    target: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
    line: int


class Term(NamedTuple):
    """A term and its usual translation.

    Attributes:
        count: how often it has this translation, in any inflected form.
        share: `count`, as a share of all its linked uses.
        alternatives: its other translations. A term that has some was translated inconsistently.
        line, example: as in `Entry`.
    """

    source: str
    target: str
    count: int  # type: ignore[assignment]
    share: float
    alternatives: list[Alternative]
    line: int
    example: str


@dataclass
class _Uses:
    """The uses of a source phrase with one target phrase.

    Attributes:
        spellings: counts the words of the two as they were written, each with any space after it.
    """

    line: int
    example: str
    spellings: Counter[tuple[_Phrase, _Phrase]] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.spellings.total()


def term_list(
    alignments: Iterable[Alignment],
    *,
    max_words: int = 3,
    min_count: int = 2,
    min_probability: float = 0.0,
) -> list[Term]:
    """Return the terms of a text with their translations, the most important first.

    Function words, placeholders, and terms that are mostly copied into the target are left out.

    Args:
        alignments: best made with ``split_punctuation=True``.
        max_words: the most words in the source of a term.
        min_count: the lowest `Term.count` of a term that is kept.
        min_probability: the lowest `Term.share`.
    """
    usages = WordUsage(), WordUsage()
    ranked = []
    for source, targets in _count_phrases(alignments, max_words, usages).items():
        if not targets or usages[0].noun_score(source) < _LEAST_NOUN_SCORE:
            continue
        trimmed = _trimmed(targets, usages[1])
        groups = _by_translation(trimmed, usages[1])
        term = _term([[trimmed[target] for target in group] for group in groups])
        is_common = term.count >= min_count and term.share >= min_probability
        if is_common and _is_term(source, groups[0][0], usages) and not _is_copy(term):
            rank = log1p(term.count) * term.share * usages[0].noun_score(source)
            if any(map(usages[0].is_listed, source[1:-1])):  # such as "create a socket"
                rank /= 2
            ranked.append((rank, source, term))
    ranked.sort(key=lambda each: (-each[0], each[1]))
    return _without_repeats([(source, term) for _, source, term in ranked])


def _count_phrases(
    alignments: Iterable[Alignment], max_words: int, usages: tuple[WordUsage, WordUsage]
) -> dict[_Phrase, dict[_Phrase, _Uses]]:
    """Count the phrases of plain words that are linked only to each other, and fill `usages`."""
    found: dict[_Phrase, dict[_Phrase, _Uses]] = defaultdict(dict)
    for line, pair in enumerate(alignments, 1):
        if not pair.links:
            continue
        ours = plain_words(pair.source, pair.source_words, pair.source_offsets)
        theirs = plain_words(pair.target, pair.target_words, pair.target_offsets)
        usages[0].add(pair.source, ours, pair.source_offsets)
        usages[1].add(pair.target, theirs, pair.target_offsets)
        for span in linked_spans(pair, max_words, max_words + _EXTRA_TARGET_WORDS):
            here, there = range(*span[:2]), range(*span[2:])
            source = tuple(ours[n].casefold() for n in here)
            target = tuple(theirs[n].casefold() for n in there)
            if not all(source + target):
                continue
            if target not in found[source]:
                found[source][target] = _Uses(line, example(pair, here[0], there[0]))
            spelled = (
                _spelling(ours, pair.source_words, pair.source_offsets, here),
                _spelling(theirs, pair.target_words, pair.target_offsets, there),
            )
            found[source][target].spellings[spelled] += 1
    return found


def _spelling(plain: list[str], words: list[str], offsets: list[Span], span: range) -> _Phrase:
    """Return the words of a phrase. Only its first word loses an article, as in "l'archive"."""
    parts = [plain[span[0]]]
    for n in span[1:]:
        if offsets[n - 1][1] < offsets[n][0]:
            parts[-1] += " "
        parts.append(words[n].lstrip("_&").rstrip(".,;:!?"))
    return tuple(parts)


def _trimmed(targets: dict[_Phrase, _Uses], usage: WordUsage) -> dict[_Phrase, _Uses]:
    """Remove the articles and particles that an aligner has linked along with a translation."""
    trimmed: dict[_Phrase, _Uses] = {}
    for target, uses in targets.items():
        # French "mot" is a stop word, but in a text that has it only in "mot de passe", it stays.
        inner = [
            n
            for n, word in enumerate(target)
            if not usage.is_function_word(word) or usage.counts[word] < 3 * uses.count
        ]
        kept = slice(inner[0], inner[-1] + 1) if inner else slice(None)
        merged = trimmed.setdefault(target[kept], _Uses(uses.line, uses.example))
        for (ours, theirs), count in uses.spellings.items():
            merged.spellings[ours, theirs[kept]] += count
    return trimmed


def _by_translation(targets: dict[_Phrase, _Uses], usage: WordUsage) -> list[list[_Phrase]]:
    """Group the forms of each translation. The commonest group and form come first."""
    groups: dict[_Phrase, list[_Phrase]] = {}
    for target in sorted(targets, key=lambda target: (-targets[target].count, len(target), target)):
        content = tuple(word for word in target if not usage.is_listed(word)) or target
        leaders = islice(groups, _MOST_COMPARED)
        leader = next((other for other in leaders if _are_forms(content, other)), content)
        groups.setdefault(leader, []).append(target)
    return sorted(groups.values(), key=lambda group: -sum(targets[t].count for t in group))


def _are_forms(first: _Phrase, second: _Phrase) -> bool:
    """Return whether two phrases differ only in their endings, or one has the other inside it."""
    shorter, longer = sorted(
        ("".join(first).replace("-", ""), "".join(second).replace("-", "")), key=len
    )
    return shorter in longer or _differ_in_endings(first, second)


def _differ_in_endings(first: _Phrase, second: _Phrase) -> bool:
    if len(first) != len(second):
        return False
    for words in zip(first, second, strict=True):
        stem, longest = len(commonprefix(words)), max(map(len, words))
        if stem < longest and (stem < _SHORTEST_STEM or longest - stem > _LONGEST_ENDING):
            return False
    return True


def _is_term(source: _Phrase, target: _Phrase, usages: tuple[WordUsage, WordUsage]) -> bool:
    """Return whether a phrase with this usual translation belongs in a term list."""
    ours, theirs = usages
    if len(source) > 1 and (ours.is_listed(source[0]) or ours.is_function_word(source[-1])):
        return False
    if not (all(map(ours.is_listed, source)) or all(map(theirs.is_listed, target))):
        return True
    # The lists of stop words also have some nouns, such as "name" and "value".
    return ours.noun_score(source) == 1 and ours.has_plural(source[-1])


def _is_copy(term: Term) -> bool:
    """Return whether the translation is the term itself, also without an English plural's s."""
    source, target = ("".join(filter(str.isalpha, text.casefold())) for text in term[:2])
    return source == target or source == f"{target}s"


def _term(groups: list[list[_Uses]]) -> Term:
    """Make a term from the forms of each of its translations, in the order of `_by_translation`."""
    counts = [sum(uses.count for uses in group) for group in groups]
    least = max(_LEAST_ALTERNATIVE_COUNT, _LEAST_ALTERNATIVE_SHARE * sum(counts))
    alternatives = [
        Alternative(_usual_spelling(group[0])[1], count, group[0].line)
        for group, count in zip(groups[1:], counts[1:], strict=True)
        if count >= least
    ]
    usual, share = _base_form(groups[0]), counts[0] / sum(counts)
    return Term(*_usual_spelling(usual), counts[0], share, alternatives, usual.line, usual.example)


def _base_form(forms: list[_Uses]) -> _Uses:
    """Return the commonest form, or the same without its case ending if that is common too."""
    commonest = _usual_spelling(forms[0])[1].casefold()
    for form in forms[1:]:
        text = _usual_spelling(form)[1].casefold()
        if text == commonest[:-1] and 3 * form.count >= forms[0].count:
            return form
    return forms[0]


def _usual_spelling(uses: _Uses) -> tuple[str, str]:
    """Return the commonest spelling. One in lower case wins, since capitals may begin a string."""
    ranked = (
        ("".join(ours), "".join(theirs).strip(), count)
        for (ours, theirs), count in uses.spellings.items()
    )
    return max(ranked, key=lambda each: (each[0].islower(), each[1].islower(), each[2]))[:2]


def _without_repeats(terms: list[tuple[_Phrase, Term]]) -> list[Term]:
    """Leave out the inflected forms of a term, and a phrase that is only a part of a longer one."""
    counts = {source: term.count for source, term in terms}
    parts = {
        part
        for source, count in counts.items()
        for part in (source[1:], source[:-1])
        if counts.get(part, 0) <= count
    }
    kept: list[tuple[_Phrase, Term]] = []
    by_stem: dict[_Phrase, list[int]] = defaultdict(list)  # indices into `kept`
    for source, term in terms:
        if source in parts:
            continue
        similar = by_stem[tuple(word[:_SHORTEST_STEM] for word in source)]
        same = next((n for n in similar if _are_one_term(kept[n], (source, term))), None)
        if same is None:
            similar.append(len(kept))
            kept.append((source, term))
        elif len(term.source) < len(kept[same][1].source):  # the shorter one is the base form
            kept[same] = source, term
    return [term for _, term in kept]


def _are_one_term(first: tuple[_Phrase, Term], second: tuple[_Phrase, Term]) -> bool:
    ours, theirs = (tuple(term.target.casefold().split()) for _, term in (first, second))
    return _differ_in_endings(first[0], second[0]) and _are_forms(ours, theirs)
