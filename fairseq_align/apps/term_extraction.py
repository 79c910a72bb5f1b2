"""Finding the terms of a text's domain, and how they were translated."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice
from math import log1p
from typing import NamedTuple

from fairseq_align.apps.dictionary import example, linked_spans
from fairseq_align.apps.inflection import beginning
from fairseq_align.apps.word_usage import WordUsage, plain_words
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_Phrase = tuple[str, ...]  # its words, in lower case unless it is a spelling

_EXTRA_SOURCE_WORDS = 1  # for an article that is linked along with its noun
_EXTRA_TARGET_WORDS = 2  # as in "ligne de commande" for "command line"
_LEAST_NOUN_SCORE = 0.25
_LEAST_ALTERNATIVE_COUNT, _LEAST_ALTERNATIVE_SHARE = 2, 0.1
_MOST_COMPARED = 20  # of the translations of one phrase; a common word has thousands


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

    source: _Phrase
    target: _Phrase
    line: int
    example: str
    spellings: Counter[tuple[_Phrase, _Phrase]] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.spellings.total()

    def part(self, here: slice, there: slice) -> "_Uses":
        """Return the same uses, with only these words of the source and of the target."""
        if (self.source[here], self.target[there]) == (self.source, self.target):
            return self
        part = _Uses(self.source[here], self.target[there], self.line, self.example)
        for (ours, theirs), count in self.spellings.items():
            part.spellings[ours[here], theirs[there]] += count
        return part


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
    counted = _count_phrases(alignments, max_words, usages)
    by_source = _merged(_trimmed_sources(counted, max_words, usages[0]))
    trimmed = (uses for each in by_source.values() for uses in _trimmed_targets(each, usages[1]))
    ranked = []
    for forms in _by_term(_merged(trimmed), usages):
        sources = sorted({uses.source for uses in forms})
        noun_score = max(usages[0].noun_score(source) for source in sources)
        if noun_score < _LEAST_NOUN_SCORE:
            continue
        groups = _by_translation(forms, usages[1])
        term, source = _term(groups), _base_form(groups[0]).source
        is_common = term.count >= min_count and term.share >= min_probability
        if is_common and _is_term(source, groups[0][0].target, usages) and not _is_copy(*term[:2]):
            rank = log1p(term.count) * term.share * noun_score
            if any(map(usages[0].is_listed, source[1:-1])):  # such as "create a socket"
                rank /= 2
            ranked.append((rank, sources, term))
    ranked.sort(key=lambda each: (-each[0], each[1]))
    return _without_parts([(sources, term) for _, sources, term in ranked])


def _count_phrases(
    alignments: Iterable[Alignment], max_words: int, usages: tuple[WordUsage, WordUsage]
) -> list[tuple[_Uses, tuple[Span, ...]]]:
    """Count the phrases of plain words that are linked only to each other, and fill `usages`.

    With its uses come the spans of the source phrase that were also counted by themselves there.
    """
    found: dict[tuple[_Phrase, _Phrase, tuple[Span, ...]], _Uses] = {}
    limits = max_words + _EXTRA_SOURCE_WORDS, max_words + _EXTRA_TARGET_WORDS
    for line, pair in enumerate(alignments, 1):
        if not pair.links:
            continue
        ours = plain_words(pair.source, pair.source_words, pair.source_offsets)
        theirs = plain_words(pair.target, pair.target_words, pair.target_offsets)
        usages[0].add(pair.source, ours, pair.source_offsets)
        usages[1].add(pair.target, theirs, pair.target_offsets)
        spans = {span[:2]: range(*span[2:]) for span in linked_spans(pair, *limits)}
        for (start, end), there in spans.items():
            here = range(start, end)
            source = tuple(ours[n].casefold() for n in here)
            target = tuple(theirs[n].casefold() for n in there)
            if not all(source + target):
                continue
            inner = tuple(
                (first - start, last - start)
                for first, last in combinations(range(start, end + 1), 2)
                if last - first < len(here) and (first, last) in spans
            )
            key = source, target, inner
            if key not in found:
                found[key] = _Uses(source, target, line, example(pair, start, there[0]))
            spelled = (
                _spelling(ours, pair.source_words, pair.source_offsets, here),
                _spelling(theirs, pair.target_words, pair.target_offsets, there),
            )
            found[key].spellings[spelled] += 1
    return [(uses, inner) for (_, _, inner), uses in found.items()]


def _spelling(plain: list[str], words: list[str], offsets: list[Span], span: range) -> _Phrase:
    """Return the words of a phrase. Only its first word loses an article, as in "l'archive"."""
    parts = [plain[span[0]]]
    for n in span[1:]:
        if offsets[n - 1][1] < offsets[n][0]:
            parts[-1] += " "
        parts.append(words[n].lstrip("_&").rstrip(".,;:!?"))
    return tuple(parts)


def _trimmed_sources(
    counted: list[tuple[_Uses, tuple[Span, ...]]], max_words: int, usage: WordUsage
) -> Iterator[_Uses]:
    """Remove the articles and particles that an aligner has linked along with a term."""
    for uses, inner in counted:
        # "home" is a stop word too, but the translation of "home folder" is not that of "folder".
        kept = [
            n
            for n, word in enumerate(uses.source)
            if not usage.is_listed(word) or usage.noun_score([word]) >= _LEAST_NOUN_SCORE
        ]
        start, end = (kept[0], kept[-1] + 1) if kept else (0, len(uses.source))
        is_counted = any(first <= start and end <= last for first, last in inner)
        if end - start <= max_words and not is_counted:
            yield uses.part(slice(start, end), slice(None))


def _trimmed_targets(translations: list[_Uses], usage: WordUsage) -> Iterator[_Uses]:
    """Remove the articles and particles that an aligner has linked along with a translation."""
    for uses in translations:
        # French "mot" is a stop word, but in a text that has it only in "mot de passe", it stays.
        kept = [
            n
            for n, word in enumerate(uses.target)
            if not usage.is_function_word(word) or usage.counts[word] < 3 * uses.count
        ]
        yield uses.part(slice(None), slice(kept[0], kept[-1] + 1)) if kept else uses


def _merged(all_uses: Iterable[_Uses]) -> dict[_Phrase, list[_Uses]]:
    """Add up the uses of the same two phrases, and list them by their source."""
    found: dict[_Phrase, dict[_Phrase, _Uses]] = defaultdict(dict)
    for uses in sorted(all_uses, key=lambda uses: uses.line):
        first = found[uses.source].setdefault(uses.target, uses)
        if first is not uses:
            first.spellings.update(uses.spellings)
    return {source: list(targets.values()) for source, targets in found.items()}


def _by_term(
    sources: dict[_Phrase, list[_Uses]], usages: tuple[WordUsage, WordUsage]
) -> Iterator[list[_Uses]]:
    """Group the uses of all inflected forms of each source."""
    similar: dict[_Phrase, list[tuple[_Uses, list[_Uses]]]] = defaultdict(list)
    for source in sorted(sources, key=lambda source: (sum(map(len, source)), source)):
        usual = max(sources[source], key=lambda uses: uses.count)
        terms = similar[tuple(map(beginning, source))]
        forms = next((forms for base, forms in terms if _are_one_term(base, usual, usages)), None)
        if forms is None:
            terms.append((usual, sources[source]))
        else:
            forms += (uses for uses in sources[source] if not _is_name(uses))
    return (forms for terms in similar.values() for _, forms in terms)


def _are_one_term(base: _Uses, other: _Uses, usages: tuple[WordUsage, WordUsage]) -> bool:
    """Return whether two sources, each with its usual translation, are forms of one term."""
    ours, theirs = usages
    if not ours.are_forms(base.source, other.source):
        return False
    if theirs.are_forms(base.target, other.target):
        return True
    # A plural may have another translation. "news" only looks like a plural.
    is_noun = not ours.is_function_word(base.source[-1])
    return ours.is_plural(other.source, of=base.source) and is_noun


def _is_name(uses: _Uses) -> bool:
    """Return whether a source always has a capital and is copied, as "Windows" is."""
    source, target = _usual_spelling(uses)
    return not source.islower() and _is_copy(source, target)


def _by_translation(forms: list[_Uses], usage: WordUsage) -> list[list[_Uses]]:
    """Group the forms of each translation. The commonest group and form come first."""
    groups: dict[_Phrase, list[_Uses]] = {}
    for uses in sorted(forms, key=lambda uses: (-uses.count, len(uses.target), uses.target)):
        content = tuple(word for word in uses.target if not usage.is_listed(word)) or uses.target
        leaders = islice(groups, _MOST_COMPARED)
        leader = next((other for other in leaders if usage.are_forms(content, other)), content)
        groups.setdefault(leader, []).append(uses)
    return sorted(groups.values(), key=lambda group: -sum(uses.count for uses in group))


def _is_term(source: _Phrase, target: _Phrase, usages: tuple[WordUsage, WordUsage]) -> bool:
    """Return whether a phrase with this usual translation belongs in a term list."""
    ours, theirs = usages
    if len(source) > 1 and (ours.is_listed(source[0]) or ours.is_function_word(source[-1])):
        return False
    if not (all(map(ours.is_listed, source)) or all(map(theirs.is_listed, target))):
        return True
    # The lists of stop words also have some nouns, such as "name" and "value".
    return ours.noun_score(source) == 1 and ours.has_plural(source[-1])


def _is_copy(source: str, target: str) -> bool:
    """Return whether the translation is the term itself, also without an English plural's s."""
    source, target = ("".join(filter(str.isalpha, text.casefold())) for text in (source, target))
    return source == target or source == f"{target}s"


