"""Splitting a long pair into parts that translate each other, and joining their links again.

The aligners have learned from single sentences, and find fewer links in a longer text.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from fairseq_align.aligners.interface import Document
from fairseq_align.aligners.sentences.cuts import SHORT, find_cuts, follows_mark
from fairseq_align.aligners.sentences.groups import CHANCE_SCORE, LARGEST_GROUP, DocumentPair, Group
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.punctuation import is_punctuation
from fairseq_align.text.sentence_breaks import breaks_in_any_text
from fairseq_align.text.tokens import Tokens
from fairseq_align.text.words import Pair, Sentence, Span

_USUAL_SENTENCE, _LONGEST_SENTENCE = 64, 120  # tokens
_PIECE = 16  # a sentence over the usual length is compared in pieces of about this length
_OVERLAP = 5  # tokens beyond a cut, in case the cut is not in quite the right place
_NEAR = LARGEST_GROUP  # pieces between an unmatched clause and a group that may take it


class Part(NamedTuple):
    """A short `pair` that was taken from a long one.

    Attributes:
        sources, targets: the index that each of its tokens has in the long pair.
        own_sources: those of `sources` whose links it decides. The others are only context.
    """

    pair: Pair
    sources: list[int]
    targets: list[int]
    own_sources: set[int]


class _Piece(NamedTuple):
    """A sentence, or some tokens of a sentence that is too long to be matched as a whole."""

    tokens: range
    ends_sentence: bool


def is_long(pair: Pair) -> bool:
    """Return whether a pair gets better links in parts."""
    length = max(len(pair[0]), len(pair[1]))
    if length <= _USUAL_SENTENCE or not all(pair):
        return False
    return length > _LONGEST_SENTENCE or not any(map(_is_one_sentence, pair))


def split_pair(pair: Pair, compare: Callable[[Document, Document], DocumentPair]) -> list[Part]:
    """Return at least one part. A sentence that has no translation is in none."""
    pieces = [list(_pieces(side)) for side in pair]
    source, target = (
        [side.words[piece.tokens.start : piece.tokens.stop] for piece in own]
        for side, own in zip(pair, pieces, strict=True)
    )
    documents = compare(source, target)
    found: list[Group] = []
    unmatched = Group(list(range(len(source))), list(range(len(target))))
    while all(unmatched):  # a further round finds the sentences that the translation has moved
        groups = list(_whole_sentences(documents.groups(unmatched), pieces))
        matched = [group for group in groups if documents.score(group) > CHANCE_SCORE]
        # If the words say too little, the order and the lengths must decide.
        matched = matched or list(filter(all, groups)) or [unmatched]
        used = _merged(matched)
        unmatched = Group(*(sorted({*unmatched[side]} - {*used[side]}) for side in (0, 1)))
        found += matched
    for side, words in enumerate((source, target)):
        # A piece without a closing mark may be only a clause, as between the spaces of Thai.
        clauses = [n for n in unmatched[side] if not is_punctuation(words[n][-1][-1])]
        _attach(side, clauses, found, documents)
    parts: list[Part] = []
    for group in found:
        ends = sum(pieces[side][n].ends_sentence for side in (0, 1) for n in group[side])
        parts += _parts(pair, _tokens(group, pieces), documents, is_one_to_one=ends == 2)
    return parts


def _attach(side: int, clauses: list[int], groups: list[Group], documents: DocumentPair) -> None:
    """Add each of a side's unmatched `clauses` to the group nearby that translates it best."""
    owners = {piece: group for group in groups for piece in group[side]}
    for clause in clauses:
        before = [n for n in range(clause - _NEAR, clause) if n in owners]
        after = [n for n in range(clause + 1, clause + _NEAR + 1) if n in owners]
        scores = {}
        for neighbour in before[-1:] + after[:1]:
            sides = list(owners[neighbour])
            sides[side] = [clause]
            scores[neighbour] = documents.score(Group(*sides), [side])
        if scores:
            insort(owners[max(scores, key=scores.__getitem__)][side], clause)


