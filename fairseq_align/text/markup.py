"""Finding the inline HTML and XLIFF tags of a line, and the plain text between them."""

import html
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from fairseq_align.errors import InputError
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_ATTRIBUTES = r"""(?:\s(?:"[^"]*"|'[^']*'|[^'"<>])*)?"""
_ENTITY = r"&(?:\#\d{1,7}|\#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{0,31});"
_TOKEN = re.compile(
    rf"""(?P<alone><!--.*?-->|<\?.*?\?>|<!DOCTYPE[^<>]*>)
    | <(?P<code>ph|bpt|ept|it|script|style){_ATTRIBUTES}(?<!/)>.*?</(?P=code)\s*>  # no words inside
    | <(?P<close>/)?(?P<name>[A-Za-z][\w:.-]*|\d+(?=/?>)){_ATTRIBUTES}/?>
    | (?P<broken></?[A-Za-z]|<!--)
    | (?P<entity>{_ENTITY})""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_BREAKS = re.compile("br|hr|p|div|li|ul|ol|dd|dt|td|th|tr|h[1-6]|blockquote")
# XLIFF writes some pairs as two elements that name each other.
_CLOSED_BY = {"bx": "ex", "bpt": "ept", "sc": "ec", "sm": "em"}
_REFERENCE = [
    re.compile(rf"""\s{key}\s*=\s*["']([^"']*)""") for key in ("startRef", "rid", "i", "id")
]
_DEEPEST = 100


@dataclass
class Element:
    """A pair of tags as they were written, or one that stands alone and has no `closing`.

    Args:
        start: where it opens in the plain text; `end` is where it closes.
        outer: its start and end in the line as given.
    """

    opening: str
    start: int
    end: int
    outer: Span
    name: str = ""
    closing: str = ""
    children: list["Element"] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        """Whether it parts words, as a paragraph or a list item does."""
        return _BREAKS.fullmatch(self.name) is not None

    def is_closed_by(self, other: "Element") -> bool:
        """Whether the two stand alone, but are a pair to XLIFF."""
        return (
            _CLOSED_BY.get(self.name) == other.name
            and not (self.closing or other.closing)
            and _reference(self) == _reference(other)
        )


class Marked:
    """A line with tags. Broken markup raises an InputError that begins with `place`."""

    def __init__(self, raw: str, place: str = "the text") -> None:
        self.raw, self._place = raw, place
        self.spans: list[Span] = []  # where each character of `plain` is in `raw`
        self._characters: list[str] = []
        self._open = [Element("", 0, 0, (0, len(raw)))]
        self._gap = 0  # since the last character: 1 for a tag alone, 2 for a line break
        done = 0
        for token in _TOKEN.finditer(raw):
            self._add_text(done, token.start())
            self._add_token(token)
            done = token.end()
        self._add_text(done, len(raw))
        if len(self._open) > 1:
            raise self._error(f"{self._open[-1].opening[:40]} is never closed")
        self.plain = "".join(self._characters)
        self.root = self._open[0]
        self.root.end = len(self.plain)
        _join_xliff_pairs(self.root)

    def to_raw(self, span: Span) -> Span:
        """Turn characters of `plain` into those of the line as given."""
        return self.spans[span[0]][0], self.spans[span[1] - 1][1]

    def to_plain(self, span: Span) -> Span:
        """Turn characters of the line as given into those of `plain`."""
        return bisect_left(self.spans, (span[0], span[0] + 1)), bisect_left(self.spans, (span[1],))

    def spelled(self) -> list[str]:
        """Each character as markup must have it. Entities stay as they were written."""
        entities = {found.start() for found in re.finditer(_ENTITY, self.raw)}
        return [
            self.raw[start:end] if start in entities else html.escape(self.raw[start:end], False)
            for start, end in self.spans
        ]

    def _add_text(self, start: int, end: int) -> None:
        for index in range(start, end):
            self._add(self.raw[index], (index, index + 1))

    def _add(self, character: str, span: Span) -> None:
        before = self._characters[-1] if self._characters else " "
        parts_words = self._gap == 2 or (self._gap and before.isalnum() and character.isalnum())
        if parts_words and " " not in (before, character):  # as in "one<br>two"
            self._characters.append(" ")
            self.spans.append((span[0], span[0]))
        self._gap = 0
        self._characters.append(character)
        self.spans.append(span)

    def _add_token(self, token: re.Match[str]) -> None:
        text, here = token[0], len(self._characters)
        if token["broken"]:
            raise self._error(f"the tag that begins {self.raw[token.start() :][:20]!r} has no end")
        if token["entity"]:
            character = html.unescape(text)
            if len(character) == 1 and character not in "\r\n":
                self._add(character, token.span())
            else:
                self._add_text(*token.span())
            return
        name = (token["name"] or token["code"] or "").lower()
        self._gap = max(self._gap, 2 * bool(_BREAKS.fullmatch(name)))
        if token["close"]:
            self._close(name, token)
            return
        element = Element(text, here, here, token.span(), name)
        self._open[-1].children.append(element)
        is_void = _VOID.fullmatch(name) and f"</{name}>" not in self.raw.lower()
        if token["name"] and not text.endswith("/>") and not is_void:
            self._open.append(element)
            if len(self._open) > _DEEPEST:
                raise self._error(f"tags are nested more than {_DEEPEST} deep")
        else:
            self._gap = max(self._gap, name not in ("", "wbr", *_CLOSED_BY, *_CLOSED_BY.values()))

    def _close(self, name: str, token: re.Match[str]) -> None:
        element = self._open[-1]
        if element.name != name:
            inner = f"comes before the end of {element.opening[:40]}"
            is_open = any(outer.name == name for outer in self._open)
            raise self._error(f"{token[0][:40]} {inner if is_open else 'closes nothing'}")
        element.closing, element.end = token[0], len(self._characters)
        element.outer = element.outer[0], token.end()
        self._open.pop()

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._place}: {cause}. Correct the tags, or write a plain < as &lt;")


