"""Writing tags into a translation, with the spaces around them that they had."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import regex

from fairseq_align.text.elements import CDATA, LINE_BREAK, Element
from fairseq_align.text.escaped_html import ESCAPED_SPACE
from fairseq_align.text.markup import Marked
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import Sentence, Span

_SPACE = regex.compile(r"\s|&(?:nbsp|#160|#x0*[aA]0);")
_SPACE_BEFORE = regex.compile(_SPACE.pattern, regex.REVERSE)


class Tag(NamedTuple):
    """The start or the end of an `element`, and the character of the target that it goes before."""

    position: int
    element: Element
    is_end: bool = False

    @property
    def text(self) -> str:
        """As it was written."""
        return self.element.closing if self.is_end else self.element.opening

    @property
    def outer(self) -> Span:
        """Where the source has it."""
        start, end = self.element.outer
        return (end - len(self.text), end) if self.is_end else (start, start + len(self.text))


def write_tags(
    marked: Marked, tags: list[Tag], target: Sentence, spelled: Sequence[str]
) -> tuple[str, list[Span]]:
    """Give the text, and the offsets of the target's words in it."""
    before = defaultdict(list)
    for tag, written in zip(tags, _starts_first(tags), strict=True):
        before[tag.position].append((tag, written))
    text, places, is_literal = "", [], False
    for position, character in enumerate([*target.text, ""]):
        written = character and spelled[position]
        for tag, name in before.get(position, ()):
            left, right = _spaces(marked, tag, target.text, position)
            text += ("" if _SPACE_BEFORE.match(text) else left) + name + right
            if tag.element.name == CDATA:
                is_literal = not tag.is_end
            if character == " " and (right or _takes_the_space(marked, tag)):
                written = ""
        if is_literal and written == ESCAPED_SPACE:
            written = "&nbsp;"
        elif is_literal and written:
            written = "]]><![CDATA[>" if f"{text[-2:]}{character}" == "]]>" else character
        places.append((len(text), len(text) + len(written)))
        text += written
    return text, [(places[start][0], places[end - 1][1]) for start, end in target.spans]


def _spaces(marked: Marked, tag: Tag, text: str, position: int) -> tuple[str, str]:
    """Give the space that a tag had on each side, where it now lacks it. None splits a word."""
    (start, end), element = tag.outer, tag.element
    before, after = _SPACE_BEFORE.match(marked.raw, 0, start), _SPACE.match(marked.raw, end)
    had = [found[0].strip(" \t\r\n") or " " if found else "" for found in (before, after)]
    beside = text[max(position - 1, 0) : position].strip(), text[position : position + 1].strip()
    if not (tag.text and text) or element.name == LINE_BREAK:
        return "", ""
    if element.is_block or marked.plain[element.start : element.end].strip():
        is_apart = all(
            space or at_edge
            for space, at_edge in zip(had, (start == 0, end == len(marked.raw)), strict=True)
        )
        if not (is_apart and any(had)) or all(beside):
            return "", ""
        return " " * bool(beside[0]), " " * bool(beside[1])
    if all(map(str.isalnum, beside)):
        return "", ""
    left, right = (
        space * bool(character and not is_unspaced(character))
        for space, character in zip(had, beside, strict=True)
    )
    return left, right


def _takes_the_space(marked: Marked, tag: Tag) -> bool:
    """A line break stands for one, and so does an end that HTML implies."""
    is_implied = tag.is_end and tag.element.is_pair and not tag.text
    if is_implied:
        return not marked.raw[: tag.outer[0]][-1:].isspace()
    return tag.element.name == LINE_BREAK and not tag.is_end


def _starts_first(tags: list[Tag]) -> list[str]:
    """Give their texts. The two of a pair that overlaps another may have to trade places."""
    texts = [tag.text for tag in tags]
    loose = sorted((tag.outer, n) for n, tag in enumerate(tags) if not tag.element.is_pair)
    waiting: list[tuple[int, Element]] = []
    for _, n in loose:
        element = tags[n].element
        opener = next((w for w in reversed(waiting) if w[1].is_closed_by(element)), None)
        if opener is None:
            waiting.append((n, element))
            continue
        waiting.remove(opener)
        for place, each in zip(sorted((opener[0], n)), (opener[1], element), strict=True):
            texts[place] = each.opening
    return texts
