"""Writing links and lexical tables in the formats that Marian and OpusTrainer read."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fairseq_align.links.link import Link
from fairseq_align.text.results import Alignment
from fairseq_align.text.subwords import Subwords
from fairseq_align.text.words import Span

_NULL = "NULL"
_Tokens = tuple[list[str], list[Span]]


def over_pieces(pair: Alignment, models: Sequence[Subwords]) -> Alignment:
    """Return the alignment over subwords, with all the subwords of two linked words linked.

    Args:
        models: the subword model of each side, or one model for both.
    """
    source, ours = _untagged(pair.source, pair.source_words, pair.source_offsets)
    target, theirs = _untagged(pair.target, pair.target_words, pair.target_offsets)
    pair = replace(pair, source=source, target=target, source_offsets=ours, target_offsets=theirs)
    return _over(pair, models[0].encode(pair.source), models[-1].encode(pair.target))


def tsv_line(pair: Alignment, links_count_pieces: bool) -> str:
    """Return the source, the target and the links, with tabs between them."""
    if links_count_pieces:  # Marian splits the raw text itself
        sides = [re.sub(r"[\t\r\n]", " ", text) for text in (pair.source, pair.target)]
    else:  # OpusTrainer splits at any kind of space, so the links must count what that leaves
        pair = _over(
            pair,
            _spaced(pair.source_words, pair.source_offsets),
            _spaced(pair.target_words, pair.target_offsets),
        )
        sides = [" ".join(pair.source_words), " ".join(pair.target_words)]
    return "\t".join([*sides, str(pair)])


def lexical_table(pairs: Iterable[Alignment], reverse: bool = False) -> Iterator[str]:
    """Yield the lines of ``lex.s2t``, or with `reverse` those of ``lex.t2s``.

    A line has a target word, a source word and p(target|source).
    A word without a link counts as linked to NULL.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        if not (pair.source_words and pair.target_words):
            continue
        sides = [
            [re.sub(r"\s", "\ufffd", w) for w in s] for s in (pair.source_words, pair.target_words)
        ]
        lone = [set(range(len(sides[n]))) - {link[n] for link in pair.links} for n in (0, 1)]
        found = [(sides[0][i], sides[1][j]) for i, j in pair.links]
        found += [(sides[0][i], _NULL) for i in lone[0]] + [(_NULL, sides[1][j]) for j in lone[1]]
        for words in found:
            counts[words[reverse]][words[not reverse]] += 1
    for given, translations in sorted(counts.items()):
        total = translations.total()
        for word, count in sorted(translations.items(), key=lambda item: (-item[1], item[0])):
            yield f"{word} {given} {count / total:.7f}"


def _untagged(text: str, words: list[str], offsets: list[Span]) -> tuple[str, list[Span]]:
    """Return `text` without any tags, and the offsets of `words` in the result."""
    if "".join(text.split()) == "".join("".join(words).split()):
        return text, offsets
    plain, spans = "", []
    for n, word in enumerate(words):
        if n > 0 and offsets[n - 1][1] < offsets[n][0]:
            plain += " "
        plain += word
        spans.append((len(plain) - len(word), len(plain)))
    return plain, spans


def _spaced(words: list[str], offsets: list[Span]) -> _Tokens:
    """Split the words at every kind of space. Each part keeps the offsets of its word."""
    parts = [
        (part, span) for word, span in zip(words, offsets, strict=True) for part in word.split()
    ]
    return [part for part, _ in parts], [span for _, span in parts]


def _over(pair: Alignment, source: _Tokens, target: _Tokens) -> Alignment:
    """Return the alignment over other tokens of the same text."""
    ours, theirs = (
        _by_word(pair.source_offsets, source[1]),
        _by_word(pair.target_offsets, target[1]),
    )
    rated: dict[Link, float] = {}
    for (i, j), confidence in zip(pair.links, pair.confidences, strict=True):
        for link in (Link(a, b) for a in ours[i] for b in theirs[j]):
            rated[link] = max(confidence, rated.get(link, 0))
    links = sorted(rated)
    attachments = {Link(a, b) for i, j in pair.attachments for a in ours[i] for b in theirs[j]}
    return replace(
        pair,
        source_words=source[0],
        target_words=target[0],
        source_offsets=source[1],
        target_offsets=target[1],
        links=links,
        confidences=[rated[link] for link in links],
        attachments=sorted(attachments),
    )


def _by_word(words: list[Span], tokens: list[Span]) -> dict[int, list[int]]:
    """Return the tokens that overlap each word. An empty token belongs to the word after it."""
    found, ends = defaultdict(list), [end for _, end in words]
    for n, (start, end) in enumerate(tokens):
        word = bisect_right(ends, start)
        while word < len(words) and words[word][0] < max(end, start + 1):
            found[word].append(n)
            word += 1
    return found