def _join_xliff_pairs(parent: Element) -> None:
    """Make one element of each such pair that nests well. The others stay two that stand alone."""
    kept: list[Element] = []
    for child in parent.children:
        _join_xliff_pairs(child)
        openers = (n for n in reversed(range(len(kept))) if kept[n].is_closed_by(child))
        if child.name in _CLOSED_BY.values() and (n := next(openers, None)) is not None:
            first, inside = kept[n], kept[n + 1 :]
            if _depth(inside) < _DEEPEST:
                outer = first.outer[0], child.outer[1]
                joined = replace(first, end=child.end, outer=outer, closing=child.opening)
                kept[n:] = [replace(joined, children=inside)]
                continue
        kept.append(child)
    parent.children = kept


def _reference(element: Element) -> str | None:
    tag = element.opening.partition(">")[0]
    return next((found[1] for key in _REFERENCE if (found := key.search(tag))), None)


def _depth(elements: list[Element]) -> int:
    return max((1 + _depth(element.children) for element in elements), default=0)


def marked_pairs(
    pairs: Iterable[tuple[str, str]], names: tuple[object, object]
) -> Iterator[tuple[Marked, Marked]]:
    """Parse both sides of each pair. `names` are those of their files, for messages."""
    for line, (source, target) in enumerate(pairs, 1):
        yield Marked(source, f"{names[0]}, line {line}"), Marked(target, f"{names[1]}, line {line}")


class Untagged:
    """The plain text of some pairs, whose alignments can then be given their tags again."""

    def __init__(self, pairs: Iterable[tuple[Marked, Marked]]) -> None:
        self._pairs = pairs
        self._waiting: deque[tuple[Marked, Marked]] = deque()  # an aligner reads ahead

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for source, target in self._pairs:
            self._waiting.append((source, target))
            yield source.plain, target.plain

    def retag(self, alignments: Iterable[Alignment]) -> Iterator[Alignment]:
        """Give the lines as they came, with offsets that count their tags."""
        for alignment in alignments:
            source, target = self._waiting.popleft()
            yield replace(
                alignment,
                source=source.raw,
                target=target.raw,
                source_offsets=list(map(source.to_raw, alignment.source_offsets)),
                target_offsets=list(map(target.to_raw, alignment.target_offsets)),
            )
