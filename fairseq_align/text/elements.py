"""The tree of a segment's inline elements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fairseq_align.text.words import Span

DEEPEST, MOST_TAGS = 100, 2000
# Elements that are not tags. No tag can have these names.
LINE_BREAK, CDATA, PROTECTED = "#line", "#cdata", "#protected"
BLOCKS = re.compile(
    "br|hr|p|div|li|ul|ol|dd|dt|td|th|tr|h[1-6]|blockquote|option|caption|section|article|header|"
    "footer|button|title|summary|figcaption|legend|entry|cmd|note|fn|uicontrol"
)
# XLIFF writes some pairs as two separate elements that refer to each other.
CLOSED_BY = {"bx": "ex", "bpt": "ept", "sc": "ec", "sm": "em"}

# What the start and the end of such a pair have in common: their kind, and their reference.
PairKey = tuple[str, str | None]

_OPENED_BY = {end: start for start, end in CLOSED_BY.items()}
# Angular numbers the later starts of one kind, as in START_LINK_1, but not always their ends.
_ANGULAR_ID = re.compile(r"(?P<side>START|CLOSE)_(?P<kind>\w+?)(?:_\d+)?")
# <code> and <kbd> as HTML has them, inside a <bpt>, and as the codes of XLIFF and Angular.
_COMPUTER_TEXT = re.compile(
    r"""(?: <|&lt;|["']START_TAG_|ctype=["']x-(?:html-)? ) (?:code|kbd) (?:_\d+)? (?![\w:.-])""",
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOLS = re.compile(r"[-+./:=>]+")
_PROTECTED = re.compile(
    r"""\s(?: translate\s*=\s*["']?no\b | mtype\s*=\s*["']protected["']
    | class\s*=\s*["']?[^"'>]*\bnotranslate\b )""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class Element:
    """A pair of tags with what it holds, or a standalone tag.

    Args:
        opening: the start tag, or the standalone tag, as it was written.
        start: where the element opens in the plain text.
        end: where the element closes in the plain text.
        outer: its start and end in the segment with tags.
        closing: the end tag. It is empty for a standalone tag, and where HTML implies the end.
        opens: the key of the pair that this standalone tag may start.
        closes: the key of the pair that this standalone tag may end.
    """

    opening: str
    start: int
    end: int
    outer: Span
    name: str = ""
    closing: str = ""
    is_pair: bool = False
    children: list["Element"] = field(default_factory=list)
    opens: PairKey | None = None
    closes: PairKey | None = None

    @property
    def is_block(self) -> bool:
        """Whether the element separates words, as a paragraph or a list item does."""
        return BLOCKS.fullmatch(self.name.lstrip("/")) is not None

    @property
    def is_protected(self) -> bool:
        """Whether the element's content must be copied, and not translated."""
        if not self.is_pair or self.attribute("translate") == "yes":
            return False
        is_marked = _PROTECTED.search(self.opening) or _COMPUTER_TEXT.search(self.opening)
        return self.name == PROTECTED or bool(is_marked)

    @property
    def id(self) -> str | None:
        """The value of the ``id`` attribute, if there is one."""
        return self.attribute("id")

    def attribute(self, name: str) -> str | None:
        """Return the value of an attribute of the start tag, as it was written."""
        found = re.search(rf"""\s{name}\s*=\s*["']([^"']*)""", self.opening.partition(">")[0])
        return found[1] if found else None

    def descendants(self) -> Iterator["Element"]:
        """Yield all the elements inside this one, each after its own descendants."""
        for child in self.children:
            yield from child.descendants()
            yield child


def with_pair_key(tag: Element) -> Element:
    """Return a standalone tag with `opens` or `closes` set, if XLIFF makes it half of a pair."""
    if tag.name in CLOSED_BY or tag.name in _OPENED_BY:
        references = (tag.attribute(name) for name in ("startRef", "rid", "i", "id"))
        reference = next((value for value in references if value is not None), None)
        if tag.name in CLOSED_BY:
            return replace(tag, opens=(tag.name, reference))
        return replace(tag, closes=(_OPENED_BY[tag.name], reference))
    if tag.name == "x" and (angular := _ANGULAR_ID.fullmatch(tag.id or "")):
        key = tag.name, angular["kind"]
        return replace(tag, opens=key) if angular["side"] == "START" else replace(tag, closes=key)
    return tag


def join_pairs(parent: Element) -> int:
    """Turn each standalone start and its end into one pair, wherever the two nest properly.

    Returns:
        The number of levels of elements inside `parent`.
    """
    kept: list[Element] = []
    heights: list[int] = []
    starts: dict[PairKey | None, list[int]] = defaultdict(list)  # indices into `kept`
    for child in parent.children:
        if child.closes and starts[child.closes]:
            n = starts[child.closes][-1]
            height = max(heights[n + 1 :], default=0)
            if height < DEEPEST:
                for element in kept[n:]:
                    if element.opens:
                        starts[element.opens].pop()
                kept[n:], heights[n:] = [_joined(kept[n], kept[n + 1 :], child)], [height + 1]
                continue
        if child.opens:
            starts[child.opens].append(len(kept))
        kept.append(child)
        heights.append(join_pairs(child) + 1)
    parent.children = kept
    return max(heights, default=0)


def _joined(start: Element, inside: list[Element], end: Element) -> Element:
    outer = start.outer[0], end.outer[1]
    return Element(
        start.opening, start.start, end.end, outer, start.name, end.opening, True, inside
    )


def protect_marked_text(root: Element, protected_until: str | None) -> None:
    """Protect the text of each ``<sm translate="no"/>`` that `join_pairs` could not join.

    Such a marker overlaps another pair, or its other end is in another segment.
    `protected_until` is as for `Marked`.
    """
    markers = [tag for tag in root.descendants() if tag.name in ("sm", "em") and not tag.is_pair]
    ends = {tag.closes[1]: tag for tag in markers if tag.closes}
    ranges = [
        (tag, ends.get(tag.id, root)) for tag in markers if tag.attribute("translate") == "no"
    ]
    if protected_until is not None and protected_until in ends:
        ranges.insert(0, (root, ends[protected_until]))
    done = 0
    for first, last in ranges:
        if last.outer[1] > done:
            outer, done = (first.outer[0], last.outer[1]), last.outer[1]
            _protect(root, (first.start, last.end), outer)


def join_protected(parent: Element, plain: str) -> None:
    """Protect as one piece the elements that only symbols separate, as in a key combination."""
    runs: list[list[Element]] = []
    for child in parent.children:
        previous = runs[-1][-1] if runs else None
        is_next_to_protected = (
            previous
            and previous.is_protected
            and _SYMBOLS.fullmatch(plain, previous.end, child.start)
        )
        if not child.is_protected:
            join_protected(child, plain)
        if child.is_protected and is_next_to_protected:
            runs[-1].append(child)
        else:
            runs.append([child])
    parent.children = []
    for run in runs:
        first, last = run[0], run[-1]
        if len(run) > 1:
            outer = first.outer[0], last.outer[1]
            first = Element("", first.start, last.end, outer, PROTECTED, "", True, run)
        parent.children.append(first)


def _protect(parent: Element, plain: Span, outer: Span) -> None:
    """Wrap a range in `PROTECTED` elements. It is given both in the plain text and with tags."""
    (start, end), (outer_start, outer_end) = plain, outer
    before: list[Element] = []
    inside: list[Element] = []
    after: list[Element] = []
    for child in parent.children:
        starts_before, ends_after = child.outer[0] < outer[0], child.outer[1] > outer[1]
        if not (starts_before or ends_after):
            inside.append(child)
            continue
        (before if starts_before else after).append(child)
        overlap = max(child.outer[0], outer[0]), min(child.outer[1], outer[1])
        if overlap[0] < overlap[1]:
            if child.name != PROTECTED:
                _protect(child, (max(child.start, plain[0]), min(child.end, plain[1])), overlap)
            if starts_before:
                start, outer_start = child.end, child.outer[1]
            if ends_after:
                end, outer_end = child.start, child.outer[0]
    if start < end:
        wrapper = Element("", start, end, (outer_start, outer_end), PROTECTED, "", True, inside)
        parent.children = [*before, wrapper, *after]
