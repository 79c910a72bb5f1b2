"""Splitting the punctuation off the words of raw text, and moving links between the two.

Link indices count words, which spaces separate, so "Paris," is one word. Aligners work better on
tokens, where "Paris" and "," are two. Text that is tokenized already keeps its tokens.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import regex

from fairseq_align.links.link import Link, Links, PairLinks
from fairseq_align.text.scripts import has_unspaced_words
from fairseq_align.text.words import MAX_WORDS, Pair, Sentence, Span, split_words

_Parts = list[tuple[int, int, bool]]  # each token's start and end in its word, and `is_attached`

_OPENING, _CLOSING = r"""(\[«‹“”„‚‘"'¿¡""", r""")\]»«›”“’‘"',;:!?….।،؛؟"""
_BRACKETS = {")": "(", "]": "["}
_RAW = regex.compile(
    r"""[^\s\d][,:!?…।،؛؟](?:\s|$) | \d[,!?](?:\s|$) | (?<!&\#?\w+)(?<=\S);(?:\s|$)
    | \S\.[)\]»”"'’]*\s*$ | \p{Ll}{4}\.\s\p{Lu} | (?:^|\s)[(\[«“„‘"¿¡]\w | \w[—…]\w
    | [\xa0\u202f][;:!?»]""",
    regex.VERBOSE | regex.REVERSE,  # most raw sentences show it at their end
)
# A quick test for `_RAW`: a mark with something other than a space beside it.
_TOUCHING_MARK = re.compile(rf"[{_OPENING}{_CLOSING}—](?:(?<=[^ ].)|[^ ])")
_EDGES = regex.compile(rf"([{_OPENING}]*)(.*?)([{_CLOSING}]*)", regex.DOTALL)
_PART = regex.compile(r"\.{2,}|[—…]|[^\s—…]+")
_MARK = regex.compile(r"\.{2,}|.")
_INITIALS = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_TITLE_OR_ORDINAL = regex.compile(r"\p{Lu}\p{Ll}{0,2}|Prof|\d{1,2}")
_ENTITY = regex.compile(r"&#?\w+$")
_OPENING_QUOTE = regex.compile(r"['‘](?<!\S.)\w")
_LONGEST_WORD = 200
_USUAL_SENTENCE = 150  # characters


@dataclass(frozen=True)
class Tokens(Sentence):
    """The tokens of a sentence whose words had punctuation attached.

    Attributes:
        sentence: the same text, split into words.
        word_of: the index of each token's word.
        is_attached: for each token, whether it is punctuation in a word that has letters too.
    """

    sentence: Sentence
    word_of: list[int]
    is_attached: list[bool]


def tokens_of(sentence: Sentence) -> Sentence:
    """Return the tokens of a raw sentence, or the sentence itself if its words are tokens."""
    if not sentence.may_be_raw:
        return sentence
    text = sentence.text
    if _is_tokenized(text):
        return sentence
    is_unspaced = has_unspaced_words(text)
    # By default regex lets other threads run meanwhile, and waiting for them takes far longer.
    if not (is_unspaced or (_TOUCHING_MARK.search(text) and _RAW.search(text, concurrent=False))):
        return sentence
    words, has_quote = sentence.words, bool(_OPENING_QUOTE.search(text, concurrent=False))
    tokens = Tokens(text, [], sentence, [], [])
    for index, (word, span) in enumerate(zip(words, sentence.spans, strict=True)):
        if word.isalnum() and not is_unspaced:
            tokens.spans.append(span)
            tokens.word_of.append(index)
            tokens.is_attached.append(False)
            continue
        if is_unspaced and not word.isascii():
            parts = _parts(word, split_words(word, tokenize=True).spans)
        else:
            following = words[index + 1][0] if index + 1 < len(words) else ""
            parts = _split_word(word, not following, following.islower(), has_quote)
        for start, end, is_attached in parts:
            tokens.spans.append((span[0] + start, span[0] + end))
            tokens.word_of.append(index)
            tokens.is_attached.append(is_attached)
    if tokens.spans == sentence.spans or len(tokens) > MAX_WORDS:
        return sentence
    return tokens


def _is_tokenized(text: str) -> bool:
    """A raw paragraph may have a stray space before a comma, so in a long text the marks vote."""
    # Only a tokenizer leaves a comma or a full stop between spaces. French does so to other marks.
    if text.endswith((" .", " ,")):
        return True
    spaced_marks = text.count(" , ") + text.count(" . ")
    if not spaced_marks or spaced_marks * _USUAL_SENTENCE >= len(text):
        return bool(spaced_marks)
    return len(_RAW.findall(text)) <= 2 * spaced_marks


def token_pair(pair: Pair) -> Pair:
    """Apply `tokens_of` to both sides."""
    return tokens_of(pair[0]), tokens_of(pair[1])


def words_of(side: Sentence) -> Sentence:
    """Undo `tokens_of`."""
    return side.sentence if isinstance(side, Tokens) else side


@lru_cache(1 << 15)
def _split_word(word: str, is_last: bool, is_before_lowercase: bool, has_quote: bool) -> _Parts:
    """Return the tokens of a word. ``U.S.``, ``file(s)`` and ``students'`` stay whole."""
    edges = _EDGES.fullmatch(word) if len(word) <= _LONGEST_WORD else None
    if not edges or not edges[2]:
        return _parts(word, [])
    start, end = edges.span(2)
    if word[start - 1 : start] == "'" and not has_quote:
        start -= 1
    while end < len(word):
        core, mark = word[start:end], word[end]
        if mark in _BRACKETS:
            belongs = core.count(_BRACKETS[mark]) > core.count(mark)
        elif mark == ".":
            is_abbreviation = is_before_lowercase or _TITLE_OR_ORDINAL.fullmatch(core)
            belongs = bool(_INITIALS.fullmatch(core) or (is_abbreviation and not is_last))
            belongs = belongs and not word.startswith("..", end)
        elif mark == ";":
            belongs = bool(_ENTITY.search(core))
        else:
            belongs = mark in "'’" and not has_quote
        if not belongs:
            break
        end += 1
    parts = ((_MARK, 0, start), (_PART, start, end), (_MARK, end, len(word)))
    found = (match for pattern, a, b in parts for match in pattern.finditer(word, a, b))
    return _parts(word, [match.span() for match in found if not match[0].isspace()])


def _parts(word: str, spans: list[Span]) -> _Parts:
    """Find which of a word's tokens are attached marks. A word without `spans` is one token."""
    spans = spans or [(0, len(word))]
    has_letters = not all(_is_mark(word[start:end]) for start, end in spans)
    return [(start, end, has_letters and _is_mark(word[start:end])) for start, end in spans]


def links_between_words(links: PairLinks, tokens: Pair) -> PairLinks:
    """Turn links between `tokens` into links between their words.

    The link between the commas of "Paris," and "France," says nothing about the two words, so a
    link of attached punctuation counts only if its partner is punctuation that stands alone.
    """
    source, target = tokens
    if not (isinstance(source, Tokens) or isinstance(target, Tokens)):
        return links
    (source_words, source_attached), (target_words, target_attached) = map(origins, tokens)
    sure: set[Link] = set()
    translations: set[Link] = set()
    confidences: dict[Link, float] = {}
    for token_link, confidence in links.confidences.items():
        i, j = token_link
        if source_attached[i] and (target_attached[j] or not _is_mark(target.words[j])):
            continue
        if target_attached[j] and not _is_mark(source.words[i]):
            continue
        link = Link(source_words[i], target_words[j])
        confidences[link] = max(confidence, confidences.get(link, 0))
        if token_link in links.sure:
            sure.add(link)
            if token_link not in links.attachments:
                translations.add(link)
    attachments = frozenset(sure - translations)
    return PairLinks(frozenset(sure), confidences=confidences, attachments=attachments)


def links_between_tokens(links: PairLinks, tokens: Pair) -> PairLinks:
    """Turn links between words into links between their `tokens`.

    Letters are linked to letters, and punctuation to the same kind of punctuation.
    """
    if not any(isinstance(side, Tokens) for side in tokens):
        return links
    sources, targets = map(_tokens_by_word, tokens)

    def expand(link: Link) -> Iterator[Link]:
        ours, theirs = sources[link.source], targets[link.target]
        for kind in ours.keys() & theirs.keys() or [None]:
            cells = product(ours.get(kind) or _main(ours), theirs.get(kind) or _main(theirs))
            yield from (Link(i, j) for i, j in cells)

    def expand_all(word_links: Iterable[Link]) -> Links:
        return frozenset(link for word_link in word_links for link in expand(word_link))

    confidences = {new: rating for old, rating in links.confidences.items() for new in expand(old)}
    sure, possible, attachments = map(expand_all, (links.sure, links.possible, links.attachments))
    return PairLinks(sure, possible, confidences, attachments=attachments)


def origins(side: Sentence) -> tuple[list[int], list[bool]]:
    """Return `Tokens.word_of` and `Tokens.is_attached`, for a sentence of any kind."""
    if isinstance(side, Tokens):
        return side.word_of, side.is_attached
    return list(range(len(side))), [False] * len(side)


def _is_mark(token: str) -> bool:
    return not any(map(str.isalnum, token))


def _tokens_by_word(side: Sentence) -> list[dict[str | None, list[int]]]:
    """For each word, group its tokens: by their text if they are marks, and otherwise under ""."""
    word_of, _ = origins(side)
    groups: list[dict[str | None, list[int]]] = [{} for _ in range(max(word_of, default=-1) + 1)]
    for index, (token, word) in enumerate(zip(side.words, word_of, strict=True)):
        groups[word].setdefault(token if _is_mark(token) else "", []).append(index)
    return groups


def _main(groups: dict[str | None, list[int]]) -> list[int]:
    return groups.get("") or next(iter(groups.values()))
