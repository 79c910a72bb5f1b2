"""Writing tags into a translation, with the same spaces around them as in the source."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import regex

from fairseq_align.text.elements import CDATA, LINE_BREAK, PROTECTED, Element, PairKey
from fairseq_align.text.escaped_html import ESCAPED_SPACE
from fairseq_align.text.markup import Marked
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import Sentence, Span

_SPACE = regex.compile(r"\s|&(?:nbsp|#160|#x0*[aA]0);")
_SPACE_BEFORE = regex.compile(_SPACE.pattern, regex.REVERSE)


class Tag(NamedTuple):
    """The start or the end tag of an `element`. It goes before the target character `position`."""

    position: int
    element: Element
    is_end: bool = False

    @property
    def text(self) -> str:
        """The tag as it was written in the source."""
        return self.element.closing if self.is_end else self.element.opening

    @property
    def outer(self) -> Span:
        """The tag's span in the source."""
        start, end = self.element.outer
        return (end - len(self.text), end) if self.is_end else (start, start + len(self.text))


def write_tags(
    marked: Marked, tags: list[Tag], target: Sentence, spelled: Sequence[str]
) -> tuple[str, list[Span]]:
    """Return the target with its tags, and the offsets of the target's words in that text.

    Args:
        spelled: how to write each character of the target.
    """
    before = defaultdict(list)
    for tag, written in zip(tags, _starts_first(tags), strict=True):
        before[tag.position].append((tag, written))
    text, places, is_literal = "", [], False
    for position, character in enumerate([*target.text, ""]):
        written = character and spelled[position]
        for tag, name in before.get(position, ()):
            left, right = _spaces(marked, tag, target.text, position)
            if _SPACE_BEFORE.match(text):
                left = ""
            text += left + name + right
            if tag.element.name == CDATA:
                is_literal = not tag.is_end
            if character == " " and (right or _replaces_space(marked, tag)):
                written = ""
        if is_literal and written == ESCAPED_SPACE:
            written = "&nbsp;"
        elif is_literal and written:
            written = "]]><![CDATA[>" if f"{text[-2:]}{character}" == "]]>" else character
        places.append((len(text), len(text) + len(written)))
        text += written
    return text, [(places[start][0], places[end - 1][1]) for start, end in target.spans]


def _spaces(marked: Marked, tag: Tag, text: str, position: int) -> tuple[str, str]:
    """Return the spaces to add before and after a tag, so that it is spaced as in the source.

    No space is added inside a word.
    """
    (start, end), element = tag.outer, tag.element
    if not (tag.text and text) or element.name == LINE_BREAK:
        return "", ""
    had_left = _as_space(_SPACE_BEFORE.match(marked.raw, 0, start))
    had_right = _as_space(_SPACE.match(marked.raw, end))
    before, after = (
        text[max(position - 1, 0) : position].strip(),
        text[position : position + 1].strip(),
    )
    if element.is_block or marked.plain[element.start : element.end].strip():
        stood_apart = (had_left or start == 0) and (had_right or end == len(marked.raw))
        if not stood_apart or not (had_left or had_right) or (before and after):
            return "", ""
        return " " if before else "", " " if after else ""
    if before.isalnum() and after.isalnum():
        return "", ""
    left = had_left if before and not is_unspaced(before) else ""
    right = had_right if after and not is_unspaced(after) else ""
    return left, right


def _as_space(found: "regex.Match[str] | None") -> str:
    """Return a no-break space as it was written, and any other white space as a plain space."""
    if found is None:
        return ""
    return found[0].strip(" \t\r\n") or " "


def _replaces_space(marked: Marked, tag: Tag) -> bool:
    """Return whether a tag takes the place of a space, as a line break or an implied end does."""
    if tag.is_end and not tag.text and tag.element.name != PROTECTED:
        return not marked.raw[: tag.outer[0]][-1:].isspace()
    return tag.element.name == LINE_BREAK and not tag.is_end


def _starts_first(tags: list[Tag]) -> list[str]:
    """Return the text of each tag, swapping a standalone start and end that came out reversed."""
    texts = [tag.text for tag in tags]
    starts: dict[PairKey, list[int]] = defaultdict(list)
    for n in sorted(range(len(tags)), key=lambda n: tags[n].outer):
        element = tags[n].element
        if element.opens:
            starts[element.opens].append(n)
        elif element.closes and starts[element.closes]:
            start = starts[element.closes].pop()
            if n < start:
                texts[n], texts[start] = texts[start], texts[n]
    return texts