def joined_links(parts: Sequence[Part], found: Iterable[PairLinks]) -> PairLinks:
    """Return the links of a long pair, from those that were `found` for each of its parts."""
    sure, attachments, confidences = set(), set(), {}
    for part, links in zip(parts, found, strict=True):
        for own_link, confidence in links.confidences.items():
            link = Link(part.sources[own_link.source], part.targets[own_link.target])
            if link.source in part.own_sources:
                confidences[link] = confidence
                if own_link in links.sure:
                    sure.add(link)
                if own_link in links.attachments:
                    attachments.add(link)
    return PairLinks(frozenset(sure), confidences=confidences, attachments=frozenset(attachments))


def _is_one_sentence(side: Sentence) -> bool:
    """Text without any punctuation, such as a transcript, may be several sentences."""
    return any(map(is_punctuation, "".join(side.words))) and len(_sentences(side)) == 1


def _sentences(side: Sentence) -> list[range]:
    """Return the indices of each sentence's tokens."""
    starts = [start for start, _ in side.spans]
    breaks = {bisect_left(starts, offset) for offset in breaks_in_any_text(side.text)}
    return [range(*ends) for ends in pairwise(sorted({0, *breaks, len(side)}))]


def _pieces(side: Sentence) -> Iterator[_Piece]:
    for sentence in _sentences(side):
        size = len(sentence)
        count = size // _PIECE if size > _USUAL_SENTENCE else 1
        for n in range(count):
            yield _Piece(sentence[n * size // count : (n + 1) * size // count], n + 1 == count)


def _whole_sentences(groups: list[Group], pieces: list[list[_Piece]]) -> Iterator[Group]:
    """Merge consecutive `groups` until they end at the end of a sentence on both sides."""
    run, is_at_end = [], [True, True]
    for group in groups:
        run.append(group)
        for side, indices in enumerate(group):
            if indices:
                is_at_end[side] = pieces[side][indices[-1]].ends_sentence
        if all(is_at_end):
            yield _merged(run)
            run = []


def _merged(groups: Iterable[Group]) -> Group:
    merged = Group([], [])
    for group in groups:
        merged.source.extend(group.source)
        merged.target.extend(group.target)
    return merged


def _tokens(group: Group, pieces: list[list[_Piece]]) -> Group:
    """Turn a group of pieces into the group of their tokens."""
    return Group(*([at for n in group[side] for at in pieces[side][n].tokens] for side in (0, 1)))


def _parts(
    pair: Pair, tokens: Group, documents: DocumentPair, is_one_to_one: bool
) -> Iterator[Part]:
    """Yield some `tokens` as one part, or in several if they are many."""
    words = [[side.words[n] for n in own] for side, own in zip(pair, tokens, strict=True)]
    cuts = [(0, 0), (len(words[0]), len(words[1]))]
    is_whole_pair = cuts[1] == (len(pair[0]), len(pair[1]))
    if max(cuts[1]) > (_LONGEST_SENTENCE if is_one_to_one and not is_whole_pair else SHORT):
        cuts[1:1] = find_cuts(documents.odds(*map(np.array, tokens)), words)
    overlaps = {
        cut: 0 if follows_mark(words[0], cut[0]) and follows_mark(words[1], cut[1]) else _OVERLAP
        for cut in cuts
    }
    for start, end in pairwise(cuts):
        sources, targets = (
            tokens[side][max(start[side] - overlaps[start], 0) : end[side] + overlaps[end]]
            for side in (0, 1)
        )
        if start[0] < end[0] and start[1] < end[1]:
            sides = _excerpt(pair[0], sources), _excerpt(pair[1], targets)
            yield Part(sides, sources, targets, set(tokens.source[start[0] : end[0]]))


def _excerpt(side: Sentence, indices: list[int]) -> Sentence:
    """Return some tokens of a side. `Tokens` keep their words, which the networks read."""
    spans = [side.spans[n] for n in indices]
    if not isinstance(side, Tokens):
        return Sentence(side.text, spans)
    words: list[Span] = []
    word_of: list[int] = []
    for _, of_word in groupby(indices, side.word_of.__getitem__):
        own = [side.spans[n] for n in of_word]
        word_of += [len(words)] * len(own)
        words.append((own[0][0], own[-1][1]))
    is_attached = [side.is_attached[n] for n in indices]
    return Tokens(side.text, spans, Sentence(side.text, words), word_of, is_attached)