def _term(groups: list[list[_Uses]]) -> Term:
    """Make a term from the forms of each of its translations, in the order of `_by_translation`."""
    counts = [sum(uses.count for uses in group) for group in groups]
    least = _least_count(sum(counts))
    alternatives = [
        Alternative(_usual_spelling(_base_form(group))[1], count, min(uses.line for uses in group))
        for group, count in zip(groups[1:], counts[1:], strict=True)
        if count >= least
    ]
    usual, share = _base_form(groups[0]), counts[0] / sum(counts)
    first = min(groups[0], key=lambda uses: uses.line)
    return Term(*_usual_spelling(usual), counts[0], share, alternatives, first.line, first.example)


def _least_count(total: int) -> float:
    """Return how many of a term's uses a translation needs, to be more than an aligner's error."""
    return max(_LEAST_ALTERNATIVE_COUNT, _LEAST_ALTERNATIVE_SHARE * total)


def _base_form(forms: list[_Uses]) -> _Uses:
    """Return the shortest source's commonest target, without a case ending if that is common."""
    shortest = min((uses.source for uses in forms), key=lambda source: sum(map(len, source)))
    inflected = [
        uses
        for uses in forms
        if uses.source != shortest
        and len(uses.target) == len(uses.source)
        and not _is_copy(*_usual_spelling(uses))
    ]
    least = _least_count(sum(uses.count for uses in forms))
    forms = [uses for uses in forms if uses.source == shortest]
    # German "Partition" looks like a copy, but "Partitionen" shows that it is a German word.
    if _is_copy(*_usual_spelling(forms[0])) and sum(uses.count for uses in inflected) >= least:
        return inflected[0]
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


def _without_parts(terms: list[tuple[list[_Phrase], Term]]) -> list[Term]:
    """Leave out a term that is only a part of a longer one. Each term comes with its forms."""
    in_longer: Counter[_Phrase] = Counter()
    for sources, term in terms:
        for source in sources:
            for part in (source[1:], source[:-1]):
                in_longer[part] = max(in_longer[part], term.count)
    return [term for sources, term in terms if all(in_longer[s] < term.count for s in sources)]
